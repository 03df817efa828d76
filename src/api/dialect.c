/*
 * dialect.c
 *    execute(), translate(), and what their steps and system.tables call.
 */
#include "postgres.h"

#include "executor/spi.h"
#include "funcapi.h"
#include "utils/jsonb.h"

#include "api/arguments.h"
#include "base/foreach.h"
#include "definition/cause.h"
#include "definition/job_lock.h"
#include "definition/tree.h"
#include "dialect/statement/script.h"
#include "dialect/statement/translators.h"

/* The JSON text of the second argument; NULL if there is none. */
static char *
parameters_of(FunctionCallInfo fcinfo)
{
	return PG_NARGS() > 1 && !PG_ARGISNULL(1) ? JsonbToCString(NULL, &PG_GETARG_JSONB_P(1)->root, 0)
											  : NULL;
}

/* Each row is a list of strings. */
static Datum
return_texts(FunctionCallInfo fcinfo, List *rows)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	AttInMetadata *columns;

	InitMaterializedSRF(fcinfo, 0);
	columns = TupleDescGetAttInMetadata(result->setDesc);
	foreach_ptr (List, row, rows)
	{
		char **texts = palloc(result->setDesc->natts * sizeof(char *));

		for (int i = 0; i < result->setDesc->natts; i++)
			texts[i] = list_nth(row, i);
		tuplestore_puttuple(result->setResult, BuildTupleFromCStrings(columns, texts));
	}
	return (Datum) 0;
}

static void
return_line(const char *line, int length, void *arg)
{
	ReturnSetInfo *result = arg;
	Datum value = PointerGetDatum(cstring_to_text_with_len(line, length));

	tuplestore_putvalues(result->setResult, result->setDesc, &value, &(bool){false});
}

PG_FUNCTION_INFO_V1(matview_ch_execute);
Datum
matview_ch_execute(PG_FUNCTION_ARGS)
{
	argument_require(fcinfo, 0, "script");
	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	ch_execute_script(argument_text(fcinfo, 0), parameters_of(fcinfo), return_line,
					  fcinfo->resultinfo);
	return (Datum) 0;
}

PG_FUNCTION_INFO_V1(matview_ch_query);
Datum
matview_ch_query(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	char *sql;

	argument_require(fcinfo, 0, "query");
	InitMaterializedSRF(fcinfo, 0);
	sql = ch_translate_query(argument_text(fcinfo, 0), parameters_of(fcinfo), result->setDesc);
	SPI_connect();
	SPI_execute_extended(sql, &(SPIExecuteOptions){.read_only = true,
												   .dest = sql_store_receiver(result->setResult)});
	SPI_finish();
	return (Datum) 0;
}

PG_FUNCTION_INFO_V1(matview_ch_translate);
Datum
matview_ch_translate(PG_FUNCTION_ARGS)
{
	PG_RETURN_TEXT_P(
		cstring_to_text(ch_translate_script(argument_text(fcinfo, 0), parameters_of(fcinfo))));
}

PG_FUNCTION_INFO_V1(matview_ch_table_property);
Datum
matview_ch_table_property(PG_FUNCTION_ARGS)
{
	ChScript script = {.context = CurrentMemoryContext};
	ChTable *table = ch_table_by_oid(&script, PG_GETARG_OID(0));

	if (!table)
		PG_RETURN_NULL();
	PG_RETURN_TEXT_P(cstring_to_text(ch_table_property(&script, table, argument_text(fcinfo, 1))));
}

PG_FUNCTION_INFO_V1(matview_ch_table_columns);
Datum
matview_ch_table_columns(PG_FUNCTION_ARGS)
{
	ChScript script = {.context = CurrentMemoryContext};
	ChTable *table = ch_table_by_oid(&script, PG_GETARG_OID(0));

	return return_texts(fcinfo, table ? ch_described_columns(&script, table) : NIL);
}

/* Views take the owner's word for it, as they must when the owner truncates the table. */
PG_FUNCTION_INFO_V1(matview_ch_write_as);
Datum
matview_ch_write_as(PG_FUNCTION_ARGS)
{
	const char *cause = argument_text(fcinfo, 0);
	Oid relid = PG_GETARG_OID(1);

	if (strcmp(cause, "expiry") != 0 && strcmp(cause, "replacement") != 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("unknown cause \"%s\"", cause),
				errhint("The causes are expiry and replacement."));
	definition_check_ownership(relid);

	/* A survey would take these for plain writes. */
	job_lock(tree_root(relid));
	cause_begin(relid, strcmp(cause, "expiry") == 0 ? CAUSE_EXPIRY : CAUSE_REPLACE);
	sql_run("%s", argument_text(fcinfo, 2));
	cause_end();
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(matview_ch_dialect_functions);
Datum
matview_ch_dialect_functions(PG_FUNCTION_ARGS)
{
	return return_texts(fcinfo, ch_list_functions());
}
