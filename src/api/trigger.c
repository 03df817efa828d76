/*
 * trigger.c
 *    The trigger and event trigger functions.
 */
#include "postgres.h"

#include "commands/event_trigger.h"
#include "fmgr.h"

#include "capture/trigger.h"
#include "view/ddl.h"

PG_FUNCTION_INFO_V1(matview_ch_capture);
PG_FUNCTION_INFO_V1(matview_ch_seal);
PG_FUNCTION_INFO_V1(matview_ch_follow_ddl);

Datum
matview_ch_capture(PG_FUNCTION_ARGS)
{
	/* A second copy under another name would count every row twice. */
	if (!CALLED_AS_TRIGGER(fcinfo) ||
		capture_trigger_of(((TriggerData *) fcinfo->context)->tg_trigger) == NULL)
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("matview_ch.capture() runs only in the triggers that matview_ch creates"),
				errhint("Drop this trigger."));
	capture_fire((TriggerData *) fcinfo->context);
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
	if (strcmp(data->event, "ddl_command_start") == 0)
		ddl_command_start(data->parsetree);
	else
		ddl_command_end(data->parsetree);
	PG_RETURN_VOID();
}
