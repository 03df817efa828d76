/*
 * migrant.c
 *    Finding the rows that have moved into or out of a refresh's scope.
 *
 * Replacing only what is in scope would double such a row, or lose it.  With a
 * key it is simply looked up on the other side.  Without one, a stored row that
 * the source no longer has may be history, and a new row like it no version of
 * it.  So a move takes the evidence that an UPDATE wrote the source row, and can be
 * followed only by a view that has no history to mistake for it.
 *
 * In SQL text the target's rows are "t".
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/relation.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "storage/bufmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "definition/tree.h"
#include "refreshable/migrant.h"
#include "refreshable/write.h"
#include "target/assign.h"
#include "target/layout.h"
#include "target/narrow.h"
#include "target/scope.h"

/*
 * ALTER TABLE leaves no sign of an UPDATE on the rows that it rewrites.  It writes them just
 * before it gives the table their file, where a load comes after CREATE TABLE or TRUNCATE.
 */
static bool
was_rewritten(Relation rel, HeapTupleHeader row)
{
	HeapTuple class = SearchSysCache1(RELOID, ObjectIdGetDatum(RelationGetRelid(rel)));
	bool rewritten =
		rel->rd_rel->relfilenode != RelationGetRelid(rel) &&
		HeapTupleHeaderGetRawXmin(row) == HeapTupleHeaderGetRawXmin(class->t_data) &&
		HeapTupleHeaderGetRawCommandId(row) <= HeapTupleHeaderGetRawCommandId(class->t_data);

	ReleaseSysCache(class);
	return rewritten;
}

bool
migrant_was_updated(Oid relid, ItemPointer address)
{
	Relation rel;
	HeapTupleData row = {.t_self = *address};
	bool updated = false;
	Buffer buffer;

	/* An inheritance child is read with the privileges on its root. */
	if (pg_class_aclcheck(relid, GetUserId(), ACL_SELECT) != ACLCHECK_OK &&
		pg_class_aclcheck(tree_root(relid), GetUserId(), ACL_SELECT) != ACLCHECK_OK)
		return false;

	rel = relation_open(relid, AccessShareLock);
	if (rel->rd_tableam == GetHeapamTableAmRoutine() && !RELATION_IS_OTHER_TEMP(rel) &&
		ItemPointerIsValid(address) &&
		ItemPointerGetBlockNumber(address) < RelationGetNumberOfBlocks(rel) &&
		heap_fetch(rel, SnapshotAny, &row, &buffer, false))
	{
		updated = (row.t_data->t_infomask & HEAP_UPDATED) != 0 || was_rewritten(rel, row.t_data);
		ReleaseBuffer(buffer);
	}
	relation_close(rel, NoLock);
	return updated;
}

static Node *
outside(Node *scope)
{
	BooleanTest *test = makeNode(BooleanTest);

	test->arg = (Expr *) copyObject(scope);
	test->booltesttype = IS_NOT_TRUE;
	return (Node *) test;
}

/* With every name qualified, or our WITH queries would hide the user's tables. */
static char *
text_of(const RefreshJob *job, Node *node)
{
	OwnerContext context;
	char *text;

	owner_enter(&context, GetUserId(), list_make1(owner_empty_search_path()));
	text = IsA(node, Query) ? sql_query_text((Query *) node)
							: sql_expression_text(node, RelationGetRelid(job->target), "t");
	owner_leave(&context);
	return text;
}

/* Without the columns that take defaults, which may use up a sequence's numbers. */
static char *
result_sql(const RefreshJob *job, Query *query, Node *condition)
{
	List *given = layout_target_columns(job->def, job->query);
	Query *rows = target_row_query(copyObject(query), job->target, given);
	List *columns = NIL;
	ListCell *cell;

	scope_filter(rows, copyObject(condition));
	narrow_scans(rows);
	foreach (cell, given)
		columns = lappend(columns, list_nth(rows->targetList, lfirst_int(cell) - 1));
	rows->targetList = columns;
	return text_of(job, (Node *) rows);
}

/* Those of the target's rows, as a FROM list with a WHERE clause. */
static char *
stored_sql(const RefreshJob *job, Node *condition)
{
	return psprintf("%s AS t WHERE (%s)", sql_relation_name(RelationGetRelid(job->target)),
					text_of(job, condition));
}

/* As text, since a column may be NULL or lack an equality. */
static char *
row_text(const RefreshJob *job, List *columns)
{
	return psprintf("ROW(%s)::pg_catalog.text",
					target_column_list(RelationGetRelid(job->target), columns));
}

/*
 * Runs a query that knows rows by `key`, and can read which of them the scope has "gained"
 * and "lost".  Returns the two values of its one row.
 */
static List *
search(const RefreshJob *job, const char *key, const char *query)
{
	char *sql =
		psprintf("WITH old AS (SELECT %1$s FROM %2$s AND (tableoid, ctid) IN (TABLE old_rows)), "
				 "gained AS (SELECT %1$s FROM new_rows EXCEPT ALL TABLE old), "
				 "lost AS (TABLE old EXCEPT ALL SELECT %1$s FROM new_rows) %3$s",
				 key, stored_sql(job, job->scope), query);

	if (SPI_execute(sql, true, 0) != SPI_OK_SELECT)
		elog(ERROR, "could not look for rows that have crossed the scope");
	return list_make2(SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1),
					  SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 2));
}

