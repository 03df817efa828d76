/*
 * held.c
 *    Fresh rows that a join looks up by any of their columns.
 *
 * They are sorted by a hash of those columns.  What work_mem cannot hold goes to
 * a file, since a tuplestore on disk can only be read from end to end.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "storage/buffile.h"
#include "utils/memutils.h"

#include "overlay/held.h"

typedef struct HeldRow
{
	uint32 hash;
	uint32 length;
	MinimalTuple tuple; /* NULL if it is in the file */
	off_t offset;
} HeldRow;

typedef struct Lookup
{
	AttrNumber column;
	Oid collation;
	FmgrInfo hash_column;
	FmgrInfo hash_value;
	ExprState *value;
} Lookup;

struct HeldRows
{
	ExprContext *econtext;
	HeldRow *rows;
	int64 count;
	int64 capacity;
	Size bytes;
	BufFile *file;
	off_t file_size;

	bool is_sorted;
	uint32 sought;
	int64 position;

	int nlookups;
	Lookup lookups[FLEXIBLE_ARRAY_MEMBER];
};

HeldRows *
held_create(CustomScanState *node)
{
	List *lookups = overlay_private(node, PRIVATE_LOOKUPS);
	HeldRows *held = palloc0(offsetof(HeldRows, lookups) + sizeof(Lookup) * list_length(lookups));
	ListCell *cell;
	ListCell *value;

	held->econtext = CreateStandaloneExprContext();
	held->econtext->ecxt_param_exec_vals = node->ss.ps.state->es_param_exec_vals;
	held->econtext->ecxt_param_list_info = node->ss.ps.state->es_param_list_info;
	held->capacity = 64;
	held->rows = palloc(sizeof(HeldRow) * held->capacity);
	forboth (cell, lookups, value, overlay_exprs(node, EXPRS_SOUGHT))
	{
		Lookup *lookup = &held->lookups[held->nlookups++];

		lookup->column = linitial_oid(lfirst(cell));
		lookup->collation = lsecond_oid(lfirst(cell));
		fmgr_info(lthird_oid(lfirst(cell)), &lookup->hash_column);
		fmgr_info(lfourth_oid(lfirst(cell)), &lookup->hash_value);
		lookup->value = ExecInitExpr(lfirst(value), &node->ss.ps);
	}
	return held;
}

/* Of a row, or else of what is sought.  False if it has a NULL, which equals nothing. */
static bool
hash_of(HeldRows *held, TupleTableSlot *row, uint32 *hash)
{
	MemoryContext old = MemoryContextSwitchTo(held->econtext->ecxt_per_tuple_memory);
	bool isnull = false;

	*hash = 0;
	for (int i = 0; i < held->nlookups && !isnull; i++)
	{
		Lookup *lookup = &held->lookups[i];
		Datum value = row ? slot_getattr(row, lookup->column, &isnull)
						  : ExecEvalExpr(lookup->value, held->econtext, &isnull);

		if (!isnull)
			*hash = hash_combine(*hash, DatumGetUInt32(FunctionCall1Coll(
											row ? &lookup->hash_column : &lookup->hash_value,
											lookup->collation, value)));
	}
	MemoryContextSwitchTo(old);
	ResetExprContext(held->econtext);
	return !isnull;
}

void
held_add(HeldRows *held, TupleTableSlot *slot)
{
	HeldRow row = {0};

	if (!hash_of(held, slot, &row.hash))
		return;
	row.tuple = ExecCopySlotMinimalTuple(slot);
	row.length = row.tuple->t_len;
	if ((held->bytes += row.length + sizeof(HeldRow)) > get_hash_memory_limit())
	{
		if (held->file == NULL)
			held->file = BufFileCreateTemp(false);
		BufFileWrite(held->file, row.tuple, row.length);
		pfree(row.tuple);
		row.tuple = NULL;
		row.offset = held->file_size;
		held->file_size += row.length;
	}
	if (held->count == held->capacity)
		held->rows = repalloc_huge(held->rows, sizeof(HeldRow) * (held->capacity *= 2));
	held->rows[held->count++] = row;
}

static int
compare_hashes(const void *a, const void *b)
{
	uint32 first = ((const HeldRow *) a)->hash;
	uint32 second = ((const HeldRow *) b)->hash;

	return (first > second) - (first < second);
}

void
held_seek(HeldRows *held)
{
	int64 end = held->count;

	if (!held->is_sorted)
		qsort(held->rows, held->count, sizeof(HeldRow), compare_hashes);
	held->is_sorted = true;
	held->position = end > 0 && hash_of(held, NULL, &held->sought) ? 0 : end;
	while (held->position < end)
	{
		int64 middle = held->position + (end - held->position) / 2;

		if (held->rows[middle].hash < held->sought)
			held->position = middle + 1;
		else
			end = middle;
	}
}

bool
held_next(HeldRows *held, TupleTableSlot *minimal)
{
	const HeldRow *row = &held->rows[held->position];
	MinimalTuple tuple;

	if (held->position == held->count || row->hash != held->sought)
		return false;
	held->position++;
	ResetExprContext(held->econtext);
	tuple = row->tuple ? row->tuple
					   : MemoryContextAlloc(held->econtext->ecxt_per_tuple_memory, row->length);
	if (row->tuple == NULL && (BufFileSeek(held->file, 0, row->offset, SEEK_SET) != 0 ||
							   BufFileRead(held->file, tuple, row->length) != row->length))
		ereport(ERROR, errcode_for_file_access(), errmsg("could not read from a temporary file"));
	ExecStoreMinimalTuple(tuple, minimal, false);
	return true;
}

void
held_end(HeldRows *held)
{
	if (held->file != NULL)
		BufFileClose(held->file);
}
