/*
 * calendar.c
 *    The times that a refresh clause names.
 *
 * Slots lie on a grid of wall-clock times, which a time zone then maps to
 * instants.  Here both are whole seconds from 2000-01-01.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "base/settings.h"
#include "schedule/calendar.h"
#include "schedule/civil.h"
#include "schedule/cron.h"

#define UNIX_EPOCH ((int64) (UNIX_EPOCH_JDATE - POSTGRES_EPOCH_JDATE) * SECS_PER_DAY)

/* Periods in seconds count from Monday 1969-12-29, so that weeks start on Mondays. */
#define GRID_ORIGIN (UNIX_EPOCH - 3 * SECS_PER_DAY)

/* A stretch of time in which a zone's clocks are not changed. */
typedef struct Stretch
{
	int64 utc_offset;
	int64 end;
} Stretch;

TimestampTz
calendar_now(void)
{
	return GetCurrentTimestamp() + setting_clock_offset * USECS_PER_SEC;
}

bool
calendar_has_slots(const Clause *clause)
{
	return clause->cadence == CADENCE_EVERY || clause->cadence == CADENCE_CRON;
}

/* Days spill over, as in ClickHouse: January 31 plus a month is in March. */
static int64
add_span(int64 wall, Span span)
{
	int64 month = civil_month(wall);

	return civil_month_start(month + span.months) + (wall - civil_month_start(month)) +
		   span.seconds;
}

static int64
period_start(const Clause *clause, int64 wall)
{
	if (clause->period.months > 0)
		return civil_month_start(floor_to_multiple(civil_month(wall), clause->period.months));
	return GRID_ORIGIN + floor_to_multiple(wall - GRID_ORIGIN, clause->period.seconds);
}

static int64
next_wall_slot(const Clause *clause, int64 wall)
{
	int64 start;
	int64 slot;

	if (clause->cadence == CADENCE_CRON)
		return cron_next(clause->cron, wall);
	start = period_start(clause, wall);
	slot = add_span(start, clause->offset);
	return slot > wall ? slot : add_span(add_span(start, clause->period), clause->offset);
}

static Stretch
stretch_at(const pg_tz *zone, int64 instant)
{
	pg_time_t time = instant - UNIX_EPOCH;
	pg_time_t boundary;
	long before = 0;
	long after;
	int is_dst;
	int found = 0;

	if (zone != NULL)
		found = pg_next_dst_boundary(&time, &before, &is_dst, &boundary, &after, &is_dst, zone);
	if (found < 0)
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("timestamp out of range"));
	return (Stretch){before, found ? boundary + UNIX_EPOCH : PG_INT64_MAX};
}

static int64
wall_time(const pg_tz *zone, int64 instant)
{
	return instant + stretch_at(zone, instant).utc_offset;
}

/* When the clocks first reach or jump past a time. */
static int64
first_instant(const pg_tz *zone, int64 wall)
{
	/* No zone is a week ahead of UTC. */
	int64 from = wall - 7 * SECS_PER_DAY;

	for (;;)
	{
		Stretch stretch = stretch_at(zone, from);

		if (wall - stretch.utc_offset < stretch.end)
			return Max(from, wall - stretch.utc_offset);
		from = stretch.end;
	}
}

/* Each wall-clock slot comes once, even if the clocks skip it or show it twice. */
static int64
next_slot_once(const Clause *clause, int64 after)
{
	int64 wall = wall_time(clause->zone, after);
	int64 slot;

	do
	{
		wall = next_wall_slot(clause, wall);
		slot = first_instant(clause->zone, wall);
	} while (slot <= after);
	return slot;
}

/* A slot comes whenever the clocks show it. */
static int64
next_slot_shown(const Clause *clause, int64 after)
{
	for (;;)
	{
		Stretch stretch = stretch_at(clause->zone, after + 1);
		int64 slot = next_wall_slot(clause, after + stretch.utc_offset) - stretch.utc_offset;

		if (slot < stretch.end)
			return slot;
		after = stretch.end - 1;
	}
}

/* What runs at least hourly must not pause while the clocks repeat an hour. */
static int64
next_slot(const Clause *clause, int64 after)
{
	bool hourly = clause->cadence == CADENCE_CRON
					  ? cron_matches_every_hour(clause->cron)
					  : clause->period.months == 0 && clause->period.seconds <= SECS_PER_HOUR;

	return hourly ? next_slot_shown(clause, after) : next_slot_once(clause, after);
}

static int64
end_of_period(const Clause *clause, int64 start)
{
	Span months = {clause->period.months, 0};

	if (months.months > 0)
		start = first_instant(clause->zone, add_span(wall_time(clause->zone, start), months));
	return start + clause->period.seconds;
}

TimestampTz
calendar_next(const Clause *clause, TimestampTz after)
{
	int64 second = floor_div(after, USECS_PER_SEC);
	int64 fraction = 0;

	if (clause->cadence == CADENCE_MANUAL)
		return TIME_NEVER;
	if (calendar_has_slots(clause))
		second = next_slot(clause, second);
	else
	{
		fraction = after - second * USECS_PER_SEC;
		second = end_of_period(clause, second);
	}
	return second < END_TIMESTAMP / USECS_PER_SEC ? second * USECS_PER_SEC + fraction : TIME_NEVER;
}

TimestampTz
calendar_latest(const Clause *clause, TimestampTz time)
{
	int64 second = floor_div(time, USECS_PER_SEC);
	int64 wall;
	int64 start;
	int64 slot;

	if (clause->cadence != CADENCE_EVERY)
		return time;

	wall = wall_time(clause->zone, second);
	start = period_start(clause, wall);
	if (add_span(start, clause->offset) > wall)
		start = period_start(clause, start - 1);
	slot = first_instant(clause->zone, add_span(start, clause->offset));

	/* A change of the clocks may have put another slot in between. */
	if (slot > second || slot < MIN_TIMESTAMP / USECS_PER_SEC || next_slot(clause, slot) <= second)
		return time;
	return slot * USECS_PER_SEC;
}
