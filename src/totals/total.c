/*
 * total.c
 *    One group's total, from its merged row and its rows in the inbox.
 *
 * The inbox has no order: a removal may come before the addition that it
 * undoes.  So nothing is judged until all of a group's rows are in.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/datum.h"
#include "utils/numeric.h"
#include "utils/timestamp.h"

#include "aggregate/state.h"
#include "base/compat.h"
#include "totals/total.h"

/* A float sum this much smaller than what went into it has lost as many digits. */
#define CANCELLED 1e-6

/* A set is unlikely to outlast more. */
#define FEW_REMOVED_ROWS 256

void
tally_init(Tally *tally, Rollup *rollup)
{
	tally->rollup = rollup;
	tally->added = palloc(sizeof(Accumulation) * rollup->ncolumns);
	tally->removed = palloc(sizeof(Accumulation) * rollup->ncolumns);
	tally->spoiled = palloc(sizeof(bool) * rollup->ncolumns);
	tally->wanted = palloc(sizeof(int) * rollup->ncolumns);
	tally->nwanted = 0;
	for (int i = rollup->nkeys; i < rollup->ncolumns; i++)
		tally->wanted[tally->nwanted++] = i;
}

/* Which columns are unknown depends on all of them. */
void
tally_narrow(Tally *tally, const Bitmapset *columns)
{
	const Rollup *rollup = tally->rollup;
	Bitmapset *wanted = bms_make_singleton(rollup->nkeys);

	if (rollup->holds_history && bms_is_member(rollup->ncolumns + 1, columns))
		return;
	for (int i = rollup->nkeys; i < rollup->ncolumns; i++)
		if (bms_is_member(i + 1, columns))
			wanted = rollup_add_measure(rollup, wanted, i);
	tally->nwanted = 0;
	for (int i = -1; (i = bms_next_member(wanted, i)) >= 0;)
		tally->wanted[tally->nwanted++] = i;
}

void
total_set_value(const Rollup *rollup, Total *total, int i, Datum value, bool isnull)
{
	Form_pg_attribute attribute = TupleDescAttr(rollup->desc, i);

	total->nulls[i] = isnull;
	total->values[i] =
		isnull ? (Datum) 0 : datumCopy(value, attribute->attbyval, attribute->attlen);
}

Total *
tally_start(Tally *tally, TupleTableSlot *row)
{
	Rollup *rollup = tally->rollup;
	int width = rollup->ncolumns + 1;
	Total *total = palloc0(sizeof(Total) + (sizeof(Datum) + sizeof(bool)) * width);

	total->values = (Datum *) (total + 1);
	total->nulls = (bool *) (total->values + width);
	memset(total->nulls, true, width);
	ItemPointerSetInvalid(&total->stored);
	for (int i = 0; i < rollup->nkeys; i++)
		total_set_value(rollup, total, i, row->tts_values[i], row->tts_isnull[i]);

	accumulator_memory_reset(&rollup->memory);
	tally->marked = false;
	tally->removed_rows = 0;
	for (int n = 0; n < tally->nwanted; n++)
	{
		int i = tally->wanted[n];

		tally->spoiled[i] = false;
		accumulator_start(&rollup->measures[i].merge, &tally->added[i]);
		accumulator_start(&rollup->measures[i].merge, &tally->removed[i]);
	}
	return total;
}

/*
 * Once anything has been removed from a state, the source will supply it, unless
 * history is held or it is a set.  Merging the rest might fail on the very value that was deleted.
 */
static void
accumulate(Tally *tally, TupleTableSlot *row, bool removing)
{
	Rollup *rollup = tally->rollup;
	Accumulation *states = removing ? tally->removed : tally->added;
	MemoryContext old = MemoryContextSwitchTo(rollup->memory.scratch->ecxt_per_tuple_memory);

	if (removing && !row->tts_isnull[rollup->nkeys])
		tally->removed_rows += DatumGetInt64(row->tts_values[rollup->nkeys]);
	for (int n = 0; n < tally->nwanted; n++)
	{
		int i = tally->wanted[n];
		const Measure *measure = &rollup->measures[i];

		if (row->tts_isnull[i])
			continue;
		if (measure->kind >= STORED_STATE && !rollup->holds_history)
			tally->spoiled[i] |=
				tally->marked ||
				(removing && !(measure->is_set && tally->removed_rows <= FEW_REMOVED_ROWS));
		if (!tally->spoiled[i])
			accumulator_add(&measure->merge, &states[i], &row->tts_values[i], &row->tts_isnull[i]);
	}
	MemoryContextSwitchTo(old);
	ResetExprContext(rollup->memory.scratch);
}

