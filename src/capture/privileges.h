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

typedef enum Assurance
{
	PRIVILEGES_CERTAIN,
	PRIVILEGES_IN_DOUBT,
	PRIVILEGES_LACKING,
} Assurance;

/* Does a function's text, or the target's code, need more?  In doubt, try it; false if denied. */
extern Assurance privileges_for_calls(const Definition *def, Query *query, CacheEntry *entry);
extern bool privileges_try(void (*body)(void *arg), void *arg);

/* May the role read all rows and columns of each of these relations? */
extern bool privileges_read_all(List *relids, Oid role);

#endif
