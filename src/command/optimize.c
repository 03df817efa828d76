/*
 * optimize.c
 *    final and optimize.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/guise.h"
#include "base/settings.h"
#include "command/command.h"
#include "command/set_engine.h"
#include "definition/history.h"
#include "definition/job_lock.h"
#include "definition/run_state.h"
#include "definition/subscribed.h"
#include "definition/tree.h"
#include "shard/shard.h"
#include "totals/jobs.h"
#include "view/merge_step.h"

/* By the part alone: a restore may read the table before the definition has its seal. */
Oid
engine_final_function(Oid rowtype)
{
	Oid relid = get_typ_typrelid(rowtype);
	PartObject *part = NULL;

	if (OidIsValid(relid))
	{
		Relation rel = relation_open(relid, AccessShareLock);

		part = part_find(RelationGetNamespace(rel), RelationGetRelationName(rel),
						 rel->rd_rel->relowner, PART_FINAL, 0);
		relation_close(rel, NoLock);
	}
	if (part == NULL || get_func_nargs(part->address.objectId) != 0 ||
		!get_func_retset(part->address.objectId) ||
		get_func_rettype(part->address.objectId) != rowtype)
		ereport(
			ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("%s is not a state table", format_type_be(rowtype)),
			errhint("Write final(NULL::tbl) for a table that has had set_engine().  A view needs "
					"no final()."));
	return part->address.objectId;
}

/* So that it shows in matview_ch.merges, and a success clears an earlier exception. */
static void
record(const Definition *def, Outcome *outcome)
{
	Outcome last;

	outcome->end_time = calendar_now();
	if (outcome->read_rows > 0 || outcome->exception != NULL ||
		(run_outcome_load(def, outcome->job, &last) && last.exception != NULL))
		run_outcome_store(def, outcome);
}

static void
run_to_end(const Definition *def, JobKind job)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "matview_ch step", ALLOCSET_DEFAULT_SIZES);
	MemoryContext caller = MemoryContextSwitchTo(context);
	Outcome outcome = {.job = job,
					   .start_time = calendar_now(),
					   .sqlstate = ERRCODE_DATA_EXCEPTION,
					   .complete = true};
	MergeOutcome result;

	do
	{
		MergeStep step = {.limit = setting_merge_batch_rows, .wait = true};

		CHECK_FOR_INTERRUPTS();
		MemoryContextReset(context);
		result = (job == JOB_MERGE ? merge_step : merge_expire_step)(def, &step);
		outcome.read_rows += step.rows;
		outcome.exception = step.exception;
	} while (result == MERGE_MORE);
	record(def, &outcome);

	/* An error would undo the merging of the other keys.  The detail names a key. */
	if (outcome.exception != NULL)
		ereport(
			WARNING, errcode(outcome.sqlstate), errmsg("\"%s\" is not fully merged", def->name),
			object_ownercheck(RelationRelationId, def->relid, GetUserId())
				? errdetail("%s", outcome.exception)
				: 0,
			errhint("No row is lost.  Widen the column or correct the rows, and optimize again."));
	MemoryContextSwitchTo(caller);
	MemoryContextDelete(context);
}

/* What stores the rows that `relid` shows; NULL if that has nothing to merge or expire. */
static Definition *
lock_storage(Oid relid)
{
	Definition *def = definition_require_owned(relid, AccessShareLock);

	if (definition_is_live(def) || def->kind == KIND_STATE_TABLE)
		return def;
	if (!OidIsValid(def->target))
		return NULL;
	if (!definition_may_write_target(def))
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, get_rel_name(def->target));
	LockRelationOid(def->target, AccessShareLock);
	return definition_find(def->target);
}

void
engine_optimize(Oid relid)
{
	Definition *def = lock_storage(relid);

	if (def == NULL)
		return;
	if (def->kind == KIND_SHARDED)
	{
		shard_command(def, "optimize", NIL);
		return;
	}
	job_lock(def->relid);
	def = definition_require(def->relid, NoLock);
	if (definition_is_subscribed(def))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot optimize \"%s\", whose rows come from a subscription", def->name),
				errhint("Optimize it on the publisher."));
	guise_begin(def->owner);
	if (def->kind == KIND_STATE_TABLE)
	{
		OwnerContext context;

		definition_enter(&context, def);
		engine_retry_failed(def);
		owner_leave(&context);
	}
	run_to_end(def, JOB_MERGE);
	if (!definition_is_sliced(def))
		run_to_end(def, JOB_EXPIRE);
	guise_end();
}

void
view_finish_fills(Oid table)
{
	check_stack_depth();
	foreach_ptr (Definition, def,
				 OidIsValid(table) ? definition_list_by_source(tree_root(table)) : NIL)
	{
		if (def->kind != KIND_LIVE)
			continue;
		PushActiveSnapshot(GetLatestSnapshot());
		if (history_is_held(def) && inbox_count_fills(def) > 0 && !definition_is_subscribed(def))
		{
			guise_begin(def->owner);
			live_merge_all(definition_require(def->relid, AccessShareLock));
			guise_end();
		}
		PopActiveSnapshot();
		view_finish_fills(def->relid);
	}
}
