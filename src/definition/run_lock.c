/*
 * run_lock.c
 *    What locks say about a view's jobs.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/namespace.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/array.h"
#include "utils/fmgrprotos.h"
#include "utils/memutils.h"

#include "definition/job_lock.h"
#include "definition/restore.h"
#include "definition/run_lock.h"

/* Those whose restore lock this session has taken.  In TopMemoryContext. */
static List *restored_owners = NIL;

/* Trying the lock would tell as well, but could make a job find it taken. */
bool
run_lock_is_held(Oid relid)
{
	LOCKTAG tag;
	int holders;

	job_lock_tag(&tag, relid);
	pfree(GetLockConflicts(&tag, ShareLock, &holders));
	return holders > 0;
}

int
run_lock_holder(Oid relid)
{
	LockData *data = GetLockStatusData();
	LOCKTAG tag;

	job_lock_tag(&tag, relid);
	for (int i = 0; i < data->nelements; i++)
	{
		const LockInstanceData *lock = &data->locks[i];

		if (memcmp(&lock->locktag, &tag, sizeof(tag)) == 0 && lock->holdMask != 0 &&
			lock->pid != MyProcPid)
			return lock->pid;
	}
	return 0;
}

static List *
add_blockers(List *pids, int pid)
{
	ArrayType *blockers =
		DatumGetArrayTypeP(DirectFunctionCall1(pg_blocking_pids, Int32GetDatum(pid)));

	for (int i = 0; i < ArrayGetNItems(ARR_NDIM(blockers), ARR_DIMS(blockers)); i++)
		pids = list_append_unique_int(pids, ((int32 *) ARR_DATA_PTR(blockers))[i]);
	return pids;
}

bool
run_lock_waits_for(int waiter, int blocker)
{
	List *pids = add_blockers(NIL, waiter);

	for (int i = 0; i < list_length(pids); i++)
		pids = add_blockers(pids, list_nth_int(pids, i));
	return list_member_int(pids, blocker);
}

bool
run_lock_try(Oid relid)
{
	if (!ConditionalLockRelationOid(relid, AccessShareLock))
		return false;
	if (job_lock_try(relid))
		return true;
	UnlockRelationOid(relid, AccessShareLock);
	return false;
}

/*
 * Waits for each lock without holding the other: the job that we wait for may
 * be a REFRESH MATERIALIZED VIEW, which needs the relation to itself.
 */
void
run_lock(Oid relid)
{
	LOCKTAG tag;

	job_lock_tag(&tag, relid);
	LockRelationOid(relid, AccessShareLock);
	while (!job_lock_try(relid))
	{
		UnlockRelationOid(relid, AccessShareLock);
		job_lock(relid);
		if (ConditionalLockRelationOid(relid, AccessShareLock))
			return;
		LockRelease(&tag, ExclusiveLock, false);
		LockRelationOid(relid, AccessShareLock);
	}
}

/* Whoever changes a definition holds the relation to itself, or the job lock. */
Definition *
run_lock_find(Oid relid)
{
	Definition *def = definition_find(relid);
	LOCKTAG tag;

	if (def != NULL)
		return def;
	run_lock(relid);
	def = definition_find(relid);

	job_lock_tag(&tag, relid);
	LockRelease(&tag, ExclusiveLock, false);
	UnlockRelationOid(relid, AccessShareLock);
	return def;
}

static void
restore_tag(LOCKTAG *tag, Oid owner)
{
	SET_LOCKTAG_ADVISORY(*tag, MyDatabaseId, owner, 0, RESTORE_LOCK_CLASS);
}

/*
 * Holds the lock exactly once, even if DISCARD ALL has released it behind our
 * back.  This mode and the one that jobs try conflict only with each other.
 */
static void
hold_restore_lock(const LOCKTAG *tag)
{
	if (LockAcquire(tag, RowExclusiveLock, true, false) != LOCKACQUIRE_OK)
		LockRelease(tag, RowExclusiveLock, true);
}

void
run_lock_end_restore(void)
{
	while (restored_owners != NIL)
	{
		LOCKTAG tag;

		restore_tag(&tag, linitial_oid(restored_owners));
		hold_restore_lock(&tag);
		LockRelease(&tag, RowExclusiveLock, true);
		restored_owners = list_delete_first(restored_owners);
	}
}

/* A migration tool may go on to use its connection for hours. */
static void
notice_end_of_restore(XactEvent event, void *arg)
{
	if (event == XACT_EVENT_PRE_COMMIT && restored_owners != NIL &&
		namespace_search_path[0] != '\0')
		run_lock_end_restore();
}

void
run_lock_note_restore(Oid owner)
{
	static bool registered = false;
	MemoryContext old = MemoryContextSwitchTo(TopMemoryContext);
	LOCKTAG tag;

	if (!registered)
		RegisterXactCallback(notice_end_of_restore, NULL);
	registered = true;
	restored_owners = list_append_unique_oid(restored_owners, owner);
	MemoryContextSwitchTo(old);

	restore_tag(&tag, owner);
	hold_restore_lock(&tag);
}

bool
run_lock_is_restoring(Oid owner)
{
	LOCKTAG tag;

	restore_tag(&tag, owner);
	if (LockAcquire(&tag, ShareLock, false, true) == LOCKACQUIRE_NOT_AVAIL)
		return true;
	LockRelease(&tag, ShareLock, false);
	return false;
}
