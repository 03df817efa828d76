/*
 * fn_number.c
 *    Arithmetic and rounding.
 */
#include "postgres.h"

#include "dialect/function/function.h"

static ChLevel
operator_level(const char *op)
{
	return *op == '+' || *op == '-' ? LEVEL_SUM : LEVEL_PRODUCT;
}

static bool
either_is(const ChValue *a, const ChValue *b, ChKind kind)
{
	return a->type->kind == kind || b->type->kind == kind;
}

ChValue *
ch_wrapped(ChValue *number, const ChType *type)
{
	return ch_exact(ch_held_as(ch_make(type, LEVEL_ATOM, "matview_ch.wrapped(%v, %d, %s)", number,
									   type->bits, type->is_signed ? "true" : "false"),
							   NUMERICOID));
}

static bool
either_is_wide(const ChValue *a, const ChValue *b)
{
	return a->type->is_wide || b->type->is_wide;
}

static const ChType *
wide_result(const ChValue *a, const ChValue *b, bool is_signed)
{
	ChType type = {CH_INT, Max(a->type->bits, b->type->bits),
				   is_signed || a->type->is_signed || b->type->is_signed};

	type.is_wide = type.bits > 64 || !type.is_signed;
	return ch_copy(&type);
}

/* PostgreSQL computes in the wider operand's type, which must be at least `width` bytes. */
static ChValue *
integer_operation(ChValue *a, const char *op, ChValue *b, const ChType *type, int width)
{
	a = a->oid == NUMERICOID ? ch_exact(a) : a;
	b = b->oid == NUMERICOID ? ch_exact(b) : b;
	if (Max(ch_integer_width(a->oid), ch_integer_width(b->oid)) < width)
		a = ch_make(type, LEVEL_ATOM, "%a::%t", a, type);
	return ch_held_as(ch_make(type, operator_level(op), "%l %s %r", a, op, b),
					  ch_integer_width(a->oid) > ch_integer_width(b->oid) ? a->oid : b->oid);
}

static ChValue *
float_operation(ChValue *a, const char *op, ChValue *b)
{
	a = a->type->kind == CH_FLOAT && a->type->bits == 32 ? ch_exact(a) : a;
	b = b->type->kind == CH_FLOAT && b->type->bits == 32 ? ch_exact(b) : b;
	return ch_make(&ch_float64, operator_level(op), "%l %s %r",
				   b->oid == FLOAT8OID ? a : ch_float(a), op, b);
}

static const ChType *
decimal_result(const ChValue *a, const ChValue *b, int scale)
{
	int digits = Max(Max(a->type->size, b->type->size), scale);

	if (a->type->kind != b->type->kind)
		return ch_decimal_type(digits, scale);
	return ch_decimal_type(digits <= 9	  ? 9
						   : digits <= 18 ? 18
						   : digits <= 38 ? 38
										  : CH_MAX_DECIMAL_DIGITS,
						   Min(scale, CH_MAX_DECIMAL_DIGITS));
}

/* For plus, minus and multiply: an integer result is twice as wide as its operands. */
static ChValue *
number_operation(ChValue *a, const char *op, ChValue *b)
{
	const ChType *type;

	if (either_is(a, b, CH_FLOAT))
		return float_operation(a, op, b);
	if (either_is(a, b, CH_DECIMAL))
		return ch_make(decimal_result(a, b,
									  *op == '*' ? a->type->scale + b->type->scale
												 : Max(a->type->scale, b->type->scale)),
					   operator_level(op), "%l %s %r", a, op, b);
	if (either_is_wide(a, b))
		return ch_wrapped(
			ch_make(&ch_wide_uint64, operator_level(op), "%a::numeric %s %r", a, op, b),
			wide_result(a, b, *op == '-'));
	type = ch_int_type(2 * Max(a->type->bits, b->type->bits),
					   a->type->is_signed || b->type->is_signed || *op == '-');
	return integer_operation(a, op, b, type, ch_integer_width(ch_type_oid(type)));
}

