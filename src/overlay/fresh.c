/*
 * fresh.c
 *    Getting an overlay's touched keys and fresh rows, pass after pass.
 *
 * At first the provider is asked about each pass's own keys.  A scan that is
 * repeated often asks once about all that it may want, and keeps the answer.
 * So does the leader of a parallel scan, for all of its processes.
 */
#include "postgres.h"

#include "access/parallel.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"
#include "storage/sharedfileset.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "overlay/fresh.h"

/* The unmerged rows before the first horizon, and how much further each next one is. */
#define FIRST_HORIZON_ROWS 64
#define HORIZON_GROWTH 8

/* A SharedTuplestore follows, and then the flat keys. */
typedef struct SharedFresh
{
	dsm_handle segment;
	SharedFileSet files;
	bool everything;
	bool has_keys;
	bool has_rows;
} SharedFresh;

#define SHARED_ROWS(shared)                                                                        \
	((SharedTuplestore *) ((char *) (shared) + MAXALIGN(sizeof(SharedFresh))))
#define SHARED_KEYS_OFFSET (MAXALIGN(sizeof(SharedFresh)) + MAXALIGN(sts_estimate(1)))

void
fresh_open(Fresh *fresh, CustomScanState *node)
{
	OverlayScan *scan = &fresh->scan;
	List *order = overlay_private(node, PRIVATE_KEY_ORDER);
	Oid reader = linitial_oid(overlay_private(node, PRIVATE_READER));
	List *pinned = overlay_exprs(node, EXPRS_PINNED);
	ListCell *cell;

	*scan = (OverlayScan){.estate = node->ss.ps.state,
						  .table = node->ss.ss_currentRelation,
						  .reader = OidIsValid(reader) ? reader : GetUserId(),
						  .may_stop = boolVal(overlay_private(node, PRIVATE_MAY_STOP)),
						  .order = palloc(sizeof(KeyOrder) * list_length(order))};
	foreach (cell, (List *) overlay_private(node, PRIVATE_COLUMNS))
		scan->columns = bms_add_member(scan->columns, lfirst_int(cell));
	foreach (cell, order)
		scan->order[scan->norder++] = (KeyOrder){
			linitial_int(lfirst(cell)), lsecond_int(lfirst(cell)), lthird_int(lfirst(cell))};

	fresh->node = node;
	fresh->provider = overlay_find_provider(strVal(overlay_private(node, PRIVATE_PROVIDER)));
	fresh->comparands = ExecInitExprList(
		(List *) tests_pin((Node *) overlay_exprs(node, EXPRS_COMPARANDS), pinned), &node->ss.ps);
	if (pinned != NIL)
	{
		TupleTableSlot *values =
			ExecInitExtraTupleSlot(scan->estate, ExecTypeFromExprList(pinned), &TTSOpsVirtual);

		node->ss.ps.ps_ExprContext->ecxt_innertuple = values;
		fresh->pinned =
			ExecBuildProjectionInfo(add_to_flat_tlist(NIL, pinned), CreateExprContext(scan->estate),
									values, &node->ss.ps, NULL);
	}
	fresh->minimal =
		ExecInitExtraTupleSlot(scan->estate, RelationGetDescr(scan->table), &TTSOpsMinimalTuple);
	fresh->context =
		AllocSetContextCreate(CurrentMemoryContext, "matview_ch overlay", ALLOCSET_DEFAULT_SIZES);
	if (!(IsParallelWorker() && node->ss.ps.plan->parallel_aware))
		fresh->provider->open(scan);
}

static void
pin_conditions(Fresh *fresh)
{
	fresh->zone = session_timezone;
	if (fresh->pinned == NULL)
		return;
	ResetExprContext(fresh->pinned->pi_exprContext);
	(void) ExecProject(fresh->pinned);
}

static List *
bind_tests(const Fresh *fresh, OverlayPrivate which)
{
	List *tests = overlay_private(fresh->node, which);

	return tests_bind(list_concat_copy(list_nth(tests, TESTS_FIXED),
									   fresh->is_narrow ? list_nth(tests, TESTS_VARYING) : NIL),
					  fresh->comparands, fresh->node->ss.ps.ps_ExprContext);
}

