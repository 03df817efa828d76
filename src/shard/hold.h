/*
 * hold.h
 *    What this transaction's connections have done on shards, and not committed.
 */
#ifndef MATVIEW_CH_SHARD_HOLD_H
#define MATVIEW_CH_SHARD_HOLD_H

#include "shard/link.h"

/* postgres_fdw has a connection for each.  Invalid if the role has none. */
extern Oid hold_mapping(Oid role, Oid server);

/* That role's connection has changed the view of a shard, and keeps out its table's writers. */
extern void hold_note(Oid role, const Link *link, bool bars_readers);

/* Refuses to read that view if the current user's connection is another. */
extern void hold_check_read(const Link *link);

/* The same if another has written the partition that wants this link. */
extern void hold_check_writers(const Link *wanted);

extern void hold_follow_truncate(Oid relid);
extern void hold_init(void);

#endif
