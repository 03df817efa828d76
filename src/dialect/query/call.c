/*
 * call.c
 *    Finds the function that a call names, and translates its arguments.
 */
#include "postgres.h"

#include "catalog/pg_proc.h"
#include "parser/parse_func.h"
#include "utils/lsyscache.h"

#include "dialect/function/fn_aggregate.h"
#include "dialect/query/lookup.h"

/* With their headings in the manual. */
static const struct
{
	const char *kind;
	const ChFunction *functions;
} function_tables[] = {
	{"Comparisons", ch_compare_functions},
	{"Comparisons", ch_membership_functions},
	{"Logic", ch_logic_functions},
	{"Numbers", ch_number_functions},
	{"Casts", ch_cast_functions},
	{"Casts", ch_form_functions},
	{"Dictionaries", ch_dictionary_functions},
	{"Times", ch_time_functions},
	{"Strings", ch_string_functions},
	{"URLs", ch_url_functions},
	{"JSON", ch_json_functions},
	{"Hashes, encodings", ch_hash_functions},
	{"Arrays", ch_array_functions},
	{"With a lambda", ch_lambda_functions},
	{"Maps, tuples", ch_map_functions},
	{"Numbers", ch_number_macros},
	{"Strings", ch_string_macros},
	{"URLs", ch_address_macros},
	{"Maps, tuples", ch_map_macros},
	{"Times", ch_time_macros},
	{"Arrays", ch_array_macros},
	{"JSON", ch_json_macros},
	{"Aggregates", ch_aggregate_macros},
};

/* For functions that we lack, by a part of their name. */
static const struct
{
	const char *part;
	const char *hint;
} hints[] = {
	{"Hash",
	 "There are cityHash64, farmHash64, sipHash64, sipHash128, xxHash32, xxHash64 and xxh3."},
	{"uniq", "Use uniq or uniqExact."},
	{"formatDateTime", "Use formatDateTime."},
	{"parseDateTime", "Use parseDateTime or parseDateTimeBestEffort."},
	{"", "A view made with matview_ch.create_view() can call any function of PostgreSQL."},
};

/* Among rows of one name, the first that takes so many arguments; else any.  NULL if none. */
static const ChFunction *
lookup(const char *name, int nargs)
{
	const ChFunction *found = NULL;

	for (int i = 0; i < lengthof(function_tables); i++)
	{
		for (const ChFunction *function = function_tables[i].functions; function->name; function++)
		{
			if ((function->flags & ANY_CASE ? pg_strcasecmp : strcmp)(function->name, name) != 0)
				continue;
			found = function;
			if (strpbrk(function->signature, "?*") || strlen(function->signature) == nargs)
				return found;
		}
	}
	return found;
}

static const ChFunction *
find_function(const ChNode *node)
{
	const ChFunction *function = lookup(node->text, list_length(node->args));
	int i = 0;

	if (function)
		return function;
	while (!strstr(node->text, hints[i].part))
		i++;
	ch_refuse(node->spot, psprintf("function \"%s\"", node->text), hints[i].hint);
}

const ChUserFunction *
ch_find_user_function(ChScript *script, const char *name)
{
	ChNode *lambda;
	const char *text;
	Oid oid;

	foreach_ptr (ChUserFunction, function, script->functions)
		if (strcmp(function->name, name) == 0)
			return function->lambda ? function : NULL;
	oid = strlen(name) < NAMEDATALEN
			  ? LookupFuncName(list_make1(makeString(pstrdup(name))), 0, NULL, true)
			  : InvalidOid;
	if (!OidIsValid(oid) || !(text = ch_marked_comment(oid, ProcedureRelationId, 0)))
		return NULL;
	if ((lambda = ch_parse_expr_text(text))->kind != NODE_LAMBDA)
		return NULL;
	return ch_copy(&(ChUserFunction){get_namespace_name(get_func_namespace(oid)), name, lambda});
}

