/*
 * split.h
 *    Splitting a live view's query into what writers compute and what readers do.
 *
 * The block's query aggregates the driving table alone, by every value of it
 * that the rest of the query needs.  The final step is the user's query with the
 * totals in the place of that table.
 */
#ifndef MATVIEW_CH_SPLIT_SPLIT_H
#define MATVIEW_CH_SPLIT_SPLIT_H

#include "definition/definition.h"

typedef struct Split
{
	Oid source; /* a table, or a live view */
	Query *block;
	List *columns;		/* StoredColumns */
	bool regroups;		/* a row of the view may combine several of the totals */
	bool copies;		/* the query does not aggregate: a total stands for "rows" rows */
	bool reads_unknown; /* the totals must end in the unknown columns */
	bool may_skip;		/* the final step has subqueries, and so may not need all of the totals */
	bool filtered;		/* the query names a view with a row_filter, and reads past it */

	Query *final;
	Query *level; /* the part of `final` that reads the totals */
	int totals;	  /* their place in its range table */
} Split;

/* Refuses a query that cannot be kept right.  It may create helpers for `def`. */
extern Split *split_query(const Definition *def, Query *query);

/*
 * joined.c.  Splits one level of `final`, in place, with all of its FROM and WHERE
 * in the block.  Only slices can keep such totals.
 */
extern Split *split_joined(const Definition *def, Query *final, Query *level);

/*
 * several.c.  Splits each of the innermost levels that group, in place.  They share one block,
 * over the UNION ALL of their rows, and the final step may read tables too.  NULL if there are
 * fewer than `least`.
 */
extern Split *split_several(const Definition *def, Query *final, int least);

/* Does a level need no column and no WITH query of those around it? */
extern bool split_stands_alone(Query *level);

/* While a level selects from nothing but a subquery that only joins and filters, merges the two. */
extern void split_absorb_subquery(Query *level);

/* The level's one item of FROM, if that is a subquery and the level reads nothing else. */
extern RangeTblEntry *split_only_subquery(Query *level);

/* The final step as text, given a SELECT of the totals. */
extern char *split_final_sql(const Definition *def, Split *split, const char *totals);

#endif
