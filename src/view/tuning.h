/*
 * tuning.h
 *    The settings that a view is given, and what it has asked of its jobs.
 */
#ifndef MATVIEW_CH_TUNING_H
#define MATVIEW_CH_TUNING_H

#include "definition/definition.h"

/* Puts them among the definition's.  Returns a changed one that bears on results, or NULL. */
extern const char *tuning_apply(Definition *def, List *settings);

/* Its statement_timeout in milliseconds, or 0. */
extern int tuning_timeout(const Definition *def);

/* Runs a job's work within that time. */
extern void tuning_run_timed(const Definition *def, void (*body)(void *arg), void *arg);

/* Tells those who listen on its channel, if it has one, that its rows have changed. */
extern void tuning_notify(const Definition *def);

#endif
