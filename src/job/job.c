/*
 * job.c
 *    One piece of background work: a refresh, or a step of a merge or of expiry.
 *
 * The work runs in a subtransaction, so that the job lock outlasts a failure
 * and nobody can take the view for idle before the failure is on record.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "base/guise.h"
#include "base/progress.h"
#include "base/settings.h"
#include "base/subtransaction.h"
#include "base/wakeup.h"
#include "definition/job_lock.h"
#include "definition/run_lock.h"
#include "inbox/inbox.h"
#include "job/job.h"
#include "refreshable/attempt.h"
#include "refreshable/outlook.h"
#include "view/merge_step.h"
#include "view/tuning.h"

typedef struct Work
{
	const Definition *def;
	JobKind kind;
	bool alone;
	bool wait;
	TimestampTz start_time;
	Attempt *attempt; /* once a refresh has begun */
	JobReport report;
} Work;

const char *
job_kind_name(JobKind kind)
{
	static const char *const names[NUM_JOB_KINDS] = {
		[JOB_REFRESH] = "refresh", [JOB_MERGE] = "merge", [JOB_EXPIRE] = "expiry"};

	return names[kind];
}

bool
job_applies(const Definition *def, JobKind kind)
{
	if (kind == JOB_REFRESH || def->kind == KIND_REFRESHABLE)
		return kind == JOB_REFRESH && def->kind == KIND_REFRESHABLE;
	return def->kind != KIND_SHARDED &&
		   (OidIsValid(definition_part(def, kind == JOB_MERGE ? PART_INBOX : PART_TTL)) ||
			definition_option(def, OPTION_SLIDES) != NULL);
}

static void
refresh(Work *work)
{
	work->attempt = attempt_begin_if_due(work->def);
	if (work->attempt == NULL)
		return;
	attempt_run(work->attempt, work->alone);
	work->report.result = JOB_DONE;
}

static Outcome
outcome_of(const Work *work, int sqlstate, const char *exception)
{
	return (Outcome){
		.job = work->kind,
		.start_time = work->start_time,
		.end_time = calendar_now(),
		.sqlstate = sqlstate,
		.exception = exception,
		.read_rows = work->report.rows,
		.complete = work->report.result != JOB_MORE && work->report.result != JOB_BUSY,
	};
}

static int64
time_since_change(const Work *work)
{
	TimestampTz changed = TIME_ALWAYS;
	Outcome last;

	for (JobKind kind = JOB_MERGE; kind <= JOB_EXPIRE; kind++)
		if (run_outcome_load(work->def, kind, &last))
			changed = Max(changed, last.end_time);
	return changed == TIME_ALWAYS ? 0 : work->start_time - changed;
}

/*
 * A step that found nothing writes nothing, unless it clears an error or is the first of
 * expiry.  If it had to leave a gap or an oversized group, wait_view() must hear that it is over.
 */
static bool
is_worth_recording(const Work *work, const MergeStep *step)
{
	Outcome last;

	if (step->rows > 0 || step->exception != NULL ||
		(work->kind == JOB_MERGE && work->def->kind == KIND_LIVE && inbox_count(work->def) > 0))
		return true;
	if (!run_outcome_load(work->def, work->kind, &last))
		return work->kind == JOB_EXPIRE;
	return last.exception != NULL;
}

static void
merge_or_expire(Work *work)
{
	MergeStep step = {.limit = setting_merge_batch_rows, .wait = work->wait};
	MergeOutcome result =
		(work->kind == JOB_MERGE ? merge_step : merge_expire_step)(work->def, &step);
	Outcome outcome;

	work->report.result = result == MERGE_DONE	 ? JOB_DONE
						  : result == MERGE_MORE ? JOB_MORE
												 : JOB_BUSY;
	work->report.rows = step.rows;
	if (result == MERGE_BUSY && step.rows == 0)
		return;

	outcome = outcome_of(work, ERRCODE_DATA_EXCEPTION, step.exception);
	if (is_worth_recording(work, &step))
		run_outcome_store(work->def, &outcome);
	if (work->kind == JOB_EXPIRE)
	{
		work->report.duration_us = outcome.end_time - outcome.start_time;
		work->report.quiet_us = time_since_change(work);
	}
}

