/*
 * fn_aggregate.c
 *    Calls of aggregates, with their combinators.
 */
#include "postgres.h"

#include "dialect/function/fn_aggregate.h"
#include "dialect/function/operands.h"

static const Aggregate aggregates[] = {
	{"count", FAMILY_COUNT, ANY_CASE | IS_BUILTIN},
	{"sum", FAMILY_SUM, ANY_CASE | IS_BUILTIN | IS_SIMPLE},
	{"sumWithOverflow", FAMILY_SUM, IS_BUILTIN | IS_SIMPLE | KEEPS_TYPE, "sum"},
	{"sumKahan", FAMILY_SUM, IS_BUILTIN, "sum"},
	{"avg", FAMILY_MEAN, ANY_CASE | IS_BUILTIN},
	{"min", FAMILY_EXTREME, ANY_CASE | IS_BUILTIN | IS_SIMPLE},
	{"max", FAMILY_EXTREME, ANY_CASE | IS_BUILTIN | IS_SIMPLE},
	{"varPop", FAMILY_SPREAD},
	{"varSamp", FAMILY_SPREAD, IS_SAMPLE},
	{"stddevPop", FAMILY_SPREAD},
	{"stddevSamp", FAMILY_SPREAD, IS_SAMPLE},
	{"var_pop", FAMILY_SPREAD, ANY_CASE, "varPop"},
	{"var_samp", FAMILY_SPREAD, ANY_CASE | IS_SAMPLE, "varSamp"},
	{"stddev_pop", FAMILY_SPREAD, ANY_CASE, "stddevPop"},
	{"stddev_samp", FAMILY_SPREAD, ANY_CASE | IS_SAMPLE, "stddevSamp"},
	{"varPopStable", FAMILY_SPREAD, 0, "varPop"},
	{"varSampStable", FAMILY_SPREAD, IS_SAMPLE, "varSamp"},
	{"stddevPopStable", FAMILY_SPREAD, 0, "stddevPop"},
	{"stddevSampStable", FAMILY_SPREAD, IS_SAMPLE, "stddevSamp"},
	{"groupBitOr", FAMILY_BITS, IS_SIMPLE},
	{"groupBitAnd", FAMILY_BITS, IS_SIMPLE | IS_BUILTIN | IS_STATELESS, "bit_and"},
	{"groupBitXor", FAMILY_BITS, IS_SIMPLE | IS_BUILTIN | IS_STATELESS, "bit_xor"},
	{"any_value", FAMILY_PICK, ANY_CASE, "any"},
	{"any", FAMILY_PICK, IS_SIMPLE},
	{"anyLast", FAMILY_PICK, IS_SIMPLE},
	{"first_value", FAMILY_PICK, ANY_CASE, "any"},
	{"last_value", FAMILY_PICK, ANY_CASE, "anyLast"},
	{"anyRespectNulls", FAMILY_PICK, IS_SIMPLE | KEEPS_NULLS, "any"},
	{"anyLastRespectNulls", FAMILY_PICK, IS_SIMPLE | KEEPS_NULLS, "anyLast"},
	{"any_respect_nulls", FAMILY_PICK, IS_SIMPLE | KEEPS_NULLS, "any"},
	{"anyLast_respect_nulls", FAMILY_PICK, IS_SIMPLE | KEEPS_NULLS, "anyLast"},
	{"first_value_respect_nulls", FAMILY_PICK, ANY_CASE | KEEPS_NULLS, "any"},
	{"last_value_respect_nulls", FAMILY_PICK, ANY_CASE | KEEPS_NULLS, "anyLast"},
	{"argMin", FAMILY_PICK_BY},
	{"argMax", FAMILY_PICK_BY},
	{"uniq", FAMILY_DISTINCT_COUNT},
	{"uniqCombined", FAMILY_DISTINCT_COUNT},
	{"uniqCombined64", FAMILY_DISTINCT_COUNT, 0, "uniqCombined"},
	{"uniqHLL12", FAMILY_DISTINCT_COUNT, 0, "uniq"},
	{"uniqTheta", FAMILY_DISTINCT_COUNT, 0, "uniq"},
	{"uniqExact", FAMILY_DISTINCT_COUNT},
	{"countDistinct", FAMILY_DISTINCT_COUNT, 0, "uniqExact"},
	{"groupBitmap", FAMILY_DISTINCT_COUNT, 0, "uniqExact"},
	{"quantile", FAMILY_QUANTILE},
	{"median", FAMILY_QUANTILE, 0, "quantile"},
	{"quantiles", FAMILY_QUANTILES},
	{"quantileTDigest", FAMILY_QUANTILE, IS_SINGLE},
	{"medianTDigest", FAMILY_QUANTILE, IS_SINGLE, "quantileTDigest"},
	{"quantilesTDigest", FAMILY_QUANTILES, IS_SINGLE},
	{"quantileExact", FAMILY_EXACT_QUANTILE},
	{"medianExact", FAMILY_EXACT_QUANTILE, 0, "quantileExact"},
	{"quantileExactHigh", FAMILY_EXACT_QUANTILE, 0, "quantileExact"},
	{"groupArray", FAMILY_LIST},
	{"groupArraySorted", FAMILY_LIST, IS_SORTED, "groupArray"},
	{"groupUniqArrayArray", FAMILY_UNION, IS_SIMPLE},
	{"groupUniqArray", FAMILY_LIST},
	{"topK", FAMILY_LIST, IS_COUNTED},
	{"sumMap", FAMILY_MAP_SUM, IS_SIMPLE},
	{"minMap", FAMILY_MAP_SUM, IS_SIMPLE | PICKS_BY_KEY},
	{"maxMap", FAMILY_MAP_SUM, IS_SIMPLE | PICKS_BY_KEY},
	{"sumMappedArrays", FAMILY_MAP_SUM, IS_SIMPLE, "sumMap"},
	{"minMappedArrays", FAMILY_MAP_SUM, IS_SIMPLE | PICKS_BY_KEY, "minMap"},
	{"maxMappedArrays", FAMILY_MAP_SUM, IS_SIMPLE | PICKS_BY_KEY, "maxMap"},
	{NULL},
};

