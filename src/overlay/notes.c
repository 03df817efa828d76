/*
 * notes.c
 *    What a backend has noted of the keys on an inbox's pages.
 *
 * An inbox has no index, for its writers' sake.  Instead each backend notes two bytes
 * of the hash of each key on a page, whoever can see the row, and the page's range of
 * times and numbers.  It trusts those for as long as the page keeps its LSN.  A reader
 * who names a key or a range then looks at each page's header, and at few rows.
 */
#include "postgres.h"

#include "access/table.h"
#include "lib/binaryheap.h"

#include "base/compat.h"
#include "definition/cache.h"
#include "overlay/notes.h"

static void *
build_notes(CacheEntry *entry, Oid relid)
{
	InboxNotes *notes = palloc0(sizeof(InboxNotes));
	Relation inbox = table_open(relid, AccessShareLock);

	notes->context = entry->context;
	notes->desc = CreateTupleDescCopy(RelationGetDescr(inbox));
	notes->pages = palloc(0);
	unmerged_close_inbox(inbox);
	return notes;
}

Unmerged *
unmerged_open(Oid inbox, int nkeys, Snapshot snapshot)
{
	Unmerged *unmerged = palloc(sizeof(Unmerged));

	*unmerged = (Unmerged){inbox,
						   nkeys,
						   snapshot,
						   cache_lookup(build_notes, inbox)->value,
						   CreateStandaloneExprContext(),
						   InvalidBlockNumber};
	unmerged->econtext->ecxt_scantuple =
		ExecStoreAllNullTuple(MakeTupleTableSlot(unmerged->notes->desc, &TTSOpsVirtual));
	return unmerged;
}

static inline int
compare_values(TypeCacheEntry *type, Datum a, Datum b)
{
	return DatumGetInt32(FunctionCall2(&type->cmp_proc_finfo, a, b));
}

static void
widen_range(KeyRange *range, TypeCacheEntry *type, bool is_first, Datum value, bool isnull)
{
	if (is_first)
		*range = (KeyRange){type->typbyval && OidIsValid(type->cmp_proc), {value, value}};
	range->is_known &= !isnull;
	if (!range->is_known || value == range->ends[1])
		return;
	if (compare_values(type, value, range->ends[1]) > 0)
		range->ends[1] = value;
	else if (compare_values(type, value, range->ends[0]) < 0)
		range->ends[0] = value;
}

/* A dead row's TOAST may be gone, so a key that is kept there is not hashed. */
static void
note_row(const Unmerged *unmerged, TypeCacheEntry **types, PageNotes *notes, HeapTuple row,
		 bool is_first)
{
	TupleTableSlot *keys = unmerged->econtext->ecxt_scantuple;
	uint8 *byte = notes->planes + ItemPointerGetOffsetNumber(&row->t_self) - 1;

	notes->is_opaque |= !notes_load_keys(unmerged, row);
	for (int key = 0; key < unmerged->nkeys; key++)
	{
		Form_pg_attribute column = TupleDescAttr(unmerged->notes->desc, key);
		uint32 hash = 0;

		widen_range(&notes->ranges[key], types[key], is_first, keys->tts_values[key],
					keys->tts_isnull[key]);
		if (!keys->tts_isnull[key] && column->attlen == -1 &&
			VARATT_IS_EXTERNAL(DatumGetPointer(keys->tts_values[key])))
			notes->is_opaque = true;
		else if (!keys->tts_isnull[key] && OidIsValid(types[key]->hash_proc))
			hash = DatumGetUInt32(FunctionCall1Coll(&types[key]->hash_proc_finfo,
													column->attcollation, keys->tts_values[key]));
		for (int i = 0; i < PLANES_PER_KEY; i++, byte += notes->nrows)
			*byte = (uint8) (hash >> (BITS_PER_BYTE * i));
	}
}

/* Rows that were there under the lock stay where they are while the page is pinned. */
static void
note_page(const Unmerged *unmerged, Relation inbox, Buffer buffer, PageNotes *notes)
{
	Page page = BufferGetPage(buffer);
	HeapTupleData rows[MaxHeapTuplesPerPage];
	TypeCacheEntry *types[INDEX_MAX_KEYS];
	MemoryContext old;
	XLogRecPtr lsn;
	int count = 0;

	if (notes->ranges != NULL)
		pfree(notes->ranges);
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	lsn = BufferGetLSNAtomic(buffer);
	*notes = (PageNotes){InvalidXLogRecPtr, buffer, PageGetMaxOffsetNumber(page)};
	for (OffsetNumber offset = FirstOffsetNumber; offset <= notes->nrows; offset++)
		if (ItemIdIsNormal(PageGetItemId(page, offset)))
			rows[count++] = notes_row_at(inbox, buffer, offset);
	LockBuffer(buffer, BUFFER_LOCK_UNLOCK);

	notes->nrows = count > 0 ? notes->nrows : 0;
	notes->ranges = MemoryContextAllocZero(unmerged->notes->context,
										   (sizeof(KeyRange) + notes->nrows * PLANES_PER_KEY) *
											   unmerged->nkeys);
	notes->planes = (uint8 *) (notes->ranges + unmerged->nkeys);
	for (int key = 0; key < unmerged->nkeys; key++)
		types[key] = notes_type_of_key(unmerged, key);
	old = MemoryContextSwitchTo(unmerged->econtext->ecxt_per_tuple_memory);
	for (int i = 0; i < count; i++)
		note_row(unmerged, types, notes, &rows[i], i == 0);
	MemoryContextSwitchTo(old);
	ResetExprContext(unmerged->econtext);
	notes->lsn = lsn;
}

