/*
 * utility.h
 *    Following the commands that concern workers and fire no event trigger.
 */
#ifndef MATVIEW_CH_UTILITY_H
#define MATVIEW_CH_UTILITY_H

/* Only for a preloaded library. */
extern void utility_init(void);

#endif
