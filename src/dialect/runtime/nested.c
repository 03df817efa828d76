/*
 * nested.c
 *    Values inside jsonb, which holds maps, tuples and arrays of arrays.
 *
 * PostgreSQL's own to_jsonb() follows the session's settings, so equal times could
 * differ, and no key could use it.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "dialect/runtime/nested.h"
#include "dialect/runtime/scalar.h"

/* A key of a map, with its value. */
typedef struct Pair
{
	JsonbValue key;
	JsonbValue value;
} Pair;

static JsonbValue
json_string(const char *text)
{
	return (JsonbValue){jbvString, .val.string = {strlen(text), (char *) text}};
}

/* Times are in UTC and of one length, so that they sort as text. */
static JsonbValue
json_scalar(Datum value, Oid oid)
{
	static const ChType time_type = {CH_DATETIME, 64, .scale = 9, .zone = "UTC"};
	StringInfoData text;

	if (oid == BOOLOID)
		return (JsonbValue){jbvBool, .val.boolean = DatumGetBool(value)};
	initStringInfo(&text);
	ch_format(&text, value, oid, &time_type);
	if (oid == TIMESTAMPTZOID || oid == ch_nanotime_oid())
		appendStringInfoChar(&text, 'Z');
	if (!(oid == INT2OID || oid == INT4OID || oid == INT8OID || oid == NUMERICOID ||
		  oid == FLOAT4OID || oid == FLOAT8OID) ||
		strpbrk(text.data, "nN"))
		return json_string(text.data);
	return (JsonbValue){jbvNumeric, .val.numeric = DatumGetNumeric(ch_numeric(text.data))};
}

static JsonbValue
json_of(Jsonb *jsonb)
{
	JsonbValue json;

	if (!JsonbExtractScalar(&jsonb->root, &json))
		JsonbToJsonbValue(jsonb, &json);
	return json;
}

static JsonbValue
pack(Datum value, bool is_null, Oid oid)
{
	JsonbParseState *builder = NULL;
	ArrayIterator iterator;
	Oid element;

	if (is_null)
		return (JsonbValue){jbvNull};
	if (oid == TEXTOID || oid == UNKNOWNOID)
		return json_string(oid == TEXTOID ? TextDatumGetCString(value) : DatumGetCString(value));
	if (oid == JSONBOID)
		return json_of(DatumGetJsonbP(value));
	if (!OidIsValid(element = get_element_type(oid)))
		return json_scalar(value, oid);

	iterator = array_create_iterator(DatumGetArrayTypeP(value), 0, NULL);
	pushJsonbValue(&builder, WJB_BEGIN_ARRAY, NULL);
	while (array_iterate(iterator, &value, &is_null))
	{
		JsonbValue json = pack(value, is_null, element);

		pushJsonbValue(&builder, WJB_ELEM, &json);
	}
	return json_of(JsonbValueToJsonb(pushJsonbValue(&builder, WJB_END_ARRAY, NULL)));
}

/* The JsonbValues in an array; for an object, each key and then its value. */
static List *
json_members(const JsonbValue *json)
{
	JsonbIterator *iterator;
	JsonbIteratorToken token;
	JsonbValue member;
	List *members = NIL;

	if (json->type != jbvBinary)
		ereport(
			ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
			errmsg("JSON value is not an array, a map or a tuple"),
			errhint(
				"Plain SQL has stored something that does not fit the column's ClickHouse type."));
	iterator = JsonbIteratorInit(json->val.binary.data);
	while ((token = JsonbIteratorNext(&iterator, &member, true)) != WJB_DONE)
	{
		if (token == WJB_ELEM || token == WJB_KEY || token == WJB_VALUE)
			members = lappend(members, ch_copy(&member));
	}
	return members;
}

static Datum
unpack(JsonbValue *json, Oid oid)
{
	Oid element = get_element_type(oid);
	Oid function;
	Oid parameter;
	char *text;

	if (oid == JSONBOID)
		return JsonbPGetDatum(JsonbValueToJsonb(json));
	if (OidIsValid(element))
	{
		ArrayBuildState *array = initArrayResult(element, CurrentMemoryContext, false);

		foreach_ptr (JsonbValue, member, json_members(json))
		{
			bool is_null = member->type == jbvNull;

			accumArrayResult(array, is_null ? 0 : unpack(member, element), is_null, element,
							 CurrentMemoryContext);
		}
		return makeArrayResult(array, CurrentMemoryContext);
	}
	text = json->type == jbvString ? pnstrdup(json->val.string.val, json->val.string.len)
								   : JsonbToCString(NULL, &JsonbValueToJsonb(json)->root, 0);
	getTypeInputInfo(oid, &function, &parameter);
	return OidInputFunctionCall(function, text, parameter, -1);
}

