/*
 * modify.c
 *    Statements that read and change rows.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "utils/builtins.h"
#include "utils/memutils.h"

#include "dialect/query/query_settings.h"
#include "dialect/statement/row_format.h"
#include "dialect/statement/translators.h"

static ChScope *
statement_scope(ChScript *script, const ChStatement *statement)
{
	ChScope *scope = ch_scope_new(script, statement->spot);

	ch_apply_settings(&scope->settings, statement->settings);
	return scope;
}

static ChStep *
emit_query(ChScope *scope, const ChQuery *query)
{
	ChRows *rows = ch_query(scope, query);
	ChStep *step = ch_add_step(scope->script, ch_rows_sql(rows));

	foreach_ptr (const ChField, field, rows->fields)
	{
		ch_check_printable(field->value->type, field->spot);
		ch_add_result(step, field->name, field->value->type);
	}
	return step;
}

void
ch_select(ChScript *script, const ChStatement *statement)
{
	ChScope *scope = statement_scope(script, statement);
	const ChSelect *totalled = statement->totalled ? linitial(statement->totalled) : NULL;

	/* ClickHouse would pass their totals on. */
	if (totalled && (totalled != linitial(statement->query->selects) ||
					 list_length(statement->query->selects) > 1))
		ch_refuse(totalled->spot, "WITH TOTALS in a subquery or a UNION", "Use WITH ROLLUP.");
	emit_query(scope, statement->query);
	scope->gives_totals = true;
	if (totalled && ch_find_format(statement)->layout < LAYOUT_JSON_OBJECT)
		emit_query(scope, statement->query)->is_totals = true;
}

static List *
ordinary_columns(const ChTable *table)
{
	List *columns = NIL;

	foreach_ptr (ChColumn, column, table->columns)
		if (!column->is_materialized && !column->is_ephemeral)
			columns = lappend(columns, column);
	return columns;
}

char *
ch_insert_head(const ChTable *table, List *columns)
{
	return psprintf("INSERT INTO %s (%s)", ch_table_sql(table),
					ch_column_list(columns, quote_identifier));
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
	if (table->kind != CH_VIEW)
		ch_check_order(value, scope->spot);
	if (null_is_default && value->type->is_nullable && !column->type->is_nullable)
		fallback = ch_default_of(scope->script, table, column);
	if (fallback)
		value = ch_make(column->type, LEVEL_ATOM, "coalesce(%v, %v)", ch_exact(value),
						ch_exact(fallback));
	return value;
}

/* Columns go by position.  NIL stands for all but the MATERIALIZED. */
void
ch_emit_insert(ChScript *script, ChTable *table, List *columns, ChRows *rows, ChSpot spot)
{
	ChScope *scope = ch_scope_new(script, spot);
	ListCell *column;
	ListCell *cell;

	columns = columns ? columns : ordinary_columns(table);
	check_count(list_length(rows->fields), columns, spot);
	forboth (cell, rows->fields, column, columns)
		ch_note_value(script, table, lfirst(column), ((ChField *) lfirst(cell))->value);
	ch_widen_columns(script);
	columns = list_concat_copy(columns, ch_pad_nested(table, columns, rows));
	forboth (cell, rows->fields, column, columns)
	{
		ChField *field = lfirst(cell);

		scope->spot = field->spot;
		ch_rows_replace(rows, field,
						ch_given_value(lfirst(column), ch_assign(scope, field->value, table,
																 lfirst(column), true)));
	}
	ch_emit(script, "%s\n%s", ch_insert_head(table, columns), ch_rows_sql(rows));
}

/* In VALUES a number is read from its digits as the column's type, and not by way of a float. */
static void
read_digits_as(ChNode *node, const ChType *type)
{
	if ((node->kind == NODE_FLOAT || node->kind == NODE_INTEGER) && type->kind == CH_DECIMAL)
		node->kind = NODE_STRING;
	else if (node->kind == NODE_CALL && (type->kind == CH_ARRAY || type->kind == CH_MAP) &&
			 strcmp(node->text, type->kind == CH_MAP ? "map" : "array") == 0)
	{
		foreach_ptr (ChNode, arg, node->args)
			read_digits_as(arg, type->element);
	}
	else if (node->kind == NODE_TUPLE && list_length(node->args) == list_length(type->fields))
	{
		foreach_ptr (ChNode, arg, node->args)
			read_digits_as(arg, list_nth(type->fields, foreach_current_index(arg)));
	}
}

