/*
 * worker.c
 *    What a preloaded library sets up: shared memory, hooks and the launcher.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/ipc.h"

#include "base/mailbox.h"
#include "base/progress.h"
#include "base/toll.h"
#include "worker/pool.h"
#include "worker/process.h"
#include "worker/utility.h"
#include "worker/worker.h"

static shmem_request_hook_type next_request_hook;
static shmem_startup_hook_type next_startup_hook;

static void
request_memory(void)
{
	if (next_request_hook)
		next_request_hook();
	mailbox_request_memory();
	progress_request_memory();
	toll_request_memory();
	pool_request_memory();
}

static void
attach_memory(void)
{
	if (next_startup_hook)
		next_startup_hook();
	LWLockAcquire(AddinShmemInitLock, LW_EXCLUSIVE);
	mailbox_attach_memory();
	progress_attach_memory();
	toll_attach_memory();
	pool_attach_memory();
	LWLockRelease(AddinShmemInitLock);
}

void
worker_init(void)
{
	if (!process_shared_preload_libraries_in_progress || IsBinaryUpgrade)
		return;

	next_request_hook = shmem_request_hook;
	shmem_request_hook = request_memory;
	next_startup_hook = shmem_startup_hook;
	shmem_startup_hook = attach_memory;

	progress_init();
	utility_init();
	process_register_launcher();
}
