/*
 * derive.c
 *    Computing a query's aggregates from a view's measures, or from its keys.
 *
 * It looks for the measures that split/measure.c would store for the same call.
 */
#include "postgres.h"

#include "access/transam.h"
#include "catalog/pg_aggregate.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_statistic.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"
#include "parser/parsetree.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "aggregate/kind.h"
#include "aggregate/state.h"
#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "rewrite/match.h"
#include "slice/expand.h"
#include "split/template.h"

/* Floats add integers exactly up to 9e15.  The rest of that allows for rows that are gone. */
#define EXACT_FLOAT_SUM "1e14"

bool derive_float_sums = false;

typedef struct Call
{
	Match *match;
	Aggref *aggref;
	Form_pg_aggregate aggregate;
	const char *name; /* "" unless it is one of core's */
	List *arguments;
	List *filter; /* conditions */

	/* The measure that was last found, and what it leaves of the filter. */
	Offer *measure;
	Node *late_filter;
} Call;

/* The output for a measure whose own filter is a part of the call's, with the rest on keys. */
static Node *
find_measure(Call *call, const char *aggregate, List *arguments)
{
	Match *match = call->match;

	foreach_ptr (Offer, measure, match->view->measures)
	{
		Aggref *stored;
		List *filter;
		List *rest;

		if (strcmp(measure->aggregate, aggregate) != 0)
			continue;
		stored = (Aggref *) level_renumber(measure->meaning, NIL, match->tables);
		filter = make_ands_implicit(stored->aggfilter);
		if (!equal(get_tlist_exprs(stored->args, false), arguments) ||
			list_difference(filter, call->filter) != NIL ||
			!candidate_agrees(match->view, measure->stability))
			continue;
		rest = list_difference(call->filter, filter);
		call->late_filter = rest ? keys_try(match, (Node *) make_ands_explicit(rest), false) : NULL;
		if (rest != NIL && call->late_filter == NULL)
			continue;
		match->regroups |= rest != NIL;
		call->measure = measure;

		/* An exact state has a limit, which takes many rows to reach. */
		if (measure->may_fail || (match->is_large && strstr(aggregate, "exact") != NULL))
			match->fallible = list_append_unique(match->fallible, measure->value);
		return keys_output(match, (Node *) stored, measure->value, false);
	}
	return NULL;
}

/* NULL if any argument is. */
static Node *
expand(const char *template, List *arguments, Node *filter)
{
	return list_member_ptr(arguments, NULL) ? NULL : template_expand(template, arguments, filter);
}

/* The measure, or `template` of it where the totals are regrouped. */
static Node *
total(Call *call, const char *aggregate, List *arguments, const char *template)
{
	Node *value = find_measure(call, aggregate, arguments);

	return call->match->regroups ? expand(template, list_make1(value), call->late_filter) : value;
}

/* As a view's meanings are. */
static Node *
folded(const char *template, Node *value)
{
	return eval_const_expressions(NULL, template_expand(template, list_make1(value), NULL));
}

static bool
is_never_null(const Match *match, Node *value)
{
	Var *column = (Var *) value;
	Relation table;
	bool never;

	if (IsA(value, Const))
		return !((Const *) value)->constisnull;
	if (!IsA(value, Var) || column->varlevelsup > 0 || column->varattno <= 0 ||
		!list_member_int(match->tables, column->varno) ||
		!list_member_int(level_tables(match->level), column->varno))
		return false;

	/* A child that is no partition can drop the constraint. */
	table = relation_open(rt_fetch(column->varno, match->level->query->rtable)->relid, NoLock);
	never = compat_is_not_null(RelationGetDescr(table), column->varattno) &&
			(table->rd_rel->relkind == RELKIND_PARTITIONED_TABLE || !table->rd_rel->relhassubclass);
	relation_close(table, NoLock);
	return never;
}

/* Of the rows if `value` is NULL. */
static Node *
count_of(Call *call, Node *value)
{
	Node *count = total(call, "pg_catalog.count", value ? list_make1(value) : NIL,
						"coalesce(sum($1), 0)::int8");

	return count == NULL && value != NULL && is_never_null(call->match, value)
			   ? count_of(call, NULL)
			   : count;
}

static bool
is_float(Oid type)
{
	return type == FLOAT4OID || type == FLOAT8OID;
}

static bool
is_exact_number(Oid type)
{
	return type == INT2OID || type == INT4OID || type == INT8OID || type == NUMERICOID;
}

static Node *
widened(Node *value)
{
	return is_float(exprType(value)) ? folded("$1::float8", value) : value;
}

static void
forbid_excess(Match *match, const char *template, List *arguments)
{
	match->excesses =
		list_append_unique(match->excesses, template_expand(template, arguments, NULL));
}

