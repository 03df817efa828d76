/*
 * exchange.c
 *    Giving a table the files of a transient one, indexes included.
 *
 * Core's finish_heap_swap() does this for the heap, but then rebuilds the
 * indexes while it holds the lock.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/relation.h"
#include "access/table.h"
#include "access/toast_internals.h"
#include "access/visibilitymap.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/indexing.h"
#include "catalog/objectaccess.h"
#include "commands/tablecmds.h"
#include "storage/bufmgr.h"
#include "storage/predicate.h"
#include "utils/rel.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "view/exchange.h"

#define SWAP(type, a, b)                                                                           \
	do                                                                                             \
	{                                                                                              \
		type saved = (a);                                                                          \
                                                                                                   \
		(a) = (b);                                                                                 \
		(b) = saved;                                                                               \
	} while (0)

static Oid
toast_table_of(Oid heapid)
{
	Relation heap = table_open(heapid, NoLock);
	Oid toastid = heap->rd_rel->reltoastrelid;

	table_close(heap, NoLock);
	return toastid;
}

List *
exchange_relations(Oid heapid)
{
	Relation heap = table_open(heapid, AccessShareLock);
	List *relids = lcons_oid(heapid, RelationGetIndexList(heap));

	if (OidIsValid(heap->rd_rel->reltoastrelid))
		relids = list_concat(relids, exchange_relations(heap->rd_rel->reltoastrelid));
	table_close(heap, NoLock);
	return relids;
}

static HeapTuple
class_tuple(Oid relid)
{
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));

	if (!HeapTupleIsValid(tuple))
		elog(ERROR, "cache lookup failed for relation %u", relid);
	return tuple;
}

/* What the planner is to believe of the new file. */
static void
set_size(Form_pg_class class, Relation new, int64 heap_rows)
{
	BlockNumber all_visible = 0;

	if (class->relkind == RELKIND_RELATION)
		visibilitymap_count(new, &all_visible, NULL);
	class->relpages = (int32) RelationGetNumberOfBlocks(new);
	class->reltuples =
		class->relkind == RELKIND_INDEX ? new->rd_rel->reltuples : (float4) heap_rows;
	compat_set_frozen_pages(class, all_visible);
}

/* Both are tables, or both indexes, in one tablespace and of one persistence. */
static void
exchange_file(Oid oldid, Oid newid, int64 heap_rows)
{
	Relation catalog = table_open(RelationRelationId, RowExclusiveLock);
	Relation old = relation_open(oldid, NoLock);
	Relation new = relation_open(newid, NoLock);
	HeapTuple old_tuple = class_tuple(oldid);
	HeapTuple new_tuple = class_tuple(newid);
	Form_pg_class kept = (Form_pg_class) GETSTRUCT(old_tuple);
	Form_pg_class transient = (Form_pg_class) GETSTRUCT(new_tuple);

	/* Locks of serializable readers on pages and rows of the old file would mean nothing. */
	TransferPredicateLocksToHeapRelation(old);

	SWAP(Oid, kept->relfilenode, transient->relfilenode);
	SWAP(Oid, kept->reltablespace, transient->reltablespace);
	SWAP(Oid, kept->reltoastrelid, transient->reltoastrelid);
	SWAP(TransactionId, kept->relfrozenxid, transient->relfrozenxid);
	SWAP(MultiXactId, kept->relminmxid, transient->relminmxid);
	set_size(kept, new, heap_rows);
	compat_exchange_file_ages(old, new);

	CatalogTupleUpdate(catalog, &old_tuple->t_self, old_tuple);
	CatalogTupleUpdate(catalog, &new_tuple->t_self, new_tuple);
	InvokeObjectPostAlterHookArg(RelationRelationId, oldid, 0, InvalidOid, true);

	/* Both change files at the next command, and neither may keep the other's open. */
	RelationCloseSmgr(old);
	RelationCloseSmgr(new);
	relation_close(old, NoLock);
	relation_close(new, NoLock);
	table_close(catalog, RowExclusiveLock);
}

/* TOAST tables change hands whole, since the pointers to them hold their OIDs. */
static void
adopt_toast_table(Oid heapid)
{
	ObjectAddress heap;
	ObjectAddress toast;

	ObjectAddressSet(heap, RelationRelationId, heapid);
	ObjectAddressSet(toast, RelationRelationId, toast_table_of(heapid));
	if (!OidIsValid(toast.objectId))
		return;
	deleteDependencyRecordsForClass(RelationRelationId, toast.objectId, RelationRelationId,
									DEPENDENCY_INTERNAL);
	recordDependencyOn(&toast, &heap, DEPENDENCY_INTERNAL);
}

static void
rename_toast_table(Oid heapid)
{
	Oid toastid = toast_table_of(heapid);

	if (!OidIsValid(toastid))
		return;
	RenameRelationInternal(toast_get_valid_index(toastid, AccessExclusiveLock),
						   psprintf("pg_toast_%u_index", heapid), true, true);
	RenameRelationInternal(toastid, psprintf("pg_toast_%u", heapid), true, false);
	CommandCounterIncrement();
	ResetRelRewrite(toastid);
}

void
exchange_files(const Exchange *exchange)
{
	ObjectAddress transient;
	ListCell *old;
	ListCell *new;

	exchange_file(exchange->old_heap, exchange->new_heap, exchange->rows);
	forboth (old, exchange->old_indexes, new, exchange->new_indexes)
		exchange_file(lfirst_oid(old), lfirst_oid(new), exchange->rows);
	CommandCounterIncrement();

	adopt_toast_table(exchange->old_heap);
	adopt_toast_table(exchange->new_heap);
	CommandCounterIncrement();

	ObjectAddressSet(transient, RelationRelationId, exchange->new_heap);
	performDeletion(&transient, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
	rename_toast_table(exchange->old_heap);
	CommandCounterIncrement();
}
