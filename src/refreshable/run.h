/*
 * run.h
 *    What the steps of one refresh share.
 *
 * A refresh first computes its whole result into a tuplestore, and only then
 * installs it.  So the query can run in parallel and can read its own target,
 * and a swap that does not get its lock can give way to a diff.
 */
#ifndef MATVIEW_CH_REFRESHABLE_RUN_H
#define MATVIEW_CH_REFRESHABLE_RUN_H

#include "datatype/timestamp.h"
#include "utils/relcache.h"
#include "utils/tuplestore.h"

#include "refreshable/refresh.h"
#include "refreshable/row_key.h"

typedef struct RefreshJob
{
	const Definition *def;
	const RefreshOptions *options;
	RefreshResult *result;
	TimestampTz start_time;

	Query *query;	 /* the view's */
	Relation target; /* open, with RowExclusiveLock */
	Node *scope;	 /* which of the target's rows to replace, as varno 1; NULL for all */
	RowKey *key;	 /* NULL if no row can move across the scope */
	List *restores;	 /* its COMMAND_DOUBTs */

	/* Set once the query has run. */
	Tuplestorestate *rows; /* in the target's row type, with NULL in generated columns */
	bool reads_target;
} RefreshJob;

/*
 * refresh.c: adds to the scope and to job->rows what meets a condition that no row in
 * scope does.
 */
extern void refresh_widen(RefreshJob *job, Node *condition);

/* diff.c: makes the target's rows in scope, as the active snapshot shows them, equal job->rows. */
extern void diff_install(RefreshJob *job);

/* swap.c */
extern bool swap_suits(const RefreshJob *job);

/* False if the lock never came; then nothing has changed. */
extern bool swap_install(RefreshJob *job);

/* core.c: the whole refresh of one of core's materialized views. */
extern void core_refresh(const Definition *def, RefreshResult *result);

#endif
