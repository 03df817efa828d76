/*
 * alter.c
 *    The steps of alter_view and rebuild_view that all kinds share.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/guise.h"
#include "base/patience.h"
#include "base/progress.h"
#include "base/sql.h"
#include "capture/capture.h"
#include "capture/guard.h"
#include "capture/log.h"
#include "capture/privileges.h"
#include "command/command.h"
#include "command/migrate.h"
#include "command/readers.h"
#include "definition/expression.h"
#include "definition/job_lock.h"
#include "definition/tree.h"
#include "live/live.h"
#include "refreshable/timetable.h"
#include "view/index.h"
#include "view/privacy.h"
#include "view/reshape.h"
#include "view/row_security.h"
#include "view/tuning.h"
#include "view/view.h"

#define OPTION_CUT_OFF "cut_off"

Definition *
view_find_to_change(Oid relid)
{
	definition_check_ownership(relid);
	LockRelationOid(relid, ShareUpdateExclusiveLock);
	definition_check_ownership(relid);
	return get_rel_relkind(relid) == RELKIND_MATVIEW ? definition_find(relid)
													 : definition_require(relid, NoLock);
}

Definition *
view_define_anew(Oid relid, DefinitionKind kind)
{
	Relation rel = relation_open(relid, NoLock);
	Definition *def = definition_new(kind, RelationGetNamespace(rel), RelationGetRelationName(rel));

	def->relid = relid;
	def->owner = rel->rd_rel->relowner;
	relation_close(rel, NoLock);
	return def;
}

/* The other settings decide stored keys.  A query that stays must go on finding its operators. */
void
view_follow_search_path(Definition *def, ViewRequest *request, Query *stored, bool is_new)
{
	bool has_text = view_option_is_set(request->query);
	OwnerContext context;
	char *path;

	for (const ViewOption *option = view_options; option->name != NULL; option++)
		has_text |=
			option->part != PART_DEFINITION && view_option_is_set(*view_option_in(request, option));
	if (!has_text && !is_new)
		return;
	path = psprintf("%s%s", namespace_search_path[0] ? namespace_search_path : "pg_catalog",
					view_operator_schemas(view_option_is_set(request->query) ? NULL : stored));
	owner_enter(&context, GetUserId(),
				list_make1(makeDefElem("search_path", (Node *) makeString(path), -1)));
	owner_adopt_search_path(def->settings);
	owner_leave(&context);
}

/* One of core's materialized views has no definition until it is first scheduled. */
static Definition *
lock_for_alter(Oid relid, const ViewRequest *request)
{
	bool is_defined = view_find_to_change(relid) != NULL;

	/* A worker would only finish what the new query discards. */
	if (request->query != NULL && !request->replacing)
		progress_interrupt(relid, INTERRUPTED_TO_YIELD);
	job_lock(relid);
	return is_defined ? definition_require_owned(relid, NoLock)
					  : view_define_anew(relid, KIND_REFRESHABLE);
}

static bool
expression_is_unchanged(const Definition *def, Part part, const char *text)
{
	Node *stored = expression_load(def, part);

	if (!view_option_is_set(text))
		return stored == NULL;
	return stored != NULL && equal(stored, expression_parse(def, part, text));
}

/* or_replace must do nothing, and lock out no one, if nothing changed. */
static Query *
drop_unchanged(const Definition *def, ViewRequest *request, Query *query)
{
	Query *stored = definition_part_query(def, PART_QUERY);

	if (stored == NULL || query == NULL ||
		strcmp(sql_query_text(stored), sql_query_text(query)) != 0)
		return query;

	request->query = NULL;
	for (const ViewOption *option = view_options; option->name != NULL; option++)
		if (option->part != PART_DEFINITION &&
			expression_is_unchanged(def, option->part, *view_option_in(request, option)))
			*view_option_in(request, option) = NULL;
	return NULL;
}

static void
change_row_filter(Definition *def, const ViewRequest *request)
{
	if (get_rel_relkind(def->relid) != RELKIND_VIEW)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot give materialized view \"%s\" a row_filter", def->name),
				errhint("Create a refreshable view with create_view()."));
	view_publish(def, sql_query_text(expression_unfiltered_query(def)), request);
}

/* A view that only adds what arrives cannot find out what did while a cascade had it detached. */
static void
follow_cut(Definition *def, const ViewRequest *request)
{
	bool resumes = view_option_is_set(request->query) && definition_option(def, OPTION_CUT_OFF);

	if (!resumes && !request->is_cascade)
		return;
	definition_set_option(def, OPTION_CUT_OFF, resumes ? NULL : "on");
	definition_store(def);
	if (resumes && OidIsValid(definition_root_source(def)) &&
		(def->kind != KIND_LIVE || history_policy(def) == ON_CHANGE_IGNORE) &&
		!tree_is_empty(definition_root_source(def)))
		gap_record(def, GAP_DETACHED);
}

