/*
 * merge.c
 *    Replacing the slices that the log leads to.
 *
 * The entries that a step deletes and the rows that it reads are those of one
 * snapshot, so a change that commits meanwhile keeps its entry.  To recompute a slice
 * twice does no harm, so a step may take any part of the log.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "base/subtransaction.h"
#include "definition/job_lock.h"
#include "definition/triggers.h"
#include "slice/dirty.h"
#include "slice/run.h"
#include "slice/slice.h"
#include "slice/slicing.h"
#include "slice/subtotal.h"
#include "slice/trace.h"
#include "totals/rollup.h"
#include "totals/snapshot.h"
#include "totals/total.h"
#include "totals/upsert.h"

/* The values, of wide keys too, that one query is given. */
#define BATCH_VALUES 65536

/* Halving finds a slice that fails in a few dozen tries.  Past this, the rest wait. */
#define MAX_FAILURES 500

typedef struct Merge
{
	Slicing *slicing;
	const KeySet *dirty;
	KeySet *batch; /* NULL for every slice */
	int failures;
	int64 put_back;
	char *exception;
} Merge;

static bool
delete_row(TupleTableSlot *row, void *table)
{
	simple_table_tuple_delete(table, &row->tts_tid, GetActiveSnapshot());
	return true;
}

static void
insert_rows(Relation table, Tuplestorestate *rows)
{
	EState *estate = CreateExecutorState();
	ResultRelInfo *target = makeNode(ResultRelInfo);
	TupleTableSlot *row =
		ExecInitExtraTupleSlot(estate, RelationGetDescr(table), &TTSOpsMinimalTuple);

	InitResultRelInfo(target, table, 0, NULL, 0);
	target->ri_TrigDesc = NULL;
	ExecOpenIndices(target, false);
	tuplestore_rescan(rows);
	while (tuplestore_gettupleslot(rows, true, false, row))
	{
		CHECK_FOR_INTERRUPTS();
		ExecSimpleRelationInsert(target, estate, row);
		ResetPerTupleExprContext(estate);
	}
	ExecCloseIndices(target);
	ExecResetTupleTable(estate->es_tupleTable, false);
	FreeExecutorState(estate);
}

static void
write_total(const Total *total, void *store)
{
	store_total(store, total);
}

/* Its own writes stay out of the snapshot's sight until the next batch. */
static void
replace_slices(void *arg)
{
	Merge *merge = arg;
	Slicing *slicing = merge->slicing;
	Tuplestorestate *fresh = tuplestore_begin_heap(false, false, work_mem);
	Relation table = table_open(slicing->slices, RowExclusiveLock);

	CommandCounterIncrement();
	PushCopiedSnapshot(GetActiveSnapshot());
	UpdateActiveSnapshotCommandId();
	if (merge->batch == NULL)
		slicing_run(slicing->body, run_keep_row, fresh);
	else
		(void) slicing_compute(slicing, merge->batch, NULL, run_keep_row, fresh);

	if (slicing->sums_slices)
	{
		Rollup *rollup = rollup_open(slicing->def->relid);
		Store *store;

		if (merge->batch == NULL)
			sql_run_at(GetActiveSnapshot(), "DELETE FROM %s", sql_relation_name(rollup->rows));
		store = store_open(rollup, GetActiveSnapshot());
		sum_slices(slicing, merge->batch, fresh, write_total, store);
		(void) store_close(store);
	}
	slicing_scan(slicing, merge->batch, 0, delete_row, table);
	insert_rows(table, fresh);
	PopActiveSnapshot();
	table_close(table, NoLock);
	tuplestore_end(fresh);
}

/* Could it come from the values of some rows, so that other slices would do? */
static bool
is_about_rows(const ErrorData *error)
{
	switch (ERRCODE_TO_CATEGORY(error->sqlerrcode))
	{
		case ERRCODE_INSUFFICIENT_RESOURCES:
		case ERRCODE_INTERNAL_ERROR:
		case ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE:
		case ERRCODE_OPERATOR_INTERVENTION:
		case ERRCODE_SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION:
		case ERRCODE_SYSTEM_ERROR:
		case ERRCODE_TRANSACTION_ROLLBACK:
			return false;
		default:
			return true;
	}
}