List *
overlay_other_conditions(OverlayScan *scan)
{
	return bind_tests((Fresh *) scan, PRIVATE_OTHER_TESTS);
}

static void
finish_pass(Fresh *fresh)
{
	ExecClearTuple(fresh->minimal);
	if (fresh->in_pass && fresh->provider->finish != NULL)
		fresh->provider->finish(&fresh->scan);
	fresh->in_pass = false;
	if (fresh->scan.rows != NULL)
		tuplestore_end(fresh->scan.rows);
	fresh->scan.rows = NULL;
}

void
fresh_close(Fresh *fresh)
{
	finish_pass(fresh);
	if (fresh->held != NULL)
		held_end(fresh->held);
	fresh->held = NULL;
	fresh->is_kept = false;
}

static Expr *
comes_before(const Fresh *fresh, Datum value)
{
	KeyOrder order = fresh->scan.order[0];
	Node *key = list_nth(overlay_private(fresh->node, PRIVATE_KEYS), order.key);
	Oid type = exprType(key);
	Expr *test = make_opclause(
		key_order_operator(order, type), BOOLOID, false,
		(Expr *) makeVar(1, order.key + 1, type, exprTypmod(key), InvalidOid, 0),
		(Expr *) makeConst(type, -1, InvalidOid, get_typlen(type), value, false, true), InvalidOid,
		InvalidOid);

	set_opfuncid((OpExpr *) test);
	return test;
}

static Expr *
comes_after(const Fresh *fresh, Datum value)
{
	Expr *before = comes_before(fresh, value);
	NullTest *is_null = makeNode(NullTest);

	if (fresh->scan.order[0].nulls_first)
		return make_notclause(before);
	is_null->arg = linitial(((OpExpr *) before)->args);
	is_null->nulltesttype = IS_NULL;
	return make_orclause(list_make2(make_notclause(before), is_null));
}

/* This leaves the pass's memory context current. */
static MemoryContext
ask_provider(Fresh *fresh, bool is_narrow, const Datum *from)
{
	OverlayScan *scan = &fresh->scan;
	MemoryContext old;

	fresh_close(fresh);
	MemoryContextReset(fresh->context);
	old = MemoryContextSwitchTo(fresh->context);
	fresh->is_narrow = is_narrow;
	fresh->in_pass = true;
	scan->conditions = bind_tests(fresh, PRIVATE_KEY_TESTS);
	if (from != NULL)
		scan->conditions = lappend(scan->conditions, comes_after(fresh, *from));
	if (fresh->has_horizon)
		scan->conditions = lappend(scan->conditions, comes_before(fresh, fresh->horizon));
	scan->touched = NULL;
	scan->addresses = NULL;
	scan->everything = scan->met_all = false;
	fresh->provider->start(scan);
	if (scan->touched != NULL && scan->touched->count == 0)
		scan->touched = NULL;
	return old;
}

static bool
next_of_pass(Fresh *fresh, TupleTableSlot *slot)
{
	TupleTableSlot *minimal = fresh->minimal;
	int natts = slot->tts_tupleDescriptor->natts;

	CHECK_FOR_INTERRUPTS();
	ExecClearTuple(slot);
	if (fresh->shared_rows != NULL)
	{
		MinimalTuple tuple = sts_parallel_scan_next(fresh->shared_rows, NULL);

		if (tuple == NULL)
			return false;
		ExecStoreMinimalTuple(tuple, minimal, false);
	}
	else if (fresh->scan.rows != NULL)
	{
		if (!tuplestore_gettupleslot(fresh->scan.rows, true, false, minimal))
			return false;
	}
	else if (fresh->in_pass)
		return fresh->provider->next != NULL && fresh->provider->next(&fresh->scan, slot) &&
			   ExecStoreVirtualTuple(slot);
	else if (fresh->held == NULL || !held_next(fresh->held, minimal))
		return false;

	slot_getallattrs(minimal);
	memcpy(slot->tts_values, minimal->tts_values, sizeof(Datum) * natts);
	memcpy(slot->tts_isnull, minimal->tts_isnull, sizeof(bool) * natts);
	ExecStoreVirtualTuple(slot);
	return true;
}

