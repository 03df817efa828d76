/*
 * timetable.h
 *    Putting a refreshable view on its schedule.
 */
#ifndef MATVIEW_CH_REFRESHABLE_TIMETABLE_H
#define MATVIEW_CH_REFRESHABLE_TIMETABLE_H

#include "definition/definition.h"

/*
 * Parses the clause, resolves its DEPENDS ON names by the search_path, refuses
 * a cycle or a change of APPEND, and sets the option "refresh" to the canonical
 * text.  `def` need not have its relation yet; the caller stores it.
 */
extern void timetable_set_clause(Definition *def, const char *text);

/* The clause with those names qualified, for use under another search_path. */
extern char *timetable_qualify(const Definition *def, const char *text);

/*
 * Gives a new, stored definition its run state.  With `populate` the first
 * refresh is due at commit; without, the view waits for its next slot.
 */
extern void timetable_start(const Definition *def, bool populate);

/* One of the views that have this one in their DEPENDS ON, or NULL. */
extern Definition *timetable_find_dependent(const Definition *def);

/* Run state, and the DEPENDS ON lists of other views, follow a new name or schema. */
extern void timetable_follow_move(const Definition *before, const Definition *after);
extern void timetable_follow_schema(const char *old_name, const char *new_name);

/* Warns that nothing runs in the background, unless that is as configured. */
extern void timetable_warn_if_unattended(void);

#endif
