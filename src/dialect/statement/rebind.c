/*
 * rebind.c
 *    Binds views to their tables by name, as ClickHouse does.
 *
 * ClickHouse reads a view's text anew each time, whereas PostgreSQL binds it to
 * objects and columns, and protects those.  So a statement that changes a table
 * first releases the views in its way, and afterwards translates their text again.
 * Only views that the dialect wrote and the caller owns are touched.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"

#include "base/foreach.h"
#include "base/subtransaction.h"
#include "dialect/statement/translators.h"
#include "dialect/type/zone.h"

typedef struct Released
{
	ChTable *view;
	bool is_dropped;
	bool may_break;
	List *grants; /* commands */
} Released;

/* Is it among the query's tables?  A CTE has no database. */
static bool
names_table(ChScript *script, const ChStatement *query, const ChTable *table)
{
	foreach_ptr (ChName, name, query->tables)
		if (name->database && ch_name_means(script, name, table))
			return true;
	return false;
}

/* The views that may read the table, write to it, or await its name. */
static List *
candidates(ChScript *script, const ChTable *table)
{
	/* A name may be written with escapes, or longer, but its start rules most comments out. */
	List *relids = ch_relations_mentioning(
		pnstrdup(table->name, Min(strcspn(table->name, "\\`\"'\b\f\n\r\t"), NAMEDATALEN / 2)));
	List *views = NIL;

	foreach_ptr (Definition, def,
				 OidIsValid(table->relid) ? definition_list_by_target(table->relid) : NIL)
		relids = lappend_oid(relids, def->relid);
	foreach_oid (relid, relids)
	{
		ChName name = {ch_spot_of(""), get_namespace_name(get_rel_namespace(relid)),
					   get_rel_name(relid)};

		if (name.database && name.name && get_rel_relkind(relid) == RELKIND_VIEW &&
			object_ownercheck(RelationRelationId, relid, GetUserId()))
			ch_find_table(script, &name);
	}
	foreach_ptr (ChTable, view, script->tables)
	{
		/* APPEND INCREMENTAL would lose its place in the source. */
		if (view->query && !view->is_dropped && view != table &&
			!(view->refresh && strstr(view->refresh, "INCREMENTAL")) &&
			(!OidIsValid(view->relid) ||
			 object_ownercheck(RelationRelationId, view->relid, GetUserId())))
			views = lappend(views, view);
	}
	return views;
}

static Released *
released(ChScript *script, ChTable *view)
{
	foreach_ptr (Released, entry, script->released)
		if (entry->view == view)
			return entry;
	script->released = lappend(script->released, ch_copy(&(Released){view}));
	return llast(script->released);
}

static const char *
as_literal(const char *text)
{
	return quote_literal_cstr(text);
}

static void
collect_command(TupleTableSlot *slot, void *commands)
{
	*(List **) commands =
		lappend(*(List **) commands, TextDatumGetCString(slot_getattr(slot, 1, &(bool){false})));
}

static void
await_target(ChTable *view)
{
	if (!view->awaited)
		view->awaited = ch_make_name(view->target->database, view->target->name, ch_spot_of(""));
}

/* An incremental view holds nothing of its own, so it can be made anew with its grants. */
static void
drop_writer(ChScript *script, ChTable *view, ChChange change)
{
	Definition *def = OidIsValid(view->relid) ? definition_find(view->relid) : NULL;
	Released *entry;

	if (view->kind == CH_REFRESHABLE_VIEW || view->is_detached || ch_owns_target(view) ||
		(OidIsValid(view->relid) && view->owner != GetUserId()) ||
		(def && OidIsValid(definition_part(def, PART_ROW_FILTER))))
		ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg("cannot change the target of view \"%s\"", view->name),
				errdetail(
					"The view is refreshable or detached, has a row_filter, or has another owner."),
				errhint("Drop the view, and create it again afterwards."));
	ch_release_views(script, view, Max(change, CH_REPLACES_TABLE), NULL);

	/* It must be back before the views that read it. */
	entry = released(script, view);
	script->released = lcons(entry, list_delete_ptr(script->released, entry));
	entry->is_dropped = true;
	if (OidIsValid(view->relid))
		sql_run_query(
			sql_parse_select(psprintf("SELECT * FROM matview_ch.grant_commands('%u', ARRAY[%s])",
									  view->relid, ch_column_list(view->columns, as_literal))),
			sql_row_receiver(collect_command, &entry->grants));
	ch_emit(script, "DROP VIEW %s", ch_table_sql(view));
	view->relid = InvalidOid;
}

/* A view whose target is gone leaves a plain one, which fails to be read, to keep its text. */
static bool
is_parked(const ChTable *view)
{
	return view->awaited && !view->target;
}

