/*
 * tables.c
 *    A live view's tables and indexes, and the view that reads them.
 */
#include "postgres.h"

#include "access/detoast.h"
#include "access/xact.h"
#include "catalog/pg_publication.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "parser/parse_utilcmd.h"
#include "rewrite/rewriteHandler.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"

#include "aggregate/vet.h"
#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "capture/guard.h"
#include "capture/returning.h"
#include "capture/stale.h"
#include "definition/expression.h"
#include "engine/engine.h"
#include "live/live.h"
#include "overlay/overlay.h"
#include "split/bucket.h"
#include "split/published.h"
#include "split/ttl.h"
#include "totals/read.h"
#include "totals/rollup.h"
#include "totals/snapshot.h"

char *
live_column_definition(const char *name, Node *expr)
{
	Oid collation = exprCollation(expr);

	return psprintf("%s %s%s%s", name, sql_type_name(exprType(expr), exprTypmod(expr)),
					OidIsValid(collation) ? " COLLATE " : "",
					OidIsValid(collation) ? generate_collation_name(collation) : "");
}

char *
live_column_definitions(List *columns)
{
	List *definitions = NIL;

	foreach_ptr (StoredColumn, column, columns)
		definitions =
			lappend(definitions, live_column_definition(stored_column_name(column), column->expr));
	return sql_join(definitions, ", ");
}

/* Only what is longer than a pointer to it is moved out of a row. */
static void
check_width(const Definition *def, List *columns)
{
	Size width = MAXALIGN(SizeofHeapTupleHeader + BITMAPLEN(list_length(columns) + 1));

	foreach_ptr (StoredColumn, column, columns)
	{
		int16 length = get_typlen(exprType(column->expr));

		width += MAXALIGN(length > 0 ? (Size) length : TOAST_POINTER_SIZE);
	}
	if (width + MAXALIGN(TOAST_POINTER_SIZE) > MaxHeapTupleSize)
		ereport(ERROR, errcode(ERRCODE_PROGRAM_LIMIT_EXCEEDED),
				errmsg("live view \"%s\" has too many aggregates", def->name),
				errdetail("A group's totals can take %zu bytes, and a row holds %zu.", width,
						  MaxHeapTupleSize),
				errhint("Make two views of it."));
}

/*
 * Merged rows leave room to be updated in place.  The inbox is vacuumed by our
 * workers, which shrink it only when that keeps no writer waiting.  A shadow's
 * must not be published, since no subscriber has them.
 */
static void
create_tables(const Definition *def, List *columns)
{
	char *definitions = live_column_definitions(columns);
	char *rows = definition_part_sql(def, PART_ROWS);
	char *inbox = definition_part_sql(def, PART_INBOX);
	bool is_unlogged = snapshot_is_pinned() && (GetAllTablesPublications() != NIL ||
												GetSchemaPublications(def->namespace) != NIL);
	const char *table = is_unlogged ? "UNLOGGED TABLE" : "TABLE";

	sql_run("CREATE %s %s (%s, unknown pg_catalog.int2[]) USING heap WITH (fillfactor = 70, %s)",
			table, rows, definitions, NO_TRUNCATION);
	sql_run("CREATE %s %s (%s, sign pg_catalog.int2) USING heap WITH (%s)", table, inbox,
			definitions, NO_TRUNCATION);
	sql_run("ALTER TABLE %s REPLICA IDENTITY FULL", rows);
	sql_run("ALTER TABLE %s REPLICA IDENTITY FULL", inbox);
	guard_storage(def);
}

/* A reader may have to run the block's query, in whichever process reads the totals. */
static bool
can_run_in_workers(const Definition *def)
{
	Query *block = linitial(QueryRewrite(definition_part_query(def, PART_BLOCK)));

	return max_parallel_hazard(block) == PROPARALLEL_SAFE;
}

static char *
totals_sql(const Definition *def, List *columns, bool with_unknown)
{
	char *keys =
		stored_column_list(columns, stored_column_find(columns, STORED_ROWS, 0), "grouped");

	return psprintf("SELECT %s%s FROM %s AS grouped WHERE %s%s",
					stored_column_list(columns, list_length(columns), NULL),
					with_unknown ? ", " STORED_UNKNOWN : "", definition_part_sql(def, PART_ROWS),
					overlay_sql(&totals_provider, "grouped", keys),
					can_run_in_workers(def) ? "" : " AND matview_ch.without_workers()");
}

const char *
live_final_step_of(const Split *split)
{
	if (split->level != split->final)
		return FINAL_STEP_NESTED;
	return split->regroups || split->copies || list_length(split->level->rtable) > 1
			   ? FINAL_STEP_REGROUPS
			   : FINAL_STEP_ONE_TO_ONE;
}

