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

#include "dialect/statement/translators.h"
#include "dialect/type/zone.h"

typedef struct Released
{
	ChTable *view;
	bool is_dropped;
	List *grants; /* commands */
} Released;

/* How many of the query's tables are, or with `others` are not, this one.  A CTE has no database.
 */
static int
count_names(ChScript *script, const ChStatement *query, const ChTable *table, bool others)
{
	int count = 0;
	ListCell *cell;

	foreach (cell, query->tables)
	{
		const ChName *name = lfirst(cell);

		if (name->database)
			count += others != (strcmp(name->name, table->name) == 0 &&
								strcmp(ch_database_of(script, name), table->database) == 0);
	}
	return count;
}

/* The views that may read the table, write to it, or await its name. */
static List *
candidates(ChScript *script, const ChTable *table)
{
	/* A name may be written with escapes, or longer, but its start rules most comments out. */
	List *relids = ch_relations_mentioning(
		pnstrdup(table->name, Min(strcspn(table->name, "\\`\"'\b\f\n\r\t"), NAMEDATALEN / 2)));
	List *views = NIL;
	ListCell *cell;

	foreach (cell, OidIsValid(table->relid) ? definition_list_by_target(table->relid) : NIL)
		relids = lappend_oid(relids, ((Definition *) lfirst(cell))->relid);
	foreach (cell, relids)
	{
		Oid relid = lfirst_oid(cell);
		ChName name = {ch_spot_of(""), get_namespace_name(get_rel_namespace(relid)),
					   get_rel_name(relid)};

		if (name.database && name.name && get_rel_relkind(relid) == RELKIND_VIEW &&
			object_ownercheck(RelationRelationId, relid, GetUserId()))
			ch_find_table(script, &name);
	}
	foreach (cell, script->tables)
	{
		ChTable *view = lfirst(cell);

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
	Released *entry;
	ListCell *cell;

	foreach (cell, script->released)
	{
		if (((Released *) lfirst(cell))->view == view)
			return lfirst(cell);
	}
	entry = palloc0(sizeof(Released));
	entry->view = view;
	script->released = lappend(script->released, entry);
	return entry;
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
	if (view->awaited)
		return;
	view->awaited = palloc0(sizeof(ChName));
	*view->awaited = (ChName){ch_spot_of(""), view->target->database, view->target->name};
}

/* An incremental view holds nothing of its own, so it can be made anew with its grants. */
static void
drop_writer(ChScript *script, ChTable *view, ChChange change)
{
	Definition *def = OidIsValid(view->relid) ? definition_find(view->relid) : NULL;
	List *names = NIL;
	Released *entry;
	ListCell *cell;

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
	foreach (cell, view->columns)
		names = lappend(names, quote_literal_cstr(((ChColumn *) lfirst(cell))->name));
	if (OidIsValid(view->relid))
		sql_run_query(
			sql_parse_select(psprintf("SELECT * FROM matview_ch.grant_commands('%u', ARRAY[%s])",
									  view->relid, sql_join(names, ", "))),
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

static void
park(ChScript *script, ChTable *view)
{
	List *columns = NIL;
	ListCell *cell;

	drop_writer(script, view, CH_DROPS_TABLE);
	foreach (cell, view->columns)
		columns = lappend(columns, psprintf("NULL::%s AS %s",
											ch_type_sql(((ChColumn *) lfirst(cell))->type->sql_name
															? &ch_string
															: ((ChColumn *) lfirst(cell))->type),
											quote_identifier(((ChColumn *) lfirst(cell))->name)));
	ch_emit(script, "CREATE VIEW %s AS SELECT %s", ch_table_sql(view), sql_join(columns, ", "));
	ch_emit(script, "SELECT matview_ch.replace_query(%s, NULL)", ch_table_literal(view));
	foreach (cell, released(script, view)->grants)
		ch_emit(script, "%s", (char *) lfirst(cell));
	await_target(view);
	view->target = NULL;
	view->kind = CH_VIEW;
	ch_comment_on_table(script, view);
}

static void
release_if_it_reads(ChScript *script, ChTable *view, const ChTable *table, ChChange change,
					const char *column)
{
	const ChStatement *query = ch_parse_query_text(view->query);
	bool is_in_the_way = change >= CH_REPLACES_TABLE || query->has_final ||
						 (change == CH_CHANGES_COLUMN &&
						  (query->has_star || table->aliases || strstr(view->query, column)));

	if (is_parked(view) || count_names(script, query, table, false) == 0 ||
		!(is_in_the_way || query->has_star))
		return;

	/* Without a table that it joins, or a refresh, a view would silently miss rows. */
	if (change == CH_DROPS_TABLE && view->target &&
		(view->kind == CH_REFRESHABLE_VIEW || count_names(script, query, table, true) > 0))
		return;
	if (released(script, view)->is_dropped || !is_in_the_way)
		return;
	ch_emit(script,
			view->target ? "SELECT matview_ch.alter_view(%s, query => '')"
						 : "SELECT matview_ch.replace_query(%s, NULL)",
			ch_table_literal(view));

	/* That has removed the text, which must outlast a DROP. */
	if (change == CH_DROPS_TABLE)
		ch_comment_on_table(script, view);
}

void
ch_release_views(ChScript *script, ChTable *table, ChChange change, const char *column)
{
	ListCell *cell;

	check_stack_depth();
	foreach (cell, candidates(script, table))
	{
		ChTable *view = lfirst(cell);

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
	ListCell *cell;

	foreach (cell, candidates(script, table))
	{
		ChTable *view = lfirst(cell);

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

static bool
has_all_tables(ChScript *script, const ChStatement *query)
{
	ListCell *cell;

	foreach (cell, query->tables)
	{
		if (((ChName *) lfirst(cell))->database && !ch_find_table(script, lfirst(cell)))
			return false;
	}
	return true;
}

void
ch_rebind_views(ChScript *script, const ChTable *table)
{
	ListCell *cell;
	ListCell *grant;

	foreach (cell, table ? candidates(script, table) : NIL)
	{
		ChTable *view = lfirst(cell);
		const ChStatement *query = ch_parse_query_text(view->query);
		ChTable *awaited = view->awaited ? ch_find_table(script, view->awaited) : NULL;

		if ((count_names(script, query, table, false) == 0 && awaited != table) ||
			!has_all_tables(script, query) || (is_parked(view) && !awaited))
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

	foreach (cell, script->released)
	{
		Released *entry = lfirst(cell);
		ChTable *view = entry->view;

		if (view->target && view->target->is_dropped)
			view->target = (ChTable *) table;
		view->detached_sql = NULL;
		if (view->is_detached && view->kind == CH_INCREMENTAL_VIEW)
			ch_comment_on_table(script, view);
		else
			ch_retranslate_in_zone(script, view, entry->is_dropped);
		foreach (grant, entry->grants)
			ch_emit(script, "%s", (char *) lfirst(grant));
	}
	script->released = NIL;
	ch_widen_columns(script);
}