static const char *const form_suffixes[] = {"MergeState", "Merge", "State", "SimpleState", ""};

static bool
take_suffix(const char **rest, const char *suffix)
{
	if (strncmp(*rest, suffix, strlen(suffix)) != 0)
		return false;
	*rest += strlen(suffix);
	return true;
}

static bool
parse_name_among(const Aggregate *entries, const char *name, Use *use)
{
	for (const Aggregate *entry = entries; entry->name; entry++)
	{
		size_t length = strlen(entry->name);
		const char *rest;

		if ((entry->flags & ANY_CASE ? pg_strncasecmp : strncmp)(name, entry->name, length) != 0)
			continue;
		rest = name + length;
		use->aggregate = entry;
		use->is_distinct = entry->family != FAMILY_COUNT && take_suffix(&rest, "Distinct");
		use->or_null = take_suffix(&rest, "OrNull");
		use->has_array = take_suffix(&rest, "Array");
		use->has_inner_if = take_suffix(&rest, "If");
		for (use->form = 0; !take_suffix(&rest, form_suffixes[use->form]);)
			use->form++;
		use->has_outer_if = take_suffix(&rest, "If");
		use->or_null |= take_suffix(&rest, "OrNull");
		if (*rest == '\0' && !(entry->flags & IS_STATELESS && use->form <= FORM_STATE) &&
			(use->form == FORM_PLAIN ? !(use->has_array && (use->or_null || use->is_distinct))
									 : !use->or_null && !use->is_distinct))
			return true;
	}
	return false;
}

bool
ch_parse_aggregate(const char *name, Use *use)
{
	return parse_name_among(aggregates, name, use) ||
		   parse_name_among(ch_composed_aggregates, name, use);
}

/* For a name that ch_is_aggregate() or ch_declared_type() has let through. */
Use
ch_known_aggregate(ChScope *scope, const char *name, const char *suffix)
{
	Use use = {scope};

	if (!ch_parse_aggregate(psprintf("%s%s", name, suffix), &use))
		elog(ERROR, "unrecognized aggregate \"%s\"", name);
	return use;
}

bool
ch_is_aggregate(const char *name)
{
	return ch_parse_aggregate(name, &(Use){0});
}

