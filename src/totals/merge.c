/*
 * merge.c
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

#include "base/settings.h"
#include "definition/job_lock.h"
#include "overlay/key_set.h"
#include "overlay/unmerged.h"
#include "totals/addition.h"
#include "totals/jobs.h"
#include "totals/resolve.h"
#include "totals/snapshot.h"
#include "totals/upsert.h"

/* The rows of the inbox that a step takes. */
typedef struct Draft
{
	Rollup *rollup;
	Snapshot snapshot;
	Relation inbox;
	int64 limit;
	Resolver *resolver;
	ItemPointerData *tids;
	int64 count;
	int64 capacity;
	KeySet *unsettled; /* the groups that may have to be recomputed */
	bool doubts_all;   /* any may; otherwise only those that lost rows, or are marked stale */
	bool may_overflow; /* which also calls for it, but shows only in the tally */
	uint32 gaps;	   /* a bit for each kind that it has met */
	bool complete;
} Draft;

static void
take_row(Draft *draft, HeapTuple row)
{
	if (draft->count == draft->capacity)
	{
		draft->capacity *= 2;
		draft->tids = repalloc_huge(draft->tids, sizeof(ItemPointerData) * draft->capacity);
	}
	draft->tids[draft->count++] = row->t_self;
}

/* A stored float can be so near its limit only if some value was huge. */
static bool
may_overflow(const Rollup *rollup, HeapTuple row)
{
	for (int i = rollup->nkeys + 1; i < rollup->ncolumns; i++)
	{
		Oid type = TupleDescAttr(rollup->desc, i)->atttypid;
		bool isnull;
		Datum sum;

		if (rollup->measures[i].kind != STORED_SUM || type == INT8OID || type == NUMERICOID)
			continue;
		sum = heap_getattr(row, i + 1, rollup->desc, &isnull);
		if (type != FLOAT8OID || (!isnull && addition_is_huge(type, sum)))
			return true;
	}
	return false;
}

/*
 * Past the limit it still takes every row of an unsettled group: a removal needs
 * the addition that it undoes, and a recomputed total includes them all.
 */
static bool
consider_row(HeapTuple row, void *arg)
{
	Draft *draft = arg;
	KeySet *unsettled = draft->unsettled;
	Sign sign = rollup_sign_of(draft->rollup, row);
	bool within = draft->count < draft->limit;
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];

	/* One gap of each kind is enough, and is for the owner to remove. */
	if (sign > SIGN_ALL_STALE)
	{
		uint32 bit = (uint32) 1 << Min((int) sign, 31);

		if (draft->gaps & bit)
			take_row(draft, row);
		draft->gaps |= bit;
		return true;
	}

	rollup_keys_of(draft->rollup, row, values, nulls);
	if (within && (sign != SIGN_ADDED || draft->doubts_all))
		(void) key_set_add(unsettled, values, nulls);
	unsettled->everything = sign == SIGN_ALL_STALE;

	if (within || key_set_find(unsettled, values, nulls) >= 0)
	{
		take_row(draft, row);
		resolver_add(draft->resolver, row);
		draft->may_overflow = draft->may_overflow || may_overflow(draft->rollup, row);
	}
	else
		draft->complete = false;
	return !unsettled->everything && (draft->complete || unsettled->count > 0);
}

static void
begin_draft(Draft *draft, Rollup *rollup, int64 limit, bool doubts_all)
{
	*draft =
		(Draft){rollup, snapshot_for_job(rollup->rows), table_open(rollup->inbox, NoLock), limit};
	draft->resolver = resolver_begin(rollup, draft->snapshot, NULL, 0);
	draft->capacity = 1024;
	draft->tids = palloc(sizeof(ItemPointerData) * draft->capacity);
	draft->unsettled = key_set_create(rollup->keys, rollup->nkeys);
	draft->doubts_all = doubts_all || rollup->revives || rollup->distrusts_inbox;
	draft->complete = true;
	unmerged_scan(rollup->inbox, draft->snapshot, consider_row, draft);
}

static void
end_draft(Draft *draft)
{
	resolver_end(draft->resolver);
	table_close(draft->inbox, NoLock);
	UnregisterSnapshot(draft->snapshot);
}

/* Returns the number of rows that it leaves in their place. */
static int64
apply_draft(Draft *draft)
{
	Store *store = store_open(draft->rollup, draft->snapshot);
	Total *total;

	Assert(job_lock_is_ours(draft->rollup->def->relid));
	while ((total = resolver_next(draft->resolver)) != NULL)
		store_total(store, total);
	for (int64 i = 0; i < draft->count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		simple_table_tuple_delete(draft->inbox, &draft->tids[i], draft->snapshot);
	}
	return store_close(store);
}

static MergeOutcome
merge_locked(Rollup *rollup, MergeStep *step, int64 limit)
{
	Draft draft;

	Assert(job_lock_is_ours(rollup->def->relid));

	/* Most steps only add, and so need not lock each partition. */
	begin_draft(&draft, rollup, limit, false);
	if (draft.unsettled->count > 0 || draft.unsettled->everything || draft.may_overflow)
	{
		end_draft(&draft);
		if (!live_lock_partitions(rollup, step->wait))
			return MERGE_BUSY;
		begin_draft(&draft, rollup, limit, false);
	}
	if (draft.may_overflow && !draft.complete && !draft.doubts_all)
	{
		end_draft(&draft);
		begin_draft(&draft, rollup, limit, true);
	}

	step->rows = draft.count;
	if (!draft.unsettled->everything && draft.count > 0)
		step->rows -= apply_draft(&draft);
	end_draft(&draft);

	/* Until the triggers are back, a fill would be out of date at once. */
	if (draft.unsettled->everything && !rollup->blind)
		live_fill(rollup, NULL);
	if (draft.complete || draft.unsettled->everything)
		return MERGE_DONE;

	/* Groups that no index takes must not keep the rest waiting. */
	return step->rows > 0 ? MERGE_MORE : merge_locked(rollup, step, 2 * limit);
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
		outcome = merge_locked(rollup, step, step->limit);
		owner_leave(&context);
	}
	MemoryContextSwitchTo(old);
	MemoryContextDelete(memory);
	return outcome;
}

void
live_merge_all(const Definition *def)
{
	MergeStep step = {setting_merge_batch_rows, true};

	while (live_merge_step(def, &step) == MERGE_MORE)
		CHECK_FOR_INTERRUPTS();
}
