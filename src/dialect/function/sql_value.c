/*
 * sql_value.c
 *    Builds the text of translated expressions.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "utils/builtins.h"

#include "dialect/function/sql_value.h"

static bool
is_collatable(const ChType *type)
{
	return (type->kind == CH_ARRAY ? type->element : type)->kind == CH_STRING;
}

/* Appends a part's text, in parentheses if it binds less tightly than `level`. */
static void
append_part(StringInfo sql, ChValue *whole, const ChValue *part, int level)
{
	if (part->level < level)
		appendStringInfoChar(sql, '(');
	appendStringInfoString(sql, part->sql);
	if (part->level < level)
		appendStringInfoChar(sql, ')');

	if (part->type->is_nullable && !ch_is_container(whole->type))
		whole->type = ch_nullable_if(whole->type, true);
	whole->is_collated |= part->is_collated && is_collatable(whole->type);
	whole->reads_row |= part->reads_row;
	whole->has_aggregate |= part->has_aggregate;
	whole->is_total |= part->is_total;
	whole->has_window |= part->has_window;
	whole->shows_order |= part->shows_order && whole->type->kind != CH_MAP;
	whole->is_stable |= part->is_stable;
}

static void
append_parts(StringInfo sql, ChValue *whole, List *parts, const char *separator, int level)
{
	foreach_ptr (ChValue, part, parts)
	{
		if (foreach_current_index(part) > 0)
			appendStringInfoString(sql, separator);
		append_part(sql, whole, part, level);
	}
}

static ChValue *
new_value(const ChType *type, ChLevel level, const char *sql)
{
	return ch_copy(&(ChValue){sql, level, type, ch_type_oid(type)});
}

/* A StringInfo starts at a kilobyte, which is too much to keep for each value. */
static ChValue *
finish_value(ChValue *value, StringInfo sql)
{
	value->sql = pnstrdup(sql->data, sql->len);
	pfree(sql->data);
	return value;
}

ChValue *
ch_make(const ChType *type, ChLevel level, const char *template, ...)
{
	ChValue *value = new_value(type, level, NULL);
	StringInfoData sql;
	va_list args;

	initStringInfo(&sql);
	va_start(args, template);
	for (const char *c = template; *c; c++)
	{
		if (*c != '%' || *++c == '%')
			appendStringInfoChar(&sql, *c);
		else if (*c == 's')
			appendStringInfoString(&sql, va_arg(args, char *));
		else if (*c == 'q')
			appendStringInfoString(&sql, quote_literal_cstr(va_arg(args, char *)));
		else if (*c == 'd')
			appendStringInfo(&sql, "%d", va_arg(args, int));
		else if (*c == 't')
			appendStringInfoString(&sql, ch_type_sql(va_arg(args, ChType *)));
		else if (*c == 'L')
			append_parts(&sql, value, va_arg(args, List *), ", ", LEVEL_OR);
		else
			append_part(&sql, value, va_arg(args, ChValue *),
						*c == 'v'	? LEVEL_OR
						: *c == 'a' ? LEVEL_ATOM
									: level + (*c == 'r'));
	}
	va_end(args);
	return finish_value(value, &sql);
}

/* The same for a list of values: %v and %a take the next, and %1 to %9 that one, as %a does. */
ChValue *
ch_fill(const ChType *type, const char *template, List *values)
{
	ChValue *value = new_value(type, LEVEL_ATOM, NULL);
	StringInfoData sql;
	int next = 0;

	initStringInfo(&sql);
	for (const char *c = template; *c; c++)
	{
		if (*c != '%' || *++c == '%')
			appendStringInfoChar(&sql, *c);
		else if (*c == 'L')
			append_parts(&sql, value, values, ", ", LEVEL_OR);
		else
			append_part(&sql, value,
						list_nth(values, isdigit((unsigned char) *c) ? *c - '1' : next++),
						*c == 'v' ? LEVEL_OR : LEVEL_ATOM);
	}
	return finish_value(value, &sql);
}

/* Any number of operands, with `op` and its spaces between them. */
ChValue *
ch_chain(const ChType *type, ChLevel level, const char *op, List *values)
{
	ChValue *value = new_value(type, level, NULL);
	StringInfoData sql;

	initStringInfo(&sql);
	append_parts(&sql, value, values, op, level + 1);
	return finish_value(value, &sql);
}

/* The same text, which ClickHouse would give another type. */
ChValue *
ch_typed(const ChValue *value, const ChType *type)
{
	ChValue *copy = ch_copy(value);

	copy->type = type;
	return copy;
}

