/*
 * split.c
 *    Splitting a live view's query into what writers compute and what readers do.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"
#include "parser/parse_clause.h"
#include "parser/parse_oper.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "split/helper.h"
#include "split/splitter.h"
#include "split/stability.h"
#include "split/template.h"

/* For rewriting what is computed after grouping. */
typedef struct Grouped
{
	Splitter *splitter;
	List *exprs;		/* of GROUP BY */
	List *replacements; /* the same, on the totals */
	List *loose_keys;	/* Vars: read by a subquery, or dependent on a grouped primary key */
} Grouped;

void
split_refuse(const char *construct, const char *detail, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("a live view cannot use %s", construct), detail ? errdetail("%s", detail) : 0,
			errhint("%s", hint));
}

static bool
locks_rows(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Query))
		return ((Query *) node)->rowMarks != NIL ||
			   query_tree_walker((Query *) node, locks_rows, context, 0);
	return expression_tree_walker(node, locks_rows, context);
}

static void
refuse_unstable(Query *query)
{
	const char *culprit;

	if (stability_of((Node *) query, &culprit) == STABILITY_NONE)
		split_refuse(
			culprit, "Its result can change while the rows stay the same.",
			"Apply it when you read the view; a ttl removes old groups, and a function of your own must be IMMUTABLE.  " HINT_REFRESHABLE);
	if (locks_rows((Node *) query, NULL))
		split_refuse("FOR UPDATE or FOR SHARE", NULL, "Leave the clause out.");
}

SortGroupClause *
split_group_by(TargetEntry *entry, List *tlist)
{
	SortGroupClause *clause = makeNode(SortGroupClause);

	clause->tleSortGroupRef = assignSortGroupRef(entry, tlist);
	get_sort_group_operators(exprType((Node *) entry->expr), false, true, false, &clause->sortop,
							 &clause->eqop, NULL, &clause->hashable);
	return clause;
}

List *
split_conjuncts(Node *condition)
{
	List *conjuncts = NIL;

	if (!is_andclause(condition))
		return condition ? list_make1(condition) : NIL;
	foreach_ptr (Node, arg, ((BoolExpr *) condition)->args)
		conjuncts = list_concat(conjuncts, split_conjuncts(arg));
	return conjuncts;
}

/* Takes the conditions on the driving table alone out of WHERE and inner joins. */
static List *
take_conditions(Splitter *splitter, Node *from)
{
	List *block;
	List *final = NIL;
	Node **quals;

	if (IsA(from, RangeTblRef))
		return NIL;
	if (IsA(from, FromExpr))
	{
		block = take_conditions(splitter, linitial(((FromExpr *) from)->fromlist));
		quals = &((FromExpr *) from)->quals;
	}
	else
	{
		block = take_conditions(splitter, castNode(JoinExpr, from)->larg);
		if (((JoinExpr *) from)->jointype != JOIN_INNER)
			return block;
		quals = &((JoinExpr *) from)->quals;
	}

	foreach_ptr (Node, condition, split_conjuncts(*quals))
		if (lift_is_storable(splitter, condition))
			block = lappend(block, lift_to_block(splitter, condition));
		else
			final = lappend(final, condition);
	*quals = sql_conjunction(final);
	return block;
}

/* A column, or a subquery, that is used after grouping. */
static Node *
lift_loose(Grouped *grouped, Node *node)
{
	Split *split = grouped->splitter->split;

	node = lift_grouped(grouped->splitter, node, split->level->groupingSets ? NIL : grouped->exprs);
	foreach_node (Var, var, pull_vars_of_level(node, IsA(node, Query) ? 1 : 0))
	{
		Var *key = copyObject(var);

		key->varlevelsup = 0;
		if ((int) key->varno == split->totals)
			grouped->loose_keys = list_append_unique(grouped->loose_keys, key);
	}
	return node;
}

/* They have one value in each group, but the totals have no primary key to show it. */
static void
group_by_loose_keys(const Grouped *grouped, Query *level)
{
	foreach_ptr (Expr, expr, list_difference(grouped->loose_keys, grouped->replacements))
	{
		TargetEntry *entry = makeTargetEntry(expr, list_length(level->targetList) + 1, NULL, true);

		if (level->groupingSets != NIL)
			split_refuse(GROUPING_SETS " with an ungrouped column, or a computed key in a subquery",
						 NULL, HINT_GROUP_IN_SUBQUERY);
		level->targetList = lappend(level->targetList, entry);
		level->groupClause = lappend(level->groupClause, split_group_by(entry, level->targetList));
	}
}

