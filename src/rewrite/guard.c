/*
 * guard.c
 *    What a plan that reads totals rests on, and cannot know until it starts.
 *
 * A PlannedStmt has no field for an extension, so all this travels as a last
 * range table entry, of VALUES, to which nothing refers.
 */
#include "postgres.h"

#include "access/xact.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/planner.h"
#include "replication/logicalworker.h"

#include "base/compat.h"
#include "base/owner.h"
#include "rewrite/guard.h"
#include "rewrite/match.h"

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
calls_forbidden(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, calls_forbidden, NULL, 0);
	return check_functions_in_node(node, may_not_call, NULL) ||
		   expression_tree_walker(node, calls_forbidden, NULL);
}

bool
guard_may_call_all(Query *query)
{
	return !calls_forbidden((Node *) query, NULL);
}

/* All but search_path, which comes first, and on which the plan cache keeps an eye. */
static List *
describe_session(void)
{
	return list_make2(list_delete_first(owner_current_settings()),
					  list_make2_int(IsolationIsSerializable(), derive_float_sums));
}

void
guard_attach(PlannedStmt *plan, Query *original, int options, List *matches)
{
	RangeTblEntry *guard = makeNode(RangeTblEntry);
	List *views = NIL;
	List *tables = NIL;
	List *probes = NIL;
	List *trials = NIL;
	ListCell *cell;
	ListCell *probe;

	foreach (cell, matches)
	{
		Match *match = lfirst(cell);

		views = lappend_oid(views, match->view->def->relid);
		tables = lappend_oid(tables, linitial_oid(match->view->tables));
		trials = lappend(trials, match->trial);
		plan->relationOids = list_concat(plan->relationOids, match->view->chain);
		foreach (probe, match->probes)
			probes = lappend(probes, standard_planner(copyObject(lfirst(probe)), "", 0, NULL));
	}
	guard->rtekind = RTE_VALUES;
	guard->eref = makeAlias(GUARD_ALIAS, NIL);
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

typedef struct Trial
{
	Query *query;
	const QueryDesc *statement;
} Trial;

static void
run_trial(void *arg)
{
	Trial *trial = arg;

	finds_row(standard_planner(copyObject(trial->query), "", 0, NULL), trial->statement);
}

static bool
can_serve(Oid relid, Oid table, Trial trial)
{
	Snapshot snapshot = trial.statement->snapshot;
	ListCell *cell;

	foreach (cell, candidates_of(table))
	{
		Candidate *view = lfirst(cell);

		if (view->def->relid == relid)
			return view->refusal == NULL && candidate_try_lock(view) &&
				   candidate_is_current(view, snapshot) &&
				   (trial.query == NULL || !candidate_has_backlog(view, snapshot) ||
					candidate_try(run_trial, &trial) == NULL);
	}
	return false;
}

/* The executor checks privileges on only those functions that the plan still calls. */
bool
guard_holds(const QueryDesc *statement, int eflags)
{
	const PlannedStmt *plan = statement->plannedstmt;
	bool runs = !(eflags & EXEC_FLAG_EXPLAIN_ONLY);
	ListCell *view;
	ListCell *table;
	ListCell *cell;

	if (!guard_allows_rewriting() || !equal(field_of(plan, GUARD_SESSION), describe_session()) ||
		!guard_may_call_all(field_of(plan, GUARD_ORIGINAL)))
		return false;
	forthree (view, field_of(plan, GUARD_VIEWS), table, field_of(plan, GUARD_TABLES), cell,
			  field_of(plan, GUARD_TRIALS))
		if (!can_serve(lfirst_oid(view), lfirst_oid(table),
					   (Trial){runs ? lfirst(cell) : NULL, statement}))
			return false;
	foreach (cell, !runs ? NIL : (List *) field_of(plan, GUARD_PROBES))
		if (finds_row(lfirst(cell), statement))
			return false;
	return true;
}
