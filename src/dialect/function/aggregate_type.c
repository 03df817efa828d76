/*
 * aggregate_type.c
 *    AggregateFunction and SimpleAggregateFunction: what such a type holds, and how it merges.
 */
#include "postgres.h"

#include "dialect/function/fn_aggregate.h"
#include "dialect/function/operands.h"

/*
 * The types of the values in a state.  One that the dialect did not make tells only its
 * result's.
 */
List *
ch_state_values(Use *use, const ChType *state)
{
	Use maker;
	List *types;
	ListCell *cell;

	if (!state->function)
		return list_make1(
			(ChType *) (use->aggregate->family == FAMILY_LIST && state->element->kind == CH_ARRAY
							? state->element->element
							: state->element));
	maker = ch_known_aggregate(NULL, state->function, "State");
	types = list_truncate(list_copy(state->arguments),
						  list_length(state->arguments) - maker.has_inner_if);
	if (maker.aggregate->family == FAMILY_MAP_SUM && list_length(types) == 1 &&
		((ChType *) linitial(types))->fields)
		types = list_copy(((ChType *) linitial(types))->fields);
	use->is_pair = maker.aggregate->family == FAMILY_MAP_SUM && list_length(types) == 2;
	foreach (cell, maker.has_array || use->is_pair ? types : NIL)
	{
		const ChType *type = lfirst(cell);

		if (type->kind != CH_ARRAY)
			ch_error(use->scope->spot, ERRCODE_DATATYPE_MISMATCH, "function %s takes arrays",
					 state->function);
		lfirst(cell) = (ChType *) type->element;
	}
	if (!use->is_pair)
		return types;
	return list_make1((ChType *) ch_map_type(linitial(types), lsecond(types), use->scope->spot));
}

/* Can one function read what the other wrote? */
static bool
share_states(const Aggregate *a, const Aggregate *b)
{
	if (a->recipe || b->recipe)
		return a->recipe == b->recipe;
	if (Min(a->family, b->family) >= FAMILY_QUANTILE &&
		Max(a->family, b->family) <= FAMILY_QUANTILES)
		return (a->flags & IS_SINGLE) == (b->flags & IS_SINGLE);
	return strcmp(ch_our_name(a), ch_our_name(b)) == 0 && !((a->flags ^ b->flags) & KEEPS_NULLS);
}

const ChType *
ch_state_type(const char *function, List *parameters, List *arguments, ChSpot spot)
{
	ChType *type = ch_copy(&(ChType){CH_STATE, .function = function, .parameters = parameters,
									 .arguments = arguments});
	Use use = {&(ChScope){.spot = spot}, .parameters = parameters};
	List *values = NIL;
	ChValue result;
	Oid element;

	if (!ch_parse_aggregate(psprintf("%sState", function), &use) || use.form != FORM_STATE)
		ch_refuse(spot, psprintf("aggregate function \"%s\"", function), NULL);
	if (use.has_inner_if && !arguments)
		ch_error(spot, ERRCODE_UNDEFINED_FUNCTION, "function %s needs a condition", function);
	use.types = ch_state_values(&use, type);
	if (use.aggregate->recipe)
	{
		type->sql_name = ch_recipe_state_sql(&use);
		return type;
	}
	foreach_ptr (ChType, held, use.types)
		values = lappend(values, ch_null(held));
	ch_make_operands(&use, values);
	ch_parameter_argument(&use);

	result = ch_raw_result(&use);
	if (use.aggregate->family == FAMILY_QUANTILES)
		result.oid = FLOAT8OID;
	element = get_element_type(result.oid);
	type->element = result.type;
	type->sql_name =
		ch_state_type_sql(OidIsValid(element) ? element : result.oid, OidIsValid(element));
	return type;
}

const ChType *
ch_simple_state_type(const char *function, const ChType *type, ChSpot spot)
{
	Use use = {&(ChScope){.spot = spot}};
	ChType *result = ch_copy(type);

	if (strcmp(function, "groupArrayArray") == 0 && type->kind == CH_ARRAY)
	{
		result->function = function;
		return result;
	}
	if (!ch_parse_aggregate(function, &use) || !(use.aggregate->flags & IS_SIMPLE) ||
		use.form != FORM_PLAIN || use.has_inner_if || use.has_array || use.or_null ||
		use.is_distinct)
		ch_refuse(spot, psprintf("SimpleAggregateFunction of \"%s\"", function),
				  "Use AggregateFunction, with -State and -Merge.");
	ch_first_operand(&use, ch_null(type));
	if (use.aggregate->family == FAMILY_EXTREME)
		ch_sortable(use.scope, ch_null(type));
	result->function = use.aggregate->name;
	return result;
}

