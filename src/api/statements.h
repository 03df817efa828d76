/*
 * statements.h
 *    PostgreSQL's own statements on materialized views, for ours.
 */
#ifndef MATVIEW_CH_STATEMENTS_H
#define MATVIEW_CH_STATEMENTS_H

#include "utils/jsonb.h"

#include "view/view.h"

extern void statements_init(void);

/* What a call's arguments or a statement's options ask for. */
typedef struct Wish
{
	ViewRequest request;
	bool live;
	bool or_replace;
} Wish;

/* wish.c.  The second takes ours out of the list, and says whether there were any. */
extern Wish wish_of_call(FunctionCallInfo fcinfo);
extern bool wish_take_options(Wish *wish, List **options, bool resets);

#endif
