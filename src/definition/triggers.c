/*
 * triggers.c
 *    The triggers on a source's tables, and whether they are in place.
 */
#include "postgres.h"

#include "access/attnum.h"
#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "access/xact.h"
#include "catalog/indexing.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "nodes/pg_list.h"
#include "storage/lockdefs.h"
#include "utils/fmgroids.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/citus.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "definition/tree.h"
#include "definition/triggers.h"

#define EVERY_CHANGE (TRIGGER_TYPE_INSERT | TRIGGER_TYPE_UPDATE | TRIGGER_TYPE_DELETE)

const CaptureTrigger capture_triggers[NUM_CAPTURE_TRIGGERS] = {
	{"matview_ch_begin", TRIGGER_TYPE_BEFORE | EVERY_CHANGE | TRIGGER_TYPE_TRUNCATE,
	 TRIGGER_FIRES_ALWAYS, TRIGGER_BEGINS},
	{"matview_ch_insert", TRIGGER_TYPE_INSERT, TRIGGER_FIRES_ALWAYS},
	{"matview_ch_update", TRIGGER_TYPE_UPDATE, TRIGGER_FIRES_ALWAYS},
	{"matview_ch_delete", TRIGGER_TYPE_DELETE, TRIGGER_FIRES_ALWAYS},
	{"matview_ch_truncate", TRIGGER_TYPE_TRUNCATE, TRIGGER_FIRES_ALWAYS},

	/* Logical replication applies rows outside any statement, and fires only row triggers. */
	{"matview_ch_replica", TRIGGER_TYPE_ROW | EVERY_CHANGE, TRIGGER_FIRES_ON_REPLICA},

	/*
	 * Unless a partition has such a trigger, core puts a routed row in the
	 * transition table as it came, before its generated columns were computed.
	 */
	{"matview_ch_generated", TRIGGER_TYPE_ROW | TRIGGER_TYPE_BEFORE | TRIGGER_TYPE_INSERT,
	 TRIGGER_FIRES_ALWAYS, TRIGGER_GENERATES},
	{ALONE_TRIGGER, TRIGGER_TYPE_ROW | EVERY_CHANGE, TRIGGER_FIRES_ALWAYS, TRIGGER_ALONE},
	{"matview_ch_merge", TRIGGER_TYPE_BEFORE | TRIGGER_TYPE_UPDATE, TRIGGER_FIRES_ON_ORIGIN,
	 TRIGGER_RETIRED},
};

const CaptureTrigger *
triggers_find(const char *name, int16 type)
{
	for (int i = 0; i < NUM_CAPTURE_TRIGGERS; i++)
		if (type == capture_triggers[i].type && strcmp(name, capture_triggers[i].name) == 0)
			return &capture_triggers[i];
	return NULL;
}

bool
triggers_have_name(const char *name)
{
	for (int i = 0; i < NUM_CAPTURE_TRIGGERS; i++)
		if (strcmp(name, capture_triggers[i].name) == 0)
			return true;
	return false;
}

static bool
carries_changes(HeapTuple tuple, Oid function)
{
	Form_pg_trigger trigger = (Form_pg_trigger) GETSTRUCT(tuple);
	const CaptureTrigger *ours = triggers_find(NameStr(trigger->tgname), trigger->tgtype);

	return ours != NULL && ours->role == TRIGGER_CARRIES && trigger->tgfoid == function &&
		   trigger->tgattr.dim1 == 0 && heap_attisnull(tuple, Anum_pg_trigger_tgqual, NULL) &&
		   (trigger->tgenabled == TRIGGER_FIRES_ALWAYS ||
			trigger->tgenabled ==
				(TRIGGER_FOR_ROW(ours->type) ? TRIGGER_FIRES_ON_REPLICA : TRIGGER_FIRES_ON_ORIGIN));
}

/*
 * Both catalogs are read under one snapshot, or a table that is just leaving would seem to
 * lack them.
 */
TreeHealth
triggers_inspect(Oid top, Snapshot snapshot)
{
	Relation triggers = table_open(TriggerRelationId, AccessShareLock);
	Oid function = sql_own_function("capture", 0, NULL);
	TreeHealth health = {.missing = citus_table(top) != NULL}; /* 0.1.0 took such a source */
	List *tables;

	snapshot = RegisterSnapshot(snapshot ? snapshot : GetCatalogSnapshot(InheritsRelationId));
	tables = get_rel_relkind(top) == RELKIND_MATVIEW
				 ? NIL
				 : tree_members_at(top, snapshot, &health.leaving);
	foreach_oid (table, tables)
	{
		int missing = 0;
		ScanKeyData key;
		SysScanDesc scan;
		HeapTuple tuple;

		for (int i = 0; i < NUM_CAPTURE_TRIGGERS; i++)
			missing += capture_triggers[i].role == TRIGGER_CARRIES;
		ScanKeyInit(&key, Anum_pg_trigger_tgrelid, BTEqualStrategyNumber, F_OIDEQ,
					ObjectIdGetDatum(table));
		scan = systable_beginscan(triggers, TriggerRelidNameIndexId, true, snapshot, 1, &key);
		while (HeapTupleIsValid(tuple = systable_getnext(scan)))
			missing -= carries_changes(tuple, function);
		systable_endscan(scan);
		health.missing |= missing > 0;
	}
	UnregisterSnapshot(snapshot);
	list_free(tables);
	table_close(triggers, AccessShareLock);
	return health;
}

void
triggers_set_firing(Oid trigger, char fires)
{
	Relation catalog = table_open(TriggerRelationId, RowExclusiveLock);
	HeapTuple tuple = get_catalog_object_by_oid(catalog, Anum_pg_trigger_oid, trigger);

	if (HeapTupleIsValid(tuple) && ((Form_pg_trigger) GETSTRUCT(tuple))->tgenabled != fires)
	{
		((Form_pg_trigger) GETSTRUCT(tuple))->tgenabled = fires;
		CatalogTupleUpdate(catalog, &tuple->t_self, tuple);
		CacheInvalidateRelcacheByRelid(((Form_pg_trigger) GETSTRUCT(tuple))->tgrelid);
		CommandCounterIncrement();
	}
	table_close(catalog, RowExclusiveLock);
}
