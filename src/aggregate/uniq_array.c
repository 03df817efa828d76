/*
 * uniq_array.c
 *	  The states of groupUniqArray and groupUniqArrayArray: every distinct value.
 */
#include "postgres.h"

#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "aggregate/set.h"

static void
distinct_add(Accumulator *accumulator, const Inputs *inputs, const NullableDatum *values)
{
	set_insert_value((Set *) accumulator, inputs->key_type, values[0].value);
}

static void
elements_prepare(Inputs *inputs)
{
	Oid element = get_base_element_type(inputs->argument_types[0]);

	/*
	 * The result is declared as the argument's type, which int2vector or a bare anyarray
	 * cannot be.
	 */
	if (!OidIsValid(element) || get_array_type(element) != getBaseType(inputs->argument_types[0]))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("groupUniqArrayArray does not take type %s",
					   format_type_be(inputs->argument_types[0])),
				errhint("Cast it to an ordinary array."));
	inputs->type = value_type_of(element);
	inputs->key_type = key_type_of(element, inputs->collation);
}

static void
elements_add(Accumulator *accumulator, const Inputs *inputs, const NullableDatum *values)
{
	ArrayIterator iterator = array_create_iterator(DatumGetArrayTypeP(values[0].value), 0, NULL);
	Datum element;
	bool isnull;

	while (array_iterate(iterator, &element, &isnull))
		if (!isnull)
			set_insert_value((Set *) accumulator, inputs->key_type, element);
}

static void
distinct_merge(Accumulator *accumulator, Reader *in)
{
	const KeyType *key_type = key_type_of(accumulator->type->oid, InvalidOid);

	for (int left = get_length(in, 1); left > 0; left--)
		set_read_value((Set *) accumulator, key_type, in);
}

static void
distinct_write(Accumulator *accumulator, Writer *out)
{
	Set *set = (Set *) accumulator;
	Member *members = set_members(set, member_key_order);

	put_varint(out, set_size(set));
	for (int i = 0; i < set_size(set); i++)
		value_write(out, accumulator->type, members[i].value);
	pfree(members);
}

static Datum
distinct_finish(Accumulator *accumulator, const Parameter *parameter, bool *isnull)
{
	Set *set = (Set *) accumulator;

	return set_array(set, set_members(set, member_value_order), set_size(set));
}

#define DISTINCT_KIND(kind_name, prepare_function, add_function)                                   \
	{                                                                                              \
		.name = (kind_name), .size = sizeof(Set), .nvalues = 1, .returns_array = true,             \
		.alternative = "topK or uniq", .prepare = (prepare_function), .add = (add_function),       \
		.merge = distinct_merge, .write = distinct_write, .finish = distinct_finish,               \
	}

const StateKind state_group_uniq_array =
	DISTINCT_KIND("groupuniqarray", kind_prepare_key, distinct_add);
const StateKind state_group_uniq_array_array =
	DISTINCT_KIND("groupuniqarrayarray", elements_prepare, elements_add);
