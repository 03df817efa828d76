/*
 * pending.h
 *    Reading the totals of the groups that a live view's inbox touches.
 *
 * They are a foreign table, since only a scan can take a reader's conditions on
 * the keys, and its ORDER BY, without a planner hook.  The set of their keys is
 * another, of one row, so that both can come from one pass over the inbox.
 */
#ifndef MATVIEW_CH_TOTALS_PENDING_H
#define MATVIEW_CH_TOTALS_PENDING_H

#include "foreign/fdwapi.h"

/*
 * A plan's fdw_private.  Each test compares a key column (varno 1) with the
 * expression at the same place in fdw_exprs, which is its second argument.
 */
typedef enum PendingPrivate
{
	PENDING_TESTS,
	PENDING_ORDER, /* three integers for each KeyOrder */
} PendingPrivate;

extern FdwRoutine *pending_routine(void);

/* pending_plan.c */
extern void pending_set_planning(FdwRoutine *routine);

#endif
