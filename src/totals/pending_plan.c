/*
 * pending_plan.c
 *    Planning a scan of a live view's pending totals.
 */
#include "postgres.h"

#include "access/table.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/cost.h"
#include "optimizer/pathnode.h"
#include "optimizer/paths.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"
#include "storage/bufmgr.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/typcache.h"

#include "base/compat.h"
#include "totals/pending.h"
#include "totals/rollup.h"
#include "totals/snapshot.h"

/* What resolving a group costs, in cpu_tuple_cost: mostly the lookup of its merged row. */
#define GROUP_COST 10

/* Guesses: many pages are empty, and many rows are of one group. */
#define ROWS_PER_PAGE 10.0
#define MAX_GROUPS 1000.0

/* The inbox is vacuumed just after it is emptied, so its statistics say nothing. */
static void
estimate_size(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	Rollup *rollup = rollup_open(relid);

	rel->tuples = 1;
	if (relid == rollup->pending)
	{
		Relation inbox = table_open(rollup->inbox, AccessShareLock);

		rel->pages = RelationGetNumberOfBlocks(inbox);
		rel->tuples = Min(rel->pages * ROWS_PER_PAGE, MAX_GROUPS);
		rollup_close_inbox(inbox);
		if (rel->pages > 0)
			snapshot_await_source(rollup);
	}
	rel->rows = clamp_row_est(
		rel->tuples * clauselist_selectivity(root, rel->baserestrictinfo, 0, JOIN_INNER, NULL));
	rel->fdw_private = rollup;
}

static Oid
key_family(const KeyColumn *key)
{
	return lookup_type_cache(key->type, TYPECACHE_BTREE_OPFAMILY)->btree_opf;
}

static int
key_sorted_by(const RelOptInfo *rel, const PathKey *pathkey)
{
	const Rollup *rollup = rel->fdw_private;

	for (int i = 0; i < rollup->nkeys; i++)
	{
		const KeyColumn *key = &rollup->keys[i];
		Var *column = makeVar(rel->relid, i + 1, key->type,
							  TupleDescAttr(rollup->desc, i)->atttypmod, key->collation, 0);

		if (pathkey->pk_opfamily == key_family(key) &&
			pathkey->pk_eclass->ec_collation == key->collation &&
			find_ec_member_matching_expr(pathkey->pk_eclass, (Expr *) column, rel->relids) != NULL)
			return i;
	}
	return -1;
}

static void
add_scan_path(PlannerInfo *root, RelOptInfo *rel, Relids outer, List *pathkeys, List *order)
{
	ParamPathInfo *parameters = get_baserel_parampathinfo(root, rel, outer);
	double rows = parameters ? parameters->ppi_rows : rel->rows;
	Cost startup = seq_page_cost * rel->pages + cpu_tuple_cost * (rel->tuples + rows);
	Path *path =
		compat_foreign_path(root, rel, rows, startup, startup + GROUP_COST * cpu_tuple_cost * rows,
							pathkeys, outer, order);

	/* Not by add_path(), which would drop a parameterized one that an empty inbox makes no cheaper.
	 */
	rel->pathlist = lappend(rel->pathlist, path);
}

/*
 * A join can look merged rows up by index only if the other branch of their
 * UNION ALL takes the same parameters.  Their paths have been made already.
 */
static void
add_parameterized_paths(PlannerInfo *root, RelOptInfo *rel)
{
	AppendRelInfo *branch = root->append_rel_array ? root->append_rel_array[rel->relid] : NULL;
	ListCell *cell;

	foreach (cell, branch ? root->append_rel_list : NIL)
	{
		AppendRelInfo *other = lfirst(cell);
		ListCell *path;

		if (other->parent_relid != branch->parent_relid || other == branch)
			continue;
		foreach (path, find_base_rel(root, other->child_relid)->pathlist)
			if (PATH_REQ_OUTER((Path *) lfirst(path)) != NULL)
				add_scan_path(root, rel,
							  bms_union(PATH_REQ_OUTER((Path *) lfirst(path)), rel->lateral_relids),
							  NIL, NIL);
	}
}

