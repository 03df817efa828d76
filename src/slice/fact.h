/*
 * fact.h
 *    Taking what is known of the rows that matter down to a query's tables.
 */
#ifndef MATVIEW_CH_SLICE_FACT_H
#define MATVIEW_CH_SLICE_FACT_H

#include "slice/trace.h"

typedef enum FactKind
{
	FACT_KEY,
	FACT_MATCH,
	FACT_FILTER,
} FactKind;

/* Only the rows matter in which `expr` is a key, has a match, or is true. */
typedef struct Fact
{
	FactKind kind;
	Node *expr;
	int key;
	Match match;
} Fact;

/* The fact is about the query's output columns; or about a level's rows, in a part of its FROM. */
extern void fact_push_into_query(Trace *trace, Query *query, Fact fact);
extern void fact_push_into_join(Trace *trace, Query *level, Node *scope, Fact fact);

/* Gives the slice's key to the tables that it comes from, and then to those that match them. */
extern void fact_push_keys(Trace *trace);

/*
 * The table of which some row gives the expression whatever value it has, if that is not
 * NULL.  `levels` has the expression's, and then those around it.  Sets `own` as in a Match.
 */
extern Mention *fact_origin(const Trace *trace, List *levels, Node *expr, Node **own);

/* Has each row of the level one of that table, and not the NULLs of an outer join? */
extern bool fact_has_own_row(Query *level, const Mention *mention);

extern bool fact_is_equality(Node *node);

#endif
