/*
 * with_fill.c
 *    ORDER BY ... WITH FILL.
 *
 * For each value of the earlier keys, a recursive query steps through the filled
 * one.  Each step that the result lacks adds a row of zeros to it.
 */
#include "postgres.h"

#include "dialect/query/select.h"

#define KEY_NAME "_mv_key%d"

static ChValue *
named(const ChType *type, const char *name)
{
	return ch_column_of(&(ChValue){.type = type, .oid = ch_type_oid(type)}, "q", name, true);
}

/* FROM or TO; without the clause, the least or greatest of the given values. */
static ChValue *
bound(ChScope *scope, ChNode *node, ChValue *key, const char *extreme)
{
	ChValue *value = node ? ch_expression(scope, node) : NULL;

	if (!value)
		return ch_make(key->type, LEVEL_ATOM, "%s%s(%v)", ch_is_nanotime(key) ? "matview_ch." : "",
					   extreme, key);
	if (value->reads_row)
		ch_error(node->spot, ERRCODE_SYNTAX_ERROR, "bounds of WITH FILL must be constants");
	return ch_exact(ch_convert(scope, value, key->type));
}

static ChValue *
next_value(ChScope *scope, const ChSortKey *fill, ChValue *key)
{
	ChValue *step =
		fill->step ? ch_expression(scope, fill->step) : ch_integer(fill->descending ? -1 : 1);
	double size = step->literal ? strtod(step->literal, NULL) : 0;

	if (!(fill->descending ? size < 0 : size > 0) ||
		(step->type->kind == CH_INTERVAL
			 ? !ch_is_time(key->type)
			 : !ch_is_number(step->type) ||
				   (!ch_is_integer(step->type) && key->type->kind != CH_FLOAT &&
					key->type->kind != CH_DECIMAL)))
		ch_error(fill->expr->spot, ERRCODE_INVALID_PARAMETER_VALUE,
				 "STEP must be a literal that suits the key's type and direction");
	if (ch_is_time(key->type))
		return ch_exact(ch_convert(scope, ch_add_to_time(scope, key, "+", step), key->type));
	return ch_make(key->type, LEVEL_ATOM, "(%l + %r)::%t", key, step, key->type);
}

/*
 * The keys of the rows to add, up to the filled one.  `before` lists the others, each with
 * a comma.
 */
static const char *
missing_keys_sql(ChScope *scope, const ChSortKey *fill, ChValue *key, const char *before)
{
	const char *op = fill->descending ? ">" : "<";
	ChValue *next = next_value(scope, fill, key);
	ChValue *stop = named(key->type, "_mv_stop");

	/* A step may be too small to change a float. */
	return ch_sql(
		"WITH RECURSIVE _mv_steps AS (SELECT %s%v AS %v, %v AS _mv_stop FROM _mv_given GROUP BY %s()"
		" UNION ALL SELECT %s%v, _mv_stop FROM _mv_steps WHERE %a AND %a)"
		" SELECT %s%v FROM _mv_steps WHERE %v EXCEPT SELECT %s%v FROM _mv_given",
		before, bound(scope, fill->from, key, fill->descending ? "max" : "min"), key,
		bound(scope, fill->to, key, fill->descending ? "min" : "max"), before, before, next,
		ch_compare(scope, next, op, stop), ch_compare(scope, key, op, next), before, key,
		ch_compare(scope, key, op, stop), before, key);
}

/* The key that a column of the result shows, from 0; -1 if none. */
static int
shown_key(const ChField *field, List *values)
{
	for (int i = 0; i < list_length(values); i++)
	{
		if (strcmp(ch_exact(field->value)->sql, ch_exact(list_nth(values, i))->sql) == 0)
			return i;
	}
	return -1;
}

static ChValue *
interpolated_constant(ChScope *scope, const char *column)
{
	foreach_ptr (const ChNode, name, scope->select->interpolate->args)
		if (name->parameters && ch_is_name_in(name, column))
			return ch_expression(scope, linitial(name->parameters));
	return NULL;
}

