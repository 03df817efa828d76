/*
 * unmerged.h
 *    Finding the rows of an inbox whose keys a reader wants.
 */
#ifndef MATVIEW_CH_UNMERGED_H
#define MATVIEW_CH_UNMERGED_H

#include "access/htup.h"
#include "nodes/pg_list.h"
#include "utils/relcache.h"
#include "utils/snapshot.h"

#include "overlay/key_walk.h"

typedef struct Unmerged Unmerged;

/* It may use the current memory context for one row, and returns false to end the scan. */
typedef bool (*InboxVisitor)(HeapTuple row, void *arg);

/* For a heap that starts with the keys.  It lasts as long as the current memory context. */
extern Unmerged *unmerged_open(Oid inbox, int nkeys, Snapshot snapshot);

/* Visits the rows that meet an OverlayScan's conditions, and those with NULL for all keys. */
extern void unmerged_search(Unmerged *unmerged, List *conditions, InboxVisitor visit, void *arg);

/* For an OverlayProvider's horizon(). */
extern bool unmerged_horizon(Unmerged *unmerged, KeyOrder order, int64 rows, Datum *value);

/* Visits all rows of any heap. */
extern void unmerged_scan(Oid inbox, Snapshot snapshot, InboxVisitor visit, void *arg);
extern void unmerged_close_inbox(Relation inbox);

/* Was the table there when the snapshot was taken, and has it not been renewed since? */
extern bool unmerged_is_seen(Oid table, Snapshot snapshot);
extern void unmerged_renew(Oid table);

#endif
