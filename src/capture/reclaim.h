/*
 * reclaim.h
 *    Freeing the memory that transition tables leave with each subtransaction.
 */
#ifndef MATVIEW_CH_RECLAIM_H
#define MATVIEW_CH_RECLAIM_H

extern void reclaim_init(void);

#endif
