/*
 * job.h
 *    One piece of background work: a refresh, or a step of a merge or of expiry.
 *
 * Runners, run_pending() and wait_view() all do their work through this.
 */
#ifndef MATVIEW_CH_JOB_JOB_H
#define MATVIEW_CH_JOB_JOB_H

#include "definition/run_state.h"

typedef struct Job
{
	JobKind kind;
	Oid relid;
	Oid owner; /* when the job was planned */
} Job;

typedef enum JobResult
{
	JOB_IDLE,	/* there was nothing to do */
	JOB_DONE,	/* also for a refresh that failed, since its position says what follows */
	JOB_MORE,	/* it stopped at the step's limit */
	JOB_BUSY,	/* something was in the way; try again soon */
	JOB_FAILED, /* try again, but back off */
} JobResult;

typedef struct JobReport
{
	JobResult result;
	int64 rows;
	bool has_inbox; /* which this kind of job takes rows from */
	bool swollen;	/* the inbox is still far larger than it needs to be */

	/* For expiry: how long it took, and how long the relation had gone unchanged. */
	int64 duration_us;
	int64 quiet_us;
} JobReport;

/* Should inbox_tidy() follow, once the job has committed? */
static inline bool
job_leaves_dead_rows(const JobReport *report)
{
	return report->has_inbox && (report->rows > 0 || report->result <= JOB_DONE);
}

extern const char *job_kind_name(JobKind kind);

/* Is there such work for this definition, at least now and then? */
extern bool job_applies(const Definition *def, JobKind kind);

/*
 * Runs a job in the caller's transaction, without waiting for its locks.  A
 * failure is rolled back, recorded and reported as a warning.  `alone` means
 * that the transaction does nothing else, and commits at once.
 */
extern JobReport job_run(Job job, bool alone);

/* The same under locks that the caller holds, and with errors left to the caller. */
extern JobReport job_run_locked(const Definition *def, JobKind kind);

#endif
