/*
 * tree.c
 *    A source's tree of partitions or inheritance children.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "storage/bufmgr.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "definition/tree.h"

bool
tree_stands_alone(Oid relid)
{
	return get_rel_relispartition(relid) && OidIsValid(get_trigger_oid(relid, ALONE_TRIGGER, true));
}

/* Core has this for partitions only. */
List *
tree_parents(Oid relid)
{
	Relation inherits = table_open(InheritsRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;
	List *parents = NIL;

	ScanKeyInit(&key, Anum_pg_inherits_inhrelid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(relid));
	scan = systable_beginscan(inherits, InheritsRelidSeqnoIndexId, true, NULL, 1, &key);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
		parents = lappend_oid(parents, ((Form_pg_inherits) GETSTRUCT(tuple))->inhparent);
	systable_endscan(scan);
	table_close(inherits, AccessShareLock);
	return parents != NIL && tree_stands_alone(relid) ? NIL : parents;
}

List *
tree_path(Oid relid)
{
	List *path = list_make1_oid(relid);
	List *parents;

	while ((parents = tree_parents(llast_oid(path))) != NIL)
		path = lappend_oid(path, linitial_oid(parents));
	return path;
}

Oid
tree_root(Oid relid)
{
	return llast_oid(tree_path(relid));
}

List *
tree_overlapping(Oid relid)
{
	List *tables = find_all_inheritors(relid, NoLock, NULL);

	return get_rel_relispartition(relid) ? list_concat(tables, get_partition_ancestors(relid))
										 : tables;
}

bool
tree_is_leaving(Oid relid)
{
	return get_rel_relispartition(relid) && tree_parents(relid) != NIL &&
		   PartitionHasPendingDetach(relid);
}

bool
tree_is_empty(Oid top)
{
	bool empty = true;

	LockRelationOid(top, AccessShareLock);

	foreach_oid (member, find_all_inheritors(top, AccessShareLock, NULL))
	{
		Relation rel = relation_open(member, NoLock);

		if (RELKIND_HAS_STORAGE(rel->rd_rel->relkind) && RelationGetNumberOfBlocks(rel) > 0)
			empty = false;
		relation_close(rel, NoLock);
	}
	return empty;
}

/* A statement that is still running has changed rows, and queues its triggers only at its end. */
static bool
is_being_written(Oid relid)
{
	LOCKTAG tag;
	Relation rel;
	bool in_use;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, relid);
	if (!LockHeldByMe(&tag, RowExclusiveLock, false) ||
		(rel = try_relation_open(relid, NoLock)) == NULL)
		return false;
	in_use = rel->rd_refcnt > 1;
	relation_close(rel, NoLock);
	return in_use;
}

/*
 * Our triggers are never deferred.  Once a statement has closed the table, they
 * can be pending only if a foreign key's action wrote it, which is a trigger's
 * doing.  So outside triggers, any pending event is some deferred constraint's.
 */
void
tree_refuse_pending_triggers(Oid root)
{
	bool in_trigger = DatumGetInt32(OidFunctionCall0(F_PG_TRIGGER_DEPTH)) > 0;

	if (!TransactionIdIsValid(GetTopTransactionIdIfAny()))
		return;
	foreach_oid (member, find_all_inheritors(root, NoLock, NULL))
		if (is_being_written(member) || (in_trigger && AfterTriggerPendingOnRel(member)))
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("cannot recompute from table \"%s\" because it has pending trigger events",
					   get_rel_name(member)),
				errhint("Do this in a statement of its own, and not in a trigger."));
}

/* A statement that names its parent fires no trigger of ours until the end. */
bool
tree_has_rows_in_flight(Oid relid)
{
	return tree_stands_alone(relid) && is_being_written(relid) && AfterTriggerPendingOnRel(relid);
}

bool
tree_has_rows(Oid top, Snapshot snapshot)
{
	bool found = false;

	foreach_oid (member, OidIsValid(top) ? find_all_inheritors(top, AccessShareLock, NULL) : NIL)
	{
		Relation table = table_open(member, AccessShareLock);

		if (!found && table->rd_rel->relkind == RELKIND_RELATION)
		{
			TableScanDesc scan = table_beginscan(table, snapshot, 0, NULL);
			TupleTableSlot *slot = table_slot_create(table, NULL);

			found = table_scan_getnextslot(scan, ForwardScanDirection, slot);
			ExecDropSingleTupleTableSlot(slot);
			table_endscan(scan);
		}
		table_close(table, NoLock);
	}
	return found;
}

List *
tree_members_at(Oid top, Snapshot snapshot, bool *leaving)
{
	Relation catalog = table_open(InheritsRelationId, AccessShareLock);
	List *tables = list_make1_oid(top);

	snapshot = RegisterSnapshot(snapshot ? snapshot : GetCatalogSnapshot(InheritsRelationId));
	for (int i = 0; i < list_length(tables); i++)
	{
		ScanKeyData key;
		SysScanDesc scan;
		HeapTuple tuple;

		ScanKeyInit(&key, Anum_pg_inherits_inhparent, BTEqualStrategyNumber, F_OIDEQ,
					ObjectIdGetDatum(list_nth_oid(tables, i)));
		scan = systable_beginscan(catalog, InheritsParentIndexId, true, snapshot, 1, &key);
		while (HeapTupleIsValid(tuple = systable_getnext(scan)))
		{
			Form_pg_inherits link = (Form_pg_inherits) GETSTRUCT(tuple);

			tables = lappend_oid(tables, link->inhrelid);
			if (leaving != NULL && link->inhdetachpending)
				*leaving = true;
		}
		systable_endscan(scan);
	}
	UnregisterSnapshot(snapshot);
	table_close(catalog, AccessShareLock);
	return tables;
}
