/*
 * dialect.c
 *    execute(), translate(), and what their steps and system.tables call.
 */
#include "postgres.h"

#include "funcapi.h"
#include "utils/jsonb.h"

#include "api/arguments.h"
#include "definition/cause.h"
#include "dialect/statement/script.h"
#include "dialect/statement/translators.h"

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
	Jsonb *parameters = PG_NARGS() > 1 && !PG_ARGISNULL(1) ? PG_GETARG_JSONB_P(1) : NULL;

	argument_require(fcinfo, 0, "script");
	InitMaterializedSRF(fcinfo, MAT_SRF_USE_EXPECTED_DESC);
	ch_execute_script(argument_text(fcinfo, 0),
					  parameters ? JsonbToCString(NULL, &parameters->root, 0) : NULL, return_line,
					  fcinfo->resultinfo);
	return (Datum) 0;
}

PG_FUNCTION_INFO_V1(matview_ch_translate);
Datum
matview_ch_translate(PG_FUNCTION_ARGS)
{
	PG_RETURN_TEXT_P(cstring_to_text(ch_translate_script(argument_text(fcinfo, 0))));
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

	cause_begin(relid, strcmp(cause, "expiry") == 0 ? CAUSE_EXPIRY : CAUSE_REPLACE);
	sql_run("%s", argument_text(fcinfo, 2));
	cause_end();
	PG_RETURN_VOID();
}

PG_FUNCTION_INFO_V1(matview_ch_dialect_functions);
Datum
matview_ch_dialect_functions(PG_FUNCTION_ARGS)
{
	ReturnSetInfo *result = (ReturnSetInfo *) fcinfo->resultinfo;
	ListCell *cell;

	InitMaterializedSRF(fcinfo, 0);
	foreach (cell, ch_list_functions())
		tuplestore_putvalues(result->setResult, result->setDesc,
							 (Datum[]){CStringGetTextDatum(linitial(lfirst(cell))),
									   CStringGetTextDatum(lsecond(lfirst(cell)))},
							 (bool[]){false, false});
	return (Datum) 0;
}
