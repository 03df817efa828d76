/*
 * select.h
 *    Translated queries.
 */
#ifndef MATVIEW_CH_SELECT_H
#define MATVIEW_CH_SELECT_H

#include "dialect/function/function.h"

/* A query whose select list is not yet text, so that its user can still convert the columns. */
typedef struct ChRows
{
	List *fields;
	const char *with; /* what comes before SELECT */
	const char *rest; /* what follows the select list */

	/* All of a UNION or a DISTINCT, whose columns can be converted only outside it. */
	const char *sealed;
} ChRows;

/* An entry of scope->ctes. */
typedef struct ChNamedRows
{
	const char *name;
	ChRows *rows;
} ChNamedRows;

/* translate_expr.c */
extern ChValue *ch_expression(ChScope *scope, ChNode *node);
extern char *ch_expression_name(ChScope *scope, const ChNode *node);

extern const char *ch_field_name(const ChScope *scope, const ChField *field);
extern ChValue *ch_failing(const ChType *type, const char *message);
extern ChValue *ch_as_key(ChScope *scope, ChValue *value);

/* What CREATE FUNCTION makes: a lambda, kept in the comment of a function that does nothing. */
typedef struct ChUserFunction
{
	const char *database;
	const char *name;
	ChNode *lambda; /* NULL once it is dropped */
} ChUserFunction;

/* call.c */
extern const ChUserFunction *ch_find_user_function(ChScript *script, const char *name);
extern List *ch_list_functions(void);
extern bool ch_is_builtin(const char *name);
extern ChNode *ch_expand(ChScript *script, ChNode *call);
extern ChValue *ch_call(ChScope *scope, ChNode *node);

/* window.c.  The first gives " OVER (...)", and says whether a frame can be empty. */
extern ChValue *ch_over_clause(ChScope *scope, const ChWindow *window, bool *may_be_empty);
extern ChValue *ch_call_window_function(ChScope *scope, ChNode *node);

/* The functions that read trees or tables, and not only values. */
extern const ChFunction ch_form_functions[], ch_membership_functions[], ch_dictionary_functions[];

/* select.c */
extern ChRows *ch_query(ChScope *parent, const ChQuery *query);
extern ChRows *ch_subquery(ChScope *parent, const ChNode *node);
extern bool ch_star_gives(const ChNode *star, ChField *field);
extern ChValue *ch_sort_key(ChScope *scope, ChValue *value, const ChSortKey *key);

/*
 * with_fill.c.  `values` are those of the `keys` of ORDER BY.  Returns the clause that sorts
 * the result.
 */
extern char *ch_fill_rows(ChScope *scope, ChRows *rows, List *keys, List *values);

/* result.c */
extern ChField *ch_rows_add(ChRows *rows, const char *name, ChValue *value);
extern void ch_rows_replace(ChRows *rows, ChField *field, ChValue *value);
extern void ch_rows_select(ChRows *rows, List *fields);
extern void ch_rows_seal(ChRows *rows, const char *sql);
extern void ch_rows_wrap(ChRows *rows, const char *sql, const char *clauses);
extern ChRows *ch_rows_without_nulls(ChRows *rows);
extern char *ch_select_list(const ChRows *rows);
extern const char *ch_rows_sql(const ChRows *rows);
extern ChValue *ch_rows_as_value(const ChRows *rows);
extern ChValue *ch_column_of(const ChValue *inner, const char *source, const char *label,
							 bool is_alone);

/* from.c.  The first fills scope->fields; the second adds the joins that arrayJoin() calls need. */
extern char *ch_from_items(ChScope *scope, const char *separator);
extern char *ch_from_clause(ChScope *scope, const char *items, const char *separator);
extern ChRows *ch_find_cte(ChScope *scope, const ChName *name);

#endif
