/*
 * meter.h
 *    Running a job's query while counting what it reads.
 */
#ifndef MATVIEW_CH_METER_H
#define MATVIEW_CH_METER_H

#include "base/sql.h"

typedef struct Meter
{
	/* In.  Called now and then, possibly in parallel mode; progress_report() if NULL. */
	void (*report)(const struct Meter *meter, void *arg);

	/* Out. */
	int64 read_rows;   /* by scans of tables */
	int64 total_rows;  /* an estimate of what read_rows will come to */
	int64 result_rows; /* so far */
	List *relations;   /* all that the plan uses */
} Meter;

/* Like sql_run_query(), for the result of sql_rewrite().  Both callbacks get `arg`. */
extern void meter_run_query(Meter *meter, Query *query, RowCallback callback, void *arg);

#endif
