/*
 * queue.c
 *    Inbox rows, given back group by group.
 *
 * The inbox is usually small, with many rows in a group, and a reader often
 * wants only the first groups.  So rows are grouped by hashing, and a heap orders
 * no more groups than are asked for.  What work_mem cannot hold is sorted.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xlog.h"
#include "lib/binaryheap.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/sortsupport.h"
#include "utils/tuplesort.h"
#include "utils/typcache.h"

#include "totals/queue.h"

#define MAX_SORT_COLUMNS (INDEX_MAX_KEYS + 1)

struct RowQueue
{
	const Rollup *rollup;
	int nsorted; /* the keys, and last the sign */
	AttrNumber columns[MAX_SORT_COLUMNS];
	Oid operators[MAX_SORT_COLUMNS];
	Oid collations[MAX_SORT_COLUMNS];
	bool nulls_first[MAX_SORT_COLUMNS];
	SortSupport comparators;
	bool reading;

	Relation inbox;
	Buffer page; /* pinned, for the row fetched last */
	TupleTableSlot *row;

	/* While work_mem holds the groups. */
	MemoryContext memory;
	RowGroups *own;
	const RowGroups *groups; /* those, or borrowed ones */
	binaryheap *heap;		 /* of the KeyEntries of the groups still to come */
	List *rest;				 /* the numbers of this group's rows, the next one last */

	Tuplesortstate *sort; /* once it does not */
	TupleTableSlot *sorted_row;
};

/* The heap puts the greatest first. */
static int
compare_groups(Datum first, Datum second, void *arg)
{
	RowQueue *queue = arg;
	const KeySet *keys = queue->groups->keys;
	const KeyEntry *a = (const KeyEntry *) DatumGetPointer(second);
	const KeyEntry *b = (const KeyEntry *) DatumGetPointer(first);
	int order = 0;

	for (int i = 0; order == 0 && i < keys->ncolumns; i++)
	{
		int key = queue->columns[i] - 1;

		order = ApplySortComparator(key_entry_value(keys, a, key), key_entry_is_null(a, key),
									key_entry_value(keys, b, key), key_entry_is_null(b, key),
									&queue->comparators[i]);
	}
	return order;
}

static void
order_by(RowQueue *queue, KeyOrder order)
{
	Form_pg_attribute attribute = TupleDescAttr(queue->rollup->desc, order.key);
	TypeCacheEntry *type =
		lookup_type_cache(attribute->atttypid, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);
	int next = queue->nsorted;
	SortSupport comparator = &queue->comparators[next];

	for (int i = 0; i < next; i++)
		if (queue->columns[i] == order.key + 1)
			return;
	queue->columns[next] = order.key + 1;
	queue->operators[next] = order.descending ? type->gt_opr : type->lt_opr;
	comparator->ssup_collation = queue->collations[next] = attribute->attcollation;
	comparator->ssup_nulls_first = queue->nulls_first[next] = order.nulls_first;
	comparator->ssup_cxt = CurrentMemoryContext;
	PrepareSortSupportFromOrderingOp(queue->operators[next], comparator);
	queue->nsorted++;
}

RowQueue *
queue_begin(const Rollup *rollup, const KeyOrder *order, int norder)
{
	RowQueue *queue = palloc0(sizeof(RowQueue));

	queue->rollup = rollup;
	queue->comparators = palloc0(sizeof(SortSupportData) * (rollup->nkeys + 1));
	for (int i = 0; i < norder; i++)
		order_by(queue, order[i]);
	for (int i = 0; i < rollup->nkeys; i++)
		order_by(queue, (KeyOrder){i});
	order_by(queue, (KeyOrder){rollup->ncolumns});

	queue->memory =
		AllocSetContextCreate(CurrentMemoryContext, "matview_ch queue", ALLOCSET_DEFAULT_SIZES);
	queue->row = MakeSingleTupleTableSlot(rollup->desc, &TTSOpsVirtual);
	return queue;
}

static TupleTableSlot *
deform(RowQueue *queue, HeapTuple row)
{
	TupleTableSlot *slot = ExecClearTuple(queue->row);

	heap_deform_tuple(row, queue->rollup->desc, slot->tts_values, slot->tts_isnull);
	return ExecStoreVirtualTuple(slot);
}

/*
 * A pin keeps rows from being moved, but only once the page has been locked: whoever
 * was pruning it when it was pinned has then finished.  A sequential scan does the same.
 */
static Page
pin_page(RowQueue *queue, BlockNumber block)
{
	if (queue->inbox == NULL)
		queue->inbox = table_open(queue->rollup->inbox, AccessShareLock);
	if (!BufferIsValid(queue->page) || BufferGetBlockNumber(queue->page) != block)
	{
		queue->page = ReleaseAndReadBuffer(queue->page, queue->inbox, block);
		LockBuffer(queue->page, BUFFER_LOCK_SHARE);
		LockBuffer(queue->page, BUFFER_LOCK_UNLOCK);
	}
	return BufferGetPage(queue->page);
}

/* The snapshot that saw the row keeps it from being vacuumed. */
static HeapTupleData
fetch(RowQueue *queue, int number)
{
	ItemPointer address = &queue->groups->rows[number].address;
	OffsetNumber offset = ItemPointerGetOffsetNumber(address);
	Page page = pin_page(queue, ItemPointerGetBlockNumber(address));
	ItemId item = PageGetItemId(page, offset);

	if (offset > PageGetMaxOffsetNumber(page) || !ItemIdIsNormal(item))
		elog(ERROR, "a visible row has left table \"%s\"", RelationGetRelationName(queue->inbox));
	return (HeapTupleData){.t_len = ItemIdGetLength(item),
						   .t_data = (HeapTupleHeader) PageGetItem(page, item)};
}