static Node *
sum_of(Call *call, Node *value)
{
	Node *sum = total(call, "pg_catalog.sum", list_make1(value), "sum($1)");

	if (sum != NULL && candidate_is_integer_as_float(value) && !derive_float_sums)
		forbid_excess(call->match, "sum($1 * $2::float8) > " EXACT_FLOAT_SUM,
					  list_make2(call->measure->peak,
								 ((Offer *) linitial(call->match->view->measures))->value));
	return sum;
}

static Node *
average(Node *sum, Node *count)
{
	return expand(sum && is_exact_number(exprType(sum)) ? "$1::numeric / $2::numeric"
														: "$1 / $2::float8",
				  list_make2(sum, count), NULL);
}

static Node *
derive_count(Call *call)
{
	return count_of(call, call->arguments ? linitial(call->arguments) : NULL);
}

static Node *
derive_sum(Call *call)
{
	return sum_of(call, widened(linitial(call->arguments)));
}

static Node *
derive_avg(Call *call)
{
	Node *value = widened(linitial(call->arguments));
	Node *sum = sum_of(call, value);

	return average(sum, count_of(call, value));
}

static Node *
derive_bool(Call *call)
{
	bool any = strcmp(call->name, "bool_or") == 0;
	Node *value = linitial(call->arguments);
	Node *values = count_of(call, value);
	Node *deciding = count_of(call, folded(any ? "nullif($1, false)" : "nullif($1, true)", value));

	return expand(any ? "CASE WHEN $1 > 0 THEN $2 > 0 END" : "CASE WHEN $1 > 0 THEN $2 = 0 END",
				  list_make2(values, deciding), NULL);
}

/* `form` is what comes between the aggregate's name and "state" in the measure's. */
static Node *
from_state(Call *call, const char *name, const char *form, List *values, List *parameters,
		   bool finish)
{
	Node *state = find_measure(call, psprintf("matview_ch.%s%sstate", name, form), values);
	const char *arguments = parameters ? "$1, $2" : "$1";

	if (!call->match->regroups)
		return expand(finish ? psprintf("matview_ch.finalizeaggregation(%s)", arguments) : "$1",
					  lcons(state, parameters), NULL);
	return expand(psprintf("matview_ch.%smerge%s(%s)", name, finish ? "" : "state", arguments),
				  lcons(state, parameters), call->late_filter);
}

static Node *
derive_variance(Call *call)
{
	bool sample = strstr(call->name, "_pop") == NULL;
	bool root = strncmp(call->name, "stddev", strlen("stddev")) == 0;
	Node *value = linitial(call->arguments);
	Node *count;
	Node *sum;

	if (is_float(exprType(value)))
		return from_state(call, psprintf("%s%s", root ? "stddev" : "var", sample ? "samp" : "pop"),
						  "", list_make1(widened(value)), NIL, true);
	count = count_of(call, value);
	sum = sum_of(call, value);
	return expand(psprintf("matview_ch.variance_of($1, $2, $3, %s, %s)", sample ? "true" : "false",
						   root ? "true" : "false"),
				  list_make3(count, sum, sum_of(call, folded("$1::numeric * $1::numeric", value))),
				  NULL);
}

static int64
width_of(const Match *match, Node *value)
{
	Oid table = IsA(value, Var)
					? rt_fetch(((Var *) value)->varno, match->level->query->rtable)->relid
					: InvalidOid;
	HeapTuple row = OidIsValid(table) ? SearchSysCache3(STATRELATTINH, ObjectIdGetDatum(table),
														Int16GetDatum(((Var *) value)->varattno),
														BoolGetDatum(has_subclass(table)))
									  : NULL;
	int64 width = get_typavgwidth(exprType(value), exprTypmod(value));

	if (row == NULL)
		return width;
	width = Max(width, ((Form_pg_statistic) GETSTRUCT(row))->stawidth);
	ReleaseSysCache(row);
	return width;
}

/* Core counts any number of distinct values, and a state only so many. */
static Node *
derive_distinct(Call *call)
{
	Node *count = from_state(call, "uniqexact", "", call->arguments, NIL, true);
	int64 limit;

	if (count == NULL || !call->match->regroups || !call->match->is_large)
		return count;
	limit = (int64) STATE_MAX_BYTES / (2 * width_of(call->match, linitial(call->arguments)));
	forbid_excess(call->match,
				  psprintf("sum(matview_ch.finalizeaggregation($1)) > " INT64_FORMAT,
						   Min(limit, STATE_MAX_VALUES)),
				  list_make1(call->measure->value));
	return count;
}

