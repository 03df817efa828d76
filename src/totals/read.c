/*
 * read.c
 *    Reading a live view's totals: its merged rows, overlaid with those of the inbox's groups.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "nodes/makefuncs.h"
#include "optimizer/plancat.h"
#include "storage/lmgr.h"
#include "utils/float.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "definition/writes.h"
#include "inbox/gap.h"
#include "overlay/unmerged.h"
#include "totals/read.h"
#include "totals/resolve.h"
#include "totals/secrecy.h"
#include "totals/snapshot.h"

/* Resolving a row of the inbox costs as much as aggregating up to these many of the source. */
#define SOURCE_ROWS_PER_UNMERGED_ROW 8

/* With fewer unmerged rows, the source is not worth a look. */
#define LARGE_BACKLOG 2048

typedef struct Reading
{
	OverlayScan *scan;
	Rollup *rollup;
	Unmerged *inbox;
	bool began_in_write; /* a cursor may be read after the write has ended */
	int64 unmerged_groups;
	int64 recomputed_groups;

	/* For one pass. */
	MemoryContext context;
	Resolver *resolver;
	int64 unmerged_rows;
	double affordable_rows;
	KeySet *detached_keys;
	TupleTableSlot *row;
} Reading;

static List *
plan_keys(Oid table)
{
	Rollup *rollup = rollup_open(table);
	List *keys = NIL;

	if (table != rollup->rows || !OidIsValid(rollup->inbox))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("\"%s\" does not hold a live view's totals", get_rel_name(table)));
	for (int i = 0; i < rollup->nkeys; i++)
		keys = lappend(keys, makeVar(1, i + 1, rollup->keys[i].type,
									 TupleDescAttr(rollup->desc, i)->atttypmod,
									 rollup->keys[i].collation, 0));
	snapshot_await_source(rollup);
	return keys;
}

void
totals_check_reader(const Definition *def, Relation part, Oid reader)
{
	if (!has_privs_of_role(reader, def->owner))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg(part->rd_rel->relkind == RELKIND_FOREIGN_TABLE
						   ? "permission denied for foreign table %s"
						   : "permission denied for table %s",
					   RelationGetRelationName(part)),
				errhint("Read the view %s.", definition_name_sql(def)));
}

static void
open_totals(OverlayScan *scan)
{
	Rollup *rollup = rollup_open(RelationGetRelid(scan->table));
	Reading *reading = scan->state = palloc(sizeof(Reading));

	totals_check_reader(rollup->def, scan->table, scan->reader);
	if (rollup->filtered)
		secrecy_note_reader(scan->estate, rollup->def);
	snapshot_check_reader(rollup->def, rollup->rows, scan->estate->es_snapshot);
	*reading = (Reading){
		scan, rollup, unmerged_open(rollup->inbox, rollup->nkeys, scan->estate->es_snapshot),
		writes_are_open(rollup->root, rollup->followed_writes, scan->estate->es_snapshot)};
}

/* The source can stand in for a view's totals only if they are not its only record of some rows. */
static void
refuse_to_lack_history(const Rollup *rollup, Snapshot snapshot)
{
	gap_refuse(rollup->def, gap_find(rollup->def, GAP_NONE, snapshot));
	if (!rollup->holds_history)
		return;
	gap_refuse(rollup->def, rollup->blind ? GAP_TRIGGERS : GAP_NONE);
	gap_refuse_open_writes(rollup->def, rollup->root, rollup->followed_writes, snapshot);
}

static void
begin_rows(Reading *reading)
{
	reading->scan->rows = tuplestore_begin_heap(false, false, work_mem);
	reading->row = MakeTupleTableSlot(CreateTupleDescCopy(RelationGetDescr(reading->scan->table)),
									  &TTSOpsVirtual);
}

static void
add_row(Reading *reading, const Datum *values, const bool *nulls, NullableDatum unknown)
{
	tuplestore_puttupleslot(reading->scan->rows, rollup_fill_slot(reading->rollup, reading->row,
																  values, nulls, unknown));
}

