/*
 * memo.h
 *    Computing a time bucket once for a run of rows.
 */
#ifndef MATVIEW_CH_MEMO_H
#define MATVIEW_CH_MEMO_H

#include "nodes/execnodes.h"

#include "split/bucket.h"

typedef struct Memo
{
	Bucket *bucket;
	ExprState *key; /* of the context's case value */
	Oid type;
	TimeRange known; /* the times that are sure to give `value` */
	Datum value;
	bool has_value;
} Memo;

/* NULL unless the key is a bucket of a timestamp column, which is then memo->bucket->column. */
extern Memo *memo_create(Expr *key);

extern Datum memo_compute(Memo *memo, Datum time, ExprContext *context);

/* The key for a time that is not null. */
static inline Datum
memo_lookup(Memo *memo, Datum time, ExprContext *context)
{
	if (DatumGetInt64(time) >= memo->known.low && DatumGetInt64(time) <= memo->known.high)
		return memo->value;
	return memo_compute(memo, time, context);
}

#endif
