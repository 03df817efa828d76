/*
 * addition.h
 *    Adding and subtracting the types that a live view sums.
 *
 * Partial sums are added in another order than the query would, and removed rows
 * apart from the others.  So they can overflow where the query does not.
 */
#ifndef MATVIEW_CH_TOTALS_ADDITION_H
#define MATVIEW_CH_TOTALS_ADDITION_H

#include "fmgr.h"

typedef struct Addition
{
	Oid type;
	Oid add;
	Oid subtract;

	/* If the type can overflow: the same, but with NULL in place of the error. */
	PGFunction add_quietly;
	PGFunction subtract_quietly;
} Addition;

/* NULL if the type is not one of them. */
extern const Addition *addition_of(Oid type);

/* Could some thousands of such values overflow?  False for a type that cannot. */
extern bool addition_is_huge(Oid type, Datum value);

#endif
