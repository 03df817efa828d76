/*
 * null.c
 *    The table access method of the null engine: a heap that stays empty.
 *
 * The executor fills transition tables from the slots that it hands us, so
 * statement triggers, and thus views, see every row.  A row-level AFTER trigger,
 * which is how views follow logical replication, fetches its row again by
 * address.  For those we remember the rows until the end of the transaction.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/resowner.h"
#include "utils/snapmgr.h"
#include "utils/tuplestore.h"

PG_FUNCTION_INFO_V1(matview_ch_null_handler);

/* One table's remembered rows.  A row's address is its number in `rows`. */
typedef struct Remembered
{
	Oid relid;
	Tuplestorestate *rows;
	int64 position; /* of the row that would be read next */
	bool in_use;	/* an error leaves it set */
} Remembered;

/* In TopTransactionContext. */
static List *remembered = NIL;

/* Deferred triggers have fired by now.  An abort closes the files without our help. */
static void
forget_with_transaction(XactEvent event, void *arg)
{
	ListCell *cell;

	if (event == XACT_EVENT_PRE_COMMIT || event == XACT_EVENT_PRE_PREPARE)
		foreach (cell, remembered)
			tuplestore_end(((Remembered *) lfirst(cell))->rows);
	remembered = NIL;
}

/* Its file must outlast the statement and the subtransaction. */
static Remembered *
start_remembering(Oid relid)
{
	static bool registered = false;
	MemoryContext context = MemoryContextSwitchTo(TopTransactionContext);
	ResourceOwner owner = CurrentResourceOwner;
	Remembered *table = palloc0(sizeof(Remembered));

	if (!registered)
		RegisterXactCallback(forget_with_transaction, NULL);
	registered = true;

	CurrentResourceOwner = TopTransactionResourceOwner;
	table->relid = relid;
	table->rows = tuplestore_begin_heap(false, false, work_mem);
	remembered = lappend(remembered, table);
	CurrentResourceOwner = owner;
	MemoryContextSwitchTo(context);
	return table;
}

/* The caller clears in_use. */
static Remembered *
use_remembered(Relation rel)
{
	Remembered *table = NULL;
	ListCell *cell;

	foreach (cell, remembered)
		if (((Remembered *) lfirst(cell))->relid == RelationGetRelid(rel))
			table = lfirst(cell);
	if (table == NULL)
		table = start_remembering(RelationGetRelid(rel));
	if (table->in_use)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("an earlier error lost the rows that the triggers of table \"%s\" need",
					   RelationGetRelationName(rel)),
				errhint("Retry the whole transaction."));
	table->in_use = true;
	return table;
}

static bool
fires_row_trigger(Relation rel)
{
	char idle = SessionReplicationRole == SESSION_REPLICATION_ROLE_REPLICA
					? TRIGGER_FIRES_ON_ORIGIN
					: TRIGGER_FIRES_ON_REPLICA;

	for (int i = 0; rel->trigdesc != NULL && i < rel->trigdesc->numtriggers; i++)
	{
		const Trigger *trigger = &rel->trigdesc->triggers[i];

		if (TRIGGER_TYPE_MATCHES(trigger->tgtype, TRIGGER_TYPE_ROW, TRIGGER_TYPE_AFTER,
								 TRIGGER_TYPE_INSERT) &&
			trigger->tgenabled != TRIGGER_DISABLED && trigger->tgenabled != idle)
			return true;
	}
	return false;
}

static void
discard_row(Relation rel, TupleTableSlot *slot, CommandId cid, int options,
			struct BulkInsertStateData *state)
{
	int64 number = 0;

	if (fires_row_trigger(rel))
	{
		Remembered *table = use_remembered(rel);

		number = tuplestore_tuple_count(table->rows);
		tuplestore_puttupleslot(table->rows, slot);
		table->in_use = false;
	}
	slot->tts_tableOid = RelationGetRelid(rel);
	ItemPointerSet(&slot->tts_tid, number / MaxOffsetNumber, number % MaxOffsetNumber + 1);
}

static void
discard_rows(Relation rel, TupleTableSlot **slots, int count, CommandId cid, int options,
			 struct BulkInsertStateData *state)
{
	for (int i = 0; i < count; i++)
		discard_row(rel, slots[i], cid, options, state);
}

/* Triggers ask in the order of insertion, so there is seldom anything to skip. */
static bool
recall_row(Relation rel, ItemPointer tid, Snapshot snapshot, TupleTableSlot *slot)
{
	int64 number = (int64) ItemPointerGetBlockNumber(tid) * MaxOffsetNumber +
				   ItemPointerGetOffsetNumber(tid) - 1;
	TupleTableSlot *stored;
	Remembered *table;

	if (snapshot != SnapshotAny)
		return false;
	table = use_remembered(rel);
	if (number < table->position)
	{
		tuplestore_rescan(table->rows);
		table->position = 0;
	}
	stored = MakeSingleTupleTableSlot(RelationGetDescr(rel), &TTSOpsMinimalTuple);
	if (!tuplestore_skiptuples(table->rows, number - table->position, true) ||
		!tuplestore_gettupleslot(table->rows, true, false, stored))
		elog(ERROR, "row of table \"%s\" was not remembered", RelationGetRelationName(rel));
	table->position = number + 1;
	table->in_use = false;

	ExecCopySlot(slot, stored);
	ExecDropSingleTupleTableSlot(stored);
	slot->tts_tableOid = RelationGetRelid(rel);
	slot->tts_tid = *tid;
	return true;
}

/* A foreign key asks this before it checks a row. */
static bool
is_always_visible(Relation rel, TupleTableSlot *slot, Snapshot snapshot)
{
	return true;
}

static double
refuse_index(Relation rel, Relation index, struct IndexInfo *info, bool allow_sync, bool anyvisible,
			 bool progress, BlockNumber start, BlockNumber count, IndexBuildCallback callback,
			 void *state, TableScanDesc scan)
{
	ereport(
		ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
		errmsg("a table with the null engine cannot have an index"),
		errdetail("Index \"%s\" would have no rows to point to.", RelationGetRelationName(index)),
		errhint("Do without the index or the constraint that needs it."));
}

static bool
needs_no_toast_table(Relation rel)
{
	return false;
}

Datum
matview_ch_null_handler(PG_FUNCTION_ARGS)
{
	static TableAmRoutine routine;

	routine = *GetHeapamTableAmRoutine();
	routine.tuple_insert = discard_row;
	routine.multi_insert = discard_rows;
	routine.tuple_fetch_row_version = recall_row;
	routine.tuple_satisfies_snapshot = is_always_visible;
	routine.index_build_range_scan = refuse_index;
	routine.relation_needs_toast_table = needs_no_toast_table;
	PG_RETURN_POINTER(&routine);
}
