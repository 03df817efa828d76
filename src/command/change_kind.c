/*
 * change_kind.c
 *    Changing a view's kind or target, also that of one of core's materialized views.
 *
 * The relation first becomes a plain view of its query, and is then built as if it
 * were new.  It keeps its OID, and so all that refers to it.
 */
#include "postgres.h"

#include "access/multixact.h"
#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/heap.h"
#include "catalog/indexing.h"
#include "catalog/pg_am.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_statistic_ext.h"
#include "commands/tablecmds.h"
#include "pgstat.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "base/foreach.h"
#include "base/guise.h"
#include "base/patience.h"
#include "base/progress.h"
#include "base/sql.h"
#include "command/command.h"
#include "command/migrate.h"
#include "command/readers.h"
#include "definition/dependents.h"
#include "definition/expression.h"
#include "definition/history.h"
#include "definition/job_lock.h"
#include "definition/tree.h"
#include "refreshable/refresh.h"
#include "refreshable/timetable.h"
#include "refreshable/write.h"
#include "schedule/clause.h"
#include "view/drop.h"
#include "view/index.h"
#include "view/privacy.h"
#include "view/tuning.h"

static void
add_if_on_storage(const ObjectAddress *dependent, void *objects)
{
	char relkind =
		dependent->classId == RelationRelationId ? get_rel_relkind(dependent->objectId) : '\0';

	if (relkind == RELKIND_INDEX || relkind == RELKIND_TOASTVALUE ||
		dependent->classId == StatisticExtRelationId)
		add_exact_object_address(dependent, objects);
}

/* As core did, up to version 15, to a table that was given a view's rule. */
static void
make_plain_view(Oid relid)
{
	Relation rel = relation_open(relid, NoLock);
	Relation classes = table_open(RelationRelationId, RowExclusiveLock);
	ObjectAddresses *objects = new_object_addresses();
	HeapTuple tuple;
	Form_pg_class class;

	CheckTableNotInUse(rel, "ALTER MATERIALIZED VIEW");
	dependents_visit(&(ObjectAddress){RelationRelationId, relid}, add_if_on_storage, objects);
	if (OidIsValid(rel->rd_rel->reltoastrelid))
		deleteDependencyRecordsFor(RelationRelationId, rel->rd_rel->reltoastrelid, false);
	deleteDependencyRecordsForClass(RelationRelationId, relid, AccessMethodRelationId,
									DEPENDENCY_NORMAL);
	RemoveStatistics(relid, 0);
	relation_close(rel, NoLock);
	CommandCounterIncrement();
	performMultipleDeletions(objects, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
	CommandCounterIncrement();

	rel = relation_open(relid, NoLock);
	RelationDropStorage(rel);
	pgstat_drop_relation(rel);
	relation_close(rel, NoLock);
	DeleteSystemAttributeTuples(relid);

	tuple = heap_modify_tuple_by_cols(SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid)),
									  RelationGetDescr(classes), 1,
									  &(int){Anum_pg_class_reloptions}, &(Datum){0}, &(bool){true});
	class = (Form_pg_class) GETSTRUCT(tuple);
	class->relkind = RELKIND_VIEW;
	class->relam = class->relfilenode = class->reltablespace = class->reltoastrelid = InvalidOid;
	class->relpages = 0;
	class->reltuples = -1;
	compat_set_frozen_pages(class, 0);
	class->relhasindex = false;
	class->relispopulated = true;
	class->relreplident = REPLICA_IDENTITY_NOTHING;
	class->relfrozenxid = InvalidTransactionId;
	class->relminmxid = InvalidMultiXactId;
	CatalogTupleUpdate(classes, &tuple->t_self, tuple);
	table_close(classes, RowExclusiveLock);
	CommandCounterIncrement();
}

/* A live view's rows spare a refresh, for all of which its source would stay locked. */
static Tuplestorestate *
take_rows(const Definition *old)
{
	Tuplestorestate *rows = tuplestore_begin_heap(false, false, work_mem);

	PushActiveSnapshot(GetLatestSnapshot());
	sql_run_query(expression_unfiltered_query(old), sql_store_receiver(rows));
	PopActiveSnapshot();
	return rows;
}

