/*
 * create_view.c
 *    Creating and changing views, and the SYSTEM commands on them.
 */
#include "postgres.h"

#include "base/settings.h"
#include "catalog/part.h"
#include "schedule/clause.h"
#include "utils/builtins.h"
#include "dialect/function/fn_aggregate.h"
#include "dialect/statement/translators.h"
#include "dialect/query/query_settings.h"
#include "miscadmin.h"
#include "commands/comment.h"
#include "catalog/pg_class.h"

/* A block has no index to match, and looking a zone up for each row would slow the writers. */
static ChRows *
translate_view_query(ChScript *script, const ChStatement *statement, ChTableKind kind)
{
	ChScope *scope = ch_scope_new(script, statement->spot);

	scope->keeps_zone = kind == CH_INCREMENTAL_VIEW;
	scope->settings.final = false;
	ch_apply_settings(&scope->settings, statement->settings);
	return ch_query(scope, statement->query);
}

/* Converts each result column to the type of the column with its name, and returns those. */
static List *
match_by_name(ChScript *script, ChRows *rows, const ChTable *target, bool null_is_default,
			  ChSpot spot)
{
	ChScope *scope = ch_scope_new(script, spot);
	List *columns = NIL;
	ListCell *cell;

	foreach (cell, rows->fields)
	{
		ChField *field = lfirst(cell);
		ChColumn *stored = ch_require_column(target, field->name, field->spot);
		ChColumn *column = palloc0(sizeof(ChColumn));

		scope->spot = field->spot;
		if (strcmp(field->name, field->label) != 0)
			ch_error(field->spot, ERRCODE_DUPLICATE_COLUMN, "query has two columns named \"%s\"",
					 field->name);
		ch_rows_replace(rows, field,
						ch_exact(ch_assign(scope, field->value, target, stored, null_is_default)));
		*column = (ChColumn){stored->name, stored->type, .needs_cast = stored->needs_cast};
		columns = lappend(columns, column);
	}
	return columns;
}

/* Then CREATE OR REPLACE can do it, which keeps the grants and the views on this one. */
static bool
has_same_columns(const ChTable *a, const ChTable *b)
{
	ListCell *left;
	ListCell *right;

	forboth (left, a->columns, right, b->columns)
	{
		const ChColumn *x = lfirst(left);
		const ChColumn *y = lfirst(right);

		if (strcmp(x->name, y->name) != 0 ||
			strcmp(ch_type_text(x->type), ch_type_text(y->type)) != 0)
			return false;
	}
	return list_length(a->columns) <= list_length(b->columns);
}

/* A view's columns have the enum types that its query gives them, or else hold text. */
static List *
view_columns(const ChStatement *statement, const ChRows *rows)
{
	List *columns = NIL;
	ListCell *cell;

	foreach (cell, rows->fields)
	{
		ChField *field = lfirst(cell);
		ChColumn *column = palloc0(sizeof(ChColumn));
		ListCell *declared;

		ch_check_name(field->name, statement->spot);
		*column = (ChColumn){field->name, field->value->type};
		foreach (declared, statement->columns)
		{
			ChColumnDef *definition = lfirst(declared);

			if (definition->type && strcmp(definition->name, field->name) == 0 &&
				column->type->kind != CH_ENUM)
				column->type = ch_declared_type(definition->type);
		}
		columns = lappend(columns, column);
	}
	return columns;
}

