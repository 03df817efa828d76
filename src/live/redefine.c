/*
 * redefine.c
 *    Changing a live view's query, on_change and ttl.
 *
 * Writers are kept out from before the old query is retired until commit, so
 * each of their rows goes through exactly one query.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/dependency.h"
#include "commands/defrem.h"
#include "commands/tablecmds.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/ruleutils.h"
#include "utils/snapmgr.h"

#include "base/foreach.h"
#include "base/settings.h"
#include "base/sql.h"
#include "base/subtransaction.h"
#include "base/wakeup.h"
#include "capture/capture.h"
#include "capture/privileges.h"
#include "capture/returning.h"
#include "capture/stale.h"
#include "definition/expression.h"
#include "live/live.h"
#include "split/published.h"
#include "totals/jobs.h"
#include "totals/snapshot.h"
#include "view/reshape.h"

static bool
is_attached(const Definition *def)
{
	return OidIsValid(def->source);
}

static void
block_writers(const Definition *def)
{
	if (is_attached(def) && !snapshot_is_pinned())
		capture_block_writers(definition_root_source(def));
}

static void
refuse_to_lose_history(const Definition *def)
{
	Tuplestorestate *differences = tuplestore_begin_heap(false, false, work_mem);

	PushActiveSnapshot(GetLatestSnapshot());
	view_compare(def, NULL, differences);
	PopActiveSnapshot();
	if (tuplestore_tuple_count(differences) > 0)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot maintain live view \"%s\", which differs from its query", def->name),
				errdetail("It holds history, which on_change 'maintain' would discard."),
				errhint("To discard it, first call rebuild_view() with scope => 'true'."));
	tuplestore_end(differences);
}

/* Updates were ignored, and some rows may never have been added. */
static void
begin_to_subtract(const Definition *def)
{
	Rollup *rollup = live_lock(def, true);

	live_restore_expired(def);
	if (live_has_groups(rollup, NULL, COVERS_SOME | COVERS_MORE))
		gap_record_alone(def, GAP_IGNORED);
	else
		live_catch_up(rollup, COVERS_ALL);
}

/* What is in the inbox must be merged by the rules under which it was written. */
static void
change_policy(Definition *def, OnChange policy, const ViewRequest *request)
{
	OnChange old = history_policy(def);
	Feed *feed;

	block_writers(def);
	live_merge_all(def);
	history_set_policy(def, policy);
	if (!history_is_held(def))
		definition_set_option(def, OPTION_GUESSED, NULL);
	definition_store(def);
	if (!is_attached(def))
		return;
	live_check_policy(def);
	live_regenerate(def);
	if (old == ON_CHANGE_IGNORE && policy == ON_CHANGE_KEEP_HISTORY)
	{
		if (!live_has_shadow(def, request))
			begin_to_subtract(def);
		gap_record_for_source(def->relid, GAP_IGNORED);
	}

	/* Equal results do not show that what is stored behind them is equal. */
	if (history_is_held(def))
		return;
	if (request->wait)
		live_kind.rebuild(def, &(Rebuild){0});
	else if ((feed = feed_open_any(def->relid)) != NULL)
		stale_mark(feed, NULL, true);
}

static bool
can_read_source(const Definition *def)
{
	Definition *upstream = definition_upstream(def);

	return privileges_suffice(def, definition_stored_query(def, PART_BLOCK), NULL) &&
		   (upstream == NULL || gap_find(upstream, GAP_NONE, NULL) == GAP_NONE);
}

/* Merges under the query for the last time, and notes what the next will need to know of it. */
static void
close_books(Definition *def, bool keeps_rows, bool rows_may_differ, bool lasts)
{
	block_writers(def);
	if (keeps_rows)
		capture_repair(definition_root_source(def));
	if (keeps_rows)
		live_merge_all(def);
	if (history_is_held(def) && history_policy(def) == ON_CHANGE_MAINTAIN)
		history_set_policy(def, ON_CHANGE_KEEP_HISTORY);
	if (rows_may_differ && history_policy(def) == ON_CHANGE_KEEP_HISTORY && can_read_source(def))
		live_note_present(def, lasts);
	live_describe_columns(def);
}

