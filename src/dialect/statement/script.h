/*
 * script.h
 *    Translates a ClickHouse script to PostgreSQL, and runs it.
 *
 * Each statement is parsed, then turned into steps of PostgreSQL text.  Nothing
 * else has any effect: running a script is running its steps, as the caller.
 */
#ifndef MATVIEW_CH_SCRIPT_H
#define MATVIEW_CH_SCRIPT_H

#include "base/sql.h"
#include "dialect/type/types.h"

typedef struct ChStep
{
	const char *sql;
	List *result; /* the ChTypes of a query's columns, if its rows go to the caller */
} ChStep;

/* The settings of ClickHouse that change results and that we follow. */
typedef struct ChSettings
{
	bool join_use_nulls;
	bool final;
} ChSettings;

typedef struct ChScript
{
	bool is_running;

	/* What the statements so far would have changed, had they run. */
	const char *database; /* after USE */
	ChSettings settings;
	List *tables;			 /* ChTables */
	struct HTAB *index;		 /* of those */
	MemoryContext context;	 /* in which tables are loaded */
	List *created_databases; /* names */
	List *dropped_databases;

	/* Of the statement being translated. */
	List *steps;
	int64 allowance; /* bytes of SQL that it may still expand to */
	int depth;
} ChScript;

typedef void (*ChLineCallback)(const char *line, int length, void *arg);

/* script.c */
extern char *ch_translate_script(const char *text);
extern void ch_execute_script(const char *text, ChLineCallback callback, void *arg);
extern ChStep *ch_emit(ChScript *script, const char *fmt, ...) pg_attribute_printf(2, 3);
extern char *ch_dollar_quote(const char *text);
extern void ch_spend(ChScript *script, ChSpot spot, size_t bytes);

/* query_settings.c */
extern void ch_define_settings(void);
extern ChSettings ch_session_settings(void);
extern void ch_apply_settings(ChSettings *into, List *settings);

/* A statement's translator emits its steps, and makes script->tables show their effect. */
typedef void ChTranslator(ChScript *script, const ChStatement *statement);

extern ChTranslator ch_set;											   /* query_settings.c */
extern ChTranslator ch_select, ch_insert, ch_delete, ch_truncate;	   /* modify.c */
extern ChTranslator ch_optimize, ch_drop_partition;					   /* modify.c */
extern ChTranslator ch_create_table, ch_add_column, ch_drop_column;	   /* create_table.c */
extern ChTranslator ch_modify_storage;								   /* storage_clause.c */
extern ChTranslator ch_create_view, ch_create_materialized_view;	   /* create_view.c */
extern ChTranslator ch_modify_query, ch_modify_refresh, ch_attachment; /* create_view.c */
extern ChTranslator ch_system;										   /* create_view.c */
extern ChTranslator ch_create_database, ch_drop_database, ch_use;	   /* names.c */
extern ChTranslator ch_drop, ch_rename;								   /* names.c */
extern ChTranslator ch_show_create, ch_show_tables;					   /* show_create.c */

#endif
