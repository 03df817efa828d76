/*
 * total.h
 *    One group's total, from its merged row and its rows in the inbox.
 */
#ifndef MATVIEW_CH_TOTALS_TOTAL_H
#define MATVIEW_CH_TOTALS_TOTAL_H

#include "inbox/sign.h"
#include "totals/rollup.h"

typedef struct Total
{
	Datum *values; /* as in the merged rows, so with the unknown columns last */
	bool *nulls;
	ItemPointerData stored; /* invalid if there is no merged row */
	bool gone;
	bool stale;		 /* only the source can say what it is */
	bool is_counted; /* but its number of rows is right, and so are all but the inexact columns */
	Bitmapset *inexact;
	NullableDatum
		*removed; /* from each of those; NULL unless the column still has all that was added */
} Total;

/* What has been added to a group and removed from it, kept apart until the end. */
typedef struct Tally
{
	Rollup *rollup;
	int *wanted; /* the positions of the measures that it keeps */
	int nwanted;
	Accumulation *added;
	Accumulation *removed;
	bool *spoiled; /* the source must supply this state */
	int64 removed_rows;
	bool marked; /* the inbox says that the group is stale */
} Tally;

extern void tally_init(Tally *tally, Rollup *rollup);
extern void tally_narrow(Tally *tally, const Bitmapset *columns);

/* Starts a group, and its total in the current memory context.  Tallies of a rollup take turns. */
extern Total *tally_start(Tally *tally, TupleTableSlot *row);

static inline Sign
tally_sign_of(const Tally *tally, const TupleTableSlot *row)
{
	return sign_of(row->tts_values[tally->rollup->ncolumns],
				   row->tts_isnull[tally->rollup->ncolumns]);
}

/* Removals and marks come first. */
extern void tally_add_stored(Tally *tally, Total *total, TupleTableSlot *row);
extern void tally_add(Tally *tally, TupleTableSlot *row);
extern void tally_finish(Tally *tally, Total *total);

/* Copies a value to the current memory context. */
extern void total_set_value(const Rollup *rollup, Total *total, int i, Datum value, bool isnull);

/* Gives a total the measures, and any unknown columns, of a row of rollup_block_where(). */
extern void total_set_measures(const Rollup *rollup, Total *total, TupleTableSlot *row);

/* For a stale total that the source cannot supply: makes its inexact columns unknown. */
extern void total_forget_inexact(const Rollup *rollup, Total *total);

/* Settles stale totals from the source, as the owner, under the active snapshot. */
extern void total_recompute(Rollup *rollup, List *totals);

/* search.c */

/* Would a column that has these values be the same with what was removed from the total? */
extern bool total_removal_is_covered(const Rollup *rollup, const Total *total, int i,
									 NullableDatum rest);

/*
 * Looks among the first of a group's rows, which the query selects, for the values that it has
 * lost.  True if they are all there, so that the total is exact.  Call it as the owner.
 */
extern bool total_is_worth_searching(const Rollup *rollup, const Total *total);
extern bool total_search(Rollup *rollup, const Total *total, Query *block, bool may_scan_all);

#endif
