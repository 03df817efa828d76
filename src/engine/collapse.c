/*
 * collapse.c
 *    Merging the rows of some keys in place.
 *
 * We find each key's rows through the index, lock them without waiting, and then
 * update one and delete the rest.  Any subset of a key's rows may be merged, so
 * a step can stop in the middle of a key.  The survivor is updated, not inserted
 * anew, so that a user's DELETE which overlaps the merge follows it.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"
#include "utils/typcache.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "definition/cause.h"
#include "engine/step.h"

#define FETCH_ROWS 1000

/* The rows of one key in one partition. */
typedef struct KeyRows
{
	int key;
	Oid relid;
	int first; /* in Search.addresses */
	int count;
	bool starts_with_zero_row;
} KeyRows;

typedef struct Search
{
	List *groups;
	ItemPointer addresses;
	int naddresses;
	int capacity;
	int64 doomed; /* rows that merging these groups removes, at least */
} Search;

/* "=" and "IS NULL" can each use the index, but nothing that covers both can. */
static char *
key_condition(const Engine *engine, uint32 nulls)
{
	StringInfoData condition;
	ListCell *cell;

	initStringInfo(&condition);
	appendStringInfoString(&condition, "true");
	foreach (cell, engine->keys)
	{
		int number = foreach_current_index(cell);
		Oid type = exprType(lfirst(cell));
		char *key = psprintf("(%s)", sql_expression_text(lfirst(cell), engine->relid, "t"));

		appendStringInfoString(&condition, " AND ");
		if (nulls & (1U << number))
			appendStringInfo(&condition, "%s IS NOT DISTINCT FROM NULL", key);
		else
			generate_operator_clause(&condition, key, type,
									 lookup_type_cache(type, TYPECACHE_EQ_OPR)->eq_opr,
									 psprintf("k.key%d", number + 1), type);
	}
	return condition.data;
}

/* OFFSET 0 fixes the plan: key after key, and within a key, partition after partition. */
static Portal
open_search(const Definition *def, const Engine *engine, const InboxKey *keys, int count)
{
	char *sql = psprintf(
		"SELECT e.number, r.* FROM pg_catalog.unnest($1) WITH ORDINALITY AS e (address, number), "
		"LATERAL (SELECT * FROM %s AS i WHERE i.ctid OPERATOR(pg_catalog.=) e.address OFFSET 0) AS k, "
		"LATERAL (SELECT t.tableoid, t.ctid, NOT (%s) FROM %s AS t WHERE %s OFFSET 0) AS r",
		definition_part_sql(def, PART_INBOX), engine_nonzero_sql(engine, false),
		engine_table_sql(engine), key_condition(engine, keys[0].nulls));
	List *by_index = list_make2(makeDefElem("enable_seqscan", (Node *) makeString("off"), -1),
								makeDefElem("enable_memoize", (Node *) makeString("off"), -1));
	Datum *entries = palloc(count * sizeof(Datum));
	OwnerContext context;
	Portal portal;
	Datum array;

	for (int i = 0; i < count; i++)
		entries[i] = PointerGetDatum(&keys[i].entry);
	array = PointerGetDatum(
		construct_array(entries, count, TIDOID, sizeof(ItemPointerData), false, TYPALIGN_SHORT));

	/* Statistics from when the table had few keys would have it scanned once for each. */
	owner_enter(&context, def->owner, engine->keys != NIL ? by_index : NIL);
	portal = SPI_cursor_open(NULL, engine_step_prepare(sql, 1), &array, NULL, true);
	owner_leave(&context);
	return portal;
}

/* Adds a fetched row to the search, unless that would go over the budget. */
static bool
add_row(Search *search, uint64 row, int64 budget)
{
	int key = DatumGetInt64(engine_step_value(row, 1)) - 1;
	Oid relid = DatumGetObjectId(engine_step_value(row, 2));
	KeyRows *group = search->groups != NIL ? llast(search->groups) : NULL;
	bool continues = group != NULL && group->key == key && group->relid == relid;
	bool is_zero = DatumGetBool(engine_step_value(row, 4));

	/* All rows but one of a group go, and so does a lone row of zeros. */
	if (continues ? group->count > 1 || !group->starts_with_zero_row : is_zero)
	{
		if (search->doomed == budget)
			return false;
		search->doomed++;
	}
	if (!continues)
	{
		group = palloc(sizeof(KeyRows));
		*group = (KeyRows){key, relid, search->naddresses, 0, is_zero};
		search->groups = lappend(search->groups, group);
	}
	if (search->naddresses == search->capacity)
	{
		search->capacity *= 2;
		search->addresses = repalloc(search->addresses, search->capacity * sizeof(ItemPointerData));
	}
	search->addresses[search->naddresses++] =
		*(ItemPointer) DatumGetPointer(engine_step_value(row, 3));
	group->count++;
	return true;
}

/* Returns how many of the keys it found all of the rows of. */
static int
search_rows(Search *search, Portal portal, int count, int64 budget)
{
	uint64 fetched;

	do
	{
		SPI_cursor_fetch(portal, true, FETCH_ROWS);
		fetched = SPI_processed;
		for (uint64 row = 0; row < fetched; row++)
			if (!add_row(search, row, budget))
				return DatumGetInt64(engine_step_value(row, 1)) - 1;
		SPI_freetuptable(SPI_tuptable);
	} while (fetched == FETCH_ROWS);
	return count;
}

