/*
 * orphans.h
 *    Removing the files of a swap that a crash cut short.
 */
#ifndef MATVIEW_CH_REFRESHABLE_ORPHANS_H
#define MATVIEW_CH_REFRESHABLE_ORPHANS_H

#include "nodes/pg_list.h"

/* Records that these relations' files are waste unless this transaction commits. */
extern void orphans_watch(List *relids);

/* Has the commit remove the files whose transactions did not commit, on standbys too. */
extern void orphans_remove(void);

#endif
