/*
 * key_set.c
 *    A set of keys, which can travel as one value to parallel workers.
 *
 * It holds the keys themselves, since a hash collision would hide a group, and
 * offsets in place of pointers.  The flat form lives for one query only.
 */
#include "postgres.h"

#include "nodes/nodeFuncs.h"
#include "utils/datum.h"
#include "utils/memutils.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "overlay/key_set.h"

/* Most lookups miss, and do so soonest in a sparse table. */
#define SLOTS_PER_KEY 4
#define INITIAL_SLOTS 256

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
	Datum lowest;
	Datum highest;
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
				errmsg("too many unmerged keys to hold in memory"),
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

KeyColumn *
key_set_columns_of(List *exprs)
{
	KeyColumn *columns = palloc(sizeof(KeyColumn) * list_length(exprs));

	foreach_ptr (Node, expr, exprs)
		if (list_length(exprs) > INDEX_MAX_KEYS ||
			!key_column_init(&columns[foreach_current_index(expr)], exprType(expr),
							 exprCollation(expr)))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("these values cannot be keys"));
	return columns;
}

static KeySet *
describe_set(const KeyColumn *columns, int ncolumns)
{
	KeySet *set = palloc(sizeof(KeySet));

	*set = (KeySet){
		.columns = columns, .ncolumns = ncolumns, .lowest = ~(Datum) 0, .mask = INITIAL_SLOTS - 1};
	for (int i = 0; i < ncolumns; i++)
		set->is_ordered |= !columns[i].by_image && columns[i].hash == NULL;
	return set;
}

KeySet *
key_set_create(const KeyColumn *columns, int ncolumns)
{
	KeySet *set = describe_set(columns, ncolumns);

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
			(slot->hash == hash &&
			 (set->is_ordered || entry_matches(set, entry_at(set, slot->entry), values, nulls))))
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

	*entry_at(set, start) = (KeyEntry){set->count};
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

static int
compare_with_entry(const KeySet *set, const Datum *values, const bool *nulls, const KeyEntry *entry)
{
	int order = 0;

	for (int i = 0; order == 0 && i < set->ncolumns; i++)
	{
		const KeyColumn *column = &set->columns[i];
		TypeCacheEntry *type = lookup_type_cache(column->type, TYPECACHE_CMP_PROC_FINFO);

		if (!OidIsValid(type->cmp_proc))
			elog(ERROR, "keys can be neither hashed nor sorted");
		if (nulls[i] || key_entry_is_null(entry, i))
			order = nulls[i] - key_entry_is_null(entry, i);
		else
			order = DatumGetInt32(FunctionCall2Coll(&type->cmp_proc_finfo, column->collation,
													values[i], key_entry_value(set, entry, i)));
	}
	return order;
}

/* The offset of the key's entry, or 0. */
static inline uint32
search_slot(const KeySet *set, const KeySlot *slot, const Datum *values, const bool *nulls)
{
	uint32 offset = slot->entry;
	int order;

	while (unlikely(set->is_ordered) && offset != 0 &&
		   (order = compare_with_entry(set, values, nulls, entry_at(set, offset))) != 0)
		offset = entry_at(set, offset)->children[order > 0];
	return offset;
}

/* The tree is a treap, whose priorities are hashes of the offsets. */
static void
link_entry(KeySet *set, uint32 *link, uint32 offset, const Datum *values, const bool *nulls)
{
	uint32 parent = *link;
	uint32 *child;
	bool side;

	if (parent == 0)
	{
		*link = offset;
		return;
	}
	side = compare_with_entry(set, values, nulls, entry_at(set, parent)) > 0;
	child = &entry_at(set, parent)->children[side];
	link_entry(set, child, offset, values, nulls);
	if (*child != offset || murmurhash32(offset) < murmurhash32(parent))
		return;
	*child = entry_at(set, offset)->children[!side];
	entry_at(set, offset)->children[!side] = parent;
	*link = offset;
}

int
key_set_add(KeySet *set, const Datum *values, const bool *nulls)
{
	uint32 hash = keys_hash(set->columns, set->ncolumns, values, nulls);
	KeySlot *slot = probe(set, hash, values, nulls);
	uint32 offset = search_slot(set, slot, values, nulls);

	if (offset != 0)
		return entry_at(set, offset)->number;
	offset = set->offsets[set->count] = append_entry(set, values, nulls);
	if (set->ncolumns > 0 && !nulls[0])
	{
		set->lowest = Min(set->lowest, values[0] & set->columns[0].bits);
		set->highest = Max(set->highest, values[0] & set->columns[0].bits);
	}
	if (slot->entry == 0)
		*slot = (KeySlot){hash, offset};
	else
		link_entry(set, &slot->entry, offset, values, nulls);
	if (++set->count * SLOTS_PER_KEY > set->mask)
		grow(set);
	return set->count - 1;
}

void
key_set_add_bounded(KeySet *set, const Datum *values, const bool *nulls)
{
	if (set->count % INITIAL_SLOTS == 0)
		set->everything |= key_set_size(set) > Min(get_hash_memory_limit(), MAX_BYTES / 8);
	if (!set->everything)
		(void) key_set_add(set, values, nulls);
}

int
key_set_find(const KeySet *set, const Datum *values, const bool *nulls)
{
	KeySlot *slot =
		probe(set, keys_hash(set->columns, set->ncolumns, values, nulls), values, nulls);
	uint32 offset = search_slot(set, slot, values, nulls);

	return offset == 0 ? -1 : entry_at(set, offset)->number;
}

Size
key_set_flat_size(const KeySet *set)
{
	check_size(FLAT_HEADER + key_set_size(set));
	return FLAT_HEADER + key_set_size(set);
}

struct varlena *
key_set_flatten(const KeySet *set, void *space)
{
	Size slots = sizeof(KeySlot) * (set->mask + 1);
	FlatKeySet *flat = memset(space, 0, FLAT_HEADER);

	SET_VARSIZE(flat, key_set_flat_size(set));
	flat->everything = set->everything;
	flat->lowest = set->lowest;
	flat->highest = set->highest;
	flat->mask = set->mask;
	flat->ncolumns = set->ncolumns;
	for (int i = 0; i < set->ncolumns; i++)
		flat->types[i] = set->columns[i].type;
	memcpy((char *) flat + FLAT_HEADER, set->slots, slots);
	memcpy((char *) flat + FLAT_HEADER + slots, set->entries.data, set->entries.len);
	return (struct varlena *) flat;
}

KeySet *
key_set_attach(const KeyColumn *columns, int ncolumns, const struct varlena *value)
{
	const FlatKeySet *flat = (const FlatKeySet *) value;
	bool alike = VARSIZE(value) > FLAT_HEADER && flat->ncolumns == ncolumns;
	KeySet *set = describe_set(columns, ncolumns);

	for (int i = 0; alike && i < ncolumns; i++)
		alike = flat->types[i] == columns[i].type;
	if (!alike)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("the keys are not of the types that the set holds"));
	set->everything = flat->everything;
	set->lowest = flat->lowest;
	set->highest = flat->highest;
	set->mask = flat->mask;
	set->slots = (KeySlot *) ((const char *) flat + FLAT_HEADER);
	set->entries.data = (char *) (set->slots + flat->mask + 1);
	return set;
}
