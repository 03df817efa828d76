/*
 * translators.h
 *    The translators of statements, and what they share.
 */
#ifndef MATVIEW_CH_TRANSLATORS_H
#define MATVIEW_CH_TRANSLATORS_H

#include "dialect/query/storage.h"

/* A statement's translator emits its steps, and makes script->tables show their effect. */
typedef void ChTranslator(ChScript *script, const ChStatement *statement);

extern ChTranslator ch_set;											/* names.c */
extern ChTranslator ch_select, ch_insert, ch_delete, ch_truncate;	/* modify.c */
extern ChTranslator ch_optimize;									/* modify.c */
extern ChTranslator ch_drop_partition, ch_copy_partition;			/* alter_partition.c */
extern ChTranslator ch_create_table, ch_add_column, ch_drop_column; /* create_table.c */
extern ChTranslator ch_modify_ttl, ch_modify_order_by;				/* storage_clause.c */
extern ChTranslator ch_create_view, ch_create_materialized_view;	/* create_view.c */
extern ChTranslator ch_modify_query, ch_modify_refresh;				/* create_view.c */
extern ChTranslator ch_attachment, ch_system;						/* control_view.c */
extern ChTranslator ch_create_database, ch_drop_database, ch_use;	/* names.c */
extern ChTranslator ch_drop, ch_rename, ch_exchange;				/* names.c */
extern ChTranslator ch_show_create, ch_show_tables;					/* show_create.c */

/* names.c */
extern void ch_make_way(ChScript *script, const ChStatement *statement);

/* create_table.c */
extern List *ch_define_columns(ChScript *script, const ChTable *table, List *definitions);
extern List *ch_columns_like(ChScript *script, const ChTable *table, List *fields, ChSpot spot);
extern void ch_emit_table(ChScript *script, ChTable *table, ChSpot spot);

/* A column's DEFAULT or zero; NULL if that depends on other columns, and so is left to the table.
 */
extern ChValue *ch_default_of(ChScript *script, const ChTable *table, ChColumn *column);

/* create_view.c */
extern void ch_require_refreshable(const ChTable *table, const ChName *name);
extern void ch_retranslate(ChScript *script, ChTable *view, bool creates);

/* rebind.c */
typedef enum ChChange
{
	CH_ADDS_COLUMN,
	CH_CHANGES_COLUMN, /* drops, renames or modifies it */
	CH_REPLACES_TABLE,
	CH_DROPS_TABLE,
} ChChange;

/* The first comes before a change.  The second comes after it, with the table if its name is new.
 */
extern void ch_release_views(ChScript *script, ChTable *table, ChChange change, const char *column);
extern void ch_rebind_views(ChScript *script, const ChTable *table);
extern void ch_await_name(ChScript *script, const ChTable *table);
extern void ch_retranslate_in_zone(ChScript *script, ChTable *view, bool creates);

/* enum.c */
extern const ChType *ch_create_enum(ChScript *script, const char *database, const ChType *type,
									ChSpot spot);
extern void ch_drop_enums(ChScript *script, const char *database, List *columns);

/* storage_clause.c */
extern List *ch_placing_names(const ChEngine *engine);
extern EngineKind ch_engine_kind(const ChEngine *engine);
extern void ch_emit_engine(ChScript *script, ChTable *table, const ChEngine *engine, bool is_new);
extern void ch_emit_rules(ChScript *script, ChTable *table, ChColumn *column);

/* modify.c */
extern ChValue *ch_assign(ChScope *scope, ChValue *value, const ChTable *table, ChColumn *column,
						  bool null_is_default);
extern char *ch_insert_head(const ChTable *table, List *columns);
extern void ch_emit_insert(ChScript *script, const ChTable *table, List *columns, ChRows *rows,
						   ChSpot spot);

/* spelling.c */
extern void ch_respell_column(ChScript *script, ChTable *table, const char *old_name,
							  const char *new_name);

/* show_create.c */
extern char *ch_qualified_query_text(const ChStatement *statement);
extern const char *ch_table_property(ChScript *script, ChTable *table, const char *property);

#endif
