/*
 * rollup.c
 *    A live view's storage, and how each of its columns merges.
 *
 * All of it follows from the block's query.  The view's owner can alter that and
 * the tables, so nothing is taken on trust that could crash the server.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/genam.h"
#include "access/heapam.h"
#include "access/relation.h"
#include "access/xlog.h"
#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_relation.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "base/compat.h"
#include "base/sql.h"
#include "catalog/history.h"
#include "merge/key_set.h"
#include "merge/rollup.h"
#include "plan/bucket.h"
#include "plan/stability.h"
#include "plan/template.h"
#include "state/state.h"

/* A little under a B-tree's limit of a third of a page. */
#define MAX_KEY_BYTES (BLCKSZ / 3 - 128)

static const struct
{
	Oid type;
	Oid add;
	Oid subtract;
} additive_types[] = {
	{INT8OID, F_INT8PL, F_INT8MI},
	{FLOAT8OID, F_FLOAT8PL, F_FLOAT8MI},
	{NUMERICOID, F_NUMERIC_ADD, F_NUMERIC_SUB},
	{INTERVALOID, F_INTERVAL_PL, F_INTERVAL_MI},
	{MONEYOID, F_CASH_PL, F_CASH_MI},
};

static void
require(bool condition, const Rollup *rollup)
{
	if (!condition)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("the internal objects of live view \"%s\" have been altered", rollup->def->name),
			errhint("Drop the view and create it again."));
}

/* Core's would raise an error on overflow, and go on doing so after the cause is deleted. */
static Datum
add_floats(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(PG_GETARG_FLOAT8(0) + PG_GETARG_FLOAT8(1));
}

static Datum
subtract_floats(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(PG_GETARG_FLOAT8(0) - PG_GETARG_FLOAT8(1));
}

static void
prepare_addition(Rollup *rollup, Measure *measure, const StoredColumn *column)
{
	Oid type = exprType(column->expr);
	size_t i = 0;

	while (i < lengthof(additive_types) && additive_types[i].type != type)
		i++;
	require(i < lengthof(additive_types) && (column->kind == STORED_SUM || type == INT8OID),
			rollup);
	accumulator_init_fold(&measure->merge, additive_types[i].add, type, InvalidOid,
						  &rollup->memory);
	fmgr_info(additive_types[i].subtract, &measure->undo);
	if (type == FLOAT8OID)
	{
		measure->merge.transition->flinfo->fn_addr = add_floats;
		measure->undo.fn_addr = subtract_floats;
	}

	if (column->kind != STORED_SUM)
		return;
	measure->count = stored_column_find(rollup->columns, STORED_COUNT, column->number);
	measure->peak = stored_column_find(rollup->columns, STORED_PEAK, column->number);
	require(measure->count >= 0 && (measure->peak >= 0) == (type == FLOAT8OID), rollup);
}

static void
prepare_fold(Rollup *rollup, Measure *measure, const StoredColumn *column)
{
	Aggref *aggref = (Aggref *) column->expr;
	Form_pg_aggregate aggregate;

	require(IsA(aggref, Aggref), rollup);
	aggregate = accumulator_catalog_row(aggref->aggfnoid);
	require(OidIsValid(aggregate->aggcombinefn) && !OidIsValid(aggregate->aggfinalfn), rollup);
	accumulator_init_fold(&measure->merge, aggregate->aggcombinefn, aggref->aggtype,
						  aggref->inputcollid, &rollup->memory);
	rollup->merges_with_user_code |= !stability_is_fixed(aggregate->aggcombinefn);

	if (column->kind != STORED_MIN && column->kind != STORED_MAX)
		return;
	require(OidIsValid(aggregate->aggsortop) && aggregate->aggtransfn == aggregate->aggcombinefn,
			rollup);
	fmgr_info(get_opcode(aggregate->aggsortop), &measure->undo);
	rollup->merges_with_user_code |= !stability_is_fixed(measure->undo.fn_oid);
}

static void
prepare_measure(Rollup *rollup, Measure *measure, const StoredColumn *column)
{
	Oid type = exprType(column->expr);

	measure->kind = column->kind;
	if (column->kind <= STORED_SUM)
		prepare_addition(rollup, measure, column);
	else if (column->kind == STORED_STATE)
	{
		Node *state = (Node *) makeNullConst(type, -1, exprCollation(column->expr));

		require(state_is_type(type), rollup);
		accumulator_init(
			&measure->merge,
			(Aggref *) template_expand("matview_ch.merge_states($1)", list_make1(state), NULL),
			&rollup->memory);
	}
	else
	{
		require(column->kind != STORED_PEAK || type == FLOAT8OID, rollup);
		prepare_fold(rollup, measure, column);
	}
}

