/*
 * rebuild.c
 *    Running an incremental view's query over its whole source.
 *
 * A source row and the target rows that it gave commit together.  So if one
 * snapshot serves both to delete from the target and to read the source, each
 * source row counts once, and writers need not wait.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parse_clause.h"
#include "parser/parsetree.h"
#include "rewrite/rewriteHandler.h"
#include "rewrite/rewriteManip.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"
#include "utils/snapmgr.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "definition/cause.h"
#include "definition/constraints.h"
#include "definition/expression.h"
#include "definition/job_lock.h"
#include "definition/tree.h"
#include "incremental/incremental.h"
#include "target/assign.h"
#include "target/narrow.h"
#include "target/scope.h"

static char *
result_column(Form_pg_attribute attribute)
{
	return psprintf("q.%s", quote_identifier(NameStr(attribute->attname)));
}

/* As for an insert of no rows, an empty source gives nothing, not even a count of zero. */
static char *
source_has_rows(const Definition *def)
{
	return psprintf("EXISTS (SELECT FROM %s)", sql_relation_name(def->source));
}

/* The query's rows that meet a condition on the target's row, in the columns `attnums`. */
static char *
select_result(const Definition *def, Relation target, List *attnums, Node *condition)
{
	Query *rows = target_row_query(definition_part_query(def, PART_QUERY), target, attnums);
	List *columns = NIL;

	if (condition != NULL)
	{
		if (!scope_reaches_scan(copyObject(rows), copyObject(condition)))
			ereport(
				WARNING,
				errmsg("scope does not reach the scan of any source of view \"%s\"", def->name),
				errdetail("The rebuild replaces only the rows in scope, but computes them all."));
		scope_filter(rows, condition);
		narrow_scans(rows);
	}
	foreach_int (attnum, attnums)
		columns = lappend(columns, list_nth(rows->targetList, attnum - 1));
	rows->targetList = columns;
	return sql_query_text(rows);
}

/* With a condition, the rows that meet it are replaced.  Without, all are added. */
static void
write_result(const Definition *def, Snapshot snapshot, Node *condition)
{
	Relation target = table_open(def->target, RowExclusiveLock);
	char *name = sql_relation_name(def->target);
	List *attnums = incremental_columns(def);

	constraints_begin_job(target);
	if (condition != NULL)
		sql_run_at(snapshot, "DELETE FROM %s AS t WHERE %s", name,
				   sql_expression_text(condition, def->target, "t"));
	sql_run_at(snapshot, "INSERT INTO %s (%s) SELECT * FROM (%s) AS result WHERE %s", name,
			   target_column_list(def->target, attnums),
			   select_result(def, target, attnums, condition), source_has_rows(def));
	constraints_defer_again(target);
	table_close(target, NoLock);
}

void
incremental_populate(const Definition *def, Snapshot snapshot)
{
	write_result(def, snapshot, NULL);
}

/* A row's value in such a column stays the same however rows are split into blocks or merged. */
static void
check_scope_column(const Definition *def, const Engine *engine, AttrNumber position,
				   AttrNumber attnum)
{
	Node *expr = (Node *) get_tle_by_resno(view_require_query(def)->targetList, position)->expr;
	bool merges = engine != NULL && engine_merges(engine);

	if (merges ? engine->columns[attnum - 1].role != ROLE_KEY
			   : contain_aggs_of_level(expr, 0) || contain_windowfuncs(expr))
		ereport(ERROR, errcode(ERRCODE_INVALID_COLUMN_REFERENCE),
				errmsg("scope cannot use column \"%s\"", get_attname(def->relid, position, false)),
				merges
					? errdetail("It is not a key column of the target, so a merge can change it.")
					: errdetail("It is aggregated."),
				errhint("Use key columns, or 'true' for all rows."));
}

