/*
 * agenda.h
 *    A scheduler's list of the jobs in its database, with their due times.
 *
 * It is only a guess at the run state: each job checks under its lock whether
 * there is anything to do.  Its times are the system's.
 */
#ifndef MATVIEW_CH_AGENDA_H
#define MATVIEW_CH_AGENDA_H

#include "base/mailbox.h"
#include "job/job.h"

/* Reads the definitions.  Those that are new since the first time get MAIL_WRITTEN. */
extern void agenda_load(Mailbox *box);
extern bool agenda_is_empty(void);

extern void agenda_note_written(const RelationSet *set, TimestampTz due);

/* With `load_pending`, the set also applies to what the next agenda_load() finds. */
extern void agenda_note_urgent(const RelationSet *set, bool load_pending);

/* Takes in what pool_survey() returned.  True if any job is running. */
extern bool agenda_note_assignments(List *assignments);
extern void agenda_note_started(Job job);

/* Reads the run state that may have changed.  Returns when to do so again without being told. */
extern TimestampTz agenda_assess(void);

/* The lane's first job that is not running, and its due time; TIME_NEVER if there is none. */
extern TimestampTz agenda_first(Lane lane, Job *job);

/* Puts the merges that are still to do back in the mailbox.  Returns when the first was due. */
extern TimestampTz agenda_hand_back(Mailbox *box);

#endif
