/*
 * orphans.c
 *    Removing the files of a swap that a crash cut short.
 *
 * Core forgets the files of a transaction that crashes, and ours are as large
 * as the target.  So each gets a row in matview_ch_run.swap_files.  The row is
 * inserted frozen, which no abort undoes, and at once deleted in the ordinary
 * way: it is left exactly if the transaction does not commit.  Being in the
 * WAL, it is also there on a standby that takes over.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/relation.h"
#include "access/xact.h"
#include "access/xlog.h"
#include "catalog/pg_tablespace.h"
#include "miscadmin.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"
#include "utils/relmapper.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "definition/own_table.h"
#include "refreshable/orphans.h"

enum
{
	COLUMN_SYSTEM,
	COLUMN_TABLESPACE,
	COLUMN_FILENODE,
	NUM_COLUMNS,
};

static Relation
open_list(void)
{
	return own_table_open("swap_files", NUM_COLUMNS, RowExclusiveLock);
}

static void
watch(Relation list, Oid relid)
{
	Relation rel = relation_open(relid, AccessShareLock);
	Oid tablespace = rel->rd_rel->reltablespace;
	Datum values[NUM_COLUMNS] = {
		[COLUMN_SYSTEM] = Int64GetDatum((int64) GetSystemIdentifier()),
		[COLUMN_TABLESPACE] =
			ObjectIdGetDatum(OidIsValid(tablespace) ? tablespace : MyDatabaseTableSpace),
		[COLUMN_FILENODE] = ObjectIdGetDatum(rel->rd_rel->relfilenode),
	};
	bool nulls[NUM_COLUMNS] = {0};
	HeapTuple row = heap_form_tuple(RelationGetDescr(list), values, nulls);

	heap_insert(list, row, GetCurrentCommandId(true), HEAP_INSERT_FROZEN, NULL);
	simple_heap_delete(list, &row->t_self);
	relation_close(rel, NoLock);
}

void
orphans_watch(List *relids)
{
	Relation list = open_list();

	foreach_oid (relid, relids)
		watch(list, relid);
	table_close(list, NoLock);

	/* Before anything is written to the files. */
	XLogFlush(XactLastRecEnd);
}

/* By any relation, committed or not.  That includes a swap that is still running. */
static bool
is_in_use(Oid tablespace, Oid filenode)
{
	Relation catalog = table_open(RelationRelationId, AccessShareLock);
	SnapshotData dirty;
	ScanKeyData keys[2];
	SysScanDesc scan;
	bool found;

	InitDirtySnapshot(dirty);
	ScanKeyInit(&keys[0], Anum_pg_class_reltablespace, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(tablespace == MyDatabaseTableSpace ? InvalidOid : tablespace));
	ScanKeyInit(&keys[1], Anum_pg_class_relfilenode, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(filenode));
	scan = systable_beginscan(catalog, ClassTblspcRelfilenodeIndexId, true, &dirty, 2, keys);
	found = HeapTupleIsValid(systable_getnext(scan));
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return found || tablespace == GLOBALTABLESPACE_OID ||
		   OidIsValid(RelationMapFilenumberToOid(filenode, false));
}

/* False if another transaction has deleted the row, or is doing so. */
static bool
claim(Relation list, HeapTuple row)
{
	TM_FailureData failure;

	return heap_delete(list, &row->t_self, GetCurrentCommandId(true), InvalidSnapshot, false,
					   &failure, false) == TM_Ok;
}

static void
remove_file(Relation list, HeapTuple row)
{
	Datum values[NUM_COLUMNS];
	bool nulls[NUM_COLUMNS];
	Oid tablespace;
	Oid filenode;

	heap_deform_tuple(row, RelationGetDescr(list), values, nulls);
	tablespace = DatumGetObjectId(values[COLUMN_TABLESPACE]);
	filenode = DatumGetObjectId(values[COLUMN_FILENODE]);

	/* An upgrade or a subscription can bring rows about another cluster's files. */
	if ((uint64) DatumGetInt64(values[COLUMN_SYSTEM]) != GetSystemIdentifier())
		(void) claim(list, row);
	else if (!is_in_use(tablespace, filenode) && claim(list, row))
		compat_drop_file_at_commit(tablespace, filenode);
}

void
orphans_remove(void)
{
	Relation list = open_list();
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	SysScanDesc scan = systable_beginscan(list, InvalidOid, false, snapshot, 0, NULL);
	HeapTuple row;

	while (HeapTupleIsValid(row = systable_getnext(scan)))
		remove_file(list, row);
	systable_endscan(scan);
	UnregisterSnapshot(snapshot);
	table_close(list, NoLock);
}
