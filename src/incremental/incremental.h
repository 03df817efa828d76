/*
 * incremental.h
 *    Incremental views: each inserted block goes through the query into a table.
 *
 * The view that users name has the query's columns, read from the target as its
 * engine would merge it.  The query's column names are those of the target.
 */
#ifndef MATVIEW_CH_INCREMENTAL_INCREMENTAL_H
#define MATVIEW_CH_INCREMENTAL_INCREMENTAL_H

#include "engine/engine.h"
#include "view/view.h"

/* incremental.c */
/* The target's attribute numbers for the view's columns. */
extern List *incremental_columns(const Definition *def);

/* The SELECT to publish.  `names` (of String) names its columns; NIL for the target's. */
extern char *incremental_select(const Definition *def, List *attnums, List *names);

/* The condition in it that fails once the view may have missed rows. */
extern char *incremental_unbroken_sql(const Definition *def);

/* query.c: the table that drives a query; an error if it cannot run on blocks. */
extern Oid incremental_source(Query *query);

/* Tells the creator what will act on each block rather than on the totals. */
extern void incremental_explain(const Definition *def, Query *query);

/* Raises an error if the engine would merge rows that the query keeps apart. */
extern void incremental_check_groups(const Definition *def, Query *query, const Engine *engine);

/* rebuild.c */
extern void incremental_populate(const Definition *def, Snapshot snapshot);
extern void incremental_rebuild(Definition *def, const Rebuild *request);
extern void incremental_check_queries(const Definition *def, char **expected, char **actual);

/*
 * follow_target.c: what a table's views need when its columns or engine
 * change.  Lock them before the table.  Released, they hold on to their own
 * columns only, less the `retyped` names, until they are told to follow.
 */
extern void incremental_lock_views(Oid target);
extern void incremental_release_target(Oid target, List *retyped);
extern void incremental_follow_target(Oid target);
extern void incremental_check_target(Oid target);
extern void incremental_rename_column(Oid target, const char *from, const char *to);

#endif
