/*
 * fn_json.c
 *    JSON text.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "dialect/function/function.h"

/* A string names a member, and an integer counts them. */
static ChValue *
at_path(ChScope *scope, const char *function, const ChType *type, List *args)
{
	ListCell *cell;

	args = list_copy(args);
	for_each_from (cell, args, 1)
	{
		ChValue *step = lfirst(cell);

		if (!ch_is_integer(step->type) && step->type->kind != CH_STRING)
			ch_wrong_argument(scope, "JSONExtract", step);
		if (ch_is_integer(step->type))
			lfirst(cell) = ch_exact(ch_convert(scope, step, &ch_int64));
	}

	/* The functions need a step, so the document becomes the element of an array. */
	if (list_length(args) == 1)
		return ch_make(type, LEVEL_ATOM, "matview_ch.%s('[' || %a || ']', 1::bigint)", function,
					   linitial(args));
	return ch_make(type, LEVEL_ATOM, "matview_ch.%s(%L)", function, args);
}

static ChValue *
extract(const ChCall *call)
{
	return at_path(call->scope, call->function->text, call->function->result, call->args);
}

static ChValue *
number_text(ChValue *json, const ChType *type)
{
	return ch_make(&ch_string, LEVEL_ATOM, "matview_ch.json_number(%v, %s)", json,
				   type->kind == CH_INT ? "true" : "false");
}

static ChValue *extract_as(ChScope *scope, List *path, const ChType *type);

/* By their names, or else by position. */
static ChValue *
extract_fields(ChScope *scope, List *path, const ChType *type, List *names)
{
	List *elements = NIL;

	for (int i = 0; i < list_length(type->fields); i++)
	{
		ChValue *step = names ? ch_literal(&ch_string, list_nth(names, i)) : ch_integer(i + 1);

		elements = lappend(elements, extract_as(scope, lappend(list_copy(path), step),
												ch_undecorated(list_nth(type->fields, i))));
		ch_spend(scope->script, scope->spot, strlen(((ChValue *) llast(elements))->sql));
	}
	return ch_make_tuple(elements, type);
}

/* What is missing, null or of another kind is the type's zero. */
static ChValue *
extract_as(ChScope *scope, List *path, const ChType *type)
{
	ChValue *raw = at_path(scope, "json_raw_at", &ch_string, path);
	ChValue *value;
	ChEach *each;

	check_stack_depth();
	switch (type->kind)
	{
		case CH_STRING:
			value = at_path(scope, "json_string_at", &ch_string, path);
			if (!type->is_nullable)
				return value;
			return ch_make(type, LEVEL_ATOM, "CASE WHEN %v NOT IN ('', 'null') THEN %v END", raw,
						   value);
		case CH_ENUM:
			return ch_convert(scope, at_path(scope, "json_string_at", &ch_string, path), type);
		case CH_BOOL:
			return ch_or_zero(ch_typed(
				ch_make(
					type, LEVEL_ATOM,
					"CASE %v WHEN 'true' THEN true WHEN 'false' THEN false WHEN '1' THEN true WHEN '0' THEN false END",
					raw),
				type));
		case CH_INT:
		case CH_FLOAT:
			return ch_or_zero(ch_typed(ch_cast_text(scope, number_text(raw, type), type), type));
		case CH_DECIMAL:
		case CH_DATE:
		case CH_DATETIME:
		case CH_UUID:
		case CH_IP:
			value = at_path(scope, "json_string_at", &ch_string, path);
			return ch_or_zero(ch_typed(ch_cast_text(scope, value, type), type));
		case CH_TUPLE:
			value = extract_fields(scope, path, type, NIL);
			if (!type->field_names)
				return value;
			return ch_make(type, LEVEL_ATOM, "CASE left(%v, 1) WHEN '[' THEN %v ELSE %v END", raw,
						   value, extract_fields(scope, path, type, type->field_names));
		case CH_ARRAY:
			each = ch_each_begin(scope,
								 list_make1(at_path(scope, "json_elements_at", &ch_strings, path)));
			return ch_each_end(each, extract_as(each->scope, each->elements, type->element));
		case CH_MAP:
			each = ch_each_begin(scope,
								 list_make1(at_path(scope, "json_values_at", &ch_strings, path)));
			return ch_make_map(
				scope, at_path(scope, "json_keys_at", &ch_strings, path),
				ch_each_end(each, extract_as(each->scope, each->elements, type->element)));
		default:
			ch_refuse(scope->spot, psprintf("JSONExtract of %s", ch_type_text(type)), NULL);
	}
}

