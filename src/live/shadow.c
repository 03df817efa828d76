/*
 * shadow.c
 *    Doing the work on a live view's history before anybody has to wait for it.
 *
 * A shadow is another view, which no other transaction ever sees.  It is made as the real one
 * is about to be, from the history and the source as one snapshot shows them, and then gets
 * what writers have done since.  So under its locks the real view needs only empty tables,
 * which take the shadow's files.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "commands/tablecmds.h"
#include "nodes/nodeFuncs.h"
#include "pgstat.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "base/subtransaction.h"
#include "base/wakeup.h"
#include "definition/identity.h"
#include "definition/job_lock.h"
#include "definition/subscribed.h"
#include "definition/triggers.h"
#include "live/live.h"
#include "totals/jobs.h"
#include "totals/snapshot.h"
#include "view/exchange.h"
#include "view/index.h"
#include "view/reshape.h"
#include "view/survey.h"

typedef struct Shadow
{
	const Definition *real;
	Definition def;
	struct Shadow *upstream; /* NULL for that of the view which gets the request */
	Query *query;
	ViewRequest request;
	Legacy legacy;
	Oid rows;
	Oid inbox;
} Shadow;

typedef struct Indexing
{
	const Definition *def;
	IndexStmt *index;
} Indexing;

/* A view that is being created has no OID yet. */
static Shadow *
find(const Definition *def, const ViewRequest *request)
{
	foreach_ptr (Shadow, shadow, request->shadows)
		if (shadow->real->namespace == def->namespace && strcmp(shadow->real->name, def->name) == 0)
			return shadow;
	return NULL;
}

bool
live_has_shadow(const Definition *def, const ViewRequest *request)
{
	return find(def, request) != NULL;
}

static List *
add_shadow(List *shadows, const Definition *real, Shadow *upstream, ViewRequest request)
{
	Shadow *shadow = palloc(sizeof(Shadow));

	*shadow = (Shadow){real, *real, upstream, .request = request};
	shadow->def.options = copyObject(real->options);

	/* The real view's is none of our business, but one may be required. */
	shadow->request.row_filter = "true";
	return lappend(shadows, shadow);
}

/* Those come after the view that they read, and the others are left to a worker. */
static List *
add_rollups(List *shadows, const ViewRequest *request, bool keeps_values)
{
	for (int i = 0; i < list_length(shadows); i++)
	{
		Shadow *upstream = list_nth(shadows, i);

		foreach_ptr (Definition, view, definition_list_by_source(upstream->real->relid))
			if (live_leads_to_history(view) ||
				(i == 0 && view_option_is_set(request->ttl) && !definition_is_sliced(view)))
				shadows = add_shadow(
					shadows, definition_require(view->relid, ShareUpdateExclusiveLock), upstream,
					(ViewRequest){.follows_upstream = true, .keeps_values = keeps_values});
	}
	return shadows;
}

/* A job of a view that these read or write must not get ahead of the snapshot. */
static const char *
lock_jobs(const Definition *def)
{
	for (; def != NULL; def = definition_upstream(def))
	{
		if (definition_is_subscribed(def))
			return "A subscription writes its tables.";
		if (OidIsValid(def->relid))
			job_lock(def->relid);
		if (!OidIsValid(def->source))
			continue;
		(void) live_lock_partitions(live_lock(def, true), true);
		if (triggers_inspect(definition_root_source(def), NULL).missing)
			return "A trigger on its source is disabled or missing.";
	}
	return NULL;
}

/* The deparser writes the name of a WITH query as it is, and goes by the columns' names. */
static bool
read_shadow(Node *node, Shadow *upstream)
{
	RangeTblEntry *rte = (RangeTblEntry *) node;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, read_shadow, upstream, QTW_EXAMINE_RTES_AFTER);
	if (!IsA(node, RangeTblEntry))
		return expression_tree_walker(node, read_shadow, upstream);
	if (rte->rtekind == RTE_RELATION && rte->relid == upstream->real->relid)
	{
		rte->rtekind = RTE_CTE;
		rte->ctename = upstream->def.name;
		rte->eref->colnames = view_column_names(rte->relid);
	}
	return false;
}

static Query *
query_of_rollup(const Shadow *shadow)
{
	const Definition *upstream = &shadow->upstream->def;
	Query *query = view_written_query(shadow->real);

	(void) read_shadow((Node *) query, shadow->upstream);
	return sql_parse_select(
		sql_replace(view_query_text(query), upstream->name, definition_name_sql(upstream)));
}

static void
create_index(void *arg)
{
	index_create_on_view(((Indexing *) arg)->def, ((Indexing *) arg)->index);
}