/* A copy of the tree, with the call's arguments in place of the names among `parameters`. */
static ChNode *
substitute(ChScript *script, const ChNode *tree, List *parameters, const ChNode *call)
{
	ChNode *copy = ch_copy(tree);

	ch_spend(script, call->spot, sizeof(ChNode));
	if (tree->query || tree->window)
		ch_refuse(call->spot, "calling a function that has a subquery or a window",
				  "Write its expression in place.");
	foreach_ptr (ChNode, node, parameters)
	{
		const char *name = node->text;
		ChNode *argument = ch_arg(call, foreach_current_index(node));

		if (tree->kind == NODE_LAMBDA && ch_has_name(tree->parameters, name))
			ch_refuse(call->spot, "calling a function whose lambda hides one of its parameters",
					  NULL);
		if (!ch_is_name_in(tree, name))
			continue;
		for (int i = 1; i < list_length(tree->path); i++)
			argument =
				ch_make_call("tupleElement",
							 list_make2(argument, ch_make_node(NODE_STRING, list_nth(tree->path, i),
															   NIL, call->spot)),
							 call->spot);
		return argument;
	}
	copy->spot = call->spot;
	copy->args = NIL;
	foreach_ptr (ChNode, arg, tree->args)
		copy->args = lappend(copy->args, substitute(script, arg, parameters, call));
	return copy;
}

/*
 * What the call stands for, if it is of a macro or a user's function; else the
 * call itself.  An aggregate's parameters come before its arguments.
 */
ChNode *
ch_expand(ChScript *script, ChNode *call)
{
	const ChFunction *function;
	const ChUserFunction *own;
	ChNode *lambda;
	ChNode *copy;

	if (call->kind != NODE_CALL || ch_is_aggregate(call->text))
		return call;
	function = lookup(call->text, list_length(call->parameters) + list_length(call->args));
	own = function ? NULL : ch_find_user_function(script, call->text);
	if (function ? !(function->flags & IS_MACRO) : !own)
		return call;

	copy = ch_copy(call);
	copy->alias = NULL;
	lambda = own ? own->lambda : ch_parse_expr_text(function->text);
	if (lambda->kind == NODE_NAME)
	{
		copy->text = lambda->text;
		return copy;
	}
	copy->args = list_concat_copy(call->parameters, call->args);
	if (call->window || call->is_distinct)
		ch_refuse(call->spot, psprintf("%s with OVER or DISTINCT", call->text), NULL);
	if (list_length(copy->args) != list_length(lambda->parameters))
		ch_error(call->spot, ERRCODE_UNDEFINED_FUNCTION,
				 "wrong number of arguments for function %s", call->text);
	return substitute(script, ch_arg(lambda, 0), lambda->parameters, copy);
}

bool
ch_is_builtin(const char *name)
{
	return lookup(name, 0) || ch_is_aggregate(name);
}

/* Lists of a name and a kind. */
List *
ch_list_functions(void)
{
	List *list = NIL;

	foreach_ptr (char, name, ch_aggregate_names())
		list = lappend(list, list_make2(name, "Aggregates"));
	for (int i = 0; i < lengthof(function_tables); i++)
	{
		for (const ChFunction *function = function_tables[i].functions; function->name; function++)
			list = lappend(list,
						   list_make2((char *) function->name, (char *) function_tables[i].kind));
	}
	return list;
}

static List *
translate_all(ChScope *scope, List *nodes)
{
	List *values = NIL;

	foreach_ptr (ChNode, node, nodes)
		values = lappend(values, ch_expression(scope, node));
	return values;
}

/* The names of the columns that a star among a call's arguments stands for. */
static List *
star_names(const ChScope *scope, const ChNode *star)
{
	List *names = NIL;

	foreach_ptr (ChField, field, scope->fields)
	{
		ChNode *name = ch_make_node(NODE_NAME, field->name, NIL, star->spot);

		if (!ch_star_gives(star, field))
			continue;
		if (!field->source && ch_field_name(scope, field) != field->name)
			ch_refuse(star->spot, "a star as an argument, beside an alias of one of its columns",
					  NULL);
		if ((name->qualifier = field->source))
			name->path = list_make2((char *) field->source, (char *) field->name);
		names = lappend(names, name);
	}
	return names;
}

