/*
 * dictionary.c
 *    dictGet and joinGet, and the function through which they read a dictionary or a Join table.
 *
 * A dictionary is a view of its source, so it is never stale.  A function of its
 * owner's finds the row of a key, since a default cannot have a subquery.  The
 * first argument, a NULL of the view's row type, tells one from another.
 */
#include "postgres.h"

#include "utils/builtins.h"

#include "dialect/query/lookup.h"
#include "dialect/query/storage.h"

/* The keys and then, if there is a range, its two ends. */
List *
ch_dictionary_keys(const ChTable *dictionary)
{
	const ChEngine *engine = dictionary->engine;
	List *names = list_concat_copy(ch_key_parts(engine->order_by),
								   ch_has_ranges(dictionary) ? engine->args : NIL);
	ListCell *cell;

	foreach (cell, names)
		lfirst(cell) = ch_require_column(
			dictionary, ch_name_argument(lfirst(cell)) ? ch_dotted_name(lfirst(cell)) : "",
			((ChNode *) lfirst(cell))->spot);
	return names;
}

/* Those of the values that it is searched by. */
static List *
sought_types(const ChTable *dictionary)
{
	List *columns = ch_dictionary_keys(dictionary);
	ListCell *cell;

	if (ch_has_networks(dictionary))
		return list_make1((ChType *) ch_type_from_text("IPv6"));
	foreach (cell, columns)
		lfirst(cell) = (ChType *) ((ChColumn *) lfirst(cell))->type;
	return ch_has_ranges(dictionary) ? list_delete_last(columns) : columns;
}

/* Its name, with the types of its arguments. */
char *
ch_dictionary_function_sql(const ChTable *dictionary)
{
	List *types = list_make1(ch_table_sql(dictionary));

	foreach_ptr (ChType, type, sought_types(dictionary))
		types = lappend(types, (char *) ch_type_sql(type));
	return psprintf("%s.dict_get(%s)", quote_identifier(dictionary->database),
					sql_join(types, ", "));
}

/* The smallest network that holds the address wins.  IPv4 is a part of IPv6. */
static char *
network_search_sql(const ChTable *dictionary)
{
	List *keys = ch_dictionary_keys(dictionary);
	const ChColumn *key = linitial(keys);

	if (list_length(keys) > 1 || key->type->kind != CH_STRING)
		ch_error(dictionary->engine->spot, ERRCODE_INVALID_TABLE_DEFINITION,
				 "key of an IP_TRIE dictionary must be one string");
	return psprintf(
		"%1$s::inet >>= $2 OR %1$s::inet >>= CASE WHEN $2 <<= '::ffff:0:0/96' THEN '0.0.0.0'::inet + ($2 - '::ffff:0:0'::inet) END"
		" ORDER BY masklen(%1$s::inet) - 48 * family(%1$s::inet) DESC",
		quote_identifier(key->name));
}

/* Of the ranges that hold a value, the one that starts first wins.  A NULL end is open. */
static char *
key_search_sql(ChScript *script, const ChTable *dictionary)
{
	ChScope *scope = ch_scope_new(script, dictionary->engine->spot);
	int nkeys = list_length(ch_key_parts(dictionary->engine->order_by));
	List *columns = ch_dictionary_keys(dictionary);
	List *conditions = NIL;
	List *order = NIL;

	for (int i = 0; i < list_length(columns); i++)
	{
		ChValue *column = ch_read_column(list_nth(columns, i), "_mv_row", false);
		ChValue *sought = ch_make(((ChColumn *) list_nth(columns, Min(i, nkeys)))->type, LEVEL_ATOM,
								  "$%d", Min(i, nkeys) + 2);
		ChValue *test = ch_compare(scope, column,
								   i < nkeys	? "="
								   : i == nkeys ? "<="
												: ">=",
								   sought);

		conditions = lappend(
			conditions,
			i < nkeys ? test : ch_make(&ch_bool, LEVEL_OR, "%v OR %v IS NULL", test, column));
		if (i >= nkeys)
			order = lappend(order, psprintf("%s%s", column->sql, i == nkeys ? " NULLS FIRST" : ""));
	}
	if (ch_is_join(dictionary->engine))
		order = list_make1(dictionary->engine->takes_last_row ? CH_ARRIVAL_COLUMN " DESC"
															  : CH_ARRIVAL_COLUMN);
	return psprintf("%s%s%s", ch_chain(&ch_bool, LEVEL_AND, " AND ", conditions)->sql,
					order ? " ORDER BY " : "", sql_join(order, ", "));
}

