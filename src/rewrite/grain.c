/*
 * grain.c
 *    How an expression cuts time into buckets, and when one cutting refines another.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/fmgroids.h"
#include "utils/formatting.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "base/sql.h"
#include "rewrite/grain.h"
#include "split/template.h"

#define USECS_PER_WEEK (7 * USECS_PER_DAY)
#define FIRST_MONDAY (2 * USECS_PER_DAY)
#define YEARS(n) ((n) *INT64CONST(365) * USECS_PER_DAY)

/* No zone is further from UTC. */
#define MAX_OFFSET USECS_PER_WEEK

/* Every zone has all its kinds of change between these times. */
#define RULES_BEGIN YEARS(-200)
#define RULES_END YEARS(100)

/* A field is constant over the bucket that is given for it. */
static const struct
{
	int unit;
	int months;
	int64 width;
	bool only_field;
} units[] = {
	{DTK_MILLISEC, 0, 1000},
	{DTK_SECOND, 0, USECS_PER_SEC},
	{DTK_MINUTE, 0, USECS_PER_MINUTE},
	{DTK_HOUR, 0, USECS_PER_HOUR},
	{DTK_DAY, 0, USECS_PER_DAY},
	{DTK_WEEK, 0, USECS_PER_WEEK},
	{DTK_MONTH, 1},
	{DTK_QUARTER, 3},
	{DTK_YEAR, 12},
	{DTK_DOW, 0, USECS_PER_DAY, true},
	{DTK_ISODOW, 0, USECS_PER_DAY, true},
	{DTK_DOY, 0, USECS_PER_DAY, true},
	{DTK_ISOYEAR, 0, USECS_PER_WEEK, true},
	{DTK_DECADE, 12, 0, true},
	{DTK_CENTURY, 12, 0, true},
};

/* The patterns of to_char() that we know, from the finest unit up.  The first match counts. */
static const struct
{
	const char *pattern;
	const char *unit;
} patterns[] = {
	{"MI", "minute"},	{"HH24", "hour"}, {"HH12", "hour"}, {"HH", "hour"},		{"DDD", "day"},
	{"DD", "day"},		{"DAY", "day"},	  {"DY", "day"},	{"Day", "day"},		{"Dy", "day"},
	{"IYYY", "day"},	{"IW", "day"},	  {"MM", "month"},	{"MONTH", "month"}, {"MON", "month"},
	{"Month", "month"}, {"Mon", "month"}, {"Q", "quarter"}, {"YYYY", "year"},	{"YY", "year"},
	{"FM", "year"},		{"-", "year"},	  {"/", "year"},	{":", "year"},		{" ", "year"},
	{".", "year"},		{"0", "year"},	  {"1", "year"},
};

static int64
modulo(int64 a, int64 b)
{
	return (a % b + b) % b;
}

pg_tz *
grain_zone(pg_tz *zone)
{
	long offset;

	return zone != NULL && pg_get_timezone_offset(zone, &offset) && offset == 0 ? NULL : zone;
}

/* The zone's offset at a time.  Returns when it may next change. */
static int64
offset_at(const pg_tz *zone, int64 time, int64 *offset)
{
	pg_time_t at = timestamptz_to_time_t(time - modulo(time, USECS_PER_SEC));
	pg_time_t next;
	long before = 0;
	long after;
	int is_dst;
	int found =
		zone ? pg_next_dst_boundary(&at, &before, &is_dst, &next, &after, &is_dst, zone) : 0;

	if (found < 0)
		elog(ERROR, "could not find the offset of a time zone");
	*offset = before * USECS_PER_SEC;
	return found ? time_t_to_timestamptz(next) : PG_INT64_MAX;
}

/* As Samoa's did in 2011.  Midnight of such a date is in the next. */
static bool
skips_a_day(const pg_tz *zone)
{
	int64 before;
	int64 after;

	for (int64 at = offset_at(zone, RULES_BEGIN, &before); at < RULES_END; before = after)
	{
		at = offset_at(zone, at, &after);
		if (after - before > USECS_PER_DAY / 2)
			return true;
	}
	return false;
}

static bool
is_calendar(const Grain *grain)
{
	return grain->months > 0 ||
		   (grain->width % USECS_PER_DAY == 0 && grain->origin % USECS_PER_DAY == 0);
}

int64
grain_span(const Grain *grain)
{
	return grain->months > 0 ? USECS_PER_DAY * 31 * grain->months : grain->width;
}

