/*
 * command.h
 *    The commands that create and change a view of any kind.
 */
#ifndef MATVIEW_CH_COMMAND_COMMAND_H
#define MATVIEW_CH_COMMAND_COMMAND_H

#include "view/view.h"

extern Oid view_create(RangeVar *name, ViewRequest *request, bool or_replace);
extern void view_alter(Oid relid, const ViewRequest *request);
extern void view_rebuild(Oid relid, const char *scope, bool discards_history);
extern void view_accept(Oid relid);

#endif