static Node *
rewrite_grouped(Node *node, void *context)
{
	Grouped *grouped = context;
	ListCell *expr;
	ListCell *replacement;

	if (node == NULL)
		return NULL;
	forboth (expr, grouped->exprs, replacement, grouped->replacements)
		if (equal(lfirst(expr), node))
			return copyObject(lfirst(replacement));
	if (IsA(node, Aggref))
		return measure_aggregate(grouped->splitter, (Aggref *) node);
	if (IsA(node, Query) || IsA(node, Var))
		return lift_loose(grouped, node);
	grouped->splitter->split->regroups |= IsA(node, GroupingFunc);
	return expression_tree_mutator(node, rewrite_grouped, context);
}

static void
rewrite_from(Splitter *splitter, Query *level)
{
	level->jointree = (FromExpr *) lift(splitter, (Node *) level->jointree);
	foreach_ptr (RangeTblEntry, rte, level->rtable)
	{
		if (!rte->lateral)
			continue;
		rte->subquery = (Query *) lift(splitter, (Node *) rte->subquery);
		rte->functions = (List *) lift(splitter, (Node *) rte->functions);
		rte->tablefunc = (TableFunc *) lift(splitter, (Node *) rte->tablefunc);
		rte->values_lists = (List *) lift(splitter, (Node *) rte->values_lists);
	}
}

/* Is there a step such as coalesce() above an aggregate, which makes a number of an unknown one? */
static bool
may_hide_null(Node *node, void *context)
{
	if (node == NULL || IsA(node, Aggref) || IsA(node, Query) || !contain_aggs_of_level(node, 0))
		return false;
	if (IsA(node, FuncExpr) ? !func_strict(((FuncExpr *) node)->funcid)
		: IsA(node, OpExpr)
			? !op_strict(((OpExpr *) node)->opno)
			: !IsA(node, List) && !IsA(node, RelabelType) && !IsA(node, CoerceViaIO))
		return true;
	return expression_tree_walker(node, may_hide_null, context);
}

static void
rewrite_targets(Grouped *grouped, Query *level)
{
	level->targetList = copyObject(level->targetList);
	foreach_ptr (TargetEntry, entry, level->targetList)
	{
		Node *before = (Node *) entry->expr;
		Node *after = rewrite_grouped(before, grouped);

		if (may_hide_null(before, NULL) && !expression_returns_set(before))
			after = template_cast(measure_unless_unknown(grouped->splitter, after, NULL),
								  exprType(before), exprTypmod(before));
		entry->expr = (Expr *) after;
	}
}

/*
 * Where a NULL would decide which groups are shown, or go into another's value, a read
 * must fail.
 */
static void
require_deciding_measures(Splitter *splitter, Query *level)
{
	bool ranks =
		level->hasWindowFuncs || level->limitCount || level->limitOffset || level->hasDistinctOn;
	List *deciding = list_make1(level->havingQual);
	Node *is_unknown;
	ListCell *cell;

	foreach (cell, level->targetList)
		if (splitter->split->level != splitter->split->final || contain_windowfuncs(lfirst(cell)) ||
			(ranks && lfirst_node(TargetEntry, cell)->ressortgroupref != 0))
			deciding = lappend(deciding, lfirst(cell));
	if ((is_unknown = measure_is_unknown(splitter, (Node *) deciding, NULL)) != NULL)
		level->havingQual =
			template_expand("CASE WHEN matview_ch.check_known($1) THEN $2 END",
							list_make2(is_unknown, level->havingQual ? level->havingQual
																	 : makeBoolConst(true, false)),
							NULL);
}

