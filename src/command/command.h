/*
 * command.h
 *    The commands that create and change a view of any kind.
 */
#ifndef MATVIEW_CH_COMMAND_COMMAND_H
#define MATVIEW_CH_COMMAND_COMMAND_H

#include "view/view.h"

extern Oid view_create(RangeVar *name, ViewRequest *request, bool or_replace);
extern void view_alter(Oid relid, const ViewRequest *request);

/* As that, but it changes the view's kind or target if the request, or `live`, asks for others. */
extern void view_change(Oid relid, ViewRequest *request, bool live);

/* Gives a live view the plan in slices that it would get now, if it would get one. */
extern void view_replan(Oid relid);

/*
 * Locks a view of the caller's, and if it can, gives it a plan under which it can have the
 * index.
 */
extern Definition *view_prepare_index(Oid relid, const IndexStmt *index, LOCKMODE mode);

/* Makes again the indexes that index_list() gave, under a plan that can have them. */
extern void view_keep_indexes(Definition *def, List *indexes, const ViewRequest *request);

extern void view_add_history(Oid relid, const char *totals);
extern void view_rebuild(Oid relid, const char *scope, bool discards_history);
extern void view_accept(Oid relid);

/* Before a table loses its rows: fills the views that are to keep their totals. */
extern void view_finish_fills(Oid table);

/* Locks a view that the caller owns.  NULL for one of core's that has no schedule. */
extern Definition *view_find_to_change(Oid relid);

/* A definition, not yet stored, for a relation that exists. */
extern Definition *view_define_anew(Oid relid, DefinitionKind kind);

/* Gives it the caller's search_path if it `is_new`, or if the request has text to be parsed. */
extern void view_follow_search_path(Definition *def, ViewRequest *request, Query *stored,
									bool is_new);

/*
 * For change_kind.c: makes the parts and rows of a new definition, and its view if there
 * is none.
 */
extern void view_build(Definition *def, ViewRequest *request);

/* Makes the live views of a partitioned table sharded ones. */
extern void view_spread(Oid table);

#endif
