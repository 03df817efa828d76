/*
 * syntax.h
 *    ClickHouse statements as trees, and the parser's entry points.
 *
 * As in ClickHouse, an operator is a call: a + 1 is plus(a, 1), [1] is
 * array(1), and CASE is multiIf.  Parsing reads no catalog.
 */
#ifndef MATVIEW_CH_SYNTAX_H
#define MATVIEW_CH_SYNTAX_H

#include "nodes/pg_list.h"

#include "base/compat.h"
#include "dialect/parse/spot.h"

/* A new copy of the struct at this address, which may be that of a compound literal. */
#define ch_copy(...) memcpy(palloc(sizeof(*(__VA_ARGS__))), (__VA_ARGS__), sizeof(*(__VA_ARGS__)))

typedef enum ChNodeKind
{
	NODE_NULL,
	NODE_BOOL, /* literals: `text` */
	NODE_INTEGER,
	NODE_FLOAT,
	NODE_STRING,
	NODE_NAME, /* `qualifier`.`text` */
	NODE_STAR, /* `qualifier`.* EXCEPT (`parameters`) REPLACE (`args`) */
	NODE_CALL, /* `text`(`parameters`)(`args`) OVER `window` */
	NODE_TUPLE,
	NODE_PARAMETER, /* {`text`:the one of `args`} */
	NODE_LAMBDA,	/* `parameters` -> the one of `args` */
	NODE_SUBQUERY,
	NODE_FOREIGN, /* stands for an expression that only PostgreSQL has; it is never parsed */
	NODE_TYPE, /* `text`(`args`), which are types, literals, or tuples of an enum's label and number
				*/
} ChNodeKind;

typedef struct ChNode
{
	ChNodeKind kind;
	int height;
	ChSpot spot;
	const char *text;
	const char *qualifier;
	List *path; /* all the parts of a name, of which those two are the last */
	const char *alias;
	List *args;
	List *parameters;
	struct ChWindow *window;
	struct ChQuery *query;
	struct ChName *dictionary; /* that dictGet, dictHas or joinGet names */
	bool is_distinct;
	bool is_expanding; /* the translator is inside this alias's definition */
	bool is_drawn;	   /* the translator has used this random value */
} ChNode;

#define ch_arg(node, n) ((ChNode *) list_nth((node)->args, n))

typedef struct ChSortKey
{
	ChNode *expr;
	bool descending;
	bool nulls_first;
	bool is_filled; /* WITH FILL, whose three clauses may each be NULL */
	ChNode *from;
	ChNode *to;
	ChNode *step;
} ChSortKey;

typedef struct ChWindow
{
	ChSpot spot;
	const char *name; /* given by a WINDOW clause */
	const char *base; /* the named window that it extends */
	List *partition_by;
	List *order_by;
	const char *frame; /* keywords and integers, which PostgreSQL spells alike */
} ChWindow;

typedef struct ChName
{
	ChSpot spot;
	const char *database; /* NULL for the current one */
	const char *name;
	bool is_pattern;	  /* of merge(): `name` is a regular expression */
	const char *spelling; /* the translator's, which means the same in any database */
} ChName;

typedef enum ChJoinKind
{
	CH_JOIN_CROSS, /* also the first item */
	CH_JOIN_INNER,
	CH_JOIN_LEFT,
	CH_JOIN_RIGHT,
	CH_JOIN_FULL,
	CH_JOIN_ARRAY,
	CH_JOIN_LEFT_ARRAY,
} ChJoinKind;

/* One of `table`, `query`, `function` and `arrays`, and how it joins the items before it. */
typedef struct ChFromItem
{
	ChSpot spot;
	ChJoinKind join;
	ChName *table;
	List *arguments; /* of a view with parameters: calls of equals */
	struct ChQuery *query;
	ChNode *function;
	List *arrays;
	const char *alias;
	bool is_final;
	bool takes_one;		/* one of its rows at most joins each row before it */
	bool is_taken_once; /* and the other way round */
	bool is_anti;
	bool is_asof;
	ChNode *on;
	List *using;
} ChFromItem;

