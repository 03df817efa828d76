/*
 * cascade.h
 *    What a DROP ... CASCADE does to the views that it reaches.
 */
#ifndef MATVIEW_CH_DDL_CASCADE_H
#define MATVIEW_CH_DDL_CASCADE_H

#include "definition/definition.h"

/* Before any command: detaches the views that must outlive it, and drops the others by name. */
extern void cascade_prepare(Node *statement);

/* For a view with history that a command has reached all the same. */
extern void cascade_refuse(const Definition *def);

/*
 * Refuses a drop without CASCADE as core would, but in the names of the views, not of
 * their parts.
 */
extern void cascade_refuse_restricted(Node *statement);

#endif
