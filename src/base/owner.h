/*
 * owner.h
 *    Running a view's code as its owner.
 */
#ifndef MATVIEW_CH_OWNER_H
#define MATVIEW_CH_OWNER_H

#include "nodes/parsenodes.h"

typedef struct OwnerContext
{
	Oid saved_user;
	int saved_security;
	int nest_level;
} OwnerContext;

/*
 * Between these calls code runs as `owner`, in a security-restricted
 * operation, under `settings` (DefElems with string values).  An error needs
 * no owner_leave(): aborting the (sub)transaction undoes everything.
 */
extern void owner_enter(OwnerContext *context, Oid owner, List *settings);
extern void owner_leave(const OwnerContext *context);

/* Until owner_leave(), FORCE ROW LEVEL SECURITY hides no row of the owner's own tables. */
extern void owner_ignore_forced_policies(void);

/* Lifts the restriction until owner_leave(), if the transaction will commit as the owner anyway. */
extern bool owner_allow_deferring(void);

/* The session's result-changing settings, and its search_path followed by our schema. */
extern List *owner_current_settings(void);
extern bool owner_is_stored_setting(const char *name);

/* A view may also be given settings that change no result, such as work_mem. */
extern bool owner_is_tuning(const char *name);

/* Those of a view's settings that can change a value of a query that is parsed already. */
extern List *owner_deciding_settings(List *settings);

/* All that it may be given; and one of them under its proper name, or an error. */
extern List *owner_setting_names(void);
extern DefElem *owner_given_setting(const char *name, char *value);

/* Puts that search_path in stored settings, so that new text means what it does to the caller. */
extern void owner_adopt_search_path(List *settings);

/* The setting under which only pg_catalog's names need no schema. */
extern DefElem *owner_empty_search_path(void);

#endif
