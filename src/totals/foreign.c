/*
 * foreign.c
 *    A live view's foreign tables.
 *
 * PART_PASS is one because only a scan is told whose privileges it is read with.
 * Until it is migrated, a view of format 1 reads the totals of the inbox's groups from
 * PART_PENDING, and their keys from PART_UNMERGED.
 */
#include "postgres.h"

#include "access/table.h"
#include "optimizer/pathnode.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"

#include "base/compat.h"
#include "base/sql.h"
#include "totals/foreign.h"
#include "totals/read.h"

/* It is shorter than a set of keys.  The type has no input, so none can be forged. */
typedef struct Pass
{
	int32 vl_len_;
	Oid owner;
} Pass;

typedef struct PartScan
{
	Part part;
	Oid owner;
	const Rollup *rollup; /* NULL for a pass */
	OverlayScan totals;
	bool started;
	TupleTableSlot *total;
	TupleTableSlot *recomputed;
} PartScan;

bool
foreign_is_pass_of(const struct varlena *value, Oid owner)
{
	return VARSIZE(value) == sizeof(Pass) && ((const Pass *) value)->owner == owner;
}

static void
estimate_size(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	rel->rows = 1;
}

static void
add_paths(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	add_path(rel, compat_foreign_path(root, rel, 1, 0, 0, NIL, rel->lateral_relids, NIL));
}

static ForeignScan *
make_plan(PlannerInfo *root, RelOptInfo *rel, Oid relid, ForeignPath *path, List *tlist,
		  List *clauses, Plan *outer_plan)
{
	return make_foreignscan(tlist, extract_actual_clauses(clauses, false), rel->relid, NIL, NIL,
							NIL, NIL, outer_plan);
}

/* The owner can alter it. */
static bool
has_columns(const PartScan *scan, TupleDesc desc)
{
	bool fits = desc->natts == (scan->part == PART_PENDING ? scan->rollup->ncolumns : 1);

	for (int i = 0; fits && i < desc->natts; i++)
		fits = TupleDescAttr(desc, i)->atttypid ==
			   (scan->part == PART_PENDING ? TupleDescAttr(scan->rollup->desc, i)->atttypid
										   : sql_own_type("key_set"));
	return fits;
}

static void
begin_scan(ForeignScanState *node, int eflags)
{
	PartScan *scan = node->fdw_state = palloc0(sizeof(PartScan));
	Relation table = node->ss.ss_currentRelation;
	EState *estate = node->ss.ps.state;
	const Definition *def;

	if (eflags & EXEC_FLAG_EXPLAIN_ONLY)
		return;

	/* A sharded view has a pass, but no totals here. */
	def = part_whole_name(RelationGetRelationName(table), PART_PASS)
			  ? definition_of_part(RelationGetRelid(table))
			  : NULL;
	if (def == NULL)
		def = (scan->rollup = rollup_open(RelationGetRelid(table)))->def;
	scan->owner = def->owner;
	totals_check_reader(def, table, compat_foreign_scan_user(node));
	scan->part = scan->rollup == NULL											 ? PART_PASS
				 : RelationGetRelid(table) == definition_part(def, PART_PENDING) ? PART_PENDING
																				 : PART_UNMERGED;
	if (!has_columns(scan, RelationGetDescr(table)))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("foreign table \"%s\" has been altered", RelationGetRelationName(table)),
				errhint("Create \"%s\" again.", def->name));
	if (scan->part == PART_PASS)
		return;

	scan->totals =
		(OverlayScan){estate, table_open(scan->rollup->rows, AccessShareLock), def->owner,
					  bms_add_range(NULL, 1, scan->rollup->ncolumns), .may_stop = true};
	scan->total =
		ExecInitExtraTupleSlot(estate, RelationGetDescr(scan->totals.table), &TTSOpsVirtual);
	scan->recomputed =
		ExecInitExtraTupleSlot(estate, RelationGetDescr(scan->totals.table), &TTSOpsMinimalTuple);
	totals_provider.open(&scan->totals);
}

static struct varlena *
only_value(const PartScan *scan)
{
	KeySet keys;

	if (scan->part == PART_PASS)
	{
		Pass *pass = palloc(sizeof(Pass));

		SET_VARSIZE(pass, sizeof(Pass));
		pass->owner = scan->owner;
		return (struct varlena *) pass;
	}
	keys = scan->totals.touched ? *scan->totals.touched
								: *key_set_create(scan->rollup->keys, scan->rollup->nkeys);
	keys.everything = scan->totals.everything;
	return key_set_flatten(&keys, palloc(key_set_flat_size(&keys)));
}

static TupleTableSlot *
next_row(ForeignScanState *node)
{
	MemoryContext old = MemoryContextSwitchTo(node->ss.ps.state->es_query_cxt);
	PartScan *scan = node->fdw_state;
	TupleTableSlot *slot = ExecClearTuple(node->ss.ss_ScanTupleSlot);
	TupleTableSlot *row = NULL;

	if (!scan->started && scan->part != PART_PASS)
		totals_provider.start(&scan->totals);
	if (scan->part != PART_PENDING && !scan->started)
	{
		slot->tts_values[0] = PointerGetDatum(only_value(scan));
		slot->tts_isnull[0] = false;
		ExecStoreVirtualTuple(slot);
	}
	else if (scan->part == PART_PENDING && scan->totals.rows != NULL)
		row = tuplestore_gettupleslot(scan->totals.rows, true, false, scan->recomputed)
				  ? scan->recomputed
				  : NULL;
	else if (scan->part == PART_PENDING &&
			 totals_provider.next(&scan->totals, ExecClearTuple(scan->total)))
		row = ExecStoreVirtualTuple(scan->total);
	scan->started = true;
	MemoryContextSwitchTo(old);

	for (int i = 0; row != NULL && i < slot->tts_tupleDescriptor->natts; i++)
		slot->tts_values[i] = slot_getattr(row, i + 1, &slot->tts_isnull[i]);
	return row ? ExecStoreVirtualTuple(slot) : slot;
}

static void
end_pass(ForeignScanState *node)
{
	PartScan *scan = node->fdw_state;

	if (scan->started && scan->part != PART_PASS)
		totals_provider.finish(&scan->totals);
	if (scan->totals.rows != NULL)
		tuplestore_end(scan->totals.rows);
	scan->totals.rows = NULL;
	scan->totals.touched = NULL;
	scan->started = false;
}

static void
end_scan(ForeignScanState *node)
{
	PartScan *scan = node->fdw_state;

	end_pass(node);
	if (scan->totals.table != NULL)
		table_close(scan->totals.table, NoLock);
}

FdwRoutine *
foreign_routine(void)
{
	FdwRoutine *routine = makeNode(FdwRoutine);

	routine->GetForeignRelSize = estimate_size;
	routine->GetForeignPaths = add_paths;
	routine->GetForeignPlan = make_plan;
	routine->BeginForeignScan = begin_scan;
	routine->IterateForeignScan = next_row;
	routine->ReScanForeignScan = end_pass;
	routine->EndForeignScan = end_scan;
	return routine;
}
