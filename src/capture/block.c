/*
 * block.c
 *    The rows that one statement changed, read as the source's rows.
 */
#include "postgres.h"

#include "access/sysattr.h"
#include "access/tableam.h"
#include "access/tupconvert.h"
#include "executor/executor.h"
#include "utils/datum.h"

#include "base/compat.h"
#include "capture/block.h"

/* Users' triggers read the same transition tables, so we need a position of our own. */
typedef struct Cursor
{
	Tuplestorestate *store;
	int pointer;
} Cursor;

typedef struct StoreBlock
{
	RowBlock base;
	BlockReader *reader;
	Cursor rows;
	Cursor others;
	const Bitmapset *columns;
} StoreBlock;

typedef struct SingleRowBlock
{
	RowBlock base;
	BlockReader *reader;
	TupleTableSlot *row;
	bool done;
} SingleRowBlock;

typedef struct TableBlock
{
	RowBlock base;
	BlockReader *reader;
	Relation table;
	Snapshot snapshot;
	TableScanDesc scan;
	TupleTableSlot *slot;
} TableBlock;

BlockReader *
block_reader_create(TupleDesc table, TupleDesc source)
{
	BlockReader *reader = palloc(sizeof(BlockReader));

	/* With the constraints come the values of columns added after a row was written. */
	table = CreateTupleDescCopyConstr(table);
	source = CreateTupleDescCopyConstr(source);
	reader->stored = MakeTupleTableSlot(table, &TTSOpsMinimalTuple);
	reader->other = MakeTupleTableSlot(table, &TTSOpsMinimalTuple);
	reader->converted = MakeTupleTableSlot(source, &TTSOpsVirtual);
	reader->map = build_attrmap_by_name_if_req(table, source, false);
	return reader;
}

static inline TupleTableSlot *
convert(BlockReader *reader, TupleTableSlot *row)
{
	return reader->map ? execute_attr_map_slot(reader->map, row, reader->converted) : row;
}

static Cursor
open_cursor(Tuplestorestate *store)
{
	return (Cursor){store, tuplestore_alloc_read_pointer(store, EXEC_FLAG_REWIND)};
}

/*
 * A row read back from disk belongs to the slot, which lasts longer than the
 * memory that the row is in; so a slot is left empty, or else never used again.
 */
static inline bool
fetch(const Cursor *cursor, TupleTableSlot *slot)
{
	tuplestore_select_read_pointer(cursor->store, cursor->pointer);
	return tuplestore_gettupleslot(cursor->store, true, false, slot);
}

static void
rewind_cursor(const Cursor *cursor)
{
	if (cursor->store == NULL)
		return;
	tuplestore_select_read_pointer(cursor->store, cursor->pointer);
	tuplestore_rescan(cursor->store);
}

static void
rewind_store(RowBlock *base)
{
	rewind_cursor(&((StoreBlock *) base)->rows);
	rewind_cursor(&((StoreBlock *) base)->others);
}

static TupleTableSlot *
next_of_store(RowBlock *base)
{
	StoreBlock *block = (StoreBlock *) base;

	return fetch(&block->rows, block->reader->stored)
			   ? convert(block->reader, block->reader->stored)
			   : NULL;
}

RowBlock *
block_of_store(BlockReader *reader, Tuplestorestate *store)
{
	StoreBlock *block = palloc(sizeof(StoreBlock));

	*block = (StoreBlock){{reader->converted->tts_tupleDescriptor, tuplestore_tuple_count(store),
						   rewind_store, next_of_store, reader->map ? NULL : store},
						  reader,
						  open_cursor(store)};
	return &block->base;
}

/* Equal values that are stored differently count as different, which only costs a little. */
static bool
versions_agree(RowBlock *block, const Bitmapset *columns)
{
	const BlockReader *reader = ((StoreBlock *) block)->reader;
	int member = -1;

	if (TTS_EMPTY(reader->other))
		return false;

	while ((member = bms_next_member(columns, member)) >= 0)
	{
		AttrNumber attnum = member + FirstLowInvalidHeapAttributeNumber;
		Form_pg_attribute attribute;
		NullableDatum a;
		NullableDatum b;

		if (reader->map != NULL)
			attnum = reader->map->attnums[attnum - 1];
		attribute = TupleDescAttr(reader->stored->tts_tupleDescriptor, attnum - 1);
		a.value = slot_getattr(reader->stored, attnum, &a.isnull);
		b.value = slot_getattr(reader->other, attnum, &b.isnull);
		if (a.isnull != b.isnull ||
			(!a.isnull && !datumIsEqual(a.value, b.value, attribute->attbyval, attribute->attlen)))
			return false;
	}
	return true;
}

/* Equal rows cancel out whether or not they are versions of the same row. */
static TupleTableSlot *
next_difference(RowBlock *base)
{
	StoreBlock *block = (StoreBlock *) base;
	BlockReader *reader = block->reader;

	while (fetch(&block->rows, reader->stored))
		if (!fetch(&block->others, reader->other) || !versions_agree(base, block->columns))
			return convert(reader, reader->stored);
	ExecClearTuple(reader->other);
	return NULL;
}

RowBlock *
block_of_differences(BlockReader *reader, Tuplestorestate *store, Tuplestorestate *other,
					 const Bitmapset *columns)
{
	StoreBlock *block = (StoreBlock *) block_of_store(reader, store);

	block->base.next = next_difference;
	block->base.store = NULL;
	block->base.agrees = versions_agree;
	block->others = open_cursor(other);
	block->columns = columns;
	return &block->base;
}

static void
rewind_row(RowBlock *base)
{
	((SingleRowBlock *) base)->done = false;
}

static TupleTableSlot *
next_of_row(RowBlock *base)
{
	SingleRowBlock *block = (SingleRowBlock *) base;

	if (block->done)
		return NULL;
	block->done = true;
	return convert(block->reader, block->row);
}

RowBlock *
block_of_row(BlockReader *reader, TupleTableSlot *row)
{
	SingleRowBlock *block = palloc(sizeof(SingleRowBlock));

	*block = (SingleRowBlock){
		{reader->converted->tts_tupleDescriptor, 1, rewind_row, next_of_row}, reader, row};
	return &block->base;
}

static void
rewind_table(RowBlock *base)
{
	TableBlock *block = (TableBlock *) base;

	if (block->scan != NULL)
	{
		table_endscan(block->scan);
		ExecDropSingleTupleTableSlot(block->slot);
	}
	block->scan = NULL;
}

static TupleTableSlot *
next_of_table(RowBlock *base)
{
	TableBlock *block = (TableBlock *) base;

	if (block->scan == NULL)
	{
		block->scan = table_beginscan(block->table, block->snapshot, 0, NULL);
		block->slot = table_slot_create(block->table, NULL);
	}
	if (table_scan_getnextslot(block->scan, ForwardScanDirection, block->slot))
		return convert(block->reader, block->slot);
	rewind_table(base);
	return NULL;
}

RowBlock *
block_of_table(BlockReader *reader, Relation table, Snapshot snapshot)
{
	TableBlock *block = palloc(sizeof(TableBlock));

	*block = (TableBlock){
		{reader->converted->tts_tupleDescriptor, PG_INT64_MAX, rewind_table, next_of_table},
		reader,
		table,
		snapshot};
	return &block->base;
}
