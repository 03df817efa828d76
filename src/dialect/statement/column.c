/*
 * column.c
 *    What defines a column: its type, and its default.
 *
 * Defaults live in the table, so that plain INSERT and COPY get them too.  One
 * that reads other columns is a generated column where it can be, and otherwise a
 * trigger that fills in a NULL.  An EPHEMERAL column is one that a last trigger empties.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "dialect/function/fn_aggregate.h"
#include "dialect/statement/translators.h"

static bool
reads_columns(const ChColumn *column)
{
	return column->initial && ch_names_in(column->initial) != NIL;
}

/*
 * A column's initial value, on the trigger's `row` or else the table's.  Another
 * column that is computed too is replaced by its expression, so that the order
 * of computing them does not matter.
 */
ChValue *
ch_initial_value(ChScript *script, const ChTable *table, ChColumn *column, const char *row)
{
	ChScope *scope = ch_scope_new(script, column->initial->spot);
	List *names = ch_names_in(column->initial);
	ChValue *value;

	check_stack_depth();
	column->is_being_computed = scope->is_definition = true;
	foreach_ptr (ChColumn, other, names ? list_concat_copy(table->columns, table->aliases) : NIL)
	{
		ChField *field;

		if (!ch_has_name(names, other->name))
			continue;
		if (other->is_being_computed)
			ch_error(scope->spot, ERRCODE_INVALID_COLUMN_DEFINITION,
					 "default of column \"%s\" depends on itself", other->name);
		if (!other->type)
			ch_report(scope->spot, ERRCODE_INVALID_COLUMN_DEFINITION, "Write its type.",
					  "type of column \"%s\" is not known yet", other->name);
		field =
			ch_copy(&(ChField){other->name, ch_read_column(other, row ? row : table->name, !row)});

		/* Only a trigger sees it. */
		field->value->is_stable = other->is_ephemeral;
		if (other->is_alias || (reads_columns(other) && other->is_materialized))
			field->value = ch_initial_value(script, table, other, row);
		else if (reads_columns(other) && row)
			field->value = ch_make(other->type, LEVEL_ATOM, "coalesce(%v, %v)", field->value,
								   ch_exact(ch_initial_value(script, table, other, row)));
		scope->fields = lappend(scope->fields, field);
	}
	value = ch_expression(scope, column->initial);
	column->is_being_computed = false;
	return column->type ? ch_convert(scope, value, column->type) : value;
}

ChValue *
ch_default_of(ChScript *script, const ChTable *table, ChColumn *column)
{
	if (reads_columns(column))
		return NULL;
	return column->initial ? ch_initial_value(script, table, column, NULL) : ch_zero(column->type);
}

ChColumn *
ch_new_column(const char *name, ChSpot spot)
{
	ch_check_name(name, spot);
	if (strncmp(name, "_mv_", 4) == 0)
		ch_error(spot, ERRCODE_RESERVED_NAME, "column names that start with _mv_ are reserved");
	return ch_copy(&(ChColumn){name, .is_collated = true});
}

void
ch_set_type(ChScript *script, const ChTable *table, ChColumn *column, const ChType *type,
			ChSpot spot)
{
	if ((type->kind == CH_ARRAY ? type->element : type)->kind == CH_NOTHING)
		ch_report(spot, ERRCODE_INVALID_COLUMN_DEFINITION, "Give it a type with CAST.",
				  "column \"%s\" cannot be of type %s", column->name, ch_type_text(type));
	if (type->kind == CH_INTERVAL)
		ch_refuse(spot, "an interval as a column", "Store the number of its units.");
	column->type = column->is_alias || table->kind == CH_VIEW
					   ? type
					   : ch_create_enum(script, table->database, type, spot);
}

const ChType *
ch_defined_type(const ChColumnDef *definition)
{
	const ChType *type = definition->type ? ch_declared_type(definition->type) : NULL;

	return type && definition->is_nullable ? ch_nullable_if(type, true) : type;
}

