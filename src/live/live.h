/*
 * live.h
 *    Live views.
 */
#ifndef MATVIEW_CH_LIVE_LIVE_H
#define MATVIEW_CH_LIVE_LIVE_H

#include "access/attmap.h"

#include "definition/history.h"
#include "slice/design.h"
#include "split/split.h"
#include "view/view.h"

/* live.c: the `create` of a view that keeps totals of one driving table. */
extern void live_create_with_totals(Definition *def, Query *query, const ViewRequest *request);
pg_noreturn extern void live_refuse_unpopulated(void);

/* Does a query read a live view that has had a ttl? */
extern bool live_reads_expiring(Query *query);

/* sliced.c: how the view is to be kept in slices, once it has that request; NULL if it is not. */
extern Design *live_design(const Definition *def, Query *query, const ViewRequest *request);
extern void live_create_sliced(Definition *def, const Design *design, const ViewRequest *request);

/*
 * Drops all that a view without history stores, and makes it anew: by the design, or with
 * totals.
 */
extern void live_start_over(Definition *def, Query *query, const Design *design,
							const ViewRequest *request);

/* order.c */
extern void live_create_own_index(const Definition *def, Part part, const char *columns);
extern void live_drop_own_indexes(const Definition *def);
extern void live_index_order(const Definition *def);

/* explain.c.  These two add rows of a topic and a detail. */
extern void live_explain(const Definition *def, Tuplestorestate *result, TupleDesc desc);
extern void live_explain_query(Query *query, Tuplestorestate *result, TupleDesc desc);
extern const char *live_plan_name(const Definition *def);
extern char *live_index_command(const MissingIndex *index);

/*
 * The groups or slices that a read would compute from the tables; about all, if it would
 * run the query.
 */
extern int64 live_count_to_recompute(const Definition *def);

/* requirements.c */

/* Refuses a table at or under `top` that loses rows unseen, if this view must follow every loss. */
extern void live_refuse_lossy(const Definition *def, Oid top);

/*
 * May a removal make one of these StoredColumns be recomputed?  If so, an index to serve
 * that, or NULL.
 */
extern bool live_may_recompute(List *columns);
extern char *live_missing_index(Oid source, List *columns);

/* Refuses a source that the view could not follow; else sets def->source, and keeps writers out. */
extern void live_attach(Definition *def, const Split *split, const ViewRequest *request);
extern void live_check_policy(const Definition *def);
extern void live_check_detachable(const Definition *def);

/*
 * Refuses a table at or under `top` that loses rows unseen, if a view must follow the
 * source's every loss.
 */
extern void live_check_durability(Oid source, Oid top);

/*
 * Before reading the upstream view: gives it back the expired groups whose raw rows are
 * still there.
 */
extern void live_restore_expired(const Definition *def);
extern void live_revive(const Definition *def); /* the same for the view itself */

/* Notices on what may surprise the view's creator. */
extern void live_advise(const Definition *def, const Split *split, const ViewRequest *request);

/* tables.c */

/* A column that can hold the expression, as in CREATE TABLE. */
extern char *live_column_definition(const char *name, Node *expr);
extern const char *live_final_step_of(const Split *split);

/* StoredColumns, as CREATE TABLE takes them. */
extern char *live_column_definitions(List *columns);

/* Makes the empty storage and the view that reads it, and stores the definition. */
extern void live_build(Definition *def, Split *split, const ViewRequest *request);

/* Makes the index on the keys, unless it is there. */
extern void live_index_keys(const Definition *def);

/* Makes all but the storage anew, from the stored query, on_change and ttl. */
extern void live_regenerate(Definition *def);

/* Makes the view show no rows, or an error, so that it holds on to nothing but its types. */
extern void live_publish_placeholder(Definition *def, const char *condition);

/* For a detached view whose final step uses something that is about to be dropped. */
extern void live_give_up_reading(Definition *def);

/* Stores the ttl; "" removes it.  A view with history must have been given its expired groups. */
extern void live_set_ttl(Definition *def, const char *text);

extern Oid live_map_index(const Definition *def, IndexStmt *index);

/* redefine.c */

/* What a view's query leaves to its next one. */
typedef struct Legacy
{
	Oid source; /* invalid if it was detached */
	Oid rows;
	Oid present; /* its PART_PRESENT, if any */
	List *names; /* of its columns */
	Gap gap;
	bool keeps_rows;
	bool rows_may_differ; /* the new query may count or group other rows */
	bool wants_expired;
} Legacy;

