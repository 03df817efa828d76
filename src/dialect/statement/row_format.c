/*
 * row_format.c
 *    The formats of rows, after FORMAT.
 *
 * COPY's readers and writers cannot serve: they need a table and take whole
 * streams, and they quote, and tell NULL from nothing, by other rules.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"

#include "dialect/query/data.h"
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
				return memcpy(palloc(sizeof(ChFormat)), &(ChFormat){layouts[i].layout, lines},
							  sizeof(ChFormat));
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
	ChItem *item = palloc(sizeof(ChItem));
	ListCell *cell;

	if (format->layout != LAYOUT_CSV || !type->fields)
	{
		*item = (ChItem){CStringGetTextDatum(line == 0 ? name : ch_type_text(type)), false, TEXTOID,
						 &ch_string};
		return lappend(row, item);
	}
	foreach (cell, type->fields)
	{
		int i = foreach_current_index(cell);

		row = add_heading(row, format,
						  type->field_names
							  ? psprintf("%s.%s", name, (char *) list_nth(type->field_names, i))
							  : psprintf("%s.%d", name, i + 1),
						  lfirst(cell), line);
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

typedef struct RowReader
{
	ChLayout layout;
	ChSpot spot; /* starts at the row being read */
	const char *at;
} RowReader;

/*
 * Without its quotes, or else without blanks around it.  NULL for an empty one that has no
 * quotes.
 */
static char *
take_csv_field(RowReader *reader)
{
	const char *c = reader->at + strspn(reader->at, " \t");
	size_t length = strcspn(c, ",\r\n");
	StringInfoData field;

	if (*c != '"')
	{
		reader->at = c + length;
		while (length > 0 && strchr(" \t", c[length - 1]))
			length--;
		return length > 0 ? pnstrdup(c, length) : NULL;
	}
	initStringInfo(&field);
	for (c++; *c != '"' || *++c == '"'; c++)
	{
		if (*c == '\0')
			ch_error(reader->spot, ERRCODE_BAD_COPY_FILE_FORMAT,
					 "unterminated quoted field in the row");
		appendStringInfoChar(&field, *c);
	}
	reader->at = c + strspn(c, " \t");
	return repalloc(field.data, field.len + 1);
}

/*
 * The texts of the next row, still with their escapes, and for a JSON object its keys.
 * False at the end.
 */
static bool
take_row(RowReader *reader, List **keys, List **fields)
{
	const char *end = reader->spot.script + reader->spot.end;
	char separator = reader->layout == LAYOUT_CSV ? ',' : '\t';

	CHECK_FOR_INTERRUPTS();
	if (reader->layout >= LAYOUT_JSON_OBJECT)
		reader->at += strspn(reader->at, " \t\r\n,;");
	reader->spot.start = reader->at - reader->spot.script;
	*keys = *fields = NIL;
	if (reader->at[strspn(reader->at, "\r\n")] == '\0')
		return false;
	if (reader->layout >= LAYOUT_JSON_OBJECT)
	{
		if (*reader->at != (reader->layout == LAYOUT_JSON_OBJECT ? '{' : '[') ||
			!ch_take_json_members(&reader->at, end, keys, fields))
			ch_report(reader->spot, ERRCODE_BAD_COPY_FILE_FORMAT,
					  "The rows take up the rest of the script.", "invalid JSON in the row");
		return true;
	}
	do
	{
		size_t length = strcspn(reader->at, reader->layout == LAYOUT_TSV ? "\t\r\n" : "\t\n");

		if (reader->layout == LAYOUT_CSV)
			*fields = lappend(*fields, take_csv_field(reader));
		else
		{
			*fields = lappend(*fields, pnstrdup(reader->at, length));
			reader->at += length;
		}
	} while (*reader->at == separator && reader->at++);
	reader->at += *reader->at == '\r';
	if (*reader->at != '\0' && *reader->at++ != '\n')
		ch_error(reader->spot, ERRCODE_BAD_COPY_FILE_FORMAT, "%s in the row",
				 reader->at[-2] == '\r' ? "carriage return without a line feed"
										: "text after a quoted field");
	return true;
}

/* TabSeparated has the escapes of a string in a statement. */
static const char *
plain_text(const RowReader *reader, const char *field)
{
	StringInfoData literal;

	if (!field || reader->layout != LAYOUT_TSV || !strchr(field, '\\'))
		return field && reader->layout == LAYOUT_JSON_ARRAY && *field == '"' ? ch_json_string(field)
																			 : field;
	initStringInfo(&literal);
	appendStringInfoChar(&literal, '\'');
	for (; *field; field++)
	{
		if (*field == '\'' || (*field == '\\' && field[1] && field++))
			appendStringInfoChar(&literal, '\\');
		appendStringInfoChar(&literal, *field);
	}
	appendStringInfoChar(&literal, '\'');
	return ch_parse_expr_text(literal.data)->text;
}

