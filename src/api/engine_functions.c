/*
 * engine_functions.c
 *    The SQL functions on state tables.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "nodes/supportnodes.h"

#include "api/arguments.h"
#include "command/set_engine.h"
#include "dialect/statement/spelling.h"

PG_FUNCTION_INFO_V1(matview_ch_set_engine);
PG_FUNCTION_INFO_V1(matview_ch_optimize);
PG_FUNCTION_INFO_V1(matview_ch_final);
PG_FUNCTION_INFO_V1(matview_ch_final_support);

static char *
argument_name(FunctionCallInfo fcinfo, int number)
{
	return PG_ARGISNULL(number) ? NULL : NameStr(*PG_GETARG_NAME(number));
}

Datum
matview_ch_set_engine(PG_FUNCTION_ARGS)
{
	EngineRequest request = {
		.engine = argument_text(fcinfo, 1),
		.order_by = argument_text(fcinfo, 2),
		.merge_with = argument_text(fcinfo, 3),
		.version = argument_name(fcinfo, 4),
		.is_deleted = argument_name(fcinfo, 5),
		.ttl = argument_text(fcinfo, 6),
	};

	argument_require(fcinfo, 0, "tbl");
	PreventCommandIfReadOnly("set_engine()");
	engine_set(PG_GETARG_OID(0), &request);
	ch_follow_set_engine(PG_GETARG_OID(0), &request);
	PG_RETURN_VOID();
}

Datum
matview_ch_optimize(PG_FUNCTION_ARGS)
{
	argument_require(fcinfo, 0, "rel");
	PreventCommandIfReadOnly("optimize()");
	engine_optimize(PG_GETARG_OID(0));
	PG_RETURN_VOID();
}

/* The planner replaces every call that it sees. */
Datum
matview_ch_final(PG_FUNCTION_ARGS)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("final() can only be called from a query"));
}

/*
 * Turns final(NULL::t) into a call of t's own function, which the planner goes
 * on to inline, so that filters reach t's indexes.
 */
Datum
matview_ch_final_support(PG_FUNCTION_ARGS)
{
	Node *request = (Node *) PG_GETARG_POINTER(0);
	FuncExpr *call;

	if (!IsA(request, SupportRequestSimplify))
		PG_RETURN_POINTER(NULL);
	call = copyObject(((SupportRequestSimplify *) request)->fcall);
	call->funcid = engine_final_function(call->funcresulttype);
	call->args = NIL;
	PG_RETURN_POINTER(call);
}
