/*
 * sql.h
 *    Writing, parsing and running SQL text.
 *
 * Text that we write qualifies every name and operator, or comes from the
 * deparser and is parsed under the search_path that it was written under.
 */
#ifndef MATVIEW_CH_SQL_H
#define MATVIEW_CH_SQL_H

#include "executor/execdesc.h"
#include "nodes/params.h"
#include "nodes/parsenodes.h"
#include "tcop/dest.h"
#include "utils/snapshot.h"
#include "utils/tuplestore.h"

#define EXTENSION_NAME "matview_ch"
#define EXTENSION_SCHEMA "matview_ch"

/* For our tables, since VACUUM's truncation stalls writers and cancels a standby's readers. */
#define NO_TRUNCATION "vacuum_truncate = off, toast.vacuum_truncate = off"

/* Quoted and qualified names. */
extern char *sql_relation_name(Oid relid);
extern char *sql_function_name(Oid funcid);
extern char *sql_type_name(Oid type, int32 typmod);

/* Strings, with `separator` between them. */
extern char *sql_join(List *items, const char *separator);

/* A string, which may be NULL, with `to` wherever it has `from`. */
extern char *sql_replace(const char *string, const char *from, const char *to);

/* The OID of one of our functions or types, or InvalidOid if the extension lacks it. */
extern Oid sql_own_type(const char *name);

/* False between a restart with this library and ALTER EXTENSION UPDATE. */
extern bool sql_extension_is_updated(void);
extern Oid sql_own_function(const char *name, int nargs, const Oid *argtypes);

/*
 * Users' text to trees, under the current search_path.  Errors point into the
 * text.  Anything but one SELECT that only reads, or one expression on the
 * columns of a relation (as varno 1, cast to `type` if that is valid), is
 * refused.  `what` names the argument in messages.
 */
extern Query *sql_parse_select(const char *text);
extern Node *sql_parse_expression(const char *text, Oid relid, Oid type, const char *what);

/* Trees to text. */
extern char *sql_query_text(Query *query);
extern char *sql_query_pretty_text(Query *query);
extern char *sql_query_viewdef(Query *query); /* as pg_get_viewdef() writes it */
extern char *sql_expression_text(Node *expr, Oid relid, const char *alias);

/* Until AtEOXact_GUC() of the level returned, constants are written so as to read back the same. */
extern int sql_use_exact_literals(void);

/* A copy of a view's query, with a range table like that of a plain SELECT.  Takes no lock. */
extern Query *sql_view_query(Oid viewid);

/* The OIDs of the relations that a query names, at any level, each once. */
extern List *sql_query_relations(Query *query);

/* As make_ands_explicit(), but NULL for no conditions. */
extern Node *sql_conjunction(List *conditions);

/* Gives a query's columns the names that a view's have now, and returns it. */
extern Query *sql_name_columns_after(Query *query, Oid viewid);

/* Runs one statement and returns its row count. */
extern uint64 sql_run(const char *fmt, ...) pg_attribute_printf(1, 2);

/* The same for DML that must see `snapshot`, plus this transaction's later changes. */
extern uint64 sql_run_at(Snapshot snapshot, const char *fmt, ...) pg_attribute_printf(2, 3);

/* Rewrites, plans and runs a SELECT under the active snapshot, in parallel where core would. */
extern uint64 sql_run_query(Query *query, DestReceiver *dest);

/* Its first two steps.  The first copies the SELECT, expands its views and locks what it reads. */
extern Query *sql_rewrite(Query *query);
extern QueryDesc *sql_plan(Query *query, DestReceiver *dest);

/* Raises the error that running the SELECT would, if the current user lacks a privilege. */
extern void sql_check_privileges(Query *query);

/* A receiver that hands each row to a function, in the memory context that is current now. */
typedef void (*RowCallback)(TupleTableSlot *slot, void *arg);
extern DestReceiver *sql_row_receiver(RowCallback callback, void *arg);

/* One that puts each row in a tuplestore. */
extern DestReceiver *sql_store_receiver(Tuplestorestate *store);

#endif
