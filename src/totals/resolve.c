/*
 * resolve.c
 *    Turning an inbox's rows into the totals of their groups.
 *
 * Groups are resolved a batch at a time, so that a reader who
 * wants the first few groups pays for few.  A batch with a stale group grows to
 * work_mem, since its one query may have to scan the whole source.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "base/compat.h"
#include "base/wakeup.h"
#include "overlay/key_scan.h"
#include "totals/resolve.h"

#define BATCH_GROUPS 8

/* About what a merge costs besides its groups. */
#define WORTH_A_MERGE_US 500

struct Resolver
{
	Rollup *rollup;
	Snapshot snapshot;
	Tally tally;

	RowQueue *queue;
	bool started;
	TupleTableSlot *row; /* the next from the queue; NULL at its end */

	KeyScan *merged; /* NULL if it ignores them */
	ItemPointer addresses;
	bool ignores_merged;
	bool leaves_stale;

	MemoryContext batch_context;
	List *batch;
	int position;
	int64 recomputed;
};

Resolver *
resolver_begin(Rollup *rollup, Snapshot snapshot, const KeyOrder *order, int norder)
{
	Resolver *resolver = palloc0(sizeof(Resolver));

	resolver->rollup = rollup;
	resolver->snapshot = snapshot;
	tally_init(&resolver->tally, rollup);
	resolver->queue = queue_begin(rollup, order, norder);
	resolver->batch_context =
		AllocSetContextCreate(CurrentMemoryContext, "matview_ch totals", ALLOCSET_DEFAULT_SIZES);
	return resolver;
}

Resolver *
resolver_begin_without_source(Rollup *rollup, Snapshot snapshot, bool ignores_merged)
{
	Resolver *resolver = resolver_begin(rollup, snapshot, NULL, 0);

	resolver->leaves_stale = true;
	resolver->ignores_merged = ignores_merged;
	return resolver;
}

void
resolver_add(Resolver *resolver, HeapTuple row)
{
	queue_add(resolver->queue, row);
}

void
resolver_add_computed(Resolver *resolver, TupleTableSlot *row)
{
	queue_add_computed(resolver->queue, row);
}

const KeySet *
resolver_keys(const Resolver *resolver)
{
	return queue_keys(resolver->queue);
}

/* A row with no measures adds nothing, but has its group resolved. */
void
resolver_add_merged(Resolver *resolver, List *conditions)
{
	const Rollup *rollup = resolver->rollup;
	Relation rows = table_open(rollup->rows, AccessShareLock);
	TableScanDesc scan = table_beginscan(rows, resolver->snapshot, 0, NULL);
	TupleTableSlot *stored = table_slot_create(rows, NULL);
	TupleTableSlot *row =
		ExecStoreAllNullTuple(MakeSingleTupleTableSlot(rollup->desc, &TTSOpsVirtual));
	ExprState *filter = ExecInitQual(conditions, NULL);
	ExprContext *econtext = CreateStandaloneExprContext();

	econtext->ecxt_scantuple = stored;
	row->tts_values[rollup->ncolumns] = Int16GetDatum(SIGN_ADDED);
	row->tts_isnull[rollup->ncolumns] = false;
	while (table_scan_getnextslot(scan, ForwardScanDirection, stored))
	{
		if (!ExecQualAndReset(filter, econtext))
			continue;
		for (int i = 0; i < rollup->nkeys; i++)
			row->tts_values[i] = slot_getattr(stored, i + 1, &row->tts_isnull[i]);
		queue_add_computed(resolver->queue, row);
	}
	ExecDropSingleTupleTableSlot(row);
	ExecDropSingleTupleTableSlot(stored);
	table_endscan(scan);
	table_close(rows, NoLock);
}

void
resolver_use_addresses(Resolver *resolver, ItemPointer addresses)
{
	resolver->addresses = addresses;
}

void
resolver_narrow(Resolver *resolver, const Bitmapset *columns)
{
	tally_narrow(&resolver->tally, columns);
}

int64
resolver_count_recomputed(const Resolver *resolver)
{
	return resolver->recomputed;
}

static void
open_rows(Resolver *resolver)
{
	const Rollup *rollup = resolver->rollup;

	if (rollup->nkeys > 0 && !OidIsValid(rollup->index))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("live view \"%s\" lacks the index on its keys", rollup->def->name),
				errhint("Call rebuild_view() or accept_view()."));
	resolver->merged =
		key_scan_begin(rollup->rows, rollup->index, rollup->nkeys, resolver->snapshot);
}

