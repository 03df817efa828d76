/*
 * translators.h
 *    The translators of statements, and what they share.
 */
#ifndef MATVIEW_CH_TRANSLATORS_H
#define MATVIEW_CH_TRANSLATORS_H

#include "dialect/query/storage.h"

/* A statement's translator emits its steps, and makes script->tables show their effect. */
typedef void ChTranslator(ChScript *script, const ChStatement *statement);

/* modify.c */
extern ChTranslator ch_select, ch_insert, ch_update, ch_delete, ch_truncate, ch_optimize;
extern ChValue *ch_assign(ChScope *scope, ChValue *value, const ChTable *table, ChColumn *column,
						  bool null_is_default);
extern char *ch_insert_head(const ChTable *table, List *columns);
extern void ch_emit_insert(ChScript *script, ChTable *table, List *columns, ChRows *rows,
						   ChSpot spot);

/* alter_partition.c */
extern ChTranslator ch_drop_partition, ch_copy_partition;
extern void ch_emit_write(ChScript *script, const char *cause, const ChTable *table,
						  const char *command);

/* create_function.c */
extern ChTranslator ch_create_function, ch_drop_function;

/* control_view.c */
extern ChTranslator ch_attachment, ch_system, ch_system_merges;

/* names.c */
extern ChTranslator ch_create_database, ch_drop_database, ch_use, ch_set, ch_drop, ch_rename,
	ch_exchange;
extern void ch_make_way(ChScript *script, const ChStatement *statement);

/* create_table.c */
extern ChTranslator ch_create_table, ch_add_constraint, ch_drop_constraint;
extern void ch_emit_table(ChScript *script, ChTable *table, ChSpot spot);

/* create_stand_in.c */
extern ChTranslator ch_create_dictionary;
extern void ch_emit_stand_in(ChScript *script, ChTable *view);
extern bool ch_ignores_alter(ChScript *script, const ChStatement *statement);

/* column.c */
extern ChColumn *ch_new_column(const char *name, ChSpot spot);
extern const ChType *ch_defined_type(const ChColumnDef *definition);
extern void ch_set_type(ChScript *script, const ChTable *table, ChColumn *column,
						const ChType *type, ChSpot spot);
extern List *ch_define_columns(ChScript *script, ChTable *table, List *definitions);
extern List *ch_columns_like(ChScript *script, const ChTable *table, List *fields, ChSpot spot);
extern ChValue *ch_initial_value(ChScript *script, const ChTable *table, ChColumn *column,
								 const char *row);
extern bool ch_admits_null(const ChColumn *column);
extern const char *ch_stored_type_sql(const ChType *type);
extern const char *ch_default_sql(ChScript *script, const ChTable *table, ChColumn *column);
extern const char *ch_check_sql(const ChColumn *column);
extern char *ch_column_sql(ChScript *script, const ChTable *table, ChColumn *column, bool is_added);
extern void ch_check_order(const ChValue *stored, ChSpot spot);
extern ChValue *ch_given_value(const ChColumn *column, ChValue *value);
extern bool ch_has_trigger(const ChColumn *column);
extern const char *ch_trigger_name(const char *column);
extern void ch_emit_triggers(ChScript *script, const ChTable *table, ChColumn *column);
extern void ch_drop_triggers(ChScript *script, const ChTable *table, const ChColumn *column);
extern ChValue *ch_nested_zeros(const ChColumn *column, const char *other, ChValue *value);
extern List *ch_pad_nested(const ChTable *table, List *given, ChRows *rows);

/* A column's DEFAULT or zero; NULL if that reads other columns, and so is left to the table. */
extern ChValue *ch_default_of(ChScript *script, const ChTable *table, ChColumn *column);

/* alter_column.c */
extern ChTranslator ch_add_column, ch_drop_column, ch_modify_column, ch_rename_column,
	ch_materialize_column, ch_clear_column;
extern bool ch_is_in_key(ChScript *script, ChTable *table, const ChColumn *column);
extern void ch_stop_generating(ChScript *script, const ChTable *table, ChColumn *column);
extern void ch_note_value(ChScript *script, ChTable *table, ChColumn *column, const ChValue *value);
extern void ch_widen_columns(ChScript *script);

/* create_view.c */
extern ChTranslator ch_create_view, ch_create_materialized_view, ch_modify_query, ch_modify_refresh;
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

/*
 * The first comes before a change.  The second comes after it, with the table if its name
 * is new.
 */
extern void ch_release_views(ChScript *script, ChTable *table, ChChange change, const char *column);
extern void ch_rebind_views(ChScript *script, const ChTable *table);
extern void ch_let_views_break(ChScript *script);
extern void ch_rebind_patterns(ChScript *script);
extern bool ch_has_all_tables(ChScript *script, const ChStatement *query);
extern void ch_emit_failing_view(ChScript *script, const ChTable *view);
extern void ch_await_name(ChScript *script, const ChTable *table);
extern void ch_retranslate_in_zone(ChScript *script, ChTable *view, bool creates);

/* enum.c */
extern const ChType *ch_create_enum(ChScript *script, const char *database, const ChType *type,
									ChSpot spot);
extern void ch_drop_enums(ChScript *script, const char *database, List *columns);

/* storage_clause.c */
extern ChTranslator ch_modify_ttl, ch_modify_order_by;
extern EngineKind ch_engine_kind(const ChEngine *engine);
extern void ch_emit_engine(ChScript *script, ChTable *table, const ChEngine *engine, bool is_new);
extern void ch_emit_set_engine(ChScript *script, ChTable *table, bool only_rules);
extern void ch_emit_rules(ChScript *script, ChTable *table, ChColumn *column);

/* spelling.c */
extern void ch_respell_column(ChScript *script, ChTable *table, const char *old_name,
							  const char *new_name);

/* show_create.c */
extern ChTranslator ch_show_create, ch_show_tables, ch_describe, ch_exists;
extern List *ch_described_columns(ChScript *script, ChTable *table);
extern char *ch_qualified_query_text(const ChStatement *statement);
extern const char *ch_table_property(ChScript *script, ChTable *table, const char *property);

#endif