/* Arrays make NULLs equal.  An index finds a key by its first column. */
static char *
search_by_key(const RefreshJob *job)
{
	Oid relid = RelationGetRelid(job->target);
	List *columns = job->key->columns;
	char *lead =
		job->key->may_be_null || type_is_array_domain(get_atttype(relid, linitial_int(columns)))
			? "true"
			: target_column_list(relid, list_make1_int(linitial_int(columns)));
	char *text = row_text(job, columns);
	char *key = lead;
	List *found;

	foreach_int (column, columns)
		key = psprintf("%s, ARRAY[%s]", key, target_column_list(relid, list_make1_int(column)));
	found = search(job, key,
				   psprintf("SELECT pg_catalog.array_agg(lead), pg_catalog.array_agg(text) FROM ("
							"SELECT %1$s, %2$s FROM %4$s AND (%3$s) IN (TABLE gained) UNION ALL "
							"SELECT %1$s, %2$s FROM (%5$s) AS t WHERE EXISTS (TABLE lost) "
							"AND (%3$s) IN (TABLE lost)) AS t (lead, text)",
							lead, text, key, stored_sql(job, outside(job->scope)),
							result_sql(job, job->query, outside(job->scope))));
	return linitial(found) ? psprintf("%s = ANY (%s) AND %s = ANY (%s)", lead,
									  quote_literal_cstr(linitial(found)), text,
									  quote_literal_cstr(lsecond(found)))
						   : NULL;
}

/* Could a change inside go with one outside?  Not with one in place, unless they look alike. */
static char *
crosses_sql(const char *inside, const char *outside, const char *opposite)
{
	return psprintf("EXISTS (TABLE %1$s) AND EXISTS ("
					"(SELECT place FROM %2$s EXCEPT ALL SELECT place FROM %3$s) UNION ALL "
					"(SELECT looks FROM %2$s INTERSECT SELECT looks FROM %1$s))",
					inside, outside, opposite);
}

/*
 * A row may have moved if an updated one has appeared on one side, and any has gone from the
 * other.  All rows are then recomputed, provided that each which is "gone" from outside has
 * turned up as an updated one.  After inserts alone, nothing outside is read.
 *
 * Any row of a restored source may have been updated, which is too little to give up history on.
 */
static char *
search_by_looks(const RefreshJob *job)
{
	Node *others = outside(job->scope);
	Query *updated = job->restores ? job->query : job->key->updated;
	char *key = psprintf("%s AS place, %s AS looks", row_text(job, job->key->moving),
						 row_text(job, job->key->columns));
	List *found = search(
		job, key,
		psprintf(", stored AS (SELECT %1$s FROM %2$s), fresh AS (SELECT %1$s FROM (%3$s) AS t), "
				 "gone AS (TABLE stored EXCEPT ALL TABLE fresh), "
				 "came AS (TABLE gained INTERSECT ALL SELECT %1$s FROM (%4$s) AS t), "
				 "went AS ((TABLE fresh EXCEPT ALL TABLE stored) "
				 "INTERSECT ALL SELECT %1$s FROM (%5$s) AS t) "
				 "SELECT moved, moved AND EXISTS (SELECT looks FROM gone EXCEPT ALL "
				 "(SELECT looks FROM came UNION ALL SELECT looks FROM went)) "
				 "FROM (SELECT %6$s OR %7$s OFFSET 0) AS t (moved)",
				 key, stored_sql(job, others), result_sql(job, job->query, others),
				 result_sql(job, updated, job->scope), result_sql(job, updated, others),
				 crosses_sql("came", "gone", "went"), crosses_sql("lost", "went", "gone")));

	if (strcmp(job->restores ? linitial(found) : lsecond(found), "t") == 0)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("could not tell which rows have moved across the scope of view \"%s\"",
				   job->def->name),
			job->restores
				? errdetail(
					  "Rows have appeared on one side of it while others have gone from the other.  The view has no key, and its dump did not show which were updated.")
				: errdetail("Updated rows have appeared on one side of it while others have gone "
							"from the other, and the view has no key to match them by."),
			errhint("Select a unique key of the source, or refresh with a scope that covers "
					"both sides.  If no row has moved, call matview_ch.accept_view()."));
	return strcmp(linitial(found), "t") == 0 ? "true" : NULL;
}

Node *
migrant_condition(const RefreshJob *job, Tuplestorestate *added, Tuplestorestate *removed)
{
	MemoryContext caller = CurrentMemoryContext;
	char *moved;

	SPI_connect();
	write_offer(job->target, added, removed);
	moved = job->key->updated == NULL ? search_by_key(job) : search_by_looks(job);
	moved = moved ? MemoryContextStrdup(caller, moved) : NULL;
	SPI_finish();
	return moved ? make_and_qual(
					   sql_parse_expression(moved, RelationGetRelid(job->target), BOOLOID, "scope"),
					   outside(job->scope))
				 : NULL;
}
