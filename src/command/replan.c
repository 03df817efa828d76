/*
 * replan.c
 *    Giving a live view another plan for the query that it has.
 */
#include "postgres.h"

#include "command/command.h"
#include "live/live.h"
#include "view/index.h"

void
view_replan(Oid relid, bool is_indexed)
{
	Definition *def = definition_require(relid, AccessShareLock);
	Query *query = definition_part_query(def, PART_QUERY);
	ViewRequest request = {.refills = true, .is_indexed = is_indexed};
	OwnerContext context;
	bool is_sliced;

	if (is_indexed)
		definition_set_option(def, OPTION_INDEXED, "on");
	definition_enter(&context, def);
	is_sliced = query != NULL && live_design(def, query, &request) != NULL;
	owner_leave(&context);
	if (!is_sliced)
		return;
	if (is_indexed)
		ereport(NOTICE,
				errmsg("live view \"%s\" is filled again, so that it stores the indexed columns",
					   def->name));
	view_alter(relid, &request);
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
