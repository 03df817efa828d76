/*
 * parse_query.c
 *    Parses SELECT.
 */
#include "postgres.h"

#include "dialect/parse/parser.h"

static const ChRefusal refused_strictness[] = {
	{"PASTE", NULL},
	{"NATURAL", "Use JOIN with USING."},
	{NULL},
};

/* What may follow one clause of a SELECT or another. */
static const ChRefusal refused_clauses[] = {
	{"STALENESS", NULL},
	{"SAMPLE", "PostgreSQL has TABLESAMPLE."},
	{"INTO OUTFILE", "PostgreSQL has COPY (query) TO."},
	{NULL},
};

static ChNode *
parse_optional(ChParser *p, const char *phrase)
{
	return ch_accept(p, phrase) ? ch_parse_aliased(p, false) : NULL;
}

static List *
parse_expressions(ChParser *p, bool as_is_optional)
{
	List *items = NIL;

	do
	{
		items = lappend(items, ch_parse_aliased(p, as_is_optional));
		if (list_length(items) > CH_MAX_COLUMNS)
			ch_error(ch_here(p), ERRCODE_TOO_MANY_COLUMNS, "list has more than %d entries",
					 CH_MAX_COLUMNS);
	} while (ch_accept(p, ",") && !(ch_at(p, "FROM") && ch_token_is_name(ch_peek(p, 1))));
	return items;
}

/* Here (a, b) is a list, not a tuple. */
static List *
parse_keys(ChParser *p)
{
	List *keys = parse_expressions(p, false);
	ChNode *first = linitial(keys);

	return list_length(keys) == 1 && first->kind == NODE_TUPLE && !first->alias ? first->args
																				: keys;
}

static List *
parse_order_by(ChParser *p)
{
	List *keys = NIL;

	do
	{
		ChNode *expr = ch_parse_aliased(p, false);
		ChSortKey key = {0};

		key.descending = ch_accept(p, "DESC") || ch_accept(p, "DESCENDING");
		if (!key.descending && !ch_accept(p, "ASC"))
			ch_accept(p, "ASCENDING");
		if (!ch_accept(p, "NULLS LAST"))
			key.nulls_first = ch_accept(p, "NULLS FIRST");
		if ((key.is_filled = ch_accept(p, "WITH FILL")))
		{
			key.from = parse_optional(p, "FROM");
			key.to = parse_optional(p, "TO");
			key.step = parse_optional(p, "STEP");
		}
		foreach_ptr (ChNode, part,
					 expr->kind == NODE_TUPLE && !expr->alias ? expr->args : list_make1(expr))
		{
			key.expr = part;
			keys = lappend(keys, ch_copy(&key));
		}
		if (list_length(keys) > CH_MAX_COLUMNS)
			ch_error(ch_here(p), ERRCODE_TOO_MANY_COLUMNS, "list has more than %d entries",
					 CH_MAX_COLUMNS);
	} while (ch_accept(p, ","));
	return keys;
}

static const char *
parse_frame_bound(ChParser *p)
{
	const char *distance;

	if (ch_accept(p, "CURRENT ROW"))
		return "CURRENT ROW";
	distance = ch_accept(p, "UNBOUNDED") ? "UNBOUNDED"
										 : ch_expect_token(p, TOKEN_INTEGER, "a frame bound");
	if (ch_accept(p, "PRECEDING"))
		return psprintf("%s PRECEDING", distance);
	ch_expect(p, "FOLLOWING");
	return psprintf("%s FOLLOWING", distance);
}

static const char *
parse_frame(ChParser *p)
{
	const char *unit = ch_accept(p, "ROWS") ? "ROWS" : ch_accept(p, "RANGE") ? "RANGE" : NULL;
	const char *first;

	if (!unit)
		return NULL;
	if (!ch_accept(p, "BETWEEN"))
		return psprintf("%s %s", unit, parse_frame_bound(p));
	first = parse_frame_bound(p);
	ch_expect(p, "AND");
	return psprintf("%s BETWEEN %s AND %s", unit, first, parse_frame_bound(p));
}

ChWindow *
ch_parse_window(ChParser *p)
{
	static const char *const clauses[] = {"PARTITION", "ORDER", "ROWS", "RANGE", ")", NULL};
	ChWindow *window = palloc0(sizeof(ChWindow));

	window->spot = ch_here(p);
	if (!ch_accept(p, "("))
	{
		window->base = ch_expect_name(p);
		return window;
	}
	if (!ch_token_in(ch_peek(p, 0), clauses))
		window->base = ch_expect_name(p);
	if (ch_accept(p, "PARTITION BY"))
		window->partition_by = parse_keys(p);
	if (ch_accept(p, "ORDER BY"))
		window->order_by = parse_order_by(p);
	window->frame = parse_frame(p);
	ch_expect(p, ")");
	return window;
}

