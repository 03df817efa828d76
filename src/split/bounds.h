/*
 * bounds.h
 *    Which of a live view's groups a partition's rows can be in.
 */
#ifndef MATVIEW_CH_SPLIT_BOUNDS_H
#define MATVIEW_CH_SPLIT_BOUNDS_H

#include "nodes/pg_list.h"

/*
 * A condition on the key columns that follows from a partition's constraint, or
 * NULL if none does.  Call it under the view's settings.
 */
extern Node *bounds_on_keys(List *columns, Node *bounds);

/* Likewise, but for the groups that can have no rows in any other partition. */
extern Node *bounds_within(List *columns, Node *bounds);

#endif
