/*
 * read.c
 *    Reading a state table as if it were merged.
 *
 * A key that is not in the inbox has at most one row in each partition, which a
 * merge would leave as it is.  Where the inbox cannot be trusted, SQL merges all rows.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tupconvert.h"
#include "catalog/partition.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/sql.h"
#include "definition/tree.h"
#include "definition/writes.h"
#include "engine/combine.h"
#include "engine/step.h"
#include "overlay/key_scan.h"
#include "overlay/overlay.h"
#include "overlay/unmerged.h"

typedef struct Reading
{
	OverlayScan *scan;
	Combiner *combiner;
	Unmerged *inbox; /* NULL if it cannot be trusted */
	int64 unmerged_groups;
	int64 recomputed_groups;

	/* For a partition whose columns are not the root's. */
	AttrMap *to_root;
	AttrMap *from_root;
	TupleTableSlot *root_row;

	/* For one pass. */
	KeySet *keys;
	KeyWalk *walk;
	KeyScan *rows;
	MemoryContext row_context;
	TupleTableSlot *merged;
	AttrMap *from_query;
} Reading;

static Oid
root_of(Oid table)
{
	return get_rel_relispartition(table) ? tree_root(table) : table;
}

static List *
keys_in(Oid table, const Combiner *combiner, List *keys)
{
	Relation root;
	Relation partition;

	if (table == combiner->def->relid)
		return keys;
	root = table_open(combiner->def->relid, AccessShareLock);
	partition = table_open(table, NoLock);
	keys = map_partition_varattnos(keys, 1, partition, root);
	table_close(partition, NoLock);
	table_close(root, NoLock);
	return keys;
}

static List *
plan_keys(Oid table)
{
	Combiner *combiner = combiner_open(root_of(table));

	if (!engine_can_combine(combiner->engine))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("table \"%s\" cannot be overlaid", combiner->def->name),
				errhint("Read it with matview_ch.final()."));
	return keys_in(table, combiner, copyObject(combiner->keys));
}

static bool
is_being_written(const Reading *reading)
{
	return writes_are_open(reading->combiner->def->relid,
						   WRITE_BIT(TRIGGER_EVENT_INSERT) | WRITE_BIT(TRIGGER_EVENT_UPDATE),
						   reading->scan->estate->es_snapshot);
}

static void
open_table(OverlayScan *scan)
{
	Combiner *combiner = combiner_open(root_of(RelationGetRelid(scan->table)));
	Reading *reading = scan->state = palloc(sizeof(Reading));
	Snapshot snapshot = scan->estate->es_snapshot;

	*reading = (Reading){scan, combiner};
	if (!combiner->is_blind && !is_being_written(reading) &&
		unmerged_is_seen(combiner->inbox, snapshot))
		reading->inbox = unmerged_open(combiner->inbox, combiner->nkeys, snapshot);
	if (RelationGetRelid(scan->table) == combiner->def->relid)
		return;
	reading->to_root =
		build_attrmap_by_name_if_req(RelationGetDescr(scan->table), combiner->engine->desc, false);
	reading->from_root =
		build_attrmap_by_name_if_req(combiner->engine->desc, RelationGetDescr(scan->table), false);
	reading->root_row = MakeTupleTableSlot(combiner->engine->desc, &TTSOpsVirtual);
}

static Node *
key_expression(Node *node, void *keys)
{
	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, key_expression, keys);
	return list_nth(keys, ((Var *) node)->varattno - 1);
}

static void
take_merged(TupleTableSlot *row, void *arg)
{
	Reading *reading = arg;

	tuplestore_puttupleslot(reading->scan->rows,
							reading->from_query
								? execute_attr_map_slot(reading->from_query, row, reading->merged)
								: row);
	reading->recomputed_groups++;
}

/* A reader's values must not become text, since parsing it as the owner could run code. */
static void
restrict_to_wanted(const Reading *reading, Query *query)
{
	RangeTblEntry *from;
	List *keys;

	while ((from = linitial(query->rtable))->rtekind == RTE_SUBQUERY)
		query = from->subquery;
	keys = keys_in(from->relid, reading->combiner, reading->combiner->engine->keys);
	query->jointree->quals = make_and_qual(
		query->jointree->quals,
		copyObject(key_expression(overlay_immutable(reading->scan->conditions), keys)));
}

/* The reader's policies apply to the merged rows, so none must hide rows from the merge. */
static void
merge_everything(Reading *reading)
{
	OverlayScan *scan = reading->scan;
	const Engine *engine = reading->combiner->engine;
	OwnerContext context;
	char *in_table;
	char *table;
	Query *query;

	scan->rows = tuplestore_begin_heap(false, false, work_mem);
	PushActiveSnapshot(scan->estate->es_snapshot);
	definition_enter(&context, reading->combiner->def);
	owner_ignore_forced_policies();
	table = engine_partition_sql(engine, RelationGetRelid(scan->table), &in_table);
	query = sql_parse_select(
		engine_final_sql(engine, psprintf("SELECT * FROM %s AS t WHERE %s", table, in_table)));
	restrict_to_wanted(reading, query);

	/*
	 * The query has the root's columns, less those that were dropped.  Its rows do not name
	 * them reliably: a Limit, for one, hands on the slots of the node below it.
	 */
	reading->merged =
		MakeTupleTableSlot(CreateTupleDescCopy(RelationGetDescr(scan->table)), &TTSOpsVirtual);
	reading->from_query = build_attrmap_by_name_if_req(ExecCleanTypeFromTL(query->targetList),
													   reading->merged->tts_tupleDescriptor, false);
	sql_run_query(query, sql_row_receiver(take_merged, reading));
	owner_leave(&context);
	PopActiveSnapshot();
}

