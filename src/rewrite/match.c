/*
 * match.c
 *    Answering one level of a query from one view's totals.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "rewrite/match.h"
#include "split/template.h"

/* How many ways are tried of pairing the tables of a self-join. */
#define MAX_PAIRINGS 64

void
match_refuse(Match *match, const char *refusal, Node *culprit)
{
	if (match->refusal != NULL)
		return;
	match->refusal = refusal;
	match->culprit = culprit;
}

/* Without the privileges, even planning could show the totals' statistics to a reader's code. */
const char *
match_level_obstacle(const Level *level)
{
	/* An item may not come before an outer join whose columns it reads. */
	foreach_ptr (RangeTblRef, ref, level->outer_joins ? level->items : NIL)
		if (!IsA(ref, RangeTblRef) || rt_fetch(ref->rtindex, level->query->rtable)->lateral)
			return "The query has an outer join beside a LATERAL or FULL one.";
	if (!compat_check_permissions(level->query, false) ||
		object_aclcheck(NamespaceRelationId, get_namespace_oid(EXTENSION_SCHEMA, false),
						GetUserId(), ACL_USAGE) != ACLCHECK_OK)
		return "The current user lacks a privilege.";
	if (contain_volatile_functions(
			(Node *) list_make3(level->query, level->conditions, level->outer_joins)))
		return "The query calls a volatile function.";

	/* Reading totals conflicts with every writer, and reading through an index may not. */
	if (IsolationIsSerializable() && (level->conditions != NIL || level->outer_joins != NIL))
		return "Under SERIALIZABLE, only a query without conditions uses a view.";
	return NULL;
}

const char *
match_table_obstacle(const Level *level, int index)
{
	RangeTblEntry *rte = rt_fetch(index, level->query->rtable);

	if (rte->securityQuals != NIL)
		return "Row-level security applies to the current user.";
	if (!rte->inh || rte->tablesample != NULL)
		return "The query has ONLY or TABLESAMPLE.";
	return NULL;
}

List *
match_candidates(const Query *query)
{
	List *views = NIL;
	List *seen = NIL;

	foreach_ptr (RangeTblEntry, rte, query->rtable)
	{
		foreach_ptr (Candidate, candidate,
					 rte->rtekind == RTE_RELATION ? candidates_of(rte->relid) : NIL)
			if (!list_member_oid(seen, candidate->def->relid))
			{
				seen = lappend_oid(seen, candidate->def->relid);
				views = lappend(views, candidate);
			}
	}
	list_sort(views, candidate_compare_sizes);
	return views;
}

/* Does it read the view's tables, and no other relation of the level? */
static bool
is_local(const Match *match, Node *condition)
{
	List *columns = pull_vars_of_level(condition, 0);

	foreach_node (Var, column, columns)
		if (!list_member_int(match->tables, column->varno))
			return false;
	return columns != NIL;
}

static void
add_range(Match *match, Range *range)
{
	Node *outside = grain_compare(range->key->grain->column, range->strategy, range->moved);

	match->on_totals = lappend(match->on_totals, range->on_totals);
	if (range->strategy > BTEqualStrategyNumber)
		match->floors = lappend(match->floors, range);
	if (range->ragged == NULL)
		return;

	/* With both of its ends in one place, an edge can be found by an index. */
	match->edges =
		lappend(match->edges, make_andclause(list_make2(range->on_tables, negate_clause(outside))));
	match->ragged = lappend(match->ragged, range->ragged);
	match->regroups = true;
}

/* Sees to those on the view's tables alone, and returns the others. */
static List *
take_conditions(Match *match)
{
	List *given = (List *) level_renumber((Node *) match->view->conditions, NIL, match->tables);
	List *local = NIL;
	List *on_keys = NIL;
	List *others = NIL;

	foreach_ptr (Node, condition, match->level->conditions)
		if (is_local(match, condition))
			local = lappend(local, condition);
		else
			others = lappend(others, condition);

	if (!candidate_agrees(match->view, match->view->stability))
		match_refuse(match, "Its conditions depend on settings that differ from the session's.",
					 NULL);
	if (!predicate_implied_by(given, list_concat(candidate_equalities(local), local), false))
		match_refuse(match, "The query may want rows that its conditions leave out.", NULL);
	given = list_concat(given, candidate_equalities(given));

	foreach_ptr (Node, condition, match->refusal ? NIL : local)
	{
		bool is_given = !checkExprHasSubLink(condition) &&
						predicate_implied_by(list_make1(condition), given, false);
		Range *range = is_given ? NULL : range_of(match, condition);

		if (range != NULL)
			add_range(match, range);
		else if (checkExprHasSubLink(condition))
		{
			others = lappend(others, condition);
			continue;
		}
		else if (!is_given)
			on_keys = lappend(on_keys, condition);
		match->on_tables = lappend(match->on_tables, range ? range->on_tables : condition);
	}
	foreach_ptr (Node, key, on_keys)
		match->on_totals = lappend(match->on_totals, keys_map_to_totals(match, key));
	return others;
}

