/*
 * query.c
 *    What an incremental view's query may be, and what its creator should know.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"

#include "base/citus.h"
#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "incremental/incremental.h"

static Oid leftmost_of_node(Node *node, List *levels);
static Oid leftmost_of_query(Query *query, List *outer);

/* `levels` has the query that the entry belongs to, then those around it. */
static Oid
leftmost_of_entry(RangeTblEntry *entry, List *levels)
{
	if (entry->rtekind == RTE_RELATION)
		return entry->relid;
	if (entry->rtekind == RTE_SUBQUERY)
		return leftmost_of_query(entry->subquery, levels);
	if (entry->rtekind != RTE_CTE)
		return InvalidOid;

	levels = list_copy_tail(levels, entry->ctelevelsup);
	foreach_node (CommonTableExpr, cte, linitial_node(Query, levels)->cteList)
	{
		Query *query = (Query *) cte->ctequery;

		if (strcmp(cte->ctename, entry->ctename) != 0)
			continue;

		/* The rows of a recursive query start from its first branch. */
		if (entry->self_reference)
			return leftmost_of_node(castNode(SetOperationStmt, query->setOperations)->larg,
									lcons(query, levels));
		return leftmost_of_query(query, levels);
	}
	return InvalidOid;
}

/* The first table in a FROM list, a join or a set operation, passing over functions and VALUES. */
static Oid
leftmost_of_node(Node *node, List *levels)
{
	List *items;
	Oid relid = InvalidOid;

	check_stack_depth();
	if (IsA(node, RangeTblRef))
		return leftmost_of_entry(
			rt_fetch(castNode(RangeTblRef, node)->rtindex, linitial_node(Query, levels)->rtable),
			levels);
	if (IsA(node, JoinExpr))
		items = list_make2(((JoinExpr *) node)->larg, ((JoinExpr *) node)->rarg);
	else if (IsA(node, SetOperationStmt))
		items = list_make2(((SetOperationStmt *) node)->larg, ((SetOperationStmt *) node)->rarg);
	else
		items = castNode(FromExpr, node)->fromlist;

	foreach_ptr (Node, item, items)
		if (!OidIsValid(relid))
			relid = leftmost_of_node(item, levels);
	return relid;
}

static Oid
leftmost_of_query(Query *query, List *outer)
{
	return leftmost_of_node(query->setOperations ? query->setOperations : (Node *) query->jointree,
							lcons(query, list_copy(outer)));
}

typedef struct Walk
{
	Oid source;
	List *levels;
} Walk;

static void
refuse_on_block(const Walk *walk, const char *what)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("an incremental view cannot use %s with its source \"%s\"", what,
				   get_rel_name(walk->source)),
			errdetail("The query runs on the inserted rows, not on the table."),
			errhint("Use a refreshable view."));
}

static void
check_level(const Walk *walk, Query *query)
{
	if (query->rowMarks != NIL)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("an incremental view cannot lock rows"),
				errdetail("Writers of its source would wait for each other."),
				errhint("Leave out FOR UPDATE and FOR SHARE."));
	foreach_ptr (RangeTblEntry, entry, query->rtable)
	{
		if (entry->rtekind != RTE_RELATION || entry->relid != walk->source)
			continue;
		if (entry->tablesample != NULL)
			refuse_on_block(walk, "TABLESAMPLE");
		if (!entry->inh)
			refuse_on_block(walk, "ONLY");
	}
}

static bool
check_mentions(Node *node, Walk *walk)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var) && castNode(Var, node)->varattno < 0)
	{
		Query *level = list_nth(walk->levels, castNode(Var, node)->varlevelsup);

		if (rt_fetch(castNode(Var, node)->varno, level->rtable)->relid == walk->source)
			refuse_on_block(walk, "a system column");
	}
	if (!IsA(node, Query))
		return expression_tree_walker(node, check_mentions, walk);

	check_level(walk, (Query *) node);
	walk->levels = lcons(node, walk->levels);
	(void) query_tree_walker((Query *) node, check_mentions, walk, 0);
	walk->levels = list_delete_first(walk->levels);
	return false;
}

Oid
incremental_source(Query *query)
{
	Walk walk = {.source = leftmost_of_query(query, NIL)};
	Definition *view;

	foreach_oid (relid, sql_query_relations(sql_rewrite(query)))
		citus_refuse(relid, "read by an incremental view");
	if (!OidIsValid(walk.source))
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("an incremental view's query must have a table in FROM"),
				errdetail("Inserts into the leftmost table drive the view."),
				errhint("Use a refreshable view."));
	view = definition_find(walk.source);
	if (view != NULL && OidIsValid(view->target) && get_rel_relkind(view->relid) == RELKIND_VIEW)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("view \"%s\" cannot drive an incremental view", view->name),
				errhint("Read its target, \"%s\".", get_rel_name(view->target)));
	(void) check_mentions((Node *) query, &walk);
	return walk.source;
}

typedef struct Survey
{
	Oid source;
	List *levels;
	List *clauses;
	bool has_idle_branch;
} Survey;

