/*
 * queue.h
 *    Inbox rows, given back group by group.
 */
#ifndef MATVIEW_CH_TOTALS_QUEUE_H
#define MATVIEW_CH_TOTALS_QUEUE_H

#include "overlay/key_walk.h"
#include "totals/rollup.h"

typedef struct RowQueue RowQueue;

/*
 * Groups will come in the order given, then in that of the other keys.  Within
 * one, removals and marks come before additions.
 */
extern RowQueue *queue_begin(const Rollup *rollup, const KeyOrder *order, int norder);

/* The snapshot that sees a row of the inbox must be held until the queue ends. */
extern void queue_add(RowQueue *queue, HeapTuple row);

/* Takes a row that is not in the inbox, but has its columns. */
extern void queue_add_computed(RowQueue *queue, TupleTableSlot *row);

/* The rows' keys, which outlast the queue; `everything` if hash_mem could not hold them. */
extern const KeySet *queue_keys(const RowQueue *queue);

/* NULL after the last.  A row lasts until the next call.  None may be added after the first. */
extern TupleTableSlot *queue_next(RowQueue *queue);
extern void queue_end(RowQueue *queue);

#endif