ChQuery *
ch_parse_query_in_parentheses(ChParser *p)
{
	ChQuery *query;

	ch_expect(p, "(");
	query = ch_parse_query(p);
	ch_expect(p, ")");
	return query;
}

/* merge([database,] pattern) names tables, and so does view(parameter = value, ...). */
static void
parse_table_call(ChParser *p, ChFromItem *item)
{
	List *args = ch_parse_list(p, ")");
	const ChNode *last = args ? llast(args) : NULL;

	if (last && last->kind == NODE_STRING && list_length(args) <= 2 &&
		strcmp(item->table->name, "merge") == 0)
		*item->table = (ChName){ch_since(p, item->spot),
								list_length(args) == 2 ? ch_name_argument(linitial(args)) : NULL,
								last->text, .is_pattern = true};
	else if (list_length(args) == 1 && strcmp(item->table->name, "dictionary") == 0)
	{
		ChName *name = ch_dictionary_name(last);

		*item->table =
			(ChName){ch_since(p, item->spot),
					 name->database ? name->database : item->table->database, name->name};
	}
	else if (last && last->kind == NODE_CALL && strcmp(last->text, "equals") == 0)
		item->arguments = args;
	else
	{
		item->function = ch_make_call(item->table->name, args, item->spot);
		item->table = NULL;
	}
}

static void
parse_table(ChParser *p, ChFromItem *item)
{
	if (ch_at(p, "VIEW ( SELECT"))
		ch_take(p);
	if (ch_at(p, "("))
		item->query = ch_parse_query_in_parentheses(p);
	else
		item->table = ch_parse_name(p);
	if (item->table && ch_accept(p, "("))
		parse_table_call(p, item);
	if (item->table)
		p->tables = lappend(p->tables, item->table);
	item->is_final = ch_accept(p, "FINAL");
	item->alias = ch_parse_alias(p, true);
	item->is_final |= ch_accept(p, "FINAL");
	p->has_final |= item->is_final;
}

static const char *
parse_strictness(ChParser *p, const char *earlier)
{
	static const char *const words[] = {"ALL", "ANY", "SEMI", "ANTI", "ASOF", NULL};

	ch_check_refusals_within(p, "", refused_strictness, " JOIN");
	for (const char *const *word = words; *word; word++)
	{
		if (ch_accept(p, *word))
			return *word;
	}
	return earlier;
}

static void
set_strictness(ChFromItem *item, const char *word)
{
	bool is_semi = strcmp(word, "SEMI") == 0;

	if (strcmp(word, "ALL") == 0)
		return;
	item->is_asof = strcmp(word, "ASOF") == 0;
	item->is_anti = strcmp(word, "ANTI") == 0;
	if (item->join == CH_JOIN_INNER && (is_semi || item->is_anti))
		item->join = CH_JOIN_LEFT;
	if (item->join != CH_JOIN_LEFT && item->join != CH_JOIN_INNER &&
		(item->join != CH_JOIN_RIGHT || item->is_asof || item->is_anti))
		ch_refuse(item->spot, psprintf("such an %s JOIN", word), "Make it a LEFT one.");
	item->takes_one = item->join != CH_JOIN_RIGHT;
	item->is_taken_once = item->join != CH_JOIN_LEFT && !item->is_asof;
	if (is_semi)
		item->join = CH_JOIN_INNER;
}

/* Takes the words of a join, if one comes next. */
static bool
parse_join(ChParser *p, ChJoinKind *join, const char **strictness)
{
	static const struct
	{
		const char *word;
		ChJoinKind join;
	} sides[] = {
		{"INNER", CH_JOIN_INNER}, {"LEFT", CH_JOIN_LEFT},	{"RIGHT", CH_JOIN_RIGHT},
		{"FULL", CH_JOIN_FULL},	  {"CROSS", CH_JOIN_CROSS},
	};

	*strictness = "ALL";
	*join = CH_JOIN_CROSS;
	if (ch_accept(p, ","))
		return true;
	*join = ch_at(p, "LEFT") ? CH_JOIN_LEFT_ARRAY : CH_JOIN_ARRAY;
	if (ch_accept(p, "ARRAY JOIN") || ch_accept(p, "LEFT ARRAY JOIN") ||
		ch_accept(p, "INNER ARRAY JOIN"))
		return true;

	ch_accept(p, "GLOBAL");
	*strictness = parse_strictness(p, *strictness);
	for (int i = 0; i < lengthof(sides); i++)
	{
		if (ch_accept(p, sides[i].word))
		{
			*join = sides[i].join;
			*strictness = parse_strictness(p, *strictness);
			ch_accept(p, "OUTER");
			ch_expect(p, "JOIN");
			return true;
		}
	}
	*join = CH_JOIN_INNER;
	return ch_accept(p, "JOIN");
}

