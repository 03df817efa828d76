/*
 * clause.c
 *    The refresh clause, from text and back.
 *
 *    [EVERY interval [OFFSET interval] | AFTER interval | CRON 'schedule' | MANUAL]
 *    [TIME ZONE 'name'] [RANDOMIZE FOR interval] [DEPENDS ON view, ...]
 *    [SETTINGS name = value, ...] [APPEND [INCREMENTAL]]
 */
#include "postgres.h"

#include <ctype.h>

#include "nodes/makefuncs.h"
#include "parser/scansup.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "base/foreach.h"
#include "schedule/clause.h"
#include "schedule/cron.h"
#include "schedule/token.h"

/* Sums of a few such intervals are still far from overflowing a timestamp. */
#define MAX_YEARS 10000
#define MAX_MONTHS ((int64) MAX_YEARS * MONTHS_PER_YEAR)
#define MAX_SECONDS ((int64) MAX_YEARS * SECS_PER_YEAR)

/* Largest first, as they are printed. */
static const struct
{
	const char *name;
	const char *short_names[2];
	Span span;
	bool printed;
} units[] = {
	{"YEAR", {"YY", "YYYY"}, {MONTHS_PER_YEAR, 0}, true},
	{"QUARTER", {"Q", "QQ"}, {3, 0}, false},
	{"MONTH", {"M", "MM"}, {1, 0}, true},
	{"WEEK", {"WK", "WW"}, {0, 7 * SECS_PER_DAY}, true},
	{"DAY", {"D", "DD"}, {0, SECS_PER_DAY}, true},
	{"HOUR", {"H", "HH"}, {0, SECS_PER_HOUR}, true},
	{"MINUTE", {"N", "MI"}, {0, SECS_PER_MINUTE}, true},
	{"SECOND", {"S", "SS"}, {0, 1}, true},
};

static const struct
{
	const char *name;
	int64 fallback;
	int64 min;
	int64 max;
} settings[NUM_CLAUSE_SETTINGS] = {
	[SETTING_RETRIES] = {"refresh_retries", 2, -PG_INT64_MAX, PG_INT64_MAX},
	[SETTING_INITIAL_BACKOFF_MS] = {"refresh_retry_initial_backoff_ms", 100, 0, MAX_SECONDS * 1000},
	[SETTING_MAX_BACKOFF_MS] = {"refresh_retry_max_backoff_ms", 60000, 0, MAX_SECONDS * 1000},
	[SETTING_ALL_REPLICAS] = {"all_replicas", 0, 0, 1},
	[SETTING_PREFER_DEPENDENCY_REPLICA] = {"prefer_dependency_replica", 0, 0, 1},
	[SETTING_PREFER_DEPENDENCY_REPLICA_DELAY_MS] = {"prefer_dependency_replica_delay_ms", 2000, 0,
													MAX_SECONDS * 1000},
};

static void
require(Tokens *tokens, const char *word)
{
	if (!token_take(tokens, word))
		token_expected(tokens, word);
}

/* False if it does not fit. */
static bool
parse_number(Tokens *tokens, int64 *number)
{
	bool fits;

	if (tokens->kind != TOKEN_NUMBER)
		token_expected(tokens, "a whole number");
	errno = 0;
	*number = strtoi64(tokens->value, NULL, 10);
	fits = errno == 0;
	token_advance(tokens);
	return fits;
}

static size_t
find_unit(const Tokens *tokens)
{
	for (size_t i = 0; i < lengthof(units); i++)
		if (token_is(tokens, units[i].name) || token_is(tokens, units[i].short_names[0]) ||
			token_is(tokens, units[i].short_names[1]) ||
			token_is(tokens, psprintf("%sS", units[i].name)) ||
			token_is(tokens, psprintf("SQL_TSI_%s", units[i].name)))
			return i;
	token_expected(tokens, "SECOND, MINUTE, HOUR, DAY, WEEK, MONTH, QUARTER or YEAR");
	pg_unreachable();
}

