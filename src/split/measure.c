/*
 * measure.c
 *    What a live view stores for each aggregate, and how it is finished.
 *
 * Aggregates are told apart by OID and by their catalog properties; a name
 * counts only among core's own.
 */
#include "postgres.h"

#include "access/htup_details.h"
#include "access/transam.h"
#include "catalog/namespace.h"
#include "catalog/pg_type.h"
#include "nodes/makefuncs.h"
#include "nodes/nodeFuncs.h"
#include "optimizer/tlist.h"
#include "parser/parse_agg.h"
#include "parser/parse_coerce.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/lsyscache.h"

#include "aggregate/state.h"
#include "base/accumulator.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "definition/history.h"
#include "split/helper.h"
#include "split/splitter.h"
#include "split/stability.h"
#include "split/template.h"

/* One call of an aggregate. */
typedef struct Measuring
{
	Splitter *splitter;
	Aggref *aggref;
	const char *name;
	List *arguments;   /* as the block has them */
	Node *filter;	   /* FILTER, if the block can apply it */
	Node *late_filter; /* FILTER, if it cannot */
} Measuring;

static StoredColumn *
find_measure(const Splitter *splitter, StoredKind kind, Node *expr)
{
	foreach_ptr (StoredColumn, column, splitter->measures)
		if (column->kind == kind && equal(column->expr, expr))
			return column;
	return NULL;
}

/* A `number` of 0 asks for a new one. */
static StoredColumn *
add_measure(Splitter *splitter, StoredKind kind, int number, Node *expr)
{
	StoredColumn *column = palloc(sizeof(StoredColumn));

	if (list_length(splitter->measures) + INDEX_MAX_KEYS + 1 >= MaxHeapAttributeNumber)
		split_refuse("this many aggregates", NULL, "Make two views of it.");
	*column = (StoredColumn){kind, number ? number : list_length(splitter->measures), expr};
	splitter->measures = lappend(splitter->measures, column);
	return column;
}

static StoredColumn *
store(Splitter *splitter, StoredKind kind, Node *expr)
{
	StoredColumn *column = find_measure(splitter, kind, expr);

	return column ? column : add_measure(splitter, kind, 0, expr);
}

static Node *
partial(const Measuring *call, const char *template, Node *argument)
{
	return template_expand(template, list_make1(argument), call->filter);
}

/* A column of the totals, or `template` of it where they are regrouped. */
static Node *
total(const Measuring *call, const StoredColumn *column, const char *template)
{
	Node *value = lift_column(call->splitter, column);

	if (!call->splitter->split->regroups)
		return value;
	return template_expand(template, list_make1(value), call->late_filter);
}

static Node *
total_count(const Measuring *call, const StoredColumn *column)
{
	return total(call, column, "coalesce(sum($1), 0)::int8");
}

static Node *
count_values(const Measuring *call, Node *value)
{
	return total_count(call,
					   store(call->splitter, STORED_COUNT, partial(call, "count($1)", value)));
}

static Node *
store_sum(const Measuring *call, Node *sum, Node *count, Node *peak)
{
	Splitter *splitter = call->splitter;
	StoredColumn *column = find_measure(splitter, STORED_SUM, sum);

	if (column == NULL)
	{
		StoredColumn *counter = find_measure(splitter, STORED_COUNT, count);

		if (counter == NULL ||
			stored_column_find(splitter->measures, STORED_SUM, counter->number) >= 0)
			counter = add_measure(splitter, STORED_COUNT, 0, count);
		column = add_measure(splitter, STORED_SUM, counter->number, sum);
		if (peak != NULL)
			add_measure(splitter, STORED_PEAK, counter->number, peak);
	}
	return total(call, column, "sum($1)");
}

static bool
is_float(Node *value)
{
	Oid type = getBaseType(exprType(value));

	return type == FLOAT4OID || type == FLOAT8OID;
}

static Node *
widened(Node *value)
{
	return is_float(value) ? template_cast(value, FLOAT8OID, -1) : value;
}

