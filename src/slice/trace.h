/*
 * trace.h
 *    Finding out which rows of each table can matter to one slice of a query.
 *
 * A slice is the rows of the result whose first columns have one value, its key.
 * Each finding says that some rows of a table could be left out, whatever the
 * tables hold, and the slice would stay the same.  So any of them may be
 * combined, and a missing one costs only speed.
 */
#ifndef MATVIEW_CH_SLICE_TRACE_H
#define MATVIEW_CH_SLICE_TRACE_H

#include "definition/definition.h"

#define MAX_SLICE_KEYS 4

/* One place at which the query names a relation.  The expressions are on varno 1. */
typedef struct Mention
{
	Query *level;
	int index; /* in its range table */
	Oid relid;
	bool may_be_gone; /* it is under a live view, whose groups may have outlived their rows */

	/* The rows that matter have the slice's key here, meet these, and have these partners. */
	Node *keys[MAX_SLICE_KEYS];
	List *filters;
	List *matches;

	/* For each key: would the planner fail to bring a condition on it here from the others? */
	bool needs_condition[MAX_SLICE_KEYS];
} Mention;

/* A row matters only if `own` equals `other` of some row of `partner`. */
typedef struct Match
{
	Node *own;
	Node *other;
	Mention *partner;
	Oid operator;
	Oid collation;
	bool own_is_left;
	bool or_null;		  /* or if either is NULL, as under NOT IN */
	bool is_out_of_reach; /* it is in a subquery into which the planner pushes no join */
} Match;

/* A value that follows the time.  If `mention` is set, it is only compared with `own` there. */
typedef struct Clock
{
	Node *value;
	Mention *mention;
	Node *own;
} Clock;

typedef struct Trace
{
	Query *query; /* a copy, into which the mentions point */
	int nkeys;
	List *mentions;
	List *clocks;
	List *views; /* the OIDs of the live views that were looked into */
} Trace;

/* Takes a result of expand_query().  Unless `def` is NULL, it goes on into live views. */
extern Trace *trace_query(const Definition *def, Query *query, int nkeys);

/* The expression without the casts around it that change nothing, not even what is equal. */
extern Node *trace_bare(Node *expr);

#endif
