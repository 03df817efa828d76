/*
 * moved.c
 *    Rows that MERGE moves to another partition.
 *
 * UPDATE puts such a row in its own transition tables.  MERGE puts it in those
 * of DELETE and INSERT, and fires their statement triggers only if it has such
 * an action; so we queue ours, just before the executor fires what is queued.
 *
 * Without preloading, our BEFORE trigger has loaded this library by then, unless
 * the MERGE is in a WITH query that nothing reads, and so runs only as the executor finishes.
 */
#include "postgres.h"

#include "catalog/pg_trigger.h"
#include "executor/executor.h"
#include "tcop/pquery.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/foreach.h"
#include "base/mailbox.h"
#include "capture/moved.h"
#include "capture/trigger.h"

static ExecutorFinish_hook_type next_finish_hook;

/* The ModifyTableStates of the statement whose triggers are firing, if one can move rows. */
static List *finishing = NIL;

/* The lowest command ID of any writing statement whose end we have seen. */
static CommandId first_finished = InvalidCommandId;

static bool
may_move_rows(const ModifyTableState *node)
{
	return node->operation == CMD_MERGE && (node->mt_merge_subcommands & MERGE_UPDATE) &&
		   node->mt_transition_capture != NULL &&
		   node->rootResultRelInfo->ri_RelationDesc->rd_rel->relkind == RELKIND_PARTITIONED_TABLE;
}

static bool
writes_to(const ModifyTableState *node, Oid relid)
{
	return RelationGetRelid(node->rootResultRelInfo->ri_RelationDesc) == relid;
}

/* The parts of one statement share their transition tables. */
static bool
statement_does(Oid relid, CmdType command)
{
	int action = command == CMD_INSERT ? MERGE_INSERT : MERGE_DELETE;

	foreach_ptr (ModifyTableState, node, finishing)
		if (writes_to(node, relid) &&
			(node->operation == CMD_MERGE ? (node->mt_merge_subcommands & action) != 0
										  : node->operation == command))
			return true;
	return false;
}

/* Users' triggers must not fire, so core is shown a table that has only ours. */
static void
queue_own_triggers(ModifyTableState *node)
{
	ResultRelInfo table = *node->rootResultRelInfo;
	TriggerDesc ours = *table.ri_TrigDesc;
	Oid relid = RelationGetRelid(table.ri_RelationDesc);

	ours.triggers = palloc(sizeof(Trigger) * ours.numtriggers);
	ours.numtriggers = 0;
	for (int i = 0; i < table.ri_TrigDesc->numtriggers; i++)
		if (triggers_find(table.ri_TrigDesc->triggers[i].tgname,
						  table.ri_TrigDesc->triggers[i].tgtype) != NULL)
			ours.triggers[ours.numtriggers++] = table.ri_TrigDesc->triggers[i];
	table.ri_TrigDesc = &ours;

	if (!statement_does(relid, CMD_DELETE))
		ExecASDeleteTriggers(node->ps.state, &table, node->mt_transition_capture);
	if (!statement_does(relid, CMD_INSERT))
		ExecASInsertTriggers(node->ps.state, &table, node->mt_transition_capture);
}

static List *
writers_if_any_moves(QueryDesc *query)
{
	List *nodes = query->estate->es_auxmodifytables;

	if ((query->operation == CMD_MERGE || nodes != NIL) && IsA(query->planstate, ModifyTableState))
		nodes = lappend(list_copy(nodes), query->planstate);
	foreach_ptr (ModifyTableState, node, nodes)
		if (may_move_rows(node))
			return nodes;
	return NIL;
}

static void
finish_statement(QueryDesc *query)
{
	ExecutorFinish_hook_type finish = next_finish_hook ? next_finish_hook : standard_ExecutorFinish;
	List *nodes = writers_if_any_moves(query);
	List *outer = finishing;

	if (query->operation != CMD_SELECT || query->plannedstmt->hasModifyingCTE)
		first_finished = Min(first_finished, query->estate->es_output_cid);
	if (nodes == NIL && outer == NIL)
	{
		finish(query);
		return;
	}

	finishing = nodes;
	PG_TRY();
	{
		foreach_ptr (ModifyTableState, node, nodes)
			if (may_move_rows(node))
				queue_own_triggers(node);
		finish(query);
	}
	PG_FINALLY();
	{
		finishing = outer;
	}
	PG_END_TRY();
}

void
moved_init(void)
{
	next_finish_hook = ExecutorFinish_hook;
	ExecutorFinish_hook = finish_statement;
}

static ModifyTableState *
merge_into(Oid relid)
{
	foreach_ptr (ModifyTableState, state, finishing)
		if (may_move_rows(state) && writes_to(state, relid))
			return state;
	return NULL;
}

bool
moved_rows_only(Oid relid)
{
	return merge_into(relid) != NULL && !statement_does(relid, CMD_INSERT);
}

/* Can the client's statement be, or call, one with a MERGE in WITH? */
static bool
may_merge_in_with(void)
{
	PlannedStmt *plan = ActivePortal ? PortalGetPrimaryStmt(ActivePortal) : NULL;
	ListCell *cell;

	foreach (cell, plan ? plan->subplans : NIL)
		if (lfirst(cell) != NULL && IsA(lfirst(cell), ModifyTable) &&
			lfirst_node(ModifyTable, cell)->operation == CMD_MERGE)
			return true;
	return PG_VERSION_NUM >= 170000 && (plan == NULL || !plan->hasModifyingCTE);
}

static void
refuse_if_loaded_late(Oid relid)
{
	if (post_office == NULL && GetActiveSnapshot()->curcid < first_finished &&
		get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE && may_merge_in_with())
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("could not follow rows that may have moved between partitions of \"%s\"",
					   get_rel_name(relid)),
				errdetail("They were written by a WITH query that nothing reads, before the "
						  "session had loaded matview_ch."),
				errhint("Run the statement again, or preload the library."));
}

bool
moved_rows_among_inserts(Oid relid, int64 updated)
{
	ModifyTableState *merge = merge_into(relid);

	refuse_if_loaded_late(relid);
	return merge != NULL && merge->mt_merge_updated > updated && statement_does(relid, CMD_INSERT);
}