static void
rewrite_aggregating(Splitter *splitter, Query *level)
{
	Split *split = splitter->split;
	Grouped grouped = {splitter, get_sortgrouplist_exprs(level->groupClause, level->targetList)};
	Bitmapset *group_keys = NULL;

	foreach_ptr (Node, expr, grouped.exprs)
	{
		bool storable = lift_is_storable(splitter, expr);
		Node *replacement = (storable ? lift_group_key : lift)(splitter, expr);

		/* It could not be told from the same constant elsewhere, which never turns NULL. */
		if (level->groupingSets != NIL && IsA(expr, Const))
			split_refuse(GROUPING_SETS " with a constant as a key", NULL,
						 "Leave the constant out of GROUP BY.");
		grouped.replacements = lappend(grouped.replacements, replacement);
		pull_varattnos(replacement, split->totals, &group_keys);
		split->regroups |= !storable;
	}
	rewrite_from(splitter, level);
	rewrite_targets(&grouped, level);
	level->havingQual = rewrite_grouped(level->havingQual, &grouped);
	require_deciding_measures(splitter, level);
	pull_varattnos((Node *) grouped.loose_keys, split->totals, &group_keys);

	/* With no GROUP BY there is one row, even when there are no totals. */
	split->regroups |= grouped.exprs == NIL || level->groupingSets != NIL ||
					   list_length(level->rtable) > 1 ||
					   list_length(splitter->keys) > bms_num_members(group_keys);
	if (split->regroups)
	{
		group_by_loose_keys(&grouped, level);
		return;
	}
	level->jointree->quals = make_and_qual(level->jointree->quals, level->havingQual);
	level->havingQual = NULL;
	level->groupClause = NIL;
	level->hasAggs = false;
}

static void
rewrite_plain(Splitter *splitter, Query *level)
{
	if (splitter->upstream != NIL)
		split_refuse("another live view except to roll it up", NULL, "Use an ordinary view on it.");
	level->targetList = (List *) lift(splitter, (Node *) level->targetList);
	rewrite_from(splitter, level);
	splitter->split->copies = level->distinctClause == NIL || level->hasWindowFuncs;
}

void
split_rewrite(Splitter *splitter, Query *level)
{
	(split_aggregates(level) ? rewrite_aggregating : rewrite_plain)(splitter, level);
}

void
split_make_block(Splitter *splitter, Node *filter)
{
	Query *block = makeNode(Query);
	RangeTblRef *from = makeNode(RangeTblRef);

	from->rtindex = 1;
	block->commandType = CMD_SELECT;
	block->hasAggs = true;
	block->rtable = list_make1(copyObject(splitter->driver));
	block->jointree = makeFromExpr(list_make1(from), filter);
	splitter->split->columns = list_concat_copy(splitter->keys, splitter->measures);
	foreach_ptr (StoredColumn, column, splitter->split->columns)
	{
		TargetEntry *entry =
			makeTargetEntry((Expr *) column->expr, foreach_current_index(column) + 1,
							stored_column_name(column), false);

		block->targetList = lappend(block->targetList, entry);
		if (column->kind == STORED_KEY)
			block->groupClause =
				lappend(block->groupClause, split_group_by(entry, block->targetList));
	}
	splitter->split->block = block;
}

void
split_level(Splitter *splitter)
{
	Query *level = splitter->split->level;
	Node *filter = sql_conjunction(take_conditions(splitter, (Node *) level->jointree));

	lift_require_keys(splitter, filter);
	measure_rows(splitter);

	/* A trial finds all the keys, and so where the measures are and whether to regroup. */
	split_rewrite(splitter, copyObject(level));
	split_rewrite(splitter, level);
	split_make_block(splitter, filter);
}

Split *
split_query(const Definition *def, Query *query)
{
	Split *split = palloc0(sizeof(Split));
	Splitter splitter = {def, split};

	refuse_unstable(query);
	split->final = copyObject(query);
	split->regroups = def->kind == KIND_SHARDED; /* each shard has its own total of a group */
	driver_find(&splitter);
	split_level(&splitter);
	return split;
}

char *
split_final_sql(const Definition *def, Split *split, const char *totals)
{
	Query *reader;

	if (split->copies)
		totals =
			psprintf("SELECT once.* FROM (%s) AS once, matview_ch.copies(1, once.rows)", totals);
	reader = sql_parse_select(psprintf("SELECT FROM (%s) AS totals", totals));
	*rt_fetch(split->totals, split->level->rtable) = *linitial_node(RangeTblEntry, reader->rtable);
	driver_rebuild_joins(split->level);
	return sql_query_text(helper_pin(def, split->final));
}
