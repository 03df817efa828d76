/*
 * route.h
 *    Which views and engines a table's changes go to.
 */
#ifndef MATVIEW_CH_ROUTE_H
#define MATVIEW_CH_ROUTE_H

#include "capture/block.h"
#include "definition/cache.h"

typedef struct Route
{
	Oid source;		 /* the root of the table's tree */
	List *consumers; /* OIDs for feed_open() */
	List *loggers;	 /* those of the sliced views, which have no feed */
	int nlive;		 /* the live views, which come first */
	bool is_default; /* the table is a default partition */
	BlockReader *reader;
	CacheEntry *entry;
} Route;

/* The table must be locked.  An error between the two calls needs no route_close(). */
extern Route *route_open(Oid relid);
extern void route_close(Route *route);

/* The consumers of a source, which must be locked.  They last as long as the memory context. */
extern List *route_consumers(Oid source);

#endif