/*
 * For a shadow.  The first changes only the options in `def`.  `query` is NULL for a roll-up,
 * which would be detached meanwhile.
 */
extern Legacy live_foresee_legacy(Definition *def, Query *query, const ViewRequest *request);
extern void live_succeed(Definition *def, Query *query, const Legacy *legacy,
						 const ViewRequest *request);

/* Has its inbox anything but gaps? */
extern bool live_has_unmerged(const Definition *def);

/* Does it, or a view that rolls it up, hold history? */
extern bool live_leads_to_history(const Definition *def);

extern void live_prepare(Definition *def, Query *query, ViewRequest *request);
extern void live_alter(Definition *def, Query *query, const ViewRequest *request);

/* Does this query leave a view with history all of its groups and columns as they are? */
extern bool live_only_gains(const Definition *def, Query *query, const ViewRequest *request);
extern bool live_amend(Definition *def, Query *query, const ViewRequest *request);

/* shadow.c */

/*
 * Makes a view's tables for a request, and then takes its locks.  Returns request->shadows,
 * which is NIL if the work must be done in place after all.
 */
extern List *live_cast_shadows(const Definition *def, Query *query, const ViewRequest *request,
							   bool with_rollups);

/* A view that has one is left empty, until it has its indexes and takes the shadow's rows. */
extern bool live_has_shadow(const Definition *def, const ViewRequest *request);
extern void live_take_shadow(const Definition *def, const ViewRequest *request);

/* import.c: adds groups, given as rows of the view.  Hold the job lock. */
extern void live_add_history(Definition *def, Query *totals);

/* The stored counts that were guessed for such groups. */
#define OPTION_GUESSED "guessed"

/* Refuses a new query that would use one, or else notes their new names.  `map` may be NULL. */
extern void live_follow_guesses(Definition *def, Oid old_rows, const Split *split,
								const AttrMap *map);

/* While a view is detached, the options that start so say what it was. */
#define OPTION_WAS "was_"

/* carry.c: what outlives a change of query. */

/* Notes in the options what each stored column means, or forgets that. */
extern void live_describe_columns(Definition *def);
extern void live_forget_columns(Definition *def);

/* The old column that becomes this one; 0 if there is none. */
extern AttrNumber live_origin_of(const AttrMap *map, AttrNumber attnum);

/* For each column of the old merged rows, its number in the new ones, or 0. */
extern AttrMap *live_match_columns(const Definition *def, Oid old_rows, const Split *split);

/* The same by their places; NULL if their kinds do not line up. */
extern AttrMap *live_match_in_order(Oid old_rows, const Split *split);

/* Has a new query an attached view's source, WHERE and number of keys? */
extern bool live_counts_same_rows(const Definition *def, const Split *split);

/*
 * Has an attached view all the totals that a new query needs?  `exactly`: and no others,
 * in order.
 */
extern bool live_has_totals_for(const Definition *def, const Split *split, bool exactly);

/* Have the merged rows columns of the same names? */
extern bool live_has_same_columns(Oid rows, const Split *split);
extern void live_carry_rows(const Definition *def, Oid old_rows, const Split *split,
							const AttrMap *map, bool truncates);

/* Merges in what a SELECT gives, which has the columns of the merged rows.  Keys may repeat. */
extern void live_add_groups(const Definition *def, const char *groups);

/* Refuses to lose a measure's history by an edit.  `columns` are the names that the view had. */
extern void live_refuse_edits(const Definition *def, Oid old_rows, const Split *split,
							  const AttrMap *map, List *columns);

/* recount.c: a view under keep_history, whose source or WHERE changes. */

/*
 * Before its query goes: stores PART_PRESENT, and notes the source's files.  `lasts` says that
 * the view stays detached after this command.
 */
extern void live_note_present(Definition *def, bool lasts);

/* Have its source's tables the files that were noted, and so been neither emptied nor replaced? */
extern bool live_has_same_files(const Definition *def);
extern List *live_new_tables(const Definition *def);

/* `unwritten` says that the source has had no write since those notes were taken. */
extern void live_recount(const Definition *def, const Legacy *legacy, const Split *split,
						 const AttrMap *map, bool unwritten, bool same_files);

#endif
