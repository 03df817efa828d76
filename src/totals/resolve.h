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

/* One that gives stale totals as they are, and may start every group from nothing. */
extern Resolver *resolver_begin_without_source(Rollup *rollup, Snapshot snapshot,
											   bool ignores_merged);

/* Takes a row of the inbox.  Give it all that the snapshot sees of a group, if any removes rows. */
extern void resolver_add(Resolver *resolver, HeapTuple row);

/* The same for a row that is not in the inbox, but has its columns. */
extern void resolver_add_computed(Resolver *resolver, TupleTableSlot *row);

/*
 * The keys of those rows, which outlast the resolver.  If `everything` is set, memory could
 * not hold them; a reader then has it take the merged rows that meet its conditions too.
 */
extern const KeySet *resolver_keys(const Resolver *resolver);
extern void resolver_add_merged(Resolver *resolver, List *conditions);

/* Spares it the index: these are the merged rows of resolver_keys(), or invalid. */
extern void resolver_use_addresses(Resolver *resolver, ItemPointer addresses);

/* Lets it leave NULL, and not recompute, the measures that have none of these column numbers. */
extern void resolver_narrow(Resolver *resolver, const Bitmapset *columns);

/* How many totals it has had to settle from the source. */
extern int64 resolver_count_recomputed(const Resolver *resolver);

/* NULL after the last.  A total lasts until the next call. */
extern Total *resolver_next(Resolver *resolver);
extern void resolver_end(Resolver *resolver);

#endif
