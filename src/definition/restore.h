/*
 * restore.h
 *    What the sessions that are restoring a dump have done to a view so far.
 */
#ifndef MATVIEW_CH_DEFINITION_RESTORE_H
#define MATVIEW_CH_DEFINITION_RESTORE_H

#include "definition/definition.h"

/* The SQL functions on advisory locks use 1 and 2 in this field. */
#define RESTORE_LOCK_CLASS 0x6d76

typedef enum RestoreStep
{
	RESTORE_SEALED = 1, /* its definition was completed; 0 is run_lock.c's */
	RESTORE_LOADED,		/* rows were loaded into its own tables */
	RESTORE_FED,		/* rows were loaded into its source, and went through it */
} RestoreStep;

/* Has this session the settings with which every dump starts? */
extern bool restore_in_session(void);

/* A step is remembered, for all sessions, until the one that noted it ends. */
extern void restore_note(const Definition *def, RestoreStep step);
extern bool restore_has(const Definition *def, RestoreStep step);

#endif
