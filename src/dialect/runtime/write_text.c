/*
 * write_text.c
 *    Writes a value as ClickHouse prints it, whatever DateStyle and extra_float_digits say.
 */
#include "postgres.h"

#include <math.h>

#include "base/compat.h"
#include "catalog/pg_type.h"
#include "common/shortest_dec.h"
#include "dialect/runtime/scalar.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/jsonb.h"
#include "utils/lsyscache.h"

/* The shortest digits that read back the same, with an exponent only when far from 1. */
void
ch_format_float(StringInfo out, double value, bool is_single)
{
	char text[DOUBLE_SHORTEST_DECIMAL_LEN];
	char *mark;
	int exponent;

	if (!isfinite(value))
	{
		appendStringInfoString(out, isnan(value) ? "nan" : value > 0 ? "inf" : "-inf");
		return;
	}
	if (signbit(value))
		appendStringInfoChar(out, '-');
	if (is_single)
		float_to_shortest_decimal_buf(fabs(value), text);
	else
		double_to_shortest_decimal_buf(fabs(value), text);
	if (!(mark = strchr(text, 'e')))
	{
		appendStringInfoString(out, text);
		return;
	}

	*mark = '\0';
	exponent = strtol(mark + 1, NULL, 10);
	if (exponent < -6 || exponent > 20)
	{
		appendStringInfo(out, "%se%d", text, exponent);
		return;
	}
	if (text[1] == '.')
		memmove(text + 1, text + 2, strlen(text + 1));
	if (exponent < 0)
		appendStringInfo(out, "0.%.*s%s", -exponent - 1, "000000", text);
	else if (exponent + 1 < strlen(text))
		appendStringInfo(out, "%.*s.%s", exponent + 1, text, text + exponent + 1);
	else
		appendStringInfo(out, "%s%.*s", text, exponent + 1 - (int) strlen(text),
						 "00000000000000000000");
}

static void
append_padded(StringInfo out, const char *before, uint32 number, int width)
{
	char digits[16];

	appendStringInfoString(out, before);
	appendBinaryStringInfo(out, digits, pg_ultostr_zeropad(digits, number, width) - digits);
}

static void
format_date(StringInfo out, DateADT date)
{
	int year;
	int month;
	int day;

	j2date(date + POSTGRES_EPOCH_JDATE, &year, &month, &day);
	append_padded(out, year < 0 ? "-" : "", abs(year), 4);
	append_padded(out, "-", month, 2);
	append_padded(out, "-", day, 2);
}

static void
format_local_time(StringInfo out, Timestamp local, int nanoseconds, int scale)
{
	int64 time = (local % USECS_PER_DAY + USECS_PER_DAY) % USECS_PER_DAY;
	int seconds = time / USECS_PER_SEC;

	format_date(out, (local - time) / USECS_PER_DAY);
	append_padded(out, " ", seconds / 3600, 2);
	append_padded(out, ":", seconds / 60 % 60, 2);
	append_padded(out, ":", seconds % 60, 2);
	if (scale > 0)
	{
		append_padded(out, ".", time % USECS_PER_SEC * 1000 + nanoseconds, 9);
		out->len -= 9 - scale;
		out->data[out->len] = '\0';
	}
}

static void
format_by_output_function(StringInfo out, Datum value, Oid oid)
{
	Oid function;
	bool is_varlena;

	getTypeOutputInfo(oid, &function, &is_varlena);
	appendStringInfoString(out, OidOutputFunctionCall(function, value));
}

static void
format_element(StringInfo out, Datum value, Oid oid, const ChType *type)
{
	int start = out->len;
	char *quoted;

	ch_format(out, value, oid, type);
	if (ch_is_number(type))
		return;
	quoted = ch_quote_string(out->data + start);
	out->len = start;
	appendStringInfoString(out, quoted);
}

