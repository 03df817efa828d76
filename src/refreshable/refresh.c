/*
 * refresh.c
 *    One refresh, from its locks to the choice of how to install its result.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "optimizer/optimizer.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "base/meter.h"
#include "base/sql.h"
#include "definition/constraints.h"
#include "definition/expression.h"
#include "definition/history.h"
#include "definition/job_lock.h"
#include "definition/run_state.h"
#include "definition/tree.h"
#include "refreshable/backlog.h"
#include "refreshable/orphans.h"
#include "refreshable/run.h"
#include "refreshable/write.h"
#include "schedule/clause.h"
#include "target/assign.h"
#include "target/layout.h"
#include "target/narrow.h"
#include "target/scope.h"
#include "view/tuning.h"

static const char *const method_names[] = {
	[REFRESH_SWAP] = "swap",	 [REFRESH_DIFF] = "diff",
	[REFRESH_APPEND] = "append", [REFRESH_INCREMENTAL] = "incremental",
	[REFRESH_CORE] = "refresh",	 [REFRESH_CONCURRENTLY] = "concurrently",
};

const char *
refresh_method_name(RefreshMethod method)
{
	return method_names[method];
}

static bool
is_core(const Definition *def)
{
	return get_rel_relkind(def->relid) == RELKIND_MATVIEW;
}

bool
refresh_is_attached(const Definition *def)
{
	return is_core(def) || OidIsValid(definition_part(def, PART_QUERY));
}

void
refresh_check_takes_scope(const Definition *def)
{
	if (is_core(def))
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot give materialized view \"%s\" a scope", def->name),
				errhint("Create a refreshable view with create_view()."));
	if (!history_is_replaced(def))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot give APPEND view \"%s\" a scope", def->name),
				errdetail("A scope says which rows to replace."),
				errhint("Put the condition in the query."));
}

Relation
refresh_open_target(const Definition *def)
{
	Relation target = table_open(def->target, RowExclusiveLock);
	bool replaces = history_is_replaced(def);

	target_check(target, ACL_INSERT | (replaces ? ACL_SELECT | ACL_DELETE : 0));
	if (replaces && check_enable_rls(def->target, InvalidOid, true) == RLS_ENABLED)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg(
				"view \"%s\" cannot replace the rows of table \"%s\", whose row-level security applies to the view's owner",
				def->name, RelationGetRelationName(target)),
			errhint("Let a role that bypasses the policies own the view."));
	return target;
}

static bool
scope_is_given(const RefreshOptions *options)
{
	return options->scope != NULL && options->scope[0] != '\0';
}

static Node *
choose_scope(RefreshJob *job, Query *query)
{
	Node *scope = NULL;

	if (scope_is_given(job->options))
	{
		scope = expression_parse(job->def, PART_SCOPE, job->options->scope);
		scope_check(job->def, scope, query, job->target);
	}
	else if (job->options->scope == NULL && !job->options->first)
		scope = expression_load(job->def, PART_SCOPE);
	return scope ? scope_on_target(job->def, scope) : NULL;
}

/* A merge would turn rows that we are about to delete into one that we have not seen. */
static void
hold_off_merges(Oid target)
{
	Oid root = tree_root(target);

	LockRelationOid(root, AccessShareLock);
	if (definition_find(root) != NULL)
		job_lock(root);
}

static void
keep_row(TupleTableSlot *slot, void *arg)
{
	RefreshJob *job = arg;

	/* Formed anew: a source's own tuple may lack columns, or be packed against our storage mode. */
	slot_getallattrs(slot);
	tuplestore_putvalues(job->rows, RelationGetDescr(job->target), slot->tts_values,
						 slot->tts_isnull);
}

static void
note_counts(const Meter *meter, void *arg)
{
	RefreshJob *job = arg;

	job->result->read_rows = meter->read_rows;
	job->result->total_rows = meter->total_rows;
	job->result->written_rows = meter->result_rows;
	if (job->options->progress != NULL)
		job->options->progress(job->result);
}

static void
compute_rows(RefreshJob *job, Query *query)
{
	Meter meter = {.report = note_counts};

	job->rows = tuplestore_begin_heap(false, false, work_mem);
	meter_run_query(&meter, query, keep_row, job);
	job->reads_target = list_member_oid(meter.relations, RelationGetRelid(job->target));
}

