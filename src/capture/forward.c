/*
 * forward.c
 *    Passing an inserted block through an incremental view into its target.
 *
 * The query is the feed's compiled program if it has one, else a kept plan.  Its
 * rows go into an ordinary table much as COPY's do, with no executor start-up.
 * Partitions, rules and row-level security take a kept plan of a real INSERT.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "commands/trigger.h"
#include "executor/nodeModifyTable.h"
#include "miscadmin.h"
#include "utils/memutils.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "capture/forward.h"
#include "capture/program.h"
#include "capture/statement.h"
#include "definition/constraints.h"
#include "split/stability.h"
#include "target/assign.h"

/* Kept with the feed. */
typedef struct Target
{
	Statement *query;		  /* made when first needed */
	Statement *insert;		  /* NULL if we write the table ourselves */
	ProjectionInfo *make_row; /* if we do: from the query's row to the table's */
	bool needs_settings;	  /* writing may run code that heeds more than the query does */
} Target;

/* Takes one block's result. */
typedef struct Writer
{
	MemoryContext context;
	Target *target;
	Relation table;
	Tuplestorestate *rows; /* for the INSERT */

	/* For writing directly, from the first row on. */
	EState *estate;
	ResultRelInfo *result;
	TransitionCaptureState *transitions;

	struct WholeBlock *whole; /* set while the program runs, if it might split groups */
} Writer;

/* A block that is cut short if the program sends a group before it has read every row. */
typedef struct WholeBlock
{
	RowBlock base;
	RowBlock *rows;
	bool exhausted;
	bool split;
} WholeBlock;

static bool
heeds_settings(Node *expr)
{
	return stability_of(expr, NULL) != STABILITY_FIXED;
}

static bool
runs_code_of_its_own(Relation table)
{
	TupleConstr *constraints = RelationGetDescr(table)->constr;

	if (table->rd_rel->relispartition ||
		(constraints != NULL && (constraints->num_check > 0 || constraints->has_generated_stored)))
		return true;
	for (int i = 0; table->trigdesc != NULL && i < table->trigdesc->numtriggers; i++)
	{
		const Trigger *trigger = &table->trigdesc->triggers[i];

		if (trigger->tgfoid != sql_own_function("seal", 0, NULL) &&
			(trigger->tgfoid != sql_own_function("capture", 0, NULL) || trigger->tgqual != NULL))
			return true;
	}

	foreach_oid (indexid, RelationGetIndexList(table))
	{
		Relation index = index_open(indexid, AccessShareLock);
		bool heeds = heeds_settings((Node *) RelationGetIndexExpressions(index)) ||
					 heeds_settings((Node *) RelationGetIndexPredicate(index));

		for (int i = 0; i < IndexRelationGetNumberOfKeyAttributes(index); i++)
			heeds |= index->rd_opfamily[i] >= FirstNormalObjectId;
		index_close(index, AccessShareLock);
		if (heeds)
			return true;
	}
	return false;
}

static void
prepare_direct(Target *target, Feed *feed, Relation table, List *attnums)
{
	List *row = (List *) expression_planner((Expr *) target_row(feed->query, 1, table, attnums));
	TupleTableSlot *slot =
		MakeTupleTableSlot(CreateTupleDescCopyConstr(RelationGetDescr(table)), &TTSOpsVirtual);

	target->make_row =
		ExecBuildProjectionInfo(row, CreateStandaloneExprContext(), slot, NULL, NULL);
	target->needs_settings =
		feed->program == NULL || heeds_settings((Node *) row) || runs_code_of_its_own(table);
}

/* Privileges are checked here only: a change to them, or to a role, discards the feed. */
static Target *
prepare_target(Feed *feed, Relation table)
{
	MemoryContext old = MemoryContextSwitchTo(feed->context);
	Target *target = palloc0(sizeof(Target));
	OwnerContext context;
	List *attnums;

	feed_watch(feed, RelationGetRelid(table));
	definition_enter(&context, feed->def);
	target_check(table, ACL_INSERT);
	attnums = target_match(feed->query, table);

	if (table->rd_rel->relkind == RELKIND_RELATION && table->rd_rules == NULL &&
		check_enable_rls(RelationGetRelid(table), InvalidOid, true) != RLS_ENABLED)
		prepare_direct(target, feed, table, attnums);
	else
	{
		target->insert = statement_of_insert(feed, attnums);
		target->needs_settings = true;
	}
	owner_leave(&context);
	MemoryContextSwitchTo(old);
	return target;
}

static void
begin_direct(Writer *writer)
{
	EState *estate = CreateExecutorState();

	MemoryContextSwitchTo(estate->es_query_cxt);
	estate->es_snapshot = GetActiveSnapshot();
	estate->es_output_cid = GetCurrentCommandId(true);
	writer->estate = estate;
	writer->result = makeNode(ResultRelInfo);
	InitResultRelInfo(writer->result, writer->table, 0, NULL, 0);
	ExecOpenIndices(writer->result, false);
	estate->es_opened_result_relations = list_make1(writer->result);

	AfterTriggerBeginQuery();
	writer->transitions = MakeTransitionCaptureState(writer->result->ri_TrigDesc,
													 RelationGetRelid(writer->table), CMD_INSERT);
	ExecBSInsertTriggers(estate, writer->result);
}

