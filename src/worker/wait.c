/*
 * wait.c
 *    Waiting for the work on a view or state table to end.
 *
 * Only work from before the call counts, so a view that is always busy does not
 * keep the caller for ever.  We poll, and keep no lock meanwhile: a refresh or
 * a drop may need the relation to itself.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "base/progress.h"
#include "base/wakeup.h"
#include "definition/run_lock.h"
#include "job/shrink.h"
#include "refreshable/outlook.h"
#include "shard/shard.h"
#include "worker/pool.h"
#include "worker/process.h"
#include "worker/service.h"
#include "worker/status.h"
#include "worker/wait.h"

#define POLL_MS 1, 25

/* How often we check that the job is not waiting for us in turn. */
#define DEADLOCK_CHECK_MS 200

typedef struct Waiter
{
	Oid relid;
	TimestampTz called;		 /* by the system's clock */
	TimestampTz cutoff;		 /* the same, by that of schedules */
	TimestampTz last_served; /* when workers were last there to be had */
	TimestampTz last_check;
	int64 rows_to_merge; /* at most, if we do it ourselves; -1 until known */
} Waiter;

static Definition *
find_definition(Oid relid)
{
	Definition *def = run_lock_find(relid);

	return def ? def : definition_require(relid, AccessShareLock);
}

static JobKind
job_of(const Definition *def)
{
	return def->kind == KIND_REFRESHABLE ? JOB_REFRESH : JOB_MERGE;
}

static bool
refresh_is_pending(const Waiter *waiter, const Definition *def)
{
	Outlook *outlook = outlook_of(def, calendar_now());

	if (outlook->hold == HOLD_RESTORING)
		outlook->hold = HOLD_NONE;
	return outlook_next_start(outlook) <= waiter->cutoff;
}

static int64
latest_backlog(const Definition *def)
{
	int64 backlog;

	PushActiveSnapshot(GetLatestSnapshot());
	backlog = inbox_backlog(def);
	PopActiveSnapshot();
	return backlog;
}

static bool
merge_is_pending(Waiter *waiter, const Definition *def)
{
	Outcome last;
	int64 backlog;

	if (outlook_hold(def) == HOLD_SUBSCRIBED)
		return false;
	if (run_outcome_load(def, JOB_MERGE, &last) && last.complete &&
		last.start_time >= waiter->cutoff)
		return false;

	backlog = latest_backlog(def);
	if (waiter->rows_to_merge < 0)
		waiter->rows_to_merge = backlog;
	return backlog != 0;
}

/* The job lock also covers a job's commit, after which nothing shows as running. */
static bool
earlier_job_is_running(const Waiter *waiter)
{
	Progress progress;

	return run_lock_is_held(waiter->relid) &&
		   !(progress_read(waiter->relid, &progress) && progress.start_time > waiter->called);
}

/* Workers cannot see what our transaction has done, and we cannot tell what of it matters. */
static bool
is_up_to_us(Waiter *waiter, const Definition *def, TimestampTz now)
{
	Service service = service_for(job_lane(job_of(def)));

	if (service != SERVICE_NO_PROCESS_SLOT)
		waiter->last_served = now;
	return service >= SERVICE_OFF ||
		   TimestampDifferenceExceeds(waiter->last_served, now, PROCESS_SHORTAGE_MS) ||
		   TransactionIdIsValid(GetTopTransactionIdIfAny());
}

static bool
job_waits_for_us(Waiter *waiter, TimestampTz now)
{
	if (!TimestampDifferenceExceeds(waiter->last_check, now, DEADLOCK_CHECK_MS))
		return false;
	waiter->last_check = now;
	return run_lock_waits_for(run_lock_holder(waiter->relid), MyProcPid);
}

static void
check_may_work(const Definition *def)
{
	PreventCommandIfReadOnly("wait_view() with no workers");
	if (!has_privs_of_role(GetUserId(), def->owner))
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("must be owner of \"%s\" to do its work", def->name),
			errdetail(
				"wait_view() does the work itself if there are no workers, or if its transaction has written anything."),
			errhint("Call it in a transaction of its own, with workers running."));
}

