/*
 * translate_expr.c
 *    Translates an expression: its literals, names and subqueries.
 *
 * An alias is replaced by its definition wherever it is used, since PostgreSQL
 * knows aliases only in ORDER BY and GROUP BY.
 */
#include "postgres.h"

#include "miscadmin.h"

#include "dialect/function/fn_aggregate.h"
#include "dialect/query/data.h"
#include "dialect/query/select.h"

/* What a node costs of the allowance, besides its text. */
#define NODE_COST 16

/* An integer has the narrowest type that holds it; one that none does is a float. */
static ChValue *
integer_literal(const char *text)
{
	bool is_signed = *text == '-';
	uint64 magnitude;
	int bits = 8;

	errno = 0;
	magnitude = strtou64(text + is_signed, NULL, 10);
	if (errno != 0 || (is_signed && magnitude > (uint64) PG_INT64_MAX + 1))
		return ch_literal(&ch_float64, text);
	if (!is_signed && magnitude > PG_INT64_MAX)
		return ch_literal(&ch_wide_uint64, text);
	if (magnitude == 0)
		return ch_literal(&ch_uint8, "0");
	while (bits < 64 && (magnitude - is_signed) >> (bits - is_signed) != 0)
		bits *= 2;
	return ch_literal(ch_int_type(bits, is_signed), text);
}

static ChNode *
find_alias(List *nodes, const char *name)
{
	foreach_ptr (ChNode, node, nodes)
		if (node->alias && strcmp(node->alias, name) == 0)
			return node;
	return NULL;
}

static bool
is_being_defined(const ChScope *scope, const ChNode *definition)
{
	return definition->is_expanding ||
		   (scope->expanding && strcmp(scope->expanding->alias, definition->alias) == 0);
}

/*
 * An alias of this SELECT hides a column, which hides what an outer WITH names.
 * The first `length` parts of the name are looked for; NULL if they mean nothing.
 */
static ChValue *
find_name(ChScope *scope, List *path, int length)
{
	const char *name = sql_join(list_truncate(list_copy(path), length), ".");
	ChNode *definition = scope->select ? find_alias(scope->select->aliases, name) : NULL;
	ChField *field = NULL;
	ChValue *value;

	if (definition && !is_being_defined(scope, definition) &&
		!(scope->settings.prefers_columns && ch_find_field(scope->fields, NULL, name)))
		return ch_expression(scope, definition);

	/* A column may have points in its name, and a table and a database before it. */
	for (int i = Min(length - 1, 2); i > 0 && !field; i--)
		field =
			ch_find_field(scope->fields, list_nth(path, i - 1),
						  sql_join(list_copy_tail(list_truncate(list_copy(path), length), i), "."));
	if (field || (field = ch_find_field(scope->fields, NULL, name)))
		return field->value;
	if (scope->each)
		return (value = find_name(scope->parent, path, length))
				   ? ch_each_capture(scope->each, ch_as_key(scope->parent, value))
				   : NULL;

	for (ChScope *outer = scope->parent; outer; outer = outer->parent)
	{
		definition = outer->select ? find_alias(outer->select->with, name) : NULL;
		if (definition && !definition->is_expanding)
			return ch_expression(scope, definition);
	}
	return NULL;
}

/* A column of an outer query; NULL if there is none. */
static ChValue *
outer_column(ChScope *scope, const ChNode *node)
{
	ChScope *outer = scope->parent;
	const ChField *field = outer ? ch_find_field(outer->fields, node->qualifier, node->text) : NULL;
	ChValue *value = field ? ch_copy(field->value) : outer ? outer_column(outer, node) : NULL;

	if (value && (!value->qualified || scope->each))
		ch_refuse(node->spot, "such a correlated subquery", "Use a join, or IN.");
	if (value)
	{
		value->sql = value->qualified;
		scope->is_correlated = true;
		outer->correlations++;
	}
	return value;
}

/* What follows a column's name are the names of elements of tuples. */
static ChValue *
resolve_name(ChScope *scope, const ChNode *node)
{
	List *path = node->path ? node->path : list_make1((char *) node->text);

	/* A lambda's parameter hides a table of its name. */
	bool is_parameter = scope->each && ch_find_field(scope->fields, NULL, linitial(path));
	ChValue *value;

	for (int length = is_parameter ? 1 : list_length(path); length > 0; length--)
	{
		if (!(value = find_name(scope, path, length)))
			continue;
		for (int i = length; i < list_length(path); i++)
			value = ch_tuple_element(scope, value, ch_literal(&ch_string, list_nth(path, i)));
		return value;
	}
	if ((value = outer_column(scope, node)))
		return value;
	ch_report(node->spot, ERRCODE_UNDEFINED_COLUMN, "Names are case-sensitive.",
			  "column \"%s\" does not exist", ch_dotted_name(node));
}

