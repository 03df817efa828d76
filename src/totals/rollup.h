/*
 * rollup.h
 *    A live view's storage, and how each of its columns merges.
 */
#ifndef MATVIEW_CH_TOTALS_ROLLUP_H
#define MATVIEW_CH_TOTALS_ROLLUP_H

#include "access/htup_details.h"
#include "executor/executor.h"

#include "base/accumulator.h"
#include "base/keys.h"
#include "definition/cache.h"
#include "definition/definition.h"
#include "inbox/sign.h"
#include "split/stored.h"

typedef struct Measure
{
	StoredKind kind;
	Accumulator merge;
	FmgrInfo undo; /* subtracts; for an extreme, says whether the first beats the second */
	int count;	   /* of a sum: the positions of its count and peak, or -1 */
	int peak;
	bool commutes; /* the order in which its values are merged does not show */
	bool is_set;   /* a state of distinct values, which may outlast the removal of a row */
} Measure;

typedef struct Rollup
{
	CacheEntry *entry;
	Definition *def;
	Oid rows;
	Oid inbox; /* invalid if the totals are summed from slices */
	int nkeys;
	int ncolumns;	/* the inbox then has the sign, and merged rows their unknown columns */
	TupleDesc desc; /* the inbox's */
	KeyColumn *keys;
	bool filtered; /* it has a row_filter */

	/* The rest is unset while the view is detached. */
	Query *block;
	List *columns;	   /* StoredColumns */
	Oid index;		   /* the unique one on the keys, if there are any */
	Measure *measures; /* by position, so the keys' are unused */
	AccumulatorMemory memory;
	Oid root; /* the table at the start of its chain */
	bool holds_history;
	bool blind;			  /* that table lacks some of our triggers */
	bool distrusts_inbox; /* it may have rows that went to a partition which is leaving */
	bool revives;		  /* a group without a merged row may have expired, and have older rows */
	int followed_writes;  /* for writes_are_open() */
	bool merges_with_user_code;
} Rollup;

/* Takes the view or one of its parts, locked.  It lasts as long as the current memory context. */
extern Rollup *rollup_open(Oid relid);

/* These three take a row of the inbox, and read no more of it than they must. */
static inline void
rollup_keys_of(const Rollup *rollup, HeapTuple row, Datum *values, bool *nulls)
{
	TupleDesc desc = rollup->desc;

	for (int i = 0, count = rollup->nkeys; i < count; i++)
		values[i] = heap_getattr(row, i + 1, desc, &nulls[i]);
}

static inline Sign
rollup_sign_of(const Rollup *rollup, HeapTuple row)
{
	bool isnull;
	Datum sign = heap_getattr(row, rollup->ncolumns + 1, rollup->desc, &isnull);

	return sign_of(sign, isnull);
}

/* Only a gap, and the mark that makes every group stale, have no row count. */
static inline bool
rollup_marks_everything(const Rollup *rollup, HeapTuple row)
{
	return HeapTupleHasNulls(row) && heap_attisnull(row, rollup->nkeys + 1, rollup->desc);
}

/* Makes a row of the inbox or of the merged rows, which differ in their last column. */
extern TupleTableSlot *rollup_fill_slot(const Rollup *rollup, TupleTableSlot *slot,
										const Datum *values, const bool *nulls, NullableDatum last);

/* Might these values, the first of a row of that type, be too long for a B-tree? */
extern bool rollup_is_oversize(TupleDesc desc, int count, const Datum *values, const bool *nulls);

/*
 * The block's query, for the groups that meet a condition on the key columns (NULL
 * for all).  If it reads another view's totals, it ends in the unknown columns.
 */
extern Query *rollup_block_where(const Rollup *rollup, Node *condition);

/* Adds a measure's position to a set, and those that it cannot be settled without. */
extern Bitmapset *rollup_add_measure(const Rollup *rollup, Bitmapset *positions, int i);

/* Makes such a query give NULL for the other measures. */
extern void rollup_select_measures(const Rollup *rollup, Query *block, const Bitmapset *positions);

#endif
