/*
 * retype.h
 *    Letting ALTER COLUMN TYPE pass under our views.
 */
#ifndef MATVIEW_CH_RETYPE_H
#define MATVIEW_CH_RETYPE_H

#include "nodes/parsenodes.h"

typedef struct Retyping Retyping;

/* In this order, two before the command and two after.  NULL if nothing of ours is concerned. */
extern Retyping *retype_begin(AlterTableStmt *statement);
extern void retype_hide(Retyping *retyping);
extern void retype_parse_anew(const Retyping *retyping);
extern void retype_end(const Retyping *retyping);

/* Do all of those columns keep their values and their meaning, as when a varchar gets longer? */
extern bool retype_keeps_values(const Retyping *retyping);

/*
 * Sharded views are detached around the whole command, since Citus passes it to its nodes only
 * after our event triggers.  Returns them as ViewReaders, for readers_renew().
 */
extern List *retype_detach_sharded(AlterTableStmt *statement);

#endif
