/*
 * merge.c
 *    Merging and expiry, for live views and state tables alike.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "merge/engine.h"
#include "merge/live.h"

MergeOutcome
merge_step(const Definition *def, MergeStep *step)
{
	return def->kind == KIND_STATE_TABLE ? engine_merge_step(def, step)
										 : live_merge_step(def, step);
}

MergeOutcome
merge_expire_step(const Definition *def, MergeStep *step)
{
	return def->kind == KIND_STATE_TABLE ? engine_expire_step(def, step)
										 : live_expire_step(def, step);
}

int64
merge_backlog(const Definition *def)
{
	Relation inbox = try_table_open(definition_part(def, PART_INBOX), AccessShareLock);
	TupleTableSlot *slot;
	TableScanDesc scan;
	int64 rows = 0;

	if (inbox == NULL)
		return 0;
	slot = table_slot_create(inbox, NULL);
	scan = table_beginscan(inbox, GetActiveSnapshot(), 0, NULL);
	while (table_scan_getnextslot(scan, ForwardScanDirection, slot))
		rows++;
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(slot);
	table_close(inbox, AccessShareLock);
	return rows;
}
