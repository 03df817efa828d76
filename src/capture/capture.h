/*
 * capture.h
 *    Passing a table's changes to the definitions that name it as their source.
 *
 * Each block of changed rows goes through the definition's PART_BLOCK (else its
 * PART_QUERY), as the owner, and the result is written:
 *
 *    live          to the inbox, with a sign, for the changes that on_change follows
 *    incremental   to the target, for inserted rows
 *    refreshable   to the inbox, for inserted rows (APPEND INCREMENTAL)
 *    state table   to the inbox, for inserted rows and the new versions of updated ones
 *
 * An inbox has the columns of the block's query, and no constraints.
 */
#ifndef MATVIEW_CH_CAPTURE_H
#define MATVIEW_CH_CAPTURE_H

#include "definition/definition.h"

/*
 * Refuses a table whose changes we could miss, or that the current user may
 * not watch; otherwise puts our triggers on it and its descendants, and keeps
 * writers out until commit.  Call it before storing a definition with this source.
 */
extern void capture_attach(Oid source);

/* Only its refusals, or only that of the user. */
extern void capture_check(Oid source);
extern void capture_check_privilege(Oid source);

/* Lets a partition be a source, until its last view goes; see ALONE_TRIGGER. */
extern void capture_set_apart(Oid partition);

/* Puts them on a table that has joined a source, and on its descendants. */
extern void capture_adopt(Oid child);

/* Passes the rows of such a table on.  Hold its consumers' job locks. */
extern void capture_attached_rows(Oid child);

/* What a table's rows must meet to be in it, on the columns of its source; NULL for anything. */
extern Node *capture_bounds(Oid member, Oid source);

/* Tells the source's live views that rows within those bounds have gone. */
extern void capture_lost_rows(Oid source, Node *bounds);
extern void capture_truncated(Oid member);

/* Removes our triggers from a table and its descendants, unless they still serve a definition. */
extern void capture_release(Oid top);

/* Keeps writers out until commit.  The last locks as a release after `leaving` goes will. */
extern void capture_block_writers(Oid source);
extern void capture_block_tables(const Definition *def);
extern void capture_lock_for_release(List *tables, const Definition *leaving);

/* How far to go in putting the triggers that carry changes right.  The others always are. */
typedef enum Mending
{
	MEND_ENABLED,  /* make those that are on fire in the replication roles that they are for */
	MEND_DISABLED, /* also turn the others on */
	MEND_MISSING,  /* also make those that are gone, or have been replaced */
} Mending;

/* For a table and its descendants, or for it alone.  Neither tells its views of a gap. */
extern void capture_mend(Oid top, Mending mending);
extern void capture_mend_table(Oid relid, Mending mending);

/* For following DDL: is this their work? */
extern bool capture_is_mending(void);

/* If any trigger is missing or off, tells the source's views, and then mends it. */
extern void capture_repair(Oid source);
extern void capture_repair_tables(const Definition *def);

/*
 * Raises an error if one of these views, or one downstream, is to keep rows that it has
 * yet to read.
 */
extern void capture_require_filled(List *consumers);

#endif
