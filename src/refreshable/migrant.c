/*
 * migrant.c
 *    Finding the rows that have moved into or out of a refresh's scope.
 *
 * Replacing only what is in scope would double such a row, or lose it.  With a
 * key it is simply looked up on the other side.  Without one, a stored row that
 * the source no longer has may be history, and a new row like it no version of
 * it, so a move takes the evidence that an UPDATE wrote the source row.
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

#include "base/compat.h"
#include "base/sql.h"
#include "definition/tree.h"
#include "refreshable/migrant.h"
#include "refreshable/write.h"
#include "target/layout.h"
#include "target/match.h"
#include "target/narrow.h"
#include "target/scope.h"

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
		updated = (row.t_data->t_infomask & HEAP_UPDATED) != 0;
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

/* For each key whose number of rows differs between two FROM lists, by how much. */
static char *
balance_sql(const char *key, const char *after, const char *before)
{
	return psprintf("SELECT lead, key, pg_catalog.sum(n) AS n "
					"FROM (SELECT %1$s, 1 FROM %2$s UNION ALL SELECT %1$s, -1 FROM %3$s) "
					"AS t (lead, key, n) GROUP BY 1, 2 HAVING pg_catalog.sum(n) <> 0",
					key, after, before);
}

/*
 * This and the next follow a WITH query "change", the balance in scope.  They
 * give the leads and texts of the keys that moved, and whether others may have.
 */
static char *
search_by_key(const RefreshJob *job, const char *key, const char *stored_outside)
{
	return psprintf(
		"SELECT pg_catalog.array_agg(lead), pg_catalog.array_agg(key), false FROM ("
		"SELECT %1$s FROM %2$s AND (%1$s) IN (SELECT lead, key FROM change WHERE n > 0) UNION "
		"SELECT %1$s FROM (%3$s) AS t WHERE EXISTS (SELECT FROM change WHERE n < 0) "
		"AND (%1$s) IN (SELECT lead, key FROM change WHERE n < 0)) AS t (lead, key)",
		key, stored_outside, result_sql(job, job->query, outside(job->scope)));
}

/* A balance, with no more gained than there are updated rows.  What an INSERT added is new. */
static char *
without_inserts_sql(const char *balance, const char *updated)
{
	return psprintf("SELECT key, LEAST(n, COALESCE(most, 0)) AS n FROM (%s) AS t LEFT JOIN "
					"(SELECT key, pg_catalog.count(*) AS most FROM %s GROUP BY 1) AS u USING (key) "
					"WHERE (n < 0 OR most > 0)",
					balance, updated);
}

/*
 * "i" and "o" are the balances inside and outside.  A key has moved if one side
 * has gained as many rows as the other has lost.  If the scope has still gained or
 * lost, and some key outside has done the opposite, a row may have moved and
 * changed.  After inserts alone, nothing outside is read.
 */
static char *
search_by_looks(const RefreshJob *job, const char *key, const char *stored_outside)
{
	Node *others = outside(job->scope);
	char *fresh_outside = psprintf("(%s) AS t", result_sql(job, job->query, others));

	return psprintf(
		", updated_inside (lead, key) AS (SELECT %1$s FROM (%2$s) AS t), "
		"updated_outside (lead, key) AS (SELECT %1$s FROM (%3$s) AS t), "
		"i AS (%4$s), o AS (%5$s AND (SELECT CASE WHEN pg_catalog.max(n) > 0 THEN true "
		"WHEN pg_catalog.max(n) < 0 THEN EXISTS (TABLE updated_outside) END FROM i)), "
		"rest AS (SELECT i.n AS i, o.n AS o FROM i FULL JOIN o USING (key) "
		"WHERE i.n IS DISTINCT FROM -o.n) "
		"SELECT '{t}', pg_catalog.array_agg(key), "
		"EXISTS (SELECT FROM rest WHERE o * (SELECT pg_catalog.sum(i) FROM rest) < 0) "
		"FROM i JOIN o USING (key) WHERE i.n = -o.n",
		key, result_sql(job, job->key->updated, job->scope),
		result_sql(job, job->key->updated, others),
		without_inserts_sql("TABLE change", "updated_inside"),
		without_inserts_sql(balance_sql(key, fresh_outside, stored_outside), "updated_outside"));
}

static char *
found(int column)
{
	return SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, column);
}

Node *
migrant_condition(const RefreshJob *job, Tuplestorestate *added, Tuplestorestate *removed)
{
	MemoryContext caller = CurrentMemoryContext;
	Oid relid = RelationGetRelid(job->target);
	List *columns = job->key->columns;
	bool is_true_key = job->key->updated == NULL;

	/* As text, since a column may be NULL or lack an equality.  An index finds it by its lead. */
	char *text = psprintf("ROW(%s)::pg_catalog.text", target_column_list(relid, columns));
	char *lead = is_true_key && !type_is_array_domain(get_atttype(relid, linitial_int(columns)))
					 ? target_column_list(relid, list_make1_int(linitial_int(columns)))
					 : "true";
	char *key = psprintf("%s, %s", lead, text);
	char *stored =
		psprintf("%s AS t WHERE (%s)", sql_relation_name(relid), text_of(job, job->scope));
	char *search =
		psprintf("WITH change AS (%s) %s",
				 balance_sql(key, "new_rows",
							 psprintf("%s AND (tableoid, ctid) IN (TABLE old_rows)", stored)),
				 (is_true_key ? search_by_key
							  : search_by_looks)(job, key, psprintf("%s IS NOT TRUE", stored)));
	char *moved = NULL;

	SPI_connect();
	write_offer(job->target, added, removed);
	if (SPI_execute(search, true, 0) != SPI_OK_SELECT)
		elog(ERROR, "could not look for rows that have crossed the scope");
	if (found(3) != NULL && found(3)[0] == 't')
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("could not tell which rows have moved across the scope of view \"%s\"",
					   job->def->name),
				errdetail("Updated rows have appeared on one side of it while others have gone "
						  "from the other, and the view has no key to match them by."),
				errhint("Select a unique key of the source, or refresh with a scope that covers "
						"both sides."));
	if (found(2) != NULL)
		moved = MemoryContextStrdup(caller, psprintf("%s = ANY (%s) AND %s = ANY (%s)", lead,
													 quote_literal_cstr(found(1)), text,
													 quote_literal_cstr(found(2))));
	SPI_finish();
	return moved ? make_and_qual(sql_parse_expression(moved, relid, BOOLOID, "scope"),
								 outside(job->scope))
				 : NULL;
}
