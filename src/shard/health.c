/*
 * health.c
 *    How a view's shards are, for the monitoring views.
 */
#include "postgres.h"

#include "catalog/pg_authid.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"

#include "base/citus.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "shard/engine.h"

#define STATUS_UNREACHABLE "Unreachable"

ShardStatus *
status_of_shard(const char *shard, const char *server, const char *answer, const char *error)
{
	ShardStatus *status = palloc(sizeof(ShardStatus));
	Datum *values;
	bool *nulls;
	int count = 0;

	*status = (ShardStatus){shard,
							server,
							error ? STATUS_UNREACHABLE : STATUS_MISSING,
							error ? error : "It has no view of its own; rebuild_view() makes one.",
							-1,
							-1};
	if (answer != NULL)
		deconstruct_array(DatumGetArrayTypeP(OidInputFunctionCall(
							  F_ARRAY_IN, unconstify(char *, answer), TEXTOID, -1)),
						  TEXTOID, -1, false, TYPALIGN_INT, &values, &nulls, &count);
	if (count == 4 && !nulls[0])
		*status = (ShardStatus){shard,
								server,
								TextDatumGetCString(values[0]),
								nulls[1] ? NULL : TextDatumGetCString(values[1]),
								nulls[2] ? -1 : pg_strtoint64(TextDatumGetCString(values[2])),
								nulls[3] ? -1 : pg_strtoint64(TextDatumGetCString(values[3]))};
	return status;
}

List *
shard_statuses(const Definition *def)
{
	bool may_inspect = has_privs_of_role(GetUserId(), def->owner) ||
					   has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS);
	OwnerContext context;
	List *statuses;
	Oid source;

	if (!ConditionalLockRelationOid(def->relid, AccessShareLock) ||
		(OidIsValid(source = sharded_source(def)) &&
		 !ConditionalLockRelationOid(source, AccessShareLock)))
		return NIL;
	definition_enter(&context, def);
	statuses = citus_table(source) != NULL ? placements_statuses(def, source)
										   : partitions_statuses(def, source);
	owner_leave(&context);
	foreach_ptr (ShardStatus, status, may_inspect ? NIL : statuses)
		if (strcmp(status->status, STATUS_UNREACHABLE) == 0)
			status->detail = NULL;
	return statuses;
}

static void
add_to(int64 *sum, int64 term)
{
	*sum = *sum < 0 || term < 0 ? -1 : *sum + term;
}

ShardStatus
shard_summary(const Definition *def)
{
	List *statuses = shard_statuses(def);
	ShardStatus summary = {
		.status = "Active", .unmerged_rows = statuses ? 0 : -1, .total_bytes = statuses ? 0 : -1};
	List *lines = NIL;

	foreach_ptr (ShardStatus, shard, statuses)
	{
		if (strcmp(shard->status, STATUS_MISSING) == 0 ||
			strcmp(shard->status, STATUS_UNREACHABLE) == 0 || strcmp(shard->status, "Broken") == 0)
			summary.status = "Broken";
		else if (strcmp(summary.status, "Active") == 0 && strcmp(shard->status, "Detached") != 0)
			summary.status = shard->status;
		add_to(&summary.unmerged_rows, shard->unmerged_rows);
		add_to(&summary.total_bytes, shard->total_bytes);
		lines = lappend(lines,
						psprintf("%s on %s: %s%s", shard->shard,
								 shard->server ? shard->server : "this server", shard->status,
								 shard->unmerged_rows >= 0
									 ? psprintf(", " INT64_FORMAT " unmerged", shard->unmerged_rows)
									 : ""));
	}
	summary.detail = lines ? sql_join(lines, "\n") : NULL;
	return summary;
}
