/*
 * from.c
 *    Translates FROM, and gives the scope its columns.
 */
#include "postgres.h"

#include "lib/stringinfo.h"
#include "mb/pg_wchar.h"
#include "utils/builtins.h"

#include "dialect/query/storage.h"

/* One item of FROM, being translated. */
typedef struct Source
{
	const ChFromItem *item;
	const char *name; /* unique in the query */
	bool is_alone;
	List *fields;
	List *keys;			 /* of the items before it, which its equalities compare */
	const char *closest; /* for ASOF, the clause that puts the closest row first */
} Source;

static const char *
unique_name(ChScope *scope, const char *wanted)
{
	const char *name = wanted;
	bool is_taken = strlen(name) >= NAMEDATALEN;

	foreach_ptr (char, other, scope->sources)
		is_taken |= strcmp(other, name) == 0;
	/* A correlated subquery must not hide the nameless source of its outer query. */
	for (const ChScope *outer = scope->parent; outer && strcmp(name, "q") == 0;
		 outer = outer->parent)
		is_taken |= outer->fields && outer->sources;
	if (is_taken)
		name = psprintf("_source%d", list_length(scope->sources) + 1);
	scope->sources = lappend(scope->sources, (char *) name);
	return name;
}

static ChField *
add_field(Source *source, const char *name, ChValue *value)
{
	const ChFromItem *item = source->item;
	ChField *field = ch_copy(&(ChField){name, value});

	field->is_hidden = item->table && strcmp(name, CH_TABLE_COLUMN) == 0;
	field->table = item->table ? item->table->name : NULL;
	field->source = item->alias ? item->alias : field->table;
	source->fields = lappend(source->fields, field);
	return field;
}

static void
add_result_fields(Source *source, const ChRows *rows)
{
	foreach_ptr (ChField, inner, rows->fields)
		add_field(source, inner->name,
				  ch_column_of(inner->value, source->name, inner->label, source->is_alone));
}

ChRows *
ch_find_cte(ChScope *scope, const ChName *name)
{
	for (; scope && !name->database; scope = scope->parent)
	{
		foreach_ptr (ChNamedRows, cte, scope->ctes)
			if (strcmp(cte->name, name->name) == 0)
				return cte->rows;
	}
	return NULL;
}

/* A view's name shows its target merged, so without FINAL it would hide the deleted keys. */
static ChTable *
table_to_read(ChScript *script, ChTable *table, bool is_final)
{
	ChTable *target = table->target;

	if (target && ch_has_final(target) &&
		(is_final || ch_is_always_final(target) ||
		 (target->engine && target->engine_kind == ENGINE_REPLACING &&
		  ch_merging(script, target)->is_deleted)))
		return target;
	return table;
}

static char *
read_query(ChScope *scope, Source *source, const ChQuery *query)
{
	ChRows *rows = ch_query(scope, query);

	add_result_fields(source, rows);
	return psprintf("(%s)", ch_rows_sql(rows));
}

/*
 * Translates the text of a view, or one of ours, in the place of a table.  It sees none of
 * the query's names.
 */
static char *
read_text(ChScope *scope, Source *source, const char *text, ChSettings settings, const char *view)
{
	ChScope *inner = ch_scope_new(scope->script, scope->spot);
	char *sql;

	inner->settings = settings;
	inner->settings.final = source->item->is_final || scope->settings.final;
	inner->view = view;
	foreach_ptr (ChNode, equality, source->item->arguments)
	{
		ChField *argument = palloc0(sizeof(ChField));

		if (equality->kind != NODE_CALL || strcmp(equality->text, "equals") != 0 ||
			list_length(equality->args) != 2 || ch_arg(equality, 0)->kind != NODE_NAME)
			ch_error(equality->spot, ERRCODE_SYNTAX_ERROR,
					 "argument of a view must be parameter = value");
		*argument = (ChField){ch_arg(equality, 0)->text, ch_expression(scope, ch_arg(equality, 1))};
		if (argument->value->reads_row)
			ch_error(equality->spot, ERRCODE_SYNTAX_ERROR, "argument of a view must be a constant");
		inner->arguments = lappend(inner->arguments, argument);
	}
	ch_check_depth(scope->spot, ++scope->script->depth);
	sql = read_query(inner, source, ch_parse_query_text(text)->query);
	scope->script->depth--;
	return sql;
}

