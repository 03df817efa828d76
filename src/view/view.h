/*
 * view.h
 *    Creating and changing views: what the kinds share, and what each supplies.
 */
#ifndef MATVIEW_CH_VIEW_H
#define MATVIEW_CH_VIEW_H

#include "utils/tuplestore.h"

#include "definition/definition.h"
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
	Oid target;
	bool populate_given;
	bool populate;
	bool wait;
	List *settings;		   /* DefElems, to store in place of the session's */
	bool is_cascade;	   /* it is being detached without having been asked */
	bool follows_upstream; /* it was detached only while the view that it reads got a new query */
	bool replacing; /* from or_replace: `query` is NULL if unchanged, and a part not given is "" */
} ViewRequest;

/* One of its texts that a view stores.  The SQL functions' argument has the same name. */
typedef struct ViewOption
{
	const char *name;
	size_t offset;
	unsigned kinds;	  /* a bit for each DefinitionKind that takes it */
	Part part;		  /* PART_DEFINITION, or the part that holds it as an expression */
	const char *hint; /* for the other kinds */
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

	/*
	 * The job lock is held.  `query` is NULL unless there is a new one, which
	 * the callback stores as PART_QUERY; request->query is "" to detach.
	 * A change of row_filter alone is not its business.
	 */
	void (*alter)(Definition *def, Query *query, const ViewRequest *request);

	/* The job lock is held.  NULL if the kind cannot be rebuilt. */
	void (*rebuild)(Definition *def, const Rebuild *request);

	/* Likewise, once its gaps have been cleared.  NULL if there is no more to do. */
	void (*accept)(Definition *def);

	/*
	 * For check_view: two SELECTs with the view's columns, giving what the view
	 * should hold and what it does.  NULL for the query and the view themselves.
	 */
	void (*check_queries)(const Definition *def, char **expected, char **actual);

	/* Rewrites an index on the view's columns as one on its storage.  NULL for the target's. */
	Oid (*map_index)(const Definition *def, IndexStmt *index);
} ViewKind;

/* Each is defined in its kind's folder, and reached only through view_kind(). */
extern const ViewKind live_kind;
extern const ViewKind incremental_kind;
extern const ViewKind refreshable_kind;

extern void view_check(Oid relid, const char *scope, Tuplestorestate *result);
extern void view_create_index(Oid relid, const char *columns);
extern char *view_show_create(Oid relid);

/* Runs a parsed CREATE INDEX on that table, whichever it names. */
extern void view_define_index(Oid relid, IndexStmt *index, const char *command);

/* What view_check() does once it has become the owner. */
extern void view_compare(const Definition *def, const char *scope, Tuplestorestate *result);

extern const ViewKind *view_kind(const Definition *def);

/* Refuses the options that a kind does not take. */
extern void view_check_options(DefinitionKind kind, ViewRequest *request);

/* Parses a view's query, and checks that the current user may run it. */
extern Query *view_parse_query(const char *text);

/* The stored query, without locks; an error if the view is detached. */
extern Query *view_require_query(const Definition *def);

/* Is the option given, and not ""? */
static inline bool
view_option_is_set(const char *option)
{
	return option != NULL && option[0] != '\0';
}

/*
 * Creates or replaces the view that users name, as `select`, and sets
 * def->relid.  The request's row_filter, else the stored one, goes on top.
 * If columns go or change type, the view is made anew, with its grants.
 */
extern void view_publish(Definition *def, const char *select, const ViewRequest *request);

#endif
