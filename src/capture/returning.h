/*
 * returning.h
 *    Partitions that come back to views which have kept their rows.
 */
#ifndef MATVIEW_CH_RETURNING_H
#define MATVIEW_CH_RETURNING_H

#include "commands/trigger.h"

#include "definition/definition.h"

/* For a view that may keep rows which its source loses.  The caller stores the definition. */
extern void returning_give_id(Definition *def);

/* Its totals may no longer have what marks say.  If this returns true, store the definition. */
extern bool returning_note_recount(Definition *def);

/* For the tables that joined its source while it was detached, once it has counted their rows. */
extern void returning_review(Definition *def, List *tables);

/* Notes where a table was that has just left the source, and marks it unless it is dropped. */
extern void returning_leave(Oid child, Oid source, Node *bounds);

/* For a command after which a marked table's rows may change without firing its trigger. */
extern void returning_note_change(Oid relid);

/* Takes a dropped view out of the marks. */
extern void returning_forget(const Definition *def);

/* The mark's trigger. */
extern void returning_fire(TriggerData *data);

/* Calls `push` for a table that has just joined the source, and removes its marks. */
extern void returning_follow(Oid child, Oid source, void (*push)(Oid child));

/* Meanwhile: has this view counted the table's rows before? */
extern bool returning_is_counted(const Definition *def);

#endif
