/*
 * key_set.c
 *    A set of keys, which can travel as one value to parallel workers.
 *
 * It holds the keys themselves, since a hash collision would hide a group, and
 * offsets in place of pointers.  The flat form lives for one query only.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "utils/datum.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "base/sql.h"
#include "totals/key_set.h"

/* Most lookups miss, and do so soonest in a sparse table. */
#define SLOTS_PER_KEY 4
#define INITIAL_SLOTS 1024

/* Below this, moving the keys costs more than spare slots do. */
#define SMALL_SLOTS 16384

/* The flat form must fit in a tuple. */
#define MAX_BYTES (MaxAllocSize - BLCKSZ)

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

static void
check_size(Size bytes)
{
	if (bytes > MAX_BYTES)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("a live view has too many unmerged groups to be read"),
				errhint("Merge them with matview_ch.optimize()."));
}

/* Appends aligned space, with its padding zeroed, and returns its offset. */
static inline uint32
reserve(KeySet *set, Size size)
{
	uint32 offset = set->entries.len;

	size = MAXALIGN(size);
	if (offset + size >= (Size) set->entries.maxlen)
	{
		check_size(offset + size);
		enlargeStringInfo(&set->entries, size);
	}
	set->entries.len += size;
	memset(set->entries.data + set->entries.len - MAXIMUM_ALIGNOF, 0, MAXIMUM_ALIGNOF);
	return offset;
}

KeySet *
key_set_create(const KeyColumn *columns, int ncolumns)
{
	KeySet *set = palloc(sizeof(KeySet));

	*set = (KeySet){.columns = columns, .ncolumns = ncolumns, .mask = INITIAL_SLOTS - 1};
	set->slots = palloc0(sizeof(KeySlot) * INITIAL_SLOTS);
	set->offsets = palloc(sizeof(uint32) * INITIAL_SLOTS / SLOTS_PER_KEY);
	initStringInfo(&set->entries);
	reserve(set, 1);
	return set;
}

static inline KeyEntry *
entry_at(const KeySet *set, uint32 offset)
{
	return (KeyEntry *) (set->entries.data + offset);
}

static inline bool
entry_matches(const KeySet *set, const KeyEntry *entry, const Datum *values, const bool *nulls)
{
	for (int i = 0; i < set->ncolumns; i++)
		if (!key_equal(&set->columns[i], key_entry_value(set, entry, i),
					   key_entry_is_null(entry, i), values[i], nulls[i]))
			return false;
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
	uint32 new_size = size * (size < SMALL_SLOTS ? 4 : 2);

	check_size(sizeof(KeySlot) * new_size);
	set->mask = new_size - 1;
	set->offsets = repalloc(set->offsets, sizeof(uint32) * new_size / SLOTS_PER_KEY);
	set->slots = MemoryContextAllocZero(GetMemoryChunkContext(old), sizeof(KeySlot) * new_size);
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
	entry_at(set, start)->nulls = 0;
	for (int i = 0; i < set->ncolumns; i++)
	{
		const KeyColumn *column = &set->columns[i];
		Datum value = nulls[i] ? (Datum) 0 : values[i];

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

int
key_set_add(KeySet *set, const Datum *values, const bool *nulls)
{
	uint32 hash = keys_hash(set->columns, set->ncolumns, values, nulls);
	KeySlot *slot = probe(set, hash, values, nulls);

	if (slot->entry != 0)
		return entry_at(set, slot->entry)->number;
	*slot = (KeySlot){hash, append_entry(set, values, nulls)};
	set->offsets[set->count] = slot->entry;
	if (++set->count * SLOTS_PER_KEY > set->mask)
		grow(set);
	return set->count - 1;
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
	FlatKeySet *flat;

	check_size(size);
	flat = palloc(size);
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

static void
require_alike(bool alike)
{
	if (!alike)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("the keys are not of the types that the set holds"));
}

void
key_set_require_alike(const KeySet *a, const KeySet *b)
{
	require_alike(a->ncolumns == b->ncolumns);
	for (int i = 0; i < a->ncolumns; i++)
		require_alike(a->columns[i].type == b->columns[i].type);
}

void
key_set_attach(KeySet *set, const struct varlena *value)
{
	const FlatKeySet *flat = (const FlatKeySet *) value;

	require_alike(flat->ncolumns == set->ncolumns);
	for (int i = 0; i < set->ncolumns; i++)
		require_alike(flat->types[i] == set->columns[i].type);
	set->everything = flat->everything;
	set->mask = flat->mask;
	set->slots = (KeySlot *) ((const char *) flat + FLAT_HEADER);
	set->entries.data = (char *) (set->slots + flat->mask + 1);
}
