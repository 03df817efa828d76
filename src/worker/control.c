/*
 * control.c
 *    What users can tell a refreshable view to do.
 */
#include "postgres.h"

#include <signal.h>

#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/proc.h"
#include "storage/procarray.h"
#include "utils/acl.h"
#include "utils/lsyscache.h"

#include "base/foreach.h"
#include "base/mailbox.h"
#include "base/progress.h"
#include "base/sql.h"
#include "base/wakeup.h"
#include "definition/holder.h"
#include "definition/run_lock.h"
#include "definition/run_state.h"
#include "refreshable/attempt.h"
#include "refreshable/refresh.h"
#include "worker/control.h"

static Definition *
require_job(Oid relid, bool may_merge)
{
	Definition *def;

	definition_check_ownership(relid);
	def = run_lock_find(relid);
	if (def != NULL &&
		(def->kind == KIND_REFRESHABLE || (may_merge && def->kind == KIND_STATE_TABLE)))
		return def;
	ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("%s is not a refreshable view", sql_relation_name(relid)),
			def != NULL ? errhint("It follows each write.  See rebuild_view() and optimize().")
			: get_rel_relkind(relid) == RELKIND_MATVIEW
				? errhint("Give it a schedule with alter_view() first.")
				: errhint("matview_ch.view_refreshes lists the refreshable views."));
}

/*
 * A command is filed under the view's name, which the lock keeps as it is.  But
 * REFRESH MATERIALIZED VIEW has its relation to itself, and the commands exist
 * to end such a job; the definition gets renamed too, so lock that.
 */
static Definition *
lock_name(Oid relid, bool may_merge)
{
	Definition *def = require_job(relid, may_merge);
	Oid locked = InvalidOid;

	while (def->defid != locked)
	{
		ObjectAddress *holder = definition_part_object(def, PART_DEFINITION);

		if (holder != NULL)
		{
			holder_lock(holder, AccessShareLock);
			locked = holder->objectId;
		}
		def = require_job(relid, may_merge);
	}
	return def;
}

static List *
lock_names(Oid relid)
{
	List *defs = NIL;

	if (OidIsValid(relid))
		return list_make1(lock_name(relid, true));
	foreach_ptr (Definition, def, definition_list())
		if (def->kind == KIND_REFRESHABLE && has_privs_of_role(GetUserId(), def->owner))
			defs = lappend(defs, lock_name(def->relid, false));
	return defs;
}

void
control_refresh_now(Oid relid, const char *scope)
{
	/* Ownership is checked before the locks, which a stranger must not queue for, and after. */
	refresh_wait_for_readers(require_job(relid, false));
	run_lock(relid);
	attempt_now(require_job(relid, false), scope, NULL);
}

void
control_queue_refresh(Oid relid)
{
	run_command_add(lock_name(relid, false), COMMAND_REFRESH);
	wakeup_job_at_commit(relid);
}

/* Without shared memory we cannot tell a job from its session; pg_cancel_backend()'s rule holds. */
static void
cancel_session(const Definition *def)
{
	PGPROC *holder = BackendPidGetProc(run_lock_holder(def->relid));

	if (holder == NULL)
		return;
	if (OidIsValid(holder->roleId) && has_privs_of_role(GetUserId(), holder->roleId) &&
		(superuser() || !superuser_arg(holder->roleId)))
		kill(holder->pid, SIGINT);
	else
		ereport(WARNING, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("could not cancel the refresh of view \"%s\"", def->name),
				errdetail("It runs in another role's session, with PID %d.", holder->pid));
}

static void
cancel_refresh(const Definition *def)
{
	if (post_office != NULL)
		progress_interrupt_at_commit(def->relid);
	else if (run_lock_is_held(def->relid))
		cancel_session(def);
}

void
control_cancel(Oid relid)
{
	cancel_refresh(require_job(relid, false));
}

void
control_stop(Oid relid, bool cancel)
{
	foreach_ptr (Definition, def, lock_names(relid))
	{
		if (run_command_since(def, COMMAND_STOP) == TIME_NEVER)
			run_command_add(def, COMMAND_STOP);
		if (cancel)
			cancel_refresh(def);
		wakeup_job_at_commit(def->relid);
	}
}

void
control_start(Oid relid)
{
	foreach_ptr (Definition, def, lock_names(relid))
	{
		run_command_remove(run_command_claim(def, COMMAND_STOP));
		wakeup_job_at_commit(def->relid);
		if (def->kind == KIND_STATE_TABLE)
			wakeup_merge_at_commit(def->relid);
	}
}
