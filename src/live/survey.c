/*
 * survey.c
 *    The totals of two blocks over their tables, taken while writers go on.
 *
 * Writers cannot feed a query that has not been committed.  But the survey's snapshot keeps every
 * row that they change from being pruned, and its page from being all-visible.  So once they are
 * locked out, a look at the pages that they have touched finds what they did.
 */
#include "postgres.h"

#include "base/foreach.h"
#include "live/survey.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/visibilitymap.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/dependency.h"
#include "catalog/pg_inherits.h"
#include "commands/defrem.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "base/patience.h"
#include "base/sql.h"
#include "capture/capture.h"
#include "capture/program.h"

typedef struct Writer
{
	Relation totals;
	TupleTableSlot *slot;
	int step;
} Writer;

static List *
members_of(const SurveySide *side)
{
	return find_all_inheritors(side->source, AccessShareLock, NULL);
}

/* Unlogged, the table is not published.  No other transaction ever sees it. */
static void
run_block(const Definition *def, SurveySide *side, Snapshot snapshot)
{
	char *name =
		ChooseRelationName("_mv", psprintf("%u", def->relid), "survey", def->namespace, false);

	sql_run_at(snapshot,
			   "CREATE UNLOGGED TABLE %s USING heap AS SELECT *, 0 AS step FROM (%s) AS block",
			   quote_qualified_identifier(get_namespace_name(def->namespace), name),
			   sql_query_text(side->block));
	side->totals = get_relname_relid(name, def->namespace);
}

Survey *
survey_begin(const Definition *def, Query *block, Oid source)
{
	Survey *survey = palloc(sizeof(Survey));

	capture_check(source);
	*survey = (Survey){{definition_part_query(def, PART_BLOCK), def->source},
					   {sql_parse_select(sql_query_text(block)), source},
					   .lsn = GetXLogInsertRecPtr()};
	survey->before.members = members_of(&survey->before);
	survey->after.members = members_of(&survey->after);

	/* Whoever has written before that point must end before the snapshot. */
	patience_lock_and_await(
		NIL, patience_want(patience_want(NIL, def->source, ShareLock), source, ShareLock));
	CommandCounterIncrement();
	survey->snapshot = RegisterSnapshot(GetLatestSnapshot());
	run_block(def, &survey->before, survey->snapshot);
	run_block(def, &survey->after, survey->snapshot);
	return survey;
}

/* How many rows a page has room for now, or 0 if it has not been written since the start. */
static OffsetNumber
count_if_written(const Survey *survey, Relation table, BlockNumber block)
{
	Buffer buffer = ReadBuffer(table, block);
	OffsetNumber count = 0;

	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	if (!RelationNeedsWAL(table) || BufferGetLSNAtomic(buffer) > survey->lsn)
		count = PageGetMaxOffsetNumber(BufferGetPage(buffer));
	UnlockReleaseBuffer(buffer);
	return count;
}

static void
find_changes(const Survey *survey, Relation table, Tuplestorestate *come, Tuplestorestate *gone)
{
	Snapshot now = RegisterSnapshot(GetLatestSnapshot());
	TupleTableSlot *row = table_slot_create(table, NULL);
	BlockNumber nblocks = RelationGetNumberOfBlocks(table);
	Buffer map = InvalidBuffer;

	for (BlockNumber block = 0; block < nblocks; block++)
	{
		int count = VM_ALL_VISIBLE(table, block, &map) ? 0 : count_if_written(survey, table, block);

		CHECK_FOR_INTERRUPTS();
		for (int offset = FirstOffsetNumber; offset <= count; offset++)
		{
			ItemPointerData tid;
			bool was_there;

			ItemPointerSet(&tid, block, offset);
			if (!table_tuple_fetch_row_version(table, &tid, SnapshotAny, row))
				continue;
			was_there = table_tuple_satisfies_snapshot(table, row, survey->snapshot);
			if (was_there != table_tuple_satisfies_snapshot(table, row, now))
				tuplestore_puttupleslot(was_there ? gone : come, row);
		}
	}
	if (BufferIsValid(map))
		ReleaseBuffer(map);
	ExecDropSingleTupleTableSlot(row);
	UnregisterSnapshot(now);
}

static void
write_group(TupleTableSlot *group, void *arg)
{
	Writer *writer = arg;
	TupleTableSlot *slot = ExecClearTuple(writer->slot);
	int last = group->tts_tupleDescriptor->natts;

	slot_getallattrs(group);
	memcpy(slot->tts_values, group->tts_values, sizeof(Datum) * last);
	memcpy(slot->tts_isnull, group->tts_isnull, sizeof(bool) * last);
	slot->tts_values[last] = Int32GetDatum(writer->step);
	slot->tts_isnull[last] = false;
	simple_table_tuple_insert(writer->totals, ExecStoreVirtualTuple(slot));
}

static void
add_changes(const Survey *survey, const SurveySide *side)
{
	Program *program = program_compile(side->block);
	Relation source = table_open(side->source, NoLock);
	Writer writer = {table_open(side->totals, RowExclusiveLock)};

	writer.slot = MakeSingleTupleTableSlot(RelationGetDescr(writer.totals), &TTSOpsVirtual);
	foreach_oid (member, side->members)
	{
		Relation table = table_open(member, NoLock);
		BlockReader *reader =
			block_reader_create(RelationGetDescr(table), RelationGetDescr(source));
		Tuplestorestate *rows[] = {tuplestore_begin_heap(false, false, work_mem),
								   tuplestore_begin_heap(false, false, work_mem)};

		if (table->rd_rel->relkind == RELKIND_RELATION)
			find_changes(survey, table, rows[0], rows[1]);
		for (size_t i = 0; i < lengthof(rows); i++)
		{
			writer.step = i == 0 ? 1 : -1;
			program_run(program, block_of_store(reader, rows[i]),
						sql_row_receiver(write_group, &writer));
			tuplestore_end(rows[i]);
		}
		table_close(table, NoLock);
	}
	ExecDropSingleTupleTableSlot(writer.slot);
	table_close(writer.totals, NoLock);
	table_close(source, NoLock);
}

static bool
can_be_completed(const SurveySide *side)
{
	capture_block_writers(side->source);
	foreach_oid (member, side->members)
	{
		Relation table = table_open(member, NoLock);
		bool is_heap = table->rd_tableam == NULL || table->rd_tableam == GetHeapamTableAmRoutine();

		table_close(table, NoLock);
		if (!is_heap)
			return false;
	}
	return equal(members_of(side), side->members);
}

bool
survey_complete(const Survey *survey)
{
	if (!can_be_completed(&survey->before) || !can_be_completed(&survey->after))
		return false;
	add_changes(survey, &survey->before);
	add_changes(survey, &survey->after);
	CommandCounterIncrement();
	return true;
}

void
survey_end(Survey *survey)
{
	UnregisterSnapshot(survey->snapshot);
	performDeletion(&(ObjectAddress){RelationRelationId, survey->before.totals}, DROP_RESTRICT,
					PERFORM_DELETION_INTERNAL);
	performDeletion(&(ObjectAddress){RelationRelationId, survey->after.totals}, DROP_RESTRICT,
					PERFORM_DELETION_INTERNAL);
}
