/*
 * hints.h
 *    Pointing the way out of commands that core would refuse without one.
 */
#ifndef MATVIEW_CH_DDL_HINTS_H
#define MATVIEW_CH_DDL_HINTS_H

#include "nodes/nodes.h"

/* The hint for changing a column that a view's query reads. */
#define ADVICE_DETACH                                                                              \
	"Detach the view with matview_ch.alter_view(query => ''), change the column, and give the "    \
	"view its query again, all in one transaction."

/* Call it before the command runs, once whatever steps aside for it has done so. */
extern void advice_refuse_doomed(Node *statement);

/* Is it written matview_ch.something? */
extern bool advice_is_our_option(const DefElem *option);

#endif