/* The aliases of ARRAY JOIN name elements, so they are not among the SELECT's own. */
static List *
parse_arrays(ChParser *p)
{
	ChSelect *select = p->select;
	List *arrays;

	p->select = NULL;
	arrays = parse_expressions(p, true);
	p->select = select;
	return arrays;
}

static List *
parse_from(ChParser *p)
{
	ChJoinKind join = CH_JOIN_CROSS;
	const char *strictness = "ALL";
	List *items = NIL;

	do
	{
		ChFromItem *item = palloc0(sizeof(ChFromItem));

		item->spot = ch_here(p);
		item->join = join;
		set_strictness(item, strictness);
		items = lappend(items, item);
		ch_check_depth(item->spot, list_length(items));
		if (join == CH_JOIN_ARRAY || join == CH_JOIN_LEFT_ARRAY)
		{
			item->arrays = parse_arrays(p);
			continue;
		}
		parse_table(p, item);
		if (join == CH_JOIN_CROSS)
			continue;
		if (ch_accept(p, "ON"))
			item->on = ch_parse_expr(p);
		else if (ch_accept(p, "USING"))
			item->using = parse_keys(p);
		if (!item->on && !item->using)
			ch_unexpected(p, "ON or USING");
	} while (parse_join(p, &join, &strictness));
	return items;
}

static void
parse_with(ChParser *p, ChSelect *select)
{
	if (ch_at(p, "RECURSIVE") && !ch_at(p, "RECURSIVE AS"))
		ch_refuse(ch_here(p), "WITH RECURSIVE", "PostgreSQL has its own WITH RECURSIVE.");
	do
	{
		if (ch_token_is(ch_peek(p, 1), "AS") && ch_token_is(ch_peek(p, 2), "("))
		{
			ChCte *cte = palloc0(sizeof(ChCte));

			cte->name = ch_expect_name(p);
			ch_expect(p, "AS");
			cte->query = ch_parse_query_in_parentheses(p);
			select->ctes = lappend(select->ctes, cte);
			ch_check_depth(ch_here(p), list_length(select->ctes));
		}
		else
			select->with = lappend(select->with, ch_parse_aliased(p, false));
	} while (ch_accept(p, ",") && !ch_at(p, "SELECT"));
}

static void
parse_group_by(ChParser *p, ChSelect *select)
{
	if (ch_accept(p, "GROUPING SETS ("))
	{
		select->subtotals = "GROUPING SETS";
		foreach_ptr (ChNode, set, ch_parse_list(p, ")"))
		{
			select->group_by = list_concat(select->group_by, ch_key_parts(set));
			select->set_sizes = lappend_int(select->set_sizes, list_length(ch_key_parts(set)));
		}
		return;
	}
	if (ch_at(p, "ROLLUP (") || ch_at(p, "CUBE ("))
		select->subtotals = ch_token_is(ch_take(p), "CUBE") ? "CUBE" : "ROLLUP";
	select->group_by_all = ch_accept(p, "ALL");
	if (!select->group_by_all)
		select->group_by = parse_keys(p);
	if (ch_accept(p, "WITH ROLLUP"))
		select->subtotals = "ROLLUP";
	else if (ch_accept(p, "WITH CUBE"))
		select->subtotals = "CUBE";
}

/* `a AS a` is the one expression that needs no row but the last given one. */
static ChNode *
parse_interpolate(ChParser *p)
{
	ChNode *names = ch_make_node(NODE_TUPLE, NULL, NIL, ch_here(p));

	for (bool more = ch_accept(p, "("); more; more = ch_accept(p, ","))
	{
		ChNode *name = ch_parse_expr(p);
		ChNode *value = ch_accept(p, "AS") ? ch_parse_expr(p) : name;

		if (name->kind != NODE_NAME || (ch_names_in(value) && !ch_is_name_in(value, name->text)))
			ch_refuse(name->spot, "INTERPOLATE with an expression on columns",
					  "A column's name alone repeats its last value.");
		name->parameters = ch_names_in(value) ? NIL : list_make1(value);
		names->args = lappend(names->args, name);
	}
	if (names->args)
		ch_expect(p, ")");
	return names;
}

