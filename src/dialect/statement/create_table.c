/*
 * create_table.c
 *    CREATE TABLE.
 */
#include "postgres.h"

#include "catalog/pg_constraint.h"
#include "utils/builtins.h"

#include "dialect/statement/translators.h"

void
ch_emit_table(ChScript *script, ChTable *table, ChSpot spot)
{
	List *columns = NIL;

	if (!table->engine)
		table->engine = ch_copy(&(ChEngine){spot});
	if (!table->engine->name)
		table->engine->name = "MergeTree";
	table->engine->uses_nulls |= script->settings.join_use_nulls;
	table->engine_kind = ch_engine_kind(table->engine);
	foreach_ptr (ChColumn, column, table->columns)
		columns = lappend(columns, ch_column_sql(script, table, column, false));
	ch_emit(script, "CREATE TABLE %s (\n    %s\n)", ch_table_sql(table),
			sql_join(columns, ",\n    "));
	foreach_ptr (ChColumn, column, table->columns)
		ch_emit_triggers(script, table, column);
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
	const ChEngine *engine = ch_stands_in(stored) ? NULL : ch_engine_clause(script, stored);

	if (ch_merges(stored) && !engine && !(table->engine && table->engine->name))
		ch_refuse(spot, "copying an engine that set_engine() gave", "Write the ENGINE clause.");
	table->engine = engine_like(engine, table->engine);
	foreach_ptr (const ChColumn, original, model->columns)
	{
		ChColumn *column = ch_new_column(original->name, spot);

		if (ch_stands_in(model) && strcmp(column->name, CH_TABLE_COLUMN) == 0)
			continue;
		column->initial = original->initial;
		column->is_materialized = original->is_materialized && original->initial;
		column->is_ephemeral = original->is_ephemeral;
		ch_set_type(script, table, column, original->type, spot);
		table->columns = lappend(table->columns, column);
	}
	table->aliases = list_copy(model->aliases);
}

/* A NULL fails ClickHouse's check. */
static void
add_constraints(ChScript *script, const ChTable *table, List *checks, const char *option)
{
	foreach_ptr (ChNode, check, checks)
	{
		ChScope *scope = ch_table_scope(script, table, check->spot, true);

		ch_check_name(check->alias, check->spot);
		ch_emit(script, "ALTER TABLE %s ADD CONSTRAINT %s CHECK ((%s) IS TRUE)%s",
				ch_table_sql(table), quote_identifier(check->alias),
				ch_condition(scope, ch_expression(scope, check))->sql, option);
	}
}

/* As in ClickHouse, the rows that are there are not checked. */
void
ch_add_constraint(ChScript *script, const ChStatement *statement)
{
	const ChTable *table = ch_require_storage(script, statement->name);

	if (!statement->is_optional ||
		!OidIsValid(get_relation_constraint_oid(
			table->relid, ((ChNode *) linitial(statement->constraints))->alias, true)))
		add_constraints(script, table, statement->constraints, " NOT VALID");
}

void
ch_drop_constraint(ChScript *script, const ChStatement *statement)
{
	ch_emit(script, "ALTER TABLE %s DROP CONSTRAINT %s%s",
			ch_table_sql(ch_require_storage(script, statement->name)),
			statement->is_optional ? "IF EXISTS " : "",
			quote_identifier(((ChColumnDef *) linitial(statement->columns))->name));
}

void
ch_create_table(ChScript *script, const ChStatement *statement)
{
	ChTable *existing = ch_find_table(script, statement->name);
	ChTable *model = NULL;
	ChRows *rows = NULL;
	ChTable *table;
	bool stands_in;

	if (existing && statement->is_optional)
		return;
	if (statement->other)
		model = ch_stands_for(script, ch_require_table(script, statement->other));
	stands_in = statement->engine && statement->engine->name &&
				ch_find_engine(statement->engine)->name_argument > 0;
	if (stands_in ? statement->query != NULL : !statement->columns && !model && !statement->query)
		ch_error(statement->name->spot, ERRCODE_SYNTAX_ERROR,
				 "table \"%s\" needs a list of columns", statement->name->name);
	ch_make_way(script, statement);
	if (statement->query)
		rows = ch_query(ch_scope_new(script, statement->spot), statement->query);

	table = ch_add_table(script, ch_database_of(script, statement->name), statement->name->name,
						 stands_in ? CH_VIEW : CH_TABLE);
	table->engine = statement->engine;
	if (statement->columns)
		ch_define_columns(script, table, statement->columns);
	else if (model)
		copy_definition(script, table, model, statement->spot);
	else if (rows)
		table->columns = ch_columns_like(script, table, rows->fields, statement->spot);
	if (stands_in)
		ch_emit_stand_in(script, table);
	else
		ch_emit_table(script, table, statement->spot);
	if (ch_is_join(table->engine))
		ch_emit_dictionary_function(script, table);
	add_constraints(script, table, stands_in ? NIL : statement->constraints, "");
	if (rows && !statement->is_empty)
		ch_emit_insert(script, table, NIL, rows, statement->spot);
	ch_rebind_views(script, table);
}