static const char *
translate_cell(ChScope *scope, ChNode *node, ChTable *table, ChColumn *column)
{
	const ChType *type = column->type;
	ChValue *value;

	if (node->kind == NODE_NULL && !(type->is_nullable && ch_has_trigger(column)))
		return type->is_nullable ? "NULL" : "DEFAULT";
	if (node->kind == NODE_NAME && pg_strcasecmp(node->text, "DEFAULT") == 0)
		return "DEFAULT";
	read_digits_as(node, type);
	value = ch_expression(scope, node);
	scope->spot = node->spot;
	ch_note_value(scope->script, table, column, value);
	ch_widen_columns(scope->script);
	type = column->type;

	/* Here a whole number counts the ticks of a DateTime64, not seconds. */
	if (node->kind == NODE_INTEGER && type->kind == CH_DATETIME && type->scale > 0)
		value = ch_make(ch_decimal_type(38, type->scale), LEVEL_PRODUCT, "%l * 1e-%d", value,
						type->scale);
	value = ch_convert(scope, value, type);
	return (value->literal && !column->is_coarse
				? ch_bare(value)
				: ch_given_value(column, ch_assign(scope, value, table, column, true)))
		->sql;
}

static const char *
padding_sql(ChScope *scope, const ChColumn *column, List *given, const ChNode *row)
{
	foreach_ptr (const ChColumn, other, given)
	{
		ChNode *node = ch_arg(row, foreach_current_index(other));

		if (node->kind == NODE_CALL && ch_nested_zeros(column, other->name, ch_zero(other->type)))
			return ch_nested_zeros(column, other->name,
								   ch_convert(scope, ch_expression(scope, node), other->type))
				->sql;
	}
	return "DEFAULT";
}

static void
insert_values(ChScope *scope, ChTable *table, List *columns, List *rows)
{
	MemoryContext row_context =
		AllocSetContextCreate(CurrentMemoryContext, "matview_ch row", ALLOCSET_DEFAULT_SIZES);
	ChRows shape = {0};
	List *padded;
	StringInfoData sql;

	foreach_ptr (ChColumn, stored, columns)
		ch_rows_add(&shape, stored->name, ch_zero(stored->type));
	padded = ch_pad_nested(table, columns, &shape);
	initStringInfo(&sql);
	foreach_ptr (ChNode, tuple, rows)
	{
		MemoryContext outer = MemoryContextSwitchTo(row_context);
		ListCell *cell;
		ListCell *column;

		check_count(list_length(tuple->args), columns, tuple->spot);
		appendStringInfoString(&sql, sql.len ? ",\n    (" : "\n    (");
		forboth (cell, tuple->args, column, columns)
		{
			appendStringInfoString(&sql,
								   translate_cell(scope, lfirst(cell), table, lfirst(column)));
			appendStringInfoString(&sql, lnext(columns, column) ? ", " : "");
		}
		foreach_ptr (ChColumn, column, padded)
			appendStringInfo(&sql, ", %s", padding_sql(scope, column, columns, tuple));
		appendStringInfoChar(&sql, ')');
		MemoryContextSwitchTo(outer);
		MemoryContextReset(row_context);
	}
	MemoryContextDelete(row_context);
	ch_emit(scope->script, "%s VALUES%s", ch_insert_head(table, list_concat_copy(columns, padded)),
			sql.data);
}

void
ch_insert(ChScript *script, const ChStatement *statement)
{
	ChTable *named = ch_stands_for(script, ch_require_table(script, statement->name));
	ChTable *table = ch_require_storage(script, statement->name);
	ChScope *scope = statement_scope(script, statement);
	List *columns = NIL;
	List *rows;

	foreach_ptr (ChColumnDef, given, statement->columns)
	{
		ChColumn *column = ch_require_column(table, given->name, given->spot);

		if (column->is_materialized || list_member_ptr(columns, column))
			ch_error(given->spot, ERRCODE_INVALID_COLUMN_REFERENCE, "column \"%s\" is %s",
					 column->name,
					 column->is_materialized ? "MATERIALIZED, and takes no value" : "named twice");
		columns = lappend(columns, column);
	}
	foreach_ptr (ChColumn, stored, statement->columns ? NIL : ordinary_columns(named))
		columns = lappend(columns, ch_require_column(table, stored->name, statement->spot));

	if (statement->query)
		ch_emit_insert(script, table, columns, ch_query(scope, statement->query), statement->spot);
	else if (statement->rows)
		insert_values(scope, table, columns, statement->rows);
	else if ((rows = ch_read_rows(statement, table, columns)))
		insert_values(scope, table, columns, rows);
}

/* The table, with the address of each row. */
static char *
addressed_rows_sql(const ChTable *table)
{
	return psprintf("(SELECT *, tableoid AS _mv_table, ctid AS _mv_row FROM %s) AS %s",
					ch_table_sql(table), quote_identifier(table->name));
}

