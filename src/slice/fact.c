/*
 * fact.c
 *    Taking what is known of the rows that matter down to a query's tables.
 *
 * This is a planner's pushing down of conditions, done with symbols: "has the
 * slice's key", "has a partner in that table" and plain filters go down for as
 * long as dropping the rows that fail one changes only rows that would fail it too.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/typcache.h"

#include "base/foreach.h"
#include "base/keys.h"
#include "slice/fact.h"
#include "slice/harmless.h"
#include "split/splitter.h"

static bool
spans_entries(Node *node, void *context)
{
	Var **first = context;
	Var *var = (Var *) node;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_walker(node, spans_entries, first);
	if (*first == NULL)
		*first = var;
	return var->varno != (*first)->varno || var->varlevelsup != (*first)->varlevelsup;
}

/* One of its columns, if it has some and all are of one range table entry. */
static Var *
sole_column(Node *expr)
{
	Var *first = NULL;

	return expr == NULL || spans_entries(expr, &first) ? NULL : first;
}

static Node *
plain(Query *level, Node *expr)
{
	expr = harmless_for_readers(expr) ? compat_flatten_vars(level, expr) : NULL;
	return harmless_for_readers(expr) ? expr : NULL;
}

/* The place in this level's range table of all that the expression reads; 0 if there is none. */
static int
entry_of(Node *expr)
{
	Var *column = sole_column(expr);

	return column != NULL && column->varlevelsup == 0 ? (int) column->varno : 0;
}

static Node *
on_first_entry(Node *node, void *context)
{
	Var *var = (Var *) node;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, on_first_entry, context);
	return (Node *) makeVar(1, var->varattno, var->vartype, var->vartypmod, var->varcollid, 0);
}

/* NULL if a writer would not have the columns that the expression reads. */
static Mention *
mention_read_by(const Trace *trace, Query *level, Node *expr)
{
	Oid relid = rt_fetch(entry_of(expr), level->rtable)->relid;

	foreach_node (Var, var, pull_vars_of_level(expr, 0))
		if (compat_column_is_virtual(relid, var->varattno))
			return NULL;
	foreach_ptr (Mention, mention, trace->mentions)
		if (mention->level == level && mention->index == entry_of(expr))
			return mention;
	return NULL;
}

/* Nothing on the way matters but that no value is made up. */
Mention *
fact_origin(const Trace *trace, List *levels, Node *expr, Node **own)
{
	Var *column = harmless_for_readers(expr) ? sole_column(expr) : NULL;
	Query *level;

	if (column == NULL)
		return NULL;
	level = list_nth(levels, column->varlevelsup);
	expr = copyObject(expr);
	IncrementVarSublevelsUp(expr, -(int) column->varlevelsup, 0);

	while (entry_of(expr = plain(level, expr)) != 0 && !contain_nonstrict_functions(expr))
	{
		RangeTblEntry *rte = rt_fetch(entry_of(expr), level->rtable);
		Mention *mention =
			rte->rtekind == RTE_RELATION ? mention_read_by(trace, level, expr) : NULL;

		*own = on_first_entry(expr, NULL);
		if (rte->rtekind != RTE_SUBQUERY || rte->subquery->setOperations != NULL)
			return mention != NULL && !mention->may_be_gone ? mention : NULL;
		level = rte->subquery;
		expr = split_in_terms_of(expr, level);
	}
	return NULL;
}

/* Is the entry at or under this node of a join tree, and can an outer join there make it NULL? */
static bool
find_entry(Node *node, int index, bool *nullable)
{
	JoinExpr *join = (JoinExpr *) node;

	if (IsA(node, RangeTblRef))
		return ((RangeTblRef *) node)->rtindex == index;
	if (IsA(node, FromExpr))
	{
		foreach_ptr (Node, item, ((FromExpr *) node)->fromlist)
			if (find_entry(item, index, nullable))
				return true;
		return false;
	}
	if (find_entry(join->larg, index, nullable))
		*nullable |= join->jointype == JOIN_RIGHT || join->jointype == JOIN_FULL;
	else if (find_entry(join->rarg, index, nullable))
		*nullable |= join->jointype == JOIN_LEFT || join->jointype == JOIN_FULL;
	else
		return false;
	return true;
}

bool
fact_has_own_row(Query *level, const Mention *mention)
{
	bool nullable = false;

	return mention->level == level &&
		   find_entry((Node *) level->jointree, mention->index, &nullable) && !nullable;
}

bool
fact_is_equality(Node *node)
{
	OpExpr *test = (OpExpr *) node;

	return IsA(node, OpExpr) && list_length(test->args) == 2 && op_strict(test->opno) &&
		   op_mergejoinable(test->opno, exprType(linitial(test->args)));
}

static bool
is_column(Node *node, Var *column)
{
	Var *var = (Var *) trace_bare(node);

	return IsA(var, Var) && var->varno == column->varno && var->varattno == column->varattno &&
		   var->varlevelsup == 0;
}

