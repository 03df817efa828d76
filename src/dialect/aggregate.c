/*
 * aggregate.c
 *    Aggregates with their combinators, and the types of their states.
 *
 * Whatever the form, values become operands that PostgreSQL's aggregate takes,
 * and its result is finished into what ClickHouse's gives.  A state holds the
 * operands, so its ClickHouse type tells how to finish it.
 */
#include "postgres.h"

#include "dialect/aggregate.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

typedef enum Family
{
	FAMILY_COUNT,
	FAMILY_DISTINCT_COUNT,
	FAMILY_SUM,
	FAMILY_MEAN,
	FAMILY_SPREAD,
	FAMILY_BITS,
	FAMILY_EXTREME,
	FAMILY_PICK,
	FAMILY_PICK_BY,
	FAMILY_QUANTILE,
	FAMILY_QUANTILES,
	FAMILY_EXACT_QUANTILE,
	FAMILY_LIST,
	FAMILY_UNION,
	FAMILY_MAP_SUM,
} Family;

#define IS_SIMPLE 0x10	/* SimpleAggregateFunction can name it */
#define IS_SAMPLE 0x20	/* one value is not enough */
#define IS_SINGLE 0x40	/* gives Float32 */
#define IS_BUILTIN 0x80 /* the plain form is PostgreSQL's own */

typedef struct Aggregate
{
	const char *name;
	Family family;
	int flags;
	const char *ours; /* the name of its state and of our forms, if not `name` */
} Aggregate;

static const Aggregate aggregates[] = {
	{"count", FAMILY_COUNT, ANY_CASE | IS_BUILTIN},
	{"sum", FAMILY_SUM, ANY_CASE | IS_BUILTIN | IS_SIMPLE},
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
	{"groupBitOr", FAMILY_BITS, IS_SIMPLE},
	{"any", FAMILY_PICK, IS_SIMPLE},
	{"anyLast", FAMILY_PICK, IS_SIMPLE},
	{"first_value", FAMILY_PICK, ANY_CASE, "any"},
	{"last_value", FAMILY_PICK, ANY_CASE, "anyLast"},
	{"argMin", FAMILY_PICK_BY},
	{"argMax", FAMILY_PICK_BY},
	{"uniq", FAMILY_DISTINCT_COUNT},
	{"uniqCombined", FAMILY_DISTINCT_COUNT},
	{"uniqCombined64", FAMILY_DISTINCT_COUNT, 0, "uniqCombined"},
	{"uniqExact", FAMILY_DISTINCT_COUNT},
	{"countDistinct", FAMILY_DISTINCT_COUNT, 0, "uniqExact"},
	{"quantile", FAMILY_QUANTILE},
	{"median", FAMILY_QUANTILE, 0, "quantile"},
	{"quantiles", FAMILY_QUANTILES},
	{"quantileTDigest", FAMILY_QUANTILE, IS_SINGLE},
	{"quantilesTDigest", FAMILY_QUANTILES, IS_SINGLE},
	{"quantileExact", FAMILY_EXACT_QUANTILE},
	{"medianExact", FAMILY_EXACT_QUANTILE, 0, "quantileExact"},
	{"groupArray", FAMILY_LIST},
	{"groupUniqArray", FAMILY_LIST},
	{"groupUniqArrayArray", FAMILY_UNION, IS_SIMPLE},
	{"sumMap", FAMILY_MAP_SUM, IS_SIMPLE},
};

typedef enum Form
{
	FORM_MERGE_STATE,
	FORM_MERGE,
	FORM_STATE,
	FORM_SIMPLE_STATE,
	FORM_PLAIN,
} Form;

static const char *const form_suffixes[] = {"MergeState", "Merge", "State", "SimpleState", ""};

/* A name is the aggregate, an optional If, the form, and another optional If. */
typedef struct Use
{
	ChScope *scope;
	const Aggregate *aggregate;
	Form form;
	bool has_inner_if;
	bool has_outer_if;
	List *parameters; /* strings */
	List *types;	  /* of the values that are, or were, aggregated */
	ChValue *filter;
	ChValue *over;
} Use;

