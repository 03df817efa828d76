/*
 * hold.h
 *    The locks that this transaction's connections hold on shards.
 */
#ifndef MATVIEW_CH_SHARD_HOLD_H
#define MATVIEW_CH_SHARD_HOLD_H

#include "shard/link.h"

/* postgres_fdw has a connection for each.  Invalid if the role has none. */
extern Oid hold_mapping(Oid role, Oid server);

/* That role's connection has changed the view of a shard of `table`. */
extern void hold_note(Oid role, const Link *link, Oid table);

/* Refuses to read it if the current user's connection is another. */
extern void hold_check_read(const Link *link);

#endif
