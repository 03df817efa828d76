/*
 * patience.h
 *    Taking strong locks without making others queue behind the wait.
 */
#ifndef MATVIEW_CH_PATIENCE_H
#define MATVIEW_CH_PATIENCE_H

#include "nodes/pg_list.h"
#include "storage/lockdefs.h"

/* Adds a relation, if it is valid, and its descendants to a list of wanted locks. */
extern List *patience_want(List *wanted, Oid relid, LOCKMODE mode);

/* Takes them all.  While it waits for a long transaction, it holds none of them. */
extern void patience_lock(List *wanted);

/* The same, at a moment when the `awaited` locks are free too.  It does not keep those. */
extern void patience_lock_and_await(List *wanted, List *awaited);

#endif
