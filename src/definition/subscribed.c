/*
 * subscribed.c
 *    Whether logical replication fills a view's storage.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/table.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_subscription_rel.h"
#include "utils/fmgroids.h"

#include "base/foreach.h"
#include "definition/subscribed.h"

/* Not by a catalog cache's lists, which before 17 are searched one by one. */
static bool
is_listed(Relation catalog, Oid relid)
{
	ScanKeyData key;
	SysScanDesc scan;
	bool found;

	ScanKeyInit(&key, Anum_pg_subscription_rel_srrelid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(relid));
	scan = systable_beginscan(catalog, SubscriptionRelSrrelidSrsubidIndexId, true, NULL, 1, &key);
	found = HeapTupleIsValid(systable_getnext(scan));
	systable_endscan(scan);
	return found;
}

/* A subscription lists either a partitioned table or its partitions. */
bool
table_is_subscribed(Oid relid)
{
	Relation catalog;
	bool found = false;

	if (!OidIsValid(relid))
		return false;
	catalog = table_open(SubscriptionRelRelationId, AccessShareLock);
	foreach_oid (member, find_all_inheritors(relid, NoLock, NULL))
		found = found || is_listed(catalog, member);
	table_close(catalog, AccessShareLock);
	return found;
}

bool
definition_is_subscribed(const Definition *def)
{
	switch (def->kind)
	{
		case KIND_LIVE:
			return table_is_subscribed(definition_part(def, PART_ROWS));
		case KIND_STATE_TABLE:
			return table_is_subscribed(def->relid);
		default:
			return table_is_subscribed(def->target);
	}
}
