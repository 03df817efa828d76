/*
 * builtins.c
 *    The functions on numbers, times and text that translated queries call.
 */
#include "postgres.h"

#include <math.h>

#include "catalog/pg_type.h"
#include "fmgr.h"
#include "mb/pg_wchar.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datetime.h"
#include "utils/lsyscache.h"
#include "utils/uuid.h"

#include "aggregate/aggregation.h"
#include "base/compat.h"
#include "dialect/runtime/scalar.h"

/* What a function has made of its last constant argument. */
typedef struct Memo
{
	text *argument;
	const void *meaning;
	MemoryContext context;
} Memo;

const void *
ch_read_type(const char *text)
{
	return ch_type_from_text(text);
}

static const void *
read_zone(const char *name)
{
	return ch_zone(name);
}

const void *
ch_remembered(FunctionCallInfo fcinfo, int position, const void *(*read)(const char *) )
{
	text *argument = PG_GETARG_TEXT_P(position);
	Memo *memo = fcinfo->flinfo->fn_extra;
	MemoryContext outer;

	if (!memo)
	{
		fcinfo->flinfo->fn_extra = memo =
			MemoryContextAllocZero(fcinfo->flinfo->fn_mcxt, sizeof(Memo));
		memo->context = AllocSetContextCreate(fcinfo->flinfo->fn_mcxt, "matview_ch argument",
											  ALLOCSET_SMALL_SIZES);
	}
	if (memo->argument && VARSIZE(argument) == VARSIZE(memo->argument) &&
		memcmp(argument, memo->argument, VARSIZE(argument)) == 0)
		return memo->meaning;

	memo->argument = NULL;
	MemoryContextReset(memo->context);
	outer = MemoryContextSwitchTo(memo->context);
	memo->meaning = read(text_to_cstring(argument));
	memo->argument = PG_GETARG_TEXT_P_COPY(position);
	MemoryContextSwitchTo(outer);
	return memo->meaning;
}

static Datum
from_text(FunctionCallInfo fcinfo, bool or_null)
{
	const ChType *type;
	char *string;
	Datum value;

	if (PG_ARGISNULL(0) || PG_ARGISNULL(1))
		PG_RETURN_NULL();
	type = ch_remembered(fcinfo, 1, ch_read_type);

	/* The views of version 0.1.0 ask for a DateTime64(9) as a timestamptz. */
	if (type->kind == CH_DATETIME && type->scale > 6 &&
		get_fn_expr_argtype(fcinfo->flinfo, 2) == TIMESTAMPTZOID)
		type = ch_datetime_type(64, 6, type->zone);
	if (type->kind == CH_INT && type->bits == 64 && !type->is_signed &&
		get_fn_expr_argtype(fcinfo->flinfo, 2) == NUMERICOID)
		type = &ch_wide_uint64;
	if (!ch_can_scan(type) || ch_type_oid(type) != get_fn_expr_argtype(fcinfo->flinfo, 2))
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot read a value of type %s as %s", ch_type_text(type),
					   format_type_be(get_fn_expr_argtype(fcinfo->flinfo, 2))));
	string = text_to_cstring(PG_GETARG_TEXT_PP(0));
	if (ch_scan(string, type, &value))
		return value;
	if (!or_null)
		ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
				errmsg("\"%s\" is not a value of type %s", string, ch_type_text(type)));
	PG_RETURN_NULL();
}

PG_FUNCTION_INFO_V1(matview_ch_from_text);
Datum
matview_ch_from_text(PG_FUNCTION_ARGS)
{
	return from_text(fcinfo, false);
}

PG_FUNCTION_INFO_V1(matview_ch_from_text_or_null);
Datum
matview_ch_from_text_or_null(PG_FUNCTION_ARGS)
{
	return from_text(fcinfo, true);
}

PG_FUNCTION_INFO_V1(matview_ch_to_text);
Datum
matview_ch_to_text(PG_FUNCTION_ARGS)
{
	StringInfoData out;

	initStringInfo(&out);
	ch_format(&out, PG_GETARG_DATUM(0), get_fn_expr_argtype(fcinfo->flinfo, 0),
			  ch_remembered(fcinfo, 1, ch_read_type));
	PG_RETURN_TEXT_P(cstring_to_text_with_len(out.data, out.len));
}

