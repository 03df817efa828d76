/*
 * deputy.h
 *    Having a session of another role do that role's jobs, while we wait.
 */
#ifndef MATVIEW_CH_DEPUTY_H
#define MATVIEW_CH_DEPUTY_H

#include "job/job.h"

/*
 * Has due_run_errand() called in a new session of `owner`, and gives its
 * result.  Its failure is reported as a warning.  It needs no preloading.
 */
extern JobResult deputy_run(Oid owner, Oid relid);

#endif
