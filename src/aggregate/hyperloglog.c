/*
 * hyperloglog.c
 *	  The sketch that uniq becomes.
 *
 * Core's lib/hyperloglog.c takes 32-bit hashes and cannot merge.
 *
 * The six bits of a register are stored in two planes: first the low four bits
 * of all of them, then the high two.  The second plane is nearly all zeros below
 * a hundred million values, so lz4 removes it.  Registers that share a byte lie
 * a quarter or half of the array apart, so packing and unpacking need no
 * shuffles and the compiler turns them into vector instructions.
 */
#include "postgres.h"

#include <math.h>

#include "aggregate/hyperloglog.h"

#define QUARTER (HLL_REGISTERS / 4)
#define PACKED_SIZE (3 * QUARTER)

#if defined(__x86_64__) && defined(__GNUC__)
#define USE_AVX2_WITH_RUNTIME_CHECK
#endif

/* Gives the greatest rank that was read. */
static pg_attribute_always_inline uint8
merge_packed(uint8 *pg_restrict ranks, const uint8 *pg_restrict packed)
{
	uint8 greatest = 0;

	for (int i = 0; i < QUARTER; i++)
	{
		uint8 high = packed[2 * QUARTER + i];
		uint8 a = (packed[i] & 0x0F) | (uint8) (high << 4 & 0x30);
		uint8 b = (packed[QUARTER + i] & 0x0F) | (uint8) (high << 2 & 0x30);
		uint8 c = packed[i] >> 4 | (high & 0x30);
		uint8 d = packed[QUARTER + i] >> 4 | (high >> 2 & 0x30);

		ranks[i] = Max(ranks[i], a);
		ranks[QUARTER + i] = Max(ranks[QUARTER + i], b);
		ranks[2 * QUARTER + i] = Max(ranks[2 * QUARTER + i], c);
		ranks[3 * QUARTER + i] = Max(ranks[3 * QUARTER + i], d);
		a = Max(a, b);
		c = Max(c, d);
		a = Max(a, c);
		greatest = Max(greatest, a);
	}
	return greatest;
}

static pg_noinline uint8
merge_packed_anywhere(uint8 *pg_restrict ranks, const uint8 *pg_restrict packed)
{
	return merge_packed(ranks, packed);
}

#ifdef USE_AVX2_WITH_RUNTIME_CHECK
__attribute__((target("avx2"))) static uint8
merge_packed_avx2(uint8 *pg_restrict ranks, const uint8 *pg_restrict packed)
{
	return merge_packed(ranks, packed);
}
#endif

void
registers_merge(Registers *registers, Reader *in)
{
	uint8 (*merge)(uint8 *, const uint8 *) = merge_packed_anywhere;

#ifdef USE_AVX2_WITH_RUNTIME_CHECK
	if (__builtin_cpu_supports("avx2"))
		merge = merge_packed_avx2;
#endif
	if (merge(registers->ranks, get_bytes(in, PACKED_SIZE)) > HLL_MAX_RANK)
		state_invalid("A register is out of range.");
}

static pg_noinline void
pack(uint8 *pg_restrict packed, const uint8 *pg_restrict ranks)
{
	for (int i = 0; i < QUARTER; i++)
	{
		uint8 a = ranks[i];
		uint8 b = ranks[QUARTER + i];
		uint8 c = ranks[2 * QUARTER + i];
		uint8 d = ranks[3 * QUARTER + i];

		packed[i] = (a & 0x0F) | c << 4;
		packed[QUARTER + i] = (b & 0x0F) | d << 4;
		packed[2 * QUARTER + i] = a >> 4 | (b & 0x30) >> 2 | (c & 0x30) | (d & 0x30) << 2;
	}
}

void
registers_write(const Registers *registers, Writer *out)
{
	pack(put_space(out, PACKED_SIZE), registers->ranks);
}

/* What the registers that are still empty stand for. */
static double
sigma(double x)
{
	double sum = x;
	double weight = 1;
	double before;

	if (x == 1)
		return INFINITY;
	do
	{
		before = sum;
		x *= x;
		sum += x * weight;
		weight *= 2;
	} while (sum != before);
	return sum;
}

/*
 * Ertl's improved estimator (2017), which needs no tables of bias.  Its
 * correction for full registers is left out: they take about 2^64 values.
 */
double
registers_estimate(const Registers *registers)
{
	const double m = HLL_REGISTERS;
	/* Neighbours often have one rank, and increments of one counter wait for each other. */
	uint16 counts[4][HLL_MAX_RANK + 1] = {0};
	double sum = 0;

	for (int i = 0; i < HLL_REGISTERS; i += 4)
	{
		counts[0][registers->ranks[i]]++;
		counts[1][registers->ranks[i + 1]]++;
		counts[2][registers->ranks[i + 2]]++;
		counts[3][registers->ranks[i + 3]]++;
	}
	for (int rank = HLL_MAX_RANK; rank >= 0; rank--)
	{
		int count = counts[0][rank] + counts[1][rank] + counts[2][rank] + counts[3][rank];

		sum = rank > 0 ? (sum + count) / 2 : sum + m * sigma(count / m);
	}
	return m * m / (2 * M_LN2 * sum);
}
