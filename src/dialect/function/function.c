/*
 * function.c
 *    Checks and prepares the arguments of a scalar function.
 */
#include "postgres.h"

#include "dialect/function/function.h"
#include "dialect/runtime/scalar.h"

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

static ChValue *
prepare_pattern(ChScope *scope, ChValue *pattern, ChPatternUse use)
{
	const char *problem;
	char *text;

	if (!pattern->literal)
		return ch_make(&ch_string, LEVEL_ATOM, "matview_ch.match_pattern(%v)", pattern);
	if (!(text = ch_translate_pattern(pattern->literal, use, &problem)))
		ch_refuse(scope->spot, psprintf("a pattern with %s", problem), CH_PATTERN_HINT);
	return ch_literal(&ch_string, text);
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
		case 'Y':
			if (type->kind != CH_STRING && type->kind != CH_BYTES && type->kind != CH_ENUM &&
				!type->is_json)
				return NULL;
			if (letter == 'Y')
				return ch_padded_bytes(scope, value);
			value = type->kind == CH_STRING ? value : ch_convert(scope, value, &ch_string);
			return letter == 'B' ? ch_collated(value) : value;
		case 'P':
		case 'E':
		case 'R':
			value = prepare_argument(scope, value, 'S');
			return value ? prepare_pattern(scope, value, letter) : NULL;
		case 'A':
			return type->kind == CH_ARRAY ? ch_exact(value) : NULL;
		case 'M':
			return type->kind == CH_MAP ? value : NULL;
		default:
			return value;
	}
}

void
ch_prepare_arguments(const ChCall *call)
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
		if (strchr("kKER", *letter) && !((ChValue *) lfirst(cell))->literal)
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
	const ChFunction *function = call->function;
	ChValue *value =
		ch_fill(function->result ? function->result : ARG(0)->type, function->text, call->args);

	value->is_stable |= (function->flags & IS_STABLE) != 0;
	if (function->oid)
		value->oid = function->oid;
	return function->flags & HIDES_NULL ? ch_null_if_any(value, call->args) : value;
}

/* The arguments are still as ch_expression() gave them. */
ChValue *
ch_apply_function(ChCall *call)
{
	int flags = call->function->flags;
	bool pads;
	ChValue *result;
	ListCell *cell;

	foreach (cell, call->args)
	{
		ChValue *value = lfirst(cell);

		if (ch_is_null(value) && !(flags & TAKES_NULL))
			return ch_null(&ch_nothing);
		lfirst(cell) = ch_typed(value, ch_undecorated(value->type));
	}
	if ((pads = flags & SEES_PADDING && call->args && ch_is_fixed_text(ARG(0)->type)))
		linitial(call->args) = ch_padded_text(ARG(0));
	ch_prepare_arguments(call);
	result = call->function->translate ? call->function->translate(call) : fill_template(call);
	if (flags & IN_ANY_ORDER && ch_is_container(ARG(0)->type))
		return ch_showing_order(result, false);
	return pads && result->type->kind == CH_STRING ? ch_without_padding(result) : result;
}
