/*
 * core.c
 *    Refreshing one of core's own materialized views.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "tcop/utility.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/foreach.h"
#include "refreshable/run.h"

/* CONCURRENTLY needs a unique index on plain columns and all rows. */
static bool
is_usable_index(Oid indexid)
{
	Relation index = index_open(indexid, AccessShareLock);
	bool usable = index->rd_index->indisunique && index->rd_index->indimmediate &&
				  index->rd_index->indisvalid && RelationGetIndexPredicate(index) == NIL &&
				  RelationGetIndexExpressions(index) == NIL;

	index_close(index, AccessShareLock);
	return usable;
}

static bool
can_refresh_concurrently(Oid relid)
{
	Relation view = table_open(relid, AccessShareLock);
	bool usable = false;

	/* It makes temporary tables, which a restricted operation may not. */
	if (RelationIsPopulated(view) && !InSecurityRestrictedOperation())
		foreach_oid (indexid, RelationGetIndexList(view))
			usable |= is_usable_index(indexid);
	table_close(view, AccessShareLock);
	return usable;
}

/*
 * Were we to wait for readers with the job lock in hand, one that went on to
 * refresh the view itself would deadlock with us.
 */
void
refresh_wait_for_readers(const Definition *def)
{
	if (get_rel_relkind(def->relid) == RELKIND_MATVIEW && !can_refresh_concurrently(def->relid))
		LockRelationOid(def->relid, AccessExclusiveLock);
}

void
core_refresh(const Definition *def, RefreshResult *result)
{
	RefreshMatViewStmt *command = makeNode(RefreshMatViewStmt);
	PlannedStmt *statement = makeNode(PlannedStmt);
	QueryCompletion completion;
	OwnerContext context;

	command->concurrent = can_refresh_concurrently(def->relid);
	command->relation = makeRangeVar(get_namespace_name(def->namespace), def->name, -1);
	statement->commandType = CMD_UTILITY;
	statement->utilityStmt = (Node *) command;

	/* Core restricts the operation itself, except while it makes those tables. */
	definition_enter(&context, def);
	SetUserIdAndSecContext(def->owner, context.saved_security | SECURITY_LOCAL_USERID_CHANGE);

	CommandCounterIncrement();
	PushActiveSnapshot(GetLatestSnapshot());
	InitializeQueryCompletion(&completion);
	ProcessUtility(statement,
				   psprintf("REFRESH MATERIALIZED VIEW %s%s",
							command->concurrent ? "CONCURRENTLY " : "", definition_name_sql(def)),
				   false, PROCESS_UTILITY_QUERY, NULL, NULL, None_Receiver, &completion);
	PopActiveSnapshot();
	owner_leave(&context);

	result->method = command->concurrent ? REFRESH_CONCURRENTLY : REFRESH_CORE;
	result->changed = true;
	result->written_rows = (int64) completion.nprocessed;
}
