/*
 * recompute.c
 *    Settling stale totals from the source.
 *
 * One query serves a batch of groups.  It tests each key on its own, in forms
 * that indexes can serve, and so may find more groups than were asked for.  Where
 * it can, it computes only the inexact columns, so an extreme may come from an index.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/typcache.h"

#include "base/sql.h"
#include "split/bucket.h"
#include "split/template.h"
#include "overlay/key_set.h"
#include "totals/snapshot.h"
#include "totals/total.h"

typedef struct Recomputing
{
	Rollup *rollup;
	List *totals;
	KeySet *keys;
	Bitmapset *columns; /* the positions of those that it computes; NULL for all */
	MemoryContext context;
} Recomputing;

static Node *
or_null(List *alternatives, Node *expr, bool may_be_null)
{
	if (may_be_null)
	{
		NullTest *test = makeNode(NullTest);

		test->arg = copyObject((Expr *) expr);
		test->nulltesttype = IS_NULL;
		alternatives = lappend(alternatives, test);
	}
	return list_length(alternatives) == 1 ? linitial(alternatives)
										  : (Node *) make_orclause(alternatives);
}

/* key = ANY (values), or NULL if there is no array of its type.  Only "=" keeps an index's order.
 */
static Node *
is_among(Node *key, const KeyColumn *column, Datum *values, int count)
{
	Oid equals = lookup_type_cache(column->type, TYPECACHE_EQ_OPR)->eq_opr;
	Oid array_type = get_array_type(column->type);
	ScalarArrayOpExpr *test = makeNode(ScalarArrayOpExpr);
	int16 length;
	bool by_value;
	char align;
	Oid input;

	if (!OidIsValid(array_type) || type_is_array_domain(column->type))
		return NULL;
	get_typlenbyvalalign(column->type, &length, &by_value, &align);
	op_input_types(equals, &input, &input);

	/* An index on a varchar is matched through the relabeling that the parser would add. */
	key = copyObject(key);
	if (input != column->type && get_typtype(input) != TYPTYPE_PSEUDO)
		key = (Node *) makeRelabelType((Expr *) key, input, -1, column->collation,
									   COERCE_IMPLICIT_CAST);

	if (count == 1)
		return (Node *) make_opclause(equals, BOOLOID, false, (Expr *) key,
									  (Expr *) makeConst(column->type, -1, column->collation,
														 length, values[0], false, by_value),
									  InvalidOid, column->collation);
	test->opno = equals;
	test->useOr = true;
	test->inputcollid = column->collation;
	test->args =
		list_make2(key, makeConst(array_type, -1, column->collation, -1,
								  PointerGetDatum(construct_array(values, count, column->type,
																  length, by_value, align)),
								  false, false));
	return (Node *) test;
}

static List *
key_conditions(const Rollup *rollup, List *totals, int i)
{
	Node *key = ((StoredColumn *) list_nth(rollup->columns, i))->expr;
	Bucket *bucket = bucket_analyze(key);
	Datum *values = palloc(sizeof(Datum) * list_length(totals));
	KeySet *seen = key_set_create(&rollup->keys[i], 1);
	bool may_be_null = false;
	List *conditions = NIL;
	List *ranges = NIL;
	int count = 0;
	Node *among;
	ListCell *cell;

	foreach (cell, totals)
	{
		Total *total = lfirst(cell);

		may_be_null |= total->nulls[i];
		if (!total->nulls[i] && key_set_find(seen, &total->values[i], &total->nulls[i]) < 0)
		{
			key_set_add(seen, &total->values[i], &total->nulls[i]);
			values[count++] = total->values[i];
		}
	}

	if (bucket != NULL && bucket->steps != NIL)
		ranges = bucket_ranges(bucket, rollup->keys[i].type, values, count);
	if (ranges != NIL)
		conditions = list_make1(or_null(ranges, (Node *) bucket->column, may_be_null));
	if (count == 0)
		return list_make1(or_null(NIL, bucket ? (Node *) bucket->column : key, true));
	among = is_among(key, &rollup->keys[i], values, count);
	return among ? lappend(conditions, or_null(list_make1(among), key, may_be_null)) : conditions;
}

static NullableDatum
merge_values(const Rollup *rollup, int i, const NullableDatum *values, int count)
{
	const Accumulator *merge = &rollup->measures[i].merge;
	Accumulation state;
	NullableDatum result;

	accumulator_start(merge, &state);
	for (int j = 0; j < count; j++)
		accumulator_add(merge, &state, &values[j].value, &values[j].isnull);
	result.value = accumulator_finish(merge, &state, &result.isnull);
	return result;
}

/*
 * A column still has what was removed from it.  That makes no difference if it
 * makes none to the rows that the source has left, as when one has the same value.
 */
static bool
removal_is_covered(const Rollup *rollup, const Total *total, int i, TupleTableSlot *row)
{
	Form_pg_attribute attribute = TupleDescAttr(rollup->desc, i);
	NullableDatum values[] = {{row->tts_values[i], row->tts_isnull[i]}, total->removed[i]};
	NullableDatum without;
	NullableDatum with;

	if (rollup->measures[i].kind < STORED_MIN || !rollup->measures[i].commutes ||
		values[0].isnull || values[1].isnull)
		return false;
	without = merge_values(rollup, i, values, 1);
	with = merge_values(rollup, i, values, 2);
	return !without.isnull && !with.isnull &&
		   datum_image_eq(without.value, with.value, attribute->attbyval, attribute->attlen);
}