/* False if a row has changed since the snapshot, or is locked. */
static bool
lock_group(const Search *search, const KeyRows *group, Relation rel, TupleTableSlot *slot)
{
	TM_FailureData failure;

	for (int i = 0; i < group->count; i++)
		if (table_tuple_lock(rel, &search->addresses[group->first + i], GetActiveSnapshot(), slot,
							 GetCurrentCommandId(true), LockTupleExclusive, LockWaitSkip, 0,
							 &failure) != TM_Ok)
			return false;
	return true;
}

/* Returns a RowSet for each partition that has something to merge. */
static List *
lock_groups(const Engine *engine, const Search *search, InboxKey *keys)
{
	List *sets = NIL;

	foreach_ptr (KeyRows, group, search->groups)
	{
		Relation rel;
		TupleTableSlot *slot;

		if (group->count == 1 && !group->starts_with_zero_row && !engine->changes_lone_rows)
			continue;
		rel = table_open(group->relid, RowExclusiveLock);
		slot = table_slot_create(rel, NULL);
		if (lock_group(search, group, rel, slot))
		{
			RowSet *set = engine_row_set(&sets, group->relid);

			for (int i = 0; i < group->count; i++)
				engine_row_set_add(set, &search->addresses[group->first + i],
								   foreach_current_index(group));
		}
		else
		{
			keys[group->key].blocked = true;
			keys[group->key].merged = false;
		}
		ExecDropSingleTupleTableSlot(slot);
		table_close(rel, NoLock);
	}
	return sets;
}

/*
 * Its result is the number of survivors, how many of them hold their merged
 * values, and the number of rows deleted.
 */
static char *
merge_statement(const Engine *engine, const RowSet *set)
{
	char *in_set;
	char *table = engine_partition_sql(engine, set->relid, &in_set);
	List *order = lappend(engine_survivor_order(engine), "pg_catalog.age(t.xmin) DESC");
	List *values = list_make1(psprintf("(pg_catalog.array_agg(t.ctid ORDER BY %s))[1] AS survivor",
									   sql_join(order, ", ")));
	List *assignments = NIL;
	char *update = "SELECT FROM merged";
	char *merge;
	char *delete;

	for (int attnum = 1; attnum <= engine->desc->natts; attnum++)
	{
		char *value = engine_combined_sql(engine, attnum);

		if (value == NULL)
			continue;
		values = lappend(values, psprintf("%s AS value%d", value, attnum));
		assignments =
			lappend(assignments,
					psprintf("%s = merged.value%d",
							 quote_identifier(get_attname(engine->relid, attnum, false)), attnum));
	}
	if (assignments != NIL)
		update = psprintf("UPDATE %s AS t SET %s FROM merged "
						  "WHERE t.ctid OPERATOR(pg_catalog.=) merged.survivor AND %s RETURNING 1",
						  table, sql_join(assignments, ", "), in_set);
	merge = psprintf(
		"SELECT %s "
		"FROM ROWS FROM (pg_catalog.unnest($1), pg_catalog.unnest($2)) AS m (address, number) "
		"JOIN %s AS t ON t.ctid OPERATOR(pg_catalog.=) m.address AND %s GROUP BY m.number HAVING %s",
		sql_join(values, ", "), table, in_set, engine_nonzero_sql(engine, true));
	delete = psprintf(
		"DELETE FROM %s AS t "
		"USING (SELECT pg_catalog.unnest($1) EXCEPT SELECT survivor FROM merged) AS m (address) "
		"WHERE t.ctid OPERATOR(pg_catalog.=) m.address AND %s RETURNING 1",
		table, in_set);

	return psprintf(
		"WITH merged AS (%s), updated AS (%s), deleted AS (%s) "
		"SELECT (SELECT pg_catalog.count(*) FROM merged), "
		"(SELECT pg_catalog.count(*) FROM updated), (SELECT pg_catalog.count(*) FROM deleted)",
		merge, update, delete);
}

static int64
merge_rows(const Engine *engine, const RowSet *set)
{
	Datum arrays[] = {makeArrayResult(set->addresses, CurrentMemoryContext),
					  makeArrayResult(set->groups, CurrentMemoryContext)};
	int64 survivors;
	int64 deleted;

	engine_step_execute(engine_step_prepare(merge_statement(engine, set), 2), arrays);
	survivors = DatumGetInt64(engine_step_value(0, 1));
	deleted = DatumGetInt64(engine_step_value(0, 3));

	/* Half of a merge would change the totals. */
	if (DatumGetInt64(engine_step_value(0, 2)) != survivors ||
		survivors + deleted != set->addresses->nelems)
		ereport(ERROR, errcode(ERRCODE_TRIGGERED_ACTION_EXCEPTION),
				errmsg("a trigger on table \"%s\" skipped a row that was being merged",
					   get_rel_name(set->relid)));
	return deleted;
}

int64
engine_collapse(const Definition *def, const Engine *engine, InboxKey *keys, int count,
				int64 budget)
{
	Search search = {.addresses = palloc(FETCH_ROWS * sizeof(ItemPointerData)),
					 .capacity = FETCH_ROWS};
	Portal portal = open_search(def, engine, keys, count);
	int complete = search_rows(&search, portal, count, budget);
	int64 deleted = 0;

	SPI_cursor_close(portal);
	for (int i = 0; i < count; i++)
	{
		keys[i].merged = i < complete;
		keys[i].blocked = false;
	}

	cause_begin(engine->relid, CAUSE_MERGE);
	foreach_ptr (RowSet, set, lock_groups(engine, &search, keys))
		deleted += merge_rows(engine, set);
	cause_end();
	return deleted;
}
