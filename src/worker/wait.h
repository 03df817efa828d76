/*
 * wait.h
 *    Waiting for the work on a view or state table to end.
 */
#ifndef MATVIEW_CH_WAIT_H
#define MATVIEW_CH_WAIT_H

#include "datatype/timestamp.h"

/* Raises the error of the last attempt, if it failed.  `deadline` may be DT_NOEND. */
extern void wait_for_view(Oid relid, TimestampTz deadline);

#endif
