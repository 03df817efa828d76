/*
 * process.c
 *    What all kinds of background worker have in common.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_extension.h"
#include "commands/extension.h"
#include "mb/pg_wchar.h"
#include "miscadmin.h"
#include "pgstat.h"
#include "postmaster/bgworker.h"
#include "storage/latch.h"
#include "storage/lmgr.h"
#include "tcop/tcopprot.h"
#include "utils/guc.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "base/compat.h"
#include "base/sql.h"
#include "worker/process.h"

/* A sleeper notices by then if the system's clock was set forward. */
#define MAX_SLEEP_MS 60000

/* What ALTER ROLE and ALTER DATABASE must not change for us. */
static const char *const fixed_settings[][2] = {
	{"role", "none"},
	{"search_path", "pg_catalog, pg_temp"},
	{"session_replication_role", "origin"},
	{"default_transaction_isolation", "read committed"},
	{"default_transaction_read_only", "off"},
	{"transaction_timeout", "0"},
	{"exit_on_error", "off"},
	{"gin_fuzzy_search_limit", "0"},
};

static BackgroundWorker
describe(const char *kind, uint32 argument, int restart_seconds)
{
	BackgroundWorker worker = {
		.bgw_flags = BGWORKER_SHMEM_ACCESS | BGWORKER_BACKEND_DATABASE_CONNECTION,
		.bgw_start_time = BgWorkerStart_RecoveryFinished,
		.bgw_restart_time = restart_seconds,
		.bgw_library_name = EXTENSION_NAME,
		.bgw_main_arg = UInt32GetDatum(argument),
	};

	snprintf(worker.bgw_function_name, BGW_MAXLEN, "matview_ch_%s_main", kind);
	snprintf(worker.bgw_name, BGW_MAXLEN, "matview_ch %s", kind);
	strlcpy(worker.bgw_type, worker.bgw_name, BGW_MAXLEN);
	return worker;
}

void
process_register_launcher(void)
{
	BackgroundWorker worker = describe("launcher", 0, 1);

	RegisterBackgroundWorker(&worker);
}

bool
process_start(const char *kind, uint32 argument, BackgroundWorkerHandle **handle)
{
	BackgroundWorker worker = describe(kind, argument, BGW_NEVER_RESTART);

	if (handle != NULL)
		worker.bgw_notify_pid = MyProcPid;
	return RegisterDynamicBackgroundWorker(&worker, handle);
}

void
process_fix_setting(const char *name, const char *value)
{
	if (GetConfigOption(name, true, false) != NULL)
		SetConfigOption(name, value, PGC_SUSET, PGC_S_OVERRIDE);
}

void
process_connect(Oid dbid, Oid role)
{
	pqsignal(SIGTERM, die);
	BackgroundWorkerUnblockSignals();

	/* First, since connecting is a transaction too. */
	for (size_t i = 0; i < lengthof(fixed_settings); i++)
		process_fix_setting(fixed_settings[i][0], fixed_settings[i][1]);

	if (OidIsValid(role))
		compat_connect_as(dbid, role);
	else
		BackgroundWorkerInitializeConnectionByOid(dbid, InvalidOid, 0);

	/* A deputy's caller reads its messages as they are. */
	(void) SetClientEncoding(GetDatabaseEncoding());
	pgstat_report_appname(MyBgworkerEntry->bgw_type);
}

/* Core locks an extension with a subid of 0, and a restore's migration with 1. */
void
process_lock_extension(Oid extension, LOCKMODE mode)
{
	LockDatabaseObject(ExtensionRelationId, extension, 2, mode);
}

bool
process_has_extension(void)
{
	Oid extension = get_extension_oid(EXTENSION_NAME, true);

	if (OidIsValid(extension))
		process_lock_extension(extension, ShareLock);
	return OidIsValid(extension);
}

void
process_begin_transaction(void)
{
	SetCurrentStatementStartTimestamp();
	StartTransactionCommand();
	PushActiveSnapshot(GetTransactionSnapshot());
}

void
process_commit(void)
{
	PopActiveSnapshot();
	CommitTransactionCommand();
}

void
process_sleep_until(TimestampTz time)
{
	TimestampTz now = GetCurrentTimestamp();

	time = Max(now, Min(time, TimestampTzPlusMilliseconds(now, MAX_SLEEP_MS)));
	(void) WaitLatch(MyLatch, WL_LATCH_SET | WL_TIMEOUT | WL_EXIT_ON_PM_DEATH,
					 TimestampDifferenceMilliseconds(now, time), PG_WAIT_EXTENSION);
	ResetLatch(MyLatch);
	CHECK_FOR_INTERRUPTS();
}

TimestampTz
process_back_off(int first_ms, int limit_ms, int *setbacks)
{
	int64 delay = (int64) first_ms << *setbacks;

	if (delay < limit_ms)
		(*setbacks)++;
	return TimestampTzPlusMilliseconds(GetCurrentTimestamp(), Min(delay, limit_ms));
}
