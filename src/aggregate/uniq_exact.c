/*
 * uniq_exact.c
 *	  The state of uniqExact: the key of every distinct value.
 */
#include "postgres.h"

#include "aggregate/set.h"

static void
exact_add(Accumulator *accumulator, const Inputs *inputs, const NullableDatum *values)
{
	Set *set = (Set *) accumulator;
	Key key;

	inputs->key_type->make(values[0].value, &key);
	set->family = inputs->key_type->family;
	set_insert_key(set, &key);
}

static void
exact_merge(Accumulator *accumulator, Reader *in)
{
	Set *set = (Set *) accumulator;

	for (int64 left = key_family_merge(&set->family, in); left > 0; left--)
	{
		Key key;

		key.data = get_string(in, &key.length);
		set_insert_key(set, &key);
	}
}

/*
 * Sorting makes equal sets equal bytes, and helps lz4.  It also keeps the next
 * reader from inserting in the order of hashes, which piles them up.
 */
static void
exact_write(Accumulator *accumulator, Writer *out)
{
	Set *set = (Set *) accumulator;
	Member *members = set_members(set, member_key_order);

	key_family_write(set->family, set_size(set), out);
	for (int i = 0; i < set_size(set); i++)
		put_string(out, member_key_data(&members[i].key), members[i].key.length);
	pfree(members);
}

static Datum
exact_finish(Accumulator *accumulator, const Parameter *parameter, bool *isnull)
{
	return Int64GetDatum(set_size((Set *) accumulator));
}

const StateKind state_uniq_exact = {
	.name = "uniqexact",
	.size = sizeof(Set),
	.nvalues = 1,
	.types = STATE_TYPES(INT8OID),
	.alternative = "uniq",
	.prepare = kind_prepare_key,
	.add = exact_add,
	.merge = exact_merge,
	.write = exact_write,
	.finish = exact_finish,
};