/* The key's column, if a condition on the totals allows it only one value. */
static Node *
pinned_by(Node *condition)
{
	OpExpr *test = (OpExpr *) condition;
	ListCell *cell;

	foreach (cell, is_opclause(condition) ? test->args : NIL)
	{
		Node *key = IsA(lfirst(cell), RelabelType) ? (Node *) lfirst_node(RelabelType, cell)->arg
												   : lfirst(cell);
		Oid family = lookup_type_cache(exprType(key), TYPECACHE_BTREE_OPFAMILY)->btree_opf;

		if (equal(pull_vars_of_level(condition, 0), list_make1(key)) &&
			test->inputcollid == exprCollation(key) &&
			get_op_opfamily_strategy(test->opno, family) == BTEqualStrategyNumber &&
			op_volatile(test->opno) == PROVOLATILE_IMMUTABLE)
			return key;
	}
	return NULL;
}

static bool
joins_more(const Match *match)
{
	return list_length(match->level->items) + 2 * list_length(match->level->outer_joins) >
		   list_length(match->tables);
}

/* Is each group of the result one of the view's? */
static bool
has_same_groups(const Match *match, List *groups)
{
	const Level *level = match->level;
	Bitmapset *keys = NULL;

	if (groups == NIL || level->query->groupingSets != NIL || level->query->hasTargetSRFs ||
		joins_more(match))
		return false;
	foreach_ptr (Node, group, groups)
	{
		Offer *key = keys_find(match, group);

		pull_varattnos(key ? key->value : NULL, 1, &keys);
	}
	foreach_ptr (Node, total, match->on_totals)
		pull_varattnos(pinned_by(total), 1, &keys);
	return bms_num_members(keys) == match->view->nkeys;
}

static Node *
map_lateral_part(Node *node, void *match)
{
	return keys_map(match, node, false);
}

static List *
map_range_table(Match *match)
{
	List *rtable = NIL;
	ListCell *cell;

	foreach (cell, match->level->query->rtable)
	{
		RangeTblEntry *rte =
			memcpy(palloc(sizeof(RangeTblEntry)), lfirst(cell), sizeof(RangeTblEntry));

		/* The planner would look for the outer joins that the view has made. */
		if (list_member_int(match->tables, foreach_current_index(cell) + 1))
			rte->jointype = JOIN_INNER;
		if (rte->lateral)
			rte = linitial(range_table_mutator(list_make1(rte), map_lateral_part, match, 0));
		rtable = lappend(rtable, rte);
	}
	return rtable;
}

static FromExpr *
join_with_totals(Match *match, List *conditions)
{
	const Level *level = match->level;
	List *items = list_make1(level_make_reference(list_length(level->query->rtable) + 1));
	List *joins = NIL;
	Node *quals;
	ListCell *cell;

	foreach (cell, level->items)
		if (!IsA(lfirst(cell), RangeTblRef))
			items = lappend(items, keys_map(match, lfirst(cell), false));
		else if (!list_member_int(match->tables, lfirst_node(RangeTblRef, cell)->rtindex))
			items = lappend(items, lfirst(cell));
	foreach (cell, level->outer_joins)
		if (!list_member_int(match->tables, lfirst_node(JoinExpr, cell)->rtindex))
			joins = lappend(joins, keys_map(match, lfirst(cell), false));
	quals = conditions ? keys_map(match, (Node *) make_ands_explicit(conditions), false) : NULL;
	return match->refusal ? NULL : makeFromExpr(level_join(items, joins), quals);
}

static List *
map_groups(Match *match, List *groups)
{
	List *mapped = NIL;

	foreach_ptr (Node, group, groups)
		mapped = lappend(mapped, keys_map(match, group, true));
	return mapped;
}

static void
add_probes(Match *match)
{
	List *conditions = NIL;
	ListCell *cell;

	foreach_ptr (Node, total, match->on_totals)
		if (level_is_self_contained(total))
			conditions = lappend(conditions, total);
	foreach (cell, match->eras)
		match->probes = lappend(
			match->probes, keys_select(match, NIL, lcons(lfirst(cell), list_copy(conditions))));

	/*
	 * The query may not want the group that fails.  Slices are all recomputed before the first row.
	 */
	if (match->fallible != NIL || match->view->has_hazards)
		match->trial = keys_select(match, match->fallible, conditions);
	if (match->view->has_hazards)
		level_limit_to_one(match->trial);
	if (match->excesses != NIL)
	{
		Query *probe = keys_select(match, NIL, conditions);

		probe->hasAggs = true;
		probe->havingQual = (Node *) make_orclause(match->excesses);
		match->probes = lappend(match->probes, probe);
	}
}

