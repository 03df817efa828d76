/*
 * sharded.c
 *    Creating, altering and rebuilding a view on the coordinator.
 *
 * PART_TOTALS is a foreign table with a row for each group and shard, which the
 * final step regroups.  The definition names no table as its source, since no
 * trigger here feeds it; a roll-up names the view that it reads.
 *
 * SHARE UPDATE EXCLUSIVE on the source lets one command at a time change its
 * shards or their views.  Citus takes it to move one.
 */
#include "postgres.h"

#include "common/pg_prng.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"

#include "aggregate/vet.h"
#include "base/citus.h"
#include "base/foreach.h"
#include "base/patience.h"
#include "base/sql.h"
#include "definition/expression.h"
#include "live/live.h"
#include "shard/engine.h"
#include "shard/link.h"
#include "shard/request.h"
#include "split/published.h"
#include "split/splitter.h"
#include "split/ttl.h"
#include "view/cycle.h"

/* With this, a shard's view has a name that needs no cutting in those of its parts. */
#define PREFIX_NAME_LENGTH 10

static bool
is_sharded(Oid relid)
{
	Definition *def = get_rel_relkind(relid) == RELKIND_VIEW ? definition_find(relid) : NULL;

	return def ? def->kind == KIND_SHARDED
			   : citus_table(relid) != NULL || partitions_are_shards(relid);
}

static void
explain_limits(void *name)
{
	errcontext("view \"%s\" reads what is sharded, and so cannot be kept in slices", (char *) name);
}

bool
shard_drives(const Definition *def, Query *query)
{
	Split split = {.final = copyObject(query)};

	foreach_oid (relid, sql_query_relations(query))
		if (is_sharded(relid))
		{
			ErrorContextCallback errors = {error_context_stack, explain_limits, pstrdup(def->name)};

			error_context_stack = &errors;
			driver_find(&(Splitter){def, &split});
			error_context_stack = errors.previous;
			return is_sharded(split.source);
		}
	return false;
}

Oid
sharded_source(const Definition *def)
{
	Definition *upstream = definition_upstream(def);
	Query *block = definition_stored_query(def, PART_BLOCK);

	check_stack_depth();
	if (upstream != NULL)
		return sharded_source(upstream);
	return block ? request_table_of(block) : InvalidOid;
}

bool
sharded_holds_history(const Definition *def)
{
	Definition *upstream = definition_upstream(def);

	check_stack_depth();
	return history_is_held(def) || (upstream != NULL && sharded_holds_history(upstream));
}

static Oid
lock_source(const Definition *def)
{
	Oid source = sharded_source(def);

	if (OidIsValid(source))
		LockRelationOid(source, ShareUpdateExclusiveLock);
	return source;
}

/*
 * Shards are locked one after another, and no server would see a deadlock with a transaction that
 * uses them in another order.  So those that go through this one are kept out first.
 */
void
sharded_lock(const Definition *def, LOCKMODE mode)
{
	patience_lock(patience_want(patience_want(NIL, def->relid, AccessExclusiveLock),
								sharded_source(def), mode));
}

static void
choose_prefix(Definition *def)
{
	char *name = pnstrdup(def->name, PREFIX_NAME_LENGTH);

	for (char *c = name; *c != '\0'; c++)
		if (strchr("abcdefghijklmnopqrstuvwxyz0123456789", *c) == NULL)
			*c = '_';
	definition_set_option(
		def, OPTION_PREFIX,
		psprintf(SHARD_VIEW_PREFIX "%s_%08x", name, pg_prng_uint32(&pg_global_prng_state)));
}

/* Where a partitioned table has its rows, in a form that is equal for tables that agree. */
static char *
layout_of(Oid table)
{
	return *(char **) linitial(request_rows(psprintf(
		"SELECT ARRAY(SELECT pg_catalog.concat(ftserver, ' ', pg_catalog.pg_get_expr(relpartbound, oid)) "
		"FROM pg_catalog.pg_partition_tree('%u') JOIN pg_catalog.pg_class ON oid OPERATOR(pg_catalog.=) relid "
		"LEFT JOIN pg_catalog.pg_foreign_table ON ftrelid OPERATOR(pg_catalog.=) oid ORDER BY 1)",
		table)));
}

