/*
 * zone.c
 *    Time zones, with ClickHouse's choices where clocks change.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "dialect/type/zone.h"

/* PostgreSQL also takes UTC+3, and means three hours west by it. */
const char *
ch_check_zone(const char *name, ChSpot spot)
{
	pg_tz *zone = strchr(name, '/') || !strpbrk(name, "0123456789") ? pg_tzset(name) : NULL;

	if (!zone || !pg_tz_acceptable(zone) || *name == '\0')
		ch_error(spot, ERRCODE_INVALID_PARAMETER_VALUE, "time zone \"%s\" not recognized", name);
	return name;
}

const char *
ch_zone_name(const char *name)
{
	return name ? name : pg_get_timezone_name(session_timezone);
}

pg_tz *
ch_zone(const char *name)
{
	pg_tz *zone = name ? pg_tzset(name) : session_timezone;

	if (!zone)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("time zone \"%s\" not recognized", name));
	return zone;
}

bool
ch_zone_is_utc(const char *name)
{
	long offset;

	return pg_get_timezone_offset(ch_zone(name), &offset) && offset == 0;
}

static int64
offset_at(TimestampTz instant, pg_tz *zone)
{
	pg_time_t seconds = timestamptz_to_time_t(instant) - (instant % USECS_PER_SEC < 0);
	struct pg_tm *tm = NULL;
	long fixed;

	if (IS_VALID_TIMESTAMP(instant) && pg_get_timezone_offset(zone, &fixed))
		return fixed * USECS_PER_SEC;
	if (!IS_VALID_TIMESTAMP(instant) || !(tm = pg_localtime(&seconds, zone)))
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("timestamp out of range"));
	return tm->tm_gmtoff * USECS_PER_SEC;
}

Timestamp
ch_to_local(TimestampTz instant, pg_tz *zone)
{
	return instant + offset_at(instant, zone);
}

/* The two readings of a local time, which differ only near a change of clocks. */
static void
find_readings(Timestamp local, pg_tz *zone, TimestampTz *earlier, TimestampTz *later)
{
	int64 now = offset_at(local, zone); /* checks the range */
	int64 before = offset_at(local - USECS_PER_DAY, zone);
	int64 after = offset_at(local + USECS_PER_DAY, zone);

	*earlier = local - Max(now, Max(before, after));
	*later = local - Min(now, Min(before, after));
}

/* A time that occurs twice or never takes the earlier reading; PostgreSQL takes the later. */
TimestampTz
ch_from_local(Timestamp local, pg_tz *zone)
{
	TimestampTz earlier;
	TimestampTz later;

	find_readings(local, zone, &earlier, &later);
	if (ch_to_local(earlier, zone) == local)
		return earlier;

	/* A day whose midnight is skipped starts when the clocks have changed. */
	return ch_to_local(later, zone) == local || local % USECS_PER_DAY == 0 ? later : earlier;
}

/* The start of the bucket, counting hours on the clock from midnight. */
TimestampTz
ch_start_of_hours(TimestampTz instant, int hours, pg_tz *zone)
{
	Timestamp local = ch_to_local(instant, zone);
	int64 time_of_day = (local % USECS_PER_DAY + USECS_PER_DAY) % USECS_PER_DAY;
	int64 excess = time_of_day % (hours * USECS_PER_HOUR);
	TimestampTz earlier;
	TimestampTz later;

	if (ch_to_local(instant - excess, zone) == local - excess)
		return instant - excess;
	find_readings(local - excess, zone, &earlier, &later);
	return ch_to_local(earlier, zone) == local - excess ? earlier : later;
}
