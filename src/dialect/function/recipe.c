/*
 * recipe.c
 *    The aggregates whose values go into one of our states by way of an expression.
 *
 * Every form makes or merges that state, and another expression reads the result
 * off it.  Most quantiles here count each value, in the state of sumMap.
 */
#include "postgres.h"

#include "aggregate/kind.h"
#include "dialect/function/operands.h"

typedef struct Recipe
{
	const char *state;	   /* its type, without _state */
	const char *signature; /* as in function.h, after times have become numbers */
	const char *operands;  /* a template on the values; repeated conditions are one array */
	const char
		*result; /* one on the state, the numeric parameters, the modes and the number of values */
	const char *type; /* of the result, or of its elements; NULL for the first value's */
} Recipe;

#define COUNTS(signature, value, weight, rounds_up, type)                                          \
	{                                                                                              \
		"jsonb", signature, "matview_ch.map_of(ARRAY[" value "::text], ARRAY[" weight "])",        \
			"matview_ch.ranked_values(%1, %2, " rounds_up ")", type                                \
	}
#define MILLISECONDS "CASE WHEN %1 >= 0 THEN least(trunc(%1), 30000) ELSE 'NaN' END"
#define MOMENTS(result)                                                                            \
	{                                                                                              \
		"jsonb", "NN", "matview_ch.moments(%1::numeric, %2::numeric)",                             \
			"matview_ch.from_moments(%1, '" result "')", "Float64"                                 \
	}

static const Recipe exact = COUNTS("N", "%1", "1", "false", NULL);
static const Recipe exact_weighted = COUNTS("NI", "%1", "%2", "true", NULL);
static const Recipe digest_weighted = COUNTS("NI", "%1::real", "%2", "true", "Float32");
static const Recipe timing = COUNTS("N", MILLISECONDS, "1", "false", "Float32");
static const Recipe timing_weighted = COUNTS("NI", MILLISECONDS, "%2", "false", "Float32");
static const Recipe bfloat = COUNTS("N", "matview_ch.bfloat16(%1::real)", "1", "true", "Float64");
static const Recipe bfloat_weighted =
	COUNTS("NI", "matview_ch.bfloat16(%1::real)", "%2", "true", "Float64");
static const Recipe sketch = {"float8", "N", "%1::float8", "matview_ch.finalizeAggregation(%1, %2)",
							  "Float64"};
static const Recipe seeded_sketch = {"float8", "NI", "%1::float8",
									 "matview_ch.finalizeAggregation(%1, %2)", "Float64"};
static const Recipe weighted_mean = MOMENTS("mean");
static const Recipe correlation = MOMENTS("corr");
static const Recipe covariance = MOMENTS("covar_pop");
static const Recipe sample_covariance = MOMENTS("covar_samp");
static const Recipe all_bits = {"jsonb", "I", "matview_ch.bit_counts(%1::bigint)",
								"matview_ch.from_bit_counts(%1, true)"};
static const Recipe odd_bits = {"jsonb", "I", "matview_ch.bit_counts(%1::bigint)",
								"matview_ch.from_bit_counts(%1, false)"};
static const Recipe up_to = {
	"int8", "x", "%1",
	"least(coalesce(matview_ch.finalizeAggregation(%1), 0), coalesce(%2[1], 5) + 1)", "UInt64"};
static const Recipe rises = {"jsonb_array", "NN", "matview_ch.tuple_of(%2, %1)",
							 "matview_ch.sum_of_rises(%1)"};
static const Recipe funnel = {"int2", "IC*", "%1::bigint, %2",
							  "matview_ch.funnel_level(%1, %2[1], %3)", "UInt8"};
static const Recipe retention = {
	"bool_array", "C*", "%1",
	"coalesce(matview_ch.finalizeAggregation(%1), array_fill(false, ARRAY[%4]))::integer[]",
	"UInt8"};

#define QUANTILES(name, state, recipe)                                                             \
	{"quantile" name, FAMILY_QUANTILE, 0, state, recipe},                                          \
		{"median" name, FAMILY_QUANTILE, 0, state, recipe},                                        \
	{                                                                                              \
		"quantiles" name, FAMILY_QUANTILES, 0, state, recipe                                       \
	}

const Aggregate ch_composed_aggregates[] = {
	{"quantilesExact", FAMILY_QUANTILES, 0, "sumMap", &exact},
	QUANTILES("ExactWeighted", "sumMap", &exact_weighted),
	QUANTILES("TDigestWeighted", "sumMap", &digest_weighted),
	QUANTILES("Timing", "sumMap", &timing),
	QUANTILES("TimingWeighted", "sumMap", &timing_weighted),
	QUANTILES("BFloat16", "sumMap", &bfloat),
	QUANTILES("BFloat16Weighted", "sumMap", &bfloat_weighted),
	QUANTILES("DD", "quantile", &sketch),
	QUANTILES("Deterministic", "quantile", &seeded_sketch),
	{"avgWeighted", FAMILY_MEAN, 0, "sumMap", &weighted_mean},
	{"corr", FAMILY_MEAN, ANY_CASE, "sumMap", &correlation},
	{"covarPop", FAMILY_MEAN, 0, "sumMap", &covariance},
	{"covarSamp", FAMILY_MEAN, 0, "sumMap", &sample_covariance},
	{"groupBitAnd", FAMILY_BITS, 0, "sumMap", &all_bits},
	{"groupBitXor", FAMILY_BITS, 0, "sumMap", &odd_bits},
	{"uniqUpTo", FAMILY_COUNT, 0, "uniqExact", &up_to},
	{"deltaSumTimestamp", FAMILY_SUM, 0, "groupArray", &rises},
	{"windowFunnel", FAMILY_SUM, 0, NULL, &funnel},
	{"retention", FAMILY_LIST, 0, NULL, &retention},
	{NULL},
};

