/*
 * read_rows.c
 *    The rows of INSERT ... FORMAT.
 *
 * COPY's reader takes CSV and TabSeparated apart, and core's JSON parser the rest.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_am.h"
#include "commands/copy.h"
#include "mb/pg_wchar.h"
#include "nodes/makefuncs.h"

#include "dialect/query/data.h"
#include "dialect/statement/row_format.h"

typedef struct RowReader
{
	ChLayout layout;
	ChSpot spot; /* starts at the row being read */
	const char *next;
	CopyFromState copy;
} RowReader;

/* What COPY has yet to read.  Its callback takes no argument, and nothing runs in between. */
static const char *unread;

static int
give_data(void *buffer, int least, int most)
{
	size_t length = strnlen(unread, most);

	memcpy(buffer, unread, length);
	unread += length;
	return (int) length;
}

/*
 * Makes a field of CSV mean to COPY what it does to ClickHouse, which drops the blanks
 * around it, and takes a quote within bare text for itself.  A first backslash is doubled,
 * to tell it from those of \N and of COPY's end marker.  Returns where the field ends.
 */
static const char *
append_csv_field(StringInfo out, const char *start, ChSpot spot)
{
	const char *bare = start;
	const char *end;

	while (*bare == '"' && strchr(bare + 1, '"'))
		bare = strchr(bare + 1, '"') + 1;
	for (end = bare + strcspn(bare, ",\r\n"); end > bare && strchr(" \t", end[-1]);)
		end--;
	spot.start = (int) (start - spot.script);
	if (*start == '"' && end > bare)
		ch_error(spot, ERRCODE_BAD_COPY_FILE_FORMAT,
				 "quoted field is unterminated or followed by text");
	if (end > start)
	{
		const char *c = start + (*start == '"');

		appendStringInfoString(out,
							   *c == '\\' && !(end - start == 2 && c[1] == 'N') ? "\"\\" : "\"");
		for (; c < end - (*start == '"'); c++)
			appendBinaryStringInfo(out, *c == '"' ? "\"\"" : c, 1 + (*c == '"' && *start != '"'));
		appendStringInfoChar(out, '"');
	}
	return end + strspn(end, " \t");
}

/* COPY is to leave the escapes of TabSeparated alone, since they differ within an array. */
static void
begin_copy(RowReader *reader, Relation any)
{
	const char *end = reader->spot.script + reader->spot.end;
	StringInfoData data;

	while (end > reader->next && strchr("\r\n", end[-1]))
		end--;
	initStringInfo(&data);
	for (const char *c = reader->next; c < end; c++)
	{
		CHECK_FOR_INTERRUPTS();
		if (reader->layout == LAYOUT_CSV)
			c = append_csv_field(&data, c + strspn(c, " \t"), reader->spot);
		else if (*c == '\\')
			appendStringInfoChar(&data, *c);
		if (*c == '\r' && c < end && *++c != '\n')
			ch_error(((ChSpot){reader->spot.script, c - reader->spot.script}),
					 ERRCODE_BAD_COPY_FILE_FORMAT, "carriage return without a line feed");
		if (c < end)
			appendStringInfoChar(&data, *c);
	}
	if (end > reader->next)
		appendStringInfoChar(&data, '\n');
	unread = data.data;
	reader->copy = BeginCopyFrom(
		NULL, any, NULL, NULL, false, give_data, NIL,
		list_make2(
			makeDefElem("format",
						(Node *) makeString(reader->layout == LAYOUT_CSV ? "csv" : "text"), -1),
			makeDefElem("encoding", (Node *) makeString((char *) GetDatabaseEncodingName()), -1)));
}

static void
skip_line(RowReader *reader)
{
	reader->next += strcspn(reader->next, "\n");
	reader->next += *reader->next != '\0';
}

/*
 * The texts of the next row, still with their escapes, and for a JSON object its keys.
 * False at the end.
 */
static bool
take_row(RowReader *reader, List **keys, List **fields)
{
	char **texts;
	int count;

	CHECK_FOR_INTERRUPTS();
	/* The objects may also come as one array. */
	if (!reader->copy)
		reader->next += strspn(reader->next,
							   reader->layout == LAYOUT_JSON_OBJECT ? " \t\r\n,;[]" : " \t\r\n,;");
	reader->spot.start = (int) (reader->next - reader->spot.script);
	*keys = *fields = NIL;
	if (reader->copy ? !NextCopyFromRawFields(reader->copy, &texts, &count) : *reader->next == '\0')
		return false;
	if (!reader->copy)
	{
		if (*reader->next != (reader->layout == LAYOUT_JSON_OBJECT ? '{' : '[') ||
			!ch_take_json_members(&reader->next, reader->spot.script + reader->spot.end, keys,
								  fields))
			ch_report(reader->spot, ERRCODE_BAD_COPY_FILE_FORMAT,
					  "The rows take up the rest of the script.", "invalid JSON in the row");
		return true;
	}
	for (int i = 0; i < count; i++)
	{
		*fields = lappend(*fields, texts[i] ? pstrdup(texts[i]) : NULL);
		for (const char *c = texts[i]; c && (c = strchr(c, '\n')); c++)
			skip_line(reader);
	}
	skip_line(reader);
	return true;
}

