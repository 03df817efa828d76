/*
 * refreshable.c
 *    Creating and changing refreshable views.
 *
 * The name is a view of the target, which is the user's table or else the
 * view's own PART_ROWS.  One of core's materialized views has a definition for
 * its schedule, and nothing else.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_class.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "base/wakeup.h"
#include "capture/capture.h"
#include "capture/guard.h"
#include "capture/returning.h"
#include "definition/expression.h"
#include "definition/history.h"
#include "definition/identity.h"
#include "definition/run_state.h"
#include "definition/subscribed.h"
#include "definition/tree.h"
#include "refreshable/attempt.h"
#include "refreshable/backlog.h"
#include "refreshable/refresh.h"
#include "refreshable/row_key.h"
#include "refreshable/timetable.h"
#include "schedule/clause.h"
#include "target/layout.h"
#include "target/measures.h"
#include "target/scope.h"
#include "view/cycle.h"
#include "view/drop.h"
#include "view/fit.h"
#include "view/index.h"
#include "view/row_security.h"
#include "view/survey.h"
#include "view/unfed.h"
#include "view/view.h"

static bool
is_incremental(const Definition *def)
{
	return clause_parse(definition_option(def, "refresh"))->incremental;
}

static bool
owns_target(const Definition *def)
{
	return def->target == definition_part(def, PART_ROWS);
}

static void
check_sole_replacer(const Definition *def)
{
	/* Two creations must not both find the table free. */
	LockRelationOid(tree_root(def->target), ShareUpdateExclusiveLock);
	foreach_ptr (Definition, view, definition_list_writers(def->target))
		if (history_is_replaced(view))
			ereport(ERROR, errcode(ERRCODE_OBJECT_IN_USE),
					errmsg("rows of table \"%s\" are already replaced by view \"%s\"",
						   get_rel_name(def->target), view->name),
					errdetail("A table takes one replacing view, and any number with APPEND."),
					errhint("Drop that view, or use another table."));
}

static void
check_users_target(const Definition *def, const ViewRequest *request)
{
	Definition *whole = definition_of_part(def->target);

	if (whole != NULL)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" cannot be a target, since it is part of \"%s\"",
					   get_rel_name(def->target), whole->name),
				errhint("Give both views a table of your own."));
	row_security_check_relation(def, def->target, request);
}

static void
publish(Definition *def, Query *query, const ViewRequest *request)
{
	Relation target = refresh_open_target(def);
	bool in_order = request->replacing ||
					(request->follows_upstream && definition_option(def, POSITIONS_OPTION) == NULL);
	char *select = layout_design(def, query, target, in_order);

	table_close(target, NoLock);
	if (!owns_target(def))
		check_users_target(def, request);
	cycle_check(def, query);
	measures_check(def, query);
	view_publish(def, select, request);
}

/* Stores the request's scope.  One that stays must suit a new query too. */
static void
set_scope(const Definition *def, const ViewRequest *request)
{
	Query *query = definition_part_query(def, PART_QUERY);
	Node *scope;

	if (view_option_is_set(request->scope))
	{
		refresh_check_takes_scope(def);
		expression_store(def, PART_SCOPE, expression_parse(def, PART_SCOPE, request->scope));
	}
	else if (request->scope != NULL)
		expression_store(def, PART_SCOPE, NULL);

	if (query != NULL && (scope = expression_load(def, PART_SCOPE)) != NULL)
	{
		Relation target = refresh_open_target(def);

		scope_check(def, scope, query, target);
		table_close(target, NoLock);
		row_key_prepare(def, query, scope_on_target(def, scope));
	}
}

static void
attach_source(Definition *def, Query *query, bool from_start)
{
	def->source = backlog_source(query);
	capture_attach(def->source);
	backlog_create(def, query, from_start);
	unfed_refuse_source(def);
	guard_create_gaps(def);
	returning_give_id(def);
}

static void
start_from(Definition *def, Query *query, const ViewRequest *request, Snapshot snapshot)
{
	definition_store(def);
	set_scope(def, request);
	timetable_start(def, true);
	attempt_now(def, NULL, snapshot);
	attach_source(def, query, false);
	definition_store(def);
}