static bool
take_suffix(const char **rest, const char *suffix)
{
	if (strncmp(*rest, suffix, strlen(suffix)) != 0)
		return false;
	*rest += strlen(suffix);
	return true;
}

static bool
parse_name(const char *name, Use *use)
{
	for (const Aggregate *entry = aggregates; entry < aggregates + lengthof(aggregates); entry++)
	{
		size_t length = strlen(entry->name);
		const char *rest;

		if ((entry->flags & ANY_CASE ? pg_strncasecmp : strncmp)(name, entry->name, length) != 0)
			continue;
		rest = name + length;
		use->aggregate = entry;
		use->has_inner_if = take_suffix(&rest, "If");
		for (use->form = 0; !take_suffix(&rest, form_suffixes[use->form]);)
			use->form++;
		use->has_outer_if = take_suffix(&rest, "If");
		if (*rest == '\0')
			return true;
	}
	return false;
}

bool
ch_is_aggregate(const char *name)
{
	return parse_name(name, &(Use){0});
}

static const char *
our_name(const Aggregate *aggregate)
{
	return aggregate->ours ? aggregate->ours : aggregate->name;
}

static void
require(const Use *use, bool is_suitable, const ChValue *value)
{
	if (!is_suitable)
		ch_wrong_argument(use->scope, use->aggregate->name, value);
}

/* A state cannot hold an enum or an array, but can hold its text. */
static ChValue *
kept_operand(const Use *use, ChValue *value)
{
	if (use->form >= FORM_SIMPLE_STATE || (value->type->kind != CH_ARRAY && !value->type->sql_name))
		return ch_exact(value);
	return ch_as_stable(ch_make(&ch_string, LEVEL_ATOM, "%a::text", value));
}

static ChValue *
first_operand(const Use *use, ChValue *value)
{
	const ChType *type = value->type;

	require(use,
			type->kind != CH_INTERVAL &&
				(type->kind != CH_STATE || use->aggregate->family == FAMILY_COUNT ||
				 (use->form == FORM_PLAIN && (use->aggregate->family == FAMILY_PICK ||
											  use->aggregate->family == FAMILY_PICK_BY))),
			value);
	switch (use->aggregate->family)
	{
		case FAMILY_COUNT:
			return ch_exact(value);
		case FAMILY_SUM:
			require(use, ch_is_number(type), value);
			return type->kind == CH_FLOAT ? ch_float(ch_exact(value)) : ch_exact(ch_number(value));
		case FAMILY_QUANTILE:
			if (ch_is_time(type))
				return ch_float(ch_time_number(use->scope, value, true));
			/* FALLTHROUGH */
		case FAMILY_QUANTILES:
		case FAMILY_SPREAD:
		case FAMILY_MEAN:
			require(use, ch_is_number(type), value);
			if (type->kind == CH_DECIMAL && use->aggregate->family == FAMILY_MEAN)
				return value;
			return ch_float(type->kind == CH_FLOAT ? ch_exact(value) : value);
		case FAMILY_BITS:
		case FAMILY_EXACT_QUANTILE:
			require(use, ch_is_number(type) || ch_is_time(type), value);
			return ch_exact(ch_number(value));
		case FAMILY_EXTREME:
			if (type->kind == CH_ENUM || type->kind == CH_BOOL)
				return ch_exact(type->kind == CH_ENUM ? ch_enum_number(value) : ch_number(value));
			require(use, type->kind != CH_ARRAY || use->form >= FORM_SIMPLE_STATE, value);
			return ch_sortable(use->scope, ch_exact(value));
		case FAMILY_UNION:
			require(use, type->kind == CH_ARRAY, value);
			return type->element->sql_name ? ch_convert(use->scope, value, &ch_strings) : value;
		case FAMILY_MAP_SUM:
			require(use, type->kind == CH_MAP && ch_is_number(type->element), value);
			return value;
		case FAMILY_PICK_BY:
			return ch_collated(kept_operand(use, value));
		default:
			return kept_operand(use, value);
	}
}

