/*
 * refreshable.h
 *    Creating and changing refreshable views.
 */
#ifndef MATVIEW_CH_REFRESHABLE_H
#define MATVIEW_CH_REFRESHABLE_H

#include "view/view.h"

extern const ViewKind refreshable_kind;

/* For a view that sees only inserts into def->source: refuses a table that a refresh replaces. */
extern void refreshable_refuse_replaced_source(const Definition *def);

#endif
