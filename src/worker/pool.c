/*
 * pool.c
 *    The job runners of all databases, and whose turn it is to use one.
 *
 * A runner serves one owner in one database for all of its life, since a job
 * can leave things behind in a session that no reset removes.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/shmem.h"
#include "utils/timestamp.h"

#include "base/settings.h"
#include "worker/pool.h"
#include "worker/process.h"

#define MEMORY_NAME "matview_ch runners"

/* An idle runner takes a process slot that a parallel query could use. */
#define RUNNER_IDLE_MS 10000

#define CROWDED_MS 60000

typedef enum RunnerState
{
	RUNNER_ABSENT,
	RUNNER_BUSY,
	RUNNER_FINISHED, /* until the scheduler takes its report */
	RUNNER_IDLE,
} RunnerState;

typedef struct Runner
{
	RunnerState state;
	Oid dbid;
	uint32 ticket; /* by which the new process finds this */
	int pid;	   /* 0 until it has */
	Latch *latch;
	bool dismissed;
	TimestampTz since;
	Job job; /* its owner never changes */
	JobReport report;
} Runner;

typedef struct Pool
{
	uint32 last_ticket;
	TimestampTz last_shortage;
	Runner runners[FLEXIBLE_ARRAY_MEMBER];
} Pool;

static Pool *pool = NULL;
static Runner *own_runner = NULL;

#define FOR_EACH_RUNNER(runner)                                                                    \
	for (Runner *runner = pool->runners; runner < pool->runners + max_worker_processes; runner++)

static Size
pool_size(void)
{
	return add_size(offsetof(Pool, runners), mul_size(max_worker_processes, sizeof(Runner)));
}

void
pool_request_memory(void)
{
	RequestAddinShmemSpace(pool_size());
}

void
pool_attach_memory(void)
{
	bool found;

	pool = ShmemInitStruct(MEMORY_NAME, pool_size(), &found);
	if (!found)
		memset(pool, 0, pool_size());
}

static void
wake(Latch *latch)
{
	if (latch != NULL)
		SetLatch(latch);
}

static bool
has_claim(const Roster *roster)
{
	return Min(roster->claims[LANE_REFRESH], roster->claims[LANE_MERGE]) != TIME_NEVER;
}

/* Wakes the schedulers that wait for a runner, and that of `dbid`. */
static void
wake_claimants(Oid dbid)
{
	FOR_EACH_MAILBOX (box)
		if (box->dbid == dbid || has_claim(&box->roster))
			wake(box->scheduler);
}

/* Of equal times, a database with a scheduler goes first, as it is half way there. */
static bool
goes_before(const Mailbox *other, TimestampTz other_due, const Mailbox *box, TimestampTz due)
{
	if (other == box || other_due == TIME_NEVER)
		return false;
	if (other_due != due)
		return other_due < due;
	if ((other->roster.pid != 0) != (box->roster.pid != 0))
		return other->roster.pid != 0;
	return other < box;
}

static bool
must_make_way(const Mailbox *box, TimestampTz due)
{
	FOR_EACH_MAILBOX (other)
		if (goes_before(other, other->roster.starving, box, due))
			return true;
	return false;
}

bool
pool_must_make_way(const Mailbox *box, TimestampTz due)
{
	bool result;

	LWLockAcquire(post_office->lock, LW_SHARED);
	result = must_make_way(box, due);
	LWLockRelease(post_office->lock);
	return result;
}

bool
pool_is_crowded(void)
{
	TimestampTz shortage;

	LWLockAcquire(post_office->lock, LW_SHARED);
	shortage = pool->last_shortage;
	LWLockRelease(post_office->lock);
	return !TimestampDifferenceExceeds(shortage, GetCurrentTimestamp(), CROWDED_MS);
}

/* An empty lane admits one job beyond the limit, so neither lane can starve the other. */
static bool
has_room(const Mailbox *box, Lane lane, TimestampTz due)
{
	int ahead[NUM_LANES] = {0};

	/* Rather than start another runner, take the report of one that has just finished. */
	FOR_EACH_RUNNER (runner)
		if (runner->state == RUNNER_BUSY ||
			(runner->state == RUNNER_FINISHED && runner->dbid == box->dbid))
			ahead[job_lane(runner->job.kind)]++;
	FOR_EACH_MAILBOX (other)
		for (int i = 0; i < NUM_LANES; i++)
			ahead[i] += goes_before(other, other->roster.claims[i], box, due);
	return ahead[lane] == 0 || ahead[LANE_REFRESH] + ahead[LANE_MERGE] < setting_max_workers;
}