static void
parse_windows(ChParser *p, ChSelect *select)
{
	do
	{
		const char *name = ch_expect_name(p);
		ChWindow *window;

		ch_expect(p, "AS");
		window = ch_parse_window(p);
		window->name = name;
		select->windows = lappend(select->windows, window);
		ch_check_depth(window->spot, list_length(select->windows));
	} while (ch_accept(p, ","));
}

static ChLimit
parse_limit(ChParser *p)
{
	ChLimit limit = {parse_optional(p, "LIMIT")};

	if (limit.count && ch_accept(p, ","))
		return (ChLimit){ch_parse_expr(p), limit.count};
	limit.offset = parse_optional(p, "OFFSET");
	return limit;
}

static void
parse_limits(ChParser *p, ChSelect *select)
{
	static const ChRefusal refused[] = {{"ALL", "List the columns."}, {NULL}};

	select->limit = parse_limit(p);
	if (!select->limit.count || !ch_accept(p, "BY"))
		return;
	ch_check_refusals_within(p, "LIMIT BY ", refused, "");
	if (select->limit_by)
		ch_refuse(ch_here(p), "LIMIT BY with DISTINCT ON", NULL);
	select->limit_each = select->limit;
	select->limit_by = parse_keys(p);
	select->limit = parse_limit(p);
}

static void
parse_clauses(ChParser *p, ChSelect *select)
{
	if (ch_accept(p, "WITH"))
		parse_with(p, select);
	ch_expect(p, "SELECT");
	if (ch_accept(p, "DISTINCT ON ("))
	{
		select->limit_each.count = ch_make_node(NODE_INTEGER, "1", NIL, ch_here(p));
		select->limit_by = ch_parse_list(p, ")");
	}
	select->is_distinct = ch_accept(p, "DISTINCT");
	select->items = parse_expressions(p, true);
	for (int i = 0; i < list_length(select->items); i++)
		p->has_star |= ((ChNode *) list_nth(select->items, i))->kind == NODE_STAR;
	if (ch_accept(p, "FROM"))
		select->from = parse_from(p);
	select->prewhere = parse_optional(p, "PREWHERE");
	select->where = parse_optional(p, "WHERE");
	if (ch_accept(p, "GROUP BY"))
		parse_group_by(p, select);
	if ((select->has_totals = ch_accept(p, "WITH TOTALS")))
		p->totalled = lappend(p->totalled, select);
	select->having = parse_optional(p, "HAVING");
	if (ch_accept(p, "WINDOW"))
		parse_windows(p, select);
	select->qualify = parse_optional(p, "QUALIFY");
	if (ch_accept(p, "ORDER BY"))
		select->order_by = parse_order_by(p);
	if (ch_accept(p, "INTERPOLATE"))
		select->interpolate = parse_interpolate(p);
	parse_limits(p, select);
	select->with_ties = select->limit.count && ch_accept(p, "WITH TIES");
	if (ch_accept(p, "SETTINGS"))
		select->settings = ch_parse_settings(p);
}

static ChSelect *
parse_select(ChParser *p)
{
	ChSelect *outer = p->select;
	ChSelect *select = palloc0(sizeof(ChSelect));

	select->spot = ch_here(p);
	p->select = select;
	if (ch_at(p, "("))
		select->nested = ch_parse_query_in_parentheses(p);
	else
		parse_clauses(p, select);
	ch_check_refusals(p, refused_clauses);
	p->select = outer;
	return select;
}

bool
ch_at_query(const ChParser *p)
{
	return ch_at(p, "SELECT") || ch_at(p, "WITH") || ch_at(p, "( SELECT") || ch_at(p, "( WITH") ||
		   ch_at(p, "( (");
}

/* In PostgreSQL's words; NULL if none comes next. */
static const char *
parse_operation(ChParser *p)
{
	static const char *const words[] = {"UNION", "EXCEPT", "INTERSECT"};

	for (int i = 0; i < lengthof(words); i++)
	{
		if (!ch_accept(p, words[i]))
			continue;
		if (ch_accept(p, "DISTINCT"))
			return words[i];
		if (!ch_accept(p, "ALL") && i == 0)
			ch_unexpected(p, "ALL or DISTINCT");
		return psprintf("%s ALL", words[i]);
	}
	return NULL;
}

ChQuery *
ch_parse_query(ChParser *p)
{
	ChQuery *query = palloc0(sizeof(ChQuery));
	const char *operation = NULL;

	ch_descend(p);
	query->spot = ch_here(p);
	do
	{
		ChSelect *select = parse_select(p);

		select->operation = operation;
		query->selects = lappend(query->selects, select);
	} while ((operation = parse_operation(p)));
	query->spot = ch_since(p, query->spot);
	p->depth--;
	return query;
}
