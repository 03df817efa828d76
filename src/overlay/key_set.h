/*
 * key_set.h
 *    A set of keys, which can travel as one value to parallel workers.
 */
#ifndef MATVIEW_CH_KEY_SET_H
#define MATVIEW_CH_KEY_SET_H

#include "lib/stringinfo.h"
#include "nodes/pg_list.h"

#include "base/keys.h"

typedef struct KeySlot
{
	uint32 hash;
	uint32 entry; /* its offset in `entries`, which is never 0; 0 if the slot is free */
} KeySlot;

typedef struct KeyEntry
{
	int32 number;
	uint32 nulls;
	uint32 children[2]; /* where a type has no hash function, keys of one hash form a tree */
	Datum values[FLEXIBLE_ARRAY_MEMBER]; /* or their offsets from the entry's start */
} KeyEntry;

typedef struct KeySet
{
	const KeyColumn *columns;
	int ncolumns;
	bool is_ordered; /* it has such trees */
	bool everything; /* it stands for every key */
	Datum lowest;	 /* of the first column's bits, if they say what is equal */
	Datum highest;
	uint32 count;
	uint32 mask;
	KeySlot *slots;
	StringInfoData entries;
	uint32 *offsets; /* of the entries, by number; not in the flat form */
} KeySet;

/* For keys with the types of these expressions; an error unless they can be a key. */
extern KeyColumn *key_set_columns_of(List *exprs);

extern KeySet *key_set_create(const KeyColumn *columns, int ncolumns);

/* Returns the key's number.  Keys are numbered from 0 as they are first added. */
extern int key_set_add(KeySet *set, const Datum *values, const bool *nulls);

/* The key's number, or -1.  This does not look at `everything`. */
extern int key_set_find(const KeySet *set, const Datum *values, const bool *nulls);

/* A quick test, which rules out most keys if they start with a time or a serial number. */
static inline bool
key_set_may_have(const KeySet *set, const Datum *values, const bool *nulls)
{
	Datum bits = set->ncolumns > 0 && !nulls[0] ? set->columns[0].bits : 0;

	return bits == 0 || ((values[0] & bits) >= set->lowest && (values[0] & bits) <= set->highest);
}

/* It lasts until a key is added. */
static inline const KeyEntry *
key_set_entry(const KeySet *set, int number)
{
	return (const KeyEntry *) (set->entries.data + set->offsets[number]);
}

static inline bool
key_entry_is_null(const KeyEntry *entry, int column)
{
	return (entry->nulls >> column) & 1;
}

static inline Datum
key_entry_value(const KeySet *set, const KeyEntry *entry, int column)
{
	return set->columns[column].by_value
			   ? entry->values[column]
			   : PointerGetDatum((const char *) entry + entry->values[column]);
}

static inline void
key_set_get(const KeySet *set, int number, Datum *values, bool *nulls)
{
	const KeyEntry *entry = key_set_entry(set, number);

	for (int i = 0; i < set->ncolumns; i++)
	{
		values[i] = key_entry_value(set, entry, i);
		nulls[i] = key_entry_is_null(entry, i);
	}
}

/* Roughly the bytes that it takes. */
static inline Size
key_set_size(const KeySet *set)
{
	return set->entries.len + sizeof(KeySlot) * (set->mask + 1);
}

/* Adds a key, unless hash_mem is full; the set then stands for everything. */
extern void key_set_add_bounded(KeySet *set, const Datum *values, const bool *nulls);

/* The flat form is a varlena. */
extern Size key_set_flat_size(const KeySet *set);
extern struct varlena *key_set_flatten(const KeySet *set, void *space);

/* A set that reads a flat one in place; an error if that has other types. */
extern KeySet *key_set_attach(const KeyColumn *columns, int ncolumns, const struct varlena *flat);

#endif
