/*
 * select.c
 *    Translates SELECT.
 *
 * Clauses hold whole expressions, never aliases or positions, so the select
 * list can be converted afterwards without changing what they mean.
 */
#include "postgres.h"

#include "miscadmin.h"
#include "utils/builtins.h"

#include "base/foreach.h"
#include "dialect/function/fn_aggregate.h"
#include "dialect/query/query_settings.h"
#include "dialect/query/select.h"

/* A SELECT being translated. */
typedef struct Builder
{
	ChScope *scope;
	const ChSelect *select;
	const char *separator; /* between clauses */
	ChRows *rows;
	List *nodes; /* the expression of each result column; NULL for those of a star */
	List *keys;	 /* of GROUP BY */
} Builder;

static void
add_column(Builder *b, const char *name, ChValue *value, ChNode *node)
{
	if (list_length(b->nodes) == CH_MAX_COLUMNS)
		ch_error(b->select->spot, ERRCODE_TOO_MANY_COLUMNS, "result has more than %d columns",
				 CH_MAX_COLUMNS);
	if (value->type->kind == CH_INTERVAL)
		ch_refuse(node ? node->spot : b->select->spot, "an interval as a column",
				  "Select the number of its units.");
	if (value->type->kind != CH_INT && value->oid != UNKNOWNOID)
		value = ch_exact(value);
	ch_spend(b->scope->script, b->select->spot, strlen(name) + list_length(b->nodes) / 16);
	ch_rows_add(b->rows, name, value)->spot = node ? node->spot : b->select->spot;
	b->nodes = lappend(b->nodes, node);
}

bool
ch_star_gives(const ChNode *star, ChField *field)
{
	return !field->is_hidden && !ch_has_name(star->parameters, field->name) &&
		   (star->qualifier ? ch_find_field(list_make1(field), star->qualifier, field->name) != NULL
							: !field->is_joined);
}

static void
expand_star(Builder *b, const ChNode *star)
{
	int count = list_length(b->nodes);

	foreach_ptr (ChField, field, b->scope->fields)
	{
		ChValue *value = ch_as_key(b->scope, field->value);

		if (!ch_star_gives(star, field))
			continue;
		foreach_ptr (ChNode, change, list_concat_copy(star->parameters, star->args))
		{
			if (!change->alias && change->kind != NODE_NAME)
				ch_refuse(change->spot, "such a change of a star",
						  "Write EXCEPT (column), or REPLACE (value AS column).");
			if (change->alias && strcmp(change->alias, field->name) == 0)
				value = ch_expression(b->scope, change);
		}
		add_column(b, ch_field_name(b->scope, field), value, NULL);
	}
	if (list_length(b->nodes) == count)
		ch_error(star->spot, ERRCODE_UNDEFINED_COLUMN, "\"%s\" stands for no columns",
				 ch_spot_text(star->spot));
}

static void
translate_items(Builder *b)
{
	b->rows->fields = b->nodes = NIL;
	foreach_ptr (ChNode, node, b->select->items)
	{
		ChValue *value = node->kind == NODE_STAR ? NULL : ch_expression(b->scope, node);

		if (value)
			add_column(b, ch_expression_name(b->scope, node), value, node);
		else
			expand_star(b, node);
	}
}

/* In GROUP BY and ORDER BY, an integer is the position of a column. */
static ChValue *
translate_key(Builder *b, ChNode *node)
{
	int position;

	if (node->kind != NODE_INTEGER || node->alias)
		return ch_expression(b->scope, node);
	position =
		ch_constant_integer(b->scope, ch_literal(&ch_int64, node->text), 1, list_length(b->nodes));
	return ((ChField *) list_nth(b->rows->fields, position - 1))->value;
}

static void
add_key(Builder *b, ChValue *key)
{
	/* PostgreSQL refuses a bare constant, or takes it for a position. */
	if (key->literal || ch_is_null(key))
		key = ch_make(key->type, LEVEL_ATOM, "%a::%t", ch_number(key),
					  key->type->kind == CH_BOOL ? &ch_uint8 : key->type);
	b->keys = lappend(b->keys, key);
}

/* GROUP BY ALL takes the largest parts of an item that hold no aggregate. */
static void
add_keys_within(Builder *b, ChNode *node, ChValue *value)
{
	ChNode *outer_alias = b->scope->expanding;
	ChNode *expanded;

	if (!value->has_aggregate && !value->has_window)
	{
		if (value->reads_row)
			add_key(b, value);
		return;
	}
	if (!node || node->window || (node->kind == NODE_CALL && ch_is_aggregate(node->text)))
		return;
	b->scope->expanding = node->alias ? node : outer_alias;
	expanded = ch_expand(b->scope->script, node);
	foreach_ptr (ChNode, arg, expanded == node ? node->args : list_make1(expanded))
		if (arg->kind == NODE_CALL || arg->kind == NODE_NAME || arg->kind == NODE_TUPLE)
			add_keys_within(b, arg, ch_expression(b->scope, arg));
	b->scope->expanding = outer_alias;
}

