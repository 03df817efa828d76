/*
 * job_functions.c
 *    The SQL functions that run, stop and wait for jobs.
 */
#include "postgres.h"

#include "commands/trigger.h"
#include "miscadmin.h"
#include "nodes/parsenodes.h"
#include "utils/acl.h"
#include "utils/rel.h"
#include "utils/timestamp.h"

#include "api/arguments.h"
#include "refreshable/migrant.h"
#include "worker/control.h"
#include "worker/due.h"
#include "worker/wait.h"

PG_FUNCTION_INFO_V1(matview_ch_refresh_view);
PG_FUNCTION_INFO_V1(matview_ch_wait_view);
PG_FUNCTION_INFO_V1(matview_ch_stop_view);
PG_FUNCTION_INFO_V1(matview_ch_start_view);
PG_FUNCTION_INFO_V1(matview_ch_cancel_view);
PG_FUNCTION_INFO_V1(matview_ch_run_pending);
PG_FUNCTION_INFO_V1(matview_ch_was_updated);
PG_FUNCTION_INFO_V1(matview_ch_guard_table);

/* A NULL is refused even where the view is optional: a failed lookup must not stop every view. */
static Oid
view_to_command(FunctionCallInfo fcinfo, const char *command)
{
	argument_require(fcinfo, 0, "view");
	PreventCommandIfReadOnly(command);
	return PG_GETARG_OID(0);
}

Datum
matview_ch_refresh_view(PG_FUNCTION_ARGS)
{
	Oid relid = view_to_command(fcinfo, "refresh_view()");
	char *scope = argument_text(fcinfo, 2);

	if (argument_bool(fcinfo, 1, true))
		control_refresh_now(relid, scope);
	else if (scope == NULL)
		control_queue_refresh(relid);
	else
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("cannot queue a refresh with a scope of its own"),
				errhint("Leave out wait => false, or store the scope with alter_view()."));
	PG_RETURN_VOID();
}

Datum
matview_ch_wait_view(PG_FUNCTION_ARGS)
{
	TimestampTz deadline = DT_NOEND;

	argument_require(fcinfo, 0, "view");
	PreventCommandDuringRecovery("wait_view()");
	if (!PG_ARGISNULL(1))
		deadline = DatumGetTimestampTz(
			DirectFunctionCall2(timestamptz_pl_interval, TimestampTzGetDatum(GetCurrentTimestamp()),
								PG_GETARG_DATUM(1)));
	wait_for_view(PG_GETARG_OID(0), deadline);
	PG_RETURN_VOID();
}

Datum
matview_ch_stop_view(PG_FUNCTION_ARGS)
{
	control_stop(view_to_command(fcinfo, "stop_view()"), argument_bool(fcinfo, 1, true));
	PG_RETURN_VOID();
}

Datum
matview_ch_start_view(PG_FUNCTION_ARGS)
{
	control_start(view_to_command(fcinfo, "start_view()"));
	PG_RETURN_VOID();
}

Datum
matview_ch_cancel_view(PG_FUNCTION_ARGS)
{
	control_cancel(view_to_command(fcinfo, "cancel_view()"));
	PG_RETURN_VOID();
}

Datum
matview_ch_run_pending(PG_FUNCTION_ARGS)
{
	PreventCommandIfReadOnly("run_pending()");
	due_run(fcinfo->context == NULL || !IsA(fcinfo->context, CallContext) ||
			castNode(CallContext, fcinfo->context)->atomic);
	PG_RETURN_VOID();
}

Datum
matview_ch_was_updated(PG_FUNCTION_ARGS)
{
	PG_RETURN_BOOL(migrant_was_updated(PG_GETARG_OID(0), (ItemPointer) PG_GETARG_POINTER(1)));
}

/*
 * A row of these tables speaks for any owner's view, or names any file.  The
 * library's own writes fire no triggers.  Others' deletions are passed over, as
 * under row-level security, so that a test suite can still empty every table.
 */
Datum
matview_ch_guard_table(PG_FUNCTION_ARGS)
{
	TriggerData *data = (TriggerData *) fcinfo->context;

	if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_FOR_ROW(data->tg_event))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("guard_table() must be fired by a trigger for each row"));
	if (has_privs_of_role(GetUserId(), data->tg_relation->rd_rel->relowner))
		return PointerGetDatum(TRIGGER_FIRED_BY_UPDATE(data->tg_event) ? data->tg_newtuple
																	   : data->tg_trigtuple);
	if (!TRIGGER_FIRED_BY_DELETE(data->tg_event))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("must be owner of table \"%s\" to write to it",
					   RelationGetRelationName(data->tg_relation)),
				errdetail("Its rows steer the jobs of every role."),
				errhint("Use refresh_view(), stop_view() and start_view(), and restore dumps as a "
						"superuser."));
	return PointerGetDatum(NULL);
}
