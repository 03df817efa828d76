/*
 * job_lock.c
 *    The lock that lets one merge, rebuild or refresh of a relation run at a time.
 */
#include "postgres.h"

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/inval.h"

#include "base/compat.h"
#include "definition/job_lock.h"

/* Core locks relations by another kind of tag, so this one is ours alone. */
void
job_lock_tag(LOCKTAG *tag, Oid relid)
{
	SET_LOCKTAG_OBJECT(*tag, MyDatabaseId, RelationRelationId, relid, 0);
}

static bool
acquire(Oid relid, bool wait)
{
	LOCKTAG tag;

	job_lock_tag(&tag, relid);
	if (LockAcquire(&tag, ExclusiveLock, false, !wait) == LOCKACQUIRE_NOT_AVAIL)
		return false;

	/* The last holder may have changed the definition. */
	AcceptInvalidationMessages();
	return true;
}

void
job_lock(Oid relid)
{
	(void) acquire(relid, true);
}

bool
job_lock_try(Oid relid)
{
	return acquire(relid, false);
}

void
job_lock_hold_off(Oid relid)
{
	LockDatabaseObject(RelationRelationId, relid, 0, ShareLock);
}

bool
job_lock_is_ours(Oid relid)
{
	LOCKTAG tag;

	job_lock_tag(&tag, relid);
	return LockHeldByMe(&tag, ExclusiveLock, false);
}

bool
job_lock_relation(Oid relid, LOCKMODE mode, bool wait)
{
	if (OidIsValid(relid) && wait)
		LockRelationOid(relid, mode);
	return !OidIsValid(relid) || wait || ConditionalLockRelationOid(relid, mode);
}
