/*
 * read_functions.c
 *    The SQL functions by which a live view leaves out the merged rows that its
 *    inbox has overtaken.
 *
 * They read no table themselves, so they need no privileges and give nothing away.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "nodes/supportnodes.h"
#include "utils/builtins.h"

#include "totals/pending.h"
#include "totals/unmerged.h"

PG_FUNCTION_INFO_V1(matview_ch_key_set_in);
PG_FUNCTION_INFO_V1(matview_ch_key_set_out);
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
		if (call->fn_expr == NULL || !IsA(call->fn_expr, FuncExpr))
			elog(ERROR, "has_unmerged() was not called as a function");
		call->fn_extra = set_for_arguments(((FuncExpr *) call->fn_expr)->args, call->fn_mcxt);
	}

	set = unmerged_keys_open((struct varlena *) PG_GETARG_POINTER(0), call->fn_extra);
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
	PG_RETURN_POINTER(pending_routine());
}
