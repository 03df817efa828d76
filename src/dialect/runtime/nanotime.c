/*
 * nanotime.c
 *    matview_ch.timestamp_ns, which holds DateTime64(7) to (9).
 *
 * It is a bigint of nanoseconds since 1970, and borrows bigint's functions for
 * comparing.  Everything else reaches it through its implicit cast to timestamptz.
 */
#include "postgres.h"

#include "common/int.h"
#include "fmgr.h"
#include "utils/builtins.h"
#include "utils/datetime.h"
#include "utils/timestamp.h"

#include "dialect/runtime/scalar.h"

#define MICROSECOND_DIGITS 6

int64
ch_nanotime(TimestampTz instant, int nanoseconds)
{
	int64 result;

	if (TIMESTAMP_NOT_FINITE(instant) || pg_sub_s64_overflow(instant, CH_UNIX_EPOCH, &result) ||
		pg_mul_s64_overflow(result, 1000, &result) ||
		pg_add_s64_overflow(result, nanoseconds, &result))
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("time is out of range for nanoseconds"),
				errhint("They reach from 1678 to 2261; DateTime64(6) reaches further."));
	return result;
}

int
ch_nanotime_digits(int64 time)
{
	return (int) (time % 1000 + 1000) % 1000;
}

TimestampTz
ch_nanotime_instant(int64 time)
{
	return time / 1000 - (time % 1000 < 0) + CH_UNIX_EPOCH;
}

/* The digits from the seventh to the `scale`th after the text's point, as nanoseconds. */
int
ch_read_nanoseconds(const char *text, int scale)
{
	const char *point = strrchr(text, '.');
	int count = point ? Min((int) strspn(point + 1, "0123456789"), scale) : 0;
	int nanoseconds = 0;

	for (int i = MICROSECOND_DIGITS, unit = 100; i < count; i++, unit /= 10)
		nanoseconds += (point[i + 1] - '0') * unit;
	return nanoseconds;
}

/* It takes whatever timestamptz does, but keeps the digits that that would round. */
PG_FUNCTION_INFO_V1(matview_ch_timestamp_ns_in);
Datum
matview_ch_timestamp_ns_in(PG_FUNCTION_ARGS)
{
	char *text = pstrdup(PG_GETARG_CSTRING(0));
	char *point = strrchr(text, '.');
	int nanoseconds = ch_read_nanoseconds(text, 9);
	int count = point ? strspn(point + 1, "0123456789") : 0;

	if (count > MICROSECOND_DIGITS)
		memset(point + 1 + MICROSECOND_DIGITS, '0', count - MICROSECOND_DIGITS);
	PG_RETURN_INT64(ch_nanotime(
		DatumGetTimestampTz(DirectFunctionCall3(timestamptz_in, CStringGetDatum(text),
												ObjectIdGetDatum(InvalidOid), Int32GetDatum(-1))),
		nanoseconds));
}

/* Always in the ISO style, which any session reads back the same. */
PG_FUNCTION_INFO_V1(matview_ch_timestamp_ns_out);
Datum
matview_ch_timestamp_ns_out(PG_FUNCTION_ARGS)
{
	int nanoseconds = ch_nanotime_digits(PG_GETARG_INT64(0));
	char text[MAXDATELEN + 1];
	const int seconds_end = strlen("1970-01-01 00:00:00");
	struct pg_tm tm;
	fsec_t microseconds;
	int zone;

	timestamp2tm(ch_nanotime_instant(PG_GETARG_INT64(0)), &zone, &tm, &microseconds, NULL, NULL);
	EncodeDateTime(&tm, nanoseconds ? 0 : microseconds, true, zone, NULL, USE_ISO_DATES, text);
	if (nanoseconds == 0)
		PG_RETURN_CSTRING(pstrdup(text));
	PG_RETURN_CSTRING(psprintf("%.*s.%06d%03d%s", seconds_end, text, microseconds, nanoseconds,
							   text + seconds_end));
}

PG_FUNCTION_INFO_V1(matview_ch_timestamp_ns_down);
Datum
matview_ch_timestamp_ns_down(PG_FUNCTION_ARGS)
{
	PG_RETURN_TIMESTAMPTZ(ch_nanotime_instant(PG_GETARG_INT64(0)));
}

/* The cast, and with a second argument with_nanoseconds(). */
PG_FUNCTION_INFO_V1(matview_ch_timestamp_ns_up);
Datum
matview_ch_timestamp_ns_up(PG_FUNCTION_ARGS)
{
	PG_RETURN_INT64(ch_nanotime(PG_GETARG_TIMESTAMPTZ(0),
								PG_NARGS() > 1 ? ch_nanotime_digits(PG_GETARG_INT64(1)) : 0));
}

PG_FUNCTION_INFO_V1(matview_ch_whole_microseconds);
Datum
matview_ch_whole_microseconds(PG_FUNCTION_ARGS)
{
	if (ch_nanotime_digits(PG_GETARG_INT64(0)) != 0)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("this aggregate cannot keep the nanoseconds of a time"),
				errhint("Aggregate toUnixTimestamp64Nano(time), or toDateTime64(time, 6)."));
	return matview_ch_timestamp_ns_down(fcinfo);
}
