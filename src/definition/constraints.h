/*
 * constraints.h
 *    The constraints of a target that bear on how it may be written.
 */
#ifndef MATVIEW_CH_DEFINITION_CONSTRAINTS_H
#define MATVIEW_CH_DEFINITION_CONSTRAINTS_H

#include "nodes/pg_list.h"
#include "utils/relcache.h"

/* A unique index of one of these locked tables that a foreign key refers to; invalid if none. */
extern Oid constraints_referenced_index(List *tables);

/* The names, as Strings, of the columns that its CHECK constraints read. */
extern List *constraints_checked_columns(Oid table);

/* Does writing the table set off a check that may wait for the commit? */
extern bool constraints_are_deferrable(Relation target);

/*
 * At commit we would no longer be the owner, so core refuses to defer a check.
 * Between these calls the target's are made at the end of each statement.
 */
extern void constraints_make_immediate(Relation target);
extern void constraints_defer_again(Relation target);

/* As the first, except that our checks join any that the owner's transaction has waiting. */
extern void constraints_begin_job(Relation target);

#endif
