/*
 * live_storage.c
 *    A live view's tables and indexes, and the view that reads them.
 */
#include "postgres.h"

#include "access/xact.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "parser/parse_utilcmd.h"
#include "rewrite/rewriteHandler.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "base/compat.h"
#include "base/sql.h"
#include "catalog/expression.h"
#include "merge/engine.h"
#include "merge/rollup.h"
#include "plan/bucket.h"
#include "plan/published.h"
#include "state/vet.h"
#include "view/live.h"

static char *
column_definitions(List *columns)
{
	List *definitions = NIL;
	ListCell *cell;

	foreach (cell, columns)
	{
		StoredColumn *column = lfirst(cell);
		Oid collation = exprCollation(column->expr);

		definitions = lappend(
			definitions, psprintf("%s %s%s%s", stored_column_name(column),
								  sql_type_name(exprType(column->expr), exprTypmod(column->expr)),
								  OidIsValid(collation) ? " COLLATE " : "",
								  OidIsValid(collation) ? generate_collation_name(collation) : ""));
	}
	return sql_join(definitions, ", ");
}

/*
 * Merged rows leave room to be updated in place.  The inbox is vacuumed by our
 * workers, which shrink it only when that keeps no writer waiting.
 */
static void
create_tables(const Definition *def, List *columns)
{
	char *definitions = column_definitions(columns);
	char *rows = definition_part_sql(def, PART_ROWS);
	char *inbox = definition_part_sql(def, PART_INBOX);

	sql_run(
		"CREATE TABLE %s (%s, unknown pg_catalog.int2[]) USING heap WITH (fillfactor = 70, " NO_TRUNCATION
		")",
		rows, definitions);
	sql_run("CREATE TABLE %s (%s, sign pg_catalog.int2) USING heap WITH (" NO_TRUNCATION ")", inbox,
			definitions);
	sql_run("CREATE FOREIGN TABLE %s (%s) SERVER matview_ch",
			definition_part_sql(def, PART_PENDING), definitions);
	if (stored_column_find(columns, STORED_ROWS, 0) > 0)
		sql_run("CREATE FOREIGN TABLE %s (keys matview_ch.key_set) SERVER matview_ch",
				definition_part_sql(def, PART_UNMERGED));
	sql_run("ALTER TABLE %s REPLICA IDENTITY FULL", rows);
	sql_run("ALTER TABLE %s REPLICA IDENTITY FULL", inbox);
}

/* A reader may have to run the block's query, in whichever process reads the pending totals. */
static bool
can_run_in_workers(const Definition *def)
{
	Query *block = linitial(QueryRewrite(definition_part_query(def, PART_BLOCK)));

	return max_parallel_hazard(block) == PROPARALLEL_SAFE;
}

/* With the condition outside the UNION ALL, core can plan a Merge Append over the index. */
static char *
totals_sql(const Definition *def, List *columns)
{
	char *list = stored_column_list(columns, list_length(columns), NULL);

	return psprintf(
		"SELECT %s FROM (SELECT %s, false AS touched FROM %s UNION ALL SELECT %s, true FROM %s) AS grouped "
		"WHERE (touched OR %s)%s",
		list, list, definition_part_sql(def, PART_ROWS), list,
		definition_part_sql(def, PART_PENDING), rollup_untouched_sql(def, columns, "grouped"),
		can_run_in_workers(def) ? "" : " AND matview_ch.without_workers()");
}

static const char *
final_step_of(const Split *split)
{
	if (split->level != split->final)
		return FINAL_STEP_NESTED;
	return split->regroups || split->copies || list_length(split->level->rtable) > 1
			   ? FINAL_STEP_REGROUPS
			   : FINAL_STEP_ONE_TO_ONE;
}

void
live_build(Definition *def, Split *split, const ViewRequest *request)
{
	char *totals;

	state_vet_calls((Node *) split->block);
	definition_store_view(def, PART_BLOCK, sql_query_text(split->block));
	create_tables(def, split->columns);
	totals = totals_sql(def, split->columns);
	definition_store_view(def, PART_TOTALS, totals);

	/* The view repeats their text: through a view of its own, a blanket grant would show them. */
	if (split->copies)
		totals =
			psprintf("SELECT once.* FROM (%s) AS once, matview_ch.copies(1, once.rows)", totals);
	definition_set_option(def, OPTION_FINAL_STEP, final_step_of(split));
	view_publish(def, split_final_sql(def, split, totals), request);
	definition_store(def);
}

void
live_index_keys(const Definition *def, const Split *split)
{
	int nkeys = stored_column_find(split->columns, STORED_ROWS, 0);

	if (nkeys > 0)
		sql_run("CREATE UNIQUE INDEX ON %s (%s) NULLS NOT DISTINCT",
				definition_part_sql(def, PART_ROWS),
				stored_column_list(split->columns, nkeys, NULL));
}

void
live_set_ttl(Definition *def, const char *text)
{
	Node *ttl = view_option_is_set(text) ? expression_parse(def, PART_TTL, text) : NULL;
	Rollup *rollup = rollup_open(def->relid);
	Bucket *bucket;

	expression_store(def, PART_TTL, ttl);
	if (ttl != NULL)
		definition_set_option(def, OPTION_HAS_EXPIRED, "on");
	definition_store(def);
	if (ttl == NULL)
		return;

	if (contain_volatile_functions(ttl))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("ttl must not use a volatile function"),
				errhint("Write something like day + interval '90 days'."));

	/* An index on a measure would keep merged rows from being updated in place. */
	bucket = bucket_analyze(published_to_stored(def, ttl, "ttl"));
	if (bucket != NULL && bucket->column->varattno <= rollup->nkeys &&
		!engine_has_index(rollup->rows, list_make1(bucket->column)))
		sql_run("CREATE INDEX ON %s (%s)", sql_relation_name(rollup->rows),
				get_attname(rollup->rows, bucket->column->varattno, false));
}

Oid
live_map_index(const Definition *def, IndexStmt *index)
{
	Oid rows = definition_part(def, PART_ROWS);
	ListCell *cell;

	foreach (cell, index->indexParams)
	{
		IndexElem *element = lfirst(cell);
		ColumnRef *column = makeNode(ColumnRef);

		column->fields = list_make1(makeString(element->name));
		column->location = -1;
		element->expr = element->name ? (Node *) column : element->expr;
		element->name = NULL;
	}
	*index = *transformIndexStmt(def->relid, index, NULL);

	/* DefineIndex() takes an expression that is only a column for that column. */
	foreach (cell, index->indexParams)
	{
		IndexElem *element = lfirst(cell);

		element->expr = published_to_stored(def, element->expr, "index");
	}
	return rows;
}
