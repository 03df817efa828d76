/*
 * uniq.c
 *	  The state of uniq: a set of hashes while small, then a HyperLogLog.
 *
 * Either form depends only on which values were met, so every order of rows
 * and merges gives the same bytes.
 */
#include "postgres.h"

#include <math.h>

#include "aggregate/hyperloglog.h"
#include "aggregate/kind.h"

#define EXACT_HASHES 1024

/* Stored in place of the number of hashes. */
#define HAS_REGISTERS (EXACT_HASHES + 1)

#define FIRST_SLOTS 8

/*
 * With many groups, each row's slot or register is a cache miss.  Hashes wait
 * next to the counters and go in together, so that the misses overlap.
 */
#define MAX_RECENT 25

typedef struct Uniq
{
	Accumulator base;
	Registers *registers; /* once set, the hashes are gone */
	uint64 *slots;		  /* open addressing, at most half full; zero is an empty slot */
	uint16 nslots;
	uint16 nhashes;
	KeyFamily family;
	uint8 nrecent;
	uint64 recent[MAX_RECENT];
} Uniq;

#define ST_SORT sort_hashes
#define ST_ELEMENT_TYPE uint64
#define ST_COMPARE(a, b) ((*(a) > *(b)) - (*(a) < *(b)))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

static inline uint64 *
find_slot(uint64 *slots, uint32 nslots, uint64 hash)
{
	uint32 i = hash & (nslots - 1);

	while (slots[i] != 0 && slots[i] != hash)
		i = (i + 1) & (nslots - 1);
	return &slots[i];
}

static void
replace_slots(Uniq *uniq, uint64 *slots, int nslots)
{
	if (uniq->nslots > 0)
		pfree(uniq->slots);
	uniq->slots = slots;
	uniq->nslots = nslots;
}

static void
start_registers(Uniq *uniq)
{
	uniq->registers = MemoryContextAllocZero(uniq->base.context, sizeof(Registers));
	for (int i = 0; i < uniq->nslots; i++)
		if (uniq->slots[i] != 0)
			registers_add(uniq->registers, uniq->slots[i]);
	replace_slots(uniq, NULL, 0);
}

/* Makes room for at least this many hashes. */
static void
grow_slots(Uniq *uniq, int nhashes)
{
	int nslots = FIRST_SLOTS;
	uint64 *slots;

	while (nslots < 2 * nhashes)
		nslots *= 4;
	slots = MemoryContextAllocZero(uniq->base.context, nslots * sizeof(uint64));
	for (int i = 0; i < uniq->nslots; i++)
		if (uniq->slots[i] != 0)
			*find_slot(slots, nslots, uniq->slots[i]) = uniq->slots[i];
	replace_slots(uniq, slots, nslots);
}

static void
add_exactly(Uniq *uniq, uint64 hash)
{
	uint64 *slot;

	if (uniq->nhashes * 2 >= uniq->nslots && uniq->nhashes < EXACT_HASHES)
		grow_slots(uniq, uniq->nhashes + 1);
	slot = find_slot(uniq->slots, uniq->nslots, hash);
	if (*slot != 0)
		return;
	*slot = hash;
	if (++uniq->nhashes > EXACT_HASHES)
		start_registers(uniq);
}

static inline void
add_hash(Uniq *uniq, uint64 hash)
{
	if (uniq->registers != NULL)
		registers_add(uniq->registers, hash);
	else
		add_exactly(uniq, hash);
}

static void
add_recent(Uniq *uniq)
{
	for (int i = 0; i < uniq->nrecent; i++)
	{
		if (uniq->registers != NULL)
			__builtin_prefetch(register_of(uniq->registers, uniq->recent[i]));
		else if (uniq->nslots > 0)
			__builtin_prefetch(&uniq->slots[uniq->recent[i] & (uniq->nslots - 1)]);
	}
	for (int i = 0; i < uniq->nrecent; i++)
		add_hash(uniq, uniq->recent[i]);
	uniq->nrecent = 0;
}