/* The start of the bucket that has this time of the clock. */
static int64
round_down(const Grain *grain, int64 time)
{
	int year;
	int month;
	int day;

	if (grain->months == 0)
		return time - modulo(time - grain->origin, grain->width);
	j2date((int) ((time - modulo(time, USECS_PER_DAY)) / USECS_PER_DAY) + POSTGRES_EPOCH_JDATE,
		   &year, &month, &day);
	return (date2j(year, month - (month - 1) % grain->months, 1) - POSTGRES_EPOCH_JDATE) *
		   USECS_PER_DAY;
}

/* Does a bucket of `fine` start wherever one of `coarse` does, whose clock is `ahead`? */
static bool
nests(const Grain *fine, const Grain *coarse, int64 ahead)
{
	if (fine->months > 0)
		return ahead == 0 && coarse->months > 0 && coarse->months % fine->months == 0;
	return (coarse->months > 0 ? USECS_PER_DAY : coarse->width) % fine->width == 0 &&
		   (coarse->origin - ahead - fine->origin) % fine->width == 0;
}

/*
 * Between changes of the two clocks it is a matter of arithmetic.  A change must
 * come at the start of a fine bucket, and if it is of that bucket's own clock, the
 * key must tell apart the times that the clock shows twice.
 */
int64
grain_nests_since(const Grain *fine, const Grain *coarse)
{
	bool keeps_offset = fine->type == TIMESTAMPTZOID && !is_calendar(fine);
	int64 since = GRAIN_ALWAYS;
	int64 old_own;
	int64 old_other;

	if (fine->width == 1 || (fine->zone == coarse->zone && (!fine->zone || is_calendar(fine))))
		return nests(fine, coarse, 0) ? GRAIN_ALWAYS : GRAIN_NEVER;

	offset_at(fine->zone, RULES_BEGIN, &old_own);
	offset_at(coarse->zone, RULES_BEGIN, &old_other);
	for (int64 at = RULES_BEGIN, next; at < RULES_END; at = next)
	{
		int64 own;
		int64 other;
		int64 next_own = offset_at(fine->zone, at, &own);

		next = offset_at(coarse->zone, at, &other);
		next = Min(next, next_own);
		if (!nests(fine, coarse, other - own))
			since = next;
		else if ((own != old_own && !keeps_offset) ||
				 ((own != old_own || other != old_other) && round_down(fine, at + own) != at + own))
			since = at;
		old_own = own;
		old_other = other;
	}
	if (since == GRAIN_ALWAYS)
		return since;
	return since > GetCurrentTimestamp() ? GRAIN_NEVER : since + grain_span(fine) + 2 * MAX_OFFSET;
}

static Const *
constant_at(const FuncExpr *call, int position)
{
	Const *constant = list_nth(call->args, position);

	return IsA(constant, Const) && !constant->constisnull ? constant : NULL;
}

static char *
text_at(const FuncExpr *call, int position)
{
	Const *constant = constant_at(call, position);

	return constant ? TextDatumGetCString(constant->constvalue) : "?";
}

/* Any other name may also be an abbreviation, which then wins. */
static bool
read_zone(const char *name, pg_tz **zone)
{
	pg_tz *named = strchr(name, '/') || pg_strcasecmp(name, "UTC") == 0 ? pg_tzset(name) : NULL;

	*zone = grain_zone(named);
	return named != NULL;
}

static bool
read_unit(const char *name, bool as_field, Grain *cut)
{
	char *lower = downcase_truncate_identifier(name, strlen(name), false);
	int unit;

	if (DecodeUnits(0, lower, &unit) != UNITS && DecodeSpecial(0, lower, &unit) != UNITS)
		return false;

	/* The field for seconds has their fraction too. */
	for (size_t i = 0; i < lengthof(units); i++)
		if (units[i].unit == unit &&
			(as_field ? unit != DTK_SECOND && unit != DTK_MILLISEC : !units[i].only_field))
		{
			*cut = (Grain){.months = units[i].months,
						   .width = units[i].width,
						   .origin = units[i].width == USECS_PER_WEEK ? FIRST_MONDAY : 0};
			return true;
		}
	return false;
}

/* In any other mixture of cases, to_char() would find other patterns. */
static bool
starts_with(const char *format, const char *pattern)
{
	size_t length = strlen(pattern);

	return strncmp(format, pattern, length) == 0 ||
		   strncmp(format, asc_tolower(pattern, length), length) == 0;
}

