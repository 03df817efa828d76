/*
 * unmerged.c
 *    Finding the rows of an inbox whose keys a reader wants.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/heapam.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xlog.h"
#include "catalog/indexing.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "storage/bufmgr.h"
#include "utils/array.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "overlay/notes.h"
#include "overlay/unmerged.h"

/* The bytes that a plane may have for a row that is wanted. */
typedef struct ByteSet
{
	bool has[256];
} ByteSet;

/* A condition that a key is less or greater than a value. */
typedef struct Bound
{
	int key;
	FmgrInfo holds;
	Datum value;
} Bound;

typedef struct Search
{
	Unmerged *unmerged;
	List *conditions;
	ExprState *filter;
	InboxVisitor visit;
	void *arg;

	List *bounds;
	int nplanes; /* those that the conditions say something about; the best comes first */
	int planes[MAX_PLANES];
	ByteSet *wanted[MAX_PLANES];
	int only_byte; /* that the first may have, or -1 */
} Search;

/*
 * A standby cancels whoever holds this lock when it replays a shrink.  That takes
 * only empty pages, and TRUNCATE is kept out by the lock on the stored rows.
 */
void
unmerged_close_inbox(Relation inbox)
{
	table_close(inbox, RecoveryInProgress() ? AccessShareLock : NoLock);
}

static void
scan_heap(Relation inbox, Snapshot snapshot, MemoryContext scratch, InboxVisitor visit, void *arg)
{
	TableScanDesc scan = table_beginscan(inbox, snapshot, 0, NULL);
	MemoryContext old = CurrentMemoryContext;
	bool more = true;
	HeapTuple row;

	while (more && (row = heap_getnext(scan, ForwardScanDirection)) != NULL)
	{
		MemoryContextSwitchTo(scratch);
		more = visit(row, arg);
		MemoryContextSwitchTo(old);
		if (!scratch->isReset)
			MemoryContextReset(scratch);
	}
	table_endscan(scan);
}

void
unmerged_scan(Oid relid, Snapshot snapshot, InboxVisitor visit, void *arg)
{
	Relation inbox = table_open(relid, AccessShareLock);
	MemoryContext scratch =
		AllocSetContextCreate(CurrentMemoryContext, "matview_ch row", ALLOCSET_DEFAULT_SIZES);

	scan_heap(inbox, snapshot, scratch, visit, arg);
	MemoryContextDelete(scratch);
	unmerged_close_inbox(inbox);
}

static void
add_hash(ByteSet *sets, uint32 hash)
{
	for (int i = 0; i < PLANES_PER_KEY; i++)
		sets[i].has[(uint8) (hash >> (BITS_PER_BYTE * i))] = true;
}

static bool
is_key(Node *operand, int key)
{
	if (IsA(operand, RelabelType))
		operand = (Node *) ((RelabelType *) operand)->arg;
	return IsA(operand, Var) && ((Var *) operand)->varattno == key + 1;
}

/* False unless the operator has the key equal a value, or one in an array. */
static bool
add_values(const Unmerged *unmerged, int key, Oid opno, List *arguments, bool in_array,
		   ByteSet *sets)
{
	Const *constant = lsecond(arguments);
	Oid collation = TupleDescAttr(unmerged->notes->desc, key)->attcollation;
	TypeCacheEntry *type;
	ArrayIterator values;
	Datum value;
	bool isnull;
	Oid left;
	Oid right;

	if (!is_key(linitial(arguments), key) ||
		!OidIsValid((type = notes_type_of_key(unmerged, key))->hash_proc) ||
		!op_in_opfamily(opno, type->hash_opf) || !get_op_hash_functions(opno, &left, &right) ||
		left != type->hash_proc)
		return false;
	if (constant->constisnull)
		return true;
	if (!in_array)
	{
		add_hash(sets,
				 DatumGetUInt32(OidFunctionCall1Coll(right, collation, constant->constvalue)));
		return true;
	}
	values = array_create_iterator(DatumGetArrayTypeP(constant->constvalue), 0, NULL);
	while (array_iterate(values, &value, &isnull))
		if (!isnull)
			add_hash(sets, DatumGetUInt32(OidFunctionCall1Coll(right, collation, value)));
	return true;
}

