/*
 * bucket.c
 *    Going between a time column and an expression that follows it closely.
 *
 * Each step of the expression moves its input by an amount with known bounds,
 * which may depend on a zone's offsets around that time.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/optimizer.h"
#include "parser/scansup.h"
#include "rewrite/rewriteManip.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "base/foreach.h"
#include "split/bucket.h"

/* Far enough from overflow for any sum of steps. */
#define REMOTE_DAYS 10000000
#define MAX_STEP_DAYS 400000

/* Each range is tested against each partition when planning, and each row when no index serves. */
#define MAX_RANGES 32

typedef enum ZoneUse
{
	ZONE_UNUSED,
	ZONE_TO_LOCAL,
	ZONE_TO_UTC,
	ZONE_THERE_AND_BACK,
} ZoneUse;

typedef enum Motion
{
	MOTION_NONE,
	MOTION_TO_DATE,
	MOTION_TRUNCATE,
	MOTION_BIN,
	MOTION_ADD_INTERVAL,
	MOTION_ADD_DAYS,
} Motion;

typedef struct Step
{
	TimeRange shift; /* the output less the input, but for the zone */
	ZoneUse zone_use;
	bool in_session_zone;
	pg_tz *zone; /* if not; NULL if unknown */
} Step;

/* The numbers are positions of arguments; -1 is "none". */
static const struct
{
	Oid funcid;
	int input;
	Motion motion;
	int amount;
	ZoneUse zone_use;
	int zone;
} functions[] = {
	{F_DATE_TRUNC_TEXT_TIMESTAMP, 1, MOTION_TRUNCATE, 0, ZONE_UNUSED, -1},
	{F_DATE_TRUNC_TEXT_TIMESTAMPTZ, 1, MOTION_TRUNCATE, 0, ZONE_THERE_AND_BACK, -1},
	{F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT, 1, MOTION_TRUNCATE, 0, ZONE_THERE_AND_BACK, 2},
	{F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP, 1, MOTION_BIN, 0, ZONE_UNUSED, -1},
	{F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ, 1, MOTION_BIN, 0, ZONE_UNUSED, -1},
	{F_DATE_TIMESTAMP, 0, MOTION_TO_DATE, -1, ZONE_UNUSED, -1},
	{F_DATE_TIMESTAMPTZ, 0, MOTION_TO_DATE, -1, ZONE_TO_LOCAL, -1},
	{F_TIMESTAMP_DATE, 0, MOTION_NONE, -1, ZONE_UNUSED, -1},
	{F_TIMESTAMP_TIMESTAMPTZ, 0, MOTION_NONE, -1, ZONE_TO_LOCAL, -1},
	{F_TIMESTAMPTZ_DATE, 0, MOTION_NONE, -1, ZONE_TO_UTC, -1},
	{F_TIMESTAMPTZ_TIMESTAMP, 0, MOTION_NONE, -1, ZONE_TO_UTC, -1},
	{F_TIMEZONE_TEXT_TIMESTAMP, 1, MOTION_NONE, -1, ZONE_TO_UTC, 0},
	{F_TIMEZONE_TEXT_TIMESTAMPTZ, 1, MOTION_NONE, -1, ZONE_TO_LOCAL, 0},
	{F_DATE_PLI, 0, MOTION_ADD_DAYS, 1, ZONE_UNUSED, -1},
	{F_DATE_PL_INTERVAL, 0, MOTION_ADD_INTERVAL, 1, ZONE_UNUSED, -1},
	{F_TIMESTAMP_PL_INTERVAL, 0, MOTION_ADD_INTERVAL, 1, ZONE_UNUSED, -1},
	{F_TIMESTAMPTZ_PL_INTERVAL, 0, MOTION_ADD_INTERVAL, 1, ZONE_THERE_AND_BACK, -1},
};

static const struct
{
	int unit;
	int64 width;
} units[] = {
	{DTK_MICROSEC, 1},
	{DTK_MILLISEC, 1000},
	{DTK_SECOND, USECS_PER_SEC},
	{DTK_MINUTE, USECS_PER_MINUTE},
	{DTK_HOUR, USECS_PER_HOUR},
	{DTK_DAY, USECS_PER_DAY},
	{DTK_WEEK, 7 * USECS_PER_DAY},
	{DTK_MONTH, 31 * USECS_PER_DAY},
	{DTK_QUARTER, 92 * USECS_PER_DAY},
	{DTK_YEAR, 366 * USECS_PER_DAY},
};

