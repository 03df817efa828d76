/*
 * privacy.h
 *    Who may read the tables in which a view stores its rows.
 */
#ifndef MATVIEW_CH_PRIVACY_H
#define MATVIEW_CH_PRIVACY_H

#include "definition/definition.h"

/* Call it whenever those tables are new, or privileges or row-level security may have changed. */
extern void privacy_protect_storage(const Definition *def);

/* The same for each view that such a change to this relation bears on. */
extern void privacy_follow_relation(Oid relid);
extern void privacy_follow_grant(const GrantStmt *grant);
extern void privacy_follow_owners(void);

/* For a view that has kept its rows under a new query.  The old one read those relations. */
extern void privacy_follow_query(Definition *def, List *old_relations);

#endif
