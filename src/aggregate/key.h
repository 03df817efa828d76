/*
 * key.h
 *	  Bytes that stand for a value when only equality matters.
 *
 * Two values of a type have the same key if and only if they are equal.  Keys
 * and their hashes are stored in states, so they must never change, nor depend
 * on the platform, the database's encoding or the version of PostgreSQL.
 */
#ifndef MATVIEW_CH_AGGREGATE_KEY_H
#define MATVIEW_CH_AGGREGATE_KEY_H

#include "aggregate/bytes.h"

typedef struct Key
{
	const char *data; /* in the value, in "word", or in the current memory context */
	int length;
	uint64 word;
} Key;

/* Keys of different families have nothing to do with each other.  Zero is none. */
typedef uint8 KeyFamily;

typedef struct KeyType
{
	Oid oid;
	KeyFamily family;
	void (*make)(Datum value, Key *key);
} KeyType;

extern bool key_type_exists(Oid type, Oid collation);

/* Raises an error if there is none. */
extern const KeyType *key_type_of(Oid type, Oid collation);

extern uint64 key_hash(const Key *key);

/* How a state of keys or hashes starts: with their number, then their family if there are any. */
extern void key_family_write(KeyFamily family, int64 nkeys, Writer *out);

/* Gives the number.  Sets a family of zero, and checks that any other agrees. */
extern int64 key_family_merge(KeyFamily *family, Reader *in);

#endif