/*
 * The rows of the first table that pass PREWHERE, for FROM; NULL if the query has no such
 * clause.
 */
static char *
prefiltered_sql(ChScope *scope, const Source *source, const ChTable *table)
{
	ChScope row = *scope;

	if (!scope->prewhere || source->item != linitial(scope->select->from))
		return NULL;
	row.fields = source->fields;
	scope->prewhere = NULL;
	return ch_sql("%s AS %s WHERE %v", ch_table_sql(table), quote_identifier(source->name),
				  ch_condition(&row, ch_expression(&row, row.prewhere)));
}

static const char *
read_table(ChScope *scope, Source *source)
{
	const ChFromItem *item = source->item;
	ChName *name = item->table;
	ChRows *cte = ch_find_cte(scope, name);
	bool is_final = item->is_final || scope->settings.final;
	ChTable *named;
	ChTable *table;

	if (cte)
	{
		add_result_fields(source, cte);
		return quote_identifier(name->name);
	}
	named = ch_require_table(scope->script, name);
	table = ch_stands_for(scope->script, named);
	if (table != named)
		name->spelling = psprintf("%s%s%s", ch_table_text(table), item->alias ? "" : " AS ",
								  item->alias ? "" : ch_readable_name(name->name));
	else if (!name->database)
		name->spelling =
			psprintf("%s.%s", ch_readable_name(table->database), ch_spot_text(name->spot));

	if (item->arguments && (table->kind != CH_VIEW || !table->query))
		ch_error(name->spot, ERRCODE_WRONG_OBJECT_TYPE, "\"%s\" is not a view with parameters",
				 name->name);
	if (item->is_final && ch_stands_in(table) && scope->view)
		ch_refuse(name->spot, psprintf("FINAL of a %s table in a view", table->engine->name),
				  "Read merge() with FINAL.");
	if (item->arguments)
		return read_text(scope, source, table->query, table->settings, scope->view);
	if (is_final && ch_stands_in(table) && table->query && !ch_is_dictionary(table))
		return read_text(scope, source,
						 psprintf("SELECT %s FROM (%s)",
								  ch_column_list(table->columns, ch_quote_name), table->query),
						 table->settings, ch_table_sql(table));

	foreach_ptr (const ChField, field,
				 ch_table_fields(scope, table, source->name, source->is_alone))
		add_field(source, field->name, field->value)->is_hidden |= field->is_hidden;
	ch_spend(scope->script, name->spot, 64 * list_length(table->columns));
	table = table_to_read(scope->script, table, is_final);
	if (!(is_final && ch_has_final(table)) && !ch_is_always_final(table))
		return ch_table_sql(table);
	return ch_final_sql(scope, table, prefiltered_sql(scope, source, table));
}

/* generate_series(first, last[, step]), or numbers([first,] count[, step]) */
static char *
read_numbers(ChScope *scope, Source *source)
{
	const ChNode *call = source->item->function;
	bool is_series = strcmp(call->text, "generate_series") == 0;
	List *args = list_length(call->args) == 1 ? list_make1(ch_exact(ch_integer(0))) : NIL;
	const char *name = is_series ? call->text : "number";

	if (!is_series && strcmp(call->text, "numbers") != 0 && strcmp(call->text, "numbers_mt") != 0)
		ch_refuse(call->spot, psprintf("table function \"%s\"", call->text),
				  "PostgreSQL reads outside data with COPY and foreign data wrappers.");
	if (list_length(call->args) <= is_series || list_length(call->args) > 3)
		ch_error(call->spot, ERRCODE_UNDEFINED_FUNCTION,
				 "wrong number of arguments for function %s", call->text);
	foreach_ptr (ChNode, arg, call->args)
		args = lappend(args, ch_exact(ch_convert(scope, ch_expression(scope, arg), &ch_uint64)));
	if (!is_series)
		lsecond(args) =
			ch_make(&ch_uint64, LEVEL_SUM, "%v - 1 + %a", linitial(args), lsecond(args));
	add_field(source, name,
			  ch_column_of(&(ChValue){.type = &ch_uint64, .oid = INT8OID}, source->name, name,
						   source->is_alone));
	return psprintf("%s AS %s (%s)", ch_fill(&ch_uint64, "generate_series(%L)", args)->sql,
					quote_identifier(source->name), name);
}

