/*
 * process.h
 *    What the three kinds of background worker have in common.
 */
#ifndef MATVIEW_CH_PROCESS_H
#define MATVIEW_CH_PROCESS_H

#include "datatype/timestamp.h"

/* A worker that has not shown up after this long is taken never to have been forked. */
#define PROCESS_START_TIMEOUT_MS 10000

/* Nothing tells us when a slot of max_worker_processes comes free. */
#define PROCESS_SLOT_POLL_MS 20

extern PGDLLEXPORT void matview_ch_launcher_main(Datum argument);
extern PGDLLEXPORT void matview_ch_scheduler_main(Datum argument);
extern PGDLLEXPORT void matview_ch_runner_main(Datum argument);

extern void process_register_launcher(void);

/* Starts a "scheduler" or a "runner".  False if max_worker_processes has no free slot. */
extern bool process_start(const char *kind, uint32 argument);

/* Connects to a database, or only to the shared catalogs if `dbid` is invalid. */
extern void process_connect(Oid dbid);

/* Without it, anything in a schema with our name is an ordinary user's, and not to be trusted. */
extern bool process_has_extension(void);

extern void process_begin_transaction(void);
extern void process_commit(void);

/* Returns at that time, or when the latch is set. */
extern void process_sleep_until(TimestampTz time);

/* Doubles `first_ms` for each earlier setback, up to a limit. */
extern TimestampTz process_back_off(int first_ms, int limit_ms, int *setbacks);

#endif
