/*
 * path.h
 *    Choosing how each table's changes lead to slices, and writing that down.
 */
#ifndef MATVIEW_CH_SLICE_PATH_H
#define MATVIEW_CH_SLICE_PATH_H

#include "slice/trace.h"

/* One input, as input.h describes it, and what a changed row of it is expected to cost. */
typedef struct InputPlan
{
	Oid table; /* invalid for a clock */
	char *statement;
	bool leads_to_all;
	double table_rows;
	double slices;
	Cost cost; /* of finding and recomputing them */

	/* The statement in pieces, while others may yet be merged with it. */
	char *keys;
	char *values;
	char *rest;
	Bitmapset *used;
	List *filters; /* alternatives */
} InputPlan;

/* A column by which slices would look up a table, and by which no index can. */
typedef struct MissingIndex
{
	Oid table;
	char *columns;
} MissingIndex;

/* The InputPlans of a query that was traced into live views.  Appends to `missing`. */
extern List *path_plan_inputs(const Trace *trace, Cost slice_cost, List **missing);

/* The rows that the planner expects of a table. */
extern double path_table_rows(Oid relid);

#endif
