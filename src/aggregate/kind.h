/*
 * kind.h
 *	  What an aggregate supplies; its four SQL forms are generic over this.
 *
 * To add an aggregate, define its StateKind in a file of this folder, list it
 * in STATE_KINDS, and give its signature in sql/11_aggregates.sql.
 */
#ifndef MATVIEW_CH_AGGREGATE_KIND_H
#define MATVIEW_CH_AGGREGATE_KIND_H

#include "aggregate/key.h"
#include "aggregate/ordering.h"
#include "aggregate/value.h"

/* The codes are stored: only ever append. */
#define STATE_KINDS(KIND)                                                                          \
	KIND(1, state_count)                                                                           \
	KIND(2, state_sum)                                                                             \
	KIND(3, state_avg)                                                                             \
	KIND(4, state_min)                                                                             \
	KIND(5, state_max)                                                                             \
	KIND(6, state_var_pop)                                                                         \
	KIND(7, state_var_samp)                                                                        \
	KIND(8, state_stddev_pop)                                                                      \
	KIND(9, state_stddev_samp)                                                                     \
	KIND(10, state_group_bit_or)                                                                   \
	KIND(11, state_any)                                                                            \
	KIND(12, state_any_last)                                                                       \
	KIND(13, state_arg_min)                                                                        \
	KIND(14, state_arg_max)                                                                        \
	KIND(15, state_uniq)                                                                           \
	KIND(16, state_uniq_exact)                                                                     \
	KIND(17, state_quantile)                                                                       \
	KIND(18, state_quantile_exact)                                                                 \
	KIND(19, state_group_array)                                                                    \
	KIND(20, state_group_uniq_array)                                                               \
	KIND(21, state_group_uniq_array_array)                                                         \
	KIND(22, state_top_k)                                                                          \
	KIND(23, state_sum_map)                                                                        \
	KIND(24, state_min_map)                                                                        \
	KIND(25, state_max_map)                                                                        \
	KIND(26, state_window_funnel)                                                                  \
	KIND(27, state_retention)

#define STATE_MAX_ARGUMENTS 2

/* What a state that keeps every value may hold. */
#define STATE_MAX_VALUES 10000000
#define STATE_MAX_MEGABYTES 256
#define STATE_MAX_BYTES ((Size) STATE_MAX_MEGABYTES * 1024 * 1024)

typedef struct StateKind StateKind;

/* What is the same for all the rows of one aggregate call. */
typedef struct Inputs
{
	Oid argument_types[STATE_MAX_ARGUMENTS];
	Oid collation;
	const ValueType *type; /* of the result, or of its elements */
	const KeyType *key_type;
	Ordering ordering;
	bool first_wins; /* in a tie of argMin or argMax */
} Inputs;

/* A state in memory.  Each kind's struct starts with this, and the rest starts zeroed. */
typedef struct Accumulator
{
	const StateKind *kind;
	const ValueType *type;
	MemoryContext context; /* for what it keeps; the current context is short-lived */
} Accumulator;

/* What is chosen on reading, such as a quantile's level. */
typedef struct Parameter
{
	Oid type; /* InvalidOid if there is none */
	Datum value;
	bool is_discrete; /* a quantile is one of the values */
	uint8 modes;	  /* of windowFunnel */
} Parameter;

/* The steps must have nothing between them; must have later times; end at a repeated one. */
#define FUNNEL_STRICT_ORDER 1
#define FUNNEL_STRICT_INCREASE 2
#define FUNNEL_STRICT_DEDUPLICATION 4

/*
 * write() and finish() may be followed by any other call, as in a window, so
 * they may rearrange an accumulator but not change its meaning.  They see an
 * empty one only if the kind counts.
 */
struct StateKind
{
	const char *name;
	Size size;
	int nvalues;
	const Oid *types; /* allowed in Accumulator.type, ending in InvalidOid; NULL for any */
	bool returns_array;
	bool takes_parameter;
	bool order_dependent;
	bool rounds;			 /* does float arithmetic, if its result is a float */
	const char *alternative; /* what to use when the state is too large */

	/* Optional.  inputs->type comes as the kind's only type, or else the first argument's. */
	void (*prepare)(Inputs *inputs);

	/* No value is NULL. */
	void (*add)(Accumulator *accumulator, const Inputs *inputs, const NullableDatum *values);

	/* Takes in what write() wrote, checking every field. */
	void (*merge)(Accumulator *accumulator, Reader *in);
	void (*write)(Accumulator *accumulator, Writer *out);

	/* Optional.  Drops from `removed` what has left no trace in `total`; false if that is all. */
	bool (*discount)(Accumulator *total, Accumulator *removed);

	/* *isnull comes as false.  The result must not point into the accumulator. */
	Datum (*finish)(Accumulator *accumulator, const Parameter *parameter, bool *isnull);
};

#define STATE_TYPES(...) ((const Oid[]){__VA_ARGS__, InvalidOid})

#define DECLARE_KIND(code, kind) extern const StateKind kind;
STATE_KINDS(DECLARE_KIND)

/* These give NULL if there is none.  A support function is named _<kind>_<role>. */
extern const StateKind *kind_by_code(uint8 code);
extern const StateKind *kind_of_function(Oid function);
extern const StateKind *kind_of_aggregate(Oid aggfnoid);

extern uint8 kind_code(const StateKind *kind);
extern bool kind_allows_type(const StateKind *kind, Oid type);

/* The prepare() of the kinds that tell the values of their first argument apart. */
extern void kind_prepare_key(Inputs *inputs);

/* Raises an error unless topK can return so many values. */
extern void top_k_check(int k);

/* Raises an error past the limits of a state. */
extern void kind_check_size(const StateKind *kind, int64 nvalues, Size nbytes);

#endif
