/*
 * measures.c
 *    Refusing a view whose measures its target's engine would make wrong.
 *
 * A view writes one value for each block, and a merge adds them up or keeps one.
 * A column that merge_with names has the rule that the user wants, so it is not
 * judged.  ClickHouse's dialect names every column.
 */
#include "postgres.h"

#include "catalog/pg_namespace.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "parser/parsetree.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "aggregate/state.h"
#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "definition/history.h"
#include "engine/engine.h"
#include "target/measures.h"
#include "target/scope.h"

typedef bool (*Fault)(Node *expr, void *context);

static bool
is_among(const char *name, const char *const *names)
{
	for (; *names != NULL; names++)
		if (strcmp(name, *names) == 0)
			return true;
	return false;
}

#define IS_AMONG(name, ...) is_among(name, (const char *const[]){__VA_ARGS__, NULL})

/* Without the suffix of its form.  NULL for a third party's, of which we cannot tell. */
static const char *
aggregate_name(const Aggref *aggregate)
{
	StateAggregateInfo info;

	if (state_describe_aggregate(aggregate->aggfnoid, &info))
		return info.name;
	return engine_rule_is(aggregate, "pg_catalog", NULL) ? get_func_name(aggregate->aggfnoid)
														 : NULL;
}

static bool
is_aggregated(void *expr)
{
	return contain_aggs_of_level(expr, 0);
}

static bool
is_nonlinear(Node *expr)
{
	if (IsA(expr, OpExpr))
	{
		List *args = castNode(OpExpr, expr)->args;
		char *name = get_opname(castNode(OpExpr, expr)->opno);

		return IS_AMONG(name, "^", "%") ||
			   (is_aggregated(llast(args)) &&
				(IS_AMONG(name, "/") || (IS_AMONG(name, "*") && is_aggregated(linitial(args)))));
	}
	if (IsA(expr, FuncExpr))
		return IS_AMONG(get_func_name(castNode(FuncExpr, expr)->funcid), "abs", "sign", "sqrt",
						"exp", "ln", "log", "log10", "pow", "power");
	return IsA(expr, MinMaxExpr);
}

static bool
does_not_add_up(Node *expr, void *context)
{
	if (expr == NULL)
		return false;
	if (IsA(expr, Aggref))
	{
		const char *name = aggregate_name((Aggref *) expr);

		return castNode(Aggref, expr)->aggdistinct != NIL ||
			   (name != NULL && !IS_AMONG(name, "sum", "count", "regr_count"));
	}
	return (is_nonlinear(expr) && is_aggregated(expr)) ||
		   expression_tree_walker(expr, does_not_add_up, context);
}

/* min() and max() of a string are the usual way to say "any of them". */
static bool
needs_every_block(Node *expr, void *context)
{
	const char *name;

	if (expr == NULL)
		return false;
	if (!IsA(expr, Aggref))
		return expression_tree_walker(expr, needs_every_block, context);
	name = aggregate_name((Aggref *) expr);
	if (name != NULL && IS_AMONG(name, "min", "max"))
		return TypeCategory(exprType(expr)) != TYPCATEGORY_STRING;
	return name != NULL && !IS_AMONG(name, "any", "anylast", "any_value");
}

/* What an entry of the range table reads, if that is a query of this level. */
static Query *
subquery_of(Query *query, const RangeTblEntry *entry)
{
	if (entry->rtekind == RTE_CTE && entry->ctelevelsup == 0)
		foreach_node (CommonTableExpr, cte, query->cteList)
			if (strcmp(cte->ctename, entry->ctename) == 0)
				return (Query *) cte->ctequery;
	return entry->subquery;
}

/* Looks through the queries that only pass on the rows of a subquery, or of their branches. */
static bool
has_fault(Query *query, Node *expr, Fault fault)
{
	check_stack_depth();
	if (fault(expr, NULL))
		return true;
	if (query->hasAggs)
		return false;
	foreach_ptr (Var, var, pull_vars_of_level(expr, 0))
		if (!IsA(var, Var) || var->varattno <= 0)
			return false;

	foreach_ptr (RangeTblEntry, rte, query->rtable)
	{
		Query *subquery = subquery_of(query, rte);

		if (subquery != NULL &&
			(query->setOperations != NULL ||
			 bms_equal(pull_varnos(NULL, expr),
					   bms_make_singleton(foreach_current_index(rte) + 1))) &&
			has_fault(subquery, scope_substitute(expr, subquery->targetList), fault))
			return true;
	}
	return false;
}

static void
check_column(const Definition *def, Query *query, const Engine *engine, const TargetEntry *result)
{
	AttrNumber attnum = get_attnum(def->target, result->resname);
	const EngineColumn *column = attnum > 0 ? &engine->columns[attnum - 1] : NULL;
	const char *name = quote_identifier(result->resname);

	if (column == NULL || column->expr != NULL || column->places_row)
		return;
	if (column->role == ROLE_SUMMED && has_fault(query, (Node *) result->expr, does_not_add_up))
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("table \"%s\" would add up column \"%s\" of view \"%s\"",
					   get_rel_name(def->target), result->resname, def->name),
				errdetail("The values that the query gives for each block do not add up to the "
						  "value for all rows."),
				errhint("Give the column a rule in set_engine()'s merge_with, such as max(%s), or "
						"store a state, such as that of avgState().",
						name));
	if (column->role == ROLE_KEPT && has_fault(query, (Node *) result->expr, needs_every_block))
		ereport(ERROR, errcode(ERRCODE_INVALID_OBJECT_DEFINITION),
				errmsg("table \"%s\" would keep just one value of column \"%s\" of view \"%s\"",
					   get_rel_name(def->target), result->resname, def->name),
				errdetail("The query aggregates each block by itself, and nothing combines them."),
				errhint("Give the column a rule in set_engine()'s merge_with, such as sum(%s) or "
						"\"any\"(%s).",
						name, name));
}

void
measures_check(const Definition *def, Query *query)
{
	Engine *engine = engine_of_table(def->target);

	/* A refresh that replaces the rows leaves no blocks to merge. */
	if (engine == NULL || engine_traits[engine->kind].merge != MERGES_COLUMNS || query == NULL ||
		history_is_replaced(def))
		return;
	foreach_node (TargetEntry, entry, query->targetList)
		if (!entry->resjunk)
			check_column(def, query, engine, entry);
}

void
measures_check_writers(Oid table)
{
	foreach_ptr (Definition, def, definition_list_by_target(table))
		measures_check(def, definition_stored_query(def, PART_QUERY));
}
