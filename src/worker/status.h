/*
 * status.h
 *    What the monitoring views say that a view is doing.
 */
#ifndef MATVIEW_CH_STATUS_H
#define MATVIEW_CH_STATUS_H

#include "refreshable/outlook.h"

typedef struct Status
{
	bool running; /* a refresh or a fill */
	const char *name;
	const char *detail; /* a sentence, or NULL */
} Status;

extern Status status_of_refreshes(const Definition *def, const Outlook *outlook, TimestampTz now);

/* For any kind of definition. */
extern Status status_of(const Definition *def);

/* With indexes, partitions and the inbox; -1 if another session has one of them locked. */
extern int64 status_stored_bytes(const Definition *def);

/* May the current user see its error texts? */
extern bool status_may_inspect(const Definition *def);

#endif