List *
ch_aggregate_names(void)
{
	List *names = NIL;

	for (const Aggregate *entry = aggregates; entry->name; entry++)
		names = lappend(names, (char *) entry->name);
	for (const Aggregate *entry = ch_composed_aggregates; entry->name; entry++)
		names = lappend(names, (char *) entry->name);
	return names;
}

static ChValue *
make_call(const Use *use, const ChValue *result, const char *function, List *operands,
		  const char *more)
{
	ChValue *call = ch_make(result->type, LEVEL_ATOM, "%s(%s%L%s)", function,
							use->is_distinct ? "DISTINCT " : "", operands, operands ? more : "*");
	bool is_collated = call->is_collated && use->form >= FORM_SIMPLE_STATE;

	if (use->filter)
		call = ch_make(result->type, LEVEL_ATOM, "%v FILTER (WHERE %v)", call, use->filter);
	if (call->has_window || (call->has_aggregate && !use->over))
		ch_report(use->scope->spot, ERRCODE_GROUPING_ERROR,
				  "An alias hides a column of the same name; write the column as table.column.",
				  "aggregate function calls cannot be nested");
	if (use->over)
		call = ch_make(result->type, LEVEL_ATOM, "%v%v", call, use->over);
	else
		call->has_aggregate = use->scope->has_aggregates = true;
	call->type = result->type;
	call->oid = result->oid;
	call->is_collated = is_collated;
	call->is_total = !use->over && use->aggregate->family != FAMILY_PICK &&
					 use->aggregate->family != FAMILY_PICK_BY;
	call->shows_order &= use->aggregate->family < FAMILY_UNION;
	call->reads_row = true;
	return call;
}

static char *
our_function(const Aggregate *aggregate, const char *suffix)
{
	char *name = psprintf("%s%s", ch_our_name(aggregate), suffix);

	return psprintf(strcmp(name, "any") == 0 ? "matview_ch.\"%s\"" : "matview_ch.%s", name);
}

/* Our own sumMap takes only a map. */
bool
ch_folds_maps(const Aggregate *aggregate, const ChType *type)
{
	return aggregate->family == FAMILY_MAP_SUM &&
		   (aggregate->flags & PICKS_BY_KEY || type->kind == CH_TUPLE);
}

const char *
ch_plain_function(const Aggregate *aggregate, const ChType *type)
{
	if (aggregate->family == FAMILY_PICK_BY)
		return our_function(aggregate, "First");
	return aggregate->flags & IS_BUILTIN && !ch_has_nanoseconds(type) ? ch_our_name(aggregate)
																	  : our_function(aggregate, "");
}

/* A t-digest of few values gives one of them, where our quantiles interpolate. */
static ChValue *
ranked_quantile(const Use *use, ChValue *state)
{
	ChValue result = ch_raw_result(use);
	const char *level = ch_parameter_argument(use);

	return ch_typed(ch_make(result.type, LEVEL_ATOM, "matview_ch.quantile_disc(%v%s)", state,
							*level ? level : ", 0.5"),
					result.type);
}

static ChValue *
plain_call(const Use *use, List *operands)
{
	const Aggregate *aggregate = use->aggregate;
	ChValue result = ch_raw_result(use);
	ChValue *value;

	/* NaN is then the result only if there is nothing else, as it is for min. */
	if (strcmp(aggregate->name, "max") == 0 && result.type->kind == CH_FLOAT)
	{
		value = ch_make(result.type, LEVEL_AFFIX, "-%a", linitial(operands));
		return ch_make(result.type, LEVEL_AFFIX, "-%v",
					   make_call(use, &result, "min", list_make1(value), ""));
	}
	if (ch_folds_maps(aggregate, result.type))
		return make_call(use, &result, "matview_ch.fold_map", operands,
						 psprintf(", '%.3s'", aggregate->name));
	if (aggregate->family == FAMILY_EXTREME &&
		(result.type->kind == CH_UUID || result.type->kind == CH_TUPLE))
		return make_call(
			use, &result, aggregate->name[1] == 'i' ? "matview_ch.argMin" : "matview_ch.argMax",
			list_make2(linitial(operands), result.type->kind == CH_UUID
											   ? linitial(operands)
											   : ch_sortable(use->scope, linitial(operands))),
			"");
	if (aggregate->flags & IS_SINGLE)
		return ranked_quantile(use, make_call(use, &(ChValue){.type = &ch_string},
											  "matview_ch.quantileState", operands, ""));
	return make_call(use, &result, ch_plain_function(aggregate, result.type), operands,
					 ch_parameter_argument(use));
}

