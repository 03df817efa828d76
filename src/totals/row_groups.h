/*
 * row_groups.h
 *    Where each group's rows are in an inbox.
 */
#ifndef MATVIEW_CH_TOTALS_ROW_GROUPS_H
#define MATVIEW_CH_TOTALS_ROW_GROUPS_H

#include "totals/key_set.h"
#include "totals/rollup.h"

#define NO_ROW (-1)

typedef struct GroupedRow
{
	ItemPointerData address;
	int previous; /* in its group, or NO_ROW */
} GroupedRow;

typedef struct RowGroups
{
	const Rollup *rollup;
	KeySet *keys;	/* a group's number is its key's */
	int *last_rows; /* by group */
	GroupedRow *rows;
	int nrows;
	int capacity; /* of both arrays */
} RowGroups;

/* They last as long as the current memory context. */
extern RowGroups *row_groups_create(const Rollup *rollup);

/* Takes a row of the inbox.  False, and it is not added, once they take up work_mem. */
extern bool row_groups_add(RowGroups *groups, HeapTuple row);

#endif
