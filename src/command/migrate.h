/*
 * migrate.h
 *    Bringing what an earlier release has stored to the current format.
 */
#ifndef MATVIEW_CH_COMMAND_MIGRATE_H
#define MATVIEW_CH_COMMAND_MIGRATE_H

#include "definition/definition.h"

/*
 * Does nothing if it is there already.  Unless `keeps_query`, the caller is about to
 * replace that.
 */
extern void migrate_definition(Definition *def, bool keeps_query);

/*
 * These two leave a definition as it is, and working, if it cannot be migrated yet.  The first
 * also gives views better plans.
 */
extern void migrate_all(int elevel);
extern void migrate_restored(const Definition *def);

/* A dump's grants come after its seals, by when a helper may have other arguments. */
extern void migrate_before_grant(GrantStmt *grant);

/* With --disable-triggers, a dump of format 1 names our tables in the schema that they had. */
extern void migrate_before_alter(AlterTableStmt *alter);

#endif
