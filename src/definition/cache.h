/*
 * cache.h
 *    What a backend has prepared from the catalogs, kept until they change.
 */
#ifndef MATVIEW_CH_DEFINITION_CACHE_H
#define MATVIEW_CH_DEFINITION_CACHE_H

#include "nodes/pg_list.h"

typedef struct CacheEntry
{
	MemoryContext context; /* holds the entry and its value */
	void *value;
	List *watched;
	bool watches_types; /* set it if the value has a domain's constraints compiled in */
	bool valid;
	bool listed;
	bool busy; /* set it while the value cannot be shared; an error leaves it set */
	int pins;
} CacheEntry;

/* Makes the value, in entry->context, which is current. */
typedef void *(*CacheBuilder)(CacheEntry *entry, Oid relid);

/*
 * What `build` makes of a relation.  The entry stays in memory until the current
 * context is reset or deleted.  It is built anew if a function, a role or a
 * watched relation has changed, or if it is busy.
 */
extern CacheEntry *cache_lookup(CacheBuilder build, Oid relid);

/* Call it before reading anything about the relation, or a change may be missed. */
extern void cache_watch(CacheEntry *entry, Oid relid);

/* For a builder: the value of another entry, which this one is then no more valid than. */
extern void *cache_include(CacheEntry *entry, CacheBuilder build, Oid relid);

#endif
