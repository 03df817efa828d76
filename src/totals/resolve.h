/*
 * resolve.h
 *    Turning an inbox's rows into the totals of their groups.
 *
 * Readers and merges both do it this way, which is why merging changes no answer.
 */
#ifndef MATVIEW_CH_TOTALS_RESOLVE_H
#define MATVIEW_CH_TOTALS_RESOLVE_H

#include "totals/queue.h"
#include "totals/total.h"

typedef struct Resolver Resolver;

/* Totals will come in the order given, and then in that of the other keys. */
extern Resolver *resolver_begin(Rollup *rollup, Snapshot snapshot, const KeyOrder *order,
								int norder);

/* Takes a row of the inbox.  Give it all that the snapshot sees of a group, if any removes rows. */
extern void resolver_add(Resolver *resolver, HeapTuple row);

/* Instead: takes the groups whose keys pass `filter`.  They must outlast the resolver. */
extern void resolver_borrow(Resolver *resolver, const RowGroups *groups, ExprState *filter);

/* Instead, and ignoring what is stored: takes the groups that meet a condition from the source. */
extern void resolver_start_afresh(Resolver *resolver, Node *condition);

/* NULL after the last.  A total lasts until the next call. */
extern Total *resolver_next(Resolver *resolver);
extern void resolver_end(Resolver *resolver);

#endif
