/*
 * fn_string.c
 *    Strings and patterns.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "common/string.h"
#include "nodes/value.h"

#include "dialect/function/function.h"

static ChValue *
concatenate(const ChCall *call)
{
	ListCell *cell;

	if (NARGS > 1 && ch_is_container(ARG(0)->type) && ARG(1)->type->kind == ARG(0)->type->kind)
		return ch_concatenate_arrays(call);
	foreach (cell, call->args)
	{
		ChValue *part = lfirst(cell);

		if (ch_is_fixed_text(part->type))
			part = ch_without_padding(ch_padded_text(part));
		lfirst(cell) = ch_convert(call->scope, part, &ch_string);
	}
	linitial(call->args) = ch_exact(ARG(0));
	return ch_chain(&ch_string, LEVEL_OPERATOR, " || ", call->args);
}

static ChValue *
concatenate_with_separator(const ChCall *call)
{
	List *parts = NARGS == 1 ? list_make1(ch_zero(&ch_string)) : NIL;

	for (int i = 1; i < NARGS; i++)
		parts = lappend(i > 1 ? lappend(parts, ARG(0)) : parts, ARG(i));
	return concatenate(&(ChCall){call->scope, call->function, call->node, parts});
}

/* {} takes the next argument and {0} the first; a doubled brace is one. */
static ChValue *
format_text(const ChCall *call)
{
	List *parts = list_make1(ch_zero(&ch_string));
	int next = 0;

	for (const char *c = ARG(0)->literal; *c;)
	{
		size_t length = *c == '{' || *c == '}' ? c[1] == *c : strcspn(c, "{}");
		size_t digits = strspn(c + 1, "0123456789");
		long position = digits > 0 ? strtol(c + 1, NULL, 10) : next;

		if (length == 0 && (*c != '{' || c[digits + 1] != '}' || position >= NARGS - 1))
			ch_error(call->node->spot, ERRCODE_INVALID_PARAMETER_VALUE,
					 "format has a brace that stands for no argument");
		parts = lappend(parts, length > 0 ? ch_literal(&ch_string, pnstrdup(c, length))
										  : ARG(position + 1));
		ch_spend(call->scope->script, call->node->spot, strlen(((ChValue *) llast(parts))->sql));
		next += length == 0;
		c += length == 0 ? digits + 2 : *c == '{' || *c == '}' ? 2 : length;
	}
	return concatenate(&(ChCall){call->scope, call->function, call->node, parts});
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

/* "C" folds only ASCII, and the database's own collation may too. */
static const char *
unicode_collation(const ChCall *call)
{
	static char *const collations[] = {"pg_c_utf8", "C.utf8", "und-x-icu"};

	for (int i = 0; i < lengthof(collations); i++)
	{
		if (get_collation_oid(list_make2(makeString("pg_catalog"), makeString(collations[i])),
							  true))
			return collations[i];
	}
	ch_refuse(call->node->spot, "folding case beyond ASCII on a server without Unicode collations",
			  NULL);
}

static ChValue *
like_in_any_case(const ChCall *call)
{
	if (ARG(1)->literal && pg_is_ascii(ARG(1)->literal))
	{
		linitial(call->args) = ch_collated(ARG(0));
		return like(call);
	}
	return ch_as_condition(ch_make(&ch_uint8, LEVEL_COMPARISON,
								   "%a COLLATE \"%s\" %s %a COLLATE \"%s\"", ARG(0),
								   unicode_collation(call), call->function->text,
								   like_pattern(ARG(1)), unicode_collation(call)));
}

static ChValue *
fold_case(const ChCall *call)
{
	ChValue *value = ch_make(&ch_string, LEVEL_ATOM, "%s(%a COLLATE \"%s\")", call->function->text,
							 ARG(0), unicode_collation(call));

	value->is_collated = false;
	return ch_collated(value);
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
	return ch_make(&ch_string, LEVEL_ATOM, "regexp_replace(%v, %v, %q%s)", ARG(0), ARG(1),
				   replacement_text(ARG(2)->literal), call->function->text);
}

/* string_to_array() makes no element of an empty string. */
static ChValue *
split(const ChCall *call)
{
	size_t length = strlen(ARG(0)->literal);
	int limit =
		NARGS > 2 ? ch_constant_integer(call->scope, ARG(2), PG_INT32_MIN, PG_INT32_MAX) : 0;
	ChValue *parts;

	if (length == 0 || (length > 1 && strcmp(call->function->name, "splitByChar") == 0))
		ch_error(call->node->spot, ERRCODE_INVALID_PARAMETER_VALUE,
				 "separator of function %s has the wrong length", call->node->text);
	parts = ch_make(&ch_strings, LEVEL_ATOM,
					"coalesce(nullif(string_to_array(%v, %v), '{}'), '{\"\"}')", ARG(1), ARG(0));
	if (limit <= 0)
		return parts;
	if (!call->scope->settings.split_keeps_rest)
		return ch_make(&ch_strings, LEVEL_ATOM, "(%v)[:%d]", parts, limit);
	return ch_make(&ch_strings, LEVEL_ATOM, "matview_ch.rejoined(%v, %d, %v)", parts, limit,
				   ARG(0));
}

const ChFunction ch_string_functions[] = {
	{"concat", "x*", concatenate, .flags = ANY_CASE},
	{"concatWithSeparator", "S?x*", concatenate_with_separator},
	{"format", "Kx*", format_text},
	{"ascii", "Y", NULL, "get_byte(%a || '\\x00'::bytea, 0)", &ch_int32, ANY_CASE},
	{"initcap", "B", NULL, "initcap(%v)", &ch_string, ANY_CASE},
	{"translateUTF8", "SKK", NULL, "translate(%L)", &ch_string},
	{"lower", "B", NULL, "lower(%v)", NULL, ANY_CASE},
	{"upper", "B", NULL, "upper(%v)", NULL, ANY_CASE},
	{"substring", "SI?I", NULL, "matview_ch.byte_substring(%L)", &ch_string,
	 ANY_CASE | SEES_PADDING},
	{"position", "SS?I", NULL, "matview_ch.byte_position(%L)", &ch_uint64, ANY_CASE},
	{"lengthUTF8", "S", NULL, "char_length(%v)", &ch_uint64, SEES_PADDING, INT4OID},
	{"startsWith", "SS", NULL, "starts_with(%v, %v)", &ch_uint8, 0, BOOLOID},
	{"endsWith", "SS", NULL, "starts_with(reverse(%v), reverse(%v))", &ch_uint8, SEES_PADDING,
	 BOOLOID},
	{"trimBoth", "S", NULL, "btrim(%v)", &ch_string, SEES_PADDING},
	{"trimLeft", "S", NULL, "ltrim(%v)", &ch_string, SEES_PADDING},
	{"trimRight", "S", NULL, "rtrim(%v)", &ch_string, SEES_PADDING},
	{"trimBoth", "SK", NULL, "btrim(%v, %v)", &ch_string, SEES_PADDING},
	{"trimLeft", "SK", NULL, "ltrim(%v, %v)", &ch_string, SEES_PADDING},
	{"trimRight", "SK", NULL, "rtrim(%v, %v)", &ch_string, SEES_PADDING},
	{"lowerUTF8", "S", fold_case, "lower"},
	{"upperUTF8", "S", fold_case, "upper"},
	{"reverseUTF8", "S", NULL, "reverse(%v)", &ch_string, SEES_PADDING},
	{"leftUTF8", "SI", NULL, "left(%v, %a::integer)", &ch_string, SEES_PADDING},
	{"rightUTF8", "SI", NULL, "right(%v, %a::integer)", &ch_string, SEES_PADDING},
	{"substringUTF8", "SI?I", NULL, "matview_ch.character_substring(%L)", &ch_string, SEES_PADDING},
	{"positionUTF8", "BS", NULL, "strpos(%v, %v)", &ch_uint64, 0, INT4OID},
	{"repeat", "SI", NULL, "repeat(%v, %a::integer)", &ch_string, ANY_CASE},
	{"leftPadUTF8", "SIK", NULL, "lpad(%v, %a::integer, %v)", &ch_string},
	{"rightPadUTF8", "SIK", NULL, "rpad(%v, %a::integer, %v)", &ch_string},
	{"normalizeUTF8NFC", "S", NULL, "normalize(%v, NFC)", &ch_string},
	{"normalizeUTF8NFKC", "S", NULL, "normalize(%v, NFKC)", &ch_string},
	{"toValidUTF8", "S", NULL, "%a::text", &ch_string},
	{"regexpExtract", "BR", NULL, "coalesce((regexp_match(%v, %v))[1], '')", &ch_string,
	 HIDES_NULL},
	{"regexpExtract", "BRk", NULL,
	 "coalesce((regexp_match(%v, %v))[matview_ch.within(%v, 1, 255)], '')", &ch_string, HIDES_NULL},
	{"extractGroups", "BR", NULL, "coalesce(array_replace(regexp_match(%v, %v), NULL, ''), '{}')",
	 &ch_strings},
	{"splitByRegexp", "RB", NULL, "regexp_split_to_array(%2, %1)", &ch_strings},
	{"extractAll", "BR", NULL, "matview_ch.all_matches(%L)", &ch_strings},
	{"replaceAll", "SSS", NULL, "replace(%v, %v, %v)", &ch_string, SEES_PADDING},
	{"splitByChar", "KS?k", split},
	{"splitByString", "KS?k", split},
	{"like", "SS", like, "LIKE", .flags = SEES_PADDING},
	{"notLike", "SS", like, "NOT LIKE", .flags = SEES_PADDING},
	{"ilike", "SS", like_in_any_case, "ILIKE", .flags = SEES_PADDING},
	{"notILike", "SS", like_in_any_case, "NOT ILIKE", .flags = SEES_PADDING},
	{"match", "BP", NULL, "(%a ~ %a)", &ch_uint8, SEES_PADDING, BOOLOID},
	{"extract", "BE", NULL, "coalesce(substring(%L), '')", &ch_string, ANY_CASE | HIDES_NULL},
	{"replaceRegexpAll", "BRK", replace_matches, ", 'g'", .flags = SEES_PADDING},
	{"replaceRegexpOne", "BRK", replace_matches, "", .flags = SEES_PADDING},
	{NULL},
};
