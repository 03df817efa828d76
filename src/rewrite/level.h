/*
 * level.h
 *    One level of a query, in the form in which it is compared with a view.
 */
#ifndef MATVIEW_CH_REWRITE_LEVEL_H
#define MATVIEW_CH_REWRITE_LEVEL_H

#include "nodes/pathnodes.h"

#include "split/splitter.h"

/* It stands for: FROM (items) LEFT JOIN ... LEFT JOIN ... WHERE conditions. */
typedef struct Level
{
	Query *query;	   /* has all but those */
	List *items;	   /* parts of a join tree */
	List *outer_joins; /* JoinExprs that lack their left input */
	List *conditions;
	bool is_nested;
	PlannerInfo *root; /* only for folding constants */
} Level;

/* Does it make one row of many? */
static inline bool
level_groups(const Query *query)
{
	return split_aggregates(query) ||
		   (query->distinctClause && !query->hasDistinctOn && !query->hasWindowFuncs);
}

static inline bool
level_reads_one_table(const Query *query)
{
	return !query->hasSubLinks && list_length(query->rtable) <= 1 &&
		   (query->rtable == NIL ||
			linitial_node(RangeTblEntry, query->rtable)->rtekind == RTE_RELATION);
}

/* Does it do more than pick rows of one table, which is what an index is for? */
static inline bool
level_combines(const Query *query)
{
	return query->commandType == CMD_SELECT &&
		   (!level_reads_one_table(query) || split_aggregates(query) || query->distinctClause ||
			query->hasWindowFuncs || query->limitCount);
}

/* What one that groups does so by. */
extern List *level_group_exprs(const Query *query);

/*
 * Calls `enter` for each level, and unless that returns false, goes on to those within it, and then
 * calls `leave` if it groups.  `outer` has the levels around it, nearest first.
 */
typedef bool (*LevelEntry)(Query *query, List *outer, void *arg);
typedef void (*LevelExit)(Query *query, List *outer, void *arg);
extern void level_visit(Query *query, LevelEntry enter, LevelExit leave, void *arg);

/*
 * A copy, with the subqueries that only select and join merged into it, no columns
 * of joins, and constants folded.
 */
extern Level *level_normalize(Query *query, List *outer, ParamListInfo params);

/*
 * plain.c: a Query that is only for comparing.  It is the same however the tables are named
 * and ordered, and the joins written.  Its WHERE is a list, and only its columns keep their names.
 */
extern Query *level_plain_form(Query *query, List *outer, ParamListInfo params);

/* Gives `to` an entry for each relation that `from` reads at any depth, for its privileges. */
extern void level_copy_relations(Query *to, Query *from);

/* The range table indexes of the items that are relations. */
extern List *level_tables(const Level *level);

/* The index of an item, or of an outer join's right side, if that is a relation; else 0. */
extern int level_table_of(const Level *level, const Node *item);

/* Puts the parts of a FROM together again.  It changes the joins. */
extern List *level_join(List *items, List *outer_joins);

/* A copy, in which what names an entry in `from` names that in `to`.  NIL is 1, 2, ... */
extern Node *level_renumber(Node *node, List *from, List *to);

/* Has it neither subqueries nor columns of outer levels? */
extern bool level_is_self_contained(Node *expr);

/*
 * SELECT `exprs` FROM those of a level's tables and outer joins WHERE `conditions` GROUP
 * BY those at `keys`.
 */
extern Query *level_aggregate(const Level *level, List *tables, List *exprs, Bitmapset *keys,
							  List *conditions);

/* A SELECT of no tables, and the means to give it a subquery, whose number is returned. */
extern Query *level_make_select(List *exprs, List *conditions);
extern void level_limit_to_one(Query *query);
extern int level_add_subquery(Query *query, Query *subquery, const char *alias);
extern Node *level_make_reference(int index);

#endif
