/*
 * status.c
 *    What the monitoring views say that a view is doing.
 */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "catalog/pg_inherits.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/syscache.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "capture/capture.h"
#include "capture/privileges.h"
#include "definition/history.h"
#include "definition/run_lock.h"
#include "definition/triggers.h"
#include "inbox/gap.h"
#include "job/shrink.h"
#include "shard/shard.h"
#include "worker/service.h"
#include "worker/status.h"

static const Status hold_statuses[] = {
	[HOLD_RESTORING] = {false, "Restoring", "The session that is restoring it has not ended yet."},
	[HOLD_SUBSCRIBED] = {false, "Subscribed", "Its rows come from a subscription."},
	[HOLD_STOPPED] = {false, "Disabled", "It was stopped; start_view() resumes it."},
	[HOLD_DETACHED] = {false, "Detached", "It has no query; alter_view() gives it one."},
	[HOLD_BAD_CLAUSE] = {false, "Disabled",
						 "Its refresh clause is not valid; alter_view() replaces it."},
};

Status
status_of_refreshes(const Definition *def, const Outlook *outlook, TimestampTz now)
{
	const RangeVar *missing = outlook->missing;
	Service service =
		outlook_next_start(outlook) <= now ? service_for(LANE_REFRESH) : SERVICE_PROMPT;

	if (run_lock_is_held(def->relid))
		return (Status){true, "Running"};
	if (outlook->hold != HOLD_NONE)
		return hold_statuses[outlook->hold];
	if (missing != NULL)
		return (Status){
			false, "MissingDependencies",
			psprintf("No refreshable view is named %s.",
					 quote_qualified_identifier(missing->schemaname, missing->relname))};
	if (outlook->due.blocked && (outlook->due.time <= now || outlook->due.time == TIME_NEVER))
		return (Status){false, "WaitingForDependencies"};
	if (service == SERVICE_POOL_FULL || service == SERVICE_NO_PROCESS_SLOT)
		return (Status){false, "WaitingForWorker", service_explanation(service)};
	return (Status){false, "Scheduled", service_explanation(service)};
}

/* Monitoring must not queue behind DDL. */
static bool
is_free(Oid relid)
{
	if (OidIsValid(relid) && !ConditionalLockRelationOid(relid, AccessShareLock))
		return false;
	if (OidIsValid(relid))
		UnlockRelationOid(relid, AccessShareLock);
	return true;
}

/* Why it misses changes, or has missed some; NULL if it does not. */
static const char *
damage_of(const Definition *def)
{
	List *tables = definition_tables(def);
	Part block =
		def->kind == KIND_INCREMENTAL || definition_is_sliced(def) ? PART_QUERY : PART_BLOCK;
	Gap gap = GAP_NONE;
	Query *query;

	foreach_oid (table, tables)
		if (triggers_inspect(table, NULL).missing)
			return "A trigger on its source is disabled or missing.";
	if (def->kind == KIND_STATE_TABLE || !is_free(def->relid))
		return NULL;
	if (tables != NIL && is_free(def->target) &&
		(query = definition_stored_query(def, block)) != NULL &&
		!privileges_suffice(def, query, NULL))
		return "Its owner lacks a privilege that it needs.";
	if (!history_can_be_refilled(def) && is_free(definition_part(def, PART_INBOX)) &&
		is_free(definition_part(def, PART_GAPS)))
		gap = gap_find(def, GAP_NONE, NULL);
	return gap == GAP_NONE ? NULL : gap_cause(gap);
}

Status
status_of(const Definition *def)
{
	TimestampTz now = calendar_now();
	Hold hold = outlook_hold(def);
	const char *damage = damage_of(def);
	Outcome last;

	if (damage != NULL && hold == HOLD_NONE)
		return (Status){false, "Broken", damage};
	if (def->kind == KIND_REFRESHABLE)
		return status_of_refreshes(def, outlook_of(def, now), now);
	if (def->kind != KIND_STATE_TABLE && !OidIsValid(definition_part(def, PART_QUERY)))
		hold = HOLD_DETACHED;
	if (hold != HOLD_NONE)
		return hold_statuses[hold];

	for (JobKind job = JOB_MERGE; job <= JOB_EXPIRE; job++)
		if (run_outcome_load(def, job, &last) && last.exception != NULL)
			return (Status){false, "Failing", "matview_ch.merges has the error."};
	if (def->kind == KIND_SHARDED)
	{
		ShardStatus summary = shard_summary(def);

		return (Status){false, summary.status, summary.detail};
	}
	if (inbox_awaits_fill(def))
	{
		bool running = run_lock_is_held(def->relid);

		return (Status){running, "Filling",
						running ? NULL : service_explanation(service_for(LANE_MERGE))};
	}
	if (!OidIsValid(definition_part(def, PART_INBOX)))
		return (Status){false, "Active"};
	return (Status){false, "Active", service_explanation(service_for(LANE_MERGE))};
}

int64
status_stored_bytes(const Definition *def)
{
	Oid rows = OidIsValid(def->target) ? def->target : definition_part(def, PART_ROWS);
	List *tables = find_all_inheritors(OidIsValid(rows) ? rows : def->relid, NoLock, NULL);
	int64 bytes = 0;

	foreach_oid (relid, list_concat(tables, list_make2_oid(definition_part(def, PART_INBOX),
														   definition_part(def, PART_SLICES))))
	{
		if (!OidIsValid(relid))
			continue;
		if (!ConditionalLockRelationOid(relid, AccessShareLock))
			return -1;
		if (SearchSysCacheExists1(RELOID, ObjectIdGetDatum(relid)))
			bytes +=
				DatumGetInt64(DirectFunctionCall1(pg_total_relation_size, ObjectIdGetDatum(relid)));
		UnlockRelationOid(relid, AccessShareLock);
	}
	return bytes;
}

bool
status_may_inspect(const Definition *def)
{
	return has_privs_of_role(GetUserId(), def->owner) ||
		   has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS);
}