/* Such as the 60 * 60 of an interval, which has to be a literal.  NULL if it is not so simple. */
static ChValue *
fold_literals(const ChValue *a, const char *op, const ChValue *b, const ChValue *result)
{
	int64 x;
	int64 y;

	if (!a->literal || !b->literal || a->oid != INT4OID || b->oid != INT4OID)
		return NULL;
	x = strtoi64(a->literal, NULL, 10);
	y = strtoi64(b->literal, NULL, 10);
	return ch_typed(ch_integer(*op == '+' ? x + y : *op == '-' ? x - y : x * y), result->type);
}

static ChValue *
multiply(const ChCall *call)
{
	const char *op = call->function->text;
	ChValue *result = number_operation(ARG(0), op, ARG(1));
	ChValue *folded = fold_literals(ARG(0), op, ARG(1), result);

	return folded ? folded : result;
}

static ChValue *
time_difference(ChScope *scope, ChValue *a, ChValue *b)
{
	int scale = Max(a->type->scale, b->type->scale);

	if (a->type->kind != b->type->kind)
		ch_wrong_argument(scope, "minus", b);
	if (a->type->kind == CH_DATE)
		return ch_make(&ch_int32, LEVEL_SUM, "%l - %r", a, b);
	if (ch_is_nanotime(a) || ch_is_nanotime(b))
		return ch_make(ch_decimal_type(18, scale), LEVEL_SUM, "%l - %r",
					   ch_time_number(scope, a, true), ch_time_number(scope, b, true));
	if (a->type->bits == 64 || b->type->bits == 64)
		return ch_make(ch_decimal_type(18, scale), LEVEL_ATOM, "extract(epoch FROM %a - %a)", a, b);
	return ch_held_as(ch_make(&ch_int32, LEVEL_ATOM, "date_part('epoch', %a - %a)::bigint", a, b),
					  INT8OID);
}

static ChValue *
add_or_subtract(const ChCall *call)
{
	const char *op = call->function->text;
	bool swaps = *op == '+' && ch_is_time(ARG(1)->type);
	ChValue *a = ch_number(ARG(swaps));
	ChValue *b = ch_number(ARG(!swaps));

	if (ch_is_time(a->type) && ch_is_time(b->type) && *op == '-')
		return time_difference(call->scope, a, b);
	if (ch_is_time(a->type) && (ch_is_number(b->type) || b->type->kind == CH_INTERVAL))
		return ch_add_to_time(call->scope, a, op, b);
	if (!ch_is_number(a->type) || !ch_is_number(b->type))
		ch_wrong_argument(call->scope, call->node->text, ch_is_number(a->type) ? b : a);
	return multiply(&(ChCall){call->scope, call->function, call->node, list_make2(a, b)});
}

static ChValue *
divide(const ChCall *call)
{
	ChValue *a = ARG(0);
	ChValue *b = ARG(1);
	int scale = a->type->kind == CH_DECIMAL ? a->type->scale : b->type->scale;

	/* The operator would round the last digit. */
	if (either_is(a, b, CH_DECIMAL) && !either_is(a, b, CH_FLOAT))
		return ch_make(decimal_result(a, b, scale), LEVEL_PRODUCT, "div(%l * 1e%d, %v) * 1e-%d", a,
					   scale, b, scale);
	if (b->literal && strtod(b->literal, NULL) != 0)
		return float_operation(a, "/", b);
	return ch_make(&ch_float64, LEVEL_ATOM, "matview_ch.float_divide(%v, %v)", a, b);
}

static ChValue *
integer_divide(const ChCall *call)
{
	ChValue *a = ARG(0);
	ChValue *b = ARG(1);

	if (either_is(a, b, CH_FLOAT))
		return ch_make(&ch_int64, LEVEL_ATOM, "trunc(%v)::bigint", float_operation(a, "/", b));
	if (either_is_wide(a, b))
		return ch_wrapped(ch_make(&ch_wide_uint64, LEVEL_ATOM, "div(%v, %v)", a, b),
						  wide_result(a, b, false));
	if (either_is(a, b, CH_DECIMAL))
		return ch_make(&ch_int64, LEVEL_ATOM, "div(%v, %v)::bigint", a, b);
	return integer_operation(
		a, "/", b, ch_int_type(a->type->bits, a->type->is_signed || b->type->is_signed), 0);
}

