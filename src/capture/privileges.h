/*
 * privileges.h
 *    Whether a view's owner may still run it, and what its writers may see.
 */
#ifndef MATVIEW_CH_PRIVILEGES_H
#define MATVIEW_CH_PRIVILEGES_H

#include "definition/cache.h"
#include "definition/definition.h"

/* For the query that each block goes through.  `entry`, if not NULL, watches what that rests on. */
extern bool privileges_suffice(const Definition *def, Query *query, CacheEntry *entry);

/* Might a function's text or a trigger of the target need more?  If so, try it; false if denied. */
extern bool privileges_are_in_doubt(const Definition *def, Query *query, CacheEntry *entry);
extern bool privileges_try(void (*body)(void *arg), void *arg);

/* May the role read all rows and columns of each of these relations? */
extern bool privileges_read_all(List *relids, Oid role);

#endif
