/*
 * fn_cast.c
 *    The functions named for a type.
 */
#include "postgres.h"

#include "dialect/function/fn_aggregate.h"
#include "dialect/runtime/scalar.h"

/* The type that a call such as toDateTime64OrZero(x, 3, 'UTC') names. */
static const ChType *
named_type(const ChCall *call)
{
	ChNode node = {NODE_TYPE, .spot = call->node->spot, .text = call->function->text};
	const ChType *type;

	for (int i = 1; i < NARGS; i++)
	{
		ChNodeKind kind = ARG(i)->type->kind == CH_STRING ? NODE_STRING : NODE_INTEGER;

		node.args = lappend(node.args, ch_make_node(kind, ARG(i)->literal, NIL, node.spot));
	}
	type = ch_type_from_node(&node);
	if (type->kind == CH_DATETIME && !type->zone)
		return ch_datetime_type(type->bits, type->scale, ARG(0)->type->zone);
	return type;
}

static ChValue *
to_type(const ChCall *call)
{
	return ch_convert(call->scope, ARG(0), ch_widened_for(named_type(call), ARG(0)->type));
}

static ChValue *
to_type_or_null(const ChCall *call)
{
	ChValue *value = ch_parse_text(call->scope, ARG(0), named_type(call), true);

	return ch_typed(value, ch_nullable_if(value->type, true));
}

static ChValue *
to_type_or_zero(const ChCall *call)
{
	ChValue *value = to_type_or_null(call);

	return ch_null_if_any(ch_or_zero(ch_typed(value, ch_nullable_if(value->type, false))),
						  list_make1(ARG(0)));
}

/* What does not survive being written and read as the type does not fit it. */
ChValue *
ch_accurate_cast(ChScope *scope, ChValue *value, const ChType *type, bool or_null)
{
	if (ch_can_scan(type) &&
		(value->type->kind == CH_STRING || (type->kind == CH_INT && ch_is_number(value->type))))
		value = ch_parse_text(scope, ch_convert(scope, ch_number(value), &ch_string),
							  ch_nullable_if(type, false), or_null);
	else
		value = ch_convert(scope, value, type);
	return ch_typed(value, ch_nullable_if(value->type, or_null || value->type->is_nullable));
}

static ChValue *
to_type_or_default(const ChCall *call)
{
	const ChType *type = ch_type_from_text(call->function->text);

	return ch_typed(
		ch_make(type, LEVEL_ATOM, "coalesce(%v, %v)",
				ch_exact(ch_accurate_cast(call->scope, ARG(0), type, true)),
				ch_exact(NARGS > 1 ? ch_convert(call->scope, ARG(1), type) : ch_zero(type))),
		type);
}

/* Text cannot hold a zero byte, so a short value is padded only where that shows. */
ChValue *
ch_fixed_string(ChScope *scope, ChValue *value, int size)
{
	ChType type = {value->type->kind == CH_BYTES ? CH_BYTES : CH_STRING, .size = size};

	value = ch_exact(ch_convert(scope, value, type.kind == CH_BYTES ? &ch_bytes : &ch_string));
	return ch_make(ch_copy(&type), LEVEL_ATOM,
				   "CASE WHEN matview_ch.within(octet_length(%v), 0, %d) >= 0 THEN %v END", value,
				   size, value);
}

ChValue *
ch_padded_bytes(ChScope *scope, ChValue *string)
{
	ChValue *bytes = ch_convert(scope, string, &ch_bytes);

	if (string->type->size == 0)
		return bytes;
	return ch_make(&ch_bytes, LEVEL_ATOM,
				   "overlay(decode(repeat('00', %d), 'hex') PLACING %v FROM 1)", string->type->size,
				   bytes);
}

/* Here chr(1) stands for a zero byte.  Text that is made of this must not keep one. */
ChValue *
ch_padded_text(ChValue *string)
{
	return ch_make(&ch_string, LEVEL_OPERATOR, "%a || repeat(chr(1), %d - octet_length(%v))",
				   string, string->type->size, string);
}

ChValue *
ch_without_padding(ChValue *string)
{
	return ch_make(&ch_string, LEVEL_ATOM, "matview_ch.without_padding(%v)", string);
}

static ChValue *
to_fixed_string(const ChCall *call)
{
	return ch_fixed_string(call->scope, ARG(0),
						   ch_constant_integer(call->scope, ARG(1), 1, 0xFFFFFF));
}

