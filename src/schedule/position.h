/*
 * position.h
 *    Where a view stands in its schedule, and when it is next due.
 *
 * The caller passes the time in, so this needs neither a clock nor a worker.
 */
#ifndef MATVIEW_CH_POSITION_H
#define MATVIEW_CH_POSITION_H

#include "schedule/calendar.h"

typedef struct Position
{
	/* Slots up to here are dealt with.  TIME_ALWAYS while the first refresh is due. */
	TimestampTz done;

	/* For RANDOMIZE FOR: from -0.5 to 0.5. */
	double jitter;

	/* Since when the rows are known to be out of date; TIME_NEVER if they are not. */
	TimestampTz unmet_since;

	/* Failed attempts of the current scheduled refresh, and when the next is due. */
	int64 retry;
	TimestampTz retry_time;

	/* The whole result was stored at least once. */
	bool filled;

	/*
	 * The last success, if success_id is not 0.  Dependents remember the ids
	 * that they saw: times would not tell in which order refreshes committed.
	 */
	int64 success_id;
	TimestampTz success_start;
	TimestampTz success_end;

	int nseen;
	int64 *seen;

	/* When all upstreams had become fresh; TIME_NEVER until somebody notes it. */
	TimestampTz fresh_since;
} Position;

typedef struct Standing
{
	const Clause *clause;
	Position position;
	List *upstreams; /* Standings, whose own upstreams are not needed */
} Standing;

typedef struct Due
{
	TimestampTz time; /* TIME_NEVER if there is none */
	bool blocked;	  /* by an upstream, which must move first */
} Due;

/* A position that has its first refresh to come, or that waits for its next slot. */
extern void position_begin(Standing *view, bool first_is_due, TimestampTz now);

extern Due position_due(const Standing *view, TimestampTz now);

/*
 * A delay that runs from the moment that upstreams became fresh must not start
 * anew with their next success.  True if it set that moment, which must then be stored.
 */
extern bool position_note_fresh(Standing *view);

/* These expect the upstreams as they stood before the attempt began. */
extern void position_succeed(Standing *view, bool scheduled, TimestampTz start, TimestampTz end);
extern void position_fail(Standing *view, TimestampTz start, TimestampTz end);

/* A refresh of only some rows gives dependents something new, but meets no slot. */
extern void position_succeed_in_part(Position *position, TimestampTz start, TimestampTz end);

#endif
