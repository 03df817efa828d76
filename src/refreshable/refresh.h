/*
 * refresh.h
 *    One refresh of a refreshable view, or of one of core's materialized views.
 */
#ifndef MATVIEW_CH_REFRESHABLE_REFRESH_H
#define MATVIEW_CH_REFRESHABLE_REFRESH_H

#include "utils/relcache.h"
#include "utils/snapshot.h"

#include "definition/definition.h"

/* How the result was installed. */
typedef enum RefreshMethod
{
	REFRESH_SWAP,		  /* new files took the place of the target's */
	REFRESH_DIFF,		  /* the rows that differ were deleted and inserted */
	REFRESH_APPEND,		  /* the whole result was inserted */
	REFRESH_INCREMENTAL,  /* the result over the source's new rows was inserted */
	REFRESH_CORE,		  /* REFRESH MATERIALIZED VIEW */
	REFRESH_CONCURRENTLY, /* the same, CONCURRENTLY */
} RefreshMethod;

typedef struct RefreshResult
{
	RefreshMethod method;
	int64 read_rows;	/* by the query's scans of tables */
	int64 total_rows;	/* the planner's estimate of what read_rows will come to */
	int64 written_rows; /* the result's rows, whether or not they were there already */
	bool changed;		/* false only if the view certainly has the rows that it had */
} RefreshResult;

typedef struct RefreshOptions
{
	/*
	 * The transaction does nothing else and commits at once.  Only then may the
	 * refresh swap, since that keeps readers out from its end until commit.
	 */
	bool in_worker;

	bool first;		   /* no refresh has succeeded yet, so a stored scope does not apply */
	const char *scope; /* in place of the stored scope; NULL if not given, "" for none */

	/* For an APPEND INCREMENTAL view that is yet to be attached to its source; otherwise NULL. */
	Snapshot snapshot;

	/* If set, called now and then with the counts so far, possibly in parallel mode. */
	void (*progress)(const RefreshResult *so_far);
	bool none_moved; /* the owner says that no row has crossed the scope */
} RefreshOptions;

/*
 * Refreshes in the caller's transaction.  Lock def->relid first.  This takes
 * the job lock and a fresh snapshot, and becomes the owner.
 */
extern void refresh_run(const Definition *def, const RefreshOptions *options,
						RefreshResult *result);

/* Before the job lock: locks the relation, if the refresh is going to need it to itself. */
extern void refresh_wait_for_readers(const Definition *def);

/* False while the view has no query, after alter_view(query => ''): do not schedule it. */
extern bool refresh_is_attached(const Definition *def);

/* Refuses APPEND views and core's materialized views. */
extern void refresh_check_takes_scope(const Definition *def);

/* Opens the target for writing, or says why the current user may not refresh it. */
extern Relation refresh_open_target(const Definition *def);

/* "swap", "diff", "append", "incremental", "refresh" or "concurrently". */
extern const char *refresh_method_name(RefreshMethod method);

#endif
