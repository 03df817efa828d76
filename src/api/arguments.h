/*
 * arguments.h
 *    Reading the arguments of SQL functions that are not strict.
 */
#ifndef MATVIEW_CH_ARGUMENTS_H
#define MATVIEW_CH_ARGUMENTS_H

#include "fmgr.h"
#include "utils/builtins.h"

static inline void
argument_require(FunctionCallInfo fcinfo, int number, const char *name)
{
	if (PG_ARGISNULL(number))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("argument \"%s\" must not be null", name));
}

static inline char *
argument_text(FunctionCallInfo fcinfo, int number)
{
	return PG_ARGISNULL(number) ? NULL : text_to_cstring(PG_GETARG_TEXT_PP(number));
}

static inline bool
argument_bool(FunctionCallInfo fcinfo, int number, bool fallback)
{
	return PG_ARGISNULL(number) ? fallback : PG_GETARG_BOOL(number);
}

#endif
