/*
 * hold.c
 *    What this transaction's connections have done on shards, and not committed.
 *
 * Another of its connections would not see those rows, and would wait for those
 * locks forever, since no server can see that both belong to one transaction.
 * So it is refused beforehand.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_user_mapping.h"
#include "executor/executor.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "optimizer/plancat.h"
#include "storage/lock.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "shard/hold.h"
#include "shard/request.h"

typedef struct Hold
{
	SubTransactionId subxact;
	Oid role;
	Oid written; /* the table that a statement has named; if invalid, the rest is set */
	Oid server;
	char *stem; /* of the name of a view that has been changed */
	bool bars_readers;
} Hold;

/* In TopTransactionContext. */
static List *holds = NIL;

/* The library was loaded during this transaction. */
static bool missed_writes;

static ExecutorCheckPerms_hook_type next_check_hook;
static get_relation_info_hook_type next_info_hook;

Oid
hold_mapping(Oid role, Oid server)
{
	Oid mapping = GetSysCacheOid2(USERMAPPINGUSERSERVER, Anum_pg_user_mapping_oid,
								  ObjectIdGetDatum(role), ObjectIdGetDatum(server));

	return OidIsValid(mapping) || !OidIsValid(role) ? mapping : hold_mapping(InvalidOid, server);
}

static bool
are_apart(Oid role, Oid other, Oid server)
{
	Oid mapping = hold_mapping(role, server);
	Oid other_mapping = hold_mapping(other, server);

	return OidIsValid(mapping) && OidIsValid(other_mapping) && mapping != other_mapping;
}

static void
refuse(const char *action, Oid server)
{
	ereport(
		ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
		errmsg(
			"cannot %s server \"%s\" in a transaction that has changed a view there through another user mapping",
			action, GetForeignServer(server)->servername),
		errdetail("One of its connections would wait for the other."),
		errhint("Commit first, or do both as the view's owner."));
}

static void
add(Hold hold)
{
	MemoryContext old = MemoryContextSwitchTo(TopTransactionContext);

	hold.subxact = GetCurrentSubTransactionId();
	hold.stem = hold.stem ? pstrdup(hold.stem) : NULL;
	holds = lappend(holds, memcpy(palloc(sizeof(Hold)), &hold, sizeof(Hold)));
	MemoryContextSwitchTo(old);
}

void
hold_check_read(const Link *link)
{
	foreach_ptr (Hold, hold, holds)
		if (hold->stem != NULL && strcmp(hold->stem, link_stem(link->name)) == 0 &&
			are_apart(hold->role, GetUserId(), hold->server))
			refuse("read totals from", hold->server);
}

static bool
has_several_mappings(Oid server)
{
	return list_length(request_rows(psprintf(
			   "SELECT FROM pg_catalog.pg_user_mappings WHERE srvid OPERATOR(pg_catalog.=) '%u'",
			   server))) > 1;
}

/* Its lock says whether a statement on its parent has reached it. */
void
hold_check_writers(const Link *wanted)
{
	LOCKTAG tag;
	bool is_unseen;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, wanted->partition);
	if (link_is_local(wanted) || !(LockHeldByMe(&tag, RowExclusiveLock, false) ||
								   LockHeldByMe(&tag, AccessExclusiveLock, false)))
		return;
	is_unseen = missed_writes && has_several_mappings(wanted->server);
	foreach_oid (table, lcons_oid(wanted->partition, get_partition_ancestors(wanted->partition)))
		foreach_ptr (Hold, hold, holds)
			is_unseen |=
				hold->written == table && are_apart(hold->role, GetUserId(), wanted->server);
	if (is_unseen)
		ereport(
			ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
			errmsg(
				"cannot read the totals of shard \"%s\" in a transaction that may have written it through another user mapping",
				get_rel_name(wanted->partition)),
			errdetail("The connection of the view's owner would not see those rows."),
			errhint("Commit first, or %s.",
					missed_writes ? "preload the library" : "write as the view's owner"));
}

/* `role` is invalid for the current user. */
static void
use_table(Oid relid, Oid role, bool writes)
{
	bool is_noted = !writes;

	role = OidIsValid(role) ? role : GetUserId();
	foreach_ptr (Hold, hold, holds)
	{
		is_noted |= hold->written == relid && hold->role == role;
		if (hold->stem != NULL && (writes || hold->bars_readers) &&
			are_apart(hold->role, role, hold->server))
			foreach_oid (member, find_all_inheritors(relid, NoLock, NULL))
				if (link_stem_is_for(hold->stem, member))
					refuse(writes ? "write to" : "read from", hold->server);
	}
	if (!is_noted)
		add((Hold){.role = role, .written = relid});
}

/* COPY comes here too. */
static bool
check_statement(COMPAT_CHECK_PERMS_PARAMETERS)
{
	foreach_ptr (RangeTblEntry, rte, rtable)
		if ((rte->relkind == RELKIND_PARTITIONED_TABLE || rte->relkind == RELKIND_FOREIGN_TABLE) &&
			COMPAT_IS_CHECKED(rte))
			use_table(rte->relid, COMPAT_CHECKED_AS(rte), rte->rellockmode >= RowExclusiveLock);
	return next_check_hook == NULL || next_check_hook(COMPAT_CHECK_PERMS_ARGUMENTS);
}

/* With use_remote_estimate, planning reads the shard already. */
static void
check_plan(PlannerInfo *root, Oid relid, bool is_parent, RelOptInfo *rel)
{
	if (OidIsValid(rel->serverid))
		use_table(relid, rel->userid, false);
	if (next_info_hook)
		next_info_hook(root, relid, is_parent, rel);
}

void
hold_follow_truncate(Oid relid)
{
	if (get_rel_relkind(relid) == RELKIND_FOREIGN_TABLE)
		use_table(relid, InvalidOid, true);
}

void
hold_note(Oid role, const Link *link, bool bars_readers)
{
	add((Hold){.role = role,
			   .server = link->server,
			   .stem = link_stem(link->name),
			   .bars_readers = bars_readers});
}

static void
forget_with_transaction(XactEvent event, void *arg)
{
	holds = NIL;
	missed_writes = false;
}

static void
forget_with_subtransaction(SubXactEvent event, SubTransactionId subxact, SubTransactionId parent,
						   void *arg)
{
	while (event == SUBXACT_EVENT_ABORT_SUB && holds != NIL &&
		   ((Hold *) llast(holds))->subxact >= subxact)
		holds = list_delete_last(holds);
}

void
hold_init(void)
{
	missed_writes = IsTransactionState();
	next_check_hook = ExecutorCheckPerms_hook;
	ExecutorCheckPerms_hook = check_statement;
	next_info_hook = get_relation_info_hook;
	get_relation_info_hook = check_plan;
	RegisterXactCallback(forget_with_transaction, NULL);
	RegisterSubXactCallback(forget_with_subtransaction, NULL);
}
