/*
 * state_aggregate.c
 *	  The support functions that all the aggregates share.
 *
 * Each is declared in SQL once for each kind of state or type of result, and
 * learns its kind from the name under which it was called.
 */
#include "postgres.h"

#include "fmgr.h"

#include "aggregate/aggregation.h"
#include "base/compat.h"

PG_FUNCTION_INFO_V1(state_add);
PG_FUNCTION_INFO_V1(state_add_first);
PG_FUNCTION_INFO_V1(state_merge);
PG_FUNCTION_INFO_V1(state_merge_any);
PG_FUNCTION_INFO_V1(state_combine);
PG_FUNCTION_INFO_V1(state_serialize);
PG_FUNCTION_INFO_V1(state_deserialize);
PG_FUNCTION_INFO_V1(state_finish);
PG_FUNCTION_INFO_V1(state_finish_count);
PG_FUNCTION_INFO_V1(state_write);
PG_FUNCTION_INFO_V1(state_write_count);

#define PG_GETARG_AGGREGATION(n) (PG_ARGISNULL(n) ? NULL : (Aggregation *) PG_GETARG_POINTER(n))

/* Kept in fn_extra. */
typedef struct CallSite
{
	const StateKind *kind;
	Oid parameter_type; /* of the last argument, if that is a parameter */
	Inputs inputs;
} CallSite;

typedef enum CallRole
{
	CALL_ADD,
	CALL_MERGE,
	CALL_FINAL
} CallRole;

static Oid
argument_type(FmgrInfo *flinfo, int argument)
{
	Oid type = get_fn_expr_argtype(flinfo, argument);

	if (!OidIsValid(type))
		elog(ERROR, "could not determine the type of an aggregate's argument");
	return type;
}

static pg_noinline CallSite *
prepare_call_site(FunctionCallInfo fcinfo, CallRole role)
{
	FmgrInfo *flinfo = fcinfo->flinfo;
	const StateKind *kind = kind_of_function(flinfo->fn_oid);
	CallSite *site = MemoryContextAllocZero(flinfo->fn_mcxt, sizeof(CallSite));
	int narguments = PG_NARGS() - 1;

	if (kind == NULL)
		elog(ERROR, "function %u is not named for a kind of state", flinfo->fn_oid);
	site->kind = kind;
	if (narguments > (role == CALL_ADD ? kind->nvalues : 1))
		site->parameter_type = argument_type(flinfo, narguments--);

	if (role == CALL_ADD)
	{
		for (int i = 0; i < narguments; i++)
			site->inputs.argument_types[i] = argument_type(flinfo, i + 1);
		site->inputs.collation = PG_GET_COLLATION();
		aggregation_prepare(kind, &site->inputs, flinfo->fn_mcxt);
	}
	flinfo->fn_extra = site;
	return site;
}

static inline const CallSite *
call_site(FunctionCallInfo fcinfo, CallRole role)
{
	const CallSite *site = fcinfo->flinfo->fn_extra;

	return likely(site != NULL) ? site : prepare_call_site(fcinfo, role);
}

static pg_noinline MemoryContext
aggregate_context(FunctionCallInfo fcinfo)
{
	MemoryContext context;

	if (!AggCheckCallContext(fcinfo, &context))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("aggregate support function called outside an aggregate"));
	return context;
}

static inline bool
row_has_null(FunctionCallInfo fcinfo)
{
	for (int i = 1; i < PG_NARGS(); i++)
		if (PG_ARGISNULL(i))
			return true;
	return false;
}

static inline Datum
skip_row(FunctionCallInfo fcinfo)
{
	fcinfo->isnull = PG_ARGISNULL(0);
	return PG_GETARG_DATUM(0);
}

static inline Datum
end_row(FunctionCallInfo fcinfo, const CallSite *site, Aggregation *aggregation)
{
	if (OidIsValid(site->parameter_type))
		aggregation_set_parameter(
			aggregation, (Parameter){site->parameter_type, PG_GETARG_DATUM(PG_NARGS() - 1)});
	PG_RETURN_POINTER(aggregation);
}

Datum
state_add(PG_FUNCTION_ARGS)
{
	const CallSite *site = call_site(fcinfo, CALL_ADD);
	Aggregation *aggregation = PG_GETARG_AGGREGATION(0);

	if (row_has_null(fcinfo))
		return skip_row(fcinfo);
	if (unlikely(aggregation == NULL))
		aggregation = aggregation_start(site->kind, &site->inputs, aggregate_context(fcinfo));
	aggregation_add(aggregation, &site->inputs, &fcinfo->args[1]);
	return end_row(fcinfo, site, aggregation);
}

Datum
state_add_first(PG_FUNCTION_ARGS)
{
	if (unlikely(fcinfo->flinfo->fn_extra == NULL))
		prepare_call_site(fcinfo, CALL_ADD)->inputs.first_wins = true;
	return state_add(fcinfo);
}

Datum
state_merge(PG_FUNCTION_ARGS)
{
	MemoryContext context = aggregate_context(fcinfo);
	const CallSite *site = call_site(fcinfo, CALL_MERGE);

	if (row_has_null(fcinfo))
		return skip_row(fcinfo);
	return end_row(
		fcinfo, site,
		aggregation_merge(PG_GETARG_AGGREGATION(0), site->kind, PG_GETARG_BYTEA_PP(1), context));
}

Datum
state_merge_any(PG_FUNCTION_ARGS)
{
	MemoryContext context = aggregate_context(fcinfo);

	if (row_has_null(fcinfo))
		return skip_row(fcinfo);
	PG_RETURN_POINTER(
		aggregation_merge(PG_GETARG_AGGREGATION(0), NULL, PG_GETARG_BYTEA_PP(1), context));
}

Datum
state_combine(PG_FUNCTION_ARGS)
{
	MemoryContext context = aggregate_context(fcinfo);

	if (row_has_null(fcinfo))
		return skip_row(fcinfo);
	PG_RETURN_POINTER(
		aggregation_combine(PG_GETARG_AGGREGATION(0), PG_GETARG_AGGREGATION(1), context));
}

Datum
state_serialize(PG_FUNCTION_ARGS)
{
	PG_RETURN_BYTEA_P(aggregation_serialize(PG_GETARG_AGGREGATION(0)));
}

Datum
state_deserialize(PG_FUNCTION_ARGS)
{
	/* These bytes are trusted, so they must come from the executor. */
	(void) aggregate_context(fcinfo);
	PG_RETURN_POINTER(aggregation_deserialize(PG_GETARG_BYTEA_P_COPY(0)));
}

Datum
state_finish(PG_FUNCTION_ARGS)
{
	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();
	return aggregation_finish(PG_GETARG_AGGREGATION(0), &fcinfo->isnull);
}

Datum
state_write(PG_FUNCTION_ARGS)
{
	if (PG_ARGISNULL(0))
		PG_RETURN_NULL();
	PG_RETURN_BYTEA_P(aggregation_state(PG_GETARG_AGGREGATION(0)));
}

/* An aggregate that counts has an answer for no rows. */
Datum
state_finish_count(PG_FUNCTION_ARGS)
{
	return PG_ARGISNULL(0) ? Int64GetDatum(0) : state_finish(fcinfo);
}

Datum
state_write_count(PG_FUNCTION_ARGS)
{
	if (!PG_ARGISNULL(0))
		return state_write(fcinfo);
	PG_RETURN_BYTEA_P(aggregation_state(aggregation_empty(call_site(fcinfo, CALL_FINAL)->kind)));
}
