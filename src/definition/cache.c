/*
 * cache.c
 *    What a backend has prepared from the catalogs, kept until they change.
 *
 * Invalidations arrive whenever a lock is taken, so also while an entry is in
 * use.  They only mark it; it is freed once nothing pins it.
 */
#include "postgres.h"

#include "utils/hsearch.h"
#include "utils/inval.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "definition/cache.h"

typedef struct CacheKey
{
	CacheBuilder build;
	uintptr_t relid; /* wide enough to leave no padding */
} CacheKey;

typedef struct CacheSlot
{
	CacheKey key;
	CacheEntry *entry;
} CacheSlot;

static HTAB *slots = NULL;

/* Has an entry been marked since the last sweep? */
static bool sweep_due = false;

static void
invalidate(bool (*affects)(const CacheEntry *entry, Oid relid), Oid relid)
{
	HASH_SEQ_STATUS scan;
	CacheSlot *slot;

	hash_seq_init(&scan, slots);
	while ((slot = hash_seq_search(&scan)) != NULL)
		if (slot->entry->valid && (affects == NULL || affects(slot->entry, relid)))
		{
			slot->entry->valid = false;
			sweep_due = true;
		}
}

static bool
watches_relation(const CacheEntry *entry, Oid relid)
{
	return list_member_oid(entry->watched, relid);
}

static bool
watches_types(const CacheEntry *entry, Oid relid)
{
	return entry->watches_types;
}

static void
relation_changed(Datum arg, Oid relid)
{
	invalidate(OidIsValid(relid) ? watches_relation : NULL, relid);
}

/* Each temporary table makes a type, so most entries must not heed those. */
static void
catalog_changed(Datum arg, int cacheid, uint32 hashvalue)
{
	invalidate(cacheid == TYPEOID ? watches_types : NULL, InvalidOid);
}

static void
create_slots(void)
{
	static const int catalogs[] = {PROCOID,		   AGGFNOID,		   TYPEOID,		 AUTHOID,
								   AUTHMEMROLEMEM, SUBSCRIPTIONRELMAP, NAMESPACEOID, TSCONFIGOID};
	HASHCTL control = {.keysize = sizeof(CacheKey), .entrysize = sizeof(CacheSlot)};

	slots = hash_create("matview_ch cache", 32, &control, HASH_ELEM | HASH_BLOBS);
	CacheRegisterRelcacheCallback(relation_changed, (Datum) 0);
	for (size_t i = 0; i < lengthof(catalogs); i++)
		CacheRegisterSyscacheCallback(catalogs[i], catalog_changed, (Datum) 0);
}

static void
free_if_unused(CacheEntry *entry)
{
	if (!entry->listed && entry->pins == 0)
		MemoryContextDelete(entry->context);
}

static void
unlist(CacheSlot *slot)
{
	CacheEntry *entry = slot->entry;

	hash_search(slots, &slot->key, HASH_REMOVE, NULL);
	entry->listed = false;
	free_if_unused(entry);
}

/* Without this, the entries of dropped relations would stay for ever. */
static void
sweep(void)
{
	HASH_SEQ_STATUS scan;
	CacheSlot *slot;

	sweep_due = false;
	hash_seq_init(&scan, slots);
	while ((slot = hash_seq_search(&scan)) != NULL)
		if (!slot->entry->valid)
			unlist(slot);
}

static void
unpin(void *arg)
{
	CacheEntry *entry = arg;

	entry->pins--;
	free_if_unused(entry);
}

static void
pin(CacheEntry *entry)
{
	MemoryContextCallback *callback = palloc(sizeof(MemoryContextCallback));

	callback->func = unpin;
	callback->arg = entry;
	MemoryContextRegisterResetCallback(CurrentMemoryContext, callback);
	entry->pins++;
}

/* It is listed first, so that invalidations reach it, and busy, so that a failure discards it. */
static CacheEntry *
build_entry(const CacheKey *key)
{
	MemoryContext context =
		AllocSetContextCreate(CacheMemoryContext, "matview_ch entry", ALLOCSET_START_SMALL_SIZES);
	CacheEntry *entry = MemoryContextAlloc(context, sizeof(CacheEntry));
	MemoryContext old;

	*entry = (CacheEntry){.context = context, .valid = true, .listed = true, .busy = true};
	((CacheSlot *) hash_search(slots, key, HASH_ENTER, NULL))->entry = entry;
	pin(entry);

	old = MemoryContextSwitchTo(context);
	cache_watch(entry, key->relid);
	entry->value = key->build(entry, key->relid);
	MemoryContextSwitchTo(old);
	entry->busy = false;
	return entry;
}

CacheEntry *
cache_lookup(CacheBuilder build, Oid relid)
{
	CacheKey key = {build, relid};
	CacheSlot *slot;

	if (slots == NULL)
		create_slots();
	if (sweep_due)
		sweep();

	slot = hash_search(slots, &key, HASH_FIND, NULL);
	if (slot != NULL && !slot->entry->busy)
	{
		pin(slot->entry);
		return slot->entry;
	}
	if (slot != NULL)
		unlist(slot);

	/* The caller's locks keep it true for now, even if it is marked while being built. */
	return build_entry(&key);
}

void
cache_watch(CacheEntry *entry, Oid relid)
{
	MemoryContext old = MemoryContextSwitchTo(entry->context);

	entry->watched = list_append_unique_oid(entry->watched, relid);
	MemoryContextSwitchTo(old);
}

void *
cache_include(CacheEntry *entry, CacheBuilder build, Oid relid)
{
	CacheEntry *part = cache_lookup(build, relid);
	ListCell *cell;

	entry->valid &= part->valid;
	foreach (cell, part->watched)
		cache_watch(entry, lfirst_oid(cell));
	return part->value;
}