void
tally_add_stored(Tally *tally, Total *total, TupleTableSlot *row)
{
	int unknown = tally->rollup->ncolumns;

	slot_getallattrs(row);
	total->stored = row->tts_tid;
	total->nulls[unknown] = row->tts_isnull[unknown];
	if (!row->tts_isnull[unknown])
		total->values[unknown] = PointerGetDatum(DatumGetArrayTypePCopy(row->tts_values[unknown]));
	accumulate(tally, row, false);
}

void
tally_add(Tally *tally, TupleTableSlot *row)
{
	Sign sign = tally_sign_of(tally, row);

	if (sign == SIGN_ADDED || sign == SIGN_REMOVED)
		accumulate(tally, row, sign == SIGN_REMOVED);
	else
		tally->marked = true;
}

static bool
is_finite(Datum value, Oid type)
{
	switch (type)
	{
		case FLOAT8OID:
			return isfinite(DatumGetFloat8(value));
		case NUMERICOID:
			return !numeric_is_nan(DatumGetNumeric(value)) &&
				   !numeric_is_inf(DatumGetNumeric(value));
		case INTERVALOID:
			return !INTERVAL_NOT_FINITE(DatumGetIntervalP(value));
		default:
			return true;
	}
}

/* Takes what was removed out of one column.  False if that cannot be done. */
static bool
undo(Rollup *rollup, Total *total, int i, const Accumulation *removed)
{
	Measure *measure = &rollup->measures[i];
	Oid type = TupleDescAttr(rollup->desc, i)->atttypid;

	LOCAL_FCINFO(call, 2);

	if (measure->kind == STORED_PEAK || removed->unset)
		return true;
	if (total->nulls[i] || removed->isnull || measure->kind >= STORED_STATE)
		return false;
	if (measure->kind == STORED_MIN || measure->kind == STORED_MAX)
		return DatumGetBool(FunctionCall2Coll(&measure->undo,
											  measure->merge.transition->fncollation,
											  total->values[i], removed->value));
	if (!is_finite(removed->value, type))
		return false;

	InitFunctionCallInfoData(*call, &measure->undo, 2, InvalidOid, NULL, NULL);
	call->args[0] = (NullableDatum){total->values[i], false};
	call->args[1] = (NullableDatum){removed->value, false};
	total->values[i] = FunctionCallInvoke(call);
	total->nulls[i] = call->isnull;
	return !call->isnull && is_finite(total->values[i], type);
}

static bool
is_positive(const Total *total, int i)
{
	return !total->nulls[i] && DatumGetInt64(total->values[i]) > 0;
}

/* A sum of no values is NULL, whatever rounding has left of it. */
static bool
settle_sum(const Tally *tally, Total *total, int i, bool reversed)
{
	const Measure *measure = &tally->rollup->measures[i];

	if (!is_positive(total, measure->count))
	{
		total->nulls[i] = true;
		if (measure->peak >= 0)
			total->nulls[measure->peak] = true;
		return true;
	}
	if (tally->added[i].isnull && !tally->added[i].unset)
		return false; /* it overflowed */
	if (!reversed || measure->peak < 0 || tally->removed[i].isnull || total->nulls[measure->peak])
		return reversed;
	return !(fabs(DatumGetFloat8(total->values[i])) <
			 CANCELLED * DatumGetFloat8(total->values[measure->peak]));
}

/* Makes the unknown columns NULL, and returns their positions. */
static Bitmapset *
forget_unknown(const Rollup *rollup, Total *total)
{
	Bitmapset *unknown = NULL;
	ArrayIterator iterator;
	Datum attnum;
	bool isnull;

	if (total->nulls[rollup->ncolumns])
		return NULL;
	iterator = array_create_iterator(DatumGetArrayTypeP(total->values[rollup->ncolumns]), 0, NULL);
	while (array_iterate(iterator, &attnum, &isnull))
		if (!isnull && DatumGetInt16(attnum) > rollup->nkeys + 1 &&
			DatumGetInt16(attnum) <= rollup->ncolumns)
		{
			total->nulls[DatumGetInt16(attnum) - 1] = true;
			unknown = bms_add_member(unknown, DatumGetInt16(attnum) - 1);
		}
	return unknown;
}

