/*
 * partition.c
 *    Rows that join or leave a source with their table, and fire no trigger.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "capture/capture.h"
#include "capture/feed.h"
#include "capture/route.h"

void
capture_attached_rows(Oid child)
{
	/* The tables are locked, so this sees every row that they will ever have had before. */
	Snapshot snapshot = RegisterSnapshot(GetLatestSnapshot());
	ListCell *member;

	foreach (member, find_all_inheritors(child, ShareRowExclusiveLock, NULL))
	{
		Relation table = table_open(lfirst_oid(member), NoLock);
		Route *route = route_open(lfirst_oid(member));
		ListCell *cell;

		foreach (cell, table->rd_rel->relkind == RELKIND_RELATION ? route->consumers : NIL)
		{
			Feed *feed = feed_open(lfirst_oid(cell), CHANGE_ATTACH, CAUSE_USER);

			if (feed != NULL)
				feed_push(feed, block_of_table(route->reader, table, snapshot), SIGN_ADDED,
						  CHANGE_ATTACH, CAUSE_USER);
		}
		route_close(route);
		table_close(table, NoLock);
	}
	UnregisterSnapshot(snapshot);
}