const ChType *
ch_declared_type(const ChNode *node)
{
	const ChType *type = ch_type_from_node(node);

	if (type->kind == CH_STATE)
		return ch_state_type(type->function, type->parameters, type->arguments,
							 ch_arg(node, 0)->spot);
	return type->function ? ch_simple_state_type(type->function, type, ch_arg(node, 0)->spot)
						  : type;
}

ChValue *
ch_take_state(Use *use, List *values)
{
	ChValue *state = values ? linitial(values) : NULL;

	if (list_length(values) != 1 || state->type->kind != CH_STATE ||
		(use->aggregate->recipe && !state->type->function))
		ch_report(use->scope->spot, ERRCODE_DATATYPE_MISMATCH,
				  "Aggregate plain values, and SimpleAggregateFunction columns, without -Merge.",
				  "function %sMerge takes one state", use->aggregate->name);
	if (state->type->function &&
		!share_states(ch_known_aggregate(NULL, state->type->function, "State").aggregate,
					  use->aggregate))
		ch_error(use->scope->spot, ERRCODE_DATATYPE_MISMATCH,
				 "function %sMerge cannot read a state of %s", use->aggregate->name,
				 state->type->function);
	use->types = ch_state_values(use, state->type);
	return state;
}

const char *
ch_ordered_rule(const char *function, const char *column, bool is_state, const char *arrival)
{
	const Aggregate *aggregate = ch_known_aggregate(NULL, function, "State").aggregate;
	bool is_last = strcmp(ch_our_name(aggregate), "anyLast") == 0;
	bool keeps_nulls = aggregate->flags & KEEPS_NULLS;

	if (!is_last && !keeps_nulls)
		return NULL;
	return psprintf("matview_ch.%s(%s ORDER BY %s%s)",
					is_state	  ? "merge_states"
					: keeps_nulls ? "last_given"
								  : "anyLast",
					column, arrival, is_last || is_state ? "" : " DESC");
}

const char *
ch_simple_state_rule(const ChType *type, const char *column, bool is_coarse)
{
	Use use = ch_known_aggregate(NULL, type->function, "");
	const char *function;

	if (ch_folds_maps(use.aggregate, type))
		return psprintf("matview_ch.fold_map(%s, '%.3s')", column, type->function);
	/* To PostgreSQL, NaN is the greatest of all. */
	if (type->kind == CH_FLOAT && strcmp(type->function, "max") == 0)
		return psprintf("matview_ch.argMin(%s, -%s)", column, column);
	if (use.aggregate->family == FAMILY_EXTREME &&
		(type->kind == CH_UUID || type->kind == CH_TUPLE))
		return psprintf(
			"matview_ch.arg%s(%s, %s)", type->function, column,
			ch_sortable(&(ChScope){.spot = ch_spot_of("")}, ch_make(type, LEVEL_ATOM, "%s", column))
				->sql);
	if (type->parameters && (use.has_array || use.aggregate->family == FAMILY_UNION))
		return psprintf("matview_ch.first_elements(%s, %s, %s)", column,
						(char *) linitial(type->parameters), use.has_array ? "false" : "true");
	if (use.has_array)
		function = "matview_ch.groupArrayArray";
	else if (type->kind == CH_BOOL && use.aggregate->family != FAMILY_PICK)
		function = strcmp(type->function, "min") == 0 || strcmp(type->function, "groupBitAnd") == 0
					   ? "bool_and"
					   : "bool_or";
	else
		function = ch_plain_function(use.aggregate, is_coarse ? &ch_datetime : type);
	return psprintf("%s(%s)", function, column);
}

/* The operands must mean the same, since the state's type tells how to finish them. */
bool
ch_states_fit(const ChType *from, const ChType *to)
{
	ChScope scope = {0};
	Use a;
	Use b;
	ListCell *left;
	ListCell *right;

	if (strcmp(from->sql_name, to->sql_name) != 0 || !from->function || !to->function)
		return strcmp(from->sql_name, to->sql_name) == 0;
	a = ch_known_aggregate(&scope, from->function, "State");
	b = ch_known_aggregate(&scope, to->function, "State");
	if (!share_states(a.aggregate, b.aggregate) || a.aggregate->family == FAMILY_COUNT)
		return share_states(a.aggregate, b.aggregate);
	forboth (left, ch_state_values(&a, from), right, ch_state_values(&b, to))
	{
		const ChType *x = lfirst(left);
		const ChType *y = lfirst(right);

		if (Max(x->kind, CH_BOOL) != Max(y->kind, CH_BOOL))
			return false;
	}
	return list_length(ch_state_values(&a, from)) == list_length(ch_state_values(&b, to));
}
