/*
 * row_key.h
 *    What a view's row is known by, when the columns that its scope reads have changed.
 */
#ifndef MATVIEW_CH_REFRESHABLE_ROW_KEY_H
#define MATVIEW_CH_REFRESHABLE_ROW_KEY_H

#include "utils/relcache.h"

#include "definition/definition.h"

typedef struct RowKey
{
	List *columns;	  /* by the target's numbers */
	List *moving;	  /* likewise, those that the scope reads */
	bool may_be_null; /* and still be the same key, as under DISTINCT ON */

	/*
	 * NULL if the columns are a true key.  Otherwise rows may merely look alike,
	 * and this is the query over those of the source's that an UPDATE wrote.
	 */
	Query *updated;
} RowKey;

/*
 * NULL if no row can move, since the scope's columns say which row it is, as
 * those of a GROUP BY do.  Refuses a query whose moves could not be seen.
 * `scope` is on the target's columns.
 */
extern RowKey *row_key_find(const Definition *def, Query *query, Relation target, Node *scope);

/* For a new scope: refuses likewise, and indexes a true key, so that a refresh need not scan. */
extern void row_key_prepare(const Definition *def, Query *query, Node *scope);

#endif
