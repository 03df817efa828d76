/*
 * replan.c
 *    Giving a live view another plan for the query that it has.
 */
#include "postgres.h"

#include "base/sql.h"
#include "command/command.h"
#include "live/live.h"
#include "view/index.h"

void
view_replan(Oid relid, bool is_indexed)
{
	Definition *def = definition_require(relid, ShareUpdateExclusiveLock);
	ViewRequest request = {.refills = true, .is_indexed = is_indexed};
	OwnerContext context;

	if (is_indexed)
		definition_set_option(def, OPTION_INDEXED, "on");
	definition_enter(&context, def);
	if (OidIsValid(definition_part(def, PART_QUERY)))
	{
		request.query = view_query_text(view_written_query(def));
		request.design = live_design(def, sql_parse_select(request.query), &request);
	}
	if (request.design != NULL && is_indexed)
		ereport(NOTICE,
				errmsg("live view \"%s\" is filled again, so that it stores the indexed columns",
					   def->name));
	if (request.design != NULL)
		view_alter(relid, &request);
	owner_leave(&context);
}

Definition *
view_prepare_index(Oid relid, const IndexStmt *index, LOCKMODE mode)
{
	Definition *def = definition_require_owned(relid, mode);

	if (def->kind != KIND_LIVE || definition_option(def, OPTION_INDEXED) != NULL ||
		!index_is_beyond_storage(def, index))
		return def;
	view_replan(relid, true);
	return definition_require(relid, NoLock);
}
