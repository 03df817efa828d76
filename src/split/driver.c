/*
 * driver.c
 *    Finding the table that drives a live view.
 *
 * It is the leftmost, looking through subqueries, WITH queries and our own
 * views.  A subquery that only selects and filters is merged into the level
 * above it.  Any other becomes the level to split, and what is around it is
 * left to the final step.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "definition/expression.h"
#include "split/helper.h"
#include "split/published.h"
#include "split/splitter.h"

typedef struct CteSearch
{
	const char *name;
	Index depth;
} CteSearch;

static int
leftmost(Node *node)
{
	JoinExpr *join;

	if (IsA(node, RangeTblRef))
		return ((RangeTblRef *) node)->rtindex;
	join = castNode(JoinExpr, node);
	if (join->jointype != JOIN_INNER && join->jointype != JOIN_LEFT)
		split_refuse(join->jointype == JOIN_FULL ? "FULL JOIN" : "RIGHT JOIN",
					 "The leftmost table drives a live view, through inner and left joins.",
					 "Put the table to aggregate first.  " HINT_REFRESHABLE);
	return leftmost(join->larg);
}

static Node *
read_directly(Node *node, void *context)
{
	if (node == NULL)
		return NULL;
	if (IsA(node, Query))
		return (Node *) query_tree_mutator((Query *) node, read_directly, context, 0);
	node = expression_tree_mutator(node, read_directly, context);
	if (IsA(node, Var))
	{
		((Var *) node)->varnosyn = ((Var *) node)->varno;
		((Var *) node)->varattnosyn = ((Var *) node)->varattno;
	}
	return node;
}

/* A join's whole row would lose the names of its fields when it is written out. */
static Node *
flatten(Query *level, Node *node)
{
	foreach_node (Var, var, pull_vars_of_level((Node *) list_make1(node), 0))
		if (var->varattno == InvalidAttrNumber &&
			rt_fetch(var->varno, level->rtable)->rtekind == RTE_JOIN)
			split_refuse("a whole row of a join", NULL, "Name the columns.");
	return read_directly(flatten_join_alias_vars(NULL, level, node), NULL);
}

void
driver_flatten_joins(Query *level)
{
	compat_flatten_group_exprs(level);
	level->targetList = (List *) flatten(level, (Node *) level->targetList);
	level->jointree = (FromExpr *) flatten(level, (Node *) level->jointree);
	level->havingQual = flatten(level, level->havingQual);
	foreach_ptr (RangeTblEntry, rte, level->rtable)
	{
		if (!rte->lateral)
			continue;
		rte->subquery = (Query *) flatten(level, (Node *) rte->subquery);
		rte->functions = (List *) flatten(level, (Node *) rte->functions);
		rte->tablefunc = (TableFunc *) flatten(level, (Node *) rte->tablefunc);
		rte->values_lists = (List *) flatten(level, (Node *) rte->values_lists);
	}
}

static int
rebuild_join(Query *level, Node *node)
{
	JoinExpr *join = (JoinExpr *) node;
	RangeTblEntry *rte;

	if (IsA(node, RangeTblRef))
		return ((RangeTblRef *) node)->rtindex;

	rte = rt_fetch(join->rtindex, level->rtable);
	rte->alias = join->alias = NULL;
	rte->join_using_alias = join->join_using_alias = NULL;
	rte->eref = makeAlias("unnamed_join", NIL);
	rte->joinmergedcols = 0;
	rte->joinaliasvars = rte->joinleftcols = rte->joinrightcols = NIL;
	join->isNatural = false;
	join->usingClause = NIL;

	for (int side = 0; side < 2; side++)
	{
		int input = rebuild_join(level, side == 0 ? join->larg : join->rarg);
		List **positions = side == 0 ? &rte->joinleftcols : &rte->joinrightcols;
		List *names;
		List *vars;
		ListCell *name;
		ListCell *var;

		compat_expand_rte(rt_fetch(input, level->rtable), input, &names, &vars);
		forboth (name, names, var, vars)
		{
			if (strVal(lfirst(name))[0] == '\0')
				continue;
			rte->eref->colnames = lappend(rte->eref->colnames, lfirst(name));
			rte->joinaliasvars = lappend(rte->joinaliasvars, lfirst(var));
			*positions = lappend_int(*positions, list_cell_number(names, name) + 1);
		}
	}
	return join->rtindex;
}

void
driver_rebuild_joins(Query *level)
{
	foreach_ptr (Node, item, level->jointree->fromlist)
		rebuild_join(level, item);
}

static bool
only_selects(const Query *query)
{
	return list_length(query->rtable) == 1 && list_length(query->jointree->fromlist) == 1 &&
		   !split_aggregates(query) && !query->hasSubLinks && !query->hasWindowFuncs &&
		   !query->hasTargetSRFs && query->cteList == NIL && query->distinctClause == NIL &&
		   query->limitCount == NULL && query->limitOffset == NULL;
}

