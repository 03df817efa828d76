/*
 * convert.c
 *    Converts a value to another type, as CAST and INSERT do in ClickHouse.
 *
 * Digits are cut off, not rounded.  An integer that does not fit is an error,
 * where ClickHouse would wrap it around.
 */
#include "postgres.h"

#include "utils/timestamp.h"

#include "dialect/function/fn_aggregate.h"
#include "dialect/runtime/scalar.h"

pg_noreturn static void
cannot_convert(ChScope *scope, const ChValue *value, const ChType *type)
{
	ch_report(scope->spot, ERRCODE_CANNOT_COERCE,
			  type->kind == CH_STATE		  ? "A state comes from its function's -State form."
			  : value->type->kind == CH_STATE ? "Read a state with its function's -Merge form."
											  : NULL,
			  "cannot convert %s to %s", ch_type_text(value->type), ch_type_text(type));
}

static ChValue *
cast(ChValue *value, const ChType *type)
{
	return ch_make(type, LEVEL_ATOM, "%a::%t", value, type);
}

static ChValue *
relabel(ChValue *value, const ChType *type)
{
	return ch_typed(value, ch_nullable_if(type, value->type->is_nullable));
}

/* A time is written with its offset, so that it is the same time in any session. */
static char *
literal_text(Datum datum, const ChType *type)
{
	StringInfoData text;
	char *result;

	initStringInfo(&text);
	ch_format(&text, datum, ch_type_oid(type), type);
	if (type->kind == CH_DATETIME)
	{
		TimestampTz instant = ch_has_nanoseconds(type) ? ch_nanotime_instant(DatumGetInt64(datum))
													   : DatumGetTimestampTz(datum);
		int offset = (ch_to_local(instant, ch_zone(type->zone)) - instant) / USECS_PER_SEC;

		appendStringInfo(&text, "%c%02d", offset < 0 ? '-' : '+', abs(offset) / 3600);
		if (offset % 3600 != 0)
			appendStringInfo(&text, ":%02d:%02d", abs(offset) / 60 % 60, abs(offset) % 60);
	}
	result = pstrdup(text.data);
	pfree(text.data);
	return result;
}

static ChValue *
parse_literal(ChScope *scope, const char *text, const ChType *type, bool or_null)
{
	Datum datum;

	if (ch_scan(text, type, &datum))
		return ch_literal(type,
						  type->kind == CH_INT && *text > '0' ? text : literal_text(datum, type));
	if (!or_null)
		ch_report(scope->spot, ERRCODE_INVALID_TEXT_REPRESENTATION,
				  type->kind == CH_INT && !type->is_wide
					  ? psprintf("The type holds whole numbers from %lld to %lld.",
								 (long long) ch_int_min(type), (long long) ch_int_max(type))
					  : NULL,
				  "\"%s\" is not a value of type %s", text, ch_type_text(type));
	return ch_null(type);
}

static ChType *
with_zones(const ChType *type)
{
	ChType *copy = ch_copy(ch_undecorated(type));

	if (type->kind == CH_DATETIME)
		copy->zone = ch_zone_name(type->zone);
	if (type->element)
		copy->element = with_zones(type->element);
	copy->fields = NIL;
	foreach_ptr (ChType, field, type->fields)
		copy->fields = lappend(copy->fields, with_zones(field));
	return copy;
}

char *
ch_type_argument(const ChType *type)
{
	return ch_type_text(ch_nullable_if(with_zones(type), false));
}

ChValue *
ch_parse_text(ChScope *scope, ChValue *text, const ChType *type, bool or_null)
{
	if (text->literal)
		return parse_literal(scope, text->literal, type, or_null);
	return ch_make(ch_nullable_if(type, or_null), LEVEL_ATOM,
				   "matview_ch.from_text%s(%v, %q, NULL::%t)", or_null ? "_or_null" : "", text,
				   ch_type_argument(type), type);
}

/*
 * NULL if it is not one.  Unlike toDateTimeOrNull(), a cast also takes a time with its day
 * first.
 */
ChValue *
ch_cast_text(ChScope *scope, ChValue *text, const ChType *type)
{
	ChValue *value = ch_parse_text(scope, text, ch_nullable_if(type, false), true);

	if (type->kind != CH_DATETIME)
		return value;
	return ch_make(
		ch_nullable_if(type, true), LEVEL_ATOM,
		"CASE WHEN %a ~ %q THEN matview_ch.guess_time(%v, %q, true, NULL::%t) ELSE %v END",
		ch_collated(text), "^([A-Za-z]{3}, )?[0-9][0-9]?[ /.-]|^[12][0-9]{3}$", text,
		ch_type_argument(type), type, ch_exact(value));
}

