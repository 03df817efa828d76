/*
 * partition.c
 *    Rows that join or leave a source with their table, and fire no trigger.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/partition.h"
#include "catalog/pg_inherits.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "capture/capture.h"
#include "capture/feed.h"
#include "capture/guard.h"
#include "capture/log.h"
#include "capture/route.h"
#include "capture/shuffle.h"
#include "capture/stale.h"
#include "definition/tree.h"
#include "inbox/inbox.h"
#include "split/bounds.h"
#include "totals/rollup.h"

void
capture_attached_rows(Oid child)
{
	/* The tables are locked, so this sees every row that they will ever have had before. */
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());

	foreach_oid (member, find_all_inheritors(child, ShareRowExclusiveLock, NULL))
	{
		Relation table = table_open(member, NoLock);
		Route *route = route_open(member);
		bool has_rows = table->rd_rel->relkind == RELKIND_RELATION;
		Shuffle *shuffle =
			has_rows && shuffle_is_under_way(route->source)
				? shuffle_split(route->source, block_of_table(route->reader, table, snapshot))
				: NULL;

		if (has_rows)
			log_block(route->loggers, block_of_table(route->reader, table, snapshot));
		foreach_oid (consumer, has_rows ? route->consumers : NIL)
		{
			Feed *feed;

			if (shuffle != NULL)
				shuffle_push(shuffle, consumer, CHANGE_ATTACH, CAUSE_USER);
			else if ((feed = feed_open(consumer, CHANGE_ATTACH, CAUSE_USER)) != NULL)
				feed_push(feed, block_of_table(route->reader, table, snapshot), SIGN_ADDED,
						  CHANGE_ATTACH, CAUSE_USER);
		}
		if (shuffle != NULL)
			shuffle_end(shuffle);
		route_close(route);
		table_close(table, NoLock);
	}
	UnregisterSnapshot(snapshot);
}

Node *
capture_bounds(Oid member, Oid source)
{
	Relation table = table_open(member, AccessShareLock);
	Relation root = table_open(source, AccessShareLock);
	List *bounds = map_partition_varattnos(RelationGetPartitionQual(table), 1, root, table);

	table_close(root, NoLock);
	table_close(table, NoLock);
	return sql_conjunction(bounds);
}

void
capture_require_filled(List *consumers)
{
	check_stack_depth();
	foreach_oid (consumer, consumers)
	{
		Feed *feed = feed_open_any(consumer);
		bool waits;

		if (feed == NULL || feed->def->kind != KIND_LIVE)
			continue;
		PushActiveSnapshot(GetLatestSnapshot());
		waits = feed->holds_history && inbox_count_fills(feed->def) > 0;
		PopActiveSnapshot();
		if (waits)
			ereport(
				ERROR, errcode(ERRCODE_OBJECT_IN_USE),
				errmsg("cannot remove rows that live view \"%s\" has yet to read", feed->def->name),
				errdetail("It is to keep their totals, and is still waiting for its fill."),
				errhint("Call matview_ch.wait_view() first."));
		capture_require_filled(feed->downstream);
	}
}

void
capture_lost_rows(Oid source, Node *bounds)
{
	capture_require_filled(route_consumers(source));
	log_everything(source);
	foreach_oid (consumer, route_consumers(source))
	{
		Feed *feed = feed_open(consumer, CHANGE_LOSS, CAUSE_USER);
		OwnerContext context;

		/* Whoever wrote the lost rows has committed, so empty storage never had them. */
		if (feed == NULL ||
			(tree_is_empty(feed->inbox) && tree_is_empty(definition_part(feed->def, PART_ROWS))))
			continue;
		definition_enter(&context, feed->def);
		stale_mark(feed, bounds_on_keys(rollup_open(feed->def->relid)->columns, bounds), true);
		owner_leave(&context);
	}
}

/* TRUNCATE ONLY leaves the children, and their writers, alone. */
static bool
is_wholly_truncated(Oid source)
{
	foreach_oid (member, find_all_inheritors(source, NoLock, NULL))
	{
		LOCKTAG tag;

		SET_LOCKTAG_RELATION(tag, MyDatabaseId, member);
		if (!LockHeldByMe(&tag, AccessExclusiveLock, false))
			return false;
	}
	return tree_is_empty(source);
}

/* Readers lock the storage and then the source, so waiting for them could deadlock. */
static bool
can_truncate_now(Oid relid)
{
	Relation rel;
	bool unused;

	if (!ConditionalLockRelationOid(relid, AccessExclusiveLock))
		return false;
	rel = table_open(relid, NoLock);
	unused = rel->rd_refcnt == 1;
	table_close(rel, NoLock);
	return unused;
}

static void
empty_views(List *relids)
{
	check_stack_depth();
	foreach_oid (relid, relids)
	{
		Feed *feed = feed_open(relid, CHANGE_LOSS, CAUSE_USER);
		Oid rows = feed ? definition_part(feed->def, PART_ROWS) : InvalidOid;
		OwnerContext context;

		if (feed == NULL)
			continue;
		definition_enter(&context, feed->def);
		if (can_truncate_now(rows) && can_truncate_now(feed->inbox))
		{
			sql_run("TRUNCATE %s, %s", sql_relation_name(rows), sql_relation_name(feed->inbox));
			empty_views(feed->downstream);

			/* It is a merge that notifies, so leave it something to do. */
			if (definition_option(feed->def, "notify") != NULL)
				stale_mark_view(feed->def);
		}
		else
			stale_mark(feed, NULL, true);
		owner_leave(&context);
	}
}

/* TRUNCATE empties all of its tables before it fires a trigger, and fires the parent's first. */
void
capture_truncated(Oid member)
{
	Route *route = route_open(member);

	if (member == route->source && is_wholly_truncated(member))
	{
		capture_require_filled(route->consumers);
		log_everything(member);
		empty_views(route->consumers);
	}
	else if (get_rel_relkind(member) == RELKIND_RELATION)
		capture_lost_rows(route->source, capture_bounds(member, route->source));
	route_close(route);
	guard_follow_deletion(route->consumers);
}