void
ch_create_view(ChScript *script, const ChStatement *statement)
{
	ChTable *view = ch_find_table(script, statement->name);
	ChTable shape = {.name = statement->name->name, .kind = CH_VIEW};
	ChRows *rows;
	bool replaces;
	ListCell *cell;

	if (view && statement->is_optional)
		return;
	rows = translate_view_query(script, statement, CH_VIEW);
	shape.columns = view_columns(statement, rows);
	foreach (cell, statement->columns)
		ch_require_column(&shape, ((ChColumnDef *) lfirst(cell))->name,
						  ((ChColumnDef *) lfirst(cell))->spot);
	match_by_name(script, rows, &shape, false, statement->spot);
	foreach (cell, rows->fields)
		ch_rows_replace(rows, lfirst(cell), ch_collated(((ChField *) lfirst(cell))->value));

	replaces = view && statement->or_replace && view->query && view->kind == CH_VIEW &&
			   has_same_columns(view, &shape);
	if (!replaces)
	{
		ch_make_way(script, statement);
		view = ch_add_table(script, ch_database_of(script, statement->name), shape.name, CH_VIEW);
	}
	view->columns = shape.columns;
	view->query = ch_qualified_query_text(statement);
	ch_emit(script, "CREATE %sVIEW %s AS\n%s", replaces ? "OR REPLACE " : "", ch_table_sql(view),
			ch_rows_sql(rows));
	ch_comment_on_table(script, view);
	ch_comment_on_columns(script, view, view->columns, false);
}

/* Sets the view's clause, and returns whether it names an upstream that is not there. */
static bool
set_refresh(ChScript *script, ChTable *view, const ChRefresh *refresh)
{
	List *words = *refresh->schedule ? list_make1((char *) refresh->schedule) : NIL;
	List *upstreams = NIL;
	List *settings = NIL;
	bool lacks_upstream = false;
	ListCell *cell;

	foreach (cell, refresh->depends_on)
	{
		ChName *name = lfirst(cell);
		ChTable *upstream = ch_find_table(script, name);

		lacks_upstream |= !upstream || upstream->kind != CH_REFRESHABLE_VIEW;
		upstreams = lappend(upstreams,
							quote_qualified_identifier(ch_database_of(script, name), name->name));
	}
	foreach (cell, refresh->settings)
	{
		ChSetting *setting = lfirst(cell);

		settings =
			lappend(settings, psprintf("%s = %s", quote_identifier(setting->name), setting->value));
		if (strspn(setting->value, "-0123456789") != strlen(setting->value) &&
			pg_strcasecmp(setting->value, "true") != 0 &&
			pg_strcasecmp(setting->value, "false") != 0)
			ch_error(setting->spot, ERRCODE_INVALID_PARAMETER_VALUE,
					 "setting \"%s\" takes an integer", setting->name);
	}
	if (upstreams)
		words = lappend(words, psprintf("DEPENDS ON %s", sql_join(upstreams, ", ")));
	if (settings)
		words = lappend(words, psprintf("SETTINGS %s", sql_join(settings, ", ")));
	if (refresh->append)
		words = lappend(words, (char *) refresh->append);
	view->refresh = clause_text(clause_parse(sql_join(words, " ")));
	return lacks_upstream;
}

/* ClickHouse takes any name after DEPENDS ON, and waits for a view to have it. */
static void
emit_call(ChScript *script, const char *function, List *arguments, bool lacks_upstream)
{
	bool relaxes = lacks_upstream && setting_check_depends_on;

	if (relaxes)
		ch_emit(script, "SET matview_ch.check_depends_on = off");
	ch_emit(script, "SELECT matview_ch.%s(%s)", function, sql_join(arguments, ", "));
	if (relaxes)
		ch_emit(script, "SET matview_ch.check_depends_on = on");
}

static char *
query_argument(ChScript *script, ChTable *view, ChRows *rows, ChSpot spot)
{
	view->columns =
		match_by_name(script, rows, view->target, view->kind == CH_REFRESHABLE_VIEW, spot);
	return psprintf("query => %s", ch_dollar_quote(ch_rows_sql(rows)));
}

static ChTable *
create_inner_table(ChScript *script, const ChStatement *statement, const ChRows *rows)
{
	ChTable *table = ch_add_table(script, ch_database_of(script, statement->name),
								  part_name(statement->name->name, PART_ROWS), CH_TABLE);

	table->engine = statement->engine;
	table->columns = statement->columns
						 ? ch_define_columns(script, table, statement->columns)
						 : ch_columns_like(script, table, rows->fields, statement->spot);
	ch_emit_table(script, table, statement->spot);
	return table;
}

