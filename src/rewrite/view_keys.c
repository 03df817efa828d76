/*
 * view_keys.c
 *    Computing a query's expressions from a view's keys, and the subquery that supplies them.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "rewrite/match.h"
#include "split/template.h"

typedef struct Output
{
	Node *on_tables;
	Node *on_totals;
	bool is_key;
} Output;

typedef struct Mapping
{
	Match *match;
	bool to_totals;
	Index depth;
	bool is_grouped;
	List *groups;
	List *mapped;
} Mapping;

static Node *
make_column(int index, int number, Node *like)
{
	return (Node *) makeVar(index, (AttrNumber) number, exprType(like), exprTypmod(like),
							exprCollation(like), 0);
}

Node *
keys_output(Match *match, Node *on_tables, Node *on_totals, bool is_key)
{
	int number = 0;
	Output *output;

	while (number < list_length(match->outputs) &&
		   !equal(((Output *) list_nth(match->outputs, number))->on_tables, on_tables))
		number++;
	if (number == list_length(match->outputs))
	{
		output = palloc(sizeof(Output));
		*output = (Output){on_tables, on_totals, is_key};
		match->outputs = lappend(match->outputs, output);
	}
	output = list_nth(match->outputs, number);
	return make_column(list_length(match->level->query->rtable) + 1, number + 1, output->on_totals);
}

Offer *
keys_find(const Match *match, Node *expr)
{
	/* A constant that is a key would become NULL wherever the view's columns do. */
	foreach_ptr (Offer, offer, expr != NULL && IsA(expr, Const) ? NIL : match->keys)
		if (equal(offer->meaning, expr) && candidate_agrees(match->view, offer->stability))
			return offer;
	return NULL;
}

static Node *
emit(const Mapping *mapping, Node *on_tables, Node *on_totals)
{
	return mapping->to_totals ? on_totals : keys_output(mapping->match, on_tables, on_totals, true);
}

static Node *map(Node *node, void *context);

static Node *
map_column(Var *column, const Mapping *mapping)
{
	Match *match = mapping->match;
	Offer *key;

	if (column->varlevelsup != mapping->depth || !list_member_int(match->tables, column->varno))
		return (Node *) copyObject(column);
	column = copyObject(column);
	column->varlevelsup = 0;
	key = keys_find(match, (Node *) column);
	if (key == NULL || !key->is_exact)
	{
		match_refuse(match,
					 key ? "The query may tell apart equal values of %s, which it keeps as one."
						 : "It has no key from which %s follows.",
					 (Node *) column);
		return (Node *) column;
	}
	if (mapping->depth == 0)
		return emit(mapping, (Node *) column, key->value);
	column = (Var *) emit(mapping, (Node *) column, key->value);
	column->varlevelsup = mapping->depth;
	return (Node *) column;
}

/* The comparisons of a key's own type and collation treat all its looks alike. */
static Node *
map_operand(Node *operand, Oid operator, Oid collation, Mapping *mapping)
{
	Node *bare = IsA(operand, RelabelType) ? (Node *) ((RelabelType *) operand)->arg : operand;
	Offer *key = keys_find(mapping->match, bare);
	Oid family = key ? lookup_type_cache(exprType(bare), TYPECACHE_BTREE_OPFAMILY)->btree_opf : 0;

	if (key == NULL || key->is_exact || collation != exprCollation(bare) ||
		!(op_in_opfamily(operator, family) || op_in_opfamily(get_negator(operator), family)))
		return map(operand, mapping);
	if (bare == operand)
		return emit(mapping, bare, key->value);
	operand = copyObject(operand);
	((RelabelType *) operand)->arg = (Expr *) emit(mapping, bare, key->value);
	return operand;
}

static List *
map_operands(List *operands, Oid operator, Oid collation, Mapping *mapping)
{
	List *mapped = NIL;

	foreach_ptr (Node, operand, operands)
		mapped = lappend(mapped, map_operand(operand, operator, collation, mapping));
	return mapped;
}