/* The scope as a condition on the target's row. */
static Node *
scope_condition(const Definition *def, const Engine *engine, const char *text)
{
	Node *scope = expression_parse(def, PART_SCOPE, text);
	List *attnums = incremental_columns(def);

	if (contain_volatile_functions(scope) || checkExprHasSubLink(scope))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("scope cannot use volatile functions or subqueries"),
				errdetail("It must pick the same rows to remove and to recompute."),
				errhint("Work out the values first, and put them in the scope."));
	foreach_ptr (Var, var, pull_var_clause(scope, 0))
	{
		if (var->varattno <= 0)
			ereport(ERROR, errcode(ERRCODE_INVALID_COLUMN_REFERENCE),
					errmsg("scope cannot use the whole row"), errhint("Name its columns."));
		check_scope_column(def, engine, var->varattno, list_nth_int(attnums, var->varattno - 1));
		var->varattno = var->varattnosyn = list_nth_int(attnums, var->varattno - 1);
	}
	return scope;
}

static void
refuse_other_writers(const Definition *def)
{
	foreach_ptr (Definition, view, definition_list_writers(def->target))
		if (view->relid != def->relid)
			ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
					errmsg("cannot rebuild view \"%s\", because view \"%s\" also writes to its "
						   "target",
						   def->name, view->name),
					errdetail("The other view's rows would be lost."),
					errhint("Delete the wrong rows from the target and insert the right ones."));
}

static void
check_rebuild(const Definition *def, const char *scope)
{
	Engine *source = engine_of_table(def->source);

	if (!definition_may_write_target(def))
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, get_rel_name(def->target));
	if (source != NULL && engine_traits[source->kind].stores_nothing)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot rebuild view \"%s\", whose source stores nothing", def->name),
				errhint("Delete the wrong rows from the target and insert the right ones."));
	if (!view_option_is_set(scope))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("rebuilding view \"%s\" needs a scope", def->name),
			errdetail("Its target may hold history that the source can no longer supply."),
			errhint("Pass a condition on the view's key columns, or 'true' to replace all rows."));
	tree_refuse_pending_triggers(def->source);
}

/* The target's columns that the query groups by, or that its engine does. */
static List *
group_columns(const Definition *def)
{
	Engine *engine = engine_of_table(def->target);
	List *results = view_require_query(def)->targetList;
	List *attnums = NIL;

	foreach_int (attnum, incremental_columns(def))
		if (engine != NULL && engine_merges(engine)
				? engine->columns[attnum - 1].role == ROLE_KEY
				: targetIsInSortList(list_nth(results, foreach_current_index(attnum)), InvalidOid,
									 view_require_query(def)->groupClause))
			attnums = lappend_int(attnums, attnum);
	return attnums;
}

/*
 * A rebuild is there to correct rows, and so may change or remove some.  But if the source
 * gives nothing at all for a group, or for a value of the scope's columns, that is history.
 */
static void
refuse_to_discard(const Definition *def, Snapshot snapshot, Node *condition)
{
	Relation target = table_open(def->target, NoLock);
	Query *rows =
		target_row_query(definition_part_query(def, PART_QUERY), target, incremental_columns(def));
	List *columns = NIL;
	List *attnums = group_columns(def);

	table_close(target, NoLock);
	foreach_node (Var, var, pull_var_clause(condition, 0))
		attnums = list_append_unique_int(attnums, var->varattno);
	foreach_int (attnum, attnums)
		columns = lappend(columns, list_nth(rows->targetList, attnum - 1));
	scope_filter(rows, copyObject(condition));
	narrow_scans(rows);
	rows->targetList = columns;

	if (sql_run_at(snapshot, "SELECT %s FROM %s AS t WHERE %s EXCEPT (%s) LIMIT 1",
				   target_column_list(def->target, attnums), sql_relation_name(def->target),
				   sql_expression_text(condition, def->target, "t"), sql_query_text(rows)) > 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot rebuild rows of view \"%s\" for which the source has nothing",
					   def->name),
				errdetail("Their history would be lost."),
				errhint("Pass a scope that the source still covers, or discard_history => true."));
}

