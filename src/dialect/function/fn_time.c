/*
 * fn_time.c
 *    Dates and times.
 *
 * A time is looked at in its type's zone, or else in the session's.  The text
 * names that zone, which makes it immutable and lets it match an index.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "dialect/function/function.h"
#include "dialect/runtime/scalar.h"

/* A Date or a Date32 made from a number takes it as days up to here, and as seconds beyond. */
#define LAST_DATE_NUMBER 65535
#define LAST_DATE32_NUMBER 120529

typedef enum Measure
{
	IN_MICROSECONDS,
	IN_DAYS,
	IN_MONTHS,
} Measure;

typedef struct Unit
{
	const char *name;
	const char *abbreviation;
	Measure measure;
	int64 size;
	const char *origin; /* from which buckets of days and months are counted */
} Unit;

static const Unit units[] = {
	{"Microsecond", "us", IN_MICROSECONDS, 1},
	{"Millisecond", "ms", IN_MICROSECONDS, 1000},
	{"Second", "ss", IN_MICROSECONDS, USECS_PER_SEC},
	{"Minute", "mi", IN_MICROSECONDS, USECS_PER_MINUTE},
	{"Hour", "hh", IN_MICROSECONDS, USECS_PER_HOUR},
	{"Day", "dd", IN_DAYS, 1, "1970-01-01"},
	{"Week", "wk", IN_DAYS, 7, "1970-01-05"},
	{"Month", "mm", IN_MONTHS, 1, "1900"},
	{"Quarter", "qq", IN_MONTHS, 3, "1900"},
	{"Year", "yy", IN_MONTHS, 12, "0"},
};

/* A timestamp without a zone: it is only ever a step on the way. */
static const ChType local_type = {CH_FOREIGN, .sql_name = "timestamp"};

static const Unit *
find_unit(ChScope *scope, const char *name)
{
	for (const Unit *unit = units; unit < units + lengthof(units); unit++)
	{
		if (pg_strcasecmp(name, unit->name) == 0 || pg_strcasecmp(name, unit->abbreviation) == 0 ||
			pg_strcasecmp(name, psprintf("%ss", unit->name)) == 0)
			return unit;
	}
	ch_refuse(scope->spot, psprintf("unit \"%s\"", name), NULL);
}

static char *
unit_sql(const Unit *unit)
{
	return psprintf("%c%s", pg_ascii_tolower(*unit->name), unit->name + 1);
}

/* The digits after the point that the unit needs. */
static int
unit_scale(const Unit *unit)
{
	return unit->measure != IN_MICROSECONDS ? 0 : unit->size == 1 ? 6 : unit->size == 1000 ? 3 : 0;
}

static bool
follows_session(const ChScope *scope, const ChValue *time)
{
	return !time->type->zone && scope->keeps_zone;
}

/* AT TIME ZONE would take CET and its like for abbreviations, which know no summer time. */
static ChValue *
pinned_local(ChValue *time)
{
	const char *zone = ch_zone_is_utc(time->type->zone) ? "UTC" : ch_zone_name(time->type->zone);

	if (time->type->kind == CH_DATE)
		return ch_make(&local_type, LEVEL_ATOM, "%a::timestamp", time);
	if (strchr(zone, '/') || strcmp(zone, "UTC") == 0)
		return ch_make(&local_type, LEVEL_AFFIX, "%a AT TIME ZONE %q", time, zone);
	return ch_make(&local_type, LEVEL_ATOM, "matview_ch.to_local(%v, %q)", time, zone);
}

/* Functions and operators take a timestamp_ns for this by themselves, but casts do not. */
static ChValue *
coarse(ChValue *time)
{
	if (!ch_is_nanotime(time))
		return time;
	return ch_held_as(ch_make(time->type, LEVEL_ATOM, "%a::timestamptz", time), TIMESTAMPTZOID);
}

/* What date_part() and ::date should look at. */
static ChValue *
local(const ChScope *scope, ChValue *time)
{
	return time->type->kind == CH_DATE || follows_session(scope, time) ? coarse(time)
																	   : pinned_local(time);
}

