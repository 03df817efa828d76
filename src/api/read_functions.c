/*
 * read_functions.c
 *    The SQL functions by which a view leaves out the stored rows that are out of date.
 *
 * They read no table themselves, so they need no privileges and give nothing away.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"
#include "utils/builtins.h"

#include "overlay/overlay.h"
#include "totals/foreign.h"

PG_FUNCTION_INFO_V1(matview_ch_overlaid);
PG_FUNCTION_INFO_V1(matview_ch_overlaid_support);
PG_FUNCTION_INFO_V1(matview_ch_key_set_in);
PG_FUNCTION_INFO_V1(matview_ch_key_set_out);
PG_FUNCTION_INFO_V1(matview_ch_has_unmerged);
PG_FUNCTION_INFO_V1(matview_ch_has_unmerged_support);
PG_FUNCTION_INFO_V1(matview_ch_pending_handler);

/* The planner takes away every call that is where it should be. */
Datum
matview_ch_overlaid(PG_FUNCTION_ARGS)
{
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("overlaid() can only be a condition on one table"));
}

Datum
matview_ch_overlaid_support(PG_FUNCTION_ARGS)
{
	PG_RETURN_POINTER(overlay_support((Node *) PG_GETARG_POINTER(0)));
}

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

/* For views of format 1. */
Datum
matview_ch_has_unmerged(PG_FUNCTION_ARGS)
{
	FmgrInfo *call = fcinfo->flinfo;
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];
	const KeySet *set;

	if (PG_ARGISNULL(0))
		PG_RETURN_BOOL(false);
	if (call->fn_extra == NULL)
	{
		MemoryContext old = MemoryContextSwitchTo(call->fn_mcxt);

		if (call->fn_expr == NULL || !IsA(call->fn_expr, FuncExpr))
			elog(ERROR, "has_unmerged() was not called as a function");
		call->fn_extra = key_set_columns_of(list_copy_tail(((FuncExpr *) call->fn_expr)->args, 1));
		MemoryContextSwitchTo(old);
	}

	set = key_set_attach(call->fn_extra, PG_NARGS() - 1, (struct varlena *) PG_GETARG_POINTER(0));
	for (int i = 0; i < set->ncolumns; i++)
	{
		values[i] = PG_GETARG_DATUM(i + 1);
		nulls[i] = PG_ARGISNULL(i + 1);
	}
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
	PG_RETURN_POINTER(foreign_routine());
}
