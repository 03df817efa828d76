/*
 * set.h
 *	  An accumulator of distinct keys, each with a value and a count if wanted.
 */
#ifndef MATVIEW_CH_AGGREGATE_SET_H
#define MATVIEW_CH_AGGREGATE_SET_H

#include "aggregate/kind.h"

typedef struct MemberKey
{
	union
	{
		char bytes[8]; /* if they fit */
		const char *pointer;
	} data;
	uint32 length;
	uint32 hash;
} MemberKey;

typedef struct Member
{
	MemberKey key;
	Datum value;
	uint64 count : 63;
	uint64 status : 1; /* for simplehash.h */
} Member;

typedef struct Set
{
	Accumulator base;
	struct members_hash *members; /* NULL until the first */
	Size nbytes;				  /* of the values, or of the keys that have none */
	KeyFamily family;
} Set;

static inline const char *
member_key_data(const MemberKey *key)
{
	return key->length <= sizeof(key->data.bytes) ? key->data.bytes : key->data.pointer;
}

extern int set_size(const Set *set);

/* Members move when the set changes.  A new one has a value and a count of zero. */
extern Member *set_insert_key(Set *set, const Key *key);

/* Inserts a value of the accumulator's type, keeping a copy if it is new. */
extern Member *set_insert_value(Set *set, const KeyType *key_type, Datum value);
extern Member *set_read_value(Set *set, const KeyType *key_type, Reader *in);

/* Takes one of what set_members() gave, from a set of values. */
extern void set_remove_value(Set *set, const Member *member);
extern Member *set_find(Set *set, const Member *member);

/* Shallow copies of all members.  "order" may be NULL; its last argument is the set. */
extern Member *set_members(Set *set, qsort_arg_comparator order);
extern int member_key_order(const void *a, const void *b, void *set);
extern int member_value_order(const void *a, const void *b, void *set);

/* The values of these members, as a SQL array. */
extern Datum set_array(const Set *set, const Member *members, int count);

#endif