bool
fresh_next(Fresh *fresh, TupleTableSlot *slot)
{
	MemoryContext old = MemoryContextSwitchTo(fresh->context);
	bool found = next_of_pass(fresh, slot);

	MemoryContextSwitchTo(old);
	return found;
}

static TupleTableSlot *
make_slot(const Fresh *fresh)
{
	return MakeSingleTupleTableSlot(RelationGetDescr(fresh->scan.table), &TTSOpsVirtual);
}

static List *
bind_all_tests(const Fresh *fresh)
{
	return list_make2(bind_tests(fresh, PRIVATE_KEY_TESTS), bind_tests(fresh, PRIVATE_OTHER_TESTS));
}

static bool
question_has_changed(const Fresh *fresh)
{
	ExprContext *econtext = fresh->node->ss.ps.ps_ExprContext;
	MemoryContext old = MemoryContextSwitchTo(econtext->ecxt_per_tuple_memory);
	bool has_changed = !equal(bind_all_tests(fresh), fresh->kept_for);

	MemoryContextSwitchTo(old);
	return has_changed;
}

static void
keep_answer(Fresh *fresh)
{
	MemoryContext old = ask_provider(fresh, false, NULL);
	TupleTableSlot *slot = make_slot(fresh);

	if (overlay_private(fresh->node, PRIVATE_LOOKUPS) != NIL)
	{
		fresh->held = held_create(fresh->node);
		while (next_of_pass(fresh, slot))
			held_add(fresh->held, slot);
		finish_pass(fresh);
	}
	else if (fresh->scan.rows == NULL)
	{
		Tuplestorestate *rows = tuplestore_begin_heap(false, false, work_mem);

		while (next_of_pass(fresh, slot))
			tuplestore_puttupleslot(rows, slot);
		finish_pass(fresh);
		fresh->scan.rows = rows;
	}
	fresh->is_kept = true;
	fresh->kept_for = fresh->pinned ? bind_all_tests(fresh) : NIL;
	ExecDropSingleTupleTableSlot(slot);
	MemoryContextSwitchTo(old);
}

static bool
start_narrow_pass(Fresh *fresh, const Datum *from)
{
	OverlayScan *scan = &fresh->scan;

	fresh->has_horizon = scan->may_stop && scan->norder > 0 && fresh->provider->horizon != NULL &&
						 fresh->provider->horizon(scan, fresh->horizon_rows, &fresh->horizon);

	/* The inbox may have changed since the last was found. */
	if (fresh->has_horizon && from != NULL)
		fresh->has_horizon = DatumGetBool(OidFunctionCall2(
			((OpExpr *) comes_before(fresh, *from))->opfuncid, *from, fresh->horizon));
	MemoryContextSwitchTo(ask_provider(fresh, true, from));

	/* The table's scan could not take over again at the horizon. */
	if (fresh->has_horizon && scan->everything)
	{
		fresh->has_horizon = false;
		MemoryContextSwitchTo(ask_provider(fresh, true, from));
	}
	return scan->rows == NULL && scan->norder > 0;
}

bool
fresh_go_further(Fresh *fresh)
{
	Datum from = fresh->horizon;

	fresh->horizon_rows *= HORIZON_GROWTH;
	return start_narrow_pass(fresh, &from);
}

/* An accessor that stopped within a chunk cannot start again, so each pass has its own. */
static void
begin_shared_pass(Fresh *fresh)
{
	MemoryContext old;

	ExecClearTuple(fresh->minimal);
	sts_end_parallel_scan(fresh->shared_rows);
	if (fresh->accessor_context == NULL)
		fresh->accessor_context = AllocSetContextCreate(
			fresh->scan.estate->es_query_cxt, "matview_ch shared rows", ALLOCSET_SMALL_SIZES);
	MemoryContextReset(fresh->accessor_context);
	old = MemoryContextSwitchTo(fresh->accessor_context);
	fresh->shared_rows = sts_attach(SHARED_ROWS(fresh->shared), 0, &fresh->shared->files);
	sts_begin_parallel_scan(fresh->shared_rows);
	MemoryContextSwitchTo(old);
}

