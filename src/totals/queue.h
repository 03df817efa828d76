/*
 * queue.h
 *    Inbox rows, given back group by group.
 */
#ifndef MATVIEW_CH_TOTALS_QUEUE_H
#define MATVIEW_CH_TOTALS_QUEUE_H

#include "totals/row_groups.h"

typedef struct RowQueue RowQueue;

typedef struct KeyOrder
{
	int key; /* from 0 */
	bool descending;
	bool nulls_first;
} KeyOrder;

/*
 * Groups will come in the order given, then in that of the other keys.  Within
 * one, removals and marks come before additions.
 */
extern RowQueue *queue_begin(const Rollup *rollup, const KeyOrder *order, int norder);

/* The snapshot that sees a row of the inbox must be held until the queue ends. */
extern void queue_add(RowQueue *queue, HeapTuple row);

/* Takes a row that is not in the inbox, but has its columns. */
extern void queue_add_computed(RowQueue *queue, TupleTableSlot *row);

/* Instead of adding rows: takes those groups whose keys pass `filter`, without copying them. */
extern void queue_borrow(RowQueue *queue, const RowGroups *groups, ExprState *filter);

/* NULL after the last.  A row lasts until the next call.  None may be added after the first. */
extern TupleTableSlot *queue_next(RowQueue *queue);
extern void queue_end(RowQueue *queue);

#endif
