/*
 * zone.h
 *    Time zones.  A NULL name is the session's.
 */
#ifndef MATVIEW_CH_ZONE_H
#define MATVIEW_CH_ZONE_H

#include "datatype/timestamp.h"
#include "pgtime.h"

#include "dialect/parse/spot.h"

extern const char *ch_check_zone(const char *name, ChSpot spot);
extern const char *ch_zone_name(const char *name);
extern pg_tz *ch_zone(const char *name);
extern bool ch_zone_is_utc(const char *name);
extern Timestamp ch_to_local(TimestampTz instant, pg_tz *zone);
extern TimestampTz ch_from_local(Timestamp local, pg_tz *zone);
extern TimestampTz ch_start_of_hours(TimestampTz instant, int hours, pg_tz *zone);

#endif
