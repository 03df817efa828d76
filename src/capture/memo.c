/*
 * memo.c
 *    Computing a time bucket once for a run of rows.
 *
 * Events come roughly in order, and date_trunc() is the dearest step of most
 * blocks.  Away from clock changes a bucket never decreases as time goes on, so
 * two times with the same bucket vouch for all between them.  That holds from one
 * block to the next, since a feed always runs in its view's time zone.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/executor.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/timestamp.h"

#include "capture/memo.h"

static Node *
read_case_value(Node *node, void *context)
{
	CaseTestExpr *value;

	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, read_case_value, context);
	value = makeNode(CaseTestExpr);
	value->typeId = exprType(node);
	value->typeMod = exprTypmod(node);
	return (Node *) value;
}

Memo *
memo_create(Expr *key)
{
	Bucket *bucket = bucket_analyze((Node *) key);
	Memo *memo;

	/* The value must outlast the memory of the row that it was computed for. */
	if (!FLOAT8PASSBYVAL || bucket == NULL || bucket->steps == NIL ||
		bucket->column->vartype == DATEOID)
		return NULL;
	memo = palloc0(sizeof(Memo));
	memo->bucket = bucket;
	memo->known = (TimeRange){1, 0};
	memo->type = exprType((Node *) key);
	memo->key =
		ExecInitExpr((Expr *) read_case_value((Node *) expression_planner(key), NULL), NULL);
	return memo;
}

static Datum
evaluate(Memo *memo, int64 time, ExprContext *context)
{
	bool isnull;

	context->caseValue_datum = TimestampGetDatum(time);
	context->caseValue_isNull = false;
	return ExecEvalExpr(memo->key, context, &isnull);
}

/*
 * How far towards `edge` the value is known to hold.  A bucket's range may be a
 * microsecond too wide.
 */
static int64
reach(Memo *memo, int64 time, int64 edge, ExprContext *context)
{
	edge += edge > time ? -1 : edge < time;
	return IS_VALID_TIMESTAMP(edge) && evaluate(memo, edge, context) == memo->value ? edge : time;
}

Datum
memo_compute(Memo *memo, Datum datum, ExprContext *context)
{
	int64 time = DatumGetTimestamp(datum);
	Datum value = evaluate(memo, time, context);
	bool repeated = memo->has_value && value == memo->value;
	TimeRange range;

	memo->known = (TimeRange){time, time};
	memo->value = value;
	memo->has_value = true;

	/* Rows in no order would only pay for the attempt. */
	if (!repeated || !bucket_time_of(value, memo->type, &range.low) ||
		!bucket_keeps_order(memo->bucket, time))
		return value;
	range = bucket_to_column(memo->bucket, (TimeRange){range.low, range.low});
	memo->known.low = reach(memo, time, Max(range.low, time - USECS_PER_DAY), context);
	memo->known.high = reach(memo, time, Min(range.high, time + USECS_PER_DAY), context);
	return value;
}
