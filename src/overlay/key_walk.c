/*
 * key_walk.c
 *    Going through a set's keys in order.
 *
 * A reader often wants only the first, and a heap orders no more than are asked for.
 */
#include "postgres.h"

#include "overlay/key_walk.h"

#include "lib/binaryheap.h"
#include "miscadmin.h"
#include "utils/sortsupport.h"
#include "utils/typcache.h"

struct KeyWalk
{
	const KeySet *set;
	binaryheap *heap; /* of KeyEntries */
	SortSupportData comparators[FLEXIBLE_ARRAY_MEMBER];
};

void
key_order_complete(const KeyOrder *order, int norder, KeyOrder *whole, int nkeys)
{
	uint32 used = 0;

	for (int i = 0; i < norder + nkeys; i++)
	{
		KeyOrder next = i < norder ? order[i] : (KeyOrder){i - norder};

		if ((used >> next.key & 1) == 0)
			*whole++ = next;
		used |= (uint32) 1 << next.key;
	}
}

Oid
key_order_operator(KeyOrder order, Oid type)
{
	TypeCacheEntry *entry = lookup_type_cache(type, TYPECACHE_LT_OPR | TYPECACHE_GT_OPR);

	return order.descending ? entry->gt_opr : entry->lt_opr;
}

/* The heap puts the greatest first. */
static int
compare_entries(Datum first, Datum second, void *arg)
{
	KeyWalk *walk = arg;
	const KeySet *set = walk->set;
	const KeyEntry *a = (const KeyEntry *) DatumGetPointer(second);
	const KeyEntry *b = (const KeyEntry *) DatumGetPointer(first);
	int order = 0;

	for (int i = 0; order == 0 && i < set->ncolumns; i++)
	{
		int key = walk->comparators[i].ssup_attno;

		order = ApplySortComparator(key_entry_value(set, a, key), key_entry_is_null(a, key),
									key_entry_value(set, b, key), key_entry_is_null(b, key),
									&walk->comparators[i]);
	}
	return order;
}

KeyWalk *
key_walk_begin(const KeySet *set, const KeyOrder *order, int norder)
{
	KeyWalk *walk =
		palloc0(offsetof(KeyWalk, comparators) + sizeof(SortSupportData) * set->ncolumns);
	KeyOrder whole[INDEX_MAX_KEYS] = {0};

	key_order_complete(order, norder, whole, set->ncolumns);
	for (int i = 0; set->count > 1 && i < set->ncolumns; i++)
	{
		const KeyColumn *column = &set->columns[whole[i].key];
		SortSupport comparator = &walk->comparators[i];

		comparator->ssup_cxt = CurrentMemoryContext;
		comparator->ssup_attno = whole[i].key;
		comparator->ssup_collation = column->collation;
		comparator->ssup_nulls_first = whole[i].nulls_first;
		PrepareSortSupportFromOrderingOp(key_order_operator(whole[i], column->type), comparator);
	}

	walk->set = set;
	walk->heap = binaryheap_allocate(set->count, compare_entries, walk);
	for (uint32 number = 0; number < set->count; number++)
		binaryheap_add_unordered(walk->heap, PointerGetDatum(key_set_entry(set, number)));
	binaryheap_build(walk->heap);
	return walk;
}

int
key_walk_next(KeyWalk *walk, Datum *values, bool *nulls)
{
	const KeyEntry *entry;

	CHECK_FOR_INTERRUPTS();
	if (binaryheap_empty(walk->heap))
		return -1;
	entry = (const KeyEntry *) DatumGetPointer(binaryheap_remove_first(walk->heap));
	if (values != NULL)
		key_set_get(walk->set, entry->number, values, nulls);
	return entry->number;
}
