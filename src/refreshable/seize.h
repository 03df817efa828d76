/*
 * seize.h
 *    Taking exclusive locks without ever queueing for them.
 *
 * Whoever waits for AccessExclusiveLock makes all later readers wait too, for
 * as long as the slowest earlier one.
 */
#ifndef MATVIEW_CH_REFRESHABLE_SEIZE_H
#define MATVIEW_CH_REFRESHABLE_SEIZE_H

#include "nodes/pg_list.h"

/* Locks all of the relations, or none if time runs out. */
extern bool seize_relations(List *relids, long patience_ms);
extern void seize_release(List *relids);

#endif