static void
format_array(StringInfo out, ArrayType *array, const ChType *element)
{
	ArrayIterator iterator = array_create_iterator(array, 0, NULL);
	Datum value;
	bool is_null;

	appendStringInfoChar(out, '[');
	for (int i = 0; array_iterate(iterator, &value, &is_null); i++)
	{
		if (i > 0)
			appendStringInfoChar(out, ',');
		if (is_null)
			appendStringInfoString(out, "NULL");
		else
			format_element(out, value, ARR_ELEMTYPE(array), element);
	}
	appendStringInfoChar(out, ']');
}

static char *
format_map_value(JsonbValue *json, const ChType *type)
{
	StringInfoData text;
	Datum value;

	initStringInfo(&text);
	if (json->type == jbvString)
		appendBinaryStringInfo(&text, json->val.string.val, json->val.string.len);
	else
	{
		Jsonb *jsonb = JsonbValueToJsonb(json);

		JsonbToCString(&text, &jsonb->root, VARSIZE(jsonb));
	}
	if (json->type == jbvNull)
		return "NULL";
	if (!ch_scan(text.data, type, &value))
		return ch_quote_string(text.data);
	resetStringInfo(&text);
	format_element(&text, value, ch_type_oid(type), type);
	return text.data;
}

static int
compare_entries(const ListCell *a, const ListCell *b)
{
	return strcmp(linitial((List *) lfirst(a)), linitial((List *) lfirst(b)));
}

/* jsonb forgets the order in which keys were given, so they come sorted. */
static void
format_map(StringInfo out, Jsonb *map, const ChType *element)
{
	JsonbIterator *iterator = JsonbIteratorInit(&map->root);
	JsonbIteratorToken token;
	JsonbValue json;
	List *entries = NIL;
	char *key = NULL;
	ListCell *cell;

	while ((token = JsonbIteratorNext(&iterator, &json, true)) != WJB_DONE)
	{
		if (token == WJB_KEY)
			key = pnstrdup(json.val.string.val, json.val.string.len);
		else if (token == WJB_VALUE)
			entries = lappend(entries, list_make2(key, format_map_value(&json, element)));
	}
	list_sort(entries, compare_entries);
	appendStringInfoChar(out, '{');
	foreach (cell, entries)
		appendStringInfo(out, "%s%s:%s", foreach_current_index(cell) ? "," : "",
						 ch_quote_string(linitial((List *) lfirst(cell))),
						 (char *) lsecond((List *) lfirst(cell)));
	appendStringInfoChar(out, '}');
}

void
ch_format(StringInfo out, Datum value, Oid oid, const ChType *type)
{
	if (oid == BOOLOID && type->kind == CH_BOOL)
		appendStringInfoString(out, DatumGetBool(value) ? "true" : "false");
	else if (oid == BOOLOID)
		appendStringInfoChar(out, DatumGetBool(value) ? '1' : '0');
	else if (oid == FLOAT4OID)
		ch_format_float(out, DatumGetFloat4(value), true);
	else if (oid == FLOAT8OID)
		ch_format_float(out, DatumGetFloat8(value), false);
	else if (oid == NUMERICOID)
		format_by_output_function(out, DirectFunctionCall1(numeric_trim_scale, value), oid);
	else if (oid == DATEOID && !DATE_NOT_FINITE(DatumGetDateADT(value)))
		format_date(out, DatumGetDateADT(value));
	else if (oid == TIMESTAMPTZOID && type->kind == CH_DATETIME &&
			 !TIMESTAMP_NOT_FINITE(DatumGetTimestampTz(value)))
		format_local_time(out, ch_to_local(DatumGetTimestampTz(value), ch_zone(type->zone)), 0,
						  type->scale);
	else if (type->kind == CH_DATETIME && oid == ch_nanotime_oid())
		format_local_time(
			out, ch_to_local(ch_nanotime_instant(DatumGetInt64(value)), ch_zone(type->zone)),
			ch_nanotime_digits(DatumGetInt64(value)), type->scale);
	else if (oid == JSONBOID && type->kind == CH_MAP)
		format_map(out, DatumGetJsonbP(value), type->element);
	else if (type->kind == CH_ARRAY && type_is_array(oid))
		format_array(out, DatumGetArrayTypeP(value), type->element);
	else
		format_by_output_function(out, value, oid);
}
