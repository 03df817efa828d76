/*
 * row.c
 *    least_row() and row_field(), by which final picks the values that a merge keeps.
 *
 * Rows are compared by their binary images, as by the operator *<, because that
 * order exists for every type.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "executor/executor.h"
#include "fmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

PG_FUNCTION_INFO_V1(matview_ch_lesser_row);
PG_FUNCTION_INFO_V1(matview_ch_row_field);

static void
check_row_type(Oid type)
{
	if (!type_is_rowtype(type))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("type %s is not a row type", format_type_be(type)));
}

Datum
matview_ch_lesser_row(PG_FUNCTION_ARGS)
{
	/* The comparison keeps its own cache in fn_extra, so this is the first call. */
	if (fcinfo->flinfo->fn_extra == NULL)
		check_row_type(get_fn_expr_argtype(fcinfo->flinfo, 0));
	PG_RETURN_DATUM(PG_GETARG_DATUM(DatumGetBool(record_image_le(fcinfo)) ? 0 : 1));
}

Datum
matview_ch_row_field(PG_FUNCTION_ARGS)
{
	Oid expected = get_fn_expr_argtype(fcinfo->flinfo, 2);
	HeapTupleHeader row;
	TupleDesc desc;
	int field;
	Oid actual = InvalidOid;

	if (PG_ARGISNULL(0) || PG_ARGISNULL(1))
		PG_RETURN_NULL();
	row = PG_GETARG_HEAPTUPLEHEADER(0);
	field = PG_GETARG_INT32(1);

	desc = lookup_rowtype_tupdesc(HeapTupleHeaderGetTypeId(row), HeapTupleHeaderGetTypMod(row));
	if (field >= 1 && field <= desc->natts)
		actual = TupleDescAttr(desc, field - 1)->atttypid;
	ReleaseTupleDesc(desc);
	if (!OidIsValid(actual) || (actual != expected && getBaseType(actual) != expected))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("row has no field %d of type %s", field, format_type_be(expected)));

	return GetAttributeByNum(row, field, &fcinfo->isnull);
}
