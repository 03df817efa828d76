/*
 * expand.c
 *    Writing out the views and WITH queries that a query names.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/typcache.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "slice/expand.h"
#include "split/splitter.h"
#include "split/stability.h"
#include "split/template.h"

/* WITH queries that each read the one before twice double with every step. */
#define MAX_COPIES 200

typedef struct Inlining
{
	List *ctes; /* for each query level, innermost first, all that it had */
	bool copies_shared;
	int copies;
} Inlining;

typedef struct Opening
{
	const Definition *def;
	Oid role; /* whose policies apply */
} Opening;

static bool
is_inlined(const Inlining *inlining, const CommonTableExpr *cte)
{
	return !cte->cterecursive && (inlining->copies_shared || cte->cterefcount <= 1);
}

static bool
inline_ctes(Node *node, void *context)
{
	Inlining *inlining = context;
	RangeTblEntry *rte = (RangeTblEntry *) node;
	Query *level = (Query *) node;
	bool gives_up;
	ListCell *cell;

	if (node == NULL)
		return false;
	if (IsA(node, RangeTblEntry))
	{
		Assert(inlining->ctes != NIL);
		foreach_ptr (CommonTableExpr, cte,
					 rte->rtekind == RTE_CTE ? (List *) list_nth(inlining->ctes, rte->ctelevelsup)
											 : NIL)
		{
			Query *copy;

			if (strcmp(cte->ctename, rte->ctename) != 0 || !is_inlined(inlining, cte))
				continue;
			copy = copyObject(castNode(Query, cte->ctequery));
			IncrementVarSublevelsUp((Node *) copy, rte->ctelevelsup, 1);
			rte->alias = rte->eref;
			compat_make_subquery_entry(rte, copy);
			return inlining->copies_shared && ++inlining->copies > MAX_COPIES;
		}
		return false;
	}
	if (!IsA(node, Query))
		return expression_tree_walker(node, inline_ctes, inlining);

	/* In text, a name that is moved inwards could come to mean another WITH query. */
	foreach (cell, level->cteList != NIL && !inlining->copies_shared ? inlining->ctes : NIL)
		if (lfirst(cell) != NIL)
			return true;
	inlining->ctes = lcons(list_copy(level->cteList), inlining->ctes);
	foreach (cell, level->cteList)
		if (is_inlined(inlining, lfirst(cell)))
			level->cteList = foreach_delete_current(level->cteList, cell);
	gives_up = query_tree_walker(level, inline_ctes, inlining, QTW_EXAMINE_RTES_BEFORE);
	inlining->ctes = list_delete_first(inlining->ctes);
	return gives_up;
}

static Query *
without_ctes(Query *query, bool copies_shared)
{
	Query *copy = copyObject(query);

	return inline_ctes((Node *) copy, &(Inlining){NIL, copies_shared}) ? copyObject(query) : copy;
}

Query *
expand_shared_ctes(Query *query)
{
	return without_ctes(query, true);
}

static bool
is_clock(Node *node)
{
	return IsA(node, FuncExpr) && (((FuncExpr *) node)->funcid == F_NOW ||
								   ((FuncExpr *) node)->funcid == F_STATEMENT_TIMESTAMP);
}

static bool
contains(Node *node, void *test)
{
	if (node == NULL)
		return false;
	if ((*(NodeTest *) test)(node))
		return true;
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, contains, test,
								 QTW_EXAMINE_RTES_BEFORE | QTW_IGNORE_JOINALIASES);
	return !IsA(node, RangeTblEntry) && expression_tree_walker(node, contains, test);
}

bool
expand_contains(Node *node, NodeTest test)
{
	return contains(node, &test);
}

bool
expand_reads_clock(Node *node)
{
	return expand_contains(node, is_clock);
}

static bool
is_from_rows(Node *node)
{
	return IsA(node, Var) || IsA(node, Param) || IsA(node, SubLink) || IsA(node, Aggref) ||
		   IsA(node, WindowFunc) || IsA(node, GroupingFunc) || IsA(node, CaseTestExpr);
}

bool
expand_needs_rows(Node *node)
{
	return expand_contains(node, is_from_rows);
}

/* The casts show that the others depend on TimeZone too. */
static Node *
use_one_clock(Node *node, void *context)
{
	FuncExpr *call = (FuncExpr *) node;

	if (node == NULL)
		return NULL;
	if (IsA(node, Query))
		return (Node *) query_tree_mutator((Query *) node, use_one_clock, context, 0);
	node = expression_tree_mutator(node, use_one_clock, context);
	if ((IsA(node, SQLValueFunction) && exprType(node) != NAMEOID) ||
		(IsA(node, FuncExpr) && call->funcid == F_TRANSACTION_TIMESTAMP))
		return template_cast(template_expand("now()", NIL, NULL), exprType(node), exprTypmod(node));
	if (IsA(node, FuncExpr) &&
		(call->funcid == F_AGE_TIMESTAMP || call->funcid == F_AGE_TIMESTAMPTZ))
		return template_expand(call->funcid == F_AGE_TIMESTAMP
								   ? "age(now()::date::timestamp, $1)"
								   : "age(now()::date::timestamptz, $1)",
							   ((FuncExpr *) node)->args, NULL);
	return node;
}

static Node *
stop_clock(Node *node, void *context)
{
	if (node == NULL)
		return NULL;
	if (IsA(node, Query))
		return (Node *) query_tree_mutator((Query *) node, stop_clock, context, 0);
	return is_clock(node) ? (Node *) makeNullConst(TIMESTAMPTZOID, -1, InvalidOid)
						  : expression_tree_mutator(node, stop_clock, context);
}

