/*
 * readers.h
 *    Taking our views along when something that they read changes.
 *
 * Each gets its own query again, as its own owner, so that its kind derives the rest.
 */
#ifndef MATVIEW_CH_READERS_H
#define MATVIEW_CH_READERS_H

#include "view/view.h"

typedef struct ViewReader
{
	Oid relid;
	Query *tree;			 /* its query when it was listed */
	ItemPointerData version; /* of the rule that held it */
	bool refills;			 /* whatever history it holds */
	char *query;			 /* set while it is detached */
} ViewReader;

/*
 * Those of these definitions that have a query, once each, and before those that read them.  List
 * them before any type changes.
 */
extern List *readers_among(List *defs);

/* The views whose source this relation is, and theirs in turn. */
extern List *readers_built_on(Oid relid);

/* `how` says why, and whether to wait for fills. */
extern void readers_detach(List *readers, ViewRequest how);
extern void readers_renew(List *readers, ViewRequest how);

/* The same for those whose queries reshape_view() has parsed anew since they were listed. */
extern void readers_renew_changed(List *readers, List *except, ViewRequest how);

/* view_alter() for a caller who need not own the view. */
extern void readers_alter(const Definition *def, const ViewRequest *request);

/* A sliced view has written down what the views that it reads do, and stored what they gave. */
extern void readers_renew_sliced(Oid relid);

#endif
