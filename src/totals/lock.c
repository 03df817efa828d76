/*
 * lock.c
 *    The locks of a live view's jobs, in their order.
 *
 * None of them conflicts with a writer's or a reader's.
 */
#include "postgres.h"

#include "catalog/pg_inherits.h"
#include "storage/lmgr.h"

#include "base/foreach.h"
#include "definition/job_lock.h"
#include "definition/tree.h"
#include "totals/jobs.h"

Rollup *
live_lock(const Definition *def, bool wait)
{
	if (wait)
		job_lock(def->relid);
	else if (!job_lock_try(def->relid))
		return NULL;

	/* What changes the source or the storage locks the view exclusively, so `def` is still true. */
	if (!job_lock_relation(definition_root_source(def), AccessShareLock, wait) ||
		!job_lock_relation(definition_part(def, PART_ROWS), RowExclusiveLock, wait) ||
		!job_lock_relation(definition_part(def, PART_INBOX), RowExclusiveLock, wait))
		return NULL;
	return rollup_open(def->relid);
}

/* A partition that is rewritten after a snapshot is taken looks empty to it. */
bool
live_lock_partitions(const Rollup *rollup, bool wait)
{
	Oid source = definition_root_source(rollup->def);

	foreach_oid (member, find_all_inheritors(source, NoLock, NULL))
		if (!job_lock_relation(member, AccessShareLock, wait))
			return false;
	tree_refuse_pending_triggers(source);
	return true;
}