static Node *
sum_values(const Measuring *call, Node *value)
{
	return store_sum(call, partial(call, "sum($1)", value), partial(call, "count($1)", value),
					 is_float(value) ? partial(call, "max(abs($1))", value) : NULL);
}

static Node *
average(Node *sum, Node *count)
{
	bool exact = exprType(sum) == INT8OID || exprType(sum) == NUMERICOID;

	if (exprType(sum) == INT8OID && exprType(count) == INT8OID && sql_extension_is_updated())
		return template_expand("matview_ch.mean_of($1, $2)", list_make2(sum, count), NULL);
	return template_expand(exact ? "$1::numeric / $2::numeric" : "$1 / $2::float8",
						   list_make2(sum, count), NULL);
}

static Node *
store_state(const Measuring *call, const char *name, Node *state, List *parameters, bool finish)
{
	Splitter *splitter = call->splitter;
	Node *value = lift_column(splitter, store(splitter, STORED_STATE, state));
	const char *arguments = parameters ? "$1, $2" : "$1";
	const char *template;

	if (!splitter->split->regroups)
		template = finish ? psprintf("matview_ch.finalizeaggregation(%s)", arguments) : "$1";
	else
		template = psprintf("matview_ch.%smerge%s(%s)", name, finish ? "" : "state", arguments);
	return template_expand(template, lcons(value, list_copy(parameters)), call->late_filter);
}

static Node *
measure_count(const Measuring *call)
{
	Splitter *splitter = call->splitter;

	if (call->arguments != NIL)
		return count_values(call, linitial(call->arguments));
	if (call->filter == NULL)
		return total(call, linitial(splitter->measures), "coalesce(sum($1), 0)::int8");
	return total_count(call, store(splitter, STORED_COUNT, partial(call, "count(*)", NULL)));
}

static Node *
measure_sum(const Measuring *call)
{
	return sum_values(call, widened(linitial(call->arguments)));
}

static Node *
measure_avg(const Measuring *call)
{
	Node *value = widened(linitial(call->arguments));
	Node *sum = sum_values(call, value);

	return average(sum, count_values(call, value));
}

static Node *
measure_bool(const Measuring *call)
{
	bool any = strcmp(call->name, "bool_or") == 0;
	Node *value = linitial(call->arguments);
	Node *values = count_values(call, value);
	Node *deciding =
		count_values(call, template_expand(any ? "nullif($1, false)" : "nullif($1, true)",
										   list_make1(value), NULL));

	return template_expand(any ? "CASE WHEN $1 > 0 THEN $2 > 0 END"
							   : "CASE WHEN $1 > 0 THEN $2 = 0 END",
						   list_make2(values, deciding), NULL);
}

/* Exact types keep exact sums, which can be reversed; floats would cancel. */
static Node *
measure_variance(const Measuring *call)
{
	bool sample = strstr(call->name, "_pop") == NULL;
	bool root = strncmp(call->name, "stddev", strlen("stddev")) == 0;
	Node *value = linitial(call->arguments);
	Node *sum;
	Node *squares;

	if (is_float(value))
	{
		char *name = psprintf("%s%s", root ? "stddev" : "var", sample ? "samp" : "pop");

		return store_state(call, name,
						   partial(call, psprintf("matview_ch.%sstate($1)", name), widened(value)),
						   NIL, true);
	}
	sum = sum_values(call, value);
	squares =
		sum_values(call, template_expand("$1::numeric * $1::numeric", list_make1(value), NULL));
	return template_expand(psprintf("matview_ch.variance_of($1, $2, $3, %s, %s)",
									sample ? "true" : "false", root ? "true" : "false"),
						   list_make3(count_values(call, value), sum, squares), NULL);
}

