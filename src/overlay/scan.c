/*
 * scan.c
 *    Running an overlay: the table's untouched rows, together with the fresh ones.
 *
 * Unless an order was promised, the fresh rows come last, so that a reader who stops
 * early does not pay for them.  Nothing is written, so it works on a standby.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tupconvert.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/guc.h"
#include "utils/sortsupport.h"
#include "utils/tuplesort.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "overlay/fresh.h"

/* The rows of one side that meet the reader's conditions. */
typedef struct Stream
{
	ExprContext *econtext; /* its scan tuple is the current row */
	ExprState *qual;
	bool is_waiting; /* that row is yet to be returned */
	bool is_stale;	 /* or rather to be left out, once the fresh rows before it have been */
	bool is_beyond;	 /* or to be judged by a later pass, since it is past the horizon */
	bool has_ended;
	Datum *sort_values;
	bool *sort_nulls;
} Stream;

typedef struct OverlayState
{
	CustomScanState base;
	PlanState *child;
	Fresh fresh;
	bool is_open;
	bool has_started;
	bool must_rescan;
	bool meets_all; /* so far, it has the address of each touched key's row */
	Stream stored;
	Stream touched;

	int width; /* up to the last column that is read */
	int nkeys;
	List *keys;			 /* ExprStates, unless the keys are the first columns */
	int *picks;			 /* the position of each column of the result, if it only picks some */
	bool evaluates_rows; /* expressions read the table's rows, and take only a virtual slot */

	List *sorted;		   /* ExprStates */
	bool sorts_by_columns; /* which can be read of a stale row too */
	SortSupport comparators;
	bool must_sort;
	Tuplesortstate *sort; /* of the fresh rows, each followed by what it is sorted by */
	TupleTableSlot *unsorted_row;
	TupleTableSlot *sorted_row;
} OverlayState;

static void
init_stream(OverlayState *state, Stream *stream, TupleTableSlot *slot, ExprState *qual)
{
	stream->econtext = CreateExprContext(state->base.ss.ps.state);
	stream->econtext->ecxt_scantuple = ExecStoreAllNullTuple(slot);
	stream->econtext->ecxt_innertuple = state->base.ss.ps.ps_ExprContext->ecxt_innertuple;
	stream->qual = qual;
	stream->sort_values = palloc(sizeof(Datum) * list_length(state->sorted));
	stream->sort_nulls = palloc(sizeof(bool) * list_length(state->sorted));
}

static void
init_keys(OverlayState *state, List *keys)
{
	state->nkeys = list_length(keys);
	foreach_ptr (Var, key, keys)
		if (state->keys == NIL &&
			!(IsA(key, Var) && key->varattno == foreach_current_index(key) + 1))
			state->keys = ExecInitExprList(keys, &state->base.ss.ps);
}

static int *
find_picks(List *target_list)
{
	int *picks = palloc(sizeof(int) * list_length(target_list));

	foreach_node (TargetEntry, entry, target_list)
	{
		Var *column = (Var *) entry->expr;

		if (!IsA(column, Var) || column->varattno <= 0)
			return NULL;
		picks[foreach_current_index(entry)] = column->varattno - 1;
	}
	return picks;
}

static ExprState *
init_qual(CustomScanState *node, List *qual)
{
	return ExecInitQual((List *) tests_pin((Node *) qual, overlay_exprs(node, EXPRS_PINNED)),
						&node->ss.ps);
}

static void
begin_overlay(CustomScanState *node, EState *estate, int eflags)
{
	OverlayState *state = (OverlayState *) node;
	List *filter = overlay_exprs(node, EXPRS_STORED_QUAL);
	List *columns = overlay_private(node, PRIVATE_COLUMNS);
	TupleTableSlot *slot = node->ss.ss_ScanTupleSlot;
	ExprState *qual = node->ss.ps.qual;

	state->child =
		ExecInitNode(linitial(((CustomScan *) node->ss.ps.plan)->custom_plans), estate, eflags);
	node->custom_ps = list_make1(state->child);
	if (eflags & EXEC_FLAG_EXPLAIN_ONLY)
		return;

	state->width = columns ? llast_int(columns) : 0;
	state->sorted = ExecInitExprList(overlay_exprs(node, EXPRS_SORTED), &node->ss.ps);
	state->sorts_by_columns = state->sorted != NIL;
	foreach_ptr (Node, key, overlay_exprs(node, EXPRS_SORTED))
		state->sorts_by_columns &=
			IsA(key, Var) || (IsA(key, RelabelType) && IsA(((RelabelType *) key)->arg, Var));
	init_keys(state, overlay_private(node, PRIVATE_KEYS));
	fresh_open(&state->fresh, node);
	if (state->fresh.pinned != NULL)
		qual = init_qual(node, node->ss.ps.plan->qual);
	init_stream(state, &state->stored, slot,
				filter != NIL && linitial(filter) == NULL ? qual : init_qual(node, filter));
	init_stream(state, &state->touched,
				ExecInitExtraTupleSlot(estate, slot->tts_tupleDescriptor, &TTSOpsVirtual), qual);
	state->touched.econtext->ecxt_scantuple->tts_tableOid = slot->tts_tableOid =
		RelationGetRelid(node->ss.ss_currentRelation);
	if (node->ss.ps.ps_ProjInfo != NULL)
		state->picks = find_picks(node->ss.ps.plan->targetlist);
	state->evaluates_rows = !state->picks || filter || state->keys || state->sorted;
	state->is_open = true;
}

