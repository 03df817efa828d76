/*
 * snapshot.h
 *    The snapshots under which a live view is merged and read.
 */
#ifndef MATVIEW_CH_TOTALS_SNAPSHOT_H
#define MATVIEW_CH_TOTALS_SNAPSHOT_H

#include "totals/rollup.h"

/*
 * Until this is called with NULL, all work on live views is done as of one snapshot, and neither
 * keeps writers out nor needs triggers.  Their job locks must have been taken before it was.
 */
extern void snapshot_pin(Snapshot snapshot);
extern bool snapshot_is_pinned(void);
extern Snapshot snapshot_latest(void); /* that one, or else GetLatestSnapshot() */

/* A fresh one for a job on a view's PART_ROWS, whose locks are held.  The caller unregisters it. */
extern Snapshot snapshot_for_job(Oid rows);

/* Raises a serialization failure if the view would be wrong under this one. */
extern void snapshot_check_reader(const Definition *def, Oid rows, Snapshot snapshot);

/* The same if a table, which has just been read under it, was rewritten since it was taken. */
extern void snapshot_check_source(const Definition *def, Oid source, Snapshot snapshot);

/* The source's tables that have joined it since.  Recomputing some groups leaves them out. */
extern List *snapshot_unseen_partitions(const Rollup *rollup, Snapshot snapshot);

/* After one: the same if it may not agree with the other groups. */
extern void snapshot_check_recomputed(const Rollup *rollup, Snapshot snapshot, List *left_out);

/* From commit on, older snapshots get that failure.  Hold the job lock. */
extern void snapshot_shut_out(const Definition *def);

/* For a planner: if the view will have to read a source that is locked, waits for that now. */
extern void snapshot_await_source(const Rollup *rollup);

#endif
