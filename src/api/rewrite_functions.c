/*
 * rewrite_functions.c
 *    The SQL functions that rewritten queries call, and that say why one is not rewritten.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "funcapi.h"
#include "miscadmin.h"
#include "parser/analyze.h"
#include "parser/parser.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/timestamp.h"

#include "base/guise.h"
#include "base/owner.h"
#include "rewrite/grain.h"
#include "rewrite/rewrite.h"

PG_FUNCTION_INFO_V1(matview_ch_bucket_bound);
PG_FUNCTION_INFO_V1(matview_ch_near_bound);
PG_FUNCTION_INFO_V1(matview_ch_explain_statement);

/* No change of time zone moves a time this far. */
#define SAFE_MARGIN (30 * USECS_PER_DAY)

/* A scan calls it for each row, with the same arguments. */
typedef struct LastCall
{
	int64 numbers[5];
	char zone[TZ_STRLEN_MAX + 1];
	Timestamp result;
} LastCall;

static Timestamp
move_bound(const LastCall *call)
{
	int64 strategy = call->numbers[1];
	int64 months = call->numbers[2];
	Grain grain = {.zone = pg_tzset(call->zone),
				   .months = (int) months,
				   .width = call->numbers[3],
				   .origin = call->numbers[4]};

	if (grain.zone == NULL || strategy < 1 || strategy > BTMaxStrategyNumber ||
		(months != 0
			 ? months < 0 || MONTHS_PER_YEAR % months != 0
			 : grain.origin < 0 || grain.origin >= grain.width || grain.width > GRAIN_MAX_WIDTH))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the arguments of bucket_bound() describe no buckets"));
	return grain_move_bound(&grain, call->numbers[0], (StrategyNumber) strategy);
}

Datum
matview_ch_bucket_bound(PG_FUNCTION_ARGS)
{
	LastCall *last = fcinfo->flinfo->fn_extra;
	LastCall call;

	for (size_t i = 0; i < lengthof(call.numbers); i++)
		call.numbers[i] = PG_GETARG_INT64(i);
	text_to_cstring_buffer(PG_GETARG_TEXT_PP(5), call.zone, sizeof(call.zone));
	if (last == NULL || memcmp(last->numbers, call.numbers, sizeof(call.numbers)) != 0 ||
		strcmp(last->zone, call.zone) != 0)
	{
		call.result = move_bound(&call);
		if (last == NULL)
			last = fcinfo->flinfo->fn_extra =
				MemoryContextAlloc(fcinfo->flinfo->fn_mcxt, sizeof(LastCall));
		*last = call;
	}
	PG_RETURN_TIMESTAMP(last->result);
}

/* Infinity is the next safe value beyond each end. */
static int64
round_to_safe(int64 time, int64 unit, int64 infinity, bool upwards)
{
	int64 first = (MIN_TIMESTAMP + SAFE_MARGIN) / unit;
	int64 last = (END_TIMESTAMP - SAFE_MARGIN) / unit;

	if (time < first && time != ~infinity)
		return upwards ? first : ~infinity;
	if (time > last && time != infinity)
		return upwards ? infinity : last;
	return time;
}

Datum
matview_ch_near_bound(PG_FUNCTION_ARGS)
{
	Oid type = get_fn_expr_argtype(fcinfo->flinfo, 0);
	bool upwards = PG_GETARG_BOOL(1);

	if (type == DATEOID)
		PG_RETURN_DATEADT(
			(DateADT) round_to_safe(PG_GETARG_DATEADT(0), USECS_PER_DAY, DATEVAL_NOEND, upwards));
	if (type != TIMESTAMPOID && type != TIMESTAMPTZOID)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("near_bound() takes a date or a timestamp"));
	PG_RETURN_TIMESTAMP(round_to_safe(PG_GETARG_TIMESTAMP(0), 1, DT_NOEND, upwards));
}

static Query *
parse_with_parameters(const char *source)
{
	List *statements = raw_parser(source, RAW_PARSE_DEFAULT);
	Oid *types = NULL;
	int ntypes = 0;
	Query *query = NULL;

	if (list_length(statements) == 1 && IsA(linitial_node(RawStmt, statements)->stmt, SelectStmt))
		query = parse_analyze_varparams(linitial(statements), source, &types, &ntypes, NULL);
	if (query == NULL || query->commandType != CMD_SELECT || query->hasModifyingCTE)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("query must be one SELECT statement that changes nothing"));
	return query;
}

/* Parsing and planning can run a query's functions, which must get no rights but their author's. */
Datum
matview_ch_explain_statement(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	char *source = text_to_cstring(PG_GETARG_TEXT_PP(0));
	Oid author = PG_GETARG_OID(1);
	OwnerContext context;

	if (!has_privs_of_role(GetUserId(), author))
		ereport(
			ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
			errmsg("must have the privileges of role \"%s\"", GetUserNameFromId(author, false)));
	InitMaterializedSRF(fcinfo, 0);
	guise_begin(author);
	owner_enter(&context, author, NIL);
	rewrite_explain(parse_with_parameters(source), result->setResult, result->setDesc);
	owner_leave(&context);
	guise_end();
	return (Datum) 0;
}
