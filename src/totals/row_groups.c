/*
 * row_groups.c
 *    Where each group's rows are in an inbox.
 *
 * Only a row's keys are looked at, since a reader may want few of the groups.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/memutils.h"

#include "totals/row_groups.h"

#define INITIAL_ROWS 256

/* Well within one allocation, whatever work_mem is. */
#define MAX_BYTES (MaxAllocSize / 8)

RowGroups *
row_groups_create(const Rollup *rollup)
{
	RowGroups *groups = palloc(sizeof(RowGroups));

	*groups = (RowGroups){.rollup = rollup,
						  .keys = key_set_create(rollup->keys, rollup->nkeys),
						  .last_rows = palloc(sizeof(int) * INITIAL_ROWS),
						  .rows = palloc(sizeof(GroupedRow) * INITIAL_ROWS),
						  .capacity = INITIAL_ROWS};
	return groups;
}

bool
row_groups_add(RowGroups *groups, HeapTuple row)
{
	Size size = (sizeof(GroupedRow) + sizeof(int)) * groups->capacity + key_set_size(groups->keys);
	int known = groups->keys->count;
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];
	int number;

	if (size > Min((Size) work_mem * 1024, MAX_BYTES))
		return false;
	if (groups->nrows == groups->capacity)
	{
		groups->capacity *= 2;
		groups->last_rows = repalloc(groups->last_rows, sizeof(int) * groups->capacity);
		groups->rows = repalloc(groups->rows, sizeof(GroupedRow) * groups->capacity);
	}

	rollup_keys_of(groups->rollup, row, values, nulls);
	number = key_set_add(groups->keys, values, nulls);
	groups->rows[groups->nrows] =
		(GroupedRow){row->t_self, number < known ? groups->last_rows[number] : NO_ROW};
	groups->last_rows[number] = groups->nrows++;
	return true;
}
