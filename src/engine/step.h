/*
 * step.h
 *    What the steps that merge and expire a state table share.
 */
#ifndef MATVIEW_CH_ENGINE_STEP_H
#define MATVIEW_CH_ENGINE_STEP_H

#include "executor/spi.h"
#include "utils/array.h"

#include "engine/combine.h"
#include "overlay/key_set.h"

typedef MergeOutcome (*StepBody)(const Definition *def, const Engine *engine, MergeStep *step);

/* Runs `body` with the locks held, as the owner, with SPI connected and a snapshot active. */
extern MergeOutcome engine_step_run(const Definition *def, MergeStep *step, StepBody body);

/*
 * Plans a statement on `narrays` arrays: row addresses, then group numbers.
 * The planner is not shown how long they are, and so visits each address rather
 * than scan the table.
 */
extern SPIPlanPtr engine_step_prepare(const char *sql, int narrays);

/* Runs it under the step's snapshot, leaving the result in SPI_tuptable. */
extern void engine_step_execute(SPIPlanPtr plan, Datum *arrays);

/* A column of the given row of SPI_tuptable, counted from 1.  It must not be null. */
extern Datum engine_step_value(uint64 row, int column);

/* Some rows of one partition. */
typedef struct RowSet
{
	Oid relid;
	ArrayBuildState *addresses;
	ArrayBuildState *groups;
} RowSet;

/* The set for this partition, which is added to the list if need be. */
extern RowSet *engine_row_set(List **sets, Oid relid);
extern void engine_row_set_add(RowSet *set, ItemPointer address, int group);

/*
 * The table that a statement on one partition must name, and a condition that it must put
 * on "t".
 */
extern char *engine_partition_sql(const Engine *engine, Oid relid, char **condition);

/* collapse.c */

/* One key of the inbox. */
typedef struct InboxKey
{
	ItemPointerData entry; /* an inbox row that has it */
	int number;			   /* in the set of the batch's keys */
	uint32 nulls;		   /* a bit for each part of it that is NULL */
	bool merged;		   /* no row of it is left to merge */
	bool failed;		   /* merging it raises an error */
	bool blocked;		   /* another transaction is changing one of its rows */
} InboxKey;

/*
 * Merges the rows of these keys, which must have the same `nulls`, until
 * `budget` rows are gone, and sets their flags.  Returns how many went.
 */
extern int64 engine_collapse(const Definition *def, const Engine *engine, InboxKey *keys, int count,
							 int64 budget);

/* direct.c: the same, if engine_can_write_directly(). */
extern bool engine_can_write_directly(const Combiner *combiner);
extern int64 engine_collapse_directly(Combiner *combiner, const KeySet *set, InboxKey *keys,
									  int count, int64 budget);

#endif
