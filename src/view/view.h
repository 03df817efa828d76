/*
 * view.h
 *    Creating and changing views: what the kinds share, and what each supplies.
 */
#ifndef MATVIEW_CH_VIEW_H
#define MATVIEW_CH_VIEW_H

#include "catalog/definition.h"
#include "utils/tuplestore.h"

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
	bool replacing; /* from or_replace: `query` is NULL if unchanged, and a part not given is "" */
} ViewRequest;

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
	 */
	void (*alter)(Definition *def, Query *query, const ViewRequest *request);

	/* The job lock is held.  NULL if the kind cannot be rebuilt. */
	void (*rebuild)(Definition *def, const char *scope);

	/*
	 * For check_view: two SELECTs with the view's columns, giving what the view
	 * should hold and what it does.  NULL for the query and the view themselves.
	 */
	void (*check_queries)(const Definition *def, char **expected, char **actual);
} ViewKind;

extern Oid view_create(RangeVar *name, ViewRequest *request, bool or_replace);
extern void view_alter(Oid relid, const ViewRequest *request);
extern void view_rebuild(Oid relid, const char *scope);
extern void view_check(Oid relid, const char *scope, Tuplestorestate *result, TupleDesc desc);
extern void view_create_index(Oid relid, const char *columns);
extern char *view_show_create(Oid relid);

extern const ViewKind *view_kind(const Definition *def);

/*
 * Creates or replaces the view that users name, as `select`, and sets
 * def->relid.  The request's row_filter, else the stored one, goes on top.
 */
extern void view_publish(Definition *def, const char *select, const ViewRequest *request);

/* Refuses a query over tables with row-level security, unless the interface's rule is met. */
extern void view_check_row_security(const Definition *def, Query *query,
									const ViewRequest *request);

/* Keeps blanket grants on PART_ROWS and PART_INBOX from getting around a row_filter. */
extern void view_protect_storage(const Definition *def);

#endif
