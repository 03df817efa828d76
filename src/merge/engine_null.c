/*
 * engine_null.c
 *    The table access method of the null engine: a heap that stays empty.
 *
 * The executor fills transition tables from the slots that it hands us, so
 * statement triggers, and thus views, see every row.  What would look for a row
 * afterwards, an index or a row-level AFTER trigger, is refused.
 */
#include "postgres.h"

#include "access/tableam.h"
#include "fmgr.h"
#include "utils/rel.h"

PG_FUNCTION_INFO_V1(matview_ch_null_handler);

static void
discard_row(Relation rel, TupleTableSlot *slot, CommandId cid, int options,
			struct BulkInsertStateData *state)
{
	slot->tts_tableOid = RelationGetRelid(rel);
	ItemPointerSet(&slot->tts_tid, 0, FirstOffsetNumber);
}

static void
discard_rows(Relation rel, TupleTableSlot **slots, int count, CommandId cid, int options,
			 struct BulkInsertStateData *state)
{
	for (int i = 0; i < count; i++)
		discard_row(rel, slots[i], cid, options, state);
}

static bool
refuse_fetch(Relation rel, ItemPointer tid, Snapshot snapshot, TupleTableSlot *slot)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot fetch a row of table \"%s\", which has the null engine",
				   RelationGetRelationName(rel)),
			errdetail("Foreign keys and row-level AFTER triggers need the row to be stored."),
			errhint("Use a BEFORE trigger, or a statement-level trigger with a transition table."));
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
	routine.tuple_fetch_row_version = refuse_fetch;
	routine.index_build_range_scan = refuse_index;
	routine.relation_needs_toast_table = needs_no_toast_table;
	PG_RETURN_POINTER(&routine);
}
