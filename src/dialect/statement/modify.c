/*
 * modify.c
 *    Statements that read and change rows.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "dialect/statement/translators.h"
#include "dialect/query/query_settings.h"

static ChScope *
statement_scope(ChScript *script, const ChStatement *statement)
{
	ChScope *scope = ch_scope_new(script, statement->spot);

	ch_apply_settings(&scope->settings, statement->settings);
	return scope;
}

void
ch_select(ChScript *script, const ChStatement *statement)
{
	ChRows *rows = ch_query(statement_scope(script, statement), statement->query);
	List *types = NIL;
	ListCell *cell;

	foreach (cell, rows->fields)
		types = lappend(types, (ChType *) ((ChField *) lfirst(cell))->value->type);
	ch_emit(script, "%s", ch_rows_sql(rows))->result = types;
}

static List *
ordinary_columns(const ChTable *table)
{
	List *columns = NIL;
	ListCell *cell;

	foreach (cell, table->columns)
	{
		if (!((ChColumn *) lfirst(cell))->is_materialized)
			columns = lappend(columns, lfirst(cell));
	}
	return columns;
}

char *
ch_insert_head(const ChTable *table, List *columns)
{
	List *names = NIL;
	ListCell *cell;

	foreach (cell, columns)
		names = lappend(names, (char *) quote_identifier(((ChColumn *) lfirst(cell))->name));
	return psprintf("INSERT INTO %s (%s)", ch_table_sql(table), sql_join(names, ", "));
}

static void
check_count(int count, List *columns, ChSpot spot)
{
	if (count != list_length(columns))
		ch_error(spot, ERRCODE_SYNTAX_ERROR, "INSERT has %d values for %d columns", count,
				 list_length(columns));
}

/* With `null_is_default`, a NULL that the column cannot hold becomes its default. */
ChValue *
ch_assign(ChScope *scope, ChValue *value, const ChTable *table, ChColumn *column,
		  bool null_is_default)
{
	ChValue *fallback = NULL;

	value = ch_storable(ch_convert(scope, value, column->type));
	if (null_is_default && value->type->is_nullable && !column->type->is_nullable)
		fallback = ch_default_of(scope->script, table, column);
	if (fallback)
		value = ch_make(column->type, LEVEL_ATOM, "coalesce(%v, %v)", ch_exact(value),
						ch_exact(fallback));
	return value;
}

/* Columns go by position.  NIL stands for all but the MATERIALIZED. */
void
ch_emit_insert(ChScript *script, const ChTable *table, List *columns, ChRows *rows, ChSpot spot)
{
	ChScope *scope = ch_scope_new(script, spot);
	ListCell *column;
	ListCell *cell;

	columns = columns ? columns : ordinary_columns(table);
	check_count(list_length(rows->fields), columns, spot);
	forboth (cell, rows->fields, column, columns)
	{
		ChField *field = lfirst(cell);

		scope->spot = field->spot;
		ch_rows_replace(rows, field, ch_assign(scope, field->value, table, lfirst(column), true));
	}
	ch_emit(script, "%s\n%s", ch_insert_head(table, columns), ch_rows_sql(rows));
}

/* In VALUES a number is read from its digits as the column's type, and not by way of a float. */
static void
read_digits_as(ChNode *node, const ChType *type)
{
	ListCell *cell;

	if ((node->kind == NODE_FLOAT || node->kind == NODE_INTEGER) && type->kind == CH_DECIMAL)
		node->kind = NODE_STRING;
	else if (node->kind == NODE_CALL && (type->kind == CH_ARRAY || type->kind == CH_MAP) &&
			 strcmp(node->text, type->kind == CH_MAP ? "map" : "array") == 0)
	{
		foreach (cell, node->args)
			read_digits_as(lfirst(cell), type->element);
	}
}

