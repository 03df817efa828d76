/*
 * types.c
 *    Making and combining ClickHouse's types.
 */
#include "postgres.h"

#include "base/foreach.h"
#include "dialect/type/types.h"

const ChType ch_nothing = {CH_NOTHING, .is_nullable = true};
const ChType ch_bool = {CH_BOOL, 8};
const ChType ch_uint8 = {CH_INT, 8};
const ChType ch_uint16 = {CH_INT, 16};
const ChType ch_uint32 = {CH_INT, 32};
const ChType ch_uint64 = {CH_INT, 64};
const ChType ch_wide_uint64 = {CH_INT, 64, .is_wide = true};
const ChType ch_int32 = {CH_INT, 32, true};
const ChType ch_int64 = {CH_INT, 64, true};
const ChType ch_float32 = {CH_FLOAT, 32, true};
const ChType ch_float64 = {CH_FLOAT, 64, true};
const ChType ch_string = {CH_STRING};
const ChType ch_bytes = {CH_BYTES};
const ChType ch_dynamic = {CH_FOREIGN, 1, .is_nullable = true, .is_json = true,
						   .sql_name = "jsonb"};
const ChType ch_date = {CH_DATE, 16};
const ChType ch_datetime = {CH_DATETIME, 32};
const ChType ch_uuid = {CH_UUID};
const ChType ch_strings = {CH_ARRAY, .element = &ch_string};

const ChType *
ch_nullable_if(const ChType *type, bool is_nullable)
{
	ChType *copy;

	if (type->is_nullable == is_nullable)
		return type;
	copy = ch_copy(type);
	copy->is_nullable = is_nullable;
	return copy;
}

/* Without LowCardinality and SimpleAggregateFunction, which say only how it is stored. */
const ChType *
ch_undecorated(const ChType *type)
{
	ChType *copy;

	if (type->kind == CH_STATE || (!type->function && !type->is_low_cardinality))
		return type;
	copy = ch_copy(type);
	copy->function = NULL;
	copy->parameters = type->is_json ? type->parameters : NIL;
	copy->is_low_cardinality = false;
	return copy;
}

const ChType *
ch_int_type(int bits, bool is_signed)
{
	return ch_copy(&(ChType){CH_INT, Min(bits, 64), is_signed});
}

const ChType *
ch_decimal_type(int precision, int scale)
{
	return ch_copy(&(ChType){CH_DECIMAL, .is_signed = true, .size = precision, .scale = scale});
}

const ChType *
ch_datetime_type(int bits, int scale, const char *zone)
{
	return ch_copy(&(ChType){CH_DATETIME, bits, .scale = scale, .zone = zone});
}

/* Inside jsonb, an enum is its label. */
static const ChType *
as_nested(const ChType *type, ChSpot spot)
{
	ChType *nested = ch_copy(type);

	if (type->kind > CH_TUPLE || type->kind == CH_BYTES)
		ch_refuse(spot,
				  psprintf("%s inside another type",
						   type->kind == CH_BYTES ? "a binary string" : ch_type_text(type)),
				  NULL);
	nested->sql_name = NULL;
	if (type->element)
		nested->element = as_nested(type->element, spot);
	return nested;
}

const ChType *
ch_array_type(const ChType *element, ChSpot spot)
{
	return ch_copy(&(ChType){CH_ARRAY, .element = element->kind >= CH_ARRAY &&
														  (!element->is_json || element->bits)
													  ? as_nested(element, spot)
													  : element});
}

/* Those keys have one text in every session. */
const ChType *
ch_map_type(const ChType *key, const ChType *element, ChSpot spot)
{
	key = key->kind == CH_NOTHING ? &ch_string : key;
	if (key->is_nullable || !(key->kind == CH_STRING || key->kind == CH_INT ||
							  key->kind == CH_DATE || key->kind == CH_UUID || key->kind == CH_ENUM))
		ch_refuse(spot, psprintf("a Map with keys of type %s", ch_type_text(key)),
				  "Use toString(key).");
	return ch_copy(&(ChType){CH_MAP, .element = as_nested(element, spot),
							 .key = as_nested(ch_undecorated(key), spot)});
}

