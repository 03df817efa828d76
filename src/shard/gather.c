/*
 * gather.c
 *    The foreign table that gathers the totals of a view's shards.
 *
 * Neither engine would by itself take a reader's conditions on keys through the
 * view to the shards, or prune by them.  This scan gets them from the planner,
 * evaluates their values, and runs one query as the view's owner.  Only what
 * compares a key with a constant goes into that, so none of the reader's code
 * runs with the owner's rights.  Every condition is also checked here.
 */
#include "postgres.h"

#include "commands/explain.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/clauses.h"
#include "optimizer/planmain.h"
#include "optimizer/restrictinfo.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/rls.h"
#include "utils/typcache.h"

#include "base/citus.h"
#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "capture/privileges.h"
#include "shard/engine.h"
#include "shard/request.h"
#include "split/bucket.h"
#include "target/scope.h"
#include "totals/rollup.h"
#include "totals/secrecy.h"

/* No one has counted them. */
#define ASSUMED_TOTALS 10000

typedef struct Gathering
{
	Definition *def;
	MemoryContext context; /* for one scan */
	Tuplestorestate *totals;
	TupleTableSlot *slot;
} Gathering;

static Var *
key_of(Node *node, Oid relid)
{
	Var *var = (Var *) (IsA(node, RelabelType) ? (Node *) ((RelabelType *) node)->arg : node);

	return IsA(var, Var) && stored_is_key(relid, var->varattno) ? var : NULL;
}

/* Reading a constant of some other type back could run the checks of a reader's domain. */
static bool
compares_key(Oid opno, Oid collation, Var *key, Node *value)
{
	Oid type = exprType(value);
	Oid key_type = key ? getBaseType(key->vartype) : InvalidOid;
	Oid family =
		key ? lookup_type_cache(key_type, TYPECACHE_BTREE_OPFAMILY)->btree_opf : InvalidOid;

	return key != NULL &&
		   (op_in_opfamily(opno, family) || op_in_opfamily(get_negator(opno), family)) &&
		   (!OidIsValid(collation) || collation == key->varcollid) &&
		   (type == key_type || get_element_type(type) == key_type ||
			(type < FirstGenbkiObjectId && get_typtype(type) != TYPTYPE_PSEUDO)) &&
		   !contain_var_clause(value) && !contain_volatile_functions(value) &&
		   !contain_subplans(value);
}

static bool
can_be_sent(Node *node, Oid relid)
{
	OpExpr *op = (OpExpr *) node;
	ScalarArrayOpExpr *among = (ScalarArrayOpExpr *) node;

	switch (nodeTag(node))
	{
		case T_BoolExpr:
			foreach_ptr (Node, arg, ((BoolExpr *) node)->args)
				if (!can_be_sent(arg, relid))
					return false;
			return true;
		case T_NullTest:
			return key_of((Node *) ((NullTest *) node)->arg, relid) != NULL &&
				   !type_is_rowtype(exprType((Node *) ((NullTest *) node)->arg));
		case T_OpExpr:
			return list_length(op->args) == 2 &&
				   (compares_key(op->opno, op->inputcollid, key_of(linitial(op->args), relid),
								 lsecond(op->args)) ||
					compares_key(op->opno, op->inputcollid, key_of(lsecond(op->args), relid),
								 linitial(op->args)));
		case T_ScalarArrayOpExpr:
			return compares_key(among->opno, among->inputcollid,
								key_of(linitial(among->args), relid), lsecond(among->args));
		default:
			return key_of(node, relid) != NULL;
	}
}

static void
estimate_size(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	/* Its children would give the same totals again. */
	if (IS_OTHER_REL(rel) && root->append_rel_array[rel->relid]->parent_reloid == relid)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot read \"%s\" together with its children", get_rel_name(relid)),
			errdetail("These are the totals of a sharded view, which cannot itself be a shard."));
	rel->tuples = ASSUMED_TOTALS;
	rel->rows = clamp_row_est(
		rel->tuples * clauselist_selectivity(root, rel->baserestrictinfo, 0, JOIN_INNER, NULL));
}