static const char *
read_source(ChScope *scope, Source *source)
{
	const ChFromItem *item = source->item;
	const char *sql;
	const char *alias;
	size_t length;

	source->name = unique_name(scope, item->alias								? item->alias
									  : item->table && !item->table->is_pattern ? item->table->name
									  : item->function							? "numbers"
																				: "q");
	if (item->function)
		return read_numbers(scope, source);
	if (item->query)
		sql = read_query(scope, source, item->query);
	else if (item->table->is_pattern)
		sql = read_text(scope, source, ch_merge_query(scope, item->table), scope->settings,
						scope->view);
	else
		sql = read_table(scope, source);

	alias = quote_identifier(source->name);
	length = strlen(sql) - strlen(alias);
	if (strlen(sql) > strlen(alias) && sql[length - 1] == '.' && strcmp(sql + length, alias) == 0)
		return sql;
	return strcmp(sql, alias) == 0 ? sql : psprintf("%s AS %s", sql, alias);
}

/* Where an outer join finds no row, a column has its zero, or NULL under join_use_nulls. */
static void
make_optional(const ChScope *scope, List *fields)
{
	foreach_ptr (ChField, field, fields)
	{
		const ChType *type = field->value->type;

		if (scope->settings.join_use_nulls && type->kind < CH_ARRAY)
			field->value = ch_typed(field->value, ch_nullable_if(type, true));
		else
			field->value = ch_or_zero(field->value);
	}
}

/* The one column that USING makes of two. */
static ChField *
join_columns(ChScope *scope, ChJoinKind join, ChField *left, ChField *right)
{
	ChField *joined = ch_copy(&(ChField){left->name});
	List *values = list_make2(left->value, right->value);
	const ChType *type = ch_common_type(scope, values);

	if (join == CH_JOIN_FULL)
	{
		Oid oid = ch_unify(scope, values, type);

		joined->value = ch_held_as(ch_make(type, LEVEL_ATOM, "coalesce(%L)", values), oid);
	}
	else
		joined->value = ch_convert(scope, join == CH_JOIN_RIGHT ? right->value : left->value, type);
	left->is_joined = right->is_joined = true;
	return joined;
}

/* Returns the condition, and the joined columns in *joined. */
static ChValue *
translate_using(ChScope *scope, Source *source, List **joined)
{
	List *conditions = NIL;

	foreach_ptr (ChNode, node, source->item->using)
	{
		ChField *left =
			node->kind == NODE_NAME ? ch_find_field(scope->fields, NULL, node->text) : NULL;
		ChField *right = left ? ch_find_field(source->fields, NULL, node->text) : NULL;

		if (!right)
			ch_error(node->spot, ERRCODE_UNDEFINED_COLUMN,
					 "USING needs a column that both sides have");
		if (source->item->is_asof && node == llast(source->item->using))
			source->closest = psprintf(" ORDER BY %s DESC", right->value->sql);
		conditions = lappend(
			conditions, ch_compare(scope, left->value, source->closest ? ">=" : "=", right->value));
		source->keys = lappend(source->keys, left->value);
		*joined = lappend(*joined, join_columns(scope, source->item->join, left, right));
	}
	return ch_chain(&ch_uint8, LEVEL_AND, " AND ", conditions);
}

/* In a join, each column is written with the name of its source. */
static bool
reads_source(const ChValue *value, const Source *source)
{
	const char *found = strstr(value->sql, psprintf("%s.", quote_identifier(source->name)));

	return found &&
		   (found == value->sql || !(isalnum((unsigned char) found[-1]) || found[-1] == '_'));
}

