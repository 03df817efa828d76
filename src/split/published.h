/*
 * published.h
 *    From the columns that a live view shows to those that it stores.
 */
#ifndef MATVIEW_CH_SPLIT_PUBLISHED_H
#define MATVIEW_CH_SPLIT_PUBLISHED_H

#include "definition/definition.h"

/* An option that says how a live view's rows come from its totals. */
#define OPTION_FINAL_STEP "final_step"
#define FINAL_STEP_ONE_TO_ONE "one to one"
#define FINAL_STEP_REGROUPS "regroups" /* or joins, or repeats them */
#define FINAL_STEP_NESTED "nested"	   /* a subquery reads them */

extern bool published_final_step_is(const Definition *def, const char *step);

/*
 * Rewrites an expression on the view's columns as one on the merged rows, both
 * as varno 1.  It refuses, naming `what`, if one total does not determine it.
 */
extern Node *published_to_stored(const Definition *def, Node *expr, const char *what);

extern bool published_reads_only_keys(Node *stored, int nkeys);

/* As published_to_stored(), but it refuses what does not follow from the keys alone. */
extern Node *published_to_keys(const Definition *def, Node *expr, int nkeys, const char *what);

/* The same for an expression of the published query itself, on its totals alone. */
extern Node *published_by_name(const Definition *def, Query *published, Node *expr);

#endif
