/*
 * plan.c
 *    Putting an overlay on each of the planner's ways to scan a table.
 *
 * The paths keep their costs, so the plan is the one that a finished table would get.
 */
#include "postgres.h"

#include "access/stratnum.h"
#include "access/sysattr.h"
#include "access/table.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/clauses.h"
#include "optimizer/paths.h"
#include "optimizer/plancat.h"
#include "optimizer/prep.h"
#include "optimizer/restrictinfo.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "overlay/node.h"

/* About what core assumes of a table that it has never analyzed. */
#define UNKNOWN_PAGES 10
#define UNKNOWN_ROWS 1000

static List *providers = NIL;
static set_rel_pathlist_hook_type next_pathlist_hook;
static get_relation_info_hook_type next_info_hook;

/* That of overlaid(), once the planner has met a call. */
static Oid marker_function = InvalidOid;

/* A path's custom_private. */
typedef enum PathPrivate
{
	PATH_PROVIDER,
	PATH_KEYS,
	PATH_COLUMNS, /* Vars */
} PathPrivate;

void
overlay_register(const OverlayProvider *provider)
{
	MemoryContext old = MemoryContextSwitchTo(TopMemoryContext);

	providers = lappend(providers, unconstify(OverlayProvider *, provider));
	MemoryContextSwitchTo(old);
}

const OverlayProvider *
overlay_find_provider(const char *name)
{
	foreach_ptr (OverlayProvider, provider, providers)
		if (strcmp(provider->name, name) == 0)
			return provider;
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
			errmsg("overlaid() does not know \"%s\"", name));
}

/* The arguments tie the call to the table, and keep an index-only scan from lacking a key. */
char *
overlay_sql(const OverlayProvider *provider, const char *alias, const char *keys)
{
	return psprintf("matview_ch.overlaid('%s', %s)", provider->name,
					keys[0] != '\0' ? keys : psprintf("%s.tableoid", alias));
}

/* A fresh row has no address, so a statement that may have to come back to it keeps a copy. */
static void
mark_by_copy(PlannerInfo *root, Index relid)
{
	PlanRowMark *mark = get_plan_rowmark(root->rowMarks, relid);

	if (bms_is_member(relid, root->all_result_relids) ||
		(mark != NULL && mark->strength != LCS_NONE))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot lock or change rows that are merged as they are read"),
				errhint("Name the other tables in FOR UPDATE OF."));
	if (mark == NULL)
		return;
	mark->markType = ROW_MARK_COPY;
	mark->allMarkTypes = 1 << ROW_MARK_COPY;
}

Node *
overlay_support(Node *request)
{
	if (IsA(request, SupportRequestSimplify))
	{
		SupportRequestSimplify *simplify = (SupportRequestSimplify *) request;
		List *columns = pull_vars_of_level((Node *) simplify->fcall->args, 0);

		marker_function = simplify->fcall->funcid;
		if (simplify->root != NULL && columns != NIL && IsA(linitial(columns), Var))
			mark_by_copy(simplify->root, linitial_node(Var, columns)->varno);
	}
	else if (IsA(request, SupportRequestSelectivity))
	{
		((SupportRequestSelectivity *) request)->selectivity = 1;
		return request;
	}
	return NULL;
}

static bool
is_marker(Node *clause)
{
	return IsA(clause, FuncExpr) && ((FuncExpr *) clause)->funcid == marker_function &&
		   IsA(linitial(((FuncExpr *) clause)->args), Const) &&
		   !linitial_node(Const, ((FuncExpr *) clause)->args)->constisnull;
}

