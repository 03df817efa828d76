/*
 * stored_query.c
 *    A view's query: as its owner gives it, and as it is stored.
 */
#include "postgres.h"

#include "utils/lsyscache.h"

#include "aggregate/vet.h"
#include "base/sql.h"
#include "view/view.h"

Query *
view_parse_query(const char *text)
{
	Query *query = sql_parse_select(text);

	if (isQueryUsingTempRelation(query))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a view's query cannot use temporary tables or views"),
				errdetail("Other sessions and background workers could not read them."),
				errhint("Use an ordinary table."));
	sql_check_privileges(query);
	state_vet_calls((Node *) sql_rewrite(query));
	return query;
}

Query *
view_require_query(const Definition *def)
{
	Query *query = get_rel_relkind(def->relid) == RELKIND_MATVIEW
					   ? sql_view_query(def->relid)
					   : sql_view_query(definition_part(def, PART_QUERY));

	if (query == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("view \"%s\" is detached", def->name),
				errhint("Give it a query with alter_view()."));

	/* The other kinds' queries name the columns of their target. */
	return def->kind == KIND_LIVE ? sql_name_columns_after(query, def->relid) : query;
}