/* Without a row it is NULL, or the zero of a type that cannot be Nullable. */
static ChValue *
scalar_subquery(ChScope *scope, const ChNode *node)
{
	ChRows *rows = ch_subquery(scope, node);
	ChValue *value = ch_rows_as_value(rows);

	if (value->type->kind >= CH_ARRAY)
		return ch_or_zero(value);
	return ch_typed(value, ch_nullable_if(value->type, true));
}

/* A value that only a query which needs it fails on. */
ChValue *
ch_failing(const ChType *type, const char *message)
{
	return ch_typed(ch_make(type, LEVEL_ATOM,
							"CASE WHEN matview_ch.throw_if(true, %q) = 0 THEN %v END", message,
							ch_null(type)),
					type);
}

/* The value that the call of a view gives it; NULL outside one. */
static ChValue *
view_argument(const ChScope *scope, const ChNode *node, const ChType *type)
{
	for (; scope; scope = scope->parent)
	{
		const ChField *field = ch_find_field(scope->arguments, NULL, node->text);

		if (field)
			return field->value;
		if (scope->view && !scope->parent)
			return ch_failing(type, psprintf("view %s needs a value for its parameter \"%s\"",
											 scope->view, node->text));
	}
	return NULL;
}

static ChValue *
parameter(ChScope *scope, const ChNode *node)
{
	const ChType *type = ch_type_from_node(ch_arg(node, 0));
	ChValue *value = view_argument(scope, node, type);

	if (!value)
		value = ch_expression(
			scope,
			ch_node_of_json(
				ch_require_parameter(scope->script->parameters, node->text, node->spot)->json, type,
				node->spot));
	if (ch_is_null(value) && !type->is_nullable)
		ch_error(node->spot, ERRCODE_NULL_VALUE_NOT_ALLOWED,
				 "parameter \"%s\" is null, but not Nullable", node->text);
	type = ch_widened_for(type, value->type);
	return ch_typed(ch_convert(scope, value, type), type);
}

static ChValue *
translate_node(ChScope *scope, ChNode *node)
{
	switch (node->kind)
	{
		case NODE_NULL:
			return ch_null(&ch_nothing);
		case NODE_BOOL:
			return ch_literal(&ch_bool, node->text);
		case NODE_INTEGER:
			return integer_literal(node->text);
		case NODE_FLOAT:
			return ch_literal(&ch_float64, node->text);
		case NODE_STRING:
			return ch_literal(&ch_string, node->text);
		case NODE_NAME:
			return resolve_name(scope, node);
		case NODE_SUBQUERY:
			return scope->each ? ch_each_capture(scope->each, ch_expression(scope->parent, node))
							   : scalar_subquery(scope, node);
		case NODE_CALL:
			return ch_call(scope, node);
		case NODE_PARAMETER:
			return parameter(scope, node);
		case NODE_FOREIGN:
			ch_refuse(node->spot, "copying an expression that set_engine() gave",
					  "Write the ENGINE clause.");
		case NODE_TUPLE:
			return ch_call(scope, ch_make_call("tuple", node->args, node->spot));
		case NODE_LAMBDA:
			ch_error(node->spot, ERRCODE_SYNTAX_ERROR,
					 "a lambda must be the first argument of a function such as arrayMap");
		default:
			ch_error(node->spot, ERRCODE_SYNTAX_ERROR, "syntax error: expected an expression");
	}
}

/* In a row of totals, a key of GROUP BY is zero.  Any other value comes back as it is. */
ChValue *
ch_as_key(ChScope *scope, ChValue *value)
{
	foreach_ptr (ChValue, key, value->reads_row ? scope->optional_keys : NIL)
	{
		bool uses_null = scope->settings.group_by_use_nulls && !scope->gives_totals &&
						 scope->select->subtotals && key->type->kind < CH_ARRAY;
		ChValue *zero = ch_exact(uses_null ? ch_null(key->type) : ch_zero(key->type));

		if (strcmp(key->sql, value->sql) != 0 && strcmp(key->sql, ch_exact(value)->sql) != 0)
			continue;
		if (scope->gives_totals)
			return zero;
		return ch_make(key->type, LEVEL_ATOM, "CASE GROUPING(%v) WHEN 0 THEN %v ELSE %v END", key,
					   ch_exact(key), zero);
	}
	return value;
}