static Span
parse_span(Tokens *tokens)
{
	bool seen[lengthof(units)] = {0};
	Span span = {0};

	do
	{
		const char *start = tokens->start;
		int64 count;
		bool fits = parse_number(tokens, &count) && count <= MAX_SECONDS;
		size_t unit = find_unit(tokens);

		if (seen[unit])
			token_expected(tokens, "a unit that the interval does not have yet");
		seen[unit] = true;
		if (fits)
		{
			span.months += count * units[unit].span.months;
			span.seconds += count * units[unit].span.seconds;
		}
		if (!fits || span.months > MAX_MONTHS || span.seconds > MAX_SECONDS)
			ereport(ERROR, errcode(ERRCODE_INTERVAL_FIELD_OVERFLOW),
					errmsg("interval in refresh clause is out of range"),
					errhint("An interval can be at most %d years.", MAX_YEARS),
					token_errposition(tokens, start));
		token_advance(tokens);
	} while (tokens->kind == TOKEN_NUMBER);
	return span;
}

static int64
span_length(Span span, int days_per_year, int days_per_month)
{
	int64 days = span.months / MONTHS_PER_YEAR * days_per_year +
				 span.months % MONTHS_PER_YEAR * days_per_month;

	return days * SECS_PER_DAY + span.seconds;
}

static void
parse_every(Tokens *tokens, Clause *clause)
{
	const char *start = tokens->start;

	clause->period = parse_span(tokens);
	if (span_is_zero(clause->period))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("period of EVERY cannot be zero"),
				errhint("AFTER 0 SECOND refreshes without a pause."),
				token_errposition(tokens, start));
	if (clause->period.months > 0 && clause->period.seconds > 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("period of EVERY cannot mix months with shorter units"),
				errhint("Move the shorter units to OFFSET, or use AFTER."),
				token_errposition(tokens, start));

	if (!token_take(tokens, "OFFSET"))
		return;
	start = tokens->start;
	clause->offset = parse_span(tokens);
	if (span_length(clause->offset, 366, 31) >= span_length(clause->period, 365, 28))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("OFFSET must be shorter than the period"),
				errdetail("A month counts as 31 days in the offset, and as 28 in the period."),
				token_errposition(tokens, start));
}

static void
parse_cron(Tokens *tokens, Clause *clause)
{
	CronError error;

	if (tokens->kind != TOKEN_STRING)
		token_expected(tokens, "a cron schedule in single quotes");
	clause->cron = cron_parse(tokens->value, &error);
	if (clause->cron == NULL)
	{
		/* Narrow the token to the fault. */
		tokens->start += 1 + error.offset;
		tokens->end = tokens->start + strcspn(tokens->start, " '");
		if (*tokens->start == '\'')
			tokens->kind = TOKEN_END;
		token_expected(tokens, error.expected);
	}
	token_advance(tokens);
}

static void
parse_cadence(Tokens *tokens, Clause *clause)
{
	if (token_take(tokens, "EVERY"))
	{
		clause->cadence = CADENCE_EVERY;
		parse_every(tokens, clause);
	}
	else if (token_take(tokens, "AFTER"))
	{
		clause->cadence = CADENCE_AFTER;
		clause->period = parse_span(tokens);
	}
	else if (token_take(tokens, "CRON"))
	{
		clause->cadence = CADENCE_CRON;
		parse_cron(tokens, clause);
	}
	else if (token_take(tokens, "MANUAL"))
		clause->cadence = CADENCE_MANUAL;
}

static void
parse_zone(Tokens *tokens, Clause *clause)
{
	require(tokens, "ZONE");
	if (tokens->kind != TOKEN_STRING)
		token_expected(tokens, "a time zone's name in single quotes");

	/* POSIX would read a bare "+02" as two hours west, which nobody means. */
	if (isalpha((unsigned char) tokens->value[0]) && strchr(tokens->value, '\'') == NULL)
		clause->zone = pg_tzset(tokens->value);
	if (clause->zone == NULL || !pg_tz_acceptable(clause->zone))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("time zone \"%s\" not recognized", tokens->value),
				errhint("Use a name from pg_timezone_names."),
				token_errposition(tokens, tokens->start));
	token_advance(tokens);
}

