/*
 * forward.h
 *    Passing an inserted block through an incremental view into its target.
 */
#ifndef MATVIEW_CH_CAPTURE_FORWARD_H
#define MATVIEW_CH_CAPTURE_FORWARD_H

#include "capture/feed.h"

/* Call it as the view's owner, under feed->settings. */
extern void forward_block(Feed *feed, RowBlock *block);

#endif
