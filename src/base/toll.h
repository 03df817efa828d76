/*
 * toll.h
 *    The time that each view has cost its writers since the server started.
 *
 * Without preloading nothing is counted.
 */
#ifndef MATVIEW_CH_TOLL_H
#define MATVIEW_CH_TOLL_H

#include "portability/instr_time.h"

/* For one block that has gone through the view since `start`. */
extern void toll_add(Oid relid, instr_time start);

/* False if nothing is counted. */
extern bool toll_read(Oid relid, int64 *blocks, double *milliseconds);

extern void toll_request_memory(void);
extern void toll_attach_memory(void);

#endif
