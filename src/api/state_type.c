/*
 * state_type.c
 *	  Input and output of states, and the functions of a single state.
 */
#include "postgres.h"

#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "aggregate/aggregation.h"
#include "aggregate/format.h"
#include "aggregate/type.h"
#include "base/compat.h"

PG_FUNCTION_INFO_V1(state_in);
PG_FUNCTION_INFO_V1(state_out);
PG_FUNCTION_INFO_V1(state_recv);
PG_FUNCTION_INFO_V1(state_send);
PG_FUNCTION_INFO_V1(state_from_bytea);
PG_FUNCTION_INFO_V1(state_widen);
PG_FUNCTION_INFO_V1(state_kind);
PG_FUNCTION_INFO_V1(state_finalize);

/* The type comes from the function's declaration; an argument could lie about it. */
static Datum
return_checked(FunctionCallInfo fcinfo, bytea *bytes)
{
	FmgrInfo *flinfo = fcinfo->flinfo;

	if (flinfo->fn_extra == NULL)
	{
		StateType *type = MemoryContextAlloc(flinfo->fn_mcxt, sizeof(StateType));

		if (!state_type_lookup(get_func_rettype(flinfo->fn_oid), type))
			elog(ERROR, "function %u does not return a state", flinfo->fn_oid);
		flinfo->fn_extra = type;
	}
	state_type_check(flinfo->fn_extra, bytes);
	PG_RETURN_BYTEA_P(bytes);
}

Datum
state_in(PG_FUNCTION_ARGS)
{
	return return_checked(fcinfo,
						  DatumGetByteaPP(DirectFunctionCall1(byteain, PG_GETARG_DATUM(0))));
}

/* Always in hex, whatever bytea_output says. */
Datum
state_out(PG_FUNCTION_ARGS)
{
	const bytea *state = PG_GETARG_BYTEA_PP(0);
	Size length = VARSIZE_ANY_EXHDR(state);
	char *string = palloc(length * 2 + 3);

	string[0] = '\\';
	string[1] = 'x';
	string[2 + hex_encode(VARDATA_ANY(state), length, string + 2)] = '\0';
	PG_RETURN_CSTRING(string);
}

Datum
state_recv(PG_FUNCTION_ARGS)
{
	return return_checked(fcinfo,
						  DatumGetByteaPP(DirectFunctionCall1(bytearecv, PG_GETARG_DATUM(0))));
}

Datum
state_send(PG_FUNCTION_ARGS)
{
	return byteasend(fcinfo);
}

Datum
state_from_bytea(PG_FUNCTION_ARGS)
{
	return return_checked(fcinfo, PG_GETARG_BYTEA_PP(0));
}

/* Integers of all sizes are written alike. */
Datum
state_widen(PG_FUNCTION_ARGS)
{
	StateType type;

	if (!state_type_lookup(get_func_rettype(fcinfo->flinfo->fn_oid), &type))
		elog(ERROR, "function %u does not return a state", fcinfo->flinfo->fn_oid);
	return return_checked(fcinfo, format_relabel(PG_GETARG_BYTEA_PP(0), type.type));
}

Datum
state_kind(PG_FUNCTION_ARGS)
{
	const bytea *state = PG_GETARG_BYTEA_PP(0);

	PG_RETURN_TEXT_P(
		cstring_to_text(format_header(VARDATA_ANY(state), VARSIZE_ANY_EXHDR(state)).kind->name));
}

Datum
state_finalize(PG_FUNCTION_ARGS)
{
	Parameter parameter = {InvalidOid};

	if (PG_NARGS() > 1)
	{
		parameter.type = get_fn_expr_argtype(fcinfo->flinfo, 1);
		parameter.value = PG_GETARG_DATUM(1);
		if (!OidIsValid(parameter.type))
			elog(ERROR, "could not determine the type of a parameter");
	}
	return aggregation_finalize(PG_GETARG_BYTEA_PP(0), parameter, &fcinfo->isnull);
}
