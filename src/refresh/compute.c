/*
 * compute.c
 *    Runs a refresh's query, and counts what it reads.
 */
#include "postgres.h"

#include "executor/executor.h"
#include "miscadmin.h"
#include "optimizer/plancat.h"
#include "rewrite/rewriteHandler.h"
#include "tcop/tcopprot.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/sql.h"
#include "refresh/job.h"
#include "refresh/scans.h"

/* Rows between two reports of progress. */
#define REPORT_INTERVAL 16384

typedef struct Computation
{
	RefreshJob *job;
	List *scans; /* ScanStates */
	uint64 ticks;
} Computation;

/* The innermost: a query's functions may refresh other views. */
static Computation *current = NULL;

/* The rows of parallel workers arrive only when they have finished. */
static void
report_progress(Computation *computation)
{
	RefreshJob *job = computation->job;
	double rows = 0;
	ListCell *cell;

	foreach (cell, computation->scans)
	{
		Instrumentation *counts = ((PlanState *) lfirst(cell))->instrument;

		rows += counts->ntuples + counts->tuplecount + counts->nfiltered1;
	}
	job->result->read_rows = (int64) rows;
	job->result->total_rows = Max(job->result->total_rows, job->result->read_rows);
	if (job->options->progress != NULL)
		job->options->progress(job->result);
}

static inline void
tick(Computation *computation)
{
	/* Adding up costs in proportion to the scans, of which partitions can make thousands. */
	if (unlikely(++computation->ticks >= REPORT_INTERVAL + 16 * list_length(computation->scans)))
	{
		computation->ticks = 0;
		report_progress(computation);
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
watch_scans(Computation *computation, PlanState *top)
{
	double total = 0;
	ListCell *cell;

	computation->scans = scans_in(top);
	foreach (cell, computation->scans)
	{
		ScanState *scan = lfirst(cell);

		/* Another extension may have asked for more than row counts, which takes core's wrapper. */
		if (scan->ps.state->es_instrument == INSTRUMENT_ROWS)
			scan->ps.ExecProcNode = scan_and_count;
		total += estimate_rows_read(scan);
	}
	computation->job->result->total_rows = (int64) Min(total, (double) (PG_INT64_MAX / 2));
}

static void
keep_row(TupleTableSlot *slot, void *arg)
{
	Computation *computation = arg;
	RefreshJob *job = computation->job;

	/* Formed anew: a source's own tuple may lack columns, or be packed against our storage mode. */
	slot_getallattrs(slot);
	tuplestore_putvalues(job->rows, RelationGetDescr(job->target), slot->tts_values,
						 slot->tts_isnull);
	job->result->written_rows++;
	tick(computation);
}

Query *
compute_prepare(Query *query)
{
	AcquireRewriteLocks(query, true, false);
	return linitial_node(Query, QueryRewrite(query));
}

void
compute_rows(RefreshJob *job, Query *query)
{
	const char *text = psprintf("refresh of %s", definition_name_sql(job->def));
	PlannedStmt *plan = pg_plan_query(query, text, CURSOR_OPT_PARALLEL_OK, NULL);
	Computation computation = {job};
	Computation *outer = current;
	QueryDesc *desc =
		CreateQueryDesc(plan, text, GetActiveSnapshot(), InvalidSnapshot,
						sql_row_receiver(keep_row, &computation), NULL, NULL, INSTRUMENT_ROWS);

	job->rows = tuplestore_begin_heap(false, false, work_mem);
	job->reads_target = list_member_oid(plan->relationOids, RelationGetRelid(job->target));

	ExecutorStart(desc, 0);
	watch_scans(&computation, desc->planstate);
	report_progress(&computation);

	current = &computation;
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
	job->result->total_rows = 0;
	report_progress(&computation);
	ExecutorEnd(desc);
	FreeQueryDesc(desc);
}
