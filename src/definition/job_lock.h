/*
 * job_lock.h
 *    The lock that lets one merge, rebuild or refresh of a relation run at a time.
 *
 * It lasts until the end of the transaction.  Writers and readers never take
 * it.  Lock order: the relation that users name, its job lock, its sources,
 * its storage; and only then take a snapshot.
 */
#ifndef MATVIEW_CH_DEFINITION_JOB_LOCK_H
#define MATVIEW_CH_DEFINITION_JOB_LOCK_H

#include "storage/lock.h"

extern void job_lock_tag(LOCKTAG *tag, Oid relid);
extern void job_lock(Oid relid);
extern bool job_lock_try(Oid relid);
extern bool job_lock_is_ours(Oid relid);

/* Keeps out whoever takes it, but not others who do the same. */
extern void job_lock_hold_off(Oid relid);

/*
 * For a job's other locks.  False if it is not free and `wait` is false; an invalid OID
 * needs none.
 */
extern bool job_lock_relation(Oid relid, LOCKMODE mode, bool wait);

#endif
