/*
 * held.h
 *    Fresh rows that a join looks up by any of their columns.
 */
#ifndef MATVIEW_CH_HELD_H
#define MATVIEW_CH_HELD_H

#include "overlay/node.h"

typedef struct HeldRows HeldRows;

/* For the plan's PRIVATE_LOOKUPS.  They last as long as the current memory context. */
extern HeldRows *held_create(CustomScanState *node);
extern void held_add(HeldRows *held, TupleTableSlot *row);

/* Starts on the rows that may have the values that are sought now.  None may be added after it. */
extern void held_seek(HeldRows *held);
extern bool held_next(HeldRows *held, TupleTableSlot *minimal);
extern void held_end(HeldRows *held);

#endif