static void
check_options(const ChStatement *statement)
{
	if (statement->other && statement->engine)
		ch_error(statement->engine->spot, ERRCODE_SYNTAX_ERROR,
				 "a view cannot have both TO and ENGINE");
	if (statement->refresh ? statement->populate : statement->is_empty)
		ch_error(statement->spot, ERRCODE_SYNTAX_ERROR, "%s is for views %s REFRESH",
				 statement->populate ? "POPULATE" : "EMPTY",
				 statement->populate ? "without" : "with");
}

void
ch_create_materialized_view(ChScript *script, const ChStatement *statement)
{
	ChTableKind kind = statement->refresh ? CH_REFRESHABLE_VIEW : CH_INCREMENTAL_VIEW;
	ChTable *view = ch_find_table(script, statement->name);
	ChTable *target;
	ChRows *rows;
	List *arguments;
	bool replaces;
	bool lacks_upstream = false;

	if (view && statement->is_optional)
		return;
	check_options(statement);
	target = statement->other ? ch_require_storage(script, statement->other) : NULL;
	replaces = view && statement->or_replace && view->kind == kind && view->target == target;
	if (!replaces)
		ch_make_way(script, statement);
	rows = translate_view_query(script, statement, kind);
	target = target ? target : create_inner_table(script, statement, rows);

	if (!replaces)
		view = ch_add_table(script, ch_database_of(script, statement->name), statement->name->name,
							kind);
	view->target = target;
	view->query = ch_qualified_query_text(statement);
	view->is_detached = false;
	view->detached_sql = NULL;
	arguments =
		list_make2(ch_table_literal(view), psprintf("target => %s", ch_table_literal(target)));
	if (statement->refresh)
	{
		lacks_upstream = set_refresh(script, view, statement->refresh);
		arguments =
			lappend(arguments, psprintf("refresh => %s", quote_literal_cstr(view->refresh)));
		arguments = lappend(arguments, statement->is_empty ? "populate => false" : "wait => false");
	}
	if (statement->populate)
		arguments = lappend(arguments, "populate => true");
	if (replaces)
		arguments = lappend(arguments, "or_replace => true");
	emit_call(script, "create_view",
			  lappend(arguments, query_argument(script, view, rows, statement->spot)),
			  lacks_upstream);
	ch_comment_on_table(script, view);
}

static void
require_refreshable(const ChTable *table, const ChName *name)
{
	if (table->kind != CH_REFRESHABLE_VIEW && !table->refresh)
		ch_error(name->spot, ERRCODE_WRONG_OBJECT_TYPE, "\"%s\" is not a refreshable view",
				 name->name);
}

static void
emit_new_query(ChScript *script, ChTable *view, const ChStatement *statement)
{
	ChRows *rows = translate_view_query(script, statement, view->kind);

	emit_call(
		script, "alter_view",
		list_make2(ch_table_literal(view), query_argument(script, view, rows, statement->spot)),
		false);
}

void
ch_modify_query(ChScript *script, const ChStatement *statement)
{
	ChTable *view = ch_require_table(script, statement->name);

	if (!view->target)
		ch_error(statement->name->spot, ERRCODE_WRONG_OBJECT_TYPE,
				 "\"%s\" is not a materialized view", view->name);
	emit_new_query(script, view, statement);
	view->query = ch_qualified_query_text(statement);
	ch_comment_on_table(script, view);
}

