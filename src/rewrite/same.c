/*
 * same.c
 *    Answering a level that is a view's own query from the view's rows.
 *
 * This takes any shape of query, as the matching of totals cannot.  The level may differ
 * by what can be done to those rows: computing from their columns, picking, and sorting.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "rewrite/match.h"
#include "slice/harmless.h"
#include "split/split.h"

typedef struct Columns
{
	Match *match;
	List *meanings; /* of the view's columns */
	List *usable;	/* those of them that may be read */
} Columns;

/* Each query numbers the expressions that it sorts and groups by in its own way. */
static Node *
with_exprs(Node *node, void *query)
{
	SortGroupClause *clause;

	if (node == NULL || !IsA(node, SortGroupClause))
		return expression_tree_mutator(node, with_exprs, query);
	clause = copyObject((SortGroupClause *) node);
	clause->tleSortGroupRef = 0;
	return (Node *) list_make2(
		get_sortgroupclause_expr((SortGroupClause *) node, ((Query *) query)->targetList), clause);
}

/* These clauses take over the places and directions of ORDER BY, which say nothing here. */
static List *
keys_of(Query *query, List *clauses)
{
	List *keys = NIL;

	foreach_node (SortGroupClause, clause, clauses)
		keys = lappend(keys, list_make2(get_sortgroupclause_expr(clause, query->targetList),
										list_make1_oid(clause->eqop)));
	return keys;
}

static bool
is_same_set(List *a, List *b)
{
	return list_difference(a, b) == NIL && list_difference(b, a) == NIL;
}

/* Its columns then decide which rows there are, or what an expression means. */
static bool
is_rigid(const Query *query)
{
	return query->groupingSets != NIL || query->hasTargetSRFs;
}

/* Grouping sets name their keys by number. */
static List *
numbered_columns(Query *query)
{
	List *columns = NIL;

	foreach_ptr (TargetEntry, column, query->targetList)
		columns = lappend(columns, list_make2(column->expr, list_make2_int(column->ressortgroupref,
																		   column->resjunk)));
	return columns;
}

static List *
frame_of(Query *query)
{
	return list_concat(
		list_make5(query->rtable, query->jointree->fromlist, query->cteList, query->setOperations,
				   query->rowMarks),
		list_make3(
			list_make3_int(split_aggregates(query), query->hasDistinctOn, query->groupDistinct),
			with_exprs((Node *) query->windowClause, query),
			is_rigid(query)
				? list_make3(numbered_columns(query), query->groupClause, query->groupingSets)
				: NIL));
}

static List *
ending_of(Query *query)
{
	return list_make4(with_exprs((Node *) query->sortClause, query), query->limitCount,
					  query->limitOffset,
					  list_make1_int(query->limitCount ? query->limitOption : 0));
}

/* Could another order or limit make other rows, or spare an error, and not only sort or cut? */
static bool
is_finished(const Query *query)
{
	return query->limitCount != NULL || query->limitOffset != NULL || query->hasDistinctOn ||
		   is_rigid(query) ||
		   harmless_may_fail(
			   (Node *) get_sortgrouplist_exprs(query->sortClause, query->targetList));
}

static bool
has_same_rows(Query *query, Query *own)
{
	return equal(frame_of(query), frame_of(own)) &&
		   is_same_set(keys_of(query, query->groupClause), keys_of(own, own->groupClause)) &&
		   is_same_set(keys_of(query, query->distinctClause), keys_of(own, own->distinctClause)) &&
		   (!is_finished(own) || equal(ending_of(query), ending_of(own)));
}

/* The conditions that those which are given do not imply. */
static List *
beyond(Node *conditions, Node *given)
{
	List *known = list_concat(candidate_equalities((List *) given), (List *) given);
	List *others = NIL;

	foreach_ptr (Node, condition, (List *) conditions)
		if (!list_member(known, condition) &&
			!predicate_implied_by(list_make1(condition), known, false))
			others = lappend(others, condition);
	return others;
}

static Node *
column_of(const Query *published, int place)
{
	return (Node *) makeVarFromTargetEntry(1, list_nth(published->targetList, place));
}

static Node *
from_columns(Node *node, void *context)
{
	Columns *columns = context;
	ListCell *cell;

	if (node == NULL || IsA(node, Const))
		return node;
	foreach (cell, list_member(columns->usable, node) ? columns->meanings : NIL)
		if (equal(lfirst(cell), node))
			return column_of(columns->match->view->published, foreach_current_index(cell));
	if (!IsA(node, Var) && !IsA(node, Aggref) && !IsA(node, WindowFunc) &&
		!IsA(node, GroupingFunc) && !IsA(node, SubLink))
		return expression_tree_mutator(node, from_columns, columns);
	match_refuse(columns->match, "The query is like its own, but needs more than its columns.",
				 NULL);
	return node;
}

/* The columns by which WHERE picks whole rows of the view, and no part of a group. */
static List *
picking_columns(const Query *own, List *meanings)
{
	List *keys = NIL;

	foreach_ptr (Node, key, level_group_exprs(own))
		if (candidate_has_identity(key))
			keys = lappend(keys, key);
	return level_groups(own) ? keys : meanings;
}

