/*
 * nested.h
 *    Arrays, maps and tuples while a query runs.
 */
#ifndef MATVIEW_CH_NESTED_H
#define MATVIEW_CH_NESTED_H

#include "utils/jsonb.h"

#include "dialect/type/types.h"

/* A value, with the PostgreSQL type that it really has. */
typedef struct ChItem
{
	Datum value;
	bool is_null;
	Oid oid;
	const ChType *type;
} ChItem;

/*
 * The ChItems in an array or a tuple; for a map, each key and then its value,
 * in the order of the keys.  False if the item is none of these.
 */
extern bool ch_items_in(const ChItem *item, List **items);

#endif
