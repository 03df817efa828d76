/*
 * sliced.c
 *    Creating and changing a live view that is kept in slices.
 *
 * Such a view has no history, so any change of it drops all that is stored, and starts anew.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "storage/lmgr.h"
#include "utils/snapmgr.h"

#include "aggregate/vet.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "base/wakeup.h"
#include "capture/capture.h"
#include "capture/guard.h"
#include "capture/stale.h"
#include "definition/expression.h"
#include "definition/holder.h"
#include "definition/job_lock.h"
#include "definition/tree.h"
#include "inbox/inbox.h"
#include "live/live.h"
#include "overlay/overlay.h"
#include "slice/expand.h"
#include "slice/harmless.h"
#include "slice/input.h"
#include "slice/slice.h"
#include "slice/slicing.h"
#include "split/published.h"
#include "split/stored.h"
#include "totals/snapshot.h"
#include "view/cycle.h"
#include "view/reshape.h"
#include "view/row_security.h"

#define OPTION_SHAPE "slices"

/* A partition's changes come through its root, and a materialized view's by an event trigger. */
static bool
takes_triggers(Oid input)
{
	return get_rel_relkind(input) != RELKIND_MATVIEW && tree_parents(input) == NIL;
}

static void
check_input(const Definition *def, Oid relid, const void *request)
{
	if (get_rel_relkind(relid) == RELKIND_VIEW)
		return;
	(takes_triggers(relid) ? capture_check : capture_check_privilege)(relid);
	row_security_check_relation(def, relid, request);
	live_refuse_lossy(def, relid);
}

Design *
live_design(const Definition *def, Query *query, const ViewRequest *request)
{
	if (request->design != NULL)
		return request->design;
	if (view_policy(def, request) != ON_CHANGE_MAINTAIN || history_is_held(def) ||
		definition_option(def, OPTION_HAS_EXPIRED) != NULL || view_option_is_set(request->ttl))
		return NULL;
	return design_choose(def, query, check_input, request);
}

static char *
column_list(TupleDesc desc, int first, int count, const char *alias)
{
	List *names = NIL;

	for (int i = first; i < first + count; i++)
		names = lappend(names, psprintf("%s%s", alias, NameStr(TupleDescAttr(desc, i)->attname)));
	return sql_join(names, ", ");
}

static void
create_table(const Definition *def, Part part, List *columns, const char *options)
{
	sql_run("CREATE TABLE %s (%s) USING heap WITH (%s" NO_TRUNCATION ")",
			definition_part_sql(def, part), sql_join(columns, ", "), options);
	sql_run("ALTER TABLE %s REPLICA IDENTITY FULL", definition_part_sql(def, part));
}

static void
create_storage(const Definition *def, const Design *design)
{
	List *columns = NIL;

	foreach_node (TargetEntry, entry, design->body->targetList)
		columns = lappend(columns, live_column_definition(entry->resname, (Node *) entry->expr));
	create_table(def, design->sums_slices ? PART_SLICES : PART_ROWS, columns, "");
	if (design->sums_slices)
		create_table(
			def, PART_ROWS,
			lappend(list_copy_tail(columns, design->nkeys), STORED_UNKNOWN " pg_catalog.int2[]"),
			"fillfactor = 70, ");
}

static void
create_log(const Definition *def, const Design *design)
{
	List *types = NIL;
	List *columns = NIL;

	for (int i = 0; i < design->nkeys; i++)
		types = lappend_oid(
			types, harmless_carrier(exprType(
					   (Node *) list_nth_node(TargetEntry, design->body->targetList, i)->expr)));
	foreach_ptr (InputPlan, plan, design->inputs)
	{
		Input *input = input_parse(plan->statement);

		sql_check_privileges(input->changed);
		input_place(input, &types);
	}
	foreach_oid (type, types)
		columns = lappend(columns, psprintf("value_%d %s", foreach_current_index(type) + 1,
											sql_type_name(type, -1)));
	create_table(def, PART_INBOX,
				 list_concat(columns, list_make2("input pg_catalog.int2", "sign pg_catalog.int2")),
				 "");
}