/* Partners agree in the columns that a FULL JOIN merges, so each side has the key. */
static void
push_into_full_join(Trace *trace, Query *level, Node *node, Fact fact)
{
	List *sides = ((CoalesceExpr *) fact.expr)->args;
	JoinExpr *join = (JoinExpr *) node;
	ListCell *cell;

	foreach (cell, IsA(node, FromExpr) ? ((FromExpr *) node)->fromlist : NIL)
		push_into_full_join(trace, level, lfirst(cell), fact);
	if (!IsA(node, JoinExpr))
		return;
	if (join->jointype == JOIN_INNER || join->jointype == JOIN_LEFT)
		push_into_full_join(trace, level, join->larg, fact);

	foreach_ptr (OpExpr, test, join->jointype == JOIN_FULL ? split_conjuncts(join->quals) : NIL)
	{
		Var *a = linitial(sides);
		Var *b = lsecond(sides);

		if (!fact_is_equality((Node *) test) || !IsA(a, Var) || !IsA(b, Var) ||
			test->inputcollid != a->varcollid || a->varcollid != b->varcollid ||
			test->opno != lookup_type_cache(a->vartype, TYPECACHE_EQ_OPR)->eq_opr ||
			!((is_column(linitial(test->args), a) && is_column(lsecond(test->args), b)) ||
			  (is_column(linitial(test->args), b) && is_column(lsecond(test->args), a))) ||
			find_entry(join->larg, a->varno, &(bool){0}) ==
				find_entry(join->larg, b->varno, &(bool){0}))
			continue;
		for (int i = 0; i < 4; i++)
		{
			fact.expr = list_nth(sides, i / 2);
			fact_push_into_join(trace, level, i % 2 ? join->larg : join->rarg, fact);
		}
	}
}

/* Rows that go from an outer join's inner side come back as NULLs, which must fail as well. */
void
fact_push_into_join(Trace *trace, Query *level, Node *scope, Fact fact)
{
	bool nullable = false;
	RangeTblEntry *rte;
	Mention *mention;
	int index;

	if ((fact.expr = plain(level, fact.expr)) == NULL)
		return;
	if (fact.kind == FACT_KEY && IsA(fact.expr, CoalesceExpr) &&
		list_length(((CoalesceExpr *) fact.expr)->args) == 2)
		push_into_full_join(trace, level, scope, fact);
	if ((index = entry_of(fact.expr)) == 0 || !find_entry(scope, index, &nullable) ||
		(nullable &&
		 (fact.kind == FACT_KEY || fact.match.or_null || contain_nonstrict_functions(fact.expr))))
		return;

	rte = rt_fetch(index, level->rtable);
	if (rte->rtekind == RTE_SUBQUERY)
		fact_push_into_query(trace, rte->subquery, fact);
	if (rte->rtekind != RTE_RELATION ||
		(mention = mention_read_by(trace, level, fact.expr)) == NULL)
		return;

	fact.match.own = on_first_entry(fact.expr, NULL);
	if (fact.kind == FACT_KEY)
	{
		mention->keys[fact.key] = fact.match.own;
		mention->needs_condition[fact.key] = true;
	}
	else if (fact.kind == FACT_FILTER)
		mention->filters = list_append_unique(mention->filters, fact.match.own);
	else if (fact.match.partner != mention)
		mention->matches =
			lappend(mention->matches, memcpy(palloc(sizeof(Match)), &fact.match, sizeof(Match)));
}

/* Does the fact's own comparison treat alike all that this value is grouped with? */
static bool
compares_as_grouped(const Fact *fact, Node *value)
{
	if (value != trace_bare(fact->expr) && value != fact->expr)
		return false;
	return fact->kind == FACT_KEY ||
		   (fact->kind == FACT_MATCH && fact->match.collation == exprCollation(value) &&
			op_in_opfamily(
				fact->match.operator,
				lookup_type_cache(exprType(value), TYPECACHE_BTREE_OPFAMILY)->btree_opf));
}

typedef struct Grouping
{
	const Fact *fact;
	List *exprs;  /* NIL for all columns */
	List *rolled; /* those that some grouping set leaves NULL */
} Grouping;

/* Could the fact hold for one row of a group, and not for another?  1.0 and 1.00 are one group. */
static bool
splits_groups(Node *node, void *context)
{
	const Grouping *grouping = context;

	if (node == NULL)
		return false;
	if (list_member(grouping->rolled, node))
		return true;
	if (grouping->exprs ? list_member(grouping->exprs, node) : IsA(node, Var))
		return !compares_as_grouped(grouping->fact, node) &&
			   !key_equality_is_identity(exprType(node), exprCollation(node));
	return IsA(node, Var) || expression_tree_walker(node, splits_groups, context);
}