static const char *
translate_cell(ChScope *scope, ChNode *node, const ChTable *table, ChColumn *column)
{
	const ChType *type = column->type;
	ChValue *value;

	if (node->kind == NODE_NULL)
		return type->is_nullable ? "NULL" : "DEFAULT";
	if (node->kind == NODE_NAME && pg_strcasecmp(node->text, "DEFAULT") == 0)
		return "DEFAULT";
	read_digits_as(node, type);
	value = ch_expression(scope, node);
	scope->spot = node->spot;

	/* Here a whole number counts the ticks of a DateTime64, not seconds. */
	if (node->kind == NODE_INTEGER && type->kind == CH_DATETIME && type->scale > 0)
		value = ch_make(ch_decimal_type(38, type->scale), LEVEL_PRODUCT, "%l * 1e-%d", value,
						type->scale);
	value = ch_convert(scope, value, type);
	return (value->literal && !column->is_coarse ? ch_bare(value)
												 : ch_assign(scope, value, table, column, true))
		->sql;
}

static void
insert_values(ChScope *scope, const ChTable *table, List *columns, List *rows)
{
	MemoryContext row_context =
		AllocSetContextCreate(CurrentMemoryContext, "matview_ch row", ALLOCSET_DEFAULT_SIZES);
	StringInfoData sql;
	ListCell *row;

	initStringInfo(&sql);
	foreach (row, rows)
	{
		ChNode *tuple = lfirst(row);
		MemoryContext outer = MemoryContextSwitchTo(row_context);
		ListCell *cell;
		ListCell *column;

		check_count(list_length(tuple->args), columns, tuple->spot);
		appendStringInfoString(&sql, sql.len ? ",\n    (" : "\n    (");
		forboth (cell, tuple->args, column, columns)
		{
			appendStringInfoString(&sql,
								   translate_cell(scope, lfirst(cell), table, lfirst(column)));
			appendStringInfoString(&sql, lnext(columns, column) ? ", " : ")");
		}
		MemoryContextSwitchTo(outer);
		MemoryContextReset(row_context);
	}
	MemoryContextDelete(row_context);
	ch_emit(scope->script, "%s VALUES%s", ch_insert_head(table, columns), sql.data);
}

void
ch_insert(ChScript *script, const ChStatement *statement)
{
	ChTable *named = ch_require_table(script, statement->name);
	ChTable *table = ch_require_storage(script, statement->name);
	ChScope *scope = statement_scope(script, statement);
	List *columns = NIL;
	ListCell *cell;

	foreach (cell, statement->columns)
	{
		ChColumnDef *given = lfirst(cell);
		ChColumn *column = ch_require_column(table, given->name, given->spot);

		if (column->is_materialized || list_member_ptr(columns, column))
			ch_error(given->spot, ERRCODE_INVALID_COLUMN_REFERENCE, "column \"%s\" is %s",
					 column->name,
					 column->is_materialized ? "MATERIALIZED, and takes no value" : "named twice");
		columns = lappend(columns, column);
	}
	foreach (cell, statement->columns ? NIL : ordinary_columns(named))
		columns = lappend(
			columns, ch_require_column(table, ((ChColumn *) lfirst(cell))->name, statement->spot));

	if (statement->query)
		ch_emit_insert(script, table, columns, ch_query(scope, statement->query), statement->spot);
	else
		insert_values(scope, table, columns, statement->rows);
}

void
ch_delete(ChScript *script, const ChStatement *statement)
{
	ChTable *table = ch_require_storage(script, statement->name);
	ChScope *scope = ch_table_scope(script, table, statement->expr->spot, false);

	scope->is_filtering = true;
	ch_emit(script, "DELETE FROM %s WHERE %s", ch_table_sql(table),
			ch_condition(scope, ch_expression(scope, statement->expr))->sql);
}

void
ch_truncate(ChScript *script, const ChStatement *statement)
{
	if (!statement->is_optional || ch_find_table(script, statement->name))
		ch_emit(script, "TRUNCATE %s", ch_table_sql(ch_require_storage(script, statement->name)));
}

/* A table with no merges and no TTL has no engine of ours, and nothing to do. */
void
ch_optimize(ChScript *script, const ChStatement *statement)
{
	ChTable *table = ch_require_table(script, statement->name);

	table = table->target ? table->target : table;
	if (ch_merges(table) || table->is_maintained)
		ch_emit(script, "SELECT matview_ch.optimize(%s)", ch_table_literal(table));
	else
		ch_require_storage(script, statement->name);
}
