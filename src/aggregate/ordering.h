/*
 * ordering.h
 *	  The type and collation by which min, max, argMin and argMax compare.
 */
#ifndef MATVIEW_CH_AGGREGATE_ORDERING_H
#define MATVIEW_CH_AGGREGATE_ORDERING_H

#include "aggregate/value.h"

typedef struct Ordering
{
	const ValueType *type;
	Oid collation;
	FmgrInfo *function; /* if type->compare is NULL; belongs to the type cache */
} Ordering;

extern Ordering ordering_of(const ValueType *type, Oid collation);
extern int ordering_compare(const Ordering *ordering, Datum a, Datum b);
extern void ordering_write(Writer *out, const Ordering *ordering);
extern Ordering ordering_read(Reader *in);

/* Starts a zeroed ordering as "other", or checks that the two agree. */
extern void ordering_adopt(Ordering *ordering, const Ordering *other, MemoryContext context);

#endif
