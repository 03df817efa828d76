/*
 * cycle.h
 *    Refusing views whose rows would come back to them.
 */
#ifndef MATVIEW_CH_CYCLE_H
#define MATVIEW_CH_CYCLE_H

#include "definition/definition.h"

/*
 * Raises an error if, with `query` as its query, `def` would feed itself by way
 * of other views' sources and targets.  A refresh may read its own target, and
 * an incremental view may join to its own.  def->relid need not exist yet.
 */
extern void cycle_check(const Definition *def, Query *query);

#endif