static Node *
map_parts(Node *node, Mapping *mapping)
{
	Offer *key;

	if (IsA(node, OpExpr))
	{
		OpExpr *test = copyObject((OpExpr *) node);

		test->args = map_operands(test->args, test->opno, test->inputcollid, mapping);
		return (Node *) test;
	}
	if (IsA(node, ScalarArrayOpExpr))
	{
		ScalarArrayOpExpr *test = copyObject((ScalarArrayOpExpr *) node);

		test->args = map_operands(test->args, test->opno, test->inputcollid, mapping);
		return (Node *) test;
	}
	if (IsA(node, NullTest) && (key = keys_find(mapping->match, (Node *) ((NullTest *) node)->arg)))
	{
		NullTest *test = copyObject((NullTest *) node);

		test->arg = (Expr *) emit(mapping, key->meaning, key->value);
		return (Node *) test;
	}
	return expression_tree_mutator(node, map, mapping);
}

static Node *
substitute(Node *node, void *pair)
{
	if (equal(node, linitial(pair)))
		return lsecond(pair);
	return expression_tree_mutator(node, substitute, pair);
}

/* What is the same for all the times of a bucket can be computed from any of them. */
static Node *
from_buckets(Match *match, Node *node)
{
	Range *range = range_of(match, node);
	Offer *best = NULL;
	int64 best_since = GRAIN_NEVER;

	if (range != NULL)
		return range->ragged ? NULL : range->on_totals;
	foreach_ptr (Offer, key, match->keys)
	{
		Grain *use = key->grain ? grain_of_use(node, key->grain->column) : NULL;
		int64 since = use ? grain_nests_since(key->grain, use) : GRAIN_NEVER;

		if (key->grain && IsA(node, NullTest) &&
			equal(((NullTest *) node)->arg, key->grain->column))
			return substitute(node, list_make2(key->grain->column, key->value));
		if (since < best_since)
		{
			best = key;
			best_since = since;
		}
	}
	if (best == NULL)
		return NULL;
	range_require_since(match, best, best_since);
	return substitute(node,
					  list_make2(best->grain->column, grain_sample(best->grain, best->value)));
}

/* A key that is a part of the expression costs less to compute from than a bucket does. */
static Node *
map_row_expression(Node *node, Mapping *mapping)
{
	Match *match = mapping->match;
	Offer *key = keys_find(match, node);
	int noutputs = list_length(match->outputs);
	Node *mapped;

	if (key != NULL && key->is_exact)
		return emit(mapping, node, key->value);
	mapped = map_parts(node, mapping);
	if (match->refusal == NULL)
		return mapped;
	if ((mapped = from_buckets(match, node)) == NULL)
		return node;
	match->refusal = NULL;
	match->outputs = list_truncate(match->outputs, noutputs);
	return emit(mapping, node, mapped);
}

static Node *
map(Node *node, void *context)
{
	Mapping inner = *(Mapping *) context;
	Match *match = inner.match;
	ListCell *group;
	ListCell *mapped;

	if (node == NULL || match->refusal != NULL)
		return node;
	forboth (group, inner.groups, mapped, inner.mapped)
		if (inner.depth == 0 && equal(lfirst(group), node))
			return lfirst(mapped);
	if (IsA(node, Var))
		return map_column((Var *) node, &inner);
	if (IsA(node, Aggref) && ((Aggref *) node)->agglevelsup == inner.depth)
	{
		if (inner.depth == 0)
			return derive_aggregate(match, (Aggref *) node);
		match_refuse(match, "A subquery has one of the query's own aggregates.", NULL);
		return node;
	}
	match->regroups |= IsA(node, GroupingFunc);
	if (IsA(node, GroupingFunc) && inner.groups == NIL)
		inner.is_grouped = false;
	if (IsA(node, Query))
	{
		inner.depth++;
		return (Node *) query_tree_mutator((Query *) node, map, &inner, 0);
	}
	if (inner.depth > 0 || inner.is_grouped)
		return expression_tree_mutator(node, map, &inner);
	return map_row_expression(node, &inner);
}

