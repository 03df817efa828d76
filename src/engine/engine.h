/*
 * engine.h
 *    A state table's engine: which rows belong together, and what they merge into.
 *
 * Reading (final) and merging take their SQL from the same description, which
 * is what makes them agree.  Rows of different partitions never merge,
 * though reading a replacing table picks one winner among them.
 */
#ifndef MATVIEW_CH_ENGINE_ENGINE_H
#define MATVIEW_CH_ENGINE_ENGINE_H

#include "access/tupdesc.h"

#include "definition/definition.h"
#include "inbox/inbox.h"

typedef enum EngineKind
{
	ENGINE_PLAIN,
	ENGINE_NULL,
	ENGINE_SUMMING,
	ENGINE_AGGREGATING,
	ENGINE_REPLACING,
} EngineKind;

/* What an engine makes of the rows of one key. */
typedef enum EngineMerge
{
	MERGES_NOTHING,
	MERGES_COLUMNS, /* each column has a role, which merge_with can set */
	MERGES_WINNER,	/* one row wins, by its version and then by its arrival */
} EngineMerge;

/* All that the code asks of an engine. */
typedef struct EngineTraits
{
	const char *name;
	EngineMerge merge;
	bool sums; /* numbers by default, and drops a row of zeros */
	bool stores_nothing;
} EngineTraits;

extern const EngineTraits engine_traits[];

/* The arguments of set_engine.  NULL is "none". */
typedef struct EngineRequest
{
	const char *engine;
	const char *order_by;
	const char *merge_with;
	const char *version;
	const char *is_deleted;
	const char *ttl;
} EngineRequest;

/* What a merge does with a column. */
typedef enum ColumnRole
{
	ROLE_DROPPED,
	ROLE_KEY,		/* equal in all of the rows */
	ROLE_KEPT,		/* taken from the row that survives */
	ROLE_SUMMED,	/* added up */
	ROLE_STATE,		/* merged by the aggregate that made it */
	ROLE_COMBINED,	/* merged by the aggregate that merge_with names */
	ROLE_GENERATED, /* computed from the merged row */
} ColumnRole;

typedef struct EngineColumn
{
	ColumnRole role;
	bool places_row; /* the key or a partition key reads it */
	bool is_serial;	 /* its default is the next number of a sequence */
	Node *expr;		 /* its rule, or its generation expression */
} EngineColumn;

/* Expressions read the table as varno 1. */
typedef struct Engine
{
	/* What PART_ENGINE stores. */
	EngineKind kind;
	List *keys;
	List *rules; /* Aggrefs */
	AttrNumber version;
	AttrNumber is_deleted;
	AttrNumber arrival; /* replacing: numbers the rows as they are inserted */

	/* What engine_load() adds: PART_TTL's condition for a merged row that has expired, if any. */
	Node *expired;

	/* What follows from that and the table's present columns. */
	Oid relid;
	TupleDesc desc;
	bool partitioned;
	EngineColumn *columns;
	bool drops_zero_rows;
	bool changes_lone_rows; /* a rule may change even one value, as by dropping its duplicates */
} Engine;

/* engine.c.  The table must be locked. */
extern char *engine_list_names(void);
extern const char *engine_name(EngineKind kind);
extern bool engine_find_kind(const char *name, EngineKind *kind);
extern bool engine_merges(const Engine *engine);
extern Engine *engine_load(const Definition *def);
extern Engine *engine_of_table(Oid relid); /* NULL if it has none */
extern void engine_store(Definition *def, const Engine *engine);
extern void engine_assign_roles(Engine *engine);
extern AttrNumber engine_rule_column(const Aggref *rule);
extern bool engine_rule_is(const Aggref *rule, const char *schema, const char *name);
extern EngineRequest *engine_request(const Definition *def, const Engine *engine);

/* parse.c: checks a request against a table.  It leaves `arrival` to the caller. */
extern Engine *engine_parse(Oid relid, const EngineRequest *request);

/* rules.c.  All of this text calls the table's row "t". */
extern char *engine_table_sql(const Engine *engine);
extern char *engine_column_sql(const Engine *engine, AttrNumber attnum);
extern char *engine_expressions_sql(const Engine *engine, List *exprs);
extern char *engine_combined_sql(const Engine *engine, AttrNumber attnum);
extern char *engine_nonzero_sql(const Engine *engine, bool of_group);
extern List *engine_survivor_order(const Engine *engine);

/* An expression under the name, type and collation of a column. */
extern char *engine_as_column_sql(Form_pg_attribute attribute, const char *sql);

/*
 * The inbox has the columns key1, key2, ... and error, which is NULL until a
 * merge of that key has failed; a row with an empty one stands for all keys.  These
 * give its rows for an inserted block, and for a whole table.
 */
extern char *engine_block_sql(const Engine *engine);
extern char *engine_unmerged_sql(const Engine *engine);

/*
 * A SELECT of the table's columns, fully merged.  `rows`, if not NULL, is a
 * SELECT with the same columns to merge in place of the table.
 */
extern char *engine_final_sql(const Engine *engine, const char *rows);

/* Can a merge do without the executor?  If so, reads merge only the keys in the inbox. */
extern bool engine_can_combine(const Engine *engine);

/* read.c */
extern const struct OverlayProvider engine_provider;

/* find_index.c: a B-tree that starts with these expressions, or InvalidOid. */
extern Oid engine_find_index(Oid relid, List *exprs);

static inline bool
engine_has_index(Oid relid, List *exprs)
{
	return OidIsValid(engine_find_index(relid, exprs));
}

/* merge.c and expire.c: see merge_step() and merge_expire_step(). */
extern MergeOutcome engine_merge_step(const Definition *def, MergeStep *step);
extern MergeOutcome engine_expire_step(const Definition *def, MergeStep *step);

/* Puts all keys that need a merge in the inbox.  Call as the owner. */
extern void engine_queue_unmerged(const Definition *def, const Engine *engine);

/* Makes the next steps try again each key that could not be merged.  Call as the owner. */
extern void engine_retry_failed(const Definition *def);

#endif
