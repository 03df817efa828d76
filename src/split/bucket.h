/*
 * bucket.h
 *    Going between a time column and an expression that follows it closely.
 *
 * An index on ts cannot serve date_trunc('hour', ts) = x, but it can serve the
 * range of ts that this implies.  Ranges may be too wide, never too narrow.
 */
#ifndef MATVIEW_CH_SPLIT_BUCKET_H
#define MATVIEW_CH_SPLIT_BUCKET_H

#include "nodes/primnodes.h"

/* In the microseconds of a timestamp, both ends included. */
typedef struct TimeRange
{
	int64 low;	/* PG_INT64_MIN for no bound */
	int64 high; /* PG_INT64_MAX for no bound */
} TimeRange;

typedef struct Bucket
{
	Var *column;
	List *steps; /* outermost first */
} Bucket;

/*
 * NULL unless the expression is a date or timestamp column, under any of
 * date_trunc, date_bin, casts, AT TIME ZONE and added constants.
 */
extern Bucket *bucket_analyze(Node *expr);

/* False for an infinite or very remote value. */
extern bool bucket_time_of(Datum value, Oid type, int64 *time);

/* From values of the expression to those of the column, and back.  These heed TimeZone. */
extern TimeRange bucket_to_column(const Bucket *bucket, TimeRange range);
extern TimeRange bucket_from_column(const Bucket *bucket, TimeRange range);

/* Is the expression sure not to decrease as the column grows, within a day of this time? */
extern bool bucket_keeps_order(const Bucket *bucket, int64 time);

/* The conditions that put an expression of one of those types in the range. */
extern List *bucket_conditions(Node *expr, TimeRange range);

/*
 * If the condition compares a time with a constant: that expression, and the range it is
 * then in.
 */
extern Node *bucket_range_of(Node *condition, TimeRange *range);

/* The conditions on bare columns that a condition implies now. */
extern List *bucket_narrow(Node *condition);

/*
 * A few ranges of the bucket's column, as conditions, that can give those values; NIL if
 * unknown.
 */
extern List *bucket_ranges(const Bucket *bucket, Oid type, Datum *values, int count);

#endif
