/*
 * addition.c
 *    Adding and subtracting the types that a live view sums.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "common/int.h"
#include "utils/cash.h"
#include "utils/fmgroids.h"
#include "utils/timestamp.h"

#include "base/compat.h"
#include "totals/addition.h"

static Datum
combine_floats(FunctionCallInfo fcinfo, int sign)
{
	float8 sum = PG_GETARG_FLOAT8(0) + sign * PG_GETARG_FLOAT8(1);

	fcinfo->isnull = isinf(sum) && isfinite(PG_GETARG_FLOAT8(0)) && isfinite(PG_GETARG_FLOAT8(1));
	PG_RETURN_FLOAT8(sum);
}

static Datum
combine_money(FunctionCallInfo fcinfo, int sign)
{
	int64 sum;

	fcinfo->isnull = (sign > 0 ? pg_add_s64_overflow
							   : pg_sub_s64_overflow)(PG_GETARG_CASH(0), PG_GETARG_CASH(1), &sum);
	PG_RETURN_CASH(sum);
}

static Datum
combine_intervals(FunctionCallInfo fcinfo, int sign)
{
	Interval *a = PG_GETARG_INTERVAL_P(0);
	Interval *b = PG_GETARG_INTERVAL_P(1);
	Interval *sum = palloc(sizeof(Interval));
	int64 months = a->month + sign * (int64) b->month;
	int64 days = a->day + sign * (int64) b->day;

	/* An infinity is only ever added, and the two do not cancel. */
	if (INTERVAL_NOT_FINITE(a) || INTERVAL_NOT_FINITE(b))
	{
		*sum = INTERVAL_NOT_FINITE(a) ? *a : *b;
		fcinfo->isnull = INTERVAL_NOT_FINITE(b) && b->month != sum->month;
		PG_RETURN_INTERVAL_P(sum);
	}
	sum->month = (int32) months;
	sum->day = (int32) days;
	fcinfo->isnull =
		(sign > 0 ? pg_add_s64_overflow : pg_sub_s64_overflow)(a->time, b->time, &sum->time) ||
		sum->month != months || sum->day != days || INTERVAL_NOT_FINITE(sum);
	PG_RETURN_INTERVAL_P(sum);
}

#define ADD_AND_SUBTRACT(name)                                                                     \
	static Datum add_##name(PG_FUNCTION_ARGS)                                                      \
	{                                                                                              \
		return combine_##name(fcinfo, 1);                                                          \
	}                                                                                              \
	static Datum subtract_##name(PG_FUNCTION_ARGS)                                                 \
	{                                                                                              \
		return combine_##name(fcinfo, -1);                                                         \
	}                                                                                              \
	extern int no_such_variable

ADD_AND_SUBTRACT(floats);
ADD_AND_SUBTRACT(money);
ADD_AND_SUBTRACT(intervals);

static const Addition additions[] = {
	{INT8OID, F_INT8PL, F_INT8MI},
	{NUMERICOID, F_NUMERIC_ADD, F_NUMERIC_SUB},
	{FLOAT8OID, F_FLOAT8PL, F_FLOAT8MI, add_floats, subtract_floats},
	{MONEYOID, F_CASH_PL, F_CASH_MI, add_money, subtract_money},
	{INTERVALOID, F_INTERVAL_PL, F_INTERVAL_MI, add_intervals, subtract_intervals},
};

const Addition *
addition_of(Oid type)
{
	for (size_t i = 0; i < lengthof(additions); i++)
		if (additions[i].type == type)
			return &additions[i];
	return NULL;
}

bool
addition_is_huge(Oid type, Datum value)
{
	switch (type)
	{
		case FLOAT8OID:
			return fabs(DatumGetFloat8(value)) > 1e290;
		case MONEYOID:
			return fabs((double) DatumGetCash(value)) > 1e12;
		case INTERVALOID:
			return fabs((double) DatumGetIntervalP(value)->time) > 1e14 ||
				   fabs((double) DatumGetIntervalP(value)->day) > 1e5 ||
				   fabs((double) DatumGetIntervalP(value)->month) > 1e5;
		default:
			return false;
	}
}