static void
create(Definition *def, Query *query, const ViewRequest *request)
{
	bool populate = !request->populate_given || request->populate;

	timetable_set_clause(def, request->refresh);

	def->target = request->target;
	if (!OidIsValid(def->target))
	{
		sql_run("CREATE TABLE %s AS %s WITH NO DATA", definition_part_sql(def, PART_ROWS),
				definition_subquery_sql(def, PART_QUERY));
		def->target = definition_part(def, PART_ROWS);
	}
	if (def->target == definition_part(def, PART_ROWS) &&
		get_rel_relkind(def->target) == RELKIND_RELATION)
		sql_run("ALTER TABLE %s SET (" NO_TRUNCATION ")", sql_relation_name(def->target));
	publish(def, query, request);
	if (history_is_replaced(def))
	{
		check_sole_replacer(def);
		unfed_refuse_target(def);
	}
	if (is_incremental(def))
	{
		Oid source = backlog_source(query);

		/* Left to a worker, the view would be empty at first; in place, writers would wait. */
		if (populate && !request->wait_given && view_reads_much(list_make1_oid(source)) &&
			survey_create(def, query, request, source, start_from))
			return;
		attach_source(def, query, true);
	}
	definition_store(def);
	set_scope(def, request);

	timetable_start(def, populate);
	if (populate && request->wait)
		attempt_now(def, NULL, NULL);

	/* This keeps readers out, so it comes last.  If any is there, it waits until it is needed. */
	if (history_is_replaced(def) && ConditionalLockRelationOid(def->target, AccessExclusiveLock))
		identity_provide(def->target);
}

/* The inbox has only the columns of this query, so what waits there is appended now. */
static void
detach_source(Definition *def)
{
	RefreshOptions options = {0};
	RefreshResult result;

	capture_lock_for_release(definition_tables(def), def);
	tree_refuse_pending_triggers(def->source);
	if (!backlog_is_empty(def))
	{
		Gap gap;

		/* The rows that it has missed stay missed, but those that it has must not go. */
		capture_repair(def->source);
		gap = gap_find(def, GAP_NONE, NULL);
		gap_clear(def, GAP_NONE, NULL);
		refresh_run(def, &options, &result);
		if (gap != GAP_NONE)
			gap_record_alone(def, gap);
	}
	definition_drop_part(def, PART_BLOCK);
	definition_drop_part(def, PART_INBOX);
	def->source = InvalidOid;
}

static void
detach(Definition *def)
{
	if (OidIsValid(def->source))
		detach_source(def);
	definition_drop_part(def, PART_QUERY);
}

static bool
selects(Query *query, const char *name)
{
	foreach_node (TargetEntry, entry, query->targetList)
		if (!entry->resjunk && strcmp(entry->resname, name) == 0)
			return true;
	return false;
}

/* The target's column behind each of the view's. */
static List *
shown_columns(const Definition *def)
{
	List *attnums = NIL;

	foreach_ptr (Node, column, layout_view_columns(def))
		attnums = lappend_int(attnums, linitial_node(Var, pull_vars_of_level(column, 0))->varattno);
	return attnums;
}

/* A new query goes by the names that the view has now. */
static void
follow_renames(const Definition *def, Query *query)
{
	ListCell *name;
	ListCell *attnum;

	forboth (name, view_column_names(def->relid), attnum, shown_columns(def))
	{
		char *stored = get_attname(def->target, lfirst_int(attnum), false);

		if (selects(query, strVal(lfirst(name))) && !selects(query, stored) &&
			get_attnum(def->target, strVal(lfirst(name))) == InvalidAttrNumber)
			sql_run("ALTER TABLE %s RENAME %s TO %s", sql_relation_name(def->target),
					quote_identifier(stored), quote_identifier(strVal(lfirst(name))));
	}
}

