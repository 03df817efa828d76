/*
 * sign.h
 *    What a row of a live view's inbox says, in its last column.
 *
 * These values are part of the stored format.
 */
#ifndef MATVIEW_CH_INBOX_SIGN_H
#define MATVIEW_CH_INBOX_SIGN_H

typedef enum Sign
{
	SIGN_CLOCK = -2,	/* in a sliced view's log: no change, but the time of the last merge */
	SIGN_REMOVED = -1,	/* partial aggregates of rows that left the group */
	SIGN_STALE = 0,		/* the group must be recomputed */
	SIGN_ADDED = 1,		/* partial aggregates of rows that joined it */
	SIGN_ALL_STALE = 2, /* every group must be recomputed; the other columns are NULL */

	/* Higher values are gaps, whose other columns are NULL too: see gap.h. */
} Sign;

static inline Sign
sign_of(Datum value, bool isnull)
{
	return isnull ? SIGN_STALE : (Sign) DatumGetInt16(value);
}

#endif