static void
add_filter(Use *use, ChValue *condition)
{
	use->filter = use->filter ? ch_make(&ch_uint8, LEVEL_AND, "%l AND %r", use->filter, condition)
							  : condition;
}

static List *
make_operands(Use *use, List *values)
{
	Family family = use->aggregate->family;
	int expected = family == FAMILY_PICK_BY ? 2 : 1;
	List *operands = NIL;
	ListCell *cell;

	if (list_length(values) != expected && !(family == FAMILY_COUNT && values == NIL) &&
		!(family == FAMILY_DISTINCT_COUNT && values != NIL))
		ch_error(use->scope->spot, ERRCODE_UNDEFINED_FUNCTION,
				 "wrong number of arguments for function %s", use->aggregate->name);
	foreach (cell, values)
	{
		ChValue *value = lfirst(cell);
		bool is_order = family == FAMILY_PICK_BY && foreach_current_index(cell) == 1;

		/* ClickHouse passes over NaN, which to PostgreSQL is the greatest of all. */
		if (value->type->kind == CH_FLOAT &&
			(is_order ? strcmp(use->aggregate->name, "argMax") == 0
					  : use->form == FORM_STATE && strcmp(use->aggregate->name, "max") == 0))
			add_filter(use, ch_make(&ch_uint8, LEVEL_COMPARISON, "%r <> 'NaN'", value));
		if (value->type->is_nullable && family == FAMILY_DISTINCT_COUNT && list_length(values) > 1)
			add_filter(use, ch_make(&ch_uint8, LEVEL_COMPARISON, "%r IS NOT NULL", value));
		if (is_order && value->type->kind == CH_ENUM)
			value = ch_enum_number(value);
		operands = lappend(operands, is_order ? ch_sortable(use->scope, ch_exact(value))
											  : first_operand(use, value));
	}
	if (family == FAMILY_DISTINCT_COUNT && list_length(values) > 1)
		return list_make1(ch_make(&ch_string, LEVEL_ATOM, "ROW(%L)", operands));
	return operands;
}

/* What PostgreSQL's aggregate gives, with no text yet. */
static ChValue
raw_result(const Use *use)
{
	Family family = use->aggregate->family;
	const ChType *first = use->types ? ch_nullable_if(linitial(use->types), false) : NULL;
	const ChType *type = &ch_uint64;

	if (family != FAMILY_COUNT && family != FAMILY_DISTINCT_COUNT)
		type = ch_nullable_if(first_operand(use, ch_null(first))->type, false);
	if (family == FAMILY_LIST || family == FAMILY_QUANTILES)
	{
		ch_container_type(CH_ARRAY, first, use->scope->spot);
		type = ch_container_type(CH_ARRAY, type, use->scope->spot);
	}
	if (family == FAMILY_SUM && type->kind == CH_INT)
		return (ChValue){.type = ch_int_type(64, type->is_signed),
						 .oid = ch_type_oid(type) == INT8OID ? NUMERICOID : INT8OID};
	return (ChValue){.type = type, .oid = ch_type_oid(type)};
}

static const ChType *
sum_type(const ChType *type)
{
	if (type->kind == CH_DECIMAL)
		return ch_decimal_type(Max(type->size, 38), type->scale);
	return type->kind == CH_FLOAT ? &ch_float64 : ch_int_type(64, type->is_signed);
}

static ChValue *
finish_quantile(const Use *use, ChValue *raw, const ChType *type)
{
	const ChType *number = use->aggregate->flags & IS_SINGLE ? &ch_float32 : &ch_float64;

	if (raw->type->kind == CH_ARRAY)
		return ch_convert(use->scope, raw, ch_container_type(CH_ARRAY, number, use->scope->spot));
	if (type->kind == CH_DECIMAL && number == &ch_float64)
		return ch_make(type, LEVEL_ATOM, "trunc(%a::numeric, %d)", raw, type->scale);
	return ch_convert(use->scope, raw, ch_is_time(type) ? type : number);
}

