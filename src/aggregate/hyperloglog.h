/*
 * hyperloglog.h
 *	  The sketch that uniq becomes: 2^14 registers, for a standard error of 0.81%.
 */
#ifndef MATVIEW_CH_AGGREGATE_HYPERLOGLOG_H
#define MATVIEW_CH_AGGREGATE_HYPERLOGLOG_H

#include "aggregate/bytes.h"

#define HLL_INDEX_BITS 14
#define HLL_REGISTERS (1 << HLL_INDEX_BITS)
#define HLL_MAX_RANK (64 - HLL_INDEX_BITS + 1)

typedef struct Registers
{
	uint8 ranks[HLL_REGISTERS];
} Registers;

static inline uint8 *
register_of(Registers *registers, uint64 hash)
{
	return &registers->ranks[hash >> (64 - HLL_INDEX_BITS)];
}

/*
 * A hash's rank is the position of the first one among the bits that did not choose the
 * register.
 */
static inline uint8
rank_of(uint64 hash)
{
	return 64 -
		   pg_leftmost_one_pos64(hash << HLL_INDEX_BITS | UINT64CONST(1) << (HLL_INDEX_BITS - 1));
}

static inline void
registers_add(Registers *registers, uint64 hash)
{
	uint8 *rank = register_of(registers, hash);
	uint8 found = rank_of(hash);

	*rank = Max(*rank, found);
}

extern void registers_merge(Registers *registers, Reader *in);
extern void registers_write(const Registers *registers, Writer *out);
extern double registers_estimate(const Registers *registers);

#endif