static inline void
copy_values(Datum *to, bool *to_nulls, const Datum *from, const bool *from_nulls, int count)
{
	memcpy(to, from, sizeof(Datum) * count);
	memcpy(to_nulls, from_nulls, sizeof(bool) * count);
}

static void
evaluate(List *exprs, ExprContext *econtext, Datum *values, bool *nulls)
{
	foreach_ptr (ExprState, expr, exprs)
		*values++ = ExecEvalExprSwitchContext(expr, econtext, nulls++);
}

static pg_noinline bool
is_touched(OverlayState *state, ExprContext *econtext)
{
	MemoryContext old = MemoryContextSwitchTo(econtext->ecxt_per_tuple_memory);
	TupleTableSlot *row = econtext->ecxt_scantuple;
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];
	OverlayScan *scan = &state->fresh.scan;
	int number;

	if (state->keys != NIL)
		evaluate(state->keys, econtext, values, nulls);
	number = key_set_find(scan->touched, state->keys ? values : row->tts_values,
						  state->keys ? nulls : row->tts_isnull);
	MemoryContextSwitchTo(old);
	if (number >= 0 && state->meets_all)
	{
		scan->addresses[number] = ((ScanState *) state->child)->ss_ScanTupleSlot->tts_tid;
		state->meets_all = ItemPointerIsValid(&scan->addresses[number]);
	}
	return number >= 0;
}

static void
prepare_comparators(OverlayState *state)
{
	List *keys = overlay_private(&state->base, PRIVATE_SORT_KEYS);
	MemoryContext context = state->base.ss.ps.state->es_query_cxt;

	state->comparators =
		MemoryContextAllocZero(context, sizeof(SortSupportData) * list_length(keys));
	foreach_ptr (List, key, keys)
	{
		SortSupport comparator = &state->comparators[foreach_current_index(key)];

		comparator->ssup_cxt = context;
		comparator->ssup_collation = lsecond_oid(key);
		comparator->ssup_nulls_first = lthird_oid(key);
		PrepareSortSupportFromOrderingOp(linitial_oid(key), comparator);
	}
}

static pg_noinline bool
is_beyond_horizon(OverlayState *state)
{
	Stream *stream = &state->stored;

	if (state->comparators == NULL)
		prepare_comparators(state);
	evaluate(state->sorted, stream->econtext, stream->sort_values, stream->sort_nulls);
	return ApplySortComparator(stream->sort_values[0], stream->sort_nulls[0], state->fresh.horizon,
							   false, state->comparators) >= 0;
}

static inline void
reset_row_memory(ExprContext *econtext)
{
	if (!econtext->ecxt_per_tuple_memory->isReset)
		ResetExprContext(econtext);
}

static inline bool
qualifies(OverlayState *state, Stream *stream)
{
	if (ExecQual(stream->qual, stream->econtext))
		return true;
	InstrCountFiltered1(state, 1);
	return false;
}

static pg_noinline TupleTableSlot *
copy_stored(OverlayState *state, TupleTableSlot *row)
{
	TupleTableSlot *slot = state->base.ss.ss_ScanTupleSlot;

	/* The node above may have made it hold its values, or emptied it. */
	if (unlikely(slot->tts_flags & (TTS_FLAG_EMPTY | TTS_FLAG_SHOULDFREE)))
		ExecStoreAllNullTuple(slot);
	copy_values(slot->tts_values, slot->tts_isnull, row->tts_values, row->tts_isnull, state->width);
	return slot;
}

/*
 * The latest rows are the likeliest to be touched, and the likeliest to be read.  So in
 * an ordered scan a stale row waits its turn, and the reader may stop before the next.
 */
