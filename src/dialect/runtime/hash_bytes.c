/*
 * hash_bytes.c
 *    Hashes of bytes that no library of C provides.
 *
 * These are Google's CityHash 1.0.2, which later versions do not match, and
 * FarmHash, and Aumasson and Bernstein's SipHash-2-4 with a key of zeros.  Keys
 * and stored values depend on every bit of them.
 */
#include "postgres.h"

#include "dialect/runtime/hash_bytes.h"

#define K0 UINT64CONST(0xc3a5c85c97cb3127)
#define K1 UINT64CONST(0xb492b66fbe98f273)
#define K2 UINT64CONST(0x9ae16a3b2f90404f)
#define K3 UINT64CONST(0xc949d7c7509e6557)

/* Beyond this FarmHash has several variants, and in the end depends on the processor. */
#define MAX_FARM_LENGTH 96

typedef struct Lanes
{
	uint64 first;
	uint64 second;
} Lanes;

/* Little-endian. */
static inline uint64
load(const char *bytes, size_t count)
{
	uint64 word = 0;

	while (count-- > 0)
		word = word << 8 | (uint8) bytes[count];
	return word;
}

#define WORD(offset) load(bytes + (offset), 8)

static inline uint64
turn(uint64 word, size_t bits)
{
	return word >> bits | word << (64 - bits);
}

static inline uint64
mix(uint64 word)
{
	return word ^ word >> 47;
}

static uint64
blend(uint64 a, uint64 b, uint64 factor)
{
	return mix((b ^ mix((a ^ b) * factor)) * factor);
}

uint64
ch_hash_pair(uint64 a, uint64 b)
{
	const uint64 factor = UINT64CONST(0x9ddfea08eb382d69);

	return blend(a, b, factor) * factor;
}

/* Of up to three bytes. */
static uint64
hash_few(const char *bytes, size_t length, uint64 factor)
{
	if (length == 0)
		return K2;
	return mix((load(bytes, 1) + (load(bytes + length / 2, 1) << 8)) * K2 ^
			   (length + (load(bytes + length - 1, 1) << 2)) * factor) *
		   K2;
}

/* Takes in 32 bytes. */
static Lanes
absorb(const char *bytes, uint64 a, uint64 b)
{
	uint64 start = a + WORD(0);
	uint64 sum = start + WORD(8) + WORD(16);

	return (Lanes){sum + WORD(24), turn(b + start + WORD(24), 21) + turn(sum, 44) + start};
}

static Lanes
absorb_half(const char *bytes, uint64 a)
{
	uint64 middle = a + WORD(8);
	uint64 sum = middle + WORD(16);

	return (Lanes){sum + WORD(24),
				   turn(a + WORD(24), 52) + turn(sum, 31) + turn(a, 37) + turn(middle, 7)};
}

static uint64
city_hash_long(const char *bytes, size_t length)
{
	uint64 y = WORD(length - 16) ^ K1;
	Lanes v = absorb(bytes + length - 64, length, y);
	Lanes w = absorb(bytes + length - 32, length * K1, K0);
	uint64 z = (WORD(length - 56) ^ K0) + mix(v.second) * K1;
	uint64 x = turn(z + WORD(0), 39) * K1;

	y = turn(y, 33) * K1;
	for (size_t blocks = (length - 1) / 64; blocks > 0; blocks--, bytes += 64)
	{
		uint64 next_z = turn(x + y + v.first + WORD(16), 37) * K1 ^ w.second;

		y = turn(y + v.second + WORD(48), 42) * K1 ^ v.first;
		x = turn(z ^ w.first, 33);
		z = next_z;
		v = absorb(bytes, v.second * K1, z + w.first);
		w = absorb(bytes + 32, x + w.second, y);
	}
	return ch_hash_pair(ch_hash_pair(v.first, w.first) + mix(y) * K1 + z,
						ch_hash_pair(v.second, w.second) + x);
}

