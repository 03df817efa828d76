/*
 * quantile_level.c
 *	  The level, or the array of levels, at which quantiles are read.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/array.h"

#include "aggregate/quantile_level.h"

#define DEFAULT_LEVEL 0.5

static float8
checked_level(Datum datum)
{
	float8 level = DatumGetFloat8(datum);

	if (!(level >= 0 && level <= 1))
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("quantile level %g is not between 0 and 1", level));
	return level;
}

Datum
quantiles_at_levels(Accumulator *accumulator, const Parameter *levels, QuantileAt at)
{
	const ValueType *type = accumulator->type;
	ArrayType *array;
	Datum *items;
	bool *nulls;
	int count;

	if (!OidIsValid(levels->type))
		return at(accumulator, DEFAULT_LEVEL);
	if (levels->type == FLOAT8OID)
		return at(accumulator, checked_level(levels->value));

	array = DatumGetArrayTypeP(levels->value);
	deconstruct_array(array, FLOAT8OID, sizeof(float8), FLOAT8PASSBYVAL, TYPALIGN_DOUBLE, &items,
					  &nulls, &count);
	for (int i = 0; i < count; i++)
	{
		CHECK_FOR_INTERRUPTS();
		if (!nulls[i])
			items[i] = at(accumulator, checked_level(items[i]));
	}
	return PointerGetDatum(construct_md_array(items, nulls, ARR_NDIM(array), ARR_DIMS(array),
											  ARR_LBOUND(array), type->oid, type->length,
											  type->by_value, type->align));
}

static Datum
level_itself(Accumulator *accumulator, float8 level)
{
	return Float8GetDatum(level);
}

void
quantile_check_levels(const Parameter *levels)
{
	(void) quantiles_at_levels(&(Accumulator){.type = value_type_of(FLOAT8OID)}, levels,
							   level_itself);
}
