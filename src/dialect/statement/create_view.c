/*
 * create_view.c
 *    Creating views, and changing their queries and schedules.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "base/settings.h"
#include "definition/part.h"
#include "dialect/function/fn_aggregate.h"
#include "dialect/query/query_settings.h"
#include "dialect/statement/translators.h"
#include "dialect/type/zone.h"
#include "schedule/clause.h"

static ChSettings
view_settings(const ChScript *script, const ChStatement *statement)
{
	ChSettings settings = script->settings;

	settings.final = false;
	ch_apply_settings(&settings, statement->settings);
	return settings;
}

/* A block has no index to match, and looking a zone up for each row would slow the writers. */
static ChRows *
translate_view_query(ChScript *script, const ChStatement *statement, ChTableKind kind,
					 ChSettings settings)
{
	ChScope *scope = ch_scope_new(script, statement->spot);

	scope->view =
		quote_qualified_identifier(ch_database_of(script, statement->name), statement->name->name);
	scope->keeps_zone = kind == CH_INCREMENTAL_VIEW;
	scope->settings = settings;
	return ch_query(scope, statement->query);
}

/* Converts each result column to the type of the column with its name, and returns those. */
static List *
match_by_name(ChScript *script, ChRows *rows, const ChTable *target, bool null_is_default,
			  ChSpot spot)
{
	ChScope *scope = ch_scope_new(script, spot);
	List *columns = NIL;

	foreach_ptr (ChField, field, rows->fields)
	{
		ChColumn *stored = ch_require_column(target, field->name, field->spot);

		scope->spot = field->spot;
		if (strcmp(field->name, field->label) != 0)
			ch_error(field->spot, ERRCODE_DUPLICATE_COLUMN, "query has two columns named \"%s\"",
					 field->name);
		ch_rows_replace(rows, field,
						ch_exact(ch_assign(scope, field->value, target, stored, null_is_default)));
		columns = lappend(columns, ch_copy(&(ChColumn){stored->name, stored->type,
													   .needs_cast = stored->needs_cast,
													   .is_coarse = stored->is_coarse}));
	}
	return columns;
}

/* Moves the named columns to the front, in order. */
static void
arrange(ChRows *rows, List *names)
{
	List *fields = NIL;

	foreach_ptr (char, name, names)
	{
		ChField *field = ch_find_field(rows->fields, NULL, name);

		if (field)
			fields = list_append_unique_ptr(fields, field);
	}
	ch_rows_select(rows, list_concat_unique_ptr(fields, rows->fields));
}

static List *
declared_names(const ChStatement *statement)
{
	List *names = NIL;

	foreach_ptr (ChColumnDef, definition, statement->columns)
		names = lappend(names, (char *) definition->name);
	return names;
}

/* Leaves out the result's columns that the table lacks. */
static void
keep_columns_of(ChRows *rows, const ChTable *table)
{
	List *fields = NIL;

	foreach_ptr (ChField, field, rows->fields)
		if (ch_find_column(table, field->name))
			fields = lappend(fields, field);
	ch_rows_select(rows, fields);
}