static const struct
{
	const char *name;
	Node *(*measure)(const Measuring *call);
} core_rules[] = {
	{"count", measure_count},
	{"sum", measure_sum},
	{"avg", measure_avg},
	{"bool_and", measure_bool},
	{"every", measure_bool},
	{"bool_or", measure_bool},
	{"variance", measure_variance},
	{"var_samp", measure_variance},
	{"var_pop", measure_variance},
	{"stddev", measure_variance},
	{"stddev_samp", measure_variance},
	{"stddev_pop", measure_variance},
};

static bool
is_core(const Measuring *call, const char *name)
{
	return call->aggref->aggfnoid < FirstGenbkiObjectId && strcmp(call->name, name) == 0;
}

static void
refuse_aggregate(const Measuring *call, const char *detail)
{
	const char *hint = HINT_REFRESHABLE;

	if (call->splitter->upstream != NIL)
		hint = "Keep a count(*) in that view, and sum it here.  " HINT_REFRESHABLE;
	else if (is_core(call, "percentile_cont") || is_core(call, "percentile_disc"))
		hint = "Use quantile() or quantileExact().  " HINT_REFRESHABLE;
	split_refuse(psprintf("aggregate %s()", call->name), detail, hint);
}

/* The call as the block makes it. */
static Aggref *
block_call(const Measuring *call)
{
	Aggref *aggref = copyObject(call->aggref);

	aggref->aggfilter = NULL;
	aggref = (Aggref *) lift_to_block(call->splitter, (Node *) aggref);
	aggref->aggfilter = (Expr *) call->filter;
	return aggref;
}

static Node *
measure_ours(const Measuring *call, const StateAggregateInfo *info)
{
	bool finish = info->form == STATE_FORM_PLAIN || info->form == STATE_FORM_MERGE;
	List *parameters = list_copy_tail(call->arguments, info->nvalues);
	Oid element = get_element_type(call->aggref->aggtype);
	Node *state = (Node *) block_call(call);

	if (contain_var_clause((Node *) parameters))
		refuse_aggregate(call, "Its parameter must be a constant.");

	/* It picks one of its values, which are arrays, rather than collecting them. */
	if (OidIsValid(element) && call->aggref->aggtype == exprType(linitial(call->arguments)) &&
		strstr(info->name, "array") == NULL)
		element = InvalidOid;
	if (info->form == STATE_FORM_PLAIN &&
		!state_can_store(OidIsValid(element) ? element : call->aggref->aggtype))
		refuse_aggregate(call, "No state holds values of that type; cast them to text.");
	if (finish)
		state = template_expand(psprintf("matview_ch.%s%sstate(%s)", info->name,
										 info->form == STATE_FORM_MERGE ? "merge" : "",
										 info->nvalues == 2 ? "$1, $2" : "$1"),
								call->arguments, call->filter);
	return store_state(call, info->name, state, parameters, finish);
}

static bool
combines_itself(Form_pg_aggregate aggregate)
{
	return aggregate->aggtransfn == aggregate->aggcombinefn && !OidIsValid(aggregate->aggfinalfn);
}

static StoredKind
fold_kind(const Measuring *call, Form_pg_aggregate aggregate)
{
	if (!OidIsValid(aggregate->aggsortop) || !combines_itself(aggregate))
		return STORED_FOLD;
	return strcmp(call->name, "min") == 0 ? STORED_MIN : STORED_MAX;
}

static Node *
combine_folds(const Measuring *call, Form_pg_aggregate aggregate, Node *state)
{
	Node *combined;

	if (combines_itself(aggregate) && stability_is_fixed(aggregate->aggfnoid))
		return template_expand(psprintf("%s($1)", sql_function_name(aggregate->aggfnoid)),
							   list_make1(state), call->late_filter);
	combined = helper_combine(call->splitter->def, aggregate->aggfnoid, state);
	castNode(Aggref, combined)->aggfilter = (Expr *) call->late_filter;
	return combined;
}

