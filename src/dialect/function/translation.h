/*
 * translation.h
 *    A translation under way: the script so far, and what names mean in the part at hand.
 */
#ifndef MATVIEW_CH_TRANSLATION_H
#define MATVIEW_CH_TRANSLATION_H

#include "dialect/type/types.h"

typedef struct ChStep
{
	const char *sql;
	List *result;	/* the ChTypes of a query's columns, if its rows go to the caller */
	List *names;	/* of those */
	bool is_totals; /* its row follows the last step's, after an empty line */
} ChStep;

/* The settings of ClickHouse that change results and that we follow. */
typedef struct ChSettings
{
	bool join_use_nulls;
	bool final;
	bool keeps_partitions_apart;
	bool split_keeps_rest;
	bool drops_extra_columns;
	bool prefers_columns;
	bool cast_keeps_null;
	bool group_by_use_nulls;
} ChSettings;

typedef struct ChScript
{
	bool is_running;
	List *parameters; /* ChParameters */

	/* What the statements so far would have changed, had they run. */
	const char *database; /* after USE */
	ChSettings settings;
	List *tables;			 /* ChTables */
	struct HTAB *index;		 /* of those */
	MemoryContext context;	 /* in which tables are loaded */
	List *created_databases; /* names */
	List *dropped_databases;
	List *functions; /* ChUserFunctions, the latest first */

	/* Of the statement being translated. */
	List *steps;
	List *released;	 /* views: see statement/rebind.c */
	List *narrow;	 /* columns: see ch_note_value() */
	int64 allowance; /* bytes of SQL that it may still expand to */
	int depth;
} ChScript;

/* A named value: a column of a FROM item, or of a result. */
typedef struct ChField
{
	const char *name;
	struct ChValue *value;
	const char *label;	/* in a result: its name in PostgreSQL */
	ChSpot spot;		/* in a result: of its expression */
	const char *source; /* what qualifies it, if anything */
	const char *table;	/* the table's own name, which also does */
	bool is_hidden;		/* from a star */
	bool is_repeated;	/* an earlier FROM item has a column of this name */
	bool is_joined;		/* USING has put another field in its place */
} ChField;

typedef struct ChScope
{
	ChScript *script;
	struct ChScope *parent;
	ChSelect *select; /* NULL outside a query */
	ChSettings settings;
	ChSpot spot; /* of what is being translated, for errors */

	const char *view;	/* the qualified name of the view whose query it is in, if any */
	List *arguments;	/* ChFields: the parameters of the view that is being read */
	bool gives_totals;	/* the query is to give the row of WITH TOTALS */
	bool keeps_zone;	/* the text will run under the TimeZone now in force, so need not name it */
	bool is_definition; /* it becomes part of a table, so should be immutable */
	bool is_sorting;	/* it is in a key that only sorts the rows of a table */
	bool is_joining;	/* it is in ON or USING */
	bool is_filtering;	/* it is in WHERE */

	ChNode *prewhere;		/* until FINAL has applied it, before merging */
	List *ctes;				/* those that WITH has defined so far */
	List *fields;			/* in the order that a star gives and that names are looked up */
	List *array_joins;		/* the arrays of arrayJoin() calls */
	const char *late_array; /* the one that arrayJoin() takes apart after aggregation */
	List *sources;			/* PostgreSQL's names for the FROM items */
	struct ChEach *each; /* in a lambda, whose parameters are the `fields`, and `parent` the rest */
	ChNode *expanding;	 /* the innermost alias whose definition we are in */
	List *optional_keys; /* of GROUP BY, if a row of the result can be without them */
	int correlations;	 /* how often its subqueries have read its columns */
	bool is_correlated;	 /* it reads a column of an outer query */
	bool is_grouped;
	bool has_aggregates;
} ChScope;

/* What the query calls the elements of the nth of `array_joins`, from 1. */
#define CH_ELEMENT_NAME "_element%d"

#define ch_emit(script, ...) ch_add_step(script, psprintf(__VA_ARGS__))

extern ChStep *ch_add_step(ChScript *script, const char *sql);
extern void ch_add_result(ChStep *step, const char *name, const ChType *type);
extern char *ch_dollar_quote(const char *text);
extern void ch_spend(ChScript *script, ChSpot spot, size_t bytes);
extern ChScope *ch_scope_new(ChScript *script, ChSpot spot);
extern ChField *ch_find_field(List *fields, const char *source, const char *name);

#endif
