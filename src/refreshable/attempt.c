/*
 * attempt.c
 *    One try at refreshing a view, and the run state that it leaves.
 */
#include "postgres.h"

#include "base/guise.h"
#include "base/progress.h"
#include "base/wakeup.h"
#include "definition/subscribed.h"
#include "definition/tree.h"
#include "refreshable/attempt.h"
#include "refreshable/outlook.h"
#include "refreshable/refresh.h"

typedef enum Occasion
{
	OCCASION_SCHEDULE,
	OCCASION_REQUEST,
	OCCASION_CALL,
} Occasion;

static const char *const occasion_names[] = {"schedule", "request", "call"};

struct Attempt
{
	const Definition *def;
	Standing standing;
	Occasion occasion;
	Snapshot snapshot;
	const char *scope;
	List *requests; /* those that this attempt answers */
	TimestampTz start_time;
};

/* The latest counts, which are all that a failure leaves. */
static RefreshResult counts;

static void
report_progress(const RefreshResult *so_far)
{
	counts = *so_far;
	progress_report(so_far->read_rows, so_far->total_rows, so_far->written_rows);
}

static Attempt *
begin(const Definition *def, TimestampTz now, Outlook **outlook)
{
	Attempt *attempt = palloc0(sizeof(Attempt));

	*outlook = outlook_of(def, now);
	attempt->def = def;
	attempt->standing = (*outlook)->standing;
	attempt->start_time = now;

	/* Rows restored without their run state may be history that a scope protects. */
	if ((*outlook)->adopted && OidIsValid(def->target))
		attempt->standing.position.filled = !tree_is_empty(def->target);
	return attempt;
}

Attempt *
attempt_begin_if_due(const Definition *def)
{
	/* Before the refresh takes its snapshot, which then has all that the requesters wrote. */
	List *requests = run_command_claim(def, COMMAND_REFRESH);
	TimestampTz now = calendar_now();
	Outlook *outlook;
	Attempt *attempt = begin(def, now, &outlook);
	bool is_due = !outlook->due.blocked && outlook->due.time <= now;

	if (outlook->hold != HOLD_NONE)
		return NULL;
	if (!is_due && requests == NIL)
	{
		if (outlook->unsaved)
		{
			run_position_store(def, &attempt->standing.position);
			wakeup_job_at_commit(def->relid);
		}
		return NULL;
	}
	attempt->occasion = is_due ? OCCASION_SCHEDULE : OCCASION_REQUEST;
	attempt->requests = requests;
	return attempt;
}

static Outcome
outcome_of(const Attempt *attempt, const RefreshResult *result)
{
	return (Outcome){
		.job = JOB_REFRESH,
		.start_time = attempt->start_time,
		.end_time = calendar_now(),
		.read_rows = result->read_rows,
		.total_rows = result->total_rows,
		.written_rows = result->written_rows,
	};
}

static void
record(const Attempt *attempt, const Standing *after, const Outcome *outcome, const char *method)
{
	int64 retry = attempt->occasion == OCCASION_SCHEDULE ? attempt->standing.position.retry : 0;

	run_position_store(attempt->def, &after->position);
	run_command_remove(attempt->requests);
	run_outcome_log(attempt->def, outcome, occasion_names[attempt->occasion], retry, method);
	wakeup_job_at_commit(attempt->def->relid);
}

void
attempt_run(Attempt *attempt, bool in_worker)
{
	RefreshOptions options = {
		.in_worker = in_worker,
		.first = !attempt->standing.position.filled,
		.scope = attempt->scope,
		.snapshot = attempt->snapshot,
		.progress = report_progress,
	};
	Standing after = attempt->standing;
	RefreshResult result = {0};
	Outcome outcome;

	counts = result;
	refresh_run(attempt->def, &options, &result);

	outcome = outcome_of(attempt, &result);
	outcome.complete = true;
	if (attempt->scope != NULL && attempt->scope[0] != '\0')
		position_succeed_in_part(&after.position, outcome.start_time, outcome.end_time);
	else
		position_succeed(&after, attempt->occasion == OCCASION_SCHEDULE, outcome.start_time,
						 outcome.end_time);
	record(attempt, &after, &outcome, refresh_method_name(result.method));
}

void
attempt_record_failure(Attempt *attempt, int sqlstate, const char *message)
{
	Standing after = attempt->standing;
	Outcome outcome = outcome_of(attempt, &counts);

	outcome.sqlstate = sqlstate;
	outcome.exception = message;
	if (attempt->occasion == OCCASION_SCHEDULE)
		position_fail(&after, outcome.start_time, outcome.end_time);
	record(attempt, &after, &outcome, NULL);
}

void
attempt_now(const Definition *def, const char *scope, Snapshot snapshot)
{
	Outlook *outlook;
	Attempt *attempt = begin(def, calendar_now(), &outlook);

	if (outlook->hold == HOLD_BAD_CLAUSE)
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("view \"%s\" has no valid refresh clause", def->name),
				errhint("Give it one with alter_view()."));
	if (definition_is_subscribed(def))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot refresh view \"%s\", whose rows come from a subscription", def->name),
			errhint("Refresh it on the publisher."));
	attempt->occasion = OCCASION_CALL;
	attempt->scope = scope;
	attempt->snapshot = snapshot;

	progress_begin(def->relid);
	guise_begin(def->owner);
	attempt_run(attempt, false);
	guise_end();
	progress_end();
}
