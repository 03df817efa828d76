/*
 * writes.h
 *    This backend's statements that are writing a source, and have not told its views yet.
 *
 * Views get a statement's rows at its end, but its triggers and volatile
 * functions see those rows in the table before that.
 */
#ifndef MATVIEW_CH_DEFINITION_WRITES_H
#define MATVIEW_CH_DEFINITION_WRITES_H

#include "utils/snapshot.h"

/* An `event` is one of TRIGGER_EVENT_INSERT and its like, and `events` a set of those. */
#define WRITE_BIT(event) (1 << (event))

extern void writes_begin(Oid relid, int event);
extern void writes_end(Oid relid, int event);

/*
 * Is there such a statement on the source's tree?  If so, might `snapshot` (NULL for any)
 * see its rows?
 */
extern bool writes_are_open(Oid source, int events, Snapshot snapshot);

extern void writes_init(void);

#endif