/* Of Nullable values, none gives NULL but one gives nan. */
static ChValue *
fill_sample(const Use *use, ChValue *value, List *operands)
{
	ChValue result = {.type = &ch_float64, .oid = FLOAT8OID};

	if (!(use->aggregate->flags & IS_SAMPLE) || !value->type->is_nullable)
		return value;
	return ch_make(value->type, LEVEL_ATOM, "coalesce(%v, %v * 'NaN')::%t", value,
				   make_call(use, &result, "avg", operands, ""), value->type);
}

static ChValue *
aggregate_states(Use *use, List *values)
{
	ChValue *state = ch_take_state(use, values);
	ChValue result;
	ChValue *value;

	if (use->form == FORM_MERGE_STATE || use->aggregate->recipe)
	{
		value = make_call(use, state, our_function(use->aggregate, "MergeState"), values, "");
		return use->form == FORM_MERGE ? ch_recipe_result(use, value) : value;
	}
	result = ch_raw_result(use);
	if (use->aggregate->flags & IS_SINGLE)
		value = ranked_quantile(use,
								make_call(use, state, "matview_ch.quantileMergeState", values, ""));
	else
		value = make_call(use, &result, our_function(use->aggregate, "Merge"), values,
						  ch_parameter_argument(use));
	return ch_fill_empty(use, ch_finish_result(use, value), true);
}

static ChValue *
aggregate_values(Use *use, List *values, bool may_be_empty)
{
	const char *name = psprintf("%s%s", use->aggregate->name, use->has_inner_if ? "If" : "");
	bool is_pair = use->aggregate->family == FAMILY_MAP_SUM && list_length(values) == 2;
	List *operands;
	ChValue *value;
	ChType *simple;

	if (is_pair && use->form != FORM_STATE)
		values = list_make1(ch_make_tuple(values, NULL));
	foreach_ptr (ChValue, part, values)
	{
		const ChType *type = ch_undecorated(part->type);

		/* In fStateIf it is If that skips the NULLs, and the state never sees one. */
		if (use->form == FORM_STATE && use->has_outer_if)
			type = ch_nullable_if(type, false);
		use->types = lappend(use->types, (ChType *) type);
	}
	if (use->form == FORM_STATE || (use->aggregate->recipe && use->form == FORM_PLAIN))
	{
		List *types =
			use->has_inner_if ? lappend(list_copy(use->types), (ChType *) &ch_uint8) : use->types;
		ChValue result = {.type = ch_state_type(name, use->parameters, types, use->scope->spot)};

		if (use->aggregate->family == FAMILY_MAP_SUM &&
			((ChValue *) linitial(values))->type->fields)
			values = ch_tuple_elements(linitial(values));
		if (use->aggregate->family == FAMILY_MAP_SUM && list_length(values) == 2)
			values = list_make1(ch_make_map(use->scope, linitial(values), lsecond(values)));
		operands = use->aggregate->recipe ? list_make1(ch_recipe_operands(use, values))
										  : ch_make_operands(use, values);
		value = make_call(use, &result,
						  our_function(use->aggregate, use->aggregate->family == FAMILY_PICK_BY
														   ? "FirstState"
														   : "State"),
						  operands, "");
		return use->form == FORM_STATE ? value : ch_recipe_result(use, value);
	}
	if (use->form == FORM_SIMPLE_STATE && !(use->aggregate->flags & IS_SIMPLE))
		ch_refuse(use->scope->spot, psprintf("SimpleAggregateFunction of \"%s\"", name),
				  "Use -State and -Merge.");

	operands = ch_make_operands(use, values);
	value = ch_fill_empty(use, ch_finish_result(use, plain_call(use, operands)),
						  may_be_empty || use->filter);
	value = fill_sample(use, value, operands);
	if (use->form != FORM_SIMPLE_STATE)
		return value;
	simple = ch_copy(ch_simple_state_type(use->aggregate->name, value->type, use->scope->spot));
	if (use->aggregate->family == FAMILY_UNION)
		simple->parameters = use->parameters;
	return ch_typed(value, simple);
}