static void
add_paths(PlannerInfo *root, RelOptInfo *rel, Oid relid)
{
	Cost cost = 100 + 10 * cpu_tuple_cost * rel->rows;

	add_path(rel, compat_foreign_path(root, rel, rel->rows, cost, cost + cpu_tuple_cost * rel->rows,
									  NIL, rel->lateral_relids, NIL));
}

static ForeignScan *
make_plan(PlannerInfo *root, RelOptInfo *rel, Oid relid, ForeignPath *path, List *tlist,
		  List *clauses, Plan *outer)
{
	List *conditions = extract_actual_clauses(clauses, false);
	Bitmapset *used = NULL;
	List *sent = NIL;
	List *needed = NIL;

	foreach_ptr (Node, condition, conditions)
		if (can_be_sent(condition, relid))
			sent = lappend(sent, condition);
	pull_varattnos((Node *) list_make2(rel->reltarget->exprs, conditions), rel->relid, &used);
	for (int attnum = 1; attnum <= rel->max_attr; attnum++)
		if (bms_is_member(attnum - FirstLowInvalidHeapAttributeNumber, used) ||
			bms_is_member(-FirstLowInvalidHeapAttributeNumber, used))
			needed = lappend_int(needed, attnum);
	return make_foreignscan(tlist, conditions, rel->relid, sent, needed, NIL, NIL, outer);
}

/* Makes the key varno 1, and the rest constants. */
static Node *
evaluate(Node *node, void *context)
{
	PlanState *scan = context;
	Datum value;
	bool isnull;
	int16 length;
	bool by_value;

	if (node == NULL)
		return NULL;
	if (IsA(node, Var))
		return (Node *) makeVar(1, ((Var *) node)->varattno, exprType(node), exprTypmod(node),
								exprCollation(node), 0);
	if (IsA(node, List) || contain_var_clause(node))
		return expression_tree_mutator(node, evaluate, context);
	value = ExecEvalExpr(ExecInitExpr((Expr *) node, scan), scan->ps_ExprContext, &isnull);
	get_typlenbyval(exprType(node), &length, &by_value);
	if (!isnull && length == -1)
		value = PointerGetDatum(PG_DETOAST_DATUM_COPY(value));
	return (Node *) makeConst(exprType(node), -1, get_typcollation(exprType(node)), length, value,
							  isnull, by_value);
}

/* Has it a parameter that EXPLAIN cannot know? */
static bool
lacks_value(Node *node, void *given)
{
	return node != NULL &&
		   ((IsA(node, Param) && (((Param *) node)->paramkind == PARAM_EXEC || given == NULL)) ||
			expression_tree_walker(node, lacks_value, given));
}

/* Comparing a date with a time heeds the reader's zone, so a range stands in for that. */
static List *
conditions_of(ForeignScanState *node, bool is_running)
{
	List *conditions = NIL;

	foreach_ptr (Node, expr, ((ForeignScan *) node->ss.ps.plan)->fdw_exprs)
	{
		Node *condition;
		TimeRange range;
		Node *key;

		if (!is_running && lacks_value(expr, node->ss.ps.state->es_param_list_info))
			continue;
		condition = eval_const_expressions(NULL, evaluate(expr, node));
		if (!contain_mutable_functions(condition))
			conditions = lappend(conditions, condition);
		else if ((key = bucket_range_of(condition, &range)) != NULL)
			conditions = list_concat(conditions, bucket_conditions(key, range));
	}
	return conditions;
}

/*
 * The rows of the first table of the chain that can be in the groups which meet those
 * conditions.
 */
static Query *
rows_behind(const Definition *def, Node *conditions)
{
	Definition *upstream = definition_upstream(def);
	Query *rows = definition_part_query(def, PART_BLOCK);

	check_stack_depth();
	if (rows == NULL)
		return NULL;
	compat_flatten_group_exprs(rows);

	/* The owner can alter the foreign table. */
	foreach_node (Var, var, pull_vars_of_level(conditions, 0))
		if (var->varattno < 1 || var->varattno > list_length(rows->targetList))
			elog(ERROR, "the totals of \"%s\" have a column that its block lacks", def->name);

	/* Its history may have been counted by another WHERE. */
	if (sharded_holds_history(def))
		rows->jointree->quals = NULL;
	conditions =
		make_and_qual(rows->jointree->quals, scope_substitute(conditions, rows->targetList));
	conditions = (Node *) make_ands_explicit(
		make_ands_implicit((Expr *) eval_const_expressions(NULL, conditions)));
	conditions = (Node *) make_ands_explicit(
		list_concat_copy(make_ands_implicit((Expr *) conditions), bucket_narrow(conditions)));
	if (upstream != NULL)
		return rows_behind(upstream, conditions);
	rows->jointree->quals = conditions;
	rows->targetList = rows->groupClause = NIL;
	rows->hasAggs = false;
	return rows;
}

