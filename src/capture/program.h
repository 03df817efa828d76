/*
 * program.h
 *    A block's query, compiled so that running it does not start the executor.
 */
#ifndef MATVIEW_CH_PROGRAM_H
#define MATVIEW_CH_PROGRAM_H

#include "capture/feed.h"

typedef struct Program Program;

/*
 * Compiles, in the current memory context, a SELECT from one relation with at
 * most WHERE, GROUP BY and plain aggregates.  NULL for any other shape.
 */
extern Program *program_compile(Query *query);

/*
 * For a live view's block.  It may then send a group in pieces, as where a sum might overflow,
 * and leaves out of an extreme or a state the rows whose part in it an update has not changed.
 */
extern void program_limit_sums(Program *program);

/* Its result's row type: the query's columns. */
extern TupleDesc program_result_desc(const Program *program);

/* Does it have GROUP BY?  Then past work_mem it sends groups early, and a key may come twice. */
extern bool program_may_split_groups(const Program *program);

/* The source's columns that it reads, offset as by pull_varattnos(). */
extern Bitmapset *program_columns(const Program *program);

/* Might it have a domain's constraints compiled in? */
extern bool program_uses_domains(const Program *program);

/*
 * Rewinds the block, and sends each result row to dest->receiveSlot(); it calls
 * nothing else of dest's.  It is not re-entrant, and an error spoils it.
 */
extern void program_run(Program *program, RowBlock *block, DestReceiver *dest);

#endif
