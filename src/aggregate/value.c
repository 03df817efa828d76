/*
 * value.c
 *	  The SQL values that aggregates keep: copying, ordering, writing, reading.
 *
 * The types' send and receive functions are of no use here: they are
 * big-endian, and those for text follow the client's encoding.
 */
#include "postgres.h"

#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/datum.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"
#include "utils/uuid.h"

#include "aggregate/value.h"
#include "base/compat.h"

static void
write_integer(Writer *out, const ValueType *type, Datum value)
{
	switch (type->length)
	{
		case 1:
			put_signed(out, DatumGetBool(value));
			break;
		case 2:
			put_signed(out, DatumGetInt16(value));
			break;
		case 4:
			put_signed(out, DatumGetInt32(value));
			break;
		default:
			put_signed(out, DatumGetInt64(value));
			break;
	}
}

static int64
get_between(Reader *in, int64 least, int64 greatest)
{
	int64 value = get_signed(in);

	if (value < least || value > greatest)
		state_invalid("A value is out of range for its type.");
	return value;
}

static Datum
read_bool(Reader *in, const ValueType *type)
{
	return BoolGetDatum(get_between(in, 0, 1) != 0);
}

static Datum
read_int2(Reader *in, const ValueType *type)
{
	return Int16GetDatum((int16) get_between(in, PG_INT16_MIN, PG_INT16_MAX));
}

static Datum
read_int4(Reader *in, const ValueType *type)
{
	return Int32GetDatum((int32) get_between(in, PG_INT32_MIN, PG_INT32_MAX));
}

static Datum
read_int8(Reader *in, const ValueType *type)
{
	return Int64GetDatum(get_signed(in));
}

static Datum
read_date(Reader *in, const ValueType *type)
{
	DateADT date = (DateADT) get_between(in, PG_INT32_MIN, PG_INT32_MAX);

	if (!DATE_NOT_FINITE(date) && !IS_VALID_DATE(date))
		state_invalid("A date is out of range.");
	return DateADTGetDatum(date);
}

static Datum
read_time(Reader *in, const ValueType *type)
{
	return TimeADTGetDatum(get_between(in, 0, USECS_PER_DAY));
}

static Datum
read_timestamp(Reader *in, const ValueType *type)
{
	Timestamp timestamp = get_signed(in);

	if (!TIMESTAMP_NOT_FINITE(timestamp) && !IS_VALID_TIMESTAMP(timestamp))
		state_invalid("A timestamp is out of range.");
	return TimestampGetDatum(timestamp);
}

static void
write_float4(Writer *out, const ValueType *type, Datum value)
{
	float4 number = DatumGetFloat4(value);
	uint32 bits;

	memcpy(&bits, &number, sizeof(bits));
	put_uint32(out, bits);
}

static Datum
read_float4(Reader *in, const ValueType *type)
{
	uint32 bits = get_uint32(in);
	float4 number;

	memcpy(&number, &bits, sizeof(number));
	return Float4GetDatum(number);
}

static void
write_float8(Writer *out, const ValueType *type, Datum value)
{
	put_float8(out, DatumGetFloat8(value));
}

static Datum
read_float8(Reader *in, const ValueType *type)
{
	return Float8GetDatum(get_float8(in));
}

static void
write_interval(Writer *out, const ValueType *type, Datum value)
{
	const Interval *interval = DatumGetIntervalP(value);

	put_signed(out, interval->month);
	put_signed(out, interval->day);
	put_signed(out, interval->time);
}

static Datum
read_interval(Reader *in, const ValueType *type)
{
	Interval *interval = palloc(sizeof(Interval));

	interval->month = (int32) get_between(in, PG_INT32_MIN, PG_INT32_MAX);
	interval->day = (int32) get_between(in, PG_INT32_MIN, PG_INT32_MAX);
	interval->time = get_signed(in);
	return IntervalPGetDatum(interval);
}

static void
write_uuid(Writer *out, const ValueType *type, Datum value)
{
	memcpy(put_space(out, UUID_LEN), DatumGetUUIDP(value), UUID_LEN);
}

static Datum
read_uuid(Reader *in, const ValueType *type)
{
	return datumCopy(PointerGetDatum(get_bytes(in, UUID_LEN)), false, UUID_LEN);
}