/* A detached view was merged for the last time, so what is left in its inbox is totals. */
static bool
take_total(HeapTuple row, void *arg)
{
	Reading *reading = arg;
	const Rollup *rollup = reading->rollup;
	Datum *values = palloc(sizeof(Datum) * rollup->desc->natts);
	bool *nulls = palloc(sizeof(bool) * rollup->desc->natts);

	heap_deform_tuple(row, rollup->desc, values, nulls);
	if (rollup_sign_of(rollup, row) != SIGN_ADDED)
		return true;
	(void) key_set_add(reading->detached_keys, values, nulls);
	add_row(reading, values, nulls, (NullableDatum){0, true});
	return true;
}

static void
take_recomputed(TupleTableSlot *row, void *arg)
{
	Reading *reading = arg;
	const Rollup *rollup = reading->rollup;
	int unknown = rollup->ncolumns;

	slot_getallattrs(row);

	/* The final step would take them for groups without values. */
	if (row->tts_nvalid > unknown && !row->tts_isnull[unknown])
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot read live view \"%s\" until it has been filled", rollup->def->name),
				errdetail("Some of the history that it rolls up lacks a measure."),
				errhint("Call wait_view() or optimize(), outside any trigger on its source."));
	if (row->tts_isnull[rollup->nkeys] || DatumGetInt64(row->tts_values[rollup->nkeys]) <= 0)
		return;
	add_row(reading, row->tts_values, row->tts_isnull, (NullableDatum){0, true});
	reading->recomputed_groups++;
}

static void
read_source(Reading *reading)
{
	OverlayScan *scan = reading->scan;
	const Rollup *rollup = reading->rollup;
	Snapshot snapshot = scan->estate->es_snapshot;
	Bitmapset *wanted = bms_make_singleton(rollup->nkeys);
	Query *block = rollup_block_where(rollup, overlay_immutable(scan->conditions));
	OwnerContext context;

	refuse_to_lack_history(rollup, snapshot);
	for (int i = rollup->nkeys; i < rollup->ncolumns; i++)
		if (bms_is_member(i + 1, scan->columns))
			wanted = bms_add_member(wanted, i);
	rollup_select_measures(rollup, block, wanted);

	begin_rows(reading);
	PushActiveSnapshot(snapshot);
	definition_enter(&context, rollup->def);
	sql_run_query(block, sql_row_receiver(take_recomputed, reading));
	owner_leave(&context);
	PopActiveSnapshot();
	snapshot_check_source(rollup->def, rollup->def->source, snapshot);
}

/* How many unmerged rows cost as much as the view's query, if that could be run at once. */
static double
count_affordable_rows(const Reading *reading)
{
	const Rollup *rollup = reading->rollup;
	double total = 0;

	if (reading->scan->may_stop || rollup->holds_history || rollup->root != rollup->def->source ||
		snapshot_unseen_partitions(rollup, reading->scan->estate->es_snapshot) != NIL)
		return get_float8_infinity();
	foreach_oid (member, find_all_inheritors(rollup->root, NoLock, NULL))
	{
		Relation table = ConditionalLockRelationOid(member, AccessShareLock)
							 ? try_table_open(member, NoLock)
							 : NULL;
		BlockNumber pages;
		double rows;
		double visible;

		if (table == NULL)
			return get_float8_infinity();
		estimate_rel_size(table, NULL, &pages, &rows, &visible);
		total += Max(rows, 0);
		table_close(table, AccessShareLock);
	}
	return total / SOURCE_ROWS_PER_UNMERGED_ROW;
}

