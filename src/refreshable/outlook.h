/*
 * outlook.h
 *    What a view's run state says should happen to it next.
 *
 * Schedulers, jobs, waiters and the monitoring views all ask here, so they
 * agree.  The answer stays true only under the job lock.
 */
#ifndef MATVIEW_CH_REFRESHABLE_OUTLOOK_H
#define MATVIEW_CH_REFRESHABLE_OUTLOOK_H

#include "definition/run_state.h"

/* Why no job runs, whatever is due. */
typedef enum Hold
{
	HOLD_NONE,
	HOLD_RESTORING, /* the one hold whose end sends no wake-up */
	HOLD_SUBSCRIBED,
	HOLD_STOPPED,
	HOLD_DETACHED,
	HOLD_BAD_CLAUSE,
} Hold;

typedef struct Outlook
{
	Hold hold;
	Standing standing;
	bool adopted; /* the view had no position, so this one is made up */
	bool unsaved; /* the position holds something that would be lost if it were not stored */

	List *upstream_relids;
	RangeVar *missing; /* an upstream that is no refreshable view */

	Due due;
	TimestampTz requested; /* TIME_NEVER if no refresh is queued */
} Outlook;

/* The holds that apply to every kind of job. */
extern Hold outlook_hold(const Definition *def);

/* The rest is for refreshable views. */
extern Outlook *outlook_of(const Definition *def, TimestampTz now);

/* When a refresh should start, by schedule or by request; TIME_NEVER if something must change. */
extern TimestampTz outlook_next_start(const Outlook *outlook);

/* The time of the oldest slot that no refresh has met; it may lie ahead. */
extern TimestampTz outlook_unmet_since(const Outlook *outlook);

/* NULL if the stored clause is damaged. */
extern Clause *outlook_clause(const Definition *def);

/* The refreshable view with a qualified name, or NULL. */
extern Definition *outlook_find_upstream(const RangeVar *name);

#endif
