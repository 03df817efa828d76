/*
 * footprint.h
 *    What a query's result rests on that users can change without dropping anything.
 *
 * A footprint is a list of facts, which equal() compares: the code of functions,
 * the labels of enums, the attributes of composite types.
 */
#ifndef MATVIEW_CH_DDL_FOOTPRINT_H
#define MATVIEW_CH_DDL_FOOTPRINT_H

#include "nodes/parsenodes.h"

/* Call it under the search_path that the query runs with. */
extern List *footprint_of(Query *query);

/* Only as far as it goes into aggregate states. */
extern List *footprint_of_states(Query *query);

#endif
