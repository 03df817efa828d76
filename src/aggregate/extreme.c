/*
 * extreme.c
 *	  The states of min, max, argMin and argMax.
 */
#include "postgres.h"

#include "aggregate/kind.h"

typedef struct Extreme
{
	Accumulator base;
	Ordering ordering; /* its type is NULL until the first value */
	Datum best;
	Datum argument; /* what argMin and argMax return */
} Extreme;

static bool
has_argument(const Extreme *extreme)
{
	return extreme->base.kind->nvalues == 2;
}

/* A tie goes by the argument, so that the order of rows and merges does not show. */
static bool
beats(const Extreme *extreme, Datum value, Datum argument)
{
	const StateKind *kind = extreme->base.kind;
	int order = ordering_compare(&extreme->ordering, value, extreme->best);

	if (order == 0 && has_argument(extreme) && extreme->base.type->compare != NULL)
		order = value_compare_portably(extreme->base.type, argument, extreme->argument);
	return kind == &state_min || kind == &state_arg_min ? order < 0 : order > 0;
}

static void
offer(Extreme *extreme, const Ordering *ordering, Datum value, Datum argument)
{
	MemoryContext context = extreme->base.context;
	bool first = extreme->ordering.type == NULL;

	ordering_adopt(&extreme->ordering, ordering, context);
	if (!first && !beats(extreme, value, argument))
		return;
	value_replace(ordering->type, &extreme->best, value, context);
	if (has_argument(extreme))
		value_replace(extreme->base.type, &extreme->argument, argument, context);
}

static void
extreme_prepare(Inputs *inputs)
{
	inputs->ordering = ordering_of(inputs->type, inputs->collation);
}

static void
extreme_add(Accumulator *accumulator, const Inputs *inputs, const NullableDatum *values)
{
	offer((Extreme *) accumulator, &inputs->ordering, values[0].value, (Datum) 0);
}

/* Integers are ordered as bigints, so that states still merge after a column is widened. */
static void
arg_prepare(Inputs *inputs)
{
	const ValueType *type = value_type_storable(inputs->argument_types[1]);

	if (type == NULL)
		type = value_type_of(inputs->argument_types[1]);
	inputs->argument_types[1] = type->oid;
	if (type->oid == INT2OID || type->oid == INT4OID)
		type = value_type_of(INT8OID);
	inputs->ordering = ordering_of(type, inputs->collation);
}

static void
arg_add(Accumulator *accumulator, const Inputs *inputs, const NullableDatum *values)
{
	Extreme *extreme = (Extreme *) accumulator;
	Datum value = values[1].value;

	if (inputs->ordering.type->oid == INT8OID)
		value = Int64GetDatum(value_as_integer(inputs->argument_types[1], value));
	if (!inputs->first_wins || extreme->ordering.type == NULL ||
		ordering_compare(&extreme->ordering, value, extreme->best) != 0)
		offer(extreme, &inputs->ordering, value, values[0].value);
}

static void
extreme_merge(Accumulator *accumulator, Reader *in)
{
	Extreme *extreme = (Extreme *) accumulator;
	Ordering ordering = ordering_read(in);
	Datum value = value_read(in, ordering.type);
	Datum argument = (Datum) 0;

	if (has_argument(extreme))
		argument = value_read(in, accumulator->type);
	else if (ordering.type != accumulator->type)
		state_invalid("The value is not of the state's type.");
	offer(extreme, &ordering, value, argument);
}

static void
extreme_write(Accumulator *accumulator, Writer *out)
{
	const Extreme *extreme = (Extreme *) accumulator;

	ordering_write(out, &extreme->ordering);
	value_write(out, extreme->ordering.type, extreme->best);
	if (has_argument(extreme))
		value_write(out, accumulator->type, extreme->argument);
}

static Datum
extreme_finish(Accumulator *accumulator, const Parameter *parameter, bool *isnull)
{
	const Extreme *extreme = (Extreme *) accumulator;

	return value_copy(accumulator->type, has_argument(extreme) ? extreme->argument : extreme->best,
					  CurrentMemoryContext);
}

#define EXTREME_KIND(kind_name, values, prepare_function, add_function)                            \
	{                                                                                              \
		.name = (kind_name), .size = sizeof(Extreme), .nvalues = (values),                         \
		.prepare = (prepare_function), .add = (add_function), .merge = extreme_merge,              \
		.write = extreme_write, .finish = extreme_finish,                                          \
	}

const StateKind state_min = EXTREME_KIND("min", 1, extreme_prepare, extreme_add);
const StateKind state_max = EXTREME_KIND("max", 1, extreme_prepare, extreme_add);
const StateKind state_arg_min = EXTREME_KIND("argmin", 2, arg_prepare, arg_add);
const StateKind state_arg_max = EXTREME_KIND("argmax", 2, arg_prepare, arg_add);
