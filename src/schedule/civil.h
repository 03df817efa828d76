/*
 * civil.h
 *    Arithmetic on wall-clock times, as seconds from 2000-01-01 00:00.
 */
#ifndef MATVIEW_CH_CIVIL_H
#define MATVIEW_CH_CIVIL_H

#include "utils/datetime.h"

/* Rounds down, where C's division rounds towards zero. */
static inline int64
floor_div(int64 dividend, int64 divisor)
{
	return dividend / divisor - (dividend % divisor < 0);
}

static inline int64
floor_to_multiple(int64 value, int64 step)
{
	return floor_div(value, step) * step;
}

static inline int
civil_julian_day(int64 time)
{
	return (int) floor_div(time, SECS_PER_DAY) + POSTGRES_EPOCH_JDATE;
}

/* Months count from January 1970. */
static inline int64
civil_month(int64 time)
{
	int year;
	int month;
	int day;

	j2date(civil_julian_day(time), &year, &month, &day);
	return (int64) (year - 1970) * MONTHS_PER_YEAR + month - 1;
}

static inline int64
civil_month_start(int64 month)
{
	int64 years = floor_div(month, MONTHS_PER_YEAR);
	int day = date2j((int) (1970 + years), (int) (month - years * MONTHS_PER_YEAR) + 1, 1);

	return (int64) (day - POSTGRES_EPOCH_JDATE) * SECS_PER_DAY;
}

#endif