static ChValue *
to_string(ChScope *scope, ChValue *value, const ChType *type)
{
	switch (value->type->kind)
	{
		case CH_STRING:
			return relabel(value, type);
		case CH_INT:
			return value->literal ? ch_literal(type, value->literal) : cast(ch_number(value), type);
		case CH_BOOL:
		case CH_UUID:
			return cast(value, type);
		case CH_ENUM:
			return value->literal ? ch_literal(type, value->literal)
								  : ch_as_stable(cast(value, type));
		case CH_BYTES:
			return ch_make(type, LEVEL_ATOM, "matview_ch.from_bytes(%v)", value);
		case CH_FOREIGN:
			ch_check_printable(value->type, scope->spot);
			if (!value->type->is_json)
				return ch_as_stable(cast(value, type));
			return ch_make(type, LEVEL_ATOM, "matview_ch.to_text(%v, %q)", value,
						   ch_type_text(value->type));
		case CH_STATE:
		case CH_INTERVAL:
			cannot_convert(scope, value, type);
		default:
			if (ch_forgets_order(value->type))
				value = ch_showing_order(value, true);
			return ch_make(type, LEVEL_ATOM, "matview_ch.to_text(%v, %q)", ch_exact(value),
						   ch_type_argument(value->type));
	}
}

/* Hashes are cut down on purpose, so here a value that does not fit wraps around. */
static ChValue *
to_or_from_wide(ChValue *value, const ChType *type)
{
	const ChType *from = value->type;

	if (from->kind != CH_INT)
		return ch_wrapped(
			ch_make(type, LEVEL_ATOM,
					from->kind == CH_FLOAT ? "matview_ch.float_to_decimal(%v, 0)" : "trunc(%v)",
					ch_exact(value)),
			type);
	if (from->is_signed == type->is_signed ? from->bits > type->bits
										   : from->is_signed || from->bits >= type->bits)
		return ch_wrapped(value, type);
	if (type->is_wide)
		return relabel(value, type);
	return ch_make(type, LEVEL_ATOM, "matview_ch.narrowed(%v)", value);
}

static ChValue *
to_integer(ChScope *scope, ChValue *value, const ChType *type)
{
	const ChType *from = value->type;

	if (from->is_wide || type->is_wide)
		return to_or_from_wide(value, type);
	if (from->kind == CH_INT && value->literal)
		return parse_literal(scope, value->literal, type, false);
	if (from->kind != CH_INT)
	{
		value = ch_make(&ch_int64, LEVEL_ATOM, "trunc(%v)::bigint", ch_exact(value));
		from = &ch_int64;
	}
	if (ch_int_min(from) >= ch_int_min(type) && ch_int_max(from) <= ch_int_max(type))
		return relabel(value, type);
	if (type->is_signed && type->bits > 8)
		return cast(value, type);
	return ch_held_as(ch_make(type, LEVEL_ATOM, "matview_ch.within(%v, %v, %v)", value,
							  ch_integer(ch_int_min(type)), ch_integer(ch_int_max(type))),
					  INT8OID);
}

static ChValue *
to_decimal(ChScope *scope, ChValue *value, const ChType *type)
{
	if (value->type->kind == CH_INT)
		return value->literal ? parse_literal(scope, value->literal, type, false)
							  : cast(value, type);
	if (value->type->kind == CH_FLOAT)
		return ch_make(type, LEVEL_ATOM, "matview_ch.float_to_decimal(%v, %d)", ch_exact(value),
					   type->scale);
	if (value->type->scale <= type->scale)
		return relabel(value, type);
	return ch_make(type, LEVEL_ATOM, "trunc(%v, %d)", value, type->scale);
}