/* The LSN needs no lock, since whatever the snapshot sees was written before it was taken. */
static void
check_page(const Unmerged *unmerged, Relation inbox, BlockNumber block, PageNotes *notes)
{
	if (!BufferIsValid(notes->buffer) || !compat_read_recent_buffer(inbox, block, notes->buffer))
		notes->buffer = ReadBuffer(inbox, block);
	if (notes->lsn == InvalidXLogRecPtr || notes->lsn != PageGetLSN(BufferGetPage(notes->buffer)))
		note_page(unmerged, inbox, notes->buffer, notes);
	ReleaseBuffer(notes->buffer);
}

/* A serializable reader's conflicts with writers are found by a scan. */
bool
notes_can_serve(const Unmerged *unmerged, Relation inbox, BlockNumber npages)
{
	return npages > 0 && !IsolationIsSerializable() && RelationNeedsWAL(inbox) &&
		   (Size) npages * MaxHeapTuplesPerPage * PLANES_PER_KEY * unmerged->nkeys <=
			   get_hash_memory_limit();
}

void
notes_bring_up_to_date(Unmerged *unmerged, Relation inbox, BlockNumber npages)
{
	InboxNotes *notes = unmerged->notes;

	if (npages > notes->npages)
	{
		notes->pages = repalloc_huge(notes->pages, sizeof(PageNotes) * npages);
		memset(notes->pages + notes->npages, 0, sizeof(PageNotes) * (npages - notes->npages));
		notes->npages = npages;
	}
	for (BlockNumber block = 0; block < npages; block++)
	{
		CHECK_FOR_INTERRUPTS();
		if (unmerged->npages == InvalidBlockNumber || notes->pages[block].lsn == InvalidXLogRecPtr)
			check_page(unmerged, inbox, block, &notes->pages[block]);
	}
	while (npages > 0 && notes->pages[npages - 1].nrows == 0)
		npages--;

	/* A standby's inbox may shrink between two searches. */
	if (!RecoveryInProgress())
		unmerged->npages = npages;
}

typedef struct PageOrder
{
	KeyOrder order;
	TypeCacheEntry *type;
} PageOrder;

static Datum
first_on_page(Datum page, KeyOrder order)
{
	return ((PageNotes *) DatumGetPointer(page))->ranges[order.key].ends[order.descending];
}

/* The heap puts the greatest first. */
static int
compare_pages(Datum a, Datum b, void *arg)
{
	const PageOrder *by = arg;

	return compare_values(by->type, first_on_page(by->order.descending ? a : b, by->order),
						  first_on_page(by->order.descending ? b : a, by->order));
}

/* It is the first key of the page that comes after those with so many rows. */
bool
unmerged_horizon(Unmerged *unmerged, KeyOrder order, int64 rows, Datum *value)
{
	Relation inbox = table_open(unmerged->inbox, AccessShareLock);
	BlockNumber npages = notes_count_pages(unmerged, inbox);
	PageOrder by = {order, notes_type_of_key(unmerged, order.key)};
	bool found = npages > 1 && by.type->typbyval && notes_can_serve(unmerged, inbox, npages);
	binaryheap *pages;

	if (found)
		notes_bring_up_to_date(unmerged, inbox, npages);
	unmerged_close_inbox(inbox);
	if (!found)
		return false;

	pages = binaryheap_allocate(npages, compare_pages, &by);
	for (PageNotes *page = unmerged->notes->pages; page < unmerged->notes->pages + npages; page++)
		if (page->nrows > 0 && (found &= page->ranges[order.key].is_known && !page->is_opaque))
			binaryheap_add_unordered(pages, PointerGetDatum(page));
	binaryheap_build(pages);
	while (rows > 0 && !binaryheap_empty(pages))
		rows -= ((PageNotes *) DatumGetPointer(binaryheap_remove_first(pages)))->nrows;
	if ((found &= !binaryheap_empty(pages)))
		*value = first_on_page(binaryheap_first(pages), order);
	binaryheap_free(pages);
	return found;
}
