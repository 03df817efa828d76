/*
 * form.h
 *    The ways to part a query into a body that is stored, and a final step that readers run.
 */
#ifndef MATVIEW_CH_SLICE_FORM_H
#define MATVIEW_CH_SLICE_FORM_H

#include "split/split.h"

typedef struct Form
{
	/*
	 * Its final step reads the columns of `rows` as the totals.  Only a split of aggregates
	 * has a block.
	 */
	Split *split;
	Query *rows;
	int depth;			   /* of their level in the query; below 0 for several levels */
	List *keys;			   /* lists of expressions of `rows` that are worth trying as slice keys */
	Bitmapset *undomained; /* the columns that are stored as their base types */
	List *names;		   /* the columns of `rows` that are stored, which come first */
	int nkeyable;		   /* how many of them can be slice keys */
	bool takes_more;	   /* `rows` can be given any column of its tables as a further key */
	bool only_orders;	   /* the final step does nothing else, but for a LIMIT */
} Form;

/* The whole query as the body, of which there can be only one slice. */
extern Form *form_whole(Query *query);

/* The others.  Takes a result of expand_query(). */
extern List *form_list(const Definition *def, Query *query);

/* For a form of several levels: the Queries of the union that `rows` reads. */
extern List *form_branches(const Form *form);

/*
 * What is stored: those keys, and then the other columns.  Sets `is_finer` if a key is not
 * among them.
 */
extern Query *form_body(const Form *form, List *keys, bool *is_finer);

#endif
