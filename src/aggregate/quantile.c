/*
 * quantile.c
 *	  The state of quantile: a histogram whose resolution adapts to the values.
 *
 * A value's place is its bits, arranged to sort as the numbers do, and its
 * bucket is that place without the last "shift" bits.  At a shift of zero each
 * distinct value has a bucket and answers are exact.  Each further bit halves
 * the resolution everywhere, as in UDDSketch, so the error is relative to the
 * value, in the tails as in the middle; no logarithm has to agree between
 * platforms.
 *
 * The shift is always the least at which the buckets fit.  Whatever does not
 * fit still does not with more values, so every order of rows and merges ends
 * at the same shift, and gives the same bytes.
 */
#include "postgres.h"

#include <math.h>

#include "utils/float.h"

#include "aggregate/quantile_level.h"

/*
 * Below COARSE_SHIFT a state may have FINE_BUCKETS buckets.  That shift leaves
 * 6 bits of mantissa, for an error under 2^-7; it is passed only when the
 * buckets would not fit in MAX_BUCKET_BYTES.
 */
#define FINE_BUCKETS 1024
#define COARSE_SHIFT 46
#define MAX_BUCKET_BYTES 15900
#define MAX_SHIFT 56

/* New buckets wait unsorted until the array is full; one smaller than this just grows. */
#define SETTLE_FROM 512

/* With many groups, each one's buckets are a cache miss, so a few values wait even before that. */
#define MAX_RECENT 22
#define BUCKETS_PER_LINE 4

/* A state of this many buckets is merged by walking through the sorted ones. */
#define MIN_BUCKETS_TO_WALK 64

#define MIN_BUCKETS_FOR_RADIX 64
#define RADIX_BITS 24

/* Counting beats sorting while there are at most this many possible keys for each bucket. */
#define KEYS_PER_BUCKET 4

#define SIGN_BIT (UINT64CONST(1) << 63)
#define PLACE_OF_ZERO SIGN_BIT
#define PLACE_OF_INFINITY UINT64CONST(0xFFF0000000000000)

typedef struct Bucket
{
	uint64 key;
	int64 count;
} Bucket;

typedef struct Histogram
{
	Accumulator base;
	Bucket *buckets; /* those that are sorted and distinct, then the pending ones */
	int nbuckets;
	int nsorted;
	int capacity;
	int shift;
	int64 total;
	uint64 least; /* places, not keys */
	uint64 greatest;
	int nrecent;
	uint64 recent[MAX_RECENT];
} Histogram;

static inline uint64
place_of(float8 value)
{
	uint64 bits = float8_bits(value);

	return value == 0 ? PLACE_OF_ZERO : bits & SIGN_BIT ? ~bits : bits | SIGN_BIT;
}

static float8
value_at_place(uint64 place)
{
	return float8_from_bits(place & SIGN_BIT ? place & ~SIGN_BIT : ~place);
}

#define ST_SORT sort_few_buckets
#define ST_ELEMENT_TYPE Bucket
#define ST_COMPARE(a, b) (((a)->key > (b)->key) - ((a)->key < (b)->key))
#define ST_SCOPE static
#define ST_DEFINE
#include "lib/sort_template.h"

/* Orders buckets by the byte of their keys that starts at "bit", keeping ties as they are. */
static void
distribute(const Bucket *from, Bucket *to, int count, int bit)
{
	int starts[256] = {0};
	int start = 0;

	for (int i = 0; i < count; i++)
		starts[(uint8) (from[i].key >> bit)]++;
	for (int digit = 0; digit < lengthof(starts); digit++)
	{
		int size = starts[digit];

		starts[digit] = start;
		start += size;
	}
	for (int i = 0; i < count; i++)
		to[starts[(uint8) (from[i].key >> bit)]++] = from[i];
}

/*
 * A radix sort on the leading bits in which keys differ, which leaves few ties
 * for the slower comparison sort.  Gives the array that has the result.
 */
static Bucket *
sort_buckets(Bucket *buckets, Bucket *spare, int count)
{
	uint64 differing = 0;
	int nbits;
	int lowest;

	for (int i = 1; i < count; i++)
		differing |= buckets[i].key ^ buckets[0].key;
	if (count < MIN_BUCKETS_FOR_RADIX || differing == 0)
	{
		sort_few_buckets(buckets, count);
		return buckets;
	}

	nbits = pg_leftmost_one_pos64(differing) + 1;
	lowest = Max(nbits - RADIX_BITS, 0);
	for (int bit = lowest; bit < nbits; bit += 8)
	{
		Bucket *sorted = spare;

		distribute(buckets, sorted, count, bit);
		spare = buckets;
		buckets = sorted;
	}

	for (int start = 0, end = 1; lowest > 0 && start < count; start = end++)
	{
		while (end < count && buckets[end].key >> lowest == buckets[start].key >> lowest)
			end++;
		if (end - start > 1)
			sort_few_buckets(buckets + start, end - start);
	}
	return buckets;
}

