/*
 * guard.h
 *    Noticing when a view's own tables are written from outside.
 */
#ifndef MATVIEW_CH_GUARD_H
#define MATVIEW_CH_GUARD_H

#include "commands/trigger.h"

#include "definition/definition.h"

#define GUARD_TRIGGER "matview_ch_guard"

extern void guard_init(void);

/* Makes PART_GAPS, if it is missing.  Call these two as the owner. */
extern void guard_create_gaps(const Definition *def);

/* Puts the trigger on each of those tables that lacks it, and turns it on. */
extern void guard_storage(const Definition *def);

extern void guard_fire(TriggerData *data);

/* Call it when rows have been deleted from the source of these views. */
extern void guard_follow_deletion(List *consumers);

/* For a session that is restoring a dump, and has disabled this table's triggers to load it. */
extern void guard_follow_load(Oid relid);

/* For one that has not: may the source's rows go through the view? */
extern bool guard_admits_restored_rows(const Definition *def);

/* For a view that a restore has completed: refills it if the dump may have left rows out. */
extern void guard_follow_seal(const Definition *def);

#endif
