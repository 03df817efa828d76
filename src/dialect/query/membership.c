/*
 * membership.c
 *    IN and EXISTS.
 */
#include "postgres.h"

#include "dialect/query/lookup.h"
#include "dialect/query/select.h"

/* IN would find timestamptz's operator, which does not see the nanoseconds. */
static ChValue *
as_exact_number(ChValue *value)
{
	if (!ch_has_nanoseconds(value->type))
		return value;
	return ch_held_as(ch_make(value->type, LEVEL_ATOM, "%a::bigint", ch_exact(value)), INT8OID);
}

/* IN converts the members to the type of what it looks for.  NULL if the member cannot match. */
static ChValue *
as_member(ChScope *scope, ChValue *member, const ChValue *sought)
{
	const ChType *type = sought->type;

	if (ch_is_null(member) || (type->kind == CH_ENUM && ch_is_string_literal(member) &&
							   !ch_find_label(type, member->literal)))
		return NULL;

	/* In jsonb, numbers of any type are equal by their values. */
	if (type->fields && list_length(type->fields) == list_length(member->type->fields))
	{
		List *elements = ch_tuple_elements(member);
		ListCell *cell;

		foreach (cell, elements)
		{
			const ChType *field = list_nth(type->fields, foreach_current_index(cell));

			if (field->is_nullable)
				ch_refuse(scope->spot, "IN with a tuple of Nullable values",
						  "Use assumeNotNull or ifNull.");
			if (field->kind != CH_INT || ((ChValue *) lfirst(cell))->type->kind != CH_INT)
				lfirst(cell) =
					ch_convert(scope, lfirst(cell), field->kind == CH_ENUM ? &ch_string : field);
		}
		return ch_make_tuple(elements, NULL);
	}

	/* PostgreSQL would round the members to match a real. */
	if (ch_is_number(type) && ch_is_number(member->type))
		return sought->oid == FLOAT4OID ? ch_float(member) : ch_number(member);
	if (type->kind == CH_STRING && member->type->kind != CH_STRING &&
		member->type->kind != CH_ENUM && member->reads_row)
		ch_wrong_argument(scope, "in", member);
	return as_exact_number(ch_convert(scope, member, type->kind == CH_INT ? &ch_int64 : type));
}

/* The subquery's NULLs are left out, or NOT IN would never be true. */
static ChValue *
in_subquery(const ChCall *call, ChValue *sought, const ChNode *subquery)
{
	ChRows *rows = ch_subquery(call->scope, subquery);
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

	foreach_ptr (ChValue, given, members)
	{
		ChValue *member = as_member(call->scope, given, sought);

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

/* A view could not follow a table that is named so. */
static bool
names_table(ChScope *scope, const ChNode *node)
{
	ChName *name = ch_make_name(node->qualifier, node->text, node->spot);

	return ch_find_cte(scope, name) ||
		   (!scope->view && scope->select &&
			!ch_find_field(scope->fields, node->qualifier, node->text) &&
			ch_find_table(scope->script, name));
}

static ChValue *
in(const ChCall *call)
{
	ChValue *sought = ch_number(ch_expression(call->scope, ch_arg(call->node, 0)));
	ChNode *set = ch_arg(call->node, 1);
	List *members = NIL;

	if (ch_is_null(sought))
		return sought;
	if (sought->literal)
		sought = ch_exact(sought);
	sought = as_exact_number(sought);
	if (set->kind == NODE_SUBQUERY)
		return in_subquery(call, sought, set);
	if (set->kind == NODE_NAME && names_table(call->scope, set))
		return in_subquery(
			call, sought,
			ch_parse_expr_text(psprintf("(SELECT * FROM %s)", ch_spot_text(set->spot))));

	foreach_ptr (ChNode, member, set->kind == NODE_TUPLE ? set->args : list_make1(set))
		members = lappend(members, ch_expression(call->scope, member));
	/* In (a, b) IN (1, 2) the parentheses make the one member. */
	if (sought->type->fields && set->kind == NODE_TUPLE && members &&
		((ChValue *) linitial(members))->type->kind != CH_TUPLE)
		members = list_make1(ch_make_tuple(members, NULL));
	if (list_length(members) == 1 && sought->type->kind != CH_ARRAY)
	{
		ChValue *array = linitial(members);

		if (array->type->kind == CH_ARRAY && !array->parts && !array->literal)
			return ch_expression(
				call->scope,
				ch_make_call(*call->function->text == 'N' ? "less" : "greaterOrEquals",
							 list_make2(ch_make_call("has", list_make2(set, ch_arg(call->node, 0)),
													 set->spot),
										ch_make_node(NODE_INTEGER, "1", NIL, set->spot)),
							 set->spot));
		if (array->type->kind == CH_ARRAY)
			members = array->parts;
		else if (array->type->kind == CH_TUPLE && !sought->type->fields)
			members = ch_tuple_elements(array);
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

const ChFunction ch_membership_functions[] = {
	{"exists", "x", exists, .flags = TAKES_TREES | ANY_CASE},
	{"in", "xx", in, "IN", .flags = TAKES_TREES},
	{"notIn", "xx", in, "NOT IN", .flags = TAKES_TREES},
	{NULL},
};