/* Merges from the far end, where the pending buckets have left room.  Keys may repeat after. */
static void
sort_pending(Histogram *histogram)
{
	Bucket *buckets = histogram->buckets;
	int nold = histogram->nsorted;
	int nnew = histogram->nbuckets - nold;
	Bucket *pending = palloc(nnew * sizeof(Bucket));

	if (sort_buckets(buckets + nold, pending, nnew) != pending)
		memcpy(pending, buckets + nold, nnew * sizeof(Bucket));
	while (nold > 0 && nnew > 0)
	{
		/* No branch, as nothing could predict it. */
		bool take_old = buckets[nold - 1].key > pending[nnew - 1].key;
		const Bucket *taken = take_old ? &buckets[nold - 1] : &pending[nnew - 1];

		buckets[nold + nnew - 1] = *taken;
		nold -= take_old;
		nnew -= !take_old;
	}
	memcpy(buckets, pending, nnew * sizeof(Bucket));
	pfree(pending);
}

/* Drops more bits from sorted keys, and joins the buckets that are then equal. */
static void
coarsen(Histogram *histogram, int bits)
{
	Bucket *buckets = histogram->buckets;
	Bucket current = {buckets[0].key >> bits, 0};
	int last = 0;

	for (int i = 0; i < histogram->nbuckets; i++)
	{
		uint64 key = buckets[i].key >> bits;
		bool same = key == current.key;

		last += !same;
		current.count = (current.count & -(int64) same) + buckets[i].count;
		current.key = key;
		buckets[last] = current;
	}
	histogram->nbuckets = histogram->nsorted = last + 1;
	histogram->shift += bits;
}

/*
 * Settles without sorting, by counting in an array of all the keys from the
 * least to the greatest.  To keep that short it may drop bits, which is right
 * only if more than FINE_BUCKETS remain: then no lesser shift could have fitted.
 * False, with nothing changed, if the buckets must be sorted after all.
 */
static bool
settle_by_counting(Histogram *histogram)
{
	Bucket *buckets = histogram->buckets;
	int nbuckets = histogram->nbuckets;
	uint64 least = histogram->least >> histogram->shift;
	uint64 greatest = histogram->greatest >> histogram->shift;
	int bits = 0;
	int nkeys;
	int nfilled = 0;
	int64 *counts;

	for (; greatest - least >= (uint64) nbuckets * KEYS_PER_BUCKET; least >>= 1, greatest >>= 1)
		bits++;
	if (bits > 0 && (nbuckets <= FINE_BUCKETS || histogram->shift + bits > COARSE_SHIFT))
		return false;

	nkeys = (int) (greatest - least) + 1;
	counts = palloc0(nkeys * sizeof(int64));
	for (int i = 0; i < nbuckets; i++)
	{
		int64 *count = &counts[(buckets[i].key >> bits) - least];

		nfilled += *count == 0;
		*count += buckets[i].count;
	}
	if (bits > 0 && nfilled <= FINE_BUCKETS)
	{
		pfree(counts);
		return false;
	}

	/* An empty bucket is overwritten by the next. */
	for (int i = 0, last = 0; last < nfilled; i++)
	{
		buckets[last] = (Bucket){least + i, counts[i]};
		last += counts[i] != 0;
	}
	pfree(counts);
	histogram->nbuckets = histogram->nsorted = nfilled;
	histogram->shift += bits;
	return true;
}

/* How many bits to drop for at most FINE_BUCKETS buckets, stopping at COARSE_SHIFT. */
static int
excess_bits(const Histogram *histogram)
{
	const Bucket *buckets = histogram->buckets;
	int neighbours_split_at[64] = {0};
	int nbuckets = histogram->nbuckets;
	int bits = 0;

	for (int i = 1; i < nbuckets; i++)
		neighbours_split_at[pg_leftmost_one_pos64(buckets[i].key ^ buckets[i - 1].key)]++;
	while (nbuckets > FINE_BUCKETS && histogram->shift + bits < COARSE_SHIFT)
		nbuckets -= neighbours_split_at[bits++];
	return bits;
}

static bool
fits_when_written(const Histogram *histogram)
{
	const Bucket *buckets = histogram->buckets;
	int widest = varint_size(PG_UINT64_MAX >> histogram->shift) + varint_size(histogram->total);
	int size = varint_size(buckets[0].count);

	if (histogram->nbuckets * widest <= MAX_BUCKET_BYTES)
		return true;
	for (int i = 1; i < histogram->nbuckets; i++)
		size += varint_size(buckets[i].key - buckets[i - 1].key) + varint_size(buckets[i].count);
	return size <= MAX_BUCKET_BYTES;
}

