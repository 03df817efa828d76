/*
 * run_state.c
 *    What schedules and jobs remember between runs, under each view's name.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "common/pg_prng.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "base/foreach.h"
#include "base/settings.h"
#include "definition/job_lock.h"
#include "definition/run_state.h"
#include "definition/run_table.h"

enum
{
	POSITION_DONE = RUN_FIRST_VALUE,
	POSITION_JITTER,
	POSITION_UNMET_SINCE,
	POSITION_RETRY,
	POSITION_RETRY_TIME,
	POSITION_FILLED,
	POSITION_SUCCESS_ID,
	POSITION_SUCCESS_START,
	POSITION_SUCCESS_END,
	POSITION_SEEN,
	POSITION_FRESH_SINCE,
};

enum
{
	COMMAND_KIND = RUN_FIRST_VALUE,
	COMMAND_ISSUED,
};

enum
{
	OUTCOME_JOB = RUN_FIRST_VALUE,
	OUTCOME_LOG_ID,
	OUTCOME_START_TIME,
	OUTCOME_END_TIME,
	OUTCOME_SQLSTATE,
	OUTCOME_EXCEPTION,
	OUTCOME_READ_ROWS,
	OUTCOME_TOTAL_ROWS,
	OUTCOME_WRITTEN_ROWS,
	OUTCOME_COMPLETE,
};

/* The log goes by a number that the view's outcome holds, so that a rename need not touch it. */
enum
{
	LOG_ID,
	LOG_END_TIME,
	LOG_START_TIME,
	LOG_CAUSE,
	LOG_RETRY,
	LOG_METHOD,
	LOG_EXCEPTION,
	LOG_READ_ROWS,
	LOG_WRITTEN_ROWS,
	LOG_PID,
};

#define LOG_PRUNE_BATCH 1000

static const char job_codes[NUM_JOB_KINDS] = {
	[JOB_REFRESH] = 'r', [JOB_MERGE] = 'm', [JOB_EXPIRE] = 'e'};

/* A view's rows, less those with another code in their first column. */
static List *
rows_with_code(RunTable table, const Definition *def, char code)
{
	List *rows = run_table_rows_of(table, def);
	ListCell *cell;

	foreach (cell, rows)
		if (DatumGetChar(((RunRow *) lfirst(cell))->values[RUN_FIRST_VALUE]) != code)
			rows = foreach_delete_current(rows, cell);
	return rows;
}

static void
replace_rows(RunTable table, List *old, RunRow *row)
{
	if (old != NIL)
	{
		row->tid = ((RunRow *) linitial(old))->tid;
		run_table_delete(table, list_delete_first(old));
	}
	run_table_store(table, row);
}

bool
run_position_load(const Definition *def, Position *position)
{
	Datum *values = NULL;
	Datum *seen;

	/* Of several rows, the one furthest on repeats no slot. */
	foreach_ptr (RunRow, row, run_table_rows_of(RUN_POSITIONS, def))
		if (values == NULL || DatumGetTimestampTz(row->values[POSITION_DONE]) >
								  DatumGetTimestampTz(values[POSITION_DONE]))
			values = row->values;
	if (values == NULL)
		return false;

	*position = (Position){
		.done = DatumGetTimestampTz(values[POSITION_DONE]),
		.jitter = DatumGetFloat8(values[POSITION_JITTER]),
		.unmet_since = DatumGetTimestampTz(values[POSITION_UNMET_SINCE]),
		.retry = DatumGetInt64(values[POSITION_RETRY]),
		.retry_time = DatumGetTimestampTz(values[POSITION_RETRY_TIME]),
		.filled = DatumGetBool(values[POSITION_FILLED]),
		.success_id = DatumGetInt64(values[POSITION_SUCCESS_ID]),
		.success_start = DatumGetTimestampTz(values[POSITION_SUCCESS_START]),
		.success_end = DatumGetTimestampTz(values[POSITION_SUCCESS_END]),
		.fresh_since = DatumGetTimestampTz(values[POSITION_FRESH_SINCE]),
	};
	deconstruct_array(DatumGetArrayTypeP(values[POSITION_SEEN]), INT8OID, sizeof(int64),
					  FLOAT8PASSBYVAL, TYPALIGN_DOUBLE, &seen, NULL, &position->nseen);
	position->seen = palloc(sizeof(int64) * position->nseen);
	for (int i = 0; i < position->nseen; i++)
		position->seen[i] = DatumGetInt64(seen[i]);
	return true;
}

