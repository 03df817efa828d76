/*
 * migrant.h
 *    Finding the rows that have moved into or out of a refresh's scope.
 */
#ifndef MATVIEW_CH_REFRESHABLE_MIGRANT_H
#define MATVIEW_CH_REFRESHABLE_MIGRANT_H

#include "storage/itemptr.h"

#include "refreshable/run.h"

/*
 * A condition on the target for their versions outside the scope; NULL if there
 * are none.  Within the scope, the refresh is going to add the rows `added`, and
 * remove those at the addresses `removed`.
 */
extern Node *migrant_condition(const RefreshJob *job, Tuplestorestate *added,
							   Tuplestorestate *removed);

/* May an UPDATE have written this version of a row?  False if we cannot look. */
extern bool migrant_was_updated(Oid relid, ItemPointer address);

#endif