/* From PostgreSQL's result to ClickHouse's, but for what it gives over no values. */
static ChValue *
finish(const Use *use, ChValue *raw)
{
	const ChType *type = use->types ? ch_nullable_if(linitial(use->types), false) : NULL;

	switch (use->aggregate->family)
	{
		case FAMILY_COUNT:
		case FAMILY_DISTINCT_COUNT:
			return raw;
		case FAMILY_SUM:
			return ch_exact(ch_typed(raw, sum_type(type)));
		case FAMILY_MEAN:
			return ch_float(raw);
		case FAMILY_SPREAD:
			return type->kind == CH_FLOAT ? ch_convert(use->scope, raw, type) : raw;
		case FAMILY_QUANTILE:
		case FAMILY_QUANTILES:
			return finish_quantile(use, raw, type);
		case FAMILY_MAP_SUM:
			return ch_typed(raw,
							ch_container_type(CH_MAP, sum_type(type->element), use->scope->spot));
		case FAMILY_LIST:
			return ch_convert(use->scope, raw, ch_container_type(CH_ARRAY, type, use->scope->spot));
		case FAMILY_UNION:
			return ch_convert(use->scope, raw,
							  ch_container_type(CH_ARRAY, ch_nullable_if(type->element, false),
												use->scope->spot));
		default:
			if (use->aggregate->family == FAMILY_EXTREME && type->kind == CH_UUID)
				return ch_sortable(use->scope, raw); /* which undoes itself */
			if (type->kind == CH_ARRAY && raw->type->kind == CH_STRING)
				return ch_as_stable(ch_make(type, LEVEL_ATOM, "%a::%t", raw, type));
			return ch_convert(use->scope, raw, type);
	}
}

static bool
has_nullable_values(const Use *use)
{
	ListCell *cell;

	foreach (cell, use->types)
	{
		if (((ChType *) lfirst(cell))->is_nullable)
			return true;
	}
	return false;
}

static ChValue *
or_nan(ChValue *value)
{
	return ch_make(value->type, LEVEL_ATOM, "coalesce(%v, 'NaN')", value);
}

/* Where PostgreSQL gives NULL, ClickHouse gives zero or nan, unless the values are Nullable. */
static ChValue *
fill_empty(const Use *use, ChValue *value, bool may_be_empty)
{
	Family family = use->aggregate->family;
	bool is_nullable = has_nullable_values(use);

	if (family == FAMILY_COUNT || family == FAMILY_DISTINCT_COUNT)
		return value;
	if (family == FAMILY_QUANTILES && (may_be_empty || is_nullable))
		return ch_make(value->type, LEVEL_ATOM, "coalesce(%v, array_fill('NaN'::%t, ARRAY[%d]))",
					   value, value->type->element, list_length(use->parameters));
	if (family >= FAMILY_LIST || (is_nullable && value->type->kind >= CH_ARRAY))
		return ch_or_zero(value);
	if (is_nullable)
		return ch_typed(value, ch_nullable_if(value->type, true));
	if (!may_be_empty && !(use->aggregate->flags & IS_SAMPLE))
		return value;
	if (value->type->kind == CH_FLOAT &&
		(family == FAMILY_MEAN || family == FAMILY_SPREAD || family >= FAMILY_QUANTILE))
		return or_nan(value);
	return ch_or_zero(value);
}

/* The argument that follows the values or the state, with its comma. */
static const char *
level_argument(const Use *use)
{
	Family family = use->aggregate->family;
	int count = list_length(use->parameters);
	ListCell *cell;

	if (family == FAMILY_DISTINCT_COUNT)
		return ""; /* a sketch's size */
	if (family == FAMILY_QUANTILES
			? count == 0
			: count > (family == FAMILY_QUANTILE || family == FAMILY_EXACT_QUANTILE))
		ch_error(use->scope->spot, ERRCODE_FEATURE_NOT_SUPPORTED,
				 "function %s with %d parameters is not supported", use->aggregate->name, count);
	foreach (cell, use->parameters)
	{
		double level = strtod(lfirst(cell), NULL);

		if (!(level >= 0 && level <= 1))
			ch_error(use->scope->spot, ERRCODE_INVALID_PARAMETER_VALUE,
					 "level of a quantile must be from 0 to 1");
	}
	if (count == 0)
		return "";
	return psprintf(family == FAMILY_QUANTILES ? ", ARRAY[%s]::float8[]" : ", %s",
					ch_join(use->parameters, ", "));
}

