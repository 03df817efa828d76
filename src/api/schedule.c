/*
 * schedule.c
 *    The SQL function that tries out a refresh clause.
 */
#include "postgres.h"

#include "fmgr.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "schedule/calendar.h"

PG_FUNCTION_INFO_V1(matview_ch_next_refresh);

Datum
matview_ch_next_refresh(PG_FUNCTION_ARGS)
{
	Clause *clause = clause_parse(text_to_cstring(PG_GETARG_TEXT_PP(0)));
	TimestampTz after = PG_GETARG_TIMESTAMPTZ(1);
	TimestampTz next;

	if (clause->cadence == CADENCE_MANUAL || clause->cadence == CADENCE_UPSTREAM)
		PG_RETURN_NULL();
	next = TIMESTAMP_NOT_FINITE(after) ? TIME_NEVER : calendar_next(clause, after);
	if (next == TIME_NEVER)
		ereport(ERROR, errcode(ERRCODE_DATETIME_VALUE_OUT_OF_RANGE),
				errmsg("timestamp out of range"));
	PG_RETURN_TIMESTAMPTZ(next);
}
