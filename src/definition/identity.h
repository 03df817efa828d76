/*
 * identity.h
 *    A replica identity for the tables that we delete from.
 *
 * Without one, a publication of the table makes every DELETE fail.  Only the
 * owner can set it, so other roles' tables are left as they are.
 */
#ifndef MATVIEW_CH_DEFINITION_IDENTITY_H
#define MATVIEW_CH_DEFINITION_IDENTITY_H

#include "utils/relcache.h"

/* Gives the table, and each descendant, REPLICA IDENTITY FULL unless it has an identity. */
extern void identity_provide(Oid relid);

/* The same only where a DELETE would otherwise fail, since it keeps readers out until commit. */
extern void identity_provide_if_published(Oid relid);

extern bool identity_is_published(Relation rel);

#endif
