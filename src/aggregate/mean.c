/*
 * mean.c
 *	  The mean of integers, from their sum and count.
 *
 * A reader computes it for each group, where two casts to numeric and a division
 * would cost more than the scan.  The result has the digits that those would give,
 * and is written in numeric's short format, which pg_upgrade keeps from changing.
 */
#include "postgres.h"

#include "fmgr.h"
#include "utils/builtins.h"
#include "utils/numeric.h"

#include "base/compat.h"

#define BASE 10000
#define DECIMALS_PER_DIGIT 4

/* An int64 has five digits, and a quotient gets at most eight more. */
#define WHOLE_DIGITS 5
#define MAX_DIGITS 13

#define SHORT_FORMAT 0x8000
#define SHORT_NEGATIVE 0x2000
#define SHORT_SCALE_SHIFT 7
#define SHORT_WEIGHT_MASK 0x007F

typedef struct ShortNumeric
{
	int32 vl_len_;
	uint16 header;
	int16 digits[MAX_DIGITS];
} ShortNumeric;

PG_FUNCTION_INFO_V1(matview_ch_mean_of);

/* Leaves the first digit in *value. */
static int
weight_of(uint64 *value)
{
	int weight = 0;

	for (; *value >= BASE; weight++)
		*value /= BASE;
	return weight;
}

/* As select_div_scale(), but in digits. */
static int
fraction_digits(uint64 dividend, uint64 divisor)
{
	int weight = weight_of(&dividend) - weight_of(&divisor);

	return Max(NUMERIC_MIN_SIG_DIGITS / DECIMALS_PER_DIGIT - weight + (dividend <= divisor), 0);
}

Datum
matview_ch_mean_of(PG_FUNCTION_ARGS)
{
	int64 sum = PG_GETARG_INT64(0);
	int64 count = PG_GETARG_INT64(1);
	uint64 magnitude = sum < 0 ? -(uint64) sum : (uint64) sum;
	int16 digits[2 * MAX_DIGITS] = {0}; /* with room to copy MAX_DIGITS from anywhere */
	int first = WHOLE_DIGITS;
	int end = WHOLE_DIGITS;
	int scale;
	uint64 rest;
	ShortNumeric *result;

	if (count <= 0 || count > PG_INT64_MAX / BASE / BASE || sum == 0)
		return DirectFunctionCall2(numeric_div, NumericGetDatum(int64_to_numeric(sum)),
								   NumericGetDatum(int64_to_numeric(count)));
	scale = fraction_digits(magnitude, count);
	for (uint64 whole = magnitude / count; whole > 0; whole /= BASE)
		digits[--first] = whole % BASE;

	/* Divisions take most of the time, so each gives two digits. */
	for (rest = magnitude % count; end < WHOLE_DIGITS + scale;)
	{
		bool is_pair = end + 1 < WHOLE_DIGITS + scale;
		uint64 dividend = rest * (is_pair ? BASE * BASE : BASE);
		uint32 quotient = dividend / count;

		rest = dividend % count;
		if (is_pair)
			digits[end++] = quotient / BASE;
		digits[end++] = quotient % BASE;
	}
	for (int i = end - 1; 2 * rest >= (uint64) count && ++digits[i] == BASE; i--)
		digits[i] = 0;

	for (first = Max(first - 1, 0); digits[first] == 0;)
		first++;
	while (digits[end - 1] == 0)
		end--;
	result = palloc(sizeof(ShortNumeric));
	SET_VARSIZE(result, offsetof(ShortNumeric, digits) + sizeof(int16) * (end - first));
	result->header = SHORT_FORMAT | (sum < 0 ? SHORT_NEGATIVE : 0) |
					 scale * DECIMALS_PER_DIGIT << SHORT_SCALE_SHIFT |
					 ((WHOLE_DIGITS - 1 - first) & SHORT_WEIGHT_MASK);
	memcpy(result->digits, digits + first, sizeof(result->digits));
	PG_RETURN_POINTER(result);
}
