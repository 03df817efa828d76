/*
 * match.h
 *    Answering one level of a query from one view's totals.
 *
 * The view's tables give way to a subquery of *outputs*: the keys and measures that
 * the level needs, from the totals and, for the ragged ends of a range, from the tables.
 */
#ifndef MATVIEW_CH_REWRITE_MATCH_H
#define MATVIEW_CH_REWRITE_MATCH_H

#include "rewrite/candidate.h"
#include "rewrite/level.h"

typedef struct Match
{
	const Level *level;
	const Candidate *view;
	bool is_large; /* the query as written may read millions of rows */
	List *tables;  /* the level's range table index for each of the view's tables and joins */
	List *keys;	   /* the view's, on those */

	/* The first thing that went wrong: a sentence with %s for the expression, if there is one. */
	const char *refusal;
	Node *culprit;

	Query *result;
	Query *trial; /* a SELECT that must not fail then, if the view has a backlog */
	List *probes; /* SELECTs that must have no rows when the statement starts */

	/* Work in progress. */
	bool regroups; /* a row of the result may come from several totals */
	List *outputs;
	List *on_totals; /* the conditions for each branch of the subquery */
	List *on_tables;
	List *edges;	/* the rows that the totals leave out meet one of these */
	List *ragged;	/* and there are none unless one of these holds */
	List *floors;	/* the lower bounds among `on_totals` */
	List *excesses; /* HAVING conditions, which the totals that are read must not meet */
	List *eras;		/* the same for WHERE */
	List *fallible; /* the measures that it reads, and that may fail to merge */
} Match;

/* match.c: never NULL, and has either a result or a refusal. */
extern Match *match_view(const Level *level, const Candidate *view, bool is_large);

/* The candidates for any of a level's tables. */
extern List *match_candidates(const Query *query);

/* Why no view can stand in for a table, or for any table of the level; NULL if one may. */
extern const char *match_table_obstacle(const Level *level, int index);
extern const char *match_level_obstacle(const Level *level);

extern void match_refuse(Match *match, const char *refusal, Node *culprit);

/* same.c: for each view whose own query a level is, a Match with a result or a refusal. */
extern List *same_matches(Query *query, bool is_nested, ParamListInfo params);

/* view_keys.c: the Var that reads an output.  A measure's `on_tables` is an aggregate. */
extern Node *keys_output(Match *match, Node *on_tables, Node *on_totals, bool is_key);

/* The subquery that gives the outputs. */
extern Query *keys_subquery(Match *match);

/* A SELECT from the totals. */
extern Query *keys_select(const Match *match, List *exprs, List *conditions);

/*
 * An expression of one row, with outputs for what it reads of the view's tables; NULL after a
 * refusal.  If it is only going to be compared, it may be a key that has several looks.
 */
extern Node *keys_map(Match *match, Node *expr, bool only_compared);

/* The same on the totals themselves, and the same as the first with no refusal. */
extern Node *keys_map_to_totals(Match *match, Node *expr);
extern Node *keys_try(Match *match, Node *expr, bool only_compared);

/* An expression of one group, given the expressions of GROUP BY and what they have become. */
extern Node *keys_map_grouped(Match *match, Node *expr, List *groups, List *mapped);

/* The key that an expression is, if any. */
extern Offer *keys_find(const Match *match, Node *expr);

/* range.c: a condition that bounds a time of which the view has buckets. */
typedef struct Range
{
	Offer *key;
	StrategyNumber strategy;
	Node *moved;	 /* the bound, moved inwards to the nearest bucket */
	Node *on_tables; /* the condition itself, in a form for an index */
	Node *on_totals; /* the whole buckets that meet it */
	Node *ragged;	 /* do other times meet it too?  NULL if they are assumed not to */
} Range;

/* NULL if it is not one. */
extern Range *range_of(Match *match, Node *condition);

/* Sees to it that no bucket from before that time is read. */
extern void range_require_since(Match *match, Offer *key, int64 since);

/* derive.c: what an aggregate of the level becomes. */
extern Node *derive_aggregate(Match *match, Aggref *aggref);

/* Could a view that has this very aggregate supply it?  If not, a refusal with %s. */
extern const char *derive_obstacle(Aggref *aggref);

/* Could a view that has its arguments as keys? */
extern bool derive_takes_keys(Aggref *aggref);

/* Has each of its aggregates one result, however the rows are ordered or cut into parts? */
extern bool derive_is_settled(Query *query);

extern bool derive_float_sums; /* a setting */

#endif
