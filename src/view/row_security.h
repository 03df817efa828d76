/*
 * row_security.h
 *    Keeping views from showing rows that policies hide.
 */
#ifndef MATVIEW_CH_ROW_SECURITY_H
#define MATVIEW_CH_ROW_SECURITY_H

#include "split/footprint.h"
#include "view/view.h"

/*
 * These refuse tables with row-level security, unless the owner bypasses it and
 * there is a row_filter: the request's, or else the stored one.
 */
extern void row_security_check_query(const Definition *def, Query *query,
									 const ViewRequest *request);
extern void row_security_check_relation(const Definition *def, Oid relid,
										const ViewRequest *request);

/* The relations that a view reads by way of functions, and the same check for some of those. */
extern Footprint row_security_calls_of(const Definition *def);
extern void row_security_check_calls(const Definition *def, List *relations,
									 const ViewRequest *request);

/* Checks the views on a relation again, once its row-level security or its query has changed. */
extern void row_security_follow_relation(Oid relid);

/* For a view that has got a row_filter: refuses if another has stored its rows without one. */
extern void row_security_check_readers(const Definition *def);

extern bool row_security_is_enabled(Oid relid);

#endif