/*
 * Checks the parameters.  Gives the numbers among them, and in *modes the bits of
 * windowFunnel's strings.
 */
static List *
read_parameters(const Use *use, int *modes)
{
	static const char *const mode_names[] = {"'strict_order'", "'strict_increase'",
											 "'strict_deduplication'"};
	const Recipe *recipe = use->aggregate->recipe;
	Family family = use->aggregate->family;
	List *numbers = NIL;
	ListCell *cell;

	/* The first of quantileDD's is an accuracy. */
	*modes = 0;
	for_each_from (cell, use->parameters, recipe == &sketch)
	{
		int mode = 0;

		while (mode < lengthof(mode_names) && strcmp(lfirst(cell), mode_names[mode]) != 0)
			mode++;
		if (recipe == &funnel && mode < lengthof(mode_names))
			*modes |= 1 << mode;
		else if (!strchr("0123456789.", *(char *) lfirst(cell)) ||
				 (family >= FAMILY_QUANTILE && strtod(lfirst(cell), NULL) > 1))
			ch_error(use->scope->spot, ERRCODE_INVALID_PARAMETER_VALUE,
					 "function %s cannot take the parameter %s", use->aggregate->name,
					 (char *) lfirst(cell));
		else
			numbers = lappend(numbers, lfirst(cell));
	}
	if (family == FAMILY_QUANTILES ? !numbers
		: recipe == &funnel
			? list_length(numbers) != 1
			: list_length(numbers) > (family == FAMILY_QUANTILE || recipe == &up_to))
		ch_error(use->scope->spot, ERRCODE_UNDEFINED_FUNCTION,
				 "wrong number of parameters for function %s", use->aggregate->name);
	return numbers || family != FAMILY_QUANTILE ? numbers : list_make1("0.5");
}

/* Also checks the types of the values. */
const char *
ch_recipe_state_sql(const Use *use)
{
	List *values = NIL;

	foreach_ptr (ChType, type, use->types)
		values = lappend(values, ch_null(type));
	ch_recipe_operands(&(Use){use->scope, use->aggregate, .parameters = use->parameters}, values);
	return psprintf(EXTENSION_SCHEMA ".%s_state", use->aggregate->recipe->state);
}

ChValue *
ch_recipe_operands(Use *use, List *values)
{
	const Recipe *recipe = use->aggregate->recipe;
	const char *conditions = strstr(recipe->signature, "C*");
	ChCall call = {use->scope, &(ChFunction){use->aggregate->name, recipe->signature},
				   ch_make_call(use->aggregate->name, NIL, use->scope->spot)};
	ChValue *steps;
	int modes;

	read_parameters(use, &modes);
	foreach_ptr (ChValue, value, values)
	{
		if (value->type->is_nullable)
			ch_add_filter(use, ch_make(&ch_uint8, LEVEL_COMPARISON, "%r IS NOT NULL", value));
		call.args =
			lappend(call.args, ch_is_time(value->type)	  ? ch_time_number(use->scope, value, true)
							   : value->oid == UNKNOWNOID ? ch_exact(value)
														  : value);
	}
	ch_prepare_arguments(&call);
	if (!conditions)
		return ch_fill(&ch_string, recipe->operands, call.args);

	/* strict_order needs the rows of no step too, which the state keeps if their array is empty. */
	steps = ch_make(&ch_string, LEVEL_ATOM, "ARRAY[%L]",
					list_copy_tail(call.args, conditions - recipe->signature));
	if (modes & FUNNEL_STRICT_ORDER)
		steps = ch_make(&ch_string, LEVEL_ATOM, "CASE WHEN true = ANY (%v) THEN %v ELSE '{}' END",
						steps, steps);
	return ch_fill(&ch_string, recipe->operands,
				   lappend(list_truncate(call.args, conditions - recipe->signature), steps));
}

ChValue *
ch_recipe_result(const Use *use, ChValue *state)
{
	const Recipe *recipe = use->aggregate->recipe;
	Family family = use->aggregate->family;
	const ChType *first = ch_nullable_if(linitial(use->types), false);
	bool keeps_type = !recipe->type || (ch_is_time(first) &&
										(family == FAMILY_QUANTILE || family == FAMILY_QUANTILES));
	const ChType *type = keeps_type ? first : ch_type_from_text(recipe->type);
	const ChType *number = ch_decimal_type(CH_MAX_DECIMAL_DIGITS, CH_MAX_DECIMAL_DIGITS);
	int modes;
	ChValue *numbers = ch_make(&ch_string, LEVEL_ATOM, "(ARRAY[%s]::float8[])",
							   sql_join(read_parameters(use, &modes), ", "));
	ChValue *value =
		ch_fill(&ch_string, recipe->result,
				list_make4(state, numbers, ch_integer(modes), ch_integer(list_length(use->types))));

	if (family == FAMILY_QUANTILES || family == FAMILY_LIST)
	{
		type = ch_array_type(type, use->scope->spot);
		number = ch_array_type(number, use->scope->spot);
	}
	value = ch_make(keeps_type ? number : type, LEVEL_ATOM,
					family == FAMILY_QUANTILE ? "(%v)[1]::%t" : "%a::%t", value,
					keeps_type ? number : type);
	return ch_fill_empty(use, ch_typed(ch_convert(use->scope, value, type), type), true);
}
