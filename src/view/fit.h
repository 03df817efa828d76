/*
 * fit.h
 *    Making the table that a view owns suit a new query.
 */
#ifndef MATVIEW_CH_FIT_H
#define MATVIEW_CH_FIT_H

#include "view/view.h"

/*
 * Call it while the old query is stored.  `attnums` are the table's columns for those
 * of that query.  Returns whether its rows now lack values that a refresh would give.
 */
extern bool fit_own_table(Definition *def, List *attnums, Query *query, const ViewRequest *request);

#endif
