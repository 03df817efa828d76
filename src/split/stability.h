/*
 * stability.h
 *    What an expression's value depends on, besides its columns.
 */
#ifndef MATVIEW_CH_SPLIT_STABILITY_H
#define MATVIEW_CH_SPLIT_STABILITY_H

#include "nodes/nodes.h"

/* Each includes those before it. */
typedef enum Stability
{
	STABILITY_FIXED,
	STABILITY_ZONE,		/* the TimeZone setting */
	STABILITY_SETTINGS, /* the settings that a view stores */
	STABILITY_OWNER,	/* a user's code, which must run as the view's owner */
	STABILITY_NONE,		/* the time, the session, tables or chance */
} Stability;

/* Takes an expression or a Query.  For STABILITY_NONE, `culprit` (if not NULL) names the cause. */
extern Stability stability_of(Node *node, const char **culprit);

/* The same for what the node itself calls, and not its arguments. */
extern Stability stability_of_node(Node *node);

/* Is the function STABILITY_FIXED, or absent? */
extern bool stability_is_fixed(Oid funcid);

/* Does it call a function that a user has written, and that may therefore read tables? */
extern bool stability_calls_users_code(Node *node);

#endif
