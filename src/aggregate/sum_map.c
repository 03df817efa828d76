/*
 * sum_map.c
 *	  The states of sumMap, minMap and maxMap: a number for each key of jsonb objects.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/jsonb.h"

#include "aggregate/set.h"

static void
add_pair(Set *set, const Key *key, Datum number)
{
	const ValueType *numeric = value_type_of(NUMERICOID);
	Member *member = set_insert_key(set, key);

	if (member->value != (Datum) 0)
	{
		PGFunction fold = set->base.kind == &state_sum_map	 ? numeric_add
						  : set->base.kind == &state_min_map ? numeric_smaller
															 : numeric_larger;

		number = DirectFunctionCall2(fold, member->value, number);
		set->nbytes -= value_size(numeric, member->value);
	}
	value_replace(numeric, &member->value, number, set->base.context);
	set->nbytes += value_size(numeric, member->value);
}

static void
map_add(Accumulator *accumulator, const Inputs *inputs, const NullableDatum *values)
{
	Jsonb *map = DatumGetJsonbP(values[0].value);
	JsonbIterator *iterator = JsonbIteratorInit(&map->root);
	JsonbIteratorToken token;
	JsonbValue item;
	Key key = {.data = ""};

	if (!JB_ROOT_IS_OBJECT(map))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the argument of sumMap must be a JSON object"));

	while ((token = JsonbIteratorNext(&iterator, &item, true)) != WJB_DONE)
	{
		if (token == WJB_KEY)
			key = (Key){.data = item.val.string.val, .length = item.val.string.len};
		else if (token == WJB_VALUE && item.type == jbvNumeric)
			add_pair((Set *) accumulator, &key, NumericGetDatum(item.val.numeric));
		else if (token == WJB_VALUE && item.type != jbvNull)
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("sumMap cannot add the value of key \"%.*s\", which is not a number",
						   key.length, key.data));
	}
}

static void
map_merge(Accumulator *accumulator, Reader *in)
{
	for (int left = get_length(in, 3); left > 0; left--)
	{
		Key key;
		Datum number;

		key.data = get_text(in, &key.length);
		number = value_read(in, value_type_of(NUMERICOID));
		if (numeric_is_nan(DatumGetNumeric(number)) || numeric_is_inf(DatumGetNumeric(number)))
			state_invalid("A total is not a JSON number.");
		add_pair((Set *) accumulator, &key, number);
	}
}

static void
map_write(Accumulator *accumulator, Writer *out)
{
	Set *set = (Set *) accumulator;
	Member *members = set_members(set, member_key_order);

	put_varint(out, set_size(set));
	for (int i = 0; i < set_size(set); i++)
	{
		put_text(out, member_key_data(&members[i].key), (int) members[i].key.length);
		value_write(out, value_type_of(NUMERICOID), members[i].value);
	}
	pfree(members);
}

static Datum
map_finish(Accumulator *accumulator, const Parameter *parameter, bool *isnull)
{
	Set *set = (Set *) accumulator;
	Member *members = set_members(set, NULL);
	JsonbParseState *builder = NULL;

	pushJsonbValue(&builder, WJB_BEGIN_OBJECT, NULL);
	for (int i = 0; i < set_size(set); i++)
	{
		JsonbValue key = {.type = jbvString};
		JsonbValue total = {.type = jbvNumeric};

		key.val.string.val = unconstify(char *, member_key_data(&members[i].key));
		key.val.string.len = (int) members[i].key.length;
		total.val.numeric = DatumGetNumeric(members[i].value);
		pushJsonbValue(&builder, WJB_KEY, &key);
		pushJsonbValue(&builder, WJB_VALUE, &total);
	}
	return JsonbPGetDatum(JsonbValueToJsonb(pushJsonbValue(&builder, WJB_END_OBJECT, NULL)));
}

#define MAP_KIND(its_name)                                                                         \
	{                                                                                              \
		.name = (its_name), .size = sizeof(Set), .nvalues = 1, .types = STATE_TYPES(JSONBOID),     \
		.alternative = "topK", .add = map_add, .merge = map_merge, .write = map_write,             \
		.finish = map_finish                                                                       \
	}

const StateKind state_sum_map = MAP_KIND("summap");
const StateKind state_min_map = MAP_KIND("minmap");
const StateKind state_max_map = MAP_KIND("maxmap");