void
run_position_store(const Definition *def, const Position *position)
{
	RunRow *row = run_row_new(def);
	Datum *values = row->values;
	Datum *seen = palloc(sizeof(Datum) * position->nseen);

	for (int i = 0; i < position->nseen; i++)
		seen[i] = Int64GetDatum(position->seen[i]);
	values[POSITION_DONE] = TimestampTzGetDatum(position->done);
	values[POSITION_JITTER] = Float8GetDatum(position->jitter);
	values[POSITION_UNMET_SINCE] = TimestampTzGetDatum(position->unmet_since);
	values[POSITION_RETRY] = Int64GetDatum(position->retry);
	values[POSITION_RETRY_TIME] = TimestampTzGetDatum(position->retry_time);
	values[POSITION_FILLED] = BoolGetDatum(position->filled);
	values[POSITION_SUCCESS_ID] = Int64GetDatum(position->success_id);
	values[POSITION_SUCCESS_START] = TimestampTzGetDatum(position->success_start);
	values[POSITION_SUCCESS_END] = TimestampTzGetDatum(position->success_end);
	values[POSITION_SEEN] = PointerGetDatum(construct_array(
		seen, position->nseen, INT8OID, sizeof(int64), FLOAT8PASSBYVAL, TYPALIGN_DOUBLE));
	values[POSITION_FRESH_SINCE] = TimestampTzGetDatum(position->fresh_since);

	run_table_lock(RUN_POSITIONS, RowExclusiveLock);
	replace_rows(RUN_POSITIONS, run_table_rows_of(RUN_POSITIONS, def), row);
}

TimestampTz
run_command_since(const Definition *def, RunCommand command)
{
	TimestampTz since = TIME_NEVER;

	foreach_ptr (RunRow, row, rows_with_code(RUN_COMMANDS, def, (char) command))
		since = Min(since, DatumGetTimestampTz(row->values[COMMAND_ISSUED]));
	return since;
}

void
run_command_add(const Definition *def, RunCommand command)
{
	RunRow *row;

	/* First, since a rename of the schema holds this table until it commits. */
	run_table_lock(RUN_COMMANDS, RowExclusiveLock);
	row = run_row_new(def);
	row->values[COMMAND_KIND] = CharGetDatum(command);
	row->values[COMMAND_ISSUED] = TimestampTzGetDatum(calendar_now());
	run_table_store(RUN_COMMANDS, row);
}

List *
run_command_claim(const Definition *def, RunCommand command)
{
	run_table_lock(RUN_COMMANDS, AccessShareLock);
	return rows_with_code(RUN_COMMANDS, def, (char) command);
}

void
run_command_remove(List *claimed)
{
	run_table_delete(RUN_COMMANDS, claimed);
}

bool
run_outcome_load(const Definition *def, JobKind job, Outcome *outcome)
{
	List *rows = rows_with_code(RUN_OUTCOMES, def, job_codes[job]);
	RunRow *row;

	if (rows == NIL)
		return false;
	row = linitial(rows);
	*outcome = (Outcome){
		.job = job,
		.start_time = DatumGetTimestampTz(row->values[OUTCOME_START_TIME]),
		.end_time = DatumGetTimestampTz(row->values[OUTCOME_END_TIME]),
		.read_rows = DatumGetInt64(row->values[OUTCOME_READ_ROWS]),
		.total_rows = DatumGetInt64(row->values[OUTCOME_TOTAL_ROWS]),
		.written_rows = DatumGetInt64(row->values[OUTCOME_WRITTEN_ROWS]),
		.complete = DatumGetBool(row->values[OUTCOME_COMPLETE]),
	};
	if (!row->nulls[OUTCOME_EXCEPTION])
		outcome->exception = TextDatumGetCString(row->values[OUTCOME_EXCEPTION]);
	if (!row->nulls[OUTCOME_SQLSTATE])
	{
		NameData code;
		const char *c = NameStr(code);

		namestrcpy(&code, TextDatumGetCString(row->values[OUTCOME_SQLSTATE]));
		outcome->sqlstate = MAKE_SQLSTATE(c[0], c[1], c[2], c[3], c[4]);
	}
	return true;
}

/* Returns the number of the view's log. */
static Datum
store_outcome(const Definition *def, const Outcome *outcome)
{
	RunRow *row = run_row_new(def);
	Datum *values = row->values;
	List *old;

	run_table_lock(RUN_OUTCOMES, RowExclusiveLock);
	old = rows_with_code(RUN_OUTCOMES, def, job_codes[outcome->job]);

	values[OUTCOME_JOB] = CharGetDatum(job_codes[outcome->job]);
	values[OUTCOME_LOG_ID] = old ? ((RunRow *) linitial(old))->values[OUTCOME_LOG_ID]
								 : Int64GetDatum(pg_prng_int64(&pg_global_prng_state));
	values[OUTCOME_START_TIME] = TimestampTzGetDatum(outcome->start_time);
	values[OUTCOME_END_TIME] = TimestampTzGetDatum(outcome->end_time);
	run_row_set_text(row, OUTCOME_SQLSTATE,
					 outcome->exception ? unpack_sql_state(outcome->sqlstate) : NULL);
	run_row_set_text(row, OUTCOME_EXCEPTION, outcome->exception);
	values[OUTCOME_READ_ROWS] = Int64GetDatum(outcome->read_rows);
	values[OUTCOME_TOTAL_ROWS] = Int64GetDatum(outcome->total_rows);
	values[OUTCOME_WRITTEN_ROWS] = Int64GetDatum(outcome->written_rows);
	values[OUTCOME_COMPLETE] = BoolGetDatum(outcome->complete);
	replace_rows(RUN_OUTCOMES, old, row);
	return values[OUTCOME_LOG_ID];
}

