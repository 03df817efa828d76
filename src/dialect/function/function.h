/*
 * function.h
 *    The tables of ClickHouse's scalar functions and operators.
 */
#ifndef MATVIEW_CH_FUNCTION_H
#define MATVIEW_CH_FUNCTION_H

#include "dialect/function/sql_value.h"

#define ANY_CASE 0x01	 /* of the name */
#define TAKES_NULL 0x02	 /* otherwise a literal NULL among the arguments is the result */
#define TAKES_TREES 0x04 /* the translator reads the node, and gets no `args` */

typedef struct ChCall
{
	ChScope *scope;
	const struct ChFunction *function;
	ChNode *node;
	List *args;
} ChCall;

#define ARG(n) ((ChValue *) list_nth(call->args, n))
#define NARGS list_length(call->args)

/*
 * A signature has a letter for each argument.  Those after '?' are optional,
 * and '*' repeats the last.
 *   N number      I integer     C condition     T date or time
 *   S string      B string, to be taken as bytes        A array     M map
 *   k constant integer          K constant string       x anything
 */
typedef struct ChFunction
{
	const char *name;
	const char *signature;

	/* Without a translator, `text` is a template for ch_make() that needs no parentheses. */
	ChValue *(*translate)(const ChCall *call);
	const char *text;
	const ChType *result;
	int flags;
	Oid oid; /* of the template, if not that of `result` */
} ChFunction;

/* Each ends with a NULL name. */
extern const ChFunction ch_array_functions[], ch_cast_functions[], ch_compare_functions[],
	ch_logic_functions[], ch_number_functions[], ch_string_functions[], ch_time_functions[];

/* function.c */
extern ChValue *ch_apply_function(ChCall *call);
extern int ch_constant_integer(ChScope *scope, const ChValue *value, int min, int max);
pg_noreturn extern void ch_wrong_argument(ChScope *scope, const char *function,
										  const ChValue *argument);

#endif
