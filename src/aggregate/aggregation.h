/*
 * aggregation.h
 *	  One group's progress through an aggregate of any kind and form.
 */
#ifndef MATVIEW_CH_AGGREGATE_AGGREGATION_H
#define MATVIEW_CH_AGGREGATE_AGGREGATION_H

#include "aggregate/kind.h"

typedef struct Aggregation Aggregation;

/* Completes inputs that have argument types and a collation.  "context" must outlive their use. */
extern void aggregation_prepare(const StateKind *kind, Inputs *inputs, MemoryContext context);

/* Values can be added only to what aggregation_start() gave. */
extern Aggregation *aggregation_start(const StateKind *kind, const Inputs *inputs,
									  MemoryContext context);
extern void aggregation_add(Aggregation *aggregation, const Inputs *inputs,
							const NullableDatum *values);

/*
 * These two start an aggregation in "context" if given NULL, and return it.
 * "kind" is what the state must be, or NULL for whatever the earlier ones were.
 */
extern Aggregation *aggregation_merge(Aggregation *aggregation, const StateKind *kind,
									  const bytea *state, MemoryContext context);
extern Aggregation *aggregation_combine(Aggregation *aggregation, Aggregation *other,
										MemoryContext context);

/* Of no rows, for a kind that counts. */
extern Aggregation *aggregation_empty(const StateKind *kind);

/* Raises an error if it is not what earlier rows gave. */
extern void aggregation_set_parameter(Aggregation *aggregation, Parameter parameter);

extern Datum aggregation_finish(Aggregation *aggregation, bool *isnull);
extern bytea *aggregation_state(Aggregation *aggregation);

/* For the processes of one parallel query only. */
extern bytea *aggregation_serialize(Aggregation *aggregation);
extern Aggregation *aggregation_deserialize(const bytea *serialized);

/* Finishes a single state. */
extern Datum aggregation_finalize(const bytea *state, Parameter parameter, bool *isnull);

/* Raises an error unless these bytes, which may be anything, are a sound state. */
extern void aggregation_check_state(const char *data, Size length);

#endif
