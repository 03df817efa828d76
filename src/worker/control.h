/*
 * control.h
 *    What users can tell a refreshable view to do.
 *
 * Each checks that the caller owns the view.
 */
#ifndef MATVIEW_CH_CONTROL_H
#define MATVIEW_CH_CONTROL_H

/* In the caller's transaction.  `scope` is as in RefreshOptions. */
extern void control_refresh_now(Oid relid, const char *scope);

/* These take effect at commit, and wait for no job. */
extern void control_queue_refresh(Oid relid);
extern void control_cancel(Oid relid);

/* An invalid `relid` stands for all the caller's refreshable views. */
extern void control_stop(Oid relid, bool cancel);
extern void control_start(Oid relid);

#endif