static Node *
finish_fold(const Measuring *call, Form_pg_aggregate aggregate, Node *state)
{
	List *arguments = list_make1(state);
	StringInfoData template;
	ListCell *cell;

	initStringInfo(&template);
	appendStringInfo(&template, "%s($1", sql_function_name(aggregate->aggfinalfn));
	foreach (cell, aggregate->aggfinalextra ? call->arguments : NIL)
	{
		arguments = lappend(arguments, makeNullConst(exprType(lfirst(cell)), -1, InvalidOid));
		appendStringInfo(&template, ", $%d", list_length(arguments));
	}
	appendStringInfoChar(&template, ')');
	return helper_pin_final(call->splitter->def, template_expand(template.data, arguments, NULL));
}

/* Any aggregate whose transition values are ordinary, and can be combined. */
static Node *
measure_fold(const Measuring *call)
{
	Splitter *splitter = call->splitter;
	Form_pg_aggregate aggregate = accumulator_catalog_row(call->aggref->aggfnoid);
	bool finishes = OidIsValid(aggregate->aggfinalfn);
	Node *value = (Node *) block_call(call);
	Oid argtypes[FUNC_MAX_ARGS];
	Oid type = resolve_aggregate_transtype(aggregate->aggfnoid, aggregate->aggtranstype, argtypes,
										   get_aggregate_argtypes(call->aggref, argtypes));

	if (!OidIsValid(aggregate->aggcombinefn) || (finishes && splitter->is_joined))
		refuse_aggregate(call, "It has no combine function, so partial results cannot be merged.");
	if (get_typtype(type) == TYPTYPE_PSEUDO ||
		(finishes && aggregate->aggfnoid < FirstNormalObjectId))
		refuse_aggregate(
			call, "Its partial results have no form that is stable across PostgreSQL versions.");

	if (finishes)
		value = helper_partial(splitter->def, (Aggref *) value, type);
	value = lift_column(splitter, store(splitter, fold_kind(call, aggregate), value));
	if (splitter->split->regroups)
		value = combine_folds(call, aggregate, value);
	return finishes ? finish_fold(call, aggregate, value) : value;
}

static bool
merges_any_state(const Measuring *call)
{
	return strcmp(call->name, "merge_states") == 0 &&
		   get_func_namespace(call->aggref->aggfnoid) == get_namespace_oid(EXTENSION_SCHEMA, false);
}

static Node *
measure_in_block(const Measuring *call)
{
	StateAggregateInfo info;

	if (call->aggref->aggdistinct != NIL)
		return store_state(
			call, "uniqexact",
			partial(call, "matview_ch.uniqexactstate($1)", linitial(call->arguments)), NIL, true);
	for (size_t i = 0; i < lengthof(core_rules); i++)
		if (is_core(call, core_rules[i].name))
			return core_rules[i].measure(call);
	if (state_describe_aggregate(call->aggref->aggfnoid, &info))
		return measure_ours(call, &info);
	if (merges_any_state(call))
		return total(call, store(call->splitter, STORED_STATE, (Node *) block_call(call)),
					 "matview_ch.merge_states($1)");
	return measure_fold(call);
}

/* Is its result the same however often each value comes? */
static bool
ignores_duplicates(const Measuring *call)
{
	StateAggregateInfo info;

	if (call->aggref->aggdistinct != NIL ||
		OidIsValid(accumulator_catalog_row(call->aggref->aggfnoid)->aggsortop) ||
		is_core(call, "bit_or") || is_core(call, "bit_and"))
		return true;
	return state_describe_aggregate(call->aggref->aggfnoid, &info) &&
		   (strncmp(info.name, "uniq", 4) == 0 || strncmp(info.name, "arg", 3) == 0 ||
			strncmp(info.name, "any", 3) == 0 || strncmp(info.name, "groupuniq", 9) == 0);
}

