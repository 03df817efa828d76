/*
 * operands.c
 *    What goes into each family of aggregates, and what comes out.
 *
 * Whatever the form, values become operands that PostgreSQL's aggregate takes,
 * and its result is finished into what ClickHouse's gives.  A state holds the
 * operands, so its ClickHouse type tells how to finish it.
 */
#include "postgres.h"

#include "aggregate/state.h"
#include "base/foreach.h"
#include "dialect/function/operands.h"

void
ch_require_operand(const Use *use, bool is_suitable, const ChValue *value)
{
	if (!is_suitable)
		ch_wrong_argument(use->scope, use->aggregate->name, value);
}

/* A state cannot hold an enum or an array, but can hold its text. */
static ChValue *
kept_operand(const Use *use, ChValue *value)
{
	if (use->form >= FORM_SIMPLE_STATE || (value->type->kind != CH_ARRAY && !value->type->sql_name))
		return ch_exact(value);
	return ch_as_stable(ch_make(&ch_string, LEVEL_ATOM, "%a::text", value));
}

/* A state holds no timestamp_ns, and neither does a set. */
static ChValue *
time_operand(const Use *use, ChValue *value)
{
	Family family = use->aggregate->family;

	if (family == FAMILY_DISTINCT_COUNT && ch_is_nanotime(value))
		return ch_make(&ch_int64, LEVEL_ATOM, "%a::bigint", value);
	if (use->form >= FORM_SIMPLE_STATE &&
		(family < FAMILY_EXACT_QUANTILE || strcmp(use->aggregate->name, "groupArray") == 0))
		return value;
	if (ch_is_nanotime(value))
		value = ch_make(&ch_datetime, LEVEL_ATOM, "matview_ch.whole_microseconds(%v)", value);
	return ch_typed(value, ch_nullable_if(ch_datetime_type(64, 6, NULL), value->type->is_nullable));
}

/* Does jsonb order such tuples as ClickHouse does?  Its strings follow the database's collation. */
static bool
sorts_as_json(const ChType *type)
{
	foreach_ptr (const ChType, field, type->fields)
		if (field->is_nullable ||
			!(ch_is_integer(field) || ch_is_time(field) || field->kind == CH_DECIMAL))
			return false;
	return type->kind == CH_TUPLE;
}

static bool
is_pair_of_arrays(const ChType *type)
{
	return list_length(type->fields) == 2 &&
		   ((ChType *) linitial(type->fields))->kind == CH_ARRAY &&
		   ((ChType *) lsecond(type->fields))->kind == CH_ARRAY;
}

static const ChType *
map_value_type(const ChType *type)
{
	return type->kind == CH_MAP ? type->element : ((ChType *) lsecond(type->fields))->element;
}

