/*
 * fn_compare.c
 *    Comparisons and IN.
 *
 * The literal is converted to suit the column wherever that is possible, and
 * not the other way, so that an index on the column still applies.
 */
#include "postgres.h"

#include "dialect/function/function.h"
#include "dialect/query/select.h"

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
		result = ch_make(&ch_uint8, LEVEL_AND, "%l AND %r >= %r", result, time,
						 ch_convert(scope, date, type));
	if (*op != '>')
		result = ch_make(&ch_uint8, LEVEL_AND, "%l AND %r < %r", result, time,
						 ch_convert(scope, ch_make(date->type, LEVEL_SUM, "%l + 1", date), type));
	return result;
}

ChValue *
ch_compare(ChScope *scope, ChValue *a, const char *op, ChValue *b)
{
	ChValue *result;

	if (ch_is_null(a) || ch_is_null(b))
		return ch_condition(scope, ch_null(&ch_nothing));
	make_comparable(scope, &a, &b);
	if (strcmp(op, "=") != 0 && strcmp(op, "<>") != 0 && !a->is_collated && !b->is_collated)
	{
		a = ch_sortable(scope, a);
		b = a->is_collated ? b : ch_sortable(scope, b);
	}
	result = ch_make(&ch_uint8, LEVEL_COMPARISON, "%r %s %r", a, op, ch_bare(b));
	if (a->date_of && !b->reads_row && !b->type->is_nullable && b->type->kind == CH_DATE &&
		scope->is_filtering)
		result = add_time_bounds(scope, result, a->date_of, op, b);
	return ch_as_condition(exclude_nan(result, a, op, b));
}

static ChValue *
compare(const ChCall *call)
{
	return ch_compare(call->scope, ARG(0), call->function->text, ARG(1));
}

/* IN converts the members to the type of what it looks for.  NULL if the member cannot match. */
static ChValue *
as_member(ChScope *scope, ChValue *member, const ChValue *sought)
{
	const ChType *type = sought->type;

	if (ch_is_null(member) || (type->kind == CH_ENUM && ch_is_string_literal(member) &&
							   !ch_find_label(type, member->literal)))
		return NULL;

	/* PostgreSQL would round the members to match a real. */
	if (ch_is_number(type) && ch_is_number(member->type))
		return sought->oid == FLOAT4OID ? ch_float(member) : ch_number(member);
	if (type->kind == CH_STRING && member->type->kind != CH_STRING &&
		member->type->kind != CH_ENUM && member->reads_row)
		ch_wrong_argument(scope, "in", member);
	return ch_convert(scope, member, type->kind == CH_INT ? &ch_int64 : type);
}

/* The subquery's NULLs are left out, or NOT IN would never be true. */
static ChValue *
in_subquery(const ChCall *call, ChValue *sought)
{
	ChRows *rows = ch_subquery(call->scope, ch_arg(call->node, 1));
	ChField *column = linitial(rows->fields);

	if (column->value->type->is_nullable)
	{
		rows = ch_rows_without_nulls(rows);
		column = linitial(rows->fields);
	}
	if (!ch_is_null(column->value))
		ch_rows_replace(rows, column, as_member(call->scope, column->value, sought));
	return ch_null_if_any(
		ch_as_condition(ch_make(&ch_uint8, LEVEL_COMPARISON, "%r %s %s", sought,
								call->function->text, ch_rows_as_value(rows)->sql)),
		list_make1(sought));
}

static ChValue *
in_list(const ChCall *call, ChValue *sought, List *members)
{
	const char *op = call->function->text;
	List *kept = NIL;
	ListCell *cell;

	foreach (cell, members)
	{
		ChValue *member = as_member(call->scope, lfirst(cell), sought);

		if (member)
			kept = lappend(kept, ch_bare(member));
	}
	if (!kept)
		return ch_null_if_any(ch_literal(&ch_uint8, *op == 'N' ? "1" : "0"), list_make1(sought));
	if (ch_make(&ch_uint8, LEVEL_ATOM, "%L", kept)->type->is_nullable)
		return ch_null_if_any(
			ch_as_condition(ch_typed(ch_make(&ch_uint8, LEVEL_COMPARISON, "(%r IN (%L)) IS %sTRUE",
											 sought, kept, *op == 'N' ? "NOT " : ""),
									 &ch_uint8)),
			list_make1(sought));
	return ch_as_condition(ch_make(&ch_uint8, LEVEL_COMPARISON, "%r %s (%L)", sought, op, kept));
}

static ChValue *
in(const ChCall *call)
{
	ChValue *sought = ch_number(ch_expression(call->scope, ch_arg(call->node, 0)));
	ChNode *set = ch_arg(call->node, 1);
	List *members = NIL;
	ListCell *cell;

	if (ch_is_null(sought))
		return sought;
	if (sought->literal)
		sought = ch_exact(sought);
	if (set->kind == NODE_SUBQUERY)
		return in_subquery(call, sought);
	if (set->kind == NODE_NAME &&
		ch_find_cte(call->scope, &(ChName){set->spot, set->qualifier, set->text}))
		ch_refuse(set->spot, "IN with the name of a query", "Write IN (SELECT * FROM name).");

	foreach (cell, set->kind == NODE_TUPLE ? set->args : list_make1(set))
		members = lappend(members, ch_expression(call->scope, lfirst(cell)));
	if (list_length(members) == 1 && sought->type->kind != CH_ARRAY)
	{
		ChValue *array = linitial(members);

		if (array->type->kind == CH_ARRAY && !array->parts && !array->literal)
			ch_refuse(set->spot, "IN with a computed array", "Use has(array, value).");
		if (array->type->kind == CH_ARRAY)
			members = array->parts;
	}
	return in_list(call, sought, members);
}

static ChValue *
exists(const ChCall *call)
{
	ChNode *subquery = ch_arg(call->node, 0);

	if (subquery->kind != NODE_SUBQUERY || call->scope->is_definition)
		ch_error(subquery->spot, ERRCODE_SYNTAX_ERROR, "EXISTS takes a subquery, in a query");
	return ch_as_stable(
		ch_as_condition(ch_make(&ch_uint8, LEVEL_ATOM, "EXISTS (%s)",
								ch_rows_sql(ch_query(call->scope, subquery->query)))));
}

const ChFunction ch_compare_functions[] = {
	{"exists", "x", exists, .flags = TAKES_TREES | ANY_CASE},
	{"equals", "xx", compare, "="},
	{"notEquals", "xx", compare, "<>"},
	{"less", "xx", compare, "<"},
	{"lessOrEquals", "xx", compare, "<="},
	{"greater", "xx", compare, ">"},
	{"greaterOrEquals", "xx", compare, ">="},
	{"in", "xx", in, "IN", .flags = TAKES_TREES},
	{"notIn", "xx", in, "NOT IN", .flags = TAKES_TREES},
	{NULL},
};
