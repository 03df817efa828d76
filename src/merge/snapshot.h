/*
 * snapshot.h
 *    The snapshots under which a live view is merged and read.
 */
#ifndef MATVIEW_CH_SNAPSHOT_H
#define MATVIEW_CH_SNAPSHOT_H

#include "merge/rollup.h"

/* A fresh one for a job, whose locks are held; registered, so the caller unregisters it. */
extern Snapshot snapshot_for_job(const Rollup *rollup);

/* Raises a serialization failure if the view would be wrong under this one. */
extern void snapshot_check_reader(const Rollup *rollup, Snapshot snapshot);

#endif
