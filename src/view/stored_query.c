/*
 * stored_query.c
 *    A view's query: as its owner gives it, and as it is stored.
 */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "aggregate/vet.h"
#include "base/citus.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "capture/privileges.h"
#include "view/view.h"

Query *
view_parse_query(const char *text)
{
	Query *query = sql_parse_select(text);
	bool uses_citus = false;

	if (isQueryUsingTempRelation(query))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a view's query cannot use temporary tables or views"),
				errdetail("Other sessions and background workers could not read them."),
				errhint("Use an ordinary table."));

	/* That plans the query, and Citus cannot plan all that a view of its shards can answer. */
	foreach_oid (relid, sql_query_relations(query))
		uses_citus |= citus_table(relid) != NULL;
	if (!uses_citus || !privileges_suffice(&(Definition){.owner = GetUserId()}, query, NULL))
		sql_check_privileges(query);
	state_vet_calls((Node *) sql_rewrite(query));
	return query;
}

Query *
view_find_query(const Definition *def)
{
	return get_rel_relkind(def->relid) == RELKIND_MATVIEW
			   ? sql_view_query(def->relid)
			   : definition_stored_query(def, PART_QUERY);
}

Query *
view_require_query(const Definition *def)
{
	Query *query = view_find_query(def);

	if (query == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("view \"%s\" is detached", def->name),
				errhint("Give it a query with alter_view()."));

	/* The other kinds' queries name the columns of their target. */
	return definition_is_live(def) ? sql_name_columns_after(query, def->relid) : query;
}

List *
view_column_names(Oid viewid)
{
	List *names = NIL;
	char *name;

	while ((name = get_attname(viewid, list_length(names) + 1, true)) != NULL)
		names = lappend(names, makeString(name));
	return names;
}

List *
view_query_names(const Query *query)
{
	List *names = NIL;

	foreach_node (TargetEntry, entry, query->targetList)
		if (!entry->resjunk)
			names = lappend(names, makeString(entry->resname));
	return names;
}

/* A set operation takes its column names from its first branch. */
Query *
view_name_columns(Query *query, List *names)
{
	Node *branch = query->setOperations;
	ListCell *column;
	ListCell *name;

	forboth (column, query->targetList, name, names)
		if (!lfirst_node(TargetEntry, column)->resjunk)
			lfirst_node(TargetEntry, column)->resname = strVal(lfirst(name));
	while (branch != NULL && IsA(branch, SetOperationStmt))
		branch = castNode(SetOperationStmt, branch)->larg;
	if (branch != NULL)
		view_name_columns(rt_fetch(castNode(RangeTblRef, branch)->rtindex, query->rtable)->subquery,
						  names);
	return query;
}