/* Two designs for queries that mean the same store the same if they agree in this. */
static char *
shape_of(const Design *design)
{
	return psprintf("%s of level %d by %s", design->form->split->block ? "totals" : "rows",
					design->form->depth, design_key_text(design));
}

static Const *
count_of(Node *limit)
{
	Const *count = (Const *) eval_const_expressions(NULL, limit);

	return count != NULL && IsA(count, Const) && !count->constisnull &&
				   DatumGetInt64(count->constvalue) >= 0 &&
				   DatumGetInt64(count->constvalue) < PG_INT32_MAX
			   ? count
			   : NULL;
}

/*
 * The body with the final step's order and limit, for readers who must run it; an index
 * may find so few.
 */
static Query *
first_rows(const Design *design)
{
	Query *final = design->form->split->level;
	Query *body = copyObject(design->body);
	Const *count = count_of(final->limitCount);
	Const *offset = count_of(final->limitOffset);

	if (design->form->split->block != NULL || count == NULL ||
		(final->limitOffset != NULL && offset == NULL))
		return body;
	body->sortClause = final->sortClause;
	body->limitOption = final->limitOption;
	body->limitCount =
		(Node *) makeConst(INT8OID, -1, InvalidOid, sizeof(int64),
						   Int64GetDatum(DatumGetInt64(count->constvalue) +
										 (offset ? DatumGetInt64(offset->constvalue) : 0)),
						   false, FLOAT8PASSBYVAL);
	foreach_node (TargetEntry, entry, final->targetList)
		foreach_node (TargetEntry, column, body->targetList)
			if (strcmp(column->resname,
					   list_nth(design->form->names, foreach_current_index(entry))) == 0)
				column->ressortgroupref = entry->ressortgroupref;
	return body;
}

static bool
is_whole_row(Node *node)
{
	return IsA(node, Var) && ((Var *) node)->varattno == InvalidAttrNumber;
}

static void
store_plan(Definition *def, const Design *design)
{
	List *statements = list_make1(sql_query_text(first_rows(design)));

	foreach_ptr (InputPlan, input, design->inputs)
	{
		statements = lappend(statements, input->statement);
		if (!OidIsValid(input->table))
			definition_set_option(def, OPTION_SLIDES, "on");
	}
	if (expand_contains((Node *) design->trace->query, is_whole_row))
		definition_set_option(def, OPTION_WHOLE_ROWS, "on");
	holder_create(definition_part_sql(def, PART_PLAN), statements);
	definition_set_option(def, OPTION_SLICE_KEYS, psprintf("%d", design->nkeys));
	definition_set_option(def, OPTION_SHAPE, shape_of(design));
}

static void
publish(Definition *def, const Design *design, const ViewRequest *request)
{
	Split *split = design->form->split;
	TupleDesc body = ExecTypeFromTL(design->body->targetList);
	char *keys = design->sums_slices
					 ? column_list(body, design->nkeys, design->form->nkeyable, "grouped.")
					 : column_list(body, 0, design->nkeys, "grouped.");
	char *rest = psprintf("FROM %s AS grouped WHERE %s%s", definition_part_sql(def, PART_ROWS),
						  overlay_sql(&slice_provider, "grouped", keys),
						  max_parallel_hazard(sql_rewrite(design->body)) == PROPARALLEL_UNSAFE
							  ? " AND matview_ch.without_workers()"
							  : "");
	char *columns = sql_join(design->form->names, ", ");

	if (split->block != NULL)
	{
		definition_store_query(def, PART_BLOCK, sql_query_text(split->block));
		definition_store_query(
			def, PART_TOTALS,
			psprintf("SELECT %s, NULL::pg_catalog.int2[] AS " STORED_UNKNOWN " %s", columns, rest));
	}
	definition_set_option(def, OPTION_FINAL_STEP, live_final_step_of(split));
	view_publish(def, split_final_sql(def, split, psprintf("SELECT %s %s", columns, rest)),
				 request);
	definition_store(def);
}

static bool
may_go_stale(List *columns)
{
	foreach_ptr (StoredColumn, column, columns)
		if (column->kind >= STORED_PEAK)
			return true;
	return false;
}

