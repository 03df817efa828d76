/*
 * dirty.h
 *    Finding the slices that a log's entries lead to.
 */
#ifndef MATVIEW_CH_SLICE_DIRTY_H
#define MATVIEW_CH_SLICE_DIRTY_H

#include "slice/slicing.h"

typedef struct Dirty
{
	KeySet *keys; /* NULL for none; they may stand for everything */
	int64 entries;
	bool is_complete; /* no entry was left for later */
} Dirty;

/*
 * For a reader, under the active snapshot.  It gives up, and says everything, once
 * that would be quicker.  It becomes the owner only if the log has anything.
 */
extern Dirty dirty_find(Budget *budget);

/* For a merge, as the owner.  Deletes about `limit` entries, and sets the clocks to now. */
extern Dirty dirty_take(Slicing *slicing, int64 limit);

/* Logs a slice that a merge could not compute. */
extern void dirty_put_back(const Slicing *slicing, const Datum *values, const bool *nulls);

#endif
