/*
 * cascade.h
 *    What a DROP ... CASCADE does to the views that it reaches.
 */
#ifndef MATVIEW_CH_CASCADE_H
#define MATVIEW_CH_CASCADE_H

#include "catalog/definition.h"

/* Before any command: detaches the views that must outlive it, and drops the others by their names.
 */
extern void cascade_prepare(Node *statement);

/* May its rows be the only copy of some? */
extern bool cascade_spares(const Definition *def);

/* For one that a command has reached all the same. */
extern void cascade_refuse(const Definition *def);

#endif
