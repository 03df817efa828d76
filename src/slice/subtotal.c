/*
 * subtotal.c
 *    The totals of a view whose slices are finer than its groups.
 *
 * A slice's rows are partial aggregates, as an inbox's are.  So the old ones are
 * removed from their groups and the new ones added, by the code that merges an inbox.
 * What cannot be subtracted is summed again from the group's slices.  The tables would not do:
 * they may have changes whose slices a merge has left for later.
 */
#include "postgres.h"

#include "executor/tuptable.h"
#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "slice/subtotal.h"
#include "totals/resolve.h"

typedef struct Summing
{
	const Slicing *slicing;
	Rollup *rollup;
	TupleTableSlot *row;
	Resolver *resolver;
	Sign sign;
	const KeySet *replaced; /* slices to pass over */
} Summing;

static bool
add_row(TupleTableSlot *row, void *arg)
{
	Summing *summing = arg;
	int nkeys = summing->slicing->nkeys;

	if (summing->replaced == NULL ||
		key_set_find(summing->replaced, row->tts_values, row->tts_isnull) < 0)
		resolver_add_computed(
			summing->resolver,
			rollup_fill_slot(summing->rollup, summing->row, row->tts_values + nkeys,
							 row->tts_isnull + nkeys,
							 (NullableDatum){Int16GetDatum(summing->sign), false}));
	return true;
}

static void
add_fresh(Summing summing, Tuplestorestate *fresh, const KeySet *groups)
{
	TupleTableSlot *row = MakeSingleTupleTableSlot(summing.slicing->desc, &TTSOpsMinimalTuple);
	int nkeys = summing.slicing->nkeys;

	summing.sign = SIGN_ADDED;
	summing.replaced = NULL;
	tuplestore_rescan(fresh);
	while (tuplestore_gettupleslot(fresh, true, false, row))
	{
		CHECK_FOR_INTERRUPTS();
		slot_getallattrs(row);
		if (groups == NULL ||
			key_set_find(groups, row->tts_values + nkeys, row->tts_isnull + nkeys) >= 0)
			(void) add_row(row, &summing);
	}
	ExecDropSingleTupleTableSlot(row);
}

/* With nothing subtracted, a total can be stale only by overflowing, as the query would. */
static const Total *
require_exact(const Slicing *slicing, const Total *total)
{
	if (total->stale)
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("a sum of live view \"%s\" is out of range", slicing->def->name),
				errhint("Sum the values as numeric."));
	return total;
}

void
sum_slices(const Slicing *slicing, const KeySet *keys, Tuplestorestate *fresh, TotalVisitor visit,
		   void *arg)
{
	Rollup *rollup = rollup_open(slicing->def->relid);
	TupleTableSlot *row = MakeTupleTableSlot(rollup->desc, &TTSOpsVirtual);
	Summing summing = {slicing, rollup, row,
					   resolver_begin_without_source(rollup, GetActiveSnapshot(), keys == NULL),
					   SIGN_REMOVED};
	KeySet *stale = key_set_create(rollup->keys, rollup->nkeys);
	List *places = NIL;
	Total *total;

	slicing_require(slicing, slicing->desc->natts == slicing->nkeys + rollup->ncolumns &&
								 rollup->block != NULL);
	for (int i = 0; i < rollup->ncolumns; i++)
		slicing_require(slicing, TupleDescAttr(slicing->desc, slicing->nkeys + i)->atttypid ==
									 TupleDescAttr(rollup->desc, i)->atttypid);
	if (keys != NULL)
		slicing_scan(slicing, keys, 0, add_row, &summing);
	add_fresh(summing, fresh, NULL);
	while ((total = resolver_next(summing.resolver)) != NULL)
		if (!total->stale || keys == NULL)
			visit(require_exact(slicing, total), arg);
		else
		{
			(void) key_set_add(stale, total->values, total->nulls);
			places = lappend(places, memcpy(palloc(sizeof(ItemPointerData)), &total->stored,
											sizeof(ItemPointerData)));
		}
	resolver_end(summing.resolver);
	if (places == NIL)
		return;

	summing = (Summing){
		slicing,	rollup, row, resolver_begin_without_source(rollup, GetActiveSnapshot(), true),
		SIGN_ADDED, keys};
	slicing_scan(slicing, stale, slicing->nkeys, add_row, &summing);
	add_fresh(summing, fresh, stale);
	while ((total = resolver_next(summing.resolver)) != NULL)
	{
		total->stored =
			*(ItemPointer) list_nth(places, key_set_find(stale, total->values, total->nulls));
		visit(require_exact(slicing, total), arg);
	}
	resolver_end(summing.resolver);
}
