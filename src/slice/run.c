/*
 * run.c
 *    Planning and running the queries of a sliced view.
 */
#include "postgres.h"

#include "access/xact.h"
#include "executor/executor.h"
#include "jit/jit.h"
#include "optimizer/cost.h"
#include "optimizer/optimizer.h"
#include "storage/lmgr.h"
#include "storage/lockdefs.h"
#include "tcop/tcopprot.h"
#include "utils/array.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "base/subtransaction.h"
#include "slice/harmless.h"
#include "slice/run.h"
#include "split/timeless.h"

/* The pages that changes lead to have mostly just been used. */
#define PAGE_COST_SHARE 0.05

/* How many times more or fewer values a kept plan will do for. */
#define PLAN_RANGE 4.0

#define QUERY_TEXT "matview_ch internal query"

typedef struct Visit
{
	DestReceiver base;
	SliceVisitor visit;
	void *arg;
	MemoryContext context;
} Visit;

PlannedStmt *
run_plan(Query *query, ParamListInfo params)
{
	int nest_level = NewGUCNestLevel();
	PlannedStmt *plan;

	(void) set_config_option("seq_page_cost", psprintf("%g", seq_page_cost * PAGE_COST_SHARE),
							 PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
	(void) set_config_option("random_page_cost", psprintf("%g", random_page_cost * PAGE_COST_SHARE),
							 PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
	plan = pg_plan_query(sql_rewrite(query), QUERY_TEXT, 0, params);
	AtEOXact_GUC(false, nest_level);
	plan->jitFlags = PGJIT_NONE;
	return plan;
}

PlannedStmt *
run_reuse(const Prepared *prepared, CacheEntry *entry, int count, Cost *cost)
{
	if (prepared->plan == NULL || count > PLAN_RANGE * prepared->count ||
		PLAN_RANGE * count < prepared->count)
		return NULL;

	/* Taking the locks brings the news of whatever has changed. */
	foreach_oid (relid, prepared->plan->relationOids)
		LockRelationOid(relid, AccessShareLock);
	*cost = run_cost(prepared->plan) * Max(1, count / prepared->count);
	return entry->valid ? prepared->plan : NULL;
}

void
run_keep(Prepared *prepared, CacheEntry *entry, PlannedStmt *plan, int count)
{
	MemoryContext old;

	if (plan->transientPlan)
		return;
	foreach_oid (relid, plan->relationOids)
		cache_watch(entry, relid);
	if (prepared->plan != NULL)
		MemoryContextDelete(GetMemoryChunkContext(prepared->plan));
	prepared->plan = NULL;
	old = MemoryContextSwitchTo(
		AllocSetContextCreate(entry->context, "matview_ch plan", ALLOCSET_START_SMALL_SIZES));
	*prepared = (Prepared){copyObject(plan), count};
	MemoryContextSwitchTo(old);
}

ParamListInfo
run_params(const KeySet *set, int spare)
{
	ParamListInfo params = makeParamList(set->ncolumns + spare);
	Datum *values = palloc(sizeof(Datum) * set->count);
	bool *nulls = palloc(sizeof(bool) * set->count);
	int count = set->count;

	memset(params->params, 0, sizeof(ParamExternData) * params->numParams);
	for (int i = 0; i < set->ncolumns; i++)
	{
		Oid type = harmless_carrier(set->columns[i].type);
		int16 length;
		bool by_value;
		char align;

		for (int j = 0; j < count; j++)
		{
			nulls[j] = key_entry_is_null(key_set_entry(set, j), i);
			values[j] = key_entry_value(set, key_set_entry(set, j), i);
		}
		get_typlenbyvalalign(type, &length, &by_value, &align);
		params->params[i].ptype = get_array_type(type);
		params->params[i].value = PointerGetDatum(
			construct_md_array(values, nulls, 1, &count, &(int){1}, type, length, by_value, align));
	}
	pfree(values);
	pfree(nulls);
	return params;
}

ParamListInfo
run_fix_params(ParamListInfo params)
{
	for (int i = 0; i < params->numParams; i++)
		params->params[i].pflags = PARAM_FLAG_CONST;
	return params;
}

Node *
run_param(int number, Oid type, Oid collation)
{
	Param *param = makeNode(Param);

	param->paramkind = PARAM_EXTERN;
	param->paramid = number;
	param->paramtype = type;
	param->paramtypmod = -1;
	param->paramcollid = collation;
	param->location = -1;
	return (Node *) param;
}

static bool
receive_row(TupleTableSlot *row, DestReceiver *self)
{
	Visit *visit = (Visit *) self;
	MemoryContext old = MemoryContextSwitchTo(visit->context);
	bool goes_on;

	slot_getallattrs(row);
	goes_on = visit->visit(row, visit->arg);
	MemoryContextSwitchTo(old);
	MemoryContextReset(visit->context);
	return goes_on;
}

void
run_visit(PlannedStmt *plan, ParamListInfo params, SliceVisitor visitor, void *arg)
{
	Visit visit = {
		*None_Receiver, visitor, arg,
		AllocSetContextCreate(CurrentMemoryContext, "matview_ch row", ALLOCSET_DEFAULT_SIZES)};
	QueryDesc *desc = CreateQueryDesc(plan, QUERY_TEXT, GetActiveSnapshot(), InvalidSnapshot,
									  &visit.base, params, NULL, 0);

	visit.base.receiveSlot = receive_row;
	timeless_is_enforced = true;
	ExecutorStart(desc, 0);
	compat_executor_run(desc);
	ExecutorFinish(desc);
	ExecutorEnd(desc);
	FreeQueryDesc(desc);
	MemoryContextDelete(visit.context);
}

typedef struct Run
{
	PlannedStmt *plan;
	ParamListInfo params;
	SliceVisitor visit;
	void *arg;
} Run;

static void
visit_run(void *arg)
{
	Run *run = arg;

	run_visit(run->plan, run->params, run->visit, run->arg);
}

bool
run_try(PlannedStmt *plan, ParamListInfo params, SliceVisitor visit, void *arg)
{
	Run run = {plan, params, visit, arg};
	ErrorData *error = NULL;

	if (IsInParallelMode())
		visit_run(&run);
	else if ((error = subtransaction_try(visit_run, &run)) != NULL &&
			 ERRCODE_TO_CATEGORY(error->sqlerrcode) != ERRCODE_DATA_EXCEPTION)
		ReThrowError(error);
	return error == NULL;
}

bool
run_keep_row(TupleTableSlot *row, void *store)
{
	tuplestore_puttupleslot(store, row);
	return true;
}
