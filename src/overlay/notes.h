/*
 * notes.h
 *    What a backend has noted of the keys on an inbox's pages.
 */
#ifndef MATVIEW_CH_NOTES_H
#define MATVIEW_CH_NOTES_H

#include "access/htup_details.h"
#include "nodes/execnodes.h"
#include "storage/bufmgr.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "overlay/unmerged.h"

/* A plane has one byte of one key's hash for each row of a page. */
#define PLANES_PER_KEY 2
#define MAX_PLANES (PLANES_PER_KEY * INDEX_MAX_KEYS)

typedef struct KeyRange
{
	bool is_known; /* only for a type that is passed by value, and if no key is NULL */
	Datum ends[2];
} KeyRange;

typedef struct PageNotes
{
	XLogRecPtr lsn;
	Buffer buffer; /* where it last was */
	uint16 nrows;
	bool is_opaque;	  /* every reader must look at all of its rows */
	KeyRange *ranges; /* in one allocation with the planes */
	uint8 *planes;
} PageNotes;

typedef struct InboxNotes
{
	MemoryContext context;
	TupleDesc desc;
	BlockNumber npages;
	PageNotes *pages;
} InboxNotes;

struct Unmerged
{
	Oid inbox;
	int nkeys;
	Snapshot snapshot;
	InboxNotes *notes;
	ExprContext *econtext;

	/* Once these many pages' notes have been checked, they have all that the snapshot sees. */
	BlockNumber npages;
};

static inline TypeCacheEntry *
notes_type_of_key(const Unmerged *unmerged, int key)
{
	return lookup_type_cache(TupleDescAttr(unmerged->notes->desc, key)->atttypid,
							 TYPECACHE_HASH_OPFAMILY | TYPECACHE_HASH_PROC_FINFO |
								 TYPECACHE_CMP_PROC_FINFO);
}

static inline HeapTupleData
notes_row_at(Relation inbox, Buffer buffer, OffsetNumber offset)
{
	Page page = BufferGetPage(buffer);
	ItemId item = PageGetItemId(page, offset);
	HeapTupleData row = {.t_len = ItemIdGetLength(item),
						 .t_tableOid = RelationGetRelid(inbox),
						 .t_data = (HeapTupleHeader) PageGetItem(page, item)};

	ItemPointerSet(&row.t_self, BufferGetBlockNumber(buffer), offset);
	return row;
}

/* Returns false if all of the keys are NULL. */
static inline bool
notes_load_keys(const Unmerged *unmerged, HeapTuple row)
{
	TupleTableSlot *slot = unmerged->econtext->ecxt_scantuple;
	bool has_key = false;

	for (int i = 0; i < unmerged->nkeys; i++)
	{
		slot->tts_values[i] = heap_getattr(row, i + 1, unmerged->notes->desc, &slot->tts_isnull[i]);
		has_key |= !slot->tts_isnull[i];
	}
	return has_key;
}

static inline BlockNumber
notes_count_pages(const Unmerged *unmerged, Relation inbox)
{
	return unmerged->npages != InvalidBlockNumber ? unmerged->npages
												  : RelationGetNumberOfBlocks(inbox);
}

extern bool notes_can_serve(const Unmerged *unmerged, Relation inbox, BlockNumber npages);
extern void notes_bring_up_to_date(Unmerged *unmerged, Relation inbox, BlockNumber npages);

#endif
