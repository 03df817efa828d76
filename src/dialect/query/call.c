/*
 * call.c
 *    Finds the function that a call names, and translates its arguments.
 */
#include "postgres.h"

#include "dialect/function/fn_aggregate.h"
#include "dialect/query/select.h"

static const ChFunction *const function_tables[] = {ch_compare_functions, ch_number_functions,
													ch_logic_functions,	  ch_array_functions,
													ch_time_functions,	  ch_cast_functions,
													ch_string_functions,  ch_membership_functions,
													ch_form_functions,	  NULL};

/* For functions that we lack, by a part of their name. */
static const struct
{
	const char *part;
	const char *hint;
} hints[] = {
	{"Hash", "PostgreSQL has md5() and hashtextextended(), whose values differ."},
	{"dictGet", "Join the table that the dictionary was loaded from."},
	{"uniq", "Use uniq or uniqExact."},
	{"JSON", "Use JSONHas, or JSONExtractString, -Int, -UInt, -Float, -Bool or -Raw."},
	{"windowFunnel", "Use window functions, or a join for each step."},
	{"tuple", "Use a column for each element."},
	{"formatDateTime", "Use formatDateTime."},
	{"parseDateTime", "Use toDateTime(), or to_timestamp() in PostgreSQL."},
	{"rand", "PostgreSQL has random()."},
	{"", "A view made with matview_ch.create_view() can call any function of PostgreSQL."},
};

static const ChFunction *
find_function(const ChNode *node)
{
	int i = 0;

	for (const ChFunction *const *table = function_tables; *table; table++)
	{
		for (const ChFunction *function = *table; function->name; function++)
		{
			if (function->flags & ANY_CASE ? pg_strcasecmp(function->name, node->text) == 0
										   : strcmp(function->name, node->text) == 0)
				return function;
		}
	}
	while (!strstr(node->text, hints[i].part))
		i++;
	ch_refuse(node->spot, psprintf("function \"%s\"", node->text), hints[i].hint);
}

static List *
translate_all(ChScope *scope, List *nodes)
{
	List *values = NIL;
	ListCell *cell;

	foreach (cell, nodes)
		values = lappend(values, ch_expression(scope, lfirst(cell)));
	return values;
}

static ChValue *
call_aggregate(ChScope *scope, ChNode *node)
{
	bool counts_rows = node->args && ch_arg(node, 0)->kind == NODE_STAR &&
					   pg_strncasecmp(node->text, "count", strlen("count")) == 0;
	List *parameters = translate_all(scope, node->parameters);
	List *args = translate_all(scope, list_copy_tail(node->args, counts_rows));
	bool may_be_empty = !scope->is_grouped;
	ChValue *over = node->window ? ch_over_clause(scope, node->window, &may_be_empty) : NULL;

	return ch_call_aggregate(scope, node, parameters, args, over, may_be_empty);
}

ChValue *
ch_call(ChScope *scope, ChNode *node)
{
	ChCall call = {scope, .node = node};

	if (ch_is_aggregate(node->text))
		return call_aggregate(scope, node);
	if (node->window)
		return ch_call_window_function(scope, node);

	call.function = find_function(node);
	if (node->parameters || node->is_distinct)
		ch_error(node->spot, ERRCODE_WRONG_OBJECT_TYPE, "function %s is not an aggregate",
				 node->text);
	if (call.function->flags & TAKES_TREES)
	{
		if (list_length(node->args) != strlen(call.function->signature))
			ch_error(node->spot, ERRCODE_UNDEFINED_FUNCTION,
					 "wrong number of arguments for function %s", node->text);
		return call.function->translate(&call);
	}
	call.args = translate_all(scope, node->args);
	return ch_apply_function(&call);
}
