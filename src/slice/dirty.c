/*
 * dirty.c
 *    Finding the slices that a log's entries lead to.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xlog.h"
#include "miscadmin.h"
#include "optimizer/optimizer.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/foreach.h"
#include "definition/job_lock.h"
#include "definition/writes.h"
#include "slice/dirty.h"

/* What a reader may spend on finding slices, as a share of the query's cost. */
#define READER_SHARE 0.3

/* A merge may spend more, since a refill also writes every row. */
#define MERGE_SHARE 3.0

/* In the planner's units: reading an entry, and the least that a slice can cost. */
#define ENTRY_COST 0.02
#define KEY_COST 0.2

typedef struct Search
{
	Slicing *slicing;
	Budget *budget;
	bool takes;
	int64 limit;
	Dirty dirty;
	OwnerContext owner;
	Cost spent;

	/* By input. */
	KeySet **values;
	NullableDatum *clocks;
	bool *is_logged;  /* a clock has an entry */
	bool *is_current; /* and one with the value that it has now */
	Size bytes;
} Search;

static bool
affords(const Search *search, Cost cost)
{
	return slicing_affords(search->budget, search->spent + cost,
						   search->takes ? MERGE_SHARE : READER_SHARE);
}

static void
spend(Search *search, Cost cost)
{
	search->dirty.keys->everything |= !affords(search, cost);
	search->spent += cost;
}

static bool
add_key(Search *search, const Datum *values, const bool *nulls)
{
	KeySet *keys = search->dirty.keys;
	uint32 before = keys->count;

	(void) key_set_add(keys, values, nulls);
	spend(search, (keys->count - before) * KEY_COST * search->slicing->widths[0]);
	keys->everything |=
		key_set_size(keys) +
			(search->takes ? 0 : keys->count * search->slicing->widths[0] * sizeof(Datum)) >
		(Size) (search->takes ? maintenance_work_mem : work_mem) * 1024;
	return !keys->everything;
}

static bool
add_found_key(TupleTableSlot *row, void *search)
{
	return add_key(search, row->tts_values, row->tts_isnull);
}

static void
begin_search(Search *search)
{
	Slicing *slicing = search->slicing;
	int count = list_length(slicing->inputs);

	definition_enter(&search->owner, slicing->def);
	search->dirty.keys = key_set_create(slicing->keys, slicing->nkeys);
	search->values = palloc0(sizeof(KeySet *) * count);
	search->clocks = palloc0(sizeof(NullableDatum) * count);
	search->is_logged = palloc0(count);
	search->is_current = palloc0(count);

	foreach_ptr (Input, input, slicing->inputs)
	{
		Expr *expr = linitial_node(TargetEntry, input->changed->targetList)->expr;
		Const *value =
			OidIsValid(input->table)
				? NULL
				: (Const *) evaluate_expr(expression_planner(expr), input->columns[0].type, -1,
										  input->columns[0].collation);

		if (value != NULL)
			search->clocks[foreach_current_index(input)] =
				(NullableDatum){value->constvalue, value->constisnull};
	}
}

/* False if the entry is to stay. */
static bool
read_entry(Search *search, TupleTableSlot *entry, MemoryContext lasting)
{
	Slicing *slicing = search->slicing;
	int last = slicing->log_desc->natts - 1;
	Sign sign = sign_of(entry->tts_values[last], entry->tts_isnull[last]);
	int number = entry->tts_isnull[last - 1] ? -1 : DatumGetInt16(entry->tts_values[last - 1]);
	Input *input = number >= 1 && number <= list_length(slicing->inputs)
					   ? list_nth(slicing->inputs, number - 1)
					   : NULL;
	Datum values[MAX_INPUT_VALUES];
	bool nulls[MAX_INPUT_VALUES];
	bool leads_to_all =
		sign >= SIGN_ALL_STALE || (input ? input->leads_to_all : number != INPUT_KEY);

	for (int i = 0; input != NULL && i < input->nvalues; i++)
	{
		values[i] = entry->tts_values[input->places[i]];
		nulls[i] = entry->tts_isnull[input->places[i]];
	}
	if (input != NULL && !OidIsValid(input->table))
	{
		NullableDatum now = search->clocks[number - 1];

		search->is_logged[number - 1] = true;
		if (key_equal(&input->columns[0], values[0], nulls[0], now.value, now.isnull))
			return !(search->is_current[number - 1] = true);
		leads_to_all |= nulls[0] || now.isnull || search->values[number - 1] != NULL;
	}
	else if (search->takes && !search->dirty.keys->everything && !leads_to_all &&
			 number != INPUT_KEY &&
			 (search->dirty.entries >= search->limit || search->bytes > (Size) work_mem * 1024))
		return search->dirty.is_complete = false;
	else
		search->dirty.entries++;

	search->dirty.keys->everything |=
		leads_to_all || (!search->takes && search->bytes > (Size) work_mem * 1024);
	if (search->dirty.keys->everything)
		return true;
	spend(search, search->takes ? 0 : ENTRY_COST);
	if (input == NULL || input->is_key)
		(void) add_key(search, input ? values : entry->tts_values,
					   input ? nulls : entry->tts_isnull);
	else
	{
		KeySet **set = &search->values[number - 1];
		Size before = *set ? key_set_size(*set) : 0;
		MemoryContext old = MemoryContextSwitchTo(lasting);

		*set = *set ? *set : key_set_create(input->columns, input->nvalues);
		MemoryContextSwitchTo(old);
		(void) key_set_add(*set, values, nulls);
		search->bytes += key_set_size(*set) - before;
	}
	return true;
}

