/*
 * upsert.c
 *    Writing totals to a live view's merged rows.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/index.h"
#include "catalog/pg_am.h"
#include "executor/executor.h"

#include "base/subtransaction.h"
#include "totals/upsert.h"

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
	int64 parked;			 /* the groups that went back to the inbox */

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

typedef struct IndexEntry
{
	Store *store;
	int index;
	bool fits;
} IndexEntry;

static void
try_index_entry(void *arg)
{
	IndexEntry *entry = arg;
	Store *store = entry->store;
	IndexInfo *info = store->rows->ri_IndexRelationInfo[entry->index];
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];

	GetPerTupleExprContext(store->estate)->ecxt_scantuple = store->new_row;
	FormIndexDatum(info, store->new_row, store->estate, values, nulls);
	entry->fits =
		info->ii_Am != BTREE_AM_OID ||
		!rollup_is_oversize(RelationGetDescr(store->rows->ri_IndexRelationDescs[entry->index]),
							info->ii_NumIndexAttrs, values, nulls);
}

/*
 * A value may be too long for an index, or make its expression fail.  That must not stop
 * the others.
 */
static bool
fits_indexes(Store *store)
{
	TupleTableSlot *row = store->new_row;

	if (rollup_is_oversize(store->rollup->desc, store->rollup->nkeys, row->tts_values,
						   row->tts_isnull))
		return false;
	for (int i = 0; i < store->rows->ri_NumIndices; i++)
	{
		IndexEntry entry = {store, i, false};
		ErrorData *error = NULL;

		if (RelationGetRelid(store->rows->ri_IndexRelationDescs[i]) == store->rollup->index)
			continue;
		if (store->rows->ri_IndexRelationInfo[i]->ii_Expressions == NIL)
			try_index_entry(&entry);
		else
			error = subtransaction_try(try_index_entry, &entry);
		if (error != NULL && ERRCODE_TO_CATEGORY(error->sqlerrcode) != ERRCODE_DATA_EXCEPTION)
			ReThrowError(error);
		if (!entry.fits)
			return false;
	}
	return true;
}

bool
store_tries_expressions(const Store *store)
{
	for (int i = 0; i < store->rows->ri_NumIndices; i++)
		if (store->rows->ri_IndexRelationInfo[i]->ii_Expressions != NIL)
			return true;
	return false;
}

/* Such a group stays in the inbox, as one row. */
static void
park(Store *store, const Total *total)
{
	const Rollup *rollup = store->rollup;
	Relation inbox = table_open(rollup->inbox, RowExclusiveLock);
	TupleTableSlot *slot = MakeSingleTupleTableSlot(rollup->desc, &TTSOpsVirtual);

	if (!total->nulls[rollup->ncolumns])
		ereport(
			ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
			errmsg("cannot store a group of live view \"%s\"", rollup->def->name),
			errdetail("An index cannot take it, and history cannot supply all of its measures."),
			errhint("Drop the index, or rebuild the group."));
	simple_table_tuple_insert(inbox,
							  rollup_fill_slot(rollup, slot, total->values, total->nulls,
											   (NullableDatum){Int16GetDatum(SIGN_ADDED), false}));
	ExecDropSingleTupleTableSlot(slot);
	table_close(inbox, NoLock);
	store->parked++;
}

static MemoryContext
begin_row(Store *store)
{
	ResetPerTupleExprContext(store->estate);
	return MemoryContextSwitchTo(GetPerTupleMemoryContext(store->estate));
}

static void
write_total(Store *store, const Total *total)
{
	int unknown = store->rollup->ncolumns;
	bool stays = !total->gone;

	rollup_fill_slot(store->rollup, store->new_row, total->values, total->nulls,
					 (NullableDatum){total->values[unknown], total->nulls[unknown]});
	if (stays && OidIsValid(store->rollup->inbox) && !fits_indexes(store))
	{
		park(store, total);
		stays = false;
	}

	store->old_row->tts_tid = total->stored;
	if (ItemPointerIsValid(&total->stored) && stays)
		ExecSimpleRelationUpdate(store->rows, store->estate, NULL, store->old_row, store->new_row);
	else if (ItemPointerIsValid(&total->stored))
		ExecSimpleRelationDelete(store->rows, store->estate, NULL, store->old_row);
	else if (stays && store->rows->ri_NumIndices == 0)
		insert_in_bulk(store, store->new_row);
	else if (stays)
		ExecSimpleRelationInsert(store->rows, store->estate, store->new_row);
}

void
store_total(Store *store, const Total *total)
{
	MemoryContext old = begin_row(store);

	write_total(store, total);
	MemoryContextSwitchTo(old);
}

void
store_new_group(Store *store, TupleTableSlot *row)
{
	const Rollup *rollup = store->rollup;
	MemoryContext old = begin_row(store);
	Total total = {palloc(sizeof(Datum) * (rollup->ncolumns + 1)), palloc(rollup->ncolumns + 1)};

	slot_getallattrs(row);
	memcpy(total.values, row->tts_values, sizeof(Datum) * rollup->nkeys);
	memcpy(total.nulls, row->tts_isnull, rollup->nkeys);
	total_set_measures(rollup, &total, row);
	total.gone = total.nulls[rollup->nkeys] || DatumGetInt64(total.values[rollup->nkeys]) <= 0;
	write_total(store, &total);
	MemoryContextSwitchTo(old);
}

int64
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
	return store->parked;
}
