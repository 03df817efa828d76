/*
 * funnel.c
 *	  The states of windowFunnel and retention, which take an array of conditions.
 */
#include "postgres.h"

#include <math.h>

#include "datatype/timestamp.h"
#include "miscadmin.h"
#include "utils/array.h"

#include "aggregate/kind.h"

#define MAX_CONDITIONS 32

/* Which conditions hold, as bits from the lowest.  A NULL does not. */
static uint32
read_conditions(const StateKind *kind, Datum array, int *count)
{
	ArrayIterator iterator = array_create_iterator(DatumGetArrayTypeP(array), 0, NULL);
	uint32 bits = 0;
	Datum value;
	bool isnull;

	for (*count = 0; array_iterate(iterator, &value, &isnull); (*count)++)
	{
		if (*count == MAX_CONDITIONS)
			ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
					errmsg("%s takes at most %d conditions", kind->name, MAX_CONDITIONS));
		bits |= (uint32) (!isnull && DatumGetBool(value)) << *count;
	}
	return bits;
}

typedef struct Event
{
	int64 time;
	int step; /* from 1; 0 for a row whose array was empty */
} Event;

typedef struct Funnel
{
	Accumulator base;
	int64 ticks; /* of a time in one unit of the window */
	Event *events;
	int count;
	int capacity;
} Funnel;

static void
append(Funnel *funnel, int64 time, int step)
{
	kind_check_size(funnel->base.kind, funnel->count + 1, 0);
	if (funnel->count == funnel->capacity)
	{
		funnel->capacity = Max(2 * funnel->capacity, 4);
		funnel->events =
			funnel->count > 0
				? repalloc(funnel->events, funnel->capacity * sizeof(Event))
				: MemoryContextAlloc(funnel->base.context, funnel->capacity * sizeof(Event));
	}
	funnel->events[funnel->count++] = (Event){time, step};
}

static void
funnel_add(Accumulator *accumulator, const Inputs *inputs, const NullableDatum *values)
{
	Funnel *funnel = (Funnel *) accumulator;
	int count;
	uint32 bits = read_conditions(accumulator->kind, values[1].value, &count);

	funnel->ticks = inputs->argument_types[0] == TIMESTAMPTZOID ? USECS_PER_SEC : 1;
	for (int step = count > 0; step <= count; step++)
		if (step == 0 || bits >> (step - 1) & 1)
			append(funnel, DatumGetInt64(values[0].value), step);
}

static void
funnel_merge(Accumulator *accumulator, Reader *in)
{
	Funnel *funnel = (Funnel *) accumulator;
	uint64 ticks = get_varint(in);
	uint64 time = 0;

	if ((ticks != 1 && ticks != USECS_PER_SEC) || (funnel->ticks != 0 && funnel->ticks != ticks))
		state_invalid("The events must all have numbers, or all have times.");
	funnel->ticks = (int64) ticks;
	for (int left = get_length(in, 2); left > 0; left--)
	{
		int step = get_byte(in);

		CHECK_FOR_INTERRUPTS();
		if (step > MAX_CONDITIONS)
			state_invalid("A step is out of range.");
		time += get_signed(in);
		append(funnel, (int64) time, step);
	}
}

static int
compare_events(const void *a, const void *b, void *unused)
{
	const Event *x = a;
	const Event *y = b;

	return x->time != y->time ? (x->time > y->time) - (x->time < y->time) : x->step - y->step;
}

static void
sort_events(Funnel *funnel)
{
	if (funnel->count > 1)
		qsort_interruptible(funnel->events, funnel->count, sizeof(Event), compare_events, NULL);
}

static void
funnel_write(Accumulator *accumulator, Writer *out)
{
	Funnel *funnel = (Funnel *) accumulator;
	uint64 time = 0;

	sort_events(funnel);
	put_varint(out, funnel->ticks);
	put_varint(out, funnel->count);
	for (int i = 0; i < funnel->count; i++)
	{
		put_byte(out, funnel->events[i].step);
		put_signed(out, (int64) (funnel->events[i].time - time));
		time = funnel->events[i].time;
	}
}

/* For each step that has been reached, it keeps the chain that started last. */
static Datum
funnel_finish(Accumulator *accumulator, const Parameter *parameter, bool *isnull)
{
	Funnel *funnel = (Funnel *) accumulator;
	int64 starts[MAX_CONDITIONS + 1];
	int64 ends[MAX_CONDITIONS + 1];
	int level = 0;
	double window = parameter->type == FLOAT8OID ? DatumGetFloat8(parameter->value) : INFINITY;

	if (!(window >= 0) || parameter->type == FLOAT8ARRAYOID)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("window of windowFunnel must be a number that is not negative"));
	sort_events(funnel);
	for (const Event *event = funnel->events; event < funnel->events + funnel->count; event++)
	{
		int step = event->step;

		if (level > 0 && step != 1 &&
			(step == 0 || step > level + 1
				 ? parameter->modes & FUNNEL_STRICT_ORDER
				 : step <= level && parameter->modes & FUNNEL_STRICT_DEDUPLICATION))
			break;
		if (step == 0 || step > level + 1 ||
			(step > 1 &&
			 ((double) ((uint64) event->time - starts[step - 1]) / (double) funnel->ticks >
				  window ||
			  (parameter->modes & FUNNEL_STRICT_INCREASE && event->time == ends[step - 1]))))
			continue;
		starts[step] = step == 1 ? event->time : starts[step - 1];
		ends[step] = event->time;
		level = Max(level, step);
	}
	return Int16GetDatum(level);
}

const StateKind state_window_funnel = {
	.name = "windowfunnel",
	.size = sizeof(Funnel),
	.nvalues = 2,
	.types = STATE_TYPES(INT2OID),
	.takes_parameter = true,
	.add = funnel_add,
	.merge = funnel_merge,
	.write = funnel_write,
	.finish = funnel_finish,
};

typedef struct Retention
{
	Accumulator base;
	int count;
	uint32 bits;
} Retention;

static void
retention_add(Accumulator *accumulator, const Inputs *inputs, const NullableDatum *values)
{
	Retention *retention = (Retention *) accumulator;
	int count;

	retention->bits |= read_conditions(accumulator->kind, values[0].value, &count);
	retention->count = Max(retention->count, count);
}

static void
retention_merge(Accumulator *accumulator, Reader *in)
{
	Retention *retention = (Retention *) accumulator;
	int count = get_byte(in);
	uint64 bits = get_varint(in);

	if (count > MAX_CONDITIONS || bits >> count != 0)
		state_invalid("A condition is out of range.");
	retention->bits |= bits;
	retention->count = Max(retention->count, count);
}

static void
retention_write(Accumulator *accumulator, Writer *out)
{
	put_byte(out, ((Retention *) accumulator)->count);
	put_varint(out, ((Retention *) accumulator)->bits);
}

static Datum
retention_finish(Accumulator *accumulator, const Parameter *parameter, bool *isnull)
{
	const Retention *retention = (Retention *) accumulator;
	Datum met[MAX_CONDITIONS];

	for (int i = 0; i < retention->count; i++)
		met[i] = BoolGetDatum(retention->bits & retention->bits >> i & 1);
	return value_array(accumulator->type, met, retention->count);
}

const StateKind state_retention = {
	.name = "retention",
	.size = sizeof(Retention),
	.nvalues = 1,
	.types = STATE_TYPES(BOOLOID),
	.returns_array = true,
	.add = retention_add,
	.merge = retention_merge,
	.write = retention_write,
	.finish = retention_finish,
};
