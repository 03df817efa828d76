/*
 * meaning.h
 *    Following commands that change what a view's query gives for the same rows.
 */
#ifndef MATVIEW_CH_DDL_MEANING_H
#define MATVIEW_CH_DDL_MEANING_H

#include "nodes/pg_list.h"

/* Call the first before a command, and the second after it with the result, unless that is NIL. */
extern List *meaning_before(Node *statement);
extern void meaning_after(List *before);

#endif