static char *
null_columns_sql(const ChTable *view, bool keeps_types)
{
	List *columns = NIL;

	foreach_ptr (const ChColumn, column, view->columns)
		columns =
			lappend(columns, psprintf("NULL::%s AS %s",
									  ch_stored_type_sql(column->type->sql_name && !keeps_types
															 ? &ch_string
															 : column->type),
									  quote_identifier(column->name)));
	return sql_join(columns, ", ");
}

/*
 * A view that fails to be read until it is given its query.  A parked one lets go of its
 * target's enums.
 */
void
ch_emit_failing_view(ChScript *script, const ChTable *view)
{
	ch_emit(script, "CREATE VIEW %s AS SELECT %s", ch_table_sql(view),
			null_columns_sql(view, !view->target));
	ch_emit(script, "SELECT matview_ch.replace_query(%s, NULL)", ch_table_literal(view));
}

static void
park(ChScript *script, ChTable *view)
{
	drop_writer(script, view, CH_DROPS_TABLE);
	ch_emit_failing_view(script, view);
	foreach_ptr (char, grant, released(script, view)->grants)
		ch_add_step(script, grant);
	await_target(view);
	view->target = NULL;
	view->kind = CH_VIEW;
	ch_comment_on_table(script, view);
}

static bool
has_pattern(const ChStatement *query)
{
	foreach_ptr (ChName, name, query->tables)
		if (name->is_pattern)
			return true;
	return false;
}

/*
 * Without a table or a column that it reads, a view must not silently miss rows.  As in
 * ClickHouse, its refreshes, or the inserts into its source, fail until it is mended.
 */
static char *
failing_query(ChScript *script, const ChTable *view, const ChStatement *query,
			  const ChTable *dropped)
{
	const Definition *def = OidIsValid(view->relid) ? definition_find(view->relid) : NULL;
	const ChTable *source =
		def && OidIsValid(def->source) ? ch_table_by_oid(script, def->source) : NULL;

	/* Of a view that the script has yet to create, we can only tell a lone table for the source. */
	if (!def && view->kind == CH_INCREMENTAL_VIEW && (list_length(query->tables) > 1 || !dropped))
		ch_refuse(query->spot, "translating a change that breaks a view of the same script",
				  "Use execute().");
	if (view->kind == CH_INCREMENTAL_VIEW && (!source || source == dropped || view->is_detached))
		return "";
	return psprintf(
		"SELECT %s%s%s WHERE matview_ch.throw_if(true, %s) = 0", null_columns_sql(view, true),
		view->kind == CH_INCREMENTAL_VIEW ? " FROM " : "",
		view->kind == CH_INCREMENTAL_VIEW ? ch_table_sql(source) : "",
		quote_literal_cstr(
			psprintf("view %s reads a table or a column that is not there", ch_table_sql(view))));
}

/* A materialized view gets `stand_in` instead, and a plain one fails to be read. */
static void
take_query(ChScript *script, const ChTable *view, const char *stand_in)
{
	if (view->target)
		ch_emit(script, "SELECT matview_ch.alter_view(%s, query => %s)", ch_table_literal(view),
				quote_literal_cstr(stand_in));
	else
		ch_emit(script, "SELECT matview_ch.replace_query(%s, NULL)", ch_table_literal(view));
}

static void
release_if_it_reads(ChScript *script, ChTable *view, const ChTable *table, ChChange change,
					const char *column)
{
	const ChStatement *query = ch_parse_query_text(view->query);
	bool is_in_the_way =
		change >= CH_REPLACES_TABLE || query->has_final ||
		(change == CH_CHANGES_COLUMN &&
		 (query->has_star || table->aliases || has_pattern(query) || strstr(view->query, column)));

	if (is_parked(view) || !names_table(script, query, table) ||
		!(is_in_the_way || query->has_star || (!view->target && strstr(view->query, column))))
		return;

	if (released(script, view)->is_dropped || !is_in_the_way)
		return;
	take_query(script, view,
			   view->target && change == CH_DROPS_TABLE ? failing_query(script, view, query, table)
														: "");

	/* That has removed the text, which must outlast a DROP. */
	if (change == CH_DROPS_TABLE)
		ch_comment_on_table(script, view);
}

void
ch_release_views(ChScript *script, ChTable *table, ChChange change, const char *column)
{
	check_stack_depth();
	foreach_ptr (ChTable, view, candidates(script, table))
	{
		if (view->target != table)
			release_if_it_reads(script, view, table, change, column);
		else if (change == CH_DROPS_TABLE)
			park(script, view);
		else if (change == CH_REPLACES_TABLE ||
				 (change == CH_CHANGES_COLUMN && ch_find_column(view, column)))
			drop_writer(script, view, change);
		else if (column)
		{
			/* FINAL of the view's name reads the target, and the query may have the new column. */
			ch_release_views(script, view, CH_ADDS_COLUMN, column);
			if (strstr(view->query, column) || ch_parse_query_text(view->query)->has_star)
				released(script, view);
		}
	}
}

