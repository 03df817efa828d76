/*
 * rewrite_functions.c
 *    The SQL functions that rewritten queries call, and that say why one is not rewritten.
 */
#include "postgres.h"

#include "funcapi.h"
#include "parser/analyze.h"
#include "parser/parser.h"
#include "utils/builtins.h"
#include "utils/timestamp.h"

#include "rewrite/grain.h"
#include "rewrite/rewrite.h"

PG_FUNCTION_INFO_V1(matview_ch_bucket_bound);
PG_FUNCTION_INFO_V1(matview_ch_explain_statement);

Datum
matview_ch_bucket_bound(PG_FUNCTION_ARGS)
{
	int64 strategy = PG_GETARG_INT64(1);
	int64 months = PG_GETARG_INT64(2);
	Grain grain = {.zone = pg_tzset(text_to_cstring(PG_GETARG_TEXT_PP(5))),
				   .months = (int) months,
				   .width = PG_GETARG_INT64(3),
				   .origin = PG_GETARG_INT64(4)};

	if (grain.zone == NULL || strategy < 1 || strategy > BTMaxStrategyNumber ||
		(months != 0
			 ? months < 0 || MONTHS_PER_YEAR % months != 0
			 : grain.origin < 0 || grain.origin >= grain.width || grain.width > GRAIN_MAX_WIDTH))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("the arguments of bucket_bound() describe no buckets"));
	PG_RETURN_TIMESTAMP(
		grain_move_bound(&grain, PG_GETARG_TIMESTAMP(0), (StrategyNumber) strategy));
}

Datum
matview_ch_explain_statement(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	char *source = text_to_cstring(PG_GETARG_TEXT_PP(0));
	List *statements = raw_parser(source, RAW_PARSE_DEFAULT);
	Oid *types = NULL;
	int ntypes = 0;
	Query *query = NULL;
	ListCell *cell;

	if (list_length(statements) == 1 && IsA(linitial_node(RawStmt, statements)->stmt, SelectStmt))
		query = parse_analyze_varparams(linitial(statements), source, &types, &ntypes, NULL);
	if (query == NULL || query->commandType != CMD_SELECT || query->hasModifyingCTE)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("query must be one SELECT statement that changes nothing"));

	InitMaterializedSRF(fcinfo, 0);
	foreach (cell, rewrite_explain(query))
	{
		DefElem *row = lfirst(cell);
		Datum values[] = {CStringGetTextDatum(row->defname), CStringGetTextDatum(strVal(row->arg))};

		tuplestore_putvalues(result->setResult, result->setDesc, values, (bool[]){false, false});
	}
	return (Datum) 0;
}
