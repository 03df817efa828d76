/*
 * unfed.c
 *    Refusing a view that sees only inserts on a table whose rows a refresh replaces.
 */
#include "postgres.h"

#include "base/foreach.h"
#include "definition/history.h"
#include "definition/tree.h"
#include "view/unfed.h"

static void
refuse_unfed(const char *incremental, const char *replacing)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg("incremental view \"%s\" would not see the rows that view \"%s\" writes",
				   incremental, replacing),
			errdetail("A refresh that replaces rows is not an insert."),
			errhint("Use a live view, which follows each refresh."));
}

static bool
sees_only_inserts(const Definition *def)
{
	return def->kind == KIND_INCREMENTAL || def->kind == KIND_REFRESHABLE;
}

void
unfed_refuse_target(const Definition *def)
{
	foreach_ptr (Definition, view, definition_list_by_source(tree_root(def->target)))
		if (sees_only_inserts(view))
			refuse_unfed(view->name, def->name);
}

void
unfed_refuse_source(const Definition *def)
{
	foreach_ptr (Definition, view, definition_list_writers(def->source))
		if (history_is_replaced(view))
			refuse_unfed(def->name, view->name);
}
