/*
 * container.c
 *    Puts values into arrays, maps and tuples, and takes them out.
 */
#include "postgres.h"

#include "dialect/function/sql_value.h"

static const ChType json_type = {CH_FOREIGN, .sql_name = "jsonb"};

ChValue *
ch_from_nested(ChValue *json, const ChType *type)
{
	ChValue *value =
		ch_type_oid(type) == JSONBOID
			? ch_held_as(ch_typed(json, type), JSONBOID)
			: ch_make(type, LEVEL_ATOM, "matview_ch.from_nested(%v, NULL::%t)", json, type);

	value->qualified = NULL;
	return ch_typed(value, type);
}

/* The value as an array holds it, and back. */
ChValue *
ch_as_element(ChValue *value)
{
	if (value->type->kind != CH_ARRAY)
		return ch_exact(value);
	return ch_make(&json_type, LEVEL_ATOM, "matview_ch.to_nested(%v)", ch_exact(value));
}

ChValue *
ch_from_element(ChValue *element)
{
	return element->type->kind == CH_ARRAY ? ch_from_nested(element, element->type) : element;
}

static ChValue *
build_array(ChScope *scope, const ChType *type, List *parts)
{
	List *elements = list_copy(parts);
	Oid oid = ch_unify(scope, elements, type->element);
	ListCell *cell;

	foreach (cell, type->element->kind == CH_ARRAY ? elements : NIL)
		lfirst(cell) = ch_as_element(
			ch_convert(scope, list_nth(parts, foreach_current_index(cell)), type->element));
	return ch_make(type, LEVEL_ATOM,
				   oid == ch_type_oid(type->element) ? "ARRAY[%L]" : "ARRAY[%L]::%t", elements,
				   type);
}

ChValue *
ch_make_map(ChScope *scope, ChValue *keys, ChValue *values)
{
	return ch_make(ch_map_type(keys->type->element, values->type->element, scope->spot), LEVEL_ATOM,
				   "matview_ch.map_of(%v, %v)", ch_convert(scope, keys, &ch_strings), values);
}