static void
prepare_measures(Rollup *rollup)
{
	ListCell *cell;

	rollup->columns = stored_columns_of(rollup->block);
	require(stored_column_find(rollup->columns, STORED_ROWS, 0) == rollup->nkeys, rollup);
	rollup->measures = palloc0(sizeof(Measure) * rollup->ncolumns);
	accumulator_memory_init(&rollup->memory);

	foreach (cell, rollup->columns)
	{
		StoredColumn *column = lfirst(cell);
		int i = foreach_current_index(cell);

		require((column->kind == STORED_KEY) == (i < rollup->nkeys), rollup);
		if (column->kind != STORED_KEY)
			prepare_measure(rollup, &rollup->measures[i], column);
	}
}

static void
prepare_keys(Rollup *rollup)
{
	require(rollup->nkeys >= 0 && rollup->nkeys <= INDEX_MAX_KEYS, rollup);
	rollup->keys = palloc(sizeof(KeyColumn) * rollup->nkeys);
	rollup->hashes_keys = true;
	for (int i = 0; i < rollup->nkeys; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(rollup->desc, i);
		KeyColumn *key = &rollup->keys[i];

		require(key_column_init(key, attribute->atttypid, attribute->attcollation), rollup);
		rollup->hashes_keys &= key->by_image || key->hash != NULL;
	}
}

static Oid
find_key_index(const Rollup *rollup, Relation rows)
{
	ListCell *cell;

	foreach (cell, RelationGetIndexList(rows))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);
		bool fits = index->rd_rel->relam == BTREE_AM_OID && index->rd_index->indisunique &&
					index->rd_index->indisvalid && index->rd_index->indnatts == rollup->nkeys &&
					RelationGetIndexPredicate(index) == NIL;

		for (int i = 0; fits && i < rollup->nkeys; i++)
			fits = index->rd_index->indkey.values[i] == i + 1;
		index_close(index, AccessShareLock);
		if (fits)
			return lfirst_oid(cell);
	}
	return InvalidOid;
}

static Relation
open_part(Rollup *rollup, Oid relid, char relkind)
{
	Relation rel;

	require(OidIsValid(relid), rollup);
	cache_watch(rollup->entry, relid);
	rel = relation_open(relid, AccessShareLock);
	require(rel->rd_rel->relkind == relkind, rollup);
	return rel;
}

/* It must start with the columns of `stored`, and end with one of type `last`, if that is valid. */
static void
require_columns(const Rollup *rollup, Relation rel, TupleDesc stored, Oid last)
{
	TupleDesc desc = RelationGetDescr(rel);

	require(desc->natts == stored->natts + OidIsValid(last), rollup);
	for (int i = 0; i < desc->natts; i++)
		require(TupleDescAttr(desc, i)->atttypid ==
					(i < stored->natts ? TupleDescAttr(stored, i)->atttypid : last),
				rollup);
}

/* A detached view has no block, but is still read through these. */
static void
prepare_reading(Rollup *rollup)
{
	Relation pending = open_part(rollup, rollup->pending, RELKIND_FOREIGN_TABLE);
	Relation inbox = open_part(rollup, rollup->inbox, RELKIND_RELATION);

	require_columns(rollup, inbox, RelationGetDescr(pending), INT2OID);
	require(inbox->rd_tableam == GetHeapamTableAmRoutine(), rollup);
	rollup->desc = CreateTupleDescCopy(RelationGetDescr(inbox));
	rollup->ncolumns = rollup->desc->natts - 1;
	rollup->nkeys =
		attnameAttNum(pending, stored_column_name(&(StoredColumn){STORED_ROWS}), false) - 1;
	rollup_close_inbox(inbox);
	relation_close(pending, NoLock);
	prepare_keys(rollup);

	if (rollup->nkeys > 0)
	{
		Relation unmerged = open_part(rollup, rollup->unmerged, RELKIND_FOREIGN_TABLE);

		require_columns(rollup, unmerged, CreateTemplateTupleDesc(0), key_set_type());
		relation_close(unmerged, NoLock);
	}
}

static void
prepare_merging(Rollup *rollup)
{
	TupleDesc stored = ExecTypeFromTL(rollup->block->targetList);
	Relation rows = open_part(rollup, rollup->rows, RELKIND_RELATION);
	Relation inbox = relation_open(rollup->inbox, AccessShareLock);

	require_columns(rollup, rows, stored, INT2ARRAYOID);
	require_columns(rollup, inbox, stored, INT2OID);
	rollup->index = find_key_index(rollup, rows);
	rollup_close_inbox(inbox);
	relation_close(rows, NoLock);
	rollup->holds_history = history_is_held(rollup->def);
	prepare_measures(rollup);
}

