/*
 * shuffle.h
 *    Rows that a transaction takes out of a default partition, to put them in a new one.
 */
#ifndef MATVIEW_CH_SHUFFLE_H
#define MATVIEW_CH_SHUFFLE_H

#include "capture/feed.h"

/* An inserted block, split into such rows and the others. */
typedef struct Shuffle Shuffle;

extern void shuffle_note_deleted(Oid source, RowBlock *rows);
extern void shuffle_note_new_partition(Oid source);

/* Have both happened in this transaction, in that order? */
extern bool shuffle_is_under_way(Oid source);

extern Shuffle *shuffle_split(Oid source, RowBlock *rows);

/* Passes the first kind on as updated, and the others as `change`. */
extern void shuffle_push(Shuffle *shuffle, Oid consumer, Change change, Cause cause);
extern void shuffle_end(Shuffle *shuffle);

#endif
