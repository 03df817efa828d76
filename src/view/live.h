/*
 * live.h
 *    Live views.
 */
#ifndef MATVIEW_CH_VIEW_LIVE_H
#define MATVIEW_CH_VIEW_LIVE_H

#include "access/attmap.h"

#include "catalog/history.h"
#include "plan/split.h"
#include "view/view.h"

extern const ViewKind live_kind;

/* live_source.c */

/* Refuses a source that the view could not follow; else sets def->source, and keeps writers out. */
extern void live_attach(Definition *def, const Split *split, const ViewRequest *request);
extern void live_check_policy(const Definition *def);

/* Refuses an unlogged table at or under `top`, if a view must follow the source's every loss. */
extern void live_check_durability(Oid source, Oid top);

/* For a fill or a rebuild, which reads the upstream view and not the raw rows. */
extern void live_warn_of_expired(const Definition *def);

/* Notices on what may surprise the view's creator. */
extern void live_advise(const Definition *def, const Split *split, const ViewRequest *request);

/* live_storage.c */

/* Makes the empty storage and the view that reads it, and stores the definition. */
extern void live_build(Definition *def, Split *split, const ViewRequest *request);
extern void live_index_keys(const Definition *def, const Split *split);

/* Stores the ttl; "" removes it. */
extern void live_set_ttl(Definition *def, const char *text);

extern Oid live_map_index(const Definition *def, IndexStmt *index);

/* live_alter.c */
extern void live_alter(Definition *def, Query *query, const ViewRequest *request);

/* live_carry.c: what outlives a change of query. */

/* Notes in the options what each stored column means, or forgets that. */
extern void live_describe_columns(Definition *def);
extern void live_forget_columns(Definition *def);

/* For each column of the old merged rows, its number in the new ones, or 0. */
extern AttrMap *live_match_columns(const Definition *def, Oid old_rows, const Split *split);
extern void live_carry_rows(const Definition *def, Oid old_rows, const Split *split,
							const AttrMap *map);
extern void live_carry_indexes(const Definition *def, Oid old_rows, const AttrMap *map);

#endif