const char *
expand_instability(Node *queries)
{
	Node *stopped = stop_clock(use_one_clock(queries, NULL), NULL);
	const char *culprit;

	return stability_of(stopped, &culprit) == STABILITY_NONE ? culprit : NULL;
}

Query *
expand_reparse(Query *query)
{
	return sql_parse_select(sql_query_text(query));
}

static bool open_views(Node *node, void *context);

/* A live view stays, since reading it is quicker than its query, and may show history. */
static void
open_view(Opening opening, RangeTblEntry *rte)
{
	Definition *other = definition_find(rte->relid);
	Relation view = relation_open(rte->relid, AccessShareLock);
	Query *query;

	if (!RelationHasSecurityInvoker(view))
		opening.role = view->rd_rel->relowner;
	else
		opening.role = opening.def->owner;
	relation_close(view, NoLock);

	if (other != NULL && OidIsValid(definition_part(other, PART_ROW_FILTER)))
		split_refuse(psprintf("view \"%s\", which has a row_filter", other->name),
					 "Its rows depend on who reads it.",
					 "Read its tables, and give this view a row_filter.");
	if (other != NULL && other->kind == KIND_INCREMENTAL)
		split_refuse(
			psprintf("incremental view \"%s\"", other->name),
			"It cannot be read while it may have missed rows, which no change to a table tells.",
			"Read its target instead.");
	if (other != NULL && other->kind == KIND_SHARDED)
		split_refuse(psprintf("sharded view \"%s\" except to roll it up or join it", other->name),
					 "Its changes happen on other servers.", HINT_REFRESHABLE);
	if (other != NULL && other->kind == KIND_LIVE)
		return;

	query = expand_reparse(sql_view_query(rte->relid));
	(void) open_views((Node *) query, &opening);
	rte->alias = rte->eref;
	compat_make_subquery_entry(rte, query);
}

static bool
open_views(Node *node, void *context)
{
	const Opening *opening = context;
	RangeTblEntry *rte = (RangeTblEntry *) node;

	if (node == NULL)
		return false;
	if (IsA(node, Var) && ((Var *) node)->varattno < 0)
		split_refuse("a system column", "These change without a trigger firing.",
					 "Name ordinary columns.");
	if (IsA(node, FuncExpr) &&
		((FuncExpr *) node)->funcid == sql_own_function("final", 1, &(Oid){ANYELEMENTOID}))
		split_refuse("final()",
					 "Its rows change with the table's engine and columns, which fire no trigger.",
					 "Read the table, and merge its rows with GROUP BY or DISTINCT ON.");
	if (IsA(node, Query) && ((Query *) node)->rowMarks != NIL)
		split_refuse("FOR UPDATE or FOR SHARE", NULL, "Leave the clause out.");
	if (IsA(node, Query))
		return query_tree_walker((Query *) node, open_views, context,
								 QTW_EXAMINE_RTES_AFTER | QTW_IGNORE_JOINALIASES);
	if (!IsA(node, RangeTblEntry))
		return expression_tree_walker(node, open_views, context);

	check_stack_depth();
	CHECK_FOR_INTERRUPTS();
	if (rte->rtekind != RTE_RELATION)
		return false;
	if (rte->tablesample != NULL)
		split_refuse("TABLESAMPLE", NULL, HINT_REFRESHABLE);
	if (opening->role != opening->def->owner &&
		check_enable_rls(rte->relid, opening->role, true) == RLS_ENABLED)
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg(
				"view \"%s\" cannot read table \"%s\" through a view to whose owner its row-level security applies",
				opening->def->name, get_rel_name(rte->relid)),
			errhint("Read the table itself, and give the view a row_filter."));
	if (rte->relkind == RELKIND_VIEW)
		open_view(*opening, rte);
	return false;
}

/* A subquery's whole row is only a record.  Where an outer join has no row, it must stay NULL. */
static Node *
keep_row_types(Node *node, void *context)
{
	Var *var = (Var *) node;
	RowExpr *row;
	TupleDesc desc;

	if (node != NULL && IsA(node, Query))
		return (Node *) query_tree_mutator((Query *) node, keep_row_types, NULL, 0);
	if (node == NULL || !IsA(node, Var) || var->varattno != InvalidAttrNumber ||
		get_rel_relkind(get_typ_typrelid(var->vartype)) != RELKIND_VIEW)
		return expression_tree_mutator(node, keep_row_types, NULL);

	row = makeNode(RowExpr);
	row->row_typeid = var->vartype;
	row->row_format = COERCE_EXPLICIT_CAST;
	desc = lookup_rowtype_tupdesc_copy(var->vartype, -1);
	for (int i = 0; i < desc->natts; i++)
		row->args =
			lappend(row->args, makeVar(var->varno, i + 1, TupleDescAttr(desc, i)->atttypid,
									   TupleDescAttr(desc, i)->atttypmod,
									   TupleDescAttr(desc, i)->attcollation, var->varlevelsup));
	return template_expand("CASE WHEN num_nulls($1) = 0 THEN $2 END", list_make2(var, row), NULL);
}

Query *
expand_query(const Definition *def, Query *query)
{
	const char *culprit;

	query = expand_reparse(query);
	(void) open_views((Node *) query, &(Opening){def, def->owner});
	query = (Query *) keep_row_types((Node *) without_ctes(query, false), NULL);
	query = (Query *) use_one_clock((Node *) query, NULL);
	if ((culprit = expand_instability((Node *) query)) != NULL)
		split_refuse(
			culprit, "Its result can change while the rows stay the same.",
			"Apply it when you read the view; a function of your own must be IMMUTABLE.  " HINT_REFRESHABLE);
	return expand_reparse(query);
}
