/*
 * expression.h
 *    A definition's scope, ttl and row_filter.
 *
 * Each is stored as a query, SELECT expression FROM relation, so that it follows
 * renames and protects what it uses.  Its Vars are the columns of def->relid,
 * as varno 1.
 */
#ifndef MATVIEW_CH_DEFINITION_EXPRESSION_H
#define MATVIEW_CH_DEFINITION_EXPRESSION_H

#include "definition/definition.h"

/* Parses text as that kind of expression: a ttl is a timestamptz, the others are conditions. */
extern Node *expression_parse(const Definition *def, Part part, const char *text);

/* Stores it, or removes it if `expr` is NULL.  Call as the owner. */
extern void expression_store(const Definition *def, Part part, Node *expr);

/* NULL if there is none.  The text has bare column names. */
extern Node *expression_load(const Definition *def, Part part);
extern char *expression_text(const Definition *def, Part part);

/* The query of the view that users name, without its row_filter. */
extern Query *expression_unfiltered_query(const Definition *def);

#endif
