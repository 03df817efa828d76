/*
 * foreign.h
 *    A live view's foreign tables.
 */
#ifndef MATVIEW_CH_FOREIGN_H
#define MATVIEW_CH_FOREIGN_H

#include "foreign/fdwapi.h"

extern FdwRoutine *foreign_routine(void);

/* Was this value of type key_set read from a PART_PASS, with this role's rights? */
extern bool foreign_is_pass_of(const struct varlena *value, Oid owner);

#endif