static ChValue *
modulo(const ChCall *call)
{
	ChValue *a = ARG(0);
	ChValue *b = ARG(1);
	bool is_signed = a->type->is_signed;

	if (either_is(a, b, CH_FLOAT))
		return ch_make(&ch_float64, LEVEL_ATOM, "matview_ch.float_modulo(%v, %v)", a, b);
	if (either_is(a, b, CH_DECIMAL))
		ch_refuse(call->node->spot, "the remainder of a Decimal",
				  "Convert it to an integer or a float.");
	if (either_is_wide(a, b))
		return ch_exact(ch_held_as(ch_make(b->type->is_wide
											   ? wide_result(a, b, false)
											   : ch_int_type(b->type->bits << is_signed, is_signed),
										   LEVEL_ATOM, "mod(%a::numeric, %v)", a, b),
								   NUMERICOID));
	return integer_operation(a, "%", b, ch_int_type(b->type->bits << is_signed, is_signed), 0);
}

static ChValue *
negate(const ChCall *call)
{
	const ChType *type = ARG(0)->type;

	if (type->is_wide)
		return number_operation(ch_literal(&ch_uint8, "0"), "-", ARG(0));
	if (type->is_signed && type->bits == 8)
		return ch_convert(call->scope, ch_make(&ch_int64, LEVEL_AFFIX, "-%a", ARG(0)), type);
	if (!type->is_signed)
		type = ch_int_type(2 * type->bits, true);
	return ch_held_as(ch_make(type, LEVEL_AFFIX, "-%a", ARG(0)), ARG(0)->oid);
}

static ChValue *
absolute(const ChCall *call)
{
	const ChType *type = ARG(0)->type;

	if (type->kind == CH_INT && !type->is_wide)
		type = ch_int_type(type->bits, false);
	return ch_held_as(ch_make(type, LEVEL_ATOM, "abs(%v)", ARG(0)), ARG(0)->oid);
}

/* PostgreSQL too rounds a float half to even, and a numeric away from zero. */
static ChValue *
round_to_digits(const ChCall *call)
{
	const char *function = call->function->text;
	ChValue *value = ARG(0);
	const ChType *type = value->type;
	int digits = NARGS > 1 ? ch_constant_integer(call->scope, ARG(1), -76, 76) : 0;

	if (type->kind != CH_FLOAT && digits >= type->scale)
		return value;
	if (type->kind == CH_FLOAT)
	{
		const char *cast = type->bits == 32 ? "::real" : "";

		if (digits == 0)
			value = ch_make(type, LEVEL_ATOM, "%s(%v)", function, ch_exact(value));
		else
			value = ch_make(type, LEVEL_PRODUCT, "%s(%l %s 1e%d%s) %s 1e%d", function,
							ch_exact(value), digits > 0 ? "*" : "/", abs(digits), cast,
							digits > 0 ? "/" : "*", abs(digits));
		return ch_exact(ch_held_as(value, FLOAT8OID));
	}
	if (strcmp(function, "round") == 0)
		value = ch_make(type, LEVEL_ATOM, "round(%v, %d)", value, digits);
	else
		value =
			ch_make(type, LEVEL_PRODUCT, "%s(%l * 1e%d) * 1e%d", function, value, digits, -digits);
	return ch_exact(ch_held_as(value, NUMERICOID));
}

