/*
 * quantile_level.h
 *	  The level, or the array of levels, at which quantiles are read.
 */
#ifndef MATVIEW_CH_AGGREGATE_QUANTILE_LEVEL_H
#define MATVIEW_CH_AGGREGATE_QUANTILE_LEVEL_H

#include "aggregate/kind.h"

typedef Datum (*QuantileAt)(Accumulator *accumulator, float8 level);

/* For an array of levels, an array of the same shape, with NULL where it has NULL. */
extern Datum quantiles_at_levels(Accumulator *accumulator, const Parameter *levels, QuantileAt at);

/* Raises the error that reading at them would. */
extern void quantile_check_levels(const Parameter *levels);

#endif
