/*
 * merge_step.h
 *    Merging and expiry, for live views and state tables alike.
 */
#ifndef MATVIEW_CH_MERGE_STEP_H
#define MATVIEW_CH_MERGE_STEP_H

#include "inbox/inbox.h"

/*
 * One step, in the caller's transaction.  These take the job lock and a fresh
 * snapshot, and become the owner.  Lock def->relid first.
 */
extern MergeOutcome merge_step(const Definition *def, MergeStep *step);
extern MergeOutcome merge_expire_step(const Definition *def, MergeStep *step);

#endif
