/*
 * type.h
 *	  The SQL types of states: one for each type of result.
 */
#ifndef MATVIEW_CH_AGGREGATE_TYPE_H
#define MATVIEW_CH_AGGREGATE_TYPE_H

#include "aggregate/value.h"

typedef struct StateType
{
	const ValueType *type;
	bool is_array;
} StateType;

/* False if this is not a state's type. */
extern bool state_type_lookup(Oid oid, StateType *found);

/* Raises an error unless these bytes, which may be anything, are a state of this type. */
extern void state_type_check(const StateType *expected, const bytea *bytes);

#endif
