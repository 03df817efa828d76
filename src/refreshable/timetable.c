/*
 * timetable.c
 *    Putting a refreshable view on its schedule, and keeping it there through DDL.
 *
 * DEPENDS ON is stored as qualified names, not as dependencies: an upstream may
 * be dropped, or not exist yet.  So a rename rewrites its dependents' clauses.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/foreach.h"
#include "base/mailbox.h"
#include "base/progress.h"
#include "base/settings.h"
#include "base/wakeup.h"
#include "definition/job_lock.h"
#include "refreshable/outlook.h"
#include "refreshable/timetable.h"

static RangeVar *
name_of(const Definition *def)
{
	return makeRangeVar(get_namespace_name(def->namespace), def->name, -1);
}

static char *
quoted(const RangeVar *name)
{
	return quote_qualified_identifier(name->schemaname, name->relname);
}

/* A name that nothing has yet is taken to be in the view's own schema. */
static RangeVar *
qualify(const Definition *def, const RangeVar *name)
{
	Oid relid = RangeVarGetRelid(name, NoLock, true);

	if (name->schemaname != NULL)
		return copyObject(unconstify(RangeVar *, name));
	return makeRangeVar(
		get_namespace_name(OidIsValid(relid) ? get_rel_namespace(relid) : def->namespace),
		name->relname, -1);
}

char *
timetable_qualify(const Definition *def, const char *text)
{
	Clause *clause = clause_parse(text);
	ListCell *cell;

	foreach (cell, clause->depends_on)
		lfirst(cell) = qualify(def, lfirst(cell));
	return clause_text(clause);
}

/* The names along a chain of DEPENDS ON from `from` to `goal`, or NULL. */
static char *
path_to(RangeVar *goal, RangeVar *from, List **visited)
{
	Definition *def;
	Clause *clause;

	check_stack_depth();
	if (equal(from, goal))
		return quoted(from);
	def = outlook_find_upstream(from);
	if (def == NULL || list_member_oid(*visited, def->relid) ||
		(clause = outlook_clause(def)) == NULL)
		return NULL;

	*visited = lappend_oid(*visited, def->relid);
	foreach_ptr (RangeVar, name, clause->depends_on)
	{
		char *rest = path_to(goal, name, visited);

		if (rest != NULL)
			return psprintf("%s -> %s", quoted(from), rest);
	}
	return NULL;
}

static void
refuse_cycle(const Definition *def, RangeVar *upstream, List **visited)
{
	char *path = path_to(name_of(def), upstream, visited);

	if (path != NULL)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg("view \"%s\" cannot depend on itself", def->name),
			errdetail("DEPENDS ON would form the cycle %s -> %s.", definition_name_sql(def), path),
			errhint("Remove %s from the list.", quoted(upstream)));
}

static Definition *
refreshed_by(Oid relid)
{
	if (!OidIsValid(relid))
		return NULL;
	foreach_ptr (Definition, def, definition_list_by_target(relid))
		if (def->kind == KIND_REFRESHABLE)
			return def;
	return NULL;
}

static void
report_bad_upstream(const RangeVar *name)
{
	Oid relid = RangeVarGetRelid(name, NoLock, true);
	Definition *filler = refreshed_by(relid);
	const char *hint = "Name a view that was created with a refresh clause.";

	if (filler != NULL)
		hint = psprintf("Name the view that fills this table, %s.", definition_name_sql(filler));
	else if (!setting_check_depends_on)
		hint = "No scheduled refresh runs until a refreshable view has that name.";
	else if (get_rel_relkind(relid) == RELKIND_MATVIEW)
		hint = "Give the materialized view a schedule with alter_view() first.";

	ereport(setting_check_depends_on ? ERROR : WARNING,
			errcode(OidIsValid(relid) ? ERRCODE_WRONG_OBJECT_TYPE : ERRCODE_UNDEFINED_TABLE),
			OidIsValid(relid) ? errmsg("%s in DEPENDS ON is not a refreshable view", quoted(name))
							  : errmsg("view %s in DEPENDS ON does not exist", quoted(name)),
			errhint("%s", hint));
}

static List *
resolve_upstreams(const Definition *def, List *names)
{
	List *resolved = NIL;
	List *visited = NIL;
	ListCell *cell;

	foreach (cell, names)
	{
		RangeVar *name = qualify(def, lfirst(cell));

		refuse_cycle(def, name, &visited);
		if (outlook_find_upstream(name) == NULL)
			report_bad_upstream(name);
		resolved = list_append_unique(resolved, name);
	}
	return resolved;
}