static ChValue *
instant(ChValue *local_time, const ChType *type)
{
	if (ch_zone_is_utc(type->zone))
		return ch_held_as(ch_make(type, LEVEL_AFFIX, "%a AT TIME ZONE 'UTC'", local_time),
						  TIMESTAMPTZOID);
	return ch_held_as(ch_make(type, LEVEL_ATOM, "matview_ch.from_local(%v, %q)", local_time,
							  ch_zone_name(type->zone)),
					  TIMESTAMPTZOID);
}

static ChValue *
date_of(const ChScope *scope, ChValue *time)
{
	ChValue *date;

	if (time->type->kind == CH_DATE)
		return time;
	date = ch_make(&ch_date, LEVEL_ATOM, "%a::date", local(scope, time));
	date->date_of = time->qualified && !follows_session(scope, time) ? time : NULL;
	return date;
}

/*
 * PostgreSQL calls even plain arithmetic on a timestamptz stable; on a timestamp it is
 * immutable.
 */
static ChValue *
without_zone(const ChScope *scope, ChValue *time)
{
	return scope->is_definition ? ch_make(&local_type, LEVEL_AFFIX, "%a AT TIME ZONE 'UTC'", time)
								: time;
}

static ChValue *
bin(ChValue *time, int64 count, const Unit *unit, const ChType *type)
{
	return ch_held_as(
		ch_make(type, LEVEL_ATOM, "date_bin(%q, %v, '1970-01-01 00:00:00+00')",
				psprintf("%lld %s%s", (long long) count, unit_sql(unit), count == 1 ? "" : "s"),
				coarse(time)),
		TIMESTAMPTZOID);
}

static ChValue *
cut_to_scale(ChValue *time, const ChType *type)
{
	const Unit *unit = &units[type->scale == 0 ? 2 : type->scale <= 3];
	int64 count = 1;

	for (int digits = type->scale; digits < unit_scale(unit); digits++)
		count *= 10;
	return bin(time, count, unit, type);
}

/* Days or seconds since 1970. */
ChValue *
ch_time_number(ChScope *scope, ChValue *time, bool with_fraction)
{
	if (time->type->kind == CH_DATE)
		return ch_held_as(ch_make(time->type->bits == 16 ? &ch_uint16 : &ch_int32, LEVEL_SUM,
								  "%l - '1970-01-01'::date", time),
						  INT4OID);
	if (with_fraction && ch_is_nanotime(time))
		return ch_make(ch_decimal_type(38, time->type->scale), LEVEL_PRODUCT, "%a::bigint * 1e-9",
					   time);
	if (with_fraction && time->type->scale > 0)
		return ch_make(ch_decimal_type(18, time->type->scale), LEVEL_ATOM, "extract(epoch FROM %v)",
					   without_zone(scope, time));
	return ch_make(time->type->bits == 32 ? &ch_uint32 : &ch_int64, LEVEL_ATOM,
				   time->type->scale > 0 ? "trunc(extract(epoch FROM %v))::bigint"
										 : "date_part('epoch', %v)::bigint",
				   without_zone(scope, time));
}

/* A Date and a DateTime start in 1970, and so does what would be earlier. */
static ChValue *
at_least_zero(ChValue *value)
{
	return ch_null_if_any(ch_make(value->type, LEVEL_ATOM, "greatest(%v, %v)", value,
								  ch_bare(ch_zero(ch_nullable_if(value->type, false)))),
						  list_make1(value));
}

static ChValue *
date_from_number(ChScope *scope, ChValue *number, const ChType *type)
{
	ChValue *whole = ch_convert(scope, number, &ch_int64);
	ChValue *by_days = ch_make(type, LEVEL_SUM, "'1970-01-01'::date + %a::integer", whole);

	if (number->type->kind == CH_INT && number->type->bits <= 16)
		return by_days;
	return ch_make(type, LEVEL_ATOM, "CASE WHEN %a <= %d THEN %v ELSE %v END", whole,
				   type->bits == 32 ? LAST_DATE32_NUMBER : LAST_DATE_NUMBER, by_days,
				   date_of(scope, ch_convert(scope, whole, ch_datetime_type(32, 0, type->zone))));
}

