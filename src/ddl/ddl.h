/*
 * ddl.h
 *    Following users' DDL on views, their parts and their sources.
 */
#ifndef MATVIEW_CH_DDL_DDL_H
#define MATVIEW_CH_DDL_DDL_H

#include "definition/definition.h"

/* ddl.c: called by the event triggers, and once when the library loads. */
extern void ddl_command_start(Node *statement);
extern void ddl_command_end(Node *statement);
extern void ddl_init(void);

/* move.c: `def` is as it was before the relation got a new name, schema or owner. */
extern void move_parts(Definition *def);

/* columns.c: called around every DDL command. */
extern void engine_before_ddl(Node *statement);
extern void engine_after_ddl(Node *statement, bool keeps_values);

#endif
