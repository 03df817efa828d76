/*
 * node.h
 *    What the planner's and the executor's sides of an overlay share.
 */
#ifndef MATVIEW_CH_NODE_H
#define MATVIEW_CH_NODE_H

#include "nodes/extensible.h"
#include "nodes/pathnodes.h"

#include "overlay/overlay.h"

/* A plan's custom_private.  Its qual has all of the reader's conditions. */
typedef enum OverlayPrivate
{
	PRIVATE_PROVIDER, /* its name */
	PRIVATE_READER,	  /* a list of one OID, which is invalid for the current user */
	PRIVATE_MAY_STOP,
	PRIVATE_KEYS,
	PRIVATE_COLUMNS,
	PRIVATE_KEY_TESTS, /* two Tests */
	PRIVATE_OTHER_TESTS,
	PRIVATE_SORT_KEYS, /* for each of EXPRS_SORTED: an operator, a collation and nulls_first */
	PRIVATE_KEY_ORDER, /* the same order as three integers for each KeyOrder, if it is one of keys
						*/
	PRIVATE_LOOKUPS,   /* for each of EXPRS_SOUGHT: a column, a collation and two hash functions */
	PRIVATE_MEETS_ALL, /* whether the table's scan gives every row that passes the key tests */
} OverlayPrivate;

/* Its custom_exprs, each of which is a list. */
typedef enum OverlayExprs
{
	EXPRS_STORED_QUAL, /* those that the table's own scan has not seen to; a NULL for all */
	EXPRS_COMPARANDS,  /* for the Params in the tests */
	EXPRS_PINNED,	   /* those of them that a setting can change */
	EXPRS_SORTED,
	EXPRS_SOUGHT, /* what a join wants some columns to equal */
} OverlayExprs;

/* A list of two lists of conditions, with a Param for each comparand that is no constant. */
typedef enum Tests
{
	TESTS_FIXED,
	TESTS_VARYING, /* from one pass to the next */
} Tests;

static inline void *
overlay_private(const CustomScanState *node, OverlayPrivate part)
{
	return list_nth(((CustomScan *) node->ss.ps.plan)->custom_private, part);
}

static inline List *
overlay_exprs(const CustomScanState *node, OverlayExprs part)
{
	return list_nth(((CustomScan *) node->ss.ps.plan)->custom_exprs, part);
}

/* plan.c */
extern const OverlayProvider *overlay_find_provider(const char *name);

/* scan.c */
extern const CustomScanMethods overlay_scan_methods;

/* tests.c */

/* The position of the key that an expression is, under this order; -1 if there is none. */
extern int tests_find_key(List *keys, Node *expr, Oid family, Oid collation);

/* Can the value change between a scan's passes? */
extern bool tests_value_varies(Node *expr);

/* Adds a clause to Tests, if it only compares these operands with values. */
extern bool tests_add(List *tests, List **comparands, Node *clause, List *operands, Index relid);

/* Has an expression read the nth of `pinned` from the nth column of the inner tuple. */
extern Node *tests_pin(Node *expr, void *pinned);

/* Conditions with the values that their comparands have now. */
extern List *tests_bind(List *conditions, List *comparands, ExprContext *econtext);

#endif
