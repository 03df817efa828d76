/*
 * keys.h
 *    Hashing and comparing grouping keys in memory, as GROUP BY would.
 */
#ifndef MATVIEW_CH_KEYS_H
#define MATVIEW_CH_KEYS_H

#include "common/hashfn.h"
#include "fmgr.h"

typedef struct KeyColumn
{
	Oid type;
	Oid collation;
	int16 length;
	bool by_value;
	Datum bits; /* if not 0, values are equal exactly when these bits of their Datums are */
	bool by_image;
	FmgrInfo *equal;
	FmgrInfo *hash; /* NULL if the type has none */
} KeyColumn;

/* False if the type has no equality. */
extern bool key_column_init(KeyColumn *column, Oid type, Oid collation);

/* Are equal values of this type indistinguishable, unlike 1.0 and 1.00? */
extern bool key_equality_is_identity(Oid type, Oid collation);

/* These two may allocate in the current memory context. */
extern uint32 key_hash_any(const KeyColumn *column, Datum value);
extern bool key_equal_any(const KeyColumn *column, Datum a, Datum b);

/* Start with a `hash` of 0, and pass the last through key_hash_finish(). */
static inline uint64
key_hash_add(uint64 hash, const KeyColumn *column, Datum value, bool isnull)
{
	uint64 word = isnull ? 1 : column->bits ? value & column->bits : key_hash_any(column, value);

	hash = (hash + word) * UINT64CONST(0x9e3779b97f4a7c15);
	return hash ^ (hash >> 32);
}

static inline uint32
key_hash_finish(uint64 hash)
{
	return (uint32) ((hash * UINT64CONST(0x9e3779b97f4a7c15)) >> 32);
}

static inline uint32
keys_hash(const KeyColumn *columns, int count, const Datum *values, const bool *nulls)
{
	uint64 hash = 0;

	for (int i = 0; i < count; i++)
		hash = key_hash_add(hash, &columns[i], values[i], nulls[i]);
	return key_hash_finish(hash);
}

static inline bool
key_equal(const KeyColumn *column, Datum a, bool a_null, Datum b, bool b_null)
{
	if (a_null || b_null)
		return a_null == b_null;
	return column->bits ? ((a ^ b) & column->bits) == 0 : key_equal_any(column, a, b);
}

#endif
