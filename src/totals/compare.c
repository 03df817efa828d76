/*
 * compare.c
 *    Finding out how much of a live view's groups its source still has.
 */
#include "postgres.h"

#include "utils/snapmgr.h"

#include "base/sql.h"
#include "definition/job_lock.h"
#include "totals/jobs.h"
#include "totals/snapshot.h"

/*
 * The keys and the coverage of each group.  Not by way of the totals, which may refuse to
 * be read.
 */
static char *
coverage_sql(const Rollup *rollup, Node *condition, int coverages)
{
	char *keys = stored_column_list(rollup->columns, rollup->nkeys, NULL);
	const char *comma = rollup->nkeys > 0 ? "," : "";
	const char *where = condition ? sql_expression_text(condition, rollup->rows, NULL) : "true";

	return psprintf(
		"SELECT * FROM (SELECT %s%s CASE WHEN sum(present) > sum(counted) THEN %d"
		" WHEN sum(counted) <= 0 THEN 0 WHEN sum(present) = sum(counted) THEN %d"
		" WHEN sum(present) > 0 THEN %d ELSE %d END AS coverage FROM ("
		" SELECT %s%s rows AS counted, 0 AS present FROM %s WHERE %s UNION ALL"
		" SELECT %s%s sign * rows, 0 FROM %s WHERE abs(sign) = 1 AND %s UNION ALL"
		" SELECT %s%s 0, rows FROM (%s) AS block WHERE rows > 0) AS counts GROUP BY (%s) HAVING count(*) > 0"
		") AS groups WHERE coverage & %d <> 0",
		keys, comma, COVERS_MORE, COVERS_ALL, COVERS_SOME, COVERS_NONE, keys, comma,
		sql_relation_name(rollup->rows), where, keys, comma, sql_relation_name(rollup->inbox),
		where, keys, comma, sql_query_text(rollup_block_where(rollup, condition)), keys, coverages);
}

static uint64
run_on_groups(const Rollup *rollup, Node *condition, int coverages, const char *before,
			  const char *after)
{
	Snapshot snapshot = snapshot_for_job(rollup->rows);
	OwnerContext context;
	Query *groups;
	uint64 rows;

	owner_enter(&context, rollup->def->owner,
				lappend(list_copy(rollup->def->settings), owner_empty_search_path()));
	groups = sql_parse_select(coverage_sql(rollup, condition, coverages));
	owner_leave(&context);

	definition_enter(&context, rollup->def);
	rows = sql_run_at(snapshot, "%s FROM (%s) AS found %s", before, sql_query_text(groups), after);
	owner_leave(&context);
	UnregisterSnapshot(snapshot);
	return rows;
}

bool
live_has_groups(const Rollup *rollup, Node *condition, int coverages)
{
	return run_on_groups(rollup, condition, coverages, "SELECT", "LIMIT 1") > 0;
}

void
live_catch_up(const Rollup *rollup, int coverages)
{
	char *keys = stored_column_list(rollup->columns, rollup->nkeys, NULL);
	const char *comma = rollup->nkeys > 0 ? "," : "";

	Assert(job_lock_is_ours(rollup->def->relid));
	Assert((coverages & (COVERS_NONE | COVERS_SOME)) == 0);
	(void) run_on_groups(rollup, NULL, coverages,
						 psprintf("INSERT INTO %s (%s%s rows, sign) SELECT %s%s 0, %d",
								  sql_relation_name(rollup->inbox), keys, comma, keys, comma,
								  SIGN_STALE),
						 "");
	live_merge_all(rollup->def);
}
