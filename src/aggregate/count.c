/*
 * count.c
 *	  The state of count.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "aggregate/kind.h"

typedef struct Count
{
	Accumulator base;
	int64 rows;
} Count;

static void
count_add(Accumulator *accumulator, const Inputs *inputs, const NullableDatum *values)
{
	((Count *) accumulator)->rows++;
}

static void
count_merge(Accumulator *accumulator, Reader *in)
{
	Count *count = (Count *) accumulator;

	count->rows = add_counts(count->rows, get_count(in));
}

static void
count_write(Accumulator *accumulator, Writer *out)
{
	put_varint(out, ((Count *) accumulator)->rows);
}

static Datum
count_finish(Accumulator *accumulator, const Parameter *parameter, bool *isnull)
{
	return Int64GetDatum(((Count *) accumulator)->rows);
}

const StateKind state_count = {
	.name = "count",
	.size = sizeof(Count),
	.nvalues = 1,
	.types = STATE_TYPES(INT8OID),
	.add = count_add,
	.merge = count_merge,
	.write = count_write,
	.finish = count_finish,
};