static void
parse_spread(Tokens *tokens, Clause *clause)
{
	require(tokens, "FOR");
	clause->spread = parse_span(tokens);
}

static char *
parse_name(Tokens *tokens)
{
	char *name = tokens->value;

	if ((tokens->kind != TOKEN_WORD && tokens->kind != TOKEN_QUOTED_NAME) || name[0] == '\0')
		token_expected(tokens, "a view's name");
	truncate_identifier(name, (int) strlen(name), false);
	token_advance(tokens);
	return name;
}

static void
parse_depends_on(Tokens *tokens, Clause *clause)
{
	require(tokens, "ON");
	do
	{
		RangeVar *view = makeRangeVar(NULL, parse_name(tokens), -1);

		if (token_take(tokens, "."))
		{
			view->schemaname = view->relname;
			view->relname = parse_name(tokens);
		}
		clause->depends_on = lappend(clause->depends_on, view);
	} while (token_take(tokens, ","));
}

static int
find_setting(const Tokens *tokens)
{
	if (tokens->kind != TOKEN_WORD)
		token_expected(tokens, "a setting's name");
	for (int i = 0; i < NUM_CLAUSE_SETTINGS; i++)
		if (token_is(tokens, settings[i].name))
			return i;
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("unrecognized refresh setting \"%s\"", tokens->value),
			errhint("The settings are %s, %s and %s.", settings[SETTING_RETRIES].name,
					settings[SETTING_INITIAL_BACKOFF_MS].name,
					settings[SETTING_MAX_BACKOFF_MS].name),
			token_errposition(tokens, tokens->start));
}

static int64
parse_setting_value(Tokens *tokens, int setting)
{
	const char *start = tokens->start;
	int64 sign;
	int64 value;

	if (settings[setting].max == 1 && token_take(tokens, "TRUE"))
		return 1;
	if (settings[setting].max == 1 && token_take(tokens, "FALSE"))
		return 0;

	sign = token_take(tokens, "-") ? -1 : 1;
	if (!parse_number(tokens, &value) || sign * value < settings[setting].min ||
		sign * value > settings[setting].max)
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("refresh setting \"%s\" must be between %lld and %lld",
					   settings[setting].name, (long long) settings[setting].min,
					   (long long) settings[setting].max),
				token_errposition(tokens, start));
	return sign * value;
}

static void
parse_settings(Tokens *tokens, Clause *clause)
{
	do
	{
		int setting = find_setting(tokens);

		if (clause->setting_given[setting])
			token_expected(tokens, "a setting that the clause does not have yet");
		token_advance(tokens);
		require(tokens, "=");
		clause->settings[setting] = parse_setting_value(tokens, setting);
		clause->setting_given[setting] = true;
	} while (token_take(tokens, ","));
}

static void
parse_append(Tokens *tokens, Clause *clause)
{
	clause->append = true;
	clause->incremental = token_take(tokens, "INCREMENTAL");
}

/* What may follow the cadence, in order. */
static const struct
{
	const char *word;
	const char *phrase;
	void (*parse)(Tokens *tokens, Clause *clause);
} sections[] = {
	{"TIME", "TIME ZONE", parse_zone},			 {"RANDOMIZE", "RANDOMIZE FOR", parse_spread},
	{"DEPENDS", "DEPENDS ON", parse_depends_on}, {"SETTINGS", "SETTINGS", parse_settings},
	{"APPEND", "APPEND", parse_append},
};

static char *
sections_from(size_t first)
{
	StringInfoData text;

	initStringInfo(&text);
	for (size_t i = first; i < lengthof(sections); i++)
		appendStringInfo(&text, "%s%s", sections[i].phrase,
						 i + 1 < lengthof(sections) ? ", " : " or ");
	appendStringInfoString(&text, "the end of the clause");
	return text.data;
}