ChValue *
ch_first_operand(const Use *use, ChValue *value)
{
	const ChType *type;

	if (use->aggregate->flags & KEEPS_NULLS)
		return ch_make_tuple(list_make1(value), ch_tuple_type(list_make1((ChType *) value->type),
															  NIL, use->scope->spot));
	if (ch_has_nanoseconds(value->type) && use->aggregate->family != FAMILY_COUNT)
		value = time_operand(use, value);
	type = value->type;
	ch_require_operand(
		use,
		type->kind != CH_INTERVAL &&
			(type->kind != CH_STATE || use->aggregate->family == FAMILY_COUNT ||
			 (use->form == FORM_PLAIN &&
			  (use->aggregate->family == FAMILY_PICK || use->aggregate->family == FAMILY_PICK_BY))),
		value);
	switch (use->aggregate->family)
	{
		case FAMILY_COUNT:
			return ch_exact(value);
		case FAMILY_SUM:
			ch_require_operand(use, ch_is_number(type), value);
			return type->kind == CH_FLOAT ? ch_float(ch_exact(value)) : ch_exact(ch_number(value));
		case FAMILY_QUANTILE:
			if (ch_is_time(type))
				return ch_float(ch_time_number(use->scope, value, true));
			/* FALLTHROUGH */
		case FAMILY_QUANTILES:
		case FAMILY_SPREAD:
		case FAMILY_MEAN:
			ch_require_operand(use, ch_is_number(type), value);
			if (type->kind == CH_DECIMAL && use->aggregate->family == FAMILY_MEAN)
				return value;
			return ch_float(type->kind == CH_FLOAT ? ch_exact(value) : value);
		case FAMILY_BITS:
			ch_require_operand(use, ch_is_integer(type) && !type->is_wide, value);
			return ch_exact(ch_number(value));
		case FAMILY_EXACT_QUANTILE:
			ch_require_operand(use, ch_is_number(type) || ch_is_time(type), value);
			return ch_exact(ch_number(value));
		case FAMILY_EXTREME:
			if (type->kind == CH_ENUM || type->kind == CH_BOOL)
				return ch_exact(type->kind == CH_ENUM ? ch_enum_number(value) : ch_number(value));
			if (sorts_as_json(type) || (type->kind == CH_TUPLE && use->form >= FORM_SIMPLE_STATE))
				return value;
			ch_require_operand(use, type->kind != CH_TUPLE, value);
			ch_require_operand(use, type->kind != CH_ARRAY || use->form >= FORM_SIMPLE_STATE,
							   value);
			return ch_sortable(use->scope, ch_exact(value));
		case FAMILY_UNION:
			ch_require_operand(use, type->kind == CH_ARRAY, value);
			return type->element->sql_name ? ch_convert(use->scope, value, &ch_strings) : value;
		case FAMILY_MAP_SUM:
			ch_require_operand(use,
							   type->kind == CH_MAP ||
								   (is_pair_of_arrays(type) && use->form >= FORM_SIMPLE_STATE),
							   value);
			type = map_value_type(type);
			ch_require_operand(use,
							   ch_is_number(type) ||
								   (use->aggregate->flags & PICKS_BY_KEY &&
									use->form >= FORM_SIMPLE_STATE &&
									(type->kind == CH_STRING || ch_is_time(type))),
							   value);
			return value;
		case FAMILY_LIST:
			if (type->kind == CH_ARRAY)
				return ch_held_as(ch_typed(ch_as_element(value), type), JSONBOID);
			return kept_operand(use, value);
		case FAMILY_PICK_BY:
			return ch_collated(kept_operand(use, value));
		default:
			return kept_operand(use, value);
	}
}

void
ch_add_filter(Use *use, ChValue *condition)
{
	use->filter = use->filter ? ch_make(&ch_uint8, LEVEL_AND, "%l AND %r", use->filter, condition)
							  : condition;
}

/*
 * To ClickHouse NaN is the least of floats, and to a state the greatest.  So max and argMax
 * hold NaN, -Infinity and the least finite number as the three numbers above that one, which
 * no stored value is likely to be.
 */
static ChValue *
shift_nan(ChValue *value, bool is_result)
{
	static const char *const marks[][3][2] = {
		{{"NaN", "-3.4028233e38"},
		 {"-Infinity", "-3.402823e38"},
		 {"-3.4028235e38", "-3.4028229e38"}},
		{{"NaN", "-1.7976931348623155e308"},
		 {"-Infinity", "-1.7976931348623153e308"},
		 {"-1.7976931348623157e308", "-1.7976931348623151e308"}}};
	List *arms = NIL;

	if (value->type->kind != CH_FLOAT)
		return value;
	for (int i = 0; i < lengthof(marks[0]); i++)
	{
		const char *const *pair = marks[value->type->bits == 64][i];

		arms = lappend(arms, ch_sql("WHEN %q THEN %q", pair[is_result], pair[!is_result]));
	}
	return ch_make(value->type, LEVEL_ATOM, "CASE %v %s ELSE %v END", ch_exact(value),
				   sql_join(arms, " "), ch_exact(value));
}

