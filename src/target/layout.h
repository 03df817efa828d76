/*
 * layout.h
 *    Which column of the target is behind each column of a view and of its query.
 *
 * Columns are matched by name only when a query is given.  From then on the
 * view that users name holds the match, since it reads the target and so
 * follows renames: the query's nth column goes where the view's nth comes from,
 * unless the option "positions" says otherwise.
 */
#ifndef MATVIEW_CH_TARGET_LAYOUT_H
#define MATVIEW_CH_TARGET_LAYOUT_H

#include "utils/relcache.h"

#include "definition/definition.h"

#define POSITIONS_OPTION "positions"

/*
 * Matches the query to the target, sets the option, and returns the SELECT to publish.
 * With `query_first`, a table of its own is shown in the query's order too.
 */
extern char *layout_design(Definition *def, Query *query, Relation target, bool query_first);

/* The view's columns, as TargetEntries on the target as varno 1. */
extern List *layout_view_columns(const Definition *def);

/* The target's column number for each of the query's columns. */
extern List *layout_target_columns(const Definition *def, Query *query);

/* A query's rows in the target's row type; see target_row_query(). */
extern Query *layout_row_query(const Definition *def, Query *query, Relation target);

/* The view's column number for each of the query's columns. */
extern List *layout_positions(const Definition *def, Query *query);

/* Two SELECTs of the columns that the query gives: as a refresh would leave them, and as stored. */
extern void layout_comparable(const Definition *def, Query *query, char **expected, char **actual);

/* Is the attribute one that an INSERT gives a value? */
static inline bool
layout_is_written(const FormData_pg_attribute *attribute)
{
	return !attribute->attisdropped && !attribute->attgenerated;
}

/* The numbers of those attributes. */
extern List *layout_written_columns(Relation target);

#endif
