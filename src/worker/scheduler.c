/*
 * scheduler.c
 *    The worker that decides which of one database's jobs run when.
 *
 * It runs no user code and waits for no user's lock.  When it has nothing to do
 * for a while it exits, and leaves a note of when the launcher should start the
 * next.  It also exits when settings change, so none changes under it.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/proc.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "base/foreach.h"
#include "base/progress.h"
#include "base/settings.h"
#include "definition/run_lock.h"
#include "worker/agenda.h"
#include "worker/pool.h"
#include "worker/process.h"

/* It leaves after so long without a job, unless the next is nearer than this. */
#define LINGER_MS 5000
#define WORTH_LEAVING_MS 60000

/* The first and the longest pause before a scheduler that has died is replaced. */
#define RESTART_MS 100, 60000

/* While many views are being created, reading them all again takes a fifth of the time. */
#define PAUSE_PER_LOAD 4

/* A merge that a reader has asked for waits this share of merge_interval. */
#define AWAITED_SHARE 0.01

#define DEADLOCK_CHECKS_PER_TIMEOUT 4

static Mailbox *box; /* NULL once we have freed it */

/* How we are leaving; unless `in_order`, what we knew is lost. */
static struct
{
	bool in_order;
	bool disabled;
	TimestampTz start_at;
} farewell;

static TimestampTz next_load = 0;
static TimestampTz next_deadlock_check = 0;
static TimestampTz last_busy;

static void
hand_over(void)
{
	pool_post_claims(box, NULL, TIME_NEVER);
	if (!farewell.in_order)
		mailbox_post_all_written(box);

	LWLockAcquire(post_office->lock, LW_EXCLUSIVE);
	box->scheduler = NULL;
	box->roster.pid = 0;
	box->roster.disabled = farewell.disabled;
	box->roster.start_at = farewell.in_order ? farewell.start_at : GetCurrentTimestamp();
	box->roster.hold_until =
		farewell.in_order ? 0 : process_back_off(RESTART_MS, &box->roster.failed_starts);
	LWLockRelease(post_office->lock);
	mailbox_wake_launcher();
}

static void
sign_off(int code, Datum dbid)
{
	if (box != NULL)
		hand_over();
	pool_dismiss(DatumGetObjectId(dbid), true);
}

static bool
sign_on(Oid dbid)
{
	LWLockAcquire(post_office->lock, LW_EXCLUSIVE);
	box = mailbox_find(dbid);
	if (box != NULL && box->roster.pid != 0)
		box = NULL;
	if (box != NULL)
	{
		box->roster.pid = MyProcPid;
		box->scheduler = MyLatch;
	}
	LWLockRelease(post_office->lock);
	if (box != NULL)
		before_shmem_exit(sign_off, ObjectIdGetDatum(dbid));
	return box != NULL;
}

static void
set_written_at(TimestampTz time)
{
	LWLockAcquire(post_office->lock, LW_EXCLUSIVE);
	box->roster.written_at = time;
	box->roster.merge_interval = setting_merge_interval;
	LWLockRelease(post_office->lock);
}

static void
leave(TimestampTz start_at)
{
	TimestampTz merge_at = agenda_hand_back(box);

	if (merge_at != TIME_NEVER)
		merge_at = TimestampTzPlusMilliseconds(merge_at, -setting_merge_interval);
	set_written_at(Min(box->roster.written_at, merge_at));
	farewell.in_order = true;
	farewell.start_at = start_at;
	proc_exit(0);
}

static void
load_definitions(void)
{
	TimestampTz start = GetCurrentTimestamp();

	(void) mailbox_collect(box, MAIL_DEFINITIONS, NULL);
	(void) mailbox_collect(box, MAIL_PREPARED, NULL);
	agenda_load(box);
	(void) agenda_assess();
	next_load = start + (GetCurrentTimestamp() - start) * (1 + PAUSE_PER_LOAD);

	if (agenda_is_empty() && mailbox_close(box, false))
	{
		box = NULL;
		proc_exit(0);
	}
}

/* Writers make no system call while their mail lies uncollected.  Returns when to come back. */
static TimestampTz
read_writers_mail(TimestampTz now)
{
	RelationSet written;
	TimestampTz due;

	if (box->roster.written_at == TIME_NEVER && mailbox_has(box, MAIL_WRITTEN))
		set_written_at(now);
	due = roster_merge_time(&box->roster);
	if (due > now)
		return due;

	set_written_at(TIME_NEVER);
	if (mailbox_collect(box, MAIL_WRITTEN, &written))
		agenda_note_written(&written, due);
	if (mailbox_has(box, MAIL_PREPARED))
		mailbox_post(box, MAIL_DEFINITIONS);
	return TIME_NEVER;
}

/* Returns when to come back. */
static TimestampTz
read_mail(void)
{
	TimestampTz now = GetCurrentTimestamp();
	TimestampTz again = read_writers_mail(now);
	RelationSet set;

	if (mailbox_has(box, MAIL_DEFINITIONS) && now >= next_load)
		load_definitions();
	if (mailbox_collect(box, MAIL_AWAITED, &set))
		agenda_note_written(&set, TimestampTzPlusMilliseconds(
									  now, (int64) (AWAITED_SHARE * setting_merge_interval)));
	if (mailbox_collect(box, MAIL_URGENT, &set))
		agenda_note_urgent(&set, mailbox_has(box, MAIL_DEFINITIONS));
	return mailbox_has(box, MAIL_DEFINITIONS) ? Min(again, next_load) : again;
}