PG_FUNCTION_INFO_V1(matview_ch_without_padding);
Datum
matview_ch_without_padding(PG_FUNCTION_ARGS)
{
	text *string = PG_GETARG_TEXT_PP(0);

	if (memchr(VARDATA_ANY(string), '\1', VARSIZE_ANY_EXHDR(string)))
		ereport(ERROR, errcode(ERRCODE_CHARACTER_NOT_IN_REPERTOIRE),
				errmsg("string would have the zero bytes that pad a short FixedString"),
				errhint("Write toString() around the FixedString, which takes them off."));
	PG_RETURN_TEXT_P(string);
}

PG_FUNCTION_INFO_V1(matview_ch_to_json_text);
Datum
matview_ch_to_json_text(PG_FUNCTION_ARGS)
{
	StringInfoData out;

	initStringInfo(&out);
	ch_format_json(&out,
				   &(ChItem){PG_GETARG_DATUM(0), false, get_fn_expr_argtype(fcinfo->flinfo, 0),
							 ch_remembered(fcinfo, 1, ch_read_type)});
	PG_RETURN_TEXT_P(cstring_to_text_with_len(out.data, out.len));
}

PG_FUNCTION_INFO_V1(matview_ch_to_local);
Datum
matview_ch_to_local(PG_FUNCTION_ARGS)
{
	PG_RETURN_TIMESTAMP(
		ch_to_local(PG_GETARG_TIMESTAMPTZ(0), (pg_tz *) ch_remembered(fcinfo, 1, read_zone)));
}

PG_FUNCTION_INFO_V1(matview_ch_from_local);
Datum
matview_ch_from_local(PG_FUNCTION_ARGS)
{
	PG_RETURN_TIMESTAMPTZ(
		ch_from_local(PG_GETARG_TIMESTAMP(0), (pg_tz *) ch_remembered(fcinfo, 1, read_zone)));
}

PG_FUNCTION_INFO_V1(matview_ch_format_time);
Datum
matview_ch_format_time(PG_FUNCTION_ARGS)
{
	StringInfoData out;
	const char *unknown;

	initStringInfo(&out);
	unknown = ch_format_time(&out, PG_GETARG_TIMESTAMPTZ(0),
							 (pg_tz *) ch_remembered(fcinfo, 2, read_zone),
							 text_to_cstring(PG_GETARG_TEXT_PP(1)));
	if (unknown)
		ereport(ERROR, errcode(ERRCODE_INVALID_DATETIME_FORMAT),
				errmsg("format specifier \"%s\" not recognized", unknown));
	PG_RETURN_TEXT_P(cstring_to_text_with_len(out.data, out.len));
}

static int32
bucket_size(FunctionCallInfo fcinfo, int position)
{
	if (PG_GETARG_INT32(position) <= 0)
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("size of a bucket must be positive"));
	return PG_GETARG_INT32(position);
}

PG_FUNCTION_INFO_V1(matview_ch_start_of_hours);
Datum
matview_ch_start_of_hours(PG_FUNCTION_ARGS)
{
	PG_RETURN_TIMESTAMPTZ(ch_start_of_hours(PG_GETARG_TIMESTAMPTZ(0), bucket_size(fcinfo, 1),
											(pg_tz *) ch_remembered(fcinfo, 2, read_zone)));
}

PG_FUNCTION_INFO_V1(matview_ch_float_divide);
Datum
matview_ch_float_divide(PG_FUNCTION_ARGS)
{
	double a = PG_GETARG_FLOAT8(0);
	double b = PG_GETARG_FLOAT8(1);

	PG_RETURN_FLOAT8(b == 0 ? a * copysign(INFINITY, b) : a / b);
}

PG_FUNCTION_INFO_V1(matview_ch_float_modulo);
Datum
matview_ch_float_modulo(PG_FUNCTION_ARGS)
{
	double a = PG_GETARG_FLOAT8(0);
	double b = PG_GETARG_FLOAT8(1);

	/* Not fmod(), which is exact where ClickHouse is not. */
	PG_RETURN_FLOAT8(b == 0 ? NAN : a - trunc(a / b) * b);
}

/* A quotient of two logarithms would miss the whole numbers. */
PG_FUNCTION_INFO_V1(matview_ch_log2);
Datum
matview_ch_log2(PG_FUNCTION_ARGS)
{
	PG_RETURN_FLOAT8(log2(PG_GETARG_FLOAT8(0)));
}

/* The product is rounded as a float first, so 19.99 at scale 2 is 19.98, as in ClickHouse. */
static Datum
scaled_to_decimal(double scaled, int scale)
{
	if (!isfinite(scaled) || scale < 0 || scale > CH_MAX_DECIMAL_DIGITS)
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("value does not fit a Decimal"));
	return ch_numeric(psprintf("%.0fe-%d", trunc(scaled), scale));
}

