/*
 * view_functions.c
 *    The SQL functions that create, change and inspect views.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_authid.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/jsonb.h"
#include "utils/syscache.h"
#include "utils/varlena.h"

#include "api/arguments.h"
#include "api/statements.h"
#include "command/command.h"
#include "command/migrate.h"
#include "dialect/statement/spelling.h"
#include "view/index.h"
#include "view/view.h"

PG_FUNCTION_INFO_V1(matview_ch_create_view);
PG_FUNCTION_INFO_V1(matview_ch_alter_view);
PG_FUNCTION_INFO_V1(matview_ch_add_history);
PG_FUNCTION_INFO_V1(matview_ch_rebuild_view);
PG_FUNCTION_INFO_V1(matview_ch_accept_view);
PG_FUNCTION_INFO_V1(matview_ch_migrate);
PG_FUNCTION_INFO_V1(matview_ch_check_view);
PG_FUNCTION_INFO_V1(matview_ch_create_index);
PG_FUNCTION_INFO_V1(matview_ch_show_create);

/* Before ALTER EXTENSION UPDATE, a function may be declared with fewer arguments. */
static bool
is_given(FunctionCallInfo fcinfo, int number)
{
	return number < PG_NARGS() && !PG_ARGISNULL(number);
}

Datum
matview_ch_create_view(PG_FUNCTION_ARGS)
{
	Wish wish = wish_of_call(fcinfo);
	RangeVar *name;
	Oid relid;

	argument_require(fcinfo, 0, "name");
	argument_require(fcinfo, 1, "query");
	PreventCommandIfReadOnly("create_view()");
	name = makeRangeVarFromNameList(textToQualifiedNameList(PG_GETARG_TEXT_PP(0)));
	relid = view_create(name, &wish.request, wish.or_replace);
	ch_follow_new_query(relid);
	PG_RETURN_OID(relid);
}

Datum
matview_ch_alter_view(PG_FUNCTION_ARGS)
{
	Wish wish = wish_of_call(fcinfo);

	argument_require(fcinfo, 0, "view");
	PreventCommandIfReadOnly("alter_view()");
	if (wish.request.query != NULL)
		ch_follow_new_query(PG_GETARG_OID(0));
	view_alter(PG_GETARG_OID(0), &wish.request);
	PG_RETURN_VOID();
}

Datum
matview_ch_add_history(PG_FUNCTION_ARGS)
{
	argument_require(fcinfo, 0, "view");
	argument_require(fcinfo, 1, "totals");
	PreventCommandIfReadOnly("add_history()");
	view_add_history(PG_GETARG_OID(0), argument_text(fcinfo, 1));
	PG_RETURN_VOID();
}

/* Unless told otherwise, the scope 'true' says that everything is to be replaced. */
Datum
matview_ch_rebuild_view(PG_FUNCTION_ARGS)
{
	char *scope = argument_text(fcinfo, 1);

	argument_require(fcinfo, 0, "view");
	PreventCommandIfReadOnly("rebuild_view()");
	view_rebuild(PG_GETARG_OID(0), scope,
				 is_given(fcinfo, 2) ? PG_GETARG_BOOL(2)
									 : scope != NULL && pg_strcasecmp(scope, "true") == 0);
	PG_RETURN_VOID();
}

Datum
matview_ch_accept_view(PG_FUNCTION_ARGS)
{
	argument_require(fcinfo, 0, "view");
	PreventCommandIfReadOnly("accept_view()");
	view_accept(PG_GETARG_OID(0));
	PG_RETURN_VOID();
}

Datum
matview_ch_migrate(PG_FUNCTION_ARGS)
{
	migrate_all(WARNING);
	PG_RETURN_VOID();
}

Datum
matview_ch_check_view(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;

	argument_require(fcinfo, 0, "view");
	InitMaterializedSRF(fcinfo, 0);
	view_check(PG_GETARG_OID(0), argument_text(fcinfo, 1), result->setResult);
	return (Datum) 0;
}

Datum
matview_ch_create_index(PG_FUNCTION_ARGS)
{
	IndexStmt *index;

	argument_require(fcinfo, 0, "view");
	argument_require(fcinfo, 1, "columns");
	PreventCommandIfReadOnly("create_index()");
	index = index_parse_columns(argument_text(fcinfo, 1));
	index_create_on_view(view_prepare_index(PG_GETARG_OID(0), index, ShareUpdateExclusiveLock),
						 index);
	PG_RETURN_VOID();
}

Datum
matview_ch_show_create(PG_FUNCTION_ARGS)
{
	if (!has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS))
		definition_check_ownership(PG_GETARG_OID(0));
	PG_RETURN_TEXT_P(cstring_to_text(view_show_create(PG_GETARG_OID(0))));
}
