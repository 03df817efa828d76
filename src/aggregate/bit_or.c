/*
 * bit_or.c
 *	  The state of groupBitOr.
 */
#include "postgres.h"

#include "catalog/pg_type.h"

#include "aggregate/kind.h"

typedef struct Bits
{
	Accumulator base;
	int64 bits;
} Bits;

static void
bits_add(Accumulator *accumulator, const Inputs *inputs, const NullableDatum *values)
{
	((Bits *) accumulator)->bits |= value_as_integer(accumulator->type->oid, values[0].value);
}

static void
bits_merge(Accumulator *accumulator, Reader *in)
{
	const ValueType *type = accumulator->type;

	((Bits *) accumulator)->bits |= value_as_integer(type->oid, value_read(in, type));
}

static void
bits_write(Accumulator *accumulator, Writer *out)
{
	put_signed(out, ((Bits *) accumulator)->bits);
}

static Datum
bits_finish(Accumulator *accumulator, const Parameter *parameter, bool *isnull)
{
	int64 bits = ((Bits *) accumulator)->bits;

	switch (accumulator->type->oid)
	{
		case INT2OID:
			return Int16GetDatum((int16) bits);
		case INT4OID:
			return Int32GetDatum((int32) bits);
		default:
			return Int64GetDatum(bits);
	}
}

const StateKind state_group_bit_or = {
	.name = "groupbitor",
	.size = sizeof(Bits),
	.nvalues = 1,
	.types = STATE_TYPES(INT2OID, INT4OID, INT8OID),
	.add = bits_add,
	.merge = bits_merge,
	.write = bits_write,
	.finish = bits_finish,
};
