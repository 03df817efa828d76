/*
 * scope.c
 *    Confining a refresh to the rows that meet a condition.
 */
#include "postgres.h"

#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteManip.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "base/foreach.h"
#include "base/scans.h"
#include "base/sql.h"
#include "target/layout.h"
#include "target/scope.h"

/* A constant by which to recognize the scope in a plan that is never run. */
#define DYE 0x5C09ED1E

static Node *
column_expression(Var *var, replace_rte_variables_context *context)
{
	Node *expr = copyObject(
		(Node *) list_nth_node(TargetEntry, context->callback_arg, var->varattno - 1)->expr);

	IncrementVarSublevelsUp(expr, var->varlevelsup, 0);
	return expr;
}

Node *
scope_substitute(Node *condition, List *columns)
{
	bool has_sublinks = false;

	return replace_rte_variables(condition, 1, 0, column_expression, columns, &has_sublinks);
}

static Bitmapset *
columns_in(Node *scope)
{
	Bitmapset *columns = NULL;

	foreach_node (Var, var, pull_vars_of_level(scope, 0))
	{
		if (var->varattno <= 0)
			ereport(ERROR, errcode(ERRCODE_INVALID_COLUMN_REFERENCE),
					errmsg("scope cannot refer to a whole row"), errhint("Name the columns."));
		columns = bms_add_member(columns, var->varattno);
	}
	return columns;
}

Node *
scope_on_target(const Definition *def, Node *scope)
{
	(void) columns_in(scope);
	return scope_substitute(scope, layout_view_columns(def));
}

void
scope_filter(Query *rows, Node *condition)
{
	rows->jointree->quals = scope_substitute(condition, rows->targetList);
	rows->hasSubLinks |= checkExprHasSubLink(condition);
}

static bool
is_aggregated(Query *query, int column)
{
	Node *expr = (Node *) list_nth_node(TargetEntry, query->targetList, column)->expr;

	return contain_aggs_of_level(expr, 0) || contain_windowfuncs(expr);
}

/* A row must not enter or leave the scope by being recomputed, or it would be doubled or lost. */
static void
check_columns(const Definition *def, Node *scope, Query *query)
{
	Bitmapset *columns = columns_in(scope);

	foreach_int (attnum, layout_positions(def, query))
	{
		if (bms_is_member(attnum, columns) && is_aggregated(query, foreach_current_index(attnum)))
			ereport(ERROR, errcode(ERRCODE_GROUPING_ERROR),
					errmsg("scope cannot use column \"%s\", which is aggregated",
						   get_attname(def->relid, attnum, false)),
					errdetail("A row whose value changed would be doubled or lost."),
					errhint("Use the columns that the query groups by."));
		columns = bms_del_member(columns, attnum);
	}
	if (!bms_is_empty(columns))
		ereport(ERROR, errcode(ERRCODE_INVALID_COLUMN_REFERENCE),
				errmsg("scope cannot use column \"%s\", which the query does not give",
					   get_attname(def->relid, bms_next_member(columns, -1), false)),
				errhint("Change the scope together with the query."));
}

/* condition::integer = DYE: the planner moves it wherever it could move the condition. */
static Node *
dyed(Node *condition)
{
	Expr *number = (Expr *) makeFuncExpr(F_INT4_BOOL, INT4OID, list_make1(condition), InvalidOid,
										 InvalidOid, COERCE_EXPLICIT_CAST);
	Expr *dye = (Expr *) makeConst(INT4OID, -1, InvalidOid, 4, Int32GetDatum(DYE), false, true);

	return (Node *) make_opclause(Int4EqualOperator, BOOLOID, false, number, dye, InvalidOid,
								  InvalidOid);
}

static bool
contains_dye(Node *node, void *arg)
{
	if (node == NULL)
		return false;
	if (IsA(node, Const))
		return ((Const *) node)->consttype == INT4OID && !((Const *) node)->constisnull &&
			   DatumGetInt32(((Const *) node)->constvalue) == DYE;
	return expression_tree_walker(node, contains_dye, arg);
}

/* Only the planner knows what it can push down, so ask it. */
bool
scope_reaches_scan(Query *rows, Node *condition)
{
	List *parts = NIL;
	QueryDesc *desc;
	List *scans;
	bool reaches;
	ListCell *cell;

	foreach (cell, make_ands_implicit(canonicalize_qual((Expr *) condition, false)))
		if (pull_vars_of_level(lfirst(cell), 0) != NIL)
			parts = lappend(parts, dyed(lfirst(cell)));
	if (parts == NIL)
		return true;
	scope_filter(rows, (Node *) make_ands_explicit(parts));

	desc = sql_plan(sql_rewrite(rows), None_Receiver);
	ExecutorStart(desc, EXEC_FLAG_EXPLAIN_ONLY);
	scans = scans_in(desc->planstate);
	reaches = scans == NIL;
	foreach_ptr (ScanState, scan, scans)
		reaches |= contains_dye((Node *) scans_conditions(scan), NULL);
	ExecutorEnd(desc);
	FreeQueryDesc(desc);
	return reaches;
}

void
scope_check(const Definition *def, Node *scope, Query *query, Relation target)
{
	Assert(definition_is_entered(def));
	check_columns(def, scope, query);
	if (contain_volatile_functions(scope))
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("scope cannot use volatile functions"),
				errdetail("It must select the same rows of the view as of its query."),
				errhint("Use now() in place of clock_timestamp()."));

	if (!scope_reaches_scan(layout_row_query(def, copyObject(query), target),
							scope_on_target(def, scope)))
		ereport(WARNING, errcode(ERRCODE_WARNING),
				errmsg("scope of view \"%s\" does not reach the scan of any source", def->name),
				errdetail("A refresh replaces only the rows in scope, but computes them all."),
				errhint("A scope cannot pass LIMIT, nor a GROUP BY, DISTINCT ON or PARTITION BY "
						"that lacks its columns."));
}
