/*
 * migrant.c
 *    Finding the rows that have moved into or out of a refresh's scope.
 *
 * Replacing only what is in scope would double such a row, or lose it.  But a
 * stored row that the source no longer has may be history, and a new row with
 * the same key no version of it.  So unless the result can have only one row
 * with that key, a move takes the evidence that an UPDATE wrote the source row.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/relation.h"
#include "access/sysattr.h"
#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "parser/parse_clause.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteManip.h"
#include "storage/bufmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/sql.h"
#include "catalog/tree.h"
#include "plan/target.h"
#include "refresh/layout.h"
#include "refresh/migrant.h"
#include "refresh/narrow.h"
#include "refresh/scope.h"
#include "refresh/write.h"

/* Columns go by the target's numbers, and in SQL text its rows are "t". */
typedef struct Search
{
	const RefreshJob *job;
	Tuplestorestate *added;
	Tuplestorestate *removed;
	Query *query;
	List *given;  /* for each of the query's columns */
	List *steady; /* those that the scope does not use */
	List *key;	  /* those that say which row it is */
	bool is_unique;
	Query *updated; /* the query over the source's updated rows; NULL if we need no evidence */
} Search;

bool
migrant_was_updated(Oid relid, ItemPointer address)
{
	Relation rel;
	HeapTupleData row = {.t_self = *address};
	bool updated = false;
	Buffer buffer;

	/* A partition is read with the privileges on its root. */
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

/* Those of `columns` that make up a unique index.  They stand for the table's `attnums`. */
static List *
unique_key(Relation table, List *attnums, List *columns)
{
	ListCell *cell;

	foreach (cell, RelationGetIndexList(table))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);
		Form_pg_index form = index->rd_index;
		bool usable = form->indisunique && form->indisvalid && !form->indisexclusion &&
					  RelationGetIndexPredicate(index) == NIL;
		List *key = NIL;

		for (int i = 0; usable && i < form->indnkeyatts; i++)
		{
			ListCell *attnum;
			ListCell *column;

			forboth (attnum, attnums, column, columns)
				if (lfirst_int(attnum) == form->indkey.values[i] && list_length(key) == i)
					key = lappend_int(key, lfirst_int(column));
			usable = list_length(key) > i;
		}
		index_close(index, NoLock);
		if (usable)
			return key;
	}
	return NIL;
}

static List *
distinct_key(const Search *search)
{
	List *key = NIL;
	ListCell *column;
	ListCell *attnum;

	forboth (column, search->query->targetList, attnum, search->given)
		if (list_member_int(search->steady, lfirst_int(attnum)) &&
			targetIsInSortList(lfirst(column), InvalidOid, search->query->distinctClause))
			key = lappend_int(key, lfirst_int(attnum));
	return list_length(key) == list_length(search->query->distinctClause) ? key : NIL;
}

/* The range table entry that the scope's columns come from, if it is one table. */
static int
moving_table(const Search *search)
{
	Relids tables = NULL;
	int varno;
	ListCell *column;
	ListCell *attnum;

	forboth (column, search->query->targetList, attnum, search->given)
		if (!list_member_int(search->steady, lfirst_int(attnum)))
			tables = bms_join(tables, pull_varnos(NULL, lfirst(column)));
	return bms_get_singleton_member(tables, &varno) &&
				   rt_fetch(varno, search->query->rtable)->rtekind == RTE_RELATION
			   ? varno
			   : 0;
}

/* A key of that table which the query shows.  Failing that, all that comes from its tables. */
static void
choose_source_key(Search *search, int varno)
{
	Relation table = relation_open(rt_fetch(varno, search->query->rtable)->relid, NoLock);
	List *attnums = NIL;
	List *columns = NIL;
	List *all = NIL;
	ListCell *column;
	ListCell *attnum;

	forboth (column, search->query->targetList, attnum, search->given)
	{
		Var *var = (Var *) lfirst_node(TargetEntry, column)->expr;

		if (!list_member_int(search->steady, lfirst_int(attnum)) ||
			!contain_vars_of_level((Node *) var, 0))
			continue;
		all = lappend_int(all, lfirst_int(attnum));
		if (IsA(var, Var) && var->varno == varno && var->varattno > 0)
		{
			attnums = lappend_int(attnums, var->varattno);
			columns = lappend_int(columns, lfirst_int(attnum));
		}
	}
	search->key = unique_key(table, attnums, columns);
	search->is_unique = search->key != NIL;
	if (!search->is_unique)
		search->key = all;
	relation_close(table, NoLock);
}