static ChValue *
to_number(ChScope *scope, ChValue *value, const ChType *type)
{
	if (type->kind == CH_BOOL && value->type->kind == CH_INT && value->literal)
		return ch_literal(type, strcmp(value->literal, "0") == 0 ? "false" : "true");
	if (type->kind == CH_BOOL && ch_is_number(value->type))
		return relabel(ch_condition(scope, value), type);

	if (ch_is_time(value->type))
		value = ch_time_number(scope, value, type->kind != CH_INT);
	else if (value->type->kind == CH_ENUM)
		value = ch_enum_number(value);
	else if (value->type->kind == CH_UUID && type->bits == 128)
		value = ch_make(type, LEVEL_ATOM, "matview_ch.big_endian(uuid_send(%v))", value);
	else if (value->type->kind == CH_IP && value->type->bits == 32)
		value = ch_make(&ch_uint32, LEVEL_SUM, "%l - '0.0.0.0'::inet", value);
	if (!ch_is_number(value->type) || type->kind == CH_BOOL)
		cannot_convert(scope, value, type);

	value = ch_number(value);
	if (type->kind == CH_INT)
		return to_integer(scope, value, type);
	if (type->kind == CH_DECIMAL)
		return to_decimal(scope, value, type);
	if (value->literal && (value->type->kind != CH_FLOAT || value->type->bits == 64))
		return ch_literal(type, value->literal);
	return value->oid == ch_type_oid(type) ? relabel(value, type) : cast(ch_exact(value), type);
}

static ChValue *
enum_from_number(ChValue *value, const ChType *type)
{
	List *cases = NIL;

	foreach_ptr (ChLabel, label, type->labels)
	{
		if (value->literal && strtol(value->literal, NULL, 10) == label->number)
			return ch_literal(&ch_string, label->name);
		cases = lappend(
			cases, ch_make(&ch_string, LEVEL_ATOM, "WHEN %d THEN %q", label->number, label->name));
	}

	/* Any other number fails as a label. */
	return ch_make(&ch_string, LEVEL_ATOM, "CASE %v %v ELSE %a::text END", value,
				   ch_chain(&ch_string, LEVEL_OR, " ", cases), value);
}

static ChValue *
to_enum(ChScope *scope, ChValue *value, const ChType *type)
{
	if (value->type->kind == CH_ENUM && value->type->sql_name && type->sql_name &&
		strcmp(value->type->sql_name, type->sql_name) == 0)
		return relabel(value, type);
	if (value->type->kind == CH_INT)
		value = enum_from_number(ch_number(value), type);
	else if (value->type->kind != CH_STRING && value->type->kind != CH_ENUM)
		cannot_convert(scope, value, type);

	if (value->literal && !ch_find_label(type, value->literal))
		ch_error(scope->spot, ERRCODE_INVALID_TEXT_REPRESENTATION,
				 "\"%s\" is not a value of type %s", value->literal, ch_type_text(type));
	if (value->literal)
		return ch_literal(type, value->literal);
	if (value->type->sql_name)
		value = to_string(scope, value, &ch_string);
	if (type->sql_name)
		return ch_as_stable(cast(value, type));

	return ch_make(type, LEVEL_ATOM, "matview_ch.one_of(%v, ARRAY[%s])", value,
				   ch_labels_sql(type));
}

/* Would a cast of such an array give every element the meaning that it should have? */
static bool
converts_in_bulk(const ChType *from, const ChType *to)
{
	if (from->kind == CH_NOTHING)
		return true;
	if (ch_is_container(from) || (from->is_nullable && !to->is_nullable) || from->is_wide ||
		from->is_bfloat < to->is_bfloat)
		return false;
	if (from->kind == to->kind)
		return from->scale <= to->scale && (from->kind != CH_IP || from->bits == to->bits);
	if (from->kind == CH_INT)
		return to->kind == CH_FLOAT || to->kind == CH_DECIMAL;
	return (from->kind == CH_ENUM && to->kind == CH_STRING) ||
		   (from->kind == CH_STRING && to->kind == CH_ENUM && to->sql_name);
}

static ChValue *
convert_element(ChScope *scope, ChValue *value, const ChType *type)
{
	if (ch_is_null(value) && !type->is_nullable)
		return ch_zero(type);
	value = ch_convert(scope, value, type);
	if (value->type->is_nullable && !type->is_nullable)
		value = ch_make(type, LEVEL_ATOM, "matview_ch.not_null(%v)", ch_exact(value));
	return ch_typed(value, type);
}

static ChValue *
to_array(ChScope *scope, ChValue *value, const ChType *type)
{
	const ChType *element = value->type->element;
	ChEach *each;

	if (!converts_in_bulk(element, type->element))
	{
		each = ch_each_begin(scope, list_make1(value));
		return ch_each_end(each,
						   convert_element(each->scope, linitial(each->elements), type->element));
	}
	if (strcmp(ch_type_sql(value->type), ch_type_sql(type)) == 0)
		return relabel(value, type);
	if (element->kind == CH_ENUM || element->kind == CH_STRING)
		return ch_as_stable(cast(cast(value, &ch_strings), type));
	return cast(value, type);
}