static void
forbid_aggregates(const ChValue *value, const ChNode *node, const char *clause)
{
	if (value->has_aggregate || value->has_window)
		ch_report(node->spot, ERRCODE_GROUPING_ERROR,
				  "An alias hides a column of the same name; write the column as table.column.",
				  "aggregate and window functions are not allowed in %s", clause);
}

static void
translate_grouping(Builder *b)
{
	ListCell *cell;
	ListCell *node;

	b->scope->is_grouped = b->select->group_by || b->select->group_by_all;
	translate_items(b);
	foreach_ptr (ChNode, expr, b->select->group_by)
	{
		ChValue *key = translate_key(b, expr);

		forbid_aggregates(key, expr, "GROUP BY");
		add_key(b, key);
	}
	forboth (cell, b->rows->fields, node, b->select->group_by_all ? b->nodes : NIL)
		add_keys_within(b, lfirst(node), ((ChField *) lfirst(cell))->value);

	/* Then an aggregate can meet no rows after all. */
	if (b->scope->is_grouped && (!b->keys || b->select->subtotals || b->scope->gives_totals))
	{
		b->scope->is_grouped = false;
		b->scope->optional_keys = b->keys;
		translate_items(b);
	}
}

static char *
group_clause(const Builder *b)
{
	List *keys = b->keys;
	List *sets = NIL;
	bool has_aggregate = false;

	foreach_ptr (ChField, field, b->rows->fields)
		has_aggregate |= field->value->has_aggregate;
	/* The text may have lost its aggregates, as that of toTypeName(count()) has. */
	if (!keys && !b->select->subtotals && b->scope->has_aggregates && !has_aggregate)
		return psprintf("%sGROUP BY ()", b->separator);
	if (!b->select->subtotals)
		return keys ? psprintf("%sGROUP BY %s", b->separator, ch_sql("%L", keys)) : "";
	foreach_int (size, b->select->set_sizes)
	{
		sets = lappend(sets, psprintf("(%s)", ch_sql("%L", list_truncate(list_copy(keys), size))));
		keys = list_copy_tail(keys, size);
	}
	return psprintf("%sGROUP BY %s (%s)", b->separator, b->select->subtotals,
					sets ? sql_join(sets, ", ") : ch_sql("%L", keys));
}

/* NULL sorts last in both directions, and NaN just before it. */
ChValue *
ch_sort_key(ChScope *scope, ChValue *value, const ChSortKey *key)
{
	const char *nulls = key->nulls_first ? " NULLS FIRST" : "";

	value = ch_sortable(scope, value->literal ? ch_exact(value) : value);
	if (value->type->kind == CH_FLOAT && key->descending != key->nulls_first)
		return ch_make(&ch_uint8, LEVEL_ATOM, "-%a%s%s", value, key->descending ? "" : " DESC",
					   nulls);
	if (key->descending && value->type->is_nullable && !key->nulls_first)
		nulls = " NULLS LAST";
	return ch_make(&ch_uint8, LEVEL_ATOM, "%v%s%s", value, key->descending ? " DESC" : "", nulls);
}

/* After DISTINCT, a key is a column of the result. */
static ChValue *
as_result_column(Builder *b, ChValue *key, const ChNode *node)
{
	foreach_ptr (ChField, field, b->rows->fields)
		if (strcmp(field->value->sql, key->sql) == 0 ||
			strcmp(field->value->sql, ch_exact(key)->sql) == 0)
			return ch_column_of(field->value, "q", field->label, false);
	ch_refuse(node->spot, "ordering SELECT DISTINCT by something that it does not select",
			  "Select it too, or use GROUP BY.");
}

/* ORDER BY ALL stands for each position in turn. */
static List *
sort_keys(const Builder *b)
{
	ChSortKey *all = list_length(b->select->order_by) == 1 ? linitial(b->select->order_by) : NULL;
	List *keys = NIL;

	if (!all || all->expr->kind != NODE_NAME ||
		pg_strcasecmp(ch_spot_text(all->expr->spot), "ALL") != 0)
		return b->select->order_by;
	for (int i = 1; i <= list_length(b->nodes); i++)
	{
		ChSortKey *key = ch_copy(all);

		key->expr = ch_make_node(NODE_INTEGER, psprintf("%d", i), NIL, all->expr->spot);
		keys = lappend(keys, key);
	}
	return keys;
}

