/*
 * queue.h
 *    Inbox rows, given back group by group.
 */
#ifndef MATVIEW_CH_QUEUE_H
#define MATVIEW_CH_QUEUE_H

#include "merge/rollup.h"

typedef struct RowQueue RowQueue;

typedef struct KeyOrder
{
	int key; /* from 0 */
	bool descending;
	bool nulls_first;
} KeyOrder;

/* Rows will come in the order given, then in that of the other keys, and then by their sign. */
extern RowQueue *queue_begin(const Rollup *rollup, const KeyOrder *order, int norder);
extern void queue_add(RowQueue *queue, TupleTableSlot *row);

/* Forgets the rows added so far. */
extern void queue_clear(RowQueue *queue);

/* NULL after the last.  A row lasts until the next call.  None may be added after the first. */
extern TupleTableSlot *queue_next(RowQueue *queue);
extern void queue_end(RowQueue *queue);

#endif
