/*
 * expire.c
 *    One step of removing a live view's groups whose ttl has passed.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "base/sql.h"
#include "definition/expression.h"
#include "split/bucket.h"
#include "split/published.h"
#include "split/template.h"
#include "totals/jobs.h"
#include "totals/snapshot.h"

/*
 * Without its merged row, a group's unmerged rows would pass for its total.  Arrays make
 * NULLs equal, and can still be hashed.  A mark without a row count touches every group.
 */
static char *
is_untouched_sql(const Rollup *rollup)
{
	char *inbox = sql_relation_name(rollup->inbox);
	List *keys = list_make1("true");
	char *list;

	for (int i = 0; i < rollup->nkeys; i++)
		keys =
			lappend(keys, psprintf("ARRAY[%s]", stored_column_name(list_nth(rollup->columns, i))));
	list = sql_join(keys, ", ");
	return psprintf("NOT EXISTS (SELECT FROM %s WHERE rows IS NULL) "
					"AND NOT ((%s) OPERATOR(pg_catalog.=) ANY (SELECT %s FROM %s))",
					inbox, list, list, inbox);
}

static MergeOutcome
expire(const Rollup *rollup, Node *ttl, MergeStep *step)
{
	Const *now = makeConst(TIMESTAMPTZOID, -1, InvalidOid, sizeof(TimestampTz),
						   TimestampTzGetDatum(GetCurrentTimestamp()), false, FLOAT8PASSBYVAL);
	Node *due = template_expand("$1 <= $2", list_make2(ttl, now), NULL);
	Snapshot snapshot = snapshot_for_job(rollup->rows);
	char *rows = sql_relation_name(rollup->rows);

	due = (Node *) make_ands_explicit(lappend(bucket_narrow(due), due));
	step->rows =
		sql_run_at(snapshot,
				   "DELETE FROM %s WHERE ctid OPERATOR(pg_catalog.=) ANY (ARRAY("
				   "SELECT ctid FROM %s AS merged WHERE %s AND %s LIMIT " INT64_FORMAT "))",
				   rows, rows, sql_expression_text(due, rollup->rows, NULL),
				   rollup->blind ? "false" : is_untouched_sql(rollup), step->limit);
	if (step->rows < step->limit && published_reads_only_keys(ttl, rollup->nkeys))
		live_delete_groups(rollup, due, snapshot);
	UnregisterSnapshot(snapshot);
	return step->rows < step->limit ? MERGE_DONE : MERGE_MORE;
}

MergeOutcome
live_expire_step(const Definition *def, MergeStep *step)
{
	MergeOutcome outcome = MERGE_DONE;
	OwnerContext context;
	Rollup *rollup;
	Node *ttl;

	step->rows = 0;
	if (!OidIsValid(definition_part(def, PART_TTL)))
		return MERGE_DONE;
	if ((rollup = live_lock(def, step->wait)) == NULL)
		return MERGE_BUSY;

	definition_enter(&context, rollup->def);
	ttl = rollup->block ? expression_load(rollup->def, PART_TTL) : NULL;
	if (ttl != NULL)
		outcome = expire(rollup, published_to_stored(rollup->def, ttl, "ttl"), step);
	owner_leave(&context);
	return outcome;
}
