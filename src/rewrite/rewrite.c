/*
 * rewrite.c
 *    Planning a statement as written and from views, and starting the plan that is right.
 *
 * A rewritten plan has only the views' branch.  Where that would be wrong, as
 * under an old snapshot, the statement is planned again when it starts.
 */
#include "postgres.h"

#include "catalog/pg_inherits.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/planner.h"
#include "utils/guc.h"
#include "utils/memutils.h"
#include "utils/plancache.h"
#include "utils/snapmgr.h"

#include "base/citus.h"
#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "rewrite/match.h"
#include "rewrite/plan_guard.h"
#include "rewrite/ready.h"
#include "rewrite/rewrite.h"

/* A plan that costs less than this takes less time than making another. */
#define LOOKUP_COST (4 * random_page_cost)

/* One that costs more may read 64 MB. */
#define LARGE_COST (8192 * seq_page_cost)

/* Planning a join takes about as long as a plan of this cost, times the square of its tables. */
#define JOIN_PLANNING_COST (1.25 * random_page_cost)

#define MAX_PLANS 16

/* A level that groups.  Its views are numbered in their order, and past the last is "none". */
typedef struct Site
{
	int first; /* the next try takes the first view from this one on that matches */
	int taken;
	int nviews;
	int best; /* in the cheapest try that has any */
} Site;

typedef struct Search
{
	Query *original;
	const char *text;
	int options;
	ParamListInfo params;
	Snapshot snapshot; /* if it is known */

	PlannedStmt *as_written; /* NULL while that is put off */
	PlannedStmt *best;		 /* of the others */
	List *matches;			 /* of that */
	List *sites;
	int nplans;
	bool reads_rows; /* it takes a view for each level that is that view's own query */

	/* In one try. */
	int nvisited;
	List *tried;
	bool hides_join; /* a subquery that does not group reads a view's rows */
} Search;

/* Has a plan, which may be cached, been made without views because of the setting? */
static bool has_passed_views_by = false;

static planner_hook_type next_planner_hook;
static ExecutorStart_hook_type next_start_hook;

static PlannedStmt *
plan_plainly(Query *query, const char *text, int options, ParamListInfo params)
{
	return (next_planner_hook ? next_planner_hook : standard_planner)(query, text, options, params);
}

typedef bool (*LevelTest)(const Query *query);

static bool any_subquery(Node *node, void *test);

static inline bool
any_in(void *node, LevelTest test)
{
	return node != NULL && !IsA(node, Var) && !IsA(node, Const) && any_subquery(node, &test);
}

/* Every statement pays for this, so a plain SELECT is spared the general walkers. */
static pg_attribute_always_inline bool
any_level(Query *query, LevelTest test)
{
	if (test(query))
		return true;
	if (query->hasSubLinks && (query->commandType != CMD_SELECT || query->windowClause != NIL))
		return query_tree_walker(query, any_subquery, &test, QTW_IGNORE_JOINALIASES);
	foreach_node (CommonTableExpr, cte, query->cteList)
		if (any_in(cte->ctequery, test))
			return true;
	foreach_node (RangeTblEntry, rte, query->rtable)
		if (rte->rtekind == RTE_SUBQUERY
				? any_in(rte->subquery, test)
				: rte->rtekind != RTE_RELATION && query->hasSubLinks &&
					  range_table_entry_walker(rte, any_subquery, &test, QTW_IGNORE_JOINALIASES))
			return true;
	if (!query->hasSubLinks)
		return false;
	foreach_node (TargetEntry, entry, query->targetList)
		if (any_in(entry->expr, test))
			return true;
	return any_in(list_length(query->rtable) > 1 ? (Node *) query->jointree
												 : query->jointree->quals,
				  test) ||
		   any_in(query->havingQual, test) || any_in(query->limitCount, test) ||
		   any_in(query->limitOffset, test);
}

static bool
any_subquery(Node *node, void *context)
{
	LevelTest test = *(LevelTest *) context;

	if (node == NULL)
		return false;
	if (IsA(node, SubLink))
		return any_in(((SubLink *) node)->subselect, test) ||
			   any_in(((SubLink *) node)->testexpr, test);
	check_stack_depth();
	if (IsA(node, Query))
		return any_level((Query *) node, test);
	if (!IsA(node, OpExpr) && !IsA(node, BoolExpr))
		return expression_tree_walker(node, any_subquery, context);
	foreach_ptr (Node, arg, IsA(node, OpExpr) ? ((OpExpr *) node)->args : ((BoolExpr *) node)->args)
		if (any_in(arg, test))
			return true;
	return false;
}

