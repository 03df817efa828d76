/*
 * store.c
 *    Writing totals to a live view's merged rows.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "executor/executor.h"

#include "merge/store.h"

/* As many as COPY inserts at once. */
#define BULK_ROWS 1000
#define BULK_BYTES 65535

struct Store
{
	const Rollup *rollup;
	EState *estate;
	ResultRelInfo *rows;
	TupleTableSlot *new_row;
	TupleTableSlot *old_row; /* only its tid is read */

	/* A first fill has no index to maintain, and inserts these many at a time. */
	TupleTableSlot *bulk[BULK_ROWS];
	int bulk_rows;
	Size bulk_bytes;
	BulkInsertState bulk_state;
};

Store *
store_open(const Rollup *rollup, Snapshot snapshot)
{
	Store *store = palloc(sizeof(Store));
	Relation rows = table_open(rollup->rows, RowExclusiveLock);

	/* A fill may write from within a parallel query, where none can be assigned. */
	(void) GetCurrentTransactionId();

	*store = (Store){rollup, CreateExecutorState(), makeNode(ResultRelInfo)};
	store->estate->es_snapshot = snapshot;
	store->estate->es_output_cid = GetCurrentCommandId(true);
	InitResultRelInfo(store->rows, rows, 0, NULL, 0);
	store->rows->ri_TrigDesc = NULL;
	ExecOpenIndices(store->rows, false);
	store->new_row = ExecInitExtraTupleSlot(store->estate, RelationGetDescr(rows), &TTSOpsVirtual);
	store->old_row = ExecInitExtraTupleSlot(store->estate, RelationGetDescr(rows), &TTSOpsVirtual);
	return store;
}

static void
flush_bulk(Store *store)
{
	if (store->bulk_rows > 0)
		table_multi_insert(store->rows->ri_RelationDesc, store->bulk, store->bulk_rows,
						   store->estate->es_output_cid, 0, store->bulk_state);
	store->bulk_rows = 0;
	store->bulk_bytes = 0;
}

static void
insert_in_bulk(Store *store, TupleTableSlot *row)
{
	MemoryContext old = MemoryContextSwitchTo(store->estate->es_query_cxt);
	TupleTableSlot **slot = &store->bulk[store->bulk_rows++];
	HeapTuple tuple = ExecCopySlotHeapTuple(row);

	if (store->bulk_state == NULL)
		store->bulk_state = GetBulkInsertState();
	if (*slot == NULL)
		*slot = ExecInitExtraTupleSlot(store->estate, row->tts_tupleDescriptor, &TTSOpsHeapTuple);
	ExecStoreHeapTuple(tuple, *slot, true);
	MemoryContextSwitchTo(old);

	store->bulk_bytes += tuple->t_len;
	if (store->bulk_rows == BULK_ROWS || store->bulk_bytes >= BULK_BYTES)
		flush_bulk(store);
}

static void
insert_group(Store *store, const Datum *values, const bool *nulls)
{
	const Rollup *rollup = store->rollup;

	if (rollup_key_is_oversize(rollup, values, nulls))
	{
		Relation inbox = table_open(rollup->inbox, RowExclusiveLock);
		TupleTableSlot *slot = MakeSingleTupleTableSlot(rollup->desc, &TTSOpsVirtual);

		simple_table_tuple_insert(
			inbox, rollup_fill_slot(rollup, slot, values, nulls,
									(NullableDatum){Int16GetDatum(SIGN_ADDED), false}));
		ExecDropSingleTupleTableSlot(slot);
		table_close(inbox, NoLock);
		return;
	}

	rollup_fill_slot(rollup, store->new_row, values, nulls, (NullableDatum){(Datum) 0, true});
	if (store->rows->ri_NumIndices == 0)
		insert_in_bulk(store, store->new_row);
	else
		ExecSimpleRelationInsert(store->rows, store->estate, store->new_row);
}

static MemoryContext
begin_row(Store *store)
{
	ResetPerTupleExprContext(store->estate);
	return MemoryContextSwitchTo(GetPerTupleMemoryContext(store->estate));
}

void
store_total(Store *store, const Total *total)
{
	MemoryContext old = begin_row(store);
	int unknown = store->rollup->ncolumns;

	store->old_row->tts_tid = total->stored;
	if (!ItemPointerIsValid(&total->stored))
	{
		if (!total->gone)
			insert_group(store, total->values, total->nulls);
	}
	else if (total->gone)
		ExecSimpleRelationDelete(store->rows, store->estate, NULL, store->old_row);
	else
		ExecSimpleRelationUpdate(
			store->rows, store->estate, NULL, store->old_row,
			rollup_fill_slot(store->rollup, store->new_row, total->values, total->nulls,
							 (NullableDatum){total->values[unknown], total->nulls[unknown]}));
	MemoryContextSwitchTo(old);
}

void
store_new_group(Store *store, TupleTableSlot *row)
{
	MemoryContext old = begin_row(store);
	int rows = store->rollup->nkeys;

	slot_getallattrs(row);
	if (!row->tts_isnull[rows] && DatumGetInt64(row->tts_values[rows]) > 0)
		insert_group(store, row->tts_values, row->tts_isnull);
	MemoryContextSwitchTo(old);
}

void
store_close(Store *store)
{
	if (store->bulk_state != NULL)
	{
		flush_bulk(store);
		FreeBulkInsertState(store->bulk_state);
	}
	ExecCloseIndices(store->rows);
	ExecResetTupleTable(store->estate->es_tupleTable, false);
	table_close(store->rows->ri_RelationDesc, NoLock);
	FreeExecutorState(store->estate);
	CommandCounterIncrement();
}
