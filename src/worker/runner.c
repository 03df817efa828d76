/*
 * runner.c
 *    The worker that runs one owner's jobs in one database, one after another.
 *
 * Jobs deal with their own failures.  Any other error ends the process, which
 * the scheduler takes as a reason to try the job again later.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "storage/ipc.h"
#include "storage/lock.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"

#include "job/shrink.h"
#include "worker/pool.h"
#include "worker/process.h"

/* Core's caches only grow, and so may those of the code that views call. */
#define MAX_KEPT_BYTES ((Size) 128 * 1024 * 1024)
#define JOBS_PER_MEMORY_CHECK 64

static void
show_activity(Job job)
{
	static char activity[5 * NAMEDATALEN];
	char *schema = get_namespace_name(get_rel_namespace(job.relid));
	char *name = get_rel_name(job.relid);

	snprintf(activity, sizeof(activity), "matview_ch %s %s", job_kind_name(job.kind),
			 name ? quote_qualified_identifier(schema, name) : "");
	debug_query_string = activity;
	pgstat_report_appname(activity);
	pgstat_report_activity(STATE_RUNNING, activity);
}

static void
show_idle(void)
{
	debug_query_string = NULL;
	pgstat_report_appname(MyBgworkerEntry->bgw_type);
	pgstat_report_activity(STATE_IDLE, "");
}

static JobReport
run(Job job)
{
	JobReport report;

	process_begin_transaction();
	show_activity(job);
	report = process_has_extension() ? job_run(job, true) : (JobReport){JOB_IDLE};
	process_commit();

	/* A job's advisory locks must not be held while we idle. */
	LockReleaseAll(USER_LOCKMETHOD, true);

	if (job_leaves_dead_rows(&report))
	{
		process_begin_transaction();
		report.swollen = inbox_tidy(job.relid, report.rows);
		process_commit();
	}

	/* Autovacuum must hear of our writes, and we may now sleep for long. */
	pgstat_report_stat(true);
	show_idle();
	return report;
}

void
matview_ch_runner_main(Datum argument)
{
	Oid dbid;
	Oid owner;
	Job job;

	if (!pool_join(DatumGetUInt32(argument), &dbid, &owner))
		proc_exit(0);
	process_connect(dbid, owner);

	for (uint64 jobs = 1; pool_await_job(&job); jobs++)
	{
		JobReport report = run(job);

		pool_finish_job(&report,
						jobs % JOBS_PER_MEMORY_CHECK == 0 &&
							MemoryContextMemAllocated(TopMemoryContext, true) > MAX_KEPT_BYTES);
	}
	proc_exit(0);
}