static char *
translate_order(Builder *b)
{
	List *order_by = sort_keys(b);
	List *keys = NIL;

	foreach_ptr (ChSortKey, key, order_by)
	{
		ChValue *value = translate_key(b, key->expr);

		if (!value->reads_row)
			continue;
		if (b->select->is_distinct)
			value = as_result_column(b, value, key->expr);

		/* Here PostgreSQL would take a bare name for that of a result column. */
		if (value->qualified)
		{
			value = ch_typed(value, value->type);
			value->sql = value->qualified;
		}
		keys = lappend(keys, (char *) ch_sort_key(b->scope, value, key)->sql);
	}
	return keys ? psprintf("%sORDER BY %s", b->separator, sql_join(keys, ", ")) : "";
}

static const char *
translate_count(Builder *b, const char *keyword, ChNode *node)
{
	ChValue *count = ch_expression(b->scope, node);

	if (count->type->kind != CH_INT || count->reads_row)
		ch_error(node->spot, ERRCODE_DATATYPE_MISMATCH, "%s must be a constant integer", keyword);
	return ch_number(count)->sql;
}

static char *
translate_limits(Builder *b)
{
	const ChLimit *limit = &b->select->limit;
	const char *count = limit->count ? translate_count(b, "LIMIT", limit->count) : NULL;

	return psprintf(
		"%s%s",
		count ? psprintf(b->select->with_ties ? "%sFETCH FIRST (%s) ROWS WITH TIES" : "%sLIMIT %s",
						 b->separator, count)
			  : "",
		limit->offset
			? psprintf("%sOFFSET %s", b->separator, translate_count(b, "OFFSET", limit->offset))
			: "");
}

/* LIMIT BY as a condition on window functions; NULL if there is no such clause. */
static char *
translate_limit_by(Builder *b, const char *order)
{
	const ChLimit *limit = &b->select->limit_each;
	List *keys = NIL;

	if (!b->select->limit_by)
		return NULL;
	foreach_ptr (ChNode, node, b->select->limit_by)
		keys = lappend(keys, ch_exact(translate_key(b, node)));
	return psprintf("row_number() OVER (PARTITION BY %s%s) - (%s) BETWEEN 1 AND (%s)",
					ch_sql("%L", keys), order,
					limit->offset ? translate_count(b, "OFFSET", limit->offset) : "0",
					translate_count(b, "LIMIT", limit->count));
}

/* Numbers the rows in a subquery, since the keys of ORDER BY need not be columns of the result. */
static void
keep_where(ChRows *rows, const char *condition, const char *order, const char *limits)
{
	ch_rows_wrap(
		rows,
		psprintf("SELECT %s, %s AS _mv_kept%s%s", ch_select_list(rows), condition,
				 *order ? psprintf(", row_number() OVER (%s) AS _mv_place", order + 1) : "",
				 rows->rest),
		psprintf(" WHERE q._mv_kept%s%s", *order ? " ORDER BY q._mv_place" : "", limits));
}

static ChValue *
translate_condition(ChScope *scope, ChNode *node)
{
	if (!node)
		return NULL;
	scope->spot = node->spot;
	return ch_condition(scope, ch_expression(scope, node));
}

static char *
clause(const Builder *b, const char *keyword, const ChValue *value)
{
	return value ? psprintf("%s%s %s", b->separator, keyword, value->sql) : "";
}

/* Defines them in `scope`, and returns their text. */
static char *
translate_ctes(ChScope *scope, const ChSelect *select, const char *separator)
{
	List *texts = NIL;

	foreach_ptr (ChCte, cte, select->ctes)
	{
		ChNamedRows *named = ch_copy(&(ChNamedRows){cte->name, ch_query(scope, cte->query)});

		scope->ctes = lappend(scope->ctes, named);
		texts = lappend(
			texts, psprintf("%s AS (%s)", quote_identifier(cte->name), ch_rows_sql(named->rows)));
	}
	return texts ? psprintf("WITH %s%s", sql_join(texts, psprintf(",%s", separator)), separator)
				 : "";
}

static void
check_aliases(const ChSelect *select)
{
	ListCell *later;

	foreach_ptr (ChNode, alias, select->aliases)
	{
		CHECK_FOR_INTERRUPTS();
		for_each_from (later, select->aliases, foreach_current_index(alias) + 1)
		{
			ChNode *a = alias;
			ChNode *b = lfirst(later);

			if (strcmp(a->alias, b->alias) == 0 &&
				!(b->kind == NODE_NAME && strcmp(b->text, b->alias) == 0) &&
				!ch_spots_read_alike(a->spot, b->spot))
				ch_error(b->spot, ERRCODE_DUPLICATE_ALIAS, "alias \"%s\" has two meanings",
						 b->alias);
		}
	}
}

