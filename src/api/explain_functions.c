/*
 * explain_functions.c
 *    explain_view, and what the monitoring view shows of a live view's plan.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "funcapi.h"
#include "storage/lockdefs.h"
#include "utils/builtins.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/varlena.h"

#include "base/sql.h"
#include "base/subtransaction.h"
#include "definition/definition.h"
#include "live/live.h"
#include "rewrite/rewrite.h"
#include "view/view.h"
#include "worker/status.h"

PG_FUNCTION_INFO_V1(matview_ch_explain_view);
PG_FUNCTION_INFO_V1(matview_ch_plan_of);
PG_FUNCTION_INFO_V1(matview_ch_groups_to_recompute);

/*
 * A name has nothing but identifiers and dots; TABLE t, the shortest query, has two side
 * by side.
 */
static Oid
relation_named(const char *text)
{
	List *names;

	if (!SplitIdentifierString(pstrdup(text), '.', &names) || list_length(names) < 1 ||
		list_length(names) > 3 || strchr(text, '(') != NULL)
		return InvalidOid;
	return DatumGetObjectId(DirectFunctionCall1(regclassin, CStringGetDatum(text)));
}

Datum
matview_ch_explain_view(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	char *sql = text_to_cstring(PG_GETARG_TEXT_PP(0));
	Oid relid = relation_named(sql);
	Definition *def = OidIsValid(relid) ? definition_find(relid) : NULL;

	InitMaterializedSRF(fcinfo, 0);
	if (def != NULL && def->kind == KIND_LIVE)
		live_explain(definition_require_owned(relid, AccessShareLock), result->setResult,
					 result->setDesc);
	else
	{
		OwnerContext context;
		Query *query;

		/* Of any other view, it says how its query would be kept. */
		if (def != NULL)
			sql = sql_query_text(view_require_query(def));
		else if (OidIsValid(relid))
			sql = get_rel_relkind(relid) == RELKIND_MATVIEW
					  ? sql_query_text(sql_view_query(relid))
					  : psprintf("TABLE %s", sql_relation_name(relid));
		query = view_parse_query(sql);

		/* As for create_view(), whose estimates are of the tables, and not of other views. */
		owner_enter(&context, GetUserId(), NIL);
		live_explain_query(copyObject(query), result->setResult, result->setDesc);
		owner_leave(&context);
		if (!OidIsValid(relid))
			rewrite_explain(query, result->setResult, result->setDesc);
	}
	return (Datum) 0;
}

static Definition *
find_live(Oid relid)
{
	Definition *def = definition_peek(relid);

	return def != NULL && def->relid == relid && def->kind == KIND_LIVE &&
				   def->format == FORMAT_CURRENT
			   ? def
			   : NULL;
}

Datum
matview_ch_plan_of(PG_FUNCTION_ARGS)
{
	Definition *def = find_live(PG_GETARG_OID(0));

	if (def == NULL)
		PG_RETURN_NULL();
	PG_RETURN_TEXT_P(cstring_to_text(live_plan_name(def)));
}

typedef struct Count
{
	Definition *def;
	int64 groups;
} Count;

/* Monitoring must neither queue behind DDL, nor fail with one view. */
static void
count_groups(void *arg)
{
	Count *count = arg;
	int nest_level = NewGUCNestLevel();

	(void) set_config_option("lock_timeout", "1", PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true,
							 0, false);
	count->groups = live_count_to_recompute(definition_require(count->def->relid, AccessShareLock));
	AtEOXact_GUC(true, nest_level);
}

Datum
matview_ch_groups_to_recompute(PG_FUNCTION_ARGS)
{
	Count count = {find_live(PG_GETARG_OID(0))};
	ErrorData *error;

	if (count.def == NULL || !status_may_inspect(count.def))
		PG_RETURN_NULL();
	if ((error = subtransaction_try(count_groups, &count)) == NULL)
		PG_RETURN_INT64(count.groups);
	if (ERRCODE_TO_CATEGORY(error->sqlerrcode) == ERRCODE_OPERATOR_INTERVENTION)
		ReThrowError(error);
	PG_RETURN_NULL();
}
