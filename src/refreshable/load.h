/*
 * load.h
 *    Inserting rows in bulk, as COPY does.
 */
#ifndef MATVIEW_CH_REFRESHABLE_LOAD_H
#define MATVIEW_CH_REFRESHABLE_LOAD_H

#include "utils/relcache.h"
#include "utils/tuplestore.h"

/* Is it a lone heap, with no trigger, rule or policy that only a statement would apply? */
extern bool load_suits(Relation target);

/*
 * Writes `rows` to `heap` and its indexes, with the generated columns and
 * constraints of `target`.  The heap is the target, or is to replace its
 * contents.  `options` are table_multi_insert()'s.  Checks no privileges.
 */
extern void load_rows(Relation target, Relation heap, Tuplestorestate *rows, int options);

#endif
