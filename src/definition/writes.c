/*
 * writes.c
 *    This backend's statements that are writing a source, and have not told its views yet.
 */
#include "postgres.h"

#include "commands/trigger.h"
#include "executor/executor.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "definition/tree.h"
#include "definition/writes.h"

typedef struct OpenWrite
{
	Oid relid;
	Oid source; /* once it has been asked for */
	int event;
	CommandId command;
	SubTransactionId subxact;
	const EState *insert; /* while it runs, if it is a plain INSERT, which counts its rows */
} OpenWrite;

/* The innermost comes last.  The array is kept, since every write needs it. */
static OpenWrite *writes;
static int nwrites = 0;
static int capacity = 0;

/* The innermost statement that is running, if it is a plain INSERT. */
static const EState *running_insert = NULL;

static ExecutorRun_hook_type next_run_hook;

void
writes_begin(Oid relid, int event)
{
	CommandId command = ActiveSnapshotSet() ? GetActiveSnapshot()->curcid : FirstCommandId;
	bool is_running = running_insert != NULL && running_insert->es_output_cid == command &&
					  event == TRIGGER_EVENT_INSERT;

	if (nwrites == capacity)
	{
		Size size = sizeof(OpenWrite) * (capacity + 16);

		writes = writes ? repalloc(writes, size) : MemoryContextAlloc(TopMemoryContext, size);
		capacity += 16;
	}
	writes[nwrites++] = (OpenWrite){relid,
									InvalidOid,
									event,
									command,
									GetCurrentSubTransactionId(),
									is_running ? running_insert : NULL};
}

/* The parts of one statement do not end in the opposite order of their starts. */
void
writes_end(Oid relid, int event)
{
	for (int i = nwrites - 1; i >= 0; i--)
		if (writes[i].relid == relid && writes[i].event == event)
		{
			for (nwrites--; i < nwrites; i++)
				writes[i] = writes[i + 1];
			return;
		}
}

bool
writes_are_open(Oid source, int events, Snapshot snapshot)
{
	for (int i = 0; i < nwrites; i++)
	{
		OpenWrite *write = &writes[i];

		if (!OidIsValid(write->source))
			write->source = tree_root(write->relid);
		if (write->source == source && (events & WRITE_BIT(write->event)) &&
			(snapshot == NULL || write->event == TRIGGER_EVENT_TRUNCATE ||
			 (snapshot->curcid > write->command &&
			  (write->insert == NULL || write->insert->es_processed > 0))))
			return true;
	}
	return tree_has_rows_in_flight(source);
}

static void
end_with_transaction(XactEvent event, void *arg)
{
	nwrites = 0;
	running_insert = NULL;
}

static void
end_with_subtransaction(SubXactEvent event, SubTransactionId subxact, SubTransactionId parent,
						void *arg)
{
	if (event != SUBXACT_EVENT_ABORT_SUB)
		return;
	running_insert = NULL;
	while (nwrites > 0 && writes[nwrites - 1].subxact >= subxact)
		nwrites--;
}

static void
run_statement(COMPAT_EXECUTOR_RUN_PARAMETERS)
{
	const EState *outer = running_insert;
	bool inserts = query->operation == CMD_INSERT && query->plannedstmt->canSetTag &&
				   !query->plannedstmt->hasModifyingCTE;

	/*
	 * Parallel workers would not know of these writes.  The plan may be cached, and stays as
	 * it is.
	 */
	if (nwrites > 0 && query->plannedstmt->parallelModeNeeded)
	{
		query->plannedstmt =
			memcpy(MemoryContextAlloc(query->estate->es_query_cxt, sizeof(PlannedStmt)),
				   query->plannedstmt, sizeof(PlannedStmt));
		query->plannedstmt->parallelModeNeeded = false;
	}

	running_insert = inserts ? query->estate : NULL;
	(next_run_hook ? next_run_hook : standard_ExecutorRun)(COMPAT_EXECUTOR_RUN_ARGUMENTS);
	running_insert = outer;
	for (int i = 0; i < nwrites; i++)
		if (writes[i].insert == query->estate)
			writes[i].insert = NULL;
}

void
writes_init(void)
{
	RegisterXactCallback(end_with_transaction, NULL);
	RegisterSubXactCallback(end_with_subtransaction, NULL);
	next_run_hook = ExecutorRun_hook;
	ExecutorRun_hook = run_statement;
}
