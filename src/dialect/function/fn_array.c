/*
 * fn_array.c
 *    Arrays and maps, and the functions that take strings too.
 */
#include "postgres.h"

#include "dialect/function/function.h"

/* jsonb_build_object() takes at most 100 arguments. */
#define PAIRS_PER_CALL 50

/* In ClickHouse the first of two equal keys wins, and in jsonb the last. */
static ChValue *
build_map(ChScope *scope, const ChType *type, List *parts)
{
	List *calls = NIL;
	List *args = NIL;

	for (int i = list_length(parts) - 2; i >= 0; i -= 2)
	{
		args = lappend(args, list_nth(parts, i));
		args = lappend(args, ch_storable(ch_convert(scope, list_nth(parts, i + 1), type->element)));
		if (i == 0 || list_length(args) == 2 * PAIRS_PER_CALL)
		{
			calls = lappend(calls, ch_make(type, LEVEL_ATOM, "jsonb_build_object(%L)", args));
			args = NIL;
		}
	}
	return ch_as_stable(list_length(calls) == 1 ? linitial(calls)
												: ch_chain(type, LEVEL_OPERATOR, " || ", calls));
}

static ChValue *
build_array(ChScope *scope, const ChType *type, List *parts)
{
	List *elements = list_copy(parts);
	Oid oid = ch_unify(scope, elements, type->element);

	return ch_make(type, LEVEL_ATOM,
				   oid == ch_type_oid(type->element) ? "ARRAY[%L]" : "ARRAY[%L]::%t", elements,
				   type);
}

/* It remembers its parts, so that converting it can convert each of them. */
ChValue *
ch_make_container(ChScope *scope, const ChType *type, List *parts)
{
	ChValue *value;
	ListCell *cell;

	if (!parts)
		return ch_zero(type);
	foreach (cell, parts)
	{
		ChValue *part = lfirst(cell);

		if (ch_is_null(part) && !type->element->is_nullable)
			lfirst(cell) = ch_zero(type->element);
	}
	value = type->kind == CH_MAP ? build_map(scope, type, parts) : build_array(scope, type, parts);
	value->type = type;
	value->parts = parts;
	return value;
}

static ChValue *
make_array(const ChCall *call)
{
	return ch_make_container(
		call->scope,
		ch_container_type(CH_ARRAY, ch_common_type(call->scope, call->args), call->node->spot),
		call->args);
}

static ChValue *
make_map(const ChCall *call)
{
	List *values = NIL;

	for (int i = 0; i < NARGS; i += 2)
	{
		if (i + 1 == NARGS)
			ch_error(call->node->spot, ERRCODE_UNDEFINED_FUNCTION, "a key of the map has no value");
		if (ARG(i)->type->kind != CH_STRING)
			ch_refuse(call->node->spot, "a Map whose keys are not strings", "Use toString(key).");
		values = lappend(values, ARG(i + 1));
	}
	return ch_make_container(
		call->scope,
		ch_container_type(CH_MAP, ch_common_type(call->scope, values), call->node->spot),
		call->args);
}

/* From the text in which jsonb gives a map's values. */
static ChValue *
from_json_text(ChValue *text, const ChType *type)
{
	const ChType *element = type->kind == CH_ARRAY ? type->element : type;
	ChValue *value;

	if (element->kind == CH_STRING)
		return ch_typed(text, type);
	value = ch_typed(ch_make(type, LEVEL_ATOM, "%a::%t", text, type), type);
	return ch_is_number(element) ? value : ch_as_stable(value);
}

static ChValue *
array_element(ChValue *array, ChValue *index, const ChType *type)
{
	ChValue *position = index;

	if (!index->literal && index->type->is_signed)
		position = ch_make(&ch_int64, LEVEL_ATOM,
						   "CASE WHEN %a < 0 THEN cardinality(%v) + 1 + %a ELSE %v END", index,
						   array, index, index);
	else if (index->literal && *index->literal == '-')
		position = ch_make(&ch_int64, LEVEL_SUM, "cardinality(%v) + 1 + %r", array, index);
	return ch_typed(
		ch_make(type, LEVEL_ATOM, array->qualified ? "%v[%v]" : "(%v)[%v]", array, position), type);
}

