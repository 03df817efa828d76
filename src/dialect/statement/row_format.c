/*
 * row_format.c
 *    The formats after FORMAT, and writing rows in them.
 *
 * COPY TO cannot write them: it quotes by a value's text where ClickHouse goes by its
 * type, and before version 16 it writes only to a file or the client.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "utils/builtins.h"

#include "dialect/statement/row_format.h"

const ChFormat *
ch_find_format(const ChStatement *statement)
{
	static const struct
	{
		const char *name;
		ChLayout layout;
	} layouts[] = {
		{"Null", LAYOUT_NULL},
		{"TSVRaw", LAYOUT_RAW},
		{"TabSeparatedRaw", LAYOUT_RAW},
		{"Raw", LAYOUT_RAW},
		{"TSV", LAYOUT_TSV},
		{"TabSeparated", LAYOUT_TSV},
		{"CSV", LAYOUT_CSV},
		{"JSONEachRow", LAYOUT_JSON_OBJECT},
		{"JSONLines", LAYOUT_JSON_OBJECT},
		{"NDJSON", LAYOUT_JSON_OBJECT},
		{"JSONCompactEachRow", LAYOUT_JSON_ARRAY},
	};
	static const char *const headers[] = {"", "WithNames", "WithNamesAndTypes"};
	const char *name = statement->format ? statement->format : "TSVRaw";

	for (int i = 0; i < lengthof(layouts); i++)
	{
		size_t length = strlen(layouts[i].name);

		for (int lines = 0;
			 lines < (layouts[i].layout == LAYOUT_JSON_OBJECT ? 1 : lengthof(headers)); lines++)
		{
			if (pg_strncasecmp(name, layouts[i].name, length) == 0 &&
				pg_strcasecmp(name + length, headers[lines]) == 0)
				return ch_copy(&(ChFormat){layouts[i].layout, lines});
		}
	}
	ch_refuse(
		statement->spot, psprintf("format \"%s\"", name),
		"There are TabSeparated, TSVRaw, CSV and JSONCompactEachRow, each also WithNames or WithNamesAndTypes, and JSONEachRow.");
}

/* CSV gives each element of a tuple a column. */
static List *
add_heading(List *row, const ChFormat *format, const char *name, const ChType *type, int line)
{
	if (format->layout != LAYOUT_CSV || !type->fields)
		return lappend(row,
					   ch_copy(&(ChItem){CStringGetTextDatum(line == 0 ? name : ch_type_text(type)),
										 false, TEXTOID, &ch_string}));
	foreach_ptr (ChType, field, type->fields)
	{
		int i = foreach_current_index(field);

		row = add_heading(row, format,
						  type->field_names
							  ? psprintf("%s.%s", name, (char *) list_nth(type->field_names, i))
							  : psprintf("%s.%d", name, i + 1),
						  field, line);
	}
	return row;
}

List *
ch_header(const ChFormat *format, const ChStep *step, int line)
{
	List *row = NIL;

	for (int i = 0; i < list_length(step->names); i++)
		row = add_heading(row, format, list_nth(step->names, i), list_nth(step->result, i), line);
	return row;
}

static void
write_field(StringInfo out, const ChFormat *format, const ChItem *item)
{
	int start = out->len;
	List *elements;
	char *field;

	if (format->layout >= LAYOUT_JSON_OBJECT)
		ch_format_json(out, item);
	else if (item->is_null)
		appendStringInfoString(out, "\\N");
	else if (format->layout == LAYOUT_CSV && item->type->fields && ch_items_in(item, &elements))
		ch_write_row(out, format, NIL, elements);
	else
	{
		ch_format(out, item->value, item->oid, item->type);
		if (format->layout == LAYOUT_RAW || ch_is_number(item->type) ||
			(format->layout == LAYOUT_TSV && ch_is_container(item->type)))
			return;
		field = format->layout == LAYOUT_TSV ? ch_quote_string(out->data + start)
											 : pstrdup(out->data + start);
		out->len = start;
		if (format->layout == LAYOUT_TSV)
		{
			appendBinaryStringInfo(out, field + 1, strlen(field) - 2);
			return;
		}
		appendStringInfoChar(out, '"');
		for (; *field; field++)
			appendBinaryStringInfo(out, *field == '"' ? "\"\"" : field, *field == '"' ? 2 : 1);
		appendStringInfoChar(out, '"');
	}
}

void
ch_write_row(StringInfo out, const ChFormat *format, List *names, List *row)
{
	static const char *const marks[][3] = {
		[LAYOUT_NULL] = {"", "", ""},			[LAYOUT_RAW] = {"", "\t", ""},
		[LAYOUT_TSV] = {"", "\t", ""},			[LAYOUT_CSV] = {"", ",", ""},
		[LAYOUT_JSON_OBJECT] = {"{", ",", "}"}, [LAYOUT_JSON_ARRAY] = {"[", ", ", "]"},
	};

	for (int i = 0; i < list_length(row); i++)
	{
		appendStringInfoString(out, marks[format->layout][i > 0]);
		if (format->layout == LAYOUT_JSON_OBJECT)
		{
			ch_format_json_string(out, list_nth(names, i));
			appendStringInfoChar(out, ':');
		}
		write_field(out, format, list_nth(row, i));
	}
	appendStringInfoString(out, marks[format->layout][2]);
}
