/*
 * refreshable.h
 *    Creating and changing refreshable views.
 */
#ifndef MATVIEW_CH_REFRESHABLE_H
#define MATVIEW_CH_REFRESHABLE_H

#include "view/view.h"

extern const ViewKind refreshable_kind;

/* For a view that sees only inserts into def->source: warns if a refresh replaces that table. */
extern void refreshable_warn_if_source_is_replaced(const Definition *def);

#endif