/* The first bytes of a string, or the last bits of a number or of a time's ticks. */
static ChValue *
reinterpret(const ChCall *call)
{
	ChType *type = ch_copy(ch_type_from_text(call->function->text));
	const ChType *from = ARG(0)->type;
	ChValue *number = ch_number(ARG(0));

	type->is_wide |= type->bits == 64 && !type->is_signed;
	if (from->kind == CH_STRING || from->kind == CH_BYTES)
		return ch_wrapped(ch_make(type, LEVEL_ATOM, "matview_ch.little_endian(substr(%v, 1, %d))",
								  ch_convert(call->scope, ARG(0), &ch_bytes), type->bits / 8),
						  type);
	if (from->kind == CH_FLOAT)
		number = ch_make(type, LEVEL_ATOM, "matview_ch.big_endian(float%dsend(%v))", from->bits / 8,
						 ch_exact(number));
	else if (ch_is_time(from))
		number = ch_make(&ch_int64, LEVEL_ATOM, "(%a * 1e%d)::bigint",
						 ch_time_number(call->scope, number, true), from->scale);
	else if (!ch_is_integer(from))
		ch_wrong_argument(call->scope, call->node->text, ARG(0));
	if (from->bits < type->bits)
		number = ch_wrapped(number, ch_copy(&(ChType){CH_INT, from->bits, .is_wide = true}));
	return ch_wrapped(number, type);
}

/*
 * parseDateTime(text, format[, zone]) rewrites what matches the format as ISO 8601, and
 * reads that.
 */
static ChValue *
parse_time(const ChCall *call)
{
	static const char letters[] = "YmdHiS";
	const char *parts[] = {"2000", "01", "01", "00", "00", "00"};
	const char *format = NARGS > 1 ? ARG(1)->literal : "%F %T";
	const char *offset = "";
	StringInfoData pattern;
	int ngroups = 0;

	initStringInfo(&pattern);
	while (*format)
	{
		char c = *format++;
		const char *letter;

		if (c != '%' || (c = *format ? *format++ : ' ') == '%')
			appendStringInfo(&pattern, ispunct((unsigned char) c) ? "\\%c" : "%c", c);
		else if (c == 'F' || c == 'T' || c == 'R')
			format = psprintf("%s%s",
							  c == 'F'	 ? "%Y-%m-%d"
							  : c == 'T' ? "%H:%i:%S"
										 : "%H:%i",
							  format);
		else if (ngroups == 9 || !((letter = strchr(letters, c == 's' ? 'S' : c)) || c == 'z'))
			ch_refuse(call->node->spot,
					  psprintf("%%%c in parseDateTime", IS_HIGHBIT_SET(c) ? '?' : c),
					  "There are %Y, %m, %d, %H, %i, %s, %z, %F, %T and %R.");
		else
		{
			appendStringInfoString(&pattern, c == 'z'	? "([+-][0-9]{4})"
											 : c == 'Y' ? "([0-9]{4})"
														: "([0-9]{2})");
			*(letter ? &parts[letter - letters] : &offset) = psprintf("\\%d", ++ngroups);
		}
	}
	linitial(call->args) = ch_make(&ch_string, LEVEL_ATOM, "regexp_replace('?' || %a, %q, %q)",
								   ARG(0), psprintf("^[?]%s$", pattern.data),
								   psprintf("%s-%s-%s %s:%s:%s%s", parts[0], parts[1], parts[2],
											parts[3], parts[4], parts[5], offset));
	return (strstr(call->function->name, "OrNull") ? to_type_or_null
			: strstr(call->function->name, "OrZero")
				? to_type_or_zero
				: to_type)(&(ChCall){call->scope, call->function, call->node,
									 NARGS > 1 ? list_delete_nth_cell(call->args, 1) : call->args});
}

static ChValue *
guess_time(const ChCall *call)
{
	const ChType *type = named_type(call);
	const char *fallback = strstr(call->function->name, "EffortOr");
	ChValue *time = ch_make(ch_nullable_if(type, fallback && strstr(fallback, "Null")), LEVEL_ATOM,
							"matview_ch.guess_time(%v, %q, %s, NULL::%t)", ARG(0),
							ch_type_argument(type), fallback ? "true" : "false", type);

	if (!fallback || !strstr(fallback, "Zero"))
		return time;
	return ch_null_if_any(ch_or_zero(ch_typed(time, type)), list_make1(ARG(0)));
}

