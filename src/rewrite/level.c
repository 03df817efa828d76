/*
 * level.c
 *    One level of a query, in the form in which it is compared with a view.
 *
 * The planner does much the same, but its result cannot be planned again.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"
#include "parser/parse_clause.h"
#include "parser/parse_oper.h"
#include "parser/parsetree.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "rewrite/level.h"
#include "split/template.h"

/* A WITH query is merged for each reference, so a chain of them can grow exponentially. */
#define MAX_MERGES 16

typedef struct Visit
{
	LevelEntry enter;
	LevelExit leave;
	void *arg;
	List *outer;
} Visit;

static bool
visit_levels(Node *node, void *context)
{
	Visit *visit = context;
	Visit inner;

	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, visit_levels, context);
	if (!visit->enter((Query *) node, visit->outer, visit->arg))
		return false;
	inner = (Visit){visit->enter, visit->leave, visit->arg, lcons(node, list_copy(visit->outer))};
	query_tree_walker((Query *) node, visit_levels, &inner, QTW_IGNORE_JOINALIASES);
	if (level_groups((Query *) node))
		visit->leave((Query *) node, visit->outer, visit->arg);
	return false;
}

void
level_visit(Query *query, LevelEntry enter, LevelExit leave, void *arg)
{
	visit_levels((Node *) query, &(Visit){enter, leave, arg});
}

List *
level_group_exprs(const Query *query)
{
	return get_sortgrouplist_exprs(
		split_aggregates(query) ? query->groupClause : query->distinctClause, query->targetList);
}

Query *
level_make_select(List *exprs, List *conditions)
{
	Query *query = makeNode(Query);

	query->commandType = CMD_SELECT;
	query->canSetTag = true;
	query->jointree = makeFromExpr(NIL, sql_conjunction(conditions));
	query->hasSubLinks = checkExprHasSubLink((Node *) conditions);
	foreach_ptr (Expr, expr, exprs)
		query->targetList =
			lappend(query->targetList,
					makeTargetEntry(expr, foreach_current_index(expr) + 1, "column", false));
	return query;
}

void
level_limit_to_one(Query *query)
{
	query->limitCount = template_expand("1::int8", NIL, NULL);
	query->limitOption = LIMIT_OPTION_COUNT;
}

int
level_add_subquery(Query *query, Query *subquery, const char *alias)
{
	RangeTblEntry *rte = makeNode(RangeTblEntry);

	rte->rtekind = RTE_SUBQUERY;
	rte->subquery = subquery;
	rte->eref = makeAlias(alias, NIL);
	rte->inFromCl = true;
	foreach_node (TargetEntry, entry, subquery->targetList)
		if (!entry->resjunk)
			rte->eref->colnames = lappend(rte->eref->colnames, makeString(entry->resname));
	query->rtable = lappend(query->rtable, rte);
	return list_length(query->rtable);
}

Node *
level_make_reference(int index)
{
	RangeTblRef *reference = makeNode(RangeTblRef);

	reference->rtindex = index;
	return (Node *) reference;
}

typedef struct Renumbering
{
	List *from;
	List *to;
	Index depth;
} Renumbering;

static int
new_number(const Renumbering *numbers, int old)
{
	for (int i = 0; i < Max(list_length(numbers->from), list_length(numbers->to)); i++)
		if (old == (numbers->from ? list_nth_int(numbers->from, i) : i + 1))
			return numbers->to ? list_nth_int(numbers->to, i) : i + 1;
	return old;
}

static Node *
renumber(Node *node, void *context)
{
	Renumbering *numbers = context;
	Renumbering inner = {numbers->from, numbers->to, numbers->depth + 1};
	Bitmapset *joins = NULL;
	Var *var;

	if (node == NULL)
		return NULL;
	if (IsA(node, Query))
		return (Node *) query_tree_mutator((Query *) node, renumber, &inner, 0);
	node = expression_tree_mutator(node, renumber, numbers);
	if (IsA(node, RangeTblRef) && numbers->depth == 0)
		((RangeTblRef *) node)->rtindex = new_number(numbers, ((RangeTblRef *) node)->rtindex);
	if (IsA(node, JoinExpr) && numbers->depth == 0)
		((JoinExpr *) node)->rtindex = new_number(numbers, ((JoinExpr *) node)->rtindex);
	if (!IsA(node, Var) || (var = (Var *) node)->varlevelsup != numbers->depth)
		return node;

	var->varnosyn = var->varno = new_number(numbers, var->varno);
	var->varattnosyn = var->varattno;
	for (int join = -1; (join = bms_next_member(compat_nulling_joins(var), join)) >= 0;)
		joins = bms_add_member(joins, new_number(numbers, join));
	compat_set_nulling_joins(var, joins);
	return node;
}

Node *
level_renumber(Node *node, List *from, List *to)
{
	Renumbering numbers = {from, to};

	return query_or_expression_tree_mutator(node, renumber, &numbers, 0);
}

