/*
 * queue.c
 *    Inbox rows, given back group by group.
 *
 * A reader usually finds a small inbox, and often wants only its first groups.
 * A heap then orders no more than is asked for.  Anything larger is sorted.
 */
#include "postgres.h"

#include "lib/binaryheap.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/memutils.h"
#include "utils/sortsupport.h"
#include "utils/tuplesort.h"
#include "utils/typcache.h"

#include "merge/queue.h"

#define MAX_HEAP_ROWS 4096
#define MAX_SORT_COLUMNS (INDEX_MAX_KEYS + 1)

struct RowQueue
{
	TupleDesc desc;
	int nsorted;
	AttrNumber columns[MAX_SORT_COLUMNS];
	Oid operators[MAX_SORT_COLUMNS];
	Oid collations[MAX_SORT_COLUMNS];
	bool nulls_first[MAX_SORT_COLUMNS];
	bool reading;

	/* Each of the heap's rows is an array of values, followed by its null flags. */
	binaryheap *heap;
	MemoryContext heap_rows;
	SortSupport comparators;
	TupleTableSlot *heap_row;

	Tuplesortstate *sort; /* once the heap is full */
	TupleTableSlot *sorted_row;
};

static inline bool *
nulls_of(const RowQueue *queue, Datum *values)
{
	return (bool *) (values + queue->desc->natts);
}

/* The heap puts the greatest first. */
static int
compare_rows(Datum first, Datum second, void *arg)
{
	RowQueue *queue = arg;
	Datum *a = (Datum *) DatumGetPointer(second);
	Datum *b = (Datum *) DatumGetPointer(first);
	int order = 0;

	for (int i = 0; order == 0 && i < queue->nsorted; i++)
	{
		int column = queue->columns[i] - 1;

		order = ApplySortComparator(a[column], nulls_of(queue, a)[column], b[column],
									nulls_of(queue, b)[column], &queue->comparators[i]);
	}
	return order;
}

static void
order_by(RowQueue *queue, KeyOrder order)
{
	Form_pg_attribute attribute = TupleDescAttr(queue->desc, order.key);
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

	queue->desc = rollup->desc;
	queue->comparators = palloc0(sizeof(SortSupportData) * (rollup->nkeys + 1));
	for (int i = 0; i < norder; i++)
		order_by(queue, order[i]);
	for (int i = 0; i < rollup->nkeys; i++)
		order_by(queue, (KeyOrder){i});
	order_by(queue, (KeyOrder){rollup->ncolumns});

	queue->heap = binaryheap_allocate(MAX_HEAP_ROWS, compare_rows, queue);
	queue->heap_rows =
		AllocSetContextCreate(CurrentMemoryContext, "matview_ch queue", ALLOCSET_DEFAULT_SIZES);
	queue->heap_row = MakeSingleTupleTableSlot(queue->desc, &TTSOpsVirtual);
	return queue;
}

static TupleTableSlot *
heap_row(RowQueue *queue, Datum node)
{
	Datum *values = (Datum *) DatumGetPointer(node);
	TupleTableSlot *slot = ExecClearTuple(queue->heap_row);

	memcpy(slot->tts_values, values, sizeof(Datum) * queue->desc->natts);
	memcpy(slot->tts_isnull, nulls_of(queue, values), sizeof(bool) * queue->desc->natts);
	return ExecStoreVirtualTuple(slot);
}

static void
switch_to_sort(RowQueue *queue)
{
	MemoryContext old = MemoryContextSwitchTo(GetMemoryChunkContext(queue));

	queue->sort =
		tuplesort_begin_heap(queue->desc, queue->nsorted, queue->columns, queue->operators,
							 queue->collations, queue->nulls_first, work_mem, NULL, TUPLESORT_NONE);
	queue->sorted_row = MakeSingleTupleTableSlot(queue->desc, &TTSOpsMinimalTuple);
	for (int i = 0; i < queue->heap->bh_size; i++)
		tuplesort_puttupleslot(queue->sort, heap_row(queue, queue->heap->bh_nodes[i]));
	MemoryContextReset(queue->heap_rows);
	MemoryContextSwitchTo(old);
}

static void
add_to_heap(RowQueue *queue, TupleTableSlot *row)
{
	MemoryContext old = MemoryContextSwitchTo(queue->heap_rows);
	int natts = queue->desc->natts;
	Datum *values = palloc((sizeof(Datum) + sizeof(bool)) * natts);

	slot_getallattrs(row);
	for (int i = 0; i < natts; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(queue->desc, i);

		nulls_of(queue, values)[i] = row->tts_isnull[i];
		values[i] = attribute->attbyval || row->tts_isnull[i]
						? row->tts_values[i]
						: datumCopy(row->tts_values[i], false, attribute->attlen);
	}
	binaryheap_add_unordered(queue->heap, PointerGetDatum(values));
	MemoryContextSwitchTo(old);
}

void
queue_add(RowQueue *queue, TupleTableSlot *row)
{
	if (queue->sort == NULL && (queue->heap->bh_size == MAX_HEAP_ROWS ||
								queue->heap_rows->mem_allocated > (Size) work_mem * 1024))
		switch_to_sort(queue);
	if (queue->sort != NULL)
		tuplesort_puttupleslot(queue->sort, row);
	else
		add_to_heap(queue, row);
}

void
queue_clear(RowQueue *queue)
{
	binaryheap_reset(queue->heap);
	if (queue->sort != NULL)
		tuplesort_reset(queue->sort);
}

TupleTableSlot *
queue_next(RowQueue *queue)
{
	if (!queue->reading && queue->sort != NULL)
		tuplesort_performsort(queue->sort);
	else if (!queue->reading)
		binaryheap_build(queue->heap);
	queue->reading = true;

	if (queue->sort == NULL)
		return binaryheap_empty(queue->heap)
				   ? NULL
				   : heap_row(queue, binaryheap_remove_first(queue->heap));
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
	ExecDropSingleTupleTableSlot(queue->heap_row);
	MemoryContextDelete(queue->heap_rows);
	binaryheap_free(queue->heap);
}