static ChValue *
bit_operation(const ChCall *call)
{
	const ChType *type = wide_result(ARG(0), ARG(1), false);
	Oid oid;

	if (type->bits > 64)
		ch_wrong_argument(call->scope, call->node->text, ARG(0)->type->bits > 64 ? ARG(0) : ARG(1));
	if (either_is_wide(ARG(0), ARG(1)))
		return ch_wrapped(ch_make(&ch_int64, LEVEL_OPERATOR, "%a%s%a",
								  ch_wrapped(ARG(0), &ch_int64), call->function->text,
								  ch_wrapped(ARG(1), &ch_int64)),
						  type);
	oid = ch_unify(call->scope, call->args, ch_common_type(call->scope, call->args));
	return ch_held_as(ch_chain(ARG(0)->type, LEVEL_OPERATOR, call->function->text, call->args),
					  oid);
}

/* A shift by the number's whole width or more gives 0, even of a negative number. */
static ChValue *
shift_bits(const ChCall *call)
{
	const ChType *type = wide_result(ARG(0), ARG(1), false);
	bool is_left = *call->function->text == '*';
	int width = ARG(0)->type->bits;
	ChValue *number = ARG(0);
	ChValue *count = ARG(1);

	if (!count->literal || strtoul(count->literal, NULL, 10) >= width)
	{
		number = ch_make(type, LEVEL_PRODUCT, "%a * (%a < %d)::integer", number, count, width);
		count = ch_make(&ch_int32, LEVEL_ATOM, "matview_ch.within(least(%v, %d), 0, %d)::integer",
						count, width, width);
	}
	if (type->bits < 64 || !(is_left || ARG(0)->type->is_wide))
		type = ch_int_type(type->bits, type->is_signed);
	if (!is_left && !ARG(0)->type->is_wide)
		return ch_held_as(ch_make(type, LEVEL_OPERATOR, "%a::bigint >> %a", number, count),
						  INT8OID);
	return ch_wrapped(ch_make(type, LEVEL_ATOM,
							  is_left ? "(%a * 2::numeric ^ %a)" : "div(%v, 2::numeric ^ %a)",
							  number, count),
					  type);
}

static ChValue *
invert_bits(const ChCall *call)
{
	return ch_wrapped(ch_make(ARG(0)->type, LEVEL_SUM, "-1 - %a::numeric", ARG(0)),
					  wide_result(ARG(0), ARG(0), false)->bits < 64
						  ? ARG(0)->type
						  : wide_result(ARG(0), ARG(0), false));
}

static ChValue *
count_bits(const ChCall *call)
{
	if (ARG(0)->type->bits > 64)
		ch_wrong_argument(call->scope, call->node->text, ARG(0));
	return ch_held_as(ch_make(&ch_uint8, LEVEL_ATOM, "bit_count(%a::bigint::bit(%d))",
							  ARG(0)->type->is_wide ? ch_wrapped(ARG(0), &ch_int64) : ARG(0),
							  ARG(0)->type->bits),
					  INT8OID);
}

static ChValue *
test_bit(const ChCall *call)
{
	if (ARG(0)->type->bits > 64)
		ch_wrong_argument(call->scope, call->node->text, ARG(0));
	return ch_held_as(ch_make(&ch_uint8, LEVEL_OPERATOR,
							  "%a::bigint >> matview_ch.within(%v, 0, %d)::integer & 1",
							  ARG(0)->type->is_wide ? ch_wrapped(ARG(0), &ch_int64) : ARG(0),
							  ARG(1), ARG(0)->type->bits - 1),
					  INT8OID);
}

static const ChType int8_type = {CH_INT, 8, true};

