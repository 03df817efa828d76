/*
 * list.c
 *	  The states of groupArray and quantileExact: every value.
 */
#include "postgres.h"

#include <math.h>

#include "miscadmin.h"
#include "utils/numeric.h"

#include "aggregate/quantile_level.h"

typedef struct ValueList
{
	Accumulator base;
	Datum *values;
	int count;
	int capacity;
	int nsorted; /* the count when it was last sorted */
	Size nbytes;
} ValueList;

static void
append(ValueList *list, Datum value)
{
	MemoryContext context = list->base.context;

	value = value_copy(list->base.type, value, context);
	list->nbytes += value_size(list->base.type, value);
	kind_check_size(list->base.kind, list->count + 1, list->nbytes);
	if (list->count == list->capacity)
	{
		list->capacity = Max(2 * list->capacity, 4);
		list->values = list->count > 0
						   ? repalloc(list->values, list->capacity * sizeof(Datum))
						   : MemoryContextAlloc(context, list->capacity * sizeof(Datum));
	}
	list->values[list->count++] = value;
}

static void
list_add(Accumulator *accumulator, const Inputs *inputs, const NullableDatum *values)
{
	append((ValueList *) accumulator, values[0].value);
}

static void
list_merge(Accumulator *accumulator, Reader *in)
{
	ValueList *list = (ValueList *) accumulator;
	int count = get_length(in, 1);

	if (count == 0)
		state_invalid("The list is empty.");
	kind_check_size(accumulator->kind, (int64) list->count + count, list->nbytes);
	for (int i = 0; i < count; i++)
	{
		Datum value = value_read(in, accumulator->type);

		CHECK_FOR_INTERRUPTS();
		append(list, value);
		value_free(accumulator->type, value);
	}
}

static void
list_write(Accumulator *accumulator, Writer *out)
{
	const ValueList *list = (ValueList *) accumulator;

	put_varint(out, list->count);
	for (int i = 0; i < list->count; i++)
		value_write(out, accumulator->type, list->values[i]);
}

static Datum
array_finish(Accumulator *accumulator, const Parameter *parameter, bool *isnull)
{
	const ValueList *list = (ValueList *) accumulator;

	return value_array(accumulator->type, list->values, list->count);
}

static int
compare_values(const void *a, const void *b, void *list)
{
	return value_compare_portably(((ValueList *) list)->base.type, *(const Datum *) a,
								  *(const Datum *) b);
}

static bool
is_nan(Oid type, Datum value)
{
	return (type == FLOAT4OID && isnan(DatumGetFloat4(value))) ||
		   (type == FLOAT8OID && isnan(DatumGetFloat8(value))) ||
		   (type == NUMERICOID && numeric_is_nan(DatumGetNumeric(value)));
}

static Datum
exact_at(Accumulator *accumulator, float8 level)
{
	ValueList *list = (ValueList *) accumulator;
	int count = list->count;
	int rank;

	if (list->nsorted != count)
		qsort_interruptible(list->values, count, sizeof(Datum), compare_values, list);
	list->nsorted = count;

	/* NaN sorts last, and is the answer only if there is nothing else. */
	while (count > 1 && is_nan(accumulator->type->oid, list->values[count - 1]))
		count--;
	rank = (int) (level * count);
	return value_copy(accumulator->type, list->values[Min(rank, count - 1)], CurrentMemoryContext);
}

static Datum
exact_finish(Accumulator *accumulator, const Parameter *parameter, bool *isnull)
{
	return quantiles_at_levels(accumulator, parameter, exact_at);
}

const StateKind state_group_array = {
	.name = "grouparray",
	.size = sizeof(ValueList),
	.nvalues = 1,
	.returns_array = true,
	.order_dependent = true,
	.alternative = "topK or quantile",
	.add = list_add,
	.merge = list_merge,
	.write = list_write,
	.finish = array_finish,
};

const StateKind state_quantile_exact = {
	.name = "quantileexact",
	.size = sizeof(ValueList),
	.nvalues = 1,
	.types = STATE_TYPES(INT2OID, INT4OID, INT8OID, FLOAT4OID, FLOAT8OID, NUMERICOID, DATEOID,
						 TIMESTAMPOID, TIMESTAMPTZOID, INTERVALOID),
	.takes_parameter = true,
	.alternative = "quantile",
	.add = list_add,
	.merge = list_merge,
	.write = list_write,
	.finish = exact_finish,
};
