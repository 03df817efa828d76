/*
 * catch_up.c
 *    catch_up(), which keeps a replacing table's sequence ahead of the numbers that rows bring.
 *
 * setval() cannot be told to move only forwards, so nothing may overtake us
 * between looking and setting.  A lock, held for just that moment, keeps out
 * others who catch up.  nextval() takes no lock, so we leap beyond its reach.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "common/int.h"
#include "fmgr.h"
#include "storage/lmgr.h"
#include "utils/fmgrprotos.h"

#define LEAP (INT64CONST(1) << 30)

PG_FUNCTION_INFO_V1(matview_ch_catch_up);

static bool
is_behind(Oid sequence, int64 number)
{
	LOCAL_FCINFO(call, 1);
	Datum last;

	InitFunctionCallInfoData(*call, NULL, 1, InvalidOid, NULL, NULL);
	call->args[0] = (NullableDatum){ObjectIdGetDatum(sequence), false};
	last = pg_sequence_last_value(call);
	return number > (call->isnull ? 0 : DatumGetInt64(last));
}

Datum
matview_ch_catch_up(PG_FUNCTION_ARGS)
{
	Oid sequence = PG_GETARG_OID(0);
	int64 number = PG_GETARG_INT64(1);
	int64 ahead;

	if (!is_behind(sequence, number))
		PG_RETURN_NULL();
	if (pg_add_s64_overflow(number, LEAP, &ahead))
		ahead = number;

	LockDatabaseObject(RelationRelationId, sequence, 0, ExclusiveLock);
	if (is_behind(sequence, number))
		DirectFunctionCall2(setval_oid, ObjectIdGetDatum(sequence), Int64GetDatum(ahead));
	UnlockDatabaseObject(RelationRelationId, sequence, 0, ExclusiveLock);
	PG_RETURN_NULL();
}
