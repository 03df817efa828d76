/*
 * subtotal.h
 *    The totals of a view whose slices are finer than its groups.
 */
#ifndef MATVIEW_CH_SLICE_SUBTOTAL_H
#define MATVIEW_CH_SLICE_SUBTOTAL_H

#include "slice/slicing.h"
#include "totals/total.h"

typedef void (*TotalVisitor)(const Total *total, void *arg);

/*
 * Gives the totals that change once the stored slices of `keys` are replaced by the rows
 * of `fresh`.  NULL for `keys` replaces all.  Call it as the owner.
 */
extern void sum_slices(const Slicing *slicing, const KeySet *keys, Tuplestorestate *fresh,
					   TotalVisitor visit, void *arg);

#endif