static void *
build_rollup(CacheEntry *entry, Oid relid)
{
	Rollup *rollup = palloc0(sizeof(Rollup));
	Definition *def = get_rel_relkind(relid) == RELKIND_FOREIGN_TABLE ? definition_of_part(relid)
																	  : definition_find(relid);

	if (def == NULL || def->kind != KIND_LIVE)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("\"%s\" does not belong to a complete live view", get_rel_name(relid)),
				errhint("If a restore is under way, wait for its post-data section."));
	cache_watch(entry, def->relid);
	cache_watch(entry, def->defid);
	cache_watch(entry, def->source);
	cache_watch(entry, definition_part(def, PART_BLOCK));

	*rollup = (Rollup){entry,
					   def,
					   definition_part(def, PART_ROWS),
					   definition_part(def, PART_INBOX),
					   definition_part(def, PART_PENDING),
					   definition_part(def, PART_UNMERGED)};
	rollup->filtered = OidIsValid(definition_part(def, PART_ROW_FILTER));
	prepare_reading(rollup);
	rollup->block = sql_view_query(definition_part(def, PART_BLOCK));
	if (rollup->block != NULL)
	{
		compat_flatten_group_exprs(rollup->block);
		prepare_merging(rollup);
	}
	return rollup;
}

Rollup *
rollup_open(Oid relid)
{
	return cache_lookup(build_rollup, relid)->value;
}

/* Without a slot, since every read pays for each row. */
void
rollup_scan_inbox(const Rollup *rollup, Snapshot snapshot, InboxVisitor visit, void *arg)
{
	Relation inbox = table_open(rollup->inbox, AccessShareLock);
	TableScanDesc scan = table_beginscan(inbox, snapshot, 0, NULL);
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "matview_ch row", ALLOCSET_DEFAULT_SIZES);
	MemoryContext old = CurrentMemoryContext;
	bool more = true;
	HeapTuple row;

	while (more && (row = heap_getnext(scan, ForwardScanDirection)) != NULL)
	{
		MemoryContextSwitchTo(scratch);
		more = visit(row, arg);
		MemoryContextSwitchTo(old);
		MemoryContextReset(scratch);
	}
	MemoryContextDelete(scratch);
	table_endscan(scan);
	rollup_close_inbox(inbox);
}

/*
 * A standby cancels whoever holds this lock when it replays a shrink.  That takes
 * only empty pages, and TRUNCATE is kept out by the lock on the merged rows.
 */
void
rollup_close_inbox(Relation inbox)
{
	table_close(inbox, RecoveryInProgress() ? AccessShareLock : NoLock);
}

TupleTableSlot *
rollup_fill_slot(const Rollup *rollup, TupleTableSlot *slot, const Datum *values, const bool *nulls,
				 NullableDatum last)
{
	ExecClearTuple(slot);
	memcpy(slot->tts_values, values, sizeof(Datum) * rollup->ncolumns);
	memcpy(slot->tts_isnull, nulls, sizeof(bool) * rollup->ncolumns);
	slot->tts_values[rollup->ncolumns] = last.value;
	slot->tts_isnull[rollup->ncolumns] = last.isnull;
	return ExecStoreVirtualTuple(slot);
}

bool
rollup_key_is_oversize(const Rollup *rollup, const Datum *values, const bool *nulls)
{
	Size size = 0;

	for (int i = 0; i < rollup->nkeys; i++)
		if (!nulls[i])
			size += MAXALIGN(rollup->keys[i].length == -1 ? toast_raw_datum_size(values[i])
														  : (Size) rollup->keys[i].length);
	return size > MAX_KEY_BYTES;
}

static Node *
key_expression(Node *node, void *rollup)
{
	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, key_expression, rollup);
	return copyObject(
		((StoredColumn *) list_nth(((Rollup *) rollup)->columns, ((Var *) node)->varattno - 1))
			->expr);
}

Query *
rollup_block_where(const Rollup *rollup, Node *condition)
{
	Query *block = copyObject(rollup->block);

	if (condition == NULL)
		return block;
	condition = key_expression(condition, unconstify(Rollup *, rollup));
	block->jointree->quals =
		make_and_qual(block->jointree->quals,
					  (Node *) make_ands_explicit(lappend(bucket_narrow(condition), condition)));
	return block;
}

char *
rollup_untouched_sql(const Definition *def, List *columns, const char *alias)
{
	int nkeys = stored_column_find(columns, STORED_ROWS, 0);

	if (nkeys == 0)
		return psprintf("NOT EXISTS (SELECT FROM %s)", definition_part_sql(def, PART_INBOX));
	return psprintf("NOT matview_ch.has_unmerged((SELECT keys FROM %s), %s)",
					definition_part_sql(def, PART_UNMERGED),
					stored_column_list(columns, nkeys, alias));
}
