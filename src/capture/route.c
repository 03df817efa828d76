/*
 * route.c
 *    Which views and engines a table's changes go to.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/partition.h"
#include "utils/rel.h"

#include "base/foreach.h"
#include "capture/log.h"
#include "capture/route.h"
#include "definition/definition.h"
#include "definition/tree.h"

typedef struct Consumers
{
	List *relids;
	int nlive;
} Consumers;

/* Finding them reads a row of pg_depend for each partition, so the partitions share the answer. */
static void *
build_consumers(CacheEntry *entry, Oid source)
{
	Consumers *consumers = palloc0(sizeof(Consumers));

	foreach_ptr (Definition, def, definition_list_by_source(source))
		consumers->relids = list_insert_nth_oid(
			consumers->relids,
			def->kind == KIND_LIVE ? consumers->nlive++ : list_length(consumers->relids),
			def->relid);
	return consumers;
}

List *
route_consumers(Oid source)
{
	return ((Consumers *) cache_lookup(build_consumers, source)->value)->relids;
}

static void *
build_route(CacheEntry *entry, Oid relid)
{
	Route *route = palloc0(sizeof(Route));
	Relation table = table_open(relid, NoLock);
	Relation source;
	Consumers *consumers;

	route->entry = entry;
	foreach_oid (member, tree_path(relid))
	{
		route->source = member;
		cache_watch(entry, route->source);
		if (tree_is_leaving(route->source))
			break;
	}

	source = table_open(route->source, AccessShareLock);
	route->reader = block_reader_create(RelationGetDescr(table), RelationGetDescr(source));
	consumers = cache_include(entry, build_consumers, route->source);
	route->consumers = consumers->relids;
	route->loggers = cache_include(entry, log_prepare, route->source);
	route->nlive = consumers->nlive;
	route->is_default = table->rd_rel->relispartition &&
						get_default_partition_oid(get_partition_parent(relid, true)) == relid;
	table_close(source, NoLock);
	table_close(table, NoLock);
	return route;
}

Route *
route_open(Oid relid)
{
	CacheEntry *entry = cache_lookup(build_route, relid);

	entry->busy = true;
	return entry->value;
}

void
route_close(Route *route)
{
	ExecClearTuple(route->reader->stored);
	route->entry->busy = false;
}
