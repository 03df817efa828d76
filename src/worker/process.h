/*
 * process.h
 *    What all kinds of background worker have in common.
 */
#ifndef MATVIEW_CH_PROCESS_H
#define MATVIEW_CH_PROCESS_H

#include "datatype/timestamp.h"
#include "postmaster/bgworker.h"
#include "storage/lockdefs.h"

/* A worker that has not shown up after this long is taken never to have been forked. */
#define PROCESS_START_TIMEOUT_MS 10000

/* Nothing tells us when a slot of max_worker_processes comes free. */
#define PROCESS_SLOT_POLL_MS 20

/* A session waits no longer for one. */
#define PROCESS_SHORTAGE_MS 5000

extern PGDLLEXPORT void matview_ch_launcher_main(Datum argument);
extern PGDLLEXPORT void matview_ch_scheduler_main(Datum argument);
extern PGDLLEXPORT void matview_ch_runner_main(Datum argument);
extern PGDLLEXPORT void matview_ch_deputy_main(Datum argument);

extern void process_register_launcher(void);

/*
 * Starts a "scheduler", a "runner" or a "deputy".  False if max_worker_processes
 * has no free slot.  If `handle` is not NULL, its start and end set our latch.
 */
extern bool process_start(const char *kind, uint32 argument, BackgroundWorkerHandle **handle);

/*
 * Connects to a database, or only to the shared catalogs if `dbid` is invalid.
 * Without a role we are a superuser, and must run no user's code.
 */
extern void process_connect(Oid dbid, Oid role);

/* For good, if this version of PostgreSQL has such a setting. */
extern void process_fix_setting(const char *name, const char *value);

/* Workers share this lock, and ALTER EXTENSION UPDATE has it to itself. */
extern void process_lock_extension(Oid extension, LOCKMODE mode);

/*
 * Without it, anything in a schema with our name is an ordinary user's, and not to be trusted.
 * Waits for an update to end, so it must come before any other lock of the transaction.
 */
extern bool process_has_extension(void);

extern void process_begin_transaction(void);
extern void process_commit(void);

/* Returns at that time, or when the latch is set. */
extern void process_sleep_until(TimestampTz time);

/* Doubles `first_ms` for each earlier setback, up to a limit. */
extern TimestampTz process_back_off(int first_ms, int limit_ms, int *setbacks);

#endif
