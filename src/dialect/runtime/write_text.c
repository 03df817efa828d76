/*
 * write_text.c
 *    Writes a value as ClickHouse prints it, whatever DateStyle and extra_float_digits say.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "common/shortest_dec.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/json.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "dialect/runtime/scalar.h"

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

/* As inside an array, where whatever is not a number is quoted. */
static void
format_quoted(StringInfo out, const ChItem *item)
{
	int start = out->len;
	char *quoted;

	if (item->is_null)
		appendStringInfoString(out, "NULL");
	else
		ch_format(out, item->value, item->oid, item->type);
	if (item->is_null || ch_is_number(item->type) || ch_is_container(item->type))
		return;
	quoted = ch_quote_string(out->data + start);
	out->len = start;
	appendStringInfoString(out, quoted);
}

static void
format_items(StringInfo out, ChKind kind, List *items)
{
	const char *brackets = kind == CH_ARRAY ? "[]" : kind == CH_MAP ? "{}" : "()";

	appendStringInfoChar(out, brackets[0]);
	for (int i = 0; i < list_length(items); i++)
	{
		if (i > 0)
			appendStringInfoChar(out, kind == CH_MAP && i % 2 == 1 ? ':' : ',');
		format_quoted(out, list_nth(items, i));
	}
	appendStringInfoChar(out, brackets[1]);
}

void
ch_format(StringInfo out, Datum value, Oid oid, const ChType *type)
{
	List *items;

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
	else if (oid == JSONBOID && type->is_json)
		ch_format_dynamic(out, DatumGetJsonbP(value), type, false);
	else if (oid == BYTEAOID && pg_verifymbstr(VARDATA_ANY(DatumGetByteaPP(value)),
											   VARSIZE_ANY_EXHDR(DatumGetByteaPP(value)), true))
		appendStringInfoString(out, TextDatumGetCString(value));
	else if (ch_is_container(type) && ch_items_in(&(ChItem){value, false, oid, type}, &items))
		format_items(out, type->kind, items);
	else
		format_by_output_function(out, value, oid);
}

void
ch_format_json_string(StringInfo out, const char *text)
{
	StringInfoData escaped;

	initStringInfo(&escaped);
	escape_json(&escaped, text);
	for (const char *c = escaped.data; *c; c++)
	{
		if (*c == '/')
			appendStringInfoChar(out, '\\');
		appendStringInfoChar(out, *c);
	}
}

void
ch_format_json(StringInfo out, const ChItem *item)
{
	const ChType *type = item->type;
	bool is_object = type->kind == CH_MAP || type->field_names;
	StringInfoData text;
	List *items;

	if (!item->is_null && item->oid == JSONBOID && type->is_json)
	{
		ch_format_dynamic(out, DatumGetJsonbP(item->value), type, true);
		return;
	}
	if (item->is_null || !ch_items_in(item, &items))
	{
		initStringInfo(&text);
		if (!item->is_null)
			ch_format(&text, item->value, item->oid, type);
		if (item->is_null || (type->kind == CH_FLOAT && strchr(text.data, 'n')))
			appendStringInfoString(out, "null");
		else if (ch_is_number(type) || item->oid == JSONBOID)
			appendStringInfoString(out, text.data);
		else
			ch_format_json_string(out, text.data);
		return;
	}
	appendStringInfoChar(out, is_object ? '{' : '[');
	for (int i = 0; i < list_length(items); i++)
	{
		if (i > 0)
			appendStringInfoChar(out, type->kind == CH_MAP && i % 2 == 1 ? ':' : ',');
		if (type->field_names)
		{
			ch_format_json_string(out, list_nth(type->field_names, i));
			appendStringInfoChar(out, ':');
		}
		if (type->kind == CH_MAP && i % 2 == 0 && type->key->kind == CH_INT)
			((ChItem *) list_nth(items, i))->type = &ch_string;
		ch_format_json(out, list_nth(items, i));
	}
	appendStringInfoChar(out, is_object ? '}' : ']');
}