void
incremental_rebuild(Definition *def, const Rebuild *request)
{
	const char *scope = request->scope;
	Snapshot snapshot;
	Node *condition;

	(void) find_all_inheritors(def->source, AccessShareLock, NULL);
	(void) definition_part_query(def, PART_QUERY);
	check_rebuild(def, scope);

	/* A merge would move rows that we are deleting into ones that we cannot see. */
	LockRelationOid(def->target, RowExclusiveLock);
	job_lock(tree_root(def->target));
	(void) find_all_inheritors(def->target, RowExclusiveLock, NULL);
	condition = scope_condition(def, engine_of_table(def->target), scope);

	/* A view that commits later writes only rows that this snapshot does not show. */
	snapshot = RegisterSnapshot(GetLatestSnapshot());
	AcceptInvalidationMessages();
	refuse_other_writers(def);

	/* A policy that hid rows from the DELETE would have them counted twice. */
	if (check_enable_rls(def->target, InvalidOid, true) == RLS_ENABLED ||
		check_enable_rls(def->source, InvalidOid, true) == RLS_ENABLED)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("cannot rebuild view \"%s\", because row-level security applies to its owner",
				   def->name),
			errhint(
				"Give the view to a role that bypasses the policies of its source and target."));

	if (!request->discards_history)
		refuse_to_discard(def, snapshot, condition);
	cause_begin(def->target, CAUSE_REPLACE);
	write_result(def, snapshot, condition);
	cause_end();
	UnregisterSnapshot(snapshot);
}

/* Values that differ with each insert cannot be expected again. */
static char *
omitted_value(const Engine *engine, Relation target, AttrNumber attnum)
{
	Node *value = build_column_default(target, attnum);

	if (engine != NULL && attnum == engine->arrival)
		return "pg_catalog.row_number() OVER ()";
	if (value == NULL || contain_mutable_functions(value) || contain_var_clause(value))
		return NULL;
	return sql_expression_text(value, RelationGetRelid(target), NULL);
}

/* The target's rows, had the whole source come as one block. */
static char *
whole_rows(const Definition *def, const Engine *engine)
{
	Relation target = table_open(def->target, AccessShareLock);
	List *attnums = incremental_columns(def);
	List *columns = NIL;

	for (int i = 0; i < RelationGetNumberOfAttributes(target); i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(RelationGetDescr(target), i);
		FormData_pg_attribute base = *attribute;
		char *value;

		if (attribute->attisdropped)
			continue;
		value = list_member_int(attnums, i + 1) ? result_column(attribute)
												: omitted_value(engine, target, i + 1);

		/* A domain may forbid NULL. */
		base.atttypid = getBaseTypeAndTypmod(base.atttypid, &base.atttypmod);
		columns = lappend(columns, value ? engine_as_column_sql(attribute, value)
										 : engine_as_column_sql(&base, "NULL"));
	}
	table_close(target, NoLock);
	return psprintf("SELECT %s FROM %s AS q WHERE %s", sql_join(columns, ", "),
					definition_subquery_sql(def, PART_QUERY), source_has_rows(def));
}

/* Expired rows may or may not have been removed yet. */
static char *
as_read(const Definition *def, const Engine *engine, const char *rows)
{
	Definition *table = engine != NULL ? definition_find(def->target) : NULL;
	char *ttl = table != NULL ? expression_text(table, PART_TTL) : NULL;
	List *columns = NIL;

	foreach_int (attnum, incremental_columns(def))
		columns =
			lappend(columns, psprintf("t.%s AS %s",
									  quote_identifier(get_attname(def->target, attnum, false)),
									  quote_identifier(get_attname(
										  def->relid, foreach_current_index(attnum) + 1, false))));
	return psprintf("SELECT %s FROM (%s) AS t WHERE ((%s) OPERATOR(pg_catalog.<=) "
					"pg_catalog.statement_timestamp()) IS NOT TRUE",
					sql_join(columns, ", "), engine != NULL ? engine_final_sql(engine, rows) : rows,
					ttl != NULL ? ttl : "NULL");
}

/* A target holds what all of its views have written; we may run only our owner's. */
void
incremental_check_queries(const Definition *def, char **expected, char **actual)
{
	Engine *engine = engine_of_table(def->target);
	List *feeds = NIL;

	foreach_ptr (Definition, writer, definition_list_by_target(def->target))
		if (writer->kind == KIND_INCREMENTAL && writer->owner == def->owner &&
			OidIsValid(writer->source))
			feeds = lappend(feeds, whole_rows(writer, engine));
	*expected = as_read(def, engine, sql_join(feeds, " UNION ALL "));
	*actual = as_read(def, engine, psprintf("TABLE %s", sql_relation_name(def->target)));
}