/* TabSeparated has the escapes of a string in a statement. */
static const char *
plain_text(const RowReader *reader, const char *field)
{
	StringInfoData literal;

	if (field && reader->layout == LAYOUT_CSV)
		return field + (*field == '\\');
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

/* Takes the value from the start of `fields`.  In CSV, each element of a tuple has a field. */
static ChNode *
take_value(const RowReader *reader, List **fields, const ChType *type)
{
	const char *field = *fields ? linitial(*fields) : NULL;
	List *elements = NIL;

	if (!*fields)
		ch_error(reader->spot, ERRCODE_BAD_COPY_FILE_FORMAT, "row has too few fields");
	foreach_ptr (ChType, element, reader->layout == LAYOUT_CSV ? type->fields : NIL)
	{
		ChNode *node = take_value(reader, fields, element);

		elements = lappend(elements, node->kind == NODE_NAME
										 ? ch_make_node(NODE_NULL, "NULL", NIL, node->spot)
										 : node);
	}
	if (elements)
		return ch_make_node(NODE_TUPLE, NULL, elements, reader->spot);
	*fields = list_delete_first(*fields);
	if (!field)
		return ch_make_node(NODE_NAME, "DEFAULT", NIL, reader->spot);
	if (*field == '\0' && ch_is_number(type))
		field = "0";
	if (!reader->copy)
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

	foreach (name, header)
	{
		const char *text = lfirst(name) ? lfirst(name) : "";
		const char *start = text + strspn(text, " ");

		foreach_ptr (ChColumn, column, ch_find_column(table, text) ? NIL : table->columns)
		{
			const char *own = column->name;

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

/* `names` tell what each field is.  Like ClickHouse, it passes over those that are no column's. */
static ChNode *
row_node(const RowReader *reader, List *columns, List *names, List *fields)
{
	ChNode *omitted = ch_make_node(NODE_NAME, "DEFAULT", NIL, reader->spot);
	List *nodes = NIL;

	while (list_length(nodes) < list_length(columns))
		nodes = lappend(nodes, omitted);
	foreach_ptr (const char, name, names)
	{
		size_t length = name ? strlen(name) : 0;
		bool is_known = false;

		foreach_ptr (ChColumn, column, length > 0 ? columns : NIL)
		{
			if (strncmp(name, column->name, length) != 0)
				continue;
			if (column->name[length] == '.')
				ch_refuse(reader->spot, "a Nested column as one field",
						  "Give each of its arrays a field, as in \"name.element\".");
			if (column->name[length] == '\0' && (is_known = true))
				lfirst(list_nth_cell(nodes, foreach_current_index(column))) =
					take_value(reader, &fields, column->type);
		}
		if (!is_known)
			take_value(reader, &fields, &ch_string);
	}
	if (fields)
		ch_error(reader->spot, ERRCODE_BAD_COPY_FILE_FORMAT, "row has too many fields");
	return ch_make_node(NODE_TUPLE, NULL, nodes, reader->spot);
}

List *
ch_read_rows(const ChStatement *statement, const ChTable *table, List *columns)
{
	const ChFormat *format = ch_find_format(statement);
	RowReader reader = {format->layout, statement->data,
						statement->data.script + statement->data.start};
	/* COPY wants a relation, but reads raw fields without it.  The table may not exist yet. */
	Relation any = table_open(AccessMethodRelationId, AccessShareLock);
	List *names = ch_column_names(columns);
	List *rows = NIL;
	List *keys;
	List *fields;

	if (format->layout == LAYOUT_NULL)
		ch_refuse(statement->spot, "reading the format Null", NULL);
	if (strncmp(reader.next, "\xEF\xBB\xBF", 3) == 0)
		reader.next += 3;
	if (format->layout < LAYOUT_JSON_OBJECT)
		begin_copy(&reader, any);
	for (int line = 0; take_row(&reader, &keys, &fields); line++)
	{
		/* ClickHouse also knows a header by its names. */
		bool is_header = line == 0 && reader.copy && list_length(fields) == list_length(columns);

		foreach_ptr (char, field, is_header ? fields : NIL)
			is_header &= field && ch_find_column(table, field);
		if (line == 0 && (is_header || format->header_lines > 0))
		{
			names = NIL;
			foreach_ptr (char, field, fields)
				names = lappend(names, (char *) plain_text(&reader, field));
			match_header(&reader, table, names);
		}
		else if (line >= format->header_lines)
			rows = lappend(rows,
						   row_node(&reader, columns,
									format->layout == LAYOUT_JSON_OBJECT ? keys : names, fields));
	}
	if (reader.copy)
		EndCopyFrom(reader.copy);
	table_close(any, AccessShareLock);
	return rows;
}
