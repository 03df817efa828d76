/*
 * scope.h
 *    Confining a refresh to the rows that meet a condition.
 *
 * A scope is written on the view's columns.  Both old and new rows are judged
 * as the view would show them, after any casts to the target and back, so that
 * a row which one refresh writes is in the scope of the next.
 */
#ifndef MATVIEW_CH_TARGET_SCOPE_H
#define MATVIEW_CH_TARGET_SCOPE_H

#include "utils/relcache.h"

#include "definition/definition.h"

/*
 * Refuses a scope that cannot divide the view's rows, and warns of one that
 * saves no reading.  `query` is the view's.  Call it as the owner.
 */
extern void scope_check(const Definition *def, Node *scope, Query *query, Relation target);

/* Puts the nth of `columns`, which are TargetEntries, in the place of column n of varno 1. */
extern Node *scope_substitute(Node *condition, List *columns);

/* The same condition on the target's columns. */
extern Node *scope_on_target(const Definition *def, Node *scope);

/* Filters the result of layout_row_query() by a condition on the target's columns. */
extern void scope_filter(Query *rows, Node *condition);

/* Would that filter reach the scan of a table?  It is added to `rows`. */
extern bool scope_reaches_scan(Query *rows, Node *condition);

#endif
