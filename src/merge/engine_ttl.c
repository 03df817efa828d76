/*
 * engine_ttl.c
 *    Leaving expired keys out of a merging table's reads.
 *
 * Until a worker comes, such a key's rows may be only a part of its total: a
 * late one, or what a step of expiry has left.  A reader has its own settings
 * and rights, so the ttl is rewritten to name its time zone.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_collation.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "rewrite/rewriteManip.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"

#include "base/sql.h"
#include "merge/engine.h"
#include "plan/template.h"

/* An interval's days are those of the calendar, and the rest of it is elapsed time. */
#define SHIFTED(sign)                                                                              \
	"timezone('UTC', timezone('UTC', timezone($1, timezone($1, $2) " sign                          \
	" date_trunc('day', $3))) " sign " ($3 - date_trunc('day', $3)))"

/* $1 is the zone, and the function's own arguments follow. */
static const struct
{
	Oid function;
	const char *in_zone;
} zoned_functions[] = {
	{F_TIMESTAMPTZ_TIMESTAMP, "timezone($1, $2)"},
	{F_TIMESTAMPTZ_DATE, "timezone($1, $2::timestamp)"},
	{F_TIMESTAMP_TIMESTAMPTZ, "timezone($1, $2)"},
	{F_DATE_TIMESTAMPTZ, "timezone($1, $2)::date"},
	{F_DATE_TRUNC_TEXT_TIMESTAMPTZ, "timezone($1, date_trunc($2, timezone($1, $3)))"},
	{F_TIMESTAMPTZ_PL_INTERVAL, SHIFTED("+")},
	{F_TIMESTAMPTZ_MI_INTERVAL, SHIFTED("-")},
};

static Node *
name_zone(Node *node, void *zone)
{
	Oid function;
	List *arguments;

	node = expression_tree_mutator(node, name_zone, zone);
	if (node == NULL || !(IsA(node, FuncExpr) || IsA(node, OpExpr)))
		return node;
	function = IsA(node, FuncExpr) ? ((FuncExpr *) node)->funcid : ((OpExpr *) node)->opfuncid;
	arguments = IsA(node, FuncExpr) ? ((FuncExpr *) node)->args : ((OpExpr *) node)->args;

	for (size_t i = 0; i < lengthof(zoned_functions); i++)
		if (zoned_functions[i].function == function)
			return template_expand(zoned_functions[i].in_zone, lcons(zone, arguments), NULL);
	return node;
}

static bool
is_users_function(Oid function, void *context)
{
	return function >= FirstNormalObjectId;
}

static bool
calls_users_function(Node *node, void *context)
{
	return node != NULL && (check_functions_in_node(node, is_users_function, context) ||
							expression_tree_walker(node, calls_users_function, context));
}

char *
engine_unexpired_sql(const Engine *engine)
{
	Node *ttl;

	if (engine->ttl == NULL || engine->zone == NULL || !engine_merges(engine) ||
		checkExprHasSubLink(engine->ttl) || calls_users_function(engine->ttl, NULL))
		return NULL;
	ttl = name_zone(template_cast(engine->ttl, TIMESTAMPTZOID, -1),
					makeConst(TEXTOID, -1, DEFAULT_COLLATION_OID, -1,
							  CStringGetTextDatum(engine->zone), false, false));
	if (contain_mutable_functions(ttl))
		return NULL;
	return psprintf("((%s) OPERATOR(pg_catalog.<=) pg_catalog.statement_timestamp()) IS NOT TRUE",
					sql_expression_text(ttl, engine->relid, "t"));
}
