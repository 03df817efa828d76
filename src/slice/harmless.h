/*
 * harmless.h
 *    Expressions and types that slices may rest on.
 */
#ifndef MATVIEW_CH_SLICE_HARMLESS_H
#define MATVIEW_CH_SLICE_HARMLESS_H

#include "nodes/nodes.h"

/*
 * May it be computed for rows that the query itself would never get to, such as
 * deleted ones?  It then cannot fail, and has no subquery, aggregate or whole row.
 */
extern bool harmless_for_readers(Node *expr);

/* It must also be core's own code, and heed no setting. */
extern bool harmless_for_writers(Node *expr);

/* Is a query or an expression at all likely to fail on some values? */
extern bool harmless_may_fail(Node *node);

/* The type in which the log and parameters hold such a value; invalid if they cannot. */
extern Oid harmless_carrier(Oid type);

#endif