static void
check_joins(Query *query, Oid source)
{
	CitusTable *driver = citus_table(source);

	foreach_oid (relid, sql_query_relations(query))
	{
		CitusTable *joined = citus_table(relid);

		if (joined ? joined->column != NULL && (!driver || driver->colocation != joined->colocation)
				   : get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE &&
						 partitions_are_shards(relid) &&
						 strcmp(layout_of(relid), layout_of(source)) != 0)
			split_refuse(
				psprintf("table \"%s\", which is not colocated with \"%s\"", get_rel_name(relid),
						 get_rel_name(source)),
				"A shard would not have the rows that its own are joined to.",
				"Shard both alike, or join a table that is not sharded.  " HINT_REFRESHABLE);
	}
}

/* Returns how its rows would come from the totals of one shard, by which it can be rolled up. */
static const char *
attach(Definition *def, Query *query)
{
	Definition whole = *def;
	ErrorContextCallback errors = {error_context_stack, explain_limits, pstrdup(def->name)};
	Split *split;

	whole.kind = KIND_LIVE;
	error_context_stack = &errors;
	split = split_query(&whole, query);
	error_context_stack = errors.previous;
	state_vet_calls((Node *) split->block);
	if (get_rel_relkind(split->source) == RELKIND_VIEW ? !is_sharded(split->source)
													   : get_rel_relispartition(split->source))
		split_refuse(psprintf("\"%s\" as the driving table of sharded view \"%s\"",
							  get_rel_name(split->source), def->name),
					 "It is a partition, or a view that is not sharded.",
					 "Read the partitioned table, or create another view.");
	def->source = get_rel_relkind(split->source) == RELKIND_VIEW ? split->source : InvalidOid;
	cycle_check(def, query);
	definition_store_query(def, PART_BLOCK, sql_query_text(split->block));
	check_joins(query, sharded_source(def));
	sharded_lock(def, ShareRowExclusiveLock);
	return live_final_step_of(split);
}

static void
create_totals(const Definition *def)
{
	Query *block = definition_part_query(def, PART_BLOCK);

	sql_run(
		"CREATE FOREIGN TABLE %s (%s, " STORED_UNKNOWN " pg_catalog.int2[]) SERVER " SHARDS_SERVER,
		definition_part_sql(def, PART_TOTALS), live_column_definitions(stored_columns_of(block)));
}

static void
publish(Definition *def, Node *ttl, const ViewRequest *request)
{
	Query *query = definition_part_query(def, PART_QUERY);
	Split *split = split_query(def, query);
	char *totals = psprintf("SELECT %s%s FROM ONLY %s AS grouped",
							stored_column_list(split->columns, list_length(split->columns), NULL),
							split->reads_unknown ? ", " STORED_UNKNOWN : "",
							definition_part_sql(def, PART_TOTALS));

	if (request->query == NULL)
		sql_name_columns_after(split->final, def->relid);
	if (ttl != NULL)
		totals = psprintf("%s WHERE NOT %s", totals,
						  ttl_expired_sql(def, ttl, definition_part(def, PART_TOTALS), "grouped"));
	view_publish(def, split_final_sql(def, split, totals), request);
}

/* No shard knows a group's measures, so only its keys can say which totals are meant. */
static Node *
on_keys(const Definition *def, Node *expr, const char *what)
{
	List *columns = stored_columns_of(definition_part_query(def, PART_BLOCK));

	return published_to_keys(def, expr, stored_column_find(columns, STORED_ROWS, 0), what);
}

static void
set_ttl(Definition *def, const char *text)
{
	Node *ttl = view_option_is_set(text) ? expression_parse(def, PART_TTL, text) : NULL;

	expression_store(def, PART_TTL, ttl);
	if (ttl == NULL)
		return;
	definition_set_option(def, OPTION_HAS_EXPIRED, "on");
	publish(def, on_keys(def, ttl, "ttl"), &(ViewRequest){0});
}

