/*
 * alter_column.c
 *    ADD, MODIFY, RENAME, MATERIALIZE and DROP COLUMN.
 */
#include "postgres.h"

#include "commands/defrem.h"
#include "utils/builtins.h"

#include "dialect/statement/translators.h"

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

/* The column or alias that the statement names; NULL if there is none, and that is allowed. */
static ChColumn *
named_column(const ChTable *table, const ChStatement *statement)
{
	const ChColumnDef *definition = linitial(statement->columns);
	ChColumn *alias = ch_find_alias(table, definition->name);

	if (alias || (statement->is_optional && !ch_find_column(table, definition->name)))
		return alias;
	return ch_require_column(table, definition->name, definition->spot);
}

static void
alter(ChScript *script, const ChTable *table, const ChColumn *column, const char *action)
{
	ch_emit(script, "ALTER TABLE %s ALTER COLUMN %s %s", ch_table_sql(table),
			quote_identifier(column->name), action);
}

static void
fill(ChScript *script, const ChTable *table, const ChColumn *column, ChValue *value)
{
	ch_emit(script, "UPDATE %s SET %s = %s", ch_table_sql(table), quote_identifier(column->name),
			ch_storable(value)->sql);
}

/* After any change.  Translating the aliases checks that they still can be. */
static void
finish(ChScript *script, ChTable *table, ChSpot spot)
{
	ch_table_scope(script, table, spot, true);
	if (table->engine || table->column_order || table->aliases || ch_has_comment(table->relid))
		ch_comment_on_table(script, table);
	ch_rebind_views(script, NULL);
}

/* PostgreSQL keeps its own order of columns, so any other is ours to remember. */
static void
place_column(ChTable *table, ChColumn *column, const char *after, ChSpot spot)
{
	List *before = list_copy(table->columns);
	int position = 0;

	if (after && !column->is_alias && !ch_find_alias(table, after))
	{
		const ChColumn *anchor = *after ? ch_require_column(table, after, spot) : NULL;

		table->columns = list_delete_ptr(table->columns, column);
		foreach_ptr (ChColumn, other, table->columns)
			position = other == anchor ? foreach_current_index(other) + 1 : position;
		table->columns = list_insert_nth(table->columns, position, column);
	}
	if (table->column_order || memcmp(before->elements, table->columns->elements,
									  list_length(before) * sizeof(ListCell)) != 0)
		table->column_order = ch_column_names(table->columns);
}

static void
emit_new_column(ChScript *script, ChTable *table, ChColumn *column)
{
	ChValue *zeros = NULL;

	ch_emit(script, "ALTER TABLE %s ADD COLUMN %s", ch_table_sql(table),
			ch_column_sql(script, table, column, true));
	if (ch_has_trigger(column))
		fill(script, table, column, ch_initial_value(script, table, column, NULL));
	if (ch_has_trigger(column) && !ch_admits_null(column))
		alter(script, table, column, "SET NOT NULL");
	foreach_ptr (const ChColumn, other, table->columns)
		if (other != column && !zeros &&
			(zeros =
				 ch_nested_zeros(column, other->name, ch_read_column(other, table->name, true))))
			fill(script, table, column, zeros);
	ch_emit_triggers(script, table, column);
	ch_emit_rules(script, table, column);
	ch_comment_on_columns(script, table, list_make1(column), false);
}

/* There are several definitions for a Nested column. */
void
ch_add_column(ChScript *script, const ChStatement *statement)
{
	ChTable *table = require_plain_table(script, statement->name);
	const char *after = statement->word;

	foreach_ptr (ChColumnDef, definition, statement->columns)
	{
		ChColumn *column;

		if (statement->is_optional &&
			(ch_find_column(table, definition->name) || ch_find_alias(table, definition->name)))
			continue;
		ch_release_views(script, table, CH_ADDS_COLUMN, definition->name);
		column = linitial(ch_define_columns(script, table, list_make1(definition)));
		place_column(table, column, after, definition->spot);
		after = after ? column->name : NULL;
		if (!column->is_alias)
			emit_new_column(script, table, column);
		finish(script, table, definition->spot);
	}
}

static bool
names_column(const ChNode *node, const ChColumn *column)
{
	return node && ch_has_name(ch_names_in(node), column->name);
}