void
total_set_measures(const Rollup *rollup, Total *total, TupleTableSlot *row)
{
	int unknown = rollup->ncolumns;

	for (int i = rollup->nkeys; i < rollup->ncolumns; i++)
		total_set_value(rollup, total, i, row->tts_values[i], row->tts_isnull[i]);
	total->nulls[unknown] = row->tts_nvalid <= unknown || row->tts_isnull[unknown];
	if (!total->nulls[unknown])
		total->values[unknown] = PointerGetDatum(DatumGetArrayTypePCopy(row->tts_values[unknown]));
	(void) forget_unknown(rollup, total);
}

void
total_forget_inexact(const Rollup *rollup, Total *total)
{
	Bitmapset *unknown = bms_union(forget_unknown(rollup, total), total->inexact);
	Datum *attnums = palloc(sizeof(Datum) * rollup->ncolumns);
	int count = 0;

	for (int i = bms_next_member(unknown, -1); i >= 0; i = bms_next_member(unknown, i))
	{
		attnums[count++] = Int16GetDatum(i + 1);
		total->nulls[i] = true;
	}
	total->nulls[rollup->ncolumns] = count == 0;
	total->values[rollup->ncolumns] = PointerGetDatum(
		construct_array(attnums, count, INT2OID, sizeof(int16), true, TYPALIGN_SHORT));
}

static NullableDatum
finish(Rollup *rollup, int i, const Accumulation *state)
{
	MemoryContext old = MemoryContextSwitchTo(rollup->memory.scratch->ecxt_per_tuple_memory);
	NullableDatum result;

	result.value = accumulator_finish(&rollup->measures[i].merge, state, &result.isnull);
	MemoryContextSwitchTo(old);
	return result;
}

/* False if it turns out not to matter. */
static bool
note_removed(Tally *tally, Total *total, int i)
{
	Rollup *rollup = tally->rollup;
	Form_pg_attribute attribute = TupleDescAttr(rollup->desc, i);
	NullableDatum removed =
		tally->spoiled[i] ? (NullableDatum){0, true} : finish(rollup, i, &tally->removed[i]);

	if (rollup->measures[i].is_set && !removed.isnull && !total->nulls[i])
	{
		MemoryContext old = MemoryContextSwitchTo(rollup->memory.scratch->ecxt_per_tuple_memory);

		removed.value = PointerGetDatum(
			state_discount(DatumGetByteaPP(total->values[i]), DatumGetByteaPP(removed.value)));
		MemoryContextSwitchTo(old);
		if (removed.value == PointerGetDatum(NULL))
			return false;
	}
	if (total->removed == NULL)
		total->removed = palloc(sizeof(NullableDatum) * rollup->ncolumns);
	if (!removed.isnull)
		removed.value = datumCopy(removed.value, attribute->attbyval, attribute->attlen);
	total->removed[i] = removed;
	return true;
}

void
tally_finish(Tally *tally, Total *total)
{
	Rollup *rollup = tally->rollup;
	bool *reversed =
		MemoryContextAlloc(rollup->memory.scratch->ecxt_per_tuple_memory, rollup->ncolumns);

	for (int n = 0; n < tally->nwanted; n++)
	{
		int i = tally->wanted[n];
		NullableDatum added = finish(rollup, i, &tally->added[i]);

		total_set_value(rollup, total, i, added.value, added.isnull);
		reversed[i] = !tally->spoiled[i] && undo(rollup, total, i, &tally->removed[i]);
	}

	/* The first is the number of rows, and a group that lacks it is gone. */
	for (int n = 1; n < tally->nwanted; n++)
	{
		int i = tally->wanted[n];

		if (rollup->measures[i].kind == STORED_SUM ? settle_sum(tally, total, i, reversed[i])
												   : reversed[i])
			continue;
		if (note_removed(tally, total, i))
			total->inexact = bms_add_member(total->inexact, i);
	}
	(void) forget_unknown(rollup, total);

	total->gone = !is_positive(total, rollup->nkeys);
	total->is_counted = !tally->marked && !rollup->distrusts_inbox &&
						!(rollup->revives && !ItemPointerIsValid(&total->stored));
	total->stale = !total->is_counted || (total->inexact != NULL && !total->gone);
}
