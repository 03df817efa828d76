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

#include "base/foreach.h"
#include "base/sql.h"
#include "split/bucket.h"
#include "split/template.h"
#include "overlay/key_set.h"
#include "totals/snapshot.h"
#include "totals/total.h"

/* Each is a query of its own. */
#define MAX_SEARCHES 16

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

/*
 * key = ANY (values), or NULL if there is no array of its type.  Only "=" keeps an index's
 * order.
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

	foreach_ptr (Total, total, totals)
	{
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

static void
keep_what_is_exact(Rollup *rollup, Total *total, TupleTableSlot *row)
{
	MemoryContext old = MemoryContextSwitchTo(rollup->memory.scratch->ecxt_per_tuple_memory);

	rollup->entry->busy = true;
	for (int i = rollup->nkeys; i < rollup->ncolumns; i++)
		if (bms_is_member(i, total->inexact) &&
			total_removal_is_covered(rollup, total, i,
									 (NullableDatum){row->tts_values[i], row->tts_isnull[i]}))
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

/* NULL if all columns are needed, as they are to tell which of them history cannot supply. */
static Bitmapset *
inexact_columns(const Rollup *rollup, List *totals)
{
	Bitmapset *columns = NULL;
	bool must_scan = false;

	foreach_ptr (Total, total, totals)
	{
		if (!total->is_counted || rollup->holds_history || rollup->root != rollup->def->source)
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

/* Do key_conditions() select this group and no other? */
static bool
can_be_singled_out(const Rollup *rollup, const Total *total)
{
	for (int i = 0; i < rollup->nkeys; i++)
		if (!total->nulls[i] && is_among(((StoredColumn *) list_nth(rollup->columns, i))->expr,
										 &rollup->keys[i], &total->values[i], 1) == NULL)
			return false;
	return true;
}

/* The planner takes an extreme from an index only if there is no GROUP BY. */
static void
select_one_group(const Rollup *rollup, Query *block, const Total *total)
{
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

static Query *
block_for(const Rollup *rollup, List *totals, List *unseen)
{
	Query *block = rollup_block_where(rollup, NULL);
	List *conditions = block->jointree->quals ? list_make1(block->jointree->quals) : NIL;
	Var *table = makeVar(1, TableOidAttributeNumber, OIDOID, -1, InvalidOid, 0);

	foreach_oid (relid, unseen)
		conditions = lappend(
			conditions, template_expand(psprintf("$1 <> '%u'", relid), list_make1(table), NULL));
	for (int i = 0; i < rollup->nkeys; i++)
		conditions = list_concat(conditions, key_conditions(rollup, totals, i));
	block->jointree->quals = (Node *) make_ands_explicit(conditions);
	return block;
}

/* Returns those that a search does not show to be exact. */
static List *
search_first(Rollup *rollup, List *totals, List *unseen)
{
	List *rest = NIL;

	foreach_ptr (Total, total, totals)
	{
		if (list_length(totals) <= MAX_SEARCHES && total_is_worth_searching(rollup, total) &&
			can_be_singled_out(rollup, total) &&
			total_search(rollup, total, block_for(rollup, list_make1(total), unseen),
						 list_length(totals) == 1))
			total->inexact = NULL;
		else
			rest = lappend(rest, total);
	}
	return rest;
}

static void
recompute(Rollup *rollup, List *totals, List *unseen)
{
	Recomputing work = {rollup, totals, key_set_create(rollup->keys, rollup->nkeys),
						inexact_columns(rollup, totals), CurrentMemoryContext};
	Query *block = block_for(rollup, totals, unseen);

	foreach_ptr (Total, total, totals)
	{
		key_set_add(work.keys, total->values, total->nulls);
		total->gone |= !rollup->holds_history;
	}
	if (work.columns != NULL)
		rollup_select_measures(rollup, block, work.columns);
	if (work.columns != NULL && list_length(totals) == 1 &&
		can_be_singled_out(rollup, linitial(totals)))
		select_one_group(rollup, block, linitial(totals));
	sql_run_query(block, sql_row_receiver(settle, &work));
}

void
total_recompute(Rollup *rollup, List *totals)
{
	List *unseen = snapshot_unseen_partitions(rollup, GetActiveSnapshot());
	OwnerContext context;

	definition_enter(&context, rollup->def);
	if ((totals = search_first(rollup, totals, unseen)) != NIL)
		recompute(rollup, totals, unseen);
	owner_leave(&context);
	snapshot_check_recomputed(rollup, GetActiveSnapshot(), unseen);

	foreach_ptr (Total, total, totals)
		if (rollup->holds_history && !bms_is_empty(total->inexact))
			total_forget_inexact(rollup, total);
}