/* Adds the columns to the table's, last, and returns them. */
List *
ch_define_columns(ChScript *script, ChTable *table, List *definitions)
{
	List *columns = NIL;

	foreach_ptr (ChColumnDef, definition, definitions)
	{
		ChColumn *column = ch_new_column(definition->name, definition->spot);
		List **list = definition->is_alias ? &table->aliases : &table->columns;

		if (ch_find_column(table, column->name) || ch_find_alias(table, column->name))
			ch_error(definition->spot, ERRCODE_DUPLICATE_COLUMN, "column \"%s\" already exists",
					 column->name);
		if (!definition->type && !definition->initial)
			ch_error(definition->spot, ERRCODE_SYNTAX_ERROR, "column \"%s\" needs a type",
					 column->name);
		column->initial = definition->initial;
		column->is_materialized = definition->is_materialized;
		column->is_alias = definition->is_alias;
		column->is_ephemeral = definition->is_ephemeral;
		if (definition->type)
			ch_set_type(script, table, column, ch_defined_type(definition), definition->spot);
		*list = lappend(*list, column);
		columns = lappend(columns, column);
	}
	foreach_ptr (ChColumn, column, columns)
	{
		const ChType *declared = column->type;
		const ChType *type;

		if (!column->initial)
			continue;
		column->type = NULL;
		type = ch_initial_value(script, table, column, NULL)->type;
		if (declared)
			column->type = ch_widened_for(declared, type);
		else
			ch_set_type(script, table, column, type, column->initial->spot);
	}
	return columns;
}

/* Columns for a query's result. */
List *
ch_columns_like(ChScript *script, const ChTable *table, List *fields, ChSpot spot)
{
	List *columns = NIL;

	foreach_ptr (ChField, field, fields)
	{
		ChColumn *column = ch_new_column(field->name, spot);

		if (strcmp(field->name, field->label) != 0)
			ch_error(spot, ERRCODE_DUPLICATE_COLUMN, "column \"%s\" already exists", field->name);
		ch_set_type(script, table, column, field->value->type, spot);
		columns = lappend(columns, column);
	}
	return columns;
}

bool
ch_admits_null(const ChColumn *column)
{
	return column->type->is_nullable || (column->type->kind >= CH_STATE && !column->type->is_json);
}

bool
ch_has_trigger(const ChColumn *column)
{
	return reads_columns(column) && !column->is_generated;
}

void
ch_check_order(const ChValue *stored, ChSpot spot)
{
	if (stored->shows_order)
		ch_refuse(spot, "storing what depends on the order of a map's keys",
				  "That order is not kept.  Write mapSort() around the map.");
}

/* A value that an insert gives.  ClickHouse would keep a NULL that the trigger takes for none. */
ChValue *
ch_given_value(const ChColumn *column, ChValue *value)
{
	if (!ch_has_trigger(column) || column->is_materialized || !column->type->is_nullable ||
		!value->type->is_nullable)
		return value;
	return ch_make(
		column->type, LEVEL_ATOM, "coalesce(%v, %v)", ch_exact(value),
		ch_failing(
			column->type,
			psprintf("cannot insert NULL into column \"%s\", whose DEFAULT reads other columns",
					 column->name)));
}

const char *
ch_stored_type_sql(const ChType *type)
{
	return psprintf(
		"%s%s", ch_column_type_sql(type),
		(type->kind == CH_ARRAY ? type->element : type)->kind == CH_STRING ? " COLLATE \"C\"" : "");
}

/* NULL if PostgreSQL's column needs none. */
const char *
ch_default_sql(ChScript *script, const ChTable *table, ChColumn *column)
{
	ChValue *initial = ch_default_of(script, table, column);

	if (!initial || (!column->initial && ch_admits_null(column)))
		return NULL;
	return ch_make(column->type, LEVEL_ATOM, "DEFAULT %a",
				   ch_bare(initial->literal ? initial : ch_storable(initial)))
		->sql;
}

/* NULL unless it is a FixedString. */
const char *
ch_check_sql(const ChColumn *column)
{
	if (!ch_is_fixed_text(column->type))
		return NULL;
	return psprintf("CHECK (octet_length(%s) <= %d)", quote_identifier(column->name),
					column->type->size);
}

/*
 * Also decides whether the column is generated.  One that is to be filled can be NULL
 * until then.
 */