static void
uniq_add(Accumulator *accumulator, const Inputs *inputs, const NullableDatum *values)
{
	Uniq *uniq = (Uniq *) accumulator;
	Key key;
	uint64 hash;

	inputs->key_type->make(values[0].value, &key);
	hash = key_hash(&key);
	uniq->family = inputs->key_type->family;
	uniq->recent[uniq->nrecent++] = Max(hash, 1);
	if (uniq->nrecent == MAX_RECENT)
		add_recent(uniq);
}

static void
uniq_merge(Accumulator *accumulator, Reader *in)
{
	Uniq *uniq = (Uniq *) accumulator;
	int64 nhashes = key_family_merge(&uniq->family, in);
	uint64 previous = 0;

	if (nhashes > HAS_REGISTERS)
		state_invalid("There are too many hashes.");
	if (nhashes == HAS_REGISTERS)
	{
		if (uniq->registers == NULL)
			start_registers(uniq);
		registers_merge(uniq->registers, in);
		return;
	}

	if (uniq->registers == NULL && nhashes * 2 > uniq->nslots)
		grow_slots(uniq, (int) nhashes);
	for (int i = 0; i < nhashes; i++)
	{
		uint64 hash = get_uint64(in);

		if (hash <= previous)
			state_invalid("The hashes are out of order.");
		add_hash(uniq, hash);
		previous = hash;
	}
}

static void
uniq_write(Accumulator *accumulator, Writer *out)
{
	Uniq *uniq = (Uniq *) accumulator;
	uint64 hashes[EXACT_HASHES];
	int nhashes = 0;

	add_recent(uniq);
	if (uniq->registers != NULL)
	{
		key_family_write(uniq->family, HAS_REGISTERS, out);
		registers_write(uniq->registers, out);
		return;
	}

	for (int i = 0; i < uniq->nslots; i++)
		if (uniq->slots[i] != 0)
			hashes[nhashes++] = uniq->slots[i];
	sort_hashes(hashes, nhashes);
	key_family_write(uniq->family, nhashes, out);
	for (int i = 0; i < nhashes; i++)
		put_uint64(out, hashes[i]);
}

static Datum
uniq_finish(Accumulator *accumulator, const Parameter *parameter, bool *isnull)
{
	Uniq *uniq = (Uniq *) accumulator;
	double estimate;

	add_recent(uniq);
	if (uniq->registers == NULL)
		return Int64GetDatum(uniq->nhashes);

	/* There are registers only because there were more values than this. */
	estimate = rint(registers_estimate(uniq->registers));
	if (estimate <= EXACT_HASHES)
		return Int64GetDatum(EXACT_HASHES + 1);
	return Int64GetDatum(FLOAT8_FITS_IN_INT64(estimate) ? (int64) estimate : PG_INT64_MAX);
}

/*
 * A hash leaves no trace if another has a higher rank in its register.  But with
 * few values left, there would be no registers.
 */
static bool
uniq_discount(Accumulator *kept, Accumulator *accumulator)
{
	Registers *total = ((Uniq *) kept)->registers;
	Uniq *removed = (Uniq *) accumulator;
	uint64 *slots = removed->slots;
	int nslots = removed->nslots;

	if (removed->registers != NULL)
		return true;
	if (total != NULL && registers_estimate(total) > 3 * EXACT_HASHES)
	{
		removed->nslots = removed->nhashes = 0;
		for (int i = 0; i < nslots; i++)
			if (slots[i] != 0 && rank_of(slots[i]) >= *register_of(total, slots[i]))
				add_exactly(removed, slots[i]);
	}
	return removed->nhashes > 0;
}

const StateKind state_uniq = {
	.name = "uniq",
	.size = sizeof(Uniq),
	.nvalues = 1,
	.types = STATE_TYPES(INT8OID),
	.prepare = kind_prepare_key,
	.add = uniq_add,
	.merge = uniq_merge,
	.write = uniq_write,
	.discount = uniq_discount,
	.finish = uniq_finish,
};
