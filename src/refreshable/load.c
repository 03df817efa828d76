/*
 * load.c
 *    Inserting rows in bulk, as COPY does.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_am.h"
#include "executor/executor.h"
#include "executor/nodeModifyTable.h"
#include "miscadmin.h"
#include "parser/parse_relation.h"
#include "utils/rel.h"
#include "utils/rls.h"

#include "base/compat.h"
#include "refreshable/load.h"

/* The limits of one batch. */
#define BATCH_ROWS 1000
#define BATCH_BYTES (64 * 1024)

typedef struct Loader
{
	EState *estate;
	ResultRelInfo *target;
	Relation heap;
	int options;
	BulkInsertState bulk;

	TupleTableSlot *batch[BATCH_ROWS];
	int rows;
	Size bytes;
} Loader;

bool
load_suits(Relation target)
{
	Form_pg_class class = target->rd_rel;

	return class->relkind == RELKIND_RELATION && class->relam == HEAP_TABLE_AM_OID &&
		   !class->relispartition && !class->relhassubclass && target->trigdesc == NULL &&
		   target->rd_rules == NULL &&
		   check_enable_rls(RelationGetRelid(target), InvalidOid, true) != RLS_ENABLED;
}

static Loader *
begin_load(Relation target, Relation heap, int options)
{
	Loader *loader = palloc0(sizeof(Loader));
	ParseState *pstate = make_parsestate(NULL);

	addRangeTableEntryForRelation(pstate, target, RowExclusiveLock, NULL, false, false);
	loader->estate = CreateExecutorState();
	loader->estate->es_output_cid = GetCurrentCommandId(true);
	compat_init_range_table(loader->estate, pstate);

	loader->target = makeNode(ResultRelInfo);
	ExecInitResultRelation(loader->estate, loader->target, 1);
	if (heap == target)
		ExecOpenIndices(loader->target, false);

	loader->heap = heap;
	loader->options = options;
	loader->bulk = GetBulkInsertState();
	return loader;
}

static void
flush_batch(Loader *loader)
{
	EState *estate = loader->estate;
	MemoryContext old = MemoryContextSwitchTo(GetPerTupleMemoryContext(estate));

	table_multi_insert(loader->heap, loader->batch, loader->rows, estate->es_output_cid,
					   loader->options, loader->bulk);
	for (int i = 0; i < loader->rows; i++)
	{
		ResetPerTupleExprContext(estate);
		if (loader->target->ri_NumIndices > 0)
			compat_insert_index_tuples(loader->target, loader->batch[i], estate);
		ExecClearTuple(loader->batch[i]);
	}
	MemoryContextSwitchTo(old);
	loader->rows = 0;
	loader->bytes = 0;
}

static void
load_row(Loader *loader, TupleTableSlot *row)
{
	TupleDesc desc = row->tts_tupleDescriptor;
	TupleTableSlot *slot = loader->batch[loader->rows];

	if (slot == NULL)
		slot = loader->batch[loader->rows] =
			ExecInitExtraTupleSlot(loader->estate, desc, &TTSOpsHeapTuple);
	ExecCopySlot(slot, row);
	slot->tts_tableOid = RelationGetRelid(loader->target->ri_RelationDesc);

	if (desc->constr != NULL)
	{
		ResetPerTupleExprContext(loader->estate);
		if (desc->constr->has_generated_stored)
			ExecComputeStoredGenerated(loader->target, loader->estate, slot, CMD_INSERT);
		ExecConstraints(loader->target, slot, loader->estate);
	}

	loader->bytes += ExecFetchSlotHeapTuple(slot, true, NULL)->t_len;
	if (++loader->rows == BATCH_ROWS || loader->bytes >= BATCH_BYTES)
		flush_batch(loader);
}

static void
end_load(Loader *loader)
{
	if (loader->rows > 0)
		flush_batch(loader);
	FreeBulkInsertState(loader->bulk);
	table_finish_bulk_insert(loader->heap, loader->options);

	ExecResetTupleTable(loader->estate->es_tupleTable, true);
	ExecCloseResultRelations(loader->estate);
	ExecCloseRangeTableRelations(loader->estate);
	FreeExecutorState(loader->estate);
	pfree(loader);
}

void
load_rows(Relation target, Relation heap, Tuplestorestate *rows, int options)
{
	Loader *loader = begin_load(target, heap, options);

	/* A copy is not reference-counted, which would be slow for a thousand slots. */
	TupleDesc desc = CreateTupleDescCopyConstr(RelationGetDescr(target));
	TupleTableSlot *row = ExecInitExtraTupleSlot(loader->estate, desc, &TTSOpsMinimalTuple);

	tuplestore_rescan(rows);
	while (tuplestore_gettupleslot(rows, true, false, row))
	{
		CHECK_FOR_INTERRUPTS();
		load_row(loader, row);
	}
	end_load(loader);
	CommandCounterIncrement();
}