/* The views that roll it up are built on its stored columns, and so get their queries anew. */
static void
change_query(Definition *def, Query *query, const ViewRequest *request)
{
	const ViewKind *kind = view_kind(def);
	List *built_on = readers_built_on(def->relid);
	List *others = readers_among(definition_list_readers(def->relid));
	List *indexes = def->kind == KIND_LIVE ? index_list(def->relid, def) : NIL;
	ViewRequest rest = *request;

	if (kind->amend != NULL && !request->refills && kind->amend(def, query, request))
	{
		rest.query = NULL;
		index_follow_columns(def, request->follows_types ? NIL : indexes);
		kind->alter(def, NULL, &rest);
		live_take_shadow(def, request);
		built_on =
			request->follows_types ? NIL : readers_among(definition_list_by_source(def->relid));
	}
	else
	{
		rest.keeps_values = built_on != NIL && live_only_gains(def, query, request);
		readers_detach(built_on, rest);
		kind->alter(def, query, request);
		view_keep_indexes(def, indexes, request);
		live_take_shadow(def, request);
	}
	readers_renew(built_on, rest);

	/* Whoever follows types goes through all of the readers itself. */
	rest.keeps_values = false;
	rest.shadows = NIL;
	if (!request->follows_types)
		readers_renew_changed(others, built_on, rest);
}

/* What it has stored must be computed again, so it must be possible to. */
static void
follow_setting(const Definition *def, const char *name, ViewRequest *request)
{
	if (history_is_replaced(def) && !OidIsValid(definition_part(def, PART_SCOPE)))
		return;
	if (strcmp(name, "default_text_search_config") == 0 && list_length(request->settings) == 1 &&
		def->kind != KIND_SHARDED && !row_security_calls_of(def).searches_text)
		return;
	if ((def->kind == KIND_SHARDED ? history_is_held(def) : !history_can_be_refilled(def)) ||
		definition_list_by_source(def->relid) != NIL)
		ereport(
			ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg("cannot change setting \"%s\" of view \"%s\"", name, def->name),
			errdetail(
				"It, or a view built on it, keeps rows that were computed with the present value."),
			errhint("Create another view."));
	request->refills = true;
}

/* What changes a definition keeps the writers out who have it cached. */
static void
store_options(Definition *def)
{
	if (definition_find(def->relid) == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("materialized view \"%s\" has no schedule", def->name),
				errhint("Give it a refresh clause too."));
	capture_block_tables(def);
	definition_store(def);
}

/* An owner who has lost a privilege must not stop others' DDL.  It is its own job that fails. */
static Query *
parse_again(const Definition *def, ViewRequest *request)
{
	Query *query = sql_parse_select(request->query);

	reshape_check_operators(request->former);
	if (privileges_suffice(&(Definition){.owner = def->owner}, query, NULL))
		return view_parse_query(request->query);
	request->wait_given = true;
	request->wait = false;
	return query;
}

/* Returns the new query, if there is one, and takes the locks for it. */
static Query *
prepare_query(Definition *def, ViewRequest *request)
{
	Query *query = NULL;

	if (request->refills && request->query == NULL)
		request->query = view_query_text(view_written_query(def));
	if (view_option_is_set(request->query))
		query = request->follows_upstream ? parse_again(def, request)
										  : view_parse_query(request->query);
	if (request->replacing && !request->refills)
		query = drop_unchanged(def, request, query);
	if (request->replacing)
		capture_repair_tables(def);
	if (request->query != NULL || request->row_filter != NULL)
		row_security_check_query(def, query ? query : definition_part_query(def, PART_QUERY),
								 request);
	if (query != NULL)
		view_decide_wait(def, query, request);
	if (view_kind(def)->prepare != NULL)
		view_kind(def)->prepare(def, query, request);

	if (query != NULL && def->kind != KIND_SHARDED)
		view_lock_for_query(def, query);
	else if (request->query != NULL && def->kind != KIND_SHARDED)
		view_lock_all(NIL, list_make1(def), NULL, true);
	else if (request->query != NULL || request->row_filter != NULL)
		patience_lock(patience_want(NIL, def->relid, AccessExclusiveLock));
	return query;
}

