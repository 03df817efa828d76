/*
 * operands.h
 *    One use of an aggregate, as the files that translate it share it.
 */
#ifndef MATVIEW_CH_OPERANDS_H
#define MATVIEW_CH_OPERANDS_H

#include "dialect/function/function.h"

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

#define IS_SIMPLE 0x10	   /* SimpleAggregateFunction can name it */
#define IS_SAMPLE 0x20	   /* one value is not enough */
#define IS_SINGLE 0x40	   /* gives Float32 */
#define IS_BUILTIN 0x80	   /* the plain form is PostgreSQL's own */
#define IS_COUNTED 0x100   /* its parameter is how many values it gives */
#define IS_STATELESS 0x200 /* its State and Merge forms are those of a recipe */
#define KEEPS_TYPE 0x400
#define PICKS_BY_KEY 0x800 /* it is minMap or maxMap */
#define KEEPS_NULLS 0x1000 /* by holding each value in a tuple */
#define IS_SORTED 0x2000   /* its parameter counts from the least value */

typedef struct Aggregate
{
	const char *name;
	Family family;
	int flags;
	const char *ours;			 /* the name of its state and of our forms, if not `name` */
	const struct Recipe *recipe; /* then `family` tells only what no rows give */
} Aggregate;

typedef enum Form
{
	FORM_MERGE_STATE,
	FORM_MERGE,
	FORM_STATE,
	FORM_SIMPLE_STATE,
	FORM_PLAIN,
} Form;

/* A name is the aggregate, an optional Distinct, OrNull, Array and If, the form, and another If. */
typedef struct Use
{
	ChScope *scope;
	const Aggregate *aggregate;
	Form form;
	bool is_distinct;
	bool or_null;
	bool has_array;
	bool is_pair; /* the state of sumMap was made of two arrays, and gives two */
	bool has_inner_if;
	bool has_outer_if;
	List *parameters; /* strings */
	List *types;	  /* of the values that are, or were, aggregated */
	ChValue *filter;
	ChValue *over;
} Use;

#define ch_our_name(aggregate) ((aggregate)->ours ? (aggregate)->ours : (aggregate)->name)

/* fn_aggregate.c */
extern bool ch_parse_aggregate(const char *name, Use *use);
extern Use ch_known_aggregate(ChScope *scope, const char *name, const char *suffix);
extern bool ch_folds_maps(const Aggregate *aggregate, const ChType *type);
extern const char *ch_plain_function(const Aggregate *aggregate, const ChType *type);

/* aggregate_type.c */
extern const ChType *ch_state_type(const char *function, List *parameters, List *arguments,
								   ChSpot spot);
extern const ChType *ch_simple_state_type(const char *function, const ChType *type, ChSpot spot);
extern List *ch_state_values(Use *use, const ChType *state);
extern ChValue *ch_take_state(Use *use, List *values);

/* operands.c */
extern void ch_require_operand(const Use *use, bool is_suitable, const ChValue *value);
extern ChValue *ch_first_operand(const Use *use, ChValue *value);
extern void ch_add_filter(Use *use, ChValue *condition);
extern List *ch_make_operands(Use *use, List *values);
extern ChValue ch_raw_result(const Use *use);
extern ChValue *ch_finish_result(const Use *use, ChValue *raw);
extern ChValue *ch_fill_empty(const Use *use, ChValue *value, bool may_be_empty);
extern const char *ch_parameter_argument(const Use *use);

/* recipe.c.  The table ends with a NULL name. */
extern const Aggregate ch_composed_aggregates[];
extern const char *ch_recipe_state_sql(const Use *use);
extern ChValue *ch_recipe_operands(Use *use, List *values);
extern ChValue *ch_recipe_result(const Use *use, ChValue *state);

#endif
