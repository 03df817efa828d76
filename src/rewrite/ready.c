/*
 * ready.c
 *    Whether a view's totals can stand in for its tables now, under one snapshot.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_constraint.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "definition/tree.h"
#include "definition/writes.h"
#include "overlay/unmerged.h"
#include "rewrite/ready.h"
#include "slice/slicing.h"
#include "totals/snapshot.h"

/* Whoever changes a view locks it before its parts. */
bool
ready_try_lock(const Candidate *view)
{
	foreach_oid (relid,
				 list_concat_copy(view->chain,
								  sql_query_relations(view->own ? view->published : view->totals)))
		if (!ConditionalLockRelationOid(relid, AccessShareLock))
			return false;
	return view->entry->valid;
}

bool
ready_is_being_written(const Candidate *view, Snapshot snapshot)
{
	foreach_oid (table, view->roots)
		if (writes_are_open(table, ~0, snapshot))
			return true;
	return false;
}

/* With `as_own`, what this transaction has written counts as seen. */
static bool
sees_row(HeapTuple row, Snapshot snapshot, bool as_own)
{
	TransactionId xmin = HeapTupleHeaderGetXmin(row->t_data);

	return TransactionIdIsCurrentTransactionId(xmin) ? as_own : !XidInMVCCSnapshot(xmin, snapshot);
}

/* NOT NULL is checked against the newest rows, even by a transaction that keeps its snapshot. */
static bool
sees_constraints(Oid catalog, Oid index, AttrNumber column, Oid table, Snapshot snapshot)
{
	Relation relation = table_open(catalog, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple row;
	bool sees = true;

	ScanKeyInit(&key, column, BTEqualStrategyNumber, F_OIDEQ, ObjectIdGetDatum(table));
	scan = systable_beginscan(relation, index, true, NULL, 1, &key);
	while (sees && (row = systable_getnext(scan)) != NULL)
		sees = sees_row(row, snapshot,
						!IsolationUsesXactSnapshot() || !(row->t_data->t_infomask & HEAP_UPDATED));
	systable_endscan(scan);
	table_close(relation, AccessShareLock);
	return sees;
}

/*
 * A query goes by the newest partitions and files, whatever its snapshot, and totals do not.
 * And the count of rows stands in for that of a column only if the snapshot shows no NULLs.
 */
static bool
sees_shape_of(Oid table, Snapshot snapshot)
{
	List *members = tree_members_at(table, NULL, NULL);

	foreach_oid (member, members)
	{
		HeapTuple row = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(member));

		if (row == NULL || !sees_row(row, snapshot, true))
			return false;
	}
	return equal(members, tree_members_at(table, snapshot, NULL)) &&
		   sees_constraints(AttributeRelationId, AttributeRelidNumIndexId,
							Anum_pg_attribute_attrelid, table, snapshot) &&
		   sees_constraints(ConstraintRelationId, ConstraintRelidTypidNameIndexId,
							Anum_pg_constraint_conrelid, table, snapshot);
}

typedef struct Inspection
{
	const Candidate *view;
	Snapshot snapshot;
	TupleDesc desc; /* the inbox's */
	bool is_filled;
} Inspection;

static bool
inspect_row(HeapTuple row, void *arg)
{
	Inspection *inspection = arg;
	bool isnull;
	Datum sign = heap_getattr(row, inspection->desc->natts, inspection->desc, &isnull);

	return inspection->is_filled = sign_of(sign, isnull) != SIGN_ALL_STALE;
}

/* A mark has no keys, so asking for few of those spares looking at most rows. */
static void
inspect(void *arg)
{
	Inspection *inspection = arg;
	const Candidate *view = inspection->view;
	NullTest *keyless = makeNode(NullTest);
	const Rollup *rollup;

	if (definition_is_sliced(view->def))
	{
		const Slicing *slicing = slicing_open(view->def->relid);

		snapshot_check_reader(view->def, slicing->rows, inspection->snapshot);
		inspection->desc = slicing->log_desc;
		unmerged_scan(slicing->log, inspection->snapshot, inspect_row, inspection);
		return;
	}
	foreach_oid (relid, view->chain)
	{
		rollup = rollup_open(relid);
		snapshot_check_reader(rollup->def, rollup->rows, inspection->snapshot);
	}
	rollup = rollup_open(view->def->relid);
	inspection->desc = rollup->desc;
	if (rollup->nkeys > 0)
		keyless->arg =
			(Expr *) makeVar(1, 1, rollup->keys[0].type, -1, rollup->keys[0].collation, 0);
	unmerged_search(unmerged_open(rollup->inbox, rollup->nkeys, inspection->snapshot),
					keyless->arg ? list_make1(keyless) : NIL, inspect_row, inspection);
}

static bool
note_row(HeapTuple row, void *found)
{
	*(bool *) found = true;
	return false;
}

bool
ready_has_backlog(const Candidate *view, Snapshot snapshot)
{
	bool found = false;

	for (const Definition *def = view->def; def != NULL && !found; def = definition_upstream(def))
		unmerged_scan(definition_part(def, PART_INBOX), snapshot, note_row, &found);
	return found;
}

bool
ready_is_current(const Candidate *view, Snapshot snapshot)
{
	Inspection inspection = {view, snapshot, .is_filled = true};

	foreach_oid (table, TransactionIdPrecedes(snapshot->xmin, view->horizon) ? view->roots : NIL)
		if (!sees_shape_of(table, snapshot))
			return false;
	return !ready_is_being_written(view, snapshot) && candidate_try(inspect, &inspection) == NULL &&
		   inspection.is_filled;
}
