/*
 * run_lock.h
 *    What locks say about a view's jobs.
 *
 * A lock ends with its holder, so neither "running" nor "being restored" can
 * outlive a crash.
 */
#ifndef MATVIEW_CH_DEFINITION_RUN_LOCK_H
#define MATVIEW_CH_DEFINITION_RUN_LOCK_H

#include "definition/definition.h"

/* Does another transaction hold the relation's job lock? */
extern bool run_lock_is_held(Oid relid);

/* The other process that holds it, or 0. */
extern int run_lock_holder(Oid relid);

/* Does one process wait for a lock of another, directly or by way of others? */
extern bool run_lock_waits_for(int waiter, int blocker);

/* Takes the relation's AccessShareLock and its job lock: both, or neither. */
extern bool run_lock_try(Oid relid);
extern void run_lock(Oid relid);

/*
 * As definition_find(), for a caller that can keep no lock.  That may miss a
 * definition whose change is just committing; this then waits for the change.
 */
extern Definition *run_lock_find(Oid relid);

/*
 * A session that seals a definition by hand is restoring a dump, and more data,
 * indexes and grants may follow.  The jobs of that definition's owner wait
 * until the session ends, gives up the empty search_path that dumps set, or
 * says that it has finished.
 */
extern void run_lock_note_restore(Oid owner);
extern void run_lock_end_restore(void);
extern bool run_lock_is_restoring(Oid owner);

#endif