void
ch_modify_refresh(ChScript *script, const ChStatement *statement)
{
	ChTable *view = ch_require_table(script, statement->name);
	bool lacks_upstream;

	require_refreshable(view, statement->name);
	if (clause_parse(view->refresh)->append != (statement->refresh->append != NULL))
		ch_report(statement->refresh->spot, ERRCODE_INVALID_OBJECT_DEFINITION,
				  "Write APPEND exactly if the view has it.",
				  "MODIFY REFRESH cannot add or remove APPEND");
	lacks_upstream = set_refresh(script, view, statement->refresh);
	emit_call(script, "alter_view",
			  list_make2(ch_table_literal(view),
						 psprintf("refresh => %s", quote_literal_cstr(view->refresh))),
			  lacks_upstream);
}

/* The definition will not have the query while the view is detached. */
static void
detach(ChScript *script, ChTable *view)
{
	Definition *def = OidIsValid(view->relid) ? definition_find(view->relid) : NULL;
	Query *query = def ? definition_part_query(def, PART_QUERY) : NULL;

	if (query && script->is_running)
	{
		OwnerContext context;

		/* So that every name is qualified. */
		owner_enter(&context, GetUserId(), list_make1(owner_empty_search_path()));
		view->detached_sql = sql_query_text(query);
		owner_leave(&context);
	}
	emit_call(script, "alter_view", list_make2(ch_table_literal(view), "query => ''"), false);
}

static void
reattach(ChScript *script, ChTable *view)
{
	if (view->detached_sql)
		ch_emit(script, "SELECT matview_ch.alter_view(%s, query => %s)", ch_table_literal(view),
				ch_dollar_quote(view->detached_sql));
	else if (view->query)
		emit_new_query(script, view, ch_parse_query_text(view->query));
	view->detached_sql = NULL;
}

/* DETACH and ATTACH.  What is detached stays in PostgreSQL, but the dialect refuses to use it. */
void
ch_attachment(ChScript *script, const ChStatement *statement)
{
	bool detaches = statement->kind == STATEMENT_DETACH;
	ChTable *table = ch_find_table(script, statement->name);

	if (statement->is_optional &&
		(detaches ? !table || table->is_detached : table && !table->is_detached))
		return;
	if (detaches || !table)
		table = ch_require_table(script, statement->name);
	else if (!table->is_detached)
		ch_error(statement->name->spot, ERRCODE_DUPLICATE_TABLE, "table \"%s\" is not detached",
				 table->name);
	/* The mark would take the place of a user's comment. */
	if (!table->engine && !table->query && !table->is_detached &&
		(!table->target || GetComment(table->relid, RelationRelationId, 0)))
		ch_refuse(statement->name->spot, "detaching what was not created in ClickHouse's dialect",
				  "For a view, use matview_ch.alter_view(view, query => '').");

	if (table->kind == CH_REFRESHABLE_VIEW)
		emit_call(script, detaches ? "stop_view" : "start_view",
				  list_make1(ch_table_literal(table)), false);
	else if (table->kind == CH_INCREMENTAL_VIEW && detaches)
		detach(script, table);
	else if (table->kind == CH_INCREMENTAL_VIEW)
		reattach(script, table);
	table->is_detached = detaches;
	ch_comment_on_table(script, table);
}

void
ch_system(ChScript *script, const ChStatement *statement)
{
	static const struct
	{
		const char *verb;
		const char *function;
		char *option;
	} commands[] = {
		{"REFRESH", "refresh_view", "wait => false"},
		{"WAIT", "wait_view"},
		{"CANCEL", "cancel_view"},
		{"STOP", "stop_view"},
		{"PAUSE", "stop_view", "cancel => false"},
		{"START", "start_view"},
	};
	List *arguments = NIL;
	int i = 0;

	while (strcmp(commands[i].verb, statement->word) != 0)
		i++;
	if (statement->name)
	{
		ChTable *view = ch_require_table(script, statement->name);

		require_refreshable(view, statement->name);
		arguments = list_make1(ch_table_literal(view));
	}
	emit_call(script, commands[i].function,
			  commands[i].option ? lappend(arguments, commands[i].option) : arguments, false);
}