/* From a number, a date or a time. */
ChValue *
ch_convert_time(ChScope *scope, ChValue *value, const ChType *type)
{
	const ChType *from = value->type;

	if (from->is_signed && type->bits == (type->kind == CH_DATE ? 16 : 32))
		value = at_least_zero(ch_exact(value));
	if (type->kind == CH_DATE)
		value = ch_is_time(from) ? date_of(scope, value) : date_from_number(scope, value, type);
	else if (from->kind == CH_DATE)
		value = instant(pinned_local(value), type);
	else if (ch_has_nanoseconds(type) &&
			 (from->kind != CH_DATETIME || (ch_is_nanotime(value) && from->scale > type->scale)))
		value = ch_make(type, LEVEL_ATOM, "(%a * 1e9)::bigint::%t",
						ch_convert(scope, value, ch_decimal_type(38, type->scale)), type);
	else if (from->kind != CH_DATETIME)
	{
		if (from->kind != CH_INT)
			value = ch_convert(scope, value, ch_decimal_type(38, Min(type->scale, 6)));
		value = ch_make(type, LEVEL_ATOM, "to_timestamp(%v)", value);
	}
	else if (from->scale > type->scale && type->scale < 6)
		value = cut_to_scale(value, type);
	else if (!ch_has_nanoseconds(type))
		value = coarse(value);
	return ch_typed(value, ch_nullable_if(type, from->is_nullable));
}

static ChValue *
make_span(ChValue *count, const Unit *unit)
{
	bool is_quarter = unit->measure == IN_MONTHS && unit->size == 3;

	if (count->literal && !is_quarter)
		return ch_make(&local_type, LEVEL_ATOM, "interval %q",
					   psprintf("%s %s%s", count->literal, unit_sql(unit),
								strcmp(count->literal, "1") == 0 ? "" : "s"));
	return ch_make(&local_type, LEVEL_PRODUCT, "%l * interval %q", count,
				   is_quarter ? "3 months" : psprintf("1 %s", unit_sql(unit)));
}

static ChValue *
shift(ChScope *scope, ChValue *time, const char *op, ChValue *count, const Unit *unit)
{
	ChValue *span = make_span(count, unit);
	const ChType *type = time->type;

	if (type->kind == CH_DATE && unit->measure == IN_DAYS && unit->size == 1)
		return ch_make(type, LEVEL_SUM, count->oid == INT8OID ? "%l %s %a::integer" : "%l %s %r",
					   time, op, count);
	if (type->kind == CH_DATE && unit->measure != IN_MICROSECONDS)
		return ch_make(type, LEVEL_ATOM, "(%a %s %v)::date", time, op, span);
	if (unit->measure != IN_MICROSECONDS)
		return instant(ch_make(&local_type, LEVEL_SUM, "%l %s %r", pinned_local(time), op, span),
					   type);

	if (unit_scale(unit) > type->scale)
		type = ch_datetime_type(64, unit_scale(unit), type->zone);
	else if (type->kind == CH_DATE)
		type = &ch_datetime;
	time = ch_make(type, LEVEL_SUM, "%l %s %r", without_zone(scope, ch_convert(scope, time, type)),
				   op, span);
	if (scope->is_definition)
		time = ch_make(type, LEVEL_AFFIX, "%a AT TIME ZONE 'UTC'", time);

	return ch_held_as(time, TIMESTAMPTZOID);
}

