/*
 * source.h
 *    Following DDL on a source's tables.
 */
#ifndef MATVIEW_CH_DDL_SOURCE_H
#define MATVIEW_CH_DDL_SOURCE_H

#include "nodes/parsenodes.h"

typedef struct SourceLink SourceLink;

/*
 * Notes, before it shows in the catalogs, that `child` is joining or leaving
 * `parent`, or (with no parent given) being dropped.  NULL if no view cares.
 */
extern SourceLink *source_link(Oid child, Oid parent);

/* Acts on it, once the command is done. */
extern void source_follow_link(const SourceLink *link);

/* Acts on a user's having made or dropped one of our triggers on a table. */
extern void source_before_new_trigger(CreateTrigStmt *statement);
extern void source_follow_trigger(Oid relid);

/* Acts on a change to which rows a relation shows to whom. */
extern void source_follow_access(Oid relid);

extern void source_before_alter(AlterTableStmt *statement);
extern void source_follow_columns(Oid relid);
extern void source_after_alter(AlterTableStmt *statement);

#endif