/* A Var for each of the table's columns that the query or a key reads, and NULL for the others. */
static List *
columns_read(RelOptInfo *rel, Oid relid, List *keys)
{
	Relation table = table_open(relid, NoLock);
	Bitmapset *attnums = NULL;
	List *columns = NIL;
	bool whole;

	pull_varattnos((Node *) rel->reltarget->exprs, rel->relid, &attnums);
	pull_varattnos((Node *) keys, 1, &attnums);
	foreach_node (RestrictInfo, info, rel->baserestrictinfo)
		pull_varattnos((Node *) info->clause, rel->relid, &attnums);
	whole = bms_is_member(-FirstLowInvalidHeapAttributeNumber, attnums);

	for (int i = 0; i < RelationGetNumberOfAttributes(table); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(table), i);
		bool is_read = whole || bms_is_member(i + 1 - FirstLowInvalidHeapAttributeNumber, attnums);

		columns = lappend(columns, is_read && !column->attisdropped
									   ? makeVar(rel->relid, i + 1, column->atttypid,
												 column->atttypmod, column->attcollation, 0)
									   : NULL);
	}
	table_close(table, NoLock);
	return columns;
}

/* The table's scan gives rows of the table's shape; where it can, just as they are stored. */
static List *
stored_target_list(PlannerInfo *root, RelOptInfo *rel, Plan *scan, List *columns)
{
	List *list = IsA(scan, IndexOnlyScan) ? NIL : build_physical_tlist(root, rel);

	foreach_ptr (Expr, column, list == NIL ? columns : NIL)
	{
		Expr *expr = column ? column : (Expr *) makeNullConst(INT4OID, -1, InvalidOid);

		list = lappend(list, makeTargetEntry(expr, foreach_current_index(column) + 1, NULL, false));
	}
	return list;
}

/* The lists that make up a plan's custom_private and custom_exprs. */
typedef struct Draft
{
	PlannerInfo *root;
	RelOptInfo *rel;
	List *keys; /* on the relation's varno */
	List *columns;
	List *key_tests;
	List *other_tests;
	List *comparands;
	List *sorted;
	List *sort_keys;
	List *key_order;
	List *sought;
	List *lookups;
} Draft;

static void
add_order(Draft *draft, List *pathkeys)
{
	List *available = list_difference_ptr(draft->columns, list_make1(NULL));
	bool by_keys = true;

	foreach_ptr (PathKey, pathkey, pathkeys)
	{
		EquivalenceClass *class = pathkey->pk_eclass;
		EquivalenceMember *member =
			find_computable_ec_member(draft->root, class, available, draft->rel->relids, false);
		bool descends = compat_pathkey_descends(pathkey);
		int key;

		if (member == NULL)
			elog(ERROR, "could not find what an overlay is sorted by");
		draft->sorted = lappend(draft->sorted, member->em_expr);
		draft->sort_keys = lappend(
			draft->sort_keys,
			list_make3_oid(
				get_opfamily_member(pathkey->pk_opfamily, member->em_datatype, member->em_datatype,
									descends ? BTGreaterStrategyNumber : BTLessStrategyNumber),
				class->ec_collation, pathkey->pk_nulls_first));
		key = tests_find_key(draft->keys, (Node *) member->em_expr, pathkey->pk_opfamily,
							 class->ec_collation);
		by_keys &= key >= 0;
		draft->key_order =
			lappend(draft->key_order, list_make3_int(key, descends, pathkey->pk_nulls_first));
	}
	if (!by_keys)
		draft->key_order = NIL;
}

/* Notes a clause that has a column equal something which changes with each outer row. */
static void
add_lookup(Draft *draft, OpExpr *clause)
{
	if (!IsA(clause, OpExpr) || list_length(clause->args) != 2 ||
		!tests_value_varies((Node *) clause->args))
		return;
	for (int side = 0; side < 2; side++)
	{
		Node *column = list_nth(clause->args, side);
		Node *value = list_nth(clause->args, 1 - side);
		Oid hashes[2];

		if (IsA(column, RelabelType))
			column = (Node *) ((RelabelType *) column)->arg;
		if (!tests_value_varies(value) || !list_member(draft->columns, column) ||
			bms_is_member(draft->rel->relid, pull_varnos(draft->root, value)) ||
			contain_volatile_functions(value) || contain_subplans(value) ||
			!op_hashjoinable(clause->opno, exprType(column)) || !op_strict(clause->opno) ||
			!get_op_hash_functions(clause->opno, &hashes[0], &hashes[1]))
			continue;
		draft->sought = lappend(draft->sought, value);
		draft->lookups =
			lappend(draft->lookups, list_make4_oid(((Var *) column)->varattno, clause->inputcollid,
												   hashes[side], hashes[1 - side]));
	}
}

