/*
 * slice.h
 *    Reading and merging a view that is kept in slices.
 */
#ifndef MATVIEW_CH_SLICE_SLICE_H
#define MATVIEW_CH_SLICE_SLICE_H

#include "inbox/inbox.h"
#include "overlay/overlay.h"

/* read.c: for the view's merged rows, whether those are its slices or their totals. */
extern const OverlayProvider slice_provider;

/* The slices that a read would have to recompute now; -1 for all. */
extern int64 slice_count_dirty(const Definition *def);

/* merge.c: see merge_step(). */
extern MergeOutcome slice_merge_step(const Definition *def, MergeStep *step);

/* Computes every slice anew, while writers go on. */
extern void slice_fill(const Definition *def);

#endif
