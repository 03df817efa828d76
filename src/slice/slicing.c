/*
 * slicing.c
 *    A sliced view's storage and queries, as this backend has prepared them.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/tableam.h"
#include "catalog/pg_am.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "definition/triggers.h"
#include "overlay/key_scan.h"
#include "slice/harmless.h"
#include "slice/restrict.h"
#include "slice/slicing.h"
#include "split/splitter.h"
#include "split/timeless.h"
#include "totals/rollup.h"

/* About what planning a join takes, which a kept plan is spared. */
#define PLANNING_COST 100

/* Up to this share of the query's cost, a plan for these very keys would save little. */
#define GENERAL_PLAN_SHARE 0.1

/* Past this, a reader runs the query instead, since estimates err and summing is yet to come. */
#define RECOMPUTING_SHARE 0.6

typedef struct Sieve
{
	const KeySet *keys;
	int first;
	SliceVisitor visit;
	void *arg;
} Sieve;

void
slicing_require(const Slicing *slicing, bool condition)
{
	if (!condition)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the internal objects of live view \"%s\" have been altered or dropped",
					   slicing->def->name),
				errhint("Give it its query again with alter_view()."));
}

static TupleDesc
describe_table(const Slicing *slicing, Oid relid)
{
	Relation table;
	TupleDesc desc;

	slicing_require(slicing, get_rel_relkind(relid) == RELKIND_RELATION);
	cache_watch(slicing->entry, relid);
	table = table_open(relid, AccessShareLock);
	desc = CreateTupleDescCopy(RelationGetDescr(table));
	table_close(table, AccessShareLock);
	return desc;
}

static void
prepare_queries(Slicing *slicing, List *statements)
{
	slicing_require(slicing, statements != NIL);
	slicing->first_rows = linitial(statements);
	slicing->body = copyObject(slicing->first_rows);
	slicing->body->sortClause = NIL;
	slicing->body->limitCount = NULL;
	slicing->body->limitOption = LIMIT_OPTION_COUNT;
	slicing_require(slicing, list_length(slicing->body->targetList) == slicing->desc->natts);
	foreach_node (TargetEntry, entry, slicing->body->targetList)
		slicing_require(
			slicing, !entry->resjunk &&
						 exprType((Node *) entry->expr) ==
							 TupleDescAttr(slicing->desc, foreach_current_index(entry))->atttypid);

	slicing->inputs = input_read_all(statements, slicing->log_desc);
	slicing_require(slicing, list_length(slicing->inputs) == list_length(statements) - 1);
	foreach_ptr (Input, input, slicing->inputs)
	{
		slicing_require(slicing, input->leads_to_all ||
									 list_length(input->statement->targetList) == slicing->nkeys);
		for (int i = 0; i < slicing->nkeys && !input->leads_to_all; i++)
			slicing_require(
				slicing,
				harmless_carrier(exprType(
					(Node *) list_nth_node(TargetEntry, input->statement->targetList, i)->expr)) ==
					slicing->keys[i].type);
	}

	restrict_find_widths(trace_query(NULL, slicing->body, slicing->nkeys), slicing->widths);

	/* Whatever changes a trigger of any of a tree's tables sends an invalidation for its root. */
	foreach_oid (table, slicing->tables)
	{
		cache_watch(slicing->entry, table);
		slicing->blind |= triggers_inspect(table, NULL).missing;
	}
}