char *
ch_column_sql(ChScript *script, const ChTable *table, ChColumn *column, bool is_added)
{
	List *words = list_make2((char *) quote_identifier(column->name),
							 (char *) ch_stored_type_sql(column->type));
	ChValue *value = reads_columns(column) ? ch_initial_value(script, table, column, NULL) : NULL;
	const char *initial = ch_default_sql(script, table, column);

	if (value)
		ch_check_order(value, column->initial->spot);

	/* A merge changes columns, and would change a generated one with them. */
	column->is_generated = value && column->is_materialized && !value->is_stable &&
						   !ch_kind_combines(table->engine_kind);
	if (!ch_admits_null(column) && !(is_added && ch_has_trigger(column)))
		words = lappend(words, "NOT NULL");
	if (initial)
		words = lappend(words, (char *) initial);
	if (column->is_generated)
		words =
			lappend(words, psprintf("GENERATED ALWAYS AS (%s) STORED", ch_storable(value)->sql));
	if (ch_check_sql(column))
		words = lappend(words, (char *) ch_check_sql(column));
	return sql_join(words, " ");
}

const char *
ch_trigger_name(const char *column)
{
	char *name = psprintf("%s_default", column);

	return strlen(name) < NAMEDATALEN ? name : column;
}

/* Triggers fire in the order of their names. */
static const char *
emptier_name(const ChColumn *column)
{
	return quote_identifier(psprintf("~%s", column->name));
}

/* matview_ch.fill_column() takes the column and its value from the WHEN clause. */
void
ch_emit_triggers(ChScript *script, const ChTable *table, ChColumn *column)
{
	static const char form[] = "CREATE TRIGGER %s BEFORE INSERT ON %s FOR EACH ROW\n"
							   "    WHEN (new.%s IS %sNULL AND (%s) IS %sNULL)\n"
							   "    EXECUTE FUNCTION matview_ch.fill_column()";
	const char *name = quote_identifier(column->name);

	if (ch_has_trigger(column))
		ch_emit(script, form, quote_identifier(ch_trigger_name(column->name)), ch_table_sql(table),
				name, "", ch_exact(ch_initial_value(script, table, column, "new"))->sql, "NOT ");
	if (column->is_ephemeral)
		ch_emit(script, form, emptier_name(column), ch_table_sql(table), name, "NOT ",
				ch_exact(ch_zero(column->type))->sql, ch_admits_null(column) ? "" : "NOT ");
}

void
ch_drop_triggers(ChScript *script, const ChTable *table, const ChColumn *column)
{
	if (ch_has_trigger(column))
		ch_emit(script, "DROP TRIGGER IF EXISTS %s ON %s",
				quote_identifier(ch_trigger_name(column->name)), ch_table_sql(table));
	if (column->is_ephemeral)
		ch_emit(script, "DROP TRIGGER IF EXISTS %s ON %s", emptier_name(column),
				ch_table_sql(table));
}

/*
 * The arrays of a Nested column are all of one length.  If `column` is one that
 * has no default and `other` is another, this gives the zeros that match its value.
 */
ChValue *
ch_nested_zeros(const ChColumn *column, const char *other, ChValue *value)
{
	size_t prefix = strcspn(column->name, ".");

	if (column->name[prefix] == '\0' || strncmp(column->name, other, prefix + 1) != 0 ||
		column->initial || column->type->kind != CH_ARRAY || value->type->kind != CH_ARRAY)
		return NULL;
	return ch_make(column->type, LEVEL_ATOM, "array_fill(%v, ARRAY[cardinality(%v)])",
				   ch_as_element(ch_zero(column->type->element)), ch_exact(value));
}

/* Adds those zeros for the Nested arrays that the rows lack, and returns their columns. */
List *
ch_pad_nested(const ChTable *table, List *given, ChRows *rows)
{
	List *padded = NIL;

	foreach_ptr (ChColumn, column, table->columns)
	{
		ChValue *zeros = NULL;

		for (int i = 0; i < list_length(given) && !zeros && !list_member_ptr(given, column); i++)
			zeros = ch_nested_zeros(column, ((ChColumn *) list_nth(given, i))->name,
									((ChField *) list_nth(rows->fields, i))->value);
		if (!zeros)
			continue;
		ch_rows_add(rows, column->name, zeros)->spot = ((ChField *) linitial(rows->fields))->spot;
		rows->sealed = NULL;
		padded = lappend(padded, column);
	}
	return padded;
}
