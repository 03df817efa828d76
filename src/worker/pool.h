/*
 * pool.h
 *    The job runners of all databases, and whose turn it is to use one.
 *
 * Work is served in the order in which it fell due.  That goes for the runners
 * that matview_ch.max_workers allows, and for the slots of max_worker_processes.
 * All of it is under the mailboxes' lock.
 */
#ifndef MATVIEW_CH_POOL_H
#define MATVIEW_CH_POOL_H

#include "base/mailbox.h"
#include "job/job.h"

typedef enum Admission
{
	ADMITTED,
	POOL_FULL,		 /* the scheduler's latch is set when that may have changed */
	NO_PROCESS_SLOT, /* or older work needs the next that comes free */
} Admission;

/* A job that a runner has been given. */
typedef struct Assignment
{
	Job job;
	int pid;
	bool finished;
	JobReport report;
} Assignment;

static inline Lane
job_lane(JobKind kind)
{
	return kind == JOB_REFRESH ? LANE_REFRESH : LANE_MERGE;
}

extern void pool_request_memory(void);
extern void pool_attach_memory(void);

/* For schedulers.  The survey lists a finished assignment only once. */
extern Admission pool_dispatch(Mailbox *box, Job job, TimestampTz due);
extern List *pool_survey(Oid dbid);

/* Says what still waits: see Roster.  NULL `claims` for none. */
extern void pool_post_claims(Mailbox *box, const TimestampTz *claims, TimestampTz starving);

/* Must work of that age make way for another database's, which has no process slot? */
extern bool pool_must_make_way(const Mailbox *box, TimestampTz due);

/* Did any database lack a process slot lately? */
extern bool pool_is_crowded(void);

/* Has the database's idle runners exit, and if `all`, the others after their jobs. */
extern void pool_dismiss(Oid dbid, bool all);

/* The processes that we have in a database. */
extern List *pool_pids(Oid dbid);

/* For runners.  Joining says whom it is to serve, and fails if the runner is no longer wanted. */
extern bool pool_join(uint32 ticket, Oid *dbid, Oid *owner);
extern bool pool_await_job(Job *job);
extern void pool_finish_job(const JobReport *report, bool retire);

#endif