/* The query's rows that meet a condition on the target, rewritten.  That locks what it reads. */
static Query *
rows_meeting(const RefreshJob *job, Node *condition)
{
	Query *rows = layout_row_query(job->def, copyObject(job->query), job->target);

	if (condition != NULL)
		scope_filter(rows, condition);
	return sql_rewrite(rows);
}

/* By a query of their own, since a scope with OR in it would lose its index. */
void
refresh_widen(RefreshJob *job, Node *condition)
{
	job->result->written_rows +=
		(int64) sql_run_query(rows_meeting(job, condition), sql_row_receiver(keep_row, job));
	job->scope = (Node *) make_orclause(list_make2(job->scope, condition));
}

static RefreshMethod
install(RefreshJob *job)
{
	job->result->changed = tuplestore_tuple_count(job->rows) > 0;
	if (OidIsValid(job->def->source))
		backlog_consume(job->def);
	if (!history_is_replaced(job->def))
	{
		write_insert(job->target, job->rows);
		return OidIsValid(job->def->source) || job->options->snapshot ? REFRESH_INCREMENTAL
																	  : REFRESH_APPEND;
	}

	/* Only a diff can tell listeners whether anything has changed. */
	if (definition_option(job->def, "notify") == NULL && swap_suits(job) && swap_install(job))
		return REFRESH_SWAP;
	diff_install(job);
	return REFRESH_DIFF;
}

static void
run_as_owner(RefreshJob *job)
{
	const Definition *def = job->def;
	Query *query = definition_part_query(def, PART_QUERY);
	Query *rows;

	if (query == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("view \"%s\" is detached", def->name),
				errhint("Give it a query with alter_view()."));
	if (OidIsValid(def->source))
		query = backlog_query(def, query);

	if (history_is_replaced(def))
		hold_off_merges(def->target);

	job->query = query;
	job->target = refresh_open_target(def);
	job->scope = choose_scope(job, query);
	job->key = row_key_find(def, query, job->target, job->scope);
	if (job->key != NULL && job->key->updated != NULL && job->options->none_moved)
		job->key = NULL;
	job->restores = run_command_claim(def, COMMAND_DOUBT);
	rows = rows_meeting(job, job->scope);

	/* The caller's snapshot may predate the last refresh, or whatever our locks waited for. */
	CommandCounterIncrement();
	PushCopiedSnapshot(job->options->snapshot ? job->options->snapshot : GetLatestSnapshot());
	UpdateActiveSnapshotCommandId();
	if (job->scope != NULL)
		narrow_scans(rows);
	compute_rows(job, rows);
	constraints_begin_job(job->target);
	job->result->method = install(job);
	constraints_defer_again(job->target);
	PopActiveSnapshot();

	/* A scope that is given may leave out rows that have moved. */
	if (!scope_is_given(job->options) || !contain_var_clause(job->scope))
		run_command_remove(job->restores);
	tuplestore_end(job->rows);
	table_close(job->target, NoLock);
	CommandCounterIncrement();
}

static void
run(void *arg)
{
	RefreshJob *job = arg;
	OwnerContext owner;

	if (is_core(job->def))
	{
		core_refresh(job->def, job->result);
		return;
	}
	definition_enter(&owner, job->def);
	run_as_owner(job);
	owner_leave(&owner);
}

static void
name_the_view(void *def)
{
	errcontext("refresh of view \"%s\"", ((Definition *) def)->name);
}

void
refresh_run(const Definition *def, const RefreshOptions *options, RefreshResult *result)
{
	MemoryContext context =
		AllocSetContextCreate(CurrentMemoryContext, "matview_ch refresh", ALLOCSET_DEFAULT_SIZES);
	MemoryContext old = MemoryContextSwitchTo(context);
	RefreshJob job = {NULL, options, result, GetCurrentTimestamp()};
	ErrorContextCallback errors = {error_context_stack, name_the_view};

	/* Whoever held the job lock may have changed the definition. */
	job_lock(def->relid);
	job.def = errors.arg = definition_require(def->relid, NoLock);
	if (scope_is_given(options))
		refresh_check_takes_scope(job.def);
	*result = (RefreshResult){0};

	/* A refresh that a crash cut short is still due, so one comes soon after each restart. */
	if (!IsolationIsSerializable())
		orphans_remove();

	error_context_stack = &errors;
	tuning_run_timed(job.def, run, &job);
	if (result->changed)
		tuning_notify(job.def);
	error_context_stack = errors.previous;

	MemoryContextSwitchTo(old);
	MemoryContextDelete(context);
}
