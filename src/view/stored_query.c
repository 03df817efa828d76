/*
 * stored_query.c
 *    A view's query: as its owner gives it, and as it is stored.
 */
#include "postgres.h"

#include "catalog/heap.h"
#include "catalog/pg_operator.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "aggregate/vet.h"
#include "base/citus.h"
#include "base/sql.h"
#include "capture/privileges.h"
#include "view/view.h"

Query *
view_parse_query(const char *text)
{
	Query *query = sql_parse_select(text);
	bool uses_citus = false;
	ListCell *cell;

	if (isQueryUsingTempRelation(query))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a view's query cannot use temporary tables or views"),
				errdetail("Other sessions and background workers could not read them."),
				errhint("Use an ordinary table."));

	/* That plans the query, and Citus cannot plan all that a view of its shards can answer. */
	foreach (cell, sql_query_relations(query))
		uses_citus |= citus_table(lfirst_oid(cell)) != NULL;
	if (!uses_citus || !privileges_suffice(&(Definition){.owner = GetUserId()}, query, NULL))
		sql_check_privileges(query);
	state_vet_calls((Node *) sql_rewrite(query));
	return query;
}

/* A literal beside a string was most likely written without a type, and then fits an enum too. */
static Node *
untyped(Node *node, Node *other)
{
	Const *literal = (Const *) node;

	if (!IsA(node, Const) || literal->consttype != TEXTOID || literal->constisnull ||
		IsA(other, Const) || (exprType(other) != TEXTOID && exprType(other) != VARCHAROID))
		return node;
	return (Node *) makeConst(UNKNOWNOID, -1, InvalidOid, -2,
							  CStringGetDatum(TextDatumGetCString(literal->constvalue)), false,
							  false);
}

/* Written out, the casts that the parser added would be the query's own, whatever types it gets. */
static Node *
as_written(Node *node, void *context)
{
	List *args;

	if (node == NULL)
		return NULL;

	/* The deparser takes a bare column in a join's list for no more than that column. */
	if (IsA(node, Query))
		return (Node *) query_tree_mutator((Query *) node, as_written, context,
										   QTW_IGNORE_JOINALIASES);
	node = expression_tree_mutator(strip_implicit_coercions(node), as_written, context);
	if (IsA(node, OpExpr) && list_length(args = ((OpExpr *) node)->args) == 2)
		((OpExpr *) node)->args = list_make2(untyped(linitial(args), lsecond(args)),
											 untyped(lsecond(args), linitial(args)));
	return node;
}

char *
view_query_text(Query *query)
{
	return sql_query_text((Query *) as_written((Node *) query, NULL));
}

static bool
collect_operator_schemas(Node *node, List **schemas)
{
	Oid opno = InvalidOid;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, collect_operator_schemas, schemas, 0);
	if (IsA(node, OpExpr) || IsA(node, DistinctExpr) || IsA(node, NullIfExpr))
		opno = ((OpExpr *) node)->opno;
	else if (IsA(node, ScalarArrayOpExpr))
		opno = ((ScalarArrayOpExpr *) node)->opno;
	if (OidIsValid(opno))
		*schemas = list_append_unique_oid(
			*schemas, get_object_namespace(&(ObjectAddress){OperatorRelationId, opno}));
	return expression_tree_walker(node, collect_operator_schemas, schemas);
}

char *
view_operator_schemas(Query *query)
{
	List *schemas = NIL;
	char *path = "";
	ListCell *cell;

	(void) collect_operator_schemas((Node *) query, &schemas);
	foreach (cell, list_delete_oid(schemas, PG_CATALOG_NAMESPACE))
		path = psprintf("%s, %s", path, quote_identifier(get_namespace_name(lfirst_oid(cell))));
	return path;
}

DefElem *
view_narrow_search_path(Query *query)
{
	char *path = psprintf("pg_catalog%s, pg_temp", view_operator_schemas(query));

	return makeDefElem("search_path", (Node *) makeString(path), -1);
}

Query *
view_store_query(const Definition *def, Query *query)
{
	/* As CREATE VIEW would. */
	CheckAttributeNamesTypes(ExecCleanTypeFromTL(query->targetList), RELKIND_VIEW, 0);
	definition_store_query(def, PART_QUERY, view_query_text(query));
	return definition_part_query(def, PART_QUERY);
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
	ListCell *cell;

	foreach (cell, query->targetList)
		if (!lfirst_node(TargetEntry, cell)->resjunk)
			names = lappend(names, makeString(lfirst_node(TargetEntry, cell)->resname));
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
