/*
 * template.h
 *    Building expression trees from short pieces of SQL.
 */
#ifndef MATVIEW_CH_SPLIT_TEMPLATE_H
#define MATVIEW_CH_SPLIT_TEMPLATE_H

#include "nodes/parsenodes.h"

/*
 * Parses one expression in which $1, $2, ... stand for `arguments`, and whose
 * unqualified names are pg_catalog's.  Its aggregates get `filter`, if not NULL.
 */
extern Node *template_expand(const char *text, List *arguments, Node *filter);

/* The expression itself if it has that type already; a typmod of -1 is any. */
extern Node *template_cast(Node *expr, Oid type, int32 typmod);

#endif
