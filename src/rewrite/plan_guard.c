/*
 * plan_guard.c
 *    What a plan that reads totals rests on, and cannot know until it starts.
 *
 * A PlannedStmt has no field for an extension, so all this travels as a last
 * range table entry, of VALUES, to which nothing refers.  Before it, under the same
 * alias, come the tables that the query as written would lock and open.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/planner.h"
#include "replication/logicalworker.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/owner.h"
#include "rewrite/match.h"
#include "rewrite/plan_guard.h"
#include "rewrite/ready.h"

/* No user can write this alias, which is too long for a name. */
#define GUARD_ALIAS "matview_ch: the query as it was written, and what its rewritten plan rests on"

typedef enum GuardField
{
	GUARD_ORIGINAL,
	GUARD_OPTIONS,
	GUARD_SESSION,
	GUARD_VIEWS,
	GUARD_TABLES, /* one of each view's */
	GUARD_PROBES,
	GUARD_TRIALS, /* for each view, a Query or NULL */
} GuardField;

bool guard_setting_rewrite = true;

/*
 * Our own queries are restricted operations, as is REFRESH.  Logical replication writes
 * rows outside any statement, and in parallel mode nothing can be tried and undone.
 */
bool
guard_allows_rewriting(void)
{
	return guard_setting_rewrite && !InSecurityRestrictedOperation() && !IsInParallelMode() &&
		   !IsLogicalWorker();
}

static bool
may_not_call(Oid function, void *context)
{
	return object_aclcheck(ProcedureRelationId, function, GetUserId(), ACL_EXECUTE) != ACLCHECK_OK;
}

static bool
is_forbidden(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return !compat_check_permissions((Query *) node, false) ||
			   query_tree_walker((Query *) node, is_forbidden, NULL, 0);
	return check_functions_in_node(node, may_not_call, NULL) ||
		   expression_tree_walker(node, is_forbidden, NULL);
}

bool
guard_may_run(Query *query)
{
	return !is_forbidden((Node *) query, NULL);
}

/* All but search_path, which comes first, and on which the plan cache keeps an eye. */
static List *
describe_session(void)
{
	return list_make2(list_delete_first(owner_current_settings()),
					  list_make2_int(IsolationIsSerializable(), derive_float_sums));
}

void
guard_attach(PlannedStmt *plan, List *rtable, Query *original, int options, List *matches)
{
	RangeTblEntry *guard = makeNode(RangeTblEntry);
	List *views = NIL;
	List *tables = NIL;
	List *probes = NIL;
	List *trials = NIL;

	foreach_ptr (Match, match, matches)
	{
		views = lappend_oid(views, match->view->def->relid);
		tables = lappend_oid(tables, match->view->table);
		trials = lappend(trials, match->trial);
		plan->relationOids = list_concat(plan->relationOids, match->view->chain);
		probes = list_concat(probes, match->probes);
	}
	guard->rtekind = RTE_VALUES;
	guard->eref = makeAlias(GUARD_ALIAS, NIL);
	foreach_ptr (RangeTblEntry, read, rtable)
	{
		RangeTblEntry table = {
			T_RangeTblEntry,		  .rtekind = RTE_RELATION,			.relid = read->relid,
			.relkind = read->relkind, .rellockmode = read->rellockmode, .eref = guard->eref};

		if (read->rtekind == RTE_RELATION && read->relkind != RELKIND_VIEW)
			plan->rtable = lappend(plan->rtable, copyObject(&table));
	}
	guard->values_lists =
		list_concat(list_make3(original, list_make1_int(options), describe_session()),
					list_make4(views, tables, probes, trials));
	plan->rtable = lappend(plan->rtable, guard);
	plan->dependsOnRole = true;
}

static void *
field_of(const PlannedStmt *plan, GuardField field)
{
	RangeTblEntry *guard = plan->rtable ? llast(plan->rtable) : NULL;

	if (guard == NULL || guard->rtekind != RTE_VALUES ||
		strcmp(guard->eref->aliasname, GUARD_ALIAS) != 0)
		return NULL;
	return list_nth(guard->values_lists, field);
}

Query *
guard_original(const PlannedStmt *plan, int *options)
{
	Query *original = field_of(plan, GUARD_ORIGINAL);

	if (original != NULL)
		*options = linitial_int(field_of(plan, GUARD_OPTIONS));
	return original;
}

List *
guard_views(const PlannedStmt *plan)
{
	return field_of(plan, GUARD_VIEWS);
}

/* The executor closes them. */
void
guard_open_tables(EState *estate)
{
	foreach_ptr (RangeTblEntry, rte, estate->es_range_table)
		if (rte->rtekind == RTE_RELATION && strcmp(rte->eref->aliasname, GUARD_ALIAS) == 0)
			estate->es_relations[foreach_current_index(rte)] = table_open(rte->relid, NoLock);
}

/* The statement's own plan has locked all that a probe reads. */
static bool
finds_row(PlannedStmt *probe, const QueryDesc *statement)
{
	QueryDesc *desc = CreateQueryDesc(probe, statement->sourceText, statement->snapshot,
									  InvalidSnapshot, None_Receiver, statement->params, NULL, 0);
	bool found;

	ExecutorStart(desc, 0);
	compat_executor_run(desc);
	found = desc->estate->es_processed > 0;
	ExecutorFinish(desc);
	ExecutorEnd(desc);
	FreeQueryDesc(desc);
	return found;
}

typedef struct Check
{
	const QueryDesc *statement;
	List *trials;
	bool holds;
} Check;

static void
run_checks(void *arg)
{
	Check *check = arg;

	foreach_ptr (Query, trial, check->trials)
		finds_row(standard_planner(copyObject(trial), "", 0, NULL), check->statement);
	foreach_ptr (PlannedStmt, plan, (List *) field_of(check->statement->plannedstmt, GUARD_PROBES))
		if (finds_row(plan, check->statement))
			return;
	check->holds = true;
}

/* NULL if it cannot serve. */
static Candidate *
find_ready(Oid relid, Oid table, Snapshot snapshot)
{
	foreach_ptr (Candidate, view, candidates_of(table))
		if (view->def->relid == relid && (view->totals || view->own) && ready_try_lock(view) &&
			ready_is_current(view, snapshot))
			return view;
	return NULL;
}

/* The executor checks privileges on only what the plan still has. */
bool
guard_holds(const QueryDesc *statement, int eflags)
{
	const PlannedStmt *plan = statement->plannedstmt;
	Check check = {statement};
	ListCell *relid;
	ListCell *table;
	ListCell *trial;

	if (!guard_allows_rewriting() || !equal(field_of(plan, GUARD_SESSION), describe_session()) ||
		!guard_may_run(field_of(plan, GUARD_ORIGINAL)))
		return false;
	forthree (relid, field_of(plan, GUARD_VIEWS), table, field_of(plan, GUARD_TABLES), trial,
			  field_of(plan, GUARD_TRIALS))
	{
		Candidate *view = find_ready(lfirst_oid(relid), lfirst_oid(table), statement->snapshot);

		if (view == NULL)
			return false;
		if (lfirst(trial) != NULL && ready_has_backlog(view, statement->snapshot))
			check.trials = lappend(check.trials, lfirst(trial));
	}
	if ((eflags & EXEC_FLAG_EXPLAIN_ONLY) ||
		(check.trials == NIL && field_of(plan, GUARD_PROBES) == NULL))
		return true;
	return candidate_try(run_checks, &check) == NULL && check.holds;
}