/* Returns whether the rows lack values until a refresh. */
static bool
change_query(Definition *def, Query *query, const ViewRequest *request)
{
	Query *old = definition_stored_query(def, PART_QUERY);
	List *attnums = old && (owns_target(def) || request->follows_upstream)
						? layout_target_columns(def, old)
						: NIL;
	List *names = NIL;
	bool lacks_values = false;

	if (OidIsValid(def->source))
		detach_source(def);

	/* The query that it had must go to the columns that it did, whatever their names are now. */
	foreach_int (attnum, request->follows_upstream ? attnums : NIL)
		names = lappend(names, makeString(get_attname(def->target, attnum, false)));
	query = view_name_columns(query, names);
	if (owns_target(def))
	{
		follow_renames(def, query);
		lacks_values = fit_own_table(def, attnums, query, request);
	}
	query = view_store_query(def, query);
	publish(def, query, request);
	if (is_incremental(def))
		attach_source(def, query, false);
	return lacks_values && history_is_replaced(def) && !tree_is_empty(def->target) &&
		   !definition_is_subscribed(def);
}

/* Does this change it?  or_replace gives the clause whether or not it is new. */
static bool
change_clause(Definition *def, const char *text)
{
	char *before = pstrdup(definition_option(def, "refresh"));

	if (!view_option_is_set(text))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot remove the refresh clause of view \"%s\"", def->name),
				errhint("Use refresh => 'MANUAL', or stop_view()."));
	timetable_set_clause(def, text);
	return strcmp(before, definition_option(def, "refresh")) != 0;
}

static bool
is_populated(Oid matview)
{
	Relation rel = table_open(matview, NoLock);
	bool populated = RelationIsPopulated(rel);

	table_close(rel, NoLock);
	return populated;
}

static void
alter_core_view(Definition *def, const ViewRequest *request)
{
	bool is_new = !OidIsValid(def->defid);

	if (request->query != NULL)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot change the query of materialized view \"%s\"", def->name),
				errhint("Create a refreshable view with create_view()."));
	if (view_option_is_set(request->scope))
		refresh_check_takes_scope(def);

	if (view_option_is_set(request->refresh))
	{
		if (clause_parse(request->refresh)->append)
			ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
					errmsg("cannot append to materialized view \"%s\"", def->name),
					errhint("Create a refreshable view with create_view()."));
		timetable_set_clause(def, request->refresh);
		definition_store(def);

		/* One that has rows keeps them until its first slot. */
		if (is_new)
			timetable_start(def, !is_populated(def->relid));
	}
	else if (request->refresh != NULL && !is_new)
		drop_definition(def, InvalidOid, DROP_RESTRICT);
}

static void
alter(Definition *def, Query *query, const ViewRequest *request)
{
	Oid old_source = def->source;
	bool changed = request->query != NULL || request->scope != NULL;
	bool needs_refresh = false;

	if (get_rel_relkind(def->relid) == RELKIND_MATVIEW)
	{
		alter_core_view(def, request);
		return;
	}

	if (request->refresh != NULL)
		changed |= change_clause(def, request->refresh);
	if (!changed)
		return;

	if (query != NULL)
		needs_refresh = change_query(def, query, request);
	else if (request->query != NULL)
		detach(def);
	definition_store(def);
	if (OidIsValid(old_source) && def->source != old_source)
		capture_release(old_source);
	if (query != NULL || request->scope != NULL)
		set_scope(def, request);

	if (needs_refresh && request->wait)
		attempt_now(def, NULL, NULL);
	else if (needs_refresh)
	{
		run_command_add(def, COMMAND_REFRESH);
		wakeup_job_at_commit(def->relid);
	}
}

static void
accept_history(Definition *def)
{
	RefreshResult result;

	if (OidIsValid(definition_part(def, PART_SCOPE)) && refresh_is_attached(def))
		refresh_run(def, &(RefreshOptions){.none_moved = true}, &result);
	else
		run_command_remove(run_command_claim(def, COMMAND_DOUBT));
}

static void
check_queries(const Definition *def, char **expected, char **actual)
{
	if (get_rel_relkind(def->relid) != RELKIND_MATVIEW)
		layout_comparable(def, view_require_query(def), expected, actual);
}

static Oid
map_index(const Definition *def, IndexStmt *index)
{
	return index_map_to_target(def, index, shown_columns(def));
}

const ViewKind refreshable_kind = {
	.create = create,
	.alter = alter,
	.accept = accept_history,
	.check_queries = check_queries,
	.map_index = map_index,
};