static Node *
substitute_column(Var *var, replace_rte_variables_context *context)
{
	Node *expr;

	if (var->varattno <= 0)
		split_refuse("a whole row of its driving table", NULL, "Name the columns.");
	expr = (Node *) copyObject(get_tle_by_resno(context->callback_arg, var->varattno)->expr);
	IncrementVarSublevelsUp(expr, var->varlevelsup, 0);
	return expr;
}

static bool
contains(Node *node, void *part)
{
	return node != NULL && (equal(node, part) || expression_tree_walker(node, contains, part));
}

/* Grouping sets tell their keys apart by their form, so it matters which holds another. */
static int
count_nested_keys(Query *level)
{
	List *keys = get_sortgrouplist_exprs(level->groupClause, level->targetList);
	int count = 0;
	ListCell *part;

	foreach_ptr (Node, whole, level->groupingSets ? keys : NIL)
		foreach (part, keys)
			count += contains(whole, lfirst(part));
	return count;
}

/* Replaces a range table entry by the one entry of `inner`, which says what its columns are. */
static void
pull_up(Query *level, int index, Query *inner)
{
	int nested_keys = count_nested_keys(level);
	RangeTblEntry *rte;

	inner = copyObject(inner);
	IncrementVarSublevelsUp((Node *) inner, -1, 1);
	ChangeVarNodes((Node *) inner->targetList, 1, index, 0);
	ChangeVarNodes(inner->jointree->quals, 1, index, 0);

	*level = *(Query *) replace_rte_variables((Node *) level, index, 0, substitute_column,
											  inner->targetList, NULL);
	if (count_nested_keys(level) > nested_keys)
		split_refuse(GROUPING_SETS " over a subquery that computes one key from another", NULL,
					 "Compute the keys in the query that groups.");
	level->jointree->quals = make_and_qual(inner->jointree->quals, level->jointree->quals);
	rte = rt_fetch(index, level->rtable);
	*rte = *linitial_node(RangeTblEntry, inner->rtable);
}

static bool
reads_cte(Node *node, void *context)
{
	CteSearch search = *(CteSearch *) context;
	RangeTblEntry *rte = (RangeTblEntry *) node;

	if (node == NULL)
		return false;
	if (IsA(node, RangeTblEntry))
		return rte->rtekind == RTE_CTE && rte->ctelevelsup == search.depth &&
			   strcmp(rte->ctename, search.name) == 0;
	if (!IsA(node, Query))
		return expression_tree_walker(node, reads_cte, &search);
	search.depth++;
	return query_tree_walker((Query *) node, reads_cte, &search, QTW_EXAMINE_RTES_BEFORE);
}

/* `levels` is the query that has the entry, and then those around it. */
static void
inline_cte(List *levels, RangeTblEntry *rte)
{
	Query *owner = list_nth(levels, rte->ctelevelsup);
	CteSearch search = {rte->ctename, 0};
	bool may_be_shadowed = false;
	ListCell *cell;

	/* A WITH on the way in could capture the names that this one uses. */
	for (Index i = 0; i < rte->ctelevelsup; i++)
		may_be_shadowed |= list_nth_node(Query, levels, i)->cteList != NIL;

	foreach (cell, may_be_shadowed ? NIL : owner->cteList)
	{
		CommonTableExpr *cte = lfirst(cell);

		if (strcmp(cte->ctename, rte->ctename) != 0 || cte->cterecursive)
			continue;
		rte->rtekind = RTE_SUBQUERY;
		rte->subquery = copyObject(castNode(Query, cte->ctequery));
		IncrementVarSublevelsUp((Node *) rte->subquery, rte->ctelevelsup, 1);
		rte->alias = rte->eref;
		if (!query_tree_walker(owner, reads_cte, &search, QTW_EXAMINE_RTES_BEFORE))
			owner->cteList = list_delete_cell(owner->cteList, cell);
		return;
	}
	split_refuse(psprintf("WITH query \"%s\" as its driving table", rte->ctename), NULL,
				 "Write it as a subquery.  " HINT_REFRESHABLE);
}