/* Of two numbers, or two strings by their bytes. */
static int
compare_json(const JsonbValue *a, const JsonbValue *b)
{
	int order;

	if (a->type == jbvNumeric && b->type == jbvNumeric)
		return DatumGetInt32(DirectFunctionCall2(numeric_cmp, NumericGetDatum(a->val.numeric),
												 NumericGetDatum(b->val.numeric)));
	if (a->type != jbvString || b->type != jbvString)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot order these keys or values of a map"),
				errdetail("They must all be finite numbers, or all be strings or times."));
	order = memcmp(a->val.string.val, b->val.string.val, Min(a->val.string.len, b->val.string.len));
	return order != 0 ? order : a->val.string.len - b->val.string.len;
}

static int
compare_pairs(const ListCell *a, const ListCell *b)
{
	return compare_json(&((Pair *) lfirst(a))->key, &((Pair *) lfirst(b))->key);
}

static List *
zip_pairs(List *pairs, const JsonbValue *keys, const JsonbValue *values)
{
	List *left = json_members(keys);
	List *right = json_members(values);

	if (list_length(left) != list_length(right))
		ereport(ERROR, errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR),
				errmsg("keys and values of a map differ in number"));
	for (int i = 0; i < list_length(left); i++)
		pairs = lappend(pairs, ch_copy(&(Pair){*(JsonbValue *) list_nth(left, i),
											   *(JsonbValue *) list_nth(right, i)}));
	return pairs;
}

/* Adds those of an object, or of a tuple of keys and values, and sorts them all. */
static List *
add_pairs(List *pairs, Jsonb *map)
{
	JsonbValue json = json_of(map);
	List *members = json_members(&json);

	if (!JB_ROOT_IS_OBJECT(map) && list_length(members) == 2)
		pairs = zip_pairs(pairs, linitial(members), lsecond(members));
	for (int i = 0; JB_ROOT_IS_OBJECT(map) && i < list_length(members); i += 2)
		pairs = lappend(pairs, ch_copy(&(Pair){*(JsonbValue *) list_nth(members, i),
											   *(JsonbValue *) list_nth(members, i + 1)}));
	list_sort(pairs, compare_pairs);
	return pairs;
}

static Datum
object_of(List *pairs)
{
	JsonbParseState *builder = NULL;

	pushJsonbValue(&builder, WJB_BEGIN_OBJECT, NULL);
	foreach_ptr (Pair, pair, pairs)
	{
		if (pair->key.type != jbvString)
			ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
					errmsg("key of a map must be a string"));
		pushJsonbValue(&builder, WJB_KEY, &pair->key);
		pushJsonbValue(&builder, WJB_VALUE, &pair->value);
	}
	return JsonbPGetDatum(JsonbValueToJsonb(pushJsonbValue(&builder, WJB_END_OBJECT, NULL)));
}

static ChItem *
json_item(JsonbValue *json, const ChType *type)
{
	ChItem *item = palloc0(sizeof(ChItem));

	item->type = type;
	/* The text of a type does not say whether a UInt64 is wide. */
	item->oid = ch_is_container(type)					   ? JSONBOID
				: type->kind == CH_INT && type->bits >= 64 ? NUMERICOID
														   : ch_type_oid(type);
	if (!(item->is_null = json->type == jbvNull))
		item->value = unpack(json, item->oid);
	return item;
}

