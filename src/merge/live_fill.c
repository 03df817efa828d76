/*
 * live_fill.c
 *    Replacing a live view's groups with what its source has.
 *
 * A source row and its partial row commit together.  So under one snapshot the
 * source has exactly the rows that the inbox and the merged rows stand for.
 */
#include "postgres.h"

#include "utils/snapmgr.h"

#include "base/meter.h"
#include "base/sql.h"
#include "merge/live.h"
#include "merge/snapshot.h"
#include "merge/store.h"

void
live_delete_groups(const Rollup *rollup, Node *condition, Snapshot snapshot)
{
	const char *where = condition ? sql_expression_text(condition, rollup->rows, NULL) : "true";

	sql_run_at(snapshot, "DELETE FROM %s WHERE %s", sql_relation_name(rollup->rows), where);
	if (condition != NULL)
		where = psprintf("sign OPERATOR(pg_catalog.<>) %d AND %s", SIGN_ALL_STALE, where);
	sql_run_at(snapshot, "DELETE FROM %s WHERE %s", sql_relation_name(rollup->inbox), where);
}

static void
receive_group(TupleTableSlot *row, void *store)
{
	store_new_group(store, row);
}

void
live_fill(const Rollup *rollup, Node *condition)
{
	Snapshot snapshot = snapshot_for_job(rollup);
	Query *block = rollup_block_where(rollup, condition);
	Meter meter = {0};
	Store *store;

	/* In the order of a hash table, a range of keys would be scattered over as many pages as rows.
	 */
	block->sortClause = block->groupClause;

	live_delete_groups(rollup, condition, snapshot);
	store = store_open(rollup, snapshot);
	PushActiveSnapshot(snapshot);
	meter_run_query(&meter, sql_rewrite(block), receive_group, store);
	PopActiveSnapshot();
	store_close(store);
	UnregisterSnapshot(snapshot);
}
