/*
 * accumulator.h
 *    Running an aggregate's support functions without an Agg node.
 */
#ifndef MATVIEW_CH_ACCUMULATOR_H
#define MATVIEW_CH_ACCUMULATOR_H

#include "catalog/pg_aggregate.h"
#include "nodes/execnodes.h"

typedef struct Accumulator
{
	int nargs;
	int16 length; /* of the transition type */
	bool by_value;
	NullableDatum initial;
	FunctionCallInfo transition;
	FunctionCallInfo final; /* NULL if there is none */
	AggState *host;
} Accumulator;

/* One group's transition value. */
typedef struct Accumulation
{
	Datum value;
	bool isnull;
	bool unset; /* null because nothing came yet, and there is no initial value */
} Accumulation;

/* Where transition values live (in its per-tuple memory), and where they are worked on. */
typedef struct AccumulatorMemory
{
	ExprContext *lasting;
	ExprContext *scratch;
} AccumulatorMemory;

/* A copy of an aggregate's row of pg_aggregate. */
extern Form_pg_aggregate accumulator_catalog_row(Oid aggfnoid);

extern void accumulator_memory_init(AccumulatorMemory *memory);

/* Ends all accumulations. */
extern void accumulator_memory_reset(AccumulatorMemory *memory);

/* Runs a plain aggregate.  The current user must be allowed to. */
extern void accumulator_init(Accumulator *accumulator, Aggref *aggref, AccumulatorMemory *memory);

/* Folds values of one type with a function of two of them. */
extern void accumulator_init_fold(Accumulator *accumulator, Oid function, Oid type, Oid collation,
								  AccumulatorMemory *memory);

/* Call these in the scratch context's per-tuple memory. */
extern void accumulator_start(const Accumulator *accumulator, Accumulation *state);
extern void accumulator_add(const Accumulator *accumulator, Accumulation *state,
							const Datum *values, const bool *nulls);
extern Datum accumulator_finish(const Accumulator *accumulator, const Accumulation *state,
								bool *isnull);

#endif
