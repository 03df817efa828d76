/*
 * run_table.c
 *    Reading and writing the tables that hold run state.
 */
#include "postgres.h"

#include "access/heapam.h"
#include "access/heaptoast.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "base/foreach.h"
#include "definition/own_table.h"
#include "definition/run_table.h"

static const struct
{
	const char *name;
	const char *index;
	int ncolumns;
} tables[] = {
	[RUN_POSITIONS] = {"run_positions", "run_positions_key", 13},
	[RUN_COMMANDS] = {"run_commands", "run_commands_key", 4},
	[RUN_OUTCOMES] = {"run_outcomes", "run_outcomes_key", 12},
	[RUN_LOG] = {"run_log", "run_log_key", 10},
};

static Relation
run_table_open(RunTable table, LOCKMODE mode)
{
	return own_table_open(tables[table].name, tables[table].ncolumns, mode);
}

void
run_table_lock(RunTable table, LOCKMODE mode)
{
	table_close(run_table_open(table, mode), NoLock);
}

/* A reader keeps no lock, so that it cannot be part of a deadlock. */
List *
run_table_scan(RunTable table, ScanKey keys, int nkeys, int limit)
{
	Relation rel = run_table_open(table, AccessShareLock);
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	SysScanDesc scan =
		systable_beginscan(rel, own_relation(tables[table].index), true, snapshot, nkeys, keys);
	List *rows = NIL;
	HeapTuple tuple;

	while (list_length(rows) < limit && HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		RunRow *row = palloc(sizeof(RunRow));

		row->tid = tuple->t_self;
		tuple = HeapTupleHasExternal(tuple) ? toast_flatten_tuple(tuple, RelationGetDescr(rel))
											: heap_copytuple(tuple);
		heap_deform_tuple(tuple, RelationGetDescr(rel), row->values, row->nulls);
		rows = lappend(rows, row);
	}
	systable_endscan(scan);
	UnregisterSnapshot(snapshot);
	table_close(rel, AccessShareLock);
	return rows;
}

static Datum
name_datum(const char *name)
{
	return DirectFunctionCall1(namein, CStringGetDatum(name));
}

List *
run_table_rows(RunTable table, const char *schema, const char *view)
{
	ScanKeyData keys[2];

	/* The schema was dropped after an unlocked reader found the view. */
	if (schema == NULL)
		return NIL;
	ScanKeyInit(&keys[0], RUN_SCHEMA_NAME + 1, BTEqualStrategyNumber, F_NAMEEQ, name_datum(schema));
	if (view != NULL)
		ScanKeyInit(&keys[1], RUN_VIEW_NAME + 1, BTEqualStrategyNumber, F_NAMEEQ, name_datum(view));
	return run_table_scan(table, keys, view ? 2 : 1, PG_INT32_MAX);
}

List *
run_table_rows_of(RunTable table, const Definition *def)
{
	return run_table_rows(table, get_namespace_name(def->namespace), def->name);
}

RunRow *
run_row_new(const Definition *def)
{
	RunRow *row = palloc0(sizeof(RunRow));

	run_row_set_name(row, RUN_SCHEMA_NAME, get_namespace_name(def->namespace));
	run_row_set_name(row, RUN_VIEW_NAME, def->name);
	return row;
}

void
run_row_set_name(RunRow *row, int column, const char *name)
{
	row->values[column] = name_datum(name);
}

void
run_row_set_text(RunRow *row, int column, const char *text)
{
	row->nulls[column] = text == NULL;
	if (text != NULL)
		row->values[column] = CStringGetTextDatum(text);
}

void
run_table_store(RunTable table, RunRow *row)
{
	Relation rel = run_table_open(table, RowExclusiveLock);
	HeapTuple tuple = heap_form_tuple(RelationGetDescr(rel), row->values, row->nulls);

	if (ItemPointerIsValid(&row->tid))
		CatalogTupleUpdate(rel, &row->tid, tuple);
	else
		CatalogTupleInsert(rel, tuple);
	table_close(rel, NoLock);
	CommandCounterIncrement();
}

void
run_table_delete(RunTable table, List *rows)
{
	Relation rel;

	if (rows == NIL)
		return;
	rel = run_table_open(table, RowExclusiveLock);
	foreach_ptr (RunRow, row, rows)
	{
		TM_FailureData failure;

		(void) heap_delete(rel, &row->tid, GetCurrentCommandId(true), InvalidSnapshot, true,
						   &failure, false);
	}
	table_close(rel, NoLock);
	CommandCounterIncrement();
}