void
ch_emit_dictionary_function(ChScript *script, const ChTable *dictionary)
{
	ch_emit(script,
			"CREATE FUNCTION %1$s RETURNS %2$s LANGUAGE sql STABLE PARALLEL SAFE\n"
			"RETURN (SELECT _mv_row FROM %2$s AS _mv_row WHERE %3$s LIMIT 1)",
			ch_dictionary_function_sql(dictionary), ch_table_sql(dictionary),
			ch_has_networks(dictionary) ? network_search_sql(dictionary)
										: key_search_sql(script, dictionary));
}

static ChTable *
named_dictionary(const ChCall *call)
{
	ChName *name = call->node->dictionary;
	ChTable *dictionary;

	if (!name || list_length(call->node->args) < 2)
		ch_error(call->node->spot, ERRCODE_UNDEFINED_FUNCTION, "function %s has too few arguments",
				 call->node->text);
	for (ChScope *scope = call->scope; scope->each; scope = scope->parent)
		scope->each->reads_tables = true;
	dictionary = ch_require_table(call->scope->script, name);
	if (*call->node->text == 'j' ? !ch_is_join(dictionary->engine) : !ch_is_dictionary(dictionary))
		ch_error(name->spot, ERRCODE_WRONG_OBJECT_TYPE, "\"%s\" is not a %s", name->name,
				 *call->node->text == 'j' ? "Join table" : "dictionary");
	name->spelling = ch_quote_string(psprintf("%s.%s", dictionary->database, dictionary->name));
	return dictionary;
}

/* The call of the dictionary's function on the arguments from `first` on, of which `nrest` stay. */
static ChValue *
find_row(const ChCall *call, const ChTable *dictionary, int first, int nrest, List **keys)
{
	List *columns = sought_types(dictionary);
	bool has_range = ch_has_ranges(dictionary);
	ChValue *key;
	ListCell *cell;

	/* joinGet has an argument for each part of its key. */
	if (!ch_is_join(dictionary->engine) &&
		list_length(call->node->args) != first + 1 + has_range + nrest)
		ch_error(call->node->spot, ERRCODE_UNDEFINED_FUNCTION,
				 "wrong number of arguments for function %s", call->node->text);
	key = ch_expression(
		call->scope,
		ch_is_join(dictionary->engine)
			? ch_make_call("tuple", list_copy_tail(call->node->args, first), call->node->spot)
			: ch_arg(call->node, first));
	*keys = key->parts && key->type->fields ? list_copy(key->parts)
			: key->type->fields				? ch_tuple_elements(key)
											: list_make1(key);
	if (has_range)
		*keys = lappend(*keys, ch_expression(call->scope, ch_arg(call->node, first + 1)));
	if (list_length(*keys) != list_length(columns))
		ch_error(call->node->spot, ERRCODE_DATATYPE_MISMATCH,
				 "key does not have as many parts as that of the dictionary");
	foreach (cell, columns)
	{
		const ChType *type = lfirst(cell);

		/* A number that the column cannot hold is not in it. */
		key = list_nth(*keys, foreach_current_index(cell));
		if (type->kind == CH_INT && key->type->kind == CH_INT && !type->is_wide)
			key = ch_make(type, LEVEL_ATOM, "CASE WHEN %a BETWEEN %v AND %v THEN %a::%t END",
						  ch_number(key), ch_integer(ch_int_min(type)),
						  ch_integer(ch_int_max(type)), ch_number(key), type);
		else if (ch_has_networks(dictionary) && key->type->kind == CH_INT)
			key = ch_convert(call->scope, key, ch_type_from_text("IPv4"));
		lfirst(cell) = ch_exact(ch_convert(call->scope, key, type));
	}
	return ch_as_stable(ch_make(&ch_uint8, LEVEL_ATOM, "(%s.dict_get(NULL::%s, %L))",
								quote_identifier(dictionary->database), ch_table_sql(dictionary),
								columns));
}

static ChValue *
column_of(ChValue *row, const ChColumn *column)
{
	return ch_typed(ch_make(column->type, LEVEL_ATOM, "%v.%s", row, quote_identifier(column->name)),
					column->type);
}

