/*
 * patience.c
 *    Taking strong locks without making others queue behind the wait.
 *
 * Whoever waits in a lock's queue stops all who come later.  So we wait for the
 * transactions that hold it instead, as CREATE INDEX CONCURRENTLY does, and join
 * the queue only for a moment, to get past those that have begun meanwhile.
 */
#include "postgres.h"

#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "utils/guc.h"
#include "utils/resowner.h"
#include "utils/syscache.h"

#include "base/foreach.h"
#include "base/patience.h"
#include "base/subtransaction.h"

/* The moment doubles with each try, or writers that always overlap would starve us. */
#define FIRST_MOMENT_MS 20
#define LONGEST_MOMENT_MS 10000

typedef struct Wanted
{
	Oid relid;
	LOCKMODE mode;
} Wanted;

typedef struct Try
{
	List *wanted;
	int moment_ms;
} Try;

List *
patience_want(List *wanted, Oid relid, LOCKMODE mode)
{
	foreach_oid (member, SearchSysCacheExists1(RELOID, ObjectIdGetDatum(relid))
							 ? find_all_inheritors(relid, NoLock, NULL)
							 : NIL)
	{
		Wanted *lock = palloc(sizeof(Wanted));

		*lock = (Wanted){member, mode};
		wanted = lappend(wanted, lock);
	}
	return wanted;
}

static void
unlock(List *held)
{
	foreach_ptr (Wanted, wanted, held)
		UnlockRelationOid(wanted->relid, wanted->mode);
}

static bool
take_if_free(List *wanted)
{
	for (int i = 0; i < list_length(wanted); i++)
	{
		Wanted *lock = list_nth(wanted, i);

		if (!ConditionalLockRelationOid(lock->relid, lock->mode))
		{
			unlock(list_truncate(list_copy(wanted), i));
			return false;
		}
	}
	return true;
}

static void
wait_for_holders(List *wanted)
{
	foreach_ptr (Wanted, lock, wanted)
	{
		LOCKTAG tag;

		SET_LOCKTAG_RELATION(tag, MyDatabaseId, lock->relid);
		WaitForLockers(tag, lock->mode, false);
	}
}

static void
queue_for_a_moment(void *arg)
{
	Try *try = arg;
	int nest_level = NewGUCNestLevel();

	(void) set_config_option("lock_timeout", psprintf("%d", try->moment_ms), PGC_USERSET,
							 PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
	foreach_ptr (Wanted, wanted, try->wanted)
		LockRelationOid(wanted->relid, wanted->mode);
	AtEOXact_GUC(false, nest_level);

	/* The time may have run out just as the last lock came. */
	CHECK_FOR_INTERRUPTS();
}

void
patience_lock(List *wanted)
{
	Try try = {wanted, FIRST_MOMENT_MS};

	while (!take_if_free(wanted))
	{
		bool is_last = LockTimeout > 0 && LockTimeout <= try.moment_ms;
		ErrorData *error;

		if (is_last)
			try.moment_ms = LockTimeout;
		wait_for_holders(wanted);
		if ((error = subtransaction_try(queue_for_a_moment, &try)) == NULL)
			return;
		if (is_last || error->sqlerrcode != ERRCODE_LOCK_NOT_AVAILABLE)
			ReThrowError(error);
		try.moment_ms = Min(2 * try.moment_ms, LONGEST_MOMENT_MS);
	}
}

/*
 * Locks that a subtransaction took belong to the transaction, and only their owner can
 * free them.
 */
void
patience_lock_and_await(List *wanted, List *awaited)
{
	ResourceOwner owner = CurrentResourceOwner;

	CurrentResourceOwner = CurTransactionResourceOwner;
	patience_lock(list_concat_copy(wanted, awaited));
	unlock(awaited);
	CurrentResourceOwner = owner;
}
