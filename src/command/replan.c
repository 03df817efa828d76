/*
 * replan.c
 *    Giving a live view another plan for the query that it has.
 */
#include "postgres.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "command/command.h"
#include "command/readers.h"
#include "live/live.h"
#include "view/index.h"

static void
replan(Oid relid, ViewRequest request)
{
	Definition *def = definition_require(relid, ShareUpdateExclusiveLock);
	OwnerContext context;

	request.refills = true;
	if (request.is_indexed)
		definition_set_option(def, OPTION_INDEXED, "on");
	definition_enter(&context, def);
	if (OidIsValid(definition_part(def, PART_QUERY)))
	{
		request.query = view_query_text(view_written_query(def));
		request.design = live_design(def, sql_parse_select(request.query), &request);
	}
	owner_leave(&context);
	if (request.design == NULL)
		return;
	if (request.is_indexed)
		ereport(NOTICE,
				errmsg("live view \"%s\" is filled again, so that it stores the indexed columns",
					   def->name));
	readers_alter(def, &request);
}

void
view_replan(Oid relid)
{
	replan(relid, (ViewRequest){0});
}

static void
replan_for_index(Definition *def, const IndexStmt *index, const ViewRequest *how)
{
	if (def->kind != KIND_LIVE || definition_option(def, OPTION_INDEXED) != NULL ||
		!index_is_beyond_storage(def, index))
		return;
	replan(def->relid,
		   (ViewRequest){.is_indexed = true, .wait_given = how->wait_given, .wait = how->wait});
	*def = *definition_require(def->relid, NoLock);
}

Definition *
view_prepare_index(Oid relid, const IndexStmt *index, LOCKMODE mode)
{
	Definition *def = definition_require_owned(relid, mode);

	replan_for_index(def, index, &(ViewRequest){0});
	return def;
}

void
view_keep_indexes(Definition *def, List *indexes, const ViewRequest *request)
{
	foreach_ptr (IndexStmt, index, indexes)
		replan_for_index(def, index, request);
	index_create_again(def, indexes);
}
