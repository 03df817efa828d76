/*
 * jobs.h
 *    The jobs of a live view: merging, filling and expiry.
 */
#ifndef MATVIEW_CH_TOTALS_JOBS_H
#define MATVIEW_CH_TOTALS_JOBS_H

#include "inbox/inbox.h"
#include "totals/rollup.h"

/*
 * lock.c.  Takes the job lock, then the source, then the storage.  NULL if
 * one is not free and `wait` is false.
 */
extern Rollup *live_lock(const Definition *def, bool wait);

/* Also the source's partitions, which a job that reads it needs before its snapshot. */
extern bool live_lock_partitions(const Rollup *rollup, bool wait);

/* merge.c and expire.c: see merge_step() and merge_expire_step(). */
extern MergeOutcome live_merge_step(const Definition *def, MergeStep *step);
extern MergeOutcome live_expire_step(const Definition *def, MergeStep *step);

/*
 * fill.c.  Replaces the groups that meet a condition on the key columns
 * (NULL for all) with what the source has.  Call it as the owner, with the locks.
 */
extern void live_fill(const Rollup *rollup, Node *condition);

/* Deletes them from the merged rows and the inbox. */
extern void live_delete_groups(const Rollup *rollup, Node *condition, Snapshot snapshot);

/*
 * compare.c.  These compare the number of rows that each group has counted
 * with the number that the source has, for the groups that meet a condition.  Hold
 * the locks.
 */
typedef enum Coverage
{
	COVERS_NONE = 1 << 0, /* the source has lost all of the group's rows */
	COVERS_SOME = 1 << 1,
	COVERS_ALL = 1 << 2,
	COVERS_MORE = 1 << 3, /* it has rows that were never counted */
} Coverage;

/* Is there a group with any of these coverages? */
extern bool live_has_groups(const Rollup *rollup, Node *condition, int coverages);

/* Recomputes all such groups, which must be covered in full, and merges the inbox. */
extern void live_catch_up(const Rollup *rollup, int coverages);

/* merge.c: steps until there are no more. */
extern void live_merge_all(const Definition *def);

#endif
