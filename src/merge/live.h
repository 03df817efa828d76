/*
 * live.h
 *    The jobs of a live view: merging, filling and expiry.
 */
#ifndef MATVIEW_CH_MERGE_LIVE_H
#define MATVIEW_CH_MERGE_LIVE_H

#include "merge/rollup.h"
#include "merge/merge.h"

/*
 * live_lock.c.  Takes the job lock, then the source, then the storage.  NULL if
 * one is not free and `wait` is false.
 */
extern Rollup *live_lock(const Definition *def, bool wait);

/* Also the source's partitions, which a job that reads it needs before its snapshot. */
extern bool live_lock_partitions(const Rollup *rollup, bool wait);

/* live_merge.c and live_expire.c: see merge_step() and merge_expire_step(). */
extern MergeOutcome live_merge_step(const Definition *def, MergeStep *step);
extern MergeOutcome live_expire_step(const Definition *def, MergeStep *step);

/*
 * live_fill.c.  Replaces the groups that meet a condition on the key columns
 * (NULL for all) with what the source has.  Call it as the owner, with the locks.
 */
extern void live_fill(const Rollup *rollup, Node *condition);

/* Deletes them from the merged rows and the inbox. */
extern void live_delete_groups(const Rollup *rollup, Node *condition, Snapshot snapshot);

#endif
