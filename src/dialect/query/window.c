/*
 * window.c
 *    OVER clauses, and the window functions that are not aggregates.
 */
#include "postgres.h"

#include <math.h>

#include "utils/float.h"

#include "dialect/query/select.h"

/* With the clauses of the named windows that it extends. */
static ChWindow
resolve_window(ChScope *scope, const ChWindow *window)
{
	ChWindow whole = *window;

	if (!scope->select)
		ch_error(scope->spot, ERRCODE_WINDOWING_ERROR, "window functions are not allowed here");

	/* A window can extend only an earlier one. */
	for (int i = list_length(scope->select->windows) - 1; i >= 0 && whole.base; i--)
	{
		ChWindow *base = list_nth(scope->select->windows, i);

		if (strcmp(base->name, whole.base) != 0)
			continue;
		whole.base = base->base;
		whole.partition_by = whole.partition_by ? whole.partition_by : base->partition_by;
		whole.order_by = whole.order_by ? whole.order_by : base->order_by;
		whole.frame = whole.frame ? whole.frame : base->frame;
	}
	if (whole.base)
		ch_error(window->spot, ERRCODE_UNDEFINED_OBJECT, "window \"%s\" does not exist",
				 whole.base);
	return whole;
}

ChValue *
ch_over_clause(ChScope *scope, const ChWindow *window, bool *may_be_empty)
{
	ChWindow whole = resolve_window(scope, window);
	List *keys = NIL;
	List *order = NIL;
	List *clauses = NIL;
	ChValue *over;

	foreach_ptr (ChNode, node, whole.partition_by)
		keys = lappend(keys, ch_exact(ch_expression(scope, node)));
	foreach_ptr (ChSortKey, key, whole.order_by)
	{
		ChValue *value = ch_expression(scope, key->expr);

		/* The distance in RANGE 7 PRECEDING is in days or seconds. */
		if (ch_is_time(value->type) && whole.frame && strstr(whole.frame, "RANGE"))
			value = ch_time_number(scope, value, true);
		order = lappend(order, ch_sort_key(scope, value, key));
	}
	if (keys)
		clauses = lappend(clauses, ch_make(&ch_uint8, LEVEL_ATOM, "PARTITION BY %L", keys));
	if (order)
		clauses = lappend(clauses, ch_make(&ch_uint8, LEVEL_ATOM, "ORDER BY %L", order));
	if (whole.frame)
		clauses = lappend(clauses, ch_make(&ch_uint8, LEVEL_ATOM, "%s", whole.frame));

	over =
		ch_make(&ch_uint8, LEVEL_ATOM, " OVER (%v)", ch_chain(&ch_uint8, LEVEL_OR, " ", clauses));
	over->type = &ch_uint8;
	over->has_window = over->reads_row = true;
	*may_be_empty = whole.frame && !strstr(whole.frame, "CURRENT");
	return over;
}

/* How many rows after the current one a bound of ROWS lies. */
static double
bound_distance(const char *bound)
{
	double distance = *bound == 'U' ? get_float8_infinity() : strtod(bound, NULL);

	return strncmp(strchr(bound, ' '), " PRECEDING", strlen(" PRECEDING")) == 0 ? -distance
																				: distance;
}

/*
 * PostgreSQL's lag and lead ignore the frame.  This is when it holds the row so far after
 * the current one.
 */
static ChValue *
is_in_frame(const ChNode *node, const char *frame, int distance, ChValue *over)
{
	const char *bounds = strchr(frame, ' ') + 1;
	const char *second = strstr(bounds, " AND ");
	double first = bound_distance(second ? bounds + strlen("BETWEEN ") : bounds);
	double last = second ? bound_distance(second + strlen(" AND ")) : 0;
	bool is_inside = first <= distance && distance <= last;

	if (frame[1] == 'O' || (isinf(first) && isinf(last)) ||
		(distance <= 0 && isinf(first) && last >= 0))
		return ch_literal(&ch_bool, is_inside ? "true" : "false");
	if (!isinf(first))
		ch_refuse(node->spot, psprintf("%s with a RANGE that does not start UNBOUNDED", node->text),
				  "Use ROWS.");
	return ch_make(&ch_bool, LEVEL_COMPARISON, "row_number()%v + %d <= count(*)%v", over, distance,
				   over);
}

static ChValue *
neighbour(ChScope *scope, ChNode *node, bool is_backward, ChValue *over)
{
	ChValue *value = ch_exact(ch_expression(scope, ch_arg(node, 0)));
	const ChType *type = ch_undecorated(value->type);
	int nargs = list_length(node->args);
	ChValue *distance = nargs > 1 ? ch_expression(scope, ch_arg(node, 1)) : ch_integer(1);
	ChValue *fallback = nargs > 2 ? ch_expression(scope, ch_arg(node, 2)) : ch_zero(type);
	ChWindow whole = resolve_window(scope, node->window);
	int rows = ch_constant_integer(scope, distance, 0, PG_INT32_MAX);
	ChValue *reaches;

	fallback = ch_exact(ch_convert(scope, fallback, type));
	value = ch_make(type, LEVEL_ATOM, "%s(%v, %d, %v)%v", is_backward ? "lag" : "lead", value, rows,
					fallback, over);
	if (!strstr(node->text, "InFrame"))
		return value;
	reaches = is_in_frame(node, whole.frame ? whole.frame : "RANGE UNBOUNDED PRECEDING",
						  is_backward ? -rows : rows, over);
	if (reaches->literal && *reaches->literal == 't')
		return value;
	return ch_make(type, LEVEL_ATOM, "CASE WHEN %v THEN %v ELSE %v END", reaches, value, fallback);
}

ChValue *
ch_call_window_function(ChScope *scope, ChNode *node)
{
	static const char *const ranks[] = {"row_number", "rank", "dense_rank", "percent_rank",
										"cume_dist"};
	static const char *const neighbours[] = {"lag", "lead", "lagInFrame", "leadInFrame"};
	int nargs = list_length(node->args);
	bool may_be_empty;
	ChValue *over = ch_over_clause(scope, node->window, &may_be_empty);

	for (int i = 0; i < lengthof(ranks) && nargs == 0; i++)
	{
		if (pg_strcasecmp(node->text, ranks[i]) == 0)
			return ch_make(i < 3 ? &ch_uint64 : &ch_float64, LEVEL_ATOM, "%s()%v", ranks[i], over);
	}
	for (int i = 0; i < lengthof(neighbours) && nargs >= 1 && nargs <= 3; i++)
	{
		if (pg_strcasecmp(node->text, neighbours[i]) == 0)
			return neighbour(scope, node, i % 2 == 0, over);
	}
	if (pg_strcasecmp(node->text, "nth_value") == 0 && nargs == 2)
	{
		ChValue *value = ch_exact(ch_expression(scope, ch_arg(node, 0)));

		return ch_or_zero(ch_make(
			value->type, LEVEL_ATOM, "nth_value(%v, %d)%v", value,
			ch_constant_integer(scope, ch_expression(scope, ch_arg(node, 1)), 1, PG_INT32_MAX),
			over));
	}
	if (pg_strcasecmp(node->text, "ntile") == 0 && nargs == 1)
		return ch_held_as(ch_make(&ch_uint64, LEVEL_ATOM, "ntile(%d)%v",
								  ch_constant_integer(scope, ch_expression(scope, ch_arg(node, 0)),
													  1, PG_INT32_MAX),
								  over),
						  INT4OID);
	ch_refuse(node->spot, psprintf("window function \"%s\" with %d arguments", node->text, nargs),
			  NULL);
}