static ChValue *
subscript(const ChCall *call)
{
	ChValue *container = ARG(0);
	ChValue *key = ch_number(ARG(1));
	const ChType *type = container->type->element;
	ChValue *value;

	if (container->type->kind == CH_ARRAY && key->type->kind == CH_INT)
		value = array_element(container, key, ch_undecorated(type));
	else if (container->type->kind == CH_MAP && key->type->kind == CH_STRING)
		value = from_json_text(ch_make(&ch_string, LEVEL_OPERATOR, "%l ->> %r", container, key),
							   ch_undecorated(type));
	else
		ch_wrong_argument(call->scope, call->node->text, type ? key : container);
	return ch_null_if_any(ch_or_zero(value), call->args);
}

static ChValue *
size_of(const ChCall *call)
{
	const ChType *type = ARG(0)->type;
	const char *template = type->kind == CH_STRING	? "octet_length(%v)"
						   : type->kind == CH_ARRAY ? "cardinality(%v)"
						   : type->kind == CH_MAP	? "cardinality(matview_ch.map_keys(%v))"
													: NULL;

	if (!template)
		ch_wrong_argument(call->scope, call->node->text, ARG(0));
	if (type->kind == CH_STRING && type->size > 0)
		return ch_null_if_any(ch_typed(ch_integer(type->size), &ch_uint64), call->args);
	return ch_held_as(ch_make(&ch_uint64, LEVEL_ATOM, template, ch_exact(ARG(0))), INT4OID);
}

static ChValue *
test_empty(const ChCall *call)
{
	const ChType *type = ch_nullable_if(ARG(0)->type, false);

	if (type->kind != CH_STRING && type->kind != CH_ARRAY && type->kind != CH_MAP &&
		type->kind != CH_UUID)
		ch_wrong_argument(call->scope, call->node->text, ARG(0));
	return ch_compare(call->scope, ARG(0), call->function->text, ch_zero(type));
}

/* Gives an array and what is sought in it the same type. */
static void
match_element_type(const ChCall *call)
{
	const ChType *type = ARG(0)->type->element;
	bool is_label = type->kind == CH_ENUM && ch_is_string_literal(ARG(1)) &&
					ch_find_label(type, ARG(1)->literal);

	if (!is_label)
		type = ch_common_type(call->scope, list_make2(ch_null(type), ARG(1)));
	linitial(call->args) =
		ch_convert(call->scope, ARG(0), ch_container_type(CH_ARRAY, type, call->node->spot));
	lsecond(call->args) = ch_exact(ch_convert(call->scope, ARG(1), type));
}

static ChValue *
map_contains(const ChCall *call)
{
	if (ARG(1)->type->kind != CH_STRING)
		ch_wrong_argument(call->scope, call->node->text, ARG(1));
	return ch_as_condition(ch_make(&ch_uint8, LEVEL_OPERATOR, "%l ? %r", ARG(0), ARG(1)));
}

static ChValue *
index_of(const ChCall *call)
{
	ChValue *position;

	match_element_type(call);
	position = ch_make(&ch_uint64, LEVEL_ATOM, "coalesce(array_position(%L), 0)", call->args);
	if (ARG(1)->type->kind == CH_FLOAT)
		position = ch_make(&ch_uint64, LEVEL_ATOM, "CASE WHEN %a = 'NaN' THEN 0 ELSE %v END",
						   ARG(1), position);
	return ch_typed(ch_held_as(position, INT4OID), &ch_uint64);
}

