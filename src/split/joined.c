/*
 * joined.c
 *    Splitting a query whose aggregates are taken over a join.
 *
 * The join is set aside as a subquery, which then stands where a driving table would.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"

#include "base/foreach.h"
#include "split/splitter.h"

typedef struct Parting
{
	Query *rows;
	List *group_exprs;
	bool is_grouped; /* is this part of the level computed from groups? */
} Parting;

bool
split_may_group(Query *level)
{
	return level->setOperations == NULL && !checkExprHasSubLink(level->limitCount) &&
		   !checkExprHasSubLink(level->limitOffset) &&
		   (split_aggregates(level) || (level->distinctClause && !level->hasDistinctOn &&
										!level->hasWindowFuncs && !level->hasTargetSRFs));
}

bool
split_stands_alone(Query *level)
{
	Query *moved = copyObject(level);

	IncrementVarSublevelsUp((Node *) moved, 1, 1);
	return equal(moved, level);
}

RangeTblEntry *
split_only_subquery(Query *level)
{
	RangeTblEntry *rte = list_length(level->jointree->fromlist) == 1 &&
								 IsA(linitial(level->jointree->fromlist), RangeTblRef)
							 ? linitial(level->rtable)
							 : NULL;

	return rte != NULL && rte->rtekind == RTE_SUBQUERY && level->cteList == NIL &&
				   !level->hasSubLinks
			   ? rte
			   : NULL;
}

Node *
split_in_terms_of(Node *node, void *query)
{
	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, split_in_terms_of, query);
	return (Node *) copyObject(
		get_tle_by_resno(((Query *) query)->targetList, ((Var *) node)->varattno)->expr);
}

void
split_absorb(Query *level, Query *rows)
{
	level->targetList = (List *) split_in_terms_of((Node *) level->targetList, rows);
	level->havingQual = split_in_terms_of(level->havingQual, rows);
	level->jointree = makeFromExpr(
		rows->jointree->fromlist,
		make_and_qual(rows->jointree->quals, split_in_terms_of(level->jointree->quals, rows)));
	level->rtable = rows->rtable;
	level->cteList = rows->cteList;
	level->hasRecursive = rows->hasRecursive;
	level->hasSubLinks = rows->hasSubLinks;
	compat_take_permissions(level, rows);
}

static bool
reads_whole_row(Query *level)
{
	foreach_node (
		Var, var,
		pull_vars_of_level(
			(Node *) list_make3(level->targetList, level->havingQual, level->jointree), 0))
		if (var->varattno <= 0)
			return true;
	return false;
}

/* Grouping sets tell their keys apart by their form, and an order may matter to an aggregate. */
void
split_absorb_subquery(Query *level)
{
	RangeTblEntry *rte;

	compat_flatten_group_exprs(level);
	while ((rte = split_only_subquery(level)) != NULL && level->groupingSets == NIL &&
		   !reads_whole_row(level))
	{
		Query *rows = rte->subquery;

		if (split_aggregates(rows) || rows->setOperations || rows->hasWindowFuncs ||
			rows->hasTargetSRFs || rows->distinctClause || rows->sortClause || rows->limitCount ||
			rows->limitOffset || checkExprHasSubLink((Node *) rows->targetList))
			return;
		split_absorb(level, rows);
	}
}

static Node *
select_from_rows(Node *node, void *context)
{
	Parting parting = *(Parting *) context;
	Query *rows = parting.rows;
	TargetEntry *column;

	if (node == NULL)
		return NULL;
	parting.is_grouped &= !IsA(node, Aggref) && !list_member(parting.group_exprs, node);
	if (IsA(node, SubLink) && parting.is_grouped)
		split_refuse("a subquery after grouping", NULL, HINT_REFRESHABLE);
	if (!IsA(node, Var) && !IsA(node, SubLink))
		return expression_tree_mutator(node, select_from_rows, &parting);

	if ((column = tlist_member((Expr *) node, rows->targetList)) == NULL)
	{
		column = makeTargetEntry((Expr *) node, list_length(rows->targetList) + 1, NULL, false);
		rows->targetList = lappend(rows->targetList, column);
	}
	return (Node *) makeVarFromTargetEntry(1, column);
}

Split *
split_joined(const Definition *def, Query *final, Query *level)
{
	Split *split = palloc(sizeof(Split));
	Splitter splitter = {def, split, makeNode(RangeTblEntry), true};
	RangeTblRef *from = makeNode(RangeTblRef);
	Parting parting = {makeNode(Query)};

	*split = (Split){.final = final, .level = level, .totals = from->rtindex = 1};
	driver_flatten_joins(level);
	driver_rebuild_joins(level);
	*parting.rows = *level;
	parting.rows->targetList = NIL;
	parting.group_exprs = get_sortgrouplist_exprs(level->groupClause, level->targetList);
	parting.is_grouped = split_aggregates(level);

	level->targetList = (List *) select_from_rows((Node *) level->targetList, &parting);
	level->havingQual = select_from_rows(level->havingQual, &parting);
	level->rtable = list_make1(splitter.driver);
	level->jointree = makeFromExpr(list_make1(from), NULL);
	level->cteList = NIL;
	level->hasSubLinks = level->hasRecursive = false;
	split_level(&splitter);

	split_absorb(split->block, parting.rows);
	foreach_ptr (StoredColumn, column, split->columns)
		column->expr = (Node *) list_nth_node(TargetEntry, split->block->targetList,
											  foreach_current_index(column))
						   ->expr;
	return split;
}

/* Anything else, such as a cancel or a deadlock, says nothing about the query. */
void
split_require_refusal(ErrorData *error)
{
	if (error->sqlerrcode != ERRCODE_FEATURE_NOT_SUPPORTED &&
		ERRCODE_TO_CATEGORY(error->sqlerrcode) != ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION)
		ReThrowError(error);
	elog(DEBUG1, "not this plan: %s", error->message);
}