static void
keep_what_is_exact(Rollup *rollup, Total *total, TupleTableSlot *row)
{
	MemoryContext old = MemoryContextSwitchTo(rollup->memory.scratch->ecxt_per_tuple_memory);

	rollup->entry->busy = true;
	for (int i = rollup->nkeys; i < rollup->ncolumns; i++)
		if (bms_is_member(i, total->inexact) && removal_is_covered(rollup, total, i, row))
			total->inexact = bms_del_member(total->inexact, i);
	MemoryContextSwitchTo(old);
	accumulator_memory_reset(&rollup->memory);
	rollup->entry->busy = false;
}

static void
settle(TupleTableSlot *row, void *arg)
{
	Recomputing *work = arg;
	Rollup *rollup = work->rollup;
	MemoryContext old = MemoryContextSwitchTo(rollup->memory.scratch->ecxt_per_tuple_memory);
	int rows = rollup->nkeys;
	int number;
	Total *total;

	slot_getallattrs(row);
	number = key_set_find(work->keys, row->tts_values, row->tts_isnull);
	MemoryContextSwitchTo(old);
	ResetExprContext(rollup->memory.scratch);
	if (number < 0 || (work->columns == NULL &&
					   (row->tts_isnull[rows] || DatumGetInt64(row->tts_values[rows]) == 0)))
		return;

	/* A lower count shows that the source no longer has all the rows that were counted. */
	total = list_nth(work->totals, number);
	if (rollup->holds_history && !total->gone &&
		DatumGetInt64(row->tts_values[rows]) < DatumGetInt64(total->values[rows]))
	{
		keep_what_is_exact(rollup, total, row);
		return;
	}

	MemoryContextSwitchTo(work->context);
	if (work->columns == NULL)
		total_set_measures(rollup, total, row);
	for (int i = -1; (i = bms_next_member(work->columns, i)) >= 0;)
		total_set_value(rollup, total, i, row->tts_values[i], row->tts_isnull[i]);
	MemoryContextSwitchTo(old);
	total->inexact = NULL;
	total->gone = false;
}

/* NULL if all columns are needed. */
static Bitmapset *
inexact_columns(const Rollup *rollup, List *totals)
{
	Bitmapset *columns = NULL;
	bool must_scan = false;
	ListCell *cell;

	foreach (cell, totals)
	{
		Total *total = lfirst(cell);

		if (!total->is_counted || rollup->holds_history)
			return NULL;
		for (int i = -1; (i = bms_next_member(total->inexact, i)) >= 0;)
		{
			columns = rollup_add_measure(rollup, columns, i);
			must_scan |=
				rollup->measures[i].kind != STORED_MIN && rollup->measures[i].kind != STORED_MAX;
		}
	}

	/* Subtracting leaves a numeric with the scale of what was removed, which a scan puts right. */
	for (int i = rollup->nkeys; must_scan && i < rollup->ncolumns; i++)
		if (rollup->measures[i].kind == STORED_SUM &&
			TupleDescAttr(rollup->desc, i)->atttypid == NUMERICOID)
			columns = rollup_add_measure(rollup, columns, i);
	return columns;
}

/* The planner takes an extreme from an index only if there is no GROUP BY. */
static void
select_one_group(const Rollup *rollup, Query *block, const Total *total)
{
	for (int i = 0; i < rollup->nkeys; i++)
		if (!total->nulls[i] &&
			is_among((Node *) list_nth_node(TargetEntry, block->targetList, i)->expr,
					 &rollup->keys[i], &total->values[i], 1) == NULL)
			return;
	for (int i = 0; i < rollup->nkeys; i++)
	{
		TargetEntry *column = list_nth(block->targetList, i);
		const KeyColumn *key = &rollup->keys[i];

		column->expr = (Expr *) makeConst(key->type, -1, key->collation, key->length,
										  total->values[i], total->nulls[i], key->by_value);
		column->ressortgroupref = 0;
	}
	block->groupClause = NIL;
}

void
total_recompute(Rollup *rollup, List *totals)
{
	Recomputing work = {rollup, totals, key_set_create(rollup->keys, rollup->nkeys),
						inexact_columns(rollup, totals), CurrentMemoryContext};
	Query *block = rollup_block_where(rollup, NULL);
	List *conditions = block->jointree->quals ? list_make1(block->jointree->quals) : NIL;
	List *unseen = snapshot_unseen_partitions(rollup, GetActiveSnapshot());
	Var *table = makeVar(1, TableOidAttributeNumber, OIDOID, -1, InvalidOid, 0);
	OwnerContext context;
	ListCell *cell;

	foreach (cell, unseen)
		conditions = lappend(conditions, template_expand(psprintf("$1 <> '%u'", lfirst_oid(cell)),
														 list_make1(table), NULL));
	foreach (cell, totals)
	{
		Total *total = lfirst(cell);

		key_set_add(work.keys, total->values, total->nulls);
		total->gone |= !rollup->holds_history;
	}

	definition_enter(&context, rollup->def);
	for (int i = 0; i < rollup->nkeys; i++)
		conditions = list_concat(conditions, key_conditions(rollup, totals, i));
	block->jointree->quals = (Node *) make_ands_explicit(conditions);
	if (work.columns != NULL)
		rollup_select_measures(rollup, block, work.columns);
	if (work.columns != NULL && list_length(totals) == 1)
		select_one_group(rollup, block, linitial(totals));
	sql_run_query(block, sql_row_receiver(settle, &work));
	owner_leave(&context);
	snapshot_check_recomputed(rollup, GetActiveSnapshot(), unseen);

	foreach (cell, totals)
		if (rollup->holds_history && !bms_is_empty(((Total *) lfirst(cell))->inexact))
			total_forget_inexact(rollup, lfirst(cell));
}
