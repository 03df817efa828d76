/*
 * index.h
 *    Indexes on a view, which are made on what it stores.
 */
#ifndef MATVIEW_CH_INDEX_H
#define MATVIEW_CH_INDEX_H

#include "definition/definition.h"

/* For create_index(). */
extern IndexStmt *index_parse_columns(const char *columns);
extern void index_create_on_view(const Definition *def, IndexStmt *index);

/* Does it need a column that the view computes on reading? */
extern bool index_is_beyond_storage(const Definition *def, const IndexStmt *index);

/* Turns a parsed CREATE INDEX on the view into one on its storage. */
extern void index_redirect(const Definition *def, IndexStmt *index);

/* The map_index of a view whose columns are these of its target. */
extern Oid index_map_to_target(const Definition *def, IndexStmt *index, List *attnums);

/*
 * The indexes that users have made on a view's own table, as statements on the view;
 * and making those again that are gone.  `def` is NULL for one of core's materialized views.
 */
extern List *index_list(Oid relid, const Definition *def);
extern void index_create_again(const Definition *def, List *indexes);

/* For a view that has kept its table: remakes those whose columns it now computes otherwise. */
extern void index_follow_columns(const Definition *def, List *indexes);

/* Are they the same, but for their names and tables? */
extern bool index_is_like(Oid index, Oid other);

/* The comment of an index that a view has made for itself, and makes again as it needs. */
#define OWN_INDEX_COMMENT "internal: made by matview_ch"
extern bool index_is_own(Oid index);

#endif