static void
scan_log(Search *search)
{
	Relation log =
		table_open(search->slicing->log, search->takes ? RowExclusiveLock : AccessShareLock);
	TableScanDesc scan = table_beginscan(log, GetActiveSnapshot(), 0, NULL);
	TupleTableSlot *entry = table_slot_create(log, NULL);
	MemoryContext lasting = CurrentMemoryContext;
	MemoryContext scratch =
		AllocSetContextCreate(lasting, "matview_ch row", ALLOCSET_DEFAULT_SIZES);

	while ((search->takes || search->dirty.keys == NULL || !search->dirty.keys->everything) &&
		   table_scan_getnextslot(scan, ForwardScanDirection, entry))
	{
		if (search->dirty.keys == NULL)
			begin_search(search);
		MemoryContextSwitchTo(scratch);
		slot_getallattrs(entry);
		if (read_entry(search, entry, lasting) && search->takes)
			simple_table_tuple_delete(log, &entry->tts_tid, GetActiveSnapshot());
		MemoryContextSwitchTo(lasting);
		MemoryContextReset(scratch);
	}
	MemoryContextDelete(scratch);
	ExecDropSingleTupleTableSlot(entry);
	table_endscan(scan);

	/* A standby cancels whoever holds this lock when it replays a shrink. */
	table_close(log, RecoveryInProgress() ? AccessShareLock : NoLock);
}

static void
follow_path(Search *search, Input *input, const KeySet *values)
{
	CacheEntry *entry = search->slicing->entry;
	ParamListInfo params = run_params(values, 0);
	Cost cost = 0;
	PlannedStmt *plan =
		OidIsValid(input->table) ? run_reuse(&input->prepared, entry, values->count, &cost) : NULL;

	if (plan == NULL || !affords(search, cost))
	{
		plan =
			run_plan(input_path(input), OidIsValid(input->table) ? params : run_fix_params(params));
		cost = run_cost(plan);
		if (OidIsValid(input->table))
			run_keep(&input->prepared, entry, plan, values->count);
	}
	spend(search, cost);

	/* The value that it fails on may be a deleted row's, which the query never meets. */
	if (!search->dirty.keys->everything && !run_try(plan, params, add_found_key, search))
		search->dirty.keys->everything = true;
}

static void
append_entry(const Slicing *slicing, int number, Sign sign, int count, const int *places,
			 const Datum *values, const bool *nulls)
{
	Relation log = table_open(slicing->log, RowExclusiveLock);
	TupleTableSlot *entry = MakeSingleTupleTableSlot(slicing->log_desc, &TTSOpsVirtual);

	simple_table_tuple_insert(log,
							  input_make_entry(entry, number, sign, count, places, values, nulls));
	ExecDropSingleTupleTableSlot(entry);
	table_close(log, NoLock);
}

static Dirty
search_log(Search *search)
{
	Slicing *slicing = search->slicing;
	bool misses_changes = slicing->blind || slicing_is_restricted(slicing);
	bool has_clock = false;

	/* A merge that runs within such a statement is followed by its entries. */
	foreach_oid (table, search->takes ? NIL : slicing->tables)
		misses_changes |= writes_are_open(table, ~0, GetActiveSnapshot());
	foreach_ptr (Input, input, slicing->inputs)
		has_clock |= !OidIsValid(input->table);
	if (misses_changes || has_clock)
	{
		begin_search(search);
		search->dirty.keys->everything = misses_changes;
	}
	scan_log(search);
	if (search->dirty.keys == NULL)
		return search->dirty;

	foreach_ptr (Input, input, slicing->inputs)
	{
		int i = foreach_current_index(input);

		search->dirty.keys->everything |= !OidIsValid(input->table) && !search->is_logged[i];
		if (search->values[i] != NULL && !search->dirty.keys->everything)
			follow_path(search, input, search->values[i]);
		if (search->takes && !OidIsValid(input->table) && !search->is_current[i])
			append_entry(slicing, i + 1, SIGN_CLOCK, 1, input->places, &search->clocks[i].value,
						 &search->clocks[i].isnull);
	}
	owner_leave(&search->owner);
	if (search->dirty.keys->count == 0 && !search->dirty.keys->everything)
		search->dirty.keys = NULL;
	return search->dirty;
}

Dirty
dirty_find(Budget *budget)
{
	Search search = {budget->slicing, budget, .dirty.is_complete = true};

	return search.slicing->body ? search_log(&search) : search.dirty;
}

Dirty
dirty_take(Slicing *slicing, int64 limit)
{
	Assert(job_lock_is_ours(slicing->def->relid));
	return search_log(
		&(Search){slicing, &(Budget){slicing}, true, limit, .dirty.is_complete = true});
}

void
dirty_put_back(const Slicing *slicing, const Datum *values, const bool *nulls)
{
	append_entry(slicing, INPUT_KEY, SIGN_STALE, slicing->nkeys, NULL, values, nulls);
}
