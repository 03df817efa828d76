/*
 * fn_string.c
 *    Strings, patterns, URLs and JSON text.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "dialect/function/function.h"
#include "dialect/runtime/scalar.h"
#include "nodes/value.h"

static ChValue *
concatenate(const ChCall *call)
{
	ListCell *cell;

	foreach (cell, call->args)
		lfirst(cell) = ch_convert(call->scope, lfirst(cell), &ch_string);
	linitial(call->args) = ch_exact(ARG(0));
	return ch_chain(&ch_string, LEVEL_OPERATOR, " || ", call->args);
}

/* The function's text names one of ours that takes the same arguments. */
static ChValue *
call_helper(const ChCall *call)
{
	return ch_make(call->function->result, LEVEL_ATOM, "matview_ch.%s(%L)", call->function->text,
				   call->args);
}

/* In ClickHouse a backslash escapes only %, _ and itself, and otherwise is a backslash. */
static ChValue *
like_pattern(ChValue *pattern)
{
	StringInfoData text;

	if (!pattern->literal)
		return ch_make(&ch_string, LEVEL_ATOM, "regexp_replace(%v, %q, %q, 'g')", pattern,
					   "(\\\\[%_\\\\])|(\\\\)", "\\1\\2\\2");
	initStringInfo(&text);
	for (const char *c = pattern->literal; *c; c++)
	{
		if (*c == '\\')
			appendStringInfoChar(&text, c[1] && strchr("%_\\", c[1]) ? *c++ : '\\');
		appendStringInfoChar(&text, *c);
	}
	return ch_literal(&ch_string, text.data);
}

static ChValue *
like(const ChCall *call)
{
	return ch_as_condition(ch_make(&ch_uint8, LEVEL_COMPARISON, "%r %s %r", ch_exact(ARG(0)),
								   call->function->text, like_pattern(ARG(1))));
}

static bool
is_ascii(const char *text)
{
	while (*text && !IS_HIGHBIT_SET(*text))
		text++;
	return *text == '\0';
}

/* ILIKE folds all of Unicode, which "C" does not, and the database's own collation may not. */
static ChValue *
like_in_any_case(const ChCall *call)
{
	static char *const collations[] = {"pg_c_utf8", "C.utf8", "und-x-icu"};

	if (ARG(1)->literal && is_ascii(ARG(1)->literal))
	{
		linitial(call->args) = ch_collated(ARG(0));
		return like(call);
	}
	for (int i = 0; i < lengthof(collations); i++)
	{
		if (get_collation_oid(list_make2(makeString("pg_catalog"), makeString(collations[i])),
							  true))
			return ch_as_condition(ch_make(
				&ch_uint8, LEVEL_COMPARISON, "%a COLLATE \"%s\" %s %a COLLATE \"%s\"", ARG(0),
				collations[i], call->function->text, like_pattern(ARG(1)), collations[i]));
	}
	ch_refuse(call->node->spot, "ILIKE beyond ASCII on a server without Unicode collations", NULL);
}

static ChValue *
pattern_argument(const ChCall *call, ChPatternUse use)
{
	const char *problem;
	char *pattern;

	if (!ARG(1)->literal)
		return ch_make(&ch_string, LEVEL_ATOM, "matview_ch.match_pattern(%v)", ARG(1));
	if (!(pattern = ch_translate_pattern(ARG(1)->literal, use, &problem)))
		ch_refuse(call->node->spot, psprintf("a pattern with %s", problem), CH_PATTERN_HINT);
	return ch_literal(&ch_string, pattern);
}

static ChValue *
match(const ChCall *call)
{
	return ch_as_condition(ch_make(&ch_uint8, LEVEL_OPERATOR, "%r ~ %r", ARG(0),
								   pattern_argument(call, PATTERN_MATCH)));
}

static ChValue *
extract(const ChCall *call)
{
	ChValue *found = ch_make(&ch_string, LEVEL_ATOM, "substring(%v, %v)", ARG(0),
							 pattern_argument(call, PATTERN_EXTRACT));

	return ch_null_if_any(ch_or_zero(ch_typed(found, &ch_string)), call->args);
}

/* The whole match is \0 in ClickHouse, and \& in PostgreSQL. */
static char *
replacement_text(const char *replacement)
{
	StringInfoData text;

	initStringInfo(&text);
	for (const char *c = replacement; *c; c++)
	{
		appendStringInfoChar(&text, *c);
		if (*c == '\\' && (isdigit((unsigned char) c[1]) || c[1] == '\\'))
			appendStringInfoChar(&text, *++c == '0' ? '&' : *c);
		else if (*c == '\\')
			appendStringInfoChar(&text, '\\');
	}
	return text.data;
}

