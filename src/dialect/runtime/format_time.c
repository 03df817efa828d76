/*
 * format_time.c
 *    formatDateTime(), whose specifiers are MySQL's more than strftime()'s.
 *
 * to_char() cannot stand in for it: it is not immutable, so no key could use it.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/datetime.h"

#include "dialect/runtime/scalar.h"

/* Specifiers that stand for several others. */
static const struct
{
	char letter;
	const char *format;
} shorthands[] = {
	{'D', "%m/%d/%y"}, {'F', "%Y-%m-%d"}, {'r', "%h:%i %p"}, {'R', "%H:%i"},
	{'T', "%H:%i:%S"}, {'n', "\n"},		  {'t', "\t"},
};

static const char *const month_names[] = {"January",   "February", "March",	   "April",
										  "May",	   "June",	   "July",	   "August",
										  "September", "October",  "November", "December"};

/* What the clocks of a zone show. */
typedef struct Clock
{
	struct pg_tm tm;
	fsec_t microseconds;
	int utc_offset; /* in seconds */
} Clock;

/* False unless the letter stands for a number, which is padded with zeros to *width. */
static bool
find_number(const Clock *clock, char letter, int *number, int *width)
{
	const struct pg_tm *tm = &clock->tm;
	const struct
	{
		const char *letters;
		int width;
		int number;
	} fields[] = {
		{"Y", 4, tm->tm_year},
		{"C", 2, tm->tm_year / 100},
		{"y", 2, tm->tm_year % 100},
		{"Q", 1, (tm->tm_mon + 2) / 3},
		{"mc", 2, tm->tm_mon},
		{"d", 2, tm->tm_mday},
		{"e", 1, tm->tm_mday},
		{"j", 3, tm->tm_yday},
		{"u", 1, tm->tm_wday == 0 ? 7 : tm->tm_wday},
		{"w", 1, tm->tm_wday},
		{"Hk", 2, tm->tm_hour},
		{"Ihl", 2, (tm->tm_hour + 11) % 12 + 1},
		{"i", 2, tm->tm_min},
		{"Ss", 2, tm->tm_sec},
		{"f", 6, clock->microseconds},
	};

	for (int i = 0; i < lengthof(fields); i++)
	{
		if (strchr(fields[i].letters, letter))
		{
			*number = fields[i].number;
			*width = fields[i].width;
			return true;
		}
	}
	return false;
}

/* False if the letter stands for nothing. */
static bool
append_field(StringInfo out, const Clock *clock, char letter)
{
	const struct pg_tm *tm = &clock->tm;
	int minutes = abs(clock->utc_offset) / SECS_PER_MINUTE;
	int number;
	int width;

	if (find_number(clock, letter, &number, &width))
		appendStringInfo(out, "%0*d", width, number);
	else if (letter == 'G')
		appendStringInfo(out, "%04d", date2isoyear(tm->tm_year, tm->tm_mon, tm->tm_mday));
	else if (letter == 'g')
		appendStringInfo(out, "%02d", date2isoyear(tm->tm_year, tm->tm_mon, tm->tm_mday) % 100);
	else if (letter == 'V')
		appendStringInfo(out, "%02d", date2isoweek(tm->tm_year, tm->tm_mon, tm->tm_mday));
	else if (letter == 'M' || letter == 'b')
		appendStringInfo(out, letter == 'b' ? "%.3s" : "%s", month_names[tm->tm_mon - 1]);
	else if (letter == 'W' || letter == 'a')
		appendStringInfo(out, letter == 'a' ? "%.3s" : "%s", days[tm->tm_wday]);
	else if (letter == 'p')
		appendStringInfoString(out, tm->tm_hour < 12 ? "AM" : "PM");
	else if (letter == 'z')
		appendStringInfo(out, "%c%02d%02d", clock->utc_offset < 0 ? '-' : '+',
						 minutes / MINS_PER_HOUR, minutes % MINS_PER_HOUR);
	else if (letter == '%')
		appendStringInfoChar(out, '%');
	else
		return false;
	return true;
}

static const char *
find_shorthand(char letter)
{
	for (int i = 0; i < lengthof(shorthands); i++)
	{
		if (shorthands[i].letter == letter)
			return shorthands[i].format;
	}
	return NULL;
}

static const char *
append_format(StringInfo out, const Clock *clock, const char *format)
{
	for (const char *c = format; *c; c++)
	{
		const char *shorthand;

		CHECK_FOR_INTERRUPTS();
		if (*c != '%')
			appendStringInfoChar(out, *c);
		else if ((shorthand = find_shorthand(*++c)))
			append_format(out, clock, shorthand);
		else if (*c == '\0' || !append_field(out, clock, *c))
			return pnstrdup(c - 1, *c ? 1 + pg_mblen(c) : 1);
	}
	return NULL;
}

const char *
ch_format_time(StringInfo out, TimestampTz instant, pg_tz *zone, const char *format)
{
	Timestamp local = ch_to_local(instant, zone);
	Clock clock = {.utc_offset = (local - instant) / USECS_PER_SEC};
	struct pg_tm *tm = &clock.tm;
	int day;

	if (timestamp2tm(local, NULL, tm, &clock.microseconds, NULL, NULL) != 0)
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("timestamp out of range"));
	day = date2j(tm->tm_year, tm->tm_mon, tm->tm_mday);
	tm->tm_wday = j2day(day);
	tm->tm_yday = day - date2j(tm->tm_year, 1, 1) + 1;
	return append_format(out, &clock, format);
}
