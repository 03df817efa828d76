/*
 * live.c
 *    Creating, rebuilding and checking live views.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/snapmgr.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "base/wakeup.h"
#include "capture/capture.h"
#include "capture/returning.h"
#include "capture/stale.h"
#include "definition/expression.h"
#include "definition/tree.h"
#include "live/live.h"
#include "split/published.h"
#include "totals/jobs.h"
#include "totals/snapshot.h"

static void
refuse_rows_left_out(const Definition *def)
{
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());

	if (tree_has_rows(definition_root_source(def), snapshot))
		ereport(
			ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("cannot leave a live view unpopulated under on_change 'keep_history'"),
			errdetail(
				"Deleting one of the rows that the source has now would subtract what was never added."),
			errhint("Populate it, leave those rows out with WHERE, or choose on_change 'ignore'."));
	UnregisterSnapshot(snapshot);
}

bool
live_reads_expiring(Query *query)
{
	foreach_oid (relid, sql_query_relations(query))
	{
		Definition *def = definition_find(relid);

		if (def != NULL && definition_option(def, OPTION_HAS_EXPIRED) != NULL)
			return true;
	}
	return false;
}

static bool
populates(const ViewRequest *request)
{
	return !request->populate_given || request->populate;
}

/* A worker would come when rows have gone whose deletion is to be ignored. */
static bool
must_see_every_row(const Definition *def, const ViewRequest *request)
{
	return history_policy(def) == ON_CHANGE_IGNORE && !request->wait_given;
}

/* Or when the upstream view's groups have expired again. */
static bool
upstream_expires(const Definition *def)
{
	Definition *upstream = definition_upstream(def);

	return upstream != NULL && definition_option(upstream, OPTION_HAS_EXPIRED) != NULL;
}

void
live_refuse_unpopulated(void)
{
	ereport(
		ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
		errmsg("cannot leave a live view unpopulated under on_change 'maintain'"),
		errdetail("Such a view always equals its query."),
		errhint("Pass wait => false to fill it in the background, or choose another on_change."));
}

void
live_create_with_totals(Definition *def, Query *query, const ViewRequest *request)
{
	bool populate = populates(request);
	Split *split;

	history_set_policy(def, history_parse_policy(request->on_change));
	if (!populate && history_policy(def) == ON_CHANGE_MAINTAIN)
		live_refuse_unpopulated();

	split = split_query(def, query);
	live_attach(def, split, request);
	if (!populate && history_policy(def) == ON_CHANGE_KEEP_HISTORY)
		refuse_rows_left_out(def);
	live_build(def, split, request);

	populate &= !live_has_shadow(def, request);
	if (populate)
		live_restore_expired(def);
	if (populate && (request->wait || must_see_every_row(def, request) || upstream_expires(def)))
		live_fill(rollup_open(def->relid), NULL);
	else if (populate)
		stale_mark_view(def);
	live_index_keys(def);
	live_index_order(def);
	if (view_option_is_set(request->ttl))
		live_set_ttl(def, request->ttl);
	live_take_shadow(def, request);
	if (!snapshot_is_pinned())
		live_advise(def, split, request);
}

static void
create(Definition *def, Query *query, const ViewRequest *given)
{
	ViewRequest request = *given;
	Design *design = live_design(def, query, given);

	if (design != NULL)
	{
		live_create_sliced(def, design, given);
		return;
	}
	history_set_policy(def, history_parse_policy(given->on_change));
	if (!given->wait && populates(given) &&
		(must_see_every_row(def, given) || live_reads_expiring(query)))
		request.shadows = live_cast_shadows(def, query, given, false);
	live_create_with_totals(def, query, &request);
}

static void
refuse_to_discard(const Rollup *rollup, Node *scope)
{
	if (live_has_groups(rollup, scope, COVERS_NONE | COVERS_SOME))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot rebuild groups of live view \"%s\" whose rows the source has lost",
					   rollup->def->name),
				errdetail("Their history would be lost."),
				errhint("Pass a scope that the source still covers, or discard_history => true."));
}

/* Rows that it has missed must be added before they are deleted.  Under 'ignore' none ever is. */
static void
accept_history(Definition *def)
{
	Feed *feed = feed_open_any(def->relid);

	if (!OidIsValid(def->source) || history_can_be_refilled(def))
		return;
	if (history_policy(def) != ON_CHANGE_IGNORE)
	{
		live_restore_expired(def);
		live_catch_up(live_lock(def, true), COVERS_ALL | COVERS_MORE);
	}
	if (feed != NULL)
		stale_mark(feed, NULL, false);
}

/* Downstream, both the groups that go and those that come must be recomputed. */
static void
rebuild(Definition *def, const Rebuild *request)
{
	Rollup *rollup = live_lock(def, true);
	Node *scope = view_option_is_set(request->scope)
					  ? published_to_keys(def, expression_parse(def, PART_SCOPE, request->scope),
										  rollup->nkeys, "scope")
					  : NULL;
	Feed *feed = feed_open_any(def->relid);

	live_restore_expired(def);
	live_lock_partitions(rollup, true);
	if (rollup->holds_history && !request->discards_history)
		refuse_to_discard(rollup, scope);
	if (feed != NULL && scope != NULL)
		stale_mark(feed, scope, false);
	live_fill(rollup, scope);
	if (feed != NULL)
		stale_mark(feed, scope, false);
	wakeup_job_at_commit(def->relid);
	if (definition_option(def, OPTION_GUESSED) != NULL &&
		(scope == NULL || equal(scope, makeBoolConst(true, false))))
	{
		definition_set_option(def, OPTION_GUESSED, NULL);
		capture_block_tables(def);
		definition_store(def);
	}
	if (request->discards_history && returning_note_recount(def))
		definition_update(def);
	if (request->gap == GAP_NONE)
		return;

	/*
	 * Outside the scope, what the source has in full is put right, and what it has lost is
	 * history.
	 */
	accept_history(def);
	if (history_policy(def) != ON_CHANGE_IGNORE && live_has_groups(rollup, NULL, COVERS_SOME))
	{
		gap_record_alone(def, request->gap);
		ereport(
			NOTICE, errmsg("live view \"%s\" still cannot be read", def->name),
			errdetail("Outside the scope it has groups of which the source has only some rows."),
			errhint("Rebuild them too, or call accept_view()."));
	}
}

/* The view reads past the row_filter of one that drives it, so its query must too. */
static bool
read_unfiltered(Node *node, void *source)
{
	RangeTblEntry *rte = (RangeTblEntry *) node;
	Definition *def;

	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, read_unfiltered, source, QTW_EXAMINE_RTES_AFTER);
	if (!IsA(node, RangeTblEntry))
		return expression_tree_walker(node, read_unfiltered, source);

	def = rte->rtekind == RTE_RELATION && rte->relkind == RELKIND_VIEW ? definition_find(rte->relid)
																	   : NULL;
	if (def != NULL && (def->relid == *(Oid *) source || def->target == *(Oid *) source))
	{
		rte->rtekind = RTE_SUBQUERY;
		rte->subquery = expression_unfiltered_query(def);
		rte->alias = rte->eref;
	}
	return false;
}

static void
check_queries(const Definition *def, char **expected, char **actual)
{
	Query *query = view_require_query(def);
	Oid source = def->source;

	read_unfiltered((Node *) query, &source);
	*expected = sql_query_text(query);
}

const ViewKind live_kind = {
	.create = create,
	.prepare = live_prepare,
	.alter = live_alter,
	.amend = live_amend,
	.rebuild = rebuild,
	.accept = accept_history,
	.check_queries = check_queries,
	.map_index = live_map_index,
};
