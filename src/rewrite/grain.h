/*
 * grain.h
 *    How an expression cuts time into buckets, and when one cutting refines another.
 *
 * Unlike split/bucket.h, whose ranges may be too wide, all of this is exact.
 */
#ifndef MATVIEW_CH_REWRITE_GRAIN_H
#define MATVIEW_CH_REWRITE_GRAIN_H

#include "access/stratnum.h"
#include "datatype/timestamp.h"
#include "nodes/primnodes.h"
#include "pgtime.h"

/*
 * The expression has one value for each bucket of `column`.  If that value is a time, it
 * lies in the bucket.  A column without a zone is taken to be in UTC, and UTC is NULL.
 */
typedef struct Grain
{
	Node *column;
	pg_tz *zone;  /* the buckets are those of this zone's clock */
	int months;	  /* either this many months long, */
	int64 width;  /* or this many microseconds, */
	int64 origin; /* with one that starts at this time of the clock */

	Oid type;	  /* the expression's */
	pg_tz *shown; /* if that is timestamptz, the zone in which it shows the clock's time */
	Node *clock;  /* the part of the expression that converts the column to `zone`, if any */
} Grain;

#define GRAIN_MAX_WIDTH (400 * USECS_PER_DAY)

#define GRAIN_ALWAYS PG_INT64_MIN
#define GRAIN_NEVER PG_INT64_MAX

/*
 * For an expression that rounds a time down, with constants folded; else NULL.  `zone` stands for
 * the TimeZone setting.  `column`, unless NULL, says which part of it is that time.
 */
extern Grain *grain_of_key(Node *expr, pg_tz *zone, Node *column);

/* The same in the session's zone, and also for a field or the text of such a time. */
extern Grain *grain_of_use(Node *expr, Node *column);

/* The time from which on each bucket of `fine` lies within one of `coarse`. */
extern int64 grain_nests_since(const Grain *fine, const Grain *coarse);

/* The greatest length of a bucket, but for changes of the clock. */
extern int64 grain_span(const Grain *grain);

/* A value of the column that is in the bucket which `key` stands for. */
extern Node *grain_sample(const Grain *grain, Node *key);

/*
 * Bounds are timestamps, with a zone if the column has one.  This moves one inwards until the times
 * that meet it are whole buckets.  The second returns an expression that does so.
 */
extern int64 grain_move_bound(const Grain *grain, int64 bound, StrategyNumber strategy);
extern Node *grain_moved_bound(const Grain *grain, Node *bound, StrategyNumber strategy);

/* What a comparison of the column with a moved bound says about the key. */
extern Node *grain_compare_key(const Grain *grain, Node *key, StrategyNumber strategy, Node *bound);

/* Compares any two dates or timestamps, and recognizes such a comparison. */
extern Node *grain_compare(Node *left, StrategyNumber strategy, Node *right);
extern StrategyNumber grain_strategy_of(Node *condition);

/* NULL for a zone that is always at UTC. */
extern pg_tz *grain_zone(pg_tz *zone);

#endif