const ChFunction ch_number_functions[] = {
	{"plus", "xx", add_or_subtract, "+"},
	{"minus", "xx", add_or_subtract, "-"},
	{"multiply", "NN", multiply, "*"},
	{"divide", "NN", divide},
	{"intDiv", "NN", integer_divide},
	{"modulo", "NN", modulo},
	{"negate", "N", negate},
	{"abs", "N", absolute, .flags = ANY_CASE},
	{"round", "N?k", round_to_digits, "round", .flags = ANY_CASE},
	{"floor", "N?k", round_to_digits, "floor", .flags = ANY_CASE},
	{"ceil", "N?k", round_to_digits, "ceil", .flags = ANY_CASE},
	{"trunc", "N?k", round_to_digits, "trunc", .flags = ANY_CASE},
	{"bitAnd", "II", bit_operation, " & "},
	{"bitOr", "II", bit_operation, " | "},
	{"bitXor", "II", bit_operation, " # "},
	{"sqrt", "N", NULL, "sqrt(%a::float8)", &ch_float64, ANY_CASE},
	{"exp", "N", NULL, "exp(%a::float8)", &ch_float64, ANY_CASE},
	{"log", "N", NULL, "ln(%a::float8)", &ch_float64, ANY_CASE},
	{"log10", "N", NULL, "log10(%a::float8)", &ch_float64, ANY_CASE},
	{"pow", "NN", NULL, "power(%a::float8, %v)", &ch_float64, ANY_CASE},
	{"sin", "N", NULL, "sin(%a::float8)", &ch_float64, ANY_CASE},
	{"cos", "N", NULL, "cos(%a::float8)", &ch_float64, ANY_CASE},
	{"tan", "N", NULL, "tan(%a::float8)", &ch_float64, ANY_CASE},
	{"asin", "N", NULL, "asin(%a::float8)", &ch_float64, ANY_CASE},
	{"acos", "N", NULL, "acos(%a::float8)", &ch_float64, ANY_CASE},
	{"atan", "N", NULL, "atan(%a::float8)", &ch_float64, ANY_CASE},
	{"sinh", "N", NULL, "sinh(%a::float8)", &ch_float64},
	{"cosh", "N", NULL, "cosh(%a::float8)", &ch_float64},
	{"tanh", "N", NULL, "tanh(%a::float8)", &ch_float64, ANY_CASE},
	{"asinh", "N", NULL, "asinh(%a::float8)", &ch_float64},
	{"acosh", "N", NULL, "acosh(%a::float8)", &ch_float64},
	{"atanh", "N", NULL, "atanh(%a::float8)", &ch_float64},
	{"gcd", "II", NULL, "gcd(%a::bigint, %a::bigint)", &ch_int64},
	{"lcm", "II", NULL, "lcm(%a::bigint, %a::bigint)", &ch_int64},
	{"factorial", "I", NULL, "factorial(%v)::bigint", &ch_uint64, ANY_CASE},
	{"cbrt", "N", NULL, "cbrt(%a::float8)", &ch_float64},
	{"degrees", "N", NULL, "degrees(%a::float8)", &ch_float64, ANY_CASE},
	{"radians", "N", NULL, "radians(%a::float8)", &ch_float64, ANY_CASE},
	{"atan2", "NN", NULL, "atan2(%a::float8, %v)", &ch_float64, ANY_CASE},
	{"pi", "", NULL, "pi()", &ch_float64, ANY_CASE},
	{"e", "", NULL, "exp(1::float8)", &ch_float64},
	{"exp2", "N", NULL, "power(2, %a::float8)", &ch_float64},
	{"exp10", "N", NULL, "power(10, %a::float8)", &ch_float64},
	{"log2", "N", NULL, "matview_ch.log2(%v)", &ch_float64, ANY_CASE},
	{"sign", "N", NULL, "sign(%a::numeric)::smallint", &int8_type, ANY_CASE},
	{"isInfinite", "N", NULL, "(abs(%a::float8) = 'Infinity')", &ch_uint8, 0, BOOLOID},
	{"bitShiftLeft", "II", shift_bits, "*"},
	{"bitShiftRight", "II", shift_bits, "/"},
	{"bitNot", "I", invert_bits},
	{"bitCount", "I", count_bits},
	{"bitTest", "II", test_bit},
	{"isNaN", "N", NULL, "(%a::float8 = 'NaN')", &ch_uint8, 0, BOOLOID},
	{"isFinite", "N", NULL, "(abs(%a::float8) < 'Infinity')", &ch_uint8, 0, BOOLOID},
	{NULL},
};