static bool
keeps_groups_whole(Query *query, const Fact *fact, List *clauses)
{
	Grouping grouping = {fact};

	foreach_node (SortGroupClause, clause, clauses)
	{
		Node *expr = plain(query, get_sortgroupclause_expr(clause, query->targetList));

		/* A window may be partitioned by the equality of whatever orders it. */
		if (expr != NULL &&
			clause->eqop == lookup_type_cache(exprType(expr), TYPECACHE_EQ_OPR)->eq_opr)
			grouping.exprs = lappend(grouping.exprs, expr);
	}
	foreach_ptr (SortGroupClause, clause,
				 query->groupingSets ? list_difference(query->groupClause, clauses) : NIL)
		grouping.rolled = lappend(
			grouping.rolled, plain(query, get_sortgroupclause_expr(clause, query->targetList)));
	return grouping.exprs != NIL && !splits_groups(fact->expr, &grouping);
}

/* Those of GROUP BY that every grouping set has. */
static List *
common_group_clauses(Query *query)
{
	List *clauses = query->groupingSets ? NIL : query->groupClause;
	ListCell *cell;

	foreach_node (GroupingSet, set, query->groupingSets)
		foreach (cell, set->kind == GROUPING_SET_SIMPLE ? set->content : NIL)
			clauses =
				lappend(clauses, get_sortgroupref_clause(lfirst_int(cell), query->groupClause));
	return clauses;
}

static void
push_into_branches(Trace *trace, Query *query, Fact fact)
{
	if (splits_groups(fact.expr, &(Grouping){&fact}))
		return;
	fact.match.is_out_of_reach = true;
	foreach_node (RangeTblEntry, branch, query->rtable)
	{
		Query *subquery = branch->subquery;
		bool is_alike = subquery != NULL;

		foreach_ptr (Node, var, is_alike ? pull_vars_of_level(fact.expr, 0) : NIL)
		{
			Node *output = split_in_terms_of(var, subquery);

			is_alike &=
				exprType(output) == exprType(var) && exprCollation(output) == exprCollation(var);
		}
		if (is_alike)
			fact_push_into_query(trace, subquery, fact);
	}
}

void
fact_push_into_query(Trace *trace, Query *query, Fact fact)
{
	check_stack_depth();
	if (query->limitCount != NULL || query->limitOffset != NULL)
		return;
	if (query->setOperations != NULL)
	{
		push_into_branches(trace, query, fact);
		return;
	}

	if ((fact.expr = plain(query, split_in_terms_of(fact.expr, query))) == NULL ||
		(split_aggregates(query) &&
		 !keeps_groups_whole(query, &fact, common_group_clauses(query))) ||
		(query->distinctClause != NIL && !keeps_groups_whole(query, &fact, query->distinctClause)))
		return;
	foreach_node (WindowClause, window, query->windowClause)
		if (!keeps_groups_whole(query, &fact, window->partitionClause))
			return;
	fact.match.is_out_of_reach |= split_aggregates(query) || query->distinctClause != NIL ||
								  query->hasWindowFuncs || query->sortClause != NIL;
	fact_push_into_join(trace, query, (Node *) query->jointree, fact);
}

static Node *
as_own(Node *node, void *match)
{
	if (equal(node, trace_bare(((Match *) match)->other)))
		return copyObject(trace_bare(((Match *) match)->own));
	return expression_tree_mutator(node, as_own, match);
}

/* The partner's key, as the matching row can compute it itself; NULL if it cannot. */
static Node *
inherited_key(Match *match, Node *key)
{
	Node *own = trace_bare(match->own);
	Node *other = trace_bare(match->other);
	Oid type = harmless_carrier(exprType(other));

	if (match->or_null || !OidIsValid(type) || type != harmless_carrier(exprType(own)) ||
		match->operator!= lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr ||
		match->collation != exprCollation(other) || match->collation != exprCollation(own))
		return NULL;
	if (equal(trace_bare(key), other))
		return own;
	return exprType(own) == exprType(other) &&
				   !splits_groups(key, &(Grouping){&(Fact){FACT_FILTER, key}, list_make1(other)})
			   ? as_own(key, match)
			   : NULL;
}

static bool
inherit_keys(const Trace *trace, Mention *mention)
{
	bool found = false;
	ListCell *cell;

	foreach (cell, mention->matches)
		for (int i = 0; i < trace->nkeys; i++)
		{
			Match *match = lfirst(cell);

			if (mention->keys[i] != NULL || match->partner->keys[i] == NULL ||
				(mention->keys[i] = inherited_key(match, match->partner->keys[i])) == NULL)
				continue;
			mention->needs_condition[i] = match->is_out_of_reach;
			found = true;
		}
	return found;
}

void
fact_push_keys(Trace *trace)
{
	bool found = true;

	for (int i = 0; i < trace->nkeys; i++)
		fact_push_into_query(
			trace, trace->query,
			(Fact){FACT_KEY,
				   (Node *) makeVarFromTargetEntry(1, list_nth(trace->query->targetList, i)), i});
	while (found)
	{
		found = false;
		foreach_ptr (Mention, mention, trace->mentions)
			found |= inherit_keys(trace, mention);
	}
}
