/*
 * builtins_json.c
 *    JSONHas and the JSONExtract functions.
 *
 * Invalid JSON gives zero, so a cast to json, which would raise an error, is
 * no use.  We check the text with core's parser and then walk its tokens.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "common/jsonapi.h"
#include "fmgr.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/json.h"

#include "base/compat.h"
#include "dialect/runtime/scalar.h"

static JsonLexContext *
new_lexer(const char *start, const char *end, bool reads_escapes)
{
	return makeJsonLexContextCstringLen(NULL, (char *) start, end - start, GetDatabaseEncoding(),
										reads_escapes);
}

/*
 * With the lexer on the first token of the value that starts there.  It only passes over
 * strings.
 */
static JsonLexContext *
lexer_at(const char *start, const char *end)
{
	JsonLexContext *lex = new_lexer(start, end, false);

	json_lex(lex);
	return lex;
}

/* Text cannot hold \u0000, but one in a string that nobody asks for does no harm. */
static bool
is_json(const char *start, const char *end)
{
	JsonParseErrorType result = pg_parse_json(new_lexer(start, end, true), &nullSemAction);

	if (result == JSON_UNICODE_CODE_POINT_ZERO)
		result = pg_parse_json(new_lexer(start, end, false), &nullSemAction);
	return result == JSON_SUCCESS;
}

/* A string without its quotes and escapes.  NULL if text cannot hold it. */
static char *
token_text(const JsonLexContext *lex)
{
	int length = lex->token_terminator - lex->token_start;
	JsonLexContext *string;

	if (lex->token_type != JSON_TOKEN_STRING)
		return pnstrdup(lex->token_start, length);
	if (!memchr(lex->token_start, '\\', length))
		return pnstrdup(lex->token_start + 1, length - 2);
	string = new_lexer(lex->token_start, lex->token_terminator, true);
	return json_lex(string) == JSON_SUCCESS ? string->strval->data : NULL;
}

