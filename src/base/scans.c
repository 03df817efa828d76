/*
 * scans.c
 *    Finding where a started plan reads tables.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"

#include "base/scans.h"

static bool
collect_scans(PlanState *node, void *arg)
{
	List **scans = arg;

	switch (nodeTag(node))
	{
		case T_SeqScanState:
		case T_SampleScanState:
		case T_IndexScanState:
		case T_IndexOnlyScanState:
		case T_BitmapHeapScanState:
		case T_TidScanState:
		case T_TidRangeScanState:
		case T_ForeignScanState:
			*scans = list_append_unique_ptr(*scans, node);
			break;
		default:
			break;
	}
	return planstate_tree_walker(node, collect_scans, arg);
}

List *
scans_in(PlanState *top)
{
	List *scans = NIL;

	collect_scans(top, &scans);
	return scans;
}

List *
scans_conditions(ScanState *scan)
{
	Plan *plan = scan->ps.plan;

	if (IsA(plan, IndexScan))
		return list_concat_copy(plan->qual, ((IndexScan *) plan)->indexqualorig);
	if (IsA(plan, IndexOnlyScan))
		return list_concat_copy(plan->qual, ((IndexOnlyScan *) plan)->indexqual);
	if (IsA(plan, BitmapHeapScan))
		return list_concat_copy(plan->qual, ((BitmapHeapScan *) plan)->bitmapqualorig);
	if (IsA(plan, ForeignScan))
		return list_concat_copy(plan->qual, ((ForeignScan *) plan)->fdw_recheck_quals);
	return plan->qual;
}