/* Leaves no bucket pending, and a shift of at least "shift" at which they all fit. */
static void
settle(Histogram *histogram, int shift)
{
	if (histogram->nbuckets == 0)
	{
		histogram->shift = Max(histogram->shift, shift);
		return;
	}

	if (histogram->nsorted < histogram->nbuckets && !settle_by_counting(histogram))
	{
		sort_pending(histogram);
		coarsen(histogram, 0);
	}
	if (shift > histogram->shift)
		coarsen(histogram, shift - histogram->shift);
	if (histogram->nbuckets > FINE_BUCKETS && histogram->shift < COARSE_SHIFT)
		coarsen(histogram, excess_bits(histogram));
	while (!fits_when_written(histogram))
		coarsen(histogram, 1);
}

static pg_noinline void
make_room(Histogram *histogram)
{
	Size size;

	if (histogram->capacity >= SETTLE_FROM)
	{
		settle(histogram, 0);
		if (histogram->nbuckets <= histogram->capacity / 2)
			return;
	}

	histogram->capacity =
		Max(histogram->capacity * (histogram->capacity <= SETTLE_FROM ? 4 : 2), 2);
	size = histogram->capacity * sizeof(Bucket);
	histogram->buckets = histogram->buckets != NULL
							 ? repalloc(histogram->buckets, size)
							 : MemoryContextAlloc(histogram->base.context, size);
}

/* The caller has seen to the total, the range and the shift. */
static inline void
add_bucket(Histogram *histogram, uint64 place, int64 count)
{
	if (unlikely(histogram->nbuckets == histogram->capacity))
		make_room(histogram);
	histogram->buckets[histogram->nbuckets++] = (Bucket){place >> histogram->shift, count};
}

static inline void
widen_range(Histogram *histogram, uint64 least, uint64 greatest)
{
	/* No number has the place zero. */
	if (least < histogram->least || histogram->least == 0)
		histogram->least = least;
	if (greatest > histogram->greatest)
		histogram->greatest = greatest;
}

static pg_noinline void
add_recent(Histogram *histogram)
{
	int end;

	histogram->total = add_counts(histogram->total, histogram->nrecent);
	for (int i = 0; i < histogram->nrecent; i++)
	{
		widen_range(histogram, histogram->recent[i], histogram->recent[i]);
		add_bucket(histogram, histogram->recent[i], 1);
	}
	histogram->nrecent = 0;

	/* Where the next ones will go. */
	end = Min(histogram->nbuckets + MAX_RECENT + BUCKETS_PER_LINE, histogram->capacity);
	for (int i = histogram->nbuckets; i < end; i += BUCKETS_PER_LINE)
		__builtin_prefetch(&histogram->buckets[i], 1);
}

static void
histogram_add(Accumulator *accumulator, const Inputs *inputs, const NullableDatum *values)
{
	Histogram *histogram = (Histogram *) accumulator;
	float8 value = DatumGetFloat8(values[0].value);

	if (isnan(value))
		return;
	histogram->recent[histogram->nrecent++] = place_of(value);
	if (histogram->nrecent == MAX_RECENT)
		add_recent(histogram);
}

/*
 * Adds to the sorted bucket of this place, if there is one.  Places must come
 * in order, with one "*cursor" that starts at zero.  Should settling move the
 * buckets meanwhile, the cursor may miss some, which only makes them pending.
 */
static inline bool
add_to_sorted(Histogram *histogram, int *cursor, uint64 place, int64 count)
{
	Bucket *buckets = histogram->buckets;
	uint64 key = place >> histogram->shift;

	for (; *cursor < histogram->nsorted && buckets[*cursor].key <= key; ++*cursor)
	{
		if (buckets[*cursor].key == key)
		{
			buckets[*cursor].count += count;
			return true;
		}
	}
	return false;
}

