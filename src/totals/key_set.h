/*
 * key_set.h
 *    A set of keys, which can travel as one value to parallel workers.
 */
#ifndef MATVIEW_CH_TOTALS_KEY_SET_H
#define MATVIEW_CH_TOTALS_KEY_SET_H

#include "lib/stringinfo.h"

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
	Datum values[FLEXIBLE_ARRAY_MEMBER]; /* or their offsets from the entry's start */
} KeyEntry;

typedef struct KeySet
{
	const KeyColumn *columns;
	int ncolumns;
	bool everything; /* it stands for every key */
	uint32 count;
	uint32 mask;
	KeySlot *slots;
	StringInfoData entries;
	uint32 *offsets; /* of the entries, by number; not in the flat form */
} KeySet;

extern KeySet *key_set_create(const KeyColumn *columns, int ncolumns);

/* Returns the key's number.  Keys are numbered from 0 as they are first added. */
extern int key_set_add(KeySet *set, const Datum *values, const bool *nulls);

/* The key's number, or -1.  This does not look at `everything`. */
extern int key_set_find(const KeySet *set, const Datum *values, const bool *nulls);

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

/* Roughly the bytes that it takes. */
static inline Size
key_set_size(const KeySet *set)
{
	return set->entries.len + sizeof(KeySlot) * (set->mask + 1);
}

/* An error unless their columns are of the same types. */
extern void key_set_require_alike(const KeySet *a, const KeySet *b);

/* The flat form is a value of the SQL type key_set. */
extern struct varlena *key_set_flatten(const KeySet *set);

/* Makes `set`, whose columns are given, read a flat one in place; an error if the types differ. */
extern void key_set_attach(KeySet *set, const struct varlena *flat);

#endif