/* Drops all that depends on the source.  The view goes on showing what it has. */
static void
drop_query(Definition *def)
{
	definition_drop_part(def, PART_BLOCK);
	definition_drop_part(def, PART_QUERY);
	def->source = InvalidOid;
	definition_store(def);
}

static void
detach(Definition *def, const ViewRequest *request)
{
	Oid root = definition_root_source(def);
	bool has_work = !live_has_shadow(def, request);

	live_check_detachable(def);
	capture_lock_for_release(definition_tables(def), def);
	close_books(def, has_work && (!request->follows_upstream || history_is_held(def)),
				has_work && !request->keeps_values, true);
	drop_query(def);
	capture_release(root);
}

/* Leaves only the view and its expressions.  The merged rows get another name. */
static void
dismantle(Definition *def)
{
	static const Part parts[] = {PART_TOTALS, PART_PENDING, PART_UNMERGED,
								 PART_INBOX,  PART_HELPER,	PART_PASS};
	Oid rows = definition_part(def, PART_ROWS);

	live_publish_placeholder(def, "false");
	for (size_t i = 0; i < lengthof(parts); i++)
		definition_drop_part(def, parts[i]);
	RenameRelationInternal(
		rows,
		ChooseRelationName("_mv", psprintf("%u", def->relid), "retired", def->namespace, false),
		true, false);
	CommandCounterIncrement();
}

static bool
adds_measures(const Split *split, const AttrMap *map)
{
	for (int attnum = 1; attnum <= list_length(split->columns); attnum++)
		if (live_origin_of(map, attnum) == InvalidAttrNumber)
			return true;
	return false;
}

bool
live_has_unmerged(const Definition *def)
{
	return sql_run_at(snapshot_latest(),
					  "SELECT FROM %s WHERE sign OPERATOR(pg_catalog.<=) %d LIMIT 1",
					  definition_part_sql(def, PART_INBOX), SIGN_ALL_STALE) > 0;
}

static bool
awaits_fill(const Definition *def)
{
	bool awaits;

	PushActiveSnapshot(GetLatestSnapshot());
	awaits = inbox_count_fills(def) > 0;
	PopActiveSnapshot();
	return awaits;
}

/* A view that could be refilled is copied instead if that is enough, and nobody minds the wait. */
static bool
can_be_copied(const Definition *def, const Split *split, const ViewRequest *request)
{
	if (request->refills || OidIsValid(definition_part(def, PART_TTL)) || request->follows_types ||
		!live_has_totals_for(def, split, false) || live_has_totals_for(def, split, true) ||
		awaits_fill(def) ||
		(!request->wait && view_reads_much(list_make1_oid(definition_part(def, PART_ROWS)))))
		return false;
	live_merge_all(def);
	return !live_has_unmerged(def);
}

bool
live_only_gains(const Definition *def, Query *query, const ViewRequest *request)
{
	return def->kind == KIND_LIVE && is_attached(def) && !request->refills &&
		   !request->follows_upstream && history_policy(def) != ON_CHANGE_MAINTAIN &&
		   view_policy(def, request) == history_policy(def) &&
		   list_difference(view_require_query(def)->targetList, query->targetList) == NIL &&
		   live_counts_same_rows(def, split_query(def, query));
}

/* The query stays, so that a shadow can be made beside it. */
static Legacy
take_stock(Definition *def, Query *query, const ViewRequest *request)
{
	bool has_work = !live_has_shadow(def, request);
	Legacy legacy = {def->source, definition_part(def, PART_ROWS),
					 .names = view_column_names(def->relid),
					 .keeps_rows = history_is_held(def) && !request->refills,
					 .rows_may_differ = !request->keeps_values};

	if (is_attached(def))
	{
		Split *trial = split_query(def, query);

		legacy.rows_may_differ = !request->follows_types && !live_counts_same_rows(def, trial);
		legacy.keeps_rows = legacy.keeps_rows || (has_work && can_be_copied(def, trial, request));
		close_books(def, has_work && legacy.keeps_rows, has_work && legacy.rows_may_differ, false);
	}
	else
		legacy.wants_expired = request->ttl != NULL && OidIsValid(definition_part(def, PART_TTL));
	if (has_work && legacy.keeps_rows && live_has_unmerged(def))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot change the query of live view \"%s\" and keep its history", def->name),
			errdetail("Some of its groups are too long for an index."),
			errhint("Drop the indexes that you have made on it, or create another view."));
	legacy.present = definition_part(def, PART_PRESENT);
	legacy.gap = gap_find(def, GAP_NONE, NULL);
	return legacy;
}

