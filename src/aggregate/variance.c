/*
 * variance.c
 *	  The states of varPop, varSamp, stddevPop and stddevSamp.
 *
 * Sums of squares cancel badly, so this keeps the mean and the squared
 * distances from it, and merges them by the rule of Chan, Golub and LeVeque.
 */
#include "postgres.h"

#include <math.h>

#include "utils/float.h"

#include "aggregate/kind.h"

typedef struct Moments
{
	Accumulator base;
	int64 count;
	float8 mean;
	float8 squares; /* NaN once a value was not finite, as in core */
} Moments;

static void
include(Moments *moments, int64 count, float8 mean, float8 squares)
{
	float8 before = (float8) moments->count;
	float8 distance = mean - moments->mean;
	float8 share;

	moments->count = add_counts(moments->count, count);
	if (!isfinite(mean) || isnan(squares) || isnan(moments->squares))
	{
		moments->mean = moments->squares = get_float8_nan();
		return;
	}

	share = (float8) count / (float8) moments->count;
	moments->mean += distance * share;
	moments->squares += squares + before * share * distance * distance;
	if (!isfinite(moments->mean) || !isfinite(moments->squares))
		float_overflow_error();
}

static void
moments_add(Accumulator *accumulator, const Inputs *inputs, const NullableDatum *values)
{
	include((Moments *) accumulator, 1, DatumGetFloat8(values[0].value), 0);
}

static void
moments_merge(Accumulator *accumulator, Reader *in)
{
	int64 count = get_positive_count(in);
	float8 mean = get_float8(in);
	float8 squares = count > 1 ? get_float8(in) : 0;

	if (squares < 0 || isinf(squares))
		state_invalid("A sum of squares is out of range.");
	include((Moments *) accumulator, count, mean, squares);
}

static void
moments_write(Accumulator *accumulator, Writer *out)
{
	const Moments *moments = (Moments *) accumulator;

	put_varint(out, moments->count);
	put_float8(out, moments->mean);
	if (moments->count > 1)
		put_float8(out, moments->squares);
}

static Datum
moments_finish(Accumulator *accumulator, const Parameter *parameter, bool *isnull)
{
	const Moments *moments = (Moments *) accumulator;
	const StateKind *kind = accumulator->kind;
	bool of_sample = kind == &state_var_samp || kind == &state_stddev_samp;
	bool take_root = kind == &state_stddev_pop || kind == &state_stddev_samp;
	int64 freedom = of_sample ? moments->count - 1 : moments->count;
	float8 variance;

	*isnull = freedom == 0;
	if (*isnull)
		return (Datum) 0;
	variance = moments->squares / (float8) freedom;
	return Float8GetDatum(take_root ? sqrt(variance) : variance);
}

#define MOMENTS_KIND(kind_name)                                                                    \
	{                                                                                              \
		.name = (kind_name), .size = sizeof(Moments), .nvalues = 1,                                \
		.types = STATE_TYPES(FLOAT8OID), .rounds = true, .add = moments_add,                       \
		.merge = moments_merge, .write = moments_write, .finish = moments_finish,                  \
	}

const StateKind state_var_pop = MOMENTS_KIND("varpop");
const StateKind state_var_samp = MOMENTS_KIND("varsamp");
const StateKind state_stddev_pop = MOMENTS_KIND("stddevpop");
const StateKind state_stddev_samp = MOMENTS_KIND("stddevsamp");
