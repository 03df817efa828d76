/*
 * spot.c
 *    Places in a ClickHouse script, and errors that point at them.
 *
 * The place goes into the message and not into the error's cursor field, which
 * would copy a script of any size to the client and to the log.
 */
#include "postgres.h"

#include "mb/pg_wchar.h"

#include "dialect/parse/spot.h"

ChSpot
ch_spot_of(const char *text)
{
	return (ChSpot){text, 0, strlen(text)};
}

char *
ch_spot_text(ChSpot spot)
{
	return pnstrdup(spot.script + spot.start, spot.end - spot.start);
}

bool
ch_spots_read_alike(ChSpot a, ChSpot b)
{
	return a.end - a.start == b.end - b.start &&
		   memcmp(a.script + a.start, b.script + b.start, a.end - a.start) == 0;
}

char *
ch_spot_place(ChSpot spot)
{
	const char *line_start = spot.script;
	const char *end = spot.script + spot.start;
	int line = 1;

	if (spot.start >= 3 && strncmp(line_start, "\xEF\xBB\xBF", 3) == 0)
		line_start += 3;
	for (const char *c = line_start; c < end; c++)
	{
		if (*c == '\n' || (*c == '\r' && c[1] != '\n'))
		{
			line++;
			line_start = c + 1;
		}
	}
	return psprintf("line %d, column %d", line,
					pg_mbstrlen_with_len(line_start, end - line_start) + 1);
}

void
ch_report(ChSpot spot, int sqlstate, const char *hint, const char *fmt, ...)
{
	char message[512];
	va_list args;

	/* A message may quote a value of any length. */
	va_start(args, fmt);
	vsnprintf(message, sizeof(message), fmt, args);
	va_end(args);
	message[pg_mbcliplen(message, strlen(message), sizeof(message) - 8)] = '\0';

	ereport(ERROR, errcode(sqlstate), errmsg("%s at %s", message, ch_spot_place(spot)),
			hint ? errhint("%s", hint) : 0);
}

void
ch_check_depth(ChSpot spot, int depth)
{
	if (depth > CH_MAX_DEPTH)
		ch_error(spot, ERRCODE_STATEMENT_TOO_COMPLEX, "statement nests more than %d levels deep",
				 CH_MAX_DEPTH);
}