static void *
build_slicing(CacheEntry *entry, Oid relid)
{
	Slicing *slicing = palloc(sizeof(Slicing));
	Definition *def =
		get_rel_relkind(relid) == RELKIND_VIEW ? definition_find(relid) : definition_of_part(relid);
	TupleDesc rows;

	if (def == NULL || !definition_is_sliced(def))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("\"%s\" does not belong to a complete live view", get_rel_name(relid)),
				errhint("If a restore is under way, wait for its post-data section."));
	cache_watch(entry, def->relid);
	*slicing = (Slicing){entry,
						 def,
						 definition_tables(def),
						 definition_part(def, PART_ROWS),
						 NIL,
						 definition_part(def, PART_INBOX),
						 .sums_slices = OidIsValid(definition_part(def, PART_SLICES)),
						 .nkeys = pg_strtoint32(definition_option(def, OPTION_SLICE_KEYS))};
	slicing->slices = definition_part(def, slicing->sums_slices ? PART_SLICES : PART_ROWS);
	slicing->log_desc = describe_table(slicing, slicing->log);
	slicing->desc = describe_table(slicing, slicing->slices);

	slicing_require(slicing, input_fit_log(slicing->log_desc) && slicing->nkeys >= 0 &&
								 slicing->nkeys <= Min(MAX_SLICE_KEYS, slicing->desc->natts) &&
								 slicing->log_desc->natts >= slicing->nkeys + LOG_TRAILING_COLUMNS);
	for (int i = 0; i < slicing->nkeys; i++)
	{
		Form_pg_attribute key = TupleDescAttr(slicing->desc, i);
		Oid type = harmless_carrier(key->atttypid);

		slicing_require(slicing, OidIsValid(type) &&
									 type == TupleDescAttr(slicing->log_desc, i)->atttypid &&
									 key_column_init(&slicing->keys[i], type, key->attcollation));
	}
	rows = describe_table(slicing, slicing->rows);
	for (int i = 0;
		 i < Min(rows->natts, INDEX_MAX_KEYS) &&
		 (slicing->sums_slices ? stored_is_key(slicing->rows, i + 1) : i < slicing->nkeys);
		 i++)
		slicing->row_keys =
			lappend(slicing->row_keys, makeVar(1, i + 1, TupleDescAttr(rows, i)->atttypid,
											   TupleDescAttr(rows, i)->atttypmod,
											   TupleDescAttr(rows, i)->attcollation, 0));
	if (OidIsValid(definition_part(def, PART_QUERY)))
		prepare_queries(slicing, input_statements(def));
	return slicing;
}

Slicing *
slicing_open(Oid relid)
{
	return cache_lookup(build_slicing, relid)->value;
}

bool
slicing_is_restricted(const Slicing *slicing)
{
	foreach_oid (input, slicing->def->inputs)
		if (check_enable_rls(input, slicing->def->owner, true) == RLS_ENABLED)
			return true;
	return false;
}

Query *
slicing_query(const Slicing *slicing, Node *condition)
{
	Query *query;

	if (slicing->sums_slices)
		return rollup_block_where(rollup_open(slicing->def->relid), condition);
	query = copyObject(slicing->first_rows);
	if (query->limitCount == NULL)
		query->jointree->quals =
			make_and_qual(query->jointree->quals, split_in_terms_of(condition, query));
	return query;
}

/* It is planned as the view's own query would be. */
void
slicing_run(Query *query, SliceVisitor visit, void *arg)
{
	QueryDesc *desc = sql_plan(sql_rewrite(timeless_guard(query)), None_Receiver);

	run_visit(desc->plannedstmt, NULL, visit, arg);
	FreeQueryDesc(desc);
}

bool
slicing_affords(Budget *budget, Cost cost, double share)
{
	Slicing *slicing = budget->slicing;
	Cost *query_cost = budget->condition ? &budget->query_cost : &slicing->query_cost;

	Assert(definition_is_entered(slicing->def));
	if (cost > PLANNING_COST && *query_cost == 0)
		*query_cost = run_cost(run_plan(slicing_query(slicing, budget->condition), NULL)) + 1;
	return cost <= PLANNING_COST + share * *query_cost;
}

static bool
sift(TupleTableSlot *row, void *arg)
{
	Sieve *sieve = arg;

	return (sieve->keys != NULL && key_set_find(sieve->keys, row->tts_values + sieve->first,
												row->tts_isnull + sieve->first) < 0) ||
		   sieve->visit(row, sieve->arg);
}

static bool
has_null(const KeySet *keys)
{
	for (uint32 i = 0; i < keys->count; i++)
		if (key_set_entry(keys, i)->nulls != 0)
			return true;
	return false;
}

