/*
 * bounds.c
 *    Which of a live view's groups a partition's rows can be in.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "split/bounds.h"
#include "split/bucket.h"
#include "split/stored.h"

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
	ListCell *cell;

	if (node == NULL)
		return NULL;
	foreach (cell, mapping->columns)
	{
		StoredColumn *column = lfirst(cell);

		if (column->kind == STORED_KEY && equal(column->expr, node))
			return key_column(column);
	}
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
	ListCell *cell;

	foreach (cell, bounded ? columns : NIL)
	{
		StoredColumn *column = lfirst(cell);
		Bucket *bucket = column->kind == STORED_KEY ? bucket_analyze(column->expr) : NULL;

		if (bucket != NULL && equal(bucket->column, bounded))
			conditions =
				list_concat(conditions, bucket_conditions(key_column(column),
														  bucket_from_column(bucket, range)));
	}
	return conditions;
}

Node *
bounds_on_keys(List *columns, Node *bounds)
{
	List *conditions = NIL;
	ListCell *cell;

	foreach (cell, make_ands_implicit((Expr *) eval_const_expressions(NULL, bounds)))
	{
		KeyMapping mapping = {columns, false};
		Node *condition = lfirst(cell);
		Node *mapped = read_from_keys(condition, &mapping);

		/*
		 * The first narrows nothing; the second is a hash bound, which needs its parent to exist.
		 */
		if ((IsA(condition, NullTest) && ((NullTest *) condition)->nulltesttype == IS_NOT_NULL) ||
			IsA(condition, FuncExpr))
			continue;
		conditions = list_concat(conditions, mapping.failed ? bucket_bounds(columns, condition)
															: list_make1(mapped));
	}
	return conditions ? (Node *) make_ands_explicit(conditions) : NULL;
}