static void
put_rows(const Definition *def, Tuplestorestate *rows)
{
	Relation target = refresh_open_target(def);

	PushActiveSnapshot(GetLatestSnapshot());
	write_insert(target, rows);
	PopActiveSnapshot();
	table_close(target, NoLock);
	tuplestore_end(rows);
	CommandCounterIncrement();
}

/* Its query, and the options that the new kind takes too, stay unless the request has others. */
static void
inherit(const Definition *old, const Definition *def, ViewRequest *request)
{
	if (request->query == NULL)
		request->query = view_query_text(
			view_name_columns(view_written_query(old ? old : def), view_column_names(def->relid)));
	for (const ViewOption *option = view_options; old != NULL && option->name != NULL; option++)
		if (*view_option_in(request, option) == NULL && (option->kinds & (1U << def->kind)))
			*view_option_in(request, option) = view_option_of(old, option);
}

/* The rows of a view have no system columns. */
static void
refuse_user_of_storage(const ObjectAddress *dependent, void *name)
{
	ObjectAddress named = *dependent;

	if (dependent->classId == RewriteRelationId)
		ObjectAddressSet(named, RelationRelationId,
						 dependents_relation_of(RewriteRelationId, dependent->objectId));
	ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			errmsg("cannot keep %s, which uses a system column of \"%s\"",
				   getObjectDescription(&named, false), (char *) name),
			errhint("Drop it first, or have it use other columns."));
}

/* What the new kind cannot take along. */
static void
check_losses(const Definition *old, const Definition *def, const ViewRequest *request)
{
	Definition *dependent =
		old && def->kind != KIND_REFRESHABLE ? timetable_find_dependent(old) : NULL;
	Oid target = old ? old->target : InvalidOid;
	Relation table;

	for (int attnum = FirstLowInvalidHeapAttributeNumber + 1; attnum < 0; attnum++)
		dependents_visit(&(ObjectAddress){RelationRelationId, def->relid, attnum},
						 refuse_user_of_storage, def->name);
	if (dependent != NULL)
		ereport(
			ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			errmsg("cannot change the kind of view \"%s\", whose refreshes view \"%s\" waits for",
				   def->name, dependent->name),
			errhint("First take it out of that view's DEPENDS ON."));

	if (!OidIsValid(target) || target == request->target ||
		target == definition_part(old, PART_ROWS))
		return;
	table = table_open(target, AccessShareLock);
	if (RelationGetIndexList(table) != NIL)
		ereport(WARNING,
				errmsg("the indexes of table \"%s\" no longer serve view \"%s\"",
					   RelationGetRelationName(table), def->name),
				errhint("Create those that the view needs on it."));
	table_close(table, NoLock);
}

static Definition *
successor_of(Oid relid, const Definition *old, DefinitionKind kind)
{
	Definition *def = view_define_anew(relid, kind);

	if (old != NULL)
		def->settings = copyObject(old->settings);
	return def;
}

/* They may have looked through it, to its totals or its target. */
static List *
live_readers(Oid relid)
{
	List *defs = definition_list_readers(relid);
	ListCell *cell;

	foreach (cell, defs)
		if (!definition_is_live(lfirst(cell)))
			defs = foreach_delete_current(defs, cell);
	return readers_among(defs);
}

