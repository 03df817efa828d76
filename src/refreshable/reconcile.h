/*
 * reconcile.h
 *    One statement that makes all of a diff's changes.
 */
#ifndef MATVIEW_CH_REFRESHABLE_RECONCILE_H
#define MATVIEW_CH_REFRESHABLE_RECONCILE_H

#include "utils/relcache.h"

#define EQUALS "OPERATOR(pg_catalog.=)"

/*
 * Removes the rows at old_rows (rel, tid) and adds new_rows.  If `key`, a
 * unique index, is valid, a row that keeps its key is updated instead.
 */
extern char *reconcile_statement(Relation target, Oid key);

#endif
