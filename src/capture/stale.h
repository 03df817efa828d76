/*
 * stale.h
 *    Marking a live view's groups for recomputation.
 */
#ifndef MATVIEW_CH_STALE_H
#define MATVIEW_CH_STALE_H

#include "capture/feed.h"

/*
 * Marks the groups that meet a condition on the key columns (NULL for all), in
 * the views downstream and, if `itself`, in this one.  Call it as the owner.
 */
extern void stale_mark(Feed *feed, Node *condition, bool itself);

/* Marks all of one view's groups, and no other's. */
extern void stale_mark_view(const Definition *def);

#endif