static char *
required_token_text(const JsonLexContext *lex)
{
	char *text = token_text(lex);

	if (!text)
		ereport(ERROR, errcode(ERRCODE_UNTRANSLATABLE_CHARACTER),
				errmsg("cannot extract a JSON string that text cannot hold"),
				errdetail("Text has no zero bytes."),
				errhint("Take \\u0000 out of the document with replaceAll()."));
	return text;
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

/* False unless a valid array or object comes first.  Other text may follow it. */
bool
ch_take_json_members(const char **json, const char *end, List **keys, List **values)
{
	JsonLexContext *lex = new_lexer(*json, end, false);
	int depth = 0;
	bool is_object;

	do
	{
		if (json_lex(lex) != JSON_SUCCESS || lex->token_type == JSON_TOKEN_END ||
			(depth == 0 && nesting_step(lex) <= 0))
			return false;
		depth += nesting_step(lex);
	} while (depth > 0);
	end = lex->token_terminator;
	if (!is_json(*json, end))
		return false;

	*keys = *values = NIL;
	lex = lexer_at(*json, end);
	is_object = lex->token_type == JSON_TOKEN_OBJECT_START;
	for (json_lex(lex); nesting_step(lex) >= 0;)
	{
		const char *start;

		if (is_object)
		{
			*keys = lappend(*keys, required_token_text(lex));
			json_lex(lex);
			json_lex(lex);
		}
		start = lex->token_start;
		for (depth = nesting_step(lex); depth > 0; depth += nesting_step(lex))
			json_lex(lex);
		*values = lappend(*values, pnstrdup(start, lex->token_terminator - start));
		if (json_lex(lex) == JSON_SUCCESS && lex->token_type == JSON_TOKEN_COMMA)
			json_lex(lex);
	}
	*json = end;
	return true;
}

/* The text of a valid JSON string. */
char *
ch_json_string(const char *json)
{
	return required_token_text(lexer_at(json, json + strlen(json)));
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
		const char *name = key && is_object ? token_text(lex) : NULL;
		bool is_wanted = key ? name && strcmp(name, key) == 0 : number == position;

		CHECK_FOR_INTERRUPTS();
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
	JsonLexContext *lex;

	if (get_fn_expr_variadic(fcinfo->flinfo))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("steps of a path must be separate arguments"));
	if (!is_json(json, end))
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

/* Without blanks, and with numbers as ClickHouse prints them. */
static char *
compact_text(JsonLexContext *lex)
{
	StringInfoData text;
	int depth = 0;

	initStringInfo(&text);
	do
	{
		char *token = required_token_text(lex);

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
	PG_RETURN_TEXT_P(cstring_to_text(lex->token_type == JSON_TOKEN_STRING ? required_token_text(lex)
																		  : compact_text(lex)));
}

PG_FUNCTION_INFO_V1(matview_ch_json_raw_at);
Datum
matview_ch_json_raw_at(PG_FUNCTION_ARGS)
{
	JsonLexContext *lex = find_value(fcinfo);

	PG_RETURN_TEXT_P(cstring_to_text(lex ? compact_text(lex) : ""));
}

PG_FUNCTION_INFO_V1(matview_ch_json_has);
Datum
matview_ch_json_has(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT16(find_value(fcinfo) != NULL);
}

PG_FUNCTION_INFO_V1(matview_ch_json_bool_at);
Datum
matview_ch_json_bool_at(PG_FUNCTION_ARGS)
{
	JsonLexContext *lex = find_value(fcinfo);
	const char *number = lex && lex->token_type == JSON_TOKEN_NUMBER ? token_text(lex) : NULL;

	if (number)
		PG_RETURN_INT16(!strpbrk(number, ".eE") && strpbrk(number, "123456789"));
	PG_RETURN_INT16(lex && lex->token_type == JSON_TOKEN_TRUE);
}

/* A string that holds a number counts as one. */
static const char *
find_number(FunctionCallInfo fcinfo)
{
	JsonLexContext *lex = find_value(fcinfo);
	const char *text = lex ? token_text(lex) : NULL;

	return text ? text : "";
}

/* Without its fraction, or zero if it does not fit the type, which has 64 bits. */
static Datum
find_integer(FunctionCallInfo fcinfo, const ChType *type)
{
	const char *text = find_number(fcinfo);
	Datum value;

	if (ch_scan(text, type, &value) ||
		(ch_scan(text, &ch_float64, &value) &&
		 ch_scan(psprintf("%.0f", trunc(DatumGetFloat8(value))), type, &value)))
		return value;
	PG_RETURN_INT64(0);
}

PG_FUNCTION_INFO_V1(matview_ch_json_integer_at);
Datum
matview_ch_json_integer_at(PG_FUNCTION_ARGS)
{
	return find_integer(fcinfo, &ch_int64);
}

PG_FUNCTION_INFO_V1(matview_ch_json_unsigned_at);
Datum
matview_ch_json_unsigned_at(PG_FUNCTION_ARGS)
{
	return find_integer(fcinfo, &ch_uint64);
}

PG_FUNCTION_INFO_V1(matview_ch_json_float_at);
Datum
matview_ch_json_float_at(PG_FUNCTION_ARGS)
{
	Datum value;

	return ch_scan(find_number(fcinfo), &ch_float64, &value) ? value : Float8GetDatum(0);
}

/* The keys or the values of an object, or with JSON_TOKEN_ARRAY_START the elements of an array. */
static Datum
find_members(FunctionCallInfo fcinfo, JsonTokenType opening, bool wants_keys)
{
	JsonLexContext *lex = find_value(fcinfo);
	ArrayBuildState *members = initArrayResult(TEXTOID, CurrentMemoryContext, false);
	const char *json = lex && lex->token_type == opening ? compact_text(lex) : "";
	List *keys = NIL;
	List *values = NIL;

	ch_take_json_members(&json, json + strlen(json), &keys, &values);
	foreach_ptr (char, member, wants_keys ? keys : values)
		accumArrayResult(members, CStringGetTextDatum(member), false, TEXTOID,
						 CurrentMemoryContext);
	return makeArrayResult(members, CurrentMemoryContext);
}

PG_FUNCTION_INFO_V1(matview_ch_json_keys_at);
Datum
matview_ch_json_keys_at(PG_FUNCTION_ARGS)
{
	return find_members(fcinfo, JSON_TOKEN_OBJECT_START, true);
}

PG_FUNCTION_INFO_V1(matview_ch_json_values_at);
Datum
matview_ch_json_values_at(PG_FUNCTION_ARGS)
{
	return find_members(fcinfo, JSON_TOKEN_OBJECT_START, false);
}

PG_FUNCTION_INFO_V1(matview_ch_json_elements_at);
Datum
matview_ch_json_elements_at(PG_FUNCTION_ARGS)
{
	return find_members(fcinfo, JSON_TOKEN_ARRAY_START, false);
}

PG_FUNCTION_INFO_V1(matview_ch_json_length_at);
Datum
matview_ch_json_length_at(PG_FUNCTION_ARGS)
{
	JsonLexContext *lex = find_value(fcinfo);

	PG_RETURN_INT64(lex ? enter_member(lex, NULL, 0) - 1 : 0);
}

/* What follows the first "key": anywhere in the text, which need not be JSON. */
static const char *
text_after_key(FunctionCallInfo fcinfo)
{
	const char *mark = psprintf("\"%s\":", text_to_cstring(PG_GETARG_TEXT_PP(1)));
	const char *found = strstr(text_to_cstring(PG_GETARG_TEXT_PP(0)), mark);

	return found ? found + strlen(mark) : "";
}

PG_FUNCTION_INFO_V1(matview_ch_json_string_after);
Datum
matview_ch_json_string_after(PG_FUNCTION_ARGS)
{
	const char *text = text_after_key(fcinfo);
	JsonLexContext *lex = new_lexer(text, text + strlen(text), false);

	PG_RETURN_TEXT_P(cstring_to_text(
		*text == '"' && json_lex(lex) == JSON_SUCCESS ? required_token_text(lex) : ""));
}

PG_FUNCTION_INFO_V1(matview_ch_json_raw_after);
Datum
matview_ch_json_raw_after(PG_FUNCTION_ARGS)
{
	const char *text = text_after_key(fcinfo);
	const char *c = text;
	bool in_string = false;

	for (int depth = 0; *c && (in_string || depth > 0 || !strchr(",}", *c)); c++)
	{
		in_string ^= *c == '"';
		if (in_string)
			c += *c == '\\' && c[1];
		else
			depth += (*c == '[' || *c == '{') - (*c == ']' || *c == '}');
	}
	PG_RETURN_TEXT_P(cstring_to_text_with_len(text, c - text));
}