/* ClickHouse does not sort an enum or a UUID by its text. */
const ChType *
ch_sorted_map_type(const ChType *map)
{
	ChType *copy = ch_copy(map);

	copy->is_sorted = map->key->kind != CH_ENUM && map->key->kind != CH_UUID;
	return copy;
}

/* ClickHouse keeps a map's keys in the order that they came in, and jsonb does not. */
bool
ch_forgets_order(const ChType *type)
{
	bool result = (type->kind == CH_MAP && !type->is_sorted) ||
				  (ch_is_container(type) && type->element && ch_forgets_order(type->element));

	foreach_ptr (ChType, field, type->fields)
		result |= ch_forgets_order(field);
	return result;
}

const ChType *
ch_tuple_type(List *fields, List *names, ChSpot spot)
{
	ChType *type = ch_copy(&(ChType){CH_TUPLE, .field_names = names});

	if (!fields)
		ch_refuse(spot, "an empty tuple", NULL);
	foreach_ptr (ChType, field, fields)
		type->fields = lappend(type->fields, (ChType *) as_nested(field, spot));
	return type;
}

bool
ch_is_container(const ChType *type)
{
	return type->kind >= CH_ARRAY && type->kind <= CH_TUPLE;
}

/*
 * A UInt64, also in an array, is made wide where it must take a wide value.  A
 * string is made binary for a digest or raw bytes, and a FixedString for any bytes.
 */
const ChType *
ch_widened_for(const ChType *type, const ChType *value)
{
	ChType *copy = ch_copy(type);

	if (type->kind == CH_INT && type->bits == 64 && !type->is_signed)
		copy->is_wide |= value->is_wide;
	else if (type->kind == CH_STRING && value->kind == CH_BYTES &&
			 (type->size + value->size > 0 || value->is_raw))
		copy->kind = CH_BYTES;
	else if (type->kind == CH_ARRAY && value->kind == CH_ARRAY)
		copy->element = ch_widened_for(type->element, value->element);
	return copy;
}

bool
ch_is_number(const ChType *type)
{
	return ch_is_integer(type) || type->kind == CH_FLOAT || type->kind == CH_DECIMAL;
}

bool
ch_is_integer(const ChType *type)
{
	return type->kind == CH_INT || type->kind == CH_BOOL;
}

bool
ch_is_time(const ChType *type)
{
	return type->kind == CH_DATE || type->kind == CH_DATETIME;
}

int64
ch_int_min(const ChType *type)
{
	return type->is_signed ? -ch_int_max(type) - 1 : 0;
}

/* Unless it is wide, a UInt64 is a bigint, and stops where an Int64 does. */
int64
ch_int_max(const ChType *type)
{
	return type->bits >= 64 ? PG_INT64_MAX : (INT64CONST(1) << (type->bits - type->is_signed)) - 1;
}

const ChLabel *
ch_find_label(const ChType *type, const char *name)
{
	foreach_ptr (ChLabel, label, type->labels)
		if (strcmp(label->name, name) == 0)
			return label;
	return NULL;
}

/* The bits that a signed type needs to hold the integer. */
static int
signed_bits(const ChType *type)
{
	return type->is_signed ? type->bits : type->bits * 2;
}

/* The kinds are in the order of ChKind. */
static const ChType *
number_supertype(const ChType *a, const ChType *b)
{
	if (b->kind == CH_DECIMAL)
	{
		int digits = Max(b->size, a->kind == CH_DECIMAL ? a->size : a->bits == 64 ? 38 : 18);

		return a->kind == CH_FLOAT ? &ch_float64 : ch_decimal_type(digits, Max(a->scale, b->scale));
	}
	if (b->kind == CH_FLOAT)
		return b->bits == 32 && a->bits <= (a->kind == CH_FLOAT ? 32 : 16) ? &ch_float32
																		   : &ch_float64;
	if (b->kind == CH_BOOL && a->kind == CH_BOOL)
		return &ch_bool;
	if (a->is_wide || b->is_wide)
	{
		bool is_signed = a->is_signed || b->is_signed;
		int bits = is_signed ? Max(signed_bits(a), signed_bits(b)) : Max(a->bits, b->bits);

		return ch_copy(&(ChType){CH_INT, Min(bits, 256), is_signed, .is_wide = true});
	}
	if (a->is_signed == b->is_signed)
		return ch_int_type(Max(a->bits, b->bits), a->is_signed);
	return ch_int_type(Max(signed_bits(a), signed_bits(b)), true);
}

