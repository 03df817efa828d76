/*
 * plan_guard.h
 *    What a plan that reads totals rests on, and cannot know until it starts.
 */
#ifndef MATVIEW_CH_REWRITE_PLAN_GUARD_H
#define MATVIEW_CH_REWRITE_PLAN_GUARD_H

#include "executor/execdesc.h"

/* May the session, as it is now, have its queries rewritten at all? */
extern bool guard_allows_rewriting(void);

/* Has the current user the privileges on all the relations and functions that it names? */
extern bool guard_may_run(Query *query);

/*
 * Makes the plan carry its query as written, the tables which that would open, and what its Matches
 * have assumed.  Their probes must have been planned.
 */
extern void guard_attach(PlannedStmt *plan, List *rtable, Query *original, int options,
						 List *matches);

/* The query as written and the options for planning it; NULL if the plan was not rewritten. */
extern Query *guard_original(const PlannedStmt *plan, int *options);

/* The OIDs of the views that a plan reads in place of tables. */
extern List *guard_views(const PlannedStmt *plan);

/* Does a rewritten plan give its query's answer, in this statement? */
extern bool guard_holds(const QueryDesc *statement, int eflags);

/* Keeps in use the tables that the query as written would read, so that none can be truncated. */
extern void guard_open_tables(EState *estate);

extern bool guard_setting_rewrite;

#endif
