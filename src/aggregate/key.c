/*
 * key.c
 *	  Bytes that stand for a value when only equality matters.
 *
 * Core's hash functions will not do: they differ with byte order, and core
 * does not promise them to anyone who stores their results.
 */
#include "postgres.h"

#include <math.h>
#include <sys/socket.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "access/htup_details.h"
#include "base/compat.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "common/int.h"
#include "miscadmin.h"
#include "aggregate/key.h"
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/inet.h"
#include "utils/jsonb.h"
#include "utils/lsyscache.h"
#include "utils/multirangetypes.h"
#include "utils/numeric.h"
#include "utils/rangetypes.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"
#include "utils/uuid.h"

#if XXH_VERSION_NUMBER < 800
#error "XXH3 is stable only from xxHash 0.8.0"
#endif

/* The high byte of a numeric's sign in the protocol; greater ones are NaN and the infinities. */
#define SENT_NEGATIVE 0x40

#define CANONICAL_NAN UINT64CONST(0x7FF8000000000000)

static void
set_bytes(Key *key, const void *data, int length)
{
	key->data = data;
	key->length = length;
}

static void
set_word(Key *key, uint64 word)
{
	key->word = little_endian_64(word);
	set_bytes(key, &key->word, sizeof(key->word));
}

static void
set_text(Key *key, const char *data, int length)
{
	data = text_as_utf8(data, &length);
	set_bytes(key, data, length);
}

static void
set_written(Key *key, const Writer *out)
{
	set_bytes(key, out->buffer.data, out->buffer.len);
}

static void
byte_key(Datum value, Key *key)
{
	set_word(key, DatumGetUInt8(value));
}

static void
int2_key(Datum value, Key *key)
{
	set_word(key, (int64) DatumGetInt16(value));
}

static void
int4_key(Datum value, Key *key)
{
	set_word(key, (int64) DatumGetInt32(value));
}

static void
int8_key(Datum value, Key *key)
{
	set_word(key, DatumGetInt64(value));
}

static void
oid_key(Datum value, Key *key)
{
	set_word(key, DatumGetObjectId(value));
}

/* The next field of what numeric_send() gives. */
static int16
get_network_int16(Reader *in)
{
	const uint8 *bytes = get_bytes(in, 2);

	return (int16) (bytes[0] << 8 | bytes[1]);
}

/* False unless these digits of base 10000 make a bigint. */
static bool
digits_to_bigint(Reader digits, int weight, bool negative, int64 *whole)
{
	*whole = 0;
	for (int i = 0; i <= weight; i++)
	{
		int digit = reader_remaining(&digits) > 0 ? get_network_int16(&digits) : 0;

		if (pg_mul_s64_overflow(*whole, 10000, whole) ||
			pg_add_s64_overflow(*whole, negative ? -digit : digit, whole))
			return false;
	}
	return reader_remaining(&digits) == 0;
}

/*
 * A whole number has the key of the same bigint, and any other a longer one.
 * Core keeps no zero digit at either end, so only the scale must be left out.
 */
static void
numeric_key(Datum value, Key *key)
{
	const bytea *sent = DatumGetByteaP(DirectFunctionCall1(numeric_send, value));
	Reader in = {.next = (uint8 *) VARDATA(sent), .end = (uint8 *) sent + VARSIZE(sent)};
	int ndigits = (uint16) get_network_int16(&in);
	int weight = get_network_int16(&in);
	uint8 sign = (uint16) get_network_int16(&in) >> 8;
	int64 whole;
	Writer out;

	(void) get_network_int16(&in);
	if (sign <= SENT_NEGATIVE && digits_to_bigint(in, weight, sign == SENT_NEGATIVE, &whole))
	{
		set_word(key, whole);
		return;
	}

	writer_init(&out, 0, false);
	put_byte(&out, sign);
	put_uint64(&out, ndigits > 0 ? (int64) weight : 0);
	for (int i = 0; i < ndigits; i++)
		put_varint(&out, get_network_int16(&in));
	set_written(key, &out);
}

static void
set_float(Key *key, float8 number)
{
	set_word(key, isnan(number) ? CANONICAL_NAN : number == 0 ? 0 : float8_bits(number));
}

static void
float4_key(Datum value, Key *key)
{
	set_float(key, DatumGetFloat4(value));
}

static void
float8_key(Datum value, Key *key)
{
	set_float(key, DatumGetFloat8(value));
}

static void
text_key(Datum value, Key *key)
{
	const text *string = DatumGetTextPP(value);

	set_text(key, VARDATA_ANY(string), VARSIZE_ANY_EXHDR(string));
}

static void
bpchar_key(Datum value, Key *key)
{
	BpChar *string = DatumGetBpCharPP(value);
	char *data = VARDATA_ANY(string);

	set_text(key, data, bpchartruelen(data, VARSIZE_ANY_EXHDR(string)));
}

