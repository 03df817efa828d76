/*
 * request.h
 *    What a coordinator asks of its shards, which matview_ch.serve_shard() does.
 */
#ifndef MATVIEW_CH_REQUEST_H
#define MATVIEW_CH_REQUEST_H

#include "executor/tuptable.h"

#include "definition/definition.h"

#define SHARDS_SERVER "matview_ch_shards"

/* What the names of its shards' views start with; it is unlike any other view's. */
#define OPTION_PREFIX "prefix"

/* As owner_enter(), and SQL text then means the same on every server. */
extern void request_enter(OwnerContext *context, Oid role, List *settings);

/* An expression on the view's totals, as such text; NULL for NULL. */
extern char *request_expression(const Definition *def, Node *expr);

/* A request is a list of names and values.  A NULL value is left out. */
extern List *request_new(const Definition *def, const char *action);
extern char *request_json(List *request); /* an SQL literal */
extern char *request_object(List *pairs); /* a value of a request */

static inline List *
request_add(List *request, const char *name, const char *value)
{
	return lappend(lappend(request, unconstify(char *, name)), unconstify(char *, value));
}

/* The request to make or alter a shard's view, but for its name, source and query. */
extern List *request_keep(const Definition *def);

/* Its block, with a user's aggregates in place of the helpers that a shard makes for itself. */
extern Query *request_block(const Definition *def);

/* The query that makes a shard store a block's columns.  `from` stands for the block's table. */
extern char *request_query(Query *block, bool rolls_up, const char *more_columns, const char *from);

/* Describes, as JSON, the users' functions and enums on which a view's totals depend. */
extern char *request_code(const Definition *def);

/* The one relation of a block. */
extern Oid request_table_of(Query *block);

/* Runs a statement.  Each of its rows is an array of strings, with NULL for a null. */
extern List *request_rows(const char *sql);

/* Has this server do a request, given as SQL, and returns its answer. */
extern char *request_serve(const char *sql);

/* Puts the shard's name in an error's message, and drops its context. */
extern ErrorData *request_blame(ErrorData *error, const Definition *def, const char *shard,
								const char *server);

#endif