/* `amount` is an interval, or a number of the time's own units. */
ChValue *
ch_add_to_time(ChScope *scope, ChValue *time, const char *op, ChValue *amount)
{
	const char *unit = amount->type->unit;
	ChValue *sum;

	if (amount->type->kind != CH_INTERVAL)
	{
		amount = ch_convert(scope, amount, &ch_int64);
		unit = time->type->kind == CH_DATE ? "day" : "second";
	}
	sum = shift(scope, coarse(time), op, amount, find_unit(scope, unit));
	if (!ch_is_nanotime(time))
		return sum;
	return ch_make(sum->type, LEVEL_ATOM, "matview_ch.with_nanoseconds(%v, %v)", sum, time);
}

static ChValue *
interval_of(ChScope *scope, ChValue *count, const char *unit)
{
	return ch_typed(
		ch_convert(scope, count, &ch_int64),
		ch_copy(&(ChType){CH_INTERVAL, .unit = unit, .is_nullable = count->type->is_nullable}));
}

static ChValue *
to_interval(const ChCall *call)
{
	return interval_of(call->scope, ARG(0), call->function->text);
}

/* dateAdd(unit, count, time) */
static ChValue *
add_units(const ChCall *call)
{
	return ch_add_to_time(call->scope, ARG(2), call->function->text,
						  interval_of(call->scope, ARG(1), ARG(0)->literal));
}

/* The time at `position`, in the zone at `zone_position` if the call goes that far. */
static ChValue *
time_argument(const ChCall *call, int position, int zone_position)
{
	ChType *type = ch_copy(ARG(position)->type);

	if (NARGS > zone_position)
		type->zone = ch_check_zone(ARG(zone_position)->literal, call->node->spot);
	return ch_typed(ARG(position), type);
}

static ChValue *
start_of_months(ChScope *scope, ChValue *time, int count, const Unit *unit)
{
	ChValue *date = date_of(scope, time);

	if (count == 1)
		return ch_make(&ch_date, LEVEL_ATOM, "date_trunc(%q, %a::timestamp)::date", unit_sql(unit),
					   date);
	return ch_make(&ch_date, LEVEL_ATOM, "matview_ch.start_of_months(%v, %d, %s)", date,
				   (int) (count * unit->size), unit->origin);
}

static ChValue *
start_of_days(ChScope *scope, ChValue *time, int count, const char *origin)
{
	return ch_make(&ch_date, LEVEL_ATOM, "date_bin('%d days', %a::timestamp, %q)::date", count,
				   date_of(scope, time), origin);
}

/* The start of the time's bucket.  Weeks and longer give a Date. */
static ChValue *
start_of(ChScope *scope, ChValue *time, int count, const Unit *unit)
{
	int scale = unit_scale(unit);
	const ChType *type = ch_datetime_type(scale ? 64 : 32, scale, time->type->zone);
	bool is_utc = ch_zone_is_utc(type->zone);

	if (unit->measure == IN_MONTHS)
		return start_of_months(scope, time, count, unit);
	if (unit->measure == IN_DAYS && unit->size > 1)
		return start_of_days(scope, time, count * unit->size, unit->origin);
	if (unit->measure == IN_DAYS && (!is_utc || time->type->kind == CH_DATE))
		return ch_convert(scope,
						  count > 1 ? start_of_days(scope, time, count, unit->origin)
									: date_of(scope, time),
						  type);

	if (time->type->kind == CH_DATE)
		time = ch_convert(scope, time, type);
	if (unit->size == USECS_PER_HOUR && (!is_utc || HOURS_PER_DAY % count != 0))
		return ch_make(type, LEVEL_ATOM, "matview_ch.start_of_hours(%v, %d, %q)", time, count,
					   ch_zone_name(type->zone));
	if (unit->size == USECS_PER_SEC && count % 60 != 0 && 900 % count != 0 &&
		ch_to_local(0, ch_zone(type->zone)) % USECS_PER_HOUR != 0)
		ch_refuse(scope->spot, "such a number of seconds, in a zone that is off the hour",
				  "Use whole minutes, or seconds that divide 15 minutes.");
	return bin(time, count, unit, type);
}

