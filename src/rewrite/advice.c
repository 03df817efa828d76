/*
 * advice.c
 *    Why a query uses no view, and the view that it would use.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "commands/defrem.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "tcop/tcopprot.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/ruleutils.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "definition/tree.h"
#include "rewrite/match.h"
#include "rewrite/plan_guard.h"
#include "rewrite/ready.h"
#include "rewrite/rewrite.h"
#include "slice/expand.h"
#include "split/template.h"
#include "view/row_security.h"

typedef struct Advice
{
	Query *written;
	Query *query; /* with its views and policies written out */
	List *rows;
} Advice;

typedef struct Proposal
{
	const Level *level;
	List *tables;
	List *keys;
	List *measures;
	List *conditions;
	List *bounded; /* the times of which the query takes a range */
	const char *refusal;
	Node *culprit;
} Proposal;

static void
say(Advice *advice, const char *topic, const char *detail)
{
	advice->rows = list_append_unique(
		advice->rows, makeDefElem(pstrdup(topic), (Node *) makeString(pstrdup(detail)), -1));
}

static const char *
sentence(const Level *level, const char *refusal, Node *culprit)
{
	const char *slot = culprit ? strstr(refusal, "%s") : NULL;
	PlannedStmt plan = {.rtable = slot ? level->query->rtable : NIL};
	List *names;

	if (slot == NULL)
		return refusal;
	names = select_rtable_names_for_explain(plan.rtable,
											bms_add_range(NULL, 1, list_length(plan.rtable)));
	return psprintf("%.*s%s%s", (int) (slot - refusal), refusal,
					level_is_self_contained(culprit)
						? deparse_expression(level_renumber(culprit, NIL, NIL),
											 deparse_context_for_plan_tree(&plan, names),
											 list_length(level->items) > 1, false)
						: "one of the query's expressions",
					slot + strlen("%s"));
}

static bool
varies(Node *node, void *tables)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var))
		return ((Var *) node)->varlevelsup > 0 || ((Var *) node)->varattno <= 0 ||
			   !list_member_int(tables, ((Var *) node)->varno);
	return IsA(node, Param) || IsA(node, SubLink) || expression_tree_walker(node, varies, tables);
}

/* Could a view's own query have it? */
static bool
is_storable(const Proposal *proposal, Node *expr)
{
	return !varies(expr, proposal->tables) && !expression_returns_set(expr) &&
		   stability_of(expr, NULL) != STABILITY_NONE;
}

static bool
is_time(Node *expr)
{
	return IsA(expr, Var) && (exprType(expr) == TIMESTAMPOID || exprType(expr) == TIMESTAMPTZOID);
}

/* Makes keys of the columns that it reads, or of the buckets or fields that it takes of them. */
static bool
add_keys(Node *node, void *context)
{
	Proposal *proposal = context;
	StrategyNumber strategy = node ? grain_strategy_of(node) : InvalidStrategy;
	Grain *grain = node && IsA(node, FuncExpr) ? grain_of_use(node, NULL) : NULL;

	if (node == NULL)
		return false;
	for (int side = 0; strategy != InvalidStrategy && strategy != BTEqualStrategyNumber && side < 2;
		 side++)
		if (is_time(list_nth(((OpExpr *) node)->args, side)) &&
			!contain_vars_of_level(list_nth(((OpExpr *) node)->args, 1 - side), 0) &&
			is_storable(proposal, list_nth(((OpExpr *) node)->args, side)))
		{
			proposal->bounded = lappend(proposal->bounded, list_nth(((OpExpr *) node)->args, side));
			return false;
		}
	if (!IsA(node, Var) && !IsA(node, Query) &&
		!(grain && grain->width != 1 && is_storable(proposal, node)))
		return expression_tree_walker(node, add_keys, proposal);

	foreach_ptr (Node, var, IsA(node, Query) ? pull_vars_of_level(node, 1) : list_make1(node))
	{
		Node *key = copyObject(var);

		if (IsA(node, Query))
			((Var *) key)->varlevelsup = 0;
		if (is_storable(proposal, key))
			proposal->keys = list_append_unique(proposal->keys, key);
		else if (((Var *) key)->varattno <= 0 &&
				 list_member_int(proposal->tables, ((Var *) key)->varno))
			proposal->refusal = "A view cannot have a system column or a whole row.";
	}
	return false;
}

