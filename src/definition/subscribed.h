/*
 * subscribed.h
 *    Whether logical replication fills a view's storage.
 */
#ifndef MATVIEW_CH_DEFINITION_SUBSCRIBED_H
#define MATVIEW_CH_DEFINITION_SUBSCRIBED_H

#include "definition/definition.h"

/* It, or any of its partitions. */
extern bool table_is_subscribed(Oid relid);

/* If so, the publisher does the work, and here it neither captures nor runs jobs. */
extern bool definition_is_subscribed(const Definition *def);

#endif
