/*
 * data.h
 *    Values that come as data, and so are never read as a statement's text.
 */
#ifndef MATVIEW_CH_DATA_H
#define MATVIEW_CH_DATA_H

#include "dialect/type/types.h"

/* Each gives a tree of literals, for a value of that type. */
extern ChNode *ch_node_of_text(const char *text, const ChType *type, ChSpot spot);
extern ChNode *ch_node_of_json(const char *json, const ChType *type, ChSpot spot);

#endif
