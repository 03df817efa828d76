/*
 * launcher.c
 *    The worker that starts a scheduler for each database that has work.
 *
 * It starts with the server, or when a standby is promoted, and is connected to
 * no database.  It has each one looked at once; after that it goes by the
 * mailboxes.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_database.h"
#include "miscadmin.h"
#include "postmaster/interrupt.h"
#include "storage/ipc.h"
#include "storage/lock.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "base/foreach.h"
#include "worker/pool.h"
#include "worker/process.h"

/* A scheduler starts this long before its first job, to have read the definitions by then. */
#define HEAD_START_MS 1000

#define LOCKED_DATABASE_POLL_MS 100
#define FULL_OFFICE_POLL_MS 1000

typedef enum DatabaseState
{
	DATABASE_OPEN,
	DATABASE_CLOSED,
	DATABASE_LOCKED, /* by a command that needs it to itself */
	DATABASE_GONE,
} DatabaseState;

/* A database that needs a scheduler now. */
typedef struct Candidate
{
	Mailbox *box;
	TimestampTz due;
} Candidate;

/* Without a database we have no catalog caches or indexes. */
static List *
list_databases(bool only_open)
{
	Relation catalog = table_open(DatabaseRelationId, AccessShareLock);
	TableScanDesc scan = table_beginscan_catalog(catalog, 0, NULL);
	List *dbids = NIL;
	HeapTuple tuple;

	while ((tuple = heap_getnext(scan, ForwardScanDirection)) != NULL)
	{
		Form_pg_database database = (Form_pg_database) GETSTRUCT(tuple);

		/* A limit below -1 marks a database whose drop was interrupted. */
		if (!only_open || (database->datallowconn && database->datconnlimit >= -1))
			dbids = lappend_oid(dbids, database->oid);
	}
	table_endscan(scan);
	table_close(catalog, AccessShareLock);
	return dbids;
}

/* In TopMemoryContext. */
static List *
databases_to_visit(void)
{
	List *dbids;

	process_begin_transaction();
	dbids = list_databases(true);
	MemoryContextSwitchTo(TopMemoryContext);
	dbids = list_copy(dbids);
	process_commit();
	return dbids;
}

static DatabaseState
database_state(Oid dbid)
{
	DatabaseState state;
	LOCKTAG tag;

	/* The lock that a new connection takes. */
	process_begin_transaction();
	SET_LOCKTAG_OBJECT(tag, InvalidOid, DatabaseRelationId, dbid, 0);
	if (LockAcquire(&tag, RowExclusiveLock, false, true) == LOCKACQUIRE_NOT_AVAIL)
		state = DATABASE_LOCKED;
	else if (list_member_oid(list_databases(true), dbid))
		state = DATABASE_OPEN;
	else
		state = list_member_oid(list_databases(false), dbid) ? DATABASE_CLOSED : DATABASE_GONE;
	process_commit();
	return state;
}

/* When a database without a scheduler needs one.  Call under the lock. */
static TimestampTz
needed_at(Mailbox *box, TimestampTz now)
{
	Roster *roster = &box->roster;

	if (mailbox_has(box, MAIL_SETTINGS))
		roster->disabled = false;
	if (roster->disabled)
		return TIME_NEVER;

	if (mailbox_has(box, MAIL_SETTINGS) || mailbox_has(box, MAIL_DEFINITIONS) ||
		mailbox_has(box, MAIL_URGENT) || mailbox_has(box, MAIL_AWAITED))
		roster->start_at = Min(roster->start_at, now);
	if (mailbox_has(box, MAIL_WRITTEN))
		roster->written_at = Min(roster->written_at, now);
	return Min(roster->start_at, roster_merge_time(roster));
}

/* Ties go as in the pool, or the first candidate would make way for one that is never tried. */
static int
compare_due(const ListCell *a, const ListCell *b)
{
	const Candidate *first = lfirst(a);
	const Candidate *second = lfirst(b);

	if (first->due != second->due)
		return timestamp_cmp_internal(first->due, second->due);
	return (first->box > second->box) - (first->box < second->box);
}

