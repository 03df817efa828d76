/*
 * state.c
 *	  What the rest of the extension may ask about aggregate states.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "catalog/namespace.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_type.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "aggregate/kind.h"
#include "aggregate/state.h"
#include "aggregate/type.h"

/* How far float arithmetic may drift with the order of its operands. */
#define FLOAT8_TOLERANCE 1e-9
#define FLOAT4_TOLERANCE 1e-4

bool
state_is_type(Oid type)
{
	StateType found;

	return state_type_lookup(getBaseType(type), &found);
}

bool
state_can_hash(Oid type, Oid collation)
{
	return key_type_exists(type, collation);
}

bool
state_can_store(Oid type)
{
	return value_type_storable(type) != NULL;
}

const StateKind *
kind_of_aggregate(Oid aggfnoid)
{
	HeapTuple tuple;
	Oid transition;

	if (get_func_namespace(aggfnoid) != get_namespace_oid("matview_ch", true))
		return NULL;
	tuple = SearchSysCache1(AGGFNOID, ObjectIdGetDatum(aggfnoid));
	if (!HeapTupleIsValid(tuple))
		return NULL;
	transition = ((Form_pg_aggregate) GETSTRUCT(tuple))->aggtransfn;
	ReleaseSysCache(tuple);

	/* One that is written in SQL may start with a kind's name too. */
	return get_func_rettype(transition) == INTERNALOID ? kind_of_function(transition) : NULL;
}

static bool
cut_suffix(char *name, const char *suffix)
{
	int start = (int) strlen(name) - (int) strlen(suffix);

	if (start <= 0 || strcmp(name + start, suffix) != 0)
		return false;
	name[start] = '\0';
	return true;
}

/* None for uniq and quantile: whatever their error, it is the same in any order. */
static double
tolerance_of(const StateKind *kind, Oid result)
{
	StateType state;

	if (state_type_lookup(result, &state))
		result = state.type->oid;
	if (kind->rounds && result == FLOAT8OID)
		return FLOAT8_TOLERANCE;
	if (kind->rounds && result == FLOAT4OID)
		return FLOAT4_TOLERANCE;
	return 0;
}

bool
state_describe_aggregate(Oid aggfnoid, StateAggregateInfo *info)
{
	const StateKind *kind = kind_of_aggregate(aggfnoid);
	char *name;
	Oid *arguments;
	int narguments;
	Oid result;
	bool gives_state;
	bool takes_state;

	if (kind == NULL)
		return false;

	name = get_func_name(aggfnoid);
	result = get_func_signature(aggfnoid, &arguments, &narguments);
	gives_state = cut_suffix(name, "state");
	/* sum(state) has no suffix. */
	takes_state = cut_suffix(name, "merge") || (narguments > 0 && state_is_type(arguments[0]));

	info->order_dependent = cut_suffix(name, "first") || kind->order_dependent;
	info->name = name;
	if (takes_state)
		info->form = gives_state ? STATE_FORM_MERGE_STATE : STATE_FORM_MERGE;
	else
		info->form = gives_state ? STATE_FORM_STATE : STATE_FORM_PLAIN;
	info->nvalues = takes_state ? 1 : Min(narguments, kind->nvalues);
	info->tolerance = tolerance_of(kind, result);
	return true;
}