static ChValue *
is_found(const ChTable *dictionary, ChValue *row)
{
	return ch_as_condition(
		ch_typed(ch_make(&ch_uint8, LEVEL_COMPARISON, "%v IS NOT NULL",
						 column_of(row, linitial(ch_dictionary_keys(dictionary)))),
				 &ch_uint8));
}

static ChValue *
dict_has(const ChCall *call)
{
	const ChTable *dictionary = named_dictionary(call);
	List *keys;
	ChValue *row = find_row(call, dictionary, 1, 0, &keys);

	return ch_null_if_any(is_found(dictionary, row), keys);
}

/* `fallback` is NULL for the attribute's DEFAULT. */
static ChValue *
get_attribute(ChScope *scope, const ChTable *dictionary, ChValue *row, ChValue *name,
			  ChValue *fallback)
{
	const ChColumn *column;
	const ChType *type;

	if (!ch_is_string_literal(name))
		ch_error(scope->spot, ERRCODE_FEATURE_NOT_SUPPORTED,
				 "name of an attribute must be a literal");
	column = ch_require_column(dictionary, name->literal, scope->spot);
	if (!fallback)
		fallback = column->initial && !ch_is_join(dictionary->engine)
					   ? ch_expression(ch_scope_new(scope->script, scope->spot), column->initial)
					   : ch_zero(column->type);
	type = ch_nullable_if(ch_undecorated(column->type),
						  column->type->is_nullable || fallback->type->is_nullable);
	fallback = ch_exact(ch_convert(scope, fallback, type));
	if (!column->type->is_nullable)
		return ch_typed(
			ch_make(type, LEVEL_ATOM, "coalesce(%v, %v)", column_of(row, column), fallback), type);
	return ch_make(type, LEVEL_ATOM, "CASE WHEN %v THEN %v ELSE %v END", is_found(dictionary, row),
				   column_of(row, column), fallback);
}

/* The function's text is the type in its name. */
static ChValue *
dict_get(const ChCall *call)
{
	ChScope *scope = call->scope;
	const ChTable *dictionary = named_dictionary(call);
	bool has_fallback = strstr(call->node->text, "OrDefault") != NULL;
	List *keys;
	ChValue *row = find_row(call, dictionary, 2, has_fallback, &keys);
	ChValue *name = ch_expression(scope, ch_arg(call->node, 1));
	ChValue *fallback = has_fallback ? ch_expression(scope, llast(call->node->args))
						: strstr(call->node->text, "OrNull") || dictionary->engine->uses_nulls
							? ch_null(&ch_nothing)
							: NULL;
	List *values = name->type->fields ? ch_tuple_elements(name) : list_make1(name);
	List *fallbacks = fallback && name->type->fields && fallback->type->fields
						  ? ch_tuple_elements(fallback)
						  : NIL;
	ListCell *cell;

	foreach (cell, values)
		lfirst(cell) = get_attribute(scope, dictionary, row, lfirst(cell),
									 list_length(fallbacks) == list_length(values)
										 ? list_nth(fallbacks, foreach_current_index(cell))
										 : fallback);
	if (name->type->fields)
		return ch_make_tuple(values, NULL);
	if (ch_is_join(dictionary->engine))
		return linitial(values);
	return ch_null_if_any(call->function->text ? ch_convert(scope, linitial(values),
															ch_type_from_text(call->function->text))
											   : linitial(values),
						  keys);
}

#define GETTER(name, type)                                                                         \
	{                                                                                              \
		name, "*", dict_get, type, .flags = TAKES_TREES                                            \
	}
#define GETTERS(type) GETTER("dictGet" type, type), GETTER("dictGet" type "OrDefault", type)

const ChFunction ch_dictionary_functions[] = {
	{"dictHas", "*", dict_has, .flags = TAKES_TREES},
	GETTER("dictGet", NULL),
	GETTER("dictGetOrDefault", NULL),
	GETTER("dictGetOrNull", NULL),
	GETTER("joinGet", NULL),
	GETTER("joinGetOrNull", NULL),
	GETTERS("String"),
	GETTERS("UUID"),
	GETTERS("Date"),
	GETTERS("DateTime"),
	GETTERS("Float32"),
	GETTERS("Float64"),
	GETTERS("Int8"),
	GETTERS("Int16"),
	GETTERS("Int32"),
	GETTERS("Int64"),
	GETTERS("UInt8"),
	GETTERS("UInt16"),
	GETTERS("UInt32"),
	GETTERS("UInt64"),
	{NULL},
};
