/*
 * write.h
 *    Writing a target's rows, with all that a user's statements would set off.
 *
 * These run under the active snapshot.  `rows` are in the target's row type.
 */
#ifndef MATVIEW_CH_REFRESHABLE_WRITE_H
#define MATVIEW_CH_REFRESHABLE_WRITE_H

#include "storage/itemptr.h"
#include "utils/relcache.h"
#include "utils/tuplestore.h"

/* Gives the next stored row to remove, table by table; false after the last. */
typedef bool (*NextAddress)(Oid *table, ItemPointer tid, void *arg);

extern Tuplestorestate *write_collect_addresses(NextAddress next, void *arg);

/* Lets the current SPI connection read those that are not NULL, as new_rows and old_rows. */
extern void write_offer(Relation target, Tuplestorestate *rows, Tuplestorestate *addresses);

extern void write_insert(Relation target, Tuplestorestate *rows);

/* Removes some rows, which are in `tables`, and adds others. */
extern void write_replace(Relation target, List *tables, NextAddress next, void *arg,
						  Tuplestorestate *rows);

#endif