/* The function's text is a count and a unit. */
static ChValue *
start_of_period(const ChCall *call)
{
	char *unit;
	int count = strtol(call->function->text, &unit, 10);
	ChValue *start =
		start_of(call->scope, time_argument(call, 0, 1), count, find_unit(call->scope, unit + 1));
	bool can_precede = ARG(0)->type->bits > (ARG(0)->type->kind == CH_DATE ? 16 : 32) ||
					   strcmp(unit + 1, "week") == 0;

	return start->type->kind == CH_DATE && can_precede ? at_least_zero(start) : start;
}

static ChValue *
start_of_interval(const ChCall *call)
{
	if (ARG(1)->type->kind != CH_INTERVAL)
		ch_wrong_argument(call->scope, call->node->text, ARG(1));
	return start_of(call->scope, time_argument(call, 0, 2),
					ch_constant_integer(call->scope, ch_typed(ARG(1), &ch_int64), 1, 10000000),
					find_unit(call->scope, ARG(1)->type->unit));
}

static ChValue *
truncate_time(const ChCall *call)
{
	return start_of(call->scope, time_argument(call, 1, 2), 1,
					find_unit(call->scope, ARG(0)->literal));
}

/* Unlike the longer periods, this keeps a DateTime64's type. */
static ChValue *
start_of_second(const ChCall *call)
{
	ChValue *time = time_argument(call, 0, 1);

	if (time->type->kind != CH_DATETIME)
		ch_wrong_argument(call->scope, call->node->text, time);
	return bin(time, 1, find_unit(call->scope, call->function->text), time->type);
}

/* Odd modes start on Monday. */
static ChValue *
start_of_week(const ChCall *call)
{
	int mode = NARGS > 1 ? ch_constant_integer(call->scope, ARG(1), 0, 9) : 0;

	return at_least_zero(start_of_days(call->scope, time_argument(call, 0, 2), 7,
									   mode % 2 ? "1969-12-29" : "1969-12-28"));
}

static ChValue *
field_of(ChScope *scope, ChValue *time, const char *field, const ChType *type)
{
	return ch_held_as(ch_make(type, LEVEL_ATOM,
							  strcmp(field, "second") == 0 ? "floor(date_part(%q, %v))::integer"
														   : "date_part(%q, %v)::integer",
							  field, local(scope, time)),
					  INT4OID);
}

static ChValue *
field(const ChCall *call)
{
	return field_of(call->scope, time_argument(call, 0, 1), call->function->text,
					call->function->result);
}

/* Modes 0 to 3: Monday is 1, Monday is 0, Sunday is 0, Sunday is 1. */
static ChValue *
day_of_week(const ChCall *call)
{
	int mode = NARGS > 1 ? ch_constant_integer(call->scope, ARG(1), 0, 3) : 0;
	ChValue *day =
		field_of(call->scope, time_argument(call, 0, 2), mode < 2 ? "isodow" : "dow", &ch_uint8);

	if (mode % 2 == 0)
		return day;
	return ch_held_as(ch_make(&ch_uint8, LEVEL_SUM, "%v %s 1", day, mode == 1 ? "-" : "+"),
					  INT4OID);
}

/*
 * Modes 1 and 3 count as ISO 8601 does, but without its year, mode 1 has weeks 0 to 53 of the
 * date's own.  With a `text`, the year comes before the week.
 */
static ChValue *
week_from_monday(const ChCall *call)
{
	int mode = ch_constant_integer(call->scope, ARG(1), 0, 9);
	ChValue *week = field_of(call->scope, ARG(0), "week", &ch_uint8);

	if (mode != 1 && mode != 3)
		ch_refuse(call->node->spot, psprintf("mode %d", mode), "Use 1 or 3, or none for 0.");
	if (call->function->text)
		week = ch_make(&ch_uint32, LEVEL_SUM, "%v * 100 + %v",
					   field_of(call->scope, ARG(0), "isoyear", &ch_uint16), week);
	else if (mode == 1)
		week = ch_make(&ch_uint8, LEVEL_PRODUCT, "(%v - %v + 10) / 7",
					   field_of(call->scope, ARG(0), "doy", &ch_uint16),
					   field_of(call->scope, ARG(0), "isodow", &ch_uint8));
	return ch_held_as(week, INT4OID);
}

