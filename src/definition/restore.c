/*
 * restore.c
 *    What the sessions that are restoring a dump have done to a view so far.
 *
 * A dump has no end that we could see, and a parallel restore has several
 * sessions, all of which last until its data is in.  So each step is a session's
 * lock.
 */
#include "postgres.h"

#include "catalog/namespace.h"

#include "base/compat.h"
#include "definition/restore.h"

bool
restore_in_session(void)
{
	return !check_function_bodies && namespace_search_path[0] == '\0';
}

/* Only an advisory lock outlasts an error, and is released when its session ends. */
static void
step_tag(LOCKTAG *tag, const Definition *def, RestoreStep step)
{
	SET_LOCKTAG_ADVISORY(*tag, MyDatabaseId, def->relid, step, RESTORE_LOCK_CLASS);
}

void
restore_note(const Definition *def, RestoreStep step)
{
	LOCKTAG tag;

	step_tag(&tag, def, step);
	if (!LockHeldByMe(&tag, ShareLock, false))
		(void) LockAcquire(&tag, ShareLock, true, false);
}

/* Two sessions that ask at once do not get in each other's way in this mode. */
bool
restore_has(const Definition *def, RestoreStep step)
{
	LOCKTAG tag;

	step_tag(&tag, def, step);
	if (LockHeldByMe(&tag, ShareLock, false) ||
		LockAcquire(&tag, RowExclusiveLock, false, true) == LOCKACQUIRE_NOT_AVAIL)
		return true;
	LockRelease(&tag, RowExclusiveLock, false);
	return false;
}
