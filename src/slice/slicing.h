/*
 * slicing.h
 *    A sliced view's storage and queries, as this backend has prepared them.
 *
 * The invariant: in every snapshot, a stored slice is right, or an entry of the
 * log that the snapshot sees leads to it.
 */
#ifndef MATVIEW_CH_SLICE_SLICING_H
#define MATVIEW_CH_SLICE_SLICING_H

#include "slice/input.h"
#include "slice/trace.h"

typedef struct Slicing
{
	CacheEntry *entry;
	Definition *def;
	List *tables; /* definition_tables() */
	Oid rows;
	List *row_keys; /* Vars: the slices' key, or the totals' */
	Oid log;
	TupleDesc log_desc;
	Oid slices; /* the table of their rows: the merged rows, unless those sum them */
	TupleDesc desc;
	bool sums_slices;
	int nkeys;
	KeyColumn keys[MAX_SLICE_KEYS];

	/* The rest is unset while the view is detached. */
	Query *body;
	Query *first_rows; /* the body, or as much of it as the view's LIMIT can show */
	List *inputs;
	bool blind; /* the log may miss changes, as for lack of a trigger */

	Cost query_cost; /* 0 until it is needed */
	int64 widths[MAX_SLICE_KEYS];
	Prepared prepared;
} Slicing;

/* Takes the view or one of its parts, locked.  It lasts as long as the current memory context. */
extern Slicing *slicing_open(Oid relid);

/* Raises an error unless it holds.  The owner can alter the parts, so nothing is taken on trust. */
extern void slicing_require(const Slicing *slicing, bool condition);

/* What a reader would pay without the view: for the merged rows that meet a condition on them. */
typedef struct Budget
{
	Slicing *slicing;
	Node *condition; /* NULL for all */
	Cost query_cost; /* 0 until it is needed */
} Budget;

/* The query that gives those rows.  The next three must be called as the owner. */
extern Query *slicing_query(const Slicing *slicing, Node *condition);
extern void slicing_run(Query *query, SliceVisitor visit, void *arg);

/* Is the cost within that share of the query's, or too small to be worth finding out? */
extern bool slicing_affords(Budget *budget, Cost cost, double share);

/* Gives the rows of those slices.  False, with none given, if a budget does not allow for them. */
extern bool slicing_compute(Slicing *slicing, const KeySet *keys, Budget *budget,
							SliceVisitor visit, void *arg);

/* Gives the stored rows whose columns from `first` on hold one of the keys; NULL for every row. */
extern void slicing_scan(const Slicing *slicing, const KeySet *keys, int first, SliceVisitor visit,
						 void *arg);

/* Have policies come to apply to its owner?  No log tells what they hide. */
extern bool slicing_is_restricted(const Slicing *slicing);

#endif
