/*
 * fill.c
 *    Replacing a live view's groups with what its source has.
 *
 * A source row and its partial row commit together.  So under one snapshot the
 * source has exactly the rows that the inbox and the merged rows stand for.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "utils/snapmgr.h"

#include "base/meter.h"
#include "base/sql.h"
#include "definition/triggers.h"
#include "inbox/gap.h"
#include "split/template.h"
#include "split/timeless.h"
#include "totals/jobs.h"
#include "totals/snapshot.h"
#include "totals/upsert.h"

void
live_delete_groups(const Rollup *rollup, Node *condition, Snapshot snapshot)
{
	const char *where = condition ? sql_expression_text(condition, rollup->rows, NULL) : "true";

	sql_run_at(snapshot, "DELETE FROM %s WHERE %s", sql_relation_name(rollup->rows), where);
	sql_run_at(snapshot, "DELETE FROM %s WHERE sign OPERATOR(pg_catalog.<=) %d AND %s",
			   sql_relation_name(rollup->inbox), condition ? SIGN_ADDED : SIGN_ALL_STALE, where);
}

static void
receive_group(TupleTableSlot *row, void *store)
{
	store_new_group(store, row);
}

void
live_fill(const Rollup *rollup, Node *condition)
{
	Snapshot snapshot = snapshot_for_job(rollup->rows);
	Query *block = timeless_guard(rollup_block_where(rollup, condition));
	Meter meter = {0};
	Store *store;

	Assert(definition_is_entered(rollup->def));

	/*
	 * In the order of a hash table, a range of keys would be scattered over as many pages as
	 * rows.
	 */
	block->sortClause = block->groupClause;

	live_delete_groups(rollup, condition, snapshot);
	store = store_open(rollup, snapshot);
	if (store_tries_expressions(store))
		block->jointree->quals = make_and_qual(
			block->jointree->quals, template_expand("matview_ch.without_workers()", NIL, NULL));
	timeless_is_enforced = true;
	PushActiveSnapshot(snapshot);
	meter_run_query(&meter, sql_rewrite(block), receive_group, store);
	PopActiveSnapshot();
	(void) store_close(store);

	/* The mark that we have just deleted may be that of a trigger which is off now. */
	if (condition == NULL && !rollup->holds_history &&
		triggers_inspect(rollup->root, snapshot).missing)
		gap_mark_stale(rollup->def);
	UnregisterSnapshot(snapshot);
}
