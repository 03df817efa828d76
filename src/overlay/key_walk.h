/*
 * key_walk.h
 *    Going through a set's keys in order.
 */
#ifndef MATVIEW_CH_KEY_WALK_H
#define MATVIEW_CH_KEY_WALK_H

#include "overlay/key_set.h"

typedef struct KeyOrder
{
	int key; /* from 0 */
	bool descending;
	bool nulls_first;
} KeyOrder;

typedef struct KeyWalk KeyWalk;

/* Fills `whole` with an order, and then with the keys that it leaves out. */
extern void key_order_complete(const KeyOrder *order, int norder, KeyOrder *whole, int nkeys);
extern Oid key_order_operator(KeyOrder order, Oid type);

/* In the order given, then in that of the other keys.  No key may be added after it. */
extern KeyWalk *key_walk_begin(const KeySet *set, const KeyOrder *order, int norder);

/* The next key's number, or -1.  `values` and `nulls` get the key, unless they are NULL. */
extern int key_walk_next(KeyWalk *walk, Datum *values, bool *nulls);

#endif
