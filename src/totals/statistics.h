/*
 * statistics.h
 *    The planner's statistics for a live view's totals.
 */
#ifndef MATVIEW_CH_TOTALS_STATISTICS_H
#define MATVIEW_CH_TOTALS_STATISTICS_H

extern void statistics_init(void);

#endif
