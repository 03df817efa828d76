/*
 * citus.h
 *    What the rest of the code must know of Citus, which need not be installed.
 */
#ifndef MATVIEW_CH_CITUS_H
#define MATVIEW_CH_CITUS_H

#include "catalog/objectaddress.h"
#include "nodes/primnodes.h"

typedef struct CitusTable
{
	int colocation;
	Var *column; /* the distribution column, if it has several shards */
} CitusTable;

/* NULL unless Citus keeps the table's rows in shards, as it does for all of its kinds. */
extern CitusTable *citus_table(Oid relid);

/* Raises an error for such a table.  `role` says what it was to be. */
extern void citus_refuse(Oid relid, const char *role);

/* Has Citus made a copy of this view on its other nodes? */
extern bool citus_has_copied(Oid viewid);

/* Is this one of the commands by which Citus replaces that table with a new one? */
extern bool citus_is_converting(Oid relid);

/* Is it giving a local table that name, to make it a shard? */
extern bool citus_is_taking_over(Oid relid, const char *new_name);

/* Has this transaction locked it against writers, as it then has on the nodes? */
extern bool citus_keeps_writers_out(Oid relid);

/* Until AtEOXact_GUC() of the current level, Citus copies nothing to those nodes. */
extern void citus_keep_local(void);

/* Likewise, it applies a subquery's LIMIT to each shard, if the outer query has one too. */
extern void citus_limit_each_shard(void);

/* Runs DDL on a part, here and on those nodes.  The second says so, for it is no user's command. */
extern void citus_run_everywhere(const char *sql);
extern bool citus_is_running_ours(void);

/* Call it after settings have been restored, which may have undone what that needs. */
extern void citus_stay_sequential(void);

/* Drops a part in that way, if it has such copies. */
extern bool citus_drop_with_copies(const ObjectAddress *object);

#endif