bool
fresh_start(Fresh *fresh)
{
	bool keys_vary =
		list_nth(overlay_private(fresh->node, PRIVATE_KEY_TESTS), TESTS_VARYING) != NIL;
	int lookups = fresh->provider->lookups;
	pg_tz *zone = fresh->zone;

	pin_conditions(fresh);
	fresh->has_horizon = false;
	fresh->horizon_rows = FIRST_HORIZON_ROWS;
	if (fresh->shared != NULL)
	{
		if (fresh->shared_rows != NULL)
			begin_shared_pass(fresh);
		return false;
	}
	if (fresh->is_kept && (zone != fresh->zone || (fresh->pinned && question_has_changed(fresh))))
		fresh_close(fresh);
	if (!fresh->is_kept &&
		fresh->passes++ < (keys_vary && !fresh->scan.everything ? lookups : Min(lookups, 1)))
		return start_narrow_pass(fresh, NULL);

	if (!fresh->is_kept)
		keep_answer(fresh);
	if (fresh->held != NULL)
		held_seek(fresh->held);
	else
		tuplestore_rescan(fresh->scan.rows);
	return false;
}

Size
fresh_prepare_sharing(Fresh *fresh)
{
	pin_conditions(fresh);
	fresh->has_horizon = false;
	MemoryContextSwitchTo(ask_provider(fresh, false, NULL));
	return SHARED_KEYS_OFFSET + (fresh->scan.touched ? key_set_flat_size(fresh->scan.touched) : 0);
}

/* Whichever process comes to the rows first takes them, since the leader may never scan. */
void
fresh_share(Fresh *fresh, void *space, dsm_segment *segment)
{
	SharedTuplestoreAccessor *rows = NULL;
	SharedFresh *shared = space;
	TupleTableSlot *slot;
	MemoryContext old;

	/* Without one there are no workers either. */
	if (segment == NULL)
		return;
	*shared = (SharedFresh){dsm_segment_handle(segment), .everything = fresh->scan.everything,
							.has_keys = fresh->scan.touched != NULL};
	if (shared->has_keys)
		key_set_flatten(fresh->scan.touched, (char *) shared + SHARED_KEYS_OFFSET);

	old = MemoryContextSwitchTo(fresh->context);
	slot = make_slot(fresh);
	while (next_of_pass(fresh, slot))
	{
		MinimalTuple tuple = ExecCopySlotMinimalTuple(slot);

		if (rows == NULL)
		{
			SharedFileSetInit(&shared->files, segment);
			rows = sts_initialize(SHARED_ROWS(shared), 1, 0, 0, 0, &shared->files, "fresh");
		}
		sts_puttuple(rows, NULL, tuple);
		pfree(tuple);
	}
	if ((shared->has_rows = rows != NULL))
		sts_end_write(rows);
	ExecDropSingleTupleTableSlot(slot);
	MemoryContextSwitchTo(old);
	finish_pass(fresh);
	fresh->shared = shared;
	fresh->shared_rows = rows;
}

void
fresh_attach(Fresh *fresh, void *space)
{
	SharedFresh *shared = fresh->shared = space;
	List *keys = overlay_private(fresh->node, PRIVATE_KEYS);

	fresh->scan.everything = shared->everything;
	if (shared->has_keys)
		fresh->scan.touched =
			key_set_attach(key_set_columns_of(keys), list_length(keys),
						   (struct varlena *) ((char *) shared + SHARED_KEYS_OFFSET));
	if (!shared->has_rows)
		return;
	SharedFileSetAttach(&shared->files, dsm_find_mapping(shared->segment));
	fresh->shared_rows = sts_attach(SHARED_ROWS(shared), 0, &shared->files);
}

void
fresh_share_again(Fresh *fresh)
{
	if (fresh->shared_rows != NULL)
		sts_reinitialize(fresh->shared_rows);
}

void
fresh_detach(Fresh *fresh)
{
	if (fresh->shared_rows != NULL)
		sts_end_parallel_scan(fresh->shared_rows);
	fresh->shared = NULL;
	fresh->shared_rows = NULL;
}