void
timetable_set_clause(Definition *def, const char *text)
{
	Clause *old = outlook_clause(def);
	Clause *clause = clause_parse(text);

	if (old != NULL && (old->append != clause->append || old->incremental != clause->incremental))
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("cannot add, remove or change APPEND in the refresh clause of view \"%s\"",
					   def->name),
				errdetail("The clause is now: %s", clause_text(old)),
				errhint("Keep APPEND as it is, or drop the view and create it again."));

	clause->depends_on = resolve_upstreams(def, clause->depends_on);
	definition_set_option(def, "refresh", clause_text(clause));
}

void
timetable_start(const Definition *def, bool populate)
{
	TimestampTz now = calendar_now();
	Standing standing = outlook_of(def, now)->standing;

	run_state_forget_view(def);
	position_begin(&standing, populate, now);
	run_position_store(def, &standing.position);
}

/* Renames in the clause.  With no relname, `from` and `to` stand for whole schemas. */
static bool
rename_upstreams(Definition *def, const RangeVar *from, const RangeVar *to)
{
	Clause *clause = def != NULL && def->kind == KIND_REFRESHABLE ? outlook_clause(def) : NULL;
	bool changed = false;
	ListCell *cell;

	foreach (cell, clause ? clause->depends_on : NIL)
	{
		RangeVar *name = lfirst(cell);

		if (name->schemaname == NULL || strcmp(name->schemaname, from->schemaname) != 0 ||
			(from->relname != NULL && strcmp(name->relname, from->relname) != 0))
			continue;
		lfirst(cell) = makeRangeVar(to->schemaname, to->relname ? to->relname : name->relname, -1);
		changed = true;
	}
	if (changed)
		definition_set_option(def, "refresh", clause_text(clause));
	return changed;
}

Definition *
timetable_find_dependent(const Definition *def)
{
	foreach_ptr (Definition, view, definition_list())
		if (rename_upstreams(view, name_of(def), name_of(def)))
			return view;
	return NULL;
}

static void
redirect_dependents(const RangeVar *from, const RangeVar *to)
{
	foreach_ptr (Definition, def, definition_list())
	{
		OwnerContext context;

		if (!rename_upstreams(def, from, to))
			continue;

		/* The locks of alter_view(), under which the definition may turn out to have changed. */
		progress_interrupt(def->relid, INTERRUPTED_TO_YIELD);
		LockRelationOid(def->relid, ShareUpdateExclusiveLock);
		job_lock(def->relid);
		def = definition_find(def->relid);
		if (!rename_upstreams(def, from, to))
			continue;
		definition_enter(&context, def);
		definition_update(def);
		owner_leave(&context);
	}
}

void
timetable_follow_move(const Definition *before, const Definition *after)
{
	RangeVar *from = name_of(before);
	RangeVar *to = name_of(after);

	if (equal(from, to))
		return;
	job_lock(before->relid);
	run_state_move(from->schemaname, from->relname, to->schemaname, to->relname);
	if (before->kind == KIND_REFRESHABLE)
		redirect_dependents(from, to);
	wakeup_definitions_at_commit();
}

void
timetable_follow_schema(const char *old_name, const char *new_name)
{
	Oid namespace = get_namespace_oid(new_name, false);
	bool has_views = false;

	foreach_ptr (Definition, def, definition_list())
		if (def->namespace == namespace)
		{
			job_lock(def->relid);
			has_views = true;
		}
	if (!has_views)
		return;

	run_state_move(old_name, NULL, new_name, NULL);
	redirect_dependents(makeRangeVar(pstrdup(old_name), NULL, -1),
						makeRangeVar(pstrdup(new_name), NULL, -1));
	wakeup_definitions_at_commit();
}

void
timetable_warn_if_unattended(void)
{
	if (post_office == NULL && setting_background)
		ereport(
			WARNING, errcode(ERRCODE_WARNING),
			errmsg("no refresh, merge or expiry runs in the background"),
			errdetail("matview_ch is not in shared_preload_libraries."),
			errhint(
				"Add it there and restart the server, or have a scheduler run CALL matview_ch.run_pending() and set matview_ch.background to off."));
}
