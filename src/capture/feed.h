/*
 * feed.h
 *    One consumer of a table's changes, as this backend has prepared it.
 */
#ifndef MATVIEW_CH_FEED_H
#define MATVIEW_CH_FEED_H

#include "tcop/dest.h"

#include "capture/block.h"
#include "definition/cache.h"
#include "definition/cause.h"
#include "definition/history.h"
#include "inbox/sign.h"

/* How rows came or went. */
typedef enum Change
{
	CHANGE_INSERT,
	CHANGE_UPDATE,
	CHANGE_DELETE,
	CHANGE_ATTACH, /* a table joined the source */
	CHANGE_LOSS,   /* a table was truncated or left it, or an upstream view was rebuilt */
} Change;

/*
 * Everything here lives in `context` until something that it depends on
 * changes.  A nested statement gets a feed of its own, and an error discards it.
 */
typedef struct Feed
{
	MemoryContext context;
	Definition *def;
	Query *query;			 /* what each block goes through */
	struct Program *program; /* NULL unless the query has a shape that compiles */
	List *settings;			 /* those of def->settings that can matter */
	void *target_cache;		 /* forward.c's; release outside resources in a reset callback */
	CacheEntry *entry;

	bool stopped;  /* its owner lacks a privilege, so nothing has been compiled */
	bool in_doubt; /* it may lack one that only running its code would show */
	bool emptied;  /* it has GAP_EMPTIED */

	/* For telling how much of an error a writer may see. */
	List *relations;
	bool joins;
	bool calls_owners_code; /* which may read anything */
	Oid last_writer;
	bool last_writer_reads_all;

	Oid inbox;
	TupleTableSlot *inbox_row;

	/* For live views. */
	OnChange policy;
	bool holds_history;
	List *downstream;	 /* OIDs of the live views that read this one */
	BlockReader *reader; /* for the partial rows that they get */
} Feed;

/*
 * The feed of a view or state table, if it takes this change.  One that should,
 * but cannot, is told that it has missed it.  A lock that
 * conflicts with capture_block_writers() must be held on one of the source's
 * tables.  It lasts as long as the current memory context.
 */
extern Feed *feed_open(Oid relid, Change change, Cause cause);

/* The same, whatever it takes. */
extern Feed *feed_open_any(Oid relid);

/* Passes a block through it, as its owner, and on to the live views that read it. */
extern void feed_push(Feed *feed, RowBlock *block, Sign sign, Change change, Cause cause);

/* Passes a live view's partial rows to the live views that read it. */
extern void feed_push_downstream(Feed *feed, Tuplestorestate *rows, Sign sign, Change change,
								 Cause cause);

/* Rebuild the feed when this relation changes. */
extern void feed_watch(Feed *feed, Oid relid);

#endif