ChValue *
ch_showing_order(const ChValue *value, bool shows_order)
{
	ChValue *copy = ch_copy(value);

	copy->shows_order = shows_order;
	return copy;
}

/* These three mark a value that has just been made. */
ChValue *
ch_held_as(ChValue *value, Oid oid)
{
	value->oid = oid;
	return value;
}

ChValue *
ch_as_condition(ChValue *value)
{
	return ch_held_as(value, BOOLOID);
}

ChValue *
ch_as_stable(ChValue *value)
{
	value->is_stable = true;
	return value;
}

static Oid
integer_literal_oid(const char *text)
{
	int64 number;

	errno = 0;
	number = strtoi64(text, NULL, 10);
	return errno != 0 ? NUMERICOID : number == (int32) number ? INT4OID : INT8OID;
}

/* `text` is as PostgreSQL reads it. */
ChValue *
ch_literal(const ChType *type, const char *text)
{
	ChValue *value = new_value(type, LEVEL_ATOM, text);

	value->literal = text;
	if (type->kind == CH_BOOL)
		return value;

	/* Only a float can be inf, nan or a negative zero. */
	if (ch_is_number(type) && !strchr(text, 'n') &&
		!(type->kind == CH_FLOAT && *text == '-' && strtod(text, NULL) == 0))
	{
		if (type->kind != CH_INT && !strpbrk(text, ".eE"))
			value->sql = psprintf("%s.0", text);
		value->oid = type->kind == CH_INT ? integer_literal_oid(text) : NUMERICOID;
		value->level = *text == '-' ? LEVEL_AFFIX : LEVEL_ATOM;
	}
	else if (type->kind == CH_STRING)
	{
		value->sql = quote_literal_cstr(text);
		value->oid = UNKNOWNOID;
	}
	else
		value->sql = psprintf("%s::%s", quote_literal_cstr(text), ch_type_sql(type));
	return value;
}

ChValue *
ch_integer(int64 number)
{
	return ch_literal(&ch_int64, psprintf(INT64_FORMAT, number));
}

ChValue *
ch_null(const ChType *type)
{
	if (type->kind == CH_NOTHING)
		return ch_held_as(new_value(&ch_nothing, LEVEL_ATOM, "NULL"), UNKNOWNOID);
	return ch_make(ch_nullable_if(type, true), LEVEL_ATOM, "NULL::%t", type);
}

/* What ClickHouse gives where there is no value.  An empty state is NULL. */
ChValue *
ch_zero(const ChType *type)
{
	static const char *const zeros[] = {
		[CH_INT] = "0",
		[CH_BOOL] = "false",
		[CH_FLOAT] = "0",
		[CH_DECIMAL] = "0",
		[CH_STRING] = "",
		[CH_BYTES] = "",
		[CH_DATE] = "1970-01-01",
		[CH_DATETIME] = "1970-01-01 00:00:00+00",
		[CH_UUID] = "00000000-0000-0000-0000-000000000000",
		[CH_ARRAY] = "{}",
		[CH_MAP] = "{}",
	};
	List *fields = NIL;

	if (type->is_json && !type->is_nullable)
		return ch_literal(type, "{}");
	if (type->is_nullable || type->kind == CH_NOTHING || type->kind >= CH_STATE)
		return ch_null(type);
	foreach_ptr (ChType, field, type->fields)
		fields = lappend(fields, ch_zero(field));
	if (fields)
		return ch_make_tuple(fields, type);
	if (type->kind == CH_ENUM)
		return ch_literal(type, ((ChLabel *) linitial(type->labels))->name);
	if (type->kind == CH_IP)
		return ch_literal(type, type->bits == 32 ? "0.0.0.0" : "::");
	return ch_literal(type, zeros[type->kind]);
}

/* For a value that PostgreSQL may make NULL although its type is not Nullable. */
ChValue *
ch_or_zero(ChValue *value)
{
	ChValue *zero = ch_zero(value->type);

	if (!zero->literal && !zero->parts)
		return value;
	if (value->oid == BOOLOID)
		zero = ch_zero(&ch_bool);
	return ch_held_as(
		ch_typed(ch_make(value->type, LEVEL_ATOM, "coalesce(%v, %v)", value, ch_bare(zero)),
				 value->type),
		value->oid == INT2OID ? INT4OID : value->oid);
}

/* For text that hides the NULL of an argument. */
ChValue *
ch_null_if_any(ChValue *value, List *arguments)
{
	foreach_ptr (ChValue, argument, arguments)
		if (argument->type->is_nullable)
			value = ch_held_as(ch_make(value->type, LEVEL_ATOM,
									   "CASE WHEN %a IS NOT NULL THEN %v END", argument, value),
							   value->oid);
	return value;
}

