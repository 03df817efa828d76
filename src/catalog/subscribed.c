/*
 * subscribed.c
 *    Whether logical replication fills a view's storage.
 */
#include "postgres.h"

#include "catalog/pg_inherits.h"
#include "utils/catcache.h"
#include "utils/syscache.h"

#include "catalog/subscribed.h"

/* A subscription lists either a partitioned table or its partitions. */
static bool
is_subscribed(Oid relid)
{
	ListCell *cell;

	if (!OidIsValid(relid))
		return false;
	foreach (cell, find_all_inheritors(relid, NoLock, NULL))
	{
		CatCList *subscriptions =
			SearchSysCacheList1(SUBSCRIPTIONRELMAP, ObjectIdGetDatum(lfirst_oid(cell)));
		bool found = subscriptions->n_members > 0;

		ReleaseSysCacheList(subscriptions);
		if (found)
			return true;
	}
	return false;
}

bool
definition_is_subscribed(const Definition *def)
{
	switch (def->kind)
	{
		case KIND_LIVE:
			return is_subscribed(definition_part(def, PART_ROWS));
		case KIND_STATE_TABLE:
			return is_subscribed(def->relid);
		default:
			return is_subscribed(def->target);
	}
}
