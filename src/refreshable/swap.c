/*
 * swap.c
 *    Replacing a target's rows by giving it new files.
 *
 * A transient table is filled and indexed while readers carry on, and its files
 * are then exchanged for the target's.  Only that takes an exclusive lock, and
 * we never queue for it, since later readers would queue behind us.  It is all
 * one transaction, so an error or a crash leaves the old rows.
 *
 * The new rows are frozen: an older snapshot cannot have the old rows, which
 * are gone with their files, so it must see the new ones.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/catalog.h"
#include "catalog/dependency.h"
#include "catalog/index.h"
#include "commands/cluster.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "replication/slot.h"
#include "storage/bufmgr.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "storage/smgr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "definition/identity.h"
#include "refreshable/load.h"
#include "refreshable/orphans.h"
#include "refreshable/run.h"
#include "refreshable/seize.h"
#include "view/exchange.h"

/* Below both, a diff is cheaper than new files and catalog rows, and it locks out nobody. */
#define MIN_RESULT_ROWS 10000
#define MIN_TARGET_BYTES (1024 * 1024)

/* We try for the lock as long as the refresh has taken so far, within these limits. */
#define MIN_PATIENCE_MS 1000
#define MAX_PATIENCE_MS 60000

/* Logical decoding sees no change in a swap, and only pgoutput says which tables it wants. */
static bool
may_be_decoded(Relation target)
{
	bool found = false;

	if (identity_is_published(target))
		return true;
	if (!RelationIsLogicallyLogged(target))
		return false;

	LWLockAcquire(ReplicationSlotControlLock, LW_SHARED);
	for (int i = 0; i < max_replication_slots; i++)
	{
		ReplicationSlot *slot = &ReplicationSlotCtl->replication_slots[i];

		found |= slot->in_use && slot->data.database == MyDatabaseId &&
				 strcmp(NameStr(slot->data.plugin), "pgoutput") != 0;
	}
	LWLockRelease(ReplicationSlotControlLock);
	return found;
}

/*
 * A standby replays our lock by cancelling the table's readers.  One that sends
 * hot_standby_feedback has asked that they be spared, and a diff does spare them.
 */
static bool
standby_protects_readers(void)
{
	bool found = false;

	LWLockAcquire(ReplicationSlotControlLock, LW_SHARED);
	for (int i = 0; i < max_replication_slots; i++)
	{
		ReplicationSlot *slot = &ReplicationSlotCtl->replication_slots[i];

		found |= slot->in_use && SlotIsPhysical(slot) && TransactionIdIsValid(slot->data.xmin);
	}
	LWLockRelease(ReplicationSlotControlLock);

	/* Without a slot, the feedback is in the WAL sender's entry, which may outlast the sender. */
	LWLockAcquire(ProcArrayLock, LW_SHARED);
	for (int i = 0; i < MaxBackends; i++)
	{
		const PGPROC *proc = &ProcGlobal->allProcs[i];

		found |= (proc->statusFlags & PROC_AFFECTS_ALL_HORIZONS) &&
				 TransactionIdIsValid(proc->xmin) && BackendPidGetProcWithLock(proc->pid) == proc;
	}
	LWLockRelease(ProcArrayLock);
	return found;
}

static bool
can_copy_index(Oid indexid)
{
	Relation index = index_open(indexid, AccessShareLock);
	bool can = index->rd_index->indisvalid && !index->rd_index->indisexclusion;

	index_close(index, NoLock);
	return can;
}

static bool
can_swap(Relation target)
{
	/* Our lock would not stop a cursor of this session, which would go on in the new file. */
	if (target->rd_refcnt > 1)
		return false;

	/* To other sessions it is a TRUNCATE and a reload. */
	if (pg_class_aclcheck(RelationGetRelid(target), GetUserId(), ACL_TRUNCATE) != ACLCHECK_OK ||
		!load_suits(target) || may_be_decoded(target) ||
		(RelationIsPermanent(target) && standby_protects_readers()))
		return false;
	foreach_oid (indexid, RelationGetIndexList(target))
		if (!can_copy_index(indexid))
			return false;
	return true;
}

