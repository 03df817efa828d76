/*
 * fn_array.c
 *    Arrays, and the functions that take maps or strings too.
 */
#include "postgres.h"

#include "dialect/function/function.h"

static ChValue *
make_array(const ChCall *call)
{
	return ch_make_container(
		call->scope, ch_array_type(ch_common_type(call->scope, call->args), call->node->spot),
		call->args);
}

/* NULL where there is none. */
ChValue *
ch_array_element(ChValue *array, ChValue *index)
{
	const ChType *type = ch_undecorated(array->type->element);
	ChValue *position = index;

	if (!index->literal && index->type->is_signed)
		position = ch_make(&ch_int64, LEVEL_ATOM,
						   "CASE WHEN %a < 0 THEN cardinality(%v) + 1 + %a ELSE %v END", index,
						   array, index, index);
	else if (index->literal && *index->literal == '-')
		position = ch_make(&ch_int64, LEVEL_SUM, "cardinality(%v) + 1 + %r", array, index);
	return ch_from_element(ch_typed(
		ch_make(type, LEVEL_ATOM, array->qualified ? "%v[%v]" : "(%v)[%v]", array, position),
		type));
}

/* The second argument, as jsonb holds such a key of the first. */
static ChValue *
key_text(const ChCall *call)
{
	const ChType *type = ARG(0)->type->key;
	ChValue *key = ch_number(ARG(1));

	if (type->kind == CH_ENUM && key->type->kind == CH_INT)
		key = ch_convert(call->scope, key, type);
	if (key->type->kind != type->kind && key->type->kind != CH_ENUM &&
		(key->type->kind != CH_STRING || type->kind == CH_INT))
		ch_wrong_argument(call->scope, call->node->text, key);
	return ch_convert(call->scope, key, &ch_string);
}

static ChValue *
map_element(ChValue *map, ChValue *key)
{
	const ChType *type = ch_undecorated(map->type->element);

	if (type->kind == CH_STRING)
		return ch_typed(ch_make(type, LEVEL_OPERATOR, "%l ->> %r", map, key), type);
	return ch_from_nested(ch_make(type, LEVEL_OPERATOR, "%l -> %r", map, ch_exact(key)), type);
}

static ChValue *
subscript(const ChCall *call)
{
	ChValue *container = ARG(0);
	ChValue *key = ch_number(ARG(1));
	const ChType *type = container->type->element;
	ChValue *value;

	if (container->type->kind == CH_ARRAY && key->type->kind == CH_INT)
		value = ch_array_element(container, key);
	else if (container->type->kind == CH_MAP)
		value = map_element(container, key_text(call));
	else
		ch_wrong_argument(call->scope, call->node->text, type ? key : container);
	if (call->function->text && !ch_is_container(type))
		return ch_typed(value, ch_nullable_if(value->type, true));
	return ch_null_if_any(ch_or_zero(value), call->args);
}

static ChValue *
size_of(const ChCall *call)
{
	const ChType *type = ARG(0)->type;
	const char *template = type->kind == CH_STRING || type->kind == CH_BYTES ? "octet_length(%v)"
						   : type->kind == CH_ARRAY							 ? "cardinality(%v)"
						   : type->kind == CH_MAP ? "cardinality(matview_ch.map_keys(%v))"
												  : NULL;

	if (!template)
		ch_wrong_argument(call->scope, call->node->text, ARG(0));
	if (ch_is_fixed_text(type))
		return ch_null_if_any(ch_typed(ch_integer(type->size), &ch_uint64), call->args);
	return ch_held_as(ch_make(&ch_uint64, LEVEL_ATOM, template, ch_exact(ARG(0))), INT4OID);
}

static ChValue *
test_empty(const ChCall *call)
{
	const ChType *type = ch_nullable_if(ARG(0)->type, false);

	if (type->kind != CH_STRING && type->kind != CH_BYTES && type->kind != CH_ARRAY &&
		type->kind != CH_MAP && type->kind != CH_UUID)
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
	linitial(call->args) = ch_convert(call->scope, ARG(0), ch_array_type(type, call->node->spot));
	lsecond(call->args) = ch_as_element(ch_convert(call->scope, ARG(1), type));
}

