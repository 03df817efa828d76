/*
 * hash_bytes.h
 *    Hashes of bytes that no library of C provides.
 */
#ifndef MATVIEW_CH_HASH_BYTES_H
#define MATVIEW_CH_HASH_BYTES_H

/* `high` is 0 unless it has 128 bits. */
typedef struct ChHash
{
	uint64 low;
	uint64 high;
} ChHash;

extern uint64 ch_hash_pair(uint64 a, uint64 b);
extern uint64 ch_city_hash(const char *bytes, size_t length);
extern uint64 ch_farm_hash(const char *bytes, size_t length);
extern ChHash ch_sip_hash(const char *bytes, size_t length);

#endif
