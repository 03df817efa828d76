/*
 * shrink.h
 *    Keeping an inbox small, since every reader scans it.
 */
#ifndef MATVIEW_CH_JOB_SHRINK_H
#define MATVIEW_CH_JOB_SHRINK_H

#include "definition/definition.h"

/* Its rows under the active snapshot, or -1 if another session has it locked.  Keeps no lock. */
extern int64 inbox_backlog(const Definition *def);

/* True until the merge that fills a live view has committed. */
extern bool inbox_awaits_fill(const Definition *def);

/*
 * Vacuums a relation's inbox, from which a committed job has just taken `rows`.
 * Call it in a transaction of its own.  It waits for no lock.  True if the
 * inbox is still swollen, so that another try is due even if nobody writes.
 */
extern bool inbox_tidy(Oid relid, int64 rows);

#endif
