/*
 * alter_partition.c
 *    DROP, ATTACH and REPLACE PARTITION.
 *
 * A partition is the rows that have one value of PARTITION BY.  ClickHouse moves
 * them without its views noticing, so these statements are not a user's writes:
 * they erase no history, and feed no incremental view.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "dialect/statement/translators.h"

static List *
partition_key(const ChTable *table)
{
	return table->engine ? ch_key_parts(table->engine->partition_by) : NIL;
}

/* The ID is the value itself only for a number or a time; others are hashed. */
static List *
values_of_id(ChScope *scope, List *keys, ChNode *id)
{
	const ChType *type = keys ? ch_expression(scope, linitial(keys))->type : NULL;

	if (!keys && id->kind == NODE_STRING && strcmp(id->text, "all") == 0)
		return NIL;
	if (list_length(keys) != 1 || (!ch_is_integer(type) && !ch_is_time(type)))
		ch_refuse(id->spot, "PARTITION ID of such a key",
				  "Give the value of the PARTITION BY expression.");
	return list_make1(id);
}

/* A condition on the table's rows. */
static const char *
partition_sql(ChScript *script, const ChTable *table, const ChStatement *statement)
{
	ChScope *scope = ch_table_scope(script, table, statement->spot, false);
	List *keys = partition_key(table);
	List *values = ch_key_parts(statement->expr);
	List *conditions = NIL;
	ListCell *key;
	ListCell *value;

	if (!statement->expr)
		return "true";
	scope->spot = statement->expr->spot;
	if (statement->word)
		values = values_of_id(scope, keys, statement->expr);
	if (!table->engine || list_length(keys) != list_length(values))
		ch_error(scope->spot, ERRCODE_INVALID_PARAMETER_VALUE,
				 "table \"%s\" has a PARTITION BY of %d expressions", table->name,
				 list_length(keys));
	forboth (key, keys, value, values)
	{
		ChValue *part = ch_expression(scope, lfirst(key));
		ChValue *wanted = ch_expression(ch_scope_new(script, scope->spot), lfirst(value));

		conditions = lappend(conditions,
							 ch_compare(scope, part, "=", ch_convert(scope, wanted, part->type)));
	}
	return conditions ? ch_chain(&ch_uint8, LEVEL_AND, " AND ", conditions)->sql : "true";
}

void
ch_emit_write(ChScript *script, const char *cause, const ChTable *table, const char *command)
{
	ch_emit(script, "SELECT matview_ch.write_as('%s', %s, %s)", cause, ch_table_literal(table),
			ch_dollar_quote(command));
}

static char *
delete_sql(const ChTable *table, const char *condition)
{
	return psprintf("DELETE FROM %s WHERE %s", ch_table_sql(table), condition);
}

void
ch_drop_partition(ChScript *script, const ChStatement *statement)
{
	ChTable *table = ch_require_storage(script, statement->name);

	ch_emit_write(script, "expiry", table,
				  delete_sql(table, partition_sql(script, table, statement)));
}

void
ch_copy_partition(ChScript *script, const ChStatement *statement)
{
	ChTable *table = ch_require_storage(script, statement->name);
	ChTable *source = ch_require_storage(script, statement->other);
	ChScope *scope = ch_table_scope(script, source, statement->other->spot, false);
	const char *condition = partition_sql(script, table, statement);
	bool is_alike = source != table &&
					list_length(source->columns) == list_length(table->columns) &&
					strcmp(condition, partition_sql(script, source, statement)) == 0;
	List *columns = NIL;
	List *values = NIL;

	foreach_ptr (ChColumn, column, table->columns)
	{
		ChField *field = ch_find_field(scope->fields, NULL, column->name);

		if (column->is_ephemeral)
			continue;
		if (!is_alike || !field ||
			strcmp(ch_type_text(field->value->type), ch_type_text(column->type)) != 0)
			ch_error(
				scope->spot, ERRCODE_DATATYPE_MISMATCH,
				"partition must come from another table with the same columns and PARTITION BY");
		if (column->is_generated)
			continue;
		columns = lappend(columns, column);
		values = lappend(values, ch_assign(scope, field->value, table, column, false));
	}
	if (statement->or_replace)
		ch_emit_write(script, "replacement", table, delete_sql(table, condition));
	ch_emit_write(script, "replacement", table,
				  ch_sql("%s\nSELECT %L FROM %s WHERE %s", ch_insert_head(table, columns), values,
						 ch_table_sql(source), condition));
}