static bool
looks_outside(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var))
		return ((Var *) node)->varlevelsup > 0;
	if (IsA(node, SubLink) || (IsA(node, Aggref) && ((Aggref *) node)->agglevelsup > 0))
		return true;
	return expression_tree_walker(node, looks_outside, context);
}

bool
level_is_self_contained(Node *expr)
{
	return !looks_outside(expr, NULL);
}

Query *
level_aggregate(const Level *level, List *tables, List *exprs, Bitmapset *keys, List *conditions)
{
	Query *query = level_make_select((List *) level_renumber((Node *) exprs, tables, NIL),
									 (List *) level_renumber((Node *) conditions, tables, NIL));
	List *items = NIL;
	List *joins = NIL;
	ListCell *cell;

	query->hasAggs = true;
	foreach_int (table, tables)
	{
		compat_copy_entry(query, level->query, rt_fetch(table, level->query->rtable));
		if (list_member_int(level_tables(level), table))
			items = lappend(items, level_make_reference(list_length(query->rtable)));
	}
	foreach (cell, level->outer_joins)
		if (list_member_int(tables, lfirst_node(JoinExpr, cell)->rtindex))
			joins = lappend(joins, level_renumber(lfirst(cell), tables, NIL));
	query->jointree->fromlist = level_join(items, joins);
	for (int i = -1; (i = bms_next_member(keys, i)) >= 0;)
	{
		TargetEntry *key = list_nth(query->targetList, i);
		SortGroupClause *clause = makeNode(SortGroupClause);

		clause->tleSortGroupRef = assignSortGroupRef(key, query->targetList);
		get_sort_group_operators(exprType((Node *) key->expr), false, true, false, &clause->sortop,
								 &clause->eqop, NULL, &clause->hashable);
		query->groupClause = lappend(query->groupClause, clause);
	}
	return query;
}

static Node *
flatten_part(Node *node, void *query)
{
	return flatten_join_alias_vars(NULL, query, node);
}

static void
flatten_joins(Query *query)
{
	bool has_joins = false;

	foreach_node (RangeTblEntry, rte, query->rtable)
		has_joins |= rte->joinaliasvars != NIL;
	if (!has_joins)
		return;
	*query = *query_tree_mutator(query, flatten_part, query, QTW_IGNORE_JOINALIASES);
	foreach_node (RangeTblEntry, rte, query->rtable)
		rte->joinaliasvars = NIL;
}

/* Grouping sets tell their keys apart by their form, which only distinct columns keep. */
static bool
can_merge(const Query *inner, const Query *outer)
{
	List *columns = get_tlist_exprs(inner->targetList, true);

	foreach_ptr (Var, column, outer->groupingSets ? columns : NIL)
		if (!IsA(column, Var) || column->varlevelsup > 0 ||
			rt_fetch(column->varno, inner->rtable)->rtekind == RTE_JOIN ||
			list_length(list_union(NIL, columns)) < list_length(columns))
			return false;
	return inner->commandType == CMD_SELECT && !split_aggregates(inner) && !inner->distinctClause &&
		   !inner->hasWindowFuncs && !inner->hasTargetSRFs && !inner->setOperations &&
		   !inner->sortClause && !inner->limitCount && !inner->limitOffset && !inner->cteList &&
		   !inner->rowMarks && inner->jointree->fromlist != NIL &&
		   !contain_volatile_functions((Node *) inner);
}

/* What an entry reads, as if it were a subquery, if that can be merged into `query`. */
static Query *
mergeable_subquery(Query *query, List *outer, RangeTblEntry *rte)
{
	Query *owner = rte->ctelevelsup > 0 ? list_nth(outer, (int) rte->ctelevelsup - 1) : query;

	if (rte->rtekind == RTE_SUBQUERY && !rte->lateral && !rte->security_barrier &&
		can_merge(rte->subquery, query))
		return rte->subquery;
	foreach_ptr (CommonTableExpr, cte, rte->rtekind == RTE_CTE ? owner->cteList : NIL)
	{
		if (strcmp(cte->ctename, rte->ctename) == 0 &&
			cte->ctematerialized != CTEMaterializeAlways &&
			can_merge((Query *) cte->ctequery, query))
		{
			Node *inner = copyObject(cte->ctequery);

			IncrementVarSublevelsUp(inner, (int) rte->ctelevelsup, 1);
			return (Query *) inner;
		}
	}
	return NULL;
}

static Node *
substitute_column(Var *var, replace_rte_variables_context *context)
{
	Node *expr = (Node *) copyObject(get_tle_by_resno(context->callback_arg, var->varattno)->expr);

	IncrementVarSublevelsUp(expr, (int) var->varlevelsup, 0);
	return expr;
}

static bool
reads_whole_row(Query *query, int index)
{
	foreach_node (Var, var, pull_vars_of_level((Node *) query, 0))
		if ((int) var->varno == index && var->varattno <= 0)
			return true;
	return false;
}

