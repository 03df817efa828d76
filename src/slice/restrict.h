/*
 * restrict.h
 *    Making a query compute only some of its slices.
 */
#ifndef MATVIEW_CH_SLICE_RESTRICT_H
#define MATVIEW_CH_SLICE_RESTRICT_H

#include "slice/run.h"
#include "slice/trace.h"

/*
 * Changes the traced query so that it gives the slices of `keys`, and perhaps
 * others, which may be wrong.  NULL for `keys` gives one for the planner to price a
 * slice by.  `is_general` says whether it also serves other keys, none of them NULL.
 */
extern Query *restrict_query(Trace *trace, const KeySet *keys, const int64 *widths,
							 bool *is_general);

/* For each key column, the width that the query's tables know it by. */
extern void restrict_find_widths(const Trace *trace, int64 *widths);
extern ParamListInfo restrict_params(const KeySet *keys, const int64 *widths);

#endif