bool
swap_suits(const RefreshJob *job)
{
	/* A query that reads its target carries rows forward, and must not lose those it missed. */
	if (!job->options->in_worker || job->scope != NULL || job->reads_target ||
		!can_swap(job->target))
		return false;
	return tuplestore_tuple_count(job->rows) >= MIN_RESULT_ROWS ||
		   RelationGetNumberOfBlocks(job->target) >= MIN_TARGET_BYTES / BLCKSZ;
}

static void
name_the_index(void *name)
{
	errcontext("building index \"%s\" anew", (char *) name);
}

/* The copy is never marked valid: only its file is wanted. */
static Oid
copy_index(Relation heap, Oid original)
{
	ErrorContextCallback errors = {error_context_stack, name_the_index, get_rel_name(original)};
	Oid copy = index_concurrently_create_copy(heap, original, get_rel_tablespace(original),
											  psprintf("pg_temp_%u", original));
	Relation index = index_open(copy, AccessExclusiveLock);

	orphans_watch(list_make1_oid(copy));
	error_context_stack = &errors;
	index_build(heap, index, BuildIndexInfo(index), true, true);
	error_context_stack = errors.previous;
	index_close(index, NoLock);
	return copy;
}

/* With wal_level = minimal a new relation is not logged, but written out at commit. */
static void
write_out(Oid relid)
{
	Relation rel = relation_open(relid, AccessShareLock);

	if (RelationIsPermanent(rel) && !RelationNeedsWAL(rel))
	{
		FlushRelationBuffers(rel);
		smgrimmedsync(RelationGetSmgr(rel), MAIN_FORKNUM);
	}
	relation_close(rel, NoLock);
}

static void
build(RefreshJob *job, Exchange *exchange)
{
	Form_pg_class class = job->target->rd_rel;
	Relation heap;

	exchange->new_heap = make_new_heap(exchange->old_heap, class->reltablespace, class->relam,
									   class->relpersistence, RowExclusiveLock);
	orphans_watch(exchange_relations(exchange->new_heap));
	heap = table_open(exchange->new_heap, AccessExclusiveLock);
	load_rows(job->target, heap, job->rows, TABLE_INSERT_SKIP_FSM | TABLE_INSERT_FROZEN);
	foreach_oid (index, exchange->old_indexes)
		exchange->new_indexes = lappend_oid(exchange->new_indexes, copy_index(heap, index));
	table_close(heap, NoLock);

	/* Do now what the commit would otherwise do while readers wait. */
	foreach_oid (relid, exchange_relations(exchange->new_heap))
		write_out(relid);
	XLogFlush(XactLastRecEnd);
}

static long
patience(const RefreshJob *job)
{
	long spent = TimestampDifferenceMilliseconds(job->start_time, GetCurrentTimestamp());

	return Min(Max(spent, MIN_PATIENCE_MS), MAX_PATIENCE_MS);
}

bool
swap_install(RefreshJob *job)
{
	Exchange exchange = {.old_heap = RelationGetRelid(job->target),
						 .old_indexes = RelationGetIndexList(job->target),
						 .rows = tuplestore_tuple_count(job->rows)};
	List *relids = exchange_relations(exchange.old_heap);
	ObjectAddress transient;

	build(job, &exchange);

	if (seize_relations(relids, patience(job)))
	{
		/* Our weaker lock let in publications, child tables and CREATE INDEX CONCURRENTLY. */
		if (equal(RelationGetIndexList(job->target), exchange.old_indexes) && can_swap(job->target))
		{
			exchange_files(&exchange);
			pgstat_count_truncate(job->target);
			pgstat_count_heap_insert(job->target, exchange.rows);
			return true;
		}
		seize_release(relids);
	}

	ObjectAddressSet(transient, RelationRelationId, exchange.new_heap);
	performDeletion(&transient, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
	CommandCounterIncrement();
	return false;
}
