/*
 * module.c
 *    The library's entry point.
 */
#include "postgres.h"

#include "fmgr.h"

#include "api/statements.h"
#include "base/settings.h"
#include "capture/guard.h"
#include "capture/moved.h"
#include "capture/reclaim.h"
#include "command/unlisted.h"
#include "ddl/ddl.h"
#include "definition/writes.h"
#include "dialect/query/query_settings.h"
#include "engine/engine.h"
#include "overlay/overlay.h"
#include "rewrite/rewrite.h"
#include "shard/shard.h"
#include "slice/slice.h"
#include "totals/read.h"
#include "totals/secrecy.h"
#include "worker/worker.h"

PG_MODULE_MAGIC;

PGDLLEXPORT void _PG_init(void);

void
_PG_init(void)
{
	/* These two come first, since the next reserves the prefix of their settings. */
	ch_define_settings();
	rewrite_init();
	settings_init();
	ddl_init();
	shard_init();
	moved_init();
	guard_init();
	reclaim_init();
	writes_init();
	secrecy_init();
	overlay_init();
	overlay_register(&totals_provider);
	overlay_register(&slice_provider);
	overlay_register(&engine_provider);
	unlisted_init();
	worker_init();
	statements_init();
}