static ChValue *
to_tuple(ChScope *scope, ChValue *value, const ChType *type)
{
	List *elements = ch_tuple_elements(value);
	ListCell *cell;

	if (list_length(elements) != list_length(type->fields))
		cannot_convert(scope, value, type);
	foreach (cell, elements)
	{
		int i = foreach_current_index(cell);

		if (value->type->field_names && type->field_names &&
			strcmp(list_nth(value->type->field_names, i), list_nth(type->field_names, i)) != 0)
			ch_refuse(scope->spot, "converting a tuple to one with other names",
					  "Make a tuple of its elements.");
		lfirst(cell) = convert_element(scope, lfirst(cell), list_nth(type->fields, i));
	}
	return ch_make_tuple(elements, type);
}

/* Is the jsonb of one type that of the other too? */
static bool
nests_alike(const ChType *from, const ChType *to)
{
	bool is_alike = from->kind == to->kind && (to->is_nullable || !from->is_nullable) &&
					list_length(from->fields) == list_length(to->fields) &&
					(!from->field_names || !to->field_names ||
					 strcmp(ch_type_text(from), ch_type_text(to)) == 0);

	for (int i = 0; is_alike && i < list_length(from->fields); i++)
		is_alike = nests_alike(list_nth(from->fields, i), list_nth(to->fields, i));
	if (!is_alike || from->kind == CH_TUPLE)
		return is_alike;
	if (from->element)
		return nests_alike(from->element, to->element) &&
			   (!from->key || nests_alike(from->key, to->key));
	if (from->kind == CH_ENUM)
		return strcmp(ch_labels_sql(from), ch_labels_sql(to)) == 0;
	return from->scale <= to->scale && from->bits <= to->bits && from->is_wide <= to->is_wide &&
		   from->is_bfloat >= to->is_bfloat && from->is_signed <= to->is_signed &&
		   (from->kind == CH_INT || from->bits == to->bits || ch_is_time(from));
}

/* The same shape, with strings for its values. */
static const ChType *
of_strings(const ChType *type)
{
	ChType *shape = ch_copy(ch_is_container(type) ? ch_undecorated(type)
												  : ch_nullable_if(&ch_string, type->is_nullable));

	shape->element = shape->element ? of_strings(type->element) : NULL;
	shape->key = shape->key ? &ch_string : NULL;
	shape->fields = NIL;
	foreach_ptr (ChType, field, type->fields)
		shape->fields = lappend(shape->fields, (ChType *) of_strings(field));
	return shape;
}

static ChValue *
to_container(ChScope *scope, ChValue *value, const ChType *type)
{
	const ChType *from = value->type;

	if (from->kind == CH_STRING)
	{
		from = of_strings(type);
		value = ch_make(&ch_string, LEVEL_ATOM, "matview_ch.nested_from_text(%v, %q)", value,
						ch_type_text(from));
		return ch_convert(scope, ch_from_nested(value, from), type);
	}
	if (from->kind == type->kind && type->kind != CH_TUPLE && (value->parts || value->literal))
		return ch_make_container(scope, type, value->parts);
	if ((type->kind != CH_ARRAY || ch_is_container(type->element)) &&
		!(value->parts && !value->reads_row) && nests_alike(from, type))
		return relabel(value, type);
	if (from->kind == type->kind && type->kind != CH_MAP)
		return (type->kind == CH_ARRAY ? to_array : to_tuple)(scope, value, type);

	/* A map is also an array of pairs, and a pair of arrays. */
	if (from->kind == CH_MAP && type->kind == CH_ARRAY)
		return ch_convert(scope, ch_map_entries(scope, value), type);
	if (from->kind == CH_MAP)
		value = ch_map_entries(scope, value);
	from = value->type->kind == CH_ARRAY ? value->type->element : value->type;
	if (type->kind != CH_MAP || list_length(from->fields) != 2)
		cannot_convert(scope, value, type);
	return ch_make_map(
		scope,
		ch_convert(scope, ch_pick_fields(scope, value, 0), ch_array_type(type->key, scope->spot)),
		ch_convert(scope, ch_pick_fields(scope, value, 1),
				   ch_array_type(type->element, scope->spot)));
}