typedef struct ChCte
{
	const char *name;
	struct ChQuery *query;
} ChCte;

typedef struct ChSetting
{
	ChSpot spot;
	const char *name;
	const char *value;
} ChSetting;

/* Either may be NULL. */
typedef struct ChLimit
{
	ChNode *count;
	ChNode *offset;
} ChLimit;

typedef struct ChSelect
{
	ChSpot spot;
	const char *operation;	/* UNION ALL or its like, after another SELECT */
	struct ChQuery *nested; /* if it is only a query in parentheses */
	List *ctes;
	List *with;	   /* expressions that WITH names */
	List *aliases; /* every expression with an alias, in whichever clause */
	bool is_distinct;
	List *items;
	List *from;
	ChNode *prewhere;
	ChNode *where;
	List *group_by;
	bool group_by_all;
	const char *subtotals; /* ROLLUP, CUBE or GROUPING SETS */
	List *set_sizes;	   /* how many of `group_by` each of those sets takes, in turn */
	bool has_totals;
	ChNode *having;
	List *windows;
	ChNode *qualify;
	List *order_by;
	ChNode *interpolate; /* a tuple of names, with any constant as `parameters`; empty for all */
	ChLimit limit_each;	 /* LIMIT ... BY `limit_by` */
	List *limit_by;
	ChLimit limit;
	bool with_ties;
	List *settings;
} ChSelect;

/* SELECTs joined by UNION, EXCEPT or INTERSECT; each keeps its own ORDER BY and LIMIT. */
typedef struct ChQuery
{
	ChSpot spot;
	List *selects;
} ChQuery;

typedef struct ChColumnDef
{
	ChSpot spot;
	const char *name;
	ChNode *type;	 /* NULL if `initial` gives it */
	ChNode *initial; /* DEFAULT, MATERIALIZED, ALIAS or EPHEMERAL */
	bool is_materialized;
	bool is_alias;
	bool is_ephemeral;
	bool is_nullable;
	bool removes_initial;
	ChNode *expression; /* of a dictionary's attribute, on its source */
} ChColumnDef;

typedef struct ChEngine
{
	ChSpot spot;
	const char *name; /* without Replicated, and `args` without its two */
	List *args;
	ChNode *partition_by;
	ChNode *primary_key;
	ChNode *order_by;
	ChNode *ttl;
	bool takes_last_row; /* these two are settings of Join, whose keys are its `order_by` */
	bool uses_nulls;
} ChEngine;

#define ch_is_join(engine) ((engine) && (engine)->name && strcmp((engine)->name, "Join") == 0)

/* The schedule module parses the text of the schedule; names need the dialect's rules. */
typedef struct ChRefresh
{
	ChSpot spot;
	const char *schedule;
	List *depends_on;
	List *settings;
	const char *append; /* APPEND, APPEND INCREMENTAL or NULL */
} ChRefresh;

typedef enum ChStatementKind
{
	STATEMENT_SELECT,
	STATEMENT_INSERT,
	STATEMENT_DELETE,
	STATEMENT_TRUNCATE,
	STATEMENT_OPTIMIZE,
	STATEMENT_CREATE_DATABASE,
	STATEMENT_DROP_DATABASE,
	STATEMENT_USE,
	STATEMENT_SET,
	STATEMENT_CREATE_TABLE,
	STATEMENT_CREATE_VIEW,
	STATEMENT_CREATE_MATERIALIZED_VIEW,
	STATEMENT_CREATE_DICTIONARY,
	STATEMENT_CREATE_FUNCTION,
	STATEMENT_DROP_FUNCTION,
	STATEMENT_DROP,
	STATEMENT_DETACH,
	STATEMENT_ATTACH,
	STATEMENT_RENAME,
	STATEMENT_EXCHANGE,
	STATEMENT_SHOW_CREATE,
	STATEMENT_SHOW_TABLES,
	STATEMENT_DESCRIBE,
	STATEMENT_EXISTS,
	STATEMENT_SYSTEM,
	STATEMENT_SYSTEM_MERGES,

	/* The commands of ALTER TABLE are statements on the same table. */
	STATEMENT_ADD_COLUMN,
	STATEMENT_DROP_COLUMN,
	STATEMENT_MODIFY_COLUMN,
	STATEMENT_RENAME_COLUMN,
	STATEMENT_MATERIALIZE_COLUMN,
	STATEMENT_CLEAR_COLUMN,
	STATEMENT_ADD_CONSTRAINT,
	STATEMENT_DROP_CONSTRAINT,
	STATEMENT_UPDATE,
	STATEMENT_DROP_PARTITION,
	STATEMENT_COPY_PARTITION, /* ATTACH or REPLACE */
	STATEMENT_MODIFY_TTL,
	STATEMENT_MODIFY_ORDER_BY,
	STATEMENT_MODIFY_QUERY,
	STATEMENT_MODIFY_REFRESH,
	STATEMENT_IGNORED,
} ChStatementKind;