/* Adds the hashes that a key can have where a condition holds.  False if they cannot be told. */
static bool
add_hashes(const Unmerged *unmerged, int key, Node *condition, ByteSet *sets)
{
	ListCell *cell;

	check_stack_depth();
	if (IsA(condition, List) || is_andclause(condition))
	{
		foreach (cell, IsA(condition, List) ? (List *) condition : ((BoolExpr *) condition)->args)
			if (add_hashes(unmerged, key, lfirst(cell), sets))
				return true;
		return false;
	}
	if (is_orclause(condition))
	{
		foreach_ptr (Node, arg, ((BoolExpr *) condition)->args)
			if (!add_hashes(unmerged, key, arg, sets))
				return false;
		return true;
	}
	if (IsA(condition, OpExpr))
		return add_values(unmerged, key, ((OpExpr *) condition)->opno, ((OpExpr *) condition)->args,
						  false, sets);
	if (IsA(condition, ScalarArrayOpExpr) && ((ScalarArrayOpExpr *) condition)->useOr)
		return add_values(unmerged, key, ((ScalarArrayOpExpr *) condition)->opno,
						  ((ScalarArrayOpExpr *) condition)->args, true, sets);
	if (!IsA(condition, NullTest) || ((NullTest *) condition)->nulltesttype != IS_NULL ||
		!is_key((Node *) ((NullTest *) condition)->arg, key))
		return false;
	add_hash(sets, 0);
	return true;
}

static void
choose_planes(Search *search)
{
	search->only_byte = -1;
	for (int key = 0; search->conditions != NIL && key < search->unmerged->nkeys; key++)
	{
		ByteSet *sets = palloc0(sizeof(ByteSet) * PLANES_PER_KEY);
		bool *first;

		if (!add_hashes(search->unmerged, key, (Node *) search->conditions, sets))
			continue;
		for (int i = 0; i < PLANES_PER_KEY; i++)
		{
			search->planes[search->nplanes] = key * PLANES_PER_KEY + i;
			search->wanted[search->nplanes++] = &sets[i];
		}
		first = memchr(sets->has, true, sizeof(ByteSet));
		if (search->nplanes == PLANES_PER_KEY && first != NULL &&
			memchr(first + 1, true, sets->has + sizeof(ByteSet) - (first + 1)) == NULL)
			search->only_byte = first - sets->has;
	}
}

static void
choose_bounds(Search *search)
{
	foreach_ptr (OpExpr, test, search->conditions)
	{
		for (int key = 0; IsA(test, OpExpr) && key < search->unmerged->nkeys; key++)
		{
			Bound *bound;
			int strategy;

			if (!is_key(linitial(test->args), key) ||
				lsecond_node(Const, test->args)->constisnull ||
				!TupleDescAttr(search->unmerged->notes->desc, key)->attbyval)
				continue;
			strategy = get_op_opfamily_strategy(
				test->opno, notes_type_of_key(search->unmerged, key)->btree_opf);
			if (strategy == InvalidStrategy || strategy == BTEqualStrategyNumber)
				continue;
			bound = palloc(sizeof(Bound));
			*bound = (Bound){key, .value = lsecond_node(Const, test->args)->constvalue};
			fmgr_info(test->opfuncid, &bound->holds);
			search->bounds = lappend(search->bounds, bound);
		}
	}
}

static bool
is_out_of_bounds(const Search *search, const PageNotes *notes)
{
	foreach_ptr (Bound, bound, notes->is_opaque ? NIL : search->bounds)
	{
		const KeyRange *range = &notes->ranges[bound->key];

		if (range->is_known &&
			!DatumGetBool(FunctionCall2(&bound->holds, range->ends[0], bound->value)) &&
			!DatumGetBool(FunctionCall2(&bound->holds, range->ends[1], bound->value)))
			return true;
	}
	return false;
}

/* The offsets of the rows that the notes do not rule out. */
static int
find_candidates(const Search *search, const PageNotes *notes, OffsetNumber *offsets)
{
	const uint8 *first = notes->planes + search->planes[0] * notes->nrows;
	bool takes_all = notes->is_opaque || search->nplanes == 0;
	int count = 0;

	if (is_out_of_bounds(search, notes))
		return 0;
	for (int row = 0; row < notes->nrows; row++)
	{
		int i = 0;

		if (search->only_byte >= 0 && !takes_all)
		{
			const uint8 *found = memchr(first + row, search->only_byte, notes->nrows - row);

			if (found == NULL)
				break;
			row = found - first;
		}
		else if (!takes_all && !search->wanted[0]->has[first[row]])
			continue;
		while (i < search->nplanes &&
			   search->wanted[i]->has[notes->planes[search->planes[i] * notes->nrows + row]])
			i++;
		if (i == search->nplanes || takes_all)
			offsets[count++] = row + 1;
	}
	return count;
}

