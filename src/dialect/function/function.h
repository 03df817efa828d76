/*
 * function.h
 *    The tables of ClickHouse's scalar functions and operators.
 */
#ifndef MATVIEW_CH_FUNCTION_H
#define MATVIEW_CH_FUNCTION_H

#include "dialect/function/sql_value.h"

#define ANY_CASE 0x01	   /* of the name */
#define TAKES_NULL 0x02	   /* otherwise a literal NULL among the arguments is the result */
#define TAKES_TREES 0x04   /* the translator reads the node, and gets no `args` */
#define TAKES_LAMBDA 0x08  /* optionally, before the arguments of its signature */
#define HIDES_NULL 0x10	   /* the template does not give NULL for a NULL by itself */
#define IS_STABLE 0x20	   /* PostgreSQL does not call the template immutable */
#define IS_MACRO 0x40	   /* `text` is a lambda in ClickHouse's SQL, or another function's name */
#define SEES_PADDING 0x80  /* a FixedString as its first argument is padded, with chr(1) for 0 */
#define IN_ANY_ORDER 0x100 /* the order of an array does not show in the result */

typedef struct ChCall
{
	ChScope *scope;
	const struct ChFunction *function;
	ChNode *node;
	List *args;
	ChValue *mapped; /* the array of the lambda's results, if there is a lambda */
} ChCall;

#define ARG(n) ((ChValue *) list_nth(call->args, n))
#define NARGS list_length(call->args)

/*
 * A signature has a letter for each argument.  Those after '?' are optional,
 * and '*' repeats the last.
 *   N number      I integer     C condition     T date or time
 *   S string      B string, to be compared by bytes     Y string as bytea
 *   A array       M map
 *   k constant integer          K constant string       x anything
 *   P pattern to match          E, R constant pattern to extract or replace by
 */
typedef struct ChFunction
{
	const char *name;
	const char *signature;

	/* Without a translator, `text` is a template for ch_fill() that needs no parentheses. */
	ChValue *(*translate)(const ChCall *call);
	const char *text;
	const ChType *result; /* NULL for the first argument's type */
	int flags;
	Oid oid; /* of the template, if not that of `result` */
} ChFunction;

/* Each ends with a NULL name. */
extern const ChFunction ch_array_functions[], ch_cast_functions[], ch_compare_functions[],
	ch_logic_functions[], ch_number_functions[], ch_string_functions[], ch_time_functions[],
	ch_lambda_functions[], ch_map_functions[], ch_hash_functions[], ch_json_functions[],
	ch_url_functions[];
extern const ChFunction ch_number_macros[], ch_string_macros[], ch_address_macros[],
	ch_map_macros[], ch_time_macros[], ch_array_macros[], ch_json_macros[], ch_aggregate_macros[];

/* fn_map.c.  By position or name; of an array of tuples, it gives an array. */
extern ChValue *ch_tuple_element(ChScope *scope, ChValue *tuple, const ChValue *which);

/* fn_cast.c */
extern ChValue *ch_fixed_string(ChScope *scope, ChValue *value, int size);
extern ChValue *ch_padded_bytes(ChScope *scope, ChValue *string);
extern ChValue *ch_padded_text(ChValue *string);
extern ChValue *ch_without_padding(ChValue *string);
extern ChValue *ch_accurate_cast(ChScope *scope, ChValue *value, const ChType *type, bool or_null);

/* fn_lambda.c */
extern ChValue *ch_sort_by(ChScope *scope, ChValue *array, ChValue *keys, bool is_descending);

/* fn_array.c */
extern ChValue *ch_concatenate_arrays(const ChCall *call);
extern ChValue *ch_array_element(ChValue *array, ChValue *index);

/* function.c */
extern void ch_prepare_arguments(const ChCall *call);
extern ChValue *ch_apply_function(ChCall *call);
extern int ch_constant_integer(ChScope *scope, const ChValue *value, int min, int max);
pg_noreturn extern void ch_wrong_argument(ChScope *scope, const char *function,
										  const ChValue *argument);

#endif
