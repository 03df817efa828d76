/*
 * survey.h
 *    The totals of two blocks over their tables, taken while writers go on.
 */
#ifndef MATVIEW_CH_LIVE_SURVEY_H
#define MATVIEW_CH_LIVE_SURVEY_H

#include "access/xlogdefs.h"
#include "utils/snapshot.h"

#include "definition/definition.h"

typedef struct SurveySide
{
	Query *block;
	Oid source;
	List *members;

	/*
	 * The block's columns, and `step`: 0 for the totals of all rows at the start, 1 for those of
	 * the rows that have come since, and -1 for those of the rows that have gone.
	 */
	Oid totals;
} SurveySide;

typedef struct Survey
{
	SurveySide before;
	SurveySide after;
	Snapshot snapshot;
	XLogRecPtr lsn; /* what the snapshot does not show was written after it */
} Survey;

/* Runs a view's block and the one that it is to get.  Each reads a table. */
extern Survey *survey_begin(const Definition *def, Query *block, Oid source);

/* Keeps writers out, and adds what they have done meanwhile.  False if that cannot be told. */
extern bool survey_complete(const Survey *survey);
extern void survey_end(Survey *survey);

#endif
