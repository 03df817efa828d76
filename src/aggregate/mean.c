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
#define MAX_DIGITS 16

#define SHORT_FORMAT 0x8000
#define SHORT_NEGATIVE 0x2000
#define SHORT_SCALE_SHIFT 7
#define SHORT_WEIGHT_MASK 0x007F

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
	int16 digits[MAX_DIGITS];
	int first = 0;
	int end;
	int scale;
	uint64 rest;
	uint16 header;
	char *result;

	if (count <= 0 || count > PG_INT64_MAX / BASE || sum == 0)
		return DirectFunctionCall2(numeric_div, NumericGetDatum(int64_to_numeric(sum)),
								   NumericGetDatum(int64_to_numeric(count)));
	scale = fraction_digits(magnitude, count);
	rest = magnitude / count;
	for (int i = WHOLE_DIGITS - 1; i >= 0; i--, rest /= BASE)
		digits[i] = rest % BASE;
	rest = magnitude % count;
	for (end = WHOLE_DIGITS; end < WHOLE_DIGITS + scale; rest = rest * BASE % count)
		digits[end++] = rest * BASE / count;
	for (int i = end - 1; 2 * rest >= (uint64) count && ++digits[i] == BASE; i--)
		digits[i] = 0;

	while (digits[first] == 0)
		first++;
	while (digits[end - 1] == 0)
		end--;
	header = SHORT_FORMAT | (sum < 0 ? SHORT_NEGATIVE : 0) |
			 scale * DECIMALS_PER_DIGIT << SHORT_SCALE_SHIFT |
			 ((WHOLE_DIGITS - 1 - first) & SHORT_WEIGHT_MASK);
	result = palloc(VARHDRSZ + sizeof(int16) * (1 + end - first));
	SET_VARSIZE(result, VARHDRSZ + sizeof(int16) * (1 + end - first));
	memcpy(result + VARHDRSZ, &header, sizeof(header));
	memcpy(result + VARHDRSZ + sizeof(header), digits + first, sizeof(int16) * (end - first));
	PG_RETURN_POINTER(result);
}
