/*
 * assign.h
 *    Matching a query's columns to those of the table that takes its rows.
 *
 * Columns match by name when a query is given, and are cast as in an INSERT.
 * A column that the query omits takes its default.
 */
#ifndef MATVIEW_CH_TARGET_ASSIGN_H
#define MATVIEW_CH_TARGET_ASSIGN_H

#include "nodes/parsenodes.h"
#include "utils/relcache.h"

/* Refuses what is not a lasting table, or one where the current user lacks any of `privileges`. */
extern void target_check(Relation target, AclMode privileges);

/*
 * The target's attribute number for each of the query's columns, as an integer
 * list.  Refuses a name that the target lacks or that comes twice, a column
 * that cannot be written, and a type that cannot be assigned.
 */
extern List *target_match(Query *query, Relation target);

/* The quoted names of those columns, with commas between. */
extern char *target_column_list(Oid target, List *attnums);

/*
 * One TargetEntry for each of the target's attributes, in order: the query's
 * column (a Var of `varno`) cast to its type, or else its default.  Dropped and
 * generated attributes get NULL.  The expressions are not yet planned.
 */
extern List *target_row(Query *query, int varno, Relation target, List *attnums);

/* SELECT target_row() FROM (query). */
extern Query *target_row_query(Query *query, Relation target, List *attnums);

#endif