/* Finds the keys in the equalities of ON, and the one inequality of ASOF. */
static void
study_condition(ChScope *scope, Source *source, ChNode *condition)
{
	const char *function = condition->kind == NODE_CALL ? condition->text : "";
	bool is_less = strncmp(function, "less", strlen("less")) == 0;
	bool is_ordering =
		source->item->is_asof && (is_less || strncmp(function, "greater", strlen("greater")) == 0);
	ChValue *sides[2];
	int own;

	for (int i = 0; strcmp(function, "and") == 0 && i < list_length(condition->args); i++)
		study_condition(scope, source, ch_arg(condition, i));
	if (!is_ordering && strcmp(function, "equals") != 0)
	{
		if (source->item->is_taken_once && strcmp(function, "and") != 0)
			ch_refuse(condition->spot, "such a condition in an inner or right ANY JOIN",
					  "Write equalities, and the rest in WHERE.");
		return;
	}
	sides[0] = ch_expression(scope, ch_arg(condition, 0));
	sides[1] = ch_expression(scope, ch_arg(condition, 1));
	own = reads_source(sides[1], source);
	if (is_ordering ? reads_source(sides[own], source) &&
						  (source->closest || reads_source(sides[!own], source))
					: source->item->is_taken_once &&
						  (!reads_source(sides[own], source) || reads_source(sides[!own], source) ||
						   !sides[!own]->reads_row))
		ch_error(condition->spot, ERRCODE_SYNTAX_ERROR, "%s between its two sides",
				 is_ordering ? "ASOF JOIN takes one inequality,"
							 : "such an ANY JOIN takes only equalities");
	if (!is_ordering)
		source->keys = lappend(source->keys, sides[!own]);
	else if (reads_source(sides[own], source))
		source->closest =
			psprintf(" ORDER BY %s%s", sides[own]->sql, is_less != own ? " DESC" : "");
}

/* Leaves the one item before the source with the first row of each key. */
static void
keep_first_rows(ChScope *scope, const Source *source, List *before)
{
	if (list_length(before) != 1)
		ch_refuse(source->item->spot, "an inner or right ANY JOIN after another join",
				  "Put the earlier joins in a subquery.");
	linitial(before) = ch_sql(
		"(SELECT DISTINCT ON (%L) * FROM %s ORDER BY %L, row_number() OVER ()) AS %s", source->keys,
		linitial(before), source->keys, quote_identifier(linitial(scope->sources)));
}

static const char *
join_source(ChScope *scope, Source *source, List *earlier)
{
	static const char *const keywords[] = {"CROSS", "INNER", "LEFT", "RIGHT", "FULL"};
	const ChFromItem *item = source->item;
	const char *sql = read_source(scope, source);
	List *before = scope->fields;
	List *joined = NIL;
	ChValue *condition;

	scope->is_joining = true;
	condition = item->using ? translate_using(scope, source, &joined) : NULL;
	foreach_ptr (ChField, field, source->fields)
		field->is_repeated = ch_find_field(before, NULL, field->name) != NULL;
	scope->fields = list_concat(list_concat(joined, before), source->fields);
	if (list_length(scope->fields) > 10 * CH_MAX_COLUMNS)
		ch_error(item->spot, ERRCODE_TOO_MANY_COLUMNS, "FROM has more than %d columns",
				 10 * CH_MAX_COLUMNS);
	if (item->on)
		condition = ch_condition(scope, ch_expression(scope, item->on));
	scope->is_joining = false;
	if (item->on && (item->is_asof || item->is_taken_once))
		study_condition(scope, source, item->on);
	if (item->is_asof && !source->closest)
		ch_error(item->spot, ERRCODE_SYNTAX_ERROR, "ASOF JOIN needs an inequality");
	if (scope->array_joins)
		ch_refuse(item->spot, "arrayJoin in FROM", "Use ARRAY JOIN, or a subquery.");

	if (item->join == CH_JOIN_LEFT || item->join == CH_JOIN_FULL)
		make_optional(scope, source->fields);
	if (item->join == CH_JOIN_RIGHT || item->join == CH_JOIN_FULL)
		make_optional(scope, before);
	if (!earlier)
		return sql;
	if (item->is_taken_once)
		keep_first_rows(scope, source, earlier);
	if (item->is_anti && condition)
		return psprintf(
			"LEFT JOIN %s ON false JOIN (SELECT) AS %s ON NOT EXISTS (SELECT FROM %s WHERE %s)",
			sql, unique_name(scope, "_unmatched"), sql, condition->sql);
	if (item->takes_one && condition)
		return psprintf("%s JOIN LATERAL (SELECT * FROM %s WHERE %s%s LIMIT 1) AS %s ON true",
						keywords[item->join], sql, condition->sql,
						source->closest ? source->closest : "", quote_identifier(source->name));
	return psprintf("%s JOIN %s%s%s", keywords[item->join], sql, condition ? " ON " : "",
					condition ? condition->sql : "");
}