/* This spares a lookup by key the copying of its query. */
static pg_attribute_always_inline bool
has_likely_view(const Query *query, bool groups)
{
	foreach_ptr (RangeTblEntry, rte, query->rtable)
	{
		foreach_ptr (Candidate, view,
					 rte->rtekind == RTE_RELATION ? candidates_of(rte->relid) : NIL)
			if ((view->own ? groups || !view->own_groups : groups && view->totals) &&
				candidate_may_test(view, query->jointree ? query->jointree->quals : NULL,
								   foreach_current_index(rte) + 1))
				return true;
	}
	return false;
}

static bool
has_view_for_groups(const Query *query)
{
	return has_likely_view(query, true);
}

static bool
has_view_for_rows(const Query *query)
{
	return has_likely_view(query, false);
}

/* Citus turns a query back into text, which a rewritten one is not fit for. */
static bool
reads_citus_table(const Query *query)
{
	foreach_node (RangeTblEntry, rte, query->rtable)
		if (rte->rtekind == RTE_RELATION && citus_table(rte->relid) != NULL)
			return true;
	return false;
}

static inline bool
is_worth_a_search(Query *query)
{
	if (!any_level(query, level_combines))
		return false;
	has_passed_views_by |= !guard_setting_rewrite;
	return guard_allows_rewriting() && any_level(query, has_view_for_groups) &&
		   (any_level(query, level_groups) || any_level(query, has_view_for_rows)) &&
		   !any_level(query, reads_citus_table);
}

static Cost
cost_of(const PlannedStmt *plan)
{
	return plan->planTree->total_cost;
}

/* Puts its result in the place of the level, if it has one and the view is ready. */
static bool
take(Search *search, Query *query, Match *match)
{
	if (match->result == NULL || ready_is_being_written(match->view, search->snapshot) ||
		!ready_try_lock(match->view) ||
		(search->snapshot != NULL && !ready_is_current(match->view, search->snapshot)))
		return false;
	*query = *copyObject(match->result);
	search->tried = lappend(search->tried, match);
	return true;
}

static bool
read_rows(Query *query, List *outer, void *arg)
{
	Search *search = arg;
	bool groups = level_groups(query);

	/* WHERE CURRENT OF needs the scan of the table. */
	if ((search->options & CURSOR_OPT_FAST_PLAN) && !groups &&
		list_length(sql_query_relations(query)) == 1)
		return true;
	foreach_ptr (Match, match,
				 search->reads_rows ? same_matches(query, outer != NIL, search->params) : NIL)
		if (take(search, query, match))
		{
			search->hides_join |= outer != NIL && !groups;
			return false;
		}
	return true;
}

static void
read_totals(Query *query, List *outer, void *arg)
{
	Search *search = arg;
	Level *level = level_normalize(query, outer, search->params);
	List *views = match_candidates(level->query);
	Site *site;

	if (search->nvisited == list_length(search->sites))
		search->sites = lappend(search->sites, palloc0(sizeof(Site)));
	site = list_nth(search->sites, search->nvisited++);
	site->nviews = views == NIL || match_level_obstacle(level) ? 0 : list_length(views);
	for (site->taken = site->first; site->taken < site->nviews; site->taken++)
		if (take(search, query,
				 match_view(level, list_nth(views, site->taken),
							!search->as_written || cost_of(search->as_written) > LARGE_COST)))
			break;
}

static void
try_plan(Search *search)
{
	Query *query = copyObject(search->original);
	PlannedStmt *plan;

	search->nvisited = 0;
	search->tried = NIL;
	search->nplans++;
	level_visit(query, read_rows, read_totals, search);
	if (search->tried == NIL || !guard_may_run(query))
		return;
	plan = plan_plainly(query, search->text, search->options, search->params);
	if (search->best != NULL && cost_of(search->best) <= cost_of(plan))
		return;
	search->best = plan;
	search->matches = search->tried;
	foreach_ptr (Site, site, search->sites)
		site->best = site->taken;
}

/* Starts with the smallest view for each level, and then changes one level at a time. */
static void
search_plans(void *arg)
{
	Search *search = arg;
	ListCell *probe;

	search->reads_rows = true;
	try_plan(search);

	/* The level around such a subquery might have used totals. */
	if (search->hides_join)
	{
		search->reads_rows = false;
		search->sites = NIL;
		try_plan(search);
	}
	foreach_ptr (Site, site, search->best ? search->sites : NIL)
	{
		int last = list_length(search->matches) > 1 ? site->nviews : site->nviews - 1;

		for (site->taken = site->best; site->taken < last && search->nplans < MAX_PLANS &&
									   cost_of(search->best) > 2 * LOOKUP_COST;)
		{
			site->first = site->taken + 1;
			try_plan(search);
		}
		site->first = site->best;
	}
	foreach_ptr (Match, match, search->matches)
		foreach (probe, match->probes)
			lfirst(probe) = standard_planner(copyObject(lfirst(probe)), "", 0, NULL);
}

/*
 * What it takes to plan the query as written, if that is much, and the plan would tell nothing
 * but its cost: no partitions to lock, no inlined functions, and no way for a cursor to scroll.
 */
