/*
 * input.h
 *    What a sliced view logs of one table's changes, and how that leads to slices.
 *
 * Each input is stored as a statement of PART_PLAN, in this form:
 *
 *    SELECT <keys>
 *    FROM (SELECT <logged columns>, ROW(<used columns>) FROM <table> WHERE <filter>) AS changed,
 *         <the tables on the way> WHERE <joins and filters>
 *
 * One that selects no keys leads to every slice.  One with no table is a clock: its
 * value as of the last merge stays in the log, and counts as a change once it is past.
 */
#ifndef MATVIEW_CH_SLICE_INPUT_H
#define MATVIEW_CH_SLICE_INPUT_H

#include "access/tupdesc.h"
#include "executor/tuptable.h"

#include "definition/definition.h"
#include "inbox/sign.h"
#include "slice/run.h"

#define MAX_INPUT_VALUES 8

/*
 * The log has the key's columns, those that the inputs need besides, the input's number,
 * and a Sign.
 */
#define LOG_TRAILING_COLUMNS 2

/* The number of an entry that holds a slice's key itself.  The inputs count from 1. */
#define INPUT_KEY 0

typedef struct Input
{
	Query *statement;
	Query *changed;
	Oid table; /* invalid for a clock */
	bool leads_to_all;
	bool is_key; /* its values are the key */
	int nvalues;
	KeyColumn columns[MAX_INPUT_VALUES];
	int places[MAX_INPUT_VALUES]; /* in the log, from 0 */
	Prepared prepared;
} Input;

/* For a statement that path.c has just written. */
extern Input *input_parse(const char *statement);

/*
 * Gives each value the log's first free column of its type.  Appends to `types` if there
 * is none.
 */
extern void input_place(Input *input, List **types);

/* The statement for the values in the arrays of run_params(). */
extern Query *input_path(const Input *input);

/* The body, and then the inputs; NIL if the part is missing.  It takes no lock. */
extern List *input_statements(const Definition *def);

/* Does it end as a log does? */
extern bool input_fit_log(TupleDesc log);

/* The inputs, placed in that log; NIL if they do not fit it. */
extern List *input_read_all(List *statements, TupleDesc log);

/* Makes a row of the log in a slot of its type.  NULL for `places` stands for the first ones. */
extern TupleTableSlot *input_make_entry(TupleTableSlot *entry, int number, Sign sign, int count,
										const int *places, const Datum *values, const bool *nulls);

#endif