static void
dismiss(Runner *runner)
{
	runner->dismissed = true;
	wake(runner->latch);
}

static void
dismiss_runners(Oid dbid, bool all)
{
	FOR_EACH_RUNNER (runner)
		if (runner->dbid == dbid && runner->state != RUNNER_ABSENT &&
			(all || runner->state == RUNNER_IDLE))
			dismiss(runner);
}

/*
 * An idle runner of this database and owner, or else the place for a new one.
 * Beyond the limit, that takes over from some other idle runner.
 */
static Runner *
choose_runner(Oid dbid, Oid owner)
{
	Runner *vacant = NULL;
	Runner *stranger = NULL;
	int alive = 0;

	FOR_EACH_RUNNER (runner)
	{
		if (runner->state == RUNNER_ABSENT)
			vacant = runner;
		if (runner->state == RUNNER_ABSENT || runner->dismissed)
			continue;
		alive++;
		if (runner->state != RUNNER_IDLE)
			continue;
		if (runner->dbid == dbid && runner->job.owner == owner)
			return runner;
		if (stranger == NULL || runner->since < stranger->since)
			stranger = runner;
	}
	if (alive > setting_max_workers && stranger != NULL)
		dismiss(stranger);
	return vacant;
}

static Admission
admit(Mailbox *box, Job job, TimestampTz due)
{
	Runner *runner;

	if (!has_room(box, job_lane(job.kind), due))
		return POOL_FULL;
	if (must_make_way(box, due))
		return NO_PROCESS_SLOT;

	runner = choose_runner(box->dbid, job.owner);
	if (runner == NULL || runner->state == RUNNER_ABSENT)
	{
		/* Other databases make way once they see that we starve; our other owners must too. */
		if (runner == NULL || !process_start("runner", ++pool->last_ticket, NULL))
		{
			dismiss_runners(box->dbid, false);
			return NO_PROCESS_SLOT;
		}
		*runner = (Runner){.dbid = box->dbid, .ticket = pool->last_ticket};
	}
	runner->state = RUNNER_BUSY;
	runner->job = job;
	runner->since = GetCurrentTimestamp();
	wake(runner->latch);
	return ADMITTED;
}

/* If the postmaster could not fork a runner, nobody else clears its place. */
static void
forget_unborn_runners(void)
{
	TimestampTz now = GetCurrentTimestamp();

	FOR_EACH_RUNNER (runner)
		if (runner->state == RUNNER_BUSY && runner->pid == 0 &&
			TimestampDifferenceExceeds(runner->since, now, PROCESS_START_TIMEOUT_MS))
			runner->state = RUNNER_ABSENT;
}

Admission
pool_dispatch(Mailbox *box, Job job, TimestampTz due)
{
	Admission admission;

	LWLockAcquire(post_office->lock, LW_EXCLUSIVE);
	admission = admit(box, job, due);
	LWLockRelease(post_office->lock);
	return admission;
}

List *
pool_survey(Oid dbid)
{
	List *assignments = NIL;

	LWLockAcquire(post_office->lock, LW_EXCLUSIVE);
	forget_unborn_runners();
	FOR_EACH_RUNNER (runner)
	{
		Assignment *assignment;

		if (runner->dbid != dbid ||
			(runner->state != RUNNER_BUSY && runner->state != RUNNER_FINISHED))
			continue;
		assignment = palloc(sizeof(Assignment));
		*assignment = (Assignment){runner->job, runner->pid, runner->state == RUNNER_FINISHED,
								   runner->report};
		assignments = lappend(assignments, assignment);
		if (assignment->finished)
		{
			runner->state = RUNNER_IDLE;
			if (runner->dismissed)
				wake(runner->latch);
		}
	}
	LWLockRelease(post_office->lock);
	return assignments;
}

