/*
 * published.c
 *    From the columns that a live view shows to those that it stores.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "parser/parsetree.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "definition/expression.h"
#include "split/helper.h"
#include "split/published.h"

typedef struct Mapping
{
	const Definition *def;
	Query *published;
	const char *what;
} Mapping;

bool
published_final_step_is(const Definition *def, const char *step)
{
	const char *stored = definition_option(def, OPTION_FINAL_STEP);

	return stored != NULL && strcmp(stored, step) == 0;
}

/* The totals are leftmost, so they come first in the range table. */
static bool
needs_more_than_a_total(Node *node, void *context)
{
	if (node == NULL)
		return false;
	if (IsA(node, Var))
		return ((Var *) node)->varno != 1;
	if (IsA(node, Aggref) || IsA(node, WindowFunc) || IsA(node, GroupingFunc) || IsA(node, SubLink))
		return true;
	return expression_tree_walker(node, needs_more_than_a_total, context);
}

/* A sliced view stores its slices' key first, wherever the final step has it. */
Node *
published_by_name(const Definition *def, Query *published, Node *expr)
{
	expr = copyObject(expr);
	foreach_ptr (Var, column, definition_is_sliced(def) ? pull_vars_of_level(expr, 0) : NIL)
		column->varattnosyn = column->varattno =
			get_attnum(definition_part(def, PART_ROWS),
					   get_rte_attribute_name(linitial(published->rtable), column->varattno));
	return expr;
}

static Node *
map_column(Node *node, void *context)
{
	Mapping *mapping = context;
	TargetEntry *column;

	if (node != NULL && IsA(node, SubLink))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot use a subquery in the %s of a live view", mapping->what),
				errhint("Write its result in its place."));
	if (node == NULL || !IsA(node, Var))
		return expression_tree_mutator(node, map_column, context);

	column = get_tle_by_resno(mapping->published->targetList, ((Var *) node)->varattno);
	if (column == NULL || published_final_step_is(mapping->def, FINAL_STEP_NESTED) ||
		needs_more_than_a_total((Node *) column->expr, NULL) ||
		expression_returns_set((Node *) column->expr))
		ereport(ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
				errmsg("cannot use column \"%s\" in the %s of live view \"%s\"",
					   column ? column->resname : "*", mapping->what, mapping->def->name),
				errdetail("It is computed on reading, from several groups or from other tables."),
				errhint("Use the columns that come from the driving table alone, unaggregated."));
	return published_by_name(mapping->def, mapping->published, (Node *) column->expr);
}

Node *
published_to_stored(const Definition *def, Node *expr, const char *what)
{
	Mapping mapping = {def, expression_unfiltered_query(def), what};

	compat_flatten_group_exprs(mapping.published);
	(void) helper_unpin(mapping.published);
	return map_column(expr, &mapping);
}

bool
published_reads_only_keys(Node *stored, int nkeys)
{
	foreach_node (Var, var, pull_vars_of_level(stored, 0))
		if (var->varattno > nkeys)
			return false;
	return true;
}

Node *
published_to_keys(const Definition *def, Node *expr, int nkeys, const char *what)
{
	Node *stored = published_to_stored(def, expr, what);

	if (contain_volatile_functions(stored) || !published_reads_only_keys(stored, nkeys))
		ereport(ERROR, errcode(ERRCODE_INVALID_PARAMETER_VALUE),
				errmsg("%s must use only the view's unaggregated columns, and no volatile function",
					   what));
	return stored;
}
