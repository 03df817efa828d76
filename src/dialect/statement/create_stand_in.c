/*
 * create_stand_in.c
 *    Dictionaries, and tables whose engine is Distributed, Buffer, Merge or Dictionary.
 *
 * Each is a view with the columns that it declares, and a query that we write for
 * it in ClickHouse's SQL.  So it follows its tables as any view does, and like
 * ClickHouse's can be made before them.
 */
#include "postgres.h"

#include "dialect/statement/translators.h"
#include "dialect/type/zone.h"

static void
emit_view(ChScript *script, ChTable *view, const char *query)
{
	ChStatement *statement = ch_parse_query_text(query);
	bool can_translate = ch_has_all_tables(script, statement);
	ChScope *scope = ch_scope_new(script, view->engine->spot);
	List *fields;

	scope->view = ch_table_sql(view);
	fields = can_translate ? ch_query(scope, statement->query)->fields : NIL;
	if (!view->columns)
		view->columns = ch_columns_like(script, view, fields, scope->spot);
	if (!view->columns || ch_find_column(view, "_nothing"))
		ch_error(scope->spot, ERRCODE_UNDEFINED_TABLE,
				 "there is no table to take the columns from");
	foreach_ptr (ChField, field, fields)
	{
		ChColumn *column = ch_find_column(view, field->name);

		if (column)
			column->type = ch_widened_for(column->type, field->value->type);
		else if (strcmp(field->name, CH_TABLE_COLUMN) == 0)
			view->columns = list_concat(
				view->columns, ch_columns_like(script, view, list_make1(field), scope->spot));
	}
	view->query = ch_qualified_query_text(statement);
	view->zone = ch_zone_name(NULL);

	ch_emit_failing_view(script, view);
	ch_comment_on_columns(script, view, view->columns, false);
	if (can_translate)
		ch_retranslate(script, view, false);
	else
		ch_comment_on_table(script, view);
}

static char *
name_text(ChScript *script, const ChName *name)
{
	return psprintf("%s.%s", ch_readable_name(ch_database_of(script, name)),
					ch_readable_name(name->name));
}

/* A star if the view declares the very columns of the local table, or that is yet to come. */
static char *
local_columns_text(const ChTable *view, const ChTable *local)
{
	bool is_same = local && list_length(view->columns) == list_length(local->columns);

	foreach_ptr (const ChColumn, column, local ? view->columns : NIL)
	{
		const ChColumn *stored = ch_require_column(local, column->name, view->engine->spot);

		if (column->initial &&
			!(stored->initial && ch_spots_read_alike(column->initial->spot, stored->initial->spot)))
			ch_refuse(column->initial->spot, "a default that the local table lacks", NULL);
		is_same &= list_nth(local->columns, Min(foreach_current_index(column),
												list_length(local->columns) - 1)) == stored;
	}
	return is_same || !local || !view->columns ? "*" : ch_column_list(view->columns, ch_quote_name);
}

/*
 * For CREATE TABLE.  The view has its engine, and its columns unless it is to take those
 * of its tables.
 */
void
ch_emit_stand_in(ChScript *script, ChTable *view)
{
	ChEngine *engine = view->engine;
	int position = ch_find_engine(engine)->name_argument - 1;
	const char *name =
		position < list_length(engine->args) ? ch_name_argument(ch_arg(engine, position)) : NULL;
	const char *database =
		name && position > 0 ? ch_name_argument(ch_arg(engine, position - 1)) : NULL;
	ChName *table;

	if (!name)
		ch_error(engine->spot, ERRCODE_INVALID_TABLE_DEFINITION,
				 "engine %s needs the name of a table", engine->name);
	table = position == 0 ? ch_dictionary_name(ch_arg(engine, 0))
						  : ch_make_name(database, name, engine->spot);
	view->engine = ch_copy(&(ChEngine){engine->spot, engine->name, engine->args});
	view->aliases = NIL;
	if (strcmp(engine->name, "Merge") == 0)
		emit_view(script, view,
				  psprintf("SELECT *, " CH_TABLE_COLUMN " FROM merge(%s, %s)",
						   ch_quote_string(ch_database_of(script, table)), ch_quote_string(name)));
	else if (ch_find_table(script, table) == view)
		ch_error(engine->spot, ERRCODE_INVALID_TABLE_DEFINITION,
				 "table \"%s\" cannot stand for itself", view->name);
	else
		emit_view(script, view,
				  psprintf("SELECT %s FROM %s",
						   local_columns_text(view, ch_find_table(script, table)),
						   name_text(script, table)));
}

