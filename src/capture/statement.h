/*
 * statement.h
 *    Statements that read a block, planned once and kept with a feed.
 */
#ifndef MATVIEW_CH_STATEMENT_H
#define MATVIEW_CH_STATEMENT_H

#include "capture/feed.h"

typedef struct Statement Statement;

/* The feed's query, with the block in place of each mention of the source. */
extern Statement *statement_of_query(Feed *feed);

/* An INSERT into these columns of the target, of rows that have the query's columns. */
extern Statement *statement_of_insert(Feed *feed, List *attnums);

/* Runs it on `rows` under a new snapshot, as a volatile function would. */
extern void statement_run(Statement *statement, Tuplestorestate *rows, DestReceiver *dest);

#endif
