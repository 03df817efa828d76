/*
 * splitter.h
 *    What the files that split a query share.
 */
#ifndef MATVIEW_CH_SPLIT_SPLITTER_H
#define MATVIEW_CH_SPLIT_SPLITTER_H

#include "base/compat.h"
#include "split/split.h"
#include "split/stored.h"

typedef struct Splitter
{
	const Definition *def;
	Split *split;
	RangeTblEntry *driver;
	bool is_joined; /* the driver is all of FROM, and no helper may be made for the block */
	List *upstream; /* if the driver is a live view's totals, their StoredColumns */
	List *keys;		/* StoredColumns */
	List *measures; /* the same, starting with "rows" */
} Splitter;

#define HINT_REFRESHABLE "A refreshable view can run any query."
#define HINT_GROUP_IN_SUBQUERY "Aggregate in a subquery in FROM, and use its columns."
#define GROUPING_SETS "ROLLUP, CUBE or GROUPING SETS"

static inline bool
split_aggregates(const Query *query)
{
	return query->hasAggs || query->groupClause || query->groupingSets || query->havingQual;
}

/* split.c */
pg_noreturn extern void split_refuse(const char *construct, const char *detail, const char *hint);

/* Splits the level, once the driver is known. */
extern void split_level(Splitter *splitter);

/*
 * Its steps: making a level read the totals, which gain what it needs; and then making the
 * block.
 */
extern void split_rewrite(Splitter *splitter, Query *level);
extern void split_make_block(Splitter *splitter, Node *filter);

/* Makes an entry of a target list one to group by. */
extern SortGroupClause *split_group_by(TargetEntry *entry, List *tlist);

/* What a condition joins with AND, at any depth. */
extern List *split_conjuncts(Node *condition);

/* driver.c: sets the level, source and driver, after making the query read a table directly. */
extern void driver_find(Splitter *splitter);

/* Makes each Var name the input of a join that it comes from, and not the join. */
extern void driver_flatten_joins(Query *level);

/* Makes the joins of a level agree with the columns of their inputs, for the deparser. */
extern void driver_rebuild_joins(Query *level);

/* lift.c: can the block compute this, from one row of the driver? */
extern bool lift_is_storable(const Splitter *splitter, Node *expr);

/* The expression as the block has it, on varno 1. */
extern Node *lift_to_block(const Splitter *splitter, Node *expr);

/* Refuses an expression of the block that reads an upstream view's measures. */
extern void lift_require_keys(const Splitter *splitter, Node *block_expr);

/* Makes a storable expression a key, and returns what reads it from the totals. */
extern Node *lift_group_key(Splitter *splitter, Node *expr);

/*
 * Does that for each storable part of a tree, keeping apart even equal values that look
 * different.
 */
extern Node *lift(Splitter *splitter, Node *node);

/* The same after grouping, where each storable one of `group_exprs` is read from its own key. */
extern Node *lift_grouped(Splitter *splitter, Node *node, List *group_exprs);

/* A value that is stored as a domain's base type, as the domain.  An outer join's NULL passes. */
extern Node *lift_to_domain(Node *stored, Oid domain);

/* A tree walker. */
extern bool lift_has_collate_clause(Node *node, void *context);

/* Reads a stored column from the totals. */
extern Node *lift_column(const Splitter *splitter, const StoredColumn *column);

/* measure.c: stores what an aggregate needs, and returns what finishes it. */
extern void measure_rows(Splitter *splitter);
extern Node *measure_aggregate(Splitter *splitter, Aggref *aggref);

/* Whether history lacks a measure that an expression on the totals reads; NULL if it never can. */
extern Node *measure_is_unknown(Splitter *splitter, Node *reader, Node *filter);

/* The expression, but NULL in that case. */
extern Node *measure_unless_unknown(Splitter *splitter, Node *result, Node *filter);

/* joined.c: does the level make one row of many, in a way that totals could? */
extern bool split_may_group(Query *level);

/* Makes a level that selects from `rows` read what that does. */
extern void split_absorb(Query *level, Query *rows);

/* An expression without subqueries on a Query's outputs, in terms of what that reads. */
extern Node *split_in_terms_of(Node *node, void *query);

/* Is it about a query that cannot be kept in the way that was tried?  Throws it again if not. */
extern void split_require_refusal(ErrorData *error);

#endif
