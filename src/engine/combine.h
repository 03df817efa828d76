/*
 * combine.h
 *    Merging the rows of one key without the executor, for readers and for merges.
 */
#ifndef MATVIEW_CH_COMBINE_H
#define MATVIEW_CH_COMBINE_H

#include "base/accumulator.h"
#include "base/keys.h"
#include "definition/cache.h"
#include "engine/engine.h"

/* What a backend has prepared of a merging table. */
typedef struct Combiner
{
	CacheEntry *entry;
	Definition *def;
	Engine *engine;
	List *keys; /* planned */
	KeyColumn *key_columns;
	int nkeys;
	bool keys_call_users_code;
	Oid index;
	Oid inbox;
	TupleDesc inbox_desc;
	bool is_blind; /* rows may come of which the inbox is not told */
	struct Compiled *compiled;
} Combiner;

/* Takes the table, locked.  It lasts as long as the current memory context. */
extern Combiner *combiner_open(Oid relid);

/* Reads an inbox row's key, and returns its error: NULL if there is none. */
extern char *combiner_read_entry(const Combiner *combiner, HeapTuple row, Datum *values,
								 bool *nulls);

/* The rest is for engine_can_combine(), and is called as the owner.  Rows have the root's type. */
extern void combiner_enter(OwnerContext *context, Combiner *combiner);
extern void combiner_start(Combiner *combiner);

/* Returns how the row ranks against the survivor so far: below 0 if it takes its place. */
extern int combiner_add(Combiner *combiner, TupleTableSlot *row);

/* Fills a slot's values, in the current memory context.  False if no row is left. */
extern bool combiner_finish(Combiner *combiner, TupleTableSlot *merged);

#endif