/* INTERPOLATE: a given row and the added ones after it make a run, which has its values. */
static void
repeat_values(ChScope *scope, ChRows *rows, List *fields, const char *order)
{
	ch_rows_wrap(
		rows,
		psprintf(
			"SELECT *, count(*) FILTER (WHERE NOT _mv_added) OVER (%s ROWS UNBOUNDED PRECEDING) AS _mv_run%s",
			order, rows->rest),
		"");
	foreach_ptr (ChField, field, fields)
	{
		ChValue *constant = interpolated_constant(scope, field->name);

		field->value = ch_held_as(
			constant
				? ch_make(field->value->type, LEVEL_ATOM, "CASE WHEN _mv_added THEN %v ELSE %v END",
						  ch_exact(ch_convert(scope, constant, field->value->type)), field->value)
				: ch_make(field->value->type, LEVEL_ATOM,
						  "first_value(%v) OVER (PARTITION BY _mv_run ORDER BY _mv_added)",
						  field->value),
			field->value->oid);
		field->value->has_window = true;
	}
}

/* Its position. */
static int
filled_key(List *keys, List *values)
{
	int filled = -1;

	for (int i = 0; i < list_length(keys); i++)
	{
		const ChSortKey *key = list_nth(keys, i);
		const ChType *type = ((ChValue *) list_nth(values, i))->type;

		if (key->is_filled && (filled >= 0 || !(ch_is_number(type) || ch_is_time(type))))
			ch_refuse(key->expr->spot,
					  filled >= 0 ? "a second WITH FILL"
								  : psprintf("WITH FILL of %s", ch_type_text(type)),
					  NULL);
		filled = key->is_filled ? i : filled;
	}
	return filled;
}

char *
ch_fill_rows(ChScope *scope, ChRows *rows, List *keys, List *values)
{
	const ChNode *interpolate = scope->select->interpolate;
	int filled = filled_key(keys, values);
	ChRows given = {list_copy(rows->fields)};
	List *columns = NIL; /* the keys, as the rows have them */
	List *added = NIL;
	List *repeated = NIL;
	List *sorting = NIL;
	char *before = "";
	char *order;

	foreach_ptr (ChValue, part, values)
	{
		int i = foreach_current_index(part);
		ChValue *value = ch_number(part);

		/* The step after the last must not overflow. */
		if (i == filled && value->type->kind == CH_INT && !value->type->is_wide)
			value = ch_convert(scope, value, &ch_int64);
		ch_rows_add(&given, psprintf(KEY_NAME, i), ch_exact(i == filled ? value : part));
		columns =
			lappend(columns, named((i == filled ? value : part)->type, psprintf(KEY_NAME, i)));
		sorting = lappend(sorting, ch_sort_key(scope, llast(columns), list_nth(keys, i)));
		before = i < filled ? psprintf("%s" KEY_NAME ", ", before, i) : before;
	}
	foreach_ptr (ChField, field, given.fields)
	{
		int i = foreach_current_index(field) - list_length(rows->fields);
		int key = i < 0 ? shown_key(field, values) : i;

		added = lappend(
			added, ch_exact(key < 0 || key > filled
								? ch_zero(field->value->type)
								: ch_convert(scope, list_nth(columns, key), field->value->type)));
		if (interpolate && key < 0 &&
			(!interpolate->args || ch_has_name(interpolate->args, field->name)))
			repeated = lappend(repeated, field);
		field->value = ch_exact(field->value);
	}
	if (interpolate && list_length(repeated) < list_length(interpolate->args))
		ch_error(interpolate->spot, ERRCODE_UNDEFINED_COLUMN,
				 "INTERPOLATE takes columns of the result that are not in ORDER BY");

	ch_rows_wrap(
		rows,
		ch_sql(
			"WITH _mv_given AS (SELECT %s%s%s) SELECT *, false AS _mv_added FROM _mv_given UNION ALL SELECT %L, true FROM (%s) AS q",
			scope->select->is_distinct ? "DISTINCT " : "", ch_select_list(&given), rows->rest,
			added,
			missing_keys_sql(scope, list_nth(keys, filled), list_nth(columns, filled), before)),
		"");
	order = ch_sql(" ORDER BY %L", sorting);
	if (repeated)
		repeat_values(scope, rows, repeated, order);
	return order;
}