static void
histogram_merge(Accumulator *accumulator, Reader *in)
{
	Histogram *histogram = (Histogram *) accumulator;
	int nbuckets = get_length(in, 2);
	int shift;
	uint64 least;
	uint64 greatest;
	uint64 key;
	bool worth_walking = nbuckets >= MIN_BUCKETS_TO_WALK;
	int cursor = 0;

	if (nbuckets == 0)
		return;
	shift = get_byte(in);
	if (shift > MAX_SHIFT || nbuckets > (shift < COARSE_SHIFT ? FINE_BUCKETS : MAX_BUCKET_BYTES))
		state_invalid("The resolution or the number of buckets is out of range.");
	if (shift > histogram->shift)
		settle(histogram, shift);

	least = get_uint64(in);
	if (least < ~PLACE_OF_INFINITY)
		state_invalid("The least or greatest value is out of range.");
	key = least >> shift;
	for (int i = 0; i < nbuckets; i++)
	{
		uint64 step = i > 0 ? get_varint(in) : 0;
		int64 count = get_positive_count(in);

		if (i > 0 && (step == 0 || step > (PG_UINT64_MAX >> shift) - key))
			state_invalid("The buckets are out of order.");
		key += step;
		histogram->total = add_counts(histogram->total, count);
		if (worth_walking && add_to_sorted(histogram, &cursor, key << shift, count))
			continue;

		/* Adding may settle, before the greatest value has been read. */
		widen_range(histogram, least, key << shift);
		add_bucket(histogram, key << shift, count);
	}

	greatest = shift > 0 ? get_uint64(in) : key;
	if (greatest > PLACE_OF_INFINITY || least > greatest || greatest >> shift != key)
		state_invalid("The least or greatest value is out of range.");
	widen_range(histogram, least, greatest);
}

static void
histogram_write(Accumulator *accumulator, Writer *out)
{
	Histogram *histogram = (Histogram *) accumulator;
	const Bucket *buckets;

	add_recent(histogram);
	settle(histogram, 0);
	buckets = histogram->buckets;
	put_varint(out, histogram->nbuckets);
	if (histogram->nbuckets == 0)
		return;

	put_byte(out, histogram->shift);
	put_uint64(out, histogram->least);
	for (int i = 0; i < histogram->nbuckets; i++)
	{
		if (i > 0)
			put_varint(out, buckets[i].key - buckets[i - 1].key);
		put_varint(out, buckets[i].count);
	}
	if (histogram->shift > 0)
		put_uint64(out, histogram->greatest);
}

/* The middle of the bucket, except that the extremes, zero and the infinities stay exact. */
static float8
value_at_rank(const Histogram *histogram, int64 rank)
{
	const Bucket *bucket = histogram->buckets;
	uint64 place;

	if (rank == 0)
		return value_at_place(histogram->least);
	if (rank == histogram->total - 1)
		return value_at_place(histogram->greatest);

	for (; rank >= bucket->count; bucket++)
		rank -= bucket->count;
	place = bucket->key << histogram->shift;
	if (place != PLACE_OF_ZERO)
		place += (UINT64CONST(1) << histogram->shift) / 2;
	return value_at_place(Min(Max(place, histogram->least), histogram->greatest));
}

/* Interpolates between two ranks, as percentile_cont does. */
static Datum
histogram_at(Accumulator *accumulator, float8 level)
{
	const Histogram *histogram = (Histogram *) accumulator;
	int64 last = histogram->total - 1;
	float8 position = level * (float8) last;
	int64 rank;
	float8 fraction;
	float8 low;
	float8 high;

	if (histogram->total == 0)
		return Float8GetDatum(get_float8_nan());
	if (position >= (float8) last)
		return Float8GetDatum(value_at_rank(histogram, last));

	rank = (int64) position;
	fraction = position - (float8) rank;
	low = value_at_rank(histogram, rank);
	if (fraction == 0)
		return Float8GetDatum(low);
	high = value_at_rank(histogram, rank + 1);
	if (!isfinite(high - low))
		return Float8GetDatum(low * (1 - fraction) + high * fraction);
	return Float8GetDatum(low + fraction * (high - low));
}

/* As percentile_disc does. */
static Datum
histogram_value_at(Accumulator *accumulator, float8 level)
{
	const Histogram *histogram = (Histogram *) accumulator;
	float8 count = ceil(level * (float8) histogram->total);

	if (histogram->total == 0 || count >= (float8) histogram->total)
		return histogram_at(accumulator, 1);
	return Float8GetDatum(value_at_rank(histogram, Max((int64) count - 1, 0)));
}

static Datum
histogram_finish(Accumulator *accumulator, const Parameter *parameter, bool *isnull)
{
	add_recent((Histogram *) accumulator);
	settle((Histogram *) accumulator, 0);
	return quantiles_at_levels(accumulator, parameter,
							   parameter->is_discrete ? histogram_value_at : histogram_at);
}

const StateKind state_quantile = {
	.name = "quantile",
	.size = sizeof(Histogram),
	.nvalues = 1,
	.types = STATE_TYPES(FLOAT8OID),
	.takes_parameter = true,
	.add = histogram_add,
	.merge = histogram_merge,
	.write = histogram_write,
	.finish = histogram_finish,
};
