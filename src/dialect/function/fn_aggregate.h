/*
 * fn_aggregate.h
 *    Aggregates with their combinators, and the types of their states.
 */
#ifndef MATVIEW_CH_FN_AGGREGATE_H
#define MATVIEW_CH_FN_AGGREGATE_H

#include "dialect/function/function.h"

extern bool ch_is_aggregate(const char *name);
extern List *ch_aggregate_names(void);

/* `over` is the window's clause, or NULL. */
extern ChValue *ch_call_aggregate(ChScope *scope, const ChNode *node, List *parameters, List *args,
								  ChValue *over, bool may_be_empty);
extern ChValue *ch_finalize_state(const ChCall *call);
extern ChValue *ch_reduce_arrays(const ChCall *call);

/*
 * aggregate_type.c.  The type that a column or a cast names, with the aggregate of a state
 * checked.
 */
extern const ChType *ch_declared_type(const ChNode *node);
extern bool ch_states_fit(const ChType *from, const ChType *to);

/* The call that merges a column by the order of arrival; NULL if its function takes no heed of
 * that. */
extern const char *ch_ordered_rule(const char *function, const char *column, bool is_state,
								   const char *arrival);

/* The call that merges a SimpleAggregateFunction column. */
extern const char *ch_simple_state_rule(const ChType *type, const char *column, bool is_coarse);

#endif