/* toYYYYMM and toYYYYMMDD */
static ChValue *
date_digits(const ChCall *call)
{
	ChValue *time = time_argument(call, 0, 1);
	ChValue *digits = ch_make(&ch_uint32, LEVEL_SUM, "%v * 100 + %v",
							  field_of(call->scope, time, "year", &ch_uint16),
							  field_of(call->scope, time, "month", &ch_uint8));

	if (call->function->text)
		digits = ch_make(&ch_uint32, LEVEL_SUM, "%a * 100 + %v", digits,
						 field_of(call->scope, time, call->function->text, &ch_uint8));
	return ch_held_as(digits, INT4OID);
}

/* The boundaries of the unit that lie between two times. */
static ChValue *
date_diff(const ChCall *call)
{
	ChScope *scope = call->scope;
	const Unit *unit = find_unit(scope, ARG(0)->literal);
	ChValue *ends[2];

	for (int i = 0; i < 2; i++)
	{
		ChValue *time = time_argument(call, i + 1, 3);

		if (unit->measure == IN_MONTHS)
			ends[i] = ch_make(&ch_int64, LEVEL_PRODUCT, "(%v * 12 + %v - 1) / %d",
							  field_of(scope, time, "year", &ch_uint16),
							  field_of(scope, time, "month", &ch_uint8), (int) unit->size);
		else if (unit->measure == IN_DAYS && unit->size == 1)
			ends[i] = date_of(scope, time);
		else
			ends[i] = start_of(scope, time, 1, unit);
	}
	if (unit->measure == IN_MICROSECONDS)
		return ch_make(&ch_int64, LEVEL_ATOM, "(extract(epoch FROM %a - %a) / %s)::bigint", ends[1],
					   ends[0], psprintf("%g", (double) unit->size / USECS_PER_SEC));
	return ch_held_as(unit->measure == IN_DAYS && unit->size > 1
						  ? ch_make(&ch_int64, LEVEL_PRODUCT, "(%v - %v) / 7", ends[1], ends[0])
						  : ch_make(&ch_int64, LEVEL_SUM, "%l - %r", ends[1], ends[0]),
					  INT4OID);
}

static ChValue *
current_time(ChScope *scope, const ChType *type)
{
	return ch_convert(scope,
					  ch_as_stable(ch_make(ch_datetime_type(64, 6, type->zone), LEVEL_ATOM,
										   "statement_timestamp()")),
					  type);
}

static const char *
zone_argument(const ChCall *call, int position)
{
	return NARGS > position ? ch_check_zone(ARG(position)->literal, call->node->spot) : NULL;
}

static ChValue *
now(const ChCall *call)
{
	return current_time(call->scope, ch_datetime_type(32, 0, zone_argument(call, 0)));
}

static ChValue *
now64(const ChCall *call)
{
	int scale = NARGS > 0 ? ch_constant_integer(call->scope, ARG(0), 0, 9) : 3;

	return current_time(call->scope, ch_datetime_type(64, scale, zone_argument(call, 1)));
}

static ChValue *
today(const ChCall *call)
{
	ChValue *date = current_time(call->scope, &ch_date);

	return call->function->text ? ch_make(&ch_date, LEVEL_SUM, call->function->text, date) : date;
}

static ChValue *
to_time_zone(const ChCall *call)
{
	if (ARG(0)->type->kind != CH_DATETIME)
		ch_wrong_argument(call->scope, call->node->text, ARG(0));
	return time_argument(call, 0, 1);
}

static ChValue *
zone_of(const ChCall *call)
{
	return ch_literal(&ch_string, ch_zone_name(NARGS > 0 ? ARG(0)->type->zone : NULL));
}