static void
cstring_key(Datum value, Key *key)
{
	set_text(key, DatumGetCString(value), (int) strlen(DatumGetCString(value)));
}

/* The label is all that a dump keeps of an enum's value. */
static void
enum_key(Datum value, Key *key)
{
	cstring_key(DirectFunctionCall1(enum_out, value), key);
}

static void
bytea_key(Datum value, Key *key)
{
	const bytea *bytes = DatumGetByteaPP(value);

	set_bytes(key, VARDATA_ANY(bytes), VARSIZE_ANY_EXHDR(bytes));
}

static void
uuid_key(Datum value, Key *key)
{
	set_bytes(key, DatumGetUUIDP(value), UUID_LEN);
}

static void
macaddr_key(Datum value, Key *key)
{
	set_bytes(key, DatumGetMacaddrP(value), sizeof(macaddr));
}

static void
macaddr8_key(Datum value, Key *key)
{
	set_bytes(key, DatumGetMacaddr8P(value), sizeof(macaddr8));
}

static void
timetz_key(Datum value, Key *key)
{
	bytea_key(DirectFunctionCall1(timetz_send, value), key);
}

static void
bit_key(Datum value, Key *key)
{
	bytea_key(DirectFunctionCall1(varbit_send, value), key);
}

/* For equality a month is 30 days, and a day 24 hours. */
static void
interval_key(Datum value, Key *key)
{
	const Interval *interval = DatumGetIntervalP(value);
	int64 days = (int64) interval->month * DAYS_PER_MONTH + interval->day;
	int64 time = interval->time % USECS_PER_DAY;
	Writer out;

	days += interval->time / USECS_PER_DAY;
	writer_init(&out, 0, false);
	put_signed(&out, time < 0 ? days - 1 : days);
	put_signed(&out, time < 0 ? time + USECS_PER_DAY : time);
	set_written(key, &out);
}

static void
inet_key(Datum value, Key *key)
{
	inet *address = DatumGetInetPP(value);
	Writer out;

	writer_init(&out, 0, false);
	put_byte(&out, ip_bits(address));
	put_string(&out, ip_addr(address), ip_addrsize(address));
	set_written(key, &out);
}

/* One part of a compound value.  Its length keeps ('a', 'bc') apart from ('ab', 'c'). */
static void
put_part(Writer *out, void (*make)(Datum, Key *), Datum value, bool isnull)
{
	Key key;

	CHECK_FOR_INTERRUPTS();
	check_stack_depth();
	put_byte(out, isnull);
	if (isnull)
		return;
	make(value, &key);
	put_string(out, key.data, key.length);
}

/* A member of an object, with its name in UTF-8. */
typedef struct JsonMember
{
	const char *name;
	int length;
	JsonbValue value;
} JsonMember;

static void put_json_container(Writer *out, JsonbContainer *container);

static void
put_json_value(Writer *out, const JsonbValue *value)
{
	switch (value->type)
	{
		case jbvString:
			put_byte(out, 's');
			put_text(out, value->val.string.val, value->val.string.len);
			break;
		case jbvNumeric:
			put_byte(out, 'd');
			put_part(out, numeric_key, NumericGetDatum(value->val.numeric), false);
			break;
		case jbvBool:
			put_byte(out, value->val.boolean ? 't' : 'f');
			break;
		case jbvBinary:
			put_json_container(out, value->val.binary.data);
			break;
		default:
			put_byte(out, 'n');
			break;
	}
}

static int
compare_json_members(const void *a, const void *b)
{
	const JsonMember *first = a;
	const JsonMember *second = b;

	if (first->length != second->length)
		return first->length < second->length ? -1 : 1;
	return memcmp(first->name, second->name, first->length);
}

/* jsonb orders members by their names in the database's encoding, so they are sorted anew. */
static void
put_json_members(Writer *out, JsonbIterator *iterator, int count)
{
	JsonMember *members = palloc_extended(count * sizeof(JsonMember), MCXT_ALLOC_HUGE);

	for (int i = 0; i < count; i++)
	{
		JsonbValue name;

		JsonbIteratorNext(&iterator, &name, true);
		JsonbIteratorNext(&iterator, &members[i].value, true);
		members[i].length = name.val.string.len;
		members[i].name = text_as_utf8(name.val.string.val, &members[i].length);
	}
	qsort(members, count, sizeof(JsonMember), compare_json_members);
	for (int i = 0; i < count; i++)
	{
		put_byte(out, 's');
		put_string(out, members[i].name, members[i].length);
		put_json_value(out, &members[i].value);
	}
	pfree(members);
}