bool
ch_items_in(const ChItem *item, List **items)
{
	const ChType *type = item->type;

	check_stack_depth();
	*items = NIL;
	if (type->kind == CH_ARRAY && type_is_array(item->oid))
	{
		ArrayType *array = DatumGetArrayTypeP(item->value);
		ArrayIterator iterator = array_create_iterator(array, 0, NULL);
		ChItem element = {.oid = ARR_ELEMTYPE(array), .type = type->element};

		while (array_iterate(iterator, &element.value, &element.is_null))
			*items = lappend(*items, ch_copy(&element));
	}
	else if (!ch_is_container(type) || item->oid != JSONBOID)
		return false;
	else if (type->kind == CH_MAP)
	{
		List *pairs = add_pairs(NIL, DatumGetJsonbP(item->value));

		foreach_ptr (Pair, pair, type->key->kind == CH_INT ? pairs : NIL)
			pair->key = json_scalar(unpack(&pair->key, NUMERICOID), NUMERICOID);
		list_sort(pairs, compare_pairs);
		foreach_ptr (Pair, pair, pairs)
		{
			*items = lappend(*items, json_item(&pair->key, type->key));
			*items = lappend(*items, json_item(&pair->value, type->element));
		}
	}
	else
	{
		JsonbValue json = json_of(DatumGetJsonbP(item->value));
		List *members = json_members(&json);

		if (type->kind == CH_TUPLE && list_length(members) != list_length(type->fields))
			return false;
		foreach_ptr (JsonbValue, member, members)
			*items = lappend(
				*items, json_item(member, type->element ? type->element
														: list_nth(type->fields,
																   foreach_current_index(member))));
	}
	return true;
}

static JsonbValue
json_argument(FunctionCallInfo fcinfo, int position)
{
	return pack(PG_GETARG_DATUM(position), PG_ARGISNULL(position),
				get_fn_expr_argtype(fcinfo->flinfo, position));
}

PG_FUNCTION_INFO_V1(matview_ch_to_nested);
Datum
matview_ch_to_nested(PG_FUNCTION_ARGS)
{
	JsonbValue json = json_argument(fcinfo, 0);

	PG_RETURN_JSONB_P(JsonbValueToJsonb(&json));
}

PG_FUNCTION_INFO_V1(matview_ch_from_nested);
Datum
matview_ch_from_nested(PG_FUNCTION_ARGS)
{
	JsonbValue json = json_argument(fcinfo, 0);

	if (json.type == jbvNull)
		PG_RETURN_NULL();
	return unpack(&json, get_fn_expr_argtype(fcinfo->flinfo, 1));
}

PG_FUNCTION_INFO_V1(matview_ch_tuple_of);
Datum
matview_ch_tuple_of(PG_FUNCTION_ARGS)
{
	JsonbParseState *builder = NULL;

	pushJsonbValue(&builder, WJB_BEGIN_ARRAY, NULL);
	for (int i = 0; i < PG_NARGS(); i++)
	{
		JsonbValue json = json_argument(fcinfo, i);

		pushJsonbValue(&builder, WJB_ELEM, &json);
	}
	PG_RETURN_JSONB_P(JsonbValueToJsonb(pushJsonbValue(&builder, WJB_END_ARRAY, NULL)));
}

PG_FUNCTION_INFO_V1(matview_ch_map_of);
Datum
matview_ch_map_of(PG_FUNCTION_ARGS)
{
	JsonbValue keys = json_argument(fcinfo, 0);
	JsonbValue values = json_argument(fcinfo, 1);
	List *pairs = zip_pairs(NIL, &keys, &values);
	Datum map = object_of(pairs);

	if (JB_ROOT_COUNT(DatumGetJsonbP(map)) != list_length(pairs))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a map with a repeated key is not supported"),
				errhint("Keep such pairs in an Array(Tuple(key, value))."));
	return map;
}