static void
index_slices(const Definition *def, const Design *design)
{
	TupleDesc body = ExecTypeFromTL(design->body->targetList);
	Part part = design->sums_slices ? PART_SLICES : PART_ROWS;

	if (design->nkeys > 0)
		live_create_own_index(def, part, column_list(body, 0, design->nkeys, ""));
	if (design->sums_slices && design->form->nkeyable > 0 &&
		may_go_stale(design->form->split->columns))
		live_create_own_index(def, part,
							  column_list(body, design->nkeys, design->form->nkeyable, ""));
	live_index_keys(def);
	live_index_order(def);
}

/* Its owner has asked for it, and so is told what the choice costs. */
static void
advise(const Definition *def, const Design *design)
{
	List *commands = NIL;

	foreach_ptr (MissingIndex, index, design->missing)
		commands = lappend(commands, live_index_command(index));
	if (design->nkeys == 0)
		ereport(
			NOTICE,
			errmsg("any change to its tables will make live view \"%s\" run its whole query",
				   def->name),
			errdetail(
				"No key divides the query.  Reads are exact, and as slow as the query until the next merge."));
	else if (commands != NIL)
		ereport(NOTICE, errmsg("a change may make live view \"%s\" scan a whole table", def->name),
				errhint("%s", sql_join(commands, " ")));
}

/* Makes all but the stored rows. */
static void
derive(Definition *def, const Design *design, const ViewRequest *request)
{
	def->inputs = design_inputs(design->trace);
	cycle_check(def, definition_part_query(def, PART_QUERY));

	/* A rebuild of an upstream view marks only the views that it knows of. */
	foreach_oid (view, design->trace->views)
		job_lock(view);
	capture_block_tables(def);
	foreach_oid (table, definition_tables(def))
		if (takes_triggers(table))
			capture_attach(table);

	state_vet_calls((Node *) design->body);
	create_log(def, design);
	store_plan(def, design);
	publish(def, design, request);
	guard_storage(def);
}

void
live_create_sliced(Definition *def, const Design *design, const ViewRequest *request)
{
	if (request->populate_given && !request->populate)
		live_refuse_unpopulated();
	create_storage(def, design);
	derive(def, design, request);
	if (request->wait)
		slice_fill(def);
	else
		stale_mark_view(def);
	index_slices(def, design);
	if (!request->follows_upstream)
		advise(def, design);
}

/* Lets go of the query and the tables.  Returns those, for their triggers to be released. */
static List *
retire(Definition *def)
{
	List *tables = definition_tables(def);

	capture_block_tables(def);
	definition_drop_part(def, PART_PLAN);
	definition_drop_part(def, PART_BLOCK);
	definition_drop_part(def, PART_QUERY);
	definition_set_option(def, OPTION_SLIDES, NULL);
	definition_set_option(def, OPTION_WHOLE_ROWS, NULL);
	def->source = InvalidOid;
	def->inputs = NIL;
	return tables;
}

static void
release(List *tables)
{
	foreach_oid (table, tables)
		capture_release(table);
}

/* Leaves the view, its expressions and what it stores, and gives it the query. */
static List *
dismantle(Definition *def, Query *query)
{
	static const Part parts[] = {PART_TOTALS, PART_INBOX, PART_HELPER, PART_PASS, PART_PRESENT};
	List *tables;

	view_lock(def);
	tables = retire(def);
	live_publish_placeholder(def, "false");
	for (size_t i = 0; i < lengthof(parts); i++)
		definition_drop_part(def, parts[i]);
	live_forget_columns(def);
	definition_set_option(def, OPTION_SLICE_KEYS, NULL);
	definition_set_option(def, OPTION_SHAPE, NULL);

	/* Mending a table's triggers marks its views, and this one now has no log. */
	definition_store(def);
	(void) view_store_query(def, query);
	return tables;
}

void
live_start_over(Definition *def, Query *query, const Design *design, const ViewRequest *request)
{
	List *tables = dismantle(def, query);

	definition_drop_part(def, PART_ROWS);
	definition_drop_part(def, PART_SLICES);
	if (design != NULL)
		live_create_sliced(def, design, request);
	else
		live_create_with_totals(def, definition_part_query(def, PART_QUERY), request);
	release(tables);
}

