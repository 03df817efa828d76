/*
 * queue.c
 *    Inbox rows, given back group by group.
 *
 * The inbox is usually small, with many rows in a group, and a reader often
 * wants only the first groups.  So rows are grouped by hashing, and only the keys
 * are put in order.  What work_mem cannot hold is sorted.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/xlog.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/tuplesort.h"

#include "overlay/unmerged.h"
#include "totals/queue.h"

#define MAX_SORT_COLUMNS (INDEX_MAX_KEYS + 1)

#define INITIAL_ROWS 64
#define NO_ROW (-1)

/* Well within one allocation, whatever work_mem is. */
#define MAX_BYTES (MaxAllocSize / 8)

typedef struct GroupedRow
{
	ItemPointerData address;
	int previous; /* in its group, or NO_ROW */
} GroupedRow;

struct RowQueue
{
	const Rollup *rollup;
	KeySet *keys; /* a group's number is its key's */
	KeyOrder order[INDEX_MAX_KEYS];
	bool reading;

	Relation inbox;
	Buffer page; /* pinned, for the row fetched last */
	TupleTableSlot *row;

	/* While work_mem holds the groups. */
	int *last_rows; /* by group */
	GroupedRow *rows;
	int nrows;
	int capacity; /* of both arrays */
	KeyWalk *walk;
	List *rest; /* the numbers of this group's rows, the next one last */

	Tuplesortstate *sort; /* once it does not */
	TupleTableSlot *sorted_row;
};

RowQueue *
queue_begin(const Rollup *rollup, const KeyOrder *order, int norder)
{
	RowQueue *queue = palloc0(sizeof(RowQueue));

	queue->rollup = rollup;
	key_order_complete(order, norder, queue->order, rollup->nkeys);
	queue->keys = key_set_create(rollup->keys, rollup->nkeys);
	queue->capacity = INITIAL_ROWS;
	queue->last_rows = palloc(sizeof(int) * INITIAL_ROWS);
	queue->rows = palloc(sizeof(GroupedRow) * INITIAL_ROWS);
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
	ItemPointer address = &queue->rows[number].address;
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
	int nkeys = queue->rollup->nkeys;
	AttrNumber columns[MAX_SORT_COLUMNS];
	Oid operators[MAX_SORT_COLUMNS];
	Oid collations[MAX_SORT_COLUMNS];
	bool nulls_first[MAX_SORT_COLUMNS];

	/* By the keys, and last by the sign. */
	for (int i = 0; i <= nkeys; i++)
	{
		KeyOrder order = i < nkeys ? queue->order[i] : (KeyOrder){queue->rollup->ncolumns};

		columns[i] = order.key + 1;
		operators[i] = key_order_operator(order, TupleDescAttr(desc, order.key)->atttypid);
		collations[i] = TupleDescAttr(desc, order.key)->attcollation;
		nulls_first[i] = order.nulls_first;
	}
	queue->sort = tuplesort_begin_heap(desc, nkeys + 1, columns, operators, collations, nulls_first,
									   work_mem, NULL, TUPLESORT_NONE);
	queue->sorted_row = MakeSingleTupleTableSlot(desc, &TTSOpsMinimalTuple);
	for (int i = 0; i < queue->nrows; i++)
	{
		HeapTupleData row = fetch(queue, i);

		tuplesort_puttupleslot(queue->sort, deform(queue, &row));
	}
	pfree(queue->rows);
	pfree(queue->last_rows);
	MemoryContextSwitchTo(old);
}

static void
sort_row(RowQueue *queue, TupleTableSlot *row)
{
	key_set_add_bounded(queue->keys, row->tts_values, row->tts_isnull);
	tuplesort_puttupleslot(queue->sort, row);
}

/* Only a row's keys are looked at, since a reader may want few of the groups. */
static void
group_row(RowQueue *queue, HeapTuple row)
{
	int known = queue->keys->count;
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];
	int number;

	if (queue->nrows == queue->capacity)
	{
		queue->capacity *= 2;
		queue->last_rows = repalloc(queue->last_rows, sizeof(int) * queue->capacity);
		queue->rows = repalloc(queue->rows, sizeof(GroupedRow) * queue->capacity);
	}
	rollup_keys_of(queue->rollup, row, values, nulls);
	number = key_set_add(queue->keys, values, nulls);
	queue->rows[queue->nrows] =
		(GroupedRow){row->t_self, number < known ? queue->last_rows[number] : NO_ROW};
	queue->last_rows[number] = queue->nrows++;
}

/* Fetching rows later would keep the inbox locked, which a standby must not. */
void
queue_add(RowQueue *queue, HeapTuple row)
{
	if (queue->sort == NULL && queue->nrows % INITIAL_ROWS == 0 &&
		(RecoveryInProgress() ||
		 (sizeof(GroupedRow) + sizeof(int)) * queue->capacity + key_set_size(queue->keys) >
			 Min((Size) work_mem * 1024, MAX_BYTES)))
		switch_to_sort(queue);
	if (queue->sort == NULL)
		group_row(queue, row);
	else
		sort_row(queue, deform(queue, row));
}

void
queue_add_computed(RowQueue *queue, TupleTableSlot *row)
{
	if (queue->sort == NULL)
		switch_to_sort(queue);
	slot_getallattrs(row);
	sort_row(queue, row);
}

const KeySet *
queue_keys(const RowQueue *queue)
{
	return queue->keys;
}

static bool
next_group(RowQueue *queue)
{
	MemoryContext old = MemoryContextSwitchTo(GetMemoryChunkContext(queue));
	List *first = NIL;
	int group;

	if (queue->walk == NULL)
		queue->walk = key_walk_begin(queue->keys, queue->order, queue->rollup->nkeys);
	group = key_walk_next(queue->walk, NULL, NULL);
	for (int i = group < 0 ? NO_ROW : queue->last_rows[group]; i != NO_ROW;
		 i = queue->rows[i].previous)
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
	return queue->rest != NIL;
}

static TupleTableSlot *
next_of_groups(RowQueue *queue)
{
	HeapTupleData row;

	if (queue->rest == NIL && !next_group(queue))
		return NULL;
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
		unmerged_close_inbox(queue->inbox);
	ExecDropSingleTupleTableSlot(queue->row);
}
