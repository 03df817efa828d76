/*
 * hash_value.c
 *    ClickHouse's hashes of values.
 *
 * It hashes a value's bytes as they lie in its memory, little-endian, and chains
 * the hashes of a tuple's elements, or of an array's length and its elements.
 */
#include "postgres.h"

#include <sys/socket.h>

#include "catalog/pg_type.h"
#include "port/pg_bswap.h"
#include "utils/builtins.h"
#include "utils/date.h"
#include "utils/inet.h"
#include "utils/pg_crc.h"
#include "utils/uuid.h"

#include "dialect/runtime/hash_bytes.h"
#include "dialect/runtime/scalar.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

typedef struct HashRule
{
	const char *name;
	uint64 (*of_bytes)(const char *bytes, size_t length); /* NULL for sipHash128 */
	uint64 (*of_integer)(uint64 number);				  /* for an array's length */
	uint64 (*chain)(uint64 a, uint64 b);				  /* NULL to hash the bytes of both */
	bool takes_integers; /* of_integer() also serves for what fits in a word */
} HashRule;

static uint64
int_hash64(uint64 x)
{
	x ^= UINT64CONST(0x4CF2D2BAAE6DA887);
	x = (x ^ x >> 33) * UINT64CONST(0xff51afd7ed558ccd);
	x = (x ^ x >> 33) * UINT64CONST(0xc4ceb9fe1a85ec53);
	return x ^ x >> 33;
}

static uint64
int_hash32(uint64 x)
{
	x ^= UINT64CONST(0x75D9543DE018BF45);
	x = ~x + (x << 18);
	x = (x ^ (x >> 31 | x << 33)) * 21;
	x ^= x >> 11 | x << 53;
	x += x << 6;
	return (uint32) (x ^ (x >> 22 | x << 42));
}

static void
append_word(StringInfo bytes, uint64 word, int count)
{
	for (; count > 0; count--, word >>= 8)
		appendStringInfoChar(bytes, (char) word);
}

static uint64
sip_hash64(const char *bytes, size_t length)
{
	ChHash hash = ch_sip_hash(bytes, length);

	return hash.low ^ hash.high;
}

static uint64
crc_32(const char *bytes, size_t length)
{
	pg_crc32 crc;

	INIT_TRADITIONAL_CRC32(crc);
	COMP_TRADITIONAL_CRC32(crc, bytes, length);
	FIN_TRADITIONAL_CRC32(crc);
	return crc;
}

static uint64
xx_chain32(uint64 a, uint64 b)
{
	return int_hash32(a) ^ b;
}

/* The library tests for NULL, which leads static analyzers to think that it can come. */
static uint64
xx_hash32(const char *bytes, size_t length)
{
	if (bytes == NULL)
		pg_unreachable();
	return XXH32(bytes, length, 0);
}

static uint64
xx_hash64(const char *bytes, size_t length)
{
	if (bytes == NULL)
		pg_unreachable();
	return XXH64(bytes, length, 0);
}

static uint64
xx_hash3(const char *bytes, size_t length)
{
	if (bytes == NULL)
		pg_unreachable();
	return XXH3_64bits(bytes, length);
}

static const HashRule hashes[] = {
	{"cityHash64", ch_city_hash, int_hash64, ch_hash_pair, true},
	{"farmHash64", ch_farm_hash, int_hash64, ch_hash_pair, true},
	{"sipHash64", sip_hash64, int_hash64},
	{"xxh3", xx_hash3, int_hash64, ch_hash_pair},
	{"CRC32", crc_32, int_hash32},
	{"xxHash32", xx_hash32, int_hash32, xx_chain32},
	{"xxHash64", xx_hash64, int_hash64, ch_hash_pair},
	{"intHash32", ch_city_hash, int_hash32, ch_hash_pair, true},
};

static const HashRule sip_hash128 = {"sipHash128", NULL, int_hash32};

static ChHash
hash_of_bytes(const HashRule *rule, const StringInfoData *bytes)
{
	return rule->of_bytes ? (ChHash){rule->of_bytes(bytes->data, bytes->len)}
						  : ch_sip_hash(bytes->data, bytes->len);
}

static void
append_hash(StringInfo bytes, const HashRule *rule, ChHash hash)
{
	append_word(bytes, hash.low, 8);
	append_word(bytes, hash.high, rule->of_bytes ? 0 : 8);
}

static ChHash
chain(const HashRule *rule, ChHash a, ChHash b)
{
	StringInfoData bytes;

	if (rule->chain)
		return (ChHash){rule->chain(a.low, b.low)};
	initStringInfo(&bytes);
	append_hash(&bytes, rule, a);
	append_hash(&bytes, rule, b);
	return hash_of_bytes(rule, &bytes);
}

/* The digits of a number as ClickHouse prints it, with `scale` of them after the point. */
static uint64
scaled_integer(const char *text, int scale)
{
	const char *point = strchr(text, '.');
	uint64 number = 0;

	for (const char *c = text; *c; c++)
		number = isdigit((unsigned char) *c) ? number * 10 + (*c - '0') : number;
	for (int i = point ? strlen(point + 1) : 0; i < scale; i++)
		number *= 10;
	return *text == '-' ? -number : number;
}

