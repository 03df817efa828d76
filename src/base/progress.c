/*
 * progress.c
 *    Which job each backend is running, and how far it has come.
 *
 * Core's progress slots will not do: a refresh builds indexes, which take them.
 */
#include "postgres.h"

#include <signal.h>

#include "access/xact.h"
#include "miscadmin.h"
#include "storage/lwlock.h"
#include "storage/proc.h"
#include "storage/shmem.h"
#include "storage/spin.h"
#include "utils/memutils.h"
#include "utils/timestamp.h"

#include "base/foreach.h"
#include "base/progress.h"

#define MEMORY_NAME "matview_ch progress"

typedef struct ProgressSlot
{
	/* Under the board's lock, so that a signal reaches the job that it was meant for. */
	Oid dbid;
	Oid relid; /* invalid between jobs */
	int pid;
	bool in_background;
	Interruption interruption;

	slock_t mutex;
	Progress progress;
} ProgressSlot;

typedef struct ProgressBoard
{
	LWLock *lock;
	ProgressSlot slots[FLEXIBLE_ARRAY_MEMBER]; /* one for each backend's PGPROC */
} ProgressBoard;

typedef struct PendingInterrupt
{
	Oid relid;
	SubTransactionId subxact;
} PendingInterrupt;

static ProgressBoard *board = NULL;

/* In TopTransactionContext. */
static List *pending_interrupts = NIL;

/* The subtransaction of the outermost job, and the number of jobs inside it. */
static SubTransactionId job_subxact = InvalidSubTransactionId;
static int inner_jobs = 0;

static void watch_transactions(void);

static Size
board_size(void)
{
	return add_size(offsetof(ProgressBoard, slots), mul_size(MaxBackends, sizeof(ProgressSlot)));
}

void
progress_request_memory(void)
{
	RequestAddinShmemSpace(board_size());
	RequestNamedLWLockTranche(MEMORY_NAME, 1);
}

void
progress_attach_memory(void)
{
	bool found;

	board = ShmemInitStruct(MEMORY_NAME, board_size(), &found);
	if (found)
		return;

	memset(board, 0, board_size());
	board->lock = &GetNamedLWLockTranche(MEMORY_NAME)->lock;
	for (int i = 0; i < MaxBackends; i++)
		SpinLockInit(&board->slots[i].mutex);
}

static ProgressSlot *
own_slot(void)
{
	Assert(MyProc - ProcGlobal->allProcs < MaxBackends);
	return &board->slots[MyProc - ProcGlobal->allProcs];
}

void
progress_begin(Oid relid)
{
	ProgressSlot *slot;

	if (board == NULL)
		return;
	if (job_subxact != InvalidSubTransactionId)
	{
		inner_jobs++;
		return;
	}

	slot = own_slot();
	LWLockAcquire(board->lock, LW_EXCLUSIVE);
	slot->dbid = MyDatabaseId;
	slot->relid = relid;
	slot->pid = MyProcPid;
	slot->in_background = MyBackendType == B_BG_WORKER;
	slot->interruption = INTERRUPTED_NOT;
	slot->progress = (Progress){.start_time = GetCurrentTimestamp()};
	LWLockRelease(board->lock);
	job_subxact = GetCurrentSubTransactionId();
	watch_transactions();
}

static void
leave_board(void)
{
	ProgressSlot *slot = own_slot();

	LWLockAcquire(board->lock, LW_EXCLUSIVE);
	slot->relid = InvalidOid;

	/* Too late for this job, and not meant for what follows it. */
	if (slot->interruption != INTERRUPTED_NOT)
		QueryCancelPending = false;
	LWLockRelease(board->lock);
	job_subxact = InvalidSubTransactionId;
	inner_jobs = 0;
}

void
progress_end(void)
{
	if (inner_jobs > 0)
		inner_jobs--;
	else if (job_subxact != InvalidSubTransactionId)
		leave_board();
}