static bool
note_key(HeapTuple row, void *arg)
{
	Reading *reading = arg;
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];
	char *error = combiner_read_entry(reading->combiner, row, values, nulls);

	reading->keys->everything |= error != NULL && error[0] == '\0';
	key_set_add_bounded(reading->keys, values, nulls);
	return !reading->keys->everything;
}

static void
start_pass(OverlayScan *scan)
{
	Reading *reading = scan->state;
	const Combiner *combiner = reading->combiner;
	Oid table = RelationGetRelid(scan->table);
	Oid index = combiner->index;

	reading->keys = key_set_create(combiner->key_columns, combiner->nkeys);
	reading->keys->everything = reading->inbox == NULL || is_being_written(reading);
	if (!reading->keys->everything)
		unmerged_search(reading->inbox, scan->conditions, note_key, reading);
	if (reading->keys->count == 0 && !reading->keys->everything)
		return;

	if (table != combiner->def->relid)
		index = engine_find_index(table, keys_in(table, combiner, combiner->engine->keys));

	/* The overlay would compute each stored row's key as the reader. */
	scan->everything = reading->keys->everything || combiner->keys_call_users_code ||
					   (combiner->nkeys > 0 && !OidIsValid(index));
	if (scan->everything)
	{
		merge_everything(reading);
		return;
	}
	scan->touched = reading->keys;
	reading->unmerged_groups += reading->keys->count;
	reading->walk = NULL;
	reading->rows = key_scan_begin(table, index, combiner->nkeys, scan->estate->es_snapshot);
	reading->row_context = AllocSetContextCreate(CurrentMemoryContext, "matview_ch merged row",
												 ALLOCSET_DEFAULT_SIZES);
}

static bool
find_horizon(OverlayScan *scan, int64 rows, Datum *value)
{
	Unmerged *inbox = ((Reading *) scan->state)->inbox;

	return inbox != NULL && unmerged_horizon(inbox, scan->order[0], rows, value);
}

static bool
merge_key(Reading *reading, const Datum *values, const bool *nulls, TupleTableSlot *merged)
{
	TupleTableSlot *row;

	key_scan_seek(reading->rows, values, nulls);
	combiner_start(reading->combiner);
	while ((row = key_scan_next(reading->rows)) != NULL)
		(void) combiner_add(reading->combiner,
							reading->to_root
								? execute_attr_map_slot(reading->to_root, row, reading->root_row)
								: row);
	if (reading->from_root == NULL)
		return combiner_finish(reading->combiner, merged);
	if (!combiner_finish(reading->combiner, ExecClearTuple(reading->root_row)))
		return false;
	execute_attr_map_slot(reading->from_root, ExecStoreVirtualTuple(reading->root_row), merged);
	ExecClearTuple(merged);
	return true;
}

static bool
next_row(OverlayScan *scan, TupleTableSlot *slot)
{
	Reading *reading = scan->state;
	MemoryContext old = CurrentMemoryContext;
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];
	OwnerContext context;
	bool found = false;

	if (reading->rows == NULL)
		return false;
	if (reading->walk == NULL)
		reading->walk = key_walk_begin(reading->keys, scan->order, scan->norder);
	combiner_enter(&context, reading->combiner);
	MemoryContextReset(reading->row_context);
	MemoryContextSwitchTo(reading->row_context);
	while (!found && key_walk_next(reading->walk, values, nulls) >= 0)
		found = merge_key(reading, values, nulls, slot);
	MemoryContextSwitchTo(old);
	owner_leave(&context);
	return found;
}

static void
finish_pass(OverlayScan *scan)
{
	Reading *reading = scan->state;

	if (reading->rows != NULL)
		key_scan_end(reading->rows);
	reading->rows = NULL;
}

static void
explain_table(OverlayScan *scan, ExplainState *es)
{
	ExplainPropertyInteger("Unmerged Groups", NULL, ((Reading *) scan->state)->unmerged_groups, es);
	ExplainPropertyInteger("Recomputed Groups", NULL, ((Reading *) scan->state)->recomputed_groups,
						   es);
}

const OverlayProvider engine_provider = {
	.name = "engine",
	.lookups = 256,
	.runs_in_workers = true,
	.keys = plan_keys,
	.open = open_table,
	.start = start_pass,
	.next = next_row,
	.horizon = find_horizon,
	.finish = finish_pass,
	.explain = explain_table,
};
