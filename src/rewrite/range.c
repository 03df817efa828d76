/*
 * range.c
 *    Cutting a range of time into whole buckets and ragged ends.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/timestamp.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "rewrite/match.h"
#include "split/template.h"

static bool
fails(Node *condition)
{
	return IsA(condition, Const) &&
		   (((Const *) condition)->constisnull || !DatumGetBool(((Const *) condition)->constvalue));
}

/* Is it false now?  Unless it always is, it is checked again whenever the statement starts. */
static bool
assume_false(Match *match, Node *condition)
{
	PlannerInfo *root = match->level->root;

	if (!level_is_self_contained(condition) || !fails(estimate_expression_value(root, condition)))
		return false;
	if (!fails(eval_const_expressions(root, condition)))
		match->probes =
			list_append_unique(match->probes, level_make_select(NIL, list_make1(condition)));
	return true;
}

static Offer *
finest_key_of(const Match *match, Node *column)
{
	Offer *finest = NULL;

	foreach_ptr (Offer, key, match->keys)
		if (key->grain != NULL && equal(key->grain->column, column) &&
			(finest == NULL || grain_span(key->grain) < grain_span(finest->grain)))
			finest = key;
	return keys_find(match, column) ? NULL : finest;
}

static bool
compares_by_clock(Node *column, Node *bound)
{
	return exprType(column) != TIMESTAMPTZOID && exprType(bound) == TIMESTAMPTZOID &&
		   grain_zone(session_timezone) != NULL;
}

/*
 * The bound as a timestamp of the column's sort.  A time without a zone is compared with one that
 * has it by the session's clock, which around a change gives a least and a greatest.
 * So does a time that is too far off to convert, which core's comparisons take in their stride.
 */
static Node *
as_bound_of(Node *column, StrategyNumber strategy, Node *bound, bool greatest)
{
	Oid type = exprType(column);
	Oid types[] = {ANYELEMENTOID, BOOLOID};

	if (type == DATEOID || exprType(bound) != type)
		bound = (Node *) makeFuncExpr(sql_own_function("near_bound", lengthof(types), types),
									  exprType(bound),
									  list_make2(bound, makeBoolConst(greatest, false)), InvalidOid,
									  InvalidOid, COERCE_EXPLICIT_CALL);
	if (compares_by_clock(column, bound))
		bound = template_expand(psprintf("%s(($1 - interval '48 h')::timestamp + interval '48 h', "
										 "$1::timestamp, "
										 "($1 + interval '48 h')::timestamp - interval '48 h')",
										 greatest ? "greatest" : "least"),
								list_make1(bound), NULL);
	if (type == DATEOID &&
		(strategy == BTGreaterStrategyNumber || strategy == BTLessEqualStrategyNumber))
		return template_expand("$1::date + time '23:59:59.999999'", list_make1(bound), NULL);
	return template_cast(bound, type == TIMESTAMPTZOID ? type : TIMESTAMPOID, -1);
}

static Range *
cut(Match *match, Node *condition, Node *column, StrategyNumber strategy, Node *bound)
{
	bool is_lower = strategy > BTEqualStrategyNumber;
	Offer *key = finest_key_of(match, column);
	Node *inner;
	Node *outer;
	Range *range;

	if (key == NULL || contain_vars_of_level(bound, 0) || expression_returns_set(bound) ||
		exprType(column) != getBaseType(exprType(column)) ||
		exprType(bound) != getBaseType(exprType(bound)))
		return NULL;

	inner = as_bound_of(column, strategy, bound, is_lower);
	outer = as_bound_of(column, strategy, bound, !is_lower);
	range = palloc(sizeof(Range));
	*range = (Range){key, strategy, grain_moved_bound(key->grain, inner, strategy)};
	range->ragged = grain_compare(range->moved,
								  is_lower ? BTGreaterStrategyNumber : BTLessStrategyNumber, outer);
	if (assume_false(match, range->ragged))
		*range = (Range){key, strategy, inner};
	range->on_totals = grain_compare_key(key->grain, key->value, strategy, range->moved);

	/* Times that the clock skips compare out of order, and would end a scan of an index early. */
	range->on_tables = condition;
	if (compares_by_clock(column, bound))
		range->on_tables =
			template_expand("$1 AND $2 IS TRUE",
							list_make2(grain_compare(column, strategy, outer), condition), NULL);
	return range;
}

Range *
range_of(Match *match, Node *condition)
{
	StrategyNumber strategy = grain_strategy_of(condition);
	Range *range;

	if (strategy == InvalidStrategy || strategy == BTEqualStrategyNumber)
		return NULL;
	range = cut(match, condition, get_leftop(condition), strategy, get_rightop(condition));
	return range ? range
				 : cut(match, condition, get_rightop(condition), BTMaxStrategyNumber + 1 - strategy,
					   get_leftop(condition));
}

static Node *
make_time(Oid type, int64 time)
{
	return (Node *) makeConst(type == TIMESTAMPTZOID ? type : TIMESTAMPOID, -1, InvalidOid,
							  sizeof(Timestamp), TimestampGetDatum(time), false, FLOAT8PASSBYVAL);
}

/* Most zones were once some odd minutes from UTC, and few tables have rows that old. */
void
range_require_since(Match *match, Offer *key, int64 since)
{
	Oid type = exprType(key->grain->column);
	List *era;

	if (since == GRAIN_ALWAYS)
		return;
	foreach_ptr (Range, floor, match->floors)
		if (floor->key == key &&
			assume_false(match,
						 grain_compare(floor->moved, BTLessStrategyNumber, make_time(type, since))))
			return;
	era = list_make2(
		grain_compare_key(key->grain, key->value, BTLessStrategyNumber, make_time(type, since)),
		grain_compare_key(key->grain, key->value, BTGreaterStrategyNumber,
						  make_time(type, DT_NOBEGIN)));
	match->eras = list_append_unique(match->eras, make_andclause(era));
}