/*
 * A provider reports only the touched keys that pass the tests, so those are made
 * first.  No test may come before a security barrier's unless it is leakproof.
 */
static List *
add_tests(Draft *draft, List *restrictions, List **others)
{
	List *on_keys = NIL;

	foreach_ptr (RestrictInfo, restriction, restrictions)
	{
		Node *clause = (Node *) restriction->clause;

		if (restriction->pseudoconstant || is_marker(clause))
			continue;
		add_lookup(draft, (OpExpr *) clause);
		if (!restriction_is_securely_promotable(restriction, draft->rel))
			*others = lappend(*others, clause);
		else if (tests_add(draft->key_tests, &draft->comparands, clause, draft->keys,
						   draft->rel->relid))
			on_keys = lappend(on_keys, clause);
		else
		{
			*others = lappend(*others, clause);
			(void) tests_add(draft->other_tests, &draft->comparands, clause, draft->columns,
							 draft->rel->relid);
		}
	}
	return on_keys;
}

/*
 * Takes from the scan the conditions that it would check itself.  Returns a list of one NULL
 * for all of the overlay's: two copies of a subplan would not agree, and a join's clauses
 * cannot be told apart once the scan has had their columns replaced.
 */
static List *
take_filter(Plan *scan, List *on_keys, bool joins)
{
	List *filter = NIL;
	ListCell *cell;

	foreach (cell, scan->qual)
		if (!is_marker(lfirst(cell)))
			filter = lappend(filter, lfirst(cell));
	scan->qual = NIL;
	if (filter != NIL && (joins || contain_subplans((Node *) filter)))
		return list_make1(NULL);
	return list_concat(list_intersection(on_keys, filter), list_difference(filter, on_keys));
}

/* Call it before take_filter(). */
static bool
meets_all(RelOptInfo *rel, Plan *scan, List *others)
{
	foreach_node (IndexOptInfo, index, rel->indexlist)
		if (index->indpred != NIL)
			return false;
	return list_difference(others, scan->qual) == NIL;
}

static Plan *
make_plan(PlannerInfo *root, RelOptInfo *rel, CustomPath *path, List *target_list,
		  List *restrictions, List *children)
{
	CustomScan *plan = makeNode(CustomScan);
	List *keys = list_nth(path->custom_private, PATH_KEYS);
	Draft draft = {root,
				   rel,
				   copyObject(keys),
				   list_nth(path->custom_private, PATH_COLUMNS),
				   list_make2(NIL, NIL),
				   list_make2(NIL, NIL)};
	Plan *scan = linitial(children);
	List *attnums = NIL;
	List *others = NIL;
	List *pinned = NIL;
	List *on_keys;
	bool is_whole;
	ListCell *cell;

	ChangeVarNodes((Node *) draft.keys, 1, rel->relid, 0);
	on_keys = add_tests(&draft, restrictions, &others);
	add_order(&draft, path->path.pathkeys);
	foreach (cell, draft.columns)
		if (lfirst(cell) != NULL)
			attnums = lappend_int(attnums, foreach_current_index(cell) + 1);
	foreach_ptr (Node, comparand, draft.comparands)
		if (contain_mutable_functions(comparand))
			pinned = list_append_unique(pinned, comparand);

	/* The conditions that read no column are checked above the overlay. */
	if (IsA(scan, Result))
		scan = outerPlan(scan);
	is_whole = meets_all(rel, scan, others);
	scan->targetlist = stored_target_list(root, rel, scan, draft.columns);

	plan->scan.scanrelid = rel->relid;
	plan->scan.plan.targetlist = target_list;
	plan->scan.plan.qual = list_concat_copy(on_keys, others);
	plan->flags = path->flags;
	plan->methods = &overlay_scan_methods;
	plan->custom_plans = list_make1(scan);
	plan->custom_exprs = list_make5(take_filter(scan, on_keys, path->path.param_info != NULL),
									draft.comparands, pinned, draft.sorted, draft.sought);
	plan->custom_private = list_concat(
		list_make5(list_nth(path->custom_private, PATH_PROVIDER), list_make1_oid(rel->userid),
				   makeBoolean(root->tuple_fraction > 0), keys, attnums),
		list_make5(draft.key_tests, draft.other_tests, draft.sort_keys, draft.key_order,
				   draft.lookups));
	plan->custom_private = lappend(plan->custom_private, makeBoolean(is_whole));
	return &plan->scan.plan;
}