static void
write_text(Writer *out, const ValueType *type, Datum value)
{
	const text *string = DatumGetTextPP(value);

	put_text(out, VARDATA_ANY(string), VARSIZE_ANY_EXHDR(string));
}

static Datum
read_text(Reader *in, const ValueType *type)
{
	int length;
	const char *data = get_text(in, &length);

	return PointerGetDatum(cstring_to_text_with_len(data, length));
}

static void
write_bytea(Writer *out, const ValueType *type, Datum value)
{
	const bytea *bytes = DatumGetByteaPP(value);

	put_string(out, VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes));
}

static Datum
read_bytea(Reader *in, const ValueType *type)
{
	int length;
	const char *data = get_string(in, &length);

	return PointerGetDatum(cstring_to_text_with_len(data, length));
}

/* For the types whose text depends on no setting, and whose layout is core's business. */
static void
write_as_text(Writer *out, const ValueType *type, Datum value)
{
	PGFunction output = type->oid == NUMERICOID ? numeric_out
						: type->oid == INETOID	? inet_out
												: jsonb_out;
	char *string = DatumGetCString(DirectFunctionCall1(output, value));

	put_text(out, string, (int) strlen(string));
	pfree(string);
}

static Datum
read_from_text(Reader *in, const ValueType *type)
{
	PGFunction input = type->oid == NUMERICOID ? numeric_in
					   : type->oid == INETOID  ? inet_in
											   : jsonb_in;
	char *string = get_cstring(in);
	Datum value = DirectFunctionCall3(input, CStringGetDatum(string), ObjectIdGetDatum(type->oid),
									  Int32GetDatum(-1));

	pfree(string);
	return value;
}

static void
write_datum(Writer *out, const ValueType *type, Datum value)
{
	Size size = datumEstimateSpace(value, false, type->by_value, type->length);
	char *next = (char *) put_space(out, (int) size);

	if (!out->local)
		elog(ERROR, "a state cannot hold values of type %u", type->oid);
	datumSerialize(value, false, type->by_value, type->length, &next);
}

static Datum
read_datum(Reader *in, const ValueType *type)
{
	char *next = (char *) in->next;
	bool isnull;
	Datum value;

	Assert(in->local);
	value = datumRestore(&next, &isnull);
	in->next = (const uint8 *) next;
	return value;
}

#define LAYOUT_1 1, true, TYPALIGN_CHAR, false
#define LAYOUT_2 2, true, TYPALIGN_SHORT, false
#define LAYOUT_4 4, true, TYPALIGN_INT, false
#define LAYOUT_8 8, FLOAT8PASSBYVAL, TYPALIGN_DOUBLE, false
#define LAYOUT_INTERVAL sizeof(Interval), false, TYPALIGN_DOUBLE, false
#define LAYOUT_UUID UUID_LEN, false, TYPALIGN_CHAR, false
#define LAYOUT_VARLENA -1, false, TYPALIGN_INT, false
#define LAYOUT_STRING -1, false, TYPALIGN_INT, true