/* Does it decide which rows merge, or which of them stays? */
bool
ch_is_in_key(ChScript *script, ChTable *table, const ChColumn *column)
{
	const ChEngine *engine = ch_engine_clause(script, table);

	return engine &&
		   (names_column(engine->order_by, column) || names_column(engine->primary_key, column) ||
			names_column(engine->partition_by, column) ||
			((table->engine_kind == ENGINE_REPLACING || ch_collapses(table)) &&
			 ch_has_name(engine->args, column->name)));
}

static bool
is_in_ttl(const ChTable *table, const ChColumn *column)
{
	return table->engine && names_column(table->engine->ttl, column);
}

static void
drop_column(ChScript *script, ChTable *table, ChColumn *column, ChSpot spot)
{
	if (ch_is_in_key(script, table, column) || is_in_ttl(table, column))
		ch_error(spot, ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST,
				 "cannot drop column \"%s\", which the table's key or TTL uses", column->name);
	if (list_length(table->columns) == 1 && !column->is_alias)
		ch_error(spot, ERRCODE_INVALID_TABLE_DEFINITION, "cannot drop the only column");

	ch_release_views(script, table, CH_CHANGES_COLUMN, column->name);
	table->columns = list_delete_ptr(table->columns, column);
	table->aliases = list_delete_ptr(table->aliases, column);
	if (!column->is_alias)
	{
		ch_drop_triggers(script, table, column);
		ch_emit_rules(script, table, NULL);
		ch_emit(script, "ALTER TABLE %s DROP COLUMN %s", ch_table_sql(table),
				quote_identifier(column->name));
	}
	finish(script, table, spot);
	ch_drop_enums(script, table->database, list_make1(column));
}

/* The name of a Nested column stands for all of its arrays. */
void
ch_drop_column(ChScript *script, const ChStatement *statement)
{
	ChTable *table = require_plain_table(script, statement->name);
	const ChColumnDef *definition = linitial(statement->columns);
	const char *prefix = psprintf("%s.", definition->name);
	List *columns = NIL;

	foreach_ptr (ChColumn, column, ch_find_column(table, definition->name) ? NIL : table->columns)
		if (column->type->kind == CH_ARRAY && strncmp(column->name, prefix, strlen(prefix)) == 0)
			columns = lappend(columns, column);
	if (!columns && named_column(table, statement))
		columns = list_make1(named_column(table, statement));
	foreach_ptr (ChColumn, column, columns)
		drop_column(script, table, column, definition->spot);
}

/* The stored values stay.  The column then needs its trigger. */
void
ch_stop_generating(ChScript *script, const ChTable *table, ChColumn *column)
{
	if (!column->is_generated)
		return;
	alter(script, table, column, "DROP EXPRESSION");
	column->is_generated = false;
	ch_comment_on_columns(script, table, list_make1(column), true);
}

/*
 * PostgreSQL lets no column change while an expression reads it.  So this takes
 * away the column's own and those that read it, and returns their columns.
 * What was generated comes back as a trigger, which leaves the stored values alone.
 */
static List *
release_defaults(ChScript *script, const ChTable *table, const ChColumn *changing, bool retypes)
{
	List *released = NIL;

	foreach_ptr (ChColumn, column, table->columns)
	{
		bool is_computed = column->initial && (column->is_generated || ch_has_trigger(column));

		if (column != changing && !(retypes && is_computed &&
									strstr(ch_initial_value(script, table, column, "new")->sql,
										   quote_identifier(changing->name))))
			continue;
		ch_drop_triggers(script, table, column);
		ch_stop_generating(script, table, column);
		released = lappend(released, column);
	}
	return released;
}

/* PostgreSQL names a column's check for the table and the column, as they were then. */
static void
drop_length_check(ChScript *script, const ChTable *table, const ChColumn *column)
{
	ch_emit(script, "ALTER TABLE %s DROP CONSTRAINT %s", ch_table_sql(table),
			quote_identifier(makeObjectName(table->name, column->name, "check")));
}

