/*
 * cron.c
 *    Schedules in pg_cron's syntax: five fields, a name such as @daily, or "N seconds".
 */
#include "postgres.h"

#include <ctype.h>

#include "schedule/civil.h"
#include "schedule/cron.h"

typedef enum Field
{
	FIELD_MINUTE,
	FIELD_HOUR,
	FIELD_DAY,
	FIELD_MONTH,
	FIELD_WEEKDAY,
} Field;

#define NUM_FIELDS (FIELD_WEEKDAY + 1)
#define BIT(value) (UINT64CONST(1) << (value))

/* No month has a day 0, so that bit stands for "L" and "$". */
#define LAST_DAY 0

/* Added to a day of the week for the last such day of the month, as in "5L". */
#define LAST_WEEK 8

#define NO_MATCH PG_INT64_MAX

struct Cron
{
	char *text;
	int seconds; /* of "N seconds", or 0 */
	uint64 values[NUM_FIELDS];
	bool starred[NUM_FIELDS];
};

static const struct
{
	int low;
	int high;
	const char *names; /* three letters each, from `low` on */
	const char *expected;
} fields[NUM_FIELDS] = {
	{0, 59, "", "a minute from 0 to 59"},
	{0, 23, "", "an hour from 0 to 23"},
	{1, 31, "", "a day of the month from 1 to 31, or L"},
	{1, 12, "janfebmaraprmayjunjulaugsepoctnovdec", "a month from 1 to 12, or jan to dec"},
	{0, 7, "sunmontuewedthufrisat", "a day of the week from 0 to 7, or sun to sat"},
};

static const struct
{
	const char *name;
	const char *fields;
} shorthands[] = {
	{"@yearly", "0 0 1 1 *"}, {"@annually", "0 0 1 1 *"}, {"@monthly", "0 0 1 * *"},
	{"@weekly", "0 0 * * 0"}, {"@daily", "0 0 * * *"},	  {"@midnight", "0 0 * * *"},
	{"@hourly", "0 * * * *"},
};

typedef struct Reader
{
	const char *next;
	const char *expected; /* set on failure, with `next` at the fault */
} Reader;

static bool
fail(Reader *reader, const char *expected)
{
	reader->expected = expected;
	return false;
}

static const char *
skip_spaces(const char *text)
{
	while (isspace((unsigned char) *text))
		text++;
	return text;
}

static bool
take(Reader *reader, char symbol)
{
	if (*reader->next != symbol)
		return false;
	reader->next++;
	return true;
}

static bool
is_only(const char *text, const char *word)
{
	return pg_strncasecmp(text, word, strlen(word)) == 0 &&
		   *skip_spaces(text + strlen(word)) == '\0';
}

static bool
read_number(Reader *reader, int low, int high, int *value)
{
	char *end;
	long number = strtol(reader->next, &end, 10);

	if (!isdigit((unsigned char) *reader->next) || number < low || number > high)
		return false;
	reader->next = end;
	*value = (int) number;
	return true;
}

static bool
read_value(Reader *reader, Field field, int *value)
{
	*value = fields[field].low;
	for (const char *name = fields[field].names; *name != '\0'; name += 3, (*value)++)
		if (pg_strncasecmp(reader->next, name, 3) == 0)
		{
			reader->next += 3;
			return true;
		}
	return read_number(reader, fields[field].low, fields[field].high, value) ||
		   fail(reader, fields[field].expected);
}

/* One element of a list: a value, "*" or a range.  A step after a value goes on to the end. */
static bool
read_range(Reader *reader, Field field, uint64 *values)
{
	int first = fields[field].low;
	int last = fields[field].high;
	int step = 1;

	/* Up to Saturday, since 7 is only another name for 0. */
	if (field == FIELD_WEEKDAY)
		last--;
	if (field == FIELD_DAY && (take(reader, '$') || take(reader, 'L') || take(reader, 'l')))
	{
		*values |= BIT(LAST_DAY);
		return true;
	}
	if (!take(reader, '*'))
	{
		if (!read_value(reader, field, &first))
			return false;
		if (field == FIELD_WEEKDAY && (take(reader, 'L') || take(reader, 'l')))
		{
			*values |= BIT(LAST_WEEK + first % 7);
			return true;
		}
		if (field == FIELD_WEEKDAY && *reader->next == '/')
			first %= 7;
		if (*reader->next != '-' && *reader->next != '/')
			last = first;
		else if (take(reader, '-') && !read_value(reader, field, &last))
			return false;
		if (field == FIELD_WEEKDAY && last == 0 && first > 0)
			last = 7;
		if (last < first)
			return fail(reader, "a range from its lower value to its higher");
	}
	if (take(reader, '/') && !read_number(reader, 1, PG_INT16_MAX, &step))
		return fail(reader, "a step above 0");

	for (int value = first; value <= last; value += step)
		*values |= BIT(value);
	return true;
}

