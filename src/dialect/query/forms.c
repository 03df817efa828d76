/*
 * forms.c
 *    The functions that need more than the values of their arguments.
 */
#include "postgres.h"

#include "dialect/function/fn_aggregate.h"
#include "dialect/query/lookup.h"
#include "dialect/runtime/scalar.h"

static const ChType *
cast_target(const ChNode *node)
{
	const ChType *type;

	if (node->kind == NODE_STRING)
		type = ch_declared_type(ch_parse_quoted_type(node));
	else
		type = ch_declared_type(node);
	if (type->kind == CH_STRING && type->size > 0)
		ch_refuse(node->spot, "CAST to FixedString", "Use String: text is never padded here.");
	return type;
}

static ChValue *
cast(const ChCall *call)
{
	ChValue *value = ch_expression(call->scope, ch_arg(call->node, 0));
	const ChType *type = ch_widened_for(cast_target(ch_arg(call->node, 1)), value->type);

	if (type->kind == CH_DATETIME && !type->zone)
		type = ch_nullable_if(ch_datetime_type(type->bits, type->scale, value->type->zone),
							  type->is_nullable);

	/* To a Nullable type, a string that does not parse is NULL. */
	if (type->is_nullable && value->type->kind == CH_STRING && ch_can_scan(type))
		value = ch_parse_text(call->scope, value, ch_nullable_if(type, false), true);
	else
		value = ch_convert(call->scope, value, type);
	if (value->type->is_nullable && !type->is_nullable)
		value = ch_make(type, LEVEL_ATOM, "matview_ch.not_null(%v)", ch_exact(value));
	return ch_typed(value, type);
}

static ChValue *
type_name(const ChCall *call)
{
	return ch_literal(&ch_string,
					  ch_type_text(ch_expression(call->scope, ch_arg(call->node, 0))->type));
}

static ChValue *
current_database(const ChCall *call)
{
	return ch_literal(&ch_string, ch_current_database(call->scope->script, call->node->spot));
}

const ChFunction ch_form_functions[] = {
	{"CAST", "xx", cast, .flags = TAKES_TREES | ANY_CASE},
	{"toTypeName", "x", type_name, .flags = TAKES_TREES},
	{"currentDatabase", "", current_database},
	{NULL},
};
