/*
 * holder.h
 *    Keeping a query in the catalog.
 *
 * A query's *holder* is a view, or a function with this body:
 *
 *    BEGIN ATOMIC SELECT FROM (query) AS stored WHERE false; END
 *
 * Either follows renames, protects what the query uses, and goes into a dump.  But no list
 * of tables shows the function, and calling it reads nothing.
 */
#ifndef MATVIEW_CH_DEFINITION_HOLDER_H
#define MATVIEW_CH_DEFINITION_HOLDER_H

#include "catalog/objectaddress.h"
#include "nodes/parsenodes.h"
#include "storage/itemptr.h"

/* A copy of the query; NULL if the object is gone, or is no holder.  Takes no lock. */
extern Query *holder_query(const ObjectAddress *holder);

/* The same for the statements of any BEGIN ATOMIC; NIL unless they all only read. */
extern List *holder_statements(Oid funcid);

/* Makes a function of that qualified name. */
extern void holder_create(const char *name, const char *sql);

/* Unlike CREATE OR REPLACE, this needs no CREATE privilege.  A view's columns must fit. */
extern void holder_replace(const ObjectAddress *holder, const char *sql);

/* Changes whenever the query does. */
extern ItemPointerData holder_version(const ObjectAddress *holder);

/* Has this transaction written it? */
extern bool holder_is_new(const ObjectAddress *holder);

/* Keeps it from being renamed or dropped. */
extern void holder_lock(const ObjectAddress *holder, LOCKMODE mode);

#endif
