/*
 * deputy.c
 *    Having a session of another role do that role's jobs, while we wait.
 *
 * A deputy is a background worker that lives for one errand.  It sends its
 * messages through a queue, as a parallel worker does.
 */
#include "postgres.h"

#include "libpq/pqformat.h"
#include "libpq/pqmq.h"
#include "miscadmin.h"
#include "storage/ipc.h"
#include "storage/proc.h"
#include "utils/timestamp.h"

#include "base/settings.h"
#include "definition/run_lock.h"
#include "worker/deputy.h"
#include "worker/due.h"
#include "worker/process.h"

#define QUEUE_BYTES 16384

/* Core cannot see that we wait for the deputy, so we look for deadlocks this often. */
#define DEADLOCK_CHECK_MS 200

/* The queue follows it in their segment. */
typedef struct Errand
{
	Oid dbid;
	Oid owner;
	Oid relid;

	/* The caller's, which say what is due and how much one step takes. */
	int clock_offset;
	int merge_batch_rows;

	JobResult result;
} Errand;

static shm_mq *
queue_of(Errand *errand)
{
	return (shm_mq *) ((char *) errand + MAXALIGN(sizeof(Errand)));
}

void
matview_ch_deputy_main(Datum argument)
{
	dsm_segment *segment = dsm_attach(DatumGetUInt32(argument));
	Errand *errand;

	if (segment == NULL)
		proc_exit(0);
	errand = dsm_segment_address(segment);
	shm_mq_set_sender(queue_of(errand), MyProc);
	pq_redirect_to_shm_mq(segment, shm_mq_attach(queue_of(errand), segment, NULL));

	process_connect(errand->dbid, errand->owner);
	process_fix_setting("matview_ch.clock_offset", psprintf("%d", errand->clock_offset));
	process_fix_setting("matview_ch.merge_batch_rows", psprintf("%d", errand->merge_batch_rows));
	errand->result = due_run_errand(errand->relid);
	proc_exit(0);
}

static BackgroundWorkerHandle *
start(dsm_segment *segment, Oid owner)
{
	TimestampTz deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), PROCESS_SHORTAGE_MS);
	BackgroundWorkerHandle *handle;

	while (!process_start("deputy", dsm_segment_handle(segment), &handle))
	{
		if (GetCurrentTimestamp() >= deadline)
			ereport(ERROR, errcode(ERRCODE_CONFIGURATION_LIMIT_EXCEEDED),
					errmsg("could not start a session for the jobs of role \"%s\"",
						   GetUserNameFromId(owner, false)),
					errdetail("No background worker slot is free."),
					errhint("Raise max_worker_processes, or call run_pending() as that role."));
		process_sleep_until(
			TimestampTzPlusMilliseconds(GetCurrentTimestamp(), PROCESS_SLOT_POLL_MS));
	}
	return handle;
}

/* One owner's failure stops no other's jobs. */
static void
relay(const char *data, Size length)
{
	StringInfoData message;
	ErrorData report;
	char type;

	initStringInfo(&message);
	appendBinaryStringInfo(&message, data, (int) length);
	type = (char) pq_getmsgbyte(&message);
	if (type == 'E' || type == 'N')
	{
		pq_parse_errornotice(&message, &report);
		report.elevel = Min(report.elevel, WARNING);
		ThrowErrorData(&report);
	}
	pfree(message.data);
}

static bool
waits_for_us(BackgroundWorkerHandle *handle)
{
	pid_t pid;

	return GetBackgroundWorkerPid(handle, &pid) == BGWH_STARTED &&
		   run_lock_waits_for(pid, MyProcPid);
}

/* Until the deputy leaves.  False if it never will. */
static bool
listen_to(BackgroundWorkerHandle *handle, shm_mq_handle *queue)
{
	shm_mq_result result;
	Size length;
	void *data;

	while ((result = shm_mq_receive(queue, &length, &data, true)) != SHM_MQ_DETACHED)
	{
		if (result == SHM_MQ_SUCCESS)
			relay(data, length);
		else if (waits_for_us(handle))
			return false;
		else
			process_sleep_until(
				TimestampTzPlusMilliseconds(GetCurrentTimestamp(), DEADLOCK_CHECK_MS));
	}
	return true;
}

static void
terminate(int code, Datum handle)
{
	TerminateBackgroundWorker((BackgroundWorkerHandle *) DatumGetPointer(handle));
}

JobResult
deputy_run(Oid owner, Oid relid)
{
	dsm_segment *segment = dsm_create(MAXALIGN(sizeof(Errand)) + QUEUE_BYTES, 0);
	Errand *errand = dsm_segment_address(segment);
	shm_mq *queue = shm_mq_create(queue_of(errand), QUEUE_BYTES);
	BackgroundWorkerHandle *handle;
	JobResult result;

	*errand = (Errand){MyDatabaseId, owner, relid, setting_clock_offset, setting_merge_batch_rows,
					   JOB_FAILED};
	shm_mq_set_receiver(queue, MyProc);
	handle = start(segment, owner);

	PG_ENSURE_ERROR_CLEANUP(terminate, PointerGetDatum(handle));
	{
		if (!listen_to(handle, shm_mq_attach(queue, segment, handle)))
		{
			TerminateBackgroundWorker(handle);
			ereport(WARNING, errcode(ERRCODE_LOCK_NOT_AVAILABLE),
					errmsg("could not do a job of role \"%s\"", GetUserNameFromId(owner, false)),
					errdetail("It runs in a session of its own, and needs a lock that this one "
							  "holds."),
					errhint("Call run_pending() outside a transaction block."));
		}
		(void) WaitForBackgroundWorkerShutdown(handle);
	}
	PG_END_ENSURE_ERROR_CLEANUP(terminate, PointerGetDatum(handle));

	result = errand->result;
	dsm_detach(segment);
	return result;
}
