/*
 * several.c
 *    Splitting a query that has several levels which group, such as a join of two sums.
 *
 * A view has one set of totals.  So each level's rows become a *branch* of one UNION ALL, with
 * its number as the first column and NULL in the other branches' columns.  That number is the
 * totals' first key, by which each level picks its own from a WITH query that reads them once.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "split/splitter.h"
#include "split/template.h"

#define TOTALS_NAME "_mv_all_totals"

typedef struct Gathering
{
	RangeTblEntry *totals; /* what the levels will read */
	List *levels;		   /* each comes before those within it */
	List *branches;
	List *nulls; /* one for each column of the union */
	List *keys;	 /* of the level that came last */
	bool has_subqueries;
} Gathering;

static bool
has_grouping_level(Node *node, void *context)
{
	Query *level = (Query *) node;

	if (node == NULL || !IsA(node, Query))
		return node != NULL && !IsA(node, SubLink) &&
			   expression_tree_walker(node, has_grouping_level, NULL);
	return (split_may_group(level) && split_stands_alone(level)) ||
		   query_tree_walker(level, has_grouping_level, NULL, 0);
}

/* Of an operator, the planner would expect that it leaves almost no rows. */
static Node *
is_branch(Node *number, int branch)
{
	return template_expand(psprintf("int4eq($1, %d)", branch), list_make1(number), NULL);
}

static Node *
branch_number(void)
{
	return (Node *) makeVar(1, 1, INT4OID, -1, InvalidOid, 0);
}

static Node *
column_for(Gathering *gathering, Node *expr)
{
	Query *branch = llast(gathering->branches);
	TargetEntry *column = tlist_member((Expr *) expr, branch->targetList);

	if (get_typtype(exprType(expr)) == TYPTYPE_DOMAIN)
		split_refuse("a domain here", "The other branches would make it its base type.",
					 HINT_REFRESHABLE);
	if (column == NULL)
	{
		gathering->nulls = lappend(
			gathering->nulls, makeNullConst(exprType(expr), exprTypmod(expr), exprCollation(expr)));
		column = makeTargetEntry((Expr *) expr, list_length(gathering->nulls), "c", false);
		branch->targetList = lappend(branch->targetList, column);
	}
	return (Node *) makeVarFromTargetEntry(1, column);
}

/* Nothing may be computed from the NULLs of other branches, on which it could fail. */
static Node *
read_branch(Node *node, void *context)
{
	Gathering *gathering = context;
	Aggref *aggref;

	if (node == NULL)
		return NULL;

	if (IsA(node, Var) || (list_member(gathering->keys, node) && !IsA(node, Const)))
		return column_for(gathering, node);
	if (IsA(node, Query) && !split_stands_alone((Query *) node))
		split_refuse("a correlated subquery among its results", NULL, HINT_REFRESHABLE);
	node = expression_tree_mutator(node, read_branch, gathering);
	if (IsA(node, Aggref) && ((aggref = (Aggref *) node)->args != NIL || aggref->aggfilter != NULL))
		aggref->aggfilter =
			(Expr *) make_and_qual(is_branch(branch_number(), list_length(gathering->branches)),
								   (Node *) aggref->aggfilter);
	return node;
}

/* The columns that the branch lacks so far. */
static void
pad(Query *branch, List *nulls)
{
	ListCell *cell;

	for_each_from (cell, nulls, list_length(branch->targetList))
		branch->targetList =
			lappend(branch->targetList,
					makeTargetEntry(lfirst(cell), foreach_current_index(cell) + 1, "c", false));
}

static void
add_branch(Gathering *gathering, Query *level)
{
	Query *branch =
		sql_parse_select(psprintf("SELECT %d AS c", list_length(gathering->branches) + 1));
	RangeTblRef *from = makeNode(RangeTblRef);

	driver_flatten_joins(level);
	driver_rebuild_joins(level);
	if (lift_has_collate_clause((Node *) level->targetList, NULL))
		split_refuse("COLLATE here", "A stored column's collation would not prevail in a union.",
					 HINT_REFRESHABLE);
	split_absorb(branch, level);
	pad(branch, gathering->nulls);
	gathering->levels = lappend(gathering->levels, level);
	gathering->branches = lappend(gathering->branches, branch);
	gathering->keys = get_sortgrouplist_exprs(
		split_aggregates(level) ? level->groupClause : level->distinctClause, level->targetList);

	from->rtindex = 1;
	level->targetList = (List *) read_branch((Node *) level->targetList, gathering);
	level->havingQual = read_branch(level->havingQual, gathering);
	level->rtable = list_make1(gathering->totals);
	level->jointree = makeFromExpr(list_make1(from), NULL);
	level->cteList = NIL;
	level->hasRecursive = false;
}

/* A subquery in WHERE goes with the rows, and one in HAVING can be a branch itself. */
static bool
gather(Node *node, void *gathering)
{
	Query *level = (Query *) node;

	((Gathering *) gathering)->has_subqueries |= node != NULL && IsA(node, SubLink);
	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, gather, gathering);
	if (split_may_group(level) && split_stands_alone(level) &&
		!query_tree_walker(level, has_grouping_level, NULL, 0))
		add_branch(gathering, level);
	return query_tree_walker(level, gather, gathering, QTW_IGNORE_JOINALIASES);
}

static RangeTblEntry *
union_of(const Gathering *gathering)
{
	List *selects = NIL;

	foreach_ptr (Query, branch, gathering->branches)
	{
		pad(branch, gathering->nulls);
		selects = lappend(selects, psprintf("(%s)", sql_query_text(branch)));
	}
	return linitial(
		sql_parse_select(psprintf("SELECT FROM (%s) AS branches", sql_join(selects, " UNION ALL ")))
			->rtable);
}

Split *
split_several(const Definition *def, Query *final, int least)
{
	Split *split = palloc(sizeof(Split));
	Splitter splitter = {def, split, .is_joined = true};
	Gathering gathering = {makeNode(RangeTblEntry), .nulls = list_make1(NULL)};
	Query *reader;
	Node *number;

	(void) gather((Node *) final, &gathering);
	if (list_length(gathering.levels) < least)
		return NULL;
	*split = (Split){
		.regroups = true, .may_skip = gathering.has_subqueries, .final = final, .totals = 1};
	splitter.driver = union_of(&gathering);
	measure_rows(&splitter);
	number = lift_group_key(&splitter, branch_number());
	foreach_ptr (Query, level, gathering.levels)
		split_rewrite(&splitter, split->level = copyObject(level));
	split_make_block(&splitter, NULL);

	reader = sql_parse_select(
		psprintf("WITH " TOTALS_NAME " AS (SELECT * FROM (%s) AS totals) SELECT FROM " TOTALS_NAME,
				 sql_query_text(split->block)));
	*gathering.totals = *linitial_node(RangeTblEntry, reader->rtable);

	/* Rewriting a level copies those within it. */
	for (int i = list_length(gathering.levels); i > 0; i--)
	{
		split_rewrite(&splitter, split->level = list_nth(gathering.levels, i - 1));
		split->level->jointree->quals = is_branch(number, i);
	}
	final->cteList = list_concat(reader->cteList, final->cteList);
	split->level = castNode(Query, linitial_node(CommonTableExpr, final->cteList)->ctequery);
	return split;
}