/* The aggregate of the elements of arrays that go in step. */
static ChValue *
reduce(const Use *outer, List *arrays)
{
	ChScope scope = {outer->scope->script, .spot = outer->scope->spot};
	Use use = {&scope, outer->aggregate, outer->form, .parameters = outer->parameters};
	List *elements = NIL;
	List *labels = NIL;
	ChValue *value;
	ListCell *cell;

	if (outer->scope->is_definition || !arrays)
		ch_refuse(scope.spot, "aggregating an array here", "Use arraySum, arrayMax or their like.");
	foreach (cell, arrays)
	{
		ChValue *array = lfirst(cell);

		ch_require_operand(&use, array->type->kind == CH_ARRAY, array);
		if (use.aggregate->family < FAMILY_PICK)
			lfirst(cell) = array = ch_showing_order(array, false);
		labels = lappend(labels, psprintf("_e%d", foreach_current_index(cell) + 1));
		value = ch_make(array->type->element, LEVEL_ATOM, "%s", llast(labels));
		elements = lappend(elements, ch_from_element(value));
		if (array != linitial(arrays))
			lfirst(cell) =
				ch_make(array->type, LEVEL_ATOM, "matview_ch.in_step(%v, cardinality(%v))", array,
						linitial(arrays));
	}
	value = use.form <= FORM_MERGE ? aggregate_states(&use, elements)
								   : aggregate_values(&use, elements, true);
	return ch_as_stable(ch_held_as(
		ch_typed(ch_make(value->type, LEVEL_ATOM, "(SELECT %s FROM unnest(%L) AS _reduced (%s))",
						 value->sql, arrays, sql_join(labels, ", ")),
				 value->type),
		value->oid));
}

/* arrayReduce('name', arrays), and with a `text` initializeAggregation('name', values). */
ChValue *
ch_reduce_arrays(const ChCall *call)
{
	ChNode *function = ch_parse_type_text(ARG(0)->literal);
	Use use = {call->scope};
	List *arrays = list_copy_tail(call->args, 1);
	ListCell *cell;

	if (!ch_parse_aggregate(function->text, &use) || use.has_array || use.has_inner_if ||
		use.has_outer_if || use.is_distinct || use.or_null)
		ch_refuse(call->node->spot, psprintf("aggregate function \"%s\" here", function->text),
				  NULL);
	use.parameters = ch_parameter_texts(function);
	foreach (cell, call->function->text ? arrays : NIL)
		lfirst(cell) = ch_make_container(
			call->scope, ch_array_type(((ChValue *) lfirst(cell))->type, call->node->spot),
			list_make1(lfirst(cell)));
	return reduce(&use, arrays);
}

/* The -Array combinator collects all the elements, and then aggregates those. */
static ChValue *
aggregate_elements(Use *use, List *arrays)
{
	const ChSelect *select = use->scope->select;
	ChValue *array = arrays ? linitial(arrays) : NULL;
	ListCell *cell;

	/* An aggregate that reads no column would belong to the subquery of reduce(). */
	if (array && !array->reads_row && !(use->filter && use->filter->reads_row) &&
		(use->form == FORM_STATE || strcmp(use->aggregate->name, "groupArray") != 0))
	{
		if (select->from || select->where || use->filter)
			ch_refuse(use->scope->spot, "-Array of a constant here",
					  "Make it a column of a subquery.");
		return reduce(use, arrays);
	}
	foreach (cell, arrays)
	{
		const ChType *type = ch_undecorated((array = lfirst(cell))->type);

		ch_require_operand(use, type->kind == CH_ARRAY, array);
		array = make_call(use, &(ChValue){.type = &ch_string}, "array_agg",
						  list_make1(ch_as_element(array)), "");
		array = ch_make(&ch_string, LEVEL_ATOM, "matview_ch.array_flattened(%v)", array);
		lfirst(cell) = array = ch_or_zero(ch_from_nested(array, type));
	}
	if (list_length(arrays) != 1 || strcmp(use->aggregate->name, "groupArray") != 0 ||
		use->form == FORM_STATE || use->parameters || array->type->element->is_nullable)
		return reduce(use, arrays);
	if (use->form == FORM_PLAIN)
		return array;
	return ch_typed(array, ch_simple_state_type("groupArrayArray", array->type, use->scope->spot));
}

