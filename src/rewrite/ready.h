/*
 * ready.h
 *    Whether a view's totals can stand in for its tables now, under one snapshot.
 */
#ifndef MATVIEW_CH_REWRITE_READY_H
#define MATVIEW_CH_REWRITE_READY_H

#include "utils/snapshot.h"

#include "rewrite/candidate.h"

/* Locks what a plan would read, if that takes no waiting. */
extern bool ready_try_lock(const Candidate *view);

/*
 * Is one of this backend's statements in the middle of writing its tables?  NULL is any
 * snapshot.
 */
extern bool ready_is_being_written(const Candidate *view, Snapshot snapshot);

/* Are its stored totals those of the rows that the snapshot shows?  It must be locked. */
extern bool ready_is_current(const Candidate *view, Snapshot snapshot);

/* Does the snapshot show changes that have not been merged? */
extern bool ready_has_backlog(const Candidate *view, Snapshot snapshot);

#endif