/* The steps of ExecInsert(), in its order. */
static void
insert_direct(Writer *writer, TupleTableSlot *slot)
{
	EState *estate = writer->estate;
	ResultRelInfo *result = writer->result;
	TupleConstr *constraints = RelationGetDescr(writer->table)->constr;
	List *recheck = NIL;

	if (result->ri_TrigDesc != NULL && result->ri_TrigDesc->trig_insert_before_row &&
		!ExecBRInsertTriggers(estate, result, slot))
		return;
	slot->tts_tableOid = RelationGetRelid(writer->table);
	if (constraints != NULL && constraints->has_generated_stored)
		ExecComputeStoredGenerated(result, estate, slot, CMD_INSERT);
	if (constraints != NULL)
		ExecConstraints(result, slot, estate);
	if (writer->table->rd_rel->relispartition)
		(void) ExecPartitionCheck(result, slot, estate, true);

	table_tuple_insert(writer->table, slot, estate->es_output_cid, 0, NULL);
	if (result->ri_NumIndices > 0)
		recheck = compat_insert_index_tuples(result, slot, estate);
	ExecARInsertTriggers(estate, result, slot, recheck, writer->transitions);
	list_free(recheck);
}

/* The views on the target, and its engine, get their block here. */
static void
end_direct(Writer *writer)
{
	ExecClearTuple(writer->target->make_row->pi_state.resultslot);
	ResetExprContext(writer->target->make_row->pi_exprContext);
	ExecASInsertTriggers(writer->estate, writer->result, writer->transitions);
	AfterTriggerEndQuery(writer->estate);
	ExecResetTupleTable(writer->estate->es_tupleTable, false);
	ExecCloseResultRelations(writer->estate);
	FreeExecutorState(writer->estate);
}

static void
write_direct(Writer *writer, TupleTableSlot *row)
{
	ProjectionInfo *make_row = writer->target->make_row;

	if (writer->estate == NULL)
		begin_direct(writer);
	MemoryContextSwitchTo(writer->estate->es_query_cxt);
	ResetPerTupleExprContext(writer->estate);
	ResetExprContext(make_row->pi_exprContext);
	make_row->pi_exprContext->ecxt_scantuple = row;
	insert_direct(writer, ExecProject(make_row));
}

static void
write_row(TupleTableSlot *row, void *arg)
{
	Writer *writer = arg;
	MemoryContext old;

	if (writer->whole != NULL && (writer->whole->split |= !writer->whole->exhausted))
		return;

	old = MemoryContextSwitchTo(writer->context);
	if (writer->target->insert == NULL)
		write_direct(writer, row);
	else
	{
		if (writer->rows == NULL)
			writer->rows = tuplestore_begin_heap(false, false, work_mem);
		tuplestore_puttupleslot(writer->rows, row);
	}
	MemoryContextSwitchTo(old);
}

static void
rewind_whole(RowBlock *block)
{
	((WholeBlock *) block)->rows->rewind(((WholeBlock *) block)->rows);
}

static TupleTableSlot *
next_of_whole(RowBlock *block)
{
	WholeBlock *whole = (WholeBlock *) block;
	TupleTableSlot *row = whole->split ? NULL : whole->rows->next(whole->rows);

	whole->exhausted = row == NULL;
	return row;
}

/*
 * False, with nothing written, if the block has more groups than work_mem holds.
 * An inbox can take a group in pieces, but a target need not add them up.
 */
static bool
run_program(Feed *feed, RowBlock *block, Writer *writer, DestReceiver *dest)
{
	WholeBlock whole = {{block->desc, block->rows, rewind_whole, next_of_whole}, block};

	if (block->rows > 1 && program_may_split_groups(feed->program))
		writer->whole = &whole;
	program_run(feed->program, writer->whole ? &whole.base : block, dest);
	writer->whole = NULL;
	return !whole.split;
}

static Tuplestorestate *
copy_to_store(RowBlock *block)
{
	Tuplestorestate *store = tuplestore_begin_heap(false, false, work_mem);
	TupleTableSlot *row;

	block->rewind(block);
	while ((row = block->next(block)) != NULL)
		tuplestore_puttupleslot(store, row);
	return store;
}

static void
run_plan(Feed *feed, RowBlock *block, Target *target, DestReceiver *dest)
{
	Tuplestorestate *store = block->store != NULL ? block->store : copy_to_store(block);
	OwnerContext context;

	/* Planning may evaluate functions that the program left for run time. */
	owner_enter(&context, feed->def->owner, target->needs_settings ? NIL : feed->def->settings);
	if (target->query == NULL)
	{
		MemoryContext old = MemoryContextSwitchTo(feed->context);

		target->query = statement_of_query(feed);
		MemoryContextSwitchTo(old);
	}
	statement_run(target->query, store, dest);
	owner_leave(&context);
	if (store != block->store)
		tuplestore_end(store);
}

void
forward_block(Feed *feed, RowBlock *block)
{
	Writer writer = {.context = CurrentMemoryContext};
	DestReceiver *dest = sql_row_receiver(write_row, &writer);
	OwnerContext context;

	Assert(definition_is_entered(feed->def));

	/* The lock may bring news that the table has changed. */
	writer.table = table_open(feed->def->target, RowExclusiveLock);
	if (feed->target_cache == NULL || !feed->entry->valid)
		feed->target_cache = prepare_target(feed, writer.table);
	writer.target = feed->target_cache;

	if (writer.target->needs_settings)
		definition_enter(&context, feed->def);
	if (feed->program == NULL || !run_program(feed, block, &writer, dest))
		run_plan(feed, block, writer.target, dest);

	/* Only now: a BEFORE trigger may have fed this target, and deferred them again. */
	constraints_make_immediate(writer.table);
	if (writer.estate != NULL)
		end_direct(&writer);
	if (writer.rows != NULL)
	{
		statement_run(writer.target->insert, writer.rows, None_Receiver);
		tuplestore_end(writer.rows);
	}
	constraints_defer_again(writer.table);
	if (writer.target->needs_settings)
		owner_leave(&context);
	table_close(writer.table, NoLock);
}