/* A value that picks rows is likely to be another next time, and anything else to stay. */
static void
add_condition(Proposal *proposal, Node *condition)
{
	Oid operator= IsA(condition, OpExpr) ? ((OpExpr *) condition)->opno
	: IsA(condition, ScalarArrayOpExpr)	 ? ((ScalarArrayOpExpr *) condition)->opno
										 : InvalidOid;
	bool picks =
		list_length(pull_vars_of_level(condition, 0)) == 1 && OidIsValid(operator) &&
		(strcmp(get_opname(operator), "=") == 0 || grain_strategy_of(condition) != InvalidStrategy);

	if (!picks && contain_var_clause(condition) && is_storable(proposal, condition))
		proposal->conditions = lappend(proposal->conditions, condition);
	else
		add_keys(condition, proposal);
}

static void
add_measure(Proposal *proposal, Aggref *given)
{
	Aggref *aggref = copyObject(given);
	const char *obstacle = derive_obstacle(aggref);

	if (!is_storable(proposal, (Node *) aggref->aggfilter))
	{
		add_keys((Node *) aggref->aggfilter, proposal);
		aggref->aggfilter = NULL;
	}
	if (obstacle == NULL && is_storable(proposal, (Node *) aggref))
		proposal->measures = list_append_unique(proposal->measures, aggref);
	else if (derive_takes_keys(aggref))
		add_keys((Node *) aggref->args, proposal);
	else
	{
		proposal->refusal = obstacle ? obstacle : "A view cannot store %s.";
		proposal->culprit = (Node *) given;
	}
}

static bool
add_measures(Node *node, void *proposal)
{
	if (node == NULL || !IsA(node, Aggref))
		return expression_tree_walker(node, add_measures, proposal);
	if (((Aggref *) node)->agglevelsup == 0)
		add_measure(proposal, (Aggref *) node);
	return false;
}

/* A range needs buckets, and the query's own will do if it has any. */
static void
add_buckets(Proposal *proposal, Node *time)
{
	foreach_ptr (Node, key, proposal->keys)
		if (equal(key, time) || grain_of_key(key, session_timezone, time) != NULL)
			return;
	proposal->keys =
		lappend(proposal->keys, template_expand("date_trunc('hour', $1)", list_make1(time), NULL));
}

static char *
create_statement(Query *view, Oid table)
{
	Oid schema = get_rel_namespace(table);

	return psprintf("SELECT matview_ch.create_view(%s, %s);",
					quote_literal_cstr(quote_qualified_identifier(
						get_namespace_name(schema),
						ChooseRelationName(get_rel_name(table), NULL, "totals", schema, false))),
					quote_literal_cstr(sql_query_pretty_text(view)));
}

static char *
statement_for(const Proposal *proposal)
{
	Query *view = level_aggregate(
		proposal->level, proposal->tables, list_concat_copy(proposal->keys, proposal->measures),
		bms_add_range(NULL, 0, list_length(proposal->keys) - 1), proposal->conditions);
	List *names = NIL;

	view->rtable = copyObject(view->rtable);
	foreach_ptr (TargetEntry, column, view->targetList)
	{
		Var *var = (Var *) column->expr;
		char *name = IsA(var, Var)
						 ? get_rte_attribute_name(rt_fetch(var->varno, view->rtable), var->varattno)
					 : IsA(var, Aggref) ? get_func_name(((Aggref *) var)->aggfnoid)
										: "key";

		column->resname = name;
		for (int i = 2; list_member(names, makeString(column->resname)); i++)
			column->resname = makeObjectName(name, NULL, psprintf("%d", i));
		names = lappend(names, makeString(column->resname));
	}
	return create_statement(view, linitial_node(RangeTblEntry, view->rtable)->relid);
}

/*
 * A view can have only the whole of an ordinary table that keeps its rows, and shows them
 * to all.
 */
static List *
tables_to_total(const Level *level)
{
	List *tables = NIL;

	foreach_int (index, level_tables(level))
	{
		RangeTblEntry *rte = rt_fetch(index, level->query->rtable);

		if ((rte->relkind == RELKIND_RELATION || rte->relkind == RELKIND_PARTITIONED_TABLE) &&
			rte->relid >= FirstNormalObjectId && tree_root(rte->relid) == rte->relid &&
			get_rel_persistence(rte->relid) == RELPERSISTENCE_PERMANENT &&
			!part_is_name(get_rel_name(rte->relid)) && !row_security_is_enabled(rte->relid) &&
			match_table_obstacle(level, index) == NULL)
			tables = lappend_int(tables, index);
	}
	return tables;
}

static bool
is_parameter(Node *node)
{
	return IsA(node, Param) && ((Param *) node)->paramkind == PARAM_EXTERN;
}