static bool
read_format(const char *format, Grain *cut)
{
	size_t finest = lengthof(patterns) - 1;

	while (*format != '\0')
	{
		size_t i = 0;

		while (!starts_with(format, patterns[i].pattern))
			if (++i == lengthof(patterns))
				return false;
		format += strlen(patterns[i].pattern);
		finest = Min(finest, i);
	}
	return read_unit(patterns[finest].unit, false, cut);
}

static bool
read_bins(const FuncExpr *call, Grain *cut)
{
	Const *stride = constant_at(call, 0);
	Const *origin = constant_at(call, 2);
	Interval *span = stride ? DatumGetIntervalP(stride->constvalue) : NULL;

	if (span == NULL || origin == NULL || span->month != 0 || span->day < 0 || span->time < 0 ||
		span->day > (GRAIN_MAX_WIDTH - span->time) / USECS_PER_DAY ||
		span->time > GRAIN_MAX_WIDTH || (span->day == 0 && span->time == 0))
		return false;
	*cut = (Grain){.width = span->day * USECS_PER_DAY + span->time};
	cut->origin = modulo(DatumGetTimestamp(origin->constvalue), cut->width);
	return true;
}

/* Rounds further.  `zone` is that in which a timestamptz is read for this. */
static bool
coarsen(Grain *grain, Grain cut, pg_tz *zone)
{
	bool on_own_clock = grain->type != TIMESTAMPTZOID ||
						(grain->shown == zone && (zone == NULL || is_calendar(grain)));

	if (on_own_clock && nests(&cut, grain, 0) &&
		(grain->type != TIMESTAMPTZOID || is_calendar(&cut)))
		return true;
	cut.zone = zone;
	if (on_own_clock
			? !nests(grain, &cut, 0)
			: grain->shown != grain->zone || grain_nests_since(grain, &cut) != GRAIN_ALWAYS)
		return false;
	grain->months = cut.months;
	grain->width = cut.width;
	grain->origin = cut.origin;
	if (!on_own_clock)
		grain->zone = grain->shown = zone;
	return true;
}

static bool
to_clock(Grain *grain, pg_tz *zone, Node *conversion)
{
	if (grain->width != 1)
		return grain->shown == zone && (zone == NULL || is_calendar(grain));
	grain->zone = zone;
	grain->clock = conversion;
	return true;
}

static bool
from_clock(Grain *grain, pg_tz *zone)
{
	grain->shown = zone;
	if (zone == NULL)
		return grain->zone == NULL;
	return is_calendar(grain) &&
		   (grain->zone == zone || (grain->zone == NULL && !skips_a_day(zone)));
}

/* Which of a call's arguments is the time, if it is a function that step() knows. */
static int
input_of(const FuncExpr *call)
{
	switch (call->funcid)
	{
		case F_DATE_TIMESTAMP:
		case F_DATE_TIMESTAMPTZ:
		case F_TIMESTAMP_DATE:
		case F_TIMESTAMP_TIMESTAMPTZ:
		case F_TIMESTAMPTZ_DATE:
		case F_TIMESTAMPTZ_TIMESTAMP:
		case F_TO_CHAR_TIMESTAMP_TEXT:
		case F_TO_CHAR_TIMESTAMPTZ_TEXT:
			return 0;
		case F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP:
		case F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ:
		case F_DATE_PART_TEXT_TIMESTAMP:
		case F_DATE_PART_TEXT_TIMESTAMPTZ:
		case F_DATE_TRUNC_TEXT_TIMESTAMP:
		case F_DATE_TRUNC_TEXT_TIMESTAMPTZ:
		case F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT:
		case F_EXTRACT_TEXT_DATE:
		case F_EXTRACT_TEXT_TIMESTAMP:
		case F_EXTRACT_TEXT_TIMESTAMPTZ:
		case F_TIMEZONE_TEXT_TIMESTAMP:
		case F_TIMEZONE_TEXT_TIMESTAMPTZ:
			return 1;
		default:
			return -1;
	}
}

