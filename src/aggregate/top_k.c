/*
 * top_k.c
 *	  The state of topK: the summary of Misra and Gries.
 *
 * To make room, every count is lowered by that of the first value which does
 * not fit.  That takes as much from more than COUNTERS values at once, so after
 * n rows, however they were merged, no count is short by n / COUNTERS.
 */
#include "postgres.h"

#include "aggregate/set.h"
#include "aggregate/state.h"

#define COUNTERS STATE_TOP_K_COUNTERS
#define DEFAULT_K 10

static int
compare_counts(const Member *a, const Member *b)
{
	return (a->count < b->count) - (a->count > b->count);
}

static int
keeping_order(const void *a, const void *b, void *set)
{
	int order = compare_counts(a, b);

	return order != 0 ? order : member_key_order(a, b, set);
}

static int
result_order(const void *a, const void *b, void *set)
{
	int order = compare_counts(a, b);

	return order != 0 ? order : member_value_order(a, b, set);
}

/* Gives all members, with the first "*nkept" at their lowered counts.  The set is unchanged. */
static Member *
summarize(Set *set, int *nkept)
{
	Member *members = set_members(set, keeping_order);

	*nkept = Min(set_size(set), COUNTERS);
	if (set_size(set) > COUNTERS)
		for (int i = 0; i < COUNTERS; i++)
			members[i].count -= members[COUNTERS].count;
	return members;
}

/* Waiting for twice as many members spreads the cost of sorting them. */
static void
count_member(Set *set, Member *member, int64 count)
{
	int size = set_size(set);
	int nkept;
	Member *members;

	member->count = add_counts(member->count, count);
	if (size < 2 * COUNTERS)
		return;

	members = summarize(set, &nkept);
	for (int i = 0; i < nkept; i++)
		set_find(set, &members[i])->count = members[i].count;
	for (int i = nkept; i < size; i++)
		set_remove_value(set, &members[i]);
	pfree(members);
}

static void
top_add(Accumulator *accumulator, const Inputs *inputs, const NullableDatum *values)
{
	Set *set = (Set *) accumulator;

	count_member(set, set_insert_value(set, inputs->key_type, values[0].value), 1);
}

static void
top_merge(Accumulator *accumulator, Reader *in)
{
	Set *set = (Set *) accumulator;
	const KeyType *key_type = key_type_of(accumulator->type->oid, InvalidOid);
	int nmembers = get_length(in, 2);

	if (nmembers < 1 || nmembers > COUNTERS)
		state_invalid("The number of counters is out of range.");
	for (int i = 0; i < nmembers; i++)
	{
		Member *member = set_read_value(set, key_type, in);

		count_member(set, member, get_count(in));
	}
}

static void
top_write(Accumulator *accumulator, Writer *out)
{
	int nkept;
	Member *members = summarize((Set *) accumulator, &nkept);

	put_varint(out, nkept);
	for (int i = 0; i < nkept; i++)
	{
		value_write(out, accumulator->type, members[i].value);
		put_varint(out, members[i].count);
	}
	pfree(members);
}

void
top_k_check(int k)
{
	if (k < 1 || k > COUNTERS)
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("topK returns between 1 and %d values, not %d", COUNTERS, k));
}

static Datum
top_finish(Accumulator *accumulator, const Parameter *parameter, bool *isnull)
{
	Set *set = (Set *) accumulator;
	int k = OidIsValid(parameter->type) ? DatumGetInt32(parameter->value) : DEFAULT_K;
	int nkept;
	Member *members;

	top_k_check(k);

	/* Only what a state would keep, so that the plain and Merge forms agree. */
	members = summarize(set, &nkept);
	qsort_arg(members, nkept, sizeof(Member), result_order, set);
	return set_array(set, members, Min(k, nkept));
}

const StateKind state_top_k = {
	.name = "topk",
	.size = sizeof(Set),
	.nvalues = 1,
	.returns_array = true,
	.takes_parameter = true,
	.order_dependent = true,
	.prepare = kind_prepare_key,
	.add = top_add,
	.merge = top_merge,
	.write = top_write,
	.finish = top_finish,
};