/* False unless the literal has the type's shape.  Its values all become strings. */
static bool
pack_literal(const ChNode *node, const ChType *type, JsonbValue *json)
{
	List *args =
		type->fields && node->kind != NODE_TUPLE ? list_make1((ChNode *) node) : node->args;
	JsonbParseState *builder = NULL;
	bool is_map = type->kind == CH_MAP;

	if (!ch_is_container(type))
	{
		*json = node->kind == NODE_NULL || node->kind > NODE_STRING ? (JsonbValue){jbvNull}
																	: json_string(node->text);
		return node->kind <= NODE_STRING && (type->is_nullable || node->kind != NODE_NULL);
	}
	if (type->fields
			? list_length(args) != list_length(type->fields)
			: node->kind != NODE_CALL || strcmp(node->text, is_map ? "map" : "array") != 0 ||
				  (is_map && list_length(args) % 2 != 0))
		return false;
	pushJsonbValue(&builder, is_map ? WJB_BEGIN_OBJECT : WJB_BEGIN_ARRAY, NULL);
	for (int i = 0; i < list_length(args); i++)
	{
		bool is_key = is_map && i % 2 == 0;

		if (!pack_literal(list_nth(args, i),
						  is_key		 ? &ch_string
						  : type->fields ? list_nth(type->fields, i)
										 : type->element,
						  json))
			return false;
		pushJsonbValue(&builder, is_key ? WJB_KEY : is_map ? WJB_VALUE : WJB_ELEM, json);
	}
	*json = json_of(
		JsonbValueToJsonb(pushJsonbValue(&builder, is_map ? WJB_END_OBJECT : WJB_END_ARRAY, NULL)));
	return !is_map || JsonContainerSize(json->val.binary.data) == list_length(args) / 2;
}

PG_FUNCTION_INFO_V1(matview_ch_nested_from_text);
Datum
matview_ch_nested_from_text(PG_FUNCTION_ARGS)
{
	const char *string = text_to_cstring(PG_GETARG_TEXT_PP(0));
	const ChType *type = ch_remembered(fcinfo, 1, ch_read_type);
	JsonbValue json;

	if (!pack_literal(ch_parse_expr_text(string), type, &json))
		ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
				errmsg("\"%s\" is not a value of type %s", string, ch_type_text(type)));
	PG_RETURN_JSONB_P(JsonbValueToJsonb(&json));
}

static void
fold_value(JsonbValue *into, const JsonbValue *value, const char *how)
{
	if (value->type == jbvNull)
		return;
	if (into->type != jbvNull && strcmp(how, "sum") == 0)
	{
		if (into->type != jbvNumeric || value->type != jbvNumeric)
			ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
					errmsg("sumMap adds only finite numbers"));
		into->val.numeric = numeric_add_opt_error(into->val.numeric, value->val.numeric, NULL);
	}
	else if (into->type == jbvNull || (compare_json(value, into) > 0) == (strcmp(how, "max") == 0))
		*into = *value;
}

/*
 * Takes the sum, min or max of each key's values in two maps, either of which
 * may be NULL.  Like ClickHouse, in tuples it leaves out the sums that are zero.
 */
PG_FUNCTION_INFO_V1(matview_ch_fold_maps);
Datum
matview_ch_fold_maps(PG_FUNCTION_ARGS)
{
	JsonbValue zero = json_scalar(Int32GetDatum(0), INT4OID);
	JsonbParseState *builder = NULL;
	List *pairs = NIL;
	List *folded = NIL;
	const char *how;
	ListCell *cell;

	if ((PG_ARGISNULL(0) && PG_ARGISNULL(1)) || PG_ARGISNULL(2))
		PG_RETURN_NULL();
	how = text_to_cstring(PG_GETARG_TEXT_PP(2));
	for (int i = 0; i < 2; i++)
		pairs = PG_ARGISNULL(i) ? pairs : add_pairs(pairs, PG_GETARG_JSONB_P(i));
	foreach (cell, pairs)
	{
		if (folded && compare_pairs(list_last_cell(folded), cell) == 0)
			fold_value(&((Pair *) llast(folded))->value, &((Pair *) lfirst(cell))->value, how);
		else
			folded = lappend(folded, lfirst(cell));
	}
	if (JB_ROOT_IS_OBJECT(PG_GETARG_JSONB_P(PG_ARGISNULL(0))))
		return object_of(folded);

	pushJsonbValue(&builder, WJB_BEGIN_ARRAY, NULL);
	for (int side = 0; side < 2; side++)
	{
		pushJsonbValue(&builder, WJB_BEGIN_ARRAY, NULL);
		foreach_ptr (Pair, pair, folded)
			if (strcmp(how, "sum") != 0 || compare_json(&pair->value, &zero) != 0)
				pushJsonbValue(&builder, WJB_ELEM, side == 0 ? &pair->key : &pair->value);
		pushJsonbValue(&builder, WJB_END_ARRAY, NULL);
	}
	PG_RETURN_JSONB_P(JsonbValueToJsonb(pushJsonbValue(&builder, WJB_END_ARRAY, NULL)));
}
