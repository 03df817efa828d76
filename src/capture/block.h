/*
 * block.h
 *    The rows that one statement changed, read as the source's rows.
 */
#ifndef MATVIEW_CH_BLOCK_H
#define MATVIEW_CH_BLOCK_H

#include "access/attmap.h"
#include "executor/tuptable.h"
#include "utils/relcache.h"
#include "utils/snapshot.h"
#include "utils/tuplestore.h"

/* Changed rows, in the row type of the source.  next() returns NULL after the last. */
typedef struct RowBlock
{
	TupleDesc desc;
	int64 rows; /* an upper bound */
	void (*rewind)(struct RowBlock *block);
	TupleTableSlot *(*next)(struct RowBlock *block);
	Tuplestorestate *store; /* the same rows, if they are in a tuplestore of their own */

	/* For an update: has the other version of the last row the same values in these columns? */
	bool (*agrees)(struct RowBlock *block, const Bitmapset *columns);
} RowBlock;

/* Slots for reading one table's rows as its source's. */
typedef struct BlockReader
{
	TupleTableSlot *stored;
	TupleTableSlot *other; /* an updated row's other version */
	TupleTableSlot *converted;
	AttrMap *map; /* NULL if the row types are alike */
} BlockReader;

/* The descriptors are copied, and the reader may outlive the transaction. */
extern BlockReader *block_reader_create(TupleDesc table, TupleDesc source);

/* Blocks of one reader share its slots: read one at a time. */
extern RowBlock *block_of_store(BlockReader *reader, Tuplestorestate *store);
extern RowBlock *block_of_row(BlockReader *reader, TupleTableSlot *row);

/* A table's own rows.  Read it to its end. */
extern RowBlock *block_of_table(BlockReader *reader, Relation table, Snapshot snapshot);

/*
 * The rows of `store`, less those that agree in `columns` (of the source, offset
 * as by pull_varattnos()) with the row at the same place in `other`.
 */
extern RowBlock *block_of_differences(BlockReader *reader, Tuplestorestate *store,
									  Tuplestorestate *other, const Bitmapset *columns);

#endif