/* Without ORDER BY, DISTINCT is as in PostgreSQL; with it, the keys may need expressions. */
static void
make_distinct(ChRows *rows, const char *order, const char *limits)
{
	const char *sql = psprintf("SELECT DISTINCT %s%s", ch_select_list(rows), rows->rest);

	if (*order)
		ch_rows_wrap(rows, sql, psprintf("%s%s", order, limits));
	else
		ch_rows_seal(rows, psprintf("%s%s", sql, limits));
}

/* False unless ORDER BY has WITH FILL. */
static bool
fill(Builder *b, const char *limits)
{
	List *values = NIL;
	bool is_filled = false;
	char *order;

	foreach_ptr (ChSortKey, key, b->select->order_by)
		is_filled |= key->is_filled;
	if (!is_filled)
		return false;
	foreach_ptr (ChSortKey, key, sort_keys(b))
		values = lappend(values, translate_key(b, key->expr));
	order = ch_fill_rows(b->scope, b->rows, sort_keys(b), values);
	b->rows->rest = psprintf("%s%s%s", b->rows->rest, order, limits);
	return true;
}

/* All the clauses that follow HAVING. */
static void
order_and_limit(Builder *b, const char *order, const char *kept)
{
	const ChSelect *select = b->select;
	char *limits = translate_limits(b);

	if (kept && (select->is_distinct || select->with_ties ||
				 (select->qualify && select->limit_by) || fill(b, limits)))
		ch_refuse(select->spot,
				  "LIMIT BY or QUALIFY with the other, DISTINCT, WITH FILL or WITH TIES",
				  "Put one of them in a subquery.");
	if (kept)
		keep_where(b->rows, kept, order, limits);
	else if (fill(b, limits))
		return;
	else if (select->is_distinct)
		make_distinct(b->rows, order, limits);
	else
		b->rows->rest = psprintf("%s%s%s", b->rows->rest, order, limits);
}

/* The totals are of the groups that pass HAVING. */
static char *
totals_clauses(Builder *b, const char *from, ChValue *where)
{
	ChValue *having;
	char *sql = psprintf("%s%s", from, clause(b, "WHERE", where));
	char *key = psprintf("matview_ch.tuple_of(%s)", b->keys ? ch_sql("%L", b->keys) : "0");

	b->scope->optional_keys = NIL;
	if ((having = translate_condition(b->scope, b->select->having)))
		sql = psprintf("%s WHERE %s%s%s IN (SELECT %s%s GROUP BY %s HAVING %s)", from,
					   where ? psprintf("(%s)", where->sql) : "", where ? " AND " : "", key, key,
					   sql, b->keys ? ch_sql("%L", b->keys) : "()", having->sql);
	return psprintf("%s GROUP BY ()", sql);
}

static ChScope *
enter_select(ChScope *parent, ChSelect *select)
{
	ChScope *scope = ch_scope_new(parent->script, select->spot);

	scope->parent = parent;
	scope->select = select;
	scope->settings = parent->settings;
	scope->keeps_zone = parent->keeps_zone;
	scope->view = parent->view;
	scope->gives_totals = parent->gives_totals && select->has_totals;
	ch_apply_settings(&scope->settings, select->settings);
	check_aliases(select);
	return scope;
}

static ChRows *
translate_select(ChScope *scope, const char *separator)
{
	const ChSelect *select = scope->select;
	Builder b = {scope, select, separator, palloc0(sizeof(ChRows))};
	char *items;
	char *order;
	const char *kept;
	ChNode *filter;
	ChValue *where;
	ChValue *having;

	if (select->nested)
		return ch_query(scope, select->nested);

	scope->prewhere = select->prewhere;
	items = ch_from_items(scope, separator);
	filter = scope->prewhere ? scope->prewhere : select->where;
	if (scope->prewhere && select->where)
		filter = ch_make_call("and", list_make2(filter, select->where), filter->spot);
	scope->is_filtering = true;
	if ((where = translate_condition(scope, filter)))
		forbid_aggregates(where, filter, "WHERE");
	scope->is_filtering = false;
	translate_grouping(&b);
	b.rows->with = "";
	if (scope->gives_totals)
	{
		b.rows->rest = totals_clauses(&b, ch_from_clause(scope, items, separator), where);
		return b.rows;
	}

	having = translate_condition(scope, select->having);
	order = translate_order(&b);
	kept = select->qualify ? translate_condition(scope, select->qualify)->sql
						   : translate_limit_by(&b, order);
	if (having && !b.keys && !scope->has_aggregates)
	{
		where = where ? ch_make(&ch_uint8, LEVEL_AND, "%l AND %r", where, having) : having;
		having = NULL;
	}
	/* ClickHouse joins such a subquery, and so gets no row where that finds none. */
	if (scope->is_correlated && scope->has_aggregates && !b.keys)
		having = ch_make(&ch_uint8, LEVEL_AND, "count(*) > 0 AND %r",
						 having ? having : ch_literal(&ch_bool, "true"));
	b.rows->rest =
		psprintf("%s%s%s%s", ch_from_clause(scope, items, separator), clause(&b, "WHERE", where),
				 group_clause(&b), clause(&b, "HAVING", having));
	order_and_limit(&b, order, kept);
	return b.rows;
}

