/*
 * run_state.h
 *    What schedules and jobs remember between runs, under each view's name.
 *
 * Positions, outcomes and the log are written only under the view's job lock.
 * Commands are rows of their own, so that stopping a view or queueing a refresh
 * never waits for a job.  Every read sees the latest committed state.
 */
#ifndef MATVIEW_CH_DEFINITION_RUN_STATE_H
#define MATVIEW_CH_DEFINITION_RUN_STATE_H

#include "definition/definition.h"
#include "schedule/position.h"

/* False if there is none, as after a restore of only the schema. */
extern bool run_position_load(const Definition *def, Position *position);
extern void run_position_store(const Definition *def, const Position *position);

typedef enum RunCommand
{
	COMMAND_STOP = 's',
	COMMAND_REFRESH = 'r',
	COMMAND_DOUBT = 'd', /* it was restored, so its source's rows no longer show their updates */
} RunCommand;

/* When the oldest such command was issued; TIME_NEVER if there is none. */
extern TimestampTz run_command_since(const Definition *def, RunCommand command);
extern void run_command_add(const Definition *def, RunCommand command);

/* Removing takes two steps, so that commands issued in between stay. */
extern List *run_command_claim(const Definition *def, RunCommand command);
extern void run_command_remove(List *claimed);

typedef enum JobKind
{
	JOB_REFRESH,
	JOB_MERGE,
	JOB_EXPIRE,
} JobKind;

#define NUM_JOB_KINDS (JOB_EXPIRE + 1)

/* How a refresh went, or a step of a merge or of expiry. */
typedef struct Outcome
{
	JobKind job;
	TimestampTz start_time;
	TimestampTz end_time;
	int sqlstate;
	const char *exception; /* NULL for a success */
	int64 read_rows;
	int64 total_rows;
	int64 written_rows;
	bool complete; /* it left nothing for a further step */
} Outcome;

extern bool run_outcome_load(const Definition *def, JobKind job, Outcome *outcome);
extern void run_outcome_store(const Definition *def, const Outcome *outcome);

/* Stores the outcome, adds it to refresh_history, and prunes that. */
extern void run_outcome_log(const Definition *def, const Outcome *outcome, const char *cause,
							int64 retry, const char *method);

/*
 * Keeps the state with its view, or with all those of a schema if `view`
 * is NULL.  Hold the job lock of every view concerned.
 */
extern void run_state_move(const char *schema, const char *view, const char *new_schema,
						   const char *new_view);

/* For a definition that is being dropped.  It takes the job lock. */
extern void run_state_forget_view(const Definition *def);

#endif