static ChValue *
to_unix_time(const ChCall *call)
{
	ChValue *time = ARG(0);

	if (time->type->kind != CH_DATETIME)
		time = ch_convert(call->scope, time, ch_datetime_type(32, 0, zone_argument(call, 1)));
	time = ch_time_number(call->scope, time, false);
	return ch_typed(time, ch_nullable_if(&ch_uint32, time->type->is_nullable));
}

/* For these two, the function's text is the number of digits after the point. */
static ChValue *
to_unix_ticks(const ChCall *call)
{
	return ch_make(&ch_int64, LEVEL_ATOM, "trunc(%a * 1e%s)::bigint",
				   ch_time_number(call->scope, to_time_zone(call), true), call->function->text);
}

static ChValue *
from_unix_ticks(const ChCall *call)
{
	int scale = *call->function->text - '0';

	return ch_convert_time(
		call->scope,
		ch_make(ch_decimal_type(38, scale), LEVEL_PRODUCT, "%a * 1e-%d", ARG(0), scale),
		ch_datetime_type(64, scale, zone_argument(call, 1)));
}

/* A date is the same in every zone. */
static ChValue *
format_in_zone(const ChCall *call, ChValue *time)
{
	const char *format = ARG(1)->literal;
	const char *unknown = ch_format_time(makeStringInfo(), 0, ch_zone("UTC"), format);

	if (unknown)
		ch_report(call->node->spot, ERRCODE_INVALID_DATETIME_FORMAT,
				  "Minutes are %i, and a percent sign is %%.",
				  "format specifier \"%s\" not recognized", unknown);
	if (time->type->kind == CH_DATE)
		time = ch_convert(call->scope, time, ch_datetime_type(32, 0, "UTC"));
	return ch_make(&ch_string, LEVEL_ATOM, "matview_ch.format_time(%v, %q, %q)", time, format,
				   ch_zone_name(time->type->zone));
}

static ChValue *
format_time(const ChCall *call)
{
	return format_in_zone(call, time_argument(call, 0, 2));
}

static ChValue *
from_unix_time(const ChCall *call)
{
	ChValue *time =
		ch_convert(call->scope, ARG(0), ch_datetime_type(32, 0, zone_argument(call, 2)));

	return NARGS > 1 ? format_in_zone(call, time) : time;
}

static ChValue *
date_name(const ChCall *call)
{
	static const char *const parts[][2] = {
		{"year", "year"}, {"quarter", "quarter"}, {"week", "week"},		{"dayofyear", "doy"},
		{"day", "day"},	  {"hour", "hour"},		  {"minute", "minute"}, {"second", "second"},
		{"month", "%M"},  {"weekday", "%W"}};
	ChValue *time = time_argument(call, 1, 2);

	for (int i = 0; i < lengthof(parts); i++)
	{
		if (strcmp(ARG(0)->literal, parts[i][0]) != 0)
			continue;
		if (*parts[i][1] != '%')
			return ch_convert(call->scope, field_of(call->scope, time, parts[i][1], &ch_uint16),
							  &ch_string);
		lsecond(call->args) = ch_literal(&ch_string, parts[i][1]);
		return format_in_zone(call, time);
	}
	ch_refuse(call->node->spot, psprintf("unit \"%s\"", ARG(0)->literal), NULL);
}

#define SHIFT(name, op, unit)                                                                      \
	name, "xx", NULL, "(a, b) -> a " op " toInterval" unit "(b)", NULL, IS_MACRO
#define UNIT_FUNCTIONS(unit)                                                                       \
	{"toInterval" unit, "x", to_interval, unit}, {SHIFT("add" unit "s", "+", unit)},               \
	{                                                                                              \
		SHIFT("subtract" unit "s", "-", unit)                                                      \
	}

