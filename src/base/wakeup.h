/*
 * wakeup.h
 *    Telling the database's scheduler, at commit, that there is work.
 *
 * A wake-up is a hint.  One too many costs the scheduler a look; all are lost
 * in a restart, after which it looks at everything.  Without preloading these
 * calls do nothing.
 */
#ifndef MATVIEW_CH_WAKEUP_H
#define MATVIEW_CH_WAKEUP_H

/* Rows were added to the inbox of this live view or state table.  Costs a few instructions. */
extern void wakeup_merge_at_commit(Oid relid);

/* Look at this relation at once: its run state changed, or its inbox must not wait (a fill). */
extern void wakeup_job_at_commit(Oid relid);

/* The same, without waiting for the commit. */
extern void wakeup_job(Oid relid);

/* A reader has done work that a merge of this view would spare the next. */
extern void wakeup_merge_soon(Oid relid);

/* A definition was made, changed, renamed, dropped or restored. */
extern void wakeup_definitions_at_commit(void);

/* A hold may have ended, during which any inbox may have got rows that woke nobody. */
extern void wakeup_everything_at_commit(void);

/* A database was made or dropped, or its settings changed; InvalidOid for all.  If preloaded. */
extern void wakeup_database_at_commit(Oid dbid);

#endif
