/*
 * due.h
 *    Doing the due work in a session, for servers that run no workers.
 */
#ifndef MATVIEW_CH_WORKER_DUE_H
#define MATVIEW_CH_WORKER_DUE_H

#include "job/job.h"

/* Runs the jobs of the caller's views.  Each commits by itself, unless `atomic` and its own. */
extern void due_run(bool atomic);

/* In a deputy: one view's refresh, or if `relid` is invalid, all its role's merges and expiry. */
extern JobResult due_run_errand(Oid relid);

#endif