Clause *
clause_parse(const char *text)
{
	Clause *clause = palloc0(sizeof(Clause));
	size_t next_section = 0;
	Tokens tokens;
	Tokens first;

	for (int i = 0; i < NUM_CLAUSE_SETTINGS; i++)
		clause->settings[i] = settings[i].fallback;

	token_begin(&tokens, text);
	first = tokens;
	parse_cadence(&tokens, clause);
	for (size_t i = 0; i < lengthof(sections); i++)
		if (token_take(&tokens, sections[i].word))
		{
			sections[i].parse(&tokens, clause);
			next_section = i + 1;
		}

	if (clause->cadence == CADENCE_UPSTREAM && clause->depends_on == NIL)
		token_expected(&first, "EVERY, AFTER, CRON, MANUAL or DEPENDS ON");
	if (tokens.kind != TOKEN_END)
		token_expected(&tokens, sections_from(next_section));
	return clause;
}

/* The parser holds nothing but memory, so its errors can be caught without a subtransaction. */
Clause *
clause_parse_stored(const char *text)
{
	MemoryContext context = CurrentMemoryContext;
	Clause *volatile clause = NULL;

	if (text == NULL)
		return NULL;
	PG_TRY();
	{
		clause = clause_parse(text);
	}
	PG_CATCH();
	{
		MemoryContextSwitchTo(context);
		if (ERRCODE_TO_CATEGORY(geterrcode()) != ERRCODE_DATA_EXCEPTION &&
			geterrcode() != ERRCODE_SYNTAX_ERROR)
			PG_RE_THROW();
		FlushErrorState();
	}
	PG_END_TRY();
	return clause;
}

static void
append_span(StringInfo text, const char *keyword, Span span)
{
	appendStringInfo(text, " %s%s", keyword, span_is_zero(span) ? " 0 SECOND" : "");
	for (size_t i = 0; i < lengthof(units); i++)
	{
		int64 *rest = units[i].span.months > 0 ? &span.months : &span.seconds;
		int64 size = units[i].span.months + units[i].span.seconds;

		if (units[i].printed && *rest >= size)
		{
			appendStringInfo(text, " %lld %s", (long long) (*rest / size), units[i].name);
			*rest %= size;
		}
	}
}

static void
append_cadence(StringInfo text, const Clause *clause)
{
	switch (clause->cadence)
	{
		case CADENCE_EVERY:
			append_span(text, "EVERY", clause->period);
			if (!span_is_zero(clause->offset))
				append_span(text, "OFFSET", clause->offset);
			break;
		case CADENCE_AFTER:
			append_span(text, "AFTER", clause->period);
			break;
		case CADENCE_CRON:
			appendStringInfo(text, " CRON '%s'", cron_text(clause->cron));
			break;
		case CADENCE_MANUAL:
			appendStringInfoString(text, " MANUAL");
			break;
		case CADENCE_UPSTREAM:
			break;
	}
}

char *
clause_text(const Clause *clause)
{
	const char *separator = " SETTINGS";
	StringInfoData text;

	initStringInfo(&text);
	append_cadence(&text, clause);
	if (clause->zone != NULL)
		appendStringInfo(&text, " TIME ZONE '%s'", pg_get_timezone_name(clause->zone));
	if (!span_is_zero(clause->spread))
		append_span(&text, "RANDOMIZE FOR", clause->spread);
	foreach_ptr (RangeVar, view, clause->depends_on)
		appendStringInfo(&text, "%s %s", foreach_current_index(view) == 0 ? " DEPENDS ON" : ",",
						 quote_qualified_identifier(view->schemaname, view->relname));
	for (int i = 0; i < NUM_CLAUSE_SETTINGS; i++)
		if (clause->setting_given[i])
		{
			appendStringInfo(&text, "%s %s = %lld", separator, settings[i].name,
							 (long long) clause->settings[i]);
			separator = ",";
		}
	if (clause->append)
		appendStringInfoString(&text, clause->incremental ? " APPEND INCREMENTAL" : " APPEND");

	/* Each part began with a space. */
	return pstrdup(text.data + 1);
}
