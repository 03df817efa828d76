/*
 * exchange.h
 *    Giving a table the files of a transient one, indexes included.
 */
#ifndef MATVIEW_CH_VIEW_EXCHANGE_H
#define MATVIEW_CH_VIEW_EXCHANGE_H

#include "nodes/pg_list.h"

typedef struct Exchange
{
	Oid old_heap;
	Oid new_heap; /* made in this transaction, with the same columns */
	List *old_indexes;
	List *new_indexes; /* built, and in the same order */
	int64 rows;
} Exchange;

/* The table, its TOAST table, and the indexes of both.  Lock the table first. */
extern List *exchange_relations(Oid heapid);

/* Needs AccessExclusiveLock on all those of both heaps.  Drops the transient table. */
extern void exchange_files(const Exchange *exchange);

#endif
