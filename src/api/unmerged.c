/*
 * unmerged.c
 *    The SQL functions by which a live view leaves out the merged rows that its
 *    inbox has overtaken.
 *
 * They read no table themselves, so they need no privileges and give nothing away.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"
#include "optimizer/tlist.h"
#include "utils/builtins.h"

#include "merge/key_set.h"
#include "merge/pending.h"

PG_FUNCTION_INFO_V1(matview_ch_key_set_in);
PG_FUNCTION_INFO_V1(matview_ch_key_set_out);
PG_FUNCTION_INFO_V1(matview_ch_key_set_add);
PG_FUNCTION_INFO_V1(matview_ch_key_set_finish);
PG_FUNCTION_INFO_V1(matview_ch_has_unmerged);
PG_FUNCTION_INFO_V1(matview_ch_has_unmerged_support);
PG_FUNCTION_INFO_V1(matview_ch_pending_handler);

Datum
matview_ch_key_set_in(PG_FUNCTION_ARGS)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot accept a value of type %s", "matview_ch.key_set"));
	PG_RETURN_VOID();
}

Datum
matview_ch_key_set_out(PG_FUNCTION_ARGS)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot display a value of type %s", "matview_ch.key_set"));
	PG_RETURN_VOID();
}

/* An empty set for a call's arguments, all but the first. */
static KeySet *
set_for_arguments(List *arguments, MemoryContext context)
{
	MemoryContext old = MemoryContextSwitchTo(context);
	int ncolumns = list_length(arguments) - 1;
	KeyColumn *columns = palloc(sizeof(KeyColumn) * ncolumns);
	KeySet *set;

	for (int i = 0; i < ncolumns; i++)
	{
		Node *key = list_nth(arguments, i + 1);

		if (i >= INDEX_MAX_KEYS || !key_column_init(&columns[i], exprType(key), exprCollation(key)))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("these cannot be the keys of a live view"));
	}
	set = key_set_create(columns, ncolumns);
	MemoryContextSwitchTo(old);
	return set;
}

static inline void
read_keys(FunctionCallInfo fcinfo, int first, Datum *values, bool *nulls)
{
	for (int i = first; i < PG_NARGS(); i++)
	{
		values[i - first] = PG_GETARG_DATUM(i);
		nulls[i - first] = PG_ARGISNULL(i);
	}
}

Datum
matview_ch_key_set_add(PG_FUNCTION_ARGS)
{
	KeySet *set = PG_ARGISNULL(0) ? NULL : (KeySet *) PG_GETARG_POINTER(0);
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];

	if (set == NULL)
	{
		Aggref *call = AggGetAggref(fcinfo);
		MemoryContext context;

		if (!AggCheckCallContext(fcinfo, &context) || call == NULL)
			ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
					errmsg("unmerged_keys() is not a window function"));
		set = set_for_arguments(get_tlist_exprs(call->args, false), context);
	}

	/* Only the mark that makes every group stale has no row count. */
	set->everything |= PG_ARGISNULL(1);
	if (!set->everything)
	{
		read_keys(fcinfo, 2, values, nulls);
		key_set_add(set, values, nulls);
	}
	PG_RETURN_POINTER(set);
}

Datum
matview_ch_key_set_finish(PG_FUNCTION_ARGS)
{
	PG_RETURN_POINTER(key_set_flatten((KeySet *) PG_GETARG_POINTER(0)));
}

Datum
matview_ch_has_unmerged(PG_FUNCTION_ARGS)
{
	KeySet *set = fcinfo->flinfo->fn_extra;
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];

	if (PG_ARGISNULL(0))
		PG_RETURN_BOOL(false);
	if (set == NULL)
	{
		if (fcinfo->flinfo->fn_expr == NULL || !IsA(fcinfo->flinfo->fn_expr, FuncExpr))
			elog(ERROR, "has_unmerged() was not called as a function");
		set = fcinfo->flinfo->fn_extra = set_for_arguments(
			((FuncExpr *) fcinfo->flinfo->fn_expr)->args, fcinfo->flinfo->fn_mcxt);
	}

	key_set_attach(set, (struct varlena *) PG_GETARG_POINTER(0));
	read_keys(fcinfo, 1, values, nulls);
	PG_RETURN_BOOL(set->everything || key_set_find(set, values, nulls) >= 0);
}

/* Few groups are unmerged, where the planner would guess a third. */
Datum
matview_ch_has_unmerged_support(PG_FUNCTION_ARGS)
{
	Node *request = (Node *) PG_GETARG_POINTER(0);

	if (!IsA(request, SupportRequestSelectivity))
		PG_RETURN_POINTER(NULL);
	((SupportRequestSelectivity *) request)->selectivity = 0;
	PG_RETURN_POINTER(request);
}

Datum
matview_ch_pending_handler(PG_FUNCTION_ARGS)
{
	PG_RETURN_POINTER(pending_routine());
}
