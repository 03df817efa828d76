/*
 * narrow.h
 *    Letting a scope on a time bucket use the source's index on the time itself.
 */
#ifndef MATVIEW_CH_TARGET_NARROW_H
#define MATVIEW_CH_TARGET_NARROW_H

#include "nodes/parsenodes.h"

/*
 * Adds to the subqueries of a rewritten query the ranges that its WHERE clause
 * implies under the active snapshot.  Its result stays the same.
 */
extern void narrow_scans(Query *query);

#endif