/* Before a table is renamed: its views go on writing to it only until another has the name. */
void
ch_await_name(ChScript *script, const ChTable *table)
{
	foreach_ptr (ChTable, view, candidates(script, table))
	{
		const ChStatement *query = ch_parse_query_text(view->query);

		/* The new name may not match. */
		if (has_pattern(query) && names_table(script, query, table))
			released(script, view);
		if (view->target != table)
			continue;
		await_target(view);
		ch_comment_on_table(script, view);
	}
}

static void
report_view(void *view)
{
	errcontext("the query of view \"%s\", translated anew", ((ChTable *) view)->name);
}

/* Times mean what they did when the view was written. */
void
ch_retranslate_in_zone(ChScript *script, ChTable *view, bool creates)
{
	ErrorContextCallback context = {error_context_stack, report_view, view};
	const char *session_zone = ch_zone_name(NULL);
	bool changes_zone = view->zone && strcmp(view->zone, session_zone) != 0;
	int nest_level = NewGUCNestLevel();

	error_context_stack = &context;
	if (changes_zone)
	{
		set_config_option("TimeZone", view->zone, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true,
						  0, false);
		ch_emit(script, "SET TimeZone = %s", quote_literal_cstr(view->zone));
	}
	ch_retranslate(script, view, creates);
	if (changes_zone)
		ch_emit(script, "SET TimeZone = %s", quote_literal_cstr(session_zone));
	error_context_stack = context.previous;
	AtEOXact_GUC(true, nest_level);
}

bool
ch_has_all_tables(ChScript *script, const ChStatement *query)
{
	foreach_ptr (const ChName, name, query->tables)
		if (name->database && !name->is_pattern && !ch_find_table(script, name))
			return false;
	return true;
}

static void
retranslate_plain(void *arguments)
{
	ch_retranslate_in_zone(linitial(arguments), lsecond(arguments), false);
}

/* ClickHouse lets RENAME COLUMN break materialized views too. */
void
ch_let_views_break(ChScript *script)
{
	foreach_ptr (Released, entry, script->released)
		entry->may_break = !entry->is_dropped;
}

/* As in ClickHouse, a change may break a plain view, which a migration goes on to replace. */
static void
retranslate_or_break(ChScript *script, ChTable *view)
{
	int nsteps = list_length(script->steps);
	ErrorData *error = subtransaction_try(retranslate_plain, list_make2(script, view));

	if (!error)
		return;
	if (ERRCODE_TO_CATEGORY(error->sqlerrcode) != ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION)
		ReThrowError(error);
	ereport(WARNING, errcode(error->sqlerrcode),
			errmsg("view \"%s\" fails until it is mended", view->name),
			errdetail("Its query fails: %s.", error->message));
	script->depth = 0;
	script->steps = list_truncate(script->steps, nsteps);
	take_query(script, view,
			   view->target ? failing_query(script, view, ch_parse_query_text(view->query), NULL)
							: "");
	ch_comment_on_table(script, view);
}

void
ch_rebind_views(ChScript *script, const ChTable *table)
{
	foreach_ptr (ChTable, view, table ? candidates(script, table) : NIL)
	{
		const ChStatement *query = ch_parse_query_text(view->query);
		ChTable *awaited = view->awaited ? ch_find_table(script, view->awaited) : NULL;

		if ((!names_table(script, query, table) && awaited != table) ||
			!ch_has_all_tables(script, query) || (is_parked(view) && !awaited))
			continue;
		if (awaited && awaited != view->target)
		{
			drop_writer(script, view, CH_REPLACES_TABLE);
			view->target = ch_require_storage(script, view->awaited);
			view->kind = CH_INCREMENTAL_VIEW;
		}
		if (awaited)
			view->awaited = NULL;
		released(script, view);
	}

	foreach_ptr (Released, entry, script->released)
	{
		ChTable *view = entry->view;

		if (view->target && view->target->is_dropped)
			view->target = (ChTable *) table;
		view->detached_sql = NULL;
		if (view->is_detached && view->kind == CH_INCREMENTAL_VIEW)
			ch_comment_on_table(script, view);
		else if (view->kind == CH_VIEW || entry->may_break)
			retranslate_or_break(script, view);
		else
			ch_retranslate_in_zone(script, view, entry->is_dropped);
		foreach_ptr (char, grant, entry->grants)
			ch_add_step(script, grant);
	}
	script->released = NIL;
	ch_widen_columns(script);
}

/* After a table is dropped, merge() goes on with the others.  Other views wait for a new one. */
void
ch_rebind_patterns(ChScript *script)
{
	ListCell *cell;

	foreach (cell, script->released)
	{
		const ChTable *view = ((Released *) lfirst(cell))->view;
		const ChStatement *query = ch_parse_query_text(view->query);

		if (is_parked(view) || !has_pattern(query) || !ch_has_all_tables(script, query))
			script->released = foreach_delete_current(script->released, cell);
	}
	ch_rebind_views(script, NULL);
}
