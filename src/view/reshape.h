/*
 * reshape.h
 *    Changing the columns of a view in place, and taking the views on top along.
 *
 * PostgreSQL only lets a view gain columns.  But a view stores nothing, so its
 * columns can be anything once the rules that read it have been parsed anew.  It
 * then keeps its OID, and so its grants, its comments and all that depends on it.
 *
 * Of our own views on top, only what users wrote is parsed anew.  The caller must
 * have their kinds derive the rest again: see command/readers.h.
 */
#ifndef MATVIEW_CH_RESHAPE_H
#define MATVIEW_CH_RESHAPE_H

#include "definition/definition.h"

/* Has the view these columns already, or all but the last few? */
extern bool reshape_only_adds(Oid viewid, Query *query);

/* Gives a view the query's columns.  The caller then gives it the query. */
extern void reshape_view(Oid viewid, Query *query);

/* For a table's columns (ObjectAddresses) that have changed type.  `alike`: not their bytes. */
extern void reshape_follow(List *columns, bool alike);

/*
 * Refuses to parse a query anew as a user who may not use the schemas of its operators.  Its
 * search_path would skip those, and USING would quietly find another operator.
 */
extern void reshape_check_operators(Query *former);

/* Takes out of a stored query the casts that a dump has written into it. */
extern void reshape_as_written(const Definition *def);

/* The view whose query this rule is; invalid for any other rule. */
extern Oid reshape_view_of_rule(Oid rule);

/* Gives a table's columns the types of the query's of their names.  `value` is for USING. */
extern void reshape_table(Oid table, List *target_list, const char *value);

/* Its type and collation, as in a column's definition. */
extern char *reshape_type_sql(const TargetEntry *column);

/* Runs `body`, and says in any error that it was done for this view. */
extern void reshape_on_behalf_of(const ObjectAddress *holder, void (*body)(void *arg), void *arg);

/* For following DDL: is a new rule our work? */
extern bool reshape_is_storing(void);

#endif
