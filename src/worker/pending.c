/*
 * pending.c
 *    Doing the due work in a session, for servers that run no workers.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "view/outlook.h"
#include "worker/inbox.h"
#include "worker/job.h"
#include "worker/pending.h"

typedef struct Session
{
	bool atomic;
	MemoryContext scratch; /* for one step */
	MemoryContext lasting;
} Session;

static void
begin_step(const Session *session)
{
	CHECK_FOR_INTERRUPTS();
	MemoryContextSwitchTo(session->scratch);
	PushActiveSnapshot(GetTransactionSnapshot());
}

static void
end_step(const Session *session, bool commit)
{
	PopActiveSnapshot();
	MemoryContextSwitchTo(session->lasting);
	MemoryContextReset(session->scratch);
	if (commit && !session->atomic)
		SPI_commit();
}

static JobReport
run(const Session *session, Job job)
{
	JobReport report;

	begin_step(session);
	report = job_run(job, !session->atomic);
	end_step(session, true);
	return report;
}

static void
tidy(const Session *session, Oid relid, const JobReport *report)
{
	if (session->atomic || !job_leaves_dead_rows(report))
		return;
	begin_step(session);
	(void) inbox_tidy(relid, report->rows);
	end_step(session, true);
}

/* Stops at the backlog that it found, however fast writers add to it. */
static void
merge(const Session *session, const Definition *def)
{
	JobReport report;
	int64 backlog;
	int64 merged = 0;

	begin_step(session);
	backlog = inbox_backlog(def);
	end_step(session, false);
	do
	{
		report = run(session, (Job){JOB_MERGE, def->relid});
		merged += report.rows;
	} while (report.result == JOB_MORE && merged < backlog);

	report.rows = merged;
	tidy(session, def->relid, &report);
}

static bool
refresh_has_work(const Session *session, Oid relid)
{
	TimestampTz now = calendar_now();
	Definition *def;
	Outlook *outlook;
	bool has_work = false;

	begin_step(session);
	if ((def = definition_find(relid)) != NULL)
	{
		outlook = outlook_of(def, now);
		has_work = outlook->unsaved || outlook_next_start(outlook) <= now;
	}
	end_step(session, false);
	return has_work;
}

/* Each view runs at most once, but may have to wait for a later one that it depends on. */
static void
refresh(const Session *session, List *relids)
{
	int waiting;

	do
	{
		ListCell *cell;

		waiting = list_length(relids);
		foreach (cell, relids)
		{
			Oid relid = lfirst_oid(cell);
			JobReport report;

			if (!refresh_has_work(session, relid))
				continue;
			report = run(session, (Job){JOB_REFRESH, relid});
			tidy(session, relid, &report);
			if (report.result != JOB_IDLE)
				relids = foreach_delete_current(relids, cell);
		}
	} while (list_length(relids) < waiting);
}

/* The caller's definitions that have such jobs. */
static List *
definitions_with(const Session *session, JobKind kind)
{
	List *defs;
	ListCell *cell;

	begin_step(session);
	MemoryContextSwitchTo(session->lasting);
	defs = definition_list();
	foreach (cell, defs)
		if (!job_applies(lfirst(cell), kind) ||
			!has_privs_of_role(GetUserId(), ((Definition *) lfirst(cell))->owner))
			defs = foreach_delete_current(defs, cell);
	end_step(session, false);
	return defs;
}

/* Refreshes come first, since they write to what is merged. */
void
pending_run(bool atomic)
{
	Session session = {.atomic = atomic};
	List *relids = NIL;
	ListCell *cell;

	SPI_connect_ext(atomic ? 0 : SPI_OPT_NONATOMIC);
	session.lasting = CurrentMemoryContext;
	session.scratch =
		AllocSetContextCreate(session.lasting, "matview_ch job", ALLOCSET_DEFAULT_SIZES);

	foreach (cell, definitions_with(&session, JOB_REFRESH))
		relids = lappend_oid(relids, ((Definition *) lfirst(cell))->relid);
	refresh(&session, relids);

	foreach (cell, definitions_with(&session, JOB_MERGE))
		merge(&session, lfirst(cell));
	foreach (cell, definitions_with(&session, JOB_EXPIRE))
		while (run(&session, (Job){JOB_EXPIRE, ((Definition *) lfirst(cell))->relid}).result ==
			   JOB_MORE)
			;
	SPI_finish();
}