static void
publish(Definition *def, Split *split, Node *ttl, const ViewRequest *request)
{
	char *totals;

	definition_store_query(def, PART_BLOCK, sql_query_text(split->block));

	/* For roll-ups and a shard's coordinator, to which expiry does not travel. */
	definition_store_query(def, PART_TOTALS, totals_sql(def, split->columns, true));

	/* The view repeats their text: through a view of its own, a blanket grant would show them. */
	totals = totals_sql(def, split->columns, split->reads_unknown);
	if (ttl != NULL)
		totals = psprintf("%s AND NOT %s", totals,
						  ttl_expired_sql(def, published_to_stored(def, ttl, "ttl"),
										  definition_part(def, PART_ROWS), "grouped"));
	definition_set_option(def, OPTION_FINAL_STEP, live_final_step_of(split));
	if (history_policy(def) != ON_CHANGE_MAINTAIN || definition_upstream(def) != NULL)
		returning_give_id(def);
	view_publish(def, split_final_sql(def, split, totals), request);

	/* A view of format 1 was read through these. */
	definition_drop_part(def, PART_PENDING);
	definition_drop_part(def, PART_UNMERGED);
	definition_store(def);
}

void
live_build(Definition *def, Split *split, const ViewRequest *request)
{
	state_vet_calls((Node *) split->block);
	check_width(def, split->columns);
	create_tables(def, split->columns);
	publish(def, split, NULL, request);
}

void
live_regenerate(Definition *def)
{
	Query *query = definition_part_query(def, PART_QUERY);
	Split *split = split_query(def, sql_name_columns_after(query, def->relid));
	Node *ttl = expression_load(def, PART_TTL);
	Oid rows = definition_part(def, PART_ROWS);
	int nkeys = stored_column_find(split->columns, STORED_ROWS, 0);

	foreach_ptr (StoredColumn, column, split->columns)
		if (get_attnum(rows, stored_column_name(column)) != foreach_current_index(column) + 1)
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the query of live view \"%s\" no longer matches its storage", def->name),
				errhint("Give it its query again with alter_view()."));

	definition_set_option(
		def, OPTION_REVIVES,
		ttl && !published_reads_only_keys(published_to_stored(def, ttl, "ttl"), nkeys) ? "on"
																					   : NULL);
	publish(def, split, ttl, &(ViewRequest){0});
}

void
live_publish_placeholder(Definition *def, const char *condition)
{
	Relation view = relation_open(def->relid, AccessExclusiveLock);
	List *columns = NIL;

	for (int i = 0; i < RelationGetNumberOfAttributes(view); i++)
		columns = lappend(columns,
						  engine_as_column_sql(TupleDescAttr(RelationGetDescr(view), i), "NULL"));
	relation_close(view, NoLock);
	view_publish(def, psprintf("SELECT %s WHERE %s", sql_join(columns, ", "), condition),
				 &(ViewRequest){0});
}

void
live_give_up_reading(Definition *def)
{
	OwnerContext context;

	definition_enter(&context, def);
	live_publish_placeholder(
		def, psprintf("matview_ch.unbroken('%u')", definition_part(def, PART_INBOX)));
	definition_drop_part(def, PART_HELPER);
	owner_leave(&context);
}

void
live_index_keys(const Definition *def)
{
	bool has_totals = !definition_is_sliced(def) || OidIsValid(definition_part(def, PART_SLICES));
	Rollup *rollup = has_totals ? rollup_open(def->relid) : NULL;

	if (has_totals && rollup->block != NULL && rollup->nkeys > 0 && !OidIsValid(rollup->index))
		sql_run("CREATE UNIQUE INDEX ON %s (%s) NULLS NOT DISTINCT",
				sql_relation_name(rollup->rows),
				stored_column_list(rollup->columns, rollup->nkeys, NULL));
}

void
live_set_ttl(Definition *def, const char *text)
{
	Node *ttl = view_option_is_set(text) ? expression_parse(def, PART_TTL, text) : NULL;
	Node *old = expression_load(def, PART_TTL);
	Rollup *rollup;
	Bucket *bucket;

	if (contain_volatile_functions(ttl))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("ttl must not use a volatile function"),
				errhint("Write something like day + interval '90 days'."));
	expression_store(def, PART_TTL, ttl);
	if (ttl != NULL)
		definition_set_option(def, OPTION_HAS_EXPIRED, "on");
	if (!OidIsValid(def->source))
	{
		definition_store(def);
		return;
	}
	live_regenerate(def);
	rollup = rollup_open(def->relid);

	/* Groups that had expired may be wanted again, and would have only their late rows. */
	if (old != NULL && !equal(old, ttl) && !rollup->holds_history)
		stale_mark_view(def);

	/* An index on a measure would keep merged rows from being updated in place. */
	bucket = ttl ? bucket_analyze(published_to_stored(def, ttl, "ttl")) : NULL;
	if (bucket != NULL && bucket->column->varattno <= rollup->nkeys &&
		!engine_has_index(rollup->rows, list_make1(bucket->column)))
		sql_run("CREATE INDEX ON %s (%s)", sql_relation_name(rollup->rows),
				get_attname(rollup->rows, bucket->column->varattno, false));
}

Oid
live_map_index(const Definition *def, IndexStmt *index)
{
	Oid rows = definition_part(def, PART_ROWS);

	foreach_ptr (IndexElem, element, index->indexParams)
	{
		ColumnRef *column = makeNode(ColumnRef);

		column->fields = list_make1(makeString(element->name));
		column->location = -1;
		element->expr = element->name ? (Node *) column : element->expr;
		element->name = NULL;
	}
	*index = *transformIndexStmt(def->relid, index, NULL);

	/* DefineIndex() takes an expression that is only a column for that column. */
	foreach_ptr (IndexElem, element, index->indexParams)
		element->expr = published_to_stored(def, element->expr, "index");
	return rows;
}