static void
remember_query(ChScript *script, ChTable *view, const ChStatement *statement)
{
	view->query = ch_qualified_query_text(statement);
	view->settings = view_settings(script, statement);
	if (!view->target || !view->zone)
		view->zone = ch_zone_name(NULL);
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

	foreach_ptr (ChField, field, rows->fields)
	{
		ChColumn *column = ch_copy(&(ChColumn){field->name, field->value->type});

		ch_check_name(field->name, statement->spot);
		foreach_ptr (ChColumnDef, definition, statement->columns)
			if (definition->type && strcmp(definition->name, field->name) == 0 &&
				column->type->kind != CH_ENUM)
				column->type = ch_declared_type(definition->type);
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

	if (view && statement->is_optional)
		return;
	rows = translate_view_query(script, statement, CH_VIEW, view_settings(script, statement));
	arrange(rows, declared_names(statement));
	shape.columns = view_columns(statement, rows);
	foreach_ptr (ChColumnDef, definition, statement->columns)
		ch_require_column(&shape, definition->name, definition->spot);
	if (statement->columns)
	{
		shape.columns = list_truncate(shape.columns, list_length(statement->columns));
		keep_columns_of(rows, &shape);
	}
	match_by_name(script, rows, &shape, false, statement->spot);
	foreach_ptr (ChField, field, rows->fields)
		ch_rows_replace(rows, field, ch_collated(field->value));

	replaces = view && statement->or_replace && view->query && view->kind == CH_VIEW &&
			   !view->engine && has_same_columns(view, &shape);
	if (!replaces)
	{
		ch_make_way(script, statement);
		view = ch_add_table(script, ch_database_of(script, statement->name), shape.name, CH_VIEW);
	}
	view->columns = shape.columns;
	remember_query(script, view, statement);
	ch_emit(script, "CREATE %sVIEW %s%s AS\n%s", replaces ? "OR REPLACE " : "", ch_table_sql(view),
			statement->runs_as_invoker ? " WITH (security_invoker)" : "", ch_rows_sql(rows));
	ch_comment_on_table(script, view);
	ch_comment_on_columns(script, view, view->columns, false);
	ch_rebind_views(script, replaces ? NULL : view);
}

/* Sets the view's clause, and returns whether it names an upstream that is not there. */
static bool
set_refresh(ChScript *script, ChTable *view, const ChRefresh *refresh)
{
	List *words = *refresh->schedule ? list_make1((char *) refresh->schedule) : NIL;
	List *upstreams = NIL;
	List *settings = NIL;
	bool lacks_upstream = false;

	foreach_ptr (ChName, name, refresh->depends_on)
	{
		ChTable *upstream = ch_find_table(script, name);

		lacks_upstream |= !upstream || upstream->kind != CH_REFRESHABLE_VIEW;
		upstreams = lappend(upstreams,
							quote_qualified_identifier(ch_database_of(script, name), name->name));
	}
	foreach_ptr (ChSetting, setting, refresh->settings)
	{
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

/* A merge would keep one of the totals, and lose the others. */
static void
check_total(const ChTable *target, const ChField *field)
{
	const ChColumn *column = ch_find_column(target, field->name);

	if (column && field->value->is_total && column->rule && strstr(column->rule, "\"any\"(") &&
		!column->type->function)
		ch_report(field->spot, ERRCODE_INVALID_TABLE_DEFINITION,
				  "Use the aggregate's -State form, or a SimpleAggregateFunction column.",
				  "merges would lose the totals in column \"%s\"", column->name);
}

static void
note_wide_values(ChScript *script, ChTable *target, const ChRows *rows)
{
	foreach_ptr (ChField, field, rows->fields)
	{
		ChColumn *column = ch_find_column(target, field->name);

		if (column)
			ch_note_value(script, target, column, field->value);
	}
}

/* The view's name shows the query's columns, so `shown` must all be among those, and first. */
static char *
query_argument(ChScript *script, ChTable *view, ChRows *rows, List *shown, ChSpot spot)
{
	ChTable *target = view->target;
	List *given = NIL;

	note_wide_values(script, target, rows);
	foreach_ptr (ChField, field, rows->fields)
		given = lappend(given, ch_require_column(target, field->name, field->spot));
	foreach_ptr (ChColumn, column, given)
	{
		ChField *field = list_nth(rows->fields, foreach_current_index(column));

		if (ch_given_value(column, field->value) != field->value)
			ch_rows_replace(rows, field,
							ch_given_value(column, ch_convert(ch_scope_new(script, spot),
															  field->value, column->type)));

		/* ClickHouse lets a view give a MATERIALIZED column its value. */
		if (column->is_generated && column->initial)
		{
			ch_stop_generating(script, target, column);
			ch_emit_triggers(script, target, column);
		}
	}
	ch_pad_nested(target, given, rows);
	if (ch_owns_target(view))
		shown = ch_column_names(target->columns);
	foreach_ptr (char, name, shown)
	{
		ChColumn *column = ch_find_column(target, name);
		ChValue *initial;

		if (!column || column->is_materialized || column->is_ephemeral ||
			ch_find_field(rows->fields, NULL, column->name))
			continue;
		initial = ch_default_of(script, target, column);
		ch_rows_add(rows, column->name, initial ? initial : ch_null(column->type))->spot = spot;
		rows->sealed = NULL;
	}
	arrange(rows, shown);

	if (view->kind == CH_INCREMENTAL_VIEW && ch_kind_combines(target->engine_kind) &&
		ch_merging(script, target) && target->engine && target->engine->name &&
		ch_find_engine(target->engine)->kind == ENGINE_AGGREGATING)
	{
		foreach_ptr (ChField, field, rows->fields)
			check_total(target, field);
	}
	view->columns = match_by_name(script, rows, target, view->kind == CH_REFRESHABLE_VIEW, spot);
	return psprintf("query => %s", ch_dollar_quote(ch_rows_sql(rows)));
}

static ChTable *
create_inner_table(ChScript *script, const ChStatement *statement, const ChRows *rows)
{
	ChTable *table = ch_add_table(script, ch_database_of(script, statement->name),
								  part_name(statement->name->name, PART_ROWS), CH_TABLE);

	table->engine = statement->engine;
	if (statement->columns)
		ch_define_columns(script, table, statement->columns);
	else
		table->columns = ch_columns_like(script, table, rows->fields, statement->spot);

	/* It is cheaper now than later. */
	foreach_ptr (ChField, field, rows->fields)
	{
		ChColumn *column = ch_find_column(table, field->name);

		if (column)
			column->type = ch_widened_for(column->type, field->value->type);
	}
	ch_emit_table(script, table, statement->spot);
	return table;
}

static void
check_union(const ChStatement *statement, ChTableKind kind)
{
	if (kind == CH_INCREMENTAL_VIEW && list_length(statement->query->selects) > 1)
		ch_refuse(
			((ChSelect *) lsecond(statement->query->selects))->spot,
			"UNION at the top of an incremental view",
			"ClickHouse delivers only the first query.  For all of them, write SELECT * FROM (... UNION ALL ...).");
}

static void
check_options(const ChStatement *statement)
{
	if (statement->other && statement->engine)
		ch_error(statement->engine->spot, ERRCODE_SYNTAX_ERROR,
				 "a view cannot have both TO and ENGINE");
	if (statement->refresh && statement->populate)
		ch_error(statement->spot, ERRCODE_SYNTAX_ERROR, "POPULATE is for views without REFRESH");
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
	check_union(statement, kind);
	target = statement->other ? ch_require_storage(script, statement->other) : NULL;
	replaces = view && statement->or_replace && view->kind == kind && view->target == target;
	if (!replaces)
		ch_make_way(script, statement);
	rows = translate_view_query(script, statement, kind, view_settings(script, statement));
	target = target ? target : create_inner_table(script, statement, rows);
	if (statement->other && view_settings(script, statement).drops_extra_columns)
		keep_columns_of(rows, target);
	note_wide_values(script, target, rows);
	if (!replaces)
		ch_widen_columns(script);

	if (!replaces)
		view = ch_add_table(script, ch_database_of(script, statement->name), statement->name->name,
							kind);
	view->target = target;
	remember_query(script, view, statement);
	view->is_detached = false;
	view->detached_sql = NULL;
	view->awaited = NULL;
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
			  lappend(arguments, query_argument(script, view, rows, declared_names(statement),
												statement->spot)),
			  lacks_upstream);
	ch_comment_on_table(script, view);
	ch_rebind_views(script, replaces ? NULL : view);
}

void
ch_require_refreshable(const ChTable *table, const ChName *name)
{
	if (table->kind != CH_REFRESHABLE_VIEW && !table->refresh)
		ch_error(name->spot, ERRCODE_WRONG_OBJECT_TYPE, "\"%s\" is not a refreshable view",
				 name->name);
}

void
ch_modify_query(ChScript *script, const ChStatement *statement)
{
	ChTable *view = ch_require_table(script, statement->name);
	ChRows *rows;

	if (!view->target)
		ch_error(statement->name->spot, ERRCODE_WRONG_OBJECT_TYPE,
				 "\"%s\" is not a materialized view", view->name);
	check_union(statement, view->kind);
	rows = translate_view_query(script, statement, view->kind, view_settings(script, statement));

	/* Migrations count on ClickHouse's letting the column come later. */
	foreach_ptr (ChField, field, ch_owns_target(view) ? NIL : rows->fields)
	{
		const char *name = field->name;

		if (!ch_find_column(view->target, name))
			ereport(WARNING, errcode(ERRCODE_UNDEFINED_COLUMN),
					errmsg("view \"%s\" does not deliver column \"%s\" until its target has one",
						   view->name, name));
	}
	if (!ch_owns_target(view))
		keep_columns_of(rows, view->target);
	emit_call(script, "alter_view",
			  list_make2(ch_table_literal(view),
						 query_argument(script, view, rows, NIL, statement->spot)),
			  false);
	remember_query(script, view, statement);
	ch_comment_on_table(script, view);
	ch_widen_columns(script);
}

/*
 * Translates the view's text again, against the tables as they are now.  As in
 * ClickHouse, columns for which there is no place are left out.
 */
void
ch_retranslate(ChScript *script, ChTable *view, bool creates)
{
	ChStatement *statement = ch_parse_query_text(view->query);
	List *arguments = list_make1(ch_table_literal(view));
	ChRows *rows;

	statement->name = ch_make_name(view->database, view->name, statement->spot);
	rows = translate_view_query(script, statement, view->kind, view->settings);
	keep_columns_of(rows, view->target ? view->target : view);
	foreach_ptr (const ChColumn, column, view->target ? NIL : view->columns)
	{
		if (ch_find_field(rows->fields, NULL, column->name))
			continue;
		ch_rows_add(
			rows, column->name,
			ch_failing(column->type,
					   psprintf("column \"%s\" is no longer in the view's table", column->name)))
			->spot = statement->spot;
		rows->sealed = NULL;
	}
	if (!view->target)
	{
		match_by_name(script, rows, view, ch_stands_in(view), statement->spot);
		arguments = lappend(arguments, ch_dollar_quote(ch_rows_sql(rows)));
	}
	else
		arguments =
			lappend(arguments, query_argument(script, view, rows, ch_column_names(view->columns),
											  statement->spot));
	if (creates)
		arguments = lappend(arguments, psprintf("target => %s", ch_table_literal(view->target)));
	emit_call(script,
			  creates		 ? "create_view"
			  : view->target ? "alter_view"
							 : "replace_query",
			  arguments, false);
	ch_comment_on_table(script, view);
}

void
ch_modify_refresh(ChScript *script, const ChStatement *statement)
{
	ChTable *view = ch_require_table(script, statement->name);
	bool lacks_upstream;

	ch_require_refreshable(view, statement->name);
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
