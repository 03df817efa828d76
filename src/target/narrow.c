/*
 * narrow.c
 *    Letting a scope on a time bucket use the source's index on the time itself.
 *
 * The planner takes day >= x down to the source as ts::date >= x, which neither
 * an index nor partitions on ts can serve.  We follow the condition down by the
 * same rules, and add the range of ts wherever the bucket is computed.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parse_clause.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "utils/datum.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "split/bucket.h"
#include "target/narrow.h"
#include "target/scope.h"

static void narrow(List *levels, Node *condition);

static void
keep_value(TupleTableSlot *slot, void *arg)
{
	Const *value = arg;
	Datum datum = slot_getattr(slot, 1, &value->constisnull);

	if (!value->constisnull)
		value->constvalue = datumCopy(datum, value->constbyval, value->constlen);
}

/* Puts the values of scalar subqueries in their place, so that they can bound a range. */
static Node *
evaluate_subqueries(Node *node, void *arg)
{
	SubLink *link = (SubLink *) node;

	if (node == NULL)
		return NULL;
	if (IsA(node, SubLink) && link->subLinkType == EXPR_SUBLINK && !contain_vars_of_level(node, 0))
	{
		Const *value = makeNullConst(exprType(node), exprTypmod(node), exprCollation(node));

		if (sql_run_query((Query *) link->subselect, sql_row_receiver(keep_value, value)) <= 1)
			return (Node *) value;
	}
	return expression_tree_mutator(node, evaluate_subqueries, arg);
}

/* Does filtering the input on this column remove just the result rows that fail the filter? */
static bool
can_filter_before(Query *query, TargetEntry *column)
{
	Node *expr = (Node *) column->expr;

	if (contain_aggs_of_level(expr, 0) || contain_windowfuncs(expr) || checkExprHasSubLink(expr) ||
		expression_returns_set(expr) || contain_volatile_functions(expr))
		return false;
	if (query->hasDistinctOn && !targetIsInSortList(column, InvalidOid, query->distinctClause))
		return false;
	foreach_node (WindowClause, window, query->windowClause)
		if (!targetIsInSortList(column, InvalidOid, window->partitionClause))
			return false;
	return true;
}

/* `condition` is on the subquery's columns, as varno 1.  `outer` are the queries around it. */
static void
descend(Query *subquery, List *outer, Node *condition)
{
	List *levels = lcons(subquery, list_copy(outer));

	check_stack_depth();
	if (subquery->limitCount != NULL || subquery->limitOffset != NULL ||
		subquery->groupingSets != NIL)
		return;

	compat_flatten_group_exprs(subquery);
	foreach_ptr (Var, var, pull_vars_of_level(condition, 0))
	{
		TargetEntry *column = get_tle_by_resno(subquery->targetList, var->varattno);

		/* A branch of a UNION may be of another type than the whole. */
		if (column == NULL || exprType((Node *) column->expr) != var->vartype ||
			!can_filter_before(subquery, column))
			return;
	}

	if (subquery->setOperations == NULL)
	{
		narrow(levels, flatten_join_alias_vars(NULL, subquery,
											   scope_substitute(condition, subquery->targetList)));
		return;
	}

	/* Set operations match whole rows, so the same filter on every branch changes no others. */
	foreach_node (RangeTblEntry, rte, subquery->rtable)
		if (rte->rtekind == RTE_SUBQUERY)
			descend(rte->subquery, levels, condition);
}

/* A WITH query is ours to filter if nothing else reads it. */
static void
descend_into_cte(const RangeTblEntry *from, List *levels, Node *condition)
{
	List *outer = list_copy_tail(levels, from->ctelevelsup);

	foreach_ptr (CommonTableExpr, cte, linitial_node(Query, outer)->cteList)
		if (strcmp(cte->ctename, from->ctename) == 0 && cte->cterefcount == 1 && !cte->cterecursive)
			descend(castNode(Query, cte->ctequery), outer, condition);
}

/* Of the FROM clause of the first of `levels`, only rows that meet the condition matter. */
static void
narrow(List *levels, Node *condition)
{
	Query *query = linitial(levels);
	RangeTblEntry *from;
	int varno;
	ListCell *cell;

	foreach (cell, bucket_narrow(condition))
		query->jointree->quals = make_and_qual(query->jointree->quals, lfirst(cell));

	/* Under an outer join a row that we remove comes back as NULLs, which must fail too. */
	if (!bms_get_singleton_member(pull_varnos(NULL, condition), &varno) ||
		!bms_is_member(varno, find_nonnullable_rels(condition)))
		return;

	from = rt_fetch(varno, query->rtable);
	condition = copyObject(condition);
	ChangeVarNodes(condition, varno, 1, 0);
	if (from->rtekind == RTE_SUBQUERY && !from->lateral)
		descend(from->subquery, levels, condition);
	else if (from->rtekind == RTE_CTE)
		descend_into_cte(from, levels, condition);
}

void
narrow_scans(Query *query)
{
	Node *condition = evaluate_subqueries(query->jointree->quals, NULL);
	ListCell *cell;

	foreach (cell, make_ands_implicit((Expr *) eval_const_expressions(NULL, condition)))
		if (!checkExprHasSubLink(lfirst(cell)))
			narrow(list_make1(query), lfirst(cell));
}
