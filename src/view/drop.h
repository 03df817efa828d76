/*
 * drop.h
 *    Removing what is left of a view or engine once any of it has been dropped.
 */
#ifndef MATVIEW_CH_DROP_H
#define MATVIEW_CH_DROP_H

#include "definition/definition.h"

extern void drop_announce(const Definition *def);
extern void drop_prepare(Definition *def, DropBehavior behavior);
extern void drop_definition(const Definition *def, List *tables, DropBehavior behavior);

/* Leaves a plain view, which must no longer read any of the parts. */
extern void drop_all_but_view(const Definition *def);

#endif
