/*
 * pending.c
 *    Scanning a live view's pending totals.
 *
 * The scan writes nothing and takes no transaction ID, so it works on a standby.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/datum.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "merge/pending.h"
#include "merge/resolve.h"
#include "merge/snapshot.h"

typedef struct PendingScan
{
	Rollup *rollup;
	List *comparands; /* ExprStates */
	Relation inbox;
	TupleTableSlot *row;
	TableScanDesc scan;

	/* For one pass, from the first row asked for until a rescan. */
	MemoryContext context;
	Resolver *resolver;
} PendingScan;

/* Only through the view, or a blanket grant on this table would get around its row_filter. */
static void
check_reader(ForeignScanState *node, const Rollup *rollup)
{
	Relation rel = node->ss.ss_currentRelation;

	if (RelationGetRelid(rel) != rollup->pending ||
		!has_privs_of_role(compat_foreign_scan_user(node), rollup->def->owner))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for foreign table %s", RelationGetRelationName(rel)),
				errhint("Read the view %s.", definition_name_sql(rollup->def)));
}

static void
begin_scan(ForeignScanState *node, int eflags)
{
	PendingScan *scan = palloc0(sizeof(PendingScan));
	Snapshot snapshot = node->ss.ps.state->es_snapshot;

	if (eflags & EXEC_FLAG_EXPLAIN_ONLY)
		return;
	scan->rollup = rollup_open(RelationGetRelid(node->ss.ss_currentRelation));
	check_reader(node, scan->rollup);
	snapshot_check_reader(scan->rollup, snapshot);

	scan->comparands =
		ExecInitExprList(((ForeignScan *) node->ss.ps.plan)->fdw_exprs, &node->ss.ps);
	scan->inbox = table_open(scan->rollup->inbox, AccessShareLock);
	scan->row = table_slot_create(scan->inbox, &node->ss.ps.state->es_tupleTable);
	scan->context =
		AllocSetContextCreate(CurrentMemoryContext, "matview_ch pending", ALLOCSET_DEFAULT_SIZES);
	node->fdw_state = scan;
}

/* The plan's tests, with the values that their comparands have now. */
static List *
bind_tests(ForeignScanState *node, const PendingScan *scan)
{
	List *tests = copyObject(
		(List *) list_nth(((ForeignScan *) node->ss.ps.plan)->fdw_private, PENDING_TESTS));
	ListCell *test;
	ListCell *comparand;

	forboth (test, tests, comparand, scan->comparands)
	{
		Const *value =
			lsecond(IsA(lfirst(test), OpExpr) ? lfirst_node(OpExpr, test)->args
											  : lfirst_node(ScalarArrayOpExpr, test)->args);
		Datum datum =
			ExecEvalExpr(lfirst(comparand), node->ss.ps.ps_ExprContext, &value->constisnull);

		if (!value->constisnull)
			value->constvalue = value->constlen == -1
									? PointerGetDatum(PG_DETOAST_DATUM_COPY(datum))
									: datumCopy(datum, value->constbyval, value->constlen);
	}
	return tests;
}

static Resolver *
begin_resolver(ForeignScanState *node, PendingScan *scan)
{
	List *flat = list_nth(((ForeignScan *) node->ss.ps.plan)->fdw_private, PENDING_ORDER);
	KeyOrder order[INDEX_MAX_KEYS];
	int norder = list_length(flat) / 3;

	for (int i = 0; i < norder; i++)
		order[i] = (KeyOrder){list_nth_int(flat, 3 * i), list_nth_int(flat, 3 * i + 1),
							  list_nth_int(flat, 3 * i + 2)};
	return resolver_begin(scan->rollup, node->ss.ps.state->es_snapshot, order, norder);
}

/* Comparing a date with a timestamptz would mean something else under the view's TimeZone. */
static Node *
for_the_owner(List *tests)
{
	List *fixed = NIL;
	ListCell *cell;

	foreach (cell, tests)
		if (!contain_mutable_functions(lfirst(cell)))
			fixed = lappend(fixed, lfirst(cell));
	return (Node *) make_ands_explicit(fixed);
}

static void
read_inbox(ForeignScanState *node, PendingScan *scan)
{
	List *tests = bind_tests(node, scan);
	ExprState *filter = ExecInitQual(tests, NULL);
	ExprContext *econtext = CreateStandaloneExprContext();

	econtext->ecxt_scantuple = scan->row;
	while (table_scan_getnextslot(scan->scan, ForwardScanDirection, scan->row))
	{
		if (rollup_marks_everything(scan->rollup, scan->row))
		{
			resolver_start_afresh(scan->resolver, for_the_owner(tests));
			return;
		}
		if (ExecQualAndReset(filter, econtext))
			resolver_add(scan->resolver, scan->row);
	}
}

static TupleTableSlot *
store_row(TupleTableSlot *slot, const Datum *values, const bool *nulls)
{
	memcpy(slot->tts_values, values, sizeof(Datum) * slot->tts_tupleDescriptor->natts);
	memcpy(slot->tts_isnull, nulls, sizeof(bool) * slot->tts_tupleDescriptor->natts);
	return ExecStoreVirtualTuple(slot);
}

/* A detached view was merged for the last time, so what is left in its inbox is totals. */
static TupleTableSlot *
next_of_detached(PendingScan *scan, TupleTableSlot *slot)
{
	if (!table_scan_getnextslot(scan->scan, ForwardScanDirection, scan->row))
		return slot;
	slot_getallattrs(scan->row);
	return store_row(slot, scan->row->tts_values, scan->row->tts_isnull);
}

static TupleTableSlot *
next_total(ForeignScanState *node)
{
	PendingScan *scan = node->fdw_state;
	TupleTableSlot *slot = ExecClearTuple(node->ss.ss_ScanTupleSlot);
	Total *total;

	if (scan->scan == NULL)
	{
		MemoryContext old = MemoryContextSwitchTo(scan->context);

		scan->scan = table_beginscan(scan->inbox, node->ss.ps.state->es_snapshot, 0, NULL);
		if (scan->rollup->block != NULL)
		{
			scan->resolver = begin_resolver(node, scan);
			read_inbox(node, scan);
		}
		MemoryContextSwitchTo(old);
	}
	if (scan->resolver == NULL)
		return next_of_detached(scan, slot);

	while ((total = resolver_next(scan->resolver)) != NULL)
		if (!total->gone)
			return store_row(slot, total->values, total->nulls);
	return slot;
}

static void
end_pass(ForeignScanState *node)
{
	PendingScan *scan = node->fdw_state;

	if (scan->resolver != NULL)
		resolver_end(scan->resolver);
	ExecClearTuple(scan->row);
	if (scan->scan != NULL)
		table_endscan(scan->scan);
	scan->resolver = NULL;
	scan->scan = NULL;
	MemoryContextReset(scan->context);
}

static void
end_scan(ForeignScanState *node)
{
	if (node->fdw_state == NULL)
		return;
	end_pass(node);
	table_close(((PendingScan *) node->fdw_state)->inbox, NoLock);
}

FdwRoutine *
pending_routine(void)
{
	FdwRoutine *routine = makeNode(FdwRoutine);

	pending_set_planning(routine);
	routine->BeginForeignScan = begin_scan;
	routine->IterateForeignScan = next_total;
	routine->ReScanForeignScan = end_pass;
	routine->EndForeignScan = end_scan;
	return routine;
}
