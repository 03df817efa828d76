/*
 * vet.h
 *	  Finding out beforehand that a call of an aggregate would fail on every row.
 */
#ifndef MATVIEW_CH_AGGREGATE_VET_H
#define MATVIEW_CH_AGGREGATE_VET_H

#include "nodes/nodes.h"

/* Raises the error that the first row would, for each of our calls in a query or an expression. */
extern void state_vet_calls(Node *node);

#endif
