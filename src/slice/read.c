/*
 * read.c
 *    Reading a sliced view: its merged rows, overlaid with what the dirty slices give now.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/foreach.h"
#include "definition/tree.h"
#include "slice/dirty.h"
#include "slice/slice.h"
#include "slice/slicing.h"
#include "slice/subtotal.h"
#include "totals/read.h"
#include "totals/secrecy.h"
#include "totals/snapshot.h"
#include "totals/total.h"

typedef struct Reading
{
	OverlayScan *scan;
	Slicing *slicing;
	KeySet *touched;
	int64 entries;
	int64 recomputed;
	bool ran_query;
} Reading;

static List *
plan_keys(Oid table)
{
	Slicing *slicing = slicing_open(table);

	slicing_require(slicing, table == slicing->rows);

	/*
	 * Under READ COMMITTED, the snapshot is taken after this, and so after any rewrite of a
	 * table.
	 */
	foreach_oid (member, tree_is_empty(slicing->log) ? NIL : slicing->tables)
		if (ConditionalLockRelationOid(member, AccessShareLock))
			UnlockRelationOid(member, AccessShareLock);
		else if (ActiveSnapshotSet() && inbox_count(slicing->def) > 0)
			LockRelationOid(member, AccessShareLock);
	return copyObject(slicing->row_keys);
}

static void
open_slices(OverlayScan *scan)
{
	Oid table = RelationGetRelid(scan->table);
	Reading *reading = scan->state = palloc(sizeof(Reading));
	const Definition *def;

	*reading = (Reading){scan, slicing_open(table)};
	def = reading->slicing->def;
	totals_check_reader(def, scan->table, scan->reader);
	if (OidIsValid(definition_part(def, PART_ROW_FILTER)))
		secrecy_note_reader(scan->estate, def);
	snapshot_check_reader(def, table, scan->estate->es_snapshot);
}

/* A total lacks only the unknown columns, of which it has none. */
static void
keep_values(const Reading *reading, const Datum *values, const bool *nulls)
{
	TupleDesc desc = RelationGetDescr(reading->scan->table);
	Datum *all_values =
		memcpy(palloc0(sizeof(Datum) * desc->natts), values, sizeof(Datum) * (desc->natts - 1));
	bool *all_nulls = memcpy(palloc(desc->natts), nulls, desc->natts - 1);

	all_nulls[desc->natts - 1] = true;
	tuplestore_putvalues(reading->scan->rows, desc, all_values, all_nulls);
	pfree(all_values);
	pfree(all_nulls);
}

/* Without GROUP BY, no rows still give a group. */
static bool
keep_group(TupleTableSlot *row, void *arg)
{
	const Reading *reading = arg;

	if (DatumGetInt64(row->tts_values[list_length(reading->slicing->row_keys)]) > 0)
		keep_values(reading, row->tts_values, row->tts_isnull);
	return true;
}

static void
keep_total(const Total *total, void *arg)
{
	const Reading *reading = arg;

	(void) key_set_add(reading->touched, total->values, total->nulls);
	if (!total->gone)
		keep_values(reading, total->values, total->nulls);
}

/* A slice that the reader does not want must cost nothing, and must not fail the read. */
static void
touch_wanted(Reading *reading, const KeySet *dirty)
{
	ExprState *filter = ExecInitQual(reading->scan->conditions, NULL);
	ExprContext *econtext = CreateStandaloneExprContext();
	TupleTableSlot *key = econtext->ecxt_scantuple =
		ExecStoreAllNullTuple(MakeTupleTableSlot(reading->slicing->desc, &TTSOpsVirtual));

	for (uint32 number = 0; number < dirty->count; number++)
	{
		key_set_get(dirty, number, key->tts_values, key->tts_isnull);
		if (ExecQualAndReset(filter, econtext))
			(void) key_set_add(reading->touched, key->tts_values, key->tts_isnull);
	}
	FreeExprContext(econtext, true);
}

static bool
recompute(Reading *reading, const KeySet *keys, Budget *budget)
{
	Slicing *slicing = reading->slicing;
	Tuplestorestate *fresh =
		slicing->sums_slices ? tuplestore_begin_heap(false, false, work_mem) : reading->scan->rows;
	bool is_done = keys->count == 0 || slicing_compute(slicing, keys, budget, run_keep_row, fresh);

	if (slicing->sums_slices && is_done)
		sum_slices(slicing, keys, fresh, keep_total, reading);
	if (slicing->sums_slices)
		tuplestore_end(fresh);
	reading->recomputed += is_done ? keys->count : 0;
	return is_done;
}

static void
read_dirty(Reading *reading, const KeySet *dirty, Budget *budget)
{
	OverlayScan *scan = reading->scan;
	Slicing *slicing = reading->slicing;
	OwnerContext context;

	scan->touched = reading->touched =
		key_set_create(key_set_columns_of(slicing->row_keys), list_length(slicing->row_keys));
	scan->rows = tuplestore_begin_heap(false, false, work_mem);
	if (!dirty->everything && !slicing->sums_slices)
		touch_wanted(reading, dirty);

	definition_enter(&context, slicing->def);
	scan->everything = dirty->everything ||
					   !recompute(reading, slicing->sums_slices ? dirty : reading->touched, budget);
	if (scan->everything && slicing->sums_slices)
		slicing_run(slicing_query(slicing, budget->condition), keep_group, reading);
	else if (scan->everything)
		slicing_run(slicing_query(slicing, budget->condition), run_keep_row, scan->rows);
	owner_leave(&context);

	reading->ran_query |= scan->everything;
	foreach_oid (table, slicing->tables)
		snapshot_check_source(slicing->def, table, scan->estate->es_snapshot);
}

static void
start_pass(OverlayScan *scan)
{
	Reading *reading = scan->state;
	Slicing *slicing = reading->slicing;
	List *conditions = slicing->sums_slices
						   ? scan->conditions
						   : list_concat_copy(scan->conditions, overlay_other_conditions(scan));
	Budget budget = {slicing, conditions ? overlay_immutable(conditions) : NULL};
	Dirty dirty;

	/* The owner's code may read the view in its turn, and replace a plan that is running. */
	if (slicing->entry->busy)
		budget.slicing = reading->slicing = slicing = slicing_open(slicing->rows);
	slicing->entry->busy = true;
	PushActiveSnapshot(scan->estate->es_snapshot);
	dirty = dirty_find(&budget);
	reading->entries += dirty.entries;
	if (dirty.keys != NULL)
		read_dirty(reading, dirty.keys, &budget);
	PopActiveSnapshot();
	slicing->entry->busy = false;
}

static void
explain_slices(OverlayScan *scan, ExplainState *es)
{
	Reading *reading = scan->state;

	ExplainPropertyInteger("Unmerged Changes", NULL, reading->entries, es);
	ExplainPropertyInteger("Recomputed Slices", NULL, reading->recomputed, es);
	ExplainPropertyBool("Ran Whole Query", reading->ran_query, es);
}

const OverlayProvider slice_provider = {
	.name = "slices",
	.keys = plan_keys,
	.open = open_slices,
	.start = start_pass,
	.explain = explain_slices,
};

int64
slice_count_dirty(const Definition *def)
{
	Dirty dirty = dirty_find(&(Budget){slicing_open(def->relid)});

	return dirty.keys == NULL ? 0 : dirty.keys->everything ? -1 : (int64) dirty.keys->count;
}