static pg_attribute_always_inline bool
next_stored(OverlayState *state)
{
	Stream *stream = &state->stored;
	const KeySet *touched = state->fresh.scan.touched;
	TupleTableSlot *row = stream->econtext->ecxt_scantuple;

	do
	{
		if (likely(!stream->is_beyond))
		{
			row = ExecProcNode(state->child);
			if (TupIsNull(row))
			{
				state->fresh.scan.met_all = state->meets_all;
				return false;
			}
			slot_getsomeattrs(row, state->width);
			stream->econtext->ecxt_scantuple =
				state->evaluates_rows ? copy_stored(state, row) : row;
		}
		reset_row_memory(stream->econtext);
		if ((stream->is_beyond = unlikely(state->fresh.has_horizon) && is_beyond_horizon(state)))
			return true;
		stream->is_stale =
			touched != NULL &&
			(state->keys != NIL || key_set_may_have(touched, row->tts_values, row->tts_isnull)) &&
			is_touched(state, stream->econtext);
	} while (stream->is_stale ? !state->sorts_by_columns : !qualifies(state, stream));
	return true;
}

static bool
next_fresh(OverlayState *state)
{
	ExprContext *econtext = state->touched.econtext;

	do
	{
		ResetExprContext(econtext);
		if (!fresh_next(&state->fresh, econtext->ecxt_scantuple))
			return false;
	} while (!qualifies(state, &state->touched));
	evaluate(state->sorted, econtext, state->touched.sort_values, state->touched.sort_nulls);
	return true;
}

static void
begin_sort(OverlayState *state)
{
	EState *estate = state->base.ss.ps.state;
	MemoryContext old = MemoryContextSwitchTo(estate->es_query_cxt);
	TupleDesc table = RelationGetDescr(state->base.ss.ss_currentRelation);
	int count = list_length(state->sorted);
	AttrNumber columns[INDEX_MAX_KEYS];
	Oid operators[INDEX_MAX_KEYS];
	Oid collations[INDEX_MAX_KEYS];
	bool nulls_first[INDEX_MAX_KEYS];

	if (state->sorted_row == NULL)
	{
		TupleDesc desc = CreateTemplateTupleDesc(state->width + count);

		for (int i = 1; i <= state->width; i++)
			TupleDescCopyEntry(desc, i, table, i);
		for (int i = 0; i < count; i++)
			TupleDescInitEntry(desc, state->width + i + 1, NULL,
							   exprType(list_nth(overlay_exprs(&state->base, EXPRS_SORTED), i)), -1,
							   0);
		state->unsorted_row = ExecInitExtraTupleSlot(estate, desc, &TTSOpsVirtual);
		state->sorted_row = ExecInitExtraTupleSlot(estate, desc, &TTSOpsMinimalTuple);
	}

	if (count > INDEX_MAX_KEYS)
		elog(ERROR, "an overlay is sorted by too many columns");
	for (int i = 0; i < count; i++)
	{
		List *key = list_nth(overlay_private(&state->base, PRIVATE_SORT_KEYS), i);

		columns[i] = state->width + i + 1;
		operators[i] = linitial_oid(key);
		collations[i] = lsecond_oid(key);
		nulls_first[i] = lthird_oid(key);
	}
	state->sort =
		tuplesort_begin_heap(state->sorted_row->tts_tupleDescriptor, count, columns, operators,
							 collations, nulls_first, work_mem, NULL, TUPLESORT_NONE);
	MemoryContextSwitchTo(old);
}

static bool
next_sorted(OverlayState *state)
{
	Stream *stream = &state->touched;
	TupleTableSlot *slot = stream->econtext->ecxt_scantuple;
	int count = list_length(state->sorted);
	int width = state->width;
	TupleTableSlot *row;

	if (state->sort == NULL)
	{
		if (!next_fresh(state))
			return false;
		begin_sort(state);
		do
		{
			row = ExecClearTuple(state->unsorted_row);
			copy_values(row->tts_values, row->tts_isnull, slot->tts_values, slot->tts_isnull,
						width);
			copy_values(row->tts_values + width, row->tts_isnull + width, stream->sort_values,
						stream->sort_nulls, count);
			tuplesort_puttupleslot(state->sort, ExecStoreVirtualTuple(row));
		} while (next_fresh(state));
		tuplesort_performsort(state->sort);
	}

	if (!tuplesort_gettupleslot(state->sort, true, false, row = state->sorted_row, NULL))
		return false;
	slot_getallattrs(row);
	ExecStoreAllNullTuple(slot);
	copy_values(slot->tts_values, slot->tts_isnull, row->tts_values, row->tts_isnull, width);
	copy_values(stream->sort_values, stream->sort_nulls, row->tts_values + width,
				row->tts_isnull + width, count);
	return true;
}