static bool
take_unmerged(HeapTuple row, void *arg)
{
	Reading *reading = arg;
	OverlayScan *scan = reading->scan;

	if (++reading->unmerged_rows == LARGE_BACKLOG)
		reading->affordable_rows = count_affordable_rows(reading);
	scan->everything = reading->unmerged_rows > reading->affordable_rows ||
					   rollup_marks_everything(reading->rollup, row);
	if (scan->everything)
		return false;
	if (reading->resolver == NULL)
	{
		MemoryContext old = MemoryContextSwitchTo(reading->context);

		reading->resolver =
			resolver_begin(reading->rollup, scan->estate->es_snapshot, scan->order, scan->norder);
		resolver_narrow(reading->resolver, scan->columns);
		MemoryContextSwitchTo(old);
	}
	resolver_add(reading->resolver, row);
	return true;
}

static void
finish_pass(OverlayScan *scan)
{
	Reading *reading = scan->state;

	if (reading->resolver == NULL)
		return;
	reading->recomputed_groups += resolver_count_recomputed(reading->resolver);
	resolver_end(reading->resolver);
	reading->resolver = NULL;
}

static void
start_pass(OverlayScan *scan)
{
	Reading *reading = scan->state;
	const Rollup *rollup = reading->rollup;

	if (rollup->block == NULL)
	{
		refuse_to_lack_history(rollup, scan->estate->es_snapshot);
		scan->touched = reading->detached_keys = key_set_create(rollup->keys, rollup->nkeys);
		begin_rows(reading);
		unmerged_search(reading->inbox, scan->conditions, take_total, reading);
		return;
	}

	/* The source may have rows of which the inbox knows nothing. */
	scan->everything =
		rollup->blind || (reading->began_in_write && !rollup->holds_history) ||
		writes_are_open(rollup->root, rollup->followed_writes, scan->estate->es_snapshot);
	reading->context = CurrentMemoryContext;
	reading->unmerged_rows = 0;
	reading->affordable_rows = LARGE_BACKLOG;
	if (!scan->everything)
		unmerged_search(reading->inbox, scan->conditions, take_unmerged, reading);
	if (scan->everything)
	{
		finish_pass(scan);
		read_source(reading);
	}
	else if (reading->resolver != NULL)
	{
		scan->touched = resolver_keys(reading->resolver);
		reading->unmerged_groups += scan->touched->count;
		if ((scan->everything = scan->touched->everything))
			resolver_add_merged(reading->resolver, scan->conditions);
		else
			scan->addresses = palloc0(sizeof(ItemPointerData) * scan->touched->count);
	}
}

static bool
find_horizon(OverlayScan *scan, int64 rows, Datum *value)
{
	Reading *reading = scan->state;

	return !reading->rollup->blind && !reading->began_in_write &&
		   unmerged_horizon(reading->inbox, scan->order[0], rows, value);
}

static bool
next_total(OverlayScan *scan, TupleTableSlot *slot)
{
	Resolver *resolver = ((Reading *) scan->state)->resolver;
	Total *total;

	if (scan->met_all)
		resolver_use_addresses(resolver, scan->addresses);
	do
		total = resolver ? resolver_next(resolver) : NULL;
	while (total != NULL && total->gone);
	if (total == NULL)
		return false;
	memcpy(slot->tts_values, total->values, sizeof(Datum) * slot->tts_tupleDescriptor->natts);
	memcpy(slot->tts_isnull, total->nulls, sizeof(bool) * slot->tts_tupleDescriptor->natts);
	return true;
}

static void
explain_totals(OverlayScan *scan, ExplainState *es)
{
	Reading *reading = scan->state;

	ExplainPropertyInteger("Unmerged Groups", NULL, reading->unmerged_groups, es);
	ExplainPropertyInteger(
		"Recomputed Groups", NULL,
		reading->recomputed_groups +
			(reading->resolver ? resolver_count_recomputed(reading->resolver) : 0),
		es);
}

/* The view says so itself where recomputing a group in a worker would not be safe. */
const OverlayProvider totals_provider = {
	.name = "totals",
	.lookups = 256,
	.runs_in_workers = true,
	.keys = plan_keys,
	.open = open_totals,
	.start = start_pass,
	.next = next_total,
	.horizon = find_horizon,
	.finish = finish_pass,
	.explain = explain_totals,
};
