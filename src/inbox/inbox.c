/*
 * inbox.c
 *    Counting what waits in an inbox.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "definition/definition.h"
#include "definition/history.h"
#include "definition/part.h"
#include "inbox/inbox.h"
#include "inbox/sign.h"

/* A live view's inbox has the sign as its last column. */
static bool
has_sign(TupleTableSlot *slot, Sign sign)
{
	int last = slot->tts_tupleDescriptor->natts;
	bool isnull;

	return last > 0 && TupleDescAttr(slot->tts_tupleDescriptor, last - 1)->atttypid == INT2OID &&
		   DatumGetInt16(slot_getattr(slot, last, &isnull)) == sign && !isnull;
}

static int64
count_inbox(const Definition *def, bool only_fills, bool with_groups)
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
		rows += only_fills
					? has_sign(slot, SIGN_ALL_STALE) || (with_groups && has_sign(slot, SIGN_STALE))
					: def->kind != KIND_LIVE || !has_sign(slot, SIGN_CLOCK);
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(slot);
	table_close(inbox, AccessShareLock);
	return rows;
}

int64
inbox_count(const Definition *def)
{
	return count_inbox(def, false, false);
}

int64
inbox_count_fills(const Definition *def)
{
	return def->kind == KIND_LIVE ? count_inbox(def, true, history_is_held(def)) : 0;
}

bool
inbox_has_whole_fill(const Definition *def)
{
	return count_inbox(def, true, false) > 0;
}