/* The same columns as the subquery's, so that the same Vars read either. */
static Query *
select_all(const Candidate *view, Query *subquery, List *conditions)
{
	List *columns = NIL;
	Query *select;

	for (int i = 0; i < count_nonjunk_tlist_entries(view->published->targetList); i++)
		columns = lappend(columns, column_of(view->published, i));
	select = level_make_select(columns, conditions);
	select->jointree->fromlist =
		list_make1(level_make_reference(level_add_subquery(select, subquery, view->def->name)));
	return select;
}

/* Sets the result, but for its entries for the tables.  It may refuse too. */
static void
read_rows(Match *match, Query *query, List *where, List *having, bool is_nested)
{
	const Candidate *view = match->view;
	List *meanings = get_tlist_exprs(view->own->targetList, false);
	Columns columns = {match, meanings, meanings};
	Query *picked = select_all(
		view, view->published,
		(List *) from_columns((Node *) where,
							  &(Columns){match, meanings, picking_columns(view->own, meanings)}));
	Query *result = select_all(view, picked, (List *) from_columns((Node *) having, &columns));
	bool ends_alike = equal(ending_of(query), ending_of(view->own));

	/* Neither HAVING nor an outer query's condition may see a row that WHERE leaves out. */
	linitial_node(RangeTblEntry, result->rtable)->security_barrier =
		where != NIL && (having != NIL || is_nested);

	result->targetList = NIL;
	foreach_ptr (TargetEntry, entry, query->targetList)
	{
		TargetEntry *column = flatCopyTargetEntry(entry);

		if (column->resjunk && (ends_alike || !get_sortgroupref_clause_noerr(
												  column->ressortgroupref, query->sortClause)))
			continue;
		column->expr = (Expr *) (is_rigid(query) ? column_of(view->published, column->resno - 1)
												 : from_columns((Node *) column->expr, &columns));
		column->resno = list_length(result->targetList) + 1;
		result->targetList = lappend(result->targetList, column);
	}
	if (!ends_alike)
	{
		result->sortClause = query->sortClause;
		result->limitCount = from_columns(query->limitCount, &(Columns){match});
		result->limitOffset = from_columns(query->limitOffset, &(Columns){match});
		result->limitOption = query->limitOption;
	}
	if (view->has_hazards)
		level_limit_to_one(match->trial = copyObject(picked));
	match->result = result;
}

/* NULL if the query, in its plain form, is another than the view's. */
static Match *
match_own_query(Query *query, const Candidate *view, bool is_nested)
{
	Query *own = view->own;
	Match *match;
	List *where;
	List *having;

	if (!has_same_rows(query, own) || beyond(own->jointree->quals, query->jointree->quals) != NIL ||
		(own->havingQual != NULL && !equal(own->havingQual, query->havingQual)))
		return NULL;
	where = beyond((Node *) query->jointree->quals, own->jointree->quals);
	having = own->havingQual ? NIL : make_ands_implicit((Expr *) query->havingQual);

	/* A further condition can come last only where nothing else follows the grouping. */
	if ((where != NIL || having != NIL) &&
		(is_finished(own) || own->windowClause != NIL || own->havingQual != NULL ||
		 (split_aggregates(own) && (own->groupClause == NIL || own->distinctClause != NIL))))
		return NULL;

	match = palloc(sizeof(Match));
	*match = (Match){.view = view};
	if (!candidate_agrees(view, view->own_stability))
		match_refuse(match, "Its query depends on settings that differ from the session's.", NULL);
	if (!derive_is_settled(query))
		match_refuse(
			match,
			"An aggregate depends on the order of its rows, or is of floats while matview_ch.rewrite_float_sums is off.",
			NULL);
	read_rows(match, query, where, having, is_nested);
	return match;
}

/* The tables keep their entries, so that they are locked and their privileges checked as before. */
List *
same_matches(Query *query, bool is_nested, ParamListInfo params)
{
	Query *tables;
	Query *plain = NULL;
	List *matches = NIL;

	if (!level_combines(query))
		return NIL;
	level_copy_relations(tables = level_make_select(NIL, NIL), query);
	foreach_ptr (Candidate, view, match_candidates(tables))
	{
		Match *match;

		if (view->own == NULL || split_aggregates(view->own) != split_aggregates(query) ||
			list_length(view->own->groupClause) != list_length(query->groupClause))
			continue;

		/* The tables of an outer WITH query would have no entries here. */
		if (plain == NULL && is_nested && !split_stands_alone(query))
			break;
		plain = plain ? plain : level_plain_form(query, NIL, params);
		if ((match = match_own_query(plain, view, is_nested)) == NULL)
			continue;
		match_refuse(match, match_level_obstacle(&(Level){tables, .conditions = list_make1(query)}),
					 NULL);
		match->result->queryId = query->queryId;
		match->result->canSetTag = query->canSetTag;
		match->result->stmt_location = query->stmt_location;
		match->result->stmt_len = query->stmt_len;
		level_copy_relations(match->result, query);
		match->result = match->refusal ? NULL : match->result;
		matches = lappend(matches, match);
	}
	return matches;
}
