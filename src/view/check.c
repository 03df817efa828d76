/*
 * check.c
 *    check_view: what differs between a view and its query.
 *
 * The rows of both are paired by their exact columns, duplicates in the order
 * of their approximate ones.  A row is reported if it has no partner, or if the
 * pair's approximate columns are not close.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "catalog/pg_type.h"
#include "nodes/nodeFuncs.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/typcache.h"

#include "aggregate/state.h"
#include "base/foreach.h"
#include "base/guise.h"
#include "base/sql.h"
#include "definition/expression.h"
#include "split/template.h"
#include "view/view.h"

#define FLOAT8_TOLERANCE 1e-8
#define FLOAT4_TOLERANCE 1e-3

/* Pieces of SQL, in which the view's columns are c1, c2, ...  Each item starts with a comma. */
typedef struct Comparison
{
	StringInfoData aliases;
	StringInfoData names;
	StringInfoData exact;
	StringInfoData approximate;
	StringInfoData tolerances;
} Comparison;

static double
rounding_of(Oid type)
{
	return type == FLOAT8OID ? FLOAT8_TOLERANCE : type == FLOAT4OID ? FLOAT4_TOLERANCE : 0;
}

static void
compare_value(Comparison *comparison, const char *value, Oid type, double tolerance)
{
	type = getBaseType(type);
	tolerance = Max(tolerance, rounding_of(type));

	if (tolerance > 0 && TypeCategory(type) == TYPCATEGORY_NUMERIC)
	{
		appendStringInfo(&comparison->approximate, ", %s::pg_catalog.float8", value);
		appendStringInfo(&comparison->tolerances, ", %g", tolerance);
	}
	else if (OidIsValid(lookup_type_cache(type, TYPECACHE_LT_OPR)->lt_opr))
		appendStringInfo(&comparison->exact, ", %s", value);
	else
		appendStringInfo(&comparison->exact, ", %s::pg_catalog.text", value);
}

/* What can be said of a column of the query, from the aggregates in it. */
static bool
find_inexact(Node *node, void *context)
{
	StateAggregateInfo *worst = context;
	StateAggregateInfo info;

	if (node == NULL)
		return false;
	if (IsA(node, Aggref) && state_describe_aggregate(((Aggref *) node)->aggfnoid, &info))
	{
		worst->order_dependent |= info.order_dependent;
		worst->tolerance = Max(worst->tolerance, info.tolerance);
	}
	else if (IsA(node, Aggref))
		worst->tolerance = Max(worst->tolerance, rounding_of(((Aggref *) node)->aggtype));
	return expression_tree_walker(node, find_inexact, context);
}

/* Equal states need not have equal bytes, so they are compared by their results. */
static void
compare_column(Comparison *comparison, const TargetEntry *column, Query *query)
{
	char *alias = psprintf("c%d", column->resno);
	Node *value = (Node *) column->expr;
	StateAggregateInfo inexact = {0};
	ListCell *cell;

	appendStringInfo(&comparison->aliases, ", %s", alias);
	appendStringInfo(&comparison->names, ", %s AS %s", alias, quote_identifier(column->resname));
	foreach (cell, query->targetList)
		if (!lfirst_node(TargetEntry, cell)->resjunk &&
			strcmp(lfirst_node(TargetEntry, cell)->resname, column->resname) == 0)
			find_inexact(lfirst(cell), &inexact);
	if (inexact.order_dependent)
		return;

	if (state_is_type(exprType(value)))
	{
		value = template_expand("matview_ch.finalizeaggregation($1)", list_make1(value), NULL);
		alias = psprintf("matview_ch.finalizeaggregation(%s)", alias);
	}
	compare_value(comparison, alias, exprType(value), inexact.tolerance);
}

static char *
side_sql(const char *problem, const char *select, const char *condition)
{
	return psprintf("SELECT '%s'::pg_catalog.text, * FROM (%s) AS side WHERE %s", problem, select,
					condition);
}

static char *
comparison_sql(Query *query, const char *expected, const char *actual, const char *condition)
{
	Comparison comparison;

	initStringInfo(&comparison.aliases);
	initStringInfo(&comparison.names);
	initStringInfo(&comparison.exact);
	initStringInfo(&comparison.approximate);
	initStringInfo(&comparison.tolerances);
	foreach_node (TargetEntry, entry, sql_parse_select(actual)->targetList)
		if (!entry->resjunk)
			compare_column(&comparison, entry, query);

	return psprintf(
		"SELECT problem, (SELECT pg_catalog.to_jsonb(named.*) FROM (SELECT %s) AS named) FROM ("
		" SELECT *, pg_catalog.count(*) OVER pair OPERATOR(pg_catalog.=) 2 AND matview_ch.all_close("
		"  pg_catalog.first_value(numbers) OVER pair, pg_catalog.last_value(numbers) OVER pair,"
		"  ARRAY[0%s]::pg_catalog.float8[]) AS agrees FROM ("
		"  SELECT *, pg_catalog.row_number() OVER (PARTITION BY problem%s ORDER BY numbers) AS copy"
		"  FROM (SELECT *, ARRAY[0%s]::pg_catalog.float8[] AS numbers"
		"   FROM (%s UNION ALL %s) AS sides (problem%s)) AS measured) AS numbered"
		" WINDOW pair AS (PARTITION BY copy%s)) AS paired WHERE NOT agrees",
		comparison.names.len > 0 ? comparison.names.data + 1 : "", comparison.tolerances.data,
		comparison.exact.data, comparison.approximate.data,
		side_sql("missing", expected, condition), side_sql("extra", actual, condition),
		comparison.aliases.data, comparison.exact.data);
}

/* A row that is due to expire may be there or not. */
static char *
condition_sql(const Definition *def, const char *scope)
{
	char *condition = "true";
	Node *ttl = expression_load(def, PART_TTL);

	if (view_option_is_set(scope))
		condition = sql_expression_text(expression_parse(def, PART_SCOPE, scope), def->relid, NULL);
	if (ttl == NULL)
		return condition;
	return psprintf(
		"(%s) AND ((%s) OPERATOR(pg_catalog.<=) pg_catalog.clock_timestamp()) IS NOT TRUE",
		condition, sql_expression_text(ttl, def->relid, NULL));
}

static void
collect_row(TupleTableSlot *slot, void *result)
{
	tuplestore_puttupleslot(result, slot);
}

void
view_compare(const Definition *def, const char *scope, Tuplestorestate *result)
{
	Query *query = view_require_query(def);
	char *expected = sql_query_text(query);
	char *actual = get_rel_relkind(def->relid) == RELKIND_VIEW
					   ? sql_query_text(expression_unfiltered_query(def))
					   : psprintf("SELECT * FROM %s", definition_name_sql(def));

	if (view_kind(def)->check_queries != NULL)
		view_kind(def)->check_queries(def, &expected, &actual);
	sql_run_query(
		sql_parse_select(comparison_sql(query, expected, actual, condition_sql(def, scope))),
		sql_row_receiver(collect_row, result));
}

void
view_check(Oid relid, const char *scope, Tuplestorestate *result)
{
	Definition *def = definition_require_owned(relid, AccessShareLock);
	OwnerContext context;

	(void) view_kind(def);
	guise_begin(def->owner);
	definition_enter(&context, def);
	if (view_kind(def)->check == NULL || !view_kind(def)->check(def, scope, result))
		view_compare(def, scope, result);
	owner_leave(&context);
	guise_end();
}
