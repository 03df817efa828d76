/*
 * snapshot.c
 *    The snapshots under which a live view is merged and read.
 *
 * A job never uses its transaction's snapshot, which may be older than the last
 * job.  What it writes is visible to that transaction all the same, so under
 * REPEATABLE READ the view may then be ahead of its source, or hold a group twice.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_class.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/lock.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "definition/job_lock.h"
#include "definition/tree.h"
#include "overlay/unmerged.h"
#include "totals/snapshot.h"

/* The storage that this transaction has written ahead of its snapshot, in TopTransactionContext. */
static List *written_ahead = NIL;

/* Of the latest snapshot under which it has. */
static TransactionId ahead_xmax;
static uint32 ahead_xcnt;

static Snapshot pinned = NULL;

static void
forget_written(void *arg)
{
	written_ahead = NIL;
}

static void
note_written_ahead(Oid rows)
{
	MemoryContext old = MemoryContextSwitchTo(TopTransactionContext);

	if (written_ahead == NIL)
	{
		MemoryContextCallback *callback = palloc0(sizeof(MemoryContextCallback));

		callback->func = forget_written;
		MemoryContextRegisterResetCallback(TopTransactionContext, callback);
	}
	written_ahead = list_append_unique_oid(written_ahead, rows);
	MemoryContextSwitchTo(old);
}

void
snapshot_pin(Snapshot snapshot)
{
	pinned = snapshot;
}

bool
snapshot_is_pinned(void)
{
	return pinned != NULL;
}

Snapshot
snapshot_latest(void)
{
	return pinned ? pinned : GetLatestSnapshot();
}

Snapshot
snapshot_for_job(Oid rows)
{
	Snapshot fresh;

	CommandCounterIncrement();
	PushCopiedSnapshot(snapshot_latest());
	UpdateActiveSnapshotCommandId();
	fresh = RegisterSnapshot(GetActiveSnapshot());
	PopActiveSnapshot();
	if (IsolationUsesXactSnapshot())
	{
		Snapshot own = GetTransactionSnapshot();

		/* With the same xmax, no transaction can be running that was not before. */
		if (own->xmax != fresh->xmax || own->xcnt != fresh->xcnt)
		{
			note_written_ahead(rows);
			ahead_xmax = fresh->xmax;
			ahead_xcnt = fresh->xcnt;
		}
	}
	return fresh;
}

void
snapshot_shut_out(const Definition *def)
{
	Assert(job_lock_is_ours(def->relid));
	unmerged_renew(definition_part(def, PART_ROWS));
}

static void
require_storage(const Definition *def, Oid rows, Snapshot snapshot)
{
	if (!unmerged_is_seen(rows, snapshot))
		ereport(
			ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg("could not read live view \"%s\", which is newer than the snapshot", def->name),
			errhint("Retry the transaction."));
}

void
snapshot_check_reader(const Definition *def, Oid rows, Snapshot snapshot)
{
	require_storage(def, rows, snapshot);

	/* A roll-up's job reads it under a later one. */
	if (list_member_oid(written_ahead, rows) &&
		(snapshot->xmax == ahead_xmax ? snapshot->xcnt > ahead_xcnt
									  : TransactionIdPrecedes(snapshot->xmax, ahead_xmax)))
		ereport(
			ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg(
				"could not read live view \"%s\", which this transaction has brought ahead of its snapshot",
				def->name),
			errhint("Commit before reading it, or use READ COMMITTED."));
}

static bool
has_new_file(Oid relid, Snapshot snapshot)
{
	HeapTuple now = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));
	Relation catalog;
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple then;
	bool changed;

	if (now == NULL || TransactionIdPrecedes(HeapTupleHeaderGetXmin(now->t_data), snapshot->xmin))
		return false;
	catalog = table_open(RelationRelationId, AccessShareLock);
	ScanKeyInit(&key, Anum_pg_class_oid, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(relid));
	scan = systable_beginscan(catalog, ClassOidIndexId, true, snapshot, 1, &key);
	changed = HeapTupleIsValid(then = systable_getnext(scan)) &&
			  ((Form_pg_class) GETSTRUCT(then))->relfilenode !=
				  ((Form_pg_class) GETSTRUCT(now))->relfilenode;
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return changed;
}

/* A table that ALTER TABLE has rewritten looks empty to older snapshots. */
void
snapshot_check_source(const Definition *def, Oid source, Snapshot snapshot)
{
	foreach_oid (member, get_rel_relkind(source) == RELKIND_VIEW
							 ? NIL
							 : find_all_inheritors(source, NoLock, NULL))
	{
		LOCKTAG tag;

		SET_LOCKTAG_RELATION(tag, MyDatabaseId, member);
		if (LockHeldByMe(&tag, AccessShareLock, false) && has_new_file(member, snapshot))
			ereport(
				ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg(
					"could not read live view \"%s\", whose source was rewritten after the snapshot was taken",
					def->name),
				errhint("Retry the transaction."));
	}
}

List *
snapshot_unseen_partitions(const Rollup *rollup, Snapshot snapshot)
{
	if (rollup->root != rollup->def->source || !has_subclass(rollup->root))
		return NIL;
	return list_difference_oid(tree_members_at(rollup->root, NULL, NULL),
							   tree_members_at(rollup->root, snapshot, NULL));
}

/* The planner goes by the newest catalog, and the stored groups by the snapshot. */
void
snapshot_check_recomputed(const Rollup *rollup, Snapshot snapshot, List *left_out)
{
	bool differs = false;
	ListCell *cell;

	require_storage(rollup->def, rollup->rows, snapshot);
	snapshot_check_source(rollup->def, rollup->def->source, snapshot);
	foreach (cell, list_difference_oid(snapshot_unseen_partitions(rollup, snapshot), left_out))
		differs |= !tree_is_empty(lfirst_oid(cell));

	/* History allows for rows that are gone. */
	if (!rollup->holds_history && !rollup->distrusts_inbox && rollup->root == rollup->def->source &&
		has_subclass(rollup->root))
		differs |= list_difference_oid(tree_members_at(rollup->root, snapshot, NULL),
									   tree_members_at(rollup->root, NULL, NULL)) != NIL;
	if (differs)
		ereport(
			ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
			errmsg(
				"could not read live view \"%s\", whose source's partitions changed after the snapshot was taken",
				rollup->def->name),
			errhint("Retry the transaction."));
}

static bool
only_adds(HeapTuple row, void *arg)
{
	const Rollup **rollup = arg;

	if (rollup_sign_of(*rollup, row) != SIGN_ADDED)
		*rollup = NULL;
	return *rollup != NULL;
}

/* Under READ COMMITTED, a statement gets its snapshot after it has been planned. */
void
snapshot_await_source(const Rollup *rollup)
{
	const Rollup *adding = rollup;

	if (rollup->block == NULL || !ActiveSnapshotSet())
		return;
	if (ConditionalLockRelationOid(rollup->root, AccessShareLock))
	{
		UnlockRelationOid(rollup->root, AccessShareLock);
		return;
	}
	unmerged_scan(rollup->inbox, GetActiveSnapshot(), only_adds, &adding);
	if (adding == NULL)
		LockRelationOid(rollup->root, AccessShareLock);
}