void
sharded_place(Definition *def, const Placing *placing)
{
	Oid source = lock_source(def);

	if (!OidIsValid(source))
		return;
	if (citus_table(source) == NULL)
	{
		if (placing->is_whole)
			placements_drop(def);
		if (!OidIsValid(definition_part(def, PART_TEMPLATE)))
			partitions_place(def, source, placing);
		return;
	}
	if (history_policy(def) != ON_CHANGE_MAINTAIN || OidIsValid(definition_part(def, PART_TTL)))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("a view of Citus table \"%s\" cannot hold history or have a ttl",
				   get_rel_name(source)),
			errdetail(
				"When Citus moves or splits a shard, its totals are made anew from its rows."),
			errhint("Leave out on_change and ttl, or append to a table with a refreshable view."));

	/* A new name makes readers fail on any node that has only the views of an older query. */
	if (!OidIsValid(definition_part(def, PART_TEMPLATE)))
	{
		choose_prefix(def);
		definition_store(def);
		placements_place(def, source, placing->arguments);
	}
	foreach_ptr (Definition, view, definition_list_by_source(def->relid))
		if (view->owner == def->owner)
		{
			OwnerContext context;

			definition_enter(&context, view);
			sharded_place(view, &(Placing){0});
			owner_leave(&context);
		}
}

/* Unless it is told, each shard decides by its own size whether to leave its fill to a worker. */
static List *
arguments_of(const ViewRequest *request)
{
	List *arguments = request_add(NIL, "wait",
								  !request->wait_given ? NULL
								  : request->wait	   ? "true"
													   : "false");

	return request_add(arguments, "populate",
					   request->populate_given && !request->populate ? "false" : NULL);
}

static void
create(Definition *def, Query *query, const ViewRequest *request)
{
	Placing placing = {.is_whole = true, .arguments = arguments_of(request)};

	history_set_policy(def, history_parse_policy(request->on_change));
	choose_prefix(def);
	definition_set_option(def, OPTION_FINAL_STEP, attach(def, query));
	create_totals(def);
	publish(def, NULL, request);
	set_ttl(def, request->ttl);
	link_note_query(def);
	definition_store(def);

	sharded_place(def, &placing);
}

/* On partitions, the view goes on showing what its shards have. */
static void
detach(Definition *def, bool tells_shards)
{
	Oid source = sharded_source(def);

	live_check_detachable(def);
	if (tells_shards && OidIsValid(source) && citus_table(source) == NULL)
		partitions_detach(def, source);
	placements_drop(def);
	definition_drop_part(def, PART_BLOCK);
	definition_drop_part(def, PART_QUERY);
	def->source = InvalidOid;
}

static void
alter(Definition *def, Query *query, const ViewRequest *request)
{
	OnChange policy =
		request->on_change ? history_parse_policy(request->on_change) : history_policy(def);
	Placing placing = {.is_whole = true,
					   .adds = !OidIsValid(sharded_source(def)) && !request->follows_upstream,
					   .arguments = arguments_of(request)};

	if (request->query == NULL && request->ttl == NULL && request->settings == NIL &&
		policy == history_policy(def))
		return;
	sharded_lock(def, request->query != NULL && query == NULL ? AccessExclusiveLock
															  : ShareRowExclusiveLock);
	if (policy == ON_CHANGE_MAINTAIN && history_policy(def) != policy &&
		partitions_have_left(def, InvalidOid))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot maintain live view \"%s\", which differs from its query", def->name),
				errdetail("It holds the history of shards that have left its table."),
				errhint("To discard it, first call rebuild_view() with scope => 'true'."));
	history_set_policy(def, policy);
	if (request->query != NULL)
		detach(def, query == NULL);
	if (query != NULL)
	{
		placing.links = partitions_unlink(def);
		live_publish_placeholder(def, "false");
		definition_drop_part(def, PART_TOTALS);
		definition_drop_part(def, PART_HELPER);
		definition_drop_part(def, PART_PASS);
		definition_set_option(def, OPTION_FINAL_STEP, attach(def, view_store_query(def, query)));
		create_totals(def);
	}
	if (query != NULL || request->query == NULL)
	{
		(void) view_require_query(def);
		publish(def, NULL, request);
		set_ttl(def, request->ttl ? request->ttl : expression_text(def, PART_TTL));
		link_note_query(def);
	}
	definition_store(def);
	sharded_place(def, &placing);
}