static bool
read_fields(Reader *reader, Cron *cron)
{
	for (int field = 0; field < NUM_FIELDS; field++)
	{
		cron->starred[field] = *reader->next == '*';
		do
		{
			if (!read_range(reader, field, &cron->values[field]))
				return false;
		} while (take(reader, ','));

		if (*reader->next != '\0' && !isspace((unsigned char) *reader->next))
			return fail(reader, "a comma or a space");
		reader->next = skip_spaces(reader->next);
	}

	/* Sunday has two numbers. */
	if (cron->values[FIELD_WEEKDAY] & BIT(7))
		cron->values[FIELD_WEEKDAY] |= BIT(0);
	return *reader->next == '\0' || fail(reader, "no more than five fields");
}

static bool
read_schedule(Reader *reader, Cron *cron)
{
	const char *start = reader->next;
	const char *unit = skip_spaces(start + strspn(start, "0123456789"));

	if (is_only(unit, "seconds") || is_only(unit, "second"))
		return read_number(reader, 1, 59, &cron->seconds) ||
			   fail(reader, "a number of seconds from 1 to 59");

	for (size_t i = 0; i < lengthof(shorthands); i++)
		if (is_only(start, shorthands[i].name))
			return read_fields(&(Reader){shorthands[i].fields}, cron);
	if (*start == '@')
		return fail(reader, "@yearly, @monthly, @weekly, @daily or @hourly");

	if (!read_fields(reader, cron))
		return false;
	reader->next = start;
	return cron_next(cron, 0) != NO_MATCH || fail(reader, "a day that its month has");
}

Cron *
cron_parse(const char *text, CronError *error)
{
	Cron *cron = palloc0(sizeof(Cron));
	Reader reader = {skip_spaces(text)};

	cron->text = pstrdup(text);
	if (read_schedule(&reader, cron))
		return cron;
	error->offset = (int) (reader.next - text);
	error->expected = reader.expected;
	return NULL;
}

const char *
cron_text(const Cron *cron)
{
	return cron->text;
}

static bool
has(const Cron *cron, Field field, int value)
{
	return (cron->values[field] & BIT(value)) != 0;
}

static bool
matches_day(const Cron *cron, int julian_day)
{
	int year;
	int month;
	int day;
	bool by_date;
	bool by_weekday;
	int days_left;

	j2date(julian_day, &year, &month, &day);
	if (!has(cron, FIELD_MONTH, month))
		return false;
	days_left = day_tab[isleap(year)][month - 1] - day;
	by_date = has(cron, FIELD_DAY, day) || (has(cron, FIELD_DAY, LAST_DAY) && days_left == 0);
	by_weekday = has(cron, FIELD_WEEKDAY, j2day(julian_day)) ||
				 (has(cron, FIELD_WEEKDAY, LAST_WEEK + j2day(julian_day)) && days_left < 7);

	/* As in every cron: if both fields restrict the day, either one will do. */
	if (cron->starred[FIELD_DAY] || cron->starred[FIELD_WEEKDAY])
		return by_date && by_weekday;
	return by_date || by_weekday;
}

int64
cron_next(const Cron *cron, int64 after)
{
	int64 midnight = floor_to_multiple(after, SECS_PER_DAY);
	int minute = (int) ((after - midnight) / SECS_PER_MINUTE) + 1;

	if (cron->seconds > 0)
		return floor_to_multiple(after, cron->seconds) + cron->seconds;

	for (int days = 0; days <= DAYS_PER_CYCLE; days++, midnight += SECS_PER_DAY, minute = 0)
	{
		if (!matches_day(cron, civil_julian_day(midnight)))
			continue;
		for (; minute < HOURS_PER_DAY * MINS_PER_HOUR; minute++)
			if (has(cron, FIELD_HOUR, minute / MINS_PER_HOUR) &&
				has(cron, FIELD_MINUTE, minute % MINS_PER_HOUR))
				return midnight + minute * SECS_PER_MINUTE;
	}
	return NO_MATCH;
}

bool
cron_matches_every_hour(const Cron *cron)
{
	return cron->seconds > 0 || cron->values[FIELD_HOUR] == BIT(HOURS_PER_DAY) - 1;
}
