/*
 * live_merge.c
 *    One step of merging a live view's inbox into its merged rows.
 *
 * The step takes what one snapshot sees.  Rows that commit later stay in the
 * inbox, untouched, which is why no writer waits.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "merge/key_set.h"
#include "merge/live.h"
#include "merge/resolve.h"
#include "merge/snapshot.h"
#include "merge/store.h"

/* The rows of the inbox that a step takes. */
typedef struct Draft
{
	Rollup *rollup;
	Snapshot snapshot;
	Relation inbox;
	Resolver *resolver;
	ItemPointerData *tids;
	int64 count;
	int64 capacity;
	int64 oversize;
	KeySet *unsettled; /* the groups that lost rows, or are marked stale */
	bool complete;
} Draft;

static void
take_row(Draft *draft, TupleTableSlot *row)
{
	if (draft->count == draft->capacity)
	{
		draft->capacity *= 2;
		draft->tids = repalloc_huge(draft->tids, sizeof(ItemPointerData) * draft->capacity);
	}
	draft->tids[draft->count++] = row->tts_tid;
	resolver_add(draft->resolver, row);

	/* These come back to the inbox, so they must not count towards the limit. */
	draft->oversize += rollup_key_is_oversize(draft->rollup, row->tts_values, row->tts_isnull);
}

/*
 * Past the limit it still takes every row of an unsettled group: a removal needs
 * the addition that it undoes, and a recomputed total includes them all.
 */
static void
take_rows(Draft *draft, int64 limit)
{
	TableScanDesc scan = table_beginscan(draft->inbox, draft->snapshot, 0, NULL);
	TupleTableSlot *row = table_slot_create(draft->inbox, NULL);
	ExprContext *scratch = draft->rollup->memory.scratch;
	KeySet *unsettled = draft->unsettled;

	while (!unsettled->everything && table_scan_getnextslot(scan, ForwardScanDirection, row))
	{
		Sign sign = rollup_sign_of(draft->rollup, row);
		MemoryContext old = MemoryContextSwitchTo(scratch->ecxt_per_tuple_memory);
		bool within = draft->count - draft->oversize < limit;
		bool wanted = within || key_set_find(unsettled, row->tts_values, row->tts_isnull) >= 0;

		CHECK_FOR_INTERRUPTS();
		if (within && sign != SIGN_ADDED)
			key_set_add(unsettled, row->tts_values, row->tts_isnull);
		MemoryContextSwitchTo(old);
		ResetExprContext(scratch);

		unsettled->everything = sign == SIGN_ALL_STALE;
		draft->complete &= wanted;
		if (wanted)
			take_row(draft, row);
		else if (unsettled->count == 0)
			break;
	}
	ExecDropSingleTupleTableSlot(row);
	table_endscan(scan);
}

static void
begin_draft(Draft *draft, Rollup *rollup, int64 limit)
{
	*draft = (Draft){rollup, snapshot_for_job(rollup), table_open(rollup->inbox, NoLock)};
	draft->resolver = resolver_begin(rollup, draft->snapshot, NULL, 0);
	draft->capacity = 1024;
	draft->tids = palloc(sizeof(ItemPointerData) * draft->capacity);
	draft->unsettled = key_set_create(rollup->keys, rollup->nkeys);
	draft->complete = true;
	take_rows(draft, limit);
}

static void
end_draft(Draft *draft)
{
	resolver_end(draft->resolver);
	table_close(draft->inbox, NoLock);
	UnregisterSnapshot(draft->snapshot);
}

static void
apply_draft(Draft *draft)
{
	Store *store = store_open(draft->rollup, draft->snapshot);
	Total *total;

	while ((total = resolver_next(draft->resolver)) != NULL)
		store_total(store, total);
	for (int64 i = 0; i < draft->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		simple_table_tuple_delete(draft->inbox, &draft->tids[i], draft->snapshot);
	}
	store_close(store);
}

static MergeOutcome
merge_locked(Rollup *rollup, MergeStep *step)
{
	Draft draft;

	/* Most steps only add, and so need not lock each partition. */
	begin_draft(&draft, rollup, step->limit);
	if (draft.unsettled->count > 0 || draft.unsettled->everything)
	{
		end_draft(&draft);
		if (!live_lock_partitions(rollup, step->wait))
			return MERGE_BUSY;
		begin_draft(&draft, rollup, step->limit);
	}

	step->rows = draft.count - draft.oversize;
	if (!draft.unsettled->everything && draft.count > 0)
		apply_draft(&draft);
	end_draft(&draft);
	if (draft.unsettled->everything)
		live_fill(rollup, NULL);
	return draft.complete || draft.unsettled->everything ? MERGE_DONE : MERGE_MORE;
}

MergeOutcome
live_merge_step(const Definition *def, MergeStep *step)
{
	MemoryContext memory =
		AllocSetContextCreate(CurrentMemoryContext, "matview_ch merge", ALLOCSET_DEFAULT_SIZES);
	MemoryContext old = MemoryContextSwitchTo(memory);
	Rollup *rollup = live_lock(def, step->wait);
	MergeOutcome outcome = rollup ? MERGE_DONE : MERGE_BUSY;

	step->rows = 0;
	if (rollup != NULL && rollup->block != NULL)
	{
		OwnerContext context;

		definition_enter(&context, rollup->def);
		outcome = merge_locked(rollup, step);
		owner_leave(&context);
	}
	MemoryContextSwitchTo(old);
	MemoryContextDelete(memory);
	return outcome;
}