/* In the order of their codes, which are stored: only ever append. */
static const ValueType storable_types[] = {
	{"bool", 1, BOOLOID, LAYOUT_1, btboolcmp, write_integer, read_bool},
	{"int2", 2, INT2OID, LAYOUT_2, btint2cmp, write_integer, read_int2},
	{"int4", 3, INT4OID, LAYOUT_4, btint4cmp, write_integer, read_int4},
	{"int8", 4, INT8OID, LAYOUT_8, btint8cmp, write_integer, read_int8},
	{"float4", 5, FLOAT4OID, LAYOUT_4, btfloat4cmp, write_float4, read_float4},
	{"float8", 6, FLOAT8OID, LAYOUT_8, btfloat8cmp, write_float8, read_float8},
	{"numeric", 7, NUMERICOID, LAYOUT_VARLENA, numeric_cmp, write_as_text, read_from_text},
	{"money", 8, MONEYOID, LAYOUT_8, cash_cmp, write_integer, read_int8},
	{"text", 9, TEXTOID, LAYOUT_STRING, bttextcmp, write_text, read_text},
	{"bpchar", 10, BPCHAROID, LAYOUT_STRING, bpcharcmp, write_text, read_text},
	{"bytea", 11, BYTEAOID, LAYOUT_VARLENA, byteacmp, write_bytea, read_bytea},
	{"date", 12, DATEOID, LAYOUT_4, date_cmp, write_integer, read_date},
	{"time", 13, TIMEOID, LAYOUT_8, time_cmp, write_integer, read_time},
	{"timestamp", 14, TIMESTAMPOID, LAYOUT_8, timestamp_cmp, write_integer, read_timestamp},
	{"timestamptz", 15, TIMESTAMPTZOID, LAYOUT_8, timestamp_cmp, write_integer, read_timestamp},
	{"interval", 16, INTERVALOID, LAYOUT_INTERVAL, interval_cmp, write_interval, read_interval},
	{"uuid", 17, UUIDOID, LAYOUT_UUID, uuid_cmp, write_uuid, read_uuid},
	{"inet", 18, INETOID, LAYOUT_VARLENA, network_cmp, write_as_text, read_from_text},
	{"jsonb", 19, JSONBOID, LAYOUT_VARLENA, jsonb_cmp, write_as_text, read_from_text},
};

const ValueType *
value_type_by_code(uint8 code)
{
	return code >= 1 && code <= lengthof(storable_types) ? &storable_types[code - 1] : NULL;
}

const ValueType *
value_type_by_name(const char *name, int length)
{
	for (int i = 0; i < lengthof(storable_types); i++)
		if (strncmp(storable_types[i].name, name, length) == 0 &&
			storable_types[i].name[length] == '\0')
			return &storable_types[i];
	return NULL;
}

static const ValueType *
find_storable(Oid type)
{
	for (int i = 0; i < lengthof(storable_types); i++)
		if (storable_types[i].oid == type)
			return &storable_types[i];
	return NULL;
}

/* A domain or varchar is stored as the type whose bytes and order it shares. */
const ValueType *
value_type_storable(Oid type)
{
	const ValueType *found = find_storable(type);

	if (found != NULL)
		return found;
	type = getBaseType(type);
	return find_storable(type == VARCHAROID ? TEXTOID : type);
}

const ValueType *
value_type_of(Oid type)
{
	const ValueType *storable = value_type_storable(type);
	ValueType *other;

	if (storable != NULL && storable->oid == type)
		return storable;

	other = palloc0(sizeof(ValueType));
	other->oid = type;
	get_typlenbyvalalign(type, &other->length, &other->by_value, &other->align);
	other->collatable = type_is_collatable(type);
	other->compare = storable != NULL ? storable->compare : NULL;
	other->write = write_datum;
	other->read = read_datum;
	return other;
}

const ValueType *
value_type_copy(const ValueType *type, MemoryContext context)
{
	if (type->code != 0)
		return type;
	return memcpy(MemoryContextAlloc(context, sizeof(ValueType)), type, sizeof(ValueType));
}

Datum
value_copy(const ValueType *type, Datum value, MemoryContext context)
{
	Size size;

	if (type->by_value)
		return value;
	if (type->length == -1)
		value = PointerGetDatum(PG_DETOAST_DATUM(value));
	size = value_size(type, value);
	return PointerGetDatum(memcpy(MemoryContextAlloc(context, size), DatumGetPointer(value), size));
}

void
value_free(const ValueType *type, Datum value)
{
	if (!type->by_value)
		pfree(DatumGetPointer(value));
}

Size
value_size(const ValueType *type, Datum value)
{
	return datumGetSize(value, type->by_value, type->length);
}

void
value_replace(const ValueType *type, Datum *slot, Datum value, MemoryContext context)
{
	Datum old = *slot;

	*slot = value_copy(type, value, context);
	if (old != (Datum) 0)
		value_free(type, old);
}

int
value_compare_portably(const ValueType *type, Datum a, Datum b)
{
	return DatumGetInt32(DirectFunctionCall2Coll(type->compare, C_COLLATION_OID, a, b));
}

Datum
value_array(const ValueType *type, Datum *values, int count)
{
	return PointerGetDatum(
		construct_array(values, count, type->oid, type->length, type->by_value, type->align));
}