/* On the board first: a stop that commits after we have looked must find us there. */
static void
perform(void *arg)
{
	Work *work = arg;
	Hold hold = outlook_hold(work->def);

	Assert(job_lock_is_ours(work->def->relid));
	/* optimize() still merges a table that has been stopped. */
	if (hold == HOLD_NONE && !work->wait && work->def->kind == KIND_STATE_TABLE &&
		run_command_since(work->def, COMMAND_STOP) != TIME_NEVER)
		hold = HOLD_STOPPED;
	if (hold != HOLD_NONE)
	{
		work->report.result = hold == HOLD_RESTORING ? JOB_BUSY : JOB_IDLE;
		return;
	}

	work->start_time = calendar_now();
	progress_begin(work->def->relid);
	guise_begin(work->def->owner);
	if (work->kind == JOB_REFRESH)
		refresh(work);
	else
		merge_or_expire(work);
	guise_end();
	progress_end();
}

static void
record_failure(Work *work, ErrorData *error)
{
	bool cancelled = error->sqlerrcode == ERRCODE_QUERY_CANCELED;
	Interruption interruption = cancelled ? progress_interruption() : INTERRUPTED_NOT;
	const char *message = interruption == INTERRUPTED_BY_USER ? "cancelled" : error->message;
	Outcome outcome = outcome_of(work, error->sqlerrcode, message);
	int timeout = tuning_timeout(work->def);

	/* Meant for the statement that called us, not for one of its jobs. */
	if (cancelled && interruption == INTERRUPTED_NOT && MyBackendType != B_BG_WORKER &&
		!(timeout > 0 && TimestampDifferenceExceeds(work->start_time, outcome.end_time, timeout)))
		ReThrowError(error);

	if (interruption == INTERRUPTED_TO_YIELD ||
		error->sqlerrcode == ERRCODE_T_R_DEADLOCK_DETECTED ||
		(cancelled && work->kind == JOB_REFRESH && work->attempt == NULL))
	{
		work->report.result = JOB_BUSY;
		return;
	}

	ereport(WARNING, errcode(error->sqlerrcode),
			errmsg("%s of %s failed: %s", job_kind_name(work->kind), definition_name_sql(work->def),
				   message),
			error->detail ? errdetail_internal("%s", error->detail) : 0);
	work->report.result = work->attempt ? JOB_DONE : JOB_FAILED;
	if (work->attempt != NULL)
		attempt_record_failure(work->attempt, error->sqlerrcode, message);
	else if (work->kind != JOB_REFRESH)
		run_outcome_store(work->def, &outcome);
}

JobReport
job_run(Job job, bool alone)
{
	Work work = {.kind = job.kind, .alone = alone};
	ErrorData *error;

	if (!run_lock_try(job.relid))
		return (JobReport){JOB_BUSY};
	work.def = definition_find(job.relid);
	if (work.def == NULL)
		return (JobReport){JOB_IDLE};

	/* This session is for the former owner, of whose end the scheduler has yet to hear. */
	if (work.def->owner != job.owner)
	{
		wakeup_definitions_at_commit();
		return (JobReport){JOB_BUSY};
	}

	work.report.has_inbox =
		job.kind != JOB_EXPIRE && OidIsValid(definition_part(work.def, PART_INBOX));
	if (job_applies(work.def, job.kind) && (error = subtransaction_try(perform, &work)) != NULL)
		record_failure(&work, error);
	return work.report;
}

JobReport
job_run_locked(const Definition *def, JobKind kind)
{
	Work work = {.def = def, .kind = kind, .wait = true};

	perform(&work);
	return work.report;
}
