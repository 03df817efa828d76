/*
 * key_set.h
 *    A set of keys, which can travel as one value to parallel workers.
 */
#ifndef MATVIEW_CH_KEY_SET_H
#define MATVIEW_CH_KEY_SET_H

#include "base/keys.h"
#include "lib/stringinfo.h"

typedef struct KeySlot
{
	uint32 hash;
	uint32 entry; /* its offset in `entries`, which is never 0; 0 if the slot is free */
} KeySlot;

typedef struct KeySet
{
	const KeyColumn *columns;
	int ncolumns;
	bool everything; /* it stands for every key */
	uint32 count;
	uint32 mask;
	KeySlot *slots;
	StringInfoData entries;
} KeySet;

extern KeySet *key_set_create(const KeyColumn *columns, int ncolumns);

/* Keys are numbered from 0 as they are first added. */
extern void key_set_add(KeySet *set, const Datum *values, const bool *nulls);

/* The key's number, or -1.  This does not look at `everything`. */
extern int key_set_find(const KeySet *set, const Datum *values, const bool *nulls);

extern struct varlena *key_set_flatten(const KeySet *set);

/* Makes `set`, whose columns are given, read a flat one in place; an error if the types differ. */
extern void key_set_attach(KeySet *set, const struct varlena *flat);

#endif