/* Hold the locks.  False if something was in the way. */
static bool
do_the_work(Waiter *waiter)
{
	Definition *def = definition_require(waiter->relid, NoLock);
	JobReport report;

	do
	{
		report = job_run_locked(def, job_of(def));
		waiter->rows_to_merge -= report.rows;
	} while (report.result == JOB_MORE && waiter->rows_to_merge > 0);
	return report.result != JOB_BUSY;
}

/* True when the wait is over. */
static bool
look(Waiter *waiter)
{
	TimestampTz now = GetCurrentTimestamp();
	Definition *def;
	Progress progress;
	bool locked;
	bool pending;

	if (run_lock_is_held(waiter->relid) && job_waits_for_us(waiter, now))
	{
		check_may_work(find_definition(waiter->relid));
		progress_interrupt(waiter->relid, INTERRUPTED_TO_YIELD);
		run_lock(waiter->relid);
		return do_the_work(waiter);
	}

	/* Run state goes by name, so keep renames out while we read it, unless a job does. */
	locked = ConditionalLockRelationOid(waiter->relid, AccessShareLock);
	if (!locked && !progress_read(waiter->relid, &progress))
		return false;
	AcceptInvalidationMessages();
	def = find_definition(waiter->relid);
	pending = def->kind == KIND_REFRESHABLE ? refresh_is_pending(waiter, def)
											: merge_is_pending(waiter, def);
	if (locked)
		UnlockRelationOid(waiter->relid, AccessShareLock);

	if (!pending)
		return !earlier_job_is_running(waiter);
	if (!is_up_to_us(waiter, def, now))
		return false;
	check_may_work(def);
	return run_lock_try(def->relid) && do_the_work(waiter);
}

static void
raise_last_error(Oid relid)
{
	Definition *def = find_definition(relid);
	bool may_read = status_may_inspect(def);
	Outcome last;

	if (!run_outcome_load(def, job_of(def), &last) || last.exception == NULL)
		return;
	if (def->kind == KIND_REFRESHABLE ? run_command_since(def, COMMAND_STOP) != TIME_NEVER
									  : latest_backlog(def) == 0)
		return;
	ereport(ERROR, errcode(may_read ? last.sqlstate : ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("%s of %s failed: %s", job_kind_name(last.job), definition_name_sql(def),
				   may_read ? last.exception : "only its owner can see why"));
}

/* An incremental view has no work of its own, but its target may.  Invalid if there is none. */
static Oid
relation_with_jobs(Oid relid, TimestampTz deadline)
{
	Definition *def;

	if (pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
		definition_check_ownership(relid);
	def = find_definition(relid);
	if (def->kind == KIND_SHARDED)
		shard_wait(def, deadline);
	if (def->kind == KIND_INCREMENTAL)
		def = definition_find(def->target);
	return def != NULL && job_applies(def, job_of(def)) ? def->relid : InvalidOid;
}

void
wait_for_view(Oid relid, TimestampTz deadline)
{
	TimestampTz now = GetCurrentTimestamp();
	Waiter waiter = {relation_with_jobs(relid, deadline), now, calendar_now(), now, now, -1};
	MemoryContext context;
	MemoryContext old;
	int polls = 0;

	if (!OidIsValid(waiter.relid))
		return;

	/* Or we would be waiting for ourselves. */
	run_lock_end_restore();
	progress_interrupt_early(waiter.relid);
	wakeup_job(waiter.relid);

	context =
		AllocSetContextCreate(CurrentMemoryContext, "matview_ch wait", ALLOCSET_DEFAULT_SIZES);
	old = MemoryContextSwitchTo(context);
	while (!look(&waiter))
	{
		TimestampTz next = process_back_off(POLL_MS, &polls);

		if (GetCurrentTimestamp() >= deadline)
			ereport(ERROR, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
					errmsg("timed out waiting for \"%s\"", get_rel_name(relid)),
					errhint("The work goes on.  matview_ch.views shows its status."));
		MemoryContextReset(context);
		process_sleep_until(Min(next, deadline));
	}
	raise_last_error(waiter.relid);
	MemoryContextSwitchTo(old);
	MemoryContextDelete(context);
}