static const CustomPathMethods path_methods = {"Overlay", make_plan};

static Path *
overlay_path(Path *scan, List *private, bool is_partial)
{
	CustomPath *path = makeNode(CustomPath);

	/* A partial index need not have the columns of its predicate, which the overlay reads. */
	if (scan->pathtype == T_IndexOnlyScan && ((IndexPath *) scan)->indexinfo->indpred != NIL)
		scan->pathtype = T_IndexScan;
	path->path = *scan;
	path->path.type = T_CustomPath;
	path->path.pathtype = T_CustomScan;
	path->path.parallel_safe &=
		is_partial ||
		overlay_find_provider(strVal(list_nth(private, PATH_PROVIDER)))->runs_in_workers;

	/* Nothing relies on the order of what is looked up for one outer row. */
	if (scan->param_info != NULL)
		path->path.pathkeys = NIL;
	path->flags = CUSTOMPATH_SUPPORT_PROJECTION;
	path->custom_paths = list_make1(scan);
	path->custom_private = private;
	path->methods = &path_methods;
	return &path->path;
}

static void
overlay_relation(PlannerInfo *root, RelOptInfo *rel, RangeTblEntry *rte, FuncExpr *marker)
{
	char *name = TextDatumGetCString(linitial_node(Const, marker->args)->constvalue);
	List *keys = overlay_find_provider(name)->keys(rte->relid);
	List *private = list_make3(makeString(name), keys, columns_read(rel, rte->relid, keys));
	ListCell *cell;

	mark_by_copy(root, rel->relid);
	foreach (cell, rel->pathlist)
		lfirst(cell) = overlay_path(lfirst(cell), private, false);
	foreach (cell, rel->partial_pathlist)
		lfirst(cell) = overlay_path(lfirst(cell), private, true);
}

/*
 * A join can look rows up in partitions only if all of them take its parameters.  Core
 * adapts the scan of one that has no use for them, as when it is empty, but not an overlay.
 */
static void
parameterize_partitions(PlannerInfo *root, RelOptInfo *rel)
{
	List *children = NIL;
	List *outers = NIL;
	bool added = false;

	for (int i = -1; (i = bms_next_member(rel->live_parts, i)) >= 0;)
		if (!IS_DUMMY_REL(rel->part_rels[i]))
			children = lappend(children, rel->part_rels[i]);
	foreach_ptr (RelOptInfo, child, children)
		foreach_ptr (Path, path, child->pathlist)
			if (path->param_info != NULL)
				outers = list_append_unique_ptr(outers, path->param_info);

	foreach_ptr (RelOptInfo, partition, children)
	{
		CustomPath *plain = (CustomPath *) partition->cheapest_total_path;

		foreach_ptr (ParamPathInfo, info,
					 IsA(plain, CustomPath) && plain->methods == &path_methods ? outers : NIL)
		{
			Relids outer = info->ppi_req_outer;
			Path *best =
				get_cheapest_path_for_pathkeys(partition->pathlist, NIL, outer, TOTAL_COST, false);
			Path *scan;

			if (best == NULL || bms_equal(PATH_REQ_OUTER(best), outer) ||
				(scan = reparameterize_path(root, linitial(((CustomPath *) best)->custom_paths),
											outer, 1)) == NULL)
				continue;
			partition->pathlist =
				lcons(overlay_path(scan, plain->custom_private, false), partition->pathlist);
			added = true;
		}
	}
	if (added)
		add_paths_to_append_rel(root, rel, children);
}

