/*
 * measures.h
 *    Refusing a view whose measures its target's engine would make wrong.
 */
#ifndef MATVIEW_CH_TARGET_MEASURES_H
#define MATVIEW_CH_TARGET_MEASURES_H

#include "definition/definition.h"

/*
 * Raises an error if merges of the view's target would make
 * a column of its query wrong.  The second asks it of all views into a table.
 */
extern void measures_check(const Definition *def, Query *query);
extern void measures_check_writers(Oid table);

#endif
