/*
 * bounds.c
 *    Which of a live view's groups a partition's rows can be in.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "split/bounds.h"
#include "split/bucket.h"
#include "split/stored.h"
#include "split/template.h"

typedef struct KeyMapping
{
	List *columns;
	bool failed;
} KeyMapping;

static Node *
key_column(const StoredColumn *key)
{
	return (Node *) makeVar(1, key->number, exprType(key->expr), exprTypmod(key->expr),
							exprCollation(key->expr), 0);
}

static Node *
read_from_keys(Node *node, void *context)
{
	KeyMapping *mapping = context;

	if (node == NULL)
		return NULL;
	foreach_ptr (StoredColumn, column, mapping->columns)
		if (column->kind == STORED_KEY && equal(column->expr, node))
			return key_column(column);
	mapping->failed |= IsA(node, Var);
	return expression_tree_mutator(node, read_from_keys, context);
}

/* What a bound on a time column says about the keys that are buckets of it. */
static List *
bucket_bounds(List *columns, Node *condition)
{
	List *conditions = NIL;
	TimeRange range;
	Node *bounded = bucket_range_of(condition, &range);

	foreach_ptr (StoredColumn, column, bounded ? columns : NIL)
	{
		Bucket *bucket = column->kind == STORED_KEY ? bucket_analyze(column->expr) : NULL;

		if (bucket != NULL && equal(bucket->column, bounded))
			conditions =
				list_concat(conditions, bucket_conditions(key_column(column),
														  bucket_from_column(bucket, range)));
	}
	return conditions;
}

/* IS NOT NULL narrows nothing, and a call is a hash bound, which needs its parent to exist. */
static List *
telling_conditions(Node *bounds)
{
	List *conditions = make_ands_implicit((Expr *) eval_const_expressions(NULL, bounds));
	ListCell *cell;

	foreach (cell, conditions)
		if (IsA(lfirst(cell), FuncExpr) ||
			(IsA(lfirst(cell), NullTest) &&
			 lfirst_node(NullTest, cell)->nulltesttype == IS_NOT_NULL))
			conditions = foreach_delete_current(conditions, cell);
	return conditions;
}

Node *
bounds_on_keys(List *columns, Node *bounds)
{
	List *conditions = NIL;

	foreach_ptr (Node, condition, telling_conditions(bounds))
	{
		KeyMapping mapping = {columns, false};
		Node *mapped = read_from_keys(condition, &mapping);

		conditions = list_concat(conditions, mapping.failed ? bucket_bounds(columns, condition)
															: list_make1(mapped));
	}
	return sql_conjunction(conditions);
}

static Node *
put_for_column(Node *node, void *value)
{
	return node != NULL && IsA(node, Var) ? copyObject(value)
										  : expression_tree_mutator(node, put_for_column, value);
}

/* For "time >= x" or "time < x": that some bucket is past that of the nearest time outside. */
static Node *
bucket_within(List *columns, Node *condition)
{
	TimeRange range;
	Node *bounded = bucket_range_of(condition, &range);
	List *tests = NIL;

	foreach_ptr (StoredColumn, column, bounded ? columns : NIL)
	{
		Bucket *bucket = column->kind == STORED_KEY ? bucket_analyze(column->expr) : NULL;
		bool is_lower = range.low != PG_INT64_MIN;
		Node *outside = get_rightop(condition);

		if (bucket == NULL || !equal(bucket->column, bounded))
			continue;
		if (is_lower)
			outside =
				template_expand(exprType(outside) == DATEOID ? "$1 - 1" : "$1 - interval '1 us'",
								list_make1(outside), NULL);
		tests = lappend(tests, template_expand(is_lower ? "$1 > $2" : "$1 < $2",
											   list_make2(key_column(column),
														  put_for_column(column->expr, outside)),
											   NULL));
	}
	return tests ? (Node *) make_orclause(lappend(tests, makeBoolConst(false, false))) : NULL;
}

Node *
bounds_within(List *columns, Node *bounds)
{
	List *conditions = NIL;

	foreach_ptr (Node, condition, telling_conditions(bounds))
	{
		KeyMapping mapping = {columns, false};
		Node *mapped = read_from_keys(condition, &mapping);

		if (mapping.failed && (mapped = bucket_within(columns, condition)) == NULL)
			return NULL;
		conditions = lappend(conditions, mapped);
	}
	return sql_conjunction(conditions);
}
