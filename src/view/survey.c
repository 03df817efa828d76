/*
 * survey.c
 *    Filling a view from one snapshot while writers go on, and then giving it what they did.
 *
 * Writers cannot feed a query that has not been committed.  But the snapshot keeps every row
 * that they write from being pruned, and its page from being all-visible.  So once they are
 * locked out, the pages that they have touched tell what the triggers would have.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/visibilitymap.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"

#include "base/foreach.h"
#include "base/patience.h"
#include "base/sql.h"
#include "base/subtransaction.h"
#include "capture/capture.h"
#include "capture/program.h"
#include "definition/job_lock.h"
#include "definition/tree.h"
#include "view/survey.h"

/* What has been done to one table's rows. */
typedef struct Changes
{
	Tuplestorestate *inserted;
	Tuplestorestate *deleted;
	Tuplestorestate *before; /* of updates, in the same order */
	Tuplestorestate *after;
	bool has_moves; /* to another partition, which look like a deletion and an insertion */
	bool has_own;	/* by the code that the fill has run, which it may have seen or not */
} Changes;

typedef struct Creation
{
	Definition def;
	Query *query;
	const ViewRequest *request;
	Oid table;
	SurveyedFill fill;
	const char *obstacle;
} Creation;

static const char *
check_members(const Survey *survey)
{
	bool leaving = false;
	List *members = tree_members_at(survey->table, NULL, &leaving);

	if (leaving || list_difference_oid(members, survey->members) != NIL)
		return "The partitions of its source are changing.";
	return NULL;
}

const char *
survey_begin(Survey *survey, Oid table)
{
	const char *threshold = GetConfigOption("old_snapshot_threshold", true, false);

	capture_check(table);
	*survey = (Survey){table, find_all_inheritors(table, AccessShareLock, NULL)};
	foreach_oid (member, survey->members)
	{
		Relation rel = table_open(member, NoLock);
		bool is_heap = rel->rd_tableam == NULL || rel->rd_tableam == GetHeapamTableAmRoutine();

		table_close(rel, NoLock);
		if (!is_heap)
			return "Its source does not keep its rows in a heap.";
	}
	if (threshold != NULL && strcmp(threshold, "-1") != 0)
		return "old_snapshot_threshold is set.";
	if (check_members(survey) != NULL)
		return check_members(survey);

	/* A page does not say that a row went by a merge or by expiry, which views tell apart. */
	job_lock_hold_off(table);

	/* Whoever has written before this point must end before the snapshot. */
	survey->lsn = GetXLogInsertRecPtr();
	patience_lock_and_await(NIL, patience_want(NIL, table, ShareLock));
	CommandCounterIncrement();
	survey->snapshot = RegisterSnapshot(GetLatestSnapshot());
	return NULL;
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

/* A version that an update has made is noted together with the one that it replaced. */
static void
note_version(const Survey *survey, Relation table, TupleTableSlot *row, Changes *changes)
{
	HeapTupleHeader header = ExecFetchSlotHeapTuple(row, false, NULL)->t_data;
	TransactionId xmin = HeapTupleHeaderGetXmin(header);
	bool is_new = XidInMVCCSnapshot(xmin, survey->snapshot) && TransactionIdDidCommit(xmin);
	ItemPointerData next = header->t_ctid;

	changes->has_own |= TransactionIdIsCurrentTransactionId(xmin) &&
						HeapTupleHeaderGetCmin(header) >= survey->snapshot->curcid;
	if (is_new && !(header->t_infomask & HEAP_UPDATED))
		tuplestore_puttupleslot(changes->inserted, row);
	if ((!is_new && !table_tuple_satisfies_snapshot(table, row, survey->snapshot)) ||
		table_tuple_satisfies_snapshot(table, row, GetActiveSnapshot()))
		return;

	changes->has_own |= TransactionIdIsCurrentTransactionId(HeapTupleHeaderGetUpdateXid(header));
	changes->has_moves |= ItemPointerIndicatesMovedPartitions(&next);
	if (ItemPointerIndicatesMovedPartitions(&next) || ItemPointerEquals(&next, &row->tts_tid))
	{
		tuplestore_puttupleslot(changes->deleted, row);
		return;
	}
	tuplestore_puttupleslot(changes->before, row);
	if (!table_tuple_fetch_row_version(table, &next, SnapshotAny, row))
		elog(ERROR, "an updated row has left table \"%s\"", RelationGetRelationName(table));
	tuplestore_puttupleslot(changes->after, row);
}

static void
find_changes(const Survey *survey, Relation table, Changes *changes)
{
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

			ItemPointerSet(&tid, block, offset);
			if (table_tuple_fetch_row_version(table, &tid, SnapshotAny, row))
				note_version(survey, table, row, changes);
		}
	}
	if (BufferIsValid(map))
		ReleaseBuffer(map);
	ExecDropSingleTupleTableSlot(row);
}

/*
 * `others` are the other versions of updated rows.  The views that this one rolls up have had
 * the rows already, so we only borrow their programs.
 */