static ChValue *
build_map(ChScope *scope, const ChType *type, List *parts)
{
	List *sides[2] = {NIL, NIL};

	for (int i = 0; i < list_length(parts); i++)
		sides[i % 2] = lappend(sides[i % 2], list_nth(parts, i));
	return ch_make_map(scope, build_array(scope, ch_array_type(type->key, scope->spot), sides[0]),
					   build_array(scope, ch_array_type(type->element, scope->spot), sides[1]));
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

ChValue *
ch_make_tuple(List *elements, const ChType *type)
{
	List *types = NIL;
	List *exact = NIL;
	ChValue *tuple;

	foreach_ptr (ChValue, value, elements)
	{
		types = lappend(types, (ChType *) value->type);
		exact = lappend(exact, ch_storable(value));
	}
	tuple = ch_make(type ? type : ch_tuple_type(types, NIL, ch_spot_of("")), LEVEL_ATOM,
					"matview_ch.tuple_of(%L)", exact);
	tuple->parts = elements;
	return tuple;
}

List *
ch_tuple_elements(ChValue *tuple)
{
	List *elements = NIL;

	/* A key of GROUP BY must be repeated whole, so only a constant can be taken apart here. */
	if (tuple->parts && !tuple->reads_row)
		return list_copy(tuple->parts);
	foreach_ptr (ChType, field, tuple->type->fields)
		elements = lappend(elements, ch_from_nested(ch_make(&json_type, LEVEL_OPERATOR, "%a -> %d",
															tuple, foreach_current_index(field)),
													field));
	return elements;
}

/* One element of a tuple, or that of each tuple in an array, however deep. */
ChValue *
ch_pick_fields(ChScope *scope, ChValue *tuples, int position)
{
	ChEach *each;

	if (tuples->type->kind == CH_TUPLE)
		return list_nth(ch_tuple_elements(tuples), position);
	each = ch_each_begin(scope, list_make1(tuples));
	return ch_each_end(each, ch_pick_fields(each->scope, linitial(each->elements), position));
}

static ChValue *
taken_apart(const ChValue *map)
{
	return ch_showing_order(map, !map->type->is_sorted);
}

ChValue *
ch_map_keys(ChScope *scope, ChValue *map)
{
	if (map->type->key->kind != CH_STRING)
		return ch_pick_fields(scope, ch_map_entries(scope, map), 0);
	return ch_make(&ch_strings, LEVEL_ATOM, "matview_ch.map_keys(%v)", taken_apart(map));
}

ChValue *
ch_map_entries(ChScope *scope, ChValue *map)
{
	const ChType *entry = ch_tuple_type(
		list_make2((ChType *) map->type->key, (ChType *) map->type->element), NIL, scope->spot);

	return ch_make(ch_array_type(entry, scope->spot), LEVEL_ATOM, "matview_ch.map_%sentries(%v)",
				   map->type->key->kind == CH_INT ? "number_" : "", taken_apart(map));
}

ChValue *
ch_map_values(ChScope *scope, ChValue *map)
{
	const ChType *type = ch_array_type(map->type->element, scope->spot);

	if (map->type->key->kind != CH_INT &&
		(type->element->kind == CH_STRING || ch_is_number(type->element)))
		return ch_make(type, LEVEL_ATOM, "matview_ch.map_values(%v)::%t", taken_apart(map), type);
	return ch_pick_fields(scope, ch_map_entries(scope, map), 1);
}

static ChValue *
add_argument(ChEach *each, ChValue *argument, const ChType *type)
{
	ChValue *parameter;
	int position = 0;

	while (position < list_length(each->arguments) &&
		   (position < list_length(each->elements) ||
			strcmp(((ChValue *) list_nth(each->arguments, position))->sql, argument->sql) != 0))
		position++;
	if (position == list_length(each->arguments))
		each->arguments = lappend(each->arguments, argument);
	if (list_length(each->arguments) > FUNC_MAX_ARGS - 3)
		ch_error(each->scope->spot, ERRCODE_TOO_MANY_ARGUMENTS, "lambda reads more than %d values",
				 FUNC_MAX_ARGS - 3);
	parameter = ch_make(type, LEVEL_ATOM, "$%d", position + 1);
	parameter->reads_row = true;
	return parameter;
}

ChEach *
ch_each_begin(ChScope *scope, List *arrays)
{
	ChEach *each = palloc0(sizeof(ChEach));

	/* As in a table's definition, the text should be immutable, and can have no subquery. */
	each->scope = ch_scope_new(scope->script, scope->spot);
	each->scope->is_definition = true;
	each->scope->settings = scope->settings;
	each->scope->parent = scope;
	each->scope->each = each;
	foreach_ptr (ChValue, given, arrays)
	{
		ChValue *array = ch_exact(given);

		each->elements = lappend(each->elements,
								 ch_from_element(add_argument(each, array, array->type->element)));
	}
	return each;
}

ChValue *
ch_each_capture(ChEach *each, ChValue *value)
{
	if (value->literal || ch_is_null(value))
		return value;
	value = ch_exact(value);
	return add_argument(each, value, value->type);
}

/* The same array from a subquery, whose columns take the place of the parameters. */
static ChValue *
each_by_subquery(ChEach *each, const ChValue *result, const ChType *type)
{
	const ChScope *outer = each->scope->parent;
	List *columns = NIL;
	StringInfoData sql;
	char quote = '\0';

	foreach_ptr (ChValue, argument, each->arguments)
	{
		int i = foreach_current_index(argument);

		if ((outer->is_definition && !outer->each) || argument->has_aggregate ||
			argument->has_window)
			ch_refuse(outer->spot,
					  "a dictionary in a lambda over aggregates, or in a table's definition",
					  "Make the array in a subquery.");
		columns = lappend(columns,
						  i >= list_length(each->elements)
							  ? ch_make(type, LEVEL_ATOM, "%v AS _mv_%d", argument, i + 1)
							  : ch_make(type, LEVEL_ATOM,
										"unnest(matview_ch.in_step(%v, cardinality(%v))) AS _mv_%d",
										argument, linitial(each->arguments), i + 1));
	}
	initStringInfo(&sql);
	for (const char *c = result->sql; *c; c++)
	{
		if (quote ? *c == quote : *c == '\'' || *c == '"')
			quote ^= *c;
		appendStringInfoString(&sql, *c == '$' && !quote ? "_mv_" : (char[]){*c, '\0'});
	}
	return ch_as_stable(ch_make(type, LEVEL_ATOM, "ARRAY(SELECT %s FROM (SELECT %L) AS _mv_each)",
								sql.data, columns));
}

ChValue *
ch_each_end(ChEach *each, ChValue *result)
{
	const ChType *type = ch_array_type(result->type, each->scope->spot);
	ChValue *array;

	result = ch_as_element(result);
	if (each->reads_tables)
		return each_by_subquery(each, result, type);
	array = ch_make(type, LEVEL_ATOM, "matview_ch.each_element%s(%q, NULL::%t, %d, %L)",
					result->is_stable ? "_stable" : "", result->sql, type,
					list_length(each->elements), each->arguments);
	array->is_stable |= result->is_stable;
	array->shows_order |= result->shows_order;
	ch_spend(each->scope->script, each->scope->spot, strlen(array->sql));
	return array;
}