static bool
holds_maximum(const Use *use)
{
	return use->form <= FORM_STATE && strcmp(use->aggregate->name, "max") == 0;
}

List *
ch_make_operands(Use *use, List *values)
{
	Family family = use->aggregate->family;
	int expected = family == FAMILY_PICK_BY ? 2 : 1;
	List *operands = NIL;

	if (list_length(values) != expected && !(family == FAMILY_COUNT && values == NIL) &&
		!(family == FAMILY_DISTINCT_COUNT && values != NIL))
		ch_error(use->scope->spot, ERRCODE_UNDEFINED_FUNCTION,
				 "wrong number of arguments for function %s", use->aggregate->name);
	foreach_ptr (ChValue, value, values)
	{
		bool is_order = family == FAMILY_PICK_BY && foreach_current_index(value) == 1;

		if (holds_maximum(use) || (is_order && strcmp(use->aggregate->name, "argMax") == 0))
			value = shift_nan(value, false);
		if (value->type->is_nullable && family == FAMILY_DISTINCT_COUNT && list_length(values) > 1)
			ch_add_filter(use, ch_make(&ch_uint8, LEVEL_COMPARISON, "%r IS NOT NULL", value));
		if (is_order && value->type->kind == CH_ENUM)
			value = ch_enum_number(value);
		if (is_order && ch_has_nanoseconds(value->type))
			value = ch_is_nanotime(value) ? ch_make(&ch_int64, LEVEL_ATOM, "%a::bigint", value)
										  : ch_typed(value, ch_datetime_type(64, 6, NULL));
		if (is_order && !sorts_as_json(value->type))
		{
			ch_require_operand(use, value->type->kind != CH_TUPLE || use->form != FORM_STATE,
							   value);
			value = ch_sortable(use->scope, ch_exact(value));
		}
		operands = lappend(operands, is_order ? value : ch_first_operand(use, value));
	}
	if (family == FAMILY_DISTINCT_COUNT && list_length(values) > 1)
		return list_make1(ch_make(&ch_string, LEVEL_ATOM, "ROW(%L)", operands));
	return operands;
}

/* What PostgreSQL's aggregate gives, with no text yet. */
ChValue
ch_raw_result(const Use *use)
{
	Family family = use->aggregate->family;
	const ChType *first = use->types ? ch_nullable_if(linitial(use->types), false) : NULL;
	const ChType *type = &ch_uint64;

	if (family != FAMILY_COUNT && family != FAMILY_DISTINCT_COUNT)
		type = ch_nullable_if(ch_first_operand(use, ch_null(first))->type, false);
	if (family == FAMILY_LIST || family == FAMILY_QUANTILES)
	{
		ch_array_type(first, use->scope->spot);
		type = ch_array_type(type, use->scope->spot);
	}
	if (family == FAMILY_SUM && type->kind == CH_INT && !type->is_wide)
		return (ChValue){.type = ch_int_type(64, type->is_signed),
						 .oid = ch_type_oid(type) == INT8OID ? NUMERICOID : INT8OID};
	return (ChValue){.type = type, .oid = ch_type_oid(type)};
}

static ChValue *
finish_quantile(const Use *use, ChValue *raw, const ChType *type)
{
	const ChType *number = use->aggregate->flags & IS_SINGLE ? &ch_float32 : &ch_float64;

	if (raw->type->kind == CH_ARRAY)
		return ch_convert(use->scope, raw, ch_array_type(number, use->scope->spot));
	if (type->kind == CH_DECIMAL && number == &ch_float64)
		return ch_make(type, LEVEL_ATOM, "trunc(%a::numeric, %d)", raw, type->scale);
	return ch_convert(use->scope, raw, ch_is_time(type) ? type : number);
}