/* The value in the very type of ch_type_oid(). */
ChValue *
ch_exact(ChValue *value)
{
	if (value->oid == BOOLOID && value->type->kind != CH_BOOL)
		value = ch_number(value);
	if (value->oid == ch_type_oid(value->type))
		return value;
	return ch_make(value->type, LEVEL_ATOM, "%a::%t", value, value->type);
}

/* The value in a type that an assignment to its own leaves unchanged. */
ChValue *
ch_storable(ChValue *value)
{
	return value->type->kind == CH_INT && !value->type->is_wide ? ch_number(value)
																: ch_exact(value);
}

/* A literal without its cast, for where PostgreSQL knows the type. */
ChValue *
ch_bare(ChValue *value)
{
	ChValue *bare;

	if (!value->literal || ch_is_number(value->type) || value->oid == UNKNOWNOID)
		return value;
	bare = ch_held_as(ch_copy(value), UNKNOWNOID);
	bare->sql = quote_literal_cstr(value->literal);
	return bare;
}

ChValue *
ch_number(ChValue *value)
{
	if (value->oid != BOOLOID)
		return value;
	if (value->literal)
		return ch_literal(&ch_uint8, *value->literal == 't' ? "1" : "0");
	return ch_held_as(ch_make(&ch_uint8, LEVEL_ATOM, "%a::integer", value), INT4OID);
}

ChValue *
ch_float(ChValue *value)
{
	if (value->oid == FLOAT8OID)
		return value;
	return ch_make(&ch_float64, LEVEL_ATOM, "%a::float8", ch_number(value));
}

/* Strings that compare, fold and match by bytes. */
ChValue *
ch_collated(ChValue *value)
{
	if (value->is_collated || !is_collatable(value->type))
		return value;
	value = ch_make(value->type, LEVEL_AFFIX, "%a COLLATE \"C\"", ch_exact(value));
	value->is_collated = true;
	return value;
}

ChValue *
ch_enum_number(ChValue *value)
{
	StringInfoData cases;

	initStringInfo(&cases);
	foreach_ptr (ChLabel, label, value->type->labels)
		appendStringInfo(&cases, " WHEN %s THEN %d", quote_literal_cstr(label->name),
						 label->number);
	return ch_held_as(ch_make(ch_int_type(value->type->bits, true), LEVEL_ATOM, "CASE %v%s END",
							  value, cases.data),
					  INT4OID);
}

/* Something that PostgreSQL orders as ClickHouse orders the value. */
ChValue *
ch_sortable(ChScope *scope, ChValue *value)
{
	const ChType *type = value->type;
	const ChType *element = type->kind == CH_ARRAY ? type->element : type;
	static const ChType row_type = {CH_FOREIGN, .sql_name = "record"};
	List *elements = NIL;

	if (type->kind == CH_ENUM && !type->sql_name)
		return ch_enum_number(value);
	if (type->kind == CH_UUID)
		return ch_make(&ch_uuid, LEVEL_ATOM, "matview_ch.uuid_order(%v)", value);
	foreach_ptr (ChValue, field, type->kind == CH_TUPLE ? ch_tuple_elements(value) : NIL)
		elements = lappend(elements, ch_sortable(scope, ch_exact(field)));
	if (elements)
		return ch_make(&row_type, LEVEL_ATOM, "ROW(%L)", elements);
	if (ch_is_container(element) || type->kind == CH_STATE || element->kind == CH_UUID ||
		(element->kind == CH_ENUM && !element->sql_name))
		ch_refuse(scope->spot, psprintf("ordering values of type %s", ch_type_text(type)), NULL);
	return ch_collated(value);
}

ChValue *
ch_condition(ChScope *scope, ChValue *value)
{
	if (value->oid == BOOLOID)
		return value;
	if (ch_is_null(value))
		return ch_typed(ch_null(&ch_bool), ch_nullable_if(&ch_uint8, true));
	if (!ch_is_number(value->type))
		ch_error(scope->spot, ERRCODE_DATATYPE_MISMATCH, "a value of type %s is not a condition",
				 ch_type_text(value->type));
	return ch_as_condition(ch_make(&ch_uint8, LEVEL_COMPARISON, "%r <> 0", value));
}

/* In bytes; more than any integer's for another type. */
int
ch_integer_width(Oid oid)
{
	return oid == INT2OID ? 2 : oid == INT4OID ? 4 : oid == INT8OID ? 8 : 16;
}
