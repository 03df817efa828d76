/*
 * footprint.h
 *    What a query's result rests on that users can change without dropping anything.
 */
#ifndef MATVIEW_CH_SPLIT_FOOTPRINT_H
#define MATVIEW_CH_SPLIT_FOOTPRINT_H

#include "nodes/parsenodes.h"

#include "definition/definition.h"

typedef struct Footprint
{
	/*
	 * For equal() to compare: the code of functions, the labels of enums, the attributes of
	 * composite types, and how text is searched.
	 */
	List *facts;
	List *functions;		/* all of users' that it may call, at any depth */
	List *relations;		/* those that they may use with the caller's rights */
	bool builds_statements; /* so that they may use any other */
	bool searches_text;		/* maybe by the default configuration */

	/* For footprint.c. */
	List *types;
	List *invoked; /* the functions that it may call with the caller's rights */
	bool lists_labels;
	bool may_call_any;
	List *schemas; /* where the present body's words are looked up */
	bool in_body;
	bool is_definer; /* it, or one that calls it, is SECURITY DEFINER */
} Footprint;

/* Of queries or expressions that run as a view's owner. */
extern Footprint footprint_of(const Definition *def, List *code);

/* The facts that go into their aggregate states. */
extern List *footprint_of_states(List *queries);

#endif