static ChValue *
finish_map(const Use *use, ChValue *raw, const ChType *type)
{
	const ChType *values = map_value_type(type);
	ChSpot spot = use->scope->spot;

	if (!(use->aggregate->flags & PICKS_BY_KEY))
		values = ch_sum_type(values);
	if (type->kind != CH_MAP)
		return ch_typed(raw, ch_tuple_type(list_make2(linitial(type->fields),
													  (ChType *) ch_array_type(values, spot)),
										   NIL, spot));
	raw = ch_typed(raw, ch_sorted_map_type(ch_map_type(type->key, values, spot)));
	if (!use->is_pair)
		return raw;
	raw = ch_make_tuple(list_make2(ch_map_keys(use->scope, ch_or_zero(raw)),
								   ch_map_values(use->scope, ch_or_zero(raw))),
						NULL);
	return ch_make(raw->type, LEVEL_ATOM, "matview_ch.fold_maps(NULL, %v, %q)", raw,
				   pnstrdup(use->aggregate->name, 3));
}

/* From PostgreSQL's result to ClickHouse's, but for what it gives over no values. */
ChValue *
ch_finish_result(const Use *use, ChValue *raw)
{
	const ChType *type;

	if (use->types == NIL) /* count() */
		return raw;
	type = ch_nullable_if(linitial(use->types), false);
	if (use->aggregate->flags & KEEPS_NULLS)
		return ch_convert(use->scope, linitial(ch_tuple_elements(raw)), type);
	if (use->aggregate->flags & IS_SORTED)
	{
		raw = ch_convert(use->scope, raw, ch_array_type(type, use->scope->spot));
		raw = ch_sort_by(use->scope, raw, raw, false);
	}
	if (use->parameters && use->aggregate->family >= FAMILY_LIST &&
		!(use->aggregate->flags & IS_COUNTED))
		raw = ch_make(raw->type, LEVEL_ATOM, "matview_ch.array_slice(%v, 1, %s)", raw,
					  linitial(use->parameters));
	switch (use->aggregate->family)
	{
		case FAMILY_COUNT:
		case FAMILY_DISTINCT_COUNT:
			return raw;
		case FAMILY_SUM:
			raw =
				type->is_wide ? ch_wrapped(raw, type) : ch_exact(ch_typed(raw, ch_sum_type(type)));
			if (!(use->aggregate->flags & KEEPS_TYPE))
				return raw;
			return type->kind == CH_INT && type->bits < 64 ? ch_wrapped(raw, type)
														   : ch_convert(use->scope, raw, type);
		case FAMILY_MEAN:
			return ch_float(raw);
		case FAMILY_SPREAD:
			return type->kind == CH_FLOAT ? ch_convert(use->scope, raw, type) : raw;
		case FAMILY_QUANTILE:
		case FAMILY_QUANTILES:
			return finish_quantile(use, raw, type);
		case FAMILY_MAP_SUM:
			return finish_map(use, raw, type);
		case FAMILY_LIST:
			return ch_convert(use->scope, raw, ch_array_type(type, use->scope->spot));
		case FAMILY_UNION:
			type = ch_array_type(ch_nullable_if(type->element, false), use->scope->spot);
			return type->element->sql_name ? ch_convert(use->scope, raw, type)
										   : ch_typed(raw, type);
		default:
			if (use->aggregate->family == FAMILY_EXTREME && type->kind == CH_UUID)
				return ch_sortable(use->scope, raw); /* which undoes itself */
			if (type->kind == CH_ARRAY && raw->type->kind == CH_STRING)
				return ch_as_stable(ch_make(type, LEVEL_ATOM, "%a::%t", raw, type));
			return ch_convert(use->scope, holds_maximum(use) ? shift_nan(raw, true) : raw, type);
	}
}

static bool
has_nullable_values(const Use *use)
{
	foreach_ptr (ChType, type, use->types)
		if (type->is_nullable)
			return true;
	return false;
}

