/*
 * diff.c
 *    Replacing a target's rows by writing only those that differ.
 *
 * Rows are compared by their bytes.  That needs no key and no equality
 * operator, counts duplicates, and tells 1.0 from 1.00.  Equal values that are
 * stored differently cost a needless write, and nothing worse.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/pg_operator.h"
#include "catalog/pg_type.h"
#include "common/hashfn.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "rewrite/rewriteManip.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/tuplesort.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "definition/cause.h"
#include "refreshable/migrant.h"
#include "refreshable/multiset.h"
#include "refreshable/run.h"
#include "refreshable/write.h"
#include "target/assign.h"
#include "target/layout.h"

/* A stored row's address: the place of its table in Diff.tables, its block and its offset. */
#define ADDRESS(table, tid)                                                                        \
	((int64) (table) << 48 | (int64) ItemPointerGetBlockNumber(tid) << 16 |                        \
	 ItemPointerGetOffsetNumber(tid))
#define ADDRESS_TABLE(address) ((int) ((address) >> 48))
#define ADDRESS_BLOCK(address) ((BlockNumber) ((address) >> 16))
#define ADDRESS_OFFSET(address) ((OffsetNumber) (address))
#define MAX_TABLES (1 << 15)

typedef struct Diff
{
	RefreshJob *job;
	TupleDesc desc;
	List *columns; /* the attribute numbers that are compared */
	MemoryContext row_context;
	TupleTableSlot *slot; /* for rows of the target's type */
	Datum *values;
	bool *nulls;

	Multiset *wanted; /* the result; NULL until a stored row turns up */
	List *tables;	  /* the target and those of its descendants that hold rows */
	uint64 checksum;  /* of the stored rows' addresses */

	Tuplesortstate *unwanted; /* addresses */
	Tuplestorestate *missing;
} Diff;

/* The row in diff->values, with nothing compressed or out of line. */
static MinimalTuple
form_image(Diff *diff)
{
	MemoryContext old;
	MinimalTuple image;

	MemoryContextReset(diff->row_context);
	old = MemoryContextSwitchTo(diff->row_context);
	for (int i = 0; i < diff->desc->natts; i++)
		if (!diff->nulls[i] && TupleDescAttr(diff->desc, i)->attlen == -1)
			diff->values[i] = PointerGetDatum(PG_DETOAST_DATUM_PACKED(diff->values[i]));
	image = heap_form_minimal_tuple(diff->desc, diff->values, diff->nulls, 0);
	MemoryContextSwitchTo(old);
	return image;
}

static void
note_unwanted(int64 address, void *arg)
{
	tuplesort_putdatum(((Diff *) arg)->unwanted, Int64GetDatum(address), false);
}

static void
note_missing(void *image, void *arg)
{
	Diff *diff = arg;

	tuplestore_puttupleslot(diff->missing, ExecStoreMinimalTuple(image, diff->slot, false));
	ExecClearTuple(diff->slot);
}

static void
collect_wanted(Diff *diff)
{
	MultisetCallbacks callbacks = {note_unwanted, note_missing, diff};

	diff->unwanted = tuplesort_begin_datum(INT8OID, Int8LessOperator, InvalidOid, false, work_mem,
										   NULL, TUPLESORT_RANDOMACCESS);
	diff->missing = tuplestore_begin_heap(false, false, work_mem);
	diff->wanted = multiset_create(&callbacks);

	tuplestore_rescan(diff->job->rows);
	while (tuplestore_gettupleslot(diff->job->rows, true, false, diff->slot))
	{
		MinimalTuple image;

		CHECK_FOR_INTERRUPTS();
		slot_getallattrs(diff->slot);
		memcpy(diff->values, diff->slot->tts_values, diff->desc->natts * sizeof(Datum));
		memcpy(diff->nulls, diff->slot->tts_isnull, diff->desc->natts * sizeof(bool));
		image = form_image(diff);
		multiset_add(diff->wanted, image, image->t_len);
	}
}

static int
table_number(Diff *diff, Oid table)
{
	/* Rows come table by table, so the search is nearly always over at once. */
	for (int i = list_length(diff->tables) - 1; i >= 0; i--)
		if (list_nth_oid(diff->tables, i) == table)
			return i;

	if (get_rel_relkind(table) != RELKIND_RELATION)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot replace the rows of foreign table \"%s\"", get_rel_name(table)),
				errhint("Detach it from the target, or give the view a scope that leaves it out."));
	if (list_length(diff->tables) == MAX_TABLES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("cannot replace the rows of more than %d partitions", MAX_TABLES),
				errhint("Give the view a scope."));
	diff->tables = lappend_oid(diff->tables, table);
	return list_length(diff->tables) - 1;
}

/* This and the next take the rows of stored_rows_query(). */
static void
add_to_checksum(TupleTableSlot *row, void *checksum)
{
	slot_getsomeattrs(row, 2);
	*(uint64 *) checksum +=
		hash_bytes_extended((unsigned char *) DatumGetPointer(row->tts_values[1]),
							sizeof(ItemPointerData), DatumGetObjectId(row->tts_values[0]));
}