/* Goes from the grain of a call's input to its own. */
static bool
step(Grain *grain, FuncExpr *call, pg_tz *zone)
{
	Grain cut = {.width = USECS_PER_DAY};

	switch (call->funcid)
	{
		case F_TIMESTAMP_DATE:
			return true;
		case F_DATE_TIMESTAMP:
		case F_DATE_TIMESTAMPTZ:
			return coarsen(grain, cut, zone);
		case F_TIMESTAMP_TIMESTAMPTZ:
			return to_clock(grain, zone, NULL);
		case F_TIMESTAMPTZ_DATE:
		case F_TIMESTAMPTZ_TIMESTAMP:
			return from_clock(grain, zone);
		case F_TIMEZONE_TEXT_TIMESTAMPTZ:
			return read_zone(text_at(call, 0), &zone) && to_clock(grain, zone, (Node *) call);
		case F_TIMEZONE_TEXT_TIMESTAMP:
			return read_zone(text_at(call, 0), &zone) && from_clock(grain, zone);
		case F_DATE_BIN_INTERVAL_TIMESTAMP_TIMESTAMP:
		case F_DATE_BIN_INTERVAL_TIMESTAMPTZ_TIMESTAMPTZ:
			return read_bins(call, &cut) && coarsen(grain, cut, NULL);
		case F_DATE_TRUNC_TEXT_TIMESTAMP:
		case F_DATE_TRUNC_TEXT_TIMESTAMPTZ:
		case F_DATE_TRUNC_TEXT_TIMESTAMPTZ_TEXT:
			return (list_length(call->args) == 2 || read_zone(text_at(call, 2), &zone)) &&
				   read_unit(text_at(call, 0), false, &cut) && coarsen(grain, cut, zone);
		case F_TO_CHAR_TIMESTAMP_TEXT:
		case F_TO_CHAR_TIMESTAMPTZ_TEXT:
			return read_format(text_at(call, 1), &cut) && coarsen(grain, cut, zone);
		default:
			return read_unit(text_at(call, 0), true, &cut) && coarsen(grain, cut, zone);
	}
}

static bool
is_time_type(Oid type)
{
	return type == DATEOID || type == TIMESTAMPOID || type == TIMESTAMPTZOID;
}

static Grain *
grain_of(Node *expr, pg_tz *zone, Node *column)
{
	int input = IsA(expr, FuncExpr) && !equal(expr, column) ? input_of((FuncExpr *) expr) : -1;
	Grain *grain;

	if (input >= 0)
	{
		grain = grain_of(list_nth(((FuncExpr *) expr)->args, input), zone, column);
		if (grain == NULL || !step(grain, (FuncExpr *) expr, zone))
			return NULL;
	}
	else if (column != NULL ? equal(expr, column) : is_time_type(exprType(expr)))
	{
		grain = palloc(sizeof(Grain));
		*grain = (Grain){expr, .width = exprType(expr) == DATEOID ? USECS_PER_DAY : 1};
	}
	else
		return NULL;
	grain->type = exprType(expr);
	return grain;
}

Grain *
grain_of_key(Node *expr, pg_tz *zone, Node *column)
{
	Grain *grain = is_time_type(exprType(expr)) ? grain_of(expr, grain_zone(zone), column) : NULL;

	return grain != NULL && grain->column != expr && grain->width != 1 ? grain : NULL;
}

Grain *
grain_of_use(Node *expr, Node *column)
{
	return IsA(expr, FuncExpr) ? grain_of(expr, grain_zone(session_timezone), column) : NULL;
}

static Node *
make_call(Oid funcid, Oid type, List *arguments)
{
	return (Node *) makeFuncExpr(funcid, type, arguments, InvalidOid, InvalidOid,
								 COERCE_EXPLICIT_CALL);
}

/* A colon keeps a name such as CET from being taken for the abbreviation. */
static Node *
make_zone_name(pg_tz *zone)
{
	const char *name = zone ? pg_get_timezone_name(zone) : "UTC";

	if (zone != NULL && strpbrk(name, "/0123456789") == NULL)
		name = psprintf(":%s", name);
	return (Node *) makeConst(TEXTOID, -1, DEFAULT_COLLATION_OID, -1, CStringGetTextDatum(name),
							  false, false);
}

/* A time as another type.  One without a zone is on the clock of `zone`. */
static Node *
convert(Node *time, Oid type, pg_tz *zone)
{
	if ((exprType(time) == TIMESTAMPTZOID) == (type == TIMESTAMPTZOID))
		return template_cast(time, type, -1);
	if (type == TIMESTAMPTZOID)
		return make_call(F_TIMEZONE_TEXT_TIMESTAMP, type,
						 list_make2(make_zone_name(zone), template_cast(time, TIMESTAMPOID, -1)));
	time = make_call(F_TIMEZONE_TEXT_TIMESTAMPTZ, TIMESTAMPOID,
					 list_make2(make_zone_name(zone), time));
	return template_cast(time, type, -1);
}

