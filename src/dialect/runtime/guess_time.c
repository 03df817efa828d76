/*
 * guess_time.c
 *    parseDateTimeBestEffort(), for the forms that programs write.
 *
 * ClickHouse makes something of far more texts.  So where the text is none of
 * these forms but may be a time, the answer is an error, never a NULL that might differ.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/datetime.h"

#include "dialect/runtime/scalar.h"

#define DIGITS "0123456789"

/* The month whose name starts the text, from 1; else 0. */
static int
month_at(const char *text)
{
	for (int i = 0; i < MONTHS_PER_YEAR; i++)
	{
		if (pg_strncasecmp(text, months[i], 3) == 0)
			return i + 1;
	}
	return 0;
}

/* 25/12/2025, and 25 Dec 2025 with or without a weekday, become 2025-12-25. */
static const char *
with_year_first(const char *text)
{
	const char *day = strlen(text) > 5 && text[3] == ',' ? text + 5 : text;
	size_t digits = strspn(day, DIGITS);
	const char *month = day + digits + 1;
	const char *year;
	int number;

	if (digits < 1 || digits > 2 || day[digits] == '\0' || !strchr(" /.-", day[digits]))
		return text;
	number = month_at(month)			  ? month_at(month)
			 : strspn(month, DIGITS) <= 2 ? (int) strtol(month, NULL, 10)
										  : 0;
	year = month + (month_at(month) ? 3 : strspn(month, DIGITS));
	if (*year++ != day[digits] || strspn(year, DIGITS) != 4)
		return text;
	return psprintf("%.4s-%02d-%02ld%s", year, number, strtol(day, NULL, 10), year + 4);
}

/* Does it have a word or a mark that is in no time, or is it a number that is none? */
static bool
is_foreign(const char *text)
{
	static const char *const words[] = {"T",   "Z",	  "AM", "PM", "UTC", "GMT",
										"MSK", "MSD", "st", "nd", "rd",	 "th"};

	const char *number = text + (*text == '-');
	size_t digits = strspn(number, DIGITS);

	if (!strpbrk(text, DIGITS))
		return true;
	if (number[digits] == '\0')
		return digits == 3 || digits == 5 || digits == 7 || digits == 11 || digits == 12 ||
			   (digits <= 2 && (strtol(text, NULL, 10) < 1 || strtol(text, NULL, 10) > 31));
	while (*(text += strspn(text, DIGITS " :/.-+,()")))
	{
		size_t length = 0;
		bool is_known = month_at(text) > 0;

		while (isalpha((unsigned char) text[length]))
			length++;
		for (int i = 0; i < 7; i++)
			is_known |= pg_strncasecmp(text, days[i], 3) == 0;
		for (int i = 0; i < lengthof(words); i++)
			is_known |= length == strlen(words[i]) && pg_strncasecmp(text, words[i], length) == 0;
		if (!is_known)
			return true;
		text += length;
	}
	return false;
}

/* In the form that ch_scan() reads. */
static const char *
normal_form(const char *text)
{
	size_t digits;
	size_t length;

	text = with_year_first(text + strspn(text, " "));
	digits = strspn(text, DIGITS);
	length = strlen(text);
	if (length > 4 && strcmp(text + length - 4, " GMT") == 0)
		return psprintf("%.*sZ", (int) length - 4, text);
	if (digits == length && length == 14)
		return psprintf("%.8s %.2s:%.2s:%.2s", text, text + 8, text + 10, text + 12);
	if (digits == length && (length == 13 || length == 16 || length == 19))
		return psprintf("%.10s.%s", text, text + 10);
	return digits > 10 || (digits > 8 && digits < length) ? "" : text;
}

PG_FUNCTION_INFO_V1(matview_ch_guess_time);
Datum
matview_ch_guess_time(PG_FUNCTION_ARGS)
{
	const ChType *type;
	const char *string;
	Datum value;

	if (PG_ARGISNULL(0) || PG_ARGISNULL(1) || PG_ARGISNULL(2))
		PG_RETURN_NULL();
	type = ch_remembered(fcinfo, 1, ch_read_type);
	string = text_to_cstring(PG_GETARG_TEXT_PP(0));
	if (type->kind != CH_DATETIME || ch_type_oid(type) != get_fn_expr_argtype(fcinfo->flinfo, 3))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot read a time as %s", ch_type_text(type)));
	if (ch_scan(normal_form(string), type, &value))
		return value;
	if (!PG_GETARG_BOOL(2) || !is_foreign(string))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_DATETIME_FORMAT),
			errmsg("could not read a time from \"%s\"", string),
			errhint(
				"The forms are ISO 8601, RFC 1123, day/month/year and Unix time.  toDateTimeOrNull() gives NULL for any but the first and last."));
	PG_RETURN_NULL();
}