static bool
is_same_type(const ChType *a, const ChType *b)
{
	return strcmp(ch_type_text(ch_nullable_if(a, false)), ch_type_text(ch_nullable_if(b, false))) ==
		   0;
}

static const ChType *
tuple_supertype(const ChType *a, const ChType *b, ChSpot spot)
{
	List *fields = NIL;
	ListCell *left;
	ListCell *right;

	if (list_length(a->fields) != list_length(b->fields))
		return NULL;
	forboth (left, a->fields, right, b->fields)
		fields = lappend(fields, (ChType *) ch_supertype(lfirst(left), lfirst(right), spot));
	return ch_tuple_type(fields, is_same_type(a, b) ? a->field_names : NIL, spot);
}

/* Whether the result is Nullable is left to the caller.  NULL if there is none. */
static const ChType *
find_supertype(const ChType *a, const ChType *b, ChSpot spot)
{
	if (a->kind > b->kind)
		return find_supertype(b, a, spot);
	if (a->kind == CH_NOTHING)
		return b;
	if (ch_is_number(b))
		return number_supertype(a, b);
	if (a->kind == CH_STRING && (b->kind == CH_STRING || b->kind == CH_ENUM))
		return b->kind == CH_STRING && a->size == b->size ? a : &ch_string;
	if (a->kind >= CH_STRING && b->kind == CH_BYTES)
		return a->size == b->size ? b : &ch_bytes;
	if (a->kind == CH_DATE && b->kind == CH_DATETIME)
		return b;
	if (a->kind != b->kind)
		return NULL;

	switch (a->kind)
	{
		case CH_DATE:
		case CH_DATETIME:
			return b->bits > a->bits || b->scale > a->scale ? b : a;
		case CH_ARRAY:
			return ch_array_type(ch_supertype(a->element, b->element, spot), spot);
		case CH_MAP:
			/* An empty literal fits any keys. */
			if (a->element->kind == CH_NOTHING || b->element->kind == CH_NOTHING)
				return a->element->kind == CH_NOTHING ? b : a;
			return ch_map_type(ch_supertype(a->key, b->key, spot),
							   ch_supertype(a->element, b->element, spot), spot);
		case CH_TUPLE:
			return tuple_supertype(a, b, spot);
		case CH_STATE:
			return a; /* converting `b` checks it */
		default:
			return is_same_type(a, b) ? a : NULL;
	}
}

/* The type of if(c, a, b), of [a, b] and of a UNION's column. */
const ChType *
ch_supertype(const ChType *a, const ChType *b, ChSpot spot)
{
	const ChType *type = find_supertype(ch_undecorated(a), ch_undecorated(b), spot);

	if (!type)
		ch_report(spot, ERRCODE_DATATYPE_MISMATCH, "Convert one of them.",
				  "types %s and %s have no common type", ch_type_text(a), ch_type_text(b));
	return ch_nullable_if(type, a->is_nullable || b->is_nullable);
}

const ChType *
ch_sum_type(const ChType *type)
{
	if (type->kind == CH_DECIMAL)
		return ch_decimal_type(Max(type->size, 38), type->scale);
	if (type->is_wide)
		return ch_undecorated(type);
	return type->kind == CH_FLOAT ? &ch_float64 : ch_int_type(64, type->is_signed);
}

/* jsonb keeps what SKIP leaves out, and other types would need converting. */
void
ch_check_printable(const ChType *type, ChSpot spot)
{
	type = type->kind == CH_ARRAY ? type->element : type;
	foreach_ptr (const ChType, path, type->is_json ? type->arguments : NIL)
	{
		path = path->kind == CH_ARRAY ? path->element : path;
		if (path->kind != CH_STRING && !ch_is_number(path))
			ch_refuse(
				spot,
				"reading JSON that has SKIP, or paths of other types than strings and numbers",
				"The column is jsonb, which plain SQL reads.");
	}
}
