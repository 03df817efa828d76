/*
 * rewrite.h
 *    Answering queries on tables from the live views of those tables.
 */
#ifndef MATVIEW_CH_REWRITE_REWRITE_H
#define MATVIEW_CH_REWRITE_REWRITE_H

#include "nodes/parsenodes.h"
#include "utils/tuplestore.h"

/* Before settings_init(), which reserves the prefix. */
extern void rewrite_init(void);

/*
 * For a parsed SELECT: whether each live view of its tables serves it, or why not, and the view
 * that would.  It adds rows of a topic and a detail.
 */
extern void rewrite_explain(Query *query, Tuplestorestate *result, TupleDesc desc);

#endif
