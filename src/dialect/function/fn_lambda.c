/*
 * fn_lambda.c
 *    The functions that take a lambda.
 *
 * Each works on the array of the lambda's results or, where the lambda may be
 * left out, on the array itself.
 */
#include "postgres.h"

#include "dialect/function/function.h"

static ChValue *
results(const ChCall *call)
{
	if (!call->mapped && ARG(0)->type->kind != CH_ARRAY)
		ch_wrong_argument(call->scope, call->node->text, ARG(0));
	return call->mapped ? call->mapped : ARG(0);
}

static ChValue *
results_as(const ChCall *call, const ChType *element)
{
	return ch_convert(call->scope, results(call), ch_array_type(element, call->node->spot));
}

static ChValue *
conditions(const ChCall *call)
{
	if (!ch_is_integer(results(call)->type->element) &&
		results(call)->type->element->kind != CH_NOTHING)
		ch_wrong_argument(call->scope, call->node->text, results(call));
	return results_as(call, ch_nullable_if(&ch_bool, true));
}

static ChValue *
map(const ChCall *call)
{
	if (!call->mapped)
		ch_error(call->node->spot, ERRCODE_UNDEFINED_FUNCTION, "function %s needs a lambda",
				 call->node->text);
	return call->mapped;
}

static ChValue *
filter(const ChCall *call)
{
	ChValue *array = ARG(0)->type->kind == CH_MAP ? ch_map_entries(call->scope, ARG(0)) : ARG(0);

	map(call);
	array =
		ch_make(array->type, LEVEL_ATOM, "matview_ch.array_where(%v, %v)", array, conditions(call));
	return ARG(0)->type->kind == CH_MAP ? ch_convert(call->scope, array, ARG(0)->type) : array;
}

static ChValue *
apply_to_map(const ChCall *call)
{
	List *fields = map(call)->type->element->fields;

	if (list_length(fields) != 2)
		ch_wrong_argument(call->scope, call->node->text, call->mapped);
	return ch_make_map(call->scope, ch_pick_fields(call->scope, call->mapped, 0),
					   ch_pick_fields(call->scope, call->mapped, 1));
}

/* The function's text is the position among those that pass. */
static ChValue *
pick(const ChCall *call)
{
	return ch_or_zero(ch_array_element(filter(call), ch_literal(&ch_int64, call->function->text)));
}

/* The function's text is a template on the array of conditions. */
static ChValue *
test(const ChCall *call)
{
	return ch_held_as(
		ch_fill(call->function->result, call->function->text, list_make1(conditions(call))),
		call->function->oid);
}

ChValue *
ch_sort_by(ChScope *scope, ChValue *array, ChValue *keys, bool is_descending)
{
	const ChType *type = keys->type->element;

	/* The sort is stable, so sorting by each element of a tuple, from the last, sorts by all. */
	for (int i = list_length(type->fields) - 1; i >= 0; i--)
	{
		ChValue *part = ch_pick_fields(scope, keys, i);

		array = ch_sort_by(scope, array, part, is_descending);
		keys = ch_sort_by(scope, keys, part, is_descending);
		ch_spend(scope->script, scope->spot, strlen(keys->sql));
	}
	if (type->fields)
		return array;

	/* nan comes last in both directions. */
	if (type->kind == CH_ENUM || type->kind == CH_UUID || (type->kind == CH_FLOAT && is_descending))
	{
		ChEach *each = ch_each_begin(scope, list_make1(keys));
		ChValue *key = linitial(each->elements);

		keys = ch_each_end(each, type->kind == CH_FLOAT ? ch_make(type, LEVEL_AFFIX, "-%a", key)
														: ch_sortable(scope, key));
		is_descending &= type->kind != CH_FLOAT;
	}
	else
		keys = ch_sortable(scope, keys);
	return ch_make(array->type, LEVEL_ATOM, "matview_ch.array_by(%v, %v, %s)", array, keys,
				   is_descending ? "true" : "false");
}

static ChValue *
sort(const ChCall *call)
{
	return ch_sort_by(call->scope, ARG(0), results(call), call->function->text != NULL);
}

static ChValue *
extreme(const ChCall *call)
{
	return ch_or_zero(ch_array_element(
		ch_sort_by(call->scope, results(call), results(call), call->function->text != NULL),
		ch_integer(1)));
}

/* With a `text`, the sum up to each element. */
static ChValue *
sum(const ChCall *call)
{
	const ChType *type = results(call)->type->element;
	ChValue *array;

	if (!ch_is_number(type) || type->is_nullable || type->is_wide)
		ch_wrong_argument(call->scope, call->node->text, results(call));
	array = ch_exact(results_as(call, ch_sum_type(type)));
	if (call->function->text)
		return ch_make(array->type, LEVEL_ATOM, "matview_ch.array_running_sum(%v)", array);
	return ch_make(array->type->element, LEVEL_ATOM, "matview_ch.array_sum(%v)", array);
}

static ChValue *
mean(const ChCall *call)
{
	return ch_make(&ch_float64, LEVEL_PRODUCT, "%a / greatest(cardinality(%v), 1)",
				   ch_float(sum(call)), results(call));
}

const ChFunction ch_lambda_functions[] = {
	{"arrayMap", "A", map, .flags = TAKES_LAMBDA},
	{"arrayFilter", "A", filter, .flags = TAKES_LAMBDA},
	{"arrayFirst", "A", pick, "1", .flags = TAKES_LAMBDA},
	{"arrayLast", "A", pick, "-1", .flags = TAKES_LAMBDA},
	{"arrayFirstIndex", "A", test, "coalesce(array_position(%v, true), 0)", &ch_uint32,
	 TAKES_LAMBDA, INT4OID},
	{"arrayCount", "A", test, "cardinality(array_positions(%v, true))", &ch_uint32,
	 TAKES_LAMBDA | IN_ANY_ORDER, INT4OID},
	{"arrayExists", "A", test, "(%1 @> '{t}')", &ch_uint8, TAKES_LAMBDA | IN_ANY_ORDER, BOOLOID},
	{"arrayAll", "A", test, "(%1 <@ '{t}')", &ch_uint8, TAKES_LAMBDA | IN_ANY_ORDER, BOOLOID},
	{"arraySort", "A", sort, .flags = TAKES_LAMBDA | IN_ANY_ORDER},
	{"arrayReverseSort", "A", sort, "DESC", .flags = TAKES_LAMBDA | IN_ANY_ORDER},
	{"arrayMin", "A", extreme, .flags = TAKES_LAMBDA | IN_ANY_ORDER},
	{"arrayMax", "A", extreme, "DESC", .flags = TAKES_LAMBDA | IN_ANY_ORDER},
	{"arraySum", "A", sum, .flags = TAKES_LAMBDA | IN_ANY_ORDER},
	{"arrayCumSum", "A", sum, "running", .flags = TAKES_LAMBDA},
	{"arrayAvg", "A", mean, .flags = TAKES_LAMBDA | IN_ANY_ORDER},
	{"mapFilter", "M", filter, .flags = TAKES_LAMBDA},
	{"mapApply", "M", apply_to_map, .flags = TAKES_LAMBDA},
	{"mapExists", "M", test, "(%1 @> '{t}')", &ch_uint8, TAKES_LAMBDA | IN_ANY_ORDER, BOOLOID},
	{"mapAll", "M", test, "(%1 <@ '{t}')", &ch_uint8, TAKES_LAMBDA | IN_ANY_ORDER, BOOLOID},
	{NULL},
};
