/*
 * helper.h
 *    The functions and aggregates that a live view makes for itself.
 *
 * A reader runs the final step, with its own rights and settings.  Whatever
 * that would matter to is wrapped in a function that has the view's.
 *
 * PostgreSQL checks EXECUTE against the reader, so anyone may call a helper.  One
 * that has the owner's rights therefore also takes a pass, which only a view of
 * that owner can read from PART_PASS.
 */
#ifndef MATVIEW_CH_SPLIT_HELPER_H
#define MATVIEW_CH_SPLIT_HELPER_H

#include "definition/definition.h"

/* The query, with such calls wrapped. */
extern Query *helper_pin(const Definition *def, Query *query);

/* The same for one call of an aggregate's final function, whatever its volatility is said to be. */
extern Node *helper_pin_final(const Definition *def, Node *call);

/*
 * An expression on the totals, as one call if anything in it needs the view's settings or
 * rights.
 */
extern Node *helper_pin_whole(const Definition *def, Node *expr);

/* A published query, with the calls that need a pass written out, for its owner to run. */
extern Query *helper_unpin(Query *query);

/* A call of a user's aggregate, less its final function. */
extern Node *helper_partial(const Definition *def, Aggref *aggref, Oid state_type);

/* An aggregate that combines such partial results. */
extern Node *helper_combine(const Definition *def, Oid aggfnoid, Node *state);

#endif