const ChFunction ch_time_functions[] = {
	{"toStartOfMillisecond", "T?K", start_of_second, "millisecond"},
	{"toStartOfSecond", "T?K", start_of_second, "second"},
	{"toStartOfMinute", "T?K", start_of_period, "1 minute"},
	{"toStartOfFiveMinutes", "T?K", start_of_period, "5 minute"},
	{"toStartOfTenMinutes", "T?K", start_of_period, "10 minute"},
	{"toStartOfFifteenMinutes", "T?K", start_of_period, "15 minute"},
	{"toStartOfHour", "T?K", start_of_period, "1 hour"},
	{"toStartOfDay", "T?K", start_of_period, "1 day"},
	{"toMonday", "T?K", start_of_period, "1 week"},
	{"toStartOfMonth", "T?K", start_of_period, "1 month"},
	{"toStartOfQuarter", "T?K", start_of_period, "1 quarter"},
	{"toStartOfYear", "T?K", start_of_period, "1 year"},
	{"toStartOfWeek", "T?kK", start_of_week},
	{"toStartOfInterval", "Tx?K", start_of_interval},
	{"dateTrunc", "KT?K", truncate_time},
	{"dateDiff", "KTT?K", date_diff, .flags = ANY_CASE},
	{"dateName", "KT?K", date_name, .flags = ANY_CASE},
	{"dateAdd", "KIT", add_units, "+", .flags = ANY_CASE},
	{"dateSub", "KIT", add_units, "-", .flags = ANY_CASE},
	{"toYear", "T?K", field, "year", &ch_uint16},
	{"toISOYear", "T?K", field, "isoyear", &ch_uint16},
	{"toISOWeek", "T?K", field, "week", &ch_uint8},
	{"toQuarter", "T?K", field, "quarter", &ch_uint8},
	{"toMonth", "T?K", field, "month", &ch_uint8},
	{"toDayOfYear", "T?K", field, "doy", &ch_uint16},
	{"toDayOfMonth", "T?K", field, "day", &ch_uint8},
	{"toHour", "T?K", field, "hour", &ch_uint8},
	{"toMinute", "T?K", field, "minute", &ch_uint8},
	{"toSecond", "T?K", field, "second", &ch_uint8},
	{"toDayOfWeek", "T?kK", day_of_week},
	{"toWeek", "Tk", week_from_monday},
	{"toYearWeek", "Tk", week_from_monday, "year"},
	{"toYYYYMM", "T?K", date_digits},
	{"toYYYYMMDD", "T?K", date_digits, "day"},
	{"formatDateTime", "TK?K", format_time},
	{"now", "?K", now, .flags = ANY_CASE},
	{"now64", "?kK", now64, .flags = ANY_CASE},
	{"today", "", today, .flags = ANY_CASE},
	{"yesterday", "", today, "%v - 1"},
	{"toTimeZone", "TK", to_time_zone},
	{"timezone", "", zone_of},
	{"timezoneOf", "T", zone_of},
	{"toUnixTimestamp", "x?K", to_unix_time},
	{"toUnixTimestamp64Milli", "T", to_unix_ticks, "3"},
	{"toUnixTimestamp64Micro", "T", to_unix_ticks, "6"},
	{"toUnixTimestamp64Nano", "T", to_unix_ticks, "9"},
	{"fromUnixTimestamp64Nano", "I?K", from_unix_ticks, "9"},
	{"fromUnixTimestamp", "I?KK", from_unix_time},
	{"fromUnixTimestamp64Milli", "I?K", from_unix_ticks, "3"},
	{"fromUnixTimestamp64Micro", "I?K", from_unix_ticks, "6"},
	UNIT_FUNCTIONS("Microsecond"),
	UNIT_FUNCTIONS("Millisecond"),
	UNIT_FUNCTIONS("Second"),
	UNIT_FUNCTIONS("Minute"),
	UNIT_FUNCTIONS("Hour"),
	UNIT_FUNCTIONS("Day"),
	UNIT_FUNCTIONS("Week"),
	UNIT_FUNCTIONS("Month"),
	UNIT_FUNCTIONS("Quarter"),
	UNIT_FUNCTIONS("Year"),
	{NULL},
};