static void
build(void *arg)
{
	Shadow *shadow = arg;
	const Definition *real = shadow->real;
	Definition *def = &shadow->def;
	OwnerContext context;

	definition_enter(&context, def);
	if (shadow->upstream != NULL)
		shadow->query = query_of_rollup(shadow);
	if (OidIsValid(shadow->legacy.rows))
		live_succeed(def, shadow->query, &shadow->legacy, &shadow->request);
	else
		live_create_with_totals(def, view_store_query(def, shadow->query), &shadow->request);

	/* The real view will say what is wrong with one that cannot be made. */
	foreach_ptr (IndexStmt, index, index_list(real->relid, real))
	{
		index->idxname = NULL;
		(void) subtransaction_succeeds(create_index, &(Indexing){def, index});
	}
	shadow->rows = definition_part(def, PART_ROWS);
	shadow->inbox = definition_part(def, PART_INBOX);
	owner_leave(&context);
}

/* Until it has a name of its own, a shadow stands for the real view, with its parts. */
static void
build_all(List *shadows)
{
	for (int i = list_length(shadows) - 1; i >= 0; i--)
	{
		Shadow *shadow = list_nth(shadows, i);
		Definition *def = &shadow->def;
		OwnerContext context;

		definition_enter(&context, def);
		if (OidIsValid(definition_part(def, PART_ROWS)))
			shadow->legacy = live_foresee_legacy(def, shadow->query, &shadow->request);
		owner_leave(&context);
		def->relid = def->defid = def->source = InvalidOid;
		def->name = psprintf("_%d_shadow_%u", i, GetCurrentTransactionId());
	}
	foreach_ptr (Shadow, shadow, shadows)
		if (shadow->upstream != NULL)
			reshape_on_behalf_of(&(ObjectAddress){RelationRelationId, shadow->real->relid}, build,
								 shadow);
		else
			build(shadow);
}

/* The real views were merged under the snapshot, so their inboxes have what has come since. */
static const char *
catch_up(const Survey *survey, List *shadows)
{
	Shadow *first = linitial(shadows);
	bool leaves = OidIsValid(first->legacy.source) && first->legacy.source != first->def.source;

	if (OidIsValid(first->legacy.rows))
		view_lock_for_query(first->real, first->query);
	foreach_ptr (Shadow, shadow, shadows)
		if (leaves && shadow->legacy.keeps_rows && live_has_unmerged(shadow->real))
			return "The source that it leaves is still being written.";
	return survey_replay(survey, &first->def);
}

/* An error names the real views. */
static const char *
build_and_catch_up(const Survey *survey, List *shadows)
{
	MemoryContext context = CurrentMemoryContext;
	const char *obstacle;

	snapshot_pin(survey->snapshot);
	PG_TRY();
	{
		build_all(shadows);
		snapshot_pin(NULL);
		obstacle = catch_up(survey, shadows);
	}
	PG_CATCH();
	{
		ErrorData *error;

		snapshot_pin(NULL);
		MemoryContextSwitchTo(context);
		error = CopyErrorData();
		FlushErrorState();
		foreach_ptr (Shadow, shadow, shadows)
		{
			error->message = sql_replace(error->message, shadow->def.name, shadow->real->name);
			error->detail = sql_replace(error->detail, shadow->def.name, shadow->real->name);
			error->hint = sql_replace(error->hint, shadow->def.name, shadow->real->name);
		}
		error->context = error->internalquery = NULL;
		error->internalpos = 0;
		ReThrowError(error);
	}
	PG_END_TRY();
	return obstacle;
}