/* Without AS, the array's own name means the element from here on. */
static void
name_element(ChScope *scope, const ChNode *node, ChValue *element)
{
	ChField *field = node->alias || node->kind != NODE_NAME
						 ? NULL
						 : ch_find_field(scope->fields, node->qualifier, node->text);

	if (!field && !node->alias && node->kind == NODE_NAME)
		field = ch_find_field(scope->fields, NULL, ch_dotted_name(node));
	if (!field && !node->alias)
		ch_error(node->spot, ERRCODE_SYNTAX_ERROR,
				 "ARRAY JOIN needs a name for the elements of this");
	if (!field)
		scope->fields =
			lcons(field = ch_copy(&(ChField){node->alias, .is_hidden = true}), scope->fields);
	field->value = element;
}

/* The name of a Nested column stands for all of its arrays. */
static List *
nested_columns(const ChScope *scope, ChNode *node)
{
	const char *prefix = node->kind == NODE_NAME ? psprintf("%s.", node->text) : NULL;
	List *nodes = NIL;

	foreach_ptr (const ChField, field,
				 prefix && !ch_find_field(scope->fields, NULL, node->text) ? scope->fields : NIL)
	{
		ChNode *column = ch_make_node(NODE_NAME, field->name, NIL, node->spot);

		if (strncmp(field->name, prefix, strlen(prefix)) != 0 ||
			field->value->type->kind != CH_ARRAY)
			continue;
		if (node->alias)
			column->alias = psprintf("%s.%s", node->alias, field->name + strlen(prefix));
		nodes = lappend(nodes, column);
	}
	return nodes ? nodes : list_make1(node);
}

static char *
join_arrays(ChScope *scope, const ChFromItem *item)
{
	const char *name = unique_name(scope, "element");
	bool is_left = item->join == CH_JOIN_LEFT_ARRAY;
	List *nodes = NIL;
	List *arrays = NIL;
	List *labels = NIL;

	foreach_ptr (ChNode, node, item->arrays)
		nodes = list_concat(nodes, nested_columns(scope, node));
	foreach_ptr (ChNode, node, nodes)
	{
		ChValue *array = ch_expression(scope, node);

		if (array->type->kind == CH_MAP)
			array = ch_map_entries(scope, array);
		if (array->type->kind != CH_ARRAY)
			ch_wrong_argument(scope, "ARRAY JOIN", array);

		/* unnest() would fill the shorter with NULLs. */
		if (arrays)
			array = ch_make(array->type, LEVEL_ATOM, "matview_ch.in_step(%v, cardinality(%v))",
							array, linitial(arrays));
		arrays = lappend(arrays, array);
		labels = lappend(labels, psprintf("e%d", list_length(arrays)));
	}
	for (int i = 0; i < list_length(arrays); i++)
	{
		const ChType *type = ((ChValue *) list_nth(arrays, i))->type->element;
		ChValue *element =
			ch_column_of(ch_typed(ch_null(type), type), name, list_nth(labels, i), false);

		element = ch_from_element(element);
		name_element(scope, list_nth(nodes, i), is_left ? ch_or_zero(element) : element);
	}
	return psprintf("%s JOIN %s AS %s (%s)%s", is_left ? "LEFT" : "CROSS",
					ch_sql("unnest(%L)", arrays), name, sql_join(labels, ", "),
					is_left ? " ON true" : "");
}

char *
ch_from_items(ChScope *scope, const char *separator)
{
	List *from = scope->select->from;
	List *texts = NIL;

	foreach_ptr (ChFromItem, item, from)
	{
		Source source = {item, .is_alone = list_length(from) == 1};

		scope->spot = source.item->spot;
		texts = lappend(texts, source.item->arrays ? join_arrays(scope, source.item)
												   : (char *) join_source(scope, &source, texts));
	}
	return sql_join(texts, separator);
}

char *
ch_from_clause(ChScope *scope, const char *items, const char *separator)
{
	List *texts = *items ? list_make1((char *) items) : NIL;

	foreach_ptr (ChValue, value, scope->array_joins)
		texts =
			lappend(texts, psprintf("%sunnest(%s) AS " CH_ELEMENT_NAME, texts ? "CROSS JOIN " : "",
									value->sql, foreach_current_index(value) + 1));
	return texts ? psprintf("%sFROM %s", separator, sql_join(texts, separator)) : "";
}
