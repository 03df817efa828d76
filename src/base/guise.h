/*
 * guise.h
 *    Making a caller's session look like one of a view's owner.
 */
#ifndef MATVIEW_CH_GUISE_H
#define MATVIEW_CH_GUISE_H

/*
 * Between these calls session_user is `owner`.  Unless the current user is too,
 * custom settings such as app.tenant have the values that the owner's own
 * session would start with, and the session's cursors give no rows.  An error
 * needs no guise_end().
 */
extern void guise_begin(Oid owner);
extern void guise_end(void);

#endif
