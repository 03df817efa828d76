/*
 * timeless.h
 *    Keeping text such as 'now' and 'today' out of a live view's totals.
 *
 * Cast to a time, it means something else each time that it is read, so its row
 * could never be found in its group again.  Other text is safe to cast.
 */
#ifndef MATVIEW_CH_SPLIT_TIMELESS_H
#define MATVIEW_CH_SPLIT_TIMELESS_H

#include "nodes/parsenodes.h"

/* Does the node cast a constant of such text to a time? */
extern bool timeless_is_broken_by(Node *node);

/* A copy of the query, in which such casts call timeless_check() on their text. */
extern Query *timeless_guard(Query *query);

/* It raises an error while the flag is set.  A row that is on its way out must be let through. */
extern bool timeless_is_enforced;
extern void timeless_check(const text *value);

#endif