bool
slicing_compute(Slicing *slicing, const KeySet *keys, Budget *budget, SliceVisitor visit, void *arg)
{
	Budget whole = {slicing};
	ParamListInfo params = restrict_params(keys, slicing->widths);
	Cost cost = 0;
	PlannedStmt *plan =
		has_null(keys) ? NULL : run_reuse(&slicing->prepared, slicing->entry, keys->count, &cost);

	if (plan == NULL || !slicing_affords(&whole, cost, GENERAL_PLAN_SHARE))
	{
		bool is_general;
		Query *query =
			restrict_query(trace_query(NULL, timeless_guard(slicing->body), slicing->nkeys), keys,
						   slicing->widths, &is_general);

		if (plan == NULL && is_general)
		{
			cost = run_cost(plan = run_plan(query, params));
			run_keep(&slicing->prepared, slicing->entry, plan, keys->count);
		}
		if (plan == NULL || !slicing_affords(&whole, cost, GENERAL_PLAN_SHARE))
			cost = run_cost(plan = run_plan(query, run_fix_params(params)));
	}
	if (budget != NULL && !slicing_affords(budget, cost, RECOMPUTING_SHARE))
		return false;

	/* Which groups a slice has a part in is known only from its rows, so it may not be needed. */
	if (budget != NULL && budget->condition != NULL && slicing->sums_slices)
		return run_try(plan, params, sift, &(Sieve){keys, 0, visit, arg});
	run_visit(plan, params, sift, &(Sieve){keys, 0, visit, arg});
	return true;
}

/* A whole B-tree on just those columns, in their own order; invalid if there is none. */
static Oid
find_index(Oid relid, int first, int count)
{
	Relation table = table_open(relid, AccessShareLock);
	Oid found = InvalidOid;

	foreach_oid (indexid, count > 0 ? RelationGetIndexList(table) : NIL)
	{
		Relation index = index_open(indexid, AccessShareLock);
		bool fits = index->rd_rel->relam == BTREE_AM_OID && index->rd_index->indisvalid &&
					index->rd_index->indnkeyatts == count &&
					RelationGetIndexPredicate(index) == NIL;

		for (int i = 0; fits && i < count; i++)
		{
			Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), first + i);

			fits = index->rd_index->indkey.values[i] == first + i + 1 &&
				   index->rd_indcollation[i] == column->attcollation &&
				   index->rd_opfamily[i] ==
					   lookup_type_cache(column->atttypid, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
		}
		found = fits ? indexid : found;
		index_close(index, NoLock);
	}
	table_close(table, NoLock);
	return found;
}

void
slicing_scan(const Slicing *slicing, const KeySet *keys, int first, SliceVisitor visit, void *arg)
{
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "matview_ch row", ALLOCSET_DEFAULT_SIZES);
	Oid index = keys ? find_index(slicing->slices, first, keys->ncolumns) : InvalidOid;
	KeyScan *scan = key_scan_begin(slicing->slices, index, OidIsValid(index) ? keys->ncolumns : 0,
								   GetActiveSnapshot());
	Sieve sieve = {OidIsValid(index) ? NULL : keys, first, visit, arg};
	MemoryContext old = MemoryContextSwitchTo(scratch);

	for (uint32 number = 0; number < (OidIsValid(index) ? keys->count : 1); number++)
	{
		Datum values[INDEX_MAX_KEYS];
		bool nulls[INDEX_MAX_KEYS];
		TupleTableSlot *row;

		if (OidIsValid(index))
			key_set_get(keys, number, values, nulls);
		key_scan_seek(scan, values, nulls);
		while ((row = key_scan_next(scan)) != NULL)
		{
			CHECK_FOR_INTERRUPTS();
			slot_getallattrs(row);
			(void) sift(row, &sieve);
			MemoryContextReset(scratch);
		}
	}
	MemoryContextSwitchTo(old);
	key_scan_end(scan);
	MemoryContextDelete(scratch);
}