static bool
is_time_type(Oid type)
{
	return type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

static bool
truncation_shift(const char *name, TimeRange *shift)
{
	int unit;

	if (DecodeUnits(0, downcase_truncate_identifier(name, strlen(name), false), &unit) != UNITS)
		return false;
	for (size_t i = 0; i < lengthof(units); i++)
		if (units[i].unit == unit)
		{
			*shift = (TimeRange){1 - units[i].width, 0};
			return true;
		}
	return false;
}

static TimeRange
length_of(const Interval *span)
{
	int64 rest = span->day * USECS_PER_DAY + span->time;

	return (TimeRange){USECS_PER_DAY * 28 * span->month + rest,
					   USECS_PER_DAY * 31 * span->month + rest};
}

static bool
is_moderate(const Interval *span)
{
	return span->month >= 0 && span->month < MAX_STEP_DAYS / 31 && span->day >= 0 &&
		   span->day < MAX_STEP_DAYS && span->time >= 0 &&
		   span->time < MAX_STEP_DAYS * USECS_PER_DAY;
}

static bool
shift_of(Motion motion, Datum amount, TimeRange *shift)
{
	Interval days = {.day = motion == MOTION_ADD_DAYS ? DatumGetInt32(amount) : 0};
	const Interval *span = motion == MOTION_ADD_DAYS ? &days : DatumGetIntervalP(amount);

	*shift = (TimeRange){motion == MOTION_TO_DATE ? 1 - USECS_PER_DAY : 0, 0};
	if (motion == MOTION_NONE || motion == MOTION_TO_DATE)
		return true;
	if (motion == MOTION_TRUNCATE)
		return truncation_shift(TextDatumGetCString(amount), shift);
	if (!is_moderate(span))
		return false;

	/* Before its origin, some releases of date_bin() go a whole stride back. */
	*shift = motion == MOTION_BIN ? (TimeRange){-length_of(span).high, 0} : length_of(span);
	return true;
}

static bool
constant_argument(List *arguments, int position, Datum *value)
{
	Const *constant = position < 0 ? NULL : list_nth(arguments, position);

	*value = (Datum) 0;
	if (constant == NULL)
		return true;
	if (!IsA(constant, Const) || constant->constisnull)
		return false;
	*value = constant->constvalue;
	return true;
}

/* Any other name may also be an abbreviation, which then wins. */
static pg_tz *
named_zone(const char *name)
{
	return strchr(name, '/') != NULL || pg_strcasecmp(name, "UTC") == 0 ? pg_tzset(name) : NULL;
}

/* The step's input, or NULL if it is not one that we know. */
static Node *
analyze_step(Oid funcid, List *arguments, Step *step)
{
	for (size_t i = 0; i < lengthof(functions); i++)
	{
		Datum amount;
		Datum zone;

		if (functions[i].funcid != funcid)
			continue;
		if (!constant_argument(arguments, functions[i].amount, &amount) ||
			!constant_argument(arguments, functions[i].zone, &zone) ||
			!shift_of(functions[i].motion, amount, &step->shift))
			return NULL;
		step->zone_use = functions[i].zone_use;
		step->in_session_zone = functions[i].zone < 0;
		step->zone = step->in_session_zone ? NULL : named_zone(TextDatumGetCString(zone));
		return list_nth(arguments, functions[i].input);
	}
	return NULL;
}

Bucket *
bucket_analyze(Node *expr)
{
	Bucket *bucket = palloc0(sizeof(Bucket));

	/* This inlines SQL functions, and fills in each operator's function. */
	expr = eval_const_expressions(NULL, expr);
	while (expr != NULL && !IsA(expr, Var))
	{
		Step *step = palloc(sizeof(Step));

		if (IsA(expr, FuncExpr))
			expr = analyze_step(((FuncExpr *) expr)->funcid, ((FuncExpr *) expr)->args, step);
		else if (IsA(expr, OpExpr))
			expr = analyze_step(((OpExpr *) expr)->opfuncid, ((OpExpr *) expr)->args, step);
		else
			return NULL;
		bucket->steps = lappend(bucket->steps, step);
	}
	bucket->column = (Var *) expr;
	return expr != NULL && is_time_type(exprType(expr)) ? bucket : NULL;
}

bool
bucket_time_of(Datum value, Oid type, int64 *time)
{
	int64 days =
		type == DATEOID ? DatumGetDateADT(value) : DatumGetTimestamp(value) / USECS_PER_DAY;

	if (days <= -REMOTE_DAYS || days >= REMOTE_DAYS)
		return false;
	*time = type == DATEOID ? days * USECS_PER_DAY : DatumGetTimestamp(value);
	return true;
}

/* The least and greatest offset of the zone, as far around `time` as the step can reach. */
static TimeRange
offsets_near(const Step *step, int64 time)
{
	const pg_tz *zone = step->in_session_zone ? session_timezone : step->zone;
	int64 reach = Max(-step->shift.low, step->shift.high) + 2 * USECS_PER_DAY;
	pg_time_t at = timestamptz_to_time_t(time - reach);
	pg_time_t end = timestamptz_to_time_t(time + reach);
	TimeRange offsets = {PG_INT64_MAX, PG_INT64_MIN};

	for (;;)
	{
		long before;
		long after;
		int is_dst;
		pg_time_t boundary;
		int found =
			zone ? pg_next_dst_boundary(&at, &before, &is_dst, &boundary, &after, &is_dst, zone)
				 : -1;

		if (found < 0)
			return (TimeRange){-7 * USECS_PER_DAY, 7 * USECS_PER_DAY};
		offsets.low = Min(offsets.low, before * USECS_PER_SEC);
		offsets.high = Max(offsets.high, before * USECS_PER_SEC);
		if (found == 0 || boundary > end)
			return offsets;
		at = boundary;
	}
}

static TimeRange
shift_near(const Step *step, int64 time)
{
	TimeRange shift = step->shift;
	TimeRange offsets;

	if (step->zone_use == ZONE_UNUSED)
		return shift;
	offsets = offsets_near(step, time);
	if (step->zone_use != ZONE_TO_UTC)
		shift = (TimeRange){shift.low + offsets.low, shift.high + offsets.high};
	if (step->zone_use != ZONE_TO_LOCAL)
		shift = (TimeRange){shift.low - offsets.high, shift.high - offsets.low};
	return shift;
}

TimeRange
bucket_to_column(const Bucket *bucket, TimeRange range)
{
	foreach_ptr (Step, step, bucket->steps)
	{
		if (range.low != PG_INT64_MIN)
			range.low -= shift_near(step, range.low).high;
		if (range.high != PG_INT64_MAX)
			range.high -= shift_near(step, range.high).low;
	}
	return range;
}

TimeRange
bucket_from_column(const Bucket *bucket, TimeRange range)
{
	for (int i = list_length(bucket->steps) - 1; i >= 0; i--)
	{
		if (range.low != PG_INT64_MIN)
			range.low += shift_near(list_nth(bucket->steps, i), range.low).low;
		if (range.high != PG_INT64_MAX)
			range.high += shift_near(list_nth(bucket->steps, i), range.high).high;
	}
	return range;
}

/* Clocks go back, and adding months can take a later time to an earlier one. */
bool
bucket_keeps_order(const Bucket *bucket, int64 time)
{
	for (int i = list_length(bucket->steps) - 1; i >= 0; i--)
	{
		const Step *step = list_nth(bucket->steps, i);
		TimeRange offsets =
			step->zone_use == ZONE_UNUSED ? (TimeRange){0, 0} : offsets_near(step, time);

		if (offsets.low != offsets.high || step->shift.high > 0)
			return false;

		/* After a truncation, the next step's input is no longer near `time`. */
		if (step->shift.low < -USECS_PER_DAY && i > 0)
			return false;
	}
	return true;
}

static List *
add_bound(List *conditions, Node *expr, int64 time, StrategyNumber strategy)
{
	Oid type = exprType(expr);
	TypeCacheEntry *entry = lookup_type_cache(type, TYPECACHE_BTREE_OPFAMILY);
	Datum value = type == DATEOID ? DateADTGetDatum(time / USECS_PER_DAY) : TimestampGetDatum(time);

	if (!IS_VALID_TIMESTAMP(time))
		return conditions;
	return lappend(conditions,
				   make_opclause(get_opfamily_member(entry->btree_opf, type, type, strategy),
								 BOOLOID, false, copyObject((Expr *) expr),
								 (Expr *) makeConst(type, -1, InvalidOid, entry->typlen, value,
													false, entry->typbyval),
								 InvalidOid, InvalidOid));
}

/* Whichever way a bound is rounded to a date, it keeps out no date of the range. */
List *
bucket_conditions(Node *expr, TimeRange range)
{
	return add_bound(add_bound(NIL, expr, range.low, BTGreaterEqualStrategyNumber), expr,
					 range.high, BTLessEqualStrategyNumber);
}

static int64
greatest_offset(int64 time)
{
	Step cast = {.in_session_zone = true};
	TimeRange offsets = offsets_near(&cast, time);

	return Max(-offsets.low, offsets.high);
}

static bool
range_of_comparison(Node *expr, int strategy, Node *other, TimeRange *range)
{
	Oid type = exprType(other);
	Const *bound;
	int64 time;
	int64 slack;

	if (!is_pseudo_constant_clause(other) || checkExprHasSubLink(other))
		return false;
	bound = (Const *) evaluate_expr((Expr *) other, type, -1, InvalidOid);
	if (bound->constisnull || !bucket_time_of(bound->constvalue, type, &time))
		return false;

	/* Comparing with a timestamptz converts by a zone. */
	slack =
		(type == TIMESTAMPTZOID) != (exprType(expr) == TIMESTAMPTZOID) ? greatest_offset(time) : 0;
	range->low = strategy >= BTEqualStrategyNumber ? time - slack : PG_INT64_MIN;
	range->high = strategy <= BTEqualStrategyNumber ? time + slack : PG_INT64_MAX;
	return true;
}

Node *
bucket_range_of(Node *condition, TimeRange *range)
{
	Oid family = lookup_type_cache(TIMESTAMPOID, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
	int strategy = IsA(condition, OpExpr)
					   ? get_op_opfamily_strategy(((OpExpr *) condition)->opno, family)
					   : InvalidStrategy;
	Node *left;
	Node *right;

	if (strategy == InvalidStrategy)
		return NULL;
	left = get_leftop(condition);
	right = get_rightop(condition);
	if (range_of_comparison(left, strategy, right, range))
		return left;
	return range_of_comparison(right, BTMaxStrategyNumber + 1 - strategy, left, range) ? right
																					   : NULL;
}

List *
bucket_narrow(Node *condition)
{
	List *implied = NIL;
	ListCell *cell;

	foreach (cell, make_ands_implicit((Expr *) eval_const_expressions(NULL, condition)))
	{
		TimeRange range;
		Node *expr = bucket_range_of(lfirst(cell), &range);
		Bucket *bucket = expr ? bucket_analyze(expr) : NULL;

		if (bucket != NULL && bucket->steps != NIL)
			implied = list_concat(implied, bucket_conditions((Node *) bucket->column,
															 bucket_to_column(bucket, range)));
	}
	return implied;
}

static int
compare_times(const void *a, const void *b)
{
	return (*(const int64 *) a > *(const int64 *) b) - (*(const int64 *) a < *(const int64 *) b);
}

/* The gap up to which neighbouring times must share a range, for there to be few enough. */
static int64
gap_to_bridge(const int64 *times, int count)
{
	int64 *gaps = palloc(sizeof(int64) * count);

	if (count <= MAX_RANGES)
		return 0;
	for (int i = 1; i < count; i++)
		gaps[i - 1] = times[i] - times[i - 1];
	qsort(gaps, count - 1, sizeof(int64), compare_times);
	return gaps[count - 1 - MAX_RANGES];
}

List *
bucket_ranges(const Bucket *bucket, Oid type, Datum *values, int count)
{
	int64 *times = palloc(sizeof(int64) * count);
	List *ranges = NIL;
	int64 gap;

	for (int i = 0; i < count; i++)
		if (!bucket_time_of(values[i], type, &times[i]))
			return NIL;
	qsort(times, count, sizeof(int64), compare_times);
	gap = gap_to_bridge(times, count);

	for (int first = 0, last = 0; first < count; first = ++last)
	{
		while (last + 1 < count && times[last + 1] - times[last] <= gap)
			last++;
		ranges =
			lappend(ranges, make_ands_explicit(bucket_conditions(
								(Node *) bucket->column,
								bucket_to_column(bucket, (TimeRange){times[first], times[last]}))));
	}
	return ranges;
}
