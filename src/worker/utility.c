/*
 * utility.c
 *    Following the commands that fire no event trigger.
 *
 * A command that needs a database to itself first locks it, which keeps new
 * connections waiting.  We take that lock a little earlier and end our workers
 * there.  However the command ends, the lock goes and the launcher starts
 * them again, so there is nothing to undo.
 */
#include "postgres.h"

#include <signal.h>

#include "access/htup_details.h"
#include "access/xact.h"
#include "catalog/namespace.h"
#include "catalog/pg_authid.h"
#include "catalog/pg_database.h"
#include "catalog/pg_extension.h"
#include "commands/dbcommands.h"
#include "commands/defrem.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "storage/procarray.h"
#include "tcop/utility.h"
#include "utils/acl.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"
#include "utils/timestamp.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/progress.h"
#include "base/sql.h"
#include "base/wakeup.h"
#include "command/command.h"
#include "definition/subscribed.h"
#include "view/privacy.h"
#include "worker/pool.h"
#include "worker/process.h"
#include "worker/utility.h"

/* As long as core waits for other sessions. */
#define EVICTION_TIMEOUT_MS 5000
#define EVICTION_POLL_MS 2

static ProcessUtility_hook_type next_utility_hook;

static bool
may_create_databases(void)
{
	HeapTuple tuple = SearchSysCache1(AUTHOID, ObjectIdGetDatum(GetUserId()));
	bool allowed;

	if (!HeapTupleIsValid(tuple))
		return false;
	allowed = ((Form_pg_authid) GETSTRUCT(tuple))->rolcreatedb || superuser();
	ReleaseSysCache(tuple);
	return allowed;
}

/* Those whom core is going to refuse must not get to interrupt jobs. */
static bool
may_take(Oid dbid, bool as_template)
{
	HeapTuple tuple = SearchSysCache1(DATABASEOID, ObjectIdGetDatum(dbid));
	Form_pg_database database;
	bool allowed;

	if (!HeapTupleIsValid(tuple))
		return false;
	database = (Form_pg_database) GETSTRUCT(tuple);
	allowed = has_privs_of_role(GetUserId(), database->datdba) ||
			  (as_template && database->datistemplate);
	ReleaseSysCache(tuple);
	return allowed && (as_template ? may_create_databases() : dbid != MyDatabaseId);
}

/* We wait for them too, since DROP DATABASE (FORCE) may not signal a superuser's process. */
static void
evict(const char *name, bool as_template)
{
	Oid dbid = get_database_oid(name, true);
	TimestampTz deadline;
	List *pids;

	if (!may_take(dbid, as_template))
		return;
	LockSharedObject(DatabaseRelationId, dbid, 0, as_template ? ShareLock : AccessExclusiveLock);

	pids = pool_pids(dbid);
	foreach_int (pid, pids)
		kill(pid, SIGTERM);
	deadline = TimestampTzPlusMilliseconds(GetCurrentTimestamp(), EVICTION_TIMEOUT_MS);
	foreach_int (pid, pids)
		while (BackendPidGetProc(pid) != NULL && GetCurrentTimestamp() < deadline)
			process_sleep_until(
				TimestampTzPlusMilliseconds(GetCurrentTimestamp(), EVICTION_POLL_MS));
}

/* An update locks our tables and then each view.  A job does the opposite, and would deadlock. */
static void
hold_off_jobs(void)
{
	Oid extension = get_extension_oid(EXTENSION_NAME, true);

	if (!OidIsValid(extension) || !object_ownercheck(ExtensionRelationId, extension, GetUserId()))
		return;
	foreach_ptr (Definition, def, definition_list())
		progress_interrupt(def->relid, INTERRUPTED_TO_YIELD);
	process_lock_extension(extension, ExclusiveLock);
}

static DefElem *
find_option(List *options, const char *name)
{
	foreach_node (DefElem, option, options)
		if (strcmp(option->defname, name) == 0)
			return option;
	return NULL;
}

static void
wake_database(const char *name)
{
	Oid dbid = get_database_oid(name, true);

	if (OidIsValid(dbid))
		wakeup_database_at_commit(dbid);
}