/* The largest parts that are keys count as such, and none within an aggregate does. */
static ChValue *
translate_with_keys(ChScope *scope, ChNode *node)
{
	List *keys = scope->optional_keys;
	ChValue *value;
	ChValue *key;

	scope->optional_keys = NIL;
	value = translate_node(scope, node);
	scope->optional_keys = keys;
	if (!keys || !value->reads_row ||
		(node->kind == NODE_CALL && !node->window &&
		 (ch_is_aggregate(node->text) || pg_strcasecmp(node->text, "grouping") == 0)))
		return value;
	key = ch_as_key(scope, value);
	return key != value ? key : translate_node(scope, node);
}

ChValue *
ch_expression(ChScope *scope, ChNode *node)
{
	ChScript *script = scope->script;
	ChSpot outer_spot = scope->spot;
	ChNode *outer_alias = scope->expanding;
	bool was_expanding = node->is_expanding;
	int correlations = scope->correlations;
	ChValue *value;

	CHECK_FOR_INTERRUPTS();
	check_stack_depth();

	/* Aliases can nest deeper than the text does, and can double it at each step. */
	ch_check_depth(node->spot, ++script->depth / 2);
	scope->spot = node->spot;
	if (node->alias)
	{
		scope->expanding = node;
		node->is_expanding = true;
	}
	value = translate_with_keys(scope, node);
	if (scope->correlations != correlations)
		(value = ch_copy(value))->reads_row = true;
	node->is_expanding = was_expanding;
	scope->expanding = outer_alias;
	scope->spot = outer_spot;
	script->depth--;

	ch_spend(script, node->spot, NODE_COST + strlen(value->sql));
	return value;
}

static void append_name(StringInfo name, ChScope *scope, const ChNode *node);

static void
append_list(StringInfo name, ChScope *scope, List *nodes)
{
	appendStringInfoChar(name, '(');
	foreach_ptr (ChNode, node, nodes)
	{
		if (foreach_current_index(node) > 0)
			appendStringInfoString(name, ", ");
		append_name(name, scope, node);
	}
	appendStringInfoChar(name, ')');
}

/* What a result calls a column of FROM.  It needs its table if another has taken the bare name. */
const char *
ch_field_name(const ChScope *scope, const ChField *field)
{
	const ChNode *item = scope->select ? find_alias(scope->select->items, field->name) : NULL;

	if ((item && (item->kind != NODE_NAME || strcmp(item->text, field->name) != 0)) ||
		(field->is_repeated && !field->is_joined && field->source))
		return psprintf("%s.%s", field->source ? field->source : "q", field->name);
	return field->name;
}

/* The name, but for the arguments of a call. */
static const char *
own_name(ChScope *scope, const ChNode *node)
{
	const ChField *field;

	switch (node->kind)
	{
		case NODE_STRING:
			return ch_quote_string(node->text);
		case NODE_NAME:
			field =
				node->qualifier ? ch_find_field(scope->fields, node->qualifier, node->text) : NULL;
			/* table.a.b is called a.b. */
			if (list_length(node->path) > 2 &&
				ch_find_field(scope->fields, linitial(node->path),
							  sql_join(list_copy_tail(node->path, 1), ".")))
				return sql_join(list_copy_tail(node->path, 1), ".");
			if (node->qualifier && (!field || ch_field_name(scope, field) != field->name))
				return ch_dotted_name(node);
			return node->text;
		case NODE_STAR:
			return "";
		case NODE_SUBQUERY:
			return "_subquery";
		default:
			return node->text ? node->text : "tuple";
	}
}

static void
append_name(StringInfo name, ChScope *scope, const ChNode *node)
{
	const char *own = node->alias ? node->alias : own_name(scope, node);

	CHECK_FOR_INTERRUPTS();
	check_stack_depth();

	/* BETWEEN doubles a subtree, and the set of NULL IN (...) has not been paid for. */
	ch_spend(scope->script, node->spot, NODE_COST + strlen(own));
	appendStringInfoString(name, own);
	if (node->alias ||
		(node->kind != NODE_CALL && node->kind != NODE_TUPLE && node->kind != NODE_LAMBDA))
		return;
	if (node->parameters)
		append_list(name, scope, node->parameters);
	append_list(name, scope, node->args);
}

/* What ClickHouse calls the column that an expression gives. */
char *
ch_expression_name(ChScope *scope, const ChNode *node)
{
	StringInfoData name;

	initStringInfo(&name);
	append_name(&name, scope, node);
	return name.data;
}
