/*
 * set.c
 *	  An accumulator of distinct keys, each with a value and a count if wanted.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "aggregate/set.h"

static inline bool
same_key(const MemberKey *a, const MemberKey *b)
{
	return a->hash == b->hash && a->length == b->length &&
		   memcmp(member_key_data(a), member_key_data(b), a->length) == 0;
}

#define SH_PREFIX members
#define SH_ELEMENT_TYPE Member
#define SH_KEY_TYPE MemberKey
#define SH_KEY key
#define SH_HASH_KEY(table, key) ((key).hash)
#define SH_EQUAL(table, a, b) same_key(&(a), &(b))
#define SH_SCOPE static inline
#define SH_DECLARE
#define SH_DEFINE
#include "lib/simplehash.h"

int
set_size(const Set *set)
{
	return set->members != NULL ? (int) set->members->members : 0;
}

static Member *
insert(Set *set, const Key *key, bool *found)
{
	MemberKey probe = {.length = key->length, .hash = (uint32) key_hash(key)};
	bool fits = key->length <= sizeof(probe.data.bytes);
	Member *member;

	CHECK_FOR_INTERRUPTS();
	if (fits)
		memcpy(probe.data.bytes, key->data, key->length);
	else
		probe.data.pointer = key->data;
	if (set->members == NULL)
		set->members = members_create(set->base.context, 2, NULL);

	member = members_insert(set->members, probe, found);
	if (*found)
		return member;
	if (!fits)
		member->key.data.pointer =
			memcpy(MemoryContextAlloc(set->base.context, key->length), key->data, key->length);
	member->value = (Datum) 0;
	member->count = 0;
	return member;
}

static void
account_for(Set *set, Size nbytes)
{
	set->nbytes += nbytes;
	kind_check_size(set->base.kind, set_size(set), set->nbytes);
}

Member *
set_insert_key(Set *set, const Key *key)
{
	bool found;
	Member *member = insert(set, key, &found);

	if (!found)
		account_for(set, key->length);
	return member;
}

Member *
set_insert_value(Set *set, const KeyType *key_type, Datum value)
{
	Key key;
	bool found;
	Member *member;

	key_type->make(value, &key);
	member = insert(set, &key, &found);
	if (!found)
	{
		member->value = value_copy(set->base.type, value, set->base.context);
		account_for(set, value_size(set->base.type, member->value));
	}
	return member;
}

Member *
set_read_value(Set *set, const KeyType *key_type, Reader *in)
{
	Datum value = value_read(in, set->base.type);
	Member *member = set_insert_value(set, key_type, value);

	value_free(set->base.type, value);
	return member;
}

Member *
set_find(Set *set, const Member *member)
{
	return members_lookup(set->members, member->key);
}

void
set_remove_value(Set *set, const Member *member)
{
	members_delete(set->members, member->key);
	if (member->key.length > sizeof(member->key.data.bytes))
		pfree(unconstify(char *, member->key.data.pointer));
	set->nbytes -= value_size(set->base.type, member->value);
	value_free(set->base.type, member->value);
}

Member *
set_members(Set *set, qsort_arg_comparator order)
{
	int count = set_size(set);
	Member *members = palloc(count * sizeof(Member));
	members_iterator iterator;

	if (count == 0)
		return members;
	members_start_iterate(set->members, &iterator);
	for (int i = 0; i < count; i++)
		members[i] = *members_iterate(set->members, &iterator);
	if (order != NULL)
		qsort_interruptible(members, count, sizeof(Member), order, set);
	return members;
}

int
member_key_order(const void *a, const void *b, void *set)
{
	const MemberKey *first = &((const Member *) a)->key;
	const MemberKey *second = &((const Member *) b)->key;

	if (first->length != second->length)
		return first->length < second->length ? -1 : 1;
	return memcmp(member_key_data(first), member_key_data(second), first->length);
}

int
member_value_order(const void *a, const void *b, void *set)
{
	const ValueType *type = ((Set *) set)->base.type;

	if (type->compare == NULL)
		return member_key_order(a, b, set);
	return value_compare_portably(type, ((const Member *) a)->value, ((const Member *) b)->value);
}

Datum
set_array(const Set *set, const Member *members, int count)
{
	Datum *values = palloc(count * sizeof(Datum));

	for (int i = 0; i < count; i++)
		values[i] = members[i].value;
	return value_array(set->base.type, values, count);
}
