/*
 * parse_query.c
 *    Parses SELECT.
 */
#include "postgres.h"

#include "dialect/parse/parser.h"

#define EXISTS_HINT "Use IN or NOT IN with a subquery."
#define GROUPING_HINT "PostgreSQL has GROUP BY ROLLUP, CUBE and GROUPING SETS."

static const ChRefusal refused_strictness[] = {
	{"ANTI", EXISTS_HINT},
	{"PASTE", NULL},
	{"NATURAL", "Use JOIN with USING."},
	{NULL},
};

/* What may follow one clause of a SELECT or another. */
static const ChRefusal refused_clauses[] = {
	{"WITH TOTALS", GROUPING_HINT},
	{"WITH ROLLUP", GROUPING_HINT},
	{"WITH CUBE", GROUPING_HINT},
	{"WITH FILL", "In PostgreSQL, left join generate_series() to the result."},
	{"WITH TIES", "PostgreSQL has FETCH FIRST n ROWS WITH TIES."},
	{"SAMPLE", "PostgreSQL has TABLESAMPLE."},
	{"QUALIFY", "Filter the result of a subquery."},
	{"INTO OUTFILE", "PostgreSQL has COPY (query) TO."},
	{"EXCEPT", "PostgreSQL has its own EXCEPT for queries; after a star, list the columns."},
	{"INTERSECT", "PostgreSQL has its own INTERSECT."},
	{NULL},
};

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
		ListCell *cell;

		key.descending = ch_accept(p, "DESC") || ch_accept(p, "DESCENDING");
		if (!key.descending && !ch_accept(p, "ASC"))
			ch_accept(p, "ASCENDING");
		if (!ch_accept(p, "NULLS LAST"))
			key.nulls_first = ch_accept(p, "NULLS FIRST");
		foreach (cell, expr->kind == NODE_TUPLE && !expr->alias ? expr->args : list_make1(expr))
		{
			key.expr = lfirst(cell);
			keys = lappend(keys, memcpy(palloc(sizeof(key)), &key, sizeof(key)));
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

static void
parse_table(ChParser *p, ChFromItem *item)
{
	if (ch_at(p, "("))
		item->query = ch_parse_query_in_parentheses(p);
	else if (ch_token_is(ch_peek(p, 1), "("))
	{
		const char *name = ch_expect_name(p);

		ch_expect(p, "(");
		item->function = ch_make_call(name, ch_parse_list(p, ")"), item->spot);
	}
	else
	{
		item->table = ch_parse_name(p);
		p->tables = lappend(p->tables, item->table);
	}
	item->is_final = ch_accept(p, "FINAL");
	item->alias = ch_parse_alias(p, true);
	item->is_final |= ch_accept(p, "FINAL");
	p->has_final |= item->is_final;
}

static const char *
parse_strictness(ChParser *p, const char *earlier)
{
	static const char *const words[] = {"ALL", "ANY", "SEMI", "ASOF", NULL};

	ch_check_refusals_within(p, "", refused_strictness, " JOIN");
	for (const char *const *word = words; *word; word++)
	{
		if (ch_accept(p, *word))
			return *word;
	}
	return earlier;
}

/* An inner ANY JOIN also drops rows of the left side, and so is not among these. */
static void
set_strictness(ChFromItem *item, const char *word)
{
	item->is_asof = strcmp(word, "ASOF") == 0;
	item->takes_one = strcmp(word, "ALL") != 0;
	if (item->takes_one && item->join != CH_JOIN_LEFT &&
		!(item->is_asof && item->join == CH_JOIN_INNER))
		ch_refuse(item->spot, psprintf("%s JOIN that is not LEFT", word),
				  "Use LEFT SEMI JOIN, or LIMIT 1 BY in a subquery.");
	if (strcmp(word, "SEMI") == 0)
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
parse_where(ChParser *p, ChSelect *select)
{
	ChNode *first = ch_accept(p, "PREWHERE") ? ch_parse_aliased(p, false) : NULL;
	ChNode *second = ch_accept(p, "WHERE") ? ch_parse_aliased(p, false) : NULL;

	if (first && second)
		select->where = ch_make_call("and", list_make2(first, second), first->spot);
	else
		select->where = first ? first : second;
}

static void
parse_group_by(ChParser *p, ChSelect *select)
{
	static const ChRefusal groupings[] = {
		{"ROLLUP (", GROUPING_HINT},
		{"CUBE (", GROUPING_HINT},
		{"GROUPING SETS", GROUPING_HINT},
		{NULL},
	};

	ch_check_refusals(p, groupings);
	select->group_by_all = ch_accept(p, "ALL");
	if (!select->group_by_all)
		select->group_by = parse_keys(p);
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
	ChLimit limit = {ch_accept(p, "LIMIT") ? ch_parse_expr(p) : NULL};

	if (limit.count && ch_accept(p, ","))
		return (ChLimit){ch_parse_expr(p), limit.count};
	if (ch_accept(p, "OFFSET"))
		limit.offset = ch_parse_expr(p);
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
	if (ch_at(p, "DISTINCT ON"))
		ch_refuse(ch_here(p), "DISTINCT ON", "PostgreSQL has its own DISTINCT ON.");
	select->is_distinct = ch_accept(p, "DISTINCT");
	select->items = parse_expressions(p, true);
	for (int i = 0; i < list_length(select->items); i++)
		p->has_star |= ((ChNode *) list_nth(select->items, i))->kind == NODE_STAR;
	if (ch_accept(p, "FROM"))
		select->from = parse_from(p);
	parse_where(p, select);
	if (ch_accept(p, "GROUP BY"))
		parse_group_by(p, select);
	if (ch_accept(p, "HAVING"))
		select->having = ch_parse_aliased(p, false);
	if (ch_accept(p, "WINDOW"))
		parse_windows(p, select);
	if (ch_accept(p, "ORDER BY"))
		select->order_by = parse_order_by(p);
	parse_limits(p, select);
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

ChQuery *
ch_parse_query(ChParser *p)
{
	ChQuery *query = palloc0(sizeof(ChQuery));

	ch_descend(p);
	query->spot = ch_here(p);
	query->selects = list_make1(parse_select(p));
	while (ch_accept(p, "UNION"))
	{
		bool is_distinct = ch_accept(p, "DISTINCT");

		if (!is_distinct && !ch_accept(p, "ALL"))
			ch_unexpected(p, "ALL or DISTINCT");
		if (query->is_distinct && !is_distinct)
			ch_refuse(ch_here(p), "UNION ALL after UNION DISTINCT",
					  "Put the queries before it in parentheses.");
		query->is_distinct = is_distinct;
		query->selects = lappend(query->selects, parse_select(p));
	}
	query->spot = ch_since(p, query->spot);
	p->depth--;
	return query;
}