static bool
advance(Resolver *resolver)
{
	CHECK_FOR_INTERRUPTS();
	resolver->row = queue_next(resolver->queue);
	return resolver->row != NULL;
}

static bool
is_of_group(const Resolver *resolver, const Total *total)
{
	const Rollup *rollup = resolver->rollup;
	MemoryContext old = MemoryContextSwitchTo(rollup->memory.scratch->ecxt_per_tuple_memory);
	int i = 0;

	while (i < rollup->nkeys &&
		   key_equal(&rollup->keys[i], total->values[i], total->nulls[i],
					 resolver->row->tts_values[i], resolver->row->tts_isnull[i]))
		i++;
	MemoryContextSwitchTo(old);
	return i == rollup->nkeys;
}

/* False if it was the group's last. */
static bool
tally_row(Resolver *resolver, const Total *total)
{
	tally_add(&resolver->tally, resolver->row);
	return advance(resolver) && is_of_group(resolver, total);
}

static TupleTableSlot *
find_merged_row(Resolver *resolver, const Total *total)
{
	if (resolver->addresses != NULL)
		return key_scan_fetch(resolver->merged,
							  &resolver->addresses[key_set_find(resolver_keys(resolver),
																total->values, total->nulls)]);
	key_scan_seek(resolver->merged, total->values, total->nulls);
	return key_scan_next(resolver->merged);
}

static Total *
resolve_group(Resolver *resolver)
{
	Total *total = tally_start(&resolver->tally, resolver->row);
	TupleTableSlot *stored;
	bool more = true;

	while (more && tally_sign_of(&resolver->tally, resolver->row) != SIGN_ADDED)
		more = tally_row(resolver, total);
	if (resolver->merged != NULL && (stored = find_merged_row(resolver, total)) != NULL)
		tally_add_stored(&resolver->tally, total, stored);
	while (more)
		more = tally_row(resolver, total);
	tally_finish(&resolver->tally, total);
	return total;
}

/*
 * Until the merge, each reader would go to the source again.  An early one does not help
 * a transaction that has written, or that keeps its snapshot.
 */
static void
recompute(Resolver *resolver, List *stale)
{
	TimestampTz start = GetCurrentTimestamp();
	Oid view = resolver->rollup->def->relid;

	resolver->recomputed += list_length(stale);
	PushActiveSnapshot(resolver->snapshot);
	total_recompute(resolver->rollup, stale);
	PopActiveSnapshot();
	if (GetCurrentTimestamp() - start > WORTH_A_MERGE_US && !RecoveryInProgress() &&
		!IsolationUsesXactSnapshot() && !TransactionIdIsValid(GetTopTransactionIdIfAny()))
		wakeup_merge_soon(view);
}

static void
resolve_batch(Resolver *resolver)
{
	Rollup *rollup = resolver->rollup;
	List *stale = NIL;
	OwnerContext context;

	owner_enter(&context, rollup->def->owner,
				rollup->merges_with_user_code ? rollup->def->settings : NIL);
	rollup->entry->busy = true;
	while (resolver->row != NULL && (stale != NIL || list_length(resolver->batch) < BATCH_GROUPS) &&
		   (resolver->batch == NIL ||
			MemoryContextMemAllocated(resolver->batch_context, false) < (Size) work_mem * 1024))
	{
		Total *total = resolve_group(resolver);

		resolver->batch = lappend(resolver->batch, total);
		if (total->stale && !resolver->leaves_stale)
			stale = lappend(stale, total);
	}
	accumulator_memory_reset(&rollup->memory);
	rollup->entry->busy = false;
	owner_leave(&context);

	if (stale != NIL)
		recompute(resolver, stale);
}

Total *
resolver_next(Resolver *resolver)
{
	MemoryContext old = MemoryContextSwitchTo(GetMemoryChunkContext(resolver));

	if (!resolver->started)
	{
		resolver->started = true;
		if (advance(resolver) && !resolver->ignores_merged)
			open_rows(resolver);
	}
	if (resolver->position == list_length(resolver->batch))
	{
		MemoryContextReset(resolver->batch_context);
		MemoryContextSwitchTo(resolver->batch_context);
		resolver->batch = NIL;
		resolver->position = 0;
		resolve_batch(resolver);
	}
	MemoryContextSwitchTo(old);
	return resolver->batch ? list_nth(resolver->batch, resolver->position++) : NULL;
}

void
resolver_end(Resolver *resolver)
{
	if (resolver->merged != NULL)
		key_scan_end(resolver->merged);
	queue_end(resolver->queue);
	MemoryContextDelete(resolver->batch_context);
}