static ChValue *
extract_typed(const ChCall *call)
{
	ChValue *name = llast(call->args);

	if (!ch_is_string_literal(name))
		ch_error(call->node->spot, ERRCODE_UNDEFINED_FUNCTION,
				 "last argument of JSONExtract must name a type");
	return extract_as(call->scope, list_truncate(call->args, NARGS - 1),
					  ch_undecorated(ch_type_from_text(name->literal)));
}

/* With a `text`, the values stay JSON. */
static ChValue *
keys_and_values(const ChCall *call)
{
	const ChValue *name = llast(call->args);
	List *path = list_truncate(call->args, NARGS - !call->function->text);
	ChEach *each = ch_each_begin(
		call->scope, list_make2(at_path(call->scope, "json_keys_at", &ch_strings, path),
								at_path(call->scope, "json_values_at", &ch_strings, path)));
	ChValue *value = lsecond(each->elements);

	if (!call->function->text &&
		(!ch_is_string_literal(name) || strcmp(name->literal, "String") != 0))
		ch_refuse(call->node->spot, "JSONExtractKeysAndValues of another type than String",
				  "Use JSONExtract with a Map.");
	if (!call->function->text)
		value = extract_as(each->scope, list_make1(value), &ch_string);
	return ch_each_end(each, ch_make_tuple(list_make2(linitial(each->elements), value), NULL));
}

/* Only paths of plain keys and positions.  A container is no value. */
static ChValue *
value_at_path(const ChCall *call)
{
	List *path = list_make1(ARG(0));
	const char *c = ARG(1)->literal;
	ChValue *raw;

	for (c += *c == '$'; *c;)
	{
		size_t length = *c == '[' ? strspn(c + 1, "0123456789") : strcspn(c + 1, ".[]*\"'` $");

		if (length == 0 || length > 255 ||
			(*c == '[' ? c[length + 1] != ']' || length > 9 : *c != '.'))
			ch_refuse(call->node->spot, "such a JSON path", "Write it like $.items[0].name.");
		path = lappend(path, *c == '[' ? ch_integer(strtol(c + 1, NULL, 10) + 1)
									   : ch_literal(&ch_string, pnstrdup(c + 1, length)));
		c += length + 1 + (*c == '[');
	}
	raw = at_path(call->scope, "json_raw_at", &ch_string, path);
	return ch_make(
		&ch_string, LEVEL_ATOM,
		"CASE left(%v, 1) WHEN '\"' THEN %v WHEN '{' THEN '' WHEN '[' THEN '' ELSE %v END", raw,
		at_path(call->scope, "json_string_at", &ch_string, path), raw);
}

/* A name goes on the path of the last, since an object on the way is no value. */
ChValue *
ch_json_member(ChScope *scope, ChValue *json, const char *name)
{
	List *parts =
		json->parts
			? list_make2(
				  linitial(json->parts),
				  ch_literal(&ch_string,
							 psprintf("%s.%s", ((ChValue *) lsecond(json->parts))->literal, name)))
			: list_make2(json, ch_literal(&ch_string, name));
	ChValue *member = ch_fill(&ch_dynamic, "matview_ch.json_member(%L)", parts);
	const ChType *root = ((ChValue *) linitial(parts))->type;
	ListCell *path;
	ListCell *type;

	ch_check_printable(json->type, scope->spot);
	if (json->type->bits && !json->parts)
		ch_wrong_argument(scope, "tupleElement", json);
	forboth (path, root->parameters, type, root->arguments)
	{
		if (strcmp(lfirst(path), ((ChValue *) lsecond(parts))->literal) == 0)
			return extract_as(scope,
							  list_make1(ch_make(&ch_string, LEVEL_ATOM, "%a::text",
												 ch_typed(ch_make(&ch_string, LEVEL_ATOM,
																  "coalesce(%v, 'null')", member),
														  &ch_string))),
							  lfirst(type));
	}
	member->parts = parts;
	return member;
}