/* Call it as the owner.  NULL if there can be no such totals. */
static char *
select_sql(ForeignScanState *node, List *conditions, Wanted *wanted)
{
	const Definition *def = ((Gathering *) node->fdw_state)->def;
	Relation totals = node->ss.ss_currentRelation;
	Node *condition = (Node *) make_ands_explicit(conditions);
	List *columns = NIL;
	List *definitions = NIL;
	Oid source;

	for (int i = 0; i < RelationGetNumberOfAttributes(totals); i++)
	{
		Form_pg_attribute column = TupleDescAttr(RelationGetDescr(totals), i);
		const char *name = quote_identifier(NameStr(column->attname));
		char *type = sql_type_name(column->atttypid, column->atttypmod);

		columns =
			lappend(columns, list_member_int(((ForeignScan *) node->ss.ps.plan)->fdw_private, i + 1)
								 ? pstrdup(name)
								 : psprintf("NULL::%s", type));
		definitions = lappend(definitions, psprintf("%s %s", name, type));
	}
	*wanted = (Wanted){sql_join(columns, ", "), sql_join(definitions, ", "),
					   sql_expression_text(condition, RelationGetRelid(totals), NULL),
					   rows_behind(def, condition)};
	source = wanted->rows ? request_table_of(wanted->rows) : InvalidOid;
	if (wanted->rows != NULL)
	{
		Const *quals = (Const *) wanted->rows->jointree->quals;

		/* A foreign server knows nothing of these, and on Citus a policy could hide a shard. */
		if (!privileges_suffice(def, wanted->rows, NULL) ||
			check_enable_rls(source, def->owner, true) == RLS_ENABLED)
			ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
					errmsg("the owner of view \"%s\" may no longer read all of table \"%s\"",
						   def->name, get_rel_name(source)),
					errhint("Grant the privilege again, or give the view to another role."));
		if (IsA(quals, Const) && (quals->constisnull || !DatumGetBool(quals->constvalue)))
			return NULL;
	}
	return citus_table(source) != NULL ? placements_select(def, source, wanted)
									   : partitions_select(def, wanted);
}

/*
 * postgres_fdw quotes its query in the context.  If it has not got that far, it names the
 * server.
 */
static void
blame_shard(const Definition *def, List *suspects, MemoryContext context)
{
	ErrorData *error;

	MemoryContextSwitchTo(context);
	error = CopyErrorData();
	foreach_ptr (List, suspect, suspects)
	{
		if (strstr(error->message, linitial(suspect)) ||
			(error->context && strstr(error->context, linitial(suspect))))
		{
			FlushErrorState();
			ReThrowError(request_blame(error, def, lsecond(suspect), lthird(suspect)));
		}
	}
	PG_RE_THROW();
}

static void
run_select(const char *sql, Tuplestorestate *totals)
{
	QueryDesc *desc = placements_plan(sql_parse_select(sql), sql_store_receiver(totals));

	/* Parallel workers would not know of rows that await their triggers. */
	desc->plannedstmt->parallelModeNeeded = false;
	ExecutorStart(desc, 0);
	compat_executor_run(desc);
	ExecutorFinish(desc);
	ExecutorEnd(desc);
	FreeQueryDesc(desc);
}

static void
gather(ForeignScanState *node)
{
	Gathering *gathering = node->fdw_state;
	List *conditions = conditions_of(node, true);
	OwnerContext context;
	Wanted wanted;
	char *sql;

	gathering->totals = tuplestore_begin_heap(false, false, work_mem);
	request_enter(&context, gathering->def->owner, gathering->def->settings);
	sql = select_sql(node, conditions, &wanted);
	PG_TRY();
	{
		if (sql != NULL)
			run_select(sql, gathering->totals);
	}
	PG_CATCH();
	{
		blame_shard(gathering->def, wanted.suspects, gathering->context);
	}
	PG_END_TRY();
	owner_leave(&context);
}

