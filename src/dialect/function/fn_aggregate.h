/*
 * fn_aggregate.h
 *    Aggregates with their combinators, the types of their states, and window functions.
 */
#ifndef MATVIEW_CH_FN_AGGREGATE_H
#define MATVIEW_CH_FN_AGGREGATE_H

#include "dialect/function/function.h"

/* fn_aggregate.c */
extern bool ch_is_aggregate(const char *name);
extern ChValue *ch_call_aggregate(ChScope *scope, ChNode *node);
extern ChValue *ch_finalize_state(const ChCall *call);
extern const ChType *ch_state_type(const char *function, List *parameters, List *arguments,
								   ChSpot spot);
extern const ChType *ch_simple_state_type(const char *function, const ChType *type, ChSpot spot);
extern bool ch_states_fit(const ChType *from, const ChType *to);

/* The PostgreSQL aggregate that merges a SimpleAggregateFunction column. */
extern const char *ch_simple_state_merger(const ChType *type);

/* window.c.  The first gives " OVER (...)", and says whether a frame can be empty. */
extern ChValue *ch_over_clause(ChScope *scope, const ChWindow *window, bool *may_be_empty);
extern ChValue *ch_call_window_function(ChScope *scope, ChNode *node);

#endif
