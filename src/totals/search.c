/*
 * search.c
 *    Looking for the values that a large group has lost among the rows that it has left.
 *
 * A total's sets and extremes still have what was removed from them.  That is right if
 * other rows have the same values, and a common value is found long before the group's end.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "tcop/tcopprot.h"
#include "utils/datum.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "totals/total.h"

/* The search checks after so many rows, and then each time that there are half as many again. */
#define FIRST_CHECK 512

/* It gives up after this part of the group. */
#define MOST_SEARCHED 0.33

typedef struct Sought
{
	int position;
	Accumulator aggregate;
	Accumulation state;
	int filter; /* positions in the query's row; -1 if there is no filter */
	int arguments;
} Sought;

typedef struct Search
{
	DestReceiver base;
	Rollup *rollup;
	const Total *total;
	AccumulatorMemory memory;
	List *sought; /* those that have not been found yet */
	int64 rows;
	int64 next_check;
} Search;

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

bool
total_removal_is_covered(const Rollup *rollup, const Total *total, int i, NullableDatum rest)
{
	Form_pg_attribute attribute = TupleDescAttr(rollup->desc, i);
	NullableDatum values[] = {rest, total->removed[i]};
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

/* An extreme alone is better recomputed, since an index may have it. */
bool
total_is_worth_searching(const Rollup *rollup, const Total *total)
{
	bool has_set = false;

	if (!total->is_counted || total->gone || rollup->root != rollup->def->source ||
		DatumGetInt64(total->values[rollup->nkeys]) * MOST_SEARCHED < 2 * FIRST_CHECK)
		return false;
	for (int i = -1; (i = bms_next_member(total->inexact, i)) >= 0;)
	{
		const Measure *measure = &rollup->measures[i];
		const Aggref *aggref = (Aggref *) ((StoredColumn *) list_nth(rollup->columns, i))->expr;

		if (!(measure->is_set || measure->kind == STORED_MIN || measure->kind == STORED_MAX) ||
			total->nulls[i] || total->removed[i].isnull || !IsA(aggref, Aggref))
			return false;

		/* An argument may fail on the rows that a filter keeps from it. */
		if (aggref->aggfilter != NULL && !IsA(linitial_node(TargetEntry, aggref->args)->expr, Var))
			return false;
		has_set |= measure->is_set;
	}
	return has_set;
}

static void
drop_what_is_found(Search *search)
{
	Rollup *rollup = search->rollup;
	ListCell *cell;

	rollup->entry->busy = true;
	foreach (cell, search->sought)
	{
		Sought *sought = lfirst(cell);
		NullableDatum seen;

		seen.value = accumulator_finish(&sought->aggregate, &sought->state, &seen.isnull);
		if (total_removal_is_covered(rollup, search->total, sought->position, seen))
			search->sought = foreach_delete_current(search->sought, cell);
	}
	accumulator_memory_reset(&rollup->memory);
	rollup->entry->busy = false;
}

static bool
receive_row(TupleTableSlot *row, DestReceiver *self)
{
	Search *search = (Search *) self;
	MemoryContext old = MemoryContextSwitchTo(search->memory.scratch->ecxt_per_tuple_memory);

	slot_getallattrs(row);
	foreach_ptr (Sought, sought, search->sought)
		if (sought->filter < 0 ||
			(!row->tts_isnull[sought->filter] && DatumGetBool(row->tts_values[sought->filter])))
			accumulator_add(&sought->aggregate, &sought->state, row->tts_values + sought->arguments,
							row->tts_isnull + sought->arguments);
	if (++search->rows == search->next_check)
	{
		search->next_check += search->rows / 2;
		drop_what_is_found(search);
	}
	MemoryContextSwitchTo(old);
	ResetExprContext(search->memory.scratch);
	return search->sought != NIL;
}

static int
select_column(Query *query, Expr *expr)
{
	int position = list_length(query->targetList);

	query->targetList =
		lappend(query->targetList, makeTargetEntry(expr, position + 1, NULL, false));
	return position;
}

/* Makes the block's query select the aggregates' inputs. */
static void
prepare_search(Search *search, Query *query)
{
	List *columns = query->targetList;
	double rows = DatumGetInt64(search->total->values[search->rollup->nkeys]) * MOST_SEARCHED;

	query->targetList = query->groupClause = NIL;
	query->hasAggs = false;
	query->limitOption = LIMIT_OPTION_COUNT;
	query->limitCount = (Node *) makeConst(INT8OID, -1, InvalidOid, sizeof(int64),
										   Int64GetDatum((int64) rows), false, FLOAT8PASSBYVAL);
	for (int i = -1; (i = bms_next_member(search->total->inexact, i)) >= 0;)
	{
		Aggref *aggref = (Aggref *) list_nth_node(TargetEntry, columns, i)->expr;
		Sought *sought = palloc(sizeof(Sought));

		sought->position = i;
		accumulator_init(&sought->aggregate, aggref, &search->memory);
		accumulator_start(&sought->aggregate, &sought->state);
		sought->filter = aggref->aggfilter ? select_column(query, aggref->aggfilter) : -1;
		sought->arguments = list_length(query->targetList);
		foreach_node (TargetEntry, arg, aggref->args)
			(void) select_column(query, arg->expr);
		search->sought = lappend(search->sought, sought);
	}
}

bool
total_search(Rollup *rollup, const Total *total, Query *block, bool may_scan_all)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "matview_ch search", ALLOCSET_DEFAULT_SIZES);
	MemoryContext old = MemoryContextSwitchTo(context);
	Search search = {*None_Receiver, rollup, total, .next_check = FIRST_CHECK};
	const char *text = "matview_ch search";
	PlannedStmt *plan;

	search.base.receiveSlot = receive_row;
	accumulator_memory_init(&search.memory);
	prepare_search(&search, block);
	plan = pg_plan_query(sql_rewrite(block), text, 0, NULL);
	if (may_scan_all || outerPlan(plan->planTree) == NULL ||
		!IsA(outerPlan(plan->planTree), SeqScan))
	{
		QueryDesc *desc = CreateQueryDesc(plan, text, GetActiveSnapshot(), InvalidSnapshot,
										  &search.base, NULL, NULL, 0);

		ExecutorStart(desc, 0);
		compat_executor_run(desc);
		ExecutorFinish(desc);
		ExecutorEnd(desc);
		FreeQueryDesc(desc);
		drop_what_is_found(&search);
	}
	MemoryContextSwitchTo(old);
	MemoryContextDelete(context);
	return search.sought == NIL;
}
