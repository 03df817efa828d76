/*
 * plain.c
 *    A query without what makes no difference to its rows, so that two can be compared whole.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "rewrite/level.h"

static bool
list_entries(Node *node, void *context)
{
	List **entries = context;

	if (node != NULL && IsA(node, RangeTblRef))
		*entries = lappend_int(*entries, ((RangeTblRef *) node)->rtindex);
	if (node != NULL && IsA(node, JoinExpr))
		*entries = lappend_int(*entries, ((JoinExpr *) node)->rtindex);
	return expression_tree_walker(node, list_entries, entries);
}

static Oid
relation_of(const Level *level, const Node *item)
{
	int index = level_table_of(level, item);

	return index > 0 ? rt_fetch(index, level->query->rtable)->relid : InvalidOid;
}

/* The sort is stable, so a self-join's tables and the subqueries stay as they were written. */
static List *
sorted_items(const Level *level)
{
	List *items = NIL;

	foreach_ptr (Node, item, level->items)
	{
		int place = list_length(items);

		while (place > 0 &&
			   relation_of(level, list_nth(items, place - 1)) > relation_of(level, item))
			place--;
		items = list_insert_nth(items, place, item);
	}
	return items;
}

/* A subquery's names matter only to its whole row, which therefore gets a copy of them. */
static Node *
strip(Node *node, void *levels)
{
	Var *var = (Var *) node;

	if (node != NULL && IsA(node, Query))
	{
		Query *query = level_plain_form((Query *) node, levels, NULL);

		query->stmt_len = 0;
		foreach_ptr (TargetEntry, column, query->targetList)
		{
			column->resname = NULL;
			column->resorigtbl = column->resorigcol = 0;
		}
		return (Node *) query;
	}
	if (node != NULL && IsA(node, Var) && var->varattno == InvalidAttrNumber &&
		var->vartype == RECORDOID)
	{
		RowExpr *row = makeNode(RowExpr);

		row->args = list_make1(var);
		row->row_typeid = RECORDOID;
		row->colnames = rt_fetch(var->varno, list_nth_node(Query, levels, var->varlevelsup)->rtable)
							->eref->colnames;
		return (Node *) row;
	}
	node = expression_tree_mutator(node, strip, levels);
	if (node != NULL && IsA(node, JoinExpr))
	{
		JoinExpr *join = (JoinExpr *) node;

		*join = (JoinExpr){T_JoinExpr,		   join->jointype,		 .larg = join->larg,
						   .rarg = join->rarg, .quals = join->quals, .rtindex = join->rtindex};
	}
	return node;
}

Query *
level_plain_form(Query *query, List *outer, ParamListInfo params)
{
	List *entries = NIL;
	List *rtable = NIL;
	Level *level;

	CHECK_FOR_INTERRUPTS();
	query = copyObject(query);
	compat_flatten_group_exprs(query);
	level = level_normalize(query, outer, params);
	query = level->query;
	query->jointree = makeFromExpr(list_concat(sorted_items(level), level->outer_joins),
								   (Node *) level->conditions);
	(void) list_entries((Node *) list_make2(query->jointree->fromlist, query->setOperations),
						&entries);
	foreach_int (entry, entries)
		rtable = lappend(rtable, rt_fetch(entry, query->rtable));
	query->rtable = rtable;
	query = (Query *) level_renumber((Node *) query, entries, NIL);
	query = query_tree_mutator(query, strip, lcons(query, list_copy(outer)), 0);

	/* No view's query has a policy or a barrier here, so one that has is like none of them. */
	compat_take_permissions(query, makeNode(Query));
	foreach_ptr (RangeTblEntry, rte, query->rtable)
	{
		rte->alias = rte->eref = NULL;
		if (rte->rtekind == RTE_RELATION || rte->rtekind == RTE_SUBQUERY ||
			rte->rtekind == RTE_JOIN)
			*rte = (RangeTblEntry){T_RangeTblEntry,
								   .rtekind = rte->rtekind,
								   .relid = rte->rtekind == RTE_RELATION ? rte->relid : InvalidOid,
								   .inh = rte->inh,
								   .tablesample = rte->tablesample,
								   .subquery = rte->subquery,
								   .security_barrier = rte->security_barrier,
								   .securityQuals = rte->securityQuals};
	}
	return query;
}

static bool
copy_relations(Node *node, void *to)
{
	if (node == NULL || !IsA(node, Query))
		return expression_tree_walker(node, copy_relations, to);
	foreach_node (RangeTblEntry, entry, ((Query *) node)->rtable)
	{
		RangeTblEntry rte = *entry;

		/* From 16, privileges on a view are checked through its subquery's entry. */
		rte.subquery = rte.subquery ? level_make_select(NIL, NIL) : NULL;
		if (OidIsValid(rte.relid))
			compat_copy_entry(to, (Query *) node, &rte);
	}
	return query_tree_walker((Query *) node, copy_relations, to, QTW_IGNORE_JOINALIASES);
}

void
level_copy_relations(Query *to, Query *from)
{
	(void) copy_relations((Node *) from, to);
}