typedef struct ChStatement
{
	ChStatementKind kind;
	ChSpot spot;
	ChName *name;
	ChName *other;	  /* after TO, or after AS in CREATE TABLE */
	const char *word; /* SYSTEM's verb, DROP's noun, ID, or the column of AFTER ("" for FIRST) */
	bool is_optional; /* IF EXISTS or IF NOT EXISTS */
	bool or_replace;
	bool populate;
	bool is_empty;
	bool cleans_up;
	bool deduplicates;
	bool runs_as_invoker;
	List *columns;	   /* ChColumnDefs; in INSERT and DROP COLUMN, names alone */
	List *constraints; /* CHECK expressions, whose aliases are their names */
	List *rows;		   /* VALUES: tuples */
	const char *format;
	ChSpot data; /* the rows of INSERT in that format */
	List *settings;
	ChNode *expr;
	ChEngine *engine;
	ChRefresh *refresh;
	ChQuery *query;
	List *tables;	/* every ChName that `query` reads */
	List *totalled; /* every ChSelect WITH TOTALS */
	bool has_star;	/* among the items of any SELECT */
	bool has_final;
} ChStatement;

/* What the comment of a table or view keeps: see comments.c. */
typedef struct ChFacts
{
	bool is_detached;
	const char *detached_sql;
	List *column_order;
	List *aliases;
	ChEngine *engine;
	ChName *awaited;
	List *settings;
	const char *query;
} ChFacts;

/* A member of the second argument of execute(). */
typedef struct ChParameter
{
	const char *name;
	const char *json;
	const char *string; /* if it is one */
} ChParameter;

/* syntax.c */
extern ChNode *ch_make_node(ChNodeKind kind, const char *text, List *args, ChSpot spot);
extern ChNode *ch_make_call(const char *name, List *args, ChSpot spot);
extern ChName *ch_make_name(const char *database, const char *name, ChSpot spot);
extern const char *ch_name_argument(const ChNode *node);
extern ChName *ch_dictionary_name(const ChNode *node);
extern List *ch_key_parts(ChNode *key);
extern List *ch_names_in(const ChNode *node);
extern const char *ch_dotted_name(const ChNode *node);
extern bool ch_is_name_in(const ChNode *node, const char *column);
extern const ChParameter *ch_require_parameter(List *parameters, const char *name, ChSpot spot);
extern bool ch_has_name(List *nodes, const char *name);

/*
 * Parses the statement at *offset and moves past it.  Gives ChStatements:
 * several for a list of commands or names, none for an empty statement.
 */
extern List *ch_parse_statement(const char *script, int *offset, List *parameters);

/* These parse a whole text.  A column's is its definition without its name. */
extern ChNode *ch_parse_expr_text(const char *text);
extern ChNode *ch_parse_type_text(const char *text);
extern ChNode *ch_parse_quoted_type(const ChNode *string);
extern ChColumnDef *ch_parse_column_text(const char *text);
extern ChStatement *ch_parse_query_text(const char *text);
extern ChFacts *ch_parse_facts_text(const char *text);

#endif
