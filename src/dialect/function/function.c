/*
 * function.c
 *    Finds a scalar function, and checks and prepares its arguments.
 */
#include "postgres.h"

#include "dialect/function/function.h"

static const ChFunction *const function_tables[] = {
	ch_compare_functions, ch_number_functions, ch_logic_functions,	ch_array_functions,
	ch_time_functions,	  ch_cast_functions,   ch_string_functions, NULL};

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

void
ch_wrong_argument(ChScope *scope, const char *function, const ChValue *argument)
{
	ch_report(
		scope->spot, ERRCODE_DATATYPE_MISMATCH,
		argument->type->kind == CH_STATE ? "Read a state with its function's -Merge form." : NULL,
		"function %s cannot take an argument of type %s", function, ch_type_text(argument->type));
}

int
ch_constant_integer(ChScope *scope, const ChValue *value, int min, int max)
{
	bool is_constant = value->literal && value->type->kind == CH_INT;
	int64 number = is_constant ? strtoi64(value->literal, NULL, 10) : 0;

	if (!is_constant || number < min || number > max)
		ch_error(scope->spot, ERRCODE_INVALID_PARAMETER_VALUE,
				 "expected an integer literal from %d to %d", min, max);
	return number;
}

/* NULL if the argument does not suit its letter of the signature. */
static ChValue *
prepare_argument(ChScope *scope, ChValue *value, char letter)
{
	const ChType *type = value->type;

	switch (letter)
	{
		case 'N':
			/* As a numeric, a Float32's literal would keep digits that it does not have. */
			if (type->kind == CH_FLOAT && type->bits == 32)
				return ch_exact(value);
			return ch_is_number(type) ? ch_number(value) : NULL;
		case 'I':
		case 'k':
			return ch_is_integer(type) ? ch_number(value) : NULL;
		case 'C':
			return ch_condition(scope, value);
		case 'T':
			return ch_is_time(type) ? value : NULL;
		case 'S':
		case 'B':
		case 'K':
			if (type->kind != CH_STRING && type->kind != CH_ENUM)
				return NULL;
			value = type->kind == CH_ENUM ? ch_convert(scope, value, &ch_string) : value;
			return letter == 'B' ? ch_collated(value) : value;
		case 'A':
			return type->kind == CH_ARRAY ? value : NULL;
		case 'M':
			return type->kind == CH_MAP ? value : NULL;
		default:
			return value;
	}
}

static void
prepare_arguments(const ChCall *call)
{
	const char *letter = call->function->signature;
	bool is_optional = false;
	ListCell *cell;

	foreach (cell, call->args)
	{
		ChValue *value = lfirst(cell);

		is_optional |= *letter == '?';
		letter += (*letter == '?') - (*letter == '*');
		if (*letter == '\0')
			ch_error(call->node->spot, ERRCODE_UNDEFINED_FUNCTION,
					 "function %s has too many arguments", call->node->text);
		if (!(lfirst(cell) = prepare_argument(call->scope, value, *letter)))
			ch_wrong_argument(call->scope, call->node->text, value);
		if ((*letter == 'k' || *letter == 'K') && !((ChValue *) lfirst(cell))->literal)
			ch_error(call->node->spot, ERRCODE_FEATURE_NOT_SUPPORTED,
					 "argument %d of function %s must be a literal",
					 foreach_current_index(cell) + 1, call->node->text);
		letter++;
	}
	if (!is_optional && *letter != '\0' && *letter != '?' && *letter != '*')
		ch_error(call->node->spot, ERRCODE_UNDEFINED_FUNCTION, "function %s has too few arguments",
				 call->node->text);
}

static ChValue *
fill_template(const ChCall *call)
{
	ChValue *args[3] = {0};
	ChValue *value;

	for (int i = 0; i < NARGS; i++)
		args[i] = ARG(i);
	value = ch_make(call->function->result, LEVEL_ATOM, call->function->text, args[0], args[1],
					args[2]);
	return call->function->oid ? ch_held_as(value, call->function->oid) : value;
}

ChValue *
ch_call_function(ChScope *scope, ChNode *node)
{
	ChCall call = {scope, find_function(node), node};
	bool has_null = false;
	ListCell *cell;

	if (node->parameters || node->is_distinct || node->window)
		ch_error(node->spot, ERRCODE_WRONG_OBJECT_TYPE, "function %s is not an aggregate",
				 node->text);
	if (call.function->flags & TAKES_TREES)
	{
		if (list_length(node->args) != strlen(call.function->signature))
			ch_error(node->spot, ERRCODE_UNDEFINED_FUNCTION,
					 "wrong number of arguments for function %s", node->text);
		return call.function->translate(&call);
	}

	foreach (cell, node->args)
	{
		ChValue *value = ch_expression(scope, lfirst(cell));

		has_null |= ch_is_null(value);
		call.args = lappend(call.args, ch_typed(value, ch_undecorated(value->type)));
	}
	if (has_null && !(call.function->flags & TAKES_NULL))
		return ch_null(&ch_nothing);
	prepare_arguments(&call);
	return call.function->translate ? call.function->translate(&call) : fill_template(&call);
}
