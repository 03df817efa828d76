/*
 * statistics.c
 *    The planner's statistics for a live view's totals.
 *
 * Core has none for the columns of a UNION ALL, and would guess the size of
 * every grouping and join.  The merged rows are nearly all of it, so theirs do.
 */
#include "postgres.h"

#include "parser/parsetree.h"
#include "utils/lsyscache.h"
#include "utils/selfuncs.h"
#include "utils/syscache.h"

#include "definition/part.h"
#include "totals/statistics.h"

static get_relation_stats_hook_type next_stats_hook;

/* The first branch of a UNION ALL of two, if it reads one table named as merged rows are. */
static Query *
merged_rows_branch(const RangeTblEntry *rte)
{
	SetOperationStmt *set = rte->rtekind == RTE_SUBQUERY && rte->inh && rte->subquery
								? (SetOperationStmt *) rte->subquery->setOperations
								: NULL;
	Query *branch;
	char *name;

	if (set == NULL || !IsA(set->larg, RangeTblRef) || strcmp(rte->eref->aliasname, "grouped") != 0)
		return NULL;
	branch = rt_fetch(((RangeTblRef *) set->larg)->rtindex, rte->subquery->rtable)->subquery;
	if (branch == NULL || list_length(branch->rtable) != 1)
		return NULL;
	name = get_rel_name(linitial_node(RangeTblEntry, branch->rtable)->relid);
	return name != NULL && part_is_name(name) ? branch : NULL;
}

static bool
find_statistics(PlannerInfo *root, RangeTblEntry *rte, AttrNumber attnum, VariableStatData *data)
{
	Query *branch = merged_rows_branch(rte);
	TargetEntry *column = branch ? get_tle_by_resno(branch->targetList, attnum) : NULL;

	if (column == NULL || !IsA(column->expr, Var) || ((Var *) column->expr)->varlevelsup > 0)
		return next_stats_hook != NULL && next_stats_hook(root, rte, attnum, data);

	/* acl_ok stays false, so only leakproof functions are shown the values. */
	data->statsTuple = SearchSysCache3(
		STATRELATTINH, ObjectIdGetDatum(linitial_node(RangeTblEntry, branch->rtable)->relid),
		Int16GetDatum(((Var *) column->expr)->varattno), BoolGetDatum(false));
	data->freefunc = ReleaseSysCache;
	return true;
}

void
statistics_init(void)
{
	next_stats_hook = get_relation_stats_hook;
	get_relation_stats_hook = find_statistics;
}