/* The call, or a copy that has columns for its star.  That of count() stands for none. */
static ChNode *
without_star(const ChScope *scope, ChNode *call)
{
	if (!call->args || ch_arg(call, 0)->kind != NODE_STAR || ch_arg(call, 0)->args)
		return call;
	call = ch_copy(call);
	call->args = list_concat(pg_strncasecmp(call->text, "count", strlen("count")) == 0 &&
									 !strstr(call->text, "Merge")
								 ? NIL
								 : star_names(scope, ch_arg(call, 0)),
							 list_copy_tail(call->args, 1));
	return call;
}

static ChValue *
call_aggregate(ChScope *scope, ChNode *node)
{
	List *parameters = translate_all(scope, node->parameters);
	List *args = translate_all(scope, node->args);
	bool may_be_empty = !scope->is_grouped;
	ChValue *over = node->window ? ch_over_clause(scope, node->window, &may_be_empty) : NULL;

	return ch_call_aggregate(scope, node, parameters, args, over, may_be_empty);
}

/*
 * The function gets the first array or the map, and in `mapped` the lambda's result for
 * each element.
 */
static ChValue *
call_with_lambda(ChCall *call)
{
	ChNode *lambda = ch_arg(call->node, 0);
	List *arrays = translate_all(call->scope, list_copy_tail(call->node->args, 1));
	List *elements;
	ChEach *each;

	if (!arrays)
		ch_error(call->node->spot, ERRCODE_UNDEFINED_FUNCTION, "function %s has too few arguments",
				 call->node->text);
	call->args = list_make1(linitial(arrays));
	if (list_length(arrays) == 1 && ARG(0)->type->kind == CH_MAP)
		arrays = list_make1(ch_map_entries(call->scope, ARG(0)));
	foreach_ptr (ChValue, value, arrays)
		if (value->type->kind != CH_ARRAY)
			ch_wrong_argument(call->scope, call->node->text, value);

	each = ch_each_begin(call->scope, arrays);
	elements = each->elements;
	if (list_length(lambda->parameters) > 1 && list_length(elements) == 1)
		elements = ch_tuple_elements(linitial(elements));
	if (list_length(lambda->parameters) != list_length(elements))
		ch_error(lambda->spot, ERRCODE_UNDEFINED_FUNCTION,
				 "lambda needs a parameter for each array");
	foreach_ptr (ChNode, node, lambda->parameters)
		each->scope->fields = lappend(
			each->scope->fields,
			ch_copy(&(ChField){node->text, list_nth(elements, foreach_current_index(node))}));
	call->mapped = ch_each_end(each, ch_expression(each->scope, ch_arg(lambda, 0)));
	return ch_apply_function(call);
}

ChValue *
ch_call(ChScope *scope, ChNode *node)
{
	ChCall call = {scope};
	ChNode *expanded = ch_expand(scope->script, node = without_star(scope, node));

	if (expanded != node)
		return ch_expression(scope, expanded);

	/* These belong to the query, even if they are written in a lambda. */
	if (scope->each && (ch_is_aggregate(node->text) || node->window))
		return ch_each_capture(scope->each, ch_call(scope->parent, node));
	if (ch_is_aggregate(node->text))
		return call_aggregate(scope, node);
	if (node->window)
		return ch_call_window_function(scope, node);

	call.function = find_function(node);
	call.node = node;
	if (node->parameters || node->is_distinct)
		ch_error(node->spot, ERRCODE_WRONG_OBJECT_TYPE, "function %s is not an aggregate",
				 node->text);
	if (call.function->flags & TAKES_TREES)
	{
		if (*call.function->signature != '*' &&
			list_length(node->args) != strlen(call.function->signature))
			ch_error(node->spot, ERRCODE_UNDEFINED_FUNCTION,
					 "wrong number of arguments for function %s", node->text);
		return call.function->translate(&call);
	}
	if (call.function->flags & TAKES_LAMBDA && node->args && ch_arg(node, 0)->kind == NODE_LAMBDA)
		return call_with_lambda(&call);
	call.args = translate_all(scope, node->args);
	return ch_apply_function(&call);
}
