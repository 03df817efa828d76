/*
 * fn_compare.c
 *    Comparisons.
 *
 * The literal is converted to suit the column wherever that is possible, and
 * not the other way, so that an index on the column still applies.
 */
#include "postgres.h"

#include "dialect/function/function.h"

#define DATE_LENGTH 10

/* Reads a literal as what `other` is, if it is not that already. */
static ChValue *
adapt_literal(ChScope *scope, ChValue *value, const ChValue *other)
{
	const ChType *type = other->type;

	if (!value->literal)
		return value;
	if (value->type->kind == CH_INT && other->oid == BOOLOID &&
		(strcmp(value->literal, "0") == 0 || strcmp(value->literal, "1") == 0))
		return ch_convert(scope, value, &ch_bool);
	if (value->type->kind != CH_STRING || type->kind == CH_STRING)
		return value;
	if (type->kind == CH_ENUM && !ch_find_label(type, value->literal))
		return value;
	if (type->kind == CH_DATE && strlen(value->literal) > DATE_LENGTH)
		ch_error(scope->spot, ERRCODE_INVALID_TEXT_REPRESENTATION,
				 "\"%s\" is not a value of type Date", value->literal);
	return ch_convert(scope, value, type->kind == CH_INT ? &ch_int64 : type);
}

static ChValue *
as_number(ChScope *scope, ChValue *value)
{
	if (ch_is_time(value->type))
		return ch_time_number(scope, value, true);
	if (value->type->kind == CH_ENUM || value->type->kind == CH_IP)
		return ch_convert(scope, value, &ch_int64);
	if (!ch_is_number(value->type))
		ch_error(scope->spot, ERRCODE_DATATYPE_MISMATCH, "cannot compare %s with a number",
				 ch_type_text(value->type));
	return value->type->kind == CH_FLOAT && value->type->bits == 32 ? ch_exact(value)
																	: ch_number(value);
}

/* Gives the two values types that PostgreSQL compares as ClickHouse compares theirs. */
static void
make_comparable(ChScope *scope, ChValue **a, ChValue **b)
{
	const ChType *type;

	if ((*a)->type->is_json != (*b)->type->is_json)
		ch_refuse(scope->spot, "comparing a member of JSON", "Cast it, as in json.name::String.");
	*a = adapt_literal(scope, *a, *b);
	*b = adapt_literal(scope, *b, *a);
	if ((*a)->oid == BOOLOID && (*b)->oid == BOOLOID)
		return;
	if ((*a)->type->kind == CH_DATETIME && ch_is_integer((*b)->type) && !(*b)->reads_row)
		*b = ch_convert(scope, *b, (*a)->type);
	if (ch_is_number((*a)->type) || ch_is_number((*b)->type))
	{
		*a = as_number(scope, *a);
		*b = as_number(scope, *b);
		return;
	}
	if ((*a)->type->kind == CH_ENUM && (*b)->type->kind == CH_ENUM &&
		!((*a)->type->sql_name && (*b)->type->sql_name &&
		  strcmp((*a)->type->sql_name, (*b)->type->sql_name) == 0))
	{
		*a = ch_enum_number(*a);
		*b = ch_enum_number(*b);
		return;
	}
	if ((*a)->type->kind == CH_IP && (*b)->type->kind == CH_IP)
		type = (*a)->type->bits > (*b)->type->bits ? (*a)->type : (*b)->type;
	else
		type = ch_supertype((*a)->type, (*b)->type, scope->spot);
	if (type->kind == CH_STATE || type->kind == CH_INTERVAL)
		ch_wrong_argument(scope, "equals", *a);
	*a = ch_convert(scope, *a, type);
	*b = ch_convert(scope, *b, type);
}

static bool
may_be_nan(const ChValue *value)
{
	return value->type->kind == CH_FLOAT && (!value->literal || strstr(value->literal, "nan"));
}

/* To PostgreSQL, NaN equals itself and exceeds all else.  To ClickHouse it is unequal to all. */
static ChValue *
exclude_nan(ChValue *result, ChValue *a, const char *op, ChValue *b)
{
	bool is_equality = strcmp(op, "=") == 0 || strcmp(op, "<>") == 0;
	ChValue *greater = *op == '<' ? b : a;
	ChValue *other = *op == '<' ? a : b;

	if (is_equality ? !may_be_nan(a) || !may_be_nan(b) : !may_be_nan(greater))
		return result;

	/* Against a NULL, even NaN gives NULL. */
	if (strcmp(op, "<>") == 0)
		return ch_make(&ch_uint8, LEVEL_OR,
					   other->type->is_nullable ? "%v OR (%a = 'NaN' AND %a IS NOT NULL)"
												: "%v OR %a = 'NaN'",
					   result, greater, other);
	return ch_make(&ch_uint8, LEVEL_AND,
				   other->type->is_nullable ? "%v AND (%a <> 'NaN' OR %a IS NULL)"
											: "%v AND %a <> 'NaN'",
				   result, greater, other);
}

