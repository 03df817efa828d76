/*
 * scans.h
 *    Finding where a started plan reads tables.
 */
#ifndef MATVIEW_CH_SCANS_H
#define MATVIEW_CH_SCANS_H

#include "nodes/execnodes.h"

/* The ScanStates that read a table, subplans included, each once. */
extern List *scans_in(PlanState *top);

/* All the conditions that a scan tests, whether or not an index does it. */
extern List *scans_conditions(ScanState *scan);

#endif