/* Core would fail whichever party to a deadlock looked last.  It should be the job. */
static void
break_deadlocks(List *assignments)
{
	TimestampTz now = GetCurrentTimestamp();

	if (now < next_deadlock_check)
		return;
	next_deadlock_check = TimestampTzPlusMilliseconds(
		now, Max(DeadlockTimeout / DEADLOCK_CHECKS_PER_TIMEOUT, PROCESS_SLOT_POLL_MS));
	foreach_ptr (const Assignment, assignment, assignments)
		if (!assignment->finished && run_lock_waits_for(assignment->pid, assignment->pid))
			progress_interrupt(assignment->job.relid, INTERRUPTED_TO_YIELD);
}

/* What a round of dispatching has left. */
typedef struct Round
{
	bool running;
	TimestampTz claims[NUM_LANES];
	TimestampTz starving;
	TimestampTz next_due; /* of what is not due yet */
} Round;

/* Hands out the jobs that are due, oldest first, until each lane is refused or done. */
static void
dispatch(Round *round)
{
	TimestampTz now = GetCurrentTimestamp();

	for (;;)
	{
		Job job = {0};
		TimestampTz due = TIME_NEVER;
		Admission admission;

		for (Lane lane = 0; lane < NUM_LANES; lane++)
		{
			Job first;
			TimestampTz time = round->claims[lane] == TIME_NEVER ? agenda_first(lane, &first) : due;

			if (time < due)
			{
				due = time;
				job = first;
			}
		}
		round->next_due = due;
		if (due > now)
			return;

		admission = pool_dispatch(box, job, due);
		if (admission == ADMITTED)
		{
			agenda_note_started(job);
			round->running = true;
			continue;
		}
		round->claims[job_lane(job.kind)] = due;
		if (admission == NO_PROCESS_SLOT)
			round->starving = Min(round->starving, due);
	}
}

/* Exits if that is best.  Otherwise returns when to think again. */
static TimestampTz
consider_leaving(const Round *round, TimestampTz next_work)
{
	TimestampTz now = GetCurrentTimestamp();
	TimestampTz claim = Min(round->claims[LANE_REFRESH], round->claims[LANE_MERGE]);
	TimestampTz leave_at;

	if (pool_must_make_way(box, claim))
	{
		if (!round->running)
			leave(Min(claim, next_work));
		pool_dismiss(MyDatabaseId, false);
	}

	if (round->running || claim != TIME_NEVER)
	{
		last_busy = now;
		if (round->starving != TIME_NEVER)
			return TimestampTzPlusMilliseconds(now, PROCESS_SLOT_POLL_MS);
		return next_deadlock_check;
	}

	if (next_work < TimestampTzPlusMilliseconds(now, WORTH_LEAVING_MS))
		return TIME_NEVER;
	leave_at = TimestampTzPlusMilliseconds(last_busy, LINGER_MS);
	if (leave_at <= now)
		leave(next_work);
	return leave_at;
}

static TimestampTz
do_round(MemoryContext context)
{
	Round round = {.claims = {TIME_NEVER, TIME_NEVER}, .starving = TIME_NEVER};
	TimestampTz next_work;
	TimestampTz next_assessment;
	TimestampTz next_thought;
	List *assignments;

	MemoryContextSwitchTo(context);
	assignments = pool_survey(MyDatabaseId);
	break_deadlocks(assignments);
	round.running = agenda_note_assignments(assignments);
	next_work = read_mail();
	next_assessment = agenda_assess();

	/* Last, so that a job is never started for what was committed after a change of settings. */
	if (mailbox_has(box, MAIL_SETTINGS))
		leave(GetCurrentTimestamp());
	dispatch(&round);
	pool_post_claims(box, round.claims, round.starving);

	next_work = Min(Min(next_work, next_assessment), round.next_due);
	next_thought = consider_leaving(&round, next_work);
	return Min(next_work, next_thought);
}

void
matview_ch_scheduler_main(Datum dbid)
{
	MemoryContext context;

	if (!sign_on(DatumGetObjectId(dbid)))
		proc_exit(0);
	process_connect(DatumGetObjectId(dbid), InvalidOid);
	context = AllocSetContextCreate(TopMemoryContext, "matview_ch round", ALLOCSET_DEFAULT_SIZES);
	last_busy = GetCurrentTimestamp();
	set_written_at(box->roster.written_at);

	/* We cannot tell which definitions are new, nor after a restart what was written. */
	if (mailbox_has(box, MAIL_DEFINITIONS) || mailbox_has(box, MAIL_PREPARED))
		mailbox_post_all_written(box);
	load_definitions();
	if (!setting_background)
	{
		/* Jobs are turned off for a restore of only data, which wakes nobody. */
		mailbox_post_all_written(box);
		farewell.disabled = true;
		leave(TIME_NEVER);
	}

	for (;;)
	{
		TimestampTz wake_at = do_round(context);

		box->roster.failed_starts = 0;
		MemoryContextReset(context);
		process_sleep_until(wake_at);
	}
}