uint64
ch_city_hash(const char *bytes, size_t length)
{
	Lanes v;
	Lanes w;

	if (length < 4)
		return hash_few(bytes, length, K3);
	if (length <= 8)
		return ch_hash_pair(length + (load(bytes, 4) << 3), load(bytes + length - 4, 4));
	if (length <= 16)
		return ch_hash_pair(WORD(0), turn(WORD(length - 8) + length, length)) ^ WORD(length - 8);
	if (length <= 32)
	{
		uint64 a = WORD(0) * K1;
		uint64 c = WORD(length - 8) * K2;

		return ch_hash_pair(turn(a - WORD(8), 43) + turn(c, 30) + WORD(length - 16) * K0,
							a + turn(WORD(8) ^ K3, 20) - c + length);
	}
	if (length > 64)
		return city_hash_long(bytes, length);
	v = absorb_half(bytes, WORD(0) + (length + WORD(length - 16)) * K0);
	w = absorb_half(bytes + length - 32, WORD(16) + WORD(length - 32));
	return mix(mix((v.first + w.second) * K2 + (w.first + v.second) * K0) * K0 + v.second) * K2;
}

/* Of 17 to 32 bytes. */
static uint64
farm_block(const char *bytes, size_t length, uint64 factor, Lanes seed)
{
	uint64 a = WORD(0) * K1;
	uint64 c = WORD(length - 8) * factor;

	return blend(turn(a + WORD(8), 43) + turn(c, 30) + WORD(length - 16) * K2 + seed.first,
				 a + turn(WORD(8) + K2, 18) + c + seed.second, factor);
}

uint64
ch_farm_hash(const char *bytes, size_t length)
{
	uint64 base = length <= 32 ? K2 : length <= 64 ? K2 - 30 : K2 - 114;
	uint64 factor = base + 2 * length;
	const Lanes none = {0};
	Lanes seed;

	if (length > MAX_FARM_LENGTH)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("farmHash64 of more than %d bytes is not supported", MAX_FARM_LENGTH),
				errhint("Use cityHash64."));
	if (length < 4)
		return hash_few(bytes, length, K0);
	if (length < 8)
		return blend(length + (load(bytes, 4) << 3), load(bytes + length - 4, 4), factor) * factor;
	if (length <= 16)
		return blend(turn(WORD(length - 8), 37) * factor + WORD(0) + K2,
					 (turn(WORD(0) + K2, 25) + WORD(length - 8)) * factor, factor) *
			   factor;
	if (length <= 32)
		return farm_block(bytes, length, factor, none) * factor;

	seed.first = farm_block(bytes, 32, base, none);
	seed.second = farm_block(bytes + Min(length - 32, 32), 32, factor, none);
	if (length <= 64)
		return (seed.second * factor + seed.first) * factor;
	return (farm_block(bytes + length - 32, 32, factor, seed) * 9 + (seed.first >> 17) +
			(seed.second >> 21)) *
		   factor;
}

static void
sip_rounds(uint64 v[4], int count)
{
	while (count-- > 0)
	{
		v[0] += v[1];
		v[1] = turn(v[1], 64 - 13) ^ v[0];
		v[2] += v[3];
		v[3] = turn(v[3], 64 - 16) ^ v[2];
		v[0] = turn(v[0], 32) + v[3];
		v[3] = turn(v[3], 64 - 21) ^ v[0];
		v[2] += v[1];
		v[1] = turn(v[1], 64 - 17) ^ v[2];
		v[2] = turn(v[2], 32);
	}
}

/* ClickHouse's 128 bits are not SipHash-128's, but the two halves of which these 64 are made. */
ChHash
ch_sip_hash(const char *bytes, size_t length)
{
	uint64 v[4] = {UINT64CONST(0x736f6d6570736575), UINT64CONST(0x646f72616e646f6d),
				   UINT64CONST(0x6c7967656e657261), UINT64CONST(0x7465646279746573)};

	for (size_t i = 0; i <= length; i += 8)
	{
		uint64 word =
			i + 8 <= length ? WORD(i) : load(bytes + i, length - i) | (uint64) length << 56;

		v[3] ^= word;
		sip_rounds(v, 2);
		v[0] ^= word;
	}
	v[2] ^= 0xff;
	sip_rounds(v, 4);
	return (ChHash){v[0] ^ v[1], v[2] ^ v[3]};
}