Node *
grain_sample(const Grain *grain, Node *key)
{
	if (grain->type == TIMESTAMPTZOID && grain->shown != grain->zone)
		key = convert(key, TIMESTAMPOID, grain->shown);
	if (grain->zone != NULL)
		key = convert(key, TIMESTAMPTZOID, grain->zone);
	return convert(key, exprType(grain->column), NULL);
}

/* Is the start of a bucket clear of the clock's changes?  If not, moves `start` past the change. */
static bool
find_clear_start(const Grain *grain, int64 *start, bool upwards)
{
	int64 slack = is_calendar(grain) ? 0 : grain->width;
	int64 before;
	int64 after;
	int64 at = offset_at(grain->zone, *start - MAX_OFFSET - slack, &before);

	while (at <= *start + MAX_OFFSET + slack)
	{
		int64 next = offset_at(grain->zone, at, &after);
		int64 low = at + Min(before, after) - slack;
		int64 high = at + Max(before, after) + slack;

		if (*start < low)
			break;
		if (*start <= high && before != after)
		{
			*start = upwards ? high + 1 : low - 1;
			return false;
		}
		before = after;
		at = next;
	}
	*start -= before;
	return true;
}

int64
grain_move_bound(const Grain *grain, int64 bound, StrategyNumber strategy)
{
	bool upwards = strategy > BTEqualStrategyNumber;
	int64 before_start =
		strategy == BTGreaterStrategyNumber || strategy == BTLessEqualStrategyNumber;
	int64 margin = 4 * GRAIN_MAX_WIDTH;
	int64 time = bound;
	int64 offset;

	if (TIMESTAMP_NOT_FINITE(bound))
		return bound;
	if (bound > MIN_TIMESTAMP + margin && bound < END_TIMESTAMP - margin)
	{
		offset_at(grain->zone, bound + before_start, &offset);
		time += before_start + offset;
	}
	while (time > MIN_TIMESTAMP + margin && time < END_TIMESTAMP - margin)
	{
		int64 start = round_down(grain, time);

		time = upwards && start < time ? round_down(grain, start + grain_span(grain)) : start;
		if (find_clear_start(grain, &time, upwards))
			return time - before_start;
	}
	return upwards ? DT_NOEND : DT_NOBEGIN;
}

static Node *
make_number(int64 number)
{
	return (Node *) makeConst(INT8OID, -1, InvalidOid, sizeof(int64), Int64GetDatum(number), false,
							  FLOAT8PASSBYVAL);
}

Node *
grain_moved_bound(const Grain *grain, Node *bound, StrategyNumber strategy)
{
	Oid types[] = {exprType(bound), INT8OID, INT8OID, INT8OID, INT8OID, TEXTOID};
	List *arguments = list_make5(bound, make_number(strategy), make_number(grain->months),
								 make_number(grain->width), make_number(grain->origin));

	return make_call(sql_own_function("bucket_bound", lengthof(types), types), types[0],
					 lappend(arguments, make_zone_name(grain->zone)));
}

static Oid
time_family(void)
{
	return lookup_type_cache(TIMESTAMPOID, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
}

Node *
grain_compare(Node *left, StrategyNumber strategy, Node *right)
{
	Oid operator= get_opfamily_member(time_family(), exprType(left), exprType(right), strategy);

	return (Node *) make_opclause(operator, BOOLOID, false, (Expr *) left, (Expr *) right,
								  InvalidOid, InvalidOid);
}

StrategyNumber
grain_strategy_of(Node *condition)
{
	return IsA(condition, OpExpr)
			   ? get_op_opfamily_strategy(((OpExpr *) condition)->opno, time_family())
			   : InvalidStrategy;
}

/* Where it can, this leaves the key bare, for its index. */
Node *
grain_compare_key(const Grain *grain, Node *key, StrategyNumber strategy, Node *bound)
{
	if (grain->type == TIMESTAMPTZOID && grain->shown != grain->zone)
		key = convert(key, TIMESTAMPOID, grain->shown);
	if (grain->zone != NULL)
		bound = convert(bound, TIMESTAMPTZOID, NULL);
	return grain_compare(key, strategy, convert(bound, exprType(key), grain->zone));
}
