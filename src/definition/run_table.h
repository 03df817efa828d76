/*
 * run_table.h
 *    Reading and writing the tables that hold run state.
 *
 * They are used as catalogs are: without the executor or privilege checks, and
 * under a fresh snapshot whatever the caller's isolation level.
 */
#ifndef MATVIEW_CH_DEFINITION_RUN_TABLE_H
#define MATVIEW_CH_DEFINITION_RUN_TABLE_H

#include "access/genam.h"
#include "utils/rel.h"

#include "definition/definition.h"

typedef enum RunTable
{
	RUN_POSITIONS,
	RUN_COMMANDS,
	RUN_OUTCOMES,
	RUN_LOG,
} RunTable;

#define MAX_RUN_COLUMNS 13

/* All but RUN_LOG start with these columns. */
enum
{
	RUN_SCHEMA_NAME,
	RUN_VIEW_NAME,
	RUN_FIRST_VALUE,
};

typedef struct RunRow
{
	ItemPointerData tid; /* invalid for a new row */
	Datum values[MAX_RUN_COLUMNS];
	bool nulls[MAX_RUN_COLUMNS];
} RunRow;

/*
 * Until the end of the transaction.  Lock a table before you read rows that you
 * will change, or VACUUM FULL could move them.
 */
extern void run_table_lock(RunTable table, LOCKMODE mode);

/* Copies of up to `limit` rows, in the order of the table's index. */
extern List *run_table_scan(RunTable table, ScanKey keys, int nkeys, int limit);

/* The rows under a view's name, or under a schema's if `view` is NULL. */
extern List *run_table_rows(RunTable table, const char *schema, const char *view);
extern List *run_table_rows_of(RunTable table, const Definition *def);

/* A new row under a view's name. */
extern RunRow *run_row_new(const Definition *def);
extern void run_row_set_name(RunRow *row, int column, const char *name);
extern void run_row_set_text(RunRow *row, int column, const char *text);

/* Inserts or updates.  Nobody else may be changing the row. */
extern void run_table_store(RunTable table, RunRow *row);

/* Passes over rows that another transaction has deleted. */
extern void run_table_delete(RunTable table, List *rows);

#endif