/* Deletes those of these rows that lack _mv_stays.  Views do not notice, as they do not a merge. */
static void
delete_the_rest(ChScript *script, const ChTable *table, const char *query)
{
	ch_emit_write(
		script, "replacement", table,
		psprintf(
			"DELETE FROM %s WHERE (tableoid, ctid) IN (SELECT _mv_table, _mv_row FROM (%s) AS q WHERE NOT _mv_stays)",
			ch_table_sql(table), query));
}

static void
collapse(ChScript *script, const ChTable *table)
{
	delete_the_rest(script, table,
					ch_collapsed_sql(script, table, addressed_rows_sql(table), true));
}

void
ch_update(ChScript *script, const ChStatement *statement)
{
	ChTable *table = ch_require_storage(script, statement->name);
	ChScope *scope = ch_table_scope(script, table, statement->expr->spot, false);
	List *assignments = NIL;

	foreach_ptr (const ChColumnDef, given, statement->columns)
	{
		ChColumn *column = ch_require_column(table, given->name, given->spot);
		bool is_fixed = column->is_materialized || ch_is_in_key(script, table, column);

		/* Only a generated column would follow. */
		foreach_ptr (ChColumn, stored, table->columns)
			is_fixed |= stored->is_materialized && ch_has_trigger(stored) &&
						strstr(ch_initial_value(script, table, stored, NULL)->sql,
							   quote_identifier(column->name));
		if (is_fixed)
			ch_error(
				given->spot, ERRCODE_INVALID_COLUMN_REFERENCE,
				"cannot update column \"%s\", which is in the key, MATERIALIZED, or read by such a column",
				column->name);
		assignments = lappend(
			assignments,
			psprintf(
				"%s = %s", quote_identifier(column->name),
				ch_assign(scope, ch_expression(scope, given->initial), table, column, false)->sql));
	}
	scope->is_filtering = true;
	ch_emit(script, "UPDATE %s SET %s WHERE %s", ch_table_sql(table), sql_join(assignments, ", "),
			ch_condition(scope, ch_expression(scope, statement->expr))->sql);
}

void
ch_delete(ChScript *script, const ChStatement *statement)
{
	ChTable *table = ch_require_storage(script, statement->name);
	ChScope *scope = ch_table_scope(script, table, statement->expr->spot, false);

	/* Or the row that a deleted one hid would take its place. */
	if (ch_keeps_one_row(table))
		collapse(script, table);
	else if (ch_is_always_final(table))
		ch_emit(script, "SELECT matview_ch.optimize(%s)", ch_table_literal(table));
	scope->is_filtering = true;
	ch_emit(script, "DELETE FROM %s WHERE %s", ch_table_sql(table),
			ch_condition(scope, ch_expression(scope, statement->expr))->sql);
}

/* A Distributed table has no rows of its own to lose. */
void
ch_truncate(ChScript *script, const ChStatement *statement)
{
	const ChTable *table = ch_find_table(script, statement->name);

	if (table ? !ch_local_name(table) : !statement->is_optional)
		ch_emit(script, "TRUNCATE %s", ch_table_sql(ch_require_storage(script, statement->name)));
}

/* A table with no merges and no TTL has no engine of ours, and nothing to do. */
void
ch_optimize(ChScript *script, const ChStatement *statement)
{
	ChTable *table = ch_stands_for(script, ch_require_table(script, statement->name));
	const char *sql;

	table = table->target ? table->target : table;
	if (ch_merges(table) || table->is_maintained)
		ch_emit(script, "SELECT matview_ch.optimize(%s)", ch_table_literal(table));
	else
		ch_require_storage(script, statement->name);
	if (ch_collapses(table))
		collapse(script, table);
	if ((sql = ch_checked_columns_sql(script, table)))
		ch_emit(script, "SELECT count(q.*) FROM (SELECT %s FROM %s) AS q", sql,
				ch_table_sql(table));
	if (statement->deduplicates)
		delete_the_rest(
			script, table,
			psprintf("SELECT *, row_number() OVER (PARTITION BY %s) = 1 AS _mv_stays FROM %s",
					 ch_column_list(table->columns, quote_identifier), addressed_rows_sql(table)));
	if (statement->cleans_up && !ch_merging(script, table)->is_deleted)
		ch_error(statement->spot, ERRCODE_INVALID_TABLE_DEFINITION,
				 "CLEANUP needs a ReplacingMergeTree with is_deleted");

	/* A row that is alone in its key hides no other. */
	if (statement->cleans_up)
		ch_emit(
			script,
			"DELETE FROM %1$s WHERE %2$s::integer <> 0 AND ROW(%3$s) IN (SELECT %3$s FROM %1$s GROUP BY %3$s HAVING count(*) = 1)",
			ch_table_sql(table), quote_identifier(table->merging->is_deleted),
			ch_keys_sql(table->merging->keys));
}