static ChValue *
has(const ChCall *call)
{
	if (ARG(0)->type->kind == CH_MAP)
		return map_contains(call);
	if (ARG(0)->type->kind != CH_ARRAY)
		ch_wrong_argument(call->scope, call->node->text, ARG(0));
	if (ARG(1)->type->is_nullable || ARG(1)->type->kind == CH_FLOAT)
		return ch_condition(call->scope, index_of(call));
	match_element_type(call);
	return ch_as_condition(ch_make(&ch_uint8, LEVEL_OPERATOR, "%l @> ARRAY[%v]", ARG(0), ARG(1)));
}

static ChValue *
sort_array(const ChCall *call)
{
	const ChType *element = ARG(0)->type->element;

	if (element->kind == CH_ENUM && !element->sql_name)
		return ch_make(ARG(0)->type, LEVEL_ATOM, "matview_ch.array_sorted(%v, ARRAY[%s])", ARG(0),
					   ch_labels_sql(element));
	return ch_make(ARG(0)->type, LEVEL_ATOM, "matview_ch.array_sorted(%v)",
				   ch_sortable(call->scope, ARG(0)));
}

static ChValue *
join_strings(const ChCall *call)
{
	const ChType *element = ARG(0)->type->element;

	/* Only for these is PostgreSQL's text the same. */
	if (element->kind != CH_STRING && element->kind != CH_INT && element->kind != CH_ENUM &&
		element->kind != CH_UUID && element->kind != CH_NOTHING)
		ch_refuse(call->node->spot, psprintf("arrayStringConcat of %s", ch_type_text(ARG(0)->type)),
				  "Collect strings: groupArray(toString(x)).");
	return ch_as_stable(ch_make(&ch_string, LEVEL_ATOM, "array_to_string(%v, %v)", ARG(0),
								NARGS > 1 ? ARG(1) : ch_zero(&ch_string)));
}

static ChValue *
map_values(const ChCall *call)
{
	return from_json_text(ch_make(&ch_strings, LEVEL_ATOM, "matview_ch.map_values(%v)", ARG(0)),
						  ch_container_type(CH_ARRAY, ARG(0)->type->element, call->node->spot));
}

/* The query joins each different array once, and this is the joined element. */
static ChValue *
array_join(const ChCall *call)
{
	ChScope *scope = call->scope;
	ChValue *element;
	int position = 0;

	if (!scope->select || ARG(0)->has_aggregate || ARG(0)->has_window)
		ch_refuse(call->node->spot,
				  scope->select ? "arrayJoin of an aggregate" : "arrayJoin outside a query",
				  "Make the array in a subquery.");
	while (position < list_length(scope->array_joins) &&
		   strcmp(((ChValue *) list_nth(scope->array_joins, position))->sql, ARG(0)->sql) != 0)
		position++;
	if (position == list_length(scope->array_joins))
		scope->array_joins = lappend(scope->array_joins, ARG(0));
	ch_check_depth(call->node->spot, position);

	element = ch_make(ARG(0)->type->element, LEVEL_ATOM, CH_ELEMENT_NAME, position + 1);
	element->reads_row = true;
	return element;
}

const ChFunction ch_array_functions[] = {
	{"array", "?x*", make_array, .flags = TAKES_NULL},
	{"map", "?x*", make_map, .flags = TAKES_NULL},
	{"arrayElement", "xx", subscript},
	{"length", "x", size_of, .flags = ANY_CASE},
	{"empty", "x", test_empty, "="},
	{"notEmpty", "x", test_empty, "<>"},
	{"has", "xx", has, .flags = TAKES_NULL},
	{"indexOf", "Ax", index_of, .flags = TAKES_NULL},
	{"arraySort", "A", sort_array},
	{"arrayStringConcat", "A?S", join_strings},
	{"arrayJoin", "A", array_join},
	{"mapContains", "MS", map_contains},
	{"mapKeys", "M", NULL, "matview_ch.map_keys(%v)", &ch_strings},
	{"mapValues", "M", map_values},
	{NULL},
};
