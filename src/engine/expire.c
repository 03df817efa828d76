/*
 * expire.c
 *    One step of removing a state table's rows whose ttl has passed.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "definition/cause.h"
#include "definition/expression.h"
#include "engine/step.h"
#include "split/bucket.h"
#include "split/template.h"

/* Do all rows of a key expire together? */
static bool
reads_only_keys(const Engine *engine, Node *ttl)
{
	foreach_node (Var, var, pull_var_clause(ttl, 0))
		if (var->varattno <= 0 || engine->columns[var->varattno - 1].role != ROLE_KEY)
			return false;
	return true;
}

/*
 * The ttl is that of the merged row, so a key must be merged first.  Arrays
 * make NULLs equal, and can still be hashed.
 */
static char *
key_is_merged(const Definition *def, const Engine *engine)
{
	List *tests = list_make1("true");

	foreach_ptr (Node, key, engine->keys)
		tests = lappend(tests, psprintf("ARRAY[k.key%d] OPERATOR(pg_catalog.=) ARRAY[%s]",
										foreach_current_index(key) + 1,
										sql_expression_text(key, engine->relid, "t")));
	return psprintf("NOT EXISTS (SELECT FROM %s AS k WHERE %s)",
					definition_part_sql(def, PART_INBOX), sql_join(tests, " AND "));
}

/* The cast makes it compare as a value, by its fields' own order.  A NULL version is lowest. */
static char *
rank_sql(const Engine *engine, const char *alias)
{
	AttrNumber version = engine->version ? engine->version : engine->arrival;

	return psprintf("ROW(%1$s.%2$s IS NOT NULL, %1$s.%2$s, %1$s.%3$s)::pg_catalog.record", alias,
					quote_identifier(get_attname(engine->relid, version, false)),
					quote_identifier(get_attname(engine->relid, engine->arrival, false)));
}

/*
 * Partitions keep a row each, of which readers pick the winner.  An expired one must go on
 * hiding those that it beats, until they have expired too.
 */
static char *
hides_no_row(const Engine *engine, Node *due)
{
	StringInfoData text;

	initStringInfo(&text);
	appendStringInfo(&text, "NOT EXISTS (SELECT FROM %s AS u WHERE (%s) IS NOT TRUE",
					 engine_table_sql(engine), sql_expression_text(due, engine->relid, "u"));
	foreach_ptr (Node, key, engine->keys)
	{
		Oid type = exprType(key);
		char *ours = psprintf("(%s)", sql_expression_text(key, engine->relid, "t"));
		char *theirs = psprintf("(%s)", sql_expression_text(key, engine->relid, "u"));

		appendStringInfo(&text, " AND (%s IS NULL AND %s IS NULL OR ", theirs, ours);
		generate_operator_clause(&text, theirs, type,
								 lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr, ours, type);
		appendStringInfoChar(&text, ')');
	}
	return psprintf("%s AND %s OPERATOR(pg_catalog.<) %s)", text.data, rank_sql(engine, "u"),
					rank_sql(engine, "t"));
}

static char *
due_condition(const Definition *def, const Engine *engine)
{
	Node *ttl = expression_load(def, PART_TTL);
	Const *now =
		makeConst(TIMESTAMPTZOID, -1, InvalidOid, sizeof(TimestampTz),
				  TimestampTzGetDatum(GetCurrentStatementStartTimestamp()), false, FLOAT8PASSBYVAL);
	Node *due = template_expand("$1 <= $2", list_make2(ttl, now), NULL);
	char *condition = sql_expression_text(
		(Node *) make_ands_explicit(lappend(bucket_narrow(due), due)), engine->relid, "t");

	if (!engine_merges(engine) || reads_only_keys(engine, ttl))
		return condition;
	if (engine->partitioned && engine->arrival != InvalidAttrNumber)
		condition = psprintf("%s AND %s", condition, hides_no_row(engine, due));
	return psprintf("%s AND %s", condition, key_is_merged(def, engine));
}

static List *
lock_due_rows(const Definition *def, const Engine *engine, int64 limit)
{
	char *sql = psprintf("SELECT t.tableoid, t.ctid FROM %s AS t WHERE %s "
						 "LIMIT %lld FOR UPDATE OF t SKIP LOCKED",
						 engine_table_sql(engine), due_condition(def, engine), (long long) limit);
	List *sets = NIL;

	engine_step_execute(engine_step_prepare(sql, 0), NULL);
	for (uint64 row = 0; row < SPI_processed; row++)
		engine_row_set_add(engine_row_set(&sets, DatumGetObjectId(engine_step_value(row, 1))),
						   (ItemPointer) DatumGetPointer(engine_step_value(row, 2)), 0);
	return sets;
}

static MergeOutcome
expire_rows(const Definition *def, const Engine *engine, MergeStep *step)
{
	cause_begin(def->relid, CAUSE_EXPIRY);
	foreach_ptr (RowSet, set, lock_due_rows(def, engine, step->limit))
	{
		Datum addresses = makeArrayResult(set->addresses, CurrentMemoryContext);
		char *in_set;
		char *table = engine_partition_sql(engine, set->relid, &in_set);
		char *sql = psprintf("DELETE FROM %s AS t USING pg_catalog.unnest($1) AS m (address) "
							 "WHERE t.ctid OPERATOR(pg_catalog.=) m.address AND %s",
							 table, in_set);

		engine_step_execute(engine_step_prepare(sql, 1), &addresses);
		step->rows += SPI_processed;
	}
	cause_end();
	return step->rows == step->limit ? MERGE_MORE : MERGE_DONE;
}

MergeOutcome
engine_expire_step(const Definition *def, MergeStep *step)
{
	if (!OidIsValid(definition_part(def, PART_TTL)))
		return MERGE_DONE;
	return engine_step_run(def, step, expire_rows);
}
