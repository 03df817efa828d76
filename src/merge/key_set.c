/*
 * key_set.c
 *    A set of keys, which can travel as one value to parallel workers.
 *
 * It holds the keys themselves, since a hash collision would hide a group, and
 * offsets in place of pointers.  The flat form lives for one query only.
 */
#include "postgres.h"

#include "utils/datum.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "merge/key_set.h"

/* Most lookups miss, and do so soonest in a sparse table. */
#define SLOTS_PER_KEY 4
#define INITIAL_SLOTS 1024

#define MAX_BYTES (MaxAllocSize / 2)

typedef struct KeyEntry
{
	int32 number;
	uint32 nulls;
	Datum values[FLEXIBLE_ARRAY_MEMBER]; /* or their offsets from the entry's start */
} KeyEntry;

StaticAssertDecl(INDEX_MAX_KEYS <= 32, "a key's null flags must fit in 32 bits");

/* The slots and the entries follow. */
typedef struct FlatKeySet
{
	int32 vl_len_;
	bool everything;
	uint32 mask;
	int32 ncolumns;
	Oid types[INDEX_MAX_KEYS];
} FlatKeySet;

#define FLAT_HEADER MAXALIGN(sizeof(FlatKeySet))

/* Appends aligned, zeroed space, and returns its offset. */
static uint32
reserve(KeySet *set, Size size)
{
	uint32 offset = set->entries.len;

	size = MAXALIGN(size);
	if (offset + size > MAX_BYTES ||
		(Size) set->count * SLOTS_PER_KEY * 2 * sizeof(KeySlot) > MAX_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a live view has too many unmerged groups to be read"),
				errhint("Merge them with matview_ch.optimize()."));
	enlargeStringInfo(&set->entries, size);
	memset(set->entries.data + offset, 0, size);
	set->entries.len += size;
	return offset;
}

KeySet *
key_set_create(const KeyColumn *columns, int ncolumns)
{
	KeySet *set = palloc(sizeof(KeySet));

	*set = (KeySet){.columns = columns, .ncolumns = ncolumns, .mask = INITIAL_SLOTS - 1};
	set->slots = palloc0(sizeof(KeySlot) * INITIAL_SLOTS);
	initStringInfo(&set->entries);
	reserve(set, 1);
	return set;
}

static inline KeyEntry *
entry_at(const KeySet *set, uint32 offset)
{
	return (KeyEntry *) (set->entries.data + offset);
}

static bool
entry_matches(const KeySet *set, const KeyEntry *entry, const Datum *values, const bool *nulls)
{
	for (int i = 0; i < set->ncolumns; i++)
	{
		const KeyColumn *column = &set->columns[i];
		Datum value = column->by_value ? entry->values[i]
									   : PointerGetDatum((const char *) entry + entry->values[i]);

		if (!key_equal(column, value, (entry->nulls >> i) & 1, values[i], nulls[i]))
			return false;
	}
	return true;
}

/* The key's slot, or the free one where it belongs. */
static inline KeySlot *
probe(const KeySet *set, uint32 hash, const Datum *values, const bool *nulls)
{
	for (uint32 position = hash;; position++)
	{
		KeySlot *slot = &set->slots[position & set->mask];

		if (slot->entry == 0 ||
			(slot->hash == hash && entry_matches(set, entry_at(set, slot->entry), values, nulls)))
			return slot;
	}
}

static void
grow(KeySet *set)
{
	KeySlot *old = set->slots;
	uint32 size = set->mask + 1;

	set->mask = size * 2 - 1;
	set->slots =
		MemoryContextAllocZero(GetMemoryChunkContext(old), sizeof(KeySlot) * (set->mask + 1));
	for (uint32 i = 0; i < size; i++)
	{
		uint32 position = old[i].hash;

		if (old[i].entry == 0)
			continue;
		while (set->slots[position & set->mask].entry != 0)
			position++;
		set->slots[position & set->mask] = old[i];
	}
	pfree(old);
}

static uint32
append_entry(KeySet *set, const Datum *values, const bool *nulls)
{
	uint32 start = reserve(set, offsetof(KeyEntry, values) + sizeof(Datum) * set->ncolumns);

	entry_at(set, start)->number = set->count;
	for (int i = 0; i < set->ncolumns; i++)
	{
		const KeyColumn *column = &set->columns[i];
		Datum value = values[i];

		if (nulls[i])
			entry_at(set, start)->nulls |= (uint32) 1 << i;
		else if (!column->by_value)
		{
			Size size;
			uint32 offset;

			if (column->length == -1)
				value = PointerGetDatum(PG_DETOAST_DATUM_PACKED(value));
			size = datumGetSize(value, false, column->length);
			offset = reserve(set, size);
			memcpy(set->entries.data + offset, DatumGetPointer(value), size);
			value = offset - start;
		}
		entry_at(set, start)->values[i] = value;
	}
	return start;
}

void
key_set_add(KeySet *set, const Datum *values, const bool *nulls)
{
	uint32 hash = keys_hash(set->columns, set->ncolumns, values, nulls);
	KeySlot *slot = probe(set, hash, values, nulls);

	if (slot->entry != 0)
		return;
	*slot = (KeySlot){hash, append_entry(set, values, nulls)};
	if (++set->count * SLOTS_PER_KEY > set->mask)
		grow(set);
}

int
key_set_find(const KeySet *set, const Datum *values, const bool *nulls)
{
	KeySlot *slot =
		probe(set, keys_hash(set->columns, set->ncolumns, values, nulls), values, nulls);

	return slot->entry == 0 ? -1 : entry_at(set, slot->entry)->number;
}

struct varlena *
key_set_flatten(const KeySet *set)
{
	Size slots = sizeof(KeySlot) * (set->mask + 1);
	Size size = FLAT_HEADER + slots + set->entries.len;
	FlatKeySet *flat = palloc(size);

	memset(flat, 0, FLAT_HEADER);
	SET_VARSIZE(flat, size);
	flat->everything = set->everything;
	flat->mask = set->mask;
	flat->ncolumns = set->ncolumns;
	for (int i = 0; i < set->ncolumns; i++)
		flat->types[i] = set->columns[i].type;
	memcpy((char *) flat + FLAT_HEADER, set->slots, slots);
	memcpy((char *) flat + FLAT_HEADER + slots, set->entries.data, set->entries.len);
	return (struct varlena *) flat;
}

void
key_set_attach(KeySet *set, const struct varlena *value)
{
	const FlatKeySet *flat = (const FlatKeySet *) value;
	bool alike = flat->ncolumns == set->ncolumns;

	for (int i = 0; alike && i < set->ncolumns; i++)
		alike = flat->types[i] == set->columns[i].type;
	if (!alike)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("the keys are not of the types that the set holds"));
	set->everything = flat->everything;
	set->mask = flat->mask;
	set->slots = (KeySlot *) ((const char *) flat + FLAT_HEADER);
	set->entries.data = (char *) (set->slots + flat->mask + 1);
}
