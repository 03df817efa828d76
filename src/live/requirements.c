/*
 * requirements.c
 *    What a live view asks of its source.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "commands/defrem.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"
#include "utils/syscache.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "capture/capture.h"
#include "definition/job_lock.h"
#include "definition/tree.h"
#include "engine/engine.h"
#include "live/live.h"
#include "split/bucket.h"
#include "split/stored.h"
#include "totals/jobs.h"
#include "totals/snapshot.h"
#include "view/cycle.h"

static bool
stores_nothing(Oid relid)
{
	HeapTuple tuple = SearchSysCacheCopy1(RELOID, ObjectIdGetDatum(relid));

	return tuple != NULL &&
		   ((Form_pg_class) GETSTRUCT(tuple))->relam == get_am_oid("matview_ch_null", false);
}

void
live_refuse_lossy(const Definition *def, Oid top)
{
	foreach_oid (member, history_policy(def) == ON_CHANGE_MAINTAIN
							 ? find_all_inheritors(top, NoLock, NULL)
							 : NIL)
	{
		if (get_rel_persistence(member) == RELPERSISTENCE_UNLOGGED)
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("live view \"%s\" cannot maintain totals of unlogged table \"%s\"",
					   def->name, get_rel_name(member)),
				errdetail("A crash empties such a table without firing a trigger."),
				errhint("Keep the table logged, or give the view on_change => 'keep_history'."));
		if (stores_nothing(member))
			ereport(
				ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg(
					"live view \"%s\" cannot maintain totals of table \"%s\", which stores no rows",
					def->name, get_rel_name(member)),
				errhint("Give the view on_change => 'ignore'."));
	}
}

void
live_check_durability(Oid source, Oid top)
{
	foreach_ptr (Definition, def, definition_list_by_source(source))
		if (def->kind == KIND_LIVE)
			live_refuse_lossy(def, top);
}

void
live_check_detachable(const Definition *def)
{
	List *readers = definition_list_by_source(def->relid);

	if (readers != NIL)
		ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg("cannot detach live view \"%s\", which live view \"%s\" reads", def->name,
					   ((Definition *) linitial(readers))->name),
				errhint("Detach that one first."));
}

void
live_check_policy(const Definition *def)
{
	live_refuse_lossy(def, def->source);
}

void
live_attach(Definition *def, const Split *split, const ViewRequest *request)
{
	bool filtered = request->row_filter != NULL ? view_option_is_set(request->row_filter)
												: OidIsValid(definition_part(def, PART_ROW_FILTER));
	Definition *upstream =
		get_rel_relkind(split->source) == RELKIND_VIEW ? definition_find(split->source) : NULL;

	if (split->filtered && !filtered)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("view \"%s\" would show every reader the rows that a row_filter protects",
					   def->name),
				errhint("Give it a row_filter too; 'true' shares everything."));
	if (upstream != NULL && upstream->kind == KIND_SHARDED)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("view \"%s\" is not sharded, and cannot roll up one that is", def->name),
				errhint("Drop the view and create it again."));
	def->source = split->source;
	cycle_check(def, definition_part_query(def, PART_QUERY));

	/* A rebuild of the upstream view marks only the views that it knows of. */
	if (upstream != NULL)
		job_lock(upstream->relid);
	if (snapshot_is_pinned())
		return;
	if (upstream != NULL)
	{
		capture_block_writers(definition_root_source(def));
		tree_refuse_pending_triggers(definition_root_source(def));
	}
	else
		capture_attach(def->source);
	live_check_policy(def);
}

/* The source's column, or the expression, by whose index a key's groups can be found. */
static Node *
indexable(const StoredColumn *key)
{
	Bucket *bucket = bucket_analyze(key->expr);

	return bucket ? (Node *) bucket->column : key->expr;
}

static bool
has_index_on(Oid source, Node *expr)
{
	Relation table = table_open(source, NoLock);
	bool found = false;

	expr = strip_implicit_coercions((Node *) expression_planner((Expr *) expr));
	foreach_oid (indexid, RelationGetIndexList(table))
	{
		Relation index = index_open(indexid, AccessShareLock);
		AttrNumber first = index->rd_index->indkey.values[0];

		found |= first == InvalidAttrNumber
					 ? equal(expr, linitial(RelationGetIndexExpressions(index)))
					 : IsA(expr, Var) && ((Var *) expr)->varattno == first;
		index_close(index, AccessShareLock);
	}
	table_close(table, NoLock);
	return found;
}

bool
live_may_recompute(List *columns)
{
	foreach_ptr (StoredColumn, column, columns)
		if (column->kind >= STORED_MIN)
			return true;
	return false;
}

char *
live_missing_index(Oid source, List *columns)
{
	Node *best = NULL;

	foreach_ptr (StoredColumn, column, live_may_recompute(columns) ? columns : NIL)
	{
		if (column->kind != STORED_KEY)
			continue;
		if (has_index_on(source, column->expr) || has_index_on(source, indexable(column)))
			return NULL;
		/* A time narrows a group's rows more than a tenant or a kind does. */
		if (best == NULL || (bucket_analyze(column->expr) != NULL && bucket_analyze(best) == NULL))
			best = indexable(column);
	}
	return best ? psprintf(IsA(best, Var) ? "CREATE INDEX ON %s (%s);"
										  : "CREATE INDEX ON %s ((%s));",
						   sql_relation_name(source), sql_expression_text(best, source, NULL))
				: NULL;
}

/*
 * They stay hidden there, and expire again.  Without them, deleting their rows would
 * subtract what was never added.
 */
void
live_restore_expired(const Definition *def)
{
	Definition *upstream = definition_upstream(def);

	check_stack_depth();
	if (upstream == NULL || definition_option(upstream, OPTION_HAS_EXPIRED) == NULL ||
		history_policy(upstream) == ON_CHANGE_IGNORE)
		return;
	live_revive(upstream);
}

void
live_revive(const Definition *def)
{
	live_restore_expired(def);
	live_catch_up(live_lock(def, true), COVERS_MORE);
}

void
live_advise(const Definition *def, const Split *split, const ViewRequest *request)
{
	char relkind = get_rel_relkind(def->source);
	char *index;

	if (relkind == RELKIND_PARTITIONED_TABLE && !view_option_is_set(request->on_change) &&
		history_policy(def) == ON_CHANGE_MAINTAIN)
		ereport(NOTICE,
				errmsg("dropping a partition of \"%s\" will take its rows out of live view \"%s\"",
					   get_rel_name(def->source), def->name),
				errhint("For totals that outlive their rows, pass on_change => 'keep_history'."));
	if (relkind != RELKIND_VIEW && history_policy(def) != ON_CHANGE_IGNORE &&
		(index = live_missing_index(def->source, split->columns)) != NULL)
		ereport(
			NOTICE,
			errmsg("an UPDATE or DELETE may make live view \"%s\" scan all of table \"%s\"",
				   def->name, get_rel_name(def->source)),
			errdetail(
				"Some of its aggregates must then be recomputed, and no index finds a group's rows."),
			errhint("If such changes are common: %s", index));
}