/* Its arguments become keys, and each total counts for as many rows as it has. */
static Node *
measure_after_joining(const Measuring *call)
{
	Splitter *splitter = call->splitter;
	Aggref *aggref = (Aggref *) lift(splitter, (Node *) call->aggref);
	Node *filter = (Node *) aggref->aggfilter;
	Node *value;
	List *weighted;
	Node *count;
	Node *sum;

	splitter->split->regroups = true;
	if (ignores_duplicates(call))
		return (Node *) aggref;
	if (splitter->upstream ||
		!(is_core(call, "count") || is_core(call, "sum") || is_core(call, "avg")))
		refuse_aggregate(
			call,
			"Over the columns of a joined table, only count, sum, avg and aggregates that ignore duplicates can be used.");

	value = widened((Node *) linitial_node(TargetEntry, aggref->args)->expr);
	weighted = list_make2(value, lift_column(splitter, linitial(splitter->measures)));
	count = template_expand("coalesce(sum($2) FILTER (WHERE num_nonnulls($1) = 1), 0)::int8",
							weighted, filter);
	if (is_core(call, "count"))
		return count;
	sum =
		template_expand(is_float(value) || TypeCategory(exprType(value)) == TYPCATEGORY_TIMESPAN ||
								getBaseType(exprType(value)) == MONEYOID
							? "sum($1 * $2)"
							: "sum($1::numeric * $2)",
						weighted, filter);
	return is_core(call, "sum") ? sum : average(sum, count);
}

static Node *
upstream_column(const Splitter *splitter, StoredKind kind, int number)
{
	int position = stored_column_find(splitter->upstream, kind, number);
	Node *expr;

	if (position < 0)
		return NULL;
	expr = ((StoredColumn *) list_nth(splitter->upstream, position))->expr;
	return (Node *) makeVar(1, position + 1, exprType(expr), exprTypmod(expr), exprCollation(expr),
							0);
}

/* The upstream view's measure that an argument is, if it is one. */
static StoredColumn *
upstream_measure(const Splitter *splitter, Node *argument)
{
	StoredColumn *column;

	argument = strip_implicit_coercions(argument);
	if (IsA(argument, FuncExpr) && ((FuncExpr *) argument)->funcid == F_FLOAT4_FLOAT8)
		argument = linitial(((FuncExpr *) argument)->args);
	if (!IsA(argument, Var))
		return NULL;
	column = list_nth(splitter->upstream, ((Var *) argument)->varattno - 1);
	return column->kind == STORED_KEY ? NULL : column;
}

static Node *
roll_up_sum(const Measuring *call, const StoredColumn *column)
{
	Splitter *splitter = call->splitter;
	bool is_sum = column->kind == STORED_SUM;
	Node *peak = is_sum ? upstream_column(splitter, STORED_PEAK, column->number) : NULL;
	Node *count = is_sum ? upstream_column(splitter, STORED_COUNT, column->number)
						 : upstream_column(splitter, STORED_ROWS, 0);

	return store_sum(
		call, partial(call, "sum($1)", upstream_column(splitter, column->kind, column->number)),
		partial(call, "coalesce(sum($1), 0)::int8", count),
		peak ? partial(call, "max($1)", peak) : NULL);
}

/* Does applying the aggregate to the upstream's partial rows give what it does on their totals? */
static bool
commutes_with_merging(const Measuring *call, const StoredColumn *column)
{
	StateAggregateInfo info;

	if (column->kind == STORED_STATE)
		return merges_any_state(call) ||
			   (state_describe_aggregate(call->aggref->aggfnoid, &info) &&
				(info.form == STATE_FORM_MERGE || info.form == STATE_FORM_MERGE_STATE));
	return IsA(column->expr, Aggref) &&
		   ((Aggref *) column->expr)->aggfnoid == call->aggref->aggfnoid &&
		   combines_itself(accumulator_catalog_row(call->aggref->aggfnoid));
}