static void
put_json_container(Writer *out, JsonbContainer *container)
{
	JsonbIterator *iterator = JsonbIteratorInit(container);
	JsonbValue item;

	check_stack_depth();
	if (JsonbIteratorNext(&iterator, &item, true) == WJB_BEGIN_OBJECT)
	{
		put_byte(out, '{');
		put_json_members(out, iterator, item.val.object.nPairs);
	}
	else
	{
		put_byte(out, item.val.array.rawScalar ? '(' : '[');
		while (JsonbIteratorNext(&iterator, &item, true) == WJB_ELEM)
			put_json_value(out, &item);
	}
	put_byte(out, ')');
}

static void
jsonb_key(Datum value, Key *key)
{
	Writer out;

	writer_init(&out, 0, false);
	put_json_container(&out, &DatumGetJsonbP(value)->root);
	set_written(key, &out);
}

static void
array_key(Datum value, Key *key)
{
	ArrayType *array = DatumGetArrayTypeP(value);
	const KeyType *element_type = key_type_of(ARR_ELEMTYPE(array), InvalidOid);
	ArrayIterator iterator = array_create_iterator(array, 0, NULL);
	Datum element;
	bool isnull;
	Writer out;

	writer_init(&out, 0, false);
	put_varint(&out, ARR_NDIM(array));
	for (int i = 0; i < ARR_NDIM(array); i++)
	{
		put_varint(&out, ARR_DIMS(array)[i]);
		put_signed(&out, ARR_LBOUND(array)[i]);
	}
	while (array_iterate(iterator, &element, &isnull))
		put_part(&out, element_type->make, element, isnull);
	set_written(key, &out);
}

static void
row_key(Datum value, Key *key)
{
	HeapTupleHeader header = DatumGetHeapTupleHeader(value);
	HeapTupleData tuple = {.t_len = HeapTupleHeaderGetDatumLength(header), .t_data = header};
	TupleDesc columns =
		lookup_rowtype_tupdesc(HeapTupleHeaderGetTypeId(header), HeapTupleHeaderGetTypMod(header));
	Writer out;

	writer_init(&out, 0, false);
	for (int i = 0; i < columns->natts; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);
		bool isnull;
		Datum field;

		if (column->attisdropped)
			continue;
		field = heap_getattr(&tuple, i + 1, columns, &isnull);
		put_part(&out, key_type_of(column->atttypid, column->attcollation)->make, field, isnull);
	}
	ReleaseTupleDesc(columns);
	set_written(key, &out);
}

static void
put_range(Writer *out, TypeCacheEntry *type, const RangeType *range)
{
	const KeyType *bound_type = key_type_of(type->rngelemtype->type_id, type->rng_collation);
	RangeBound bounds[2];
	bool empty;

	range_deserialize(type, range, &bounds[0], &bounds[1], &empty);
	put_byte(out, empty);
	for (int i = 0; i < lengthof(bounds) && !empty; i++)
	{
		put_byte(out, bounds[i].inclusive);
		put_part(out, bound_type->make, bounds[i].val, bounds[i].infinite);
	}
}

static void
range_key(Datum value, Key *key)
{
	const RangeType *range = DatumGetRangeTypeP(value);
	Writer out;

	writer_init(&out, 0, false);
	put_range(&out, lookup_type_cache(RangeTypeGetOid(range), TYPECACHE_RANGE_INFO), range);
	set_written(key, &out);
}

static void
multirange_key(Datum value, Key *key)
{
	const MultirangeType *ranges = DatumGetMultirangeTypeP(value);
	TypeCacheEntry *type =
		lookup_type_cache(MultirangeTypeGetOid(ranges), TYPECACHE_MULTIRANGE_INFO)->rngtype;
	Writer out;

	writer_init(&out, 0, false);
	for (int i = 0; i < ranges->rangeCount; i++)
		put_range(&out, type, multirange_get_range(type, ranges, i));
	set_written(key, &out);
}

