/*
 * alter.c
 *    The steps of alter_view and rebuild_view that all kinds share.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_class.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/guise.h"
#include "base/sql.h"
#include "capture/capture.h"
#include "capture/guard.h"
#include "command/command.h"
#include "command/migrate.h"
#include "definition/expression.h"
#include "definition/job_lock.h"
#include "definition/tree.h"
#include "live/live.h"
#include "refreshable/timetable.h"
#include "view/privacy.h"
#include "view/row_security.h"
#include "view/view.h"

#define OPTION_CUT_OFF "cut_off"

/* One of core's materialized views has no definition until it is first scheduled. */
static Definition *
lock_for_alter(Oid relid)
{
	Definition *def;
	Relation rel;

	definition_check_ownership(relid);
	LockRelationOid(relid, ShareUpdateExclusiveLock);
	definition_check_ownership(relid);
	job_lock(relid);
	if (get_rel_relkind(relid) != RELKIND_MATVIEW || definition_find(relid) != NULL)
		return definition_require(relid, NoLock);

	rel = relation_open(relid, NoLock);
	def = definition_new(KIND_REFRESHABLE, RelationGetNamespace(rel), RelationGetRelationName(rel));
	def->relid = relid;
	def->owner = rel->rd_rel->relowner;
	relation_close(rel, NoLock);
	return def;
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
	if (resumes && OidIsValid(def->source) &&
		(def->kind != KIND_LIVE || history_policy(def) == ON_CHANGE_IGNORE) &&
		!tree_is_empty(definition_root_source(def)))
		gap_record(def, GAP_DETACHED);
}

/* A view that reads the one being changed, and is detached meanwhile. */
typedef struct Reader
{
	Oid relid;
	char *query;
} Reader;

/* Upstream views come before those that read them. */
static List *
lock_readers(Oid relid)
{
	List *readers = NIL;
	ListCell *cell;

	check_stack_depth();
	foreach (cell, definition_list_by_source(relid))
	{
		Reader *reader = palloc(sizeof(Reader));

		reader->relid = ((Definition *) lfirst(cell))->relid;
		LockRelationOid(reader->relid, AccessExclusiveLock);
		reader->query = sql_query_text(view_require_query(lfirst(cell)));
		readers = list_concat(lappend(readers, reader), lock_readers(reader->relid));
	}
	return readers;
}

/* The views that roll it up are built on its stored columns, so they get their queries anew. */
static void
alter_with_readers(Definition *def, Query *query, const ViewRequest *request)
{
	List *readers = query != NULL ? lock_readers(def->relid) : NIL;
	ListCell *cell;

	for (int i = list_length(readers) - 1; i >= 0; i--)
		view_alter(((Reader *) list_nth(readers, i))->relid, &(ViewRequest){.query = ""});
	view_kind(def)->alter(def, query, request);
	foreach (cell, readers)
		view_alter(
			((Reader *) lfirst(cell))->relid,
			&(ViewRequest){.query = ((Reader *) lfirst(cell))->query, .follows_upstream = true});
}

void
view_alter(Oid relid, const ViewRequest *given)
{
	ViewRequest request = *given;
	Definition *def = lock_for_alter(relid);
	OwnerContext context;
	Query *query = NULL;
	bool has_text = view_option_is_set(request.query);
	bool was_filtered = OidIsValid(definition_part(def, PART_ROW_FILTER));
	List *old_relations = sql_query_relations(sql_view_query(definition_part(def, PART_QUERY)));

	(void) view_kind(def);
	migrate_definition(def, request.query == NULL || request.replacing);
	view_check_options(def->kind, &request);

	if (view_option_is_set(request.refresh))
		request.refresh = timetable_qualify(def, request.refresh);

	/* New text means what it does to the caller.  The other settings decide stored keys. */
	for (const ViewOption *option = view_options; option->name != NULL; option++)
		has_text |= option->part != PART_DEFINITION &&
					view_option_is_set(*view_option_in(&request, option));
	if (has_text)
		owner_adopt_search_path(def->settings);

	guise_begin(def->owner);
	definition_enter(&context, def);
	if (view_option_is_set(request.query))
		query = view_parse_query(request.query);
	if (request.replacing)
		query = drop_unchanged(def, &request, query);
	if (request.replacing && OidIsValid(def->source))
		capture_repair(definition_root_source(def));

	/* Readers first, then writers: a reader may go on to lock the source. */
	if (request.query != NULL || request.row_filter != NULL)
	{
		LockRelationOid(relid, AccessExclusiveLock);
		row_security_check_query(def, query ? query : definition_part_query(def, PART_QUERY),
								 &request);
	}

	alter_with_readers(def, query, &request);
	follow_cut(def, &request);
	if (query != NULL && !request.follows_upstream && history_is_only_copy(def))
		privacy_follow_query(def, old_relations);
	if (request.row_filter != NULL &&
		!expression_is_unchanged(def, PART_ROW_FILTER, request.row_filter))
		change_row_filter(def, &request);
	if (view_option_is_set(request.row_filter) && !was_filtered)
		row_security_check_readers(def);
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

	capture_repair(definition_root_source(def));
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
	if (repair(def) != GAP_NONE && view_kind(def)->accept != NULL)
		view_kind(def)->accept(def);
	owner_leave(&context);
	guise_end();
}