/* Here the zone is the one in which to look at the argument. */
static ChValue *
to_type_in_zone(const ChCall *call)
{
	ChValue *value = ARG(0);

	/* A small number is of days, which are the same in every zone. */
	if (NARGS > 1 && ch_is_number(value->type) && call->function->result->kind == CH_DATE)
		value =
			ch_convert(call->scope, value,
					   ch_copy(&(ChType){
						   CH_DATE, 16, .zone = ch_check_zone(ARG(1)->literal, call->node->spot)}));
	else if (NARGS > 1 && value->type->kind != CH_STRING && value->type->kind != CH_DATE)
		value = ch_convert(
			call->scope, value,
			ch_datetime_type(value->type->kind == CH_DATETIME ? value->type->bits : 32,
							 value->type->scale, ch_check_zone(ARG(1)->literal, call->node->spot)));
	return ch_convert(call->scope, value, call->function->result);
}

#define OR_ZERO_OR_NULL(type, more)                                                                \
	{"to" type "OrZero", "S" more, to_type_or_zero, type},                                         \
	{                                                                                              \
		"to" type "OrNull", "S" more, to_type_or_null, type                                        \
	}
#define CONVERSIONS(type, more) {"to" type, "x" more, to_type, type}, OR_ZERO_OR_NULL(type, more)
#define SIMPLE(type)                                                                               \
	CONVERSIONS(type, ""),                                                                         \
	{                                                                                              \
		"to" type "OrDefault", "x?x", to_type_or_default, type                                     \
	}
#define INTEGER(type)                                                                              \
	SIMPLE(type),                                                                                  \
	{                                                                                              \
		"reinterpretAs" type, "x", reinterpret, type                                               \
	}

const ChFunction ch_cast_functions[] = {
	{"finalizeAggregation", "x", ch_finalize_state},
	{"arrayReduce", "KA*", ch_reduce_arrays},
	{"initializeAggregation", "Kx*", ch_reduce_arrays, "values"},
	{"toString", "x?K", to_type_in_zone, NULL, &ch_string},
	{"toDate", "x?K", to_type_in_zone, NULL, &ch_date},
	{"date", "x", to_type_in_zone, NULL, &ch_date, ANY_CASE},
	{"toBFloat16", "x", to_type, "BFloat16"},
	{"toBool", "x", to_type, "Bool"},
	{"toFixedString", "xk", to_fixed_string},
	{"parseDateTime", "S?KK", parse_time, "DateTime"},
	{"parseDateTimeOrZero", "S?KK", parse_time, "DateTime"},
	{"parseDateTimeOrNull", "S?KK", parse_time, "DateTime"},
	{"parseDateTimeBestEffort", "S?K", guess_time, "DateTime"},
	{"parseDateTimeBestEffortOrZero", "S?K", guess_time, "DateTime"},
	{"parseDateTimeBestEffortOrNull", "S?K", guess_time, "DateTime"},
	{"parseDateTime64BestEffort", "S?kK", guess_time, "DateTime64"},
	{"parseDateTime64BestEffortOrZero", "S?kK", guess_time, "DateTime64"},
	{"parseDateTime64BestEffortOrNull", "S?kK", guess_time, "DateTime64"},
	OR_ZERO_OR_NULL("Date", ""),
	{"toDateOrDefault", "x?x", to_type_or_default, "Date"},
	{"toDateTimeOrDefault", "x", to_type_or_default, "DateTime"},
	SIMPLE("Date32"),
	CONVERSIONS("DateTime", "?K"),
	CONVERSIONS("DateTime64", "k?K"),
	INTEGER("Int8"),
	INTEGER("Int16"),
	INTEGER("Int32"),
	INTEGER("Int64"),
	INTEGER("UInt8"),
	INTEGER("UInt16"),
	INTEGER("UInt32"),
	INTEGER("UInt64"),
	INTEGER("Int128"),
	INTEGER("Int256"),
	INTEGER("UInt128"),
	INTEGER("UInt256"),
	SIMPLE("Float32"),
	SIMPLE("Float64"),
	CONVERSIONS("Decimal32", "k"),
	CONVERSIONS("Decimal64", "k"),
	CONVERSIONS("Decimal128", "k"),
	CONVERSIONS("Decimal256", "k"),
	SIMPLE("UUID"),
	SIMPLE("IPv4"),
	SIMPLE("IPv6"),
	{NULL},
};