PG_FUNCTION_INFO_V1(matview_ch_float_to_decimal);
Datum
matview_ch_float_to_decimal(PG_FUNCTION_ARGS)
{
	int scale = PG_GETARG_INT32(1);

	if (get_fn_expr_argtype(fcinfo->flinfo, 0) == FLOAT4OID)
		return scaled_to_decimal((float) (PG_GETARG_FLOAT4(0) * powf(10, scale)), scale);
	return scaled_to_decimal(PG_GETARG_FLOAT8(0) * pow(10, scale), scale);
}

PG_FUNCTION_INFO_V1(matview_ch_within);
Datum
matview_ch_within(PG_FUNCTION_ARGS)
{
	int64 value = PG_GETARG_INT64(0);

	if (value < PG_GETARG_INT64(1) || value > PG_GETARG_INT64(2))
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("%lld is out of the range from %lld to %lld", (long long) value,
					   (long long) PG_GETARG_INT64(1), (long long) PG_GETARG_INT64(2)),
				errdetail("ClickHouse would wrap it around."),
				errhint("Use a wider or a signed type."));
	PG_RETURN_INT64(value);
}

PG_FUNCTION_INFO_V1(matview_ch_narrowed);
Datum
matview_ch_narrowed(PG_FUNCTION_ARGS)
{
	if (DatumGetBool(DirectFunctionCall2(numeric_gt, PG_GETARG_DATUM(0),
										 NumericGetDatum(int64_to_numeric(PG_INT64_MAX)))))
		ereport(ERROR, errcode(ERRCODE_NUMERIC_VALUE_OUT_OF_RANGE),
				errmsg("a UInt64 of 2^63 or more does not fit here"),
				errhint("Declare the column or the element as UInt128."));
	return DirectFunctionCall1(numeric_int8, PG_GETARG_DATUM(0));
}

PG_FUNCTION_INFO_V1(matview_ch_not_null);
Datum
matview_ch_not_null(PG_FUNCTION_ARGS)
{
	if (PG_ARGISNULL(0))
		ereport(ERROR, errcode(ERRCODE_NULL_VALUE_NOT_ALLOWED),
				errmsg("cannot convert NULL to a type that is not Nullable"));
	return PG_GETARG_DATUM(0);
}

PG_FUNCTION_INFO_V1(matview_ch_one_of);
Datum
matview_ch_one_of(PG_FUNCTION_ARGS)
{
	ArrayIterator labels = array_create_iterator(PG_GETARG_ARRAYTYPE_P(1), 0, NULL);
	char *string = text_to_cstring(PG_GETARG_TEXT_PP(0));
	Datum label;
	bool is_null;

	while (array_iterate(labels, &label, &is_null))
	{
		if (!is_null && strcmp(TextDatumGetCString(label), string) == 0)
			return PG_GETARG_DATUM(0);
	}
	ereport(ERROR, errcode(ERRCODE_INVALID_TEXT_REPRESENTATION),
			errmsg("\"%s\" is not a label of the enum", string));
}

PG_FUNCTION_INFO_V1(matview_ch_in_step);
Datum
matview_ch_in_step(PG_FUNCTION_ARGS)
{
	ArrayType *array = PG_GETARG_ARRAYTYPE_P(0);

	if (ArrayGetNItems(ARR_NDIM(array), ARR_DIMS(array)) != PG_GETARG_INT32(1))
		ereport(ERROR, errcode(ERRCODE_ARRAY_SUBSCRIPT_ERROR),
				errmsg("arrays that go in step differ in length"));
	PG_RETURN_ARRAYTYPE_P(array);
}

PG_FUNCTION_INFO_V1(matview_ch_throw_if);
Datum
matview_ch_throw_if(PG_FUNCTION_ARGS)
{
	if (PG_GETARG_BOOL(0))
		ereport(ERROR, errcode(ERRCODE_RAISE_EXCEPTION),
				errmsg("%s", text_to_cstring(PG_GETARG_TEXT_PP(1))));
	PG_RETURN_INT16(0);
}

/* ClickHouse orders UUIDs by their second half first. */
PG_FUNCTION_INFO_V1(matview_ch_uuid_order);
Datum
matview_ch_uuid_order(PG_FUNCTION_ARGS)
{
	const pg_uuid_t *uuid = PG_GETARG_UUID_P(0);
	pg_uuid_t *swapped = palloc(sizeof(pg_uuid_t));

	for (int i = 0; i < UUID_LEN; i++)
		swapped->data[i] = uuid->data[(i + UUID_LEN / 2) % UUID_LEN];
	PG_RETURN_UUID_P(swapped);
}