static void
replay_rows(const Definition *def, BlockReader *reader, Tuplestorestate *rows,
			Tuplestorestate *others, Sign sign, Change change)
{
	List *feeds = NIL;
	List *partials = NIL;
	RowBlock *block;

	if (tuplestore_tuple_count(rows) == 0)
		return;
	for (; def != NULL; def = definition_upstream(def))
		if (linitial(feeds = lcons(feed_open(def->relid, change, CAUSE_USER), feeds)) == NULL)
			return;

	block = others ? block_of_differences(reader, rows, others,
										  program_columns(((Feed *) linitial(feeds))->program))
				   : block_of_store(reader, rows);
	foreach_ptr (Feed, upstream, list_delete_last(list_copy(feeds)))
	{
		OwnerContext context;

		partials = lappend(partials, tuplestore_begin_heap(false, false, work_mem));
		upstream->entry->busy = true;
		definition_enter(&context, upstream->def);
		program_run(upstream->program, block, sql_store_receiver(llast(partials)));
		owner_leave(&context);
		upstream->entry->busy = false;
		block = block_of_store(upstream->reader, llast(partials));
	}
	feed_push(llast(feeds), block, sign, change, CAUSE_USER);
	foreach_ptr (Tuplestorestate, store, partials)
		tuplestore_end(store);
}

/* Does it, or a view that it rolls up or that rolls it up, take an insertion but no deletion? */
static bool
only_adds(const Definition *def)
{
	foreach_ptr (Definition, view, definition_list_by_source(def->relid))
		if (only_adds(view))
			return true;
	for (; def != NULL; def = definition_upstream(def))
		if (def->kind != KIND_LIVE || history_policy(def) == ON_CHANGE_IGNORE)
			return true;
	return false;
}

static const char *
replay_table(const Survey *survey, const Definition *def, Relation table, Relation source)
{
	BlockReader *reader = block_reader_create(RelationGetDescr(table), RelationGetDescr(source));
	Changes changes = {
		tuplestore_begin_heap(false, false, work_mem),
		tuplestore_begin_heap(false, false, work_mem),
		tuplestore_begin_heap(false, false, work_mem),
		tuplestore_begin_heap(false, false, work_mem),
	};

	find_changes(survey, table, &changes);
	replay_rows(def, reader, changes.inserted, NULL, SIGN_ADDED, CHANGE_INSERT);
	if (def->kind == KIND_LIVE)
	{
		replay_rows(def, reader, changes.before, changes.after, SIGN_REMOVED, CHANGE_UPDATE);
		replay_rows(def, reader, changes.after, changes.before, SIGN_ADDED, CHANGE_UPDATE);
		replay_rows(def, reader, changes.deleted, NULL, SIGN_REMOVED, CHANGE_DELETE);
	}
	tuplestore_end(changes.inserted);
	tuplestore_end(changes.deleted);
	tuplestore_end(changes.before);
	tuplestore_end(changes.after);
	if (changes.has_moves && only_adds(def))
		return "Rows have moved between partitions, and cannot be told from new ones.";
	return changes.has_own ? "The fill itself writes to the source." : NULL;
}

const char *
survey_replay(const Survey *survey, const Definition *def)
{
	Relation source = table_open(survey->table, NoLock);
	const char *obstacle;

	capture_block_writers(survey->table);
	obstacle = check_members(survey);

	/* A query may look up what was committed together with the new rows. */
	PushActiveSnapshot(GetLatestSnapshot());
	foreach_oid (member, survey->members)
	{
		Relation table = table_open(member, NoLock);

		if (obstacle == NULL && table->rd_tableam != NULL)
			obstacle = replay_table(survey, def, table, source);
		table_close(table, NoLock);
	}
	PopActiveSnapshot();
	table_close(source, NoLock);
	CommandCounterIncrement();
	return obstacle;
}

/* An error is the way to take back what has been written to the target. */
static void
try_to_create(void *arg)
{
	Creation *creation = arg;
	Survey survey;

	creation->def.options = copyObject(creation->def.options);

	/* A refresh's rows would pass for insertions. */
	foreach_ptr (Definition, writer, definition_list_writers(creation->table))
		if (writer->kind == KIND_REFRESHABLE)
			creation->obstacle = "A refreshable view writes to its source.";
	if (creation->obstacle == NULL &&
		(creation->obstacle = survey_begin(&survey, creation->table)) == NULL)
	{
		creation->fill(&creation->def, creation->query, creation->request, survey.snapshot);
		creation->obstacle = survey_replay(&survey, &creation->def);
		UnregisterSnapshot(survey.snapshot);
	}
	if (creation->obstacle != NULL)
		elog(ERROR, "%s", creation->obstacle);
}

bool
survey_create(Definition *def, Query *query, const ViewRequest *request, Oid table,
			  SurveyedFill fill)
{
	Creation creation = {*def, query, request, table, fill};
	ErrorData *error = subtransaction_try(try_to_create, &creation);

	if (error == NULL)
		*def = creation.def;
	else if (creation.obstacle == NULL && error->sqlerrcode != ERRCODE_T_R_DEADLOCK_DETECTED)
		ReThrowError(error);
	else
		view_warn_of_wait(def, request, error->message);
	return error == NULL;
}
