/*
 * fn_map.c
 *    Maps and tuples.
 */
#include "postgres.h"

#include "dialect/function/function.h"

static ChValue *
make_map(const ChCall *call)
{
	List *sides[2] = {NIL, NIL};

	if (NARGS % 2 != 0)
		ch_error(call->node->spot, ERRCODE_UNDEFINED_FUNCTION, "a key of the map has no value");
	for (int i = 0; i < NARGS; i++)
		sides[i % 2] = lappend(sides[i % 2], ARG(i));
	return ch_make_container(call->scope,
							 ch_map_type(ch_common_type(call->scope, sides[0]),
										 ch_common_type(call->scope, sides[1]), call->node->spot),
							 call->args);
}

static ChValue *
from_arrays(const ChCall *call)
{
	return ch_make_map(call->scope, ARG(0), ARG(1));
}

/* The later map's values win. */
static ChValue *
update(const ChCall *call)
{
	const ChType *type = ch_common_type(call->scope, call->args);

	return ch_make(type, LEVEL_OPERATOR, "%l || %r", ch_convert(call->scope, ARG(0), type),
				   ch_convert(call->scope, ARG(1), type));
}

static ChValue *
sort(const ChCall *call)
{
	return ch_typed(ARG(0), ch_sorted_map_type(ARG(0)->type));
}

static ChValue *
make_tuple(const ChCall *call)
{
	List *types = NIL;

	if (NARGS > FUNC_MAX_ARGS)
		ch_error(call->node->spot, ERRCODE_TOO_MANY_ARGUMENTS, "tuple has more than %d elements",
				 FUNC_MAX_ARGS);
	for (int i = 0; i < NARGS; i++)
		types = lappend(types, (ChType *) ARG(i)->type);
	return ch_make_tuple(call->args, ch_tuple_type(types, NIL, call->node->spot));
}

static bool
is_named(const ChValue *which, const char *name)
{
	return ch_is_string_literal(which) && strcmp(which->literal, name) == 0;
}

ChValue *
ch_tuple_element(ChScope *scope, ChValue *tuple, const ChValue *which)
{
	const ChType *type = tuple->type;

	if (type->kind == CH_MAP && is_named(which, "keys"))
		return ch_map_keys(scope, tuple);
	if (type->kind == CH_MAP && is_named(which, "values"))
		return ch_map_values(scope, tuple);
	if (type->is_nullable && !type->is_json && is_named(which, "null"))
		return ch_as_condition(
			ch_typed(ch_make(&ch_uint8, LEVEL_COMPARISON, "%r IS NULL", tuple), &ch_uint8));
	if (type->kind == CH_ARRAY && is_named(which, "size0"))
		return ch_held_as(ch_make(&ch_uint64, LEVEL_ATOM, "cardinality(%v)", tuple), INT4OID);
	if (type->is_json && ch_is_string_literal(which))
		return ch_json_member(scope, tuple, which->literal);
	while (type->kind == CH_ARRAY)
		type = type->element;
	if (type->kind != CH_TUPLE)
		ch_wrong_argument(scope, "tupleElement", tuple);
	if (!ch_is_string_literal(which))
		return ch_pick_fields(scope, tuple,
							  ch_constant_integer(scope, which, 1, list_length(type->fields)) - 1);
	foreach_ptr (char, name, type->field_names)
		if (strcmp(name, which->literal) == 0)
			return ch_pick_fields(scope, tuple, foreach_current_index(name));
	ch_error(scope->spot, ERRCODE_UNDEFINED_COLUMN, "type %s has no element \"%s\"",
			 ch_type_text(type), which->literal);
}

static ChValue *
tuple_element(const ChCall *call)
{
	return ch_tuple_element(call->scope, ARG(0), ARG(1));
}

const ChFunction ch_map_functions[] = {
	{"map", "?x*", make_map, .flags = TAKES_NULL},
	{"mapFromArrays", "AA", from_arrays},
	{"mapSort", "M", sort},
	{"mapUpdate", "MM", update},
	{"tuple", "?x*", make_tuple, .flags = TAKES_NULL},
	{"tupleElement", "xx", tuple_element},
	{NULL},
};