static void
retype(ChScript *script, ChTable *table, const ChColumn *old, ChColumn *column, ChSpot spot)
{
	ChValue *stored = ch_read_column(old, table->name, true);
	ChValue *value =
		ch_assign(ch_scope_new(script, spot), stored, table, column, column->initial != NULL);
	bool widens = old->type->kind == CH_INT && column->type->kind == CH_INT &&
				  old->type->bits < column->type->bits &&
				  old->type->is_signed <= column->type->is_signed;
	bool is_held = table->is_maintained || ch_merges(table);

	if (strcmp(value->sql, stored->sql) == 0 && !old->needs_cast &&
		strcmp(ch_stored_type_sql(old->type), ch_stored_type_sql(column->type)) == 0)
		return;

	/* A key may only gain room, or rows would blend. */
	if (ch_is_in_key(script, table, column) && column->type->kind != CH_ENUM &&
		!(widens && ch_has_name(ch_engine_clause(script, table)->args, column->name)) &&
		strcmp(ch_type_text(old->type), ch_type_text(column->type)) != 0)
		ch_error(spot, ERRCODE_INVALID_TABLE_DEFINITION,
				 "cannot change the type of column \"%s\", which the table's key uses",
				 column->name);

	/* The definition protects what it names.  Merging first leaves no order of arrival to lose. */
	is_held &= ch_is_in_key(script, table, column) || is_in_ttl(table, column);
	if (is_held)
	{
		ch_emit(script, "SELECT matview_ch.optimize(%s)", ch_table_literal(table));
		ch_emit(script, "SELECT matview_ch.set_engine(%s, 'plain')", ch_table_literal(table));
	}
	else if (column->rule)
	{
		column->rule = NULL;
		ch_emit_rules(script, table, NULL);
	}
	alter(script, table, column,
		  psprintf("TYPE %s USING %s", ch_stored_type_sql(column->type), value->sql));
	if (is_held)
		ch_emit_set_engine(script, table, false);
}

/* `column` becomes `wanted`. */
static void
change_column(ChScript *script, ChTable *table, ChColumn *column, const ChColumn *wanted,
			  ChSpot spot)
{
	bool retypes = wanted->type != column->type;
	bool changes_default = retypes || wanted->initial != column->initial ||
						   wanted->is_materialized != column->is_materialized;
	const char *initial;
	List *released;
	ChColumn old;

	if (!changes_default)
		return;
	ch_merging(script, table);
	ch_release_views(script, table, CH_CHANGES_COLUMN, column->name);
	released = release_defaults(script, table, column, retypes);
	old = *column;
	*column = (ChColumn){old.name,
						 wanted->type,
						 wanted->initial,
						 wanted->is_materialized,
						 .is_ephemeral = wanted->is_ephemeral,
						 .is_collated = true,
						 .rule = old.rule};

	alter(script, table, column, "DROP DEFAULT");
	if (retypes)
	{
		if (ch_check_sql(&old))
			drop_length_check(script, table, column);
		retype(script, table, &old, column, spot);
		if (ch_check_sql(column))
			ch_emit(script, "ALTER TABLE %s ADD %s", ch_table_sql(table), ch_check_sql(column));
		if (ch_admits_null(column) != ch_admits_null(&old))
			alter(script, table, column, ch_admits_null(column) ? "DROP NOT NULL" : "SET NOT NULL");
		if (!ch_is_in_key(script, table, column))
			ch_emit_rules(script, table, column);
	}
	else
	{
		column->is_coarse = old.is_coarse;
		column->needs_cast = old.needs_cast;
	}
	if ((initial = ch_default_sql(script, table, column)))
		alter(script, table, column, psprintf("SET %s", initial));
	foreach_ptr (ChColumn, other, released)
		ch_emit_triggers(script, table, other);
	ch_comment_on_columns(script, table, released, true);
}

void
ch_modify_column(ChScript *script, const ChStatement *statement)
{
	ChTable *table = require_plain_table(script, statement->name);
	const ChColumnDef *definition = linitial(statement->columns);
	const ChType *type = ch_defined_type(definition);
	ChColumn *column = named_column(table, statement);
	ChColumn wanted;
	ChColumn old;

	if (!column)
		return;
	wanted = old = *column;
	if (definition->initial || definition->is_ephemeral || definition->removes_initial)
	{
		if (definition->is_alias != column->is_alias)
			ch_refuse(definition->spot, "changing whether a column is an ALIAS",
					  "Drop it, and add it again.");
		wanted.initial = definition->initial;
		wanted.is_materialized = definition->is_materialized;
		wanted.is_ephemeral = definition->is_ephemeral;
	}
	if (type && (column->is_coarse || column->needs_cast ||
				 strcmp(ch_type_text(type), ch_type_text(column->type)) != 0))
		ch_set_type(script, table, &wanted, ch_widened_for(type, column->type), definition->spot);

	if (column->is_alias)
	{
		ch_release_views(script, table, CH_CHANGES_COLUMN, column->name);
		*column = wanted;
	}
	else
		change_column(script, table, column, &wanted, definition->spot);
	if (statement->word)
		ch_release_views(script, table, CH_ADDS_COLUMN, column->name);
	place_column(table, column, statement->word, definition->spot);
	finish(script, table, definition->spot);
	if (old.type != column->type)
		ch_drop_enums(script, table->database, list_make1(&old));
}

