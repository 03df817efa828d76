/*
 * seize.c
 *    Taking exclusive locks without ever queueing for them.
 */
#include "postgres.h"

#include <signal.h>

#include "miscadmin.h"
#include "storage/latch.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "utils/timestamp.h"
#include "utils/wait_event.h"

#include "base/foreach.h"
#include "refreshable/seize.h"

#define PAUSE_MS 1

/* Autovacuum is given this many tries to finish by itself. */
#define TRIES_BEFORE_CANCEL 50

void
seize_release(List *relids)
{
	foreach_oid (relid, relids)
		UnlockRelationOid(relid, AccessExclusiveLock);
}

/* The first relation that was not free, or InvalidOid if all are now ours. */
static Oid
try_all(List *relids)
{
	foreach_oid (relid, relids)
		if (!ConditionalLockRelationOid(relid, AccessExclusiveLock))
		{
			seize_release(list_truncate(list_copy(relids), foreach_current_index(relid)));
			return relid;
		}
	return InvalidOid;
}

static bool
is_yielding_autovacuum(const PGPROC *proc, VirtualTransactionId holder)
{
	VirtualTransactionId vxid;

	GET_VXID_FROM_PGPROC(vxid, *proc);
	return VirtualTransactionIdEquals(vxid, holder) &&
		   (proc->statusFlags & (PROC_IS_AUTOVACUUM | PROC_VACUUM_FOR_WRAPAROUND)) ==
			   PROC_IS_AUTOVACUUM;
}

/* Core does this for whoever queues.  The files that it is cleaning are about to go. */
static void
cancel_autovacuum(Oid relid)
{
	LOCKTAG tag;
	VirtualTransactionId *holders;
	int count;
	int pid = 0;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, relid);
	holders = GetLockConflicts(&tag, ShareUpdateExclusiveLock, &count);

	LWLockAcquire(ProcArrayLock, LW_SHARED);
	for (int i = 0; i < MaxBackends; i++)
		for (int j = 0; j < count; j++)
			if (is_yielding_autovacuum(&ProcGlobal->allProcs[i], holders[j]))
				pid = ProcGlobal->allProcs[i].pid;
	LWLockRelease(ProcArrayLock);

	if (pid != 0)
		(void) kill(pid, SIGINT);
	pfree(holders);
}

bool
seize_relations(List *relids, long patience_ms)
{
	TimestampTz deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), patience_ms);
	Oid busy;

	for (int tries = 1; OidIsValid(busy = try_all(relids)); tries++)
	{
		if (GetCurrentTimestamp() >= deadline)
			return false;
		if (tries % TRIES_BEFORE_CANCEL == 0)
			cancel_autovacuum(busy);
		(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH, PAUSE_MS,
						 PG_WAIT_EXTENSION);
		ResetLatch(MyLatch);
		CHECK_FOR_INTERRUPTS();
	}
	return true;
}
