/*
 * expand.h
 *    Writing out the views and WITH queries that a query names.
 */
#ifndef MATVIEW_CH_SLICE_EXPAND_H
#define MATVIEW_CH_SLICE_EXPAND_H

#include "definition/definition.h"

/*
 * A copy with its plain views written out, and each WITH query that is read once.
 * All that tells the time is then a call of now() or statement_timestamp().  Refuses a
 * query whose result depends on more than that, its tables and the stored settings.
 */
extern Query *expand_query(const Definition *def, Query *query);

/* A copy with no WITH queries but recursive ones, unless that would be too large. */
extern Query *expand_shared_ctes(Query *query);

/* Does any node of a tree pass the test, at any level, be it a Query or a range table entry? */
typedef bool (*NodeTest)(Node *node);
extern bool expand_contains(Node *node, NodeTest test);

extern bool expand_reads_clock(Node *node);

/* False if the expression can be computed on its own. */
extern bool expand_needs_rows(Node *node);

/* Names what makes queries unstable, other than the clock; NULL if nothing does. */
extern const char *expand_instability(Node *queries);

/* Through its text, so that its relations are locked and have all of their present columns. */
extern Query *expand_reparse(Query *query);

#endif
