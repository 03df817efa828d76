/*
 * view.h
 *    Creating and changing views: what the kinds share, and what each supplies.
 */
#ifndef MATVIEW_CH_VIEW_H
#define MATVIEW_CH_VIEW_H

#include "utils/tuplestore.h"

#include "definition/definition.h"
#include "definition/history.h"
#include "inbox/gap.h"

/* The arguments of create_view or alter_view.  NULL is "not given", and "" clears. */
typedef struct ViewRequest
{
	const char *query;
	const char *refresh;
	const char *on_change;
	const char *scope;
	const char *ttl;
	const char *row_filter;
	const char *notify;
	const char *rewrite;
	Oid target;
	bool populate_given;
	bool populate;
	bool wait_given;
	bool wait;		 /* if not given, it is decided before a kind sees it */
	List *settings;	 /* DefElems, to store in place of the session's; with no value, to remove */
	bool is_cascade; /* it is being detached without having been asked */
	bool refills;	 /* nothing that it stores is right for the new query, whatever it looks like */
	bool is_indexed; /* see OPTION_INDEXED */
	bool replacing;	 /* from or_replace: `query` is NULL if unchanged */

	/* What has been worked out for a live view before its locks were taken, if anything. */
	struct Design *design;
	List *shadows;	  /* its own, and those of its roll-ups; see live/shadow.c */
	bool has_revived; /* its expired groups are back */

	/*
	 * It gets the query that it had, or is detached until then, because what it reads
	 * changes.  If that is types, its derived parts may have the old ones, and must not be run.
	 */
	bool follows_upstream;
	bool follows_types;
	Query *former;	   /* the query as it was with the old types */
	bool keeps_values; /* as when a varchar gets longer */
	bool truncates;	   /* the new values are explicit casts of the old */
} ViewRequest;

/* One of its texts that a view stores.  The SQL functions' argument has the same name. */
typedef struct ViewOption
{
	const char *name;
	size_t offset;
	unsigned kinds;	  /* a bit for each DefinitionKind that takes it */
	Part part;		  /* PART_DEFINITION, or the part that holds it as an expression */
	const char *hint; /* for the other kinds */
	bool is_verbatim; /* it is stored as given, and the kinds have no part in that */
} ViewOption;

/* It ends with one that has no name. */
extern const ViewOption view_options[];

static inline const char **
view_option_in(ViewRequest *request, const ViewOption *option)
{
	return (const char **) ((char *) request + option->offset);
}

/* The arguments of rebuild_view. */
typedef struct Rebuild
{
	const char *scope;
	bool discards_history;
	Gap gap; /* one that it had, which has been cleared */
} Rebuild;

/*
 * Callbacks run as the owner, under the definition's settings, which for
 * create and alter have the caller's search_path.  An option that the kind
 * does not take has been refused already.
 */
typedef struct ViewKind
{
	/* PART_QUERY exists.  Makes the relation, calls definition_store(), and fills. */
	void (*create)(Definition *def, Query *query, const ViewRequest *request);

	/* Does what it can of the next one's work while only the job lock is held.  May be NULL. */
	void (*prepare)(Definition *def, Query *query, ViewRequest *request);

	/*
	 * The job lock is held.  `query` is NULL unless there is a new one, which
	 * the callback stores as PART_QUERY; request->query is "" to detach.
	 * A change of row_filter alone is not its business.
	 */
	void (*alter)(Definition *def, Query *query, const ViewRequest *request);

	/*
	 * Tried before that, with the same locks.  Gives the view its new query if all that
	 * it stores can stay as it is, and says whether it has.  May be NULL.
	 */
	bool (*amend)(Definition *def, Query *query, const ViewRequest *request);

	/* The job lock is held.  NULL if the kind cannot be rebuilt. */
	void (*rebuild)(Definition *def, const Rebuild *request);

	/* Likewise, once its gaps have been cleared.  NULL if there is no more to do. */
	void (*accept)(Definition *def);

	/* Does check_view's work in its own way, or returns false.  May be NULL. */
	bool (*check)(const Definition *def, const char *scope, Tuplestorestate *result);

	/*
	 * For check_view: two SELECTs with the view's columns, giving what the view
	 * should hold and what it does.  NULL for the query and the view themselves.
	 */
	void (*check_queries)(const Definition *def, char **expected, char **actual);

	/* Rewrites the indexParams of an index on the view for its storage, and returns that. */
	Oid (*map_index)(const Definition *def, IndexStmt *index);

	/* Before its parts go: removes what else it has. */
	void (*drop)(const Definition *def);
} ViewKind;

