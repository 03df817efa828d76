/*
 * storage.h
 *    A table's engine, from its definition and from what its comment adds.
 */
#ifndef MATVIEW_CH_STORAGE_H
#define MATVIEW_CH_STORAGE_H

#include "dialect/query/lookup.h"

typedef struct ChEngineName
{
	const char *name;
	EngineKind kind;
	int max_args;
	int name_argument; /* from 1: the table that it stands in for, after its database */
} ChEngineName;

typedef struct ChKey
{
	const char *sql;
	const char *column; /* if that is all it is */
	bool is_stable;
} ChKey;

/* What set_engine() has been told, or will have been once the script has run so far. */
typedef struct ChMerging
{
	List *keys;
	const char *version;
	const char *is_deleted;
	const char *ttl;
	bool drops_zero_rows;
} ChMerging;

static inline bool
ch_kind_combines(EngineKind kind)
{
	return kind == ENGINE_SUMMING || kind == ENGINE_AGGREGATING;
}

static inline bool
ch_merges(const ChTable *table)
{
	return ch_kind_combines(table->engine_kind) || table->engine_kind == ENGINE_REPLACING;
}

/* Numbers the rows of a table whose merges heed the order of inserts, unless the engine does. */
#define CH_ARRIVAL_COLUMN "_mv_arrival"

/* Is it a Join table that shows one row of each key? */
static inline bool
ch_keeps_one_row(const ChTable *table)
{
	return ch_is_join(table->engine) && table->engine_kind == ENGINE_PLAIN &&
		   pg_strcasecmp(ch_spot_text(ch_arg(table->engine, 0)->spot), "ALL") != 0 &&
		   pg_strcasecmp(ch_spot_text(ch_arg(table->engine, 1)->spot), "RIGHT") != 0;
}

/* Do its readers see one row of each key even without FINAL? */
static inline bool
ch_is_always_final(const ChTable *table)
{
	return ch_keeps_one_row(table) ||
		   (table->engine && table->engine->name && table->engine_kind == ENGINE_REPLACING &&
			strcmp(table->engine->name, "EmbeddedRocksDB") == 0);
}

static inline bool
ch_collapses(const ChTable *table)
{
	return ch_keeps_one_row(table) ||
		   (table->engine && table->engine->name && strstr(table->engine->name, "Collapsing") &&
			table->engine_kind == ENGINE_PLAIN);
}

static inline bool
ch_has_final(const ChTable *table)
{
	return ch_merges(table) || ch_collapses(table);
}

/* storage.c */
extern const ChEngineName *ch_find_engine(const ChEngine *engine);
extern const char *ch_engine_name(EngineKind kind);
extern List *ch_sorting_key(const ChEngine *engine);
extern List *ch_dividing_key(const ChEngine *engine);
extern char *ch_keys_sql(List *keys);
extern ChMerging *ch_merging(ChScript *script, ChTable *table);

/* NULL if the dialect did not create the table, or cannot spell its rules. */
extern ChEngine *ch_engine_clause(ChScript *script, ChTable *table);

/* final.c */
extern bool ch_is_key(List *keys, const ChColumn *column);
extern char *ch_final_sql(const ChScope *scope, ChTable *table, const char *filtered);
extern char *ch_checked_columns_sql(ChScript *script, ChTable *table);
extern char *ch_collapsed_sql(ChScript *script, const ChTable *table, const char *from,
							  bool by_partition);

#endif