/*
 * Gives new measures to the groups whose rows are all there.  Readers and a worker can do
 * that as well, since recomputing leaves any other group as it is.  But whether a discarded
 * aggregate may go depends on the outcome.
 */
static void
catch_up(const Definition *def, const Split *split, const AttrMap *map, bool now)
{
	Rollup *rollup = live_lock(def, true);
	char *keys = stored_column_list(rollup->columns, rollup->nkeys, NULL);
	const char *comma = rollup->nkeys > 0 ? "," : "";

	for (int i = 0; i < map->maplen - 1; i++)
		now |= map->attnums[i] == InvalidAttrNumber && adds_measures(split, map);
	if (now)
	{
		live_catch_up(rollup, COVERS_ALL);
		return;
	}
	sql_run_at(GetLatestSnapshot(), "INSERT INTO %s (%s%s rows, sign) SELECT %s%s 0, %d FROM %s",
			   sql_relation_name(rollup->inbox), keys, comma, keys, comma, SIGN_STALE,
			   sql_relation_name(rollup->rows));
	wakeup_job_at_commit(def->relid);
}

static void
carry_history(Definition *def, const Legacy *legacy, const Split *split, const AttrMap *map,
			  bool same_files, const ViewRequest *request)
{
	bool subtracts = history_policy(def) == ON_CHANGE_KEEP_HISTORY;

	live_carry_rows(def, legacy->rows, split, map, request->truncates);
	live_index_keys(def);
	live_merge_all(def);
	if (subtracts && legacy->rows_may_differ)
		live_recount(def, legacy, split, map,
					 request->follows_upstream || def->source == legacy->source, same_files);
	if (subtracts && (legacy->rows_may_differ || adds_measures(split, map)))
		catch_up(def, split, map,
				 request->wait || legacy->gap != GAP_NONE ||
					 gap_find(def, GAP_NONE, NULL) != GAP_NONE);
	if (subtracts && legacy->wants_expired)
		live_revive(def);
	live_refuse_edits(def, legacy->rows, split, map, legacy->names);
}

/* Gives a view that has no parts its query, its tables and what is to be in them. */
static void
inherit(Definition *def, Query *query, const Legacy *legacy, const ViewRequest *request)
{
	Split *split = split_query(def, view_store_query(def, query));
	bool has_work = !live_has_shadow(def, request);
	List *new_tables;
	bool same_files;
	AttrMap *map;

	live_attach(def, split, request);
	/* Over other types its text has other casts. */
	if (!request->follows_types || (map = live_match_in_order(legacy->rows, split)) == NULL)
		map = live_match_columns(def, legacy->rows, split);
	same_files = live_has_same_files(def);
	new_tables = live_new_tables(def);
	live_forget_columns(def);
	if (legacy->keeps_rows && legacy->rows_may_differ &&
		history_policy(def) == ON_CHANGE_KEEP_HISTORY)
		(void) returning_note_recount(def);
	if (!legacy->keeps_rows)
		definition_set_option(def, OPTION_GUESSED, NULL);
	live_follow_guesses(def, legacy->rows, split, map);
	live_build(def, split, request);

	if (has_work && legacy->keeps_rows)
		carry_history(def, legacy, split, map, same_files, request);
	else if (has_work)
	{
		live_restore_expired(def);
		if (request->wait || history_is_held(def))
			live_fill(rollup_open(def->relid), NULL);
		else
			stale_mark_view(def);
	}
	live_index_keys(def);
	if (has_work)
		returning_review(def, new_tables);
	if (legacy->keeps_rows && legacy->gap != GAP_NONE)
		gap_record_alone(def, legacy->gap);
}