static void
compare_stored_row(TupleTableSlot *row, void *arg)
{
	Diff *diff = arg;
	MinimalTuple image;
	int table;

	if (diff->wanted == NULL)
		collect_wanted(diff);
	if (IsolationUsesXactSnapshot())
		add_to_checksum(row, &diff->checksum);

	slot_getallattrs(row);
	memset(diff->nulls, true, diff->desc->natts);
	foreach_int (column, diff->columns)
	{
		diff->values[column - 1] = row->tts_values[2 + foreach_current_index(column)];
		diff->nulls[column - 1] = row->tts_isnull[2 + foreach_current_index(column)];
	}
	image = form_image(diff);
	table = table_number(diff, DatumGetObjectId(row->tts_values[0]));
	multiset_remove(diff->wanted, image, image->t_len,
					ADDRESS(table, (ItemPointer) DatumGetPointer(row->tts_values[1])));
}

static Query *
stored_rows_query(Diff *diff)
{
	Oid target = RelationGetRelid(diff->job->target);
	Query *query = sql_parse_select(psprintf("SELECT tableoid, ctid, %s FROM %s",
											 target_column_list(target, diff->columns),
											 sql_relation_name(target)));

	query->jointree->quals = diff->job->scope;
	query->hasSubLinks = checkExprHasSubLink(diff->job->scope);
	return query;
}

/*
 * Our snapshot is fresh, but the caller may go on reading with an older one.
 * If that shows other rows, it would show a mixture of them and ours.
 */
static void
check_transaction_snapshot(Diff *diff, Query *query)
{
	uint64 checksum = 0;

	PushActiveSnapshot(GetTransactionSnapshot());
	sql_run_query(query, sql_row_receiver(add_to_checksum, &checksum));
	PopActiveSnapshot();
	if (checksum != diff->checksum)
		ereport(ERROR, errcode(ERRCODE_T_R_SERIALIZATION_FAILURE),
				errmsg("could not serialize access due to concurrent update"),
				errdetail("The rows of view \"%s\" have changed since this transaction began.",
						  diff->job->def->name),
				errhint("The transaction might succeed if retried."));
}

static bool
next_unwanted(Oid *table, ItemPointer tid, void *arg)
{
	Diff *diff = arg;
	Datum datum;
	bool isnull;
	int64 address;

	if (diff->wanted == NULL ||
		!tuplesort_getdatum(diff->unwanted, true, false, &datum, &isnull, NULL))
		return false;
	diff->job->result->changed = true;
	address = DatumGetInt64(datum);
	*table = list_nth_oid(diff->tables, ADDRESS_TABLE(address));
	ItemPointerSet(tid, ADDRESS_BLOCK(address), ADDRESS_OFFSET(address));
	return true;
}

/* Afterwards, `wanted` is NULL if nothing is stored, and then all of job->rows are missing. */
static Diff *
compare(RefreshJob *job)
{
	TupleDesc desc = RelationGetDescr(job->target);
	Diff *diff = palloc(sizeof(Diff));
	Query *stored;

	*diff = (Diff){
		.job = job,
		.desc = desc,
		.columns = layout_written_columns(job->target),
		.row_context = AllocSetContextCreate(CurrentMemoryContext, "matview_ch diff row",
											 ALLOCSET_DEFAULT_SIZES),
		.slot = MakeSingleTupleTableSlot(desc, &TTSOpsMinimalTuple),
		.values = palloc(desc->natts * sizeof(Datum)),
		.nulls = palloc(desc->natts * sizeof(bool)),
	};
	stored = stored_rows_query(diff);
	sql_run_query(stored, sql_row_receiver(compare_stored_row, diff));
	if (IsolationUsesXactSnapshot())
		check_transaction_snapshot(diff, stored);
	if (diff->wanted != NULL)
	{
		multiset_finish(diff->wanted);
		tuplesort_performsort(diff->unwanted);
	}
	return diff;
}

static void
end_diff(Diff *diff)
{
	if (diff->wanted != NULL)
	{
		tuplesort_end(diff->unwanted);
		tuplestore_end(diff->missing);
	}
	ExecDropSingleTupleTableSlot(diff->slot);
}

/* Any row that has crossed the scope is among the differences, which are usually few. */
static Node *
find_migrants(Diff *diff)
{
	Tuplestorestate *removed = write_collect_addresses(next_unwanted, diff);
	Node *condition =
		migrant_condition(diff->job, diff->wanted ? diff->missing : diff->job->rows, removed);

	tuplestore_end(removed);
	if (diff->wanted != NULL)
		tuplesort_rescan(diff->unwanted);
	return condition;
}

void
diff_install(RefreshJob *job)
{
	Diff *diff = compare(job);
	Node *migrants = job->key != NULL ? find_migrants(diff) : NULL;

	if (migrants != NULL)
	{
		end_diff(diff);
		refresh_widen(job, migrants);
		diff = compare(job);
	}

	job->result->changed = tuplestore_tuple_count(diff->wanted ? diff->missing : job->rows) > 0;
	cause_begin(RelationGetRelid(job->target), CAUSE_REPLACE);
	if (diff->wanted == NULL)
		write_insert(job->target, job->rows);
	else
		write_replace(job->target, diff->tables, next_unwanted, diff, diff->missing);
	cause_end();
	end_diff(diff);
}