/* The entry stays, emptied, since privileges on a view may be checked through it. */
static bool
merge_subquery(Query *query, List *outer, Node **place)
{
	int index = ((RangeTblRef *) *place)->rtindex;
	RangeTblEntry *rte = rt_fetch(index, query->rtable);
	Query *inner = mergeable_subquery(query, outer, rte);

	if (inner == NULL || reads_whole_row(query, index))
		return false;
	rte->rtekind = RTE_SUBQUERY;
	rte->subquery = level_make_select(NIL, NIL);
	flatten_joins(inner);
	OffsetVarNodes((Node *) inner, list_length(query->rtable), 0);
	IncrementVarSublevelsUp((Node *) inner, -1, 1);
	foreach_ptr (RangeTblEntry, entry, inner->rtable)
		compat_copy_entry(query, inner, entry);
	*place = (Node *) inner->jointree;
	query->hasSubLinks |= inner->hasSubLinks;
	query->hasRowSecurity |= inner->hasRowSecurity;
	*query = *(Query *) replace_rte_variables((Node *) query, index, 0, substitute_column,
											  inner->targetList, NULL);
	return true;
}

/* Merges one that no outer join can make NULL.  That leaves the rest of the tree out of date. */
static bool
merge_any_subquery(Query *query, List *outer, Node **place)
{
	JoinExpr *join = (JoinExpr *) *place;
	ListCell *cell;

	if (IsA(*place, RangeTblRef))
		return merge_subquery(query, outer, place);
	if (IsA(*place, JoinExpr))
		return ((join->jointype == JOIN_INNER || join->jointype == JOIN_LEFT) &&
				merge_any_subquery(query, outer, &join->larg)) ||
			   ((join->jointype == JOIN_INNER || join->jointype == JOIN_RIGHT) &&
				merge_any_subquery(query, outer, &join->rarg));
	foreach (cell, castNode(FromExpr, *place)->fromlist)
		if (merge_any_subquery(query, outer, (Node **) &lfirst(cell)))
			return true;
	return false;
}

static void
add_conditions(Level *level, Node *quals)
{
	quals = eval_const_expressions(level->root, quals);
	level->conditions = list_concat(level->conditions,
									make_ands_implicit(canonicalize_qual((Expr *) quals, false)));
}

static void
take_apart(Level *level, Node *node)
{
	JoinExpr *join = (JoinExpr *) node;

	if (IsA(node, FromExpr))
	{
		foreach_ptr (Node, item, ((FromExpr *) node)->fromlist)
			take_apart(level, item);
		add_conditions(level, ((FromExpr *) node)->quals);
	}
	else if (IsA(node, RangeTblRef) || join->jointype == JOIN_FULL)
		level->items = lappend(level->items, node);
	else if (join->jointype == JOIN_INNER)
	{
		take_apart(level, join->larg);
		take_apart(level, join->rarg);
		add_conditions(level, join->quals);
	}
	else
	{
		take_apart(level, join->jointype == JOIN_LEFT ? join->larg : join->rarg);
		join->rarg = join->jointype == JOIN_LEFT ? join->rarg : join->larg;
		join->larg = NULL;
		join->jointype = JOIN_LEFT;
		join->quals = eval_const_expressions(level->root, join->quals);
		rt_fetch(join->rtindex, level->query->rtable)->jointype = JOIN_LEFT;
		level->outer_joins = lappend(level->outer_joins, join);
	}
}

Level *
level_normalize(Query *query, List *outer, ParamListInfo params)
{
	Level *level = palloc(sizeof(Level));
	List **set_keys;

	query = copyObject(query);
	*level = (Level){query, .is_nested = outer != NIL, .root = makeNode(PlannerInfo)};
	level->root->glob = makeNode(PlannerGlobal);
	level->root->glob->boundParams = params;

	if (query->groupingSets == NIL)
		compat_flatten_group_exprs(query);
	flatten_joins(query);
	for (int i = 0; i < MAX_MERGES; i++)
		if (!merge_any_subquery(query, outer, (Node **) &query->jointree))
			break;
	take_apart(level, (Node *) query->jointree);
	query->jointree = NULL;

	query->targetList = (List *) eval_const_expressions(level->root, (Node *) query->targetList);
	query->havingQual = eval_const_expressions(level->root, query->havingQual);
	if ((set_keys = compat_group_exprs(query)) != NULL)
		*set_keys = (List *) eval_const_expressions(level->root, (Node *) *set_keys);
	return level;
}

int
level_table_of(const Level *level, const Node *item)
{
	int index = IsA(item, RangeTblRef) ? ((const RangeTblRef *) item)->rtindex : 0;

	return index > 0 && rt_fetch(index, level->query->rtable)->rtekind == RTE_RELATION ? index : 0;
}

List *
level_tables(const Level *level)
{
	List *tables = NIL;

	foreach_ptr (Node, item, level->items)
		if (level_table_of(level, item) > 0)
			tables = lappend_int(tables, level_table_of(level, item));
	return tables;
}

List *
level_join(List *items, List *outer_joins)
{
	foreach_node (JoinExpr, join, outer_joins)
	{
		join->larg = list_length(items) == 1 ? linitial(items) : makeFromExpr(items, NULL);
		items = list_make1(join);
	}
	return items;
}
