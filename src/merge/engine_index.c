/*
 * engine_index.c
 *    The indexes by which merges and expiry reach only the rows that they change.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/pg_am.h"
#include "catalog/pg_type.h"
#include "datatype/timestamp.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/optimizer.h"
#include "utils/fmgroids.h"
#include "utils/rel.h"
#include "utils/timestamp.h"
#include "utils/typcache.h"

#include "merge/engine.h"

/* An expression as the planner compares it with an index's, collation aside. */
static Node *
bare(Node *expr)
{
	expr = (Node *) expression_planner((Expr *) expr);
	while (IsA(expr, RelabelType))
		expr = (Node *) castNode(RelabelType, expr)->arg;
	return expr;
}

static bool
index_starts_with(Relation index, List *exprs)
{
	List *index_exprs = RelationGetIndexExpressions(index);
	int next_expr = 0;

	if (index->rd_rel->relam != BTREE_AM_OID || !index->rd_index->indisvalid ||
		RelationGetIndexPredicate(index) != NIL ||
		IndexRelationGetNumberOfKeyAttributes(index) < list_length(exprs))
		return false;

	for (int i = 0; i < list_length(exprs); i++)
	{
		Node *expr = list_nth(exprs, i);
		Node *wanted = bare(expr);
		AttrNumber attnum = index->rd_index->indkey.values[i];

		if (index->rd_indcollation[i] != exprCollation(expr) ||
			index->rd_opfamily[i] !=
				lookup_type_cache(exprType(expr), TYPECACHE_BTREE_OPFAMILY)->btree_opf)
			return false;
		if (attnum != InvalidAttrNumber
				? !IsA(wanted, Var) || castNode(Var, wanted)->varattno != attnum
				: !equal(wanted, bare(list_nth(index_exprs, next_expr++))))
			return false;
	}
	return true;
}

bool
engine_has_index(Oid relid, List *exprs)
{
	Relation rel = table_open(relid, AccessShareLock);
	bool found = false;
	ListCell *cell;

	foreach (cell, RelationGetIndexList(rel))
	{
		Relation index = index_open(lfirst_oid(cell), AccessShareLock);

		found = found || index_starts_with(index, exprs);
		index_close(index, AccessShareLock);
	}
	table_close(rel, NoLock);
	return found;
}

/*
 * Calendar arithmetic does not quite keep times in order, and subtracting does
 * not quite undo adding.  These allow for that, in hours.
 */
#define SLACK_CLOCK_CHANGE 2
#define SLACK_ROUNDED_TO_DAY 26
#define SLACK_OTHER_ZONE 28
#define SLACK_MONTH_END (4 * 24)

/* What the steps from a column to its ttl add up to. */
typedef struct Shift
{
	int64 months;
	int64 days;
	int64 microseconds;
	int slack;
} Shift;

static bool
add_constant(Shift *shift, Node *operand)
{
	Const *constant = (Const *) operand;
	Interval *interval;

	if (!IsA(operand, Const) || constant->constisnull)
		return false;
	if (constant->consttype == INT4OID)
	{
		shift->days += DatumGetInt32(constant->constvalue);
		shift->slack += SLACK_CLOCK_CHANGE;
		return true;
	}

	/* The subtraction must not leave the range of timestamps. */
	interval = DatumGetIntervalP(constant->constvalue);
	if (interval->month < 0 || interval->month > 1000 * MONTHS_PER_YEAR || interval->day < 0 ||
		interval->day > 1000 * 366 || interval->time < 0 ||
		interval->time > 1000 * 366 * USECS_PER_DAY)
		return false;
	shift->months += interval->month;
	shift->days += interval->day;
	shift->microseconds += interval->time;
	if (interval->month != 0)
		shift->slack += SLACK_MONTH_END;
	else if (interval->day != 0)
		shift->slack += SLACK_CLOCK_CHANGE;
	return true;
}

/* Takes the outermost step off, and returns what it applied to; NULL if it is not one we know. */
static Node *
peel(Node *expr, Shift *shift)
{
	Oid funcid = InvalidOid;
	List *args = NIL;

	if (IsA(expr, RelabelType))
		return (Node *) castNode(RelabelType, expr)->arg;
	if (IsA(expr, FuncExpr))
	{
		funcid = castNode(FuncExpr, expr)->funcid;
		args = castNode(FuncExpr, expr)->args;
	}
	else if (IsA(expr, OpExpr))
	{
		funcid = castNode(OpExpr, expr)->opfuncid;
		args = castNode(OpExpr, expr)->args;
	}

	switch (funcid)
	{
		case F_TIMESTAMPTZ_PL_INTERVAL:
		case F_TIMESTAMP_PL_INTERVAL:
		case F_DATE_PL_INTERVAL:
		case F_DATE_PLI:
			return add_constant(shift, lsecond(args)) ? linitial(args) : NULL;
		case F_TIMESTAMP_DATE:
		case F_TIMESTAMPTZ_DATE:
		case F_TIMESTAMP_TIMESTAMPTZ:
		case F_TIMESTAMPTZ_TIMESTAMP:
			shift->slack += SLACK_CLOCK_CHANGE;
			return linitial(args);
		case F_DATE_TIMESTAMP:
		case F_DATE_TIMESTAMPTZ:
			shift->slack += SLACK_ROUNDED_TO_DAY;
			return linitial(args);
		case F_TIMEZONE_TEXT_TIMESTAMP:
		case F_TIMEZONE_TEXT_TIMESTAMPTZ:
			shift->slack += SLACK_OTHER_ZONE;
			return lsecond(args);
		default:
			return NULL;
	}
}

Var *
engine_ttl_column(Node *ttl, char **latest)
{
	Node *expr = (Node *) expression_planner((Expr *) ttl);
	Shift shift = {0};

	while (expr != NULL && !IsA(expr, Var))
		expr = peel(expr, &shift);
	if (expr == NULL || shift.days > 1000 * 366)
		return NULL;

	if (latest != NULL)
		*latest = psprintf("(pg_catalog.statement_timestamp() OPERATOR(pg_catalog.+) "
						   "pg_catalog.make_interval(months => %lld, days => %lld, hours => %d, "
						   "secs => %lld))",
						   (long long) -shift.months, (long long) -shift.days, shift.slack,
						   (long long) -(shift.microseconds / USECS_PER_SEC));
	return (Var *) expr;
}
