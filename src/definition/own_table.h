/*
 * own_table.h
 *    Opening the extension's tables, whose columns the library knows by position.
 */
#ifndef MATVIEW_CH_DEFINITION_OWN_TABLE_H
#define MATVIEW_CH_DEFINITION_OWN_TABLE_H

#include "utils/rel.h"

#define RUN_SCHEMA "matview_ch_run"

/* One of our tables or indexes, or InvalidOid. */
extern Oid own_relation(const char *name);

/* Refuses a table that is missing or has other columns, as before ALTER EXTENSION UPDATE. */
extern Relation own_table_open(const char *name, int ncolumns, LOCKMODE mode);

#endif
