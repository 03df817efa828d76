/*
 * fn_hash.c
 *    Hashes and encodings.
 */
#include "postgres.h"

#include "dialect/function/function.h"

static bool
is_hashable(const ChType *type, bool is_nested)
{
	bool result = type->kind <= CH_TUPLE && !type->is_bfloat && !(is_nested && type->is_nullable) &&
				  !(type->kind == CH_INT && type->bits > 64) &&
				  !(type->kind == CH_DECIMAL && type->size > 18);

	foreach_ptr (ChType, member,
				 type->element ? list_make1((ChType *) type->element) : type->fields)
		result &= is_hashable(member, true);
	return result;
}

/* Several arguments hash as a tuple of them does. */
static ChValue *
hash(const ChCall *call)
{
	List *values = NIL;
	ChValue *value;

	for (int i = 0; i < NARGS; i++)
	{
		const ChType *type = ch_nullable_if(ARG(i)->type, false);

		if (!is_hashable(type, false))
			ch_wrong_argument(call->scope, call->node->text, ARG(i));
		if (!call->scope->is_sorting && (ch_forgets_order(type) || ARG(i)->shows_order))
			ch_refuse(ch_arg(call->node, i)->spot, "hashing a map whose keys may be in any order",
					  "Hash mapSort() of it.");
		value = type->kind == CH_ENUM ? ch_enum_number(ARG(i)) : ARG(i);
		values = lappend(values, ch_typed(ch_exact(value), ch_nullable_if(value->type, false)));
	}
	value = NARGS == 1 ? linitial(values) : ch_make_tuple(values, NULL);
	if (call->function->result->kind == CH_BYTES)
		return ch_null_if_any(ch_make(call->function->result, LEVEL_ATOM,
									  "matview_ch.sip_hash128(%v, %q)", value,
									  ch_type_argument(value->type)),
							  call->args);
	value = ch_make(call->function->result, LEVEL_ATOM, "matview_ch.hash_value(%q, %v, %q)",
					call->function->text, value, ch_type_argument(value->type));
	return ch_null_if_any(ch_exact(ch_held_as(value, NUMERICOID)), call->args);
}

/* These widen their argument first, with its sign. */
static ChValue *
hash_integer(const ChCall *call)
{
	if (!ARG(0)->type->is_wide)
		linitial(call->args) = ch_convert(call->scope, ARG(0), &ch_int64);
	return hash(call);
}

/* An integer loses its leading zero bytes. */
static ChValue *
hex(const ChCall *call)
{
	const ChType *type = ARG(0)->type;

	if (type->kind == CH_STRING || type->kind == CH_BYTES)
		return ch_make(&ch_string, LEVEL_ATOM, "upper(encode(%v, 'hex'))",
					   ch_padded_bytes(call->scope, ARG(0)));
	if (type->kind == CH_UUID)
		return ch_fill(&ch_string, "upper(encode(uuid_send(%v), 'hex'))", call->args);
	if (type->kind != CH_INT || type->bits > 64)
		ch_wrong_argument(call->scope, call->node->text, ARG(0));
	return ch_make(
		&ch_string, LEVEL_ATOM,
		"regexp_replace(upper(right(encode(int8send(%v), 'hex'), %d)), '^(00)+(?=..)', '')",
		type->is_wide ? ch_wrapped(ARG(0), &ch_int64) : ARG(0), type->bits / 4);
}

/* A column that takes this must be binary, but a literal is often just text. */
static ChValue *
unhex(const ChCall *call)
{
	return ch_fill(ch_copy(&(ChType){CH_BYTES, .is_raw = ARG(0)->reads_row}),
				   "decode(repeat('0', length(%1) %% 2) || %1, 'hex')", call->args);
}

#define DIGEST(length)                                                                             \
	&(const ChType)                                                                                \
	{                                                                                              \
		CH_BYTES, .size = (length)                                                                 \
	}

const ChFunction ch_hash_functions[] = {
	{"cityHash64", "x*", hash, "cityHash64", &ch_wide_uint64},
	{"farmHash64", "x*", hash, "farmHash64", &ch_wide_uint64},
	{"sipHash64", "x*", hash, "sipHash64", &ch_wide_uint64},
	{"sipHash128", "x*", hash, NULL, DIGEST(16)},
	{"xxh3", "x*", hash, "xxh3", &ch_wide_uint64},
	{"CRC32", "Y", hash, "CRC32", &ch_uint32, ANY_CASE},
	{"xxHash32", "x*", hash, "xxHash32", &ch_uint32},
	{"xxHash64", "x*", hash, "xxHash64", &ch_wide_uint64},
	{"intHash32", "I", hash_integer, "intHash32", &ch_uint32},
	{"intHash64", "I", hash_integer, "cityHash64", &ch_wide_uint64},
	{"hex", "x", hex, .flags = ANY_CASE},
	{"unhex", "S", unhex, .flags = ANY_CASE},
	{"base64Encode", "Y", NULL, "replace(encode(%v, 'base64'), chr(10), '')", &ch_string},
	{"base64Decode", "S", NULL, "matview_ch.from_bytes(decode(%v, 'base64'))", &ch_string},
	{"MD5", "Y", NULL, "decode(md5(%v), 'hex')", DIGEST(16)},
	{"SHA224", "Y", NULL, "sha224(%v)", DIGEST(28)},
	{"SHA256", "Y", NULL, "sha256(%v)", DIGEST(32)},
	{"SHA384", "Y", NULL, "sha384(%v)", DIGEST(48)},
	{"SHA512", "Y", NULL, "sha512(%v)", DIGEST(64)},
	{"halfMD5", "Y", NULL, "matview_ch.big_endian(decode(left(md5(%v), 16), 'hex'))",
	 &ch_wide_uint64},
	{"mortonEncode", "I*", NULL, "matview_ch.interleaved(ARRAY[%L]::numeric[])", &ch_wide_uint64,
	 HIDES_NULL},
	{"UUIDStringToNum", "S", NULL, "uuid_send(%a::uuid)", DIGEST(16)},
	{"UUIDNumToString", "Y", NULL, "encode(%v, 'hex')::uuid::text", &ch_string},
	{NULL},
};