static void
prepend_ctes(ChRows *rows, const char *with)
{
	if (*with == '\0')
		return;
	if (*rows->with != '\0')
		ch_rows_seal(rows, ch_rows_sql(rows));
	if (rows->sealed && strncmp(rows->sealed, "WITH", 4) != 0)
		ch_rows_seal(rows, psprintf("%s%s", with, rows->sealed));
	else
	{
		rows->sealed = NULL;
		rows->with = with;
	}
}

static ChRows *
unite(ChScope *scope, const ChQuery *query, List *branches, const char *separator)
{
	ChRows *first = linitial(branches);
	List *texts = NIL;

	foreach_ptr (ChRows, branch, branches)
		if (list_length(branch->fields) != list_length(first->fields))
			ch_error(query->spot, ERRCODE_SYNTAX_ERROR,
					 "each query of a UNION must have the same number of columns");
	for (int i = 0; i < list_length(first->fields); i++)
	{
		List *values = NIL;
		const ChType *type;

		foreach_ptr (ChRows, branch, branches)
			values = lappend(values, ((ChField *) list_nth(branch->fields, i))->value);
		type = ch_common_type(scope, values);
		foreach_ptr (ChRows, branch, branches)
		{
			ChField *field = list_nth(branch->fields, i);

			ch_rows_replace(branch, field,
							ch_typed(ch_exact(ch_convert(scope, field->value, type)), type));
		}
	}
	foreach_ptr (ChRows, branch, branches)
	{
		const ChSelect *select = list_nth(query->selects, foreach_current_index(branch));

		if (select->operation)
			texts = lappend(texts, (char *) select->operation);
		texts = lappend(texts, psprintf("(%s)", ch_rows_sql(branch)));
	}
	ch_rows_seal(first, sql_join(texts, separator));
	return first;
}

/* The WITH of the first SELECT, and the SETTINGS of the last, serve all of a UNION. */
ChRows *
ch_query(ChScope *parent, const ChQuery *query)
{
	const char *separator = parent->select ? " " : "\n";
	ChScope *outer;
	List *branches = NIL;
	const char *with;
	ChRows *rows;

	check_stack_depth();
	outer = enter_select(parent, linitial(query->selects));
	ch_apply_settings(&outer->settings, ((ChSelect *) llast(query->selects))->settings);
	with = translate_ctes(outer, outer->select, separator);
	foreach_ptr (ChSelect, select, query->selects)
	{
		ChScope *scope = enter_select(outer, select);
		const char *own =
			foreach_current_index(select) ? translate_ctes(scope, scope->select, " ") : "";

		rows = translate_select(scope, separator);
		prepend_ctes(rows, own);
		branches = lappend(branches, rows);
	}
	rows =
		list_length(branches) == 1 ? linitial(branches) : unite(outer, query, branches, separator);
	prepend_ctes(rows, with);
	ch_spend(parent->script, query->spot, strlen(rows->rest) + strlen(rows->with));
	return rows;
}

/* Several columns become one, which is a tuple. */
ChRows *
ch_subquery(ChScope *parent, const ChNode *node)
{
	ChRows *rows;
	List *columns = NIL;

	if (parent->is_definition)
		ch_refuse(node->spot, "a subquery in a table's definition or in a lambda", NULL);
	rows = ch_query(parent, node->query);
	if (list_length(rows->fields) == 1)
		return rows;

	ch_rows_wrap(rows, ch_rows_sql(rows), "");
	foreach_ptr (ChField, field, rows->fields)
		columns = lappend(columns, field->value);
	rows->fields = NIL;
	ch_rows_add(rows, "tuple", ch_make_tuple(columns, NULL));
	return rows;
}