static ChValue *
replace_matches(const ChCall *call)
{
	if (*ARG(1)->literal == '\0')
		return ARG(0);
	return ch_make(&ch_string, LEVEL_ATOM, "regexp_replace(%v, %v, %q%s)", ARG(0),
				   pattern_argument(call, PATTERN_REPLACE), replacement_text(ARG(2)->literal),
				   call->function->text);
}

/* string_to_array() makes no element of an empty string. */
static ChValue *
split(const ChCall *call)
{
	size_t length = strlen(ARG(0)->literal);

	if (length == 0 || (length > 1 && strcmp(call->function->name, "splitByChar") == 0))
		ch_error(call->node->spot, ERRCODE_INVALID_PARAMETER_VALUE,
				 "separator of function %s has the wrong length", call->node->text);
	return ch_make(&ch_strings, LEVEL_ATOM,
				   "coalesce(nullif(string_to_array(%v, %v), '{}'), '{\"\"}')", ARG(1), ARG(0));
}

/* A string names a member, and an integer counts them. */
static ChValue *
extract_json(const ChCall *call)
{
	ListCell *cell;

	for_each_from (cell, call->args, 1)
	{
		ChValue *step = lfirst(cell);

		if (!ch_is_integer(step->type) && step->type->kind != CH_STRING)
			ch_wrong_argument(call->scope, call->node->text, step);
		lfirst(cell) =
			ch_is_integer(step->type) ? ch_exact(ch_convert(call->scope, step, &ch_int64)) : step;
	}
	return call_helper(call);
}

const ChFunction ch_string_functions[] = {
	{"concat", "x*", concatenate, .flags = ANY_CASE},
	{"lower", "B", NULL, "lower(%v)", &ch_string, ANY_CASE},
	{"upper", "B", NULL, "upper(%v)", &ch_string, ANY_CASE},
	{"substring", "SI?I", call_helper, "byte_substring", &ch_string, ANY_CASE},
	{"substr", "SI?I", call_helper, "byte_substring", &ch_string, ANY_CASE},
	{"position", "SS?I", call_helper, "byte_position", &ch_uint64, ANY_CASE},
	{"lengthUTF8", "S", NULL, "char_length(%v)", &ch_uint64, 0, INT4OID},
	{"startsWith", "SS", NULL, "starts_with(%v, %v)", &ch_uint8, 0, BOOLOID},
	{"endsWith", "SS", NULL, "starts_with(reverse(%v), reverse(%v))", &ch_uint8, 0, BOOLOID},
	{"trim", "S", NULL, "btrim(%v)", &ch_string, ANY_CASE},
	{"trimBoth", "S", NULL, "btrim(%v)", &ch_string},
	{"trimLeft", "S", NULL, "ltrim(%v)", &ch_string},
	{"ltrim", "S", NULL, "ltrim(%v)", &ch_string, ANY_CASE},
	{"trimRight", "S", NULL, "rtrim(%v)", &ch_string},
	{"rtrim", "S", NULL, "rtrim(%v)", &ch_string, ANY_CASE},
	{"replace", "SSS", NULL, "replace(%v, %v, %v)", &ch_string, ANY_CASE},
	{"replaceAll", "SSS", NULL, "replace(%v, %v, %v)", &ch_string},
	{"splitByChar", "KS", split},
	{"splitByString", "KS", split},
	{"like", "SS", like, "LIKE"},
	{"notLike", "SS", like, "NOT LIKE"},
	{"ilike", "SS", like_in_any_case, "ILIKE"},
	{"notILike", "SS", like_in_any_case, "NOT ILIKE"},
	{"match", "BS", match},
	{"extract", "BK", extract, .flags = ANY_CASE},
	{"replaceRegexpAll", "BKK", replace_matches, ", 'g'"},
	{"replaceRegexpOne", "BKK", replace_matches, ""},
	{"domain", "S", call_helper, "url_domain", &ch_string},
	{"path", "S", call_helper, "url_path", &ch_string},
	{"extractURLParameter", "SS", call_helper, "url_parameter", &ch_string},
	{"JSONExtractString", "Sx*", extract_json, "json_string_at", &ch_string},
	{"JSONExtractInt", "Sx*", extract_json, "json_integer_at", &ch_int64},
	{"JSONExtractUInt", "Sx*", extract_json, "json_unsigned_at", &ch_uint64},
	{"JSONExtractBool", "Sx*", extract_json, "json_bool_at", &ch_uint8},
	{"JSONExtractRaw", "Sx*", extract_json, "json_raw_at", &ch_string},
	{"JSONHas", "Sx*", extract_json, "json_has", &ch_uint8},
	{"JSONExtractFloat", "Sx*", extract_json, "json_float_at", &ch_float64},
	{NULL},
};