static bool
filter_row(HeapTuple row, void *arg)
{
	Search *search = arg;
	ExprContext *econtext = search->unmerged->econtext;

	if (unlikely(search->filter == NULL))
	{
		MemoryContext old = MemoryContextSwitchTo(GetMemoryChunkContext(search->conditions));

		search->filter = ExecInitQual(search->conditions, NULL);
		MemoryContextSwitchTo(old);
	}
	return (notes_load_keys(search->unmerged, row) && !ExecQual(search->filter, econtext)) ||
		   search->visit(row, search->arg);
}

static bool
search_page(Search *search, Relation inbox, BlockNumber block, const PageNotes *notes)
{
	ExprContext *econtext = search->unmerged->econtext;
	OffsetNumber offsets[MaxHeapTuplesPerPage];
	HeapTupleData rows[MaxHeapTuplesPerPage];
	int ncandidates = find_candidates(search, notes, offsets);
	int count = 0;
	bool more = true;
	Buffer buffer;

	if (ncandidates == 0)
		return true;
	buffer = ReadBuffer(inbox, block);
	LockBuffer(buffer, BUFFER_LOCK_SHARE);
	for (int i = 0; i < ncandidates; i++)
		if (offsets[i] <= PageGetMaxOffsetNumber(BufferGetPage(buffer)) &&
			ItemIdIsNormal(PageGetItemId(BufferGetPage(buffer), offsets[i])))
		{
			rows[count] = notes_row_at(inbox, buffer, offsets[i]);
			count += HeapTupleSatisfiesVisibility(&rows[count], search->unmerged->snapshot, buffer);
		}
	LockBuffer(buffer, BUFFER_LOCK_UNLOCK);

	for (int i = 0; more && i < count; i++)
	{
		MemoryContext old = MemoryContextSwitchTo(econtext->ecxt_per_tuple_memory);

		more = filter_row(&rows[i], search);
		MemoryContextSwitchTo(old);
		ResetExprContext(econtext);
	}
	ReleaseBuffer(buffer);
	return more;
}

void
unmerged_search(Unmerged *unmerged, List *conditions, InboxVisitor visit, void *arg)
{
	Search search = {unmerged, list_copy(conditions), NULL, visit, arg};
	Relation inbox;
	BlockNumber npages;

	if (unmerged->npages == 0)
		return;
	inbox = table_open(unmerged->inbox, AccessShareLock);
	if (notes_can_serve(unmerged, inbox, npages = notes_count_pages(unmerged, inbox)))
	{
		choose_planes(&search);
		choose_bounds(&search);
	}
	if (search.nplanes > 0 || search.bounds != NIL)
	{
		notes_bring_up_to_date(unmerged, inbox, npages);
		for (BlockNumber block = 0;
			 block < npages && search_page(&search, inbox, block, &unmerged->notes->pages[block]);
			 block++)
			CHECK_FOR_INTERRUPTS();
	}
	else if (npages > 0 || IsolationIsSerializable())
		scan_heap(inbox, unmerged->snapshot, unmerged->econtext->ecxt_per_tuple_memory,
				  conditions ? filter_row : visit, conditions ? &search : arg);
	else
		unmerged->npages = 0;
	unmerged_close_inbox(inbox);
}

/* A table is made together with this row of pg_attribute, which no command of users changes. */
static HeapTuple
birth_record(Oid table)
{
	return SearchSysCacheCopy2(ATTNUM, ObjectIdGetDatum(table),
							   Int16GetDatum(MinCommandIdAttributeNumber));
}

bool
unmerged_is_seen(Oid table, Snapshot snapshot)
{
	HeapTuple now = birth_record(table);
	Relation catalog;
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple then;
	bool found;

	if (now == NULL || TransactionIdPrecedes(HeapTupleHeaderGetXmin(now->t_data), snapshot->xmin))
		return now != NULL;
	catalog = table_open(AttributeRelationId, AccessShareLock);
	ScanKeyInit(&keys[0], Anum_pg_attribute_attrelid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(table));
	ScanKeyInit(&keys[1], Anum_pg_attribute_attnum, BTEqualStrategyNumber, F_INT2EQ,
				Int16GetDatum(MinCommandIdAttributeNumber));
	scan = systable_beginscan(catalog, AttributeRelidNumIndexId, true, snapshot, 2, keys);
	found = HeapTupleIsValid(then = systable_getnext(scan)) &&
			HeapTupleHeaderGetRawXmin(then->t_data) == HeapTupleHeaderGetRawXmin(now->t_data);
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return found;
}

void
unmerged_renew(Oid table)
{
	Relation catalog = table_open(AttributeRelationId, RowExclusiveLock);
	HeapTuple row = birth_record(table);

	if (row != NULL)
		CatalogTupleUpdate(catalog, &row->t_self, row);
	table_close(catalog, RowExclusiveLock);
	CommandCounterIncrement();
}
