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

	if (NARGS > 1 && value->type->kind != CH_STRING && value->type->kind != CH_DATE)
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

const ChFunction ch_cast_functions[] = {
	{"finalizeAggregation", "x", ch_finalize_state},
	{"arrayReduce", "KA*", ch_reduce_arrays},
	{"initializeAggregation", "Kx*", ch_reduce_arrays, "values"},
	{"toString", "x?K", to_type_in_zone, NULL, &ch_string},
	{"toDate", "x?K", to_type_in_zone, NULL, &ch_date},
	{"date", "x", to_type_in_zone, NULL, &ch_date, ANY_CASE},
	{"toBool", "x", to_type, "Bool"},
	{"parseDateTimeBestEffort", "S?K", guess_time, "DateTime"},
	{"parseDateTimeBestEffortOrZero", "S?K", guess_time, "DateTime"},
	{"parseDateTimeBestEffortOrNull", "S?K", guess_time, "DateTime"},
	{"parseDateTime64BestEffort", "S?kK", guess_time, "DateTime64"},
	{"parseDateTime64BestEffortOrZero", "S?kK", guess_time, "DateTime64"},
	{"parseDateTime64BestEffortOrNull", "S?kK", guess_time, "DateTime64"},
	OR_ZERO_OR_NULL("Date", ""),
	CONVERSIONS("Date32", ""),
	CONVERSIONS("DateTime", "?K"),
	CONVERSIONS("DateTime64", "k?K"),
	CONVERSIONS("Int8", ""),
	CONVERSIONS("Int16", ""),
	CONVERSIONS("Int32", ""),
	CONVERSIONS("Int64", ""),
	CONVERSIONS("UInt8", ""),
	CONVERSIONS("UInt16", ""),
	CONVERSIONS("UInt32", ""),
	CONVERSIONS("UInt64", ""),
	CONVERSIONS("Int128", ""),
	CONVERSIONS("Int256", ""),
	CONVERSIONS("UInt128", ""),
	CONVERSIONS("UInt256", ""),
	CONVERSIONS("Float32", ""),
	CONVERSIONS("Float64", ""),
	CONVERSIONS("Decimal32", "k"),
	CONVERSIONS("Decimal64", "k"),
	CONVERSIONS("Decimal128", "k"),
	CONVERSIONS("Decimal256", "k"),
	CONVERSIONS("UUID", ""),
	CONVERSIONS("IPv4", ""),
	CONVERSIONS("IPv6", ""),
	{NULL},
};
