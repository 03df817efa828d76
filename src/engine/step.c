/*
 * step.c
 *    The locks, snapshot and statements of one step on a state table.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "utils/array.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "definition/constraints.h"
#include "definition/job_lock.h"
#include "engine/step.h"

static bool
lock_for_writing(Oid relid, bool wait)
{
	if (!wait)
		return ConditionalLockRelationOid(relid, RowExclusiveLock);
	LockRelationOid(relid, RowExclusiveLock);
	return true;
}

static bool
lock_all(const Definition *def, bool wait)
{
	Oid inbox;

	if (wait)
		job_lock(def->relid);
	else if (!job_lock_try(def->relid))
		return false;
	foreach_oid (member, find_all_inheritors(def->relid, NoLock, NULL))
		if (!lock_for_writing(member, wait))
			return false;
	inbox = definition_part(def, PART_INBOX);
	return !OidIsValid(inbox) || lock_for_writing(inbox, wait);
}

static List *
with_setting(List *settings, char *name, char *value)
{
	return lappend(list_copy(settings), makeDefElem(name, (Node *) makeString(value), -1));
}

MergeOutcome
engine_step_run(const Definition *def, MergeStep *step, StepBody body)
{
	MemoryContext caller = CurrentMemoryContext;
	OwnerContext context;
	MergeOutcome outcome;
	Relation table;

	step->rows = 0;
	step->exception = NULL;
	if (!lock_all(def, step->wait))
		return MERGE_BUSY;

	/* A policy that hid rows from us would leave keys unmerged for good: better an error. */
	owner_enter(&context, def->owner,
				with_setting(with_setting(def->settings, "row_security", "off"), "jit", "off"));

	/*
	 * Under REPEATABLE READ this is the caller's snapshot.  Merging only what it
	 * shows is still right, whereas after a merge of newer rows the caller would
	 * see their total beside the versions that they replaced.
	 */
	CommandCounterIncrement();
	PushCopiedSnapshot(GetTransactionSnapshot());
	SPI_connect();

	table = table_open(def->relid, NoLock);
	constraints_begin_job(table);
	outcome = body(def, engine_load(def), step);
	constraints_defer_again(table);
	table_close(table, NoLock);
	if (step->exception != NULL)
		step->exception = MemoryContextStrdup(caller, step->exception);

	SPI_finish();
	PopActiveSnapshot();
	CommandCounterIncrement();
	owner_leave(&context);
	return outcome;
}

SPIPlanPtr
engine_step_prepare(const char *sql, int narrays)
{
	Oid types[] = {TIDARRAYOID, INT4ARRAYOID};
	SPIPlanPtr plan =
		SPI_prepare_cursor(sql, narrays, types, CURSOR_OPT_GENERIC_PLAN | CURSOR_OPT_NO_SCROLL);

	if (plan == NULL)
		elog(ERROR, "could not prepare \"%s\": %s", sql, SPI_result_code_string(SPI_result));
	return plan;
}

void
engine_step_execute(SPIPlanPtr plan, Datum *arrays)
{
	int result = SPI_execute_snapshot(plan, arrays, NULL, GetActiveSnapshot(), InvalidSnapshot,
									  false, true, 0);

	if (result < 0)
		elog(ERROR, "could not run a merge statement: %s", SPI_result_code_string(result));
}

Datum
engine_step_value(uint64 row, int column)
{
	bool isnull;
	Datum value = SPI_getbinval(SPI_tuptable->vals[row], SPI_tuptable->tupdesc, column, &isnull);

	if (isnull)
		elog(ERROR, "unexpected null in a merge statement's result");
	return value;
}

RowSet *
engine_row_set(List **sets, Oid relid)
{
	RowSet *set;
	ListCell *cell;

	foreach (cell, *sets)
		if (((RowSet *) lfirst(cell))->relid == relid)
			return lfirst(cell);

	set = palloc(sizeof(RowSet));
	set->relid = relid;
	set->addresses = initArrayResult(TIDOID, CurrentMemoryContext, false);
	set->groups = initArrayResult(INT4OID, CurrentMemoryContext, false);
	*sets = lappend(*sets, set);
	return set;
}

void
engine_row_set_add(RowSet *set, ItemPointer address, int group)
{
	accumArrayResult(set->addresses, PointerGetDatum(address), false, TIDOID, CurrentMemoryContext);
	accumArrayResult(set->groups, Int32GetDatum(group), false, INT4OID, CurrentMemoryContext);
}

/*
 * An address means something only within a partition, so we name that if we can.
 * One that belongs to another role is open to us only through the parent.
 */
char *
engine_partition_sql(const Engine *engine, Oid relid, char **condition)
{
	Expr *bounds;

	*condition = "true";
	if (object_ownercheck(RelationRelationId, relid, GetUserId()) &&
		object_aclcheck(NamespaceRelationId, get_rel_namespace(relid), GetUserId(), ACL_USAGE) ==
			ACLCHECK_OK)
		return psprintf("ONLY %s", sql_relation_name(relid));

	/* The bounds let the planner leave the other partitions out. */
	bounds = get_partition_qual_relid(relid);
	*condition =
		psprintf("t.tableoid OPERATOR(pg_catalog.=) '%u' AND %s", relid,
				 bounds != NULL ? sql_expression_text((Node *) bounds, relid, "t") : "true");
	return engine_table_sql(engine);
}