/* NULL becomes zero, unless the type is Nullable. */
ChValue *
ch_from_dynamic(ChScope *scope, ChValue *value, const ChType *type)
{
	value = ch_make(&ch_string, LEVEL_ATOM, "matview_ch.to_text(%v, 'JSON')", value);
	if (type->kind == CH_INT || type->kind == CH_FLOAT)
		value = number_text(value, type);
	return ch_or_zero(ch_typed(ch_convert(scope, value, type), type));
}

static ChValue *
to_json_text(const ChCall *call)
{
	ch_check_printable(ARG(0)->type, call->node->spot);
	if (ARG(0)->type->kind > CH_TUPLE && !ARG(0)->type->is_json)
		ch_wrong_argument(call->scope, call->node->text, ARG(0));
	if (ch_forgets_order(ARG(0)->type))
		linitial(call->args) = ch_showing_order(ARG(0), true);
	return ch_make(&ch_string, LEVEL_ATOM, "matview_ch.to_json_text(%v, %q)", ch_exact(ARG(0)),
				   ch_type_argument(ARG(0)->type));
}

static ChValue *
path_types(const ChCall *call)
{
	ch_check_printable(ARG(0)->type, call->node->spot);
	if (!ARG(0)->type->is_json || ARG(0)->type->bits)
		ch_wrong_argument(call->scope, call->node->text, ARG(0));
	return ch_or_zero(
		ch_make(ch_sorted_map_type(ch_map_type(&ch_string, &ch_string, call->node->spot)),
				LEVEL_ATOM, "matview_ch.json_path_types(%v, %q)", ARG(0),
				ch_type_text(ch_nullable_if(ARG(0)->type, false))));
}

const ChFunction ch_json_functions[] = {
	{"JSONAllPathsWithTypes", "x", path_types},
	{"JSONHas", "S?x*", extract, "json_has", &ch_uint8},
	{"JSONExtractString", "S?x*", extract, "json_string_at", &ch_string},
	{"JSONExtractInt", "S?x*", extract, "json_integer_at", &ch_int64},
	{"JSONExtractUInt", "S?x*", extract, "json_unsigned_at", &ch_uint64},
	{"JSONExtractFloat", "S?x*", extract, "json_float_at", &ch_float64},
	{"JSONExtractBool", "S?x*", extract, "json_bool_at", &ch_uint8},
	{"JSONExtractRaw", "S?x*", extract, "json_raw_at", &ch_string},
	{"JSONExtractArrayRaw", "S?x*", extract, "json_elements_at", &ch_strings},
	{"JSONExtractKeys", "S?x*", extract, "json_keys_at", &ch_strings},
	{"JSONLength", "S?x*", extract, "json_length_at", &ch_uint64},
	{"JSONExtract", "Sx*", extract_typed},
	{"JSONExtractKeysAndValues", "Sx*", keys_and_values},
	{"JSONExtractKeysAndValuesRaw", "S?x*", keys_and_values, "raw"},
	{"JSON_VALUE", "SK", value_at_path, .flags = ANY_CASE},
	{"toJSONString", "x", to_json_text},
	{"simpleJSONHas", "SK", NULL, "(strpos(%a COLLATE \"C\", '\"' || %a || '\":') > 0)", &ch_uint8,
	 0, BOOLOID},
	{"simpleJSONExtractRaw", "SK", NULL, "matview_ch.json_raw_after(%v, %v)", &ch_string},
	{"simpleJSONExtractString", "SK", NULL, "matview_ch.json_string_after(%v, %v)", &ch_string},
	{NULL},
};
