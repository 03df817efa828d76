/*
 * survey.h
 *    Filling a view from one snapshot while writers go on, and then giving it what they did.
 */
#ifndef MATVIEW_CH_VIEW_SURVEY_H
#define MATVIEW_CH_VIEW_SURVEY_H

#include "access/xlogdefs.h"
#include "utils/snapshot.h"

#include "view/view.h"

typedef struct Survey
{
	Oid table;
	List *members;
	Snapshot snapshot;
	XLogRecPtr lsn; /* what the snapshot does not show was written after it */
} Survey;

/* These two return NULL, or a sentence on why the view must be filled in place. */

/* Takes the snapshot, which the caller unregisters, of a table that is to be a view's source. */
extern const char *survey_begin(Survey *survey, Oid table);

/* Keeps writers out, and passes their changes since then to that view and to those on top of it. */
extern const char *survey_replay(const Survey *survey, const Definition *def);

/* Fills a new view from the snapshot, and only then attaches it to its source. */
typedef void (*SurveyedFill)(Definition *def, Query *query, const ViewRequest *request,
							 Snapshot snapshot);

/* All of these steps, for a view that takes only insertions.  If false, nothing has been done. */
extern bool survey_create(Definition *def, Query *query, const ViewRequest *request, Oid table,
						  SurveyedFill fill);

#endif