/* Oldest first.  Lowers `wake_at` to when the next comes up. */
static List *
find_candidates(TimestampTz now, TimestampTz *wake_at)
{
	int head_start = pool_is_crowded() ? 0 : HEAD_START_MS;
	List *candidates = NIL;

	LWLockAcquire(post_office->lock, LW_EXCLUSIVE);
	FOR_EACH_MAILBOX (box)
	{
		TimestampTz due = box->roster.pid == 0 ? needed_at(box, now) : TIME_NEVER;
		TimestampTz start;
		Candidate *candidate;

		if (due == TIME_NEVER)
			continue;
		start = Max(TimestampTzPlusMilliseconds(due, -head_start), box->roster.hold_until);
		if (start > now)
		{
			*wake_at = Min(*wake_at, start);
			continue;
		}
		candidate = palloc(sizeof(Candidate));
		*candidate = (Candidate){box, due};
		candidates = lappend(candidates, candidate);
	}
	LWLockRelease(post_office->lock);
	list_sort(candidates, compare_due);
	return candidates;
}

/* Under the lock, so that the scheduler finds the roster as we leave it. */
static bool
start_scheduler(Mailbox *box)
{
	bool started;

	LWLockAcquire(post_office->lock, LW_EXCLUSIVE);
	started = process_start("scheduler", box->dbid, NULL);
	if (started)
	{
		box->roster.hold_until =
			TimestampTzPlusMilliseconds(GetCurrentTimestamp(), PROCESS_START_TIMEOUT_MS);
		box->roster.starving = TIME_NEVER;
	}
	LWLockRelease(post_office->lock);
	return started;
}

/* False if there is no process slot for it. */
static bool
launch(Mailbox *box)
{
	DatabaseState state;

	/* Before we look, and before the fork: news of a later change then stays in the mailbox. */
	(void) mailbox_collect(box, MAIL_SETTINGS, NULL);
	state = database_state(box->dbid);
	if (state == DATABASE_OPEN)
		return start_scheduler(box);

	LWLockAcquire(post_office->lock, LW_EXCLUSIVE);
	box->roster.starving = TIME_NEVER;
	box->roster.disabled = state == DATABASE_CLOSED;
	box->roster.hold_until =
		TimestampTzPlusMilliseconds(GetCurrentTimestamp(), LOCKED_DATABASE_POLL_MS);
	LWLockRelease(post_office->lock);
	if (state == DATABASE_GONE)
		(void) mailbox_close(box, true);
	return true;
}

/* Returns when to come back. */
static TimestampTz
launch_schedulers(MemoryContext context)
{
	TimestampTz now = GetCurrentTimestamp();
	TimestampTz wake_at = TIME_NEVER;
	bool slots_left = true;

	MemoryContextSwitchTo(context);
	foreach_ptr (Candidate, candidate, find_candidates(now, &wake_at))
	{
		slots_left = slots_left && !pool_must_make_way(candidate->box, candidate->due) &&
					 launch(candidate->box);
		if (!slots_left && candidate->due <= now)
			pool_post_claims(candidate->box, NULL, candidate->due);
		wake_at = Min(wake_at, TimestampTzPlusMilliseconds(now, PROCESS_SLOT_POLL_MS));
	}
	return wake_at;
}

static void
reload_settings(void)
{
	ConfigReloadPending = false;
	ProcessConfigFile(PGC_SIGHUP);
	mailbox_post_everywhere(MAIL_SETTINGS);
}

/* Schedulers must not go on making way for databases that nobody will start. */
static void
sign_off(int code, Datum argument)
{
	LWLockAcquire(post_office->lock, LW_EXCLUSIVE);
	post_office->launcher = NULL;
	FOR_EACH_MAILBOX (box)
		if (box->roster.pid == 0)
			box->roster.starving = TIME_NEVER;
	LWLockRelease(post_office->lock);
}

void
matview_ch_launcher_main(Datum argument)
{
	MemoryContext context;
	List *unvisited;

	pqsignal(SIGHUP, SignalHandlerForConfigReload);
	before_shmem_exit(sign_off, 0);
	post_office->launcher = MyLatch;
	process_connect(InvalidOid, InvalidOid);
	context = AllocSetContextCreate(TopMemoryContext, "matview_ch round", ALLOCSET_DEFAULT_SIZES);
	unvisited = databases_to_visit();

	for (;;)
	{
		TimestampTz wake_at;

		if (ConfigReloadPending)
			reload_settings();

		/* With MAIL_SETTINGS, since a launcher before us may have missed a reload. */
		while (unvisited != NIL && mailbox_open(linitial_oid(unvisited), MAIL_SETTINGS) != NULL)
			unvisited = list_delete_first(unvisited);

		wake_at = launch_schedulers(context);
		if (unvisited != NIL)
			wake_at = Min(wake_at,
						  TimestampTzPlusMilliseconds(GetCurrentTimestamp(), FULL_OFFICE_POLL_MS));
		MemoryContextReset(context);
		process_sleep_until(wake_at);
	}
}