static ChValue *
make_call(const Use *use, const ChValue *result, const char *function, List *operands,
		  const char *more)
{
	ChValue *call =
		ch_make(result->type, LEVEL_ATOM, "%s(%L%s)", function, operands, operands ? more : "*");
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
	call->reads_row = true;
	return call;
}

static char *
our_function(const Aggregate *aggregate, const char *suffix)
{
	char *name = psprintf("%s%s", our_name(aggregate), suffix);

	return psprintf(strcmp(name, "any") == 0 ? "matview_ch.\"%s\"" : "matview_ch.%s", name);
}

static ChValue *
plain_call(const Use *use, List *operands)
{
	const Aggregate *aggregate = use->aggregate;
	ChValue result = raw_result(use);
	ChValue *value;

	/* NaN is then the result only if there is nothing else, as it is for min. */
	if (strcmp(aggregate->name, "max") == 0 && result.type->kind == CH_FLOAT)
	{
		value = ch_make(result.type, LEVEL_AFFIX, "-%a", linitial(operands));
		return ch_make(result.type, LEVEL_AFFIX, "-%v",
					   make_call(use, &result, "min", list_make1(value), ""));
	}
	if (aggregate->family == FAMILY_EXTREME && result.type->kind == CH_UUID)
		return make_call(use, &result,
						 aggregate->name[1] == 'i' ? "matview_ch.argMin" : "matview_ch.argMax",
						 list_concat_copy(operands, operands), "");
	return make_call(use, &result,
					 aggregate->flags & IS_BUILTIN ? aggregate->name : our_function(aggregate, ""),
					 operands, level_argument(use));
}

/* The types of the values in a state.  One that the dialect did not make tells only its result's.
 */
static List *
state_values(const Use *use, const ChType *state)
{
	Use maker;

	if (!state->function)
		return list_make1(
			(ChType *) (use->aggregate->family == FAMILY_LIST && state->element->kind == CH_ARRAY
							? state->element->element
							: state->element));
	parse_name(state->function, &maker);
	return list_truncate(list_copy(state->arguments),
						 list_length(state->arguments) - maker.has_inner_if);
}

/* Can one function read what the other wrote? */
static bool
share_states(const Aggregate *a, const Aggregate *b)
{
	if (Min(a->family, b->family) >= FAMILY_QUANTILE &&
		Max(a->family, b->family) <= FAMILY_QUANTILES)
		return (a->flags & IS_SINGLE) == (b->flags & IS_SINGLE);
	return strcmp(our_name(a), our_name(b)) == 0;
}

static ChValue *
take_state(Use *use, List *values)
{
	ChValue *state = values ? linitial(values) : NULL;
	Use maker;

	if (list_length(values) != 1 || state->type->kind != CH_STATE)
		ch_report(use->scope->spot, ERRCODE_DATATYPE_MISMATCH,
				  "Aggregate plain values, and SimpleAggregateFunction columns, without -Merge.",
				  "function %sMerge takes one state", use->aggregate->name);
	if (state->type->function && parse_name(state->type->function, &maker) &&
		!share_states(maker.aggregate, use->aggregate))
		ch_error(use->scope->spot, ERRCODE_DATATYPE_MISMATCH,
				 "function %sMerge cannot read a state of %s", use->aggregate->name,
				 state->type->function);
	use->types = state_values(use, state->type);
	return state;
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
	ChValue *state = take_state(use, values);
	char *function = our_function(use->aggregate, form_suffixes[use->form]);
	ChValue result = use->form == FORM_MERGE ? raw_result(use) : *state;

	if (use->form == FORM_MERGE_STATE)
		return make_call(use, &result, function, values, "");
	return fill_empty(
		use, finish(use, make_call(use, &result, function, values, level_argument(use))), true);
}