/* A UInt64 column is a bigint, and a string text, until it is to get a value that may not fit. */
void
ch_note_value(ChScript *script, ChTable *table, ChColumn *column, const ChValue *value)
{
	const ChType *held = value->type->element ? value->type->element : value->type;
	MemoryContext outer;
	ChColumn *wanted;

	if (!(held->is_wide || held->kind == CH_BYTES) ||
		ch_type_oid(ch_widened_for(column->type, value->type)) == ch_type_oid(column->type))
		return;
	outer = MemoryContextSwitchTo(script->context);
	wanted = ch_copy(column);
	wanted->type = ch_widened_for(column->type, value->type);
	script->narrow = lappend(script->narrow, list_make3(table, column, wanted));
	MemoryContextSwitchTo(outer);
}

/* Widens the columns that have been noted, and so in turn those that their views write to. */
void
ch_widen_columns(ChScript *script)
{
	MemoryContext outer = MemoryContextSwitchTo(script->context);

	while (script->narrow)
	{
		List *note = llast(script->narrow);
		ChColumn *column = lsecond(note);
		const ChColumn *wanted = lthird(note);

		script->narrow = list_delete_last(script->narrow);
		if (ch_type_oid(column->type) == ch_type_oid(wanted->type))
			continue;
		change_column(script, linitial(note), column, wanted, ch_spot_of(""));
		finish(script, linitial(note), ch_spot_of(""));
	}
	MemoryContextSwitchTo(outer);
}

void
ch_rename_column(ChScript *script, const ChStatement *statement)
{
	ChTable *table = require_plain_table(script, statement->name);
	const ChColumnDef *definition = linitial(statement->columns);
	const char *name = ch_new_column(statement->word, definition->spot)->name;
	ChColumn *column = named_column(table, statement);

	if (!column)
		return;
	if (ch_is_in_key(script, table, column) || column->is_ephemeral)
		ch_error(definition->spot, ERRCODE_INVALID_TABLE_DEFINITION,
				 "cannot rename column \"%s\", which is EPHEMERAL or in the table's key",
				 column->name);
	if (ch_find_column(table, name) || ch_find_alias(table, name))
		ch_error(definition->spot, ERRCODE_DUPLICATE_COLUMN, "column \"%s\" already exists", name);
	ch_release_views(script, table, CH_CHANGES_COLUMN, column->name);
	ch_release_views(script, table, CH_CHANGES_COLUMN, name);
	ch_let_views_break(script);
	if (!column->is_alias)
		ch_emit(script, "ALTER TABLE %s RENAME COLUMN %s TO %s", ch_table_sql(table),
				quote_identifier(column->name), quote_identifier(name));
	column->name = name;
	ch_respell_column(script, table, definition->name, name);
	if (column->rule)
		ch_emit_rules(script, table, column);
	finish(script, table, definition->spot);
}

/* A column that was added has its values already; only a changed MATERIALIZED one may not. */
void
ch_materialize_column(ChScript *script, const ChStatement *statement)
{
	ChTable *table = require_plain_table(script, statement->name);
	ChColumn *column = named_column(table, statement);

	if (column && column->is_materialized && column->initial && !column->is_generated)
		fill(script, table, column, ch_initial_value(script, table, column, NULL));
}

void
ch_clear_column(ChScript *script, const ChStatement *statement)
{
	ChTable *table = require_plain_table(script, statement->name);
	ChColumn *column = named_column(table, statement);

	if (column && (column->is_alias || ch_is_in_key(script, table, column)))
		ch_error(statement->spot, ERRCODE_INVALID_COLUMN_REFERENCE,
				 "cannot clear column \"%s\", which is an ALIAS or in the table's key",
				 column->name);
	if (column && !column->is_generated)
		fill(script, table, column,
			 column->initial ? ch_initial_value(script, table, column, NULL)
							 : ch_zero(column->type));
}