static void
before_command(Node *statement)
{
	if (IsA(statement, DropdbStmt))
	{
		evict(((DropdbStmt *) statement)->dbname, false);
		wake_database(((DropdbStmt *) statement)->dbname);
	}
	else if (IsA(statement, CreatedbStmt))
	{
		DefElem *template = find_option(((CreatedbStmt *) statement)->options, "template");

		evict(template && template->arg ? defGetString(template) : "template1", true);
	}
	else if (IsA(statement, RenameStmt) &&
			 ((RenameStmt *) statement)->renameType == OBJECT_DATABASE)
		evict(((RenameStmt *) statement)->subname, false);
	else if (IsA(statement, AlterDatabaseStmt) &&
			 find_option(((AlterDatabaseStmt *) statement)->options, "tablespace") != NULL)
		evict(((AlterDatabaseStmt *) statement)->dbname, false);
	else if (IsA(statement, AlterExtensionStmt) &&
			 strcmp(((AlterExtensionStmt *) statement)->extname, EXTENSION_NAME) == 0)
		hold_off_jobs();
	else if (IsA(statement, TruncateStmt))
		foreach_ptr (RangeVar, relation, ((TruncateStmt *) statement)->relations)
			view_finish_fills(definition_owned_relation(relation));
}

/* Its wake-ups were dropped when it was prepared, so it may have done anything. */
static void
after_commit_prepared(void)
{
	Mailbox *box;

	AcceptInvalidationMessages();
	if (mailbox_find(MyDatabaseId) == NULL && definition_list() == NIL)
		return;
	box = mailbox_open(MyDatabaseId, MAIL_PREPARED);
	if (box != NULL)
		mailbox_post_all_written(box);
}

/* The database that a command makes, or whose settings it changes; NULL if there is none. */
static const char *
changed_database(Node *statement)
{
	if (IsA(statement, CreatedbStmt))
		return pstrdup(((CreatedbStmt *) statement)->dbname);
	if (IsA(statement, AlterDatabaseStmt))
		return pstrdup(((AlterDatabaseStmt *) statement)->dbname);
	if (IsA(statement, AlterDatabaseSetStmt))
		return pstrdup(((AlterDatabaseSetStmt *) statement)->dbname);
	return NULL;
}

static bool
is_subscribed_partition(const RangeVar *name)
{
	Oid relid = RangeVarGetRelid(name, NoLock, true);

	return get_rel_relispartition(relid) && table_is_subscribed(relid);
}

static bool
detaches_subscribed(const AlterTableCmd *command)
{
	return (command->subtype == AT_DetachPartition ||
			command->subtype == AT_DetachPartitionFinalize) &&
		   is_subscribed_partition(castNode(PartitionCmd, command->def)->name);
}

/* A partitioned table is subscribed for as long as any of its partitions is. */
static bool
may_unsubscribe(Node *statement)
{
	if (IsA(statement, DropStmt) && ((DropStmt *) statement)->removeType == OBJECT_TABLE)
	{
		foreach_ptr (List, object, ((DropStmt *) statement)->objects)
			if (is_subscribed_partition(makeRangeVarFromNameList(object)))
				return true;
	}
	else if (IsA(statement, AlterTableStmt))
	{
		foreach_node (AlterTableCmd, cmd, ((AlterTableStmt *) statement)->cmds)
			if (detaches_subscribed(cmd))
				return true;
	}
	return IsA(statement, AlterSubscriptionStmt) || IsA(statement, DropSubscriptionStmt);
}

static void
follow_utility(PlannedStmt *plan, const char *text, bool read_only_tree,
			   ProcessUtilityContext context, ParamListInfo params, QueryEnvironment *environment,
			   DestReceiver *dest, QueryCompletion *completion)
{
	/* A command that ends a transaction may free its own statement. */
	Node *statement = plan->utilityStmt;
	const char *database = changed_database(statement);
	bool changes_role_settings = IsA(statement, AlterRoleSetStmt);
	bool changes_owners = IsA(statement, ReassignOwnedStmt);
	bool ends_hold = may_unsubscribe(statement);
	bool commits_prepared = IsA(statement, TransactionStmt) &&
							((TransactionStmt *) statement)->kind == TRANS_STMT_COMMIT_PREPARED;

	if (!XactReadOnly)
		before_command(statement);
	(next_utility_hook ? next_utility_hook : standard_ProcessUtility)(
		plan, text, read_only_tree, context, params, environment, dest, completion);

	if (database != NULL)
	{
		CommandCounterIncrement();
		wake_database(database);
	}
	if (changes_role_settings)
		wakeup_database_at_commit(InvalidOid);
	if (changes_owners)
	{
		CommandCounterIncrement();
		privacy_follow_owners();
		wakeup_definitions_at_commit();
	}
	if (ends_hold)
		wakeup_everything_at_commit();
	if (commits_prepared)
		after_commit_prepared();
}

void
utility_init(void)
{
	next_utility_hook = ProcessUtility_hook;
	ProcessUtility_hook = follow_utility;
}