void
pool_post_claims(Mailbox *box, const TimestampTz *claims, TimestampTz starving)
{
	Roster *roster = &box->roster;
	bool starving_changed;
	bool claims_changed = false;

	LWLockAcquire(post_office->lock, LW_EXCLUSIVE);
	for (int lane = 0; lane < NUM_LANES; lane++)
	{
		TimestampTz claim = claims ? claims[lane] : TIME_NEVER;

		claims_changed |= claim > roster->claims[lane];
		roster->claims[lane] = claim;
	}
	starving_changed = starving != roster->starving;
	roster->starving = starving;
	if (starving != TIME_NEVER)
		pool->last_shortage = GetCurrentTimestamp();

	/* Others may have been waiting behind us, or may have a process to spare. */
	FOR_EACH_MAILBOX (other)
		if (other != box && (starving_changed || (claims_changed && has_claim(&other->roster))))
			wake(other->scheduler);
	LWLockRelease(post_office->lock);
}

void
pool_dismiss(Oid dbid, bool all)
{
	LWLockAcquire(post_office->lock, LW_EXCLUSIVE);
	dismiss_runners(dbid, all);
	LWLockRelease(post_office->lock);
}

List *
pool_pids(Oid dbid)
{
	List *pids = NIL;
	Mailbox *box;

	LWLockAcquire(post_office->lock, LW_SHARED);
	box = mailbox_find(dbid);
	if (box != NULL && box->roster.pid != 0)
		pids = lappend_int(pids, box->roster.pid);
	FOR_EACH_RUNNER (runner)
		if (runner->dbid == dbid && runner->pid != 0)
			pids = lappend_int(pids, runner->pid);
	LWLockRelease(post_office->lock);
	return pids;
}

/* The scheduler sees from its next survey if a job has gone with us. */
static void
leave_pool(int code, Datum argument)
{
	LWLockAcquire(post_office->lock, LW_EXCLUSIVE);
	wake_claimants(own_runner->dbid);
	*own_runner = (Runner){RUNNER_ABSENT};
	LWLockRelease(post_office->lock);
}

bool
pool_join(uint32 ticket, Oid *dbid, Oid *owner)
{
	LWLockAcquire(post_office->lock, LW_EXCLUSIVE);
	FOR_EACH_RUNNER (runner)
		if (runner->state == RUNNER_BUSY && runner->ticket == ticket)
		{
			own_runner = runner;
			runner->pid = MyProcPid;
			runner->latch = MyLatch;
			*dbid = runner->dbid;
			*owner = runner->job.owner;
		}
	LWLockRelease(post_office->lock);
	if (own_runner == NULL)
		return false;

	/* Registered before connecting, so it runs after our transaction has been aborted. */
	before_shmem_exit(leave_pool, 0);
	return true;
}

bool
pool_await_job(Job *job)
{
	for (;;)
	{
		Runner *runner = own_runner;
		Runner seen;
		Mailbox *box;
		bool report_wanted;

		LWLockAcquire(post_office->lock, LW_EXCLUSIVE);
		if (runner->state != RUNNER_BUSY &&
			TimestampDifferenceExceeds(runner->since, GetCurrentTimestamp(), RUNNER_IDLE_MS))
			runner->dismissed = true;
		box = mailbox_find(runner->dbid);
		report_wanted = runner->state == RUNNER_FINISHED && box != NULL && box->roster.pid != 0;
		seen = *runner;
		LWLockRelease(post_office->lock);

		*job = seen.job;
		if (seen.state == RUNNER_BUSY)
			return true;
		if (seen.dismissed && !report_wanted)
			return false;
		process_sleep_until(
			seen.dismissed ? TIME_NEVER : TimestampTzPlusMilliseconds(seen.since, RUNNER_IDLE_MS));
	}
}

void
pool_finish_job(const JobReport *report, bool retire)
{
	LWLockAcquire(post_office->lock, LW_EXCLUSIVE);
	own_runner->state = RUNNER_FINISHED;
	own_runner->report = *report;
	own_runner->since = GetCurrentTimestamp();
	own_runner->dismissed |= retire;
	wake_claimants(own_runner->dbid);
	LWLockRelease(post_office->lock);
}