/* Where PostgreSQL gives NULL, ClickHouse gives zero or nan, unless the values are Nullable. */
ChValue *
ch_fill_empty(const Use *use, ChValue *value, bool may_be_empty)
{
	Family family = use->aggregate->family;
	bool is_nullable = has_nullable_values(use) || use->or_null;

	if (use->or_null && family <= FAMILY_DISTINCT_COUNT)
		return ch_make(ch_nullable_if(value->type, true), LEVEL_ATOM, "nullif(%v, 0)", value);
	if (family == FAMILY_COUNT || family == FAMILY_DISTINCT_COUNT)
		return value;
	if (family == FAMILY_QUANTILES && (may_be_empty || is_nullable))
		return ch_make(value->type, LEVEL_ATOM, "coalesce(%v, array_fill(%v, ARRAY[%d]))", value,
					   ch_exact(value->type->element->kind == CH_FLOAT
									? ch_literal(value->type->element, "nan")
									: ch_zero(value->type->element)),
					   list_length(use->parameters));
	if (family >= FAMILY_LIST || (is_nullable && value->type->kind >= CH_ARRAY))
		return ch_or_zero(value);
	if (is_nullable)
		return ch_typed(value, ch_nullable_if(value->type, true));
	if (!may_be_empty && !(use->aggregate->flags & IS_SAMPLE))
		return value;
	if (strcmp(use->aggregate->name, "groupBitAnd") == 0 && value->type->kind == CH_INT)
		return ch_wrapped(ch_make(value->type, LEVEL_ATOM, "coalesce(%v, -1)", value),
						  ch_widened_for(value->type, &ch_wide_uint64));
	if (value->type->kind == CH_FLOAT &&
		(family == FAMILY_MEAN || family == FAMILY_SPREAD || family >= FAMILY_QUANTILE))
		return ch_make(value->type, LEVEL_ATOM, "coalesce(%v, 'NaN')", value);
	return ch_or_zero(value);
}

static const char *
count_argument(const Use *use)
{
	const char *count = linitial(use->parameters);

	if (count[strspn(count, "0123456789")] != '\0' || strtol(count, NULL, 10) < 1 ||
		strtol(count, NULL, 10) > STATE_TOP_K_COUNTERS)
		ch_error(use->scope->spot, ERRCODE_INVALID_PARAMETER_VALUE,
				 "function %s gives from 1 to %d values", use->aggregate->name,
				 STATE_TOP_K_COUNTERS);
	return psprintf(", %s", count);
}

/* The argument that follows the values or the state, with its comma. */
const char *
ch_parameter_argument(const Use *use)
{
	Family family = use->aggregate->family;
	int count = list_length(use->parameters);

	foreach_ptr (char, parameter, use->parameters)
		if (*parameter == '\'')
			ch_error(use->scope->spot, ERRCODE_SYNTAX_ERROR, "parameter must be a number");
	if (family == FAMILY_DISTINCT_COUNT)
		return ""; /* a sketch's size */
	if (use->aggregate->flags & IS_COUNTED && count == 1)
		return count_argument(use);
	/* The state keeps more, and the result is cut. */
	if ((family == FAMILY_LIST || family == FAMILY_UNION) && count == 1 &&
		strspn(linitial(use->parameters), "0123456789") == strlen(linitial(use->parameters)))
		return "";
	if (family == FAMILY_QUANTILES
			? count == 0
			: count > (family == FAMILY_QUANTILE || family == FAMILY_EXACT_QUANTILE))
		ch_error(use->scope->spot, ERRCODE_FEATURE_NOT_SUPPORTED,
				 "function %s with %d parameters is not supported", use->aggregate->name, count);
	foreach_ptr (char, parameter, use->parameters)
	{
		double level = strtod(parameter, NULL);

		if (!(level >= 0 && level <= 1))
			ch_error(use->scope->spot, ERRCODE_INVALID_PARAMETER_VALUE,
					 "level of a quantile must be from 0 to 1");
	}
	if (count == 0)
		return "";
	return psprintf(family == FAMILY_QUANTILES ? ", ARRAY[%s]::float8[]" : ", %s",
					sql_join(use->parameters, ", "));
}
