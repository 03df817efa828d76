/*
 * feed.h
 *    One consumer of a table's changes, as this backend has prepared it.
 */
#ifndef MATVIEW_CH_FEED_H
#define MATVIEW_CH_FEED_H

#include "access/tupdesc.h"
#include "catalog/definition.h"
#include "tcop/dest.h"
#include "utils/tuplestore.h"

/* Changed rows, in the row type of the source.  next() returns NULL after the last. */
typedef struct Block
{
	TupleDesc desc;
	int64 rows; /* an upper bound */
	void (*rewind)(struct Block *block);
	TupleTableSlot *(*next)(struct Block *block);
	Tuplestorestate *store; /* the same rows, if they are in a tuplestore of their own */
} Block;

typedef struct Feed
{
	/* Everything here lives in `context` until something that it depends on changes. */
	MemoryContext context;
	Definition *def;
	Query *query;			 /* what each block goes through */
	struct Program *program; /* NULL unless the query has a shape that compiles */
	List *settings;			 /* those of def->settings that can matter */
	Oid inbox;
	void *target_cache; /* target.c's; release outside resources in a reset callback */

	bool valid;
	int users; /* nested statements now running it */
	List *watched;
	List *downstream; /* Feeds of the live views that read this one */
	int on_change;
	bool authorized;
} Feed;

/* Rebuild the feed when this relation changes. */
extern void feed_watch(Feed *feed, Oid relid);

#endif