static Query *
over_updated_rows(Query *query, int varno)
{
	Oid function = sql_own_function("was_updated", 2, (Oid[]){OIDOID, TIDOID});
	RangeTblEntry *table = rt_fetch(varno, query->rtable);
	List *address =
		list_make2(makeVar(varno, TableOidAttributeNumber, OIDOID, -1, InvalidOid, 0),
				   makeVar(varno, SelfItemPointerAttributeNumber, TIDOID, -1, InvalidOid, 0));

	/* Privileges on some columns do not extend to the system's. */
	if (!OidIsValid(function) || table->relkind == RELKIND_VIEW ||
		table->relkind == RELKIND_FOREIGN_TABLE ||
		pg_class_aclcheck(table->relid, GetUserId(), ACL_SELECT) != ACLCHECK_OK)
		return NULL;
	query = copyObject(query);
	query->jointree->quals = make_and_qual(
		query->jointree->quals, (Node *) makeFuncExpr(function, BOOLOID, address, InvalidOid,
													  InvalidOid, COERCE_EXPLICIT_CALL));
	return query;
}

/* False if the rows have no identity apart from the scope's columns, as groups by them do not. */
static bool
choose_key(Search *search)
{
	Query *query = search->query;
	int varno;

	search->key = unique_key(search->job->target, search->steady, search->steady);
	if (search->key == NIL && query->hasDistinctOn)
		search->key = distinct_key(search);
	search->is_unique = search->key != NIL;
	if (search->is_unique)
		return true;

	/* The evidence takes another run of the query, which must give the same rows. */
	if ((varno = moving_table(search)) == 0 || query->limitCount != NULL || query->hasWindowFuncs ||
		contain_volatile_functions((Node *) query))
		return false;
	choose_source_key(search, varno);
	if (!search->is_unique && (query->groupClause != NIL || query->distinctClause != NIL))
		return false;
	search->updated = over_updated_rows(query, varno);
	return search->updated != NULL;
}

/* The key as one value.  Its columns may be NULL, or have no equality operator. */
static char *
key_text_sql(const Search *search)
{
	return psprintf("ROW(%s)::pg_catalog.text",
					target_column_list(RelationGetRelid(search->job->target), search->key));
}

/* What an index can find a key by, since it cannot by that text. */
static char *
key_lead_sql(const Search *search)
{
	Oid target = RelationGetRelid(search->job->target);

	if (!search->is_unique || type_is_array_domain(get_atttype(target, linitial_int(search->key))))
		return "true";
	return target_column_list(target, list_make1_int(linitial_int(search->key)));
}

/* Without the columns that take defaults, which may use up a sequence's numbers. */
static char *
result_sql(const Search *search, Query *query, Node *condition)
{
	Query *rows = target_row_query(copyObject(query), search->job->target, search->given);
	List *columns = NIL;
	ListCell *cell;

	scope_filter(rows, copyObject(condition));
	narrow_scans(rows);
	foreach (cell, search->given)
		columns = lappend(columns, list_nth(rows->targetList, lfirst_int(cell) - 1));
	rows->targetList = columns;
	return sql_query_text(rows);
}

/* A condition for the keys that `select` gives as (lead, text); NULL if it gives none. */
static Node *
having_keys(const Search *search, const char *select)
{
	MemoryContext caller = CurrentMemoryContext;
	char *condition = NULL;
	char *leads;

	SPI_connect();
	write_offer(search->job->target, search->added, search->removed);
	if (SPI_execute(
			psprintf("SELECT pg_catalog.array_agg(DISTINCT lead), pg_catalog.array_agg(key) "
					 "FROM (%s) AS keys (lead, key)",
					 select),
			true, 0) != SPI_OK_SELECT)
		elog(ERROR, "could not look for rows that have crossed the scope");
	if ((leads = SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 1)) != NULL)
		condition = MemoryContextStrdup(
			caller, psprintf("%s = ANY (%s) AND %s = ANY (%s)", key_lead_sql(search),
							 quote_literal_cstr(leads), key_text_sql(search),
							 quote_literal_cstr(
								 SPI_getvalue(SPI_tuptable->vals[0], SPI_tuptable->tupdesc, 2))));
	SPI_finish();
	return condition ? sql_parse_expression(condition, RelationGetRelid(search->job->target),
											BOOLOID, "scope")
					 : NULL;
}

