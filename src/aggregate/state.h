/*
 * state.h
 *	  What the rest of the extension may ask about aggregate states.
 *
 * States are made, merged and read by calling the SQL aggregates.  For a plain
 * aggregate f(values, parameters), matview_ch.fState(values) gives a state,
 * merge_states(state) merges states, and fMerge(state, parameters) and
 * finalizeAggregation(state, parameters) give what f gives.
 */
#ifndef MATVIEW_CH_AGGREGATE_STATE_H
#define MATVIEW_CH_AGGREGATE_STATE_H

/* How many values a state of topK keeps, and so can give. */
#define STATE_TOP_K_COUNTERS 1000

typedef enum StateForm
{
	STATE_FORM_PLAIN,	   /* values to result */
	STATE_FORM_STATE,	   /* values to state */
	STATE_FORM_MERGE,	   /* states to result */
	STATE_FORM_MERGE_STATE /* states to state */
} StateForm;

typedef struct StateAggregateInfo
{
	const char *name; /* without the form's suffix, in lower case: "uniqexact" */
	StateForm form;
	int nvalues;		  /* leading arguments that are values or the state */
	double tolerance;	  /* how far, relatively, another order of rows may round differently */
	bool order_dependent; /* another order of rows may give another, equally right result */
} StateAggregateInfo;

extern bool state_is_type(Oid type);

/* False for any aggregate that is not ours, and for merge_states(). */
extern bool state_describe_aggregate(Oid aggfnoid, StateAggregateInfo *info);

/*
 * Can uniq, uniqExact, groupUniqArray and topK tell values apart as "=" does?
 * True for an anonymous row, whose fields the caller must ask about.
 */
extern bool state_can_hash(Oid type, Oid collation);

/*
 * What may matter of a state whose rows were merged into `total`, and have gone; NULL for
 * nothing.
 */
extern bytea *state_discount(const bytea *total, bytea *removed);

/* Can a state hold values of this type, as argMinState holds its second argument? */
extern bool state_can_store(Oid type);

#endif