static Node *
derive_ours(Call *call)
{
	StateAggregateInfo info;

	state_describe_aggregate(call->aggref->aggfnoid, &info);
	if (contain_vars_of_level((Node *) list_copy_tail(call->arguments, info.nvalues), 0))
		return NULL;
	return from_state(call, info.name, info.form >= STATE_FORM_MERGE ? "merge" : "",
					  list_truncate(list_copy(call->arguments), info.nvalues),
					  list_copy_tail(call->arguments, info.nvalues),
					  info.form == STATE_FORM_PLAIN || info.form == STATE_FORM_MERGE);
}

/* Such as max(), whose result for several groups is itself of their results. */
static Node *
derive_fold(Call *call)
{
	char *name = sql_function_name(call->aggref->aggfnoid);

	return total(call, name, call->arguments, psprintf("%s($1)", name));
}

typedef Node *(*Rule)(Call *call);

static const struct
{
	const char *name;
	Rule rule;
} core_rules[] = {
	{"count", derive_count},
	{"sum", derive_sum},
	{"avg", derive_avg},
	{"bool_and", derive_bool},
	{"every", derive_bool},
	{"bool_or", derive_bool},
	{"variance", derive_variance},
	{"var_samp", derive_variance},
	{"var_pop", derive_variance},
	{"stddev", derive_variance},
	{"stddev_samp", derive_variance},
	{"stddev_pop", derive_variance},
};

static Call
call_of(Match *match, Aggref *aggref)
{
	HeapTuple row = SearchSysCacheCopy1(AGGFNOID, ObjectIdGetDatum(aggref->aggfnoid));

	if (row == NULL)
		elog(ERROR, "cache lookup failed for aggregate %u", aggref->aggfnoid);
	return (Call){match,
				  aggref,
				  (Form_pg_aggregate) GETSTRUCT(row),
				  aggref->aggfnoid < FirstGenbkiObjectId ? get_func_name(aggref->aggfnoid) : "",
				  get_tlist_exprs(aggref->args, false),
				  make_ands_implicit(aggref->aggfilter)};
}

/* How the call comes from measures; NULL, with a refusal, if it cannot. */
static Rule
rule_for(const Call *call, const char **refusal)
{
	Aggref *aggref = call->aggref;
	Form_pg_aggregate aggregate = call->aggregate;
	Node *value = call->arguments ? linitial(call->arguments) : NULL;
	Rule rule = NULL;
	bool rounds = false;
	StateAggregateInfo info;

	*refusal = "No total can supply %s.";
	if (aggref->aggkind != AGGKIND_NORMAL || aggref->aggorder != NIL)
		return NULL;
	if (aggref->aggdistinct != NIL)
		return strcmp(call->name, "count") == 0 &&
					   state_can_hash(exprType(value), exprCollation(value))
				   ? derive_distinct
				   : NULL;

	for (size_t i = 0; i < lengthof(core_rules); i++)
		if (strcmp(call->name, core_rules[i].name) == 0)
			rule = core_rules[i].rule;
	if (rule != NULL)
		rounds = is_float(aggref->aggtype) &&
				 (rule == derive_variance || !candidate_is_integer_as_float(value));
	else if (state_describe_aggregate(aggref->aggfnoid, &info))
	{
		rule = info.order_dependent ? NULL : derive_ours;
		rounds = info.tolerance > 0;
	}
	else if (aggregate->aggtransfn == aggregate->aggcombinefn &&
			 !OidIsValid(aggregate->aggfinalfn) &&
			 (call->name[0] != '\0' || OidIsValid(aggregate->aggsortop)))
		rule = derive_fold;

	if (!rounds || derive_float_sums)
		return rule;
	*refusal = "From totals, %s may be rounded differently; matview_ch.rewrite_float_sums is off.";
	return NULL;
}

const char *
derive_obstacle(Aggref *aggref)
{
	Call call = call_of(NULL, aggref);
	const char *refusal;

	return rule_for(&call, &refusal) ? NULL : refusal;
}

static bool
is_settled(Aggref *aggref)
{
	Call call = call_of(NULL, aggref);
	const char *refusal;
	Rule rule = rule_for(&call, &refusal);
	bool may_round = is_float(aggref->aggtype);

	/* The rules take sums of integers as floats, but only with a probe. */
	if (rule != NULL)
		return derive_float_sums || !may_round || (rule != derive_sum && rule != derive_avg);
	return aggref->aggorder != NIL || aggref->aggdistinct != NIL ||
		   (derive_float_sums && may_round);
}

static bool
is_unsettled_aggregate(Node *node)
{
	return IsA(node, Aggref) && !is_settled((Aggref *) node);
}

bool
derive_is_settled(Query *query)
{
	return !expand_contains((Node *) query, is_unsettled_aggregate);
}