static void
replace_query(Definition *def, Query *query, const ViewRequest *request)
{
	Oid old_root = definition_root_source(def);
	Legacy legacy = take_stock(def, query, request);

	drop_query(def);
	dismantle(def);
	inherit(def, query, &legacy, request);
	definition_drop_part(def, PART_PRESENT);
	performDeletion(&(ObjectAddress){RelationRelationId, legacy.rows}, DROP_RESTRICT,
					PERFORM_DELETION_INTERNAL);
	CommandCounterIncrement();
	live_index_order(def);
	if (OidIsValid(old_root))
		capture_release(old_root);
}

/* These two go through the steps of live_alter() that bear on what a view stores. */
Legacy
live_foresee_legacy(Definition *def, Query *query, const ViewRequest *request)
{
	if (view_policy(def, request) == ON_CHANGE_MAINTAIN)
		history_set_policy(def, ON_CHANGE_MAINTAIN);
	if (query == NULL)
	{
		close_books(def, history_is_held(def), !request->keeps_values, false);
		def->source = InvalidOid;
	}
	return take_stock(def, query, request);
}

void
live_succeed(Definition *def, Query *query, const Legacy *legacy, const ViewRequest *request)
{
	OnChange policy = view_policy(def, request);

	if (view_option_is_set(request->ttl))
		definition_set_option(def, OPTION_HAS_EXPIRED, "on");
	inherit(def, query, legacy, request);
	live_index_order(def);
	if (policy != history_policy(def) && policy != ON_CHANGE_MAINTAIN)
		change_policy(def, policy, request);
}

static Node *
stored_ttl(const Definition *def)
{
	Node *ttl = expression_load(def, PART_TTL);

	return ttl ? published_to_stored(def, ttl, "ttl") : NULL;
}

/* The same query again is a way to repair a view, and so is not spared the work. */
static Split *
split_if_amendable(const Definition *def, Query *query, const ViewRequest *request)
{
	Split *split;

	if (!is_attached(def) || live_design(def, query, request) != NULL ||
		(!request->follows_upstream &&
		 strcmp(sql_query_text(query), sql_query_text(view_require_query(def))) == 0))
		return NULL;
	split = split_query(def, query);
	if (part_find(def->namespace, def->name, def->owner, PART_HELPER, 1) != NULL &&
		definition_list_by_source(def->relid) != NIL)
		return NULL;
	if (request->keeps_values ? live_has_same_columns(definition_part(def, PART_ROWS), split)
							  : live_has_totals_for(def, split, true))
		return split;
	return NULL;
}

bool
live_amend(Definition *def, Query *query, const ViewRequest *request)
{
	Split *split = split_if_amendable(def, query, request);
	const char *ttl = expression_text(def, PART_TTL);
	Node *old_ttl = split && !request->follows_types ? stored_ttl(def) : NULL;

	if (split == NULL)
		return false;
	live_follow_guesses(def, definition_part(def, PART_ROWS), split, NULL);
	live_attach(def, split, request);

	/* As a plain view of its query it has the new columns, and holds on to no part. */
	expression_store(def, PART_TTL, NULL);
	view_publish(def, sql_query_text(query), request);
	definition_drop_part(def, PART_BLOCK);
	definition_drop_part(def, PART_HELPER);
	(void) view_store_query(def, query);
	foreach_ptr (PartObject, object, part_list(def->namespace, def->name, def->owner))
	{
		ObjectAddress *part = &object->address;

		if (part->classId == RelationRelationId && get_rel_relkind(part->objectId) != RELKIND_VIEW)
			reshape_table(part->objectId, split->block->targetList, NULL);
	}
	live_regenerate(def);
	live_drop_own_indexes(def);
	live_index_order(def);
	if (ttl != NULL)
		live_set_ttl(def, request->ttl ? request->ttl : ttl);

	/* Groups that had expired may be wanted again. */
	if (old_ttl == NULL || equal(old_ttl, stored_ttl(def)) ||
		history_policy(def) == ON_CHANGE_IGNORE || request->has_revived ||
		live_has_shadow(def, request))
		return true;
	view_warn_of_wait(def, request, "A column that its ttl reads has another meaning.");
	live_revive(def);
	return true;
}

typedef struct TtlChange
{
	const Definition *def;
	const char *text;
	bool is_same;
} TtlChange;

static void
compare_ttl(void *arg)
{
	TtlChange *change = arg;

	change->is_same = equal(expression_load(change->def, PART_TTL),
							expression_parse(change->def, PART_TTL, change->text));
}

