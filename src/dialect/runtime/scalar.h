/*
 * scalar.h
 *    Single values by ClickHouse's rules: reading and writing their text.
 *
 * Literals at translation and the functions that a translated query calls both
 * come here, so that they agree.
 */
#ifndef MATVIEW_CH_SCALAR_H
#define MATVIEW_CH_SCALAR_H

#include "lib/stringinfo.h"
#include "utils/jsonb.h"

#include "dialect/runtime/nested.h"
#include "dialect/type/zone.h"

#define CH_UNIX_EPOCH ((UNIX_EPOCH_JDATE - POSTGRES_EPOCH_JDATE) * USECS_PER_DAY)

/* nanotime.c.  A timestamp_ns is an instant and up to 999 nanoseconds. */
extern int64 ch_nanotime(TimestampTz instant, int nanoseconds);
extern TimestampTz ch_nanotime_instant(int64 time);
extern int ch_nanotime_digits(int64 time);
extern int ch_read_nanoseconds(const char *text, int scale);

/* builtins.c.  What `read` makes of a text argument, kept for as long as that stays the same. */
extern const void *ch_remembered(FunctionCallInfo fcinfo, int position,
								 const void *(*read)(const char *) );
extern const void *ch_read_type(const char *text);

/* read_text.c.  The last gives a value of ch_type_oid(), or false if the text is not one. */
extern Datum ch_numeric(const char *text);
extern bool ch_can_scan(const ChType *type);
extern bool ch_scan(const char *text, const ChType *type, Datum *value);

/* write_text.c.  `oid` is the type that the value really has. */
extern void ch_format(StringInfo out, Datum value, Oid oid, const ChType *type);
extern void ch_format_json(StringInfo out, const ChItem *item);
extern void ch_format_json_string(StringInfo out, const char *text);
extern void ch_format_float(StringInfo out, double value, bool is_single);

/* json_column.c */
extern void ch_format_dynamic(StringInfo out, Jsonb *value, const ChType *type, bool as_json);

/* format_time.c.  Gives NULL, or else the first specifier that means nothing. */
extern const char *ch_format_time(StringInfo out, TimestampTz instant, pg_tz *zone,
								  const char *format);

/*
 * builtins_json.c.  The first moves past an array or object, and lists its values' texts
 * and keys.
 */
extern bool ch_take_json_members(const char **json, const char *end, List **keys, List **values);
extern char *ch_json_string(const char *json);

/* pattern.c.  RE2 to PostgreSQL's patterns; NULL, and a reason, if their meaning would change. */
typedef enum ChPatternUse
{
	PATTERN_MATCH = 'P', /* their letters in a function's signature */
	PATTERN_EXTRACT = 'E',
	PATTERN_REPLACE = 'R',
} ChPatternUse;

#define CH_PATTERN_HINT                                                                            \
	"Patterns run on PostgreSQL's engine, which prefers the longest match and lacks some escapes."

extern char *ch_translate_pattern(const char *pattern, ChPatternUse use, const char **problem);

#endif