static Node *
measure_roll_up(const Measuring *call)
{
	Splitter *splitter = call->splitter;
	StoredColumn *column = call->arguments && call->aggref->aggdistinct == NIL
							   ? upstream_measure(splitter, linitial(call->arguments))
							   : NULL;

	lift_require_keys(splitter, call->filter);
	if (column != NULL && column->kind <= STORED_SUM && is_core(call, "sum"))
		return roll_up_sum(call, column);
	if (column != NULL && commutes_with_merging(call, column))
		return measure_in_block(call);

	lift_require_keys(splitter, (Node *) call->arguments);
	if (!ignores_duplicates(call) || is_core(call, "bool_and") || is_core(call, "bool_or") ||
		is_core(call, "every"))
		refuse_aggregate(
			call, "It would count the rows of another live view, and not roll up its aggregates.");
	return measure_in_block(call);
}

static bool
block_can_aggregate(const Measuring *call)
{
	Aggref *aggref = call->aggref;
	Node *first = aggref->args ? (Node *) linitial_node(TargetEntry, aggref->args)->expr : NULL;

	if (!lift_is_storable(call->splitter, (Node *) aggref->args))
		return false;
	return aggref->aggdistinct == NIL ||
		   (is_core(call, "count") && state_can_hash(exprType(first), exprCollation(first)));
}

void
measure_rows(Splitter *splitter)
{
	Node *rows = upstream_column(splitter, STORED_ROWS, 0);

	add_measure(splitter, STORED_ROWS, 0,
				template_expand(rows ? "sum($1)::int8" : "count(*)", list_make1(rows), NULL));
}

Node *
measure_is_unknown(Splitter *splitter, Node *reader, Node *filter)
{
	Split *split = splitter->split;
	Var *unknown =
		makeVar(split->totals, list_length(splitter->keys) + list_length(splitter->measures) + 1,
				INT2ARRAYOID, -1, InvalidOid, 0);
	bool reads_measure = false;

	/* The keys and the count of rows, which come first, are always known. */
	foreach_node (Var, var, pull_vars_of_level(reader, 0))
		reads_measure |=
			(int) var->varno == split->totals && var->varattno > list_length(splitter->keys) + 1;
	if ((splitter->upstream == NIL && history_policy(splitter->def) == ON_CHANGE_MAINTAIN) ||
		!reads_measure)
		return NULL;
	split->reads_unknown = true;
	return template_expand(psprintf(split->regroups ? "bool_or($1 && %s)" : "$1 && %s",
									stored_columns_read_by(reader, split->totals)),
						   list_make1(unknown), filter);
}

Node *
measure_unless_unknown(Splitter *splitter, Node *result, Node *filter)
{
	Node *is_unknown = measure_is_unknown(splitter, result, filter);

	if (is_unknown == NULL)
		return result;
	return template_expand("CASE WHEN $1 IS NOT TRUE THEN $2 END", list_make2(is_unknown, result),
						   NULL);
}

Node *
measure_aggregate(Splitter *splitter, Aggref *aggref)
{
	Measuring call = {splitter, aggref, get_func_name(aggref->aggfnoid)};
	Node *filter = (Node *) aggref->aggfilter;
	Node *result;

	if (aggref->aggkind != AGGKIND_NORMAL || aggref->aggorder != NIL)
		refuse_aggregate(
			&call, "It depends on the order of all its rows, so partial results cannot be merged.");
	if (!block_can_aggregate(&call))
		return template_cast(measure_after_joining(&call), aggref->aggtype, -1);

	call.arguments =
		(List *) lift_to_block(splitter, (Node *) get_tlist_exprs(aggref->args, false));
	if (lift_is_storable(splitter, filter))
		call.filter = lift_to_block(splitter, filter);
	else
	{
		call.late_filter = lift(splitter, filter);
		splitter->split->regroups = true;
	}
	result = splitter->upstream ? measure_roll_up(&call) : measure_in_block(&call);

	/* An aggregate of several totals would pass over an unknown measure, as over any NULL. */
	if (splitter->split->regroups)
		result = measure_unless_unknown(splitter, result, call.late_filter);
	return template_cast(result, aggref->aggtype, -1);
}
