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
#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "commands/trigger.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_relation.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"

#include "aggregate/state.h"
#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "definition/history.h"
#include "definition/triggers.h"
#include "definition/writes.h"
#include "split/bucket.h"
#include "split/stability.h"
#include "split/template.h"
#include "totals/addition.h"
#include "overlay/unmerged.h"
#include "totals/rollup.h"
#include "totals/snapshot.h"

/* A little under a B-tree's limit of a third of a page. */
#define MAX_KEY_BYTES (BLCKSZ / 3 - 128)

pg_noreturn static void
report_damage(const Rollup *rollup)
{
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("the internal objects of live view \"%s\" have been altered", rollup->def->name),
			errhint("Drop the view and create it again."));
}

#define require(condition, rollup) ((condition) ? (void) 0 : report_damage(rollup))

static void
prepare_addition(Rollup *rollup, Measure *measure, const StoredColumn *column)
{
	Oid type = exprType(column->expr);
	const Addition *addition = addition_of(type);

	require(addition != NULL && (column->kind == STORED_SUM || type == INT8OID), rollup);
	accumulator_init_fold(&measure->merge, addition->add, type, InvalidOid, &rollup->memory);
	fmgr_info(addition->subtract, &measure->undo);
	if (addition->add_quietly != NULL)
	{
		measure->merge.transition->flinfo->fn_addr = addition->add_quietly;
		measure->undo.fn_addr = addition->subtract_quietly;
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
	StateAggregateInfo info;

	measure->kind = column->kind;
	measure->commutes = column->kind != STORED_STATE ||
						(IsA(column->expr, Aggref) &&
						 state_describe_aggregate(((Aggref *) column->expr)->aggfnoid, &info) &&
						 !info.order_dependent);
	measure->is_set =
		column->kind == STORED_STATE && measure->commutes && strncmp(info.name, "uniq", 4) == 0;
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
	rollup->columns = stored_columns_of(rollup->block);
	require(stored_column_find(rollup->columns, STORED_ROWS, 0) == rollup->nkeys, rollup);
	rollup->measures = palloc0(sizeof(Measure) * rollup->ncolumns);
	accumulator_memory_init(&rollup->memory);

	foreach_ptr (StoredColumn, column, rollup->columns)
	{
		int i = foreach_current_index(column);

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
	for (int i = 0; i < rollup->nkeys; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(rollup->desc, i);
		KeyColumn *key = &rollup->keys[i];

		require(key_column_init(key, attribute->atttypid, attribute->attcollation), rollup);
	}
}

static Oid
find_key_index(const Rollup *rollup, Relation rows)
{
	foreach_oid (indexid, RelationGetIndexList(rows))
	{
		Relation index = index_open(indexid, AccessShareLock);
		bool fits = index->rd_rel->relam == BTREE_AM_OID && index->rd_index->indisunique &&
					index->rd_index->indisvalid && index->rd_index->indnatts == rollup->nkeys &&
					RelationGetIndexPredicate(index) == NIL;

		for (int i = 0; fits && i < rollup->nkeys; i++)
			fits = index->rd_index->indkey.values[i] == i + 1;
		index_close(index, AccessShareLock);
		if (fits)
			return indexid;
	}
	return InvalidOid;
}

static Relation
open_part(Rollup *rollup, Oid relid)
{
	Relation rel;

	require(OidIsValid(relid), rollup);
	cache_watch(rollup->entry, relid);
	rel = relation_open(relid, AccessShareLock);
	require(rel->rd_rel->relkind == RELKIND_RELATION, rollup);
	return rel;
}

/* It must have the columns of `stored`, and then one of type `last`. */
static void
require_columns(const Rollup *rollup, Relation rel, TupleDesc stored, Oid last)
{
	TupleDesc desc = RelationGetDescr(rel);

	require(desc->natts == stored->natts + 1, rollup);
	for (int i = 0; i < desc->natts; i++)
		require(TupleDescAttr(desc, i)->atttypid ==
					(i < stored->natts ? TupleDescAttr(stored, i)->atttypid : last),
				rollup);
}

/* A detached view has no block, but is still read through these. */
static void
prepare_reading(Rollup *rollup)
{
	Relation rows = open_part(rollup, rollup->rows);
	Relation inbox = OidIsValid(rollup->inbox) ? open_part(rollup, rollup->inbox) : NULL;
	TupleDesc stored;

	rollup->desc = CreateTupleDescCopy(RelationGetDescr(inbox ? inbox : rows));
	require(rollup->desc->natts > 0 && (inbox ? inbox->rd_tableam == GetHeapamTableAmRoutine()
											  : definition_is_sliced(rollup->def)),
			rollup);
	rollup->ncolumns = rollup->desc->natts - 1;
	stored = CreateTemplateTupleDesc(rollup->ncolumns);
	for (int attnum = 1; attnum <= rollup->ncolumns; attnum++)
		TupleDescCopyEntry(stored, attnum, rollup->desc, attnum);
	require_columns(rollup, rows, stored, INT2ARRAYOID);
	rollup->nkeys =
		attnameAttNum(rows, stored_column_name(&(StoredColumn){STORED_ROWS}), false) - 1;
	if (inbox != NULL)
	{
		require_columns(rollup, inbox, stored, INT2OID);
		unmerged_close_inbox(inbox);
	}
	else
		TupleDescInitEntry(rollup->desc, rollup->ncolumns + 1, "sign", INT2OID, -1, 0);
	relation_close(rows, NoLock);
	prepare_keys(rollup);
}

/* Whatever changes a trigger of any of the source's tables sends an invalidation for its root. */
static void
inspect_source(Rollup *rollup)
{
	TreeHealth health;

	rollup->root = definition_root_source(rollup->def);
	cache_watch(rollup->entry, rollup->root);
	health = triggers_inspect(rollup->root, NULL);
	rollup->holds_history = history_is_held(rollup->def);
	rollup->blind = health.missing && !snapshot_is_pinned();
	rollup->distrusts_inbox = health.leaving && !rollup->holds_history;

	rollup->followed_writes = WRITE_BIT(TRIGGER_EVENT_INSERT);
	if (history_policy(rollup->def) == ON_CHANGE_IGNORE)
		return;
	rollup->revives = definition_option(rollup->def, OPTION_REVIVES) != NULL;
	rollup->followed_writes |= WRITE_BIT(TRIGGER_EVENT_UPDATE) | WRITE_BIT(TRIGGER_EVENT_DELETE) |
							   (rollup->holds_history ? 0 : WRITE_BIT(TRIGGER_EVENT_TRUNCATE));
}

static void
prepare_merging(Rollup *rollup)
{
	TupleDesc stored = ExecTypeFromTL(rollup->block->targetList);
	Relation rows = relation_open(rollup->rows, NoLock);

	require_columns(rollup, rows, stored, INT2ARRAYOID);
	rollup->index = find_key_index(rollup, rows);
	relation_close(rows, NoLock);
	if (OidIsValid(rollup->inbox))
		inspect_source(rollup);
	prepare_measures(rollup);
}

static void *
build_rollup(CacheEntry *entry, Oid relid)
{
	Rollup *rollup = palloc0(sizeof(Rollup));
	Definition *def =
		get_rel_relkind(relid) == RELKIND_VIEW ? definition_find(relid) : definition_of_part(relid);

	if (def == NULL || def->kind != KIND_LIVE)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("\"%s\" does not belong to a complete live view", get_rel_name(relid)),
				errhint("If a restore is under way, wait for its post-data section."));
	cache_watch(entry, def->relid);
	cache_watch(entry, def->source);

	*rollup = (Rollup){entry, def, definition_part(def, PART_ROWS),
					   definition_is_sliced(def) ? InvalidOid : definition_part(def, PART_INBOX)};
	rollup->filtered = OidIsValid(definition_part(def, PART_ROW_FILTER));
	prepare_reading(rollup);
	rollup->block = definition_stored_query(def, PART_BLOCK);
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
rollup_is_oversize(TupleDesc desc, int count, const Datum *values, const bool *nulls)
{
	Size size = 0;

	for (int i = 0; i < count; i++)
		if (!nulls[i])
			size += MAXALIGN(TupleDescAttr(desc, i)->attlen == -1
								 ? toast_raw_datum_size(values[i])
								 : (Size) TupleDescAttr(desc, i)->attlen);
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

/* A measure is unknown in a group if a column that it rolls up is unknown in any of its totals. */
static void
select_unknown(const Rollup *rollup, Query *block)
{
	AttrNumber attnum =
		get_attnum(linitial_node(RangeTblEntry, block->rtable)->relid, STORED_UNKNOWN);
	List *cases = list_make1("NULL::int2");
	Node *unknown;

	if (attnum <= 0 ||
		get_atttype(linitial_node(RangeTblEntry, block->rtable)->relid, attnum) != INT2ARRAYOID)
		return;
	for (int i = rollup->nkeys + 1; i < rollup->ncolumns; i++)
		cases =
			lappend(cases, psprintf("CASE WHEN bool_or($1 && %s) THEN %d::int2 END",
									stored_columns_read_by(
										((StoredColumn *) list_nth(rollup->columns, i))->expr, 1),
									i + 1));
	unknown = template_expand(
		psprintf("nullif(array_remove(ARRAY[%s], NULL), '{}')", sql_join(cases, ", ")),
		list_make1(makeVar(1, attnum, INT2ARRAYOID, -1, InvalidOid, 0)), NULL);
	block->targetList =
		lappend(block->targetList,
				makeTargetEntry((Expr *) unknown, rollup->ncolumns + 1, STORED_UNKNOWN, false));
}

Query *
rollup_block_where(const Rollup *rollup, Node *condition)
{
	Query *block = copyObject(rollup->block);

	if (rollup->root != rollup->def->source)
		select_unknown(rollup, block);
	if (condition == NULL)
		return block;
	condition = key_expression(condition, unconstify(Rollup *, rollup));
	block->jointree->quals =
		make_and_qual(block->jointree->quals,
					  (Node *) make_ands_explicit(lappend(bucket_narrow(condition), condition)));
	return block;
}

Bitmapset *
rollup_add_measure(const Rollup *rollup, Bitmapset *positions, int i)
{
	const Measure *measure = &rollup->measures[i];

	if (measure->kind == STORED_SUM)
		positions = bms_add_member(positions, measure->count);
	if (measure->kind == STORED_SUM && measure->peak >= 0)
		positions = bms_add_member(positions, measure->peak);
	return bms_add_member(positions, i);
}

void
rollup_select_measures(const Rollup *rollup, Query *block, const Bitmapset *positions)
{
	for (int i = rollup->nkeys; i < rollup->ncolumns; i++)
	{
		TargetEntry *column = list_nth(block->targetList, i);
		Node *expr = (Node *) column->expr;

		if (!bms_is_member(i, positions))
			column->expr =
				(Expr *) makeNullConst(exprType(expr), exprTypmod(expr), exprCollation(expr));
	}
}