/* The totals show what HAVING and row_filter hide, so no grant opens them. */
static void
begin_scan(ForeignScanState *node, int eflags)
{
	Relation totals = node->ss.ss_currentRelation;
	Definition *def = definition_of_part(RelationGetRelid(totals));
	Gathering *gathering = palloc0(sizeof(Gathering));

	if (def == NULL || def->kind != KIND_SHARDED ||
		definition_part(def, PART_TOTALS) != RelationGetRelid(totals) ||
		definition_option(def, OPTION_PREFIX) == NULL)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("\"%s\" is not the totals of a complete sharded view",
					   RelationGetRelationName(totals)),
				errhint("If the view is being restored, wait for that to end."));
	if (!has_privs_of_role(compat_foreign_scan_user(node), def->owner))
		aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FOREIGN_TABLE, RelationGetRelationName(totals));
	if (OidIsValid(definition_part(def, PART_ROW_FILTER)))
		secrecy_note_reader(node->ss.ps.state, def);
	gathering->def = def;
	gathering->context =
		AllocSetContextCreate(CurrentMemoryContext, "matview_ch shards", ALLOCSET_DEFAULT_SIZES);
	gathering->slot =
		ExecInitExtraTupleSlot(node->ss.ps.state, RelationGetDescr(totals), &TTSOpsMinimalTuple);
	node->fdw_state = gathering;
}

/* A total that comes from disk is the slot's to free, and must outlast the caller's memory. */
static TupleTableSlot *
next_total(ForeignScanState *node)
{
	Gathering *gathering = node->fdw_state;
	MemoryContext old = MemoryContextSwitchTo(gathering->context);

	if (gathering->totals == NULL)
		gather(node);
	(void) tuplestore_gettupleslot(gathering->totals, true, false, gathering->slot);
	MemoryContextSwitchTo(old);
	return gathering->slot;
}

static void
end_scan(ForeignScanState *node)
{
	Gathering *gathering = node->fdw_state;

	ExecClearTuple(gathering->slot);
	if (gathering->totals != NULL)
		tuplestore_end(gathering->totals);
	gathering->totals = NULL;
	MemoryContextReset(gathering->context);
}

static void
rescan(ForeignScanState *node)
{
	Gathering *gathering = node->fdw_state;

	if (node->ss.ps.chgParam != NULL)
		end_scan(node);
	else if (gathering->totals != NULL)
		tuplestore_rescan(gathering->totals);
}

static void
explain_scan(ForeignScanState *node, struct ExplainState *es)
{
	const Definition *def = ((Gathering *) node->fdw_state)->def;
	List *conditions;
	OwnerContext context;
	Wanted wanted;
	char *sql;

	if (!has_privs_of_role(GetUserId(), def->owner))
		return;
	conditions = conditions_of(node, false);
	request_enter(&context, def->owner, def->settings);
	sql = select_sql(node, conditions, &wanted);
	if (sql != NULL)
	{
		QueryDesc *desc = placements_plan(sql_parse_select(sql), None_Receiver);
		ExplainState inner = *es;

		inner.analyze = inner.timing = inner.buffers = inner.wal = inner.settings = false;
		ExecutorStart(desc, EXEC_FLAG_EXPLAIN_ONLY);
		ExplainOpenGroup("Shards", "Shards", true, &inner);
		ExplainPrintPlan(&inner, desc);
		ExplainCloseGroup("Shards", "Shards", true, &inner);
		es->grouping_stack = inner.grouping_stack;
		ExecutorEnd(desc);
		FreeQueryDesc(desc);
	}
	owner_leave(&context);
}

FdwRoutine *
shard_scan_routine(void)
{
	FdwRoutine *routine = makeNode(FdwRoutine);

	routine->GetForeignRelSize = estimate_size;
	routine->GetForeignPaths = add_paths;
	routine->GetForeignPlan = make_plan;
	routine->BeginForeignScan = begin_scan;
	routine->IterateForeignScan = next_total;
	routine->ReScanForeignScan = rescan;
	routine->EndForeignScan = end_scan;
	routine->ExplainForeignScan = explain_scan;
	return routine;
}
