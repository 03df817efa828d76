/*
 * builtins_json.c
 *    JSONExtractString, JSONExtractInt and JSONExtractFloat.
 *
 * Invalid JSON gives zero, so a cast to json, which would raise an error, is
 * no use.  We check the text with core's parser and then walk its tokens.
 */
#include "postgres.h"

#include <math.h>

#include "base/compat.h"
#include "catalog/pg_type.h"
#include "common/jsonapi.h"
#include "dialect/scalar.h"
#include "fmgr.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/json.h"

/* With the lexer on the first token of the value that starts there. */
static JsonLexContext *
lexer_at(const char *start, const char *end)
{
	JsonLexContext *lex = makeJsonLexContextCstringLen(NULL, (char *) start, end - start,
													   GetDatabaseEncoding(), true);

	json_lex(lex);
	return lex;
}

static int
nesting_step(const JsonLexContext *lex)
{
	return (lex->token_type == JSON_TOKEN_OBJECT_START ||
			lex->token_type == JSON_TOKEN_ARRAY_START) -
		   (lex->token_type == JSON_TOKEN_OBJECT_END || lex->token_type == JSON_TOKEN_ARRAY_END);
}

/* Moves past the value, and past a comma after it. */
static void
skip_value(JsonLexContext *lex)
{
	int depth = 0;

	do
	{
		depth += nesting_step(lex);
		json_lex(lex);
	} while (depth > 0);
	if (lex->token_type == JSON_TOKEN_COMMA)
		json_lex(lex);
}

/*
 * Moves from a container to its first member with that key or, if `key` is
 * NULL, at that position.  Returns 0 if there is one, else 1 + its size.
 */
static int64
enter_member(JsonLexContext *lex, const char *key, int64 position)
{
	bool is_object = lex->token_type == JSON_TOKEN_OBJECT_START;
	int64 number = 1;

	if (nesting_step(lex) <= 0)
		return number;
	for (json_lex(lex); nesting_step(lex) >= 0; number++)
	{
		bool is_wanted =
			key ? is_object && strcmp(lex->strval->data, key) == 0 : number == position;

		if (is_object && json_lex(lex) == JSON_SUCCESS)
			json_lex(lex);
		if (is_wanted)
			return 0;
		skip_value(lex);
	}
	return number;
}

/* The lexer at the value that the arguments lead to; NULL if there is none. */
static JsonLexContext *
find_value(FunctionCallInfo fcinfo)
{
	char *json = text_to_cstring(PG_GETARG_TEXT_PP(0));
	char *end = json + strlen(json);
	JsonLexContext *lex =
		makeJsonLexContextCstringLen(NULL, json, end - json, GetDatabaseEncoding(), true);

	if (get_fn_expr_variadic(fcinfo->flinfo))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("steps of a path must be separate arguments"));
	if (pg_parse_json(lex, &nullSemAction) != JSON_SUCCESS)
		return NULL;
	lex = lexer_at(json, end);
	for (int i = 1; i < PG_NARGS(); i++)
	{
		Oid type = get_fn_expr_argtype(fcinfo->flinfo, i);
		const char *key = NULL;
		int64 position = 0;

		if (type == TEXTOID || type == UNKNOWNOID)
			key = type == TEXTOID ? text_to_cstring(PG_GETARG_TEXT_PP(i)) : PG_GETARG_CSTRING(i);
		else if (type == INT8OID)
			position = PG_GETARG_INT64(i);
		else
			ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
					errmsg("a step of a path must be text or bigint"));
		if (position < 0)
			position += enter_member(lexer_at(lex->token_start, end), NULL, 0);
		if (enter_member(lex, key, position) != 0)
			return NULL;
	}
	return lex;
}

static char *
token_text(const JsonLexContext *lex)
{
	if (lex->token_type == JSON_TOKEN_STRING)
		return lex->strval->data;
	return pnstrdup(lex->token_start, lex->token_terminator - lex->token_start);
}

/* Without blanks, and with numbers as ClickHouse prints them. */
static char *
compact_text(JsonLexContext *lex)
{
	StringInfoData text;
	int depth = 0;

	initStringInfo(&text);
	do
	{
		char *token = token_text(lex);

		if (lex->token_type == JSON_TOKEN_STRING)
			escape_json(&text, token);
		else if (lex->token_type == JSON_TOKEN_NUMBER && strpbrk(token, ".eE"))
			ch_format_float(&text, strtod(token, NULL), false);
		else
			appendStringInfoString(&text, token);
		depth += nesting_step(lex);
		json_lex(lex);
	} while (depth > 0);
	return text.data;
}

PG_FUNCTION_INFO_V1(matview_ch_json_string_at);
Datum
matview_ch_json_string_at(PG_FUNCTION_ARGS)
{
	JsonLexContext *lex = find_value(fcinfo);

	if (!lex || lex->token_type == JSON_TOKEN_NULL)
		PG_RETURN_TEXT_P(cstring_to_text(""));
	PG_RETURN_TEXT_P(cstring_to_text(lex->token_type == JSON_TOKEN_STRING ? token_text(lex)
																		  : compact_text(lex)));
}

/* A string that holds a number counts as one. */
static const char *
find_number(FunctionCallInfo fcinfo)
{
	JsonLexContext *lex = find_value(fcinfo);

	return lex && (lex->token_type == JSON_TOKEN_STRING || lex->token_type == JSON_TOKEN_NUMBER)
			   ? token_text(lex)
			   : "";
}

PG_FUNCTION_INFO_V1(matview_ch_json_integer_at);
Datum
matview_ch_json_integer_at(PG_FUNCTION_ARGS)
{
	const char *text = find_number(fcinfo);
	Datum value;

	if (ch_scan(text, &ch_int64, &value))
		return value;
	if (ch_scan(text, &ch_float64, &value) && FLOAT8_FITS_IN_INT64(DatumGetFloat8(value)))
		PG_RETURN_INT64((int64) DatumGetFloat8(value));
	PG_RETURN_INT64(0);
}

PG_FUNCTION_INFO_V1(matview_ch_json_float_at);
Datum
matview_ch_json_float_at(PG_FUNCTION_ARGS)
{
	Datum value;

	return ch_scan(find_number(fcinfo), &ch_float64, &value) ? value : Float8GetDatum(0);
}