static Cost
cost_of_planning(Query *query, int options)
{
	List *tables = level_reads_one_table(query) ? NIL : sql_query_relations(query);

	if (list_length(tables) < 2 || (options & CURSOR_OPT_FAST_PLAN) ||
		stability_calls_users_code((Node *) query))
		return 0;
	foreach_oid (table, tables)
		if (has_subclass(table))
			return 0;
	return JOIN_PLANNING_COST * list_length(tables) * list_length(tables);
}

static PlannedStmt *
plan_with_views(Query *query, const char *text, int options, ParamListInfo params,
				Snapshot snapshot)
{
	/* The planner scribbles on its input. */
	Search search = {copyObject(query), text, options, params, snapshot};
	Cost planning = cost_of_planning(query, options);
	Query *read = level_make_select(NIL, NIL);

	if (planning == 0)
	{
		search.as_written = plan_plainly(query, text, options, params);
		if (cost_of(search.as_written) < LOOKUP_COST)
			return search.as_written;

		/* A cursor that says nothing of SCROLL can go backward if its plan can. */
		if ((options & CURSOR_OPT_FAST_PLAN) && !(options & CURSOR_OPT_NO_SCROLL) &&
			ExecSupportsBackwardScan(search.as_written->planTree))
			search.options |= CURSOR_OPT_SCROLL;
	}
	if (candidate_try(search_plans, &search) != NULL)
		search.best = NULL;
	if (search.best != NULL && cost_of(search.best) < planning)
		level_copy_relations(read, query);
	else
	{
		search.as_written =
			search.as_written ? search.as_written : plan_plainly(query, text, options, params);
		if (search.best == NULL || cost_of(search.best) >= cost_of(search.as_written))
			return search.as_written;
		read->rtable = search.as_written->rtable;

		/*
		 * These have the functions that were inlined before the query was compared with
		 * the view.
		 */
		search.best->invalItems =
			list_concat(search.best->invalItems, search.as_written->invalItems);
	}
	guard_attach(search.best, read->rtable, search.original, search.options, search.matches);
	return search.best;
}

static PlannedStmt *
plan_statement(Query *query, const char *text, int options, ParamListInfo params)
{
	if (!is_worth_a_search(query))
		return plan_plainly(query, text, options, params);
	return plan_with_views(query, text, options, params, NULL);
}

/* The plan that it came with may be cached, and stays as it is. */
static void
settle_plan(QueryDesc *statement, int eflags, Query *original, int options)
{
	if (guard_holds(statement, eflags))
		return;
	if (eflags & EXEC_FLAG_BACKWARD)
		options |= CURSOR_OPT_SCROLL;
	if (guard_allows_rewriting())
	{
		statement->plannedstmt = plan_with_views(copyObject(original), statement->sourceText,
												 options, statement->params, statement->snapshot);
		if (guard_views(statement->plannedstmt) == NIL || guard_holds(statement, eflags))
			return;
	}
	statement->plannedstmt =
		plan_plainly(copyObject(original), statement->sourceText, options, statement->params);
}

/* A parallel worker gets its part of a plan that its leader has settled. */
static void
start_statement(QueryDesc *statement, int eflags)
{
	int options;
	Query *original = guard_original(statement->plannedstmt, &options);
	MemoryContext context = NULL;

	if (original != NULL && !IsParallelWorker())
	{
		MemoryContext old;

		context =
			AllocSetContextCreate(CurrentMemoryContext, "matview_ch plan", ALLOCSET_DEFAULT_SIZES);
		old = MemoryContextSwitchTo(context);
		PushActiveSnapshot(statement->snapshot);
		settle_plan(statement, eflags, original, options);
		PopActiveSnapshot();
		MemoryContextSwitchTo(old);
	}
	(next_start_hook ? next_start_hook : standard_ExecutorStart)(statement, eflags);
	if (context == NULL)
		return;
	MemoryContextSetParent(context, statement->estate->es_query_cxt);
	guard_open_tables(statement->estate);
}

static void
plan_anew(bool value, void *extra)
{
	if (value && has_passed_views_by)
		ResetPlanCache();
	has_passed_views_by &= !value;
}

void
rewrite_init(void)
{
	DefineCustomBoolVariable("matview_ch.rewrite", "Lets queries on tables use their live views.",
							 NULL, &guard_setting_rewrite, true, PGC_USERSET, GUC_EXPLAIN, NULL,
							 plan_anew, NULL);
	DefineCustomBoolVariable("matview_ch.rewrite_float_sums",
							 "Lets them do so for sums of floats, whose rounding may then differ.",
							 NULL, &derive_float_sums, false, PGC_USERSET, GUC_EXPLAIN, NULL, NULL,
							 NULL);
	candidates_init();
	next_planner_hook = planner_hook;
	planner_hook = plan_statement;
	next_start_hook = ExecutorStart_hook;
	ExecutorStart_hook = start_statement;
}