/* As an internal drop, this leaves the source alone. */
static void
drop_all(List *shadows, bool keeps_tables)
{
	ObjectAddresses *objects = new_object_addresses();

	foreach_ptr (Shadow, shadow, shadows)
	{
		const Definition *def = &shadow->def;

		add_exact_object_address(&(ObjectAddress){RelationRelationId, def->relid}, objects);
		foreach_ptr (PartObject, object, part_list(def->namespace, def->name, def->owner))
			if (!keeps_tables || (object->part != PART_ROWS && object->part != PART_INBOX))
				add_exact_object_address(&object->address, objects);
	}
	performMultipleDeletions(objects, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
	CommandCounterIncrement();
}

static bool
keeps_writers_out(Oid table)
{
	Relation rel = table_open(table, NoLock);
	bool does = CheckRelationLockedByMe(rel, ShareLock, true);

	table_close(rel, NoLock);
	return does;
}

List *
live_cast_shadows(const Definition *def, Query *query, const ViewRequest *request,
				  bool with_rollups)
{
	List *shadows = add_shadow(NIL, def, NULL, *request);
	Definition next = *def;
	const char *obstacle = NULL;
	Survey survey;

	((Shadow *) linitial(shadows))->query = query;
	next.source = split_query(def, query)->source;
	if (with_rollups)
		shadows = add_rollups(shadows, request, live_only_gains(def, query, request));
	foreach_ptr (Shadow, shadow, shadows)
		obstacle = obstacle ? obstacle : lock_jobs(shadow->real);
	if (obstacle == NULL)
		obstacle = lock_jobs(definition_upstream(&next));
	if (obstacle == NULL &&
		(obstacle = survey_begin(&survey, definition_root_source(&next))) == NULL)
	{
		/* What is left to a worker makes reads slow, but a migration may have locked the source. */
		foreach_ptr (Shadow, shadow, shadows)
			shadow->request.wait = !keeps_writers_out(survey.table);
		obstacle = build_and_catch_up(&survey, shadows);
		UnregisterSnapshot(survey.snapshot);
		drop_all(shadows, obstacle == NULL);
	}
	if (obstacle == NULL)
		return shadows;
	view_warn_of_wait(def, request, obstacle);
	return NIL;
}

static Oid
take_twin(Oid index, List **others)
{
	foreach_oid (other, *others)
		if (index_is_like(index, other))
		{
			*others = list_delete_oid(*others, other);
			return other;
		}
	return InvalidOid;
}

static void
drop_table(Oid table)
{
	performDeletion(&(ObjectAddress){RelationRelationId, table}, DROP_RESTRICT,
					PERFORM_DELETION_INTERNAL);
	CommandCounterIncrement();
}

/* Its rows are copied if other files would not reach a subscriber, or are in the wrong place. */
static void
take_files(Oid table, Oid other)
{
	Relation real = table_open(table, AccessExclusiveLock);
	Relation shadow = table_open(other, AccessExclusiveLock);
	Exchange exchange = {table, other, .rows = (int64) shadow->rd_rel->reltuples};
	List *spare = RelationGetIndexList(shadow);
	List *unbuilt = NIL;
	TupleDesc desc = RelationGetDescr(real);
	bool copies = identity_is_published(real) || !RelationIsPermanent(shadow) ||
				  real->rd_rel->reltablespace != shadow->rd_rel->reltablespace;

	CheckTableNotInUse(real, "change");
	for (int i = 0; i < desc->natts; i++)
		if (desc->natts != RelationGetNumberOfAttributes(shadow) ||
			TupleDescAttr(desc, i)->atttypid != TupleDescAttr(shadow->rd_att, i)->atttypid)
			elog(ERROR, "table \"%s\" differs from its shadow", RelationGetRelationName(real));
	foreach_oid (relid, exchange_relations(table))
		LockRelationOid(relid, AccessExclusiveLock);
	foreach_oid (index, RelationGetIndexList(real))
	{
		Oid twin = take_twin(index, &spare);

		if (OidIsValid(twin))
		{
			exchange.old_indexes = lappend_oid(exchange.old_indexes, index);
			exchange.new_indexes = lappend_oid(exchange.new_indexes, twin);
		}
		else
			unbuilt = lappend_oid(unbuilt, index);
	}
	pgstat_count_heap_insert(real, copies ? 0 : Max(exchange.rows, 0));
	table_close(real, NoLock);
	table_close(shadow, NoLock);
	if (!copies)
		exchange_files(&exchange);

	/* One of its own is missing only if it could not take some value. */
	foreach_oid (index, unbuilt)
		if (!copies || index_is_own(index))
			sql_run(index_is_own(index) ? "DROP INDEX %s" : "REINDEX INDEX %s",
					sql_relation_name(index));
	if (!copies)
		return;
	sql_run_at(GetLatestSnapshot(), "DELETE FROM %s", sql_relation_name(table));
	sql_run_at(GetLatestSnapshot(), "INSERT INTO %s TABLE %s", sql_relation_name(table),
			   sql_relation_name(other));
	drop_table(other);
}

void
live_take_shadow(const Definition *def, const ViewRequest *request)
{
	Shadow *shadow = find(def, request);
	Gap gap;

	if (shadow == NULL)
		return;

	/* One of its indexes has called for another plan, which a worker will fill. */
	if (definition_is_sliced(def))
	{
		drop_table(shadow->rows);
		drop_table(shadow->inbox);
		return;
	}
	gap = gap_find(def, GAP_NONE, NULL);
	take_files(definition_part(def, PART_ROWS), shadow->rows);
	take_files(definition_part(def, PART_INBOX), shadow->inbox);
	if (gap != GAP_NONE)
		gap_record_alone(def, gap);

	/* It is now ahead of every older snapshot, even of this transaction's. */
	job_lock(def->relid);
	snapshot_shut_out(def);
	UnregisterSnapshot(snapshot_for_job(definition_part(def, PART_ROWS)));
	wakeup_job_at_commit(def->relid);
}