/* Names the whole expression, since its column may well be in a key of another form. */
static Node *
finish(Match *match, Node *expr, Node *mapped)
{
	if (match->refusal == NULL)
		return mapped;
	if (match->culprit != NULL && IsA(match->culprit, Var) && !keys_find(match, match->culprit) &&
		!IsA(expr, List) && !IsA(expr, Query) && !IsA(expr, JoinExpr) &&
		level_is_self_contained(expr))
		match->culprit = expr;
	return NULL;
}

Node *
keys_map(Match *match, Node *expr, bool only_compared)
{
	Offer *key = only_compared ? keys_find(match, expr) : NULL;

	if (match->refusal != NULL)
		return NULL;
	return key ? keys_output(match, expr, key->value, true)
			   : finish(match, expr, map(expr, &(Mapping){match}));
}

Node *
keys_map_to_totals(Match *match, Node *expr)
{
	return match->refusal ? NULL : finish(match, expr, map(expr, &(Mapping){match, true}));
}

Node *
keys_try(Match *match, Node *expr, bool only_compared)
{
	const char *refusal = match->refusal;
	int noutputs = list_length(match->outputs);
	Node *mapped = keys_map(match, expr, only_compared);

	if (mapped == NULL)
		match->outputs = list_truncate(match->outputs, noutputs);
	match->refusal = refusal;
	return mapped;
}

Node *
keys_map_grouped(Match *match, Node *expr, List *groups, List *mapped)
{
	return map(expr, &(Mapping){match, .is_grouped = true, .groups = groups, .mapped = mapped});
}

/* Its tables are read with the owner's rights, as they are through the view itself. */
Query *
keys_select(const Match *match, List *exprs, List *conditions)
{
	Query *select = level_make_select(exprs, conditions);
	Query *totals = copyObject(match->view->totals);

	select->jointree->fromlist = list_make1(
		level_make_reference(level_add_subquery(select, totals, match->view->def->name)));
	return select;
}

/* The level's columns go that far below it with the conditions, but its WITH queries stay. */
static List *
lowered(List *conditions, int levels)
{
	conditions = copyObject(conditions);
	IncrementVarSublevelsUp((Node *) conditions, levels, 0);
	foreach_node (Var, var, pull_vars_of_level((Node *) conditions, levels))
		var->varlevelsup -= levels;
	return conditions;
}

static Query *
select_edges(const Match *match)
{
	List *conditions = list_make2(make_orclause(match->ragged), make_orclause(match->edges));
	List *exprs = NIL;
	Bitmapset *keys = NULL;
	Query *edges;

	foreach_ptr (Output, output, match->outputs)
	{
		exprs = lappend(exprs, template_cast(output->on_tables, exprType(output->on_totals), -1));
		if (output->is_key)
			keys = bms_add_member(keys, foreach_current_index(output));
	}
	edges = level_aggregate(match->level, match->tables, exprs, keys,
							lowered(list_concat(conditions, match->on_tables), 2));

	/* Without keys there would be a row even for no rows. */
	if (keys == NULL)
		edges->havingQual = template_expand("count(*) > 0", NIL, NULL);
	return edges;
}

Query *
keys_subquery(Match *match)
{
	SetOperationStmt *both = makeNode(SetOperationStmt);
	List *exprs = NIL;
	List *columns = NIL;
	Query *subquery;

	foreach_ptr (Output, output, match->outputs)
	{
		Node *expr = output->on_totals;

		exprs = lappend(exprs, expr);
		columns = lappend(columns, make_column(1, list_length(exprs), expr));
		both->colTypes = lappend_oid(both->colTypes, exprType(expr));
		both->colTypmods = lappend_int(both->colTypmods, exprTypmod(expr));
		both->colCollations = lappend_oid(both->colCollations, exprCollation(expr));
	}
	if (match->edges == NIL)
		return keys_select(match, exprs, lowered(match->on_totals, 1));

	subquery = level_make_select(columns, NIL);
	both->op = SETOP_UNION;
	both->all = true;
	both->larg = level_make_reference(level_add_subquery(
		subquery, keys_select(match, exprs, lowered(match->on_totals, 2)), "buckets"));
	both->rarg = level_make_reference(level_add_subquery(subquery, select_edges(match), "edges"));
	subquery->setOperations = (Node *) both;
	return subquery;
}
