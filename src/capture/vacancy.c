/*
 * vacancy.c
 *    Where the partitions were whose rows a view has kept.
 *
 * The definition has their constraints as one condition, in which $1, $2, ... stand for the
 * partition keys' columns, since those may be renamed.  Adjacent ranges are joined, so years of
 * retention leave it short.
 */
#include "postgres.h"

#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "base/subtransaction.h"
#include "capture/vacancy.h"
#include "definition/holder.h"
#include "split/template.h"

typedef struct Places
{
	const char *text;
	List *columns;
	List *places; /* each a list of conditions */
} Places;

static List *
columns_of(Node *bounds)
{
	return list_concat_unique(NIL, pull_var_clause(bounds, 0));
}

/*
 * A default partition's constraint changes with its siblings.  One that arrives may have any rows,
 * and one that has left is known by the NULLs that it took.  A call is a hash bound, with an OID.
 */
static List *
place_of(Node *bounds, bool has_left)
{
	List *place = NIL;

	foreach_ptr (Node, condition, make_ands_implicit((Expr *) bounds))
		if (is_notclause(condition) && has_left)
			place = lappend(place, template_expand("$1 IS NULL", columns_of(condition), NULL));
		else if (!is_notclause(condition) && !IsA(condition, FuncExpr))
			place = lappend(place, condition);
	return place;
}

static Node *
condition_of(List *places)
{
	List *alternatives = NIL;

	foreach_ptr (List, place, places)
		alternatives = lappend(alternatives, make_ands_explicit(place));
	return list_length(alternatives) == 1 ? linitial(alternatives) : make_orclause(alternatives);
}

static Node *
number_columns(Node *node, void *columns)
{
	foreach_node (Var, column, (List *) columns)
		if (equal(column, node))
		{
			Param *param = makeNode(Param);

			param->paramid = foreach_current_index(column) + 1;
			param->paramtype = column->vartype;
			return (Node *) param;
		}
	return expression_tree_mutator(node, number_columns, columns);
}

static char *
text_of(List *places, List *columns, Oid source)
{
	return sql_expression_text(number_columns(condition_of(places), columns), source, NULL);
}

static void
parse(void *arg)
{
	Places *read = arg;
	Node *condition = eval_const_expressions(
		NULL, template_expand(psprintf("(%s)", read->text), read->columns, NULL));

	foreach_ptr (Expr, alternative,
				 is_orclause(condition) ? ((BoolExpr *) condition)->args : list_make1(condition))
		read->places = lappend(read->places, make_ands_implicit(alternative));
}

/* NIL if they do not fit these columns, as where subtrees are partitioned in different ways. */
static List *
read_places(const char *text, List *columns)
{
	Places read = {text, columns};

	return subtransaction_succeeds(parse, &read) ? read.places : NIL;
}

/* The range of both, if one ends where the other begins; otherwise NIL. */
static List *
join(List *a, List *b)
{
	List *all = list_union(a, b);
	List *both = NIL;

	foreach_ptr (Node, condition, all)
		if (!list_member(all, negate_clause(condition)))
			both = lappend(both, condition);
	return list_length(both) < list_length(all) && predicate_implied_by(both, a, false) &&
				   predicate_implied_by(both, b, false)
			   ? both
			   : NIL;
}

static char *
add_place(const char *old, Node *bounds, Oid source)
{
	List *columns = columns_of(bounds);
	char *new = text_of(list_make1(place_of(bounds, true)), columns, source);
	List *places = old ? read_places(old, columns) : NIL;
	List *added = read_places(new, columns);

	if (places == NIL || added == NIL)
		return old ? psprintf("%s OR %s", old, new) : new;
	foreach_ptr (List, place, added)
	{
		List *whole = place;
		List *others = NIL;

		if (predicate_implied_by(list_make1(condition_of(places)), place, false))
			continue;
		foreach_ptr (List, other, places)
		{
			List *both = join(other, whole);

			if (both != NIL)
				whole = both;
			else
				others = lappend(others, other);
		}
		places = lappend(others, whole);
	}
	return text_of(places, columns, source);
}

static void
enter(OwnerContext *context, const Definition *def)
{
	owner_enter(context, def->owner, list_make1(owner_empty_search_path()));
}

void
vacancy_record(const Definition *view, Node *bounds, Oid source)
{
	OwnerContext context;
	Definition *def;

	/* Partitions of different parents can leave at the same time. */
	holder_lock(definition_part_object(view, PART_DEFINITION), AccessExclusiveLock);
	if ((def = definition_find(view->relid)) == NULL)
		return;
	enter(&context, def);
	definition_set_option(def, OPTION_VACATED,
						  add_place(definition_option(def, OPTION_VACATED), bounds, source));
	definition_update(def);
	owner_leave(&context);
}

bool
vacancy_overlaps(const Definition *def, Node *bounds, Oid source)
{
	const char *vacated = definition_option(def, OPTION_VACATED);
	List *columns = columns_of(bounds);
	OwnerContext context;
	bool is_apart;
	List *old;
	List *new;

	if (vacated == NULL)
		return false;
	enter(&context, def);
	old = read_places(vacated, columns);
	new = read_places(text_of(list_make1(place_of(bounds, false)), columns, source), columns);
	is_apart = old != NIL && new != NIL &&predicate_refuted_by(list_make1(condition_of(old)),
															   list_make1(condition_of(new)), true);
	owner_leave(&context);
	return !is_apart;
}
