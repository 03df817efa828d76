/*
 * run.h
 *    Planning and running the queries of a sliced view.
 */
#ifndef MATVIEW_CH_SLICE_RUN_H
#define MATVIEW_CH_SLICE_RUN_H

#include "nodes/params.h"
#include "nodes/plannodes.h"

#include "definition/cache.h"
#include "overlay/key_set.h"

/* A plan that a backend keeps, for about as many values as it was made for. */
typedef struct Prepared
{
	PlannedStmt *plan;
	double count;
} Prepared;

/*
 * Its costs are nearer to processor time than usual, so that lookups can be weighed
 * against scans.
 */
extern PlannedStmt *run_plan(Query *query, ParamListInfo params);

static inline Cost
run_cost(const PlannedStmt *plan)
{
	return plan->planTree->total_cost;
}

/* The kept plan, locked, and what it would cost; NULL unless it still holds and suits that many. */
extern PlannedStmt *run_reuse(const Prepared *prepared, CacheEntry *entry, int count, Cost *cost);
extern void run_keep(Prepared *prepared, CacheEntry *entry, PlannedStmt *plan, int count);

/* An array for each column of the set, in the order of its keys, and then `spare` unset ones. */
extern ParamListInfo run_params(const KeySet *set, int spare);

/* Lets the planner take them for constants, so that the plan serves no others. */
extern ParamListInfo run_fix_params(ParamListInfo params);

/*
 * Under the active snapshot, until the visitor returns false.  It gets rows with all their
 * values.
 */
typedef bool (*SliceVisitor)(TupleTableSlot *row, void *arg);
extern void run_visit(PlannedStmt *plan, ParamListInfo params, SliceVisitor visit, void *arg);

/* The same, but false if it fails on some value.  In parallel mode no error can be caught. */
extern bool run_try(PlannedStmt *plan, ParamListInfo params, SliceVisitor visit, void *arg);

extern Node *run_param(int number, Oid type, Oid collation);

/* A visitor that puts them in a tuplestore. */
extern bool run_keep_row(TupleTableSlot *row, void *store);

#endif