/* A new one may name a column that the view has yet to get. */
static bool
leaves_ttl(const Definition *def, const ViewRequest *request)
{
	TtlChange change = {def, request->ttl};

	if (request->ttl == NULL || !OidIsValid(definition_part(def, PART_TTL)))
		return false;
	return !view_option_is_set(request->ttl) || !subtransaction_succeeds(compare_ttl, &change) ||
		   !change.is_same;
}

bool
live_leads_to_history(const Definition *def)
{
	check_stack_depth();
	if (def->kind != KIND_LIVE || definition_is_sliced(def))
		return false;
	foreach_ptr (Definition, view, definition_list_by_source(def->relid))
		if (live_leads_to_history(view))
			return true;
	return history_is_held(def);
}

/* With a ttl here, the views downstream hold history, and so follow other changes. */
static void
merge_rollups(const Definition *def)
{
	foreach_ptr (Definition, view, definition_list_by_source(def->relid))
		if (!definition_is_sliced(view))
			live_merge_all(view);
}

/* Would the new query call for work that can be left to no worker? */
static bool
touches_history(const Definition *def, Query *query, const ViewRequest *request)
{
	return (live_leads_to_history(def) || view_policy(def, request) != ON_CHANGE_MAINTAIN ||
			live_reads_expiring(query) ||
			(view_option_is_set(request->ttl) && definition_list_by_source(def->relid) != NIL)) &&
		   live_design(def, query, request) == NULL &&
		   split_if_amendable(def, query, request) == NULL;
}

void
live_prepare(Definition *def, Query *query, ViewRequest *request)
{
	OnChange old = history_policy(def);
	OnChange policy = view_policy(def, request);
	bool stays = request->query == NULL && is_attached(def);

	if (policy != old)
	{
		live_merge_all(def);
		if (policy == ON_CHANGE_MAINTAIN)
			refuse_to_lose_history(def);
		if (query == NULL && is_attached(def))
			view_decide_wait(def, view_require_query(def), request);
	}

	/* Groups that have expired may be wanted again.  While we hold the job lock, none will go. */
	request->has_revived = is_attached(def) && old != ON_CHANGE_IGNORE &&
						   (history_is_held(def) || policy == ON_CHANGE_KEEP_HISTORY) &&
						   leaves_ttl(def, request);
	if (request->has_revived)
		live_revive(def);
	if (request->ttl != NULL && query == NULL)
		merge_rollups(def);

	if (request->wait || request->follows_upstream || request->refills)
		return;
	if (query != NULL && touches_history(def, query, request))
		request->shadows = live_cast_shadows(def, query, request, true);
	else if (old == ON_CHANGE_IGNORE && policy == ON_CHANGE_KEEP_HISTORY && (query || stays))
		request->shadows =
			live_cast_shadows(def, query ? query : view_require_query(def), request, false);
	else if (query == NULL && !stays && is_attached(def) && old == ON_CHANGE_KEEP_HISTORY)
		view_warn_of_wait(def, request,
						  "It must note which rows the source has as it is detached.");
}

void
live_alter(Definition *def, Query *query, const ViewRequest *request)
{
	OnChange policy = view_policy(def, request);
	const char *ttl = request->ttl;
	Design *design;

	/* Both are part of the view that readers use, who must be waited for before its writers. */
	if (ttl != NULL || policy != history_policy(def))
		view_lock(def);

	/*
	 * A new query is filled by the rules that lose least: those of 'maintain', if either has
	 * them.
	 */
	if (policy != history_policy(def) && policy == ON_CHANGE_MAINTAIN)
		change_policy(def, policy, request);
	if (query != NULL && (design = live_design(def, query, request)) != NULL)
	{
		live_start_over(def, query, design, request);
		return;
	}
	if (query != NULL)
	{
		replace_query(def, query, request);
		ttl = ttl ? ttl : expression_text(def, PART_TTL);
	}
	else if (request->query != NULL && is_attached(def))
		detach(def, request);
	if (policy != history_policy(def) && policy != ON_CHANGE_MAINTAIN)
		change_policy(def, policy, request);

	if (ttl != NULL)
	{
		block_writers(def);
		merge_rollups(def);
		live_set_ttl(def, ttl);
	}
}
