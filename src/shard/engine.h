/*
 * engine.h
 *    The two ways in which a table can be sharded.
 */
#ifndef MATVIEW_CH_ENGINE_H
#define MATVIEW_CH_ENGINE_H

#include "shard/shard.h"

/* What a read wants of the shards' totals. */
typedef struct Wanted
{
	char *columns;	   /* a select list, with a NULL for each that is not needed */
	char *definitions; /* their names and types */
	char *condition;
	Query *rows; /* the source's rows that can be in those totals; NULL if the view is detached */

	/* Filled in, for errors: the name of each view that is read, its shard and its server. */
	List *suspects;
} Wanted;

/* All run as the view's owner, with `source` locked.  That is invalid if the view is detached. */

/* partitions.c: a shard is a partition, which postgres_fdw reaches or which is here. */

typedef struct Placing
{
	bool is_whole;	 /* the view is new or altered, and every shard must hear of it */
	bool discards;	 /* history that a shard has lost is given up */
	Oid doubted;	 /* a server that may not be the one that it was */
	List *subjects;	 /* the partitions that a command is about; other ones' failures only warn */
	bool adds;		 /* those are new to the table */
	List *arguments; /* for the request */
	List *links;	 /* as partitions_unlink() gave them */
} Placing;

extern bool partitions_can_be_on(Oid server);
extern bool partitions_are_shards(Oid root);

/* Gives each partition its view, also for the views that roll this one up, and ends the others. */
extern void partitions_place(Definition *def, Oid source, const Placing *placing);

/* Before partitions leave the table: their views go, or are detached and stay as history. */
extern void partitions_release(Definition *def, Oid source, List *partitions);

extern bool partitions_have_left(const Definition *def, Oid server);
extern void partitions_forget_history(const Definition *def);

/* Drops the foreign tables under PART_TOTALS, and returns what they were. */
extern List *partitions_unlink(const Definition *def);
extern void partitions_drop(const Definition *def);
extern void partitions_detach(const Definition *def, Oid source);

/* Makes its shards' views, and its roll-ups', heed this database and no other. */
extern void partitions_claim(const Definition *def);
extern void partitions_give(const Definition *def, Oid heir);
extern void partitions_command(const Definition *def, Oid source, List *request);
extern List *partitions_statuses(const Definition *def, Oid source);

/* A SELECT of those totals; NULL if there can be none. */
extern char *partitions_select(const Definition *def, Wanted *wanted);

/* placements.c: a shard is Citus's. */

/* The Citus tables that this transaction is dropping, in TopTransactionContext. */
extern List *placements_doomed;

extern void placements_place(Definition *def, Oid source, List *arguments);
extern void placements_drop(const Definition *def);
extern List *placements_command(const Definition *def, Oid source, List *request);
extern void placements_check(const Definition *def, Oid source, List *request,
							 Tuplestorestate *result);
extern List *placements_statuses(const Definition *def, Oid source);
extern char *placements_select(const Definition *def, Oid source, const Wanted *wanted);

/* Plans either engine's SELECT. */
extern QueryDesc *placements_plan(Query *select, DestReceiver *dest);

/*
 * On any node: makes the views of what may be a new shard, and makes or drops those of a
 * template.
 */
extern void placements_follow_table(Oid relid);
extern void placements_fill_template(Oid viewid, bool missing_ok);
extern void placements_clear_template(Oid viewid);

/* sharded.c */

/* The table at the start of its chain; invalid if it is detached. */
extern Oid sharded_source(const Definition *def);

/* Does it, or a view that it rolls up, keep the totals of rows that are gone? */
extern bool sharded_holds_history(const Definition *def);

/* Locks the view, and its table as the shards are about to lock theirs. */
extern void sharded_lock(const Definition *def, LOCKMODE mode);

/* Makes whatever its shards lack. */
extern void sharded_place(Definition *def, const Placing *placing);

#define STATUS_MISSING "Missing"

/* health.c: from serve_shard()'s answer, which is NULL if there is no such view, or an error. */
extern ShardStatus *status_of_shard(const char *shard, const char *server, const char *answer,
									const char *error);

#endif