static bool
stored_comes_first(OverlayState *state)
{
	const Stream *a = &state->stored;
	const Stream *b = &state->touched;
	int order = 0;

	if (state->comparators == NULL)
		prepare_comparators(state);
	evaluate(state->sorted, a->econtext, a->sort_values, a->sort_nulls);
	for (int i = 0; order == 0 && i < list_length(state->sorted); i++)
		order = ApplySortComparator(a->sort_values[i], a->sort_nulls[i], b->sort_values[i],
									b->sort_nulls[i], &state->comparators[i]);
	return order <= 0;
}

static void
end_pass(OverlayState *state)
{
	if (state->sort != NULL)
		tuplesort_end(state->sort);
	state->sort = NULL;
	state->has_started = false;
}

static pg_noinline void
start_pass(OverlayState *state, bool goes_further)
{
	bool in_order;

	end_pass(state);

	/* An index scan evaluates its comparands now, so under the same settings as we do. */
	if (state->must_rescan && state->child->chgParam == NULL)
		ExecReScan(state->child);
	state->must_rescan = false;
	in_order = goes_further ? fresh_go_further(&state->fresh) : fresh_start(&state->fresh);
	state->must_sort = !in_order && state->sorted != NIL;
	state->has_started = true;
	state->meets_all = state->fresh.scan.addresses != NULL && state->fresh.is_narrow &&
					   state->sorted == NIL && !state->base.ss.ps.plan->parallel_aware &&
					   boolVal(overlay_private(&state->base, PRIVATE_MEETS_ALL));
	state->stored.is_waiting = state->touched.is_waiting = state->touched.has_ended = false;
	state->stored.is_beyond &= goes_further;
	state->stored.has_ended =
		(goes_further && state->stored.has_ended) || state->fresh.scan.everything;
}

static pg_noinline TupleTableSlot *
next_in_order(OverlayState *state)
{
	Stream *stored = &state->stored;
	Stream *touched = &state->touched;

	for (;;)
	{
		Stream *first;

		if (!stored->is_waiting && !stored->has_ended)
			stored->has_ended = !(stored->is_waiting = next_stored(state));
		if (!touched->is_waiting && !touched->has_ended && (state->sorted || stored->has_ended))
			touched->has_ended =
				!(touched->is_waiting = state->must_sort ? next_sorted(state) : next_fresh(state));
		first = stored->is_waiting && !stored->is_beyond &&
						(!touched->is_waiting || stored_comes_first(state))
					? stored
					: touched;
		if (!first->is_waiting && !state->fresh.has_horizon)
			return NULL;
		if (!first->is_waiting)
			start_pass(state, true);
		else
		{
			first->is_waiting = false;
			if (!first->is_stale)
				return first->econtext->ecxt_scantuple;
		}
	}
}

/*
 * When a row that was joined to ours has been updated, the statement asks for ours again.
 * The copy that it has kept of a partition's row has the columns of the root.
 */
static pg_noinline TupleTableSlot *
recall_row(OverlayState *state, EPQState *recheck, Index relid)
{
	ExecRowMark *mark = recheck->relsubs_rowmark[relid - 1]->rowmark;
	TupleTableSlot *slot = state->base.ss.ss_ScanTupleSlot;
	Relation root;
	TupleTableSlot *copy;
	bool found;

	if (recheck->relsubs_done[relid - 1])
		return NULL;
	recheck->relsubs_done[relid - 1] = true;
	root = table_open(exec_rt_fetch(mark->prti, state->base.ss.ps.state)->relid, NoLock);
	copy = MakeSingleTupleTableSlot(RelationGetDescr(root), &TTSOpsVirtual);
	if ((found = EvalPlanQualFetchRowMark(recheck, relid, copy)))
	{
		AttrMap *map =
			build_attrmap_by_name_if_req(RelationGetDescr(root), slot->tts_tupleDescriptor, false);

		if (map != NULL)
			execute_attr_map_slot(map, copy, slot);
		else
			ExecCopySlot(slot, copy);
	}
	ExecDropSingleTupleTableSlot(copy);
	table_close(root, NoLock);
	return found && ExecQual(state->base.ss.ps.qual, state->stored.econtext) ? slot : NULL;
}