/* The rows are sorted anyway, so the order that the query wants comes free. */
static void
add_paths(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	List *pathkeys = NIL;
	List *order = NIL;
	ListCell *cell;

	foreach (cell, root->query_pathkeys)
	{
		PathKey *pathkey = lfirst(cell);
		int key = key_sorted_by(rel, pathkey);

		if (key < 0 || list_length(pathkeys) == INDEX_MAX_KEYS)
			break;
		pathkeys = lappend(pathkeys, pathkey);
		order = list_concat(
			order, list_make3_int(key, compat_pathkey_descends(pathkey), pathkey->pk_nulls_first));
	}
	add_scan_path(root, rel, rel->lateral_relids, pathkeys, order);
	add_parameterized_paths(root, rel);
}

/*
 * Only the key's own comparisons are sure to treat all rows of a group alike,
 * and not to fail on the key of a group that is gone.
 */
static bool
compares_key(PlannerInfo *root, const RelOptInfo *rel, Oid operator, Oid collation, List *arguments)
{
	const Rollup *rollup = rel->fdw_private;
	Node *left = linitial(arguments);
	Node *right = lsecond(arguments);
	Var *column = (Var *) (IsA(left, RelabelType) ? (Node *) ((RelabelType *) left)->arg : left);
	const KeyColumn *key;

	if (!IsA(column, Var) || (Index) column->varno != rel->relid || column->varattno < 1 ||
		column->varattno > rollup->nkeys)
		return false;
	key = &rollup->keys[column->varattno - 1];
	return op_in_opfamily(operator, key_family(key)) && collation == key->collation &&
		   !bms_is_member(rel->relid, pull_varnos(root, right)) &&
		   !contain_volatile_functions(right) && !contain_subplans(right);
}

/* The clause with the key on its left, and its arguments; NULL if the inbox cannot be filtered by
 * it. */
static Expr *
as_key_test(PlannerInfo *root, const RelOptInfo *rel, Expr *clause, List **arguments)
{
	if (IsA(clause, ScalarArrayOpExpr))
	{
		ScalarArrayOpExpr *test = copyObject((ScalarArrayOpExpr *) clause);

		*arguments = test->args;
		return compares_key(root, rel, test->opno, test->inputcollid, test->args) ? (Expr *) test
																				  : NULL;
	}
	if (IsA(clause, OpExpr) && list_length(((OpExpr *) clause)->args) == 2)
	{
		OpExpr *test = copyObject((OpExpr *) clause);

		if (!compares_key(root, rel, test->opno, test->inputcollid, test->args) &&
			OidIsValid(get_commutator(test->opno)))
			CommuteOpExpr(test);
		*arguments = test->args;
		return compares_key(root, rel, test->opno, test->inputcollid, test->args) ? (Expr *) test
																				  : NULL;
	}
	return NULL;
}

/* Every clause is also checked on the totals, so that filtering the inbox is only a shortcut. */
static ForeignScan *
make_plan(PlannerInfo *root, RelOptInfo *rel, Oid relid, ForeignPath *path, List *tlist,
		  List *clauses, Plan *outer_plan)
{
	List *tests = NIL;
	List *comparands = NIL;
	ListCell *cell;

	clauses = extract_actual_clauses(clauses, false);
	foreach (cell, clauses)
	{
		List *arguments;
		Expr *test = as_key_test(root, rel, lfirst(cell), &arguments);
		Node *comparand;

		if (test == NULL)
			continue;
		comparand = lsecond(arguments);
		comparands = lappend(comparands, comparand);
		lsecond(arguments) = makeNullConst(exprType(comparand), -1, exprCollation(comparand));
		ChangeVarNodes((Node *) test, rel->relid, 1, 0);
		fix_opfuncids((Node *) test);
		tests = lappend(tests, test);
	}
	return make_foreignscan(tlist, clauses, rel->relid, comparands,
							list_make2(tests, path->fdw_private), NIL, NIL, outer_plan);
}

/* The view says so itself where recomputing a group would not be safe. */
static bool
can_run_in_workers(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte)
{
	return true;
}

void
pending_set_planning(FdwRoutine *routine)
{
	routine->GetForeignRelSize = estimate_size;
	routine->GetForeignPaths = add_paths;
	routine->GetForeignPlan = make_plan;
	routine->IsForeignScanParallelSafe = can_run_in_workers;
}
