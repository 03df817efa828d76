/*
 * meter.c
 *    Running a job's query while counting what it reads.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "optimizer/plancat.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/meter.h"
#include "base/progress.h"
#include "base/scans.h"

/* Rows between two reports of progress. */
#define REPORT_INTERVAL 16384

typedef struct Run
{
	Meter *meter;
	RowCallback callback;
	void *arg;
	List *scans; /* ScanStates */
	uint64 ticks;
} Run;

/* The innermost: a query's functions may run other jobs. */
static Run *current = NULL;

/* The rows of parallel workers arrive only when they have finished. */
static void
report_progress(Run *run)
{
	Meter *meter = run->meter;
	double rows = 0;

	foreach_ptr (PlanState, scan, run->scans)
	{
		Instrumentation *counts = scan->instrument;

		rows += counts->ntuples + counts->tuplecount + counts->nfiltered1;
	}
	meter->read_rows = (int64) rows;
	meter->total_rows = Max(meter->total_rows, meter->read_rows);
	if (meter->report != NULL)
		meter->report(meter, run->arg);
	else
		progress_report(meter->read_rows, meter->total_rows, meter->result_rows);
}

static inline void
tick(Run *run)
{
	/* Adding up costs in proportion to the scans, of which partitions can make thousands. */
	if (unlikely(++run->ticks >= REPORT_INTERVAL + 16 * list_length(run->scans)))
	{
		run->ticks = 0;
		report_progress(run);
	}
}

/*
 * Stands in for core's instrumented wrapper of a scan.  An aggregate returns
 * nothing until it has read everything, so this is our only chance to report.
 */
static TupleTableSlot *
scan_and_count(PlanState *scan)
{
	TupleTableSlot *slot = scan->ExecProcNodeReal(scan);

	InstrStopNode(scan->instrument, TupIsNull(slot) ? 0.0 : 1.0);
	tick(current);
	return slot;
}

static double
estimate_rows_read(ScanState *scan)
{
	BlockNumber pages;
	double rows = scan->ps.plan->plan_rows;
	double all_visible;

	if (IsA(scan, SeqScanState))
		estimate_rel_size(scan->ss_currentRelation, NULL, &pages, &rows, &all_visible);
	return rows;
}

static void
watch_scans(Run *run, PlanState *top)
{
	double total = 0;

	run->scans = scans_in(top);
	foreach_ptr (ScanState, scan, run->scans)
	{
		/* Another extension may have asked for more than row counts, which takes core's wrapper. */
		if (scan->ps.state->es_instrument == INSTRUMENT_ROWS)
			scan->ps.ExecProcNode = scan_and_count;
		total += estimate_rows_read(scan);
	}
	run->meter->total_rows = (int64) Min(total, (double) (PG_INT64_MAX / 2));
}

static void
pass_on_row(TupleTableSlot *slot, void *arg)
{
	Run *run = arg;

	run->callback(slot, run->arg);
	run->meter->result_rows++;
	tick(run);
}

void
meter_run_query(Meter *meter, Query *query, RowCallback callback, void *arg)
{
	Run run = {meter, callback, arg};
	Run *outer = current;
	QueryDesc *desc = sql_plan(query, sql_row_receiver(pass_on_row, &run));

	meter->relations = desc->plannedstmt->relationOids;
	desc->instrument_options = INSTRUMENT_ROWS;
	ExecutorStart(desc, 0);
	watch_scans(&run, desc->planstate);
	report_progress(&run);

	current = &run;
	PG_TRY();
	{
		compat_executor_run(desc);
		ExecutorFinish(desc);
	}
	PG_FINALLY();
	{
		current = outer;
	}
	PG_END_TRY();

	/* From here on the total is no estimate. */
	meter->total_rows = 0;
	report_progress(&run);
	ExecutorEnd(desc);
	FreeQueryDesc(desc);
}
