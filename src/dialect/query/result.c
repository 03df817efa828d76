/*
 * result.c
 *    The result columns of a translated query.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
#include "utils/builtins.h"

#include "dialect/query/select.h"

/* Room for _1600. */
#define NUMBER_LENGTH 5

static bool
has_label(const ChRows *rows, const char *label)
{
	foreach_ptr (ChField, field, rows->fields)
		if (strcmp(field->label, label) == 0)
			return true;
	return false;
}

/* A name in ClickHouse can be of any length, and can repeat. */
ChField *
ch_rows_add(ChRows *rows, const char *name, ChValue *value)
{
	ChField *field = ch_copy(&(ChField){name, value, name});
	int length = strlen(name);

	for (int number = list_length(rows->fields) + 1;
		 strlen(field->label) >= NAMEDATALEN || has_label(rows, field->label); number++)
		field->label = psprintf(
			"%.*s_%d", pg_mbcliplen(name, length, NAMEDATALEN - 1 - NUMBER_LENGTH), name, number);
	rows->fields = lappend(rows->fields, field);
	return field;
}

/* A reference to the column that `inner` gives.  If its source is alone, it needs no qualifier. */
ChValue *
ch_column_of(const ChValue *inner, const char *source, const char *label, bool is_alone)
{
	char *qualified = psprintf("%s.%s", quote_identifier(source), quote_identifier(label));
	ChValue *value =
		ch_make(inner->type, LEVEL_ATOM, "%s", is_alone ? quote_identifier(label) : qualified);

	value->oid = inner->oid == UNKNOWNOID ? TEXTOID : inner->oid;
	value->qualified = qualified;
	value->is_collated = inner->is_collated;
	value->is_total = inner->is_total;
	value->shows_order = inner->shows_order;
	value->reads_row = true;
	return value;
}

void
ch_rows_seal(ChRows *rows, const char *sql)
{
	foreach_ptr (ChField, field, rows->fields)
		field->value = ch_column_of(field->value, "q", field->label, true);
	rows->sealed = sql;
	rows->with = "";
	rows->rest = psprintf(" FROM (%s) AS q", sql);
}

/* The columns become those of the query `sql`, to which the clauses apply under the name q. */
void
ch_rows_wrap(ChRows *rows, const char *sql, const char *clauses)
{
	ch_rows_seal(rows, sql);
	rows->sealed = NULL;
	rows->rest = psprintf("%s%s", rows->rest, clauses);
}

void
ch_rows_replace(ChRows *rows, ChField *field, ChValue *value)
{
	if (strcmp(field->value->sql, value->sql) != 0)
		rows->sealed = NULL;
	field->value = value;
}

/* `fields` are some of the result's own, in any order. */
void
ch_rows_select(ChRows *rows, List *fields)
{
	if (list_length(fields) != list_length(rows->fields) ||
		(fields && memcmp(fields->elements, rows->fields->elements,
						  list_length(fields) * sizeof(ListCell)) != 0))
		rows->sealed = NULL;
	rows->fields = fields;
}

/* Of a query with one column. */
ChRows *
ch_rows_without_nulls(ChRows *rows)
{
	ChField *field = linitial(rows->fields);

	ch_rows_wrap(rows, ch_rows_sql(rows),
				 psprintf(" WHERE %s IS NOT NULL", quote_identifier(field->label)));
	return rows;
}

char *
ch_select_list(const ChRows *rows)
{
	List *items = NIL;

	foreach_ptr (ChField, field, rows->fields)
	{
		const char *label = quote_identifier(field->label);

		items = lappend(items, strcmp(field->value->sql, label) == 0
								   ? (char *) label
								   : psprintf("%s AS %s", field->value->sql, label));
	}
	return sql_join(items, ", ");
}

const char *
ch_rows_sql(const ChRows *rows)
{
	if (rows->sealed)
		return rows->sealed;
	return psprintf("%sSELECT %s%s", rows->with, ch_select_list(rows), rows->rest);
}

/* Of a query with one column. */
ChValue *
ch_rows_as_value(const ChRows *rows)
{
	const ChValue *column = ((ChField *) linitial(rows->fields))->value;
	ChValue *value = ch_make(column->type, LEVEL_ATOM, "(%s)", ch_rows_sql(rows));

	value->shows_order = column->shows_order;
	return ch_as_stable(ch_held_as(value, column->oid == UNKNOWNOID ? TEXTOID : column->oid));
}
