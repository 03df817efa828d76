/*
 * create_table.c
 *    CREATE TABLE, ADD COLUMN and DROP COLUMN.
 *
 * Defaults live in the table, so that plain INSERT and COPY get them too.  One
 * that reads other columns is a generated column where it can be, and
 * otherwise a trigger that fills in a NULL.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"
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
 * A column's initial value.  Another column that is computed too is replaced
 * by its expression, so that the order of computing them does not matter.
 */
static ChValue *
initial_value(ChScript *script, const ChTable *table, ChColumn *column, const char *row)
{
	ChScope *scope = ch_scope_new(script, column->initial->spot);
	ChValue *value;
	ListCell *cell;

	check_stack_depth();
	if (column->is_being_computed)
		ch_error(scope->spot, ERRCODE_INVALID_COLUMN_DEFINITION,
				 "default of column \"%s\" depends on itself", column->name);
	column->is_being_computed = scope->is_definition = true;
	foreach (cell, ch_names_in(column->initial))
	{
		const ChNode *name = lfirst(cell);
		ChColumn *other = ch_require_column(table, name->text, name->spot);
		ChField *field = palloc0(sizeof(ChField));

		if (!other->type)
			ch_report(name->spot, ERRCODE_INVALID_COLUMN_DEFINITION, "Write its type.",
					  "type of column \"%s\" is not known yet", other->name);
		field->name = other->name;
		field->value = ch_read_column(other, row ? row : table->name, !row);
		if (reads_columns(other) && other->is_materialized)
			field->value = initial_value(script, table, other, row);
		else if (reads_columns(other) && row)
			field->value = ch_make(other->type, LEVEL_ATOM, "coalesce(%v, %v)", field->value,
								   ch_exact(initial_value(script, table, other, row)));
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
	return column->initial ? initial_value(script, table, column, NULL) : ch_zero(column->type);
}

static ChColumn *
new_column(const char *name, ChSpot spot)
{
	ChColumn *column = palloc0(sizeof(ChColumn));

	ch_check_name(name, spot);
	if (strncmp(name, "_mv_", 4) == 0)
		ch_error(spot, ERRCODE_RESERVED_NAME, "column names that start with _mv_ are reserved");
	column->name = name;
	column->is_collated = true;
	return column;
}

static void
set_type(ChScript *script, const ChTable *table, ChColumn *column, const ChType *type, ChSpot spot)
{
	if ((type->kind == CH_ARRAY ? type->element : type)->kind == CH_NOTHING)
		ch_report(spot, ERRCODE_INVALID_COLUMN_DEFINITION, "Give it a type with CAST.",
				  "column \"%s\" cannot be of type %s", column->name, ch_type_text(type));
	if (type->kind == CH_INTERVAL)
		ch_refuse(spot, "an interval as a column", "Store the number of its units.");
	column->type = ch_create_enum(script, table->database, type, spot);
}

/* The new columns, which may use those that the table has. */
List *
ch_define_columns(ChScript *script, const ChTable *table, List *definitions)
{
	ChTable whole = *table;
	ListCell *cell;

	whole.columns = list_copy(table->columns);
	foreach (cell, definitions)
	{
		ChColumnDef *definition = lfirst(cell);
		ChColumn *column = new_column(definition->name, definition->spot);
		const ChType *type = definition->type ? ch_declared_type(definition->type) : NULL;

		if (ch_find_column(&whole, column->name))
			ch_error(definition->spot, ERRCODE_DUPLICATE_COLUMN, "column \"%s\" already exists",
					 column->name);
		column->initial = definition->initial;
		column->is_materialized = definition->is_materialized;
		if (type)
			set_type(script, table, column,
					 ch_nullable_if(type, type->is_nullable || definition->is_nullable),
					 definition->spot);
		whole.columns = lappend(whole.columns, column);
	}
	for_each_from (cell, whole.columns, list_length(table->columns))
	{
		ChColumn *column = lfirst(cell);

		if (!column->type)
			set_type(script, table, column, initial_value(script, &whole, column, NULL)->type,
					 column->initial->spot);
	}
	return list_copy_tail(whole.columns, list_length(table->columns));
}

/* Columns for a query's result. */
List *
ch_columns_like(ChScript *script, const ChTable *table, List *fields, ChSpot spot)
{
	List *columns = NIL;
	ListCell *cell;

	foreach (cell, fields)
	{
		ChField *field = lfirst(cell);
		ChColumn *column = new_column(field->name, spot);

		if (strcmp(field->name, field->label) != 0)
			ch_error(spot, ERRCODE_DUPLICATE_COLUMN, "column \"%s\" already exists", field->name);
		set_type(script, table, column, field->value->type, spot);
		columns = lappend(columns, column);
	}
	return columns;
}

/* A merge changes columns, and would change a generated one with them. */
static bool
is_generated(ChScript *script, const ChTable *table, ChColumn *column)
{
	return column->is_materialized && reads_columns(column) &&
		   !ch_kind_combines(table->engine_kind) &&
		   !initial_value(script, table, column, NULL)->is_stable;
}

static bool
needs_trigger(ChScript *script, const ChTable *table, ChColumn *column)
{
	return reads_columns(column) && !is_generated(script, table, column);
}

static bool
admits_null(const ChColumn *column)
{
	return column->type->is_nullable || column->type->kind >= CH_STATE;
}

static char *
column_sql(ChScript *script, const ChTable *table, ChColumn *column, bool with_not_null)
{
	const char *name = quote_identifier(column->name);
	const ChType *type = column->type;
	ChValue *initial = ch_default_of(script, table, column);
	List *words = list_make2((char *) name, (char *) ch_column_type_sql(type));

	if ((type->kind == CH_ARRAY ? type->element : type)->kind == CH_STRING)
		words = lappend(words, "COLLATE \"C\"");
	if (with_not_null && !admits_null(column))
		words = lappend(words, "NOT NULL");
	if (initial && (column->initial || !admits_null(column)))
		words = lappend(words,
						(char *) ch_make(type, LEVEL_ATOM, "DEFAULT %a",
										 ch_bare(initial->literal ? initial : ch_storable(initial)))
							->sql);
	if ((column->is_generated = is_generated(script, table, column)))
		words =
			lappend(words, psprintf("GENERATED ALWAYS AS (%s) STORED",
									ch_storable(initial_value(script, table, column, NULL))->sql));
	if (type->kind == CH_STRING && type->size > 0)
		words = lappend(words, psprintf("CHECK (octet_length(%s) <= %d)", name, type->size));
	return sql_join(words, " ");
}

static const char *
trigger_name(const ChColumn *column)
{
	char *name = psprintf("%s_default", column->name);

	return quote_identifier(strlen(name) < NAMEDATALEN ? name : column->name);
}

/* matview_ch.fill_column() takes the column and its value from the WHEN clause. */
static void
emit_trigger(ChScript *script, const ChTable *table, ChColumn *column)
{
	if (column->type->is_nullable && !column->is_materialized)
		ch_refuse(column->initial->spot, "a DEFAULT that reads other columns, on a Nullable column",
				  "Make the column MATERIALIZED, or not Nullable.");
	ch_emit(script,
			"CREATE TRIGGER %s BEFORE INSERT ON %s FOR EACH ROW\n"
			"    WHEN (new.%s IS NULL AND (%s) IS NOT NULL)\n"
			"    EXECUTE FUNCTION matview_ch.fill_column()",
			trigger_name(column), ch_table_sql(table), quote_identifier(column->name),
			ch_exact(initial_value(script, table, column, "new"))->sql);
}

void
ch_emit_table(ChScript *script, ChTable *table, ChSpot spot)
{
	List *columns = NIL;
	ListCell *cell;

	if (!table->engine)
		table->engine = memcpy(palloc(sizeof(ChEngine)), &(ChEngine){spot}, sizeof(ChEngine));
	if (!table->engine->name)
		table->engine->name = "MergeTree";
	table->engine_kind = ch_engine_kind(table->engine);
	foreach (cell, table->columns)
		columns = lappend(columns, column_sql(script, table, lfirst(cell), true));
	ch_emit(script, "CREATE TABLE %s (\n    %s\n)", ch_table_sql(table),
			sql_join(columns, ",\n    "));
	foreach (cell, table->columns)
	{
		if (needs_trigger(script, table, lfirst(cell)))
			emit_trigger(script, table, lfirst(cell));
	}
	ch_emit_engine(script, table, table->engine, true);
	ch_comment_on_table(script, table);
	ch_comment_on_columns(script, table, table->columns, false);
}

/* Clauses that the statement gives replace those of the model. */
static ChEngine *
engine_like(const ChEngine *model, ChEngine *given)
{
	ChEngine *engine = palloc(sizeof(ChEngine));

	if (!model)
		return given;
	*engine = given ? *given : *model;
	if (!engine->name)
	{
		engine->name = model->name;
		engine->args = model->args;
	}
	if (strstr(engine->name, "MergeTree") && !engine->order_by)
	{
		engine->order_by = model->order_by;
		engine->primary_key = engine->primary_key ? engine->primary_key : model->primary_key;
	}
	if (strstr(engine->name, "MergeTree") && !engine->partition_by)
		engine->partition_by = model->partition_by;
	return engine;
}

static void
copy_definition(ChScript *script, ChTable *table, ChTable *model, ChSpot spot)
{
	ChTable *stored = model->target ? model->target : model;
	const ChEngine *engine = ch_engine_clause(script, stored);
	ListCell *cell;

	if (ch_merges(stored) && !engine && !(table->engine && table->engine->name))
		ch_refuse(spot, "copying an engine that set_engine() gave", "Write the ENGINE clause.");
	table->engine = engine_like(engine, table->engine);
	foreach (cell, model->columns)
	{
		const ChColumn *original = lfirst(cell);
		ChColumn *column = new_column(original->name, spot);

		column->initial = original->initial;
		column->is_materialized = original->is_materialized && original->initial;
		set_type(script, table, column, original->type, spot);
		table->columns = lappend(table->columns, column);
	}
}

void
ch_create_table(ChScript *script, const ChStatement *statement)
{
	ChTable *existing = ch_find_table(script, statement->name);
	ChTable *model = NULL;
	ChRows *rows = NULL;
	ChTable *table;

	if (existing && statement->is_optional)
		return;
	if (statement->other)
		model = ch_require_table(script, statement->other);
	ch_make_way(script, statement);
	if (statement->query)
		rows = ch_query(ch_scope_new(script, statement->spot), statement->query);

	table = ch_add_table(script, ch_database_of(script, statement->name), statement->name->name,
						 CH_TABLE);
	table->engine = statement->engine;
	if (statement->columns)
		table->columns = ch_define_columns(script, table, statement->columns);
	else if (model)
		copy_definition(script, table, model, statement->spot);
	else if (rows)
		table->columns = ch_columns_like(script, table, rows->fields, statement->spot);
	ch_emit_table(script, table, statement->spot);
	if (rows && !statement->is_empty)
		ch_emit_insert(script, table, NIL, rows, statement->spot);
	ch_rebind_views(script, table);
}

static ChTable *
require_plain_table(ChScript *script, const ChName *name)
{
	ChTable *table = ch_require_table(script, name);

	if (table->kind != CH_TABLE)
		ch_report(name->spot, ERRCODE_WRONG_OBJECT_TYPE,
				  "Change the columns of a view's TO table, then use MODIFY QUERY.",
				  "\"%s\" is not a table", name->name);
	return table;
}

/* PostgreSQL adds a column last, so any other order is ours to remember. */
static void
place_column(ChTable *table, ChColumn *column, const char *after, ChSpot spot)
{
	int position = after && !*after ? 0 : list_length(table->columns);
	ListCell *cell;

	while (after && *after &&
		   list_nth(table->columns, position - 1) != ch_require_column(table, after, spot))
		position--;
	table->columns = list_insert_nth(table->columns, position, column);
	if (!table->column_order && column == llast(table->columns))
		return;
	table->column_order = NIL;
	foreach (cell, table->columns)
		table->column_order =
			lappend(table->column_order, (char *) ((ChColumn *) lfirst(cell))->name);
}

void
ch_add_column(ChScript *script, const ChStatement *statement)
{
	ChTable *table = require_plain_table(script, statement->name);
	const char *name = ch_table_sql(table);
	ChColumnDef *definition = linitial(statement->columns);
	ChColumn *column;
	bool is_filled;

	if (statement->is_optional && ch_find_column(table, definition->name))
		return;
	ch_release_views(script, table, CH_ADDS_COLUMN, definition->name);
	column = linitial(ch_define_columns(script, table, statement->columns));
	place_column(table, column, statement->word, definition->spot);
	is_filled = needs_trigger(script, table, column);

	ch_emit(script, "ALTER TABLE %s ADD COLUMN %s", name,
			column_sql(script, table, column, !is_filled));
	if (is_filled)
	{
		ch_emit(script, "UPDATE %s SET %s = %s", name, quote_identifier(column->name),
				ch_storable(initial_value(script, table, column, NULL))->sql);
		if (!admits_null(column))
			ch_emit(script, "ALTER TABLE %s ALTER COLUMN %s SET NOT NULL", name,
					quote_identifier(column->name));
		emit_trigger(script, table, column);
	}
	ch_emit_rules(script, table, column);
	if (table->engine || table->column_order)
		ch_comment_on_table(script, table);
	ch_comment_on_columns(script, table, list_make1(column), false);
	ch_rebind_views(script, NULL);
}

static bool
names_column(const ChNode *node, const ChColumn *column)
{
	return node && ch_has_name(ch_names_in(node), column->name);
}

void
ch_drop_column(ChScript *script, const ChStatement *statement)
{
	ChTable *table = require_plain_table(script, statement->name);
	const ChEngine *engine = ch_engine_clause(script, table);
	ChColumnDef *definition = linitial(statement->columns);
	ChColumn *column;

	if (statement->is_optional && !ch_find_column(table, definition->name))
		return;
	column = ch_require_column(table, definition->name, definition->spot);
	if (engine &&
		(names_column(engine->order_by, column) || names_column(engine->primary_key, column) ||
		 names_column(engine->partition_by, column) || names_column(engine->ttl, column)))
		ch_error(definition->spot, ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
				 "cannot drop column \"%s\", which the table's key or TTL uses", column->name);
	if (list_length(table->columns) == 1)
		ch_error(definition->spot, ERRCODE_INVALID_TABLE_DEFINITION, "cannot drop the only column");

	ch_release_views(script, table, CH_CHANGES_COLUMN, column->name);
	if (needs_trigger(script, table, column))
		ch_emit(script, "DROP TRIGGER IF EXISTS %s ON %s", trigger_name(column),
				ch_table_sql(table));
	table->columns = list_delete_ptr(table->columns, column);
	ch_emit_rules(script, table, NULL);
	ch_emit(script, "ALTER TABLE %s DROP COLUMN %s", ch_table_sql(table),
			quote_identifier(column->name));
	if (table->engine)
		ch_comment_on_table(script, table);
	ch_rebind_views(script, NULL);
	ch_drop_enums(script, table->database, list_make1(column));
}