static ChValue *
to_address(ChScope *scope, ChValue *value, const ChType *type)
{
	if (value->type->kind == CH_INT && type->bits == 32)
		return ch_make(type, LEVEL_SUM, "'0.0.0.0'::inet + %r", ch_number(value));
	if (value->type->kind != CH_IP)
		cannot_convert(scope, value, type);
	if (value->type->bits == type->bits)
		return relabel(value, type);
	return ch_parse_text(scope, to_string(scope, value, &ch_string), type, false);
}

ChValue *
ch_convert(ChScope *scope, ChValue *value, const ChType *type)
{
	if (ch_is_null(value))
		return ch_null(type);
	if (value->type->is_json && value->type->bits && !type->is_json)
		return ch_from_dynamic(scope, value, type);
	type = ch_nullable_if(type, false);
	if (type->is_bfloat && !value->type->is_bfloat)
		return ch_make(type, LEVEL_ATOM, "matview_ch.bfloat16(%v)::real",
					   ch_exact(ch_convert(scope, value, &ch_float32)));
	if (value->type->kind == CH_STRING && ch_can_scan(type))
		return ch_parse_text(scope, value, type, false);
	if (ch_is_number(type))
		return to_number(scope, value, type);

	switch (type->kind)
	{
		case CH_STRING:
			return to_string(scope, value, type);
		case CH_BYTES:
			if (value->type->kind == CH_BYTES)
				return relabel(value, type);
			return ch_make(type, LEVEL_ATOM, "matview_ch.bytes(%v)",
						   to_string(scope, value, &ch_string));
		case CH_DATE:
		case CH_DATETIME:
			if (!ch_is_time(value->type) && !ch_is_number(value->type))
				break;
			return ch_convert_time(scope, ch_number(value), type);
		case CH_ENUM:
			return to_enum(scope, value, type);
		case CH_IP:
			return to_address(scope, value, type);
		case CH_ARRAY:
		case CH_MAP:
		case CH_TUPLE:
			return to_container(scope, value, type);
		case CH_STATE:
			if (value->type->kind == CH_STATE && ch_states_fit(value->type, type))
				return relabel(value, type);
			break;
		case CH_FOREIGN:
			if (type->is_json && value->oid != JSONBOID && !value->type->sql_name &&
				(value->type->kind != CH_STRING || type->bits))
				break;
			if (type->is_json && value->type->kind == CH_TUPLE)
				break;
			return type->is_json ? cast(value, type) : ch_as_stable(cast(value, type));
		default:
			if (value->type->kind == type->kind)
				return value;
	}
	cannot_convert(scope, value, type);
}

/* Among values of another type, a string literal is read as one of those. */
const ChType *
ch_common_type(ChScope *scope, List *values)
{
	const ChType *type = ch_nullable_if(&ch_nothing, false);
	bool has_literal = false;

	foreach_ptr (ChValue, value, values)
	{
		/* After a Bool, a UInt8 counts as one too.  We follow that where it loses nothing. */
		if (type->kind == CH_BOOL && value->type->kind == CH_INT &&
			(value->oid == BOOLOID ||
			 (value->literal && strchr("01", *value->literal) && !value->literal[1])))
			value = ch_convert(scope, value, &ch_bool);
		if (ch_is_string_literal(value))
			has_literal = true;
		else
			type = ch_supertype(type, value->type, scope->spot);
	}
	if (has_literal && !ch_is_time(type) && type->kind != CH_UUID && type->kind != CH_IP)
		return ch_supertype(type, &ch_string, scope->spot);
	return type;
}

/* Converts the list's values, in place, and returns the type that a CASE of them would have. */
Oid
ch_unify(ChScope *scope, List *values, const ChType *type)
{
	bool is_integer = type->kind == CH_INT && !type->is_wide;
	Oid oid = is_integer ? INT2OID : ch_type_oid(type);
	bool has_exact = type->kind == CH_STRING;
	ListCell *cell;

	foreach (cell, values)
	{
		ChValue *value = lfirst(cell);

		if (ch_is_null(value) && has_exact)
			continue;
		value = ch_convert(scope, value, type);
		if (is_integer && value->oid != NUMERICOID)
			oid = ch_integer_width(value->oid) > ch_integer_width(oid) ? value->oid : oid;
		else if (value->literal && has_exact && type->kind != CH_INT && oid != FLOAT4OID)
			value = ch_bare(value);
		else if ((value = ch_exact(value))->oid == INT8OID && is_integer)
			oid = INT8OID;
		has_exact = true;
		lfirst(cell) = value;
	}
	return oid;
}