/* Would a view of the very statement serve it?  It must read no table but the proposal's. */
static bool
suits_own_view(const Advice *advice, const Proposal *proposal)
{
	List *others = sql_query_relations(advice->written);

	foreach_int (table, proposal->tables)
		others = list_delete_oid(others, rt_fetch(table, proposal->level->query->rtable)->relid);
	return others == NIL && !proposal->level->is_nested && derive_is_settled(advice->written) &&
		   !expand_contains((Node *) advice->written, is_parameter) &&
		   expand_instability((Node *) advice->written) == NULL;
}

static void
propose(Advice *advice, const Level *level)
{
	Query *query = level->query;
	Proposal proposal = {level, tables_to_total(level)};
	List **set_keys = compat_group_exprs(query);
	ListCell *cell;

	foreach_ptr (Node, condition, level->conditions)
		add_condition(&proposal, condition);
	foreach_ptr (Node, key, set_keys ? *set_keys : level_group_exprs(query))
		if (is_storable(&proposal, key) && contain_var_clause(key))
			proposal.keys = list_append_unique(proposal.keys, key);
		else
			add_keys(key, &proposal);
	add_keys((Node *) level->outer_joins, &proposal);
	foreach_node (RangeTblEntry, rte, query->rtable)
		if (rte->lateral)
			range_table_entry_walker(rte, add_keys, &proposal, 0);
	proposal.measures = list_make1(template_expand("count(*)", NIL, NULL));
	add_measures((Node *) list_make2(query->targetList, query->havingQual), &proposal);
	foreach (cell, proposal.bounded)
		add_buckets(&proposal, lfirst(cell));

	if (proposal.tables == NIL)
		say(advice, "no proposal", "The query groups no table that a view could stand in for.");
	else if (proposal.refusal == NULL)
		say(advice, "proposal", statement_for(&proposal));
	else if (proposal.culprit != NULL && suits_own_view(advice, &proposal))
		say(advice, "proposal",
			create_statement(advice->written,
							 rt_fetch(linitial_int(proposal.tables), query->rtable)->relid));
	else
		say(advice, "no proposal", sentence(level, proposal.refusal, proposal.culprit));
}

static const char *
verdict_on(const Advice *advice, const Candidate *view)
{
	if (!guard_allows_rewriting())
		return "It could serve the query, but rewriting is off.";
	if (!ready_try_lock(view) || !ready_is_current(view, GetActiveSnapshot()))
		return "It could serve the query, but is being filled or changed, or is newer than the snapshot.";
	if (list_member_oid(
			guard_views(pg_plan_query(copyObject(advice->query), "", CURSOR_OPT_PARALLEL_OK, NULL)),
			view->def->relid))
		return "It serves the query.";
	return "It could serve the query, but another plan is cheaper.";
}

static void
say_of_view(Advice *advice, const Match *match)
{
	Datum name = DirectFunctionCall1(regclassout, ObjectIdGetDatum(match->view->def->relid));

	say(advice, psprintf("view %s", DatumGetCString(name)),
		match->result ? verdict_on(advice, match->view)
					  : sentence(match->level, match->refusal, match->culprit));
}

static bool
advise_on_rows(Query *query, List *outer, void *arg)
{
	bool is_served = false;

	foreach_ptr (Match, match, same_matches(query, outer != NIL, NULL))
	{
		say_of_view(arg, match);
		is_served |= match->result != NULL;
	}
	return !is_served;
}

static void
advise_on_totals(Query *query, List *outer, void *arg)
{
	Level *level = level_normalize(query, outer, NULL);
	const char *obstacle = match_level_obstacle(level);
	bool is_served = false;

	foreach_ptr (Candidate, candidate, match_candidates(level->query))
	{
		Match *match = obstacle ? &(Match){level, candidate, .refusal = obstacle}
								: match_view(level, candidate, false);

		say_of_view(arg, match);
		is_served |= match->result != NULL;
	}
	if (obstacle != NULL)
		say(arg, "no proposal", obstacle);
	else if (!is_served)
		propose(arg, level);
}

void
rewrite_explain(Query *query, Tuplestorestate *result, TupleDesc desc)
{
	Advice advice = {query, sql_rewrite(query)};

	level_visit(advice.query, advise_on_rows, advise_on_totals, &advice);
	if (advice.rows == NIL)
		say(&advice, "no proposal",
			"A query that neither aggregates nor has DISTINCT can use only a view of that very query.");
	foreach_ptr (DefElem, row, advice.rows)
	{
		Datum values[] = {CStringGetTextDatum(row->defname), CStringGetTextDatum(strVal(row->arg))};

		tuplestore_putvalues(result, desc, values, (bool[]){false, false});
	}
}
