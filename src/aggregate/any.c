/*
 * any.c
 *	  The states of any and anyLast: the first or the last value met.
 */
#include "postgres.h"

#include "aggregate/kind.h"

typedef struct Sample
{
	Accumulator base;
	bool found;
	Datum value;
} Sample;

static void
offer(Sample *sample, Datum value)
{
	if (!sample->found || sample->base.kind == &state_any_last)
		value_replace(sample->base.type, &sample->value, value, sample->base.context);
	sample->found = true;
}

static void
sample_add(Accumulator *accumulator, const Inputs *inputs, const NullableDatum *values)
{
	offer((Sample *) accumulator, values[0].value);
}

static void
sample_merge(Accumulator *accumulator, Reader *in)
{
	offer((Sample *) accumulator, value_read(in, accumulator->type));
}

static void
sample_write(Accumulator *accumulator, Writer *out)
{
	value_write(out, accumulator->type, ((Sample *) accumulator)->value);
}

static Datum
sample_finish(Accumulator *accumulator, const Parameter *parameter, bool *isnull)
{
	return value_copy(accumulator->type, ((Sample *) accumulator)->value, CurrentMemoryContext);
}

#define SAMPLE_KIND(kind_name)                                                                     \
	{                                                                                              \
		.name = (kind_name), .size = sizeof(Sample), .nvalues = 1, .order_dependent = true,        \
		.add = sample_add, .merge = sample_merge, .write = sample_write, .finish = sample_finish,  \
	}

const StateKind state_any = SAMPLE_KIND("any");
const StateKind state_any_last = SAMPLE_KIND("anylast");