static ChValue *
map_contains(const ChCall *call)
{
	return ch_as_condition(ch_make(&ch_uint8, LEVEL_OPERATOR, "%l ? %r", ARG(0), key_text(call)));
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
join_strings(const ChCall *call)
{
	const ChType *element = ARG(0)->type->element;

	/* Only for these is PostgreSQL's text the same. */
	if (element->kind != CH_STRING && element->kind != CH_INT && element->kind != CH_ENUM &&
		element->kind != CH_UUID && element->kind != CH_NOTHING)
		linitial(call->args) = ch_convert(
			call->scope, ARG(0), ch_array_type(ch_nullable_if(&ch_string, true), call->node->spot));
	return ch_as_stable(ch_make(&ch_string, LEVEL_ATOM, "array_to_string(%v, %v)", ARG(0),
								NARGS > 1 ? ARG(1) : ch_zero(&ch_string)));
}

/* The query joins each different array once, and this is the joined element. */
static ChValue *
array_join(const ChCall *call)
{
	ChScope *scope = call->scope;
	ChValue *element;
	int position = 0;

	if (ARG(0)->type->kind == CH_MAP)
		linitial(call->args) = ch_map_entries(scope, ARG(0));
	if (ARG(0)->type->kind != CH_ARRAY)
		ch_wrong_argument(scope, call->node->text, ARG(0));
	if (!scope->select)
		ch_refuse(call->node->spot, "arrayJoin outside a query", NULL);

	/* In a select list, PostgreSQL would take two arrays in step. */
	if (ARG(0)->has_aggregate || ARG(0)->has_window)
	{
		if (scope->late_array && strcmp(scope->late_array, ARG(0)->sql) != 0)
			ch_refuse(call->node->spot, "arrayJoin of a second aggregate",
					  "Make the arrays in a subquery.");
		scope->late_array = ARG(0)->sql;
		return ch_from_element(ch_make(ARG(0)->type->element, LEVEL_ATOM, "unnest(%v)", ARG(0)));
	}
	while (position < list_length(scope->array_joins) &&
		   strcmp(((ChValue *) list_nth(scope->array_joins, position))->sql, ARG(0)->sql) != 0)
		position++;
	if (position == list_length(scope->array_joins))
		scope->array_joins = lappend(scope->array_joins, ARG(0));
	ch_check_depth(call->node->spot, position);

	element = ch_make(ARG(0)->type->element, LEVEL_ATOM, CH_ELEMENT_NAME, position + 1);
	element->reads_row = true;
	return ch_from_element(element);
}

/* Gives the first `count` arguments, which are arrays, one type. */
static const ChType *
unify_arrays(const ChCall *call, int count)
{
	const ChType *type = ch_common_type(call->scope, list_truncate(list_copy(call->args), count));

	for (int i = 0; i < count; i++)
		lfirst(list_nth_cell(call->args, i)) = ch_exact(ch_convert(call->scope, ARG(i), type));
	return type;
}

ChValue *
ch_concatenate_arrays(const ChCall *call)
{
	const ChType *type = unify_arrays(call, NARGS);

	if (type->kind != CH_ARRAY)
		ch_wrong_argument(call->scope, call->node->text, ARG(0));
	return ch_chain(type, LEVEL_OPERATOR, " || ", call->args);
}

/* PostgreSQL's operators never find a NULL. */
static ChValue *
compare_sets(const ChCall *call)
{
	const ChType *type = unify_arrays(call, 2);

	if (type->element->is_nullable)
		ch_wrong_argument(call->scope, call->node->text, ARG(0));
	return ch_as_condition(ch_fill(&ch_uint8, call->function->text, call->args));
}

static ChValue *
zip(const ChCall *call)
{
	ChEach *each = ch_each_begin(call->scope, call->args);

	return ch_each_end(each, ch_make_tuple(each->elements, NULL));
}

static ChValue *
flatten(const ChCall *call)
{
	ChValue *array = ARG(0);

	while (array->type->element->kind == CH_ARRAY)
		array =
			ch_from_nested(ch_make(&ch_string, LEVEL_ATOM, "matview_ch.array_flattened(%v)", array),
						   array->type->element);
	return array;
}

static ChValue *
distinct(const ChCall *call)
{
	return ch_fill(ch_array_type(ch_nullable_if(ARG(0)->type->element, false), call->node->spot),
				   "matview_ch.array_distinct(%v)", call->args);
}

/* A string's bytes are reversed, which need not leave text. */
static ChValue *
reverse(const ChCall *call)
{
	if (ARG(0)->type->kind == CH_STRING || ARG(0)->type->kind == CH_BYTES)
		return ch_make(&ch_bytes, LEVEL_ATOM, "matview_ch.bytes_reversed(%v)",
					   ch_padded_bytes(call->scope, ARG(0)));
	if (ARG(0)->type->kind != CH_ARRAY)
		ch_wrong_argument(call->scope, call->node->text, ARG(0));
	return ch_fill(ARG(0)->type, "matview_ch.array_reversed(%v)", call->args);
}

/* What the values take in ClickHouse's memory, where a length has 8 bytes. */
static ChValue *
stored_size(ChScope *scope, List *values)
{
	List *terms = NIL;
	int64 fixed = 0;

	foreach_ptr (ChValue, value, values)
	{
		const ChType *type = value->type;
		ChEach *each;

		fixed += type->is_nullable;
		if (type->kind > CH_TUPLE)
			ch_wrong_argument(scope, "byteSize", value);
		else if (type->kind == CH_TUPLE)
			terms = lappend(terms, stored_size(scope, ch_tuple_elements(value)));
		else if (type->element)
		{
			each =
				ch_each_begin(scope, list_make1(type->key ? ch_map_entries(scope, value) : value));
			terms = lappend(terms,
							ch_make(&ch_uint64, LEVEL_SUM, "8 + matview_ch.array_sum(%v)",
									ch_each_end(each, stored_size(each->scope, each->elements))));
		}
		else if (type->kind == CH_DECIMAL)
			fixed += 4 << ((type->size > 9) + (type->size > 18) + (type->size > 38));
		else if ((type->kind == CH_STRING || type->kind == CH_BYTES) && type->size == 0)
			terms = lappend(terms, ch_make(&ch_uint64, LEVEL_SUM,
										   "8 + coalesce(octet_length(%v), 0)", ch_exact(value)));
		else
			fixed += type->kind == CH_UUID ? 16 : type->size + type->bits / 8;
	}
	return ch_typed(
		ch_chain(&ch_uint64, LEVEL_SUM, " + ",
				 lcons(ch_make(&ch_uint64, LEVEL_ATOM, "%v::bigint", ch_integer(fixed)), terms)),
		&ch_uint64);
}

static ChValue *
byte_size(const ChCall *call)
{
	return ch_showing_order(stored_size(call->scope, call->args), false);
}

static ChValue *
range(const ChCall *call)
{
	const ChType *type = ch_array_type(ch_common_type(call->scope, call->args), call->node->spot);

	return ch_make(type, LEVEL_ATOM, "matview_ch.number_range(%s%L)::%t", NARGS == 1 ? "0, " : "",
				   call->args, type);
}

#define EMPTY_ARRAY(type)                                                                          \
	"emptyArray" type, "", NULL, "() -> CAST([] AS Array(" type "))", NULL, IS_MACRO

static const ChType positions = {CH_ARRAY, .element = &ch_uint32};

const ChFunction ch_array_functions[] = {
	{"array", "?x*", make_array, .flags = TAKES_NULL},
	{"arrayElement", "xx", subscript},
	{"arrayElementOrNull", "xx", subscript, "NULL"},
	{"length", "x", size_of, .flags = ANY_CASE | IN_ANY_ORDER},
	{"byteSize", "x*", byte_size, .flags = TAKES_NULL},
	{"empty", "x", test_empty, "=", .flags = IN_ANY_ORDER},
	{"notEmpty", "x", test_empty, "<>", .flags = IN_ANY_ORDER},
	{"has", "xx", has, .flags = TAKES_NULL | IN_ANY_ORDER},
	{"hasAny", "AA", compare_sets, "(%1 && %2)", .flags = IN_ANY_ORDER},
	{"hasAll", "AA", compare_sets, "(%1 @> %2)", .flags = IN_ANY_ORDER},
	{"indexOf", "Ax", index_of, .flags = TAKES_NULL},
	{"mapContains", "Mx", map_contains},
	{"arrayStringConcat", "A?S", join_strings},
	{"arrayJoin", "x", array_join, .flags = IN_ANY_ORDER},
	{"arrayConcat", "A*", ch_concatenate_arrays},
	{"arrayPopBack", "A", NULL, "matview_ch.array_slice(%v, 1, -1)"},
	{"arrayPopFront", "A", NULL, "matview_ch.array_slice(%v, 2)"},
	{"arraySlice", "AI?I", NULL, "matview_ch.array_slice(%L)"},
	{"reverse", "x", reverse, .flags = ANY_CASE},
	{"arrayDistinct", "A", distinct},
	{"arrayUniq", "A", NULL,
	 "(cardinality(matview_ch.array_distinct(%1)) + (array_position(%1, NULL) IS NOT NULL)::integer)",
	 &ch_uint32, IN_ANY_ORDER, INT4OID},
	{"arrayEnumerate", "A", NULL, "matview_ch.number_range(1, cardinality(%v) + 1)", &positions},
	{"arrayZip", "A*", zip},
	{"arrayFlatten", "A", flatten},
	{"range", "I?II", range},
	{EMPTY_ARRAY("String")},
	{EMPTY_ARRAY("UInt8")},
	{EMPTY_ARRAY("UInt16")},
	{EMPTY_ARRAY("UInt32")},
	{EMPTY_ARRAY("UInt64")},
	{EMPTY_ARRAY("Int8")},
	{EMPTY_ARRAY("Int16")},
	{EMPTY_ARRAY("Int32")},
	{EMPTY_ARRAY("Int64")},
	{EMPTY_ARRAY("Float32")},
	{EMPTY_ARRAY("Float64")},
	{EMPTY_ARRAY("Date")},
	{EMPTY_ARRAY("DateTime")},
	{NULL},
};
