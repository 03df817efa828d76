/*
 * calendar.h
 *    The times that a refresh clause names.
 */
#ifndef MATVIEW_CH_CALENDAR_H
#define MATVIEW_CH_CALENDAR_H

#include "datatype/timestamp.h"

#include "schedule/clause.h"

/* Later and earlier than any time. */
#define TIME_NEVER DT_NOEND
#define TIME_ALWAYS DT_NOBEGIN

/* The time by which schedules run: the system's, plus matview_ch.clock_offset. */
extern TimestampTz calendar_now(void);

/* Does it name fixed times, as EVERY and CRON do? */
extern bool calendar_has_slots(const Clause *clause);

/*
 * The first slot after a finite time or, for AFTER, the end of the period that
 * starts then.  TIME_NEVER for MANUAL, and past the range of timestamps.
 */
extern TimestampTz calendar_next(const Clause *clause, TimestampTz after);

/* A time in the same gap between slots as `time`: the slot that opens it, where that is known. */
extern TimestampTz calendar_latest(const Clause *clause, TimestampTz time);

#endif