static void
note_clause(Survey *survey, bool present, char *name)
{
	if (present)
		survey->clauses = list_append_unique_ptr(survey->clauses, name);
}

static void
survey_branches(Survey *survey, Node *node)
{
	SetOperationStmt *operation = (SetOperationStmt *) node;

	if (!IsA(node, SetOperationStmt))
	{
		survey->has_idle_branch |= leftmost_of_node(node, survey->levels) != survey->source;
		return;
	}
	note_clause(survey, operation->op == SETOP_UNION && !operation->all, "UNION");
	note_clause(survey, operation->op == SETOP_INTERSECT, "INTERSECT");
	note_clause(survey, operation->op == SETOP_EXCEPT, "EXCEPT");
	survey_branches(survey, operation->larg);
	if (operation->op == SETOP_UNION)
		survey_branches(survey, operation->rarg);
}

/* Looks at the query levels that the source drives. */
static bool
survey_levels(Node *node, Survey *survey)
{
	Query *query = (Query *) node;
	bool driven;

	if (node == NULL)
		return false;
	driven = survey->levels != NIL &&
			 leftmost_of_query(linitial(survey->levels), list_copy_tail(survey->levels, 1)) ==
				 survey->source;
	if (IsA(node, Aggref))
		note_clause(survey, driven && castNode(Aggref, node)->aggdistinct != NIL, "DISTINCT");
	if (!IsA(node, Query))
		return expression_tree_walker(node, survey_levels, survey);

	driven = leftmost_of_query(query, survey->levels) == survey->source;
	survey->levels = lcons(query, survey->levels);
	note_clause(survey, driven && query->havingQual != NULL, "HAVING");
	note_clause(survey, driven && query->distinctClause != NIL, "DISTINCT");
	note_clause(survey, driven && query->hasWindowFuncs, "a window function");
	note_clause(survey, driven && query->limitCount != NULL, "LIMIT");
	note_clause(survey, driven && query->limitOffset != NULL, "OFFSET");
	if (driven && query->setOperations != NULL)
		survey_branches(survey, query->setOperations);
	(void) query_tree_walker(query, survey_levels, survey, 0);
	survey->levels = list_delete_first(survey->levels);
	return false;
}

void
incremental_explain(const Definition *def, Query *query)
{
	Survey survey = {.source = def->source};
	char *source = get_rel_name(def->source);
	ListCell *cell;

	(void) survey_levels((Node *) query, &survey);
	foreach (cell, survey.clauses)
		ereport(NOTICE,
				errmsg("%s applies to each inserted block of \"%s\", not to the totals",
					   (char *) lfirst(cell), source),
				errhint("A live or refreshable view applies it to the totals."));
	if (list_length(sql_query_relations(query)) > 1)
		ereport(NOTICE, errmsg("only inserts into \"%s\" drive view \"%s\"", source, def->name),
				errdetail("Other tables are read as they are at the time of each insert."));
	if (survey.has_idle_branch)
		ereport(WARNING,
				errmsg("a branch of the UNION does not start from \"%s\", and is written anew for "
					   "each inserted block",
					   source),
				errhint("Make one view for each source.  They can share the target."));
}

static void
refuse_blending(const Definition *def, const char *detail, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
			errmsg("table \"%s\" would merge groups that view \"%s\" keeps apart",
				   get_rel_name(def->target), def->name),
			errdetail("%s", detail), errhint("%s", hint));
}

/* A grouping expression that is not selected may still show through one that is. */
static bool
shows_in_result(Query *query, Node *expr)
{
	List *shown = NIL;

	foreach_node (TargetEntry, entry, query->targetList)
		if (!entry->resjunk)
			shown = list_concat(shown,
								pull_var_clause((Node *) entry->expr,
												PVC_INCLUDE_AGGREGATES | PVC_INCLUDE_WINDOWFUNCS));
	return list_difference(pull_var_clause(expr, 0), shown) == NIL;
}

void
incremental_check_groups(const Definition *def, Query *query, const Engine *engine)
{
	if (engine == NULL || engine_traits[engine->kind].merge != MERGES_COLUMNS)
		return;
	query = copyObject(query);
	compat_flatten_group_exprs(query);

	foreach_ptr (SortGroupClause, clause, query->groupClause)
	{
		TargetEntry *entry = get_sortgroupclause_tle(clause, query->targetList);
		AttrNumber attnum = entry->resjunk ? 0 : get_attnum(def->target, entry->resname);
		const EngineColumn *column = attnum > 0 ? &engine->columns[attnum - 1] : NULL;

		if (entry->resjunk && !shows_in_result(query, (Node *) entry->expr))
			refuse_blending(def, "The query groups by something that it does not select.",
							"Select it into a key column, or leave it out of GROUP BY.");
		if (column != NULL && !column->places_row && column->expr == NULL &&
			contain_var_clause((Node *) entry->expr))
			refuse_blending(def,
							psprintf("The query groups by \"%s\", which is not in the table's key.",
									 entry->resname),
							"Add it to order_by, or say in merge_with what becomes of it.");
	}
}
