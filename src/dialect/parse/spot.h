/*
 * spot.h
 *    Places in a ClickHouse script, and errors that point at them.
 */
#ifndef MATVIEW_CH_SPOT_H
#define MATVIEW_CH_SPOT_H

#include "base/compat.h"
#include "base/sql.h"

/* What a script may hold.  docs/from-clickhouse.md states these. */
#define CH_MAX_SCRIPT_MB 64
#define CH_MAX_STATEMENT_TOKENS 5000000
#define CH_MAX_DEPTH 500
#define CH_MAX_COLUMNS 1600
#define CH_MAX_PATTERN_BYTES 10000
#define CH_MAX_TABLE_EXPRESSION_NODES 10000

/* The bytes of `script` from `start` up to `end`. */
typedef struct ChSpot
{
	const char *script;
	int start;
	int end;
} ChSpot;

extern ChSpot ch_spot_of(const char *text);
extern char *ch_spot_text(ChSpot spot);
extern bool ch_spots_read_alike(ChSpot a, ChSpot b);

/* "line 3, column 14".  It reads the script from its start, so keep it for errors. */
extern char *ch_spot_place(ChSpot spot);

/* Raises an error whose message ends with the place.  `hint` may be NULL. */
pg_noreturn extern void ch_report(ChSpot spot, int sqlstate, const char *hint, const char *fmt, ...)
	pg_attribute_printf(4, 5);

extern void ch_check_depth(ChSpot spot, int depth);

#define ch_error(spot, sqlstate, ...) ch_report(spot, sqlstate, NULL, __VA_ARGS__)

/* Refuses valid ClickHouse that is outside the dialect; the hint gives PostgreSQL's way. */
#define ch_refuse(spot, what, hint)                                                                \
	ch_report(spot, ERRCODE_FEATURE_NOT_SUPPORTED, hint, "%s is not supported", what)

#endif
