/*
 * lookup.h
 *    Tables and views as the dialect sees them.
 *
 * A table is read from PostgreSQL's catalog and from its definition.  What those
 * cannot tell is in comments: see comments.c.
 */
#ifndef MATVIEW_CH_LOOKUP_H
#define MATVIEW_CH_LOOKUP_H

#include "dialect/query/select.h"
#include "engine/engine.h"

typedef struct ChColumn
{
	const char *name;
	const ChType *type;
	ChNode *initial; /* DEFAULT, MATERIALIZED, ALIAS or EPHEMERAL */
	bool is_materialized;
	bool is_alias; /* then it is among the table's `aliases`, and PostgreSQL has no such column */
	bool is_ephemeral;
	bool is_generated;
	bool is_collated;
	bool needs_cast; /* it is not stored as ch_type_sql() */
	bool is_coarse;	 /* a timestamptz holds it, although its type has nanoseconds */
	bool is_being_computed;
	const char *rule; /* the call of the aggregate that merges it; set with ChMerging */
} ChColumn;

typedef enum ChTableKind
{
	CH_TABLE,
	CH_VIEW,
	CH_INCREMENTAL_VIEW,
	CH_REFRESHABLE_VIEW,
} ChTableKind;

typedef struct ChTable
{
	Oid relid; /* invalid if the script creates it */
	Oid owner;
	const char *database;
	const char *name;
	ChTableKind kind;
	List *columns;
	List *aliases;
	List *column_order; /* names, if `columns` are not in PostgreSQL's order */
	bool is_dropped;
	bool is_detached;
	bool has_arrival; /* the column CH_ARRIVAL_COLUMN */
	EngineKind engine_kind;
	bool is_maintained;		   /* it is a live view, or has a TTL */
	struct ChMerging *merging; /* use ch_merging() */
	ChEngine *engine;		   /* only what that cannot tell; ch_engine_clause() gives all */
	const char *query;		   /* ClickHouse's text */
	const char *detached_sql;  /* the query that DETACH took from the definition */
	const char *refresh;	   /* the clause */
	struct ChTable *target;
	ChName *awaited;  /* the name that the target had, and that ClickHouse would still write to */
	const char *zone; /* these two are as when the query was written */
	ChSettings settings;
} ChTable;

#define ch_find_column(table, name) ch_column_among((table)->columns, name)
#define ch_find_alias(table, name) ch_column_among((table)->aliases, name)

/* lookup.c.  A lookup gives the one ChTable that the script has for it, which may be changed. */
extern const char *ch_current_database(ChScript *script, ChSpot spot);
extern const char *ch_database_of(ChScript *script, const ChName *name);
extern bool ch_database_exists(ChScript *script, const char *database);
extern ChTable *ch_find_table(ChScript *script, const ChName *name);
extern ChTable *ch_table_by_oid(ChScript *script, Oid relid);
extern ChTable *ch_require_table(ChScript *script, const ChName *name);
extern ChTable *ch_require_storage(ChScript *script, const ChName *name);
extern ChTable *ch_add_table(ChScript *script, const char *database, const char *name,
							 ChTableKind kind);
extern void ch_name_table(ChScript *script, ChTable *table, const char *database, const char *name);
extern void ch_check_name(const char *name, ChSpot spot);
extern bool ch_owns_target(const ChTable *view);
extern ChColumn *ch_column_among(List *columns, const char *name);
extern ChColumn *ch_require_column(const ChTable *table, const char *name, ChSpot spot);
extern char *ch_table_sql(const ChTable *table);
extern char *ch_table_literal(const ChTable *table);
extern char *ch_table_text(const ChTable *table);
extern List *ch_column_names(List *columns);
extern char *ch_column_list(List *columns, const char *(*quote)(const char *) );
extern ChValue *ch_read_column(const ChColumn *column, const char *source, bool is_alone);
extern List *ch_table_fields(ChScope *scope, const ChTable *table, const char *source,
							 bool is_alone);
extern ChScope *ch_table_scope(ChScript *script, const ChTable *table, ChSpot spot,
							   bool is_definition);

/*
 * stand_in.c.  A dictionary, and a table whose engine stores no rows of its own, is
 * a view that has an `engine` as well as a query.
 */
#define ch_stands_in(table) ((table)->kind == CH_VIEW && (table)->engine != NULL)
#define ch_is_dictionary(table) (ch_stands_in(table) && (table)->engine->order_by != NULL)
#define ch_is_searched(table) (ch_is_dictionary(table) || ch_is_join((table)->engine))
#define ch_has_ranges(dictionary) (list_length((dictionary)->engine->args) == 2)
#define ch_has_networks(dictionary) (list_length((dictionary)->engine->args) == 1)

/* In which merge() gives the name of each row's table. */
#define CH_TABLE_COLUMN "_table"

extern ChName *ch_local_name(const ChTable *table);
extern ChTable *ch_stands_for(ChScript *script, ChTable *table);
extern bool ch_name_means(ChScript *script, const ChName *name, const ChTable *table);
extern char *ch_merge_query(ChScope *scope, ChName *pattern);

/* dictionary.c */
extern List *ch_dictionary_keys(const ChTable *dictionary);
extern char *ch_dictionary_function_sql(const ChTable *dictionary);
extern void ch_emit_dictionary_function(ChScript *script, const ChTable *dictionary);

/* comments.c */
extern const char *ch_marked_comment(Oid object, Oid catalog, int attnum);
extern char *ch_marked_literal(const char *text);
extern bool ch_has_comment(Oid relid);
extern List *ch_relations_mentioning(const char *word);
extern void ch_read_comments(ChTable *table);
extern const ChType *ch_read_column_comment(ChColumn *column, Oid relid, int attnum);
extern void ch_comment_on_table(ChScript *script, const ChTable *table);
extern void ch_comment_on_columns(ChScript *script, const ChTable *table, List *columns,
								  bool replaces);
extern const char *ch_initial_keyword(const ChColumn *column);
extern char *ch_column_text(const ChColumn *column);
extern char *ch_engine_text(const ChEngine *engine, const char *separator);

#endif
