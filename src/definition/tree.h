/*
 * tree.h
 *    A source's tree of partitions or inheritance children.
 *
 * A source is always the root of its tree, and each member has one parent.
 */
#ifndef MATVIEW_CH_DEFINITION_TREE_H
#define MATVIEW_CH_DEFINITION_TREE_H

#include "nodes/pg_list.h"
#include "utils/snapshot.h"

/*
 * Beside foreign partitions, which can fill no transition table, a partition is a source of its
 * own, and counts as having no parent.  This row trigger marks it, and passes on its changes.
 */
#define ALONE_TRIGGER "matview_ch_row"
extern bool tree_stands_alone(Oid relid);

/* Is it such a partition, to which a running statement has written rows that it has to pass on? */
extern bool tree_has_rows_in_flight(Oid relid);

extern List *tree_parents(Oid relid);

/* The table, its parent, and so on up to the root. */
extern List *tree_path(Oid relid);
extern Oid tree_root(Oid relid);

/*
 * The table and its descendants, as a snapshot (NULL for the newest) shows them.  It locks
 * none.  `leaving`, unless NULL, is set if one of them is being detached concurrently.
 */
extern List *tree_members_at(Oid top, Snapshot snapshot, bool *leaving);

/* The tables such that a row written to them may be a row of this one. */
extern List *tree_overlapping(Oid relid);

/* Has DETACH CONCURRENTLY begun on it?  New queries of its parent then leave it out. */
extern bool tree_is_leaving(Oid relid);

/* Has neither the table nor any descendant a single page? */
extern bool tree_is_empty(Oid top);

/* Raises an error if a change to any table of the tree still awaits its AFTER triggers. */
extern void tree_refuse_pending_triggers(Oid root);

/* Does the snapshot see a row in any of them?  It checks no privileges. */
extern bool tree_has_rows(Oid top, Snapshot snapshot);

#endif