/* `old` is NULL for one of core's materialized views that has no schedule. */
static void
convert(Definition *old, Definition *def, ViewRequest *request)
{
	Oid relid = def->relid;
	bool is_core = get_rel_relkind(relid) == RELKIND_MATVIEW;
	Tuplestorestate *rows = NULL;
	OwnerContext context;
	List *built_on;
	List *others;
	List *indexes;

	guise_begin(def->owner);
	definition_enter(&context, def);
	view_lock_all(
		NIL, list_concat(list_make2(def, old ? old : def), definition_list_readers(relid)),
		request->query ? sql_parse_select(request->query) : view_require_query(old ? old : def),
		true);
	check_losses(old, def, request);
	built_on = live_readers(relid);
	others = readers_among(definition_list_readers(relid));
	if (old != NULL && old->kind == KIND_LIVE && def->kind == KIND_REFRESHABLE &&
		request->query == NULL && !OidIsValid(request->target) && !request->populate_given &&
		request->settings == NIL && !OidIsValid(definition_part(old, PART_TTL)) &&
		!clause_parse(request->refresh)->append)
	{
		rows = take_rows(old);
		request->populate_given = true;
		request->populate = false;
	}
	inherit(old, def, request);
	indexes = index_list(relid, is_core ? NULL : old);
	readers_detach(built_on, *request);

	if (!is_core)
		view_publish(old, request->query, &(ViewRequest){.scope = "", .ttl = "", .row_filter = ""});
	if (old != NULL)
		drop_all_but_view(old);
	if (is_core)
		make_plain_view(relid);

	view_build(def, request);
	if (rows != NULL)
		put_rows(def, rows);
	view_keep_indexes(def, indexes, request);
	readers_renew(built_on, *request);
	readers_renew_changed(others, built_on, *request);
	privacy_follow_relation(relid);
	tuning_notify(def);
	owner_leave(&context);
	guise_end();
}

/* All must have let go of the table before any partition can become a source of its own. */
void
view_spread(Oid table)
{
	List *views = readers_built_on(table);

	foreach_ptr (ViewReader, view, views)
	{
		Definition *def = definition_require(view->relid, NoLock);

		if (def->kind != KIND_LIVE ||
			(history_is_only_copy(def) && !(tree_is_empty(definition_part(def, PART_ROWS)) &&
											tree_is_empty(definition_part(def, PART_INBOX)))))
			ereport(
				ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg(
					"cannot give table \"%s\" its first foreign partition while \"%s\" follows it",
					get_rel_name(table), def->name),
				errdetail("Only a live view that holds no history yet can move to the shards."),
				errhint("Drop that first."));
	}
	readers_detach(views, (ViewRequest){0});
	foreach_ptr (ViewReader, view, views)
	{
		Definition *old = definition_require(view->relid, NoLock);

		convert(old, successor_of(view->relid, old, KIND_SHARDED),
				&(ViewRequest){.query = view->query});
	}
}

/* Is it as the request wants it?  If not, sets the kind that it is to become. */
static bool
has_wanted_kind(Oid relid, const Definition *def, const ViewRequest *request, bool live,
				DefinitionKind *kind)
{
	bool is_core = def == NULL || get_rel_relkind(relid) == RELKIND_MATVIEW;
	bool refreshes = request->refresh != NULL ? view_option_is_set(request->refresh)
											  : def != NULL && def->kind == KIND_REFRESHABLE;

	*kind = live ? KIND_LIVE : refreshes ? KIND_REFRESHABLE : KIND_INCREMENTAL;
	if (live)
		return !is_core && definition_is_live(def);
	if (OidIsValid(request->target))
		return !is_core && def->kind == *kind && def->target == request->target;
	if (is_core || !view_option_is_set(request->refresh))
		return true;
	return def->kind == KIND_REFRESHABLE &&
		   (!request->replacing || def->target == definition_part(def, PART_ROWS));
}

void
view_change(Oid relid, ViewRequest *request, bool live)
{
	Definition *def = view_find_to_change(relid);
	Definition *successor;
	DefinitionKind kind;

	if (has_wanted_kind(relid, def, request, live, &kind))
	{
		view_alter(relid, request);
		return;
	}
	if (def != NULL)
		(void) view_kind(def);
	if (def != NULL && history_is_only_copy(def))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot change the kind or target of %s view \"%s\"",
					   definition_kind_name(def->kind), def->name),
				errdetail("It may be the only copy of its history."),
				errhint("Create another view, or drop this one first."));

	progress_interrupt(relid, INTERRUPTED_TO_YIELD);
	job_lock(relid);
	if (def != NULL)
		migrate_definition(def, true);
	successor = successor_of(relid, def, kind);
	if (view_option_is_set(request->refresh))
		request->refresh = timetable_qualify(successor, request->refresh);
	view_follow_search_path(successor, request,
							request->query ? NULL : view_require_query(def ? def : successor),
							get_rel_relkind(relid) == RELKIND_MATVIEW);
	convert(def, successor, request);
}