/* The same query again is a way to repair a view, or to have its plan chosen anew. */
static bool
stores_the_same(const Definition *def, Query *query, const Design *design,
				const ViewRequest *request)
{
	const char *shape = definition_option(def, OPTION_SHAPE);

	if (design == NULL || !OidIsValid(definition_part(def, PART_PLAN)) || shape == NULL ||
		strcmp(shape, shape_of(design)) != 0)
		return false;
	if (request->follows_upstream)
		return request->keeps_values;
	return strcmp(sql_query_text(query), sql_query_text(view_require_query(def))) != 0 &&
		   strcmp(sql_query_text(slicing_open(def->relid)->body), sql_query_text(design->body)) ==
			   0;
}

/* The new log may lead by other paths, so what the old one still has calls for a refill. */
static bool
amend(Definition *def, Query *query, const ViewRequest *request)
{
	Design *design = live_design(def, query, request);
	MergeStep step = {PG_INT64_MAX, true};
	bool has_backlog;
	List *tables;

	if (!stores_the_same(def, query, design, request))
		return false;
	capture_block_tables(def);
	PushActiveSnapshot(GetLatestSnapshot());
	has_backlog = inbox_count(def) > 0;
	if (has_backlog && !request->follows_types && (request->wait || inbox_count_fills(def) == 0))
		has_backlog = slice_merge_step(def, &step) != MERGE_DONE || step.exception != NULL ||
					  slicing_open(def->relid)->blind;
	PopActiveSnapshot();

	tables = dismantle(def, query);
	live_drop_own_indexes(def);
	reshape_table(definition_part(def, PART_ROWS), design->body->targetList, NULL);
	if (design->sums_slices)
		reshape_table(definition_part(def, PART_SLICES), design->body->targetList, NULL);
	derive(def, design, request);
	index_slices(def, design);
	if (has_backlog || definition_option(def, OPTION_SLIDES) != NULL)
		stale_mark_view(def);
	snapshot_shut_out(def);
	release(tables);
	return true;
}

static void
detach(Definition *def, const ViewRequest *request)
{
	MergeStep step = {PG_INT64_MAX, true};
	List *tables;

	live_check_detachable(def);
	capture_lock_for_release(definition_tables(def), def);
	capture_repair_tables(def);
	while (!request->follows_upstream && slice_merge_step(def, &step) == MERGE_MORE)
		;
	if (step.exception != NULL)
		ereport(ERROR, errcode(ERRCODE_DATA_EXCEPTION),
				errmsg("cannot detach live view \"%s\", whose query fails", def->name),
				errdetail("%s", step.exception),
				errhint("Correct the rows, or give the view another query."));
	tables = retire(def);
	definition_store(def);
	release(tables);
}

/* History and a ttl take the other plan, which then refuses what it cannot keep. */
static void
alter(Definition *def, Query *query, const ViewRequest *request)
{
	bool leaves = view_option_is_set(request->ttl) ||
				  history_parse_policy(request->on_change) != ON_CHANGE_MAINTAIN;
	ViewRequest anew = *request;

	if (query == NULL && leaves)
	{
		query = view_parse_query(view_query_text(view_written_query(def)));
		view_decide_wait(def, query, &anew);
	}
	if (query != NULL)
		live_start_over(def, query, live_design(def, query, request), &anew);
	if (request->query != NULL && request->query[0] == '\0' &&
		OidIsValid(definition_part(def, PART_QUERY)))
		(definition_is_sliced(def) ? detach(def, request) : live_alter(def, NULL, request));
}

/* Nothing is gained by a scope: only the log says which slices it has. */
static void
rebuild(Definition *def, const Rebuild *request)
{
	if (view_option_is_set(request->scope))
		(void) expression_parse(def, PART_SCOPE, request->scope);
	slice_fill(def);
	wakeup_job_at_commit(def->relid);
}

const ViewKind sliced_kind = {
	.alter = alter,
	.amend = amend,
	.rebuild = rebuild,
	.map_index = live_map_index,
};