/* A call that is left as it is raises an error. */
static void
add_overlays(PlannerInfo *root, RelOptInfo *rel, Index relid, RangeTblEntry *rte)
{
	if (next_pathlist_hook != NULL)
		next_pathlist_hook(root, rel, relid, rte);
	foreach_node (RestrictInfo, info, rel->baserestrictinfo)
	{
		Node *clause = (Node *) info->clause;

		if (!is_marker(clause) || rte->rtekind != RTE_RELATION || IS_DUMMY_REL(rel))
			continue;
		if (rte->relkind == RELKIND_PARTITIONED_TABLE)
			parameterize_partitions(root, rel);
		else if (!rte->inh && rte->relkind == RELKIND_RELATION)
			overlay_relation(root, rel, rte, (FuncExpr *) clause);
		return;
	}
}

typedef struct MarkerSearch
{
	PlannerInfo *root;
	Oid table;
	List *keys; /* of the marker that is found */
} MarkerSearch;

static bool
marks_table(Node *node, void *context)
{
	MarkerSearch *search = context;
	List *columns = node != NULL && is_marker(node) ? pull_vars_of_level(node, 0) : NIL;

	if (columns == NIL || !IsA(linitial(columns), Var))
		return expression_tree_walker(node, marks_table, context);
	search->keys = list_copy_tail(((FuncExpr *) node)->args, 1);
	return planner_rt_fetch(linitial_node(Var, columns)->varno, search->root)->relid ==
		   search->table;
}

static bool
has_all_keys(const IndexOptInfo *index, List *keys)
{
	foreach_ptr (Var, key, keys)
	{
		bool found = false;

		for (int i = 0; i < index->nkeycolumns && IsA(key, Var); i++)
			found |= index->indexkeys[i] == key->varattno;
		if (!found)
			return false;
	}
	return true;
}

static void
correct_relation_info(PlannerInfo *root, Oid table, bool has_children, RelOptInfo *rel)
{
	MarkerSearch search = {root, table};
	int uses = 0;

	if (next_info_hook != NULL)
		next_info_hook(root, table, has_children, rel);
	if (rel->reloptkind != RELOPT_BASEREL || rel->indexlist == NIL ||
		!OidIsValid(marker_function) || !marks_table((Node *) root->parse->jointree, &search))
		return;

	/* All rows may be fresh ones, as before a fill, and a plan for one row can take for ever. */
	if (rel->pages == 0)
	{
		rel->pages = UNKNOWN_PAGES;
		rel->tuples = UNKNOWN_ROWS;
	}

	/*
	 * Fresh rows may break a unique index that lacks a key.  And from 18, a table that is
	 * joined to itself by any unique index is scanned once, overlay or not.
	 */
	foreach_node (RangeTblEntry, rte, root->parse->rtable)
		uses += rte->relid == table;
	foreach_node (IndexOptInfo, index, rel->indexlist)
		if (uses > 1 || !has_all_keys(index, search.keys))
			index->immediate = false;
}

void
overlay_init(void)
{
	RegisterCustomScanMethods(&overlay_scan_methods);
	next_pathlist_hook = set_rel_pathlist_hook;
	set_rel_pathlist_hook = add_overlays;
	next_info_hook = get_relation_info_hook;
	get_relation_info_hook = correct_relation_info;
}
