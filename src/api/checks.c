/*
 * checks.c
 *    The SQL functions by which a view keeps from giving a wrong answer, or being written.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "commands/trigger.h"
#include "fmgr.h"
#include "miscadmin.h"
#include "pgtime.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"
#include "utils/timestamp.h"

#include "base/sql.h"
#include "inbox/gap.h"
#include "split/timeless.h"
#include "totals/foreign.h"

PG_FUNCTION_INFO_V1(matview_ch_unbroken);
PG_FUNCTION_INFO_V1(matview_ch_check_known);
PG_FUNCTION_INFO_V1(matview_ch_check_pass);
PG_FUNCTION_INFO_V1(matview_ch_timeless);
PG_FUNCTION_INFO_V1(matview_ch_has_expired);
PG_FUNCTION_INFO_V1(matview_ch_refuse_write);

Datum
matview_ch_unbroken(PG_FUNCTION_ARGS)
{
	gap_check_target(PG_GETARG_OID(0), GetActiveSnapshot());
	PG_RETURN_BOOL(true);
}

Datum
matview_ch_check_known(PG_FUNCTION_ARGS)
{
	if (!PG_ARGISNULL(0) && PG_GETARG_BOOL(0))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg(
				"a live view chooses or combines groups by a measure that its history cannot supply"),
			errdetail(
				"A group has lost raw rows, and the measure would have to be computed from them."),
			errhint(
				"Move the HAVING, LIMIT, window or outer query to a plain view on top, where the "
				"measure is NULL; or call matview_ch.rebuild_view() with discard_history."));
	PG_RETURN_BOOL(true);
}

Datum
matview_ch_check_pass(PG_FUNCTION_ARGS)
{
	if (PG_ARGISNULL(0) || !foreign_is_pass_of(PG_GETARG_VARLENA_P(0), GetUserId()))
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for a helper function of a live view"),
				errhint("Read the view."));
	PG_RETURN_BOOL(true);
}

Datum
matview_ch_timeless(PG_FUNCTION_ARGS)
{
	text *value = PG_GETARG_TEXT_PP(0);

	timeless_check(value);
	PG_RETURN_TEXT_P(value);
}

typedef struct Deadline
{
	pg_tz *zone;
	TimestampTz now;
} Deadline;

/*
 * The time is taken after the snapshot, so a group that expiry has deleted is never
 * shown with only its late rows.  A SET clause would cost each row ten times as much.
 */
Datum
matview_ch_has_expired(PG_FUNCTION_ARGS)
{
	Deadline *deadline = fcinfo->flinfo->fn_extra;
	Oid type = get_fn_expr_argtype(fcinfo->flinfo, 0);
	pg_tz *readers_zone = session_timezone;
	volatile Datum time = PG_GETARG_DATUM(0);

	if (PG_ARGISNULL(0) || PG_ARGISNULL(1) || PG_ARGISNULL(2))
		PG_RETURN_BOOL(false);
	if (deadline == NULL)
	{
		pg_tz *zone = pg_tzset(text_to_cstring(PG_GETARG_TEXT_PP(2)));

		if (zone == NULL || (type != DATEOID && type != TIMESTAMPOID && type != TIMESTAMPTZOID))
			ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
					errmsg("has_expired() takes a date or timestamp, an interval and a time zone"));
		deadline = MemoryContextAlloc(fcinfo->flinfo->fn_mcxt, sizeof(Deadline));
		*deadline = (Deadline){zone, GetCurrentTimestamp()};
		fcinfo->flinfo->fn_extra = deadline;
	}

	session_timezone = deadline->zone;
	PG_TRY();
	{
		if (type != TIMESTAMPTZOID)
			time = DirectFunctionCall1(type == DATEOID ? date_timestamptz : timestamp_timestamptz,
									   time);
		time = DirectFunctionCall2(timestamptz_pl_interval, time, PG_GETARG_DATUM(1));
	}
	PG_FINALLY();
	{
		session_timezone = readers_zone;
	}
	PG_END_TRY();
	PG_RETURN_BOOL(DatumGetTimestampTz(time) <= ((Deadline *) fcinfo->flinfo->fn_extra)->now);
}

Datum
matview_ch_refuse_write(PG_FUNCTION_ARGS)
{
	Relation view;
	Definition *def;

	if (!CALLED_AS_TRIGGER(fcinfo))
		ereport(ERROR, errcode(ERRCODE_E_R_I_E_TRIGGER_PROTOCOL_VIOLATED),
				errmsg("refuse_write() must be fired by a trigger"));
	view = ((TriggerData *) fcinfo->context)->tg_relation;
	def = definition_find(RelationGetRelid(view));
	ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("cannot change materialized view \"%s\"", RelationGetRelationName(view)),
			def != NULL && OidIsValid(def->target)
				? errhint("Write to the tables that its query reads, or to its target, %s.",
						  sql_relation_name(def->target))
				: errhint("Write to the tables that its query reads."));
}