static void
read_parameters(Use *use, List *parameters)
{
	foreach_ptr (ChValue, value, parameters)
	{
		if (!ch_is_string_literal(value) &&
			(!value->literal || !ch_is_number(value->type) || value->oid == BOOLOID))
			ch_error(use->scope->spot, ERRCODE_SYNTAX_ERROR, "parameter must be a literal");
		use->parameters =
			lappend(use->parameters, ch_is_string_literal(value) ? ch_quote_string(value->literal)
																 : (char *) value->literal);
	}
}

/* Takes the arguments of If into the filter, and returns the others. */
static List *
read_arguments(Use *use, const ChNode *node, List *args)
{
	int nconditions = use->has_outer_if + (use->has_inner_if && use->form > FORM_MERGE);
	int nvalues = list_length(args) - nconditions;
	ListCell *cell;

	if (nvalues < 0)
		ch_error(node->spot, ERRCODE_UNDEFINED_FUNCTION, "function %s needs a condition",
				 node->text);
	for_each_from (cell, args, nvalues)
		ch_add_filter(use, ch_condition(use->scope, lfirst(cell)));
	return list_truncate(args, nvalues);
}

ChValue *
ch_call_aggregate(ChScope *scope, const ChNode *node, List *parameters, List *args, ChValue *over,
				  bool may_be_empty)
{
	bool counts_distinct = node->is_distinct && pg_strncasecmp(node->text, "count", 5) == 0;
	Use use = ch_known_aggregate(scope, counts_distinct ? "uniqExact" : "",
								 node->text + 5 * counts_distinct);
	List *values;

	if (!scope->select)
		ch_error(node->spot, ERRCODE_GROUPING_ERROR, "aggregate functions are not allowed here");
	use.over = over;
	use.is_distinct |= node->is_distinct && !counts_distinct;
	if (use.is_distinct &&
		(use.form != FORM_PLAIN || use.has_array || use.aggregate->recipe || over))
		ch_refuse(node->spot, psprintf("%s with DISTINCT here", node->text),
				  "Aggregate the result of SELECT DISTINCT.");
	read_parameters(&use, parameters);
	values = read_arguments(&use, node, args);

	/* Guides write sum(state), which can mean only one thing. */
	if (use.aggregate->family == FAMILY_SUM && !use.aggregate->recipe && use.form == FORM_PLAIN &&
		values && ((ChValue *) linitial(values))->type->kind == CH_STATE)
		use.form = FORM_MERGE;
	if (use.has_array && use.form > FORM_MERGE)
		return aggregate_elements(&use, values);
	return use.form <= FORM_MERGE ? aggregate_states(&use, values)
								  : aggregate_values(&use, values, may_be_empty);
}

ChValue *
ch_finalize_state(const ChCall *call)
{
	const ChType *state = ARG(0)->type;
	Use use;
	ChValue result;
	ChValue *value;

	if (state->kind != CH_STATE)
		ch_wrong_argument(call->scope, call->node->text, ARG(0));
	if (!state->function)
		return ch_make(ch_nullable_if(state->element, true), LEVEL_ATOM,
					   "matview_ch.finalizeAggregation(%v)", ARG(0));
	use = ch_known_aggregate(call->scope, state->function, "Merge");
	use.parameters = state->parameters;
	use.types = ch_state_values(&use, state);
	if (use.aggregate->recipe)
		return ch_recipe_result(&use, ARG(0));
	result = ch_raw_result(&use);
	value = ch_typed(ch_make(result.type, LEVEL_ATOM, "matview_ch.finalizeAggregation(%v%s)",
							 ARG(0), ch_parameter_argument(&use)),
					 result.type);
	if (use.aggregate->flags & IS_SINGLE)
		value = ranked_quantile(&use, ARG(0));
	value = ch_finish_result(&use, ch_held_as(value, result.oid));
	return use.aggregate->family <= FAMILY_DISTINCT_COUNT ? ch_or_zero(value)
														  : ch_fill_empty(&use, value, true);
}
