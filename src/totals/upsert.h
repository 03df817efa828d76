/*
 * upsert.h
 *    Writing totals to a live view's merged rows.
 */
#ifndef MATVIEW_CH_TOTALS_UPSERT_H
#define MATVIEW_CH_TOTALS_UPSERT_H

#include "totals/total.h"

typedef struct Store Store;

/* The job lock must be held, and `snapshot` be the job's. */
extern Store *store_open(const Rollup *rollup, Snapshot snapshot);

/* Inserts, updates or deletes the group's merged row. */
extern void store_total(Store *store, const Total *total);

/* Inserts a row of the block's query. */
extern void store_new_group(Store *store, TupleTableSlot *row);

/* Does it use subtransactions?  Then it cannot take the rows of a parallel query. */
extern bool store_tries_expressions(const Store *store);

/* Returns the number of groups that an index could not take, which stay in the inbox. */
extern int64 store_close(Store *store);

#endif