/* A negative start counts from the end; a negative length leaves so many off it. */
PG_FUNCTION_INFO_V1(matview_ch_byte_substring);
Datum
matview_ch_byte_substring(PG_FUNCTION_ARGS)
{
	text *whole = PG_GETARG_TEXT_PP(0);
	int64 size = VARSIZE_ANY_EXHDR(whole);
	int64 start = Max(Min(PG_GETARG_INT64(1), PG_INT32_MAX), PG_INT32_MIN);
	int64 length = Max(Min(PG_GETARG_INT64(2), PG_INT64_MAX / 2), PG_INT32_MIN);
	int64 first = start > 0 ? start - 1 : size + start;
	int64 end = Min(length < 0 ? size + length : first + length, size);

	first = Max(first, 0);
	if (first >= end)
		PG_RETURN_TEXT_P(cstring_to_text(""));
	if (!pg_verifymbstr(VARDATA_ANY(whole) + first, end - first, true))
		ereport(ERROR, errcode(ERRCODE_CHARACTER_NOT_IN_REPERTOIRE),
				errmsg("substring would split a character"),
				errdetail("It counts bytes, and text must be valid."),
				errhint("PostgreSQL's own substring() counts characters."));
	PG_RETURN_TEXT_P(cstring_to_text_with_len(VARDATA_ANY(whole) + first, end - first));
}

PG_FUNCTION_INFO_V1(matview_ch_byte_position);
Datum
matview_ch_byte_position(PG_FUNCTION_ARGS)
{
	char *whole = text_to_cstring(PG_GETARG_TEXT_PP(0));
	int64 start = Max(PG_GETARG_INT64(2), 1) - 1;
	char *found =
		start > strlen(whole) ? NULL : strstr(whole + start, text_to_cstring(PG_GETARG_TEXT_PP(1)));

	PG_RETURN_INT64(found ? found - whole + 1 : 0);
}

static const void *
read_pattern(const char *text)
{
	const char *problem;
	char *pattern = ch_translate_pattern(text, PATTERN_MATCH, &problem);

	if (!pattern)
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("a pattern with %s is not supported", problem), errhint(CH_PATTERN_HINT));
	return pattern;
}

PG_FUNCTION_INFO_V1(matview_ch_match_pattern);
Datum
matview_ch_match_pattern(PG_FUNCTION_ARGS)
{
	PG_RETURN_TEXT_P(cstring_to_text(ch_remembered(fcinfo, 0, read_pattern)));
}

PG_FUNCTION_INFO_V1(matview_ch_quantile_disc);
Datum
matview_ch_quantile_disc(PG_FUNCTION_ARGS)
{
	Parameter level = {get_fn_expr_argtype(fcinfo->flinfo, 1), PG_GETARG_DATUM(1), true};

	return aggregation_finalize(PG_GETARG_BYTEA_PP(0), level, &fcinfo->isnull);
}

PG_FUNCTION_INFO_V1(matview_ch_funnel_level);
Datum
matview_ch_funnel_level(PG_FUNCTION_ARGS)
{
	Parameter window = {FLOAT8OID, PG_GETARG_DATUM(1), .modes = PG_GETARG_INT32(2)};

	return aggregation_finalize(PG_GETARG_BYTEA_PP(0), window, &fcinfo->isnull);
}

PG_FUNCTION_INFO_V1(matview_ch_bfloat16);
Datum
matview_ch_bfloat16(PG_FUNCTION_ARGS)
{
	int exponent;
	float fraction = frexpf(PG_GETARG_FLOAT4(0), &exponent);

	PG_RETURN_FLOAT8(ldexp(trunc(ldexp(fraction, 8)), exponent - 8));
}

PG_FUNCTION_INFO_V1(matview_ch_from_bytes);
Datum
matview_ch_from_bytes(PG_FUNCTION_ARGS)
{
	bytea *bytes = PG_GETARG_BYTEA_PP(0);

	if (memchr(VARDATA_ANY(bytes), 0, VARSIZE_ANY_EXHDR(bytes)))
		ereport(ERROR, errcode(ERRCODE_CHARACTER_NOT_IN_REPERTOIRE),
				errmsg("a string cannot hold a zero byte"), errhint("hex() writes any bytes."));
	pg_verifymbstr(VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes), false);
	PG_RETURN_TEXT_P(bytes);
}
