/*
 * inbox.h
 *    What waits in an inbox, and the steps in which it is merged.
 */
#ifndef MATVIEW_CH_INBOX_INBOX_H
#define MATVIEW_CH_INBOX_INBOX_H

#include "definition/definition.h"

typedef enum MergeOutcome
{
	MERGE_DONE, /* nothing that it could see is left */
	MERGE_MORE, /* it stopped at the step's limit */
	MERGE_BUSY, /* a lock was not free; try later */
} MergeOutcome;

typedef struct MergeStep
{
	/* In. */
	int64 limit; /* matview_ch.merge_batch_rows */
	bool wait;	 /* false in the background, where waiting for a lock could deadlock a user */

	/* Out. */
	int64 rows;		 /* taken from the inbox, or expired */
	char *exception; /* why some keys were left unmerged, if they were */
} MergeStep;

/* Rows in the inbox under the active snapshot; 0 if there is no inbox. */
extern int64 inbox_count(const Definition *def);

/* Those that call for the whole view to be computed, or for history while its rows are there. */
extern int64 inbox_count_fills(const Definition *def);

/* Has a live view's inbox one of the first sort? */
extern bool inbox_has_whole_fill(const Definition *def);

#endif