/* The totals of a live view, if its columns are computed from them row by row. */
static void
read_upstream_totals(Splitter *splitter, const Definition *upstream, Query *published)
{
	Query *block = definition_stored_query(upstream, PART_BLOCK);
	Part part = PART_ROWS;
	Query *totals;

	if (upstream->owner != splitter->def->owner)
		split_refuse(psprintf("live view \"%s\", which has another owner", upstream->name),
					 "It would read that view's internal tables.",
					 "Give both views one owner.  " HINT_REFRESHABLE);

	/* Its shards roll up their own totals, which need no regrouping. */
	if (upstream->kind == KIND_SHARDED && block != NULL)
	{
		Definition shard = *upstream;

		shard.kind = KIND_LIVE;
		published = split_query(&shard, definition_part_query(upstream, PART_QUERY))->final;
	}
	if (block == NULL || definition_is_sliced(upstream) || !only_selects(published) ||
		published->jointree->quals != NULL ||
		!published_final_step_is(upstream, FINAL_STEP_ONE_TO_ONE))
		split_refuse(
			psprintf("live view \"%s\"", upstream->name),
			"Only a view that groups one table, with no join, HAVING, DISTINCT, window or LIMIT, can be rolled up further.",
			HINT_REFRESHABLE);

	/* A draft is only looked at, and the merged rows have the same columns. */
	if (OidIsValid(splitter->def->namespace) || upstream->kind == KIND_SHARDED)
		definition_expose_part(upstream, part = PART_TOTALS);
	totals = sql_parse_select(psprintf("SELECT FROM %s", definition_part_sql(upstream, part)));
	published->rtable = totals->rtable;
	pull_up(splitter->split->level, splitter->split->totals, published);
	splitter->upstream = stored_columns_of(block);
}

/* False if the entry is a table or the totals of a live view, where the search ends. */
static bool
look_through_relation(Splitter *splitter, RangeTblEntry *rte)
{
	Split *split = splitter->split;
	Definition *def =
		get_rel_relkind(rte->relid) == RELKIND_VIEW ? definition_find(rte->relid) : NULL;
	Query *published;

	if (rte->tablesample != NULL || !rte->inh)
		split_refuse(rte->inh ? "TABLESAMPLE" : "ONLY", NULL, HINT_REFRESHABLE);
	split->source = rte->relid;
	if (def == NULL && get_rel_relkind(rte->relid) == RELKIND_VIEW)
		split_refuse(psprintf("plain view \"%s\" as its driving table", get_rel_name(rte->relid)),
					 NULL, "Write its query out.");
	if (def == NULL)
		return false;

	published = helper_unpin(expression_unfiltered_query(def));
	split->filtered |= OidIsValid(definition_part(def, PART_ROW_FILTER));
	if (definition_is_live(def))
	{
		read_upstream_totals(splitter, def, published);
		return false;
	}
	if (def->kind != KIND_REFRESHABLE || !only_selects(published))
		split_refuse(psprintf("%s view \"%s\"", definition_kind_name(def->kind), def->name), NULL,
					 "Read its target instead.");
	pull_up(split->level, split->totals, published);
	return true;
}

static void
look_through_subquery(Split *split, Query *subquery)
{
	if (only_selects(subquery))
		pull_up(split->level, split->totals, subquery);
	else if (split_aggregates(subquery) || subquery->distinctClause ||
			 !split_aggregates(split->level) || subquery->setOperations)
		split->level = subquery;
	else if (subquery->hasTargetSRFs)
		split_refuse("aggregates over a subquery that selects a set-returning function", NULL,
					 "Call the function in the main query's FROM.  " HINT_REFRESHABLE);
	else if (subquery->hasWindowFuncs || subquery->limitCount || subquery->limitOffset)
		split_refuse(psprintf("aggregates over a subquery with %s",
							  subquery->hasWindowFuncs ? "a window function" : "LIMIT or OFFSET"),
					 "One row can change what it gives for the others.", HINT_REFRESHABLE);
	else
		split_refuse("aggregates over a subquery that does more than select from one table", NULL,
					 "Move the subquery's joins into the main query.  " HINT_REFRESHABLE);
}

void
driver_find(Splitter *splitter)
{
	Split *split = splitter->split;
	List *levels = NIL;
	bool searching = true;

	for (split->level = split->final; searching;)
	{
		Query *level = split->level;
		RangeTblEntry *rte;

		if (level->setOperations != NULL)
			split_refuse("UNION, INTERSECT or EXCEPT", NULL,
						 "Combine live views in an ordinary view.  " HINT_REFRESHABLE);
		if (level->jointree->fromlist == NIL)
			split_refuse("a query without a table", NULL, HINT_REFRESHABLE);
		if (!list_member_ptr(levels, level))
			levels = lcons(level, levels);
		driver_flatten_joins(level);
		split->totals = leftmost(linitial(level->jointree->fromlist));
		rte = rt_fetch(split->totals, level->rtable);

		if (rte->rtekind == RTE_RELATION)
			searching = look_through_relation(splitter, rte);
		else if (rte->rtekind == RTE_SUBQUERY)
			look_through_subquery(split, rte->subquery);
		else if (rte->rtekind == RTE_CTE)
			inline_cte(levels, rte);
		else
			split_refuse("a function or VALUES as its driving table",
						 "The leftmost table drives a live view.",
						 "Put the table to aggregate first.  " HINT_REFRESHABLE);
	}
	splitter->driver = rt_fetch(split->totals, split->level->rtable);
}
