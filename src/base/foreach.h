/*
 * foreach.h
 *    The loops over a List's elements that PostgreSQL has from 17.
 */
#ifndef MATVIEW_CH_BASE_FOREACH_H
#define MATVIEW_CH_BASE_FOREACH_H

#include "nodes/pg_list.h"

#if PG_VERSION_NUM < 170000

#define foreach_cell(var) (&var##__state.l->elements[var##__state.i])

/* The outer loop runs once, and only gives the variable its scope. */
#define foreach_element(type, pointer, var, list, value)                                           \
	for (type pointer var = 0, pointer var##__once = (type pointer) 1; var##__once;                \
		 var##__once = 0)                                                                          \
		for (ForEachState var##__state = {(list), 0};                                              \
			 var##__state.i < list_length(var##__state.l) && (var = (value), true);                \
			 var##__state.i++)

#define foreach_ptr(type, var, list) foreach_element(type, *, var, list, lfirst(foreach_cell(var)))
#define foreach_node(type, var, list)                                                              \
	foreach_element(type, *, var, list, lfirst_node(type, foreach_cell(var)))
#define foreach_int(var, list) foreach_element(int, , var, list, lfirst_int(foreach_cell(var)))
#define foreach_oid(var, list) foreach_element(Oid, , var, list, lfirst_oid(foreach_cell(var)))

#endif

#endif