/* A slice that fails stays in the log, where it fails only the reads that need it. */
static void
merge_range(Merge *merge, int first, int count)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "matview_ch batch", ALLOCSET_DEFAULT_SIZES);
	MemoryContext old = MemoryContextSwitchTo(memory);
	bool tries =
		count * merge->slicing->widths[0] <= BATCH_VALUES && merge->failures < MAX_FAILURES;
	Datum values[MAX_SLICE_KEYS];
	bool nulls[MAX_SLICE_KEYS];
	ErrorData *error = NULL;

	merge->batch = key_set_create(merge->dirty->columns, merge->dirty->ncolumns);
	for (int i = first; tries && i < first + count; i++)
	{
		key_set_get(merge->dirty, i, values, nulls);
		(void) key_set_add(merge->batch, values, nulls);
	}
	if (tries && (error = subtransaction_try(replace_slices, merge)) != NULL)
	{
		if (!is_about_rows(error))
			ReThrowError(error);
		merge->failures++;
		merge->exception = MemoryContextStrdup(old, error->message);
	}
	MemoryContextSwitchTo(old);
	MemoryContextDelete(memory);
	if (tries && error == NULL)
		return;

	if (count > 1)
	{
		merge_range(merge, first, count / 2);
		merge_range(merge, first + count / 2, count - count / 2);
		return;
	}
	key_set_get(merge->dirty, first, values, nulls);
	dirty_put_back(merge->slicing, values, nulls);
	merge->put_back++;
}

/* A table that is rewritten after the snapshot is taken would look empty to it. */
static Slicing *
lock_view(const Definition *def, bool wait)
{
	static const Part storage[] = {PART_ROWS, PART_SLICES, PART_INBOX};

	if (wait)
		job_lock(def->relid);
	else if (!job_lock_try(def->relid))
		return NULL;
	foreach_oid (input, def->inputs)
	{
		if (!job_lock_relation(input, AccessShareLock, wait))
			return NULL;
		foreach_oid (member, find_all_inheritors(input, NoLock, NULL))
			if (!job_lock_relation(member, AccessShareLock, wait))
				return NULL;
	}
	for (size_t i = 0; i < lengthof(storage); i++)
		if (!job_lock_relation(definition_part(def, storage[i]), RowExclusiveLock, wait))
			return NULL;
	return slicing_open(def->relid);
}

static bool
lacks_triggers(const Slicing *slicing)
{
	foreach_oid (table, slicing->tables)
		if (triggers_inspect(table, GetActiveSnapshot()).missing)
			return true;
	return false;
}

static MergeOutcome
merge_locked(Slicing *slicing, MergeStep *step, bool fills)
{
	Merge merge = {slicing};
	Dirty dirty;

	/* Until that is put right, whatever it computed would be out of date at once. */
	if (lacks_triggers(slicing) || slicing_is_restricted(slicing))
		return MERGE_DONE;
	dirty = dirty_take(slicing, fills ? PG_INT64_MAX : step->limit);
	if (fills || (dirty.keys != NULL && dirty.keys->everything))
		replace_slices(&merge);
	else if ((merge.dirty = dirty.keys) != NULL)
		merge_range(&merge, 0, dirty.keys->count);
	CommandCounterIncrement();

	step->exception = merge.exception;
	step->rows = Max(dirty.entries - merge.put_back, dirty.keys != NULL && merge.put_back == 0);
	return dirty.is_complete ? MERGE_DONE : MERGE_MORE;
}

static MergeOutcome
run_step(const Definition *def, MergeStep *step, bool fills)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "matview_ch merge", ALLOCSET_DEFAULT_SIZES);
	MemoryContext old = MemoryContextSwitchTo(memory);
	Slicing *slicing = lock_view(def, step->wait);
	MergeOutcome outcome = slicing ? MERGE_DONE : MERGE_BUSY;

	step->rows = 0;
	step->exception = NULL;
	if (slicing != NULL && slicing->body != NULL)
	{
		Snapshot snapshot = snapshot_for_job(definition_part(def, PART_ROWS));
		OwnerContext context;

		slicing->entry->busy = true;
		definition_enter(&context, slicing->def);
		PushActiveSnapshot(snapshot);
		outcome = merge_locked(slicing, step, fills);
		PopActiveSnapshot();
		owner_leave(&context);
		UnregisterSnapshot(snapshot);
		slicing->entry->busy = false;
	}
	MemoryContextSwitchTo(old);
	step->exception = step->exception ? pstrdup(step->exception) : NULL;
	MemoryContextDelete(memory);
	return outcome;
}

MergeOutcome
slice_merge_step(const Definition *def, MergeStep *step)
{
	return run_step(def, step, false);
}

void
slice_fill(const Definition *def)
{
	(void) run_step(def, &(MergeStep){.wait = true}, true);
}
