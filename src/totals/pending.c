/*
 * pending.c
 *    Scanning a live view's foreign tables: its pending totals, and their keys.
 *
 * The scan writes nothing and takes no transaction ID, so it works on a standby.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/table.h"
#include "access/tableam.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "definition/writes.h"
#include "inbox/gap.h"
#include "totals/pending.h"
#include "totals/resolve.h"
#include "totals/secrecy.h"
#include "totals/snapshot.h"
#include "totals/unmerged.h"

typedef struct PendingScan
{
	Rollup *rollup;
	List *comparands; /* ExprStates */

	/* For one pass, from the first row asked for until a rescan. */
	MemoryContext context;
	bool started;
	Resolver *resolver;
	TableScanDesc detached; /* instead */
} PendingScan;

/* For a pass over an inbox that is too large to be held. */
typedef struct Sieve
{
	PendingScan *scan;
	ExprState *filter;
	ExprContext *econtext;
	bool afresh;
} Sieve;

static bool
scans(const ForeignScanState *node, Oid relid)
{
	return RelationGetRelid(node->ss.ss_currentRelation) == relid;
}

/* Only through the view, or a blanket grant on this table would get around its row_filter. */
static void
check_reader(ForeignScanState *node, const Rollup *rollup)
{
	Relation rel = node->ss.ss_currentRelation;

	if (!(scans(node, rollup->pending) || scans(node, rollup->unmerged) ||
		  scans(node, rollup->pass)) ||
		!has_privs_of_role(compat_foreign_scan_user(node), rollup->def->owner))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for foreign table %s", RelationGetRelationName(rel)),
				errhint("Read the view %s.", definition_name_sql(rollup->def)));
}

static void
begin_scan(ForeignScanState *node, int eflags)
{
	PendingScan *scan = palloc0(sizeof(PendingScan));

	if (eflags & EXEC_FLAG_EXPLAIN_ONLY)
		return;
	scan->rollup = rollup_open(RelationGetRelid(node->ss.ss_currentRelation));
	check_reader(node, scan->rollup);
	secrecy_note_reader(node->ss.ps.state, scan->rollup);

	/* A job reads the keys alone, under a snapshot of its own. */
	if (scans(node, scan->rollup->pending))
		snapshot_check_reader(scan->rollup, node->ss.ps.state->es_snapshot);

	scan->comparands =
		ExecInitExprList(((ForeignScan *) node->ss.ps.plan)->fdw_exprs, &node->ss.ps);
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

static bool
sift_row(HeapTuple row, void *arg)
{
	Sieve *sieve = arg;

	sieve->afresh = rollup_marks_everything(sieve->scan->rollup, row);
	ExecStoreHeapTuple(row, sieve->econtext->ecxt_scantuple, false);
	if (!sieve->afresh && ExecQualAndReset(sieve->filter, sieve->econtext))
		resolver_add(sieve->scan->resolver, row);
	return !sieve->afresh;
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
read_inbox(ForeignScanState *node, PendingScan *scan)
{
	EState *estate = node->ss.ps.state;
	const RowGroups *held = unmerged_rows(estate, scan->rollup);
	List *tests = bind_tests(node, scan);
	Sieve sieve = {scan, ExecInitQual(tests, NULL), .afresh = held && held->keys->everything};

	scan->resolver = begin_resolver(node, scan);
	if (held == NULL)
	{
		sieve.econtext = CreateStandaloneExprContext();
		sieve.econtext->ecxt_scantuple = MakeTupleTableSlot(scan->rollup->desc, &TTSOpsHeapTuple);
		rollup_scan_inbox(scan->rollup, estate->es_snapshot, sift_row, &sieve);
	}
	if (sieve.afresh)
	{
		refuse_to_lack_history(scan->rollup, estate->es_snapshot);
		resolver_end(scan->resolver);
		scan->resolver = begin_resolver(node, scan);
		resolver_start_afresh(scan->resolver, for_the_owner(tests));
	}
	else if (held != NULL)
		resolver_borrow(scan->resolver, held, sieve.filter);
}

static void
start_pass(ForeignScanState *node, PendingScan *scan)
{
	EState *estate = node->ss.ps.state;
	TupleTableSlot *slot = node->ss.ss_ScanTupleSlot;
	MemoryContext old = MemoryContextSwitchTo(scan->context);

	scan->started = true;
	if (!scans(node, scan->rollup->pending))
	{
		struct varlena *keys = scans(node, scan->rollup->pass)
								   ? unmerged_pass(scan->rollup->def->owner)
								   : unmerged_keys(estate, scan->rollup);

		slot->tts_values[0] = PointerGetDatum(keys);
		slot->tts_isnull[0] = keys == NULL;
		ExecStoreVirtualTuple(slot);
	}
	else if (scan->rollup->block == NULL)
	{
		refuse_to_lack_history(scan->rollup, estate->es_snapshot);
		scan->detached = table_beginscan(table_open(scan->rollup->inbox, AccessShareLock),
										 estate->es_snapshot, 0, NULL);
	}
	else
		read_inbox(node, scan);
	MemoryContextSwitchTo(old);
}

/* A detached view was merged for the last time, so what is left in its inbox is totals. */
static void
next_of_detached(PendingScan *scan, TupleTableSlot *slot)
{
	HeapTuple row = heap_getnext(scan->detached, ForwardScanDirection);

	if (row == NULL)
		return;
	for (int i = 0; i < slot->tts_tupleDescriptor->natts; i++)
		if (!(slot->tts_isnull[i] = i == scan->rollup->ncolumns))
			slot->tts_values[i] =
				heap_getattr(row, i + 1, scan->rollup->desc, &slot->tts_isnull[i]);
	ExecStoreVirtualTuple(slot);
}

static void
next_total(PendingScan *scan, TupleTableSlot *slot)
{
	Total *total;

	do
		total = resolver_next(scan->resolver);
	while (total != NULL && total->gone);
	if (total == NULL)
		return;
	memcpy(slot->tts_values, total->values, sizeof(Datum) * slot->tts_tupleDescriptor->natts);
	memcpy(slot->tts_isnull, total->nulls, sizeof(bool) * slot->tts_tupleDescriptor->natts);
	ExecStoreVirtualTuple(slot);
}

static TupleTableSlot *
next_row(ForeignScanState *node)
{
	PendingScan *scan = node->fdw_state;
	TupleTableSlot *slot = ExecClearTuple(node->ss.ss_ScanTupleSlot);

	if (!scan->started)
		start_pass(node, scan);
	if (scan->resolver != NULL)
		next_total(scan, slot);
	else if (scan->detached != NULL)
		next_of_detached(scan, slot);
	return slot;
}

static void
end_pass(ForeignScanState *node)
{
	PendingScan *scan = node->fdw_state;

	if (scan == NULL)
		return;
	if (scan->resolver != NULL)
		resolver_end(scan->resolver);
	if (scan->detached != NULL)
	{
		Relation inbox = scan->detached->rs_rd;

		table_endscan(scan->detached);
		table_close(inbox, NoLock);
	}
	scan->started = false;
	scan->resolver = NULL;
	scan->detached = NULL;
	MemoryContextReset(scan->context);
}

FdwRoutine *
pending_routine(void)
{
	FdwRoutine *routine = makeNode(FdwRoutine);

	pending_set_planning(routine);
	routine->BeginForeignScan = begin_scan;
	routine->IterateForeignScan = next_row;
	routine->ReScanForeignScan = end_pass;
	routine->EndForeignScan = end_pass;
	return routine;
}
