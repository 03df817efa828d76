/*
 * progress.h
 *    Which job each backend is running, and how far it has come.
 *
 * Without preloading nothing is shared, and these calls do nothing.
 */
#ifndef MATVIEW_CH_PROGRESS_H
#define MATVIEW_CH_PROGRESS_H

#include "datatype/timestamp.h"

typedef struct Progress
{
	TimestampTz start_time;
	int64 read_rows;
	int64 total_rows; /* an estimate of what read_rows will come to, or 0 */
	int64 written_rows;
} Progress;

/*
 * These bracket a job on `relid`, whose job lock is held.  An abort of the
 * (sub)transaction ends it too.  In a nest of jobs only the outermost shows.
 */
extern void progress_begin(Oid relid);
extern void progress_end(void);

/* Cheap, and does nothing outside a job. */
extern void progress_report(int64 read_rows, int64 total_rows, int64 written_rows);

/* False if no job on that relation of this database reports progress. */
extern bool progress_read(Oid relid, Progress *progress);

/* Why a job was interrupted. */
typedef enum Interruption
{
	INTERRUPTED_NOT,
	INTERRUPTED_BY_USER,  /* it counts as failed */
	INTERRUPTED_TO_YIELD, /* it was in a session's way, and runs again later */
} Interruption;

/*
 * Cancels the statement of the backend that runs the job, if any other does.
 * Only background workers are made to yield.
 */
extern void progress_interrupt(Oid relid, Interruption reason);

/* The same for a user, once this transaction commits, or calls the second function. */
extern void progress_interrupt_at_commit(Oid relid);
extern void progress_interrupt_early(Oid relid);

/* Why this backend's current or latest job was interrupted. */
extern Interruption progress_interruption(void);

extern void progress_request_memory(void);
extern void progress_attach_memory(void);

#endif
