/*
 * ddl.h
 *    Following users' DDL on views, their parts and their sources.
 */
#ifndef MATVIEW_CH_DDL_H
#define MATVIEW_CH_DDL_H

#include "catalog/definition.h"

/* ddl.c: called by the event triggers, and once when the library loads. */
extern void ddl_command_start(Node *statement);
extern void ddl_command_end(Node *statement);
extern void ddl_init(void);

/* drop.c */
extern void drop_announce(const Definition *def);
extern void drop_prepare(Definition *def, DropBehavior behavior);
extern void drop_definition(const Definition *def, Oid root_source, DropBehavior behavior);

/* move.c: `def` is as it was before the relation got a new name, schema or owner. */
extern void move_parts(Definition *def);

#endif
