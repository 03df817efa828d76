/*
 * citus.c
 *    What the rest of the code must know of Citus, which need not be installed.
 *
 * A Citus table is an empty shell, on which no trigger fires for a write and
 * in whose file no query looks.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/pg_class.h"
#include "catalog/pg_namespace.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "storage/lock.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/guc.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/citus.h"
#include "base/compat.h"
#include "base/sql.h"

#define PROPAGATION "citus.enable_ddl_propagation"

static bool is_running_ours = false;

/* The last transaction that called citus_run_everywhere(). */
static TransactionId ran_everywhere = InvalidTransactionId;

/* The row of one of Citus's catalogs whose index starts with these OIDs; NULL if there is none. */
static HeapTuple
find_row(const char *name, const char *index, List *oids, TupleDesc *desc)
{
	Oid relid = get_relname_relid(name, PG_CATALOG_NAMESPACE);
	ScanKeyData keys[2];
	Relation catalog;
	SysScanDesc scan;
	HeapTuple row;

	if (!OidIsValid(relid))
		return NULL;
	for (int i = 0; i < list_length(oids); i++)
		ScanKeyInit(&keys[i], i + 1, BTEqualStrategyNumber, F_OIDEQ,
					ObjectIdGetDatum(list_nth_oid(oids, i)));
	catalog = table_open(relid, AccessShareLock);
	scan = systable_beginscan(catalog, get_relname_relid(index, PG_CATALOG_NAMESPACE), true, NULL,
							  list_length(oids), keys);
	row = heap_copytuple(systable_getnext(scan));
	systable_endscan(scan);
	*desc = CreateTupleDescCopy(RelationGetDescr(catalog));
	table_close(catalog, AccessShareLock);
	return row;
}

CitusTable *
citus_table(Oid relid)
{
	TupleDesc desc;
	HeapTuple row = find_row("pg_dist_partition", "pg_dist_partition_logical_relid_index",
							 list_make1_oid(relid), &desc);
	CitusTable *table;
	Datum column;
	bool isnull;

	if (row == NULL)
		return NULL;
	table = palloc(sizeof(CitusTable));
	table->colocation =
		DatumGetInt32(heap_getattr(row, SPI_fnumber(desc, "colocationid"), desc, &isnull));
	column = heap_getattr(row, SPI_fnumber(desc, "partkey"), desc, &isnull);
	table->column = isnull ? NULL : stringToNode(TextDatumGetCString(column));
	return table;
}

void
citus_refuse(Oid relid, const char *role)
{
	if (citus_table(relid) != NULL)
		ereport(
			ERROR, errcode(ERRCODE_FEATURE_NOT_SUPPORTED),
			errmsg("Citus table \"%s\" cannot be %s", get_rel_name(relid), role),
			errdetail("Its rows are in its shards, and are written there."),
			errhint("A new live view can aggregate it, and a refreshable view can read it into a "
					"table that Citus does not manage."));
}

bool
citus_has_copied(Oid viewid)
{
	TupleDesc desc;

	return find_row("pg_dist_object", "pg_dist_object_pkey",
					list_make2_oid(RelationRelationId, viewid), &desc) != NULL;
}

static bool
is_locked(Oid relid, LOCKMODE mode)
{
	LOCKTAG tag;

	SET_LOCKTAG_RELATION(tag, MyDatabaseId, relid);
	return LockHeldByMe(&tag, mode, false);
}

/* It has locked the table and turned this setting off, and there is no other sign. */
bool
citus_is_converting(Oid relid)
{
	const char *value =
		GetConfigOption("citus.enable_local_reference_table_foreign_keys", true, false);

	return value != NULL && strcmp(value, "off") == 0 && is_locked(relid, ExclusiveLock);
}

/* It has locked the table, and drawn the number with which the name ends. */
bool
citus_is_taking_over(Oid relid, const char *new_name)
{
	const char *id = strrchr(new_name, '_');

	return id != NULL && strspn(id + 1, "0123456789") == strlen(id + 1) &&
		   citus_table(relid) == NULL && is_locked(relid, AccessExclusiveLock) &&
		   is_locked(get_relname_relid("pg_dist_shardid_seq", PG_CATALOG_NAMESPACE),
					 RowExclusiveLock);
}

bool
citus_keeps_writers_out(Oid relid)
{
	for (LOCKMODE mode = ShareLock; mode <= AccessExclusiveLock; mode++)
		if (is_locked(relid, mode))
			return true;
	return false;
}

/* Until AtEOXact_GUC() of the current level, and only if there is such a setting. */
static void
set(const char *name, const char *value)
{
	if (GetConfigOption(name, true, false) != NULL)
		(void) set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0,
								 false);
}

/* The setting gives a notice. */
void
citus_limit_each_shard(void)
{
	set("client_min_messages", "warning");
	set("citus.subquery_pushdown", "on");
}

void
citus_keep_local(void)
{
	if (!is_running_ours)
		set(PROPAGATION, "off");
}

void
citus_run_everywhere(const char *sql)
{
	int nest_level = sql_use_exact_literals();

	ran_everywhere = GetTopTransactionId();
	set(PROPAGATION, "on");
	set("standard_conforming_strings", "on");
	is_running_ours = true;
	PG_TRY();
	{
		sql_run("%s", sql);
	}
	PG_FINALLY();
	{
		is_running_ours = false;
	}
	PG_END_TRY();
	AtEOXact_GUC(true, nest_level);
}

/*
 * The nodes hold locks on shards for us, on the one connection that Citus must keep to
 * from now on.
 */
void
citus_stay_sequential(void)
{
	if (TransactionIdIsValid(ran_everywhere) && ran_everywhere == GetTopTransactionIdIfAny() &&
		!IsInParallelMode())
		(void) set_config_option("citus.multi_shard_modify_mode", "sequential", PGC_USERSET,
								 PGC_S_SESSION, GUC_ACTION_LOCAL, true, 0, false);
}

bool
citus_is_running_ours(void)
{
	return is_running_ours;
}

/*
 * Citus copies the views on a table when that is distributed, parts included.  It hears only
 * of DROP statements; after any other drop, it could add no node.
 */
bool
citus_drop_with_copies(const ObjectAddress *object)
{
	if (object->classId != RelationRelationId || !citus_has_copied(object->objectId))
		return false;
	citus_run_everywhere(psprintf("DROP VIEW %s CASCADE", sql_relation_name(object->objectId)));
	return true;
}