/* The tables keep their entries, so that they are locked and their privileges checked as before. */
static void
rewrite(Match *match)
{
	const Query *original = match->level->query;
	Query *query = memcpy(palloc(sizeof(Query)), original, sizeof(Query));
	List *others = take_conditions(match);
	List *groups = level_group_exprs(query);
	List **set_keys;
	List *mapped;
	bool regroups;

	if (match->refusal != NULL)
		return;

	/* Neither HAVING nor an outer query's condition may see a group that WHERE leaves out. */
	match->regroups |= !has_same_groups(match, groups) ||
					   (others != NIL && (query->havingQual || match->level->is_nested));
	regroups = match->regroups;

	query->jointree = join_with_totals(match, others);
	query->rtable = map_range_table(match);
	if ((set_keys = compat_group_exprs(query)) != NULL)
	{
		*set_keys = map_groups(match, *set_keys);
		groups = NIL;
	}
	mapped = map_groups(match, groups);
	query->targetList =
		(List *) keys_map_grouped(match, (Node *) query->targetList, groups, mapped);
	query->havingQual = keys_map_grouped(match, query->havingQual, groups, mapped);
	if (match->refusal != NULL || match->regroups != regroups)
		return;

	level_add_subquery(query, keys_subquery(match), match->view->def->name);
	if (!regroups)
	{
		llast_node(RangeTblEntry, query->rtable)->security_barrier =
			match->on_totals != NIL &&
			(match->level->is_nested || contain_leaked_vars(query->havingQual));
		query->jointree->quals = make_and_qual(query->jointree->quals, query->havingQual);
		query->havingQual = NULL;
		query->groupClause = NIL;
		query->hasAggs = false;
		if (!split_aggregates(original))
			query->distinctClause = NIL;
	}
	add_probes(match);
	match->result = query;
}

static List *
keys_on(const Candidate *view, List *tables)
{
	List *keys = NIL;
	ListCell *cell;

	foreach (cell, view->keys)
	{
		Offer *key = memcpy(palloc(sizeof(Offer)), lfirst(cell), sizeof(Offer));

		key->meaning = level_renumber(key->meaning, NIL, tables);
		if (key->grain != NULL)
		{
			key->grain = memcpy(palloc(sizeof(Grain)), key->grain, sizeof(Grain));
			key->grain->column = level_renumber(key->grain->column, NIL, tables);
		}
		keys = lappend(keys, key);
	}
	return keys;
}

/* Appends the numbers of the level's outer joins that are the view's.  NIL if one differs. */
static List *
pair_joins(const Level *level, const Candidate *view, List *tables)
{
	List *numbers = list_copy(tables);
	List *wanted = NIL;
	ListCell *table;
	ListCell *cell;
	ListCell *given;

	for_each_from (table, tables, list_length(tables) - list_length(view->joins))
		foreach_node (JoinExpr, join, level->outer_joins)
			if (level_table_of(level, join->rarg) == lfirst_int(table))
			{
				numbers = lappend_int(numbers, join->rtindex);
				wanted = lappend(wanted, make_ands_implicit((Expr *) join->quals));
			}
	forboth (cell, wanted, given, (List *) level_renumber((Node *) view->joins, NIL, numbers))
		if (!predicate_implied_by(lfirst(cell), lfirst(given), false) ||
			!predicate_implied_by(lfirst(given), lfirst(cell), false))
			return NIL;
	return numbers;
}

static void
try_pairing(Match *match, List *tables)
{
	List *numbers = pair_joins(match->level, match->view, tables);
	Match start = {match->level, match->view, match->is_large, numbers,
				   keys_on(match->view, numbers)};

	*match = start;
	if (numbers == NIL)
		match_refuse(match, "One of its outer joins has other conditions.", NULL);
	else
		rewrite(match);

	/* An aggregate has turned out to need regrouping, which those before it did not know. */
	if (match->refusal == NULL && match->result == NULL)
	{
		*match = start;
		match->regroups = true;
		rewrite(match);
	}
}

/* Gives the view's next table each of the level's in turn.  `match` keeps the last try. */
static void
pair_tables(Match *match, List *tables, int *tries)
{
	const Level *level = match->level;
	const Candidate *view = match->view;
	int left = list_length(view->tables) - list_length(tables);
	List *choices = left > list_length(view->joins) ? level_tables(level) : NIL;

	if (left == 0)
		try_pairing(match, tables);
	foreach_node (JoinExpr, join,
				  left > 0 && left <= list_length(view->joins) ? level->outer_joins : NIL)
		if (level_table_of(level, join->rarg) > 0)
			choices = lappend_int(choices, level_table_of(level, join->rarg));
	foreach_int (index, list_difference_int(choices, tables))
	{
		if (match->result != NULL || *tries >= MAX_PAIRINGS ||
			rt_fetch(index, level->query->rtable)->relid !=
				list_nth_oid(view->tables, list_length(tables)))
			continue;
		if (match_table_obstacle(level, index) != NULL)
			match_refuse(match, match_table_obstacle(level, index), NULL);
		else
			pair_tables(match, lappend_int(list_copy(tables), index), tries);
	}
	++*tries;
}

Match *
match_view(const Level *level, const Candidate *view, bool is_large)
{
	Match *match = palloc(sizeof(Match));
	int tries = 0;

	*match = (Match){level, view, is_large, .refusal = view->refusal};
	if (match->refusal == NULL)
		pair_tables(match, NIL, &tries);
	if (match->result == NULL)
		match_refuse(match, "The query lacks one of its tables, or joins it in another way.", NULL);
	return match;
}