void
view_alter(Oid relid, const ViewRequest *given)
{
	ViewRequest request = *given;
	Definition *def = lock_for_alter(relid, given);
	OwnerContext context;
	Query *query;
	OnChange old_policy = history_policy(def);
	List *old_settings;
	const char *setting;
	bool has_options;
	bool was_filtered = OidIsValid(definition_part(def, PART_ROW_FILTER));
	Query *old_query = definition_stored_query(def, PART_QUERY);

	(void) view_kind(def);
	migrate_definition(def, request.query == NULL || request.replacing);
	view_check_options(def->kind, &request);
	if (view_option_is_set(request.refresh))
		request.refresh = timetable_qualify(def, request.refresh);

	if (request.is_indexed)
		definition_set_option(def, OPTION_INDEXED, "on");
	old_settings = copyObject(def->settings);
	if ((setting = tuning_apply(def, request.settings)) != NULL && OidIsValid(def->defid))
		follow_setting(def, setting, &request);
	has_options = view_set_options(def, &request) || list_difference(old_settings, def->settings) ||
				  list_difference(def->settings, old_settings);

	view_follow_search_path(def, &request, old_query, false);
	guise_begin(def->owner);
	definition_enter(&context, def);

	if ((query = prepare_query(def, &request)) != NULL)
		change_query(def, query, &request);
	else
		view_kind(def)->alter(def, NULL, &request);
	if (query == NULL && request.query == NULL)
		live_take_shadow(def, &request);
	follow_cut(def, &request);
	if (query != NULL && !request.follows_upstream && history_is_only_copy(def))
		privacy_follow_query(def, sql_query_relations(old_query));
	if (request.row_filter != NULL &&
		!expression_is_unchanged(def, PART_ROW_FILTER, request.row_filter))
		change_row_filter(def, &request);
	if (view_option_is_set(request.row_filter) && !was_filtered)
		row_security_check_readers(def);
	if (request.ttl != NULL || request.row_filter != NULL || history_policy(def) != old_policy)
		readers_renew_sliced(def->relid);
	if (has_options)
		store_options(def);
	if ((query != NULL && !request.keeps_values) || request.ttl != NULL ||
		request.row_filter != NULL)
		tuning_notify(def);
	guard_storage(def);
	privacy_follow_relation(def->relid);
	owner_leave(&context);
	guise_end();
}

/* Puts back what has been dropped or turned off, and clears the gaps.  Returns one of them. */
static Gap
repair(const Definition *def)
{
	Gap gap;

	capture_repair_tables(def);
	if (def->kind == KIND_LIVE)
		live_index_keys(def);
	guard_storage(def);
	gap = gap_find(def, GAP_NONE, NULL);
	gap_clear(def, GAP_NONE, NULL);
	return gap;
}

static Definition *
lock_for_repair(Oid relid)
{
	Definition *def = definition_require_owned(relid, AccessShareLock);

	(void) view_kind(def);
	job_lock(relid);
	def = definition_require(relid, NoLock);
	migrate_definition(def, true);
	return def;
}

void
view_rebuild(Oid relid, const char *scope, bool discards_history)
{
	Definition *def = lock_for_repair(relid);
	Rebuild request = {scope, discards_history};
	OwnerContext context;

	if (view_kind(def)->rebuild == NULL)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot rebuild %s view \"%s\"", definition_kind_name(def->kind), def->name),
				errhint("Use refresh_view()."));
	view_require_query(def);

	guise_begin(def->owner);
	definition_enter(&context, def);
	request.gap = repair(def);
	view_kind(def)->rebuild(def, &request);
	tuning_notify(def);
	owner_leave(&context);
	guise_end();
}

void
view_accept(Oid relid)
{
	Definition *def = lock_for_repair(relid);
	OwnerContext context;

	guise_begin(def->owner);
	definition_enter(&context, def);
	if ((repair(def) != GAP_NONE || def->kind != KIND_LIVE) && view_kind(def)->accept != NULL)
		view_kind(def)->accept(def);
	owner_leave(&context);
	guise_end();
}

void
view_add_history(Oid relid, const char *totals)
{
	Definition *def = lock_for_repair(relid);
	List *settings = copyObject(def->settings);
	OwnerContext context;

	if (def->kind != KIND_LIVE || history_policy(def) == ON_CHANGE_MAINTAIN)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot add history to view \"%s\"", def->name),
				def->kind == KIND_LIVE ? errhint("Give it on_change 'keep_history' first.")
									   : errhint("Insert the rows into its target."));
	view_require_query(def);
	guise_begin(def->owner);
	owner_adopt_search_path(settings);
	owner_enter(&context, def->owner, settings);
	live_add_history(def, view_parse_query(totals));
	privacy_follow_query(def, NIL);
	privacy_follow_relation(def->relid);
	owner_leave(&context);
	guise_end();
}