static Node *
outside(Node *scope)
{
	BooleanTest *test = makeNode(BooleanTest);

	test->arg = (Expr *) copyObject(scope);
	test->booltesttype = IS_NOT_TRUE;
	return (Node *) test;
}

/*
 * The keys that have entered the scope or left it, and may have done so by moving.
 * Most refreshes find that none has left, and then read nothing outside the scope.
 */
static Node *
find_candidates(const Search *search, const char *key, const char *target, const char *scope)
{
	char *entering = search->updated
						 ? result_sql(search, search->updated, search->job->scope)
						 : psprintf("SELECT * FROM %s AS t WHERE (%s) IS NOT TRUE", target, scope);
	char *leaving = result_sql(search, search->updated ? search->updated : search->query,
							   outside(search->job->scope));

	return having_keys(
		search,
		psprintf(
			"WITH added AS (SELECT %1$s FROM new_rows), "
			"removed AS (SELECT %1$s FROM %2$s AS t "
			"WHERE %3$s AND (tableoid, ctid) IN (TABLE old_rows)), "
			"entered AS (TABLE added EXCEPT ALL TABLE removed), "
			"gone AS (TABLE removed EXCEPT ALL TABLE added) "
			"SELECT %1$s FROM (%4$s) AS t "
			"WHERE EXISTS (TABLE entered) AND (%1$s) IN (TABLE entered) UNION "
			"SELECT %1$s FROM (%5$s) AS t WHERE EXISTS (TABLE gone) AND (%1$s) IN (TABLE gone)",
			key, target, scope, entering, leaving));
}

/* A move changes how many rows with the key are outside, and not how many there are in all. */
static Node *
confirm(const Search *search, Node *candidates, const char *key, const char *target,
		const char *scope)
{
	return having_keys(
		search,
		psprintf("SELECT lead, key FROM (SELECT %1$s, 1, %3$s FROM (%4$s) AS t UNION ALL "
				 "SELECT %1$s, -1, %3$s FROM %2$s AS t WHERE %5$s) AS t (lead, key, n, inside) "
				 "GROUP BY 1, 2 HAVING pg_catalog.sum(n) = 0 "
				 "AND pg_catalog.sum(n) FILTER (WHERE inside) <> 0",
				 key, target, scope, result_sql(search, search->query, candidates),
				 sql_expression_text(candidates, RelationGetRelid(search->job->target), "t")));
}

Node *
migrant_condition(const RefreshJob *job, Tuplestorestate *added, Tuplestorestate *removed)
{
	Oid relid = RelationGetRelid(job->target);
	Search search = {job, added, removed, copyObject(job->query),
					 layout_target_columns(job->def, job->query)};
	char *target = sql_relation_name(relid);
	char *scope = sql_expression_text(job->scope, relid, "t");
	List *moving = NIL;
	char *key;
	Node *found;
	ListCell *cell;

	compat_flatten_group_exprs(search.query);
	search.query->targetList =
		(List *) flatten_join_alias_vars(NULL, search.query, (Node *) search.query->targetList);
	foreach (cell, pull_vars_of_level(job->scope, 0))
		moving = lappend_int(moving, lfirst_node(Var, cell)->varattno);
	search.steady = list_difference_int(search.given, moving);
	if (moving == NIL || !choose_key(&search))
		return NULL;

	key = psprintf("%s, %s", key_lead_sql(&search), key_text_sql(&search));
	found = find_candidates(&search, key, target, scope);
	if (found != NULL && search.updated != NULL)
		found = confirm(&search, found, key, target, scope);
	return found ? make_and_qual(found, outside(job->scope)) : NULL;
}
