/*
 * level.h
 *    One level of a query, in the form in which it is compared with a view.
 */
#ifndef MATVIEW_CH_REWRITE_LEVEL_H
#define MATVIEW_CH_REWRITE_LEVEL_H

#include "nodes/pathnodes.h"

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

static inline bool
level_aggregates(const Query *query)
{
	return query->hasAggs || query->groupClause || query->groupingSets || query->havingQual;
}

/* Does it make one row of many? */
static inline bool
level_groups(const Query *query)
{
	return level_aggregates(query) ||
		   (query->distinctClause && !query->hasDistinctOn && !query->hasWindowFuncs);
}

/* What it does that by. */
extern List *level_group_exprs(const Query *query);

/* Visits each level that does, from the inside out.  `outer` has those around it, nearest first. */
typedef void (*LevelVisitor)(Query *query, List *outer, void *arg);
extern void level_visit(Query *query, LevelVisitor visit, void *arg);

/*
 * A copy, with the subqueries that only select and join merged into it, no columns
 * of joins, and constants folded.  NULL if it cannot be had in that form.
 */
extern Level *level_normalize(Query *query, List *outer, ParamListInfo params);

/* The range table indexes of the items that are relations. */
extern List *level_tables(const Level *level);

/* What an outer join has on its right, if that is a relation; else 0. */
extern int level_joined_table(const Level *level, const JoinExpr *join);

/* Puts the parts of a FROM together again.  It changes the joins. */
extern List *level_join(List *items, List *outer_joins);

/* A copy, in which the Vars of each index in `from` have that in `to`.  NIL is 1, 2, ... */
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
extern int level_add_subquery(Query *query, Query *subquery, const char *alias);
extern Node *level_make_reference(int index);

#endif