static ChValue *
aggregate_values(Use *use, List *values, bool may_be_empty)
{
	List *operands = make_operands(use, values);
	const char *name = psprintf("%s%s", use->aggregate->name, use->has_inner_if ? "If" : "");
	ChValue *value;
	ListCell *cell;

	foreach (cell, values)
	{
		const ChType *type = ch_undecorated(((ChValue *) lfirst(cell))->type);

		/* In fStateIf it is If that skips the NULLs, and the state never sees one. */
		if (use->form == FORM_STATE && use->has_outer_if)
			type = ch_nullable_if(type, false);
		use->types = lappend(use->types, (ChType *) type);
	}
	if (use->form == FORM_STATE)
	{
		List *types = use->has_inner_if ? lappend(use->types, (ChType *) &ch_uint8) : use->types;
		ChValue result = {.type = ch_state_type(name, use->parameters, types, use->scope->spot)};

		return make_call(use, &result, our_function(use->aggregate, "State"), operands, "");
	}

	value = fill_empty(use, finish(use, plain_call(use, operands)), may_be_empty || use->filter);
	value = fill_sample(use, value, operands);
	if (use->form == FORM_SIMPLE_STATE)
		return ch_typed(value,
						ch_simple_state_type(use->aggregate->name, value->type, use->scope->spot));
	return value;
}

static void
read_parameters(Use *use, const ChNode *node)
{
	ListCell *cell;

	foreach (cell, node->parameters)
	{
		ChValue *value = ch_expression(use->scope, lfirst(cell));

		if (!value->literal || !ch_is_number(value->type) || value->oid == BOOLOID)
			ch_error(node->spot, ERRCODE_SYNTAX_ERROR, "parameter must be a number");
		use->parameters = lappend(use->parameters, (char *) value->literal);
	}
}

/* Translates the arguments, and takes those of If into the filter. */
static List *
read_arguments(Use *use, const ChNode *node)
{
	int nconditions = use->has_outer_if + (use->has_inner_if && use->form > FORM_MERGE);
	int nvalues = list_length(node->args) - nconditions;
	List *values = NIL;
	ListCell *cell;

	if (nvalues < 0)
		ch_error(node->spot, ERRCODE_UNDEFINED_FUNCTION, "function %s needs a condition",
				 node->text);
	foreach (cell, node->args)
	{
		ChNode *arg = lfirst(cell);

		if (foreach_current_index(cell) >= nvalues)
			add_filter(use, ch_condition(use->scope, ch_expression(use->scope, arg)));
		else if (arg->kind != NODE_STAR || use->aggregate->family != FAMILY_COUNT)
			values = lappend(values, ch_expression(use->scope, arg));
	}
	return values;
}

ChValue *
ch_call_aggregate(ChScope *scope, ChNode *node)
{
	Use use = {scope};
	bool may_be_empty = !scope->is_grouped;
	List *values;

	parse_name(node->text, &use);
	if (!scope->select)
		ch_error(node->spot, ERRCODE_GROUPING_ERROR, "aggregate functions are not allowed here");
	if (node->is_distinct && use.aggregate->family != FAMILY_COUNT)
		ch_refuse(node->spot, psprintf("%s(DISTINCT ...)", node->text),
				  "Aggregate the result of SELECT DISTINCT.");
	if (node->is_distinct)
		parse_name(psprintf("uniqExact%s", node->text + strlen("count")), &use);
	read_parameters(&use, node);
	values = read_arguments(&use, node);
	if (node->window)
		use.over = ch_over_clause(scope, node->window, &may_be_empty);

	/* Guides write sum(state), which can mean only one thing. */
	if (use.aggregate->family == FAMILY_SUM && use.form == FORM_PLAIN && values &&
		((ChValue *) linitial(values))->type->kind == CH_STATE)
		use.form = FORM_MERGE;
	return use.form <= FORM_MERGE ? aggregate_states(&use, values)
								  : aggregate_values(&use, values, may_be_empty);
}