/* Each is defined in its kind's folder, and reached only through view_kind(). */
extern const ViewKind live_kind;
extern const ViewKind sliced_kind;
extern const ViewKind incremental_kind;
extern const ViewKind refreshable_kind;
extern const ViewKind sharded_kind;

extern void view_check(Oid relid, const char *scope, Tuplestorestate *result);
extern char *view_show_create(Oid relid);

/* The settings worth showing, as JSON. */
extern char *view_show_settings(const Definition *def);

/* What view_check() does once it has become the owner. */
extern void view_compare(const Definition *def, const char *scope, Tuplestorestate *result);

extern const ViewKind *view_kind(const Definition *def);

/* Refuses the options that a kind does not take. */
extern void view_check_options(DefinitionKind kind, ViewRequest *request);

/* The stored text of one, or NULL. */
extern const char *view_option_of(const Definition *def, const ViewOption *option);

/* Sets the verbatim ones that the request gives.  Is that a change, which must be stored? */
extern bool view_set_options(Definition *def, ViewRequest *request);

/* Parses a view's query, and checks that the current user may run it. */
extern Query *view_parse_query(const char *text);

/* The stored query, without locks; an error if the view is detached. */
extern Query *view_find_query(const Definition *def); /* NULL instead of the error */
extern Query *view_require_query(const Definition *def);

/* Its text, to be parsed under the same search_path, perhaps once types have changed. */
extern char *view_query_text(Query *query);

/* The same while its types still fit it, but with every cast if it would mean something else. */
extern char *view_faithful_text(Query *query);

/* What such a path must end in, each after a comma: USING and NULLIF cannot name a schema. */
extern char *view_operator_schemas(Query *query);
extern DefElem *view_narrow_search_path(Query *query); /* those and pg_catalog, as a setting */

/* Makes it PART_QUERY, and returns that.  The definition must then be stored. */
extern Query *view_store_query(Definition *def, Query *query);

/* The stored query, with only its own casts explicit.  Call it while the types still fit it. */
extern Query *view_written_query(const Definition *def);

/* The names of a view's columns, as Strings; and a query with those for its first columns. */
extern List *view_column_names(Oid viewid);
extern List *view_query_names(const Query *query);
extern Query *view_name_columns(Query *query, List *names);

/* Would reading all that it reads take long enough to be noticed? */
extern bool view_reads_much(List *relids);

/* Sets request->wait unless it was given.  Others wait only for a fill that is short. */
extern void view_decide_wait(const Definition *def, Query *query, ViewRequest *request);

/* Tells a caller who has asked that nobody wait why they must. */
extern void view_warn_of_wait(const Definition *def, const ViewRequest *request, const char *why);

/* Adds its own tables, which pg_dump keeps locked for long, to a list of wanted locks. */
extern List *view_want_storage(List *wanted, const Definition *def);

/* Keeps out its readers and its source's writers, with no queue behind the wait. */
extern void view_lock(const Definition *def);

/* The same for all that a change to this query, which may be NULL, would wait for. */
extern void view_lock_for_query(const Definition *def, Query *query);

/*
 * Those and the `wanted` locks at once, for several views, of which the first may be about to get
 * the query.  `detaches`: they are to let go of their tables.
 */
extern void view_lock_all(List *wanted, List *defs, Query *query, bool detaches);

/* The on_change that a view is to have. */
static inline OnChange
view_policy(const Definition *def, const ViewRequest *request)
{
	return request->on_change ? history_parse_policy(request->on_change) : history_policy(def);
}

/* Is the option given, and not ""? */
static inline bool
view_option_is_set(const char *option)
{
	return option != NULL && option[0] != '\0';
}

/*
 * Creates or replaces the view that users name, as `select`, and sets
 * def->relid.  The request's row_filter, else the stored one, goes on top.
 * It keeps its OID whatever becomes of its columns; see reshape.h.
 */
extern void view_publish(Definition *def, const char *select, const ViewRequest *request);

/* Gives it the trigger that refuses writes, unless it has that.  Call it as the owner. */
extern void view_refuse_writes(const Definition *def);

#endif
