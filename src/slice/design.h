/*
 * design.h
 *    Choosing, by the planner's estimates, how a live view is kept.
 */
#ifndef MATVIEW_CH_SLICE_DESIGN_H
#define MATVIEW_CH_SLICE_DESIGN_H

#include "slice/form.h"
#include "slice/path.h"

typedef struct Design
{
	Form *form; /* NULL if it was not chosen, but is that of a view which exists */
	List *keys;
	Query *body;
	int nkeys;
	bool sums_slices; /* its slices are finer than its groups, and are summed into totals */

	Trace *trace;
	List *inputs;  /* InputPlans */
	List *missing; /* MissingIndexes */
	double rows;   /* of the body */
	double bytes;
	Cost query_cost;
	Cost slice_cost;
	double score; /* lower is better; 1 is about one run of the query */
} Design;

/*
 * The best way to keep the query in slices; NULL if the plan of split_query() is
 * better.  Refuses a query that neither can keep.  `check` raises an error for a table
 * that the view may not follow.  With a `def` that has no schema, it makes no helpers.
 */
typedef void (*InputCheck)(const Definition *def, Oid table, const void *arg);
extern Design *design_choose(const Definition *def, Query *query, InputCheck check,
							 const void *arg);

/* The estimates for a body that has been chosen. */
extern Design *design_assess(const Definition *def, Query *body, int nkeys);

/* The OIDs of its tables, and then of the live views through which it reads them. */
extern List *design_inputs(const Trace *trace);

/* The slices' key, as the tables that have all of it know it. */
extern char *design_key_text(const Design *design);

#endif
