/*
 * position.c
 *    Where a view stands in its schedule, and when it is next due.
 */
#include "postgres.h"

#include <math.h>

#include "common/pg_prng.h"
#include "utils/timestamp.h"

#include "base/foreach.h"
#include "schedule/position.h"

static bool
is_fresh(const Position *position, const Standing *upstream)
{
	for (int i = 0; i < position->nseen; i++)
		if (position->seen[i] == upstream->position.success_id)
			return false;
	return upstream->position.success_id != 0;
}

static bool
all_are_fresh(const Standing *view)
{
	foreach_ptr (Standing, upstream, view->upstreams)
		if (!is_fresh(&view->position, upstream))
			return false;
	return true;
}

static TimestampTz
fresh_since(const Standing *view)
{
	TimestampTz latest = TIME_ALWAYS;

	if (view->position.fresh_since != TIME_NEVER)
		return view->position.fresh_since;
	foreach_ptr (Standing, upstream, view->upstreams)
		latest = Max(latest, upstream->position.success_end);
	return latest;
}

/* Ends the current refresh, whether or not it succeeded. */
static void
move_on(Standing *view, TimestampTz done)
{
	Position *position = &view->position;

	position->done = done;
	position->jitter = pg_prng_double(&pg_global_prng_state) - 0.5;
	position->retry = 0;
	position->retry_time = TIME_NEVER;
	position->fresh_since = TIME_NEVER;
	position->nseen = 0;
	position->seen = palloc(sizeof(int64) * list_length(view->upstreams));
	foreach_ptr (Standing, upstream, view->upstreams)
		position->seen[position->nseen++] = upstream->position.success_id;
}

void
position_begin(Standing *view, bool first_is_due, TimestampTz now)
{
	view->position = (Position){.unmet_since = first_is_due ? now : TIME_NEVER};
	move_on(view, first_is_due ? TIME_ALWAYS : now);
	if (first_is_due)
		view->position.nseen = 0;
}

static TimestampTz
next_slot(const Standing *view)
{
	if (view->position.done == TIME_ALWAYS)
		return TIME_ALWAYS;
	return calendar_next(view->clause, view->position.done);
}

static TimestampTz
randomize(const Standing *view, TimestampTz time)
{
	Span spread = view->clause->spread;
	double seconds = (double) spread.months * SECS_PER_YEAR / MONTHS_PER_YEAR + spread.seconds;

	if (TIMESTAMP_NOT_FINITE(time))
		return time;
	return time + (int64) (view->position.jitter * seconds * USECS_PER_SEC);
}

/* Has this upstream done what it must before a view with slots may take its next? */
static bool
lets_pass(const Standing *upstream, const Standing *view, TimestampTz now)
{
	bool fresh = is_fresh(&view->position, upstream);

	if (!calendar_has_slots(upstream->clause))
		return fresh;
	if (next_slot(upstream) <= next_slot(view))
		return false;

	/*
	 * After an outage one refresh meets all the slots up to now, so it must
	 * wait for the upstream's.  Any new success will do, or an upstream that is
	 * always behind would block it for ever.
	 */
	return fresh || view->position.done == TIME_ALWAYS ||
		   next_slot(upstream) > calendar_latest(view->clause, now);
}

static bool
follows_upstreams(const Standing *view)
{
	return view->upstreams != NIL &&
		   (view->clause->cadence == CADENCE_AFTER || view->clause->cadence == CADENCE_UPSTREAM);
}

Due
position_due(const Standing *view, TimestampTz now)
{
	Due due = {0};

	if (view->position.retry > 0)
		return (Due){view->position.retry_time, false};
	if (follows_upstreams(view))
	{
		if (!all_are_fresh(view))
			return (Due){TIME_NEVER, true};
		return (Due){randomize(view, calendar_next(view->clause, fresh_since(view))), false};
	}

	due.time = randomize(view, next_slot(view));
	if (due.time == TIME_ALWAYS)
		due.time = Min(view->position.unmet_since, now);
	if (calendar_has_slots(view->clause))
		foreach_ptr (Standing, upstream, view->upstreams)
			due.blocked |= !lets_pass(upstream, view, now);
	return due;
}

bool
position_note_fresh(Standing *view)
{
	if (!follows_upstreams(view) || view->position.fresh_since != TIME_NEVER ||
		!all_are_fresh(view))
		return false;
	view->position.fresh_since = fresh_since(view);
	return true;
}

/* However many slots were missed, one refresh deals with them all. */
static TimestampTz
done_after(const Standing *view, bool scheduled, TimestampTz start, TimestampTz end)
{
	TimestampTz done = view->position.done;

	if (!calendar_has_slots(view->clause))
		return end;

	/* RANDOMIZE FOR can start a refresh ahead of its slot; a retry can outlast its schedule. */
	if (scheduled && randomize(view, next_slot(view)) <= start)
		done = next_slot(view);
	return Max(done, calendar_latest(view->clause, start));
}

void
position_succeed_in_part(Position *position, TimestampTz start, TimestampTz end)
{
	position->success_id = (int64) pg_prng_uint64_range(&pg_global_prng_state, 1, PG_INT64_MAX);
	position->success_start = start;
	position->success_end = end;
}

void
position_succeed(Standing *view, bool scheduled, TimestampTz start, TimestampTz end)
{
	move_on(view, done_after(view, scheduled, start, end));
	position_succeed_in_part(&view->position, start, end);
	view->position.unmet_since = TIME_NEVER;
	view->position.filled = true;
}

static TimestampTz
after_backoff(const Standing *view, TimestampTz failure)
{
	const int64 *settings = view->clause->settings;
	double doubled =
		ldexp((double) settings[SETTING_INITIAL_BACKOFF_MS], (int) Min(view->position.retry, 64));

	return TimestampTzPlusMilliseconds(failure,
									   (int64) Min(doubled, settings[SETTING_MAX_BACKOFF_MS]));
}

void
position_fail(Standing *view, TimestampTz start, TimestampTz end)
{
	Position *position = &view->position;
	int64 retries = view->clause->settings[SETTING_RETRIES];

	position->unmet_since = Min(position->unmet_since, position_due(view, start).time);
	if (retries < 0 || position->retry < retries)
	{
		position->retry_time = after_backoff(view, end);
		position->retry++;
	}
	else if (view->clause->cadence == CADENCE_AFTER && span_is_zero(view->clause->period))
		move_on(view, after_backoff(view, end)); /* or it would fail without a pause */
	else
		move_on(view, done_after(view, true, start, end));
}
