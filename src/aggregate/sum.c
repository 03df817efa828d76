/*
 * sum.c
 *	  The states of sum and avg, whose results are core's to the last digit.
 */
#include "postgres.h"

#include "common/int.h"
#include "utils/builtins.h"
#include "utils/float.h"
#include "utils/numeric.h"

#include "aggregate/kind.h"

/* How a numeric total is stored. */
enum
{
	TOTAL_INTEGER = 0,
	TOTAL_NUMERIC = 1
};

/*
 * A numeric total is "integer" plus "other", so that a sum of bigints does no
 * numeric arithmetic until it overflows.
 */
typedef struct Sum
{
	Accumulator base;
	int64 count; /* for avg */
	int64 integer;
	float8 real;
	Datum other; /* a numeric or an interval, or zero for none */
} Sum;

static void
sum_prepare(Inputs *inputs)
{
	Oid type = inputs->argument_types[0];

	if (type == INT2OID || type == INT4OID)
		inputs->type = value_type_of(INT8OID);
	else if (type == INT8OID)
		inputs->type = value_type_of(NUMERICOID);
}

static void
avg_prepare(Inputs *inputs)
{
	Oid type = inputs->argument_types[0];

	if (type == INT2OID || type == INT4OID || type == INT8OID)
		inputs->type = value_type_of(NUMERICOID);
	else if (type == FLOAT4OID)
		inputs->type = value_type_of(FLOAT8OID);
}

static void
add_other(Sum *sum, Datum value)
{
	const ValueType *type = sum->base.type;

	if (sum->other != (Datum) 0)
		value = DirectFunctionCall2(type->oid == NUMERICOID ? numeric_add : interval_pl, sum->other,
									value);
	value_replace(type, &sum->other, value, sum->base.context);
}

static void
add_integer(Sum *sum, int64 value)
{
	const ValueType *type = sum->base.type;
	int64 total;

	if (likely(!pg_add_s64_overflow(sum->integer, value, &total)))
		sum->integer = total;
	else if (type->oid == NUMERICOID)
	{
		add_other(sum, NumericGetDatum(int64_to_numeric(sum->integer)));
		sum->integer = value;
	}
	else
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("%s out of range", format_type_be(type->oid)));
}

static void
add_real(Sum *sum, float8 value)
{
	if (sum->base.type->oid == FLOAT4OID)
		sum->real = float4_pl((float4) sum->real, (float4) value);
	else
		sum->real = float8_pl(sum->real, value);
}

static void
add_value(Sum *sum, Oid type, Datum value)
{
	switch (type)
	{
		case FLOAT4OID:
			add_real(sum, DatumGetFloat4(value));
			break;
		case FLOAT8OID:
			add_real(sum, DatumGetFloat8(value));
			break;
		case NUMERICOID:
		case INTERVALOID:
			add_other(sum, value);
			break;
		default:
			add_integer(sum, value_as_integer(type, value));
			break;
	}
}

static Datum
total_of(const Sum *sum)
{
	Datum integer;

	switch (sum->base.type->oid)
	{
		case FLOAT4OID:
			return Float4GetDatum((float4) sum->real);
		case FLOAT8OID:
			return Float8GetDatum(sum->real);
		case INTERVALOID:
			return value_copy(sum->base.type, sum->other, CurrentMemoryContext);
		case NUMERICOID:
			integer = NumericGetDatum(int64_to_numeric(sum->integer));
			return sum->other == (Datum) 0 ? integer
										   : DirectFunctionCall2(numeric_add, sum->other, integer);
		default:
			return Int64GetDatum(sum->integer);
	}
}

static void
sum_add(Accumulator *accumulator, const Inputs *inputs, const NullableDatum *values)
{
	Sum *sum = (Sum *) accumulator;

	sum->count++;
	add_value(sum, inputs->argument_types[0], values[0].value);
}

static void
sum_merge(Accumulator *accumulator, Reader *in)
{
	const ValueType *type = accumulator->type;

	if (type->oid == NUMERICOID)
	{
		uint8 form = get_byte(in);

		if (form == TOTAL_INTEGER)
			type = value_type_of(INT8OID);
		else if (form != TOTAL_NUMERIC)
			state_invalid("The form of the total is unknown.");
	}
	add_value((Sum *) accumulator, type->oid, value_read(in, type));
}

static void
sum_write(Accumulator *accumulator, Writer *out)
{
	const Sum *sum = (Sum *) accumulator;

	if (accumulator->type->oid == NUMERICOID)
	{
		if (sum->other == (Datum) 0)
		{
			put_byte(out, TOTAL_INTEGER);
			put_signed(out, sum->integer);
			return;
		}
		put_byte(out, TOTAL_NUMERIC);
	}
	value_write(out, accumulator->type, total_of(sum));
}

static Datum
sum_finish(Accumulator *accumulator, const Parameter *parameter, bool *isnull)
{
	return total_of((Sum *) accumulator);
}

static void
avg_merge(Accumulator *accumulator, Reader *in)
{
	Sum *sum = (Sum *) accumulator;

	sum->count = add_counts(sum->count, get_positive_count(in));
	sum_merge(accumulator, in);
}

static void
avg_write(Accumulator *accumulator, Writer *out)
{
	put_varint(out, ((Sum *) accumulator)->count);
	sum_write(accumulator, out);
}

static Datum
avg_finish(Accumulator *accumulator, const Parameter *parameter, bool *isnull)
{
	const Sum *sum = (Sum *) accumulator;

	switch (accumulator->type->oid)
	{
		case NUMERICOID:
			return DirectFunctionCall2(numeric_div, total_of(sum),
									   NumericGetDatum(int64_to_numeric(sum->count)));
		case INTERVALOID:
			return DirectFunctionCall2(interval_div, sum->other,
									   Float8GetDatum((float8) sum->count));
		default:
			return Float8GetDatum(sum->real / (float8) sum->count);
	}
}

const StateKind state_sum = {
	.name = "sum",
	.size = sizeof(Sum),
	.nvalues = 1,
	.types = STATE_TYPES(INT8OID, NUMERICOID, FLOAT8OID, FLOAT4OID, INTERVALOID, MONEYOID),
	.rounds = true,
	.prepare = sum_prepare,
	.add = sum_add,
	.merge = sum_merge,
	.write = sum_write,
	.finish = sum_finish,
};

const StateKind state_avg = {
	.name = "avg",
	.size = sizeof(Sum),
	.nvalues = 1,
	.types = STATE_TYPES(NUMERICOID, FLOAT8OID, INTERVALOID),
	.rounds = true,
	.prepare = avg_prepare,
	.add = sum_add,
	.merge = avg_merge,
	.write = avg_write,
	.finish = avg_finish,
};
