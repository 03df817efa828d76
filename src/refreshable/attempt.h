/*
 * attempt.h
 *    One try at refreshing a view, and the run state that it leaves.
 *
 * Hold the relation's lock and its job lock throughout.  The new rows and the
 * new position commit together, so no batch is lost or repeated.
 */
#ifndef MATVIEW_CH_REFRESHABLE_ATTEMPT_H
#define MATVIEW_CH_REFRESHABLE_ATTEMPT_H

#include "utils/snapshot.h"

#include "definition/definition.h"

typedef struct Attempt Attempt;

/* NULL if no refresh is due or queued. */
extern Attempt *attempt_begin_if_due(const Definition *def);

/* See RefreshOptions for `in_worker`. */
extern void attempt_run(Attempt *attempt, bool in_worker);

/* After attempt_run() has failed, and its subtransaction has been rolled back. */
extern void attempt_record_failure(Attempt *attempt, int sqlstate, const char *message);

/* Refreshes whether or not the view is due or stopped.  The rest is as in RefreshOptions. */
extern void attempt_now(const Definition *def, const char *scope, Snapshot snapshot);

#endif