void
progress_report(int64 read_rows, int64 total_rows, int64 written_rows)
{
	ProgressSlot *slot;

	if (job_subxact == InvalidSubTransactionId || inner_jobs > 0)
		return;

	slot = own_slot();
	SpinLockAcquire(&slot->mutex);
	slot->progress.read_rows = read_rows;
	slot->progress.total_rows = total_rows;
	slot->progress.written_rows = written_rows;
	SpinLockRelease(&slot->mutex);
}

static ProgressSlot *
find_slot(Oid relid)
{
	for (int i = 0; i < MaxBackends; i++)
	{
		if (board->slots[i].relid == relid && board->slots[i].dbid == MyDatabaseId)
			return &board->slots[i];
	}
	return NULL;
}

bool
progress_read(Oid relid, Progress *progress)
{
	ProgressSlot *slot;

	if (board == NULL)
		return false;

	LWLockAcquire(board->lock, LW_SHARED);
	slot = find_slot(relid);
	if (slot != NULL)
	{
		SpinLockAcquire(&slot->mutex);
		*progress = slot->progress;
		SpinLockRelease(&slot->mutex);
	}
	LWLockRelease(board->lock);
	return slot != NULL;
}

void
progress_interrupt(Oid relid, Interruption reason)
{
	ProgressSlot *slot;

	if (board == NULL)
		return;

	LWLockAcquire(board->lock, LW_EXCLUSIVE);
	slot = find_slot(relid);
	if (slot != NULL && slot->pid != MyProcPid &&
		(reason == INTERRUPTED_BY_USER || slot->in_background))
	{
		if (slot->interruption != INTERRUPTED_BY_USER)
			slot->interruption = reason;
		kill(slot->pid, SIGINT);
	}
	LWLockRelease(board->lock);
}

void
progress_interrupt_at_commit(Oid relid)
{
	MemoryContext old;
	PendingInterrupt *pending;

	if (board == NULL)
		return;
	old = MemoryContextSwitchTo(TopTransactionContext);
	pending = palloc(sizeof(PendingInterrupt));
	*pending = (PendingInterrupt){relid, GetCurrentSubTransactionId()};
	pending_interrupts = lappend(pending_interrupts, pending);
	MemoryContextSwitchTo(old);
	watch_transactions();
}

void
progress_interrupt_early(Oid relid)
{
	ListCell *cell;

	foreach (cell, pending_interrupts)
		if (((PendingInterrupt *) lfirst(cell))->relid == relid)
		{
			progress_interrupt(relid, INTERRUPTED_BY_USER);
			pending_interrupts = foreach_delete_current(pending_interrupts, cell);
		}
}

Interruption
progress_interruption(void)
{
	return board ? own_slot()->interruption : INTERRUPTED_NOT;
}

static void
at_transaction_end(XactEvent event, void *arg)
{
	if (job_subxact != InvalidSubTransactionId)
		leave_board();
	if (event == XACT_EVENT_COMMIT)
		foreach_ptr (PendingInterrupt, interrupt, pending_interrupts)
			progress_interrupt(interrupt->relid, INTERRUPTED_BY_USER);
	if (event != XACT_EVENT_PRE_COMMIT)
		pending_interrupts = NIL;
}

static void
at_subtransaction_end(SubXactEvent event, SubTransactionId subxact, SubTransactionId parent,
					  void *arg)
{
	ListCell *cell;

	if (event != SUBXACT_EVENT_ABORT_SUB)
		return;
	if (subxact == job_subxact)
		leave_board();
	foreach (cell, pending_interrupts)
		if (((PendingInterrupt *) lfirst(cell))->subxact >= subxact)
			pending_interrupts = foreach_delete_current(pending_interrupts, cell);
}

/* Most sessions run no job and interrupt none, and are spared the callbacks. */
static void
watch_transactions(void)
{
	static bool is_watching = false;

	if (is_watching)
		return;
	RegisterXactCallback(at_transaction_end, NULL);
	RegisterSubXactCallback(at_subtransaction_end, NULL);
	is_watching = true;
}