/* What ClickHouse stores for a value that fits in a word.  Returns its size, or 0 for any other. */
static int
word_of(const ChItem *item, uint64 *word)
{
	const ChType *type = item->type;
	Datum value = item->value;
	StringInfoData digits;

	if (item->oid == INT2OID || item->oid == INT4OID || item->oid == INT8OID ||
		item->oid == BOOLOID)
		*word = item->oid == INT8OID ? DatumGetInt64(value) : DatumGetInt32(value);
	else if (item->oid == FLOAT4OID || item->oid == FLOAT8OID)
		*word = item->oid == FLOAT8OID ? DatumGetInt64(value) : DatumGetInt32(value); /* its bits */
	else if (item->oid == DATEOID)
		*word = DatumGetDateADT(value) + POSTGRES_EPOCH_JDATE - UNIX_EPOCH_JDATE;
	else if (item->oid == TIMESTAMPTZOID && type->bits == 32)
		*word = (DatumGetTimestampTz(value) - (uint64) CH_UNIX_EPOCH) / USECS_PER_SEC;
	else if (type->kind == CH_DATETIME &&
			 (item->oid == TIMESTAMPTZOID || item->oid == ch_nanotime_oid()))
	{
		int64 ticks = item->oid == TIMESTAMPTZOID ? ch_nanotime(DatumGetTimestampTz(value), 0)
												  : DatumGetInt64(value);

		for (int i = type->scale; i < 9; i++)
			ticks /= 10;
		*word = ticks;
	}
	else if (item->oid == NUMERICOID && type->bits <= 64 && type->size <= 18)
	{
		initStringInfo(&digits);
		ch_format(&digits, value, item->oid, type);
		*word = scaled_integer(digits.data, type->scale);
		return type->kind == CH_INT ? type->bits / 8 : type->size <= 9 ? 4 : 8;
	}
	else if (item->oid == TEXTOID && type->kind == CH_ENUM &&
			 ch_find_label(type, TextDatumGetCString(value)))
		*word = ch_find_label(type, TextDatumGetCString(value))->number;
	else if (item->oid == INETOID && type->bits == 32)
		*word = pg_ntoh32(*(uint32 *) memcpy(word, ip_addr(DatumGetInetPP(value)), 4));
	else
		return 0;
	return Min(type->bits / 8, 8);
}

static ChHash
hash_scalar(const HashRule *hash, const ChItem *item)
{
	const ChType *type = item->type;
	StringInfoData bytes;
	uint64 word;
	int size = item->is_null ? 0 : word_of(item, &word);

	initStringInfo(&bytes);
	if (size > 0 && hash->takes_integers && type->kind != CH_DECIMAL &&
		!(type->kind == CH_DATETIME && size == 8))
		return (ChHash){
			hash->of_integer(size == 8 ? word : word & ((UINT64CONST(1) << 8 * size) - 1))};
	if (size > 0)
		append_word(&bytes, word, size);
	else if (!item->is_null && (item->oid == TEXTOID || item->oid == BYTEAOID))
	{
		bytea *string = DatumGetByteaPP(item->value);

		appendBinaryStringInfo(&bytes, VARDATA_ANY(string), VARSIZE_ANY_EXHDR(string));
		append_word(&bytes, 0, type->size - bytes.len); /* a FixedString's padding */
	}
	else if (!item->is_null && item->oid == UUIDOID)
	{
		/* It is two words. */
		for (int i = 0; i < UUID_LEN; i++)
			appendStringInfoChar(&bytes, (char) DatumGetUUIDP(item->value)->data[i ^ 7]);
	}
	else if (!item->is_null && item->oid == INETOID)
		appendBinaryStringInfo(&bytes, (char *) ip_addr(DatumGetInetPP(item->value)),
							   ip_addrsize(DatumGetInetPP(item->value)));
	else
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("hashing this value of type %s is not supported", ch_type_text(type)));
	return hash_of_bytes(hash, &bytes);
}

/* `chained` is NULL for the first. */
static ChHash
hash_item(const HashRule *hash, const ChItem *item, const ChHash *chained)
{
	List *items = NIL;
	ChHash result = {0};
	int step = item->type->kind == CH_MAP ? 2 : 1;

	if (item->is_null || !ch_items_in(item, &items))
		result = hash_scalar(hash, item);
	else if (item->type->kind == CH_TUPLE)
	{
		for (int i = 0; i < list_length(items); i++, chained = &result)
			result = hash_item(hash, list_nth(items, i), chained);
		return result;
	}
	else
		result.low = hash->of_integer(list_length(items) / step);

	if (chained)
		result = chain(hash, *chained, result);
	for (int i = 0; i < list_length(items); i += step)
	{
		ChHash element = hash_item(hash, list_nth(items, i), NULL);

		result = chain(hash, result,
					   step == 1 ? element : hash_item(hash, list_nth(items, i + 1), &element));
	}
	return result;
}

PG_FUNCTION_INFO_V1(matview_ch_hash_value);
Datum
matview_ch_hash_value(PG_FUNCTION_ARGS)
{
	const char *name = text_to_cstring(PG_GETARG_TEXT_PP(0));
	ChItem item = {PG_GETARG_DATUM(1), false, get_fn_expr_argtype(fcinfo->flinfo, 1),
				   ch_remembered(fcinfo, 2, ch_read_type)};

	for (const HashRule *hash = hashes; hash < hashes + lengthof(hashes); hash++)
	{
		if (strcmp(hash->name, name) == 0)
			return ch_numeric(psprintf(UINT64_FORMAT, hash_item(hash, &item, NULL).low));
	}
	ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE), errmsg("unknown hash \"%s\"", name));
}

PG_FUNCTION_INFO_V1(matview_ch_sip_hash128);
Datum
matview_ch_sip_hash128(PG_FUNCTION_ARGS)
{
	ChItem item = {PG_GETARG_DATUM(0), false, get_fn_expr_argtype(fcinfo->flinfo, 0),
				   ch_remembered(fcinfo, 1, ch_read_type)};
	StringInfoData bytes;

	initStringInfo(&bytes);
	append_hash(&bytes, &sip_hash128, hash_item(&sip_hash128, &item, NULL));
	PG_RETURN_BYTEA_P(cstring_to_text_with_len(bytes.data, bytes.len));
}