/* toDate(t) = d also bounds t itself, where an index can see it. */
static ChValue *
add_time_bounds(ChScope *scope, ChValue *result, ChValue *time, const char *op, ChValue *date)
{
	const ChType *type = ch_nullable_if(time->type, false);

	if (strcmp(op, "<>") == 0)
		return result;
	if (*op != '<')
		result = ch_make(&ch_uint8, LEVEL_AND, "%l AND %r", result,
						 ch_compare(scope, time, ">=", ch_convert(scope, date, type)));
	if (*op != '>')
		result = ch_make(
			&ch_uint8, LEVEL_AND, "%l AND %r", result,
			ch_compare(scope, time, "<",
					   ch_convert(scope, ch_make(date->type, LEVEL_SUM, "%l + 1", date), type)));
	return result;
}

/* Element by element, from `position` on. */
static ChValue *
compare_tuples(ChScope *scope, List *a, const char *op, List *b, int position)
{
	ChValue *x = list_nth(a, position);
	ChValue *y = list_nth(b, position);
	ChValue *rest;

	if (position == list_length(a) - 1)
		return ch_compare(scope, x, op, y);
	rest = compare_tuples(scope, a, op, b, position + 1);
	if (strcmp(op, "<>") == 0)
		return ch_as_condition(
			ch_make(&ch_uint8, LEVEL_OR, "%a OR %a", ch_compare(scope, x, op, y), rest));
	rest = ch_as_condition(
		ch_make(&ch_uint8, LEVEL_AND, "%a AND %a", ch_compare(scope, x, "=", y), rest));
	if (*op == '=')
		return rest;
	return ch_as_condition(
		ch_make(&ch_uint8, LEVEL_OR, "%a OR %a", ch_compare(scope, x, pnstrdup(op, 1), y), rest));
}

ChValue *
ch_compare(ChScope *scope, ChValue *a, const char *op, ChValue *b)
{
	/* Such a column has no nanoseconds, and its index should still apply. */
	bool is_coarse = a->qualified && ch_has_nanoseconds(a->type) && !ch_is_nanotime(a);
	ChValue *result;

	if (ch_is_null(a) || ch_is_null(b))
		return ch_condition(scope, ch_null(&ch_nothing));
	if (a->type->fields && list_length(a->type->fields) == list_length(b->type->fields))
		return compare_tuples(scope, ch_tuple_elements(a), op, ch_tuple_elements(b), 0);
	make_comparable(scope, &a, &b);
	if (!is_coarse && (ch_is_nanotime(a) || ch_is_nanotime(b)))
		return ch_as_condition(ch_make(&ch_uint8, LEVEL_COMPARISON, "%a OPERATOR(matview_ch.%s) %a",
									   ch_exact(a), op, ch_exact(b)));
	if (strcmp(op, "=") != 0 && strcmp(op, "<>") != 0 && !a->is_collated && !b->is_collated)
	{
		a = ch_sortable(scope, a);
		b = a->is_collated ? b : ch_sortable(scope, b);
	}
	result = ch_make(&ch_uint8, LEVEL_COMPARISON, "%r %s %r", a, op, ch_bare(b));
	if (a->date_of && !b->reads_row && !b->type->is_nullable && b->type->kind == CH_DATE &&
		scope->is_filtering)
		result = add_time_bounds(scope, result, a->date_of, op, b);

	/* A join compares the bits of its keys. */
	return ch_as_condition(scope->is_joining && *op == '=' ? result
														   : exclude_nan(result, a, op, b));
}

static ChValue *
compare(const ChCall *call)
{
	return ch_compare(call->scope, ARG(0), call->function->text, ARG(1));
}

const ChFunction ch_compare_functions[] = {
	{"equals", "xx", compare, "="},
	{"notEquals", "xx", compare, "<>"},
	{"less", "xx", compare, "<"},
	{"lessOrEquals", "xx", compare, "<="},
	{"greater", "xx", compare, ">"},
	{"greaterOrEquals", "xx", compare, ">="},
	{NULL},
};
