/*
 * cause.h
 *    Why this backend is writing a table, where it is not a user's statement.
 *
 * Jobs write with ordinary statements, so that live views and users' triggers
 * follow them; capture asks here which of its consumers must not.
 */
#ifndef MATVIEW_CH_DEFINITION_CAUSE_H
#define MATVIEW_CH_DEFINITION_CAUSE_H

typedef enum Cause
{
	CAUSE_USER,
	CAUSE_MERGE,   /* reaches live views only */
	CAUSE_EXPIRY,  /* reaches live views under 'maintain' only */
	CAUSE_REPLACE, /* a replacing refresh or a rebuild: live views and the table's own engine */
} Cause;

/* Brackets the statements on `relid` and its partitions.  They nest, and an abort ends them. */
extern void cause_begin(Oid relid, Cause cause);
extern void cause_end(void);
extern Cause cause_of(Oid relid);

#endif
