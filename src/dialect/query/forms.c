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
	return ch_declared_type(node->kind == NODE_STRING ? ch_parse_quoted_type(node) : node);
}

static ChValue *
cast(const ChCall *call)
{
	ChValue *value = ch_expression(call->scope, ch_arg(call->node, 0));
	const ChType *type = ch_widened_for(cast_target(ch_arg(call->node, 1)), value->type);

	if (type->kind == CH_DATETIME && !type->zone)
		type = ch_nullable_if(ch_datetime_type(type->bits, type->scale, value->type->zone),
							  type->is_nullable);

	if (call->scope->settings.cast_keeps_null && value->type->is_nullable && type->kind < CH_ARRAY)
		type = ch_nullable_if(type, true);
	if (type->size > 0 && type->kind != CH_DECIMAL)
		value = ch_fixed_string(call->scope, value, type->size);

	/* To a Nullable type, a string that does not parse is NULL. */
	if (type->is_nullable && value->type->kind == CH_STRING && ch_can_scan(type))
		value = ch_cast_text(call->scope, value, type);
	else
		value = ch_convert(call->scope, value, type);
	if (value->type->is_nullable && !type->is_nullable)
		value = ch_make(type, LEVEL_ATOM, "matview_ch.not_null(%v)", ch_exact(value));
	return ch_typed(value, type);
}

static ChValue *
accurate_cast(const ChCall *call)
{
	const ChType *type = ch_declared_type(ch_parse_type_text(ARG(1)->literal));

	if (ch_is_time(type) ? ch_is_number(ARG(0)->type) : ch_is_fixed_text(type))
		ch_refuse(call->node->spot, psprintf("such an accurate cast to %s", ch_type_text(type)),
				  "Use CAST.");
	return ch_accurate_cast(call->scope, ARG(0), type, call->function->text != NULL);
}

static ChValue *
type_name(const ChCall *call)
{
	return ch_literal(&ch_string,
					  ch_type_text(ch_expression(call->scope, ch_arg(call->node, 0))->type));
}

static ChValue *
default_of_type(const ChCall *call)
{
	return ch_zero(ch_declared_type(ch_parse_type_text(ARG(0)->literal)));
}

/* A bit for each key, which is 1 if the row is a total over it. */
static ChValue *
grouping(const ChCall *call)
{
	ChValue *bits =
		ch_held_as(ch_make(&ch_uint64, LEVEL_ATOM, "GROUPING(%L)", call->args), INT4OID);

	if (!call->scope->select || !call->scope->select->subtotals || call->scope->gives_totals)
		ch_refuse(call->node->spot, "grouping() without subtotals, or with WITH TOTALS", NULL);
	bits->has_aggregate = true;
	return ch_typed(bits, &ch_uint64);
}

static ChValue *
current_database(const ChCall *call)
{
	return ch_literal(&ch_string, ch_current_database(call->scope->script, call->node->spot));
}

const ChFunction ch_form_functions[] = {
	{"CAST", "xx", cast, .flags = TAKES_TREES | ANY_CASE},
	{"accurateCast", "xK", accurate_cast},
	{"accurateCastOrNull", "xK", accurate_cast, "NULL"},
	{"toTypeName", "x", type_name, .flags = TAKES_TREES},
	{"defaultValueOfTypeName", "K", default_of_type},
	{"grouping", "x*", grouping, .flags = ANY_CASE},
	{"currentDatabase", "", current_database},
	{"current_database", "", current_database, .flags = ANY_CASE},
	{NULL},
};