/* Migrations change the columns of a Distributed table along with those of its local one. */
bool
ch_ignores_alter(ChScript *script, const ChStatement *statement)
{
	const ChTable *table =
		statement->kind >= STATEMENT_ADD_COLUMN && statement->kind <= STATEMENT_RENAME_COLUMN
			? ch_find_table(script, statement->name)
			: NULL;

	return table && ch_local_name(table) && ch_parse_query_text(table->query)->has_star;
}

/* Of several rows of a key in a table that merges, FINAL gives the one that will stay. */
static char *
table_query(ChScript *script, const ChStatement *statement)
{
	List *items = NIL;

	foreach_ptr (const ChColumnDef, column, statement->columns)
	{
		const ChNode *expr = column->expression;

		items = lappend(items, expr ? psprintf("%s AS %s",
											   expr->kind == NODE_STRING ? expr->text
																		 : ch_spot_text(expr->spot),
											   ch_quote_name(column->name))
									: (char *) ch_quote_name(column->name));
	}
	return psprintf("SELECT %s FROM %s FINAL%s%s", sql_join(items, ", "),
					name_text(script, statement->other), statement->expr ? " WHERE " : "",
					statement->expr ? ch_spot_text(statement->expr->spot) : "");
}

/*
 * A NULL end of a range is open.  ClickHouse makes it the type's limit, and so do we if
 * that is plain.
 */
static char *
open_ends_text(List *ends)
{
	List *items = NIL;

	foreach_ptr (ChColumn, end, ends)
	{
		const ChType *type = end->type;

		if ((type->kind != CH_INT || type->is_wide) &&
			!(ch_is_time(type) && type->bits == (type->kind == CH_DATE ? 16 : 32)))
			end->type = ch_nullable_if(type, true);
		else
			items = lappend(
				items,
				psprintf("ifNull(CAST(%1$s AS Nullable(%3$s)), CAST(%2$lld AS %3$s)) AS %1$s",
						 ch_quote_name(end->name),
						 (long long) (end == linitial(ends) ? ch_int_min(type) : ch_int_max(type)),
						 ch_type_text(ch_nullable_if(ch_undecorated(type), false))));
	}
	return items ? psprintf(" REPLACE (%s)", sql_join(items, ", ")) : "";
}

/* A dictionary has one row for each key and range. */
static char *
source_query(ChScript *script, const ChStatement *statement, ChTable *view)
{
	List *sought = ch_dictionary_keys(view);
	int nkeys = list_length(ch_key_parts(view->engine->order_by));
	const char *open_ends = open_ends_text(list_copy_tail(sought, nkeys));

	/* ClickHouse's order of columns: the range comes after a key that is one number, else first. */
	if (nkeys > 1 || ((ChColumn *) linitial(sought))->type->kind != CH_INT)
		sought =
			list_concat(list_copy_tail(sought, nkeys), list_truncate(list_copy(sought), nkeys));
	view->columns = list_concat_unique_ptr(list_copy(sought), view->columns);

	/* LIMIT BY would keep a search for a network from the source's index. */
	return psprintf(ch_has_networks(view) ? "SELECT *%s FROM (%s\n)"
										  : "SELECT *%s FROM (%s\n) LIMIT 1 BY %s",
					open_ends, statement->word ? statement->word : table_query(script, statement),
					ch_column_list(sought, ch_quote_name));
}

void
ch_create_dictionary(ChScript *script, const ChStatement *statement)
{
	ChTable *view;

	if (statement->is_optional && ch_find_table(script, statement->name))
		return;
	ch_make_way(script, statement);
	view = ch_add_table(script, ch_database_of(script, statement->name), statement->name->name,
						CH_VIEW);
	if (statement->other && !statement->other->database)
		statement->other->database = view->database;
	if (statement->other && ch_find_table(script, statement->other) == view)
		ch_error(statement->other->spot, ERRCODE_INVALID_TABLE_DEFINITION,
				 "dictionary \"%s\" cannot be its own source", view->name);
	view->engine = statement->engine;
	ch_define_columns(script, view, statement->columns);
	emit_view(script, view, source_query(script, statement, view));
	ch_emit_dictionary_function(script, view);
	ch_rebind_views(script, view);
}
