/*
 * due.c
 *    Doing the due work in a session, for servers that run no workers.
 *
 * The caller's session does only the jobs of the role that it is.  Those of any
 * other owner go to a deputy, which calls back here in a session of that owner.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/foreach.h"
#include "job/job.h"
#include "job/shrink.h"
#include "refreshable/outlook.h"
#include "worker/deputy.h"
#include "worker/due.h"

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
		report = run(session, (Job){JOB_MERGE, def->relid, def->owner});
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

static bool
needs_deputy(Oid owner)
{
	return owner != GetUserId() && owner != GetSessionUserId();
}

/* A deputy sees only what we have committed. */
static JobResult
delegate(const Session *session, Oid owner, Oid relid)
{
	JobResult result;

	if (!session->atomic)
		SPI_commit();
	MemoryContextSwitchTo(session->scratch);
	result = deputy_run(owner, relid);
	MemoryContextSwitchTo(session->lasting);
	MemoryContextReset(session->scratch);
	return result;
}

static JobResult
refresh_here(const Session *session, Oid owner, Oid relid)
{
	JobReport report = run(session, (Job){JOB_REFRESH, relid, owner});

	tidy(session, relid, &report);
	return report.result;
}

/* Each view runs at most once, but may have to wait for a later one that it depends on. */
static void
refresh(const Session *session, List *defs)
{
	int waiting;

	do
	{
		ListCell *cell;

		waiting = list_length(defs);
		foreach (cell, defs)
		{
			const Definition *def = lfirst(cell);

			if (refresh_has_work(session, def->relid) &&
				(needs_deputy(def->owner) ? delegate : refresh_here)(session, def->owner,
																	 def->relid) != JOB_IDLE)
				defs = foreach_delete_current(defs, cell);
		}
	} while (list_length(defs) < waiting);
}

/* The definitions that have such jobs, and whose owners the current user may act for. */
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

static void
expire(const Session *session, const Definition *def)
{
	while (run(session, (Job){JOB_EXPIRE, def->relid, def->owner}).result == JOB_MORE)
		;
}

/* Returns the owners that need a deputy for it. */
static List *
merge_and_expire(const Session *session)
{
	List *others = NIL;

	for (JobKind kind = JOB_MERGE; kind <= JOB_EXPIRE; kind++)
	{
		foreach_ptr (const Definition, def, definitions_with(session, kind))
		{
			if (needs_deputy(def->owner))
				others = list_append_unique_oid(others, def->owner);
			else
				(kind == JOB_MERGE ? merge : expire)(session, def);
		}
	}
	return others;
}

static Session
begin_session(bool atomic)
{
	SPI_connect_ext(atomic ? 0 : SPI_OPT_NONATOMIC);
	return (Session){
		.atomic = atomic,
		.lasting = CurrentMemoryContext,
		.scratch =
			AllocSetContextCreate(CurrentMemoryContext, "matview_ch job", ALLOCSET_DEFAULT_SIZES),
	};
}

/* Refreshes come first, since they write to what is merged. */
void
due_run(bool atomic)
{
	Session session = begin_session(atomic);

	refresh(&session, definitions_with(&session, JOB_REFRESH));
	foreach_oid (owner, merge_and_expire(&session))
		(void) delegate(&session, owner, InvalidOid);
	SPI_finish();
}

JobResult
due_run_errand(Oid relid)
{
	JobResult result = JOB_DONE;
	Session session;

	SetCurrentStatementStartTimestamp();
	StartTransactionCommand();
	session = begin_session(false);
	if (OidIsValid(relid))
		result = refresh_here(&session, GetUserId(), relid);
	else
		(void) merge_and_expire(&session);
	SPI_finish();
	CommitTransactionCommand();
	return result;
}