static void
switch_to_sort(RowQueue *queue)
{
	MemoryContext old = MemoryContextSwitchTo(GetMemoryChunkContext(queue));
	TupleDesc desc = queue->rollup->desc;

	queue->sort =
		tuplesort_begin_heap(desc, queue->nsorted, queue->columns, queue->operators,
							 queue->collations, queue->nulls_first, work_mem, NULL, TUPLESORT_NONE);
	queue->sorted_row = MakeSingleTupleTableSlot(desc, &TTSOpsMinimalTuple);
	for (int i = 0; queue->own != NULL && i < queue->own->nrows; i++)
	{
		HeapTupleData row = fetch(queue, i);

		tuplesort_puttupleslot(queue->sort, deform(queue, &row));
	}
	queue->groups = queue->own = NULL;
	MemoryContextReset(queue->memory);
	MemoryContextSwitchTo(old);
}

void
queue_add(RowQueue *queue, HeapTuple row)
{
	if (queue->sort == NULL && queue->own == NULL)
	{
		MemoryContext old = MemoryContextSwitchTo(queue->memory);

		queue->groups = queue->own = row_groups_create(queue->rollup);
		MemoryContextSwitchTo(old);
	}

	/*
	 * Keys that cannot be hashed would each be compared with all the others.  And
	 * fetching rows later would keep the inbox locked, which a standby must not.
	 */
	if (queue->sort == NULL &&
		!(queue->rollup->hashes_keys && !RecoveryInProgress() && row_groups_add(queue->own, row)))
		switch_to_sort(queue);
	if (queue->sort != NULL)
		tuplesort_puttupleslot(queue->sort, deform(queue, row));
}

void
queue_add_computed(RowQueue *queue, TupleTableSlot *row)
{
	if (queue->sort == NULL)
		switch_to_sort(queue);
	tuplesort_puttupleslot(queue->sort, row);
}

static void
choose_groups(RowQueue *queue, ExprState *filter)
{
	MemoryContext old = MemoryContextSwitchTo(queue->memory);
	const KeySet *keys = queue->groups->keys;
	ExprContext *econtext = CreateStandaloneExprContext();
	TupleTableSlot *slot = econtext->ecxt_scantuple = ExecStoreAllNullTuple(queue->row);

	queue->heap = binaryheap_allocate(keys->count, compare_groups, queue);
	for (uint32 number = 0; number < keys->count; number++)
	{
		const KeyEntry *entry = key_set_entry(keys, number);

		for (int i = 0; filter != NULL && i < keys->ncolumns; i++)
		{
			slot->tts_values[i] = key_entry_value(keys, entry, i);
			slot->tts_isnull[i] = key_entry_is_null(entry, i);
		}
		if (filter == NULL || ExecQualAndReset(filter, econtext))
			binaryheap_add_unordered(queue->heap, PointerGetDatum(entry));
	}
	binaryheap_build(queue->heap);
	MemoryContextSwitchTo(old);
}

void
queue_borrow(RowQueue *queue, const RowGroups *groups, ExprState *filter)
{
	queue->groups = groups;
	choose_groups(queue, filter);
}

static void
start_group(RowQueue *queue, const KeyEntry *key)
{
	MemoryContext old = MemoryContextSwitchTo(queue->memory);
	const RowGroups *groups = queue->groups;
	List *first = NIL;

	for (int i = groups->last_rows[key->number]; i != NO_ROW; i = groups->rows[i].previous)
	{
		HeapTupleData row = fetch(queue, i);

		if (rollup_sign_of(queue->rollup, &row) == SIGN_ADDED)
			queue->rest = lappend_int(queue->rest, i);
		else
			first = lappend_int(first, i);
	}
	queue->rest = list_concat(queue->rest, first);
	list_free(first);
	MemoryContextSwitchTo(old);
}

static TupleTableSlot *
next_of_groups(RowQueue *queue)
{
	HeapTupleData row;

	if (queue->groups != NULL && queue->heap == NULL)
		choose_groups(queue, NULL);
	if (queue->rest == NIL)
	{
		if (queue->groups == NULL || binaryheap_empty(queue->heap))
			return NULL;
		start_group(queue,
					(const KeyEntry *) DatumGetPointer(binaryheap_remove_first(queue->heap)));
	}
	row = fetch(queue, llast_int(queue->rest));
	queue->rest = list_delete_last(queue->rest);
	return deform(queue, &row);
}

TupleTableSlot *
queue_next(RowQueue *queue)
{
	if (queue->sort == NULL)
		return next_of_groups(queue);

	if (!queue->reading)
		tuplesort_performsort(queue->sort);
	queue->reading = true;
	if (!tuplesort_gettupleslot(queue->sort, true, false, queue->sorted_row, NULL))
		return NULL;
	slot_getallattrs(queue->sorted_row);
	return queue->sorted_row;
}

void
queue_end(RowQueue *queue)
{
	if (queue->sort != NULL)
	{
		ExecDropSingleTupleTableSlot(queue->sorted_row);
		tuplesort_end(queue->sort);
	}
	if (BufferIsValid(queue->page))
		ReleaseBuffer(queue->page);
	if (queue->inbox != NULL)
		rollup_close_inbox(queue->inbox);
	ExecDropSingleTupleTableSlot(queue->row);
	MemoryContextDelete(queue->memory);
}