/* sum(CASE WHEN key = 1 THEN x ELSE 0 END) is how most tools write a FILTER. */
static Node *
from_branch(Call call, Rule rule)
{
	CaseExpr *choice = list_length(call.arguments) == 1 ? linitial(call.arguments) : NULL;
	CaseWhen *when;
	Node *sum;

	if (choice == NULL || !IsA(choice, CaseExpr) || choice->arg || list_length(choice->args) != 1)
		return NULL;
	when = linitial(choice->args);
	call.arguments = list_make1(when->result);
	if (IsA(choice->defresult, Const) && ((Const *) choice->defresult)->constisnull)
	{
		call.filter = list_concat_copy(call.filter, make_ands_implicit(when->expr));
		return rule(&call);
	}
	if (rule != derive_sum || !is_exact_number(choice->casetype))
		return NULL;
	call.match->regroups = true;
	sum = find_measure(&call, "pg_catalog.sum", call.arguments);
	return sum == NULL || ((Aggref *) call.measure->meaning)->aggfilter != NULL
			   ? NULL
			   : expand("sum(CASE WHEN $1 THEN $2 ELSE $3::numeric * $4 END)",
						list_make4(keys_try(call.match, (Node *) when->expr, false), sum,
								   keys_try(call.match, (Node *) choice->defresult, false),
								   find_measure(&(Call){call.match}, "pg_catalog.count", NIL)),
						call.late_filter);
}

/* Is its result the same however often, and in whatever order, each value comes? */
static bool
ignores_duplicates(const Call *call)
{
	StateAggregateInfo info;

	if (call->aggref->aggdistinct != NIL)
		return !is_float(call->aggref->aggtype);
	if (OidIsValid(call->aggregate->aggsortop) || strcmp(call->name, "bit_or") == 0 ||
		strcmp(call->name, "bit_and") == 0)
		return true;
	return state_describe_aggregate(call->aggref->aggfnoid, &info) && !info.order_dependent &&
		   (strncmp(info.name, "uniq", 4) == 0 || strncmp(info.name, "arg", 3) == 0);
}

bool
derive_takes_keys(Aggref *aggref)
{
	Call call = call_of(NULL, aggref);

	return aggref->args != NIL && aggref->aggkind == AGGKIND_NORMAL &&
		   (ignores_duplicates(&call) || strcmp(call.name, "count") == 0 ||
			((strcmp(call.name, "sum") == 0 || strcmp(call.name, "avg") == 0) &&
			 is_exact_number(aggref->aggtype)));
}

/* Where the arguments follow from keys, each total counts for as many rows as it has. */
static Node *
from_keys(const Call *call)
{
	Match *match = call->match;
	Aggref *aggref = copyObject(call->aggref);
	bool counts = strcmp(call->name, "count") == 0;
	bool sums = strcmp(call->name, "sum") == 0;
	bool only_compared = counts || OidIsValid(call->aggregate->aggsortop);
	List *weighted;
	Node *count;
	Node *sum;

	if (!derive_takes_keys(aggref))
		return NULL;
	foreach_ptr (TargetEntry, argument, aggref->args)
		if (!(argument->expr = (Expr *) keys_try(match, (Node *) argument->expr, only_compared)))
			return NULL;
	if (aggref->aggfilter &&
		!(aggref->aggfilter = (Expr *) keys_try(match, (Node *) aggref->aggfilter, false)))
		return NULL;
	match->regroups = true;
	if (ignores_duplicates(call))
		return (Node *) aggref;

	weighted = list_make2(linitial_node(TargetEntry, aggref->args)->expr,
						  find_measure(&(Call){match}, "pg_catalog.count", NIL));
	count = sums ? NULL
				 : expand("coalesce(sum($2) FILTER (WHERE $1 IS DISTINCT FROM NULL), 0)::int8",
						  weighted, (Node *) aggref->aggfilter);
	if (counts)
		return count;
	sum = expand(exprType(linitial(weighted)) == INT8OID ? "sum($1::numeric * $2)" : "sum($1 * $2)",
				 weighted, (Node *) aggref->aggfilter);
	return sums ? sum : average(sum, count);
}

Node *
derive_aggregate(Match *match, Aggref *aggref)
{
	Call call = call_of(match, aggref);
	const char *refusal;
	Rule rule = rule_for(&call, &refusal);

	/* Distinct keys cost less to count than states do to merge. */
	Node *result =
		rule == NULL || (rule == derive_distinct && match->regroups) ? from_keys(&call) : NULL;

	if (result == NULL && rule != NULL && (result = rule(&call)) == NULL &&
		(result = from_keys(&call)) == NULL && rule != derive_ours)
		result = from_branch(call, rule);
	if (result != NULL)
		return template_cast(result, aggref->aggtype, -1);
	match_refuse(match, rule ? "It has no measure from which %s follows." : refusal,
				 (Node *) aggref);
	return (Node *) aggref;
}
