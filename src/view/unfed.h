/*
 * unfed.h
 *    Refusing a view that sees only inserts on a table whose rows a refresh replaces.
 */
#ifndef MATVIEW_CH_UNFED_H
#define MATVIEW_CH_UNFED_H

#include "definition/definition.h"

/* For such a view, and for the refreshable one. */
extern void unfed_refuse_source(const Definition *def);
extern void unfed_refuse_target(const Definition *def);

#endif
