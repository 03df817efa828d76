/*
 * hold.c
 *    The locks that this transaction's connections hold on shards.
 *
 * Another of its connections would wait for them forever, since no server can
 * see that both belong to one transaction.  So it is refused beforehand.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/partition.h"
#include "catalog/pg_user_mapping.h"
#include "executor/executor.h"
#include "foreign/foreign.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/syscache.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "shard/hold.h"

typedef struct Hold
{
	SubTransactionId subxact;
	Oid server;
	Oid mapping;
	Oid table;
	char *stem; /* of the link's name */
} Hold;

/* In TopTransactionContext. */
static List *holds = NIL;

static ExecutorCheckPerms_hook_type next_check_hook;

Oid
hold_mapping(Oid role, Oid server)
{
	Oid mapping = GetSysCacheOid2(USERMAPPINGUSERSERVER, Anum_pg_user_mapping_oid,
								  ObjectIdGetDatum(role), ObjectIdGetDatum(server));

	return OidIsValid(mapping) || !OidIsValid(role) ? mapping : hold_mapping(InvalidOid, server);
}

static void
check(const Hold *hold, const char *action)
{
	Oid mapping = hold_mapping(GetUserId(), hold->server);

	if (OidIsValid(mapping) && mapping != hold->mapping)
		ereport(
			ERROR, errcode(ERRCODE_ACTIVE_SQL_TRANSACTION),
			errmsg(
				"cannot %s server \"%s\" in a transaction that has changed a view there through another user mapping",
				action, GetForeignServer(hold->server)->servername),
			errdetail("One of its connections would wait for the other."),
			errhint("Commit first, or do both as the view's owner."));
}

void
hold_check_read(const Link *link)
{
	foreach_ptr (Hold, hold, holds)
		if (strcmp(hold->stem, link_stem(link->name)) == 0)
			check(hold, "read totals from");
}

/* COPY comes here too. */
static bool
check_writes(COMPAT_CHECK_PERMS_PARAMETERS)
{
	foreach_ptr (RangeTblEntry, rte, holds ? rtable : NIL)
	{
		Oid root = rte->relid;

		if (rte->rtekind != RTE_RELATION || rte->rellockmode < RowExclusiveLock)
			continue;
		if (get_rel_relkind(root) != RELKIND_RELATION && get_rel_relispartition(root))
			root = llast_oid(lcons_oid(root, get_partition_ancestors(root)));
		foreach_ptr (Hold, hold, holds)
			if (hold->table == root)
				check(hold, "write to");
	}
	return next_check_hook == NULL || next_check_hook(COMPAT_CHECK_PERMS_ARGUMENTS);
}

static void
forget_with_transaction(XactEvent event, void *arg)
{
	holds = NIL;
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
hold_note(Oid role, const Link *link, Oid table)
{
	static bool is_watching = false;
	Oid mapping = hold_mapping(role, link->server);
	MemoryContext old = MemoryContextSwitchTo(TopTransactionContext);
	Hold *hold = palloc(sizeof(Hold));

	/* Other sessions' statements are spared these. */
	if (!is_watching)
	{
		next_check_hook = ExecutorCheckPerms_hook;
		ExecutorCheckPerms_hook = check_writes;
		RegisterXactCallback(forget_with_transaction, NULL);
		RegisterSubXactCallback(forget_with_subtransaction, NULL);
		is_watching = true;
	}
	*hold =
		(Hold){GetCurrentSubTransactionId(), link->server, mapping, table, link_stem(link->name)};
	holds = lappend(holds, hold);
	MemoryContextSwitchTo(old);
}