/* The operators that compare a date with a timestamptz read TimeZone. */
static pg_noinline TupleTableSlot *
next_in_pinned_zone(OverlayState *state)
{
	int level = NewGUCNestLevel();
	TupleTableSlot *row;

	(void) set_config_option("TimeZone", pg_get_timezone_name(state->fresh.zone), PGC_USERSET,
							 PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
	row = next_in_order(state);
	AtEOXact_GUC(true, level);
	return row;
}

static inline void
pick_values(Datum *to, bool *to_nulls, const Datum *from, const bool *from_nulls, const int *picks,
			int count)
{
	for (int i = 0; i < count; i++)
	{
		int pick = picks[i];

		to[i] = from[pick];
		to_nulls[i] = from_nulls[pick];
	}
}

static inline TupleTableSlot *
project(OverlayState *state, TupleTableSlot *row)
{
	PlanState *node = &state->base.ss.ps;
	TupleTableSlot *result = node->ps_ResultTupleSlot;

	if (state->picks == NULL)
	{
		reset_row_memory(node->ps_ExprContext);
		node->ps_ExprContext->ecxt_scantuple = row;
		return ExecProject(node->ps_ProjInfo);
	}
	if (unlikely(result->tts_flags & (TTS_FLAG_EMPTY | TTS_FLAG_SHOULDFREE)))
		ExecStoreAllNullTuple(result);
	pick_values(result->tts_values, result->tts_isnull, row->tts_values, row->tts_isnull,
				state->picks, result->tts_nvalid);
	return result;
}

static TupleTableSlot *
next_row(CustomScanState *node)
{
	OverlayState *state = (OverlayState *) node;
	EPQState *recheck = node->ss.ps.state->es_epq_active;
	TupleTableSlot *row;

	if (unlikely(recheck != NULL) &&
		recheck->relsubs_rowmark[((Scan *) node->ss.ps.plan)->scanrelid - 1] != NULL)
		row = recall_row(state, recheck, ((Scan *) node->ss.ps.plan)->scanrelid);
	else
	{
		if (unlikely(!state->has_started))
			start_pass(state, false);
		if (unlikely(state->fresh.zone != session_timezone))
			row = next_in_pinned_zone(state);
		else if (state->sorted == NIL && !state->stored.has_ended &&
				 !(state->stored.has_ended = !next_stored(state)))
			row = state->stored.econtext->ecxt_scantuple;
		else
			row = next_in_order(state);
	}
	return row == NULL || node->ss.ps.ps_ProjInfo == NULL ? row : project(state, row);
}

static void
rescan_overlay(CustomScanState *node)
{
	OverlayState *state = (OverlayState *) node;

	end_pass(state);
	ExecScanReScan(&node->ss);
	if (node->ss.ps.chgParam != NULL)
		UpdateChangedParamSet(state->child, node->ss.ps.chgParam);
	state->must_rescan = true;
}

static void
end_overlay(CustomScanState *node)
{
	OverlayState *state = (OverlayState *) node;

	end_pass(state);
	if (state->is_open)
		fresh_close(&state->fresh);
	ExecEndNode(state->child);
}

static Size
estimate_sharing(CustomScanState *node, ParallelContext *context)
{
	return fresh_prepare_sharing(&((OverlayState *) node)->fresh);
}

static void
share(CustomScanState *node, ParallelContext *context, void *space)
{
	fresh_share(&((OverlayState *) node)->fresh, space, context->seg);
}

static void
share_again(CustomScanState *node, ParallelContext *context, void *space)
{
	fresh_share_again(&((OverlayState *) node)->fresh);
}

static void
attach(CustomScanState *node, shm_toc *toc, void *space)
{
	fresh_attach(&((OverlayState *) node)->fresh, space);
}

static void
detach(CustomScanState *node)
{
	fresh_detach(&((OverlayState *) node)->fresh);
}

static void
explain_overlay(CustomScanState *node, List *ancestors, ExplainState *es)
{
	OverlayState *state = (OverlayState *) node;

	if (es->analyze && state->fresh.provider->explain != NULL)
		state->fresh.provider->explain(&state->fresh.scan, es);
}

static const CustomExecMethods exec_methods = {
	.CustomName = "Overlay",
	.BeginCustomScan = begin_overlay,
	.ExecCustomScan = next_row,
	.EndCustomScan = end_overlay,
	.ReScanCustomScan = rescan_overlay,
	.EstimateDSMCustomScan = estimate_sharing,
	.InitializeDSMCustomScan = share,
	.ReInitializeDSMCustomScan = share_again,
	.InitializeWorkerCustomScan = attach,
	.ShutdownCustomScan = detach,
	.ExplainCustomScan = explain_overlay,
};

static Node *
create_state(CustomScan *plan)
{
	OverlayState *state = (OverlayState *) newNode(sizeof(OverlayState), T_CustomScanState);

	state->base.methods = &exec_methods;
	return (Node *) state;
}

const CustomScanMethods overlay_scan_methods = {"matview_ch overlay", create_state};
