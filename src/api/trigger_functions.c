/*
 * trigger_functions.c
 *    The trigger and event trigger functions.
 */
#include "postgres.h"

#include "commands/event_trigger.h"
#include "fmgr.h"

#include "base/citus.h"
#include "base/compat.h"
#include "capture/guard.h"
#include "capture/returning.h"
#include "capture/trigger.h"
#include "command/command.h"
#include "ddl/ddl.h"
#include "dialect/statement/spelling.h"
#include "shard/shard.h"

PG_FUNCTION_INFO_V1(matview_ch_capture);
PG_FUNCTION_INFO_V1(matview_ch_guard_storage);
PG_FUNCTION_INFO_V1(matview_ch_counted);
PG_FUNCTION_INFO_V1(matview_ch_seal);
PG_FUNCTION_INFO_V1(matview_ch_follow_ddl);

pg_noreturn static void
refuse_other_trigger(const char *function)
{
	ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
			errmsg("matview_ch.%s() runs only in the triggers that matview_ch creates", function),
			errhint("Drop this trigger."));
}

Datum
matview_ch_capture(PG_FUNCTION_ARGS)
{
	TriggerData *data = (TriggerData *) fcinfo->context;
	const CaptureTrigger *trigger =
		CALLED_AS_TRIGGER(fcinfo)
			? triggers_find(data->tg_trigger->tgname, data->tg_trigger->tgtype)
			: NULL;

	/* A second copy under another name would count every row twice. */
	if (trigger == NULL)
		refuse_other_trigger("capture");
	capture_fire(data, trigger);
	return PointerGetDatum(trigger->role == TRIGGER_GENERATES ? data->tg_trigtuple : NULL);
}

static TriggerData *
after_statement(FunctionCallInfo fcinfo, const char *function)
{
	TriggerData *data = (TriggerData *) fcinfo->context;

	if (!CALLED_AS_TRIGGER(fcinfo) || !TRIGGER_FIRED_AFTER(data->tg_event) ||
		!TRIGGER_FIRED_FOR_STATEMENT(data->tg_event))
		refuse_other_trigger(function);
	return data;
}

Datum
matview_ch_guard_storage(PG_FUNCTION_ARGS)
{
	guard_fire(after_statement(fcinfo, "guard_storage"));
	return PointerGetDatum(NULL);
}

Datum
matview_ch_counted(PG_FUNCTION_ARGS)
{
	returning_fire(after_statement(fcinfo, "counted"));
	return PointerGetDatum(NULL);
}

Datum
matview_ch_seal(PG_FUNCTION_ARGS)
{
	return PointerGetDatum(NULL);
}

Datum
matview_ch_follow_ddl(PG_FUNCTION_ARGS)
{
	EventTriggerData *data = (EventTriggerData *) fcinfo->context;

	if (!CALLED_AS_EVENT_TRIGGER(fcinfo))
		elog(ERROR, "not fired by event trigger manager");
	if (citus_is_running_ours())
		PG_RETURN_VOID();
	if (strcmp(data->event, "ddl_command_start") == 0)
	{
		view_spread(shard_table_to_be(data->parsetree));
		shard_command_start(data->parsetree);
		ddl_command_start(data->parsetree);
	}
	else
	{
		ddl_command_end(data->parsetree);
		shard_command_end(data->parsetree);
		ch_follow_ddl(data->parsetree);
	}
	PG_RETURN_VOID();
}
