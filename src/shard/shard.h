/*
 * shard.h
 *    Live views of a table whose rows are on several servers.
 *
 * Each shard has an ordinary live view that stores the columns of the block.
 * The view on the coordinator is the usual final step, over all of their
 * totals.  postgres_fdw or Citus does all placement, transport and commit.
 */
#ifndef MATVIEW_CH_SHARD_H
#define MATVIEW_CH_SHARD_H

#include "foreign/fdwapi.h"

#include "view/view.h"

/* Is the table that drives this query one whose changes only its shards can follow? */
extern bool shard_drives(const Definition *def, Query *query);

/* Has every shard do something to its view.  `arguments` are names and values, or NIL. */
extern void shard_command(const Definition *def, const char *action, List *arguments);

/* Waits for them one by one. */
extern void shard_wait(const Definition *def, TimestampTz deadline);

typedef struct ShardStatus
{
	const char *shard;
	const char *server; /* NULL for this one */
	const char *status;
	const char *detail;
	int64 unmerged_rows; /* these are -1 if unknown */
	int64 total_bytes;
} ShardStatus;

/* Asks the shards, and raises no error if they do not answer.  NIL while DDL is under way. */
extern List *shard_statuses(const Definition *def);

/* The same for the whole view: the worst status, a line for each shard, and the sums. */
extern ShardStatus shard_summary(const Definition *def);

/* The table to which a command is about to add a partition of postgres_fdw; mostly invalid. */
extern Oid shard_table_to_be(Node *statement);

/* If it is a shard's view, keeps its coordinator from reading it, as it is about to miss rows. */
extern void shard_step_aside(const Definition *def);

/* Call these first and last when following a DDL command. */
extern void shard_command_start(Node *statement);
extern void shard_command_end(Node *statement);
extern void shard_init(void);

/* The wrapper of PART_TOTALS. */
extern FdwRoutine *shard_scan_routine(void);

/* False only while Citus chooses the shards to read. */
extern bool shard_is_routed(void);

#endif