void
run_outcome_store(const Definition *def, const Outcome *outcome)
{
	(void) store_outcome(def, outcome);
}

/* Deletes a batch of the rows that ended before a time.  True if there may be more. */
static bool
prune_log(Datum log_id, TimestampTz before)
{
	ScanKeyData keys[2];
	List *rows;

	ScanKeyInit(&keys[0], LOG_ID + 1, BTEqualStrategyNumber, F_INT8EQ, log_id);
	ScanKeyInit(&keys[1], LOG_END_TIME + 1, BTLessStrategyNumber, F_TIMESTAMPTZ_LT,
				TimestampTzGetDatum(before));
	run_table_lock(RUN_LOG, RowExclusiveLock);
	rows = run_table_scan(RUN_LOG, keys, lengthof(keys), LOG_PRUNE_BATCH);
	run_table_delete(RUN_LOG, rows);
	return list_length(rows) == LOG_PRUNE_BATCH;
}

/* Pruning as the log grows keeps it bounded, and gives an idle database nothing to do. */
void
run_outcome_log(const Definition *def, const Outcome *outcome, const char *cause, int64 retry,
				const char *method)
{
	RunRow row = {0};

	row.values[LOG_ID] = store_outcome(def, outcome);
	row.values[LOG_END_TIME] = TimestampTzGetDatum(outcome->end_time);
	row.values[LOG_START_TIME] = TimestampTzGetDatum(outcome->start_time);
	run_row_set_text(&row, LOG_CAUSE, cause);
	row.values[LOG_RETRY] = Int64GetDatum(retry);
	run_row_set_text(&row, LOG_METHOD, method);
	run_row_set_text(&row, LOG_EXCEPTION, outcome->exception);
	row.values[LOG_READ_ROWS] = Int64GetDatum(outcome->read_rows);
	row.values[LOG_WRITTEN_ROWS] = Int64GetDatum(outcome->written_rows);
	row.values[LOG_PID] = Int32GetDatum(MyProcPid);

	(void) prune_log(row.values[LOG_ID],
					 outcome->end_time - setting_history_retention * USECS_PER_SEC);
	if (setting_history_retention > 0)
		run_table_store(RUN_LOG, &row);
}

static void
drop_log(Datum log_id)
{
	MemoryContext batch =
		AllocSetContextCreate(CurrentMemoryContext, "matview_ch log", ALLOCSET_DEFAULT_SIZES);
	MemoryContext old = MemoryContextSwitchTo(batch);

	while (prune_log(log_id, TIME_NEVER))
		MemoryContextReset(batch);
	MemoryContextSwitchTo(old);
	MemoryContextDelete(batch);
}

static List *
lock_rows(RunTable table, const char *schema, const char *view)
{
	run_table_lock(table, RowExclusiveLock);
	return run_table_rows(table, schema, view);
}

static void
run_state_forget(const char *schema, const char *view)
{
	foreach_ptr (RunRow, row, run_table_rows(RUN_OUTCOMES, schema, view))
		drop_log(row->values[OUTCOME_LOG_ID]);
	for (RunTable table = 0; table < RUN_LOG; table++)
		run_table_delete(table, lock_rows(table, schema, view));
}

/* For a view that went along with its schema, whose name is no longer known. */
static void
run_state_forget_dropped_schemas(void)
{
	for (RunTable table = 0; table < RUN_LOG; table++)
	{
		foreach_ptr (RunRow, row, run_table_scan(table, NULL, 0, PG_INT32_MAX))
		{
			Name schema = DatumGetName(row->values[RUN_SCHEMA_NAME]);

			if (!OidIsValid(get_namespace_oid(NameStr(*schema), true)))
				run_state_forget(NameStr(*schema), NULL);
		}
	}
}

void
run_state_move(const char *schema, const char *view, const char *new_schema, const char *new_view)
{
	/* No command may be filed under the schema's old name from now on. */
	if (view == NULL)
		run_table_lock(RUN_COMMANDS, ExclusiveLock);

	/* A restore of only some views may have left state under the new name. */
	run_state_forget(new_schema, new_view);

	for (RunTable table = 0; table < RUN_LOG; table++)
	{
		foreach_ptr (RunRow, row, lock_rows(table, schema, view))
		{
			run_row_set_name(row, RUN_SCHEMA_NAME, new_schema);
			if (new_view != NULL)
				run_row_set_name(row, RUN_VIEW_NAME, new_view);
			run_table_store(table, row);
		}
	}
}

void
run_state_forget_view(const Definition *def)
{
	char *schema = get_namespace_name(def->namespace);

	job_lock(def->relid);
	if (schema != NULL)
		run_state_forget(schema, def->name);
	else
		run_state_forget_dropped_schemas();
}