static ChNode *
field_node(const RowReader *reader, const char *field, const ChType *type)
{
	if (!field || (*field == '\0' && type->kind != CH_STRING))
		return ch_make_node(NODE_NAME, "DEFAULT", NIL, reader->spot);
	if (reader->layout >= LAYOUT_JSON_OBJECT)
		return ch_node_of_json(field, type, reader->spot);
	if (strcmp(field, "\\N") == 0)
		return ch_make_node(NODE_NULL, "NULL", NIL, reader->spot);
	return ch_node_of_text(ch_is_container(type) ? field : plain_text(reader, field), type,
						   reader->spot);
}

/*
 * Gives the names of a header the spelling of their columns, where they differ in
 * case or blanks.  If none is a column's, each row would be all defaults.
 */
static void
match_header(const RowReader *reader, const ChTable *table, List *header)
{
	bool is_known = false;
	ListCell *name;
	ListCell *cell;

	foreach (name, header)
	{
		const char *text = lfirst(name) ? lfirst(name) : "";
		const char *start = text + strspn(text, " ");

		foreach (cell, ch_find_column(table, text) ? NIL : table->columns)
		{
			const char *own = ((ChColumn *) lfirst(cell))->name;

			if (pg_strncasecmp(own, start, strlen(own)) == 0 &&
				start[strlen(own) + strspn(start + strlen(own), " ")] == '\0')
				lfirst(name) = (char *) own;
		}
		is_known |= lfirst(name) && ch_find_column(table, lfirst(name));
	}
	if (!is_known)
		ch_report(reader->spot, ERRCODE_BAD_COPY_FILE_FORMAT,
				  "The first row must have the names, with the format's separator.",
				  "header names no column of table \"%s\"", table->name);
}

/* Like ClickHouse, it passes over the names that are no column's. */
static ChNode *
row_node(const RowReader *reader, List *columns, List *keys, List *fields, bool has_keys)
{
	List *nodes = NIL;
	ListCell *cell;

	if (list_length(fields) != list_length(has_keys ? keys : columns))
		ch_error(reader->spot, ERRCODE_BAD_COPY_FILE_FORMAT,
				 "row has %d fields, and should have %d", list_length(fields),
				 list_length(has_keys ? keys : columns));
	foreach (cell, columns)
	{
		const ChColumn *column = lfirst(cell);
		const char *field = has_keys ? NULL : list_nth(fields, foreach_current_index(cell));

		for (int i = 0; i < list_length(keys); i++)
		{
			const char *key = list_nth(keys, i);

			if (key && strcmp(key, column->name) == 0)
				field = list_nth(fields, i);
			else if (key && strncmp(key, column->name, strlen(key)) == 0 &&
					 column->name[strlen(key)] == '.')
				ch_refuse(reader->spot, "a Nested column as one field",
						  "Give each of its arrays a field, as in \"name.element\".");
		}
		nodes = lappend(nodes, field_node(reader, field, column->type));
	}
	return ch_make_node(NODE_TUPLE, NULL, nodes, reader->spot);
}

List *
ch_read_rows(const ChStatement *statement, const ChTable *table, List *columns)
{
	const ChFormat *format = ch_find_format(statement);
	RowReader reader = {format->layout, statement->data,
						statement->data.script + statement->data.start};
	List *header = NIL;
	List *rows = NIL;
	List *keys;
	List *fields;
	ListCell *cell;

	if (format->layout == LAYOUT_NULL)
		ch_refuse(statement->spot, "reading the format Null", NULL);
	for (int line = 0; take_row(&reader, &keys, &fields); line++)
	{
		/* ClickHouse also knows a header by its names. */
		bool is_header = line == 0 && format->layout < LAYOUT_JSON_OBJECT &&
						 list_length(fields) == list_length(columns);

		foreach (cell, is_header ? fields : NIL)
			is_header &= lfirst(cell) && ch_find_column(table, lfirst(cell));
		foreach (cell, line == 0 && (is_header || format->header_lines > 0) ? fields : NIL)
			header = lappend(header, (char *) plain_text(&reader, lfirst(cell)));
		if (line == 0 && header)
			match_header(&reader, table, header);
		if (!is_header && line >= format->header_lines)
			rows = lappend(rows, row_node(&reader, columns, header ? header : keys, fields,
										  header || format->layout == LAYOUT_JSON_OBJECT));
	}
	return rows;
}
