/*
 * direct.c
 *    Merging the rows of some keys in place, in a table that has nobody to tell of it.
 *
 * It does what collapse.c does with SQL, in a quarter of the time.  Only the
 * survivor is locked first: a row that cannot be deleted at once is left out.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "executor/executor.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "definition/triggers.h"
#include "engine/step.h"
#include "overlay/key_scan.h"

typedef struct Merger
{
	Combiner *combiner;
	EState *estate;
	ResultRelInfo *table;
	KeyScan *scan;
	TupleTableSlot *stored;
	TupleTableSlot *merged;
	int64 budget;

	/* The rows of one key. */
	ItemPointer rows;
	int64 nrows;
	int64 capacity;
	int64 survivor;
} Merger;

bool
engine_can_write_directly(const Combiner *combiner)
{
	Oid relid = combiner->def->relid;
	Relation table = table_open(relid, NoLock);
	const TriggerDesc *triggers = table->trigdesc;
	bool is_plain = engine_can_combine(combiner->engine) && !combiner->engine->partitioned &&
					table->rd_rules == NULL && !table->rd_rel->relforcerowsecurity;

	for (int i = 0; triggers != NULL && i < triggers->numtriggers; i++)
		is_plain &=
			triggers_find(triggers->triggers[i].tgname, triggers->triggers[i].tgtype) != NULL ||
			strcmp(triggers->triggers[i].tgname, SEAL_TRIGGER) == 0;
	table_close(table, NoLock);
	foreach_ptr (Definition, def,
				 list_concat(definition_list_by_source(relid), definition_list_readers(relid)))
		is_plain &= def->kind != KIND_LIVE;
	return is_plain;
}

/* Of rows that rank alike the oldest survives, since a user's DELETE is the likeliest to see it. */
static bool
find_rows(Merger *merger)
{
	TransactionId oldest = InvalidTransactionId;
	TupleTableSlot *row;

	merger->nrows = 0;
	combiner_start(merger->combiner);
	while ((row = key_scan_next(merger->scan)) != NULL && merger->nrows <= merger->budget)
	{
		int order = combiner_add(merger->combiner, row);
		bool isnull;
		TransactionId xmin =
			DatumGetTransactionId(slot_getsysattr(row, MinTransactionIdAttributeNumber, &isnull));

		if (order < 0 || (order == 0 && TransactionIdPrecedes(xmin, oldest)))
		{
			merger->survivor = merger->nrows;
			oldest = xmin;
		}
		if (merger->nrows == merger->capacity)
			merger->rows =
				repalloc_huge(merger->rows, sizeof(ItemPointerData) * (merger->capacity *= 2));
		merger->rows[merger->nrows++] = row->tts_tid;
	}
	return row == NULL;
}

static bool
lock_row(Merger *merger, ItemPointer row)
{
	TM_FailureData failure;

	return table_tuple_lock(merger->table->ri_RelationDesc, row, merger->estate->es_snapshot,
							merger->stored, merger->estate->es_output_cid, LockTupleExclusive,
							LockWaitSkip, 0, &failure) == TM_Ok;
}

/* Unless it may wait, a deletion also stops at a lock of our own. */
static bool
delete_row(Merger *merger, ItemPointer row)
{
	Relation table = merger->table->ri_RelationDesc;
	TM_FailureData failure;

	if (table_tuple_delete(table, row, merger->estate->es_output_cid, merger->estate->es_snapshot,
						   InvalidSnapshot, false, &failure, false) != TM_Ok)
	{
		if (!lock_row(merger, row))
			return false;
		simple_table_tuple_delete(table, row, merger->estate->es_snapshot);
	}
	merger->budget--;
	return true;
}

/* Deletes all rows but the survivor.  Those that are in use are dropped from the list. */
static bool
delete_losers(Merger *merger)
{
	int64 kept = 0;
	bool is_whole;

	for (int64 i = 0; i < merger->nrows; i++)
		if (i == merger->survivor || delete_row(merger, &merger->rows[i]))
			merger->rows[kept++] = merger->rows[i];
	is_whole = kept == merger->nrows;
	merger->nrows = kept;
	return is_whole;
}

