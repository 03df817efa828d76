/*
 * key_scan.c
 *    Finding a key's rows in a table.
 *
 * A scan allocates on first use what it keeps to its end, so it has its own memory current.
 */
#include "postgres.h"

#include "overlay/key_scan.h"

#include "access/genam.h"
#include "access/stratnum.h"
#include "access/table.h"
#include "access/tableam.h"
#include "utils/lsyscache.h"

#include "base/compat.h"

struct KeyScan
{
	MemoryContext context;
	Relation table;
	TupleTableSlot *row;
	TableScanDesc all_rows;
	IndexScanDesc by_index;
	int nkeys;
	ScanKeyData keys[FLEXIBLE_ARRAY_MEMBER];
};

KeyScan *
key_scan_begin(Oid table, Oid index_oid, int nkeys, Snapshot snapshot)
{
	KeyScan *scan = palloc(offsetof(KeyScan, keys) + sizeof(ScanKeyData) * nkeys);
	Relation index = nkeys > 0 ? index_open(index_oid, AccessShareLock) : NULL;

	*scan = (KeyScan){CurrentMemoryContext, table_open(table, AccessShareLock), .nkeys = nkeys};
	scan->row = table_slot_create(scan->table, NULL);
	if (index == NULL)
		scan->all_rows = table_beginscan(scan->table, snapshot, 0, NULL);
	else
		scan->by_index = compat_index_beginscan(scan->table, index, snapshot, nkeys);
	for (int i = 0; index != NULL && i < nkeys; i++)
	{
		Oid equals = get_opfamily_member(index->rd_opfamily[i], index->rd_opcintype[i],
										 index->rd_opcintype[i], BTEqualStrategyNumber);

		ScanKeyEntryInitialize(&scan->keys[i], 0, i + 1, BTEqualStrategyNumber, InvalidOid,
							   index->rd_indcollation[i], get_opcode(equals), (Datum) 0);
	}
	return scan;
}

void
key_scan_seek(KeyScan *scan, const Datum *values, const bool *nulls)
{
	MemoryContext old = MemoryContextSwitchTo(scan->context);

	for (int i = 0; i < scan->nkeys; i++)
	{
		scan->keys[i].sk_flags = nulls[i] ? SK_ISNULL | SK_SEARCHNULL : 0;
		scan->keys[i].sk_argument = values[i];
	}
	if (scan->by_index != NULL)
		index_rescan(scan->by_index, scan->keys, scan->nkeys, NULL, 0);
	else
		table_rescan(scan->all_rows, NULL);
	MemoryContextSwitchTo(old);
}

TupleTableSlot *
key_scan_next(KeyScan *scan)
{
	MemoryContext old = MemoryContextSwitchTo(scan->context);
	bool found = scan->by_index
					 ? index_getnext_slot(scan->by_index, ForwardScanDirection, scan->row)
					 : table_scan_getnextslot(scan->all_rows, ForwardScanDirection, scan->row);

	MemoryContextSwitchTo(old);
	return found ? scan->row : NULL;
}

TupleTableSlot *
key_scan_fetch(KeyScan *scan, ItemPointer address)
{
	Snapshot snapshot = scan->by_index ? scan->by_index->xs_snapshot : scan->all_rows->rs_snapshot;

	return ItemPointerIsValid(address) &&
				   table_tuple_fetch_row_version(scan->table, address, snapshot, scan->row)
			   ? scan->row
			   : NULL;
}

void
key_scan_end(KeyScan *scan)
{
	ExecDropSingleTupleTableSlot(scan->row);
	if (scan->by_index != NULL)
	{
		Relation index = scan->by_index->indexRelation;

		index_endscan(scan->by_index);
		index_close(index, NoLock);
	}
	else
		table_endscan(scan->all_rows);
	table_close(scan->table, NoLock);
}