void
shard_command(const Definition *def, const char *action, List *arguments)
{
	List *request = list_concat(request_new(def, action), arguments);
	Oid source = sharded_source(def);
	OwnerContext context;

	definition_enter(&context, def);
	if (citus_table(source) != NULL)
		(void) placements_command(def, source, request);
	else
		partitions_command(def, source, request);
	owner_leave(&context);
}

/* A mere reader may wait, but is not to see why a shard's job has failed. */
void
shard_wait(const Definition *def, TimestampTz deadline)
{
	long left = TimestampDifferenceMilliseconds(GetCurrentTimestamp(), deadline);

	shard_command(def, "wait",
				  list_make4("timeout", deadline == DT_NOEND ? NULL : psprintf("%ld ms", left),
							 "discreet",
							 has_privs_of_role(GetUserId(), def->owner) ? NULL : "true"));
}

static bool
lacks_a_view(const Definition *def, Oid source)
{
	foreach_ptr (ShardStatus, status, placements_statuses(def, source))
		if (strcmp(status->status, STATUS_MISSING) == 0)
			return true;
	return !citus_has_copied(definition_part(def, PART_TEMPLATE));
}

/* Adds a scope to a request, as the shards' views would take it. */
static List *
add_scope(List *request, const Definition *def, const char *text)
{
	Node *scope = view_option_is_set(text)
					  ? on_keys(def, expression_parse(def, PART_SCOPE, text), "scope")
					  : NULL;

	return request_add(request, "scope", request_expression(def, scope));
}

static void
rebuild(Definition *def, const Rebuild *request)
{
	Oid source = lock_source(def);
	bool is_whole =
		!view_option_is_set(request->scope) || pg_strcasecmp(request->scope, "true") == 0;
	List *arguments =
		add_scope(request_add(NIL, "discard_history", request->discards_history ? "true" : "false"),
				  def, request->scope);

	if (citus_table(source) != NULL && lacks_a_view(def, source))
	{
		placements_drop(def);
		sharded_place(def, &(Placing){0});
		return;
	}
	if (history_is_held(def) && partitions_have_left(def, InvalidOid) &&
		is_whole != request->discards_history)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot rebuild groups of live view \"%s\" whose rows the source has lost",
				   def->name),
			errdetail(
				"It holds the history of shards that have left its table, which can go only as a whole."),
			errhint("Pass a scope that the source still covers, or the scope 'true'."));
	if (history_is_held(def) && is_whole)
		partitions_forget_history(def);
	sharded_place(def, &(Placing){.is_whole = true, .discards = request->discards_history});
	shard_command(def, "rebuild", arguments);
}

static bool
check(const Definition *def, const char *scope, Tuplestorestate *result)
{
	Oid source = sharded_source(def);

	if (citus_table(source) != NULL)
		placements_check(def, source, add_scope(request_new(def, "check"), def, scope), result);
	return citus_table(source) != NULL;
}

static void
accept_history(Definition *def)
{
	partitions_claim(def);
	sharded_place(def, &(Placing){.is_whole = true});
	shard_command(def, "accept", NIL);
}

static void
check_queries(const Definition *def, char **expected, char **actual)
{
	live_kind.check_queries(def, expected, actual);
}

static Oid
refuse_index(const Definition *def, IndexStmt *index)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot create an index on sharded view \"%s\"", def->name),
			errdetail("Each shard has an index on its totals, in the order of GROUP BY."),
			errhint("Put first the key that you filter by."));
}

static void
drop(const Definition *def)
{
	OwnerContext context;

	sharded_lock(def, AccessExclusiveLock);
	placements_drop(def);
	definition_enter(&context, def);
	partitions_drop(def);
	owner_leave(&context);
}

const ViewKind sharded_kind = {
	.create = create,
	.alter = alter,
	.rebuild = rebuild,
	.accept = accept_history,
	.check = check,
	.check_queries = check_queries,
	.map_index = refuse_index,
	.drop = drop,
};