/* Families are stored.  The first type of each names it in messages. */
static const KeyType key_types[] = {
	{INT8OID, 1, int8_key},
	{INT4OID, 1, int4_key},
	{INT2OID, 1, int2_key},
	{NUMERICOID, 1, numeric_key},
	{OIDOID, 1, oid_key},
	{FLOAT8OID, 2, float8_key},
	{FLOAT4OID, 2, float4_key},
	{TEXTOID, 3, text_key},
	{VARCHAROID, 3, text_key},
	{BPCHAROID, 3, bpchar_key},
	{NAMEOID, 3, cstring_key},
	{UNKNOWNOID, 3, cstring_key},
	{ANYENUMOID, 3, enum_key},
	{BYTEAOID, 4, bytea_key},
	{BOOLOID, 5, byte_key},
	{DATEOID, 6, int4_key},
	{TIMEOID, 7, int8_key},
	{TIMETZOID, 8, timetz_key},
	{TIMESTAMPOID, 9, int8_key},
	{TIMESTAMPTZOID, 10, int8_key},
	{INTERVALOID, 11, interval_key},
	{UUIDOID, 12, uuid_key},
	{INETOID, 13, inet_key},
	{CIDROID, 13, inet_key},
	{MACADDROID, 14, macaddr_key},
	{MACADDR8OID, 15, macaddr8_key},
	{MONEYOID, 16, int8_key},
	{VARBITOID, 17, bit_key},
	{BITOID, 17, bit_key},
	{CHAROID, 18, byte_key},
	{PG_LSNOID, 19, int8_key},
	{XID8OID, 20, int8_key},
	{JSONBOID, 21, jsonb_key},
	{ANYARRAYOID, 22, array_key},
	{RECORDOID, 23, row_key},
	{ANYRANGEOID, 24, range_key},
	{ANYMULTIRANGEOID, 25, multirange_key},
};

static const KeyType *
find_listed(Oid type)
{
	for (int i = 0; i < lengthof(key_types); i++)
		if (key_types[i].oid == type)
			return &key_types[i];
	return NULL;
}

static bool
columns_have_keys(Oid type)
{
	TupleDesc columns = lookup_rowtype_tupdesc(type, -1);
	bool all = true;

	for (int i = 0; i < columns->natts && all; i++)
	{
		Form_pg_attribute column = TupleDescAttr(columns, i);

		all = column->attisdropped || key_type_exists(column->atttypid, column->attcollation);
	}
	ReleaseTupleDesc(columns);
	return all;
}

static bool
compares_bytes(Oid collation)
{
	return !OidIsValid(collation) || collation == DEFAULT_COLLATION_OID ||
		   get_collation_isdeterministic(collation);
}

static const KeyType *
find_key_type(Oid type, Oid collation)
{
	const KeyType *listed = find_listed(type);
	Oid element;

	check_stack_depth();
	if (!compares_bytes(collation))
		return NULL;
	if (listed != NULL)
		return listed;

	switch (get_typtype(type))
	{
		case TYPTYPE_DOMAIN:
			return find_key_type(getBaseType(type), collation);
		case TYPTYPE_ENUM:
			return find_listed(ANYENUMOID);
		case TYPTYPE_COMPOSITE:
			return columns_have_keys(type) ? find_listed(RECORDOID) : NULL;
		case TYPTYPE_RANGE:
			return key_type_exists(get_range_subtype(type), get_range_collation(type))
					   ? find_listed(ANYRANGEOID)
					   : NULL;
		case TYPTYPE_MULTIRANGE:
			return key_type_exists(get_multirange_range(type), InvalidOid)
					   ? find_listed(ANYMULTIRANGEOID)
					   : NULL;
		default:
			element = get_element_type(type);
			return OidIsValid(element) && key_type_exists(element, collation)
					   ? find_listed(ANYARRAYOID)
					   : NULL;
	}
}

bool
key_type_exists(Oid type, Oid collation)
{
	return find_key_type(type, collation) != NULL;
}

const KeyType *
key_type_of(Oid type, Oid collation)
{
	const KeyType *found = find_key_type(type, collation);

	if (found != NULL)
		return found;
	if (!compares_bytes(collation))
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot tell values apart under nondeterministic collation \"%s\"",
				   get_collation_name(collation)),
			errhint(
				"Bring equal strings to one spelling, as lower() does, and add COLLATE \"C\"."));
	ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("cannot tell values of type %s apart", format_type_be(type)),
			errhint("Cast them to text, in such a way that equal values have one spelling."));
}

uint64
key_hash(const Key *key)
{
	return XXH3_64bits(key->data, key->length);
}

static Oid
family_type(KeyFamily family)
{
	for (int i = 0; i < lengthof(key_types); i++)
		if (key_types[i].family == family)
			return key_types[i].oid;
	state_invalid("The type of the counted values is unknown.");
}

void
key_family_write(KeyFamily family, int64 nkeys, Writer *out)
{
	put_varint(out, nkeys);
	if (nkeys > 0)
		put_byte(out, family);
}

int64
key_family_merge(KeyFamily *family, Reader *in)
{
	int64 nkeys = get_count(in);
	KeyFamily other;
	Oid other_type;

	if (nkeys == 0)
		return 0;

	other = get_byte(in);
	other_type = family_type(other);
	if (*family != 0 && *family != other)
		ereport(ERROR, errcode(ERRCODE_DATATYPE_MISMATCH),
				errmsg("cannot merge states that count values like %s and values like %s",
					   format_type_be(family_type(*family)), format_type_be(other_type)),
				errhint("Cast the values to one type where the states are made."));
	*family = other;
	return nkeys;
}
