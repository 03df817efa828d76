/*
 * stored.h
 *    The columns that a live view stores, and their names.
 *
 * The block's query, the inbox, the merged rows and the totals all start with
 * the same columns: the keys, "rows", and the measures.  A column's name says
 * how it merges, and is part of the stored format.
 */
#ifndef MATVIEW_CH_SPLIT_STORED_H
#define MATVIEW_CH_SPLIT_STORED_H

#include "nodes/parsenodes.h"

typedef enum StoredKind
{
	STORED_KEY,
	STORED_ROWS,  /* the source rows in the group, which exists while there are any */
	STORED_COUNT, /* adds up */
	STORED_SUM,	  /* adds up; the count with its number says how many values it has */
	STORED_PEAK,  /* the greatest magnitude that went into the float sum with its number */
	STORED_MIN,
	STORED_MAX,
	STORED_STATE, /* one of our states */
	STORED_FOLD,  /* the transition value of its aggregate, which has no final function */
} StoredKind;

/* What follows them in merged rows and totals: the numbers of those that history cannot supply. */
#define STORED_UNKNOWN "unknown"

typedef struct StoredColumn
{
	StoredKind kind;
	int number;
	Node *expr; /* on the block's one relation */
} StoredColumn;

extern char *stored_column_name(const StoredColumn *column);

/* Is that column of a relation which has the stored columns one of the keys? */
extern bool stored_is_key(Oid relid, AttrNumber attnum);

/* The names of the first `count`, with commas between, qualified by `alias` if not NULL. */
extern char *stored_column_list(List *columns, int count, const char *alias);

/* The StoredColumns of a block's query. */
extern List *stored_columns_of(Query *block);

/* The position, from 0, of the column of that kind and number; -1 if there is none. */
extern int stored_column_find(List *columns, StoredKind kind, int number);

/* The numbers of the columns of `varno` that an expression reads, as a literal of an array. */
extern char *stored_columns_read_by(Node *expr, int varno);

#endif