ChValue *
ch_finalize_state(const ChCall *call)
{
	const ChType *state = ARG(0)->type;
	Use use = {call->scope};
	ChValue result;
	ChValue *value;

	if (state->kind != CH_STATE)
		ch_wrong_argument(call->scope, call->node->text, ARG(0));
	if (!state->function)
		return ch_make(ch_nullable_if(state->element, true), LEVEL_ATOM,
					   "matview_ch.finalizeAggregation(%v)", ARG(0));
	parse_name(state->function, &use);
	use.form = FORM_MERGE;
	use.parameters = state->parameters;
	use.types = state_values(&use, state);
	result = raw_result(&use);
	value = ch_typed(ch_make(result.type, LEVEL_ATOM, "matview_ch.finalizeAggregation(%v%s)",
							 ARG(0), level_argument(&use)),
					 result.type);
	value = finish(&use, ch_held_as(value, result.oid));
	return use.aggregate->family <= FAMILY_DISTINCT_COUNT ? ch_or_zero(value)
														  : fill_empty(&use, value, true);
}

const ChType *
ch_state_type(const char *function, List *parameters, List *arguments, ChSpot spot)
{
	ChType *type = ch_type_copy(&(ChType){CH_STATE, .function = function, .parameters = parameters,
										  .arguments = arguments});
	Use use = {&(ChScope){.spot = spot}, .parameters = parameters};
	List *values = NIL;
	ChValue result;
	Oid element;
	ListCell *cell;

	if (!parse_name(function, &use) || use.form != FORM_PLAIN)
		ch_refuse(spot, psprintf("aggregate function \"%s\"", function), NULL);
	if (use.has_inner_if && !arguments)
		ch_error(spot, ERRCODE_UNDEFINED_FUNCTION, "function %s needs a condition", function);
	use.form = FORM_STATE;
	use.types = state_values(&use, type);
	foreach (cell, use.types)
		values = lappend(values, ch_null(lfirst(cell)));
	make_operands(&use, values);
	level_argument(&use);

	result = raw_result(&use);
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
	ChType *result = ch_type_copy(type);

	if (!parse_name(function, &use) || !(use.aggregate->flags & IS_SIMPLE) ||
		use.form != FORM_PLAIN || use.has_inner_if)
		ch_refuse(spot, psprintf("SimpleAggregateFunction of \"%s\"", function),
				  "Use AggregateFunction, with -State and -Merge.");
	first_operand(&use, ch_null(type));
	require(&use, use.aggregate->family != FAMILY_EXTREME || type->kind != CH_UUID, ch_null(type));
	result->function = use.aggregate->name;
	return result;
}

const char *
ch_simple_state_merger(const ChType *type)
{
	Use use;

	parse_name(type->function, &use);
	if (type->kind == CH_BOOL && use.aggregate->family != FAMILY_PICK)
		return strcmp(type->function, "min") == 0 ? "bool_and" : "bool_or";
	return use.aggregate->flags & IS_BUILTIN ? type->function : our_function(use.aggregate, "");
}

/* The operands must mean the same, since the state's type tells how to finish them. */
bool
ch_states_fit(const ChType *from, const ChType *to)
{
	Use a;
	Use b;
	ListCell *left;
	ListCell *right;

	if (strcmp(from->sql_name, to->sql_name) != 0 || !from->function || !to->function)
		return strcmp(from->sql_name, to->sql_name) == 0;
	parse_name(from->function, &a);
	parse_name(to->function, &b);
	if (!share_states(a.aggregate, b.aggregate) || a.aggregate->family == FAMILY_COUNT)
		return share_states(a.aggregate, b.aggregate);
	forboth (left, state_values(&a, from), right, state_values(&b, to))
	{
		const ChType *x = lfirst(left);
		const ChType *y = lfirst(right);

		if (Max(x->kind, CH_BOOL) != Max(y->kind, CH_BOOL))
			return false;
	}
	return list_length(state_values(&a, from)) == list_length(state_values(&b, to));
}
