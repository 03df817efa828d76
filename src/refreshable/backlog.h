/*
 * backlog.h
 *    The source rows that an APPEND INCREMENTAL view has yet to read.
 *
 * Writers copy the columns that the query uses to the view's inbox, in their
 * own transaction.  A refresh reads the inbox in place of the source, and
 * deletes what it read, under one snapshot.  A row is thus read by the first
 * refresh that can see it, whenever it was written, and by no other.
 *
 * The rows that the source had beforehand are not copied.  One marker row
 * stands for them, and makes a refresh read the source itself.
 */
#ifndef MATVIEW_CH_REFRESHABLE_BACKLOG_H
#define MATVIEW_CH_REFRESHABLE_BACKLOG_H

#include "definition/definition.h"

/* The query's one table.  Refuses a query that cannot be run over just its new rows. */
extern Oid backlog_source(Query *query);

/* Makes PART_BLOCK and PART_INBOX.  With `from_start` the source's present rows count as new. */
extern void backlog_create(const Definition *def, Query *query, bool from_start);

/* Would a refresh that began now have nothing to read? */
extern bool backlog_is_empty(const Definition *def);

/* Locks what the next refresh will read, and returns the query that reads it. */
extern Query *backlog_query(const Definition *def, Query *query);

/* Deletes what the active snapshot sees, which that query has read. */
extern void backlog_consume(const Definition *def);

#endif
