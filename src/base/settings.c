/*
 * settings.c
 *    The extension's configuration parameters.
 */
#include "postgres.h"

#include <limits.h>

#include "datatype/timestamp.h"
#include "utils/guc.h"

#include "base/settings.h"
#include "base/sql.h"

#define DEFAULT_MAX_WORKERS 4
#define DEFAULT_MERGE_INTERVAL 1000
#define DEFAULT_MERGE_BATCH_ROWS 100000
#define DEFAULT_EXPIRY_INTERVAL 1000
#define DEFAULT_HISTORY_RETENTION (7 * SECS_PER_DAY)

bool setting_background = true;
int setting_max_workers = DEFAULT_MAX_WORKERS;
int setting_merge_interval = DEFAULT_MERGE_INTERVAL;
int setting_merge_batch_rows = DEFAULT_MERGE_BATCH_ROWS;
int setting_expiry_interval = DEFAULT_EXPIRY_INTERVAL;
int setting_history_retention = DEFAULT_HISTORY_RETENTION;
int setting_clock_offset = 0;
bool setting_check_depends_on = true;

/* What concerns only one database is PGC_SUSET, so that ALTER DATABASE can set it. */
void
settings_init(void)
{
	DefineCustomBoolVariable("matview_ch.background",
							 "Runs refreshes, merges and expiry in background workers.", NULL,
							 &setting_background, true, PGC_SUSET, 0, NULL, NULL, NULL);
	DefineCustomIntVariable("matview_ch.max_workers",
							"Sets the number of jobs that run at once, in all databases.",
							"One refresh and one merge can always run.", &setting_max_workers,
							DEFAULT_MAX_WORKERS, 1, 1024, PGC_SIGHUP, 0, NULL, NULL, NULL);
	DefineCustomIntVariable("matview_ch.merge_interval",
							"Sets the time from a write to the merge that follows it.", NULL,
							&setting_merge_interval, DEFAULT_MERGE_INTERVAL, 1, INT_MAX, PGC_SUSET,
							GUC_UNIT_MS, NULL, NULL, NULL);
	DefineCustomIntVariable("matview_ch.merge_batch_rows",
							"Sets the most rows that one step of a merge or of expiry takes.", NULL,
							&setting_merge_batch_rows, DEFAULT_MERGE_BATCH_ROWS, 1, INT_MAX,
							PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomIntVariable("matview_ch.expiry_interval",
							"Sets the shortest time between two searches for expired rows.", NULL,
							&setting_expiry_interval, DEFAULT_EXPIRY_INTERVAL, 1, INT_MAX,
							PGC_SUSET, GUC_UNIT_MS, NULL, NULL, NULL);
	DefineCustomIntVariable("matview_ch.history_retention",
							"Sets how long refresh_history keeps an attempt.", NULL,
							&setting_history_retention, DEFAULT_HISTORY_RETENTION, 0, INT_MAX,
							PGC_SUSET, GUC_UNIT_S, NULL, NULL, NULL);
	DefineCustomBoolVariable("matview_ch.check_depends_on",
							 "Refuses a DEPENDS ON name that is not a refreshable view.",
							 "When off, such a name draws a warning.", &setting_check_depends_on,
							 true, PGC_USERSET, 0, NULL, NULL, NULL);
	DefineCustomIntVariable("matview_ch.clock_offset", "Shifts the clock by which schedules run.",
							"For testing schedules.", &setting_clock_offset, 0, -INT_MAX, INT_MAX,
							PGC_SUSET, GUC_UNIT_S | GUC_NOT_IN_SAMPLE, NULL, NULL, NULL);

	MarkGUCPrefixReserved(EXTENSION_NAME);
}