/* The snapshot still sees the rows that we have deleted. */
static bool
combine_again(Merger *merger)
{
	combiner_start(merger->combiner);
	for (int64 i = 0; i < merger->nrows; i++)
		if (table_tuple_fetch_row_version(merger->table->ri_RelationDesc, &merger->rows[i],
										  SnapshotAny, merger->stored))
			(void) combiner_add(merger->combiner, merger->stored);
		else
			elog(ERROR, "a row that is being merged has vanished");
	return combiner_finish(merger->combiner, ExecClearTuple(merger->merged));
}

static void
merge_key(Merger *merger, InboxKey *key)
{
	const Engine *engine = merger->combiner->engine;
	Relation table = merger->table->ri_RelationDesc;
	bool is_whole = find_rows(merger);
	bool is_left = combiner_finish(merger->combiner, ExecClearTuple(merger->merged));
	ItemPointerData survivor = merger->rows[merger->survivor];

	key->merged = is_whole;
	if (merger->nrows == 0 || (merger->nrows == 1 && is_left && !engine->changes_lone_rows))
		return;
	if (merger->budget == 0 && (!is_whole || !is_left))
	{
		key->merged = false;
		return;
	}

	CheckCmdReplicaIdentity(table, CMD_DELETE);
	key->blocked = !lock_row(merger, &survivor);
	key->merged &= !key->blocked;
	if (key->blocked)
		return;
	if (!delete_losers(merger))
	{
		key->blocked = true;
		key->merged = false;
		if (merger->nrows == 1)
			return;
		is_left = combine_again(merger);
	}

	merger->stored->tts_tid = survivor;
	if (!is_left && !delete_row(merger, &survivor))
		elog(ERROR, "could not delete a row that was locked");
	if (is_left && engine_traits[engine->kind].merge == MERGES_COLUMNS)
		ExecSimpleRelationUpdate(merger->table, merger->estate, NULL, merger->stored,
								 ExecStoreVirtualTuple(merger->merged));
}

/* A constraint's error looks the table up in the range table. */
static void
open_table(Merger *merger, Relation table)
{
	ParseState *pstate = make_parsestate(NULL);

	addRangeTableEntryForRelation(pstate, table, RowExclusiveLock, NULL, false, false);
	compat_init_range_table(merger->estate, pstate);
	merger->estate->es_snapshot = GetActiveSnapshot();
	merger->estate->es_output_cid = GetCurrentCommandId(true);
	InitResultRelInfo(merger->table, table, 1, NULL, 0);
	merger->table->ri_TrigDesc = NULL;
	ExecOpenIndices(merger->table, false);
	merger->stored = table_slot_create(table, &merger->estate->es_tupleTable);
	merger->merged =
		ExecInitExtraTupleSlot(merger->estate, RelationGetDescr(table), &TTSOpsVirtual);
}

int64
engine_collapse_directly(Combiner *combiner, const KeySet *set, InboxKey *keys, int count,
						 int64 budget)
{
	Relation table = table_open(combiner->def->relid, NoLock);
	Merger merger = {combiner,
					 CreateExecutorState(),
					 makeNode(ResultRelInfo),
					 .budget = budget,
					 .rows = palloc0(sizeof(ItemPointerData)),
					 .capacity = 1};
	MemoryContext old = CurrentMemoryContext;
	OwnerContext context;

	open_table(&merger, table);
	merger.scan =
		key_scan_begin(combiner->def->relid, combiner->index, combiner->nkeys, GetActiveSnapshot());
	combiner_enter(&context, combiner);
	for (int i = 0; i < count; i++)
	{
		Datum values[INDEX_MAX_KEYS];
		bool nulls[INDEX_MAX_KEYS];

		CHECK_FOR_INTERRUPTS();
		keys[i].merged = keys[i].blocked = false;
		if (i > 0 && merger.budget <= 0)
			continue;
		ResetPerTupleExprContext(merger.estate);
		MemoryContextSwitchTo(GetPerTupleMemoryContext(merger.estate));
		key_set_get(set, keys[i].number, values, nulls);
		key_scan_seek(merger.scan, values, nulls);
		merge_key(&merger, &keys[i]);
		MemoryContextSwitchTo(old);
	}
	owner_leave(&context);

	key_scan_end(merger.scan);
	ExecCloseIndices(merger.table);
	ExecResetTupleTable(merger.estate->es_tupleTable, false);
	FreeExecutorState(merger.estate);
	table_close(table, NoLock);
	return budget - merger.budget;
}
