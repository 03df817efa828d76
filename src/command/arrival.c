/*
 * arrival.c
 *    The column that numbers a replacing table's rows as they are inserted.
 *
 * Of two rows with one key and version, the higher number wins.  Rows that
 * bring their numbers along, by logical replication or a copy, leave the
 * sequence behind, and every later row would lose to them until it catches up.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_type.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "base/sql.h"
#include "command/set_engine.h"

#define ARRIVAL_COLUMN "_mv_order"

/*
 * The column may have come with CREATE TABLE ... LIKE.  Before PostgreSQL 17 an
 * identity does not reach partitions, so these get a default, which uses the
 * sequence with the inserter's rights.
 */
static AttrNumber
add_arrival_column(const Definition *def, bool partitioned)
{
	AttrNumber attnum = get_attnum(def->relid, ARRIVAL_COLUMN);
	char *table = definition_name_sql(def);

	if (attnum != InvalidAttrNumber && getOwnedSequences(def->relid) != NIL &&
		get_atttype(def->relid, attnum) == INT8OID)
		return attnum;
	if (attnum != InvalidAttrNumber)
		ereport(ERROR, errcode(ERRCODE_DUPLICATE_COLUMN),
				errmsg("the replacing engine needs the column name \"%s\"", ARRIVAL_COLUMN),
				errhint("Rename or drop that column of \"%s\".", def->name));

	sql_run("ALTER TABLE %s ADD COLUMN " ARRIVAL_COLUMN " %s", table,
			partitioned ? "bigserial" : "bigint GENERATED ALWAYS AS IDENTITY");
	attnum = get_attnum(def->relid, ARRIVAL_COLUMN);
	if (partitioned)
		sql_run("GRANT USAGE ON SEQUENCE %s TO PUBLIC",
				TextDatumGetCString(DirectFunctionCall2(pg_get_serial_sequence,
														CStringGetTextDatum(table),
														CStringGetTextDatum(ARRIVAL_COLUMN))));
	return attnum;
}

void
engine_set_arrival_column(const Definition *def, const Engine *old, Engine *engine)
{
	Assert(definition_is_entered(def));
	engine->arrival = old != NULL ? old->arrival : InvalidAttrNumber;
	if (engine_traits[engine->kind].merge == MERGES_WINNER && engine->arrival == InvalidAttrNumber)
	{
		bool had_column = get_attnum(def->relid, ARRIVAL_COLUMN) != InvalidAttrNumber;

		engine->arrival = add_arrival_column(def, engine->partitioned);
		if (had_column)
			engine_advance_arrival(def, engine);
	}
	else if (engine_traits[engine->kind].merge != MERGES_WINNER &&
			 engine->arrival != InvalidAttrNumber)
	{
		sql_run("ALTER TABLE %s DROP COLUMN %s", definition_name_sql(def),
				quote_identifier(get_attname(def->relid, engine->arrival, false)));
		engine->arrival = InvalidAttrNumber;
	}
	engine_assign_roles(engine);
}

void
engine_advance_arrival(const Definition *def, const Engine *engine)
{
	char *table = definition_name_sql(def);
	char *column;
	Snapshot snapshot;

	if (engine->arrival == InvalidAttrNumber)
		return;
	column = get_attname(def->relid, engine->arrival, false);
	snapshot = RegisterSnapshot(GetLatestSnapshot());
	sql_run_at(snapshot,
			   "SELECT pg_catalog.setval(sequence, GREATEST(pg_catalog.nextval(sequence), "
			   "(SELECT pg_catalog.max(t.%s) FROM %s AS t))) "
			   "FROM pg_catalog.pg_get_serial_sequence(%s, %s) AS sequence",
			   quote_identifier(column), table, quote_literal_cstr(table),
			   quote_literal_cstr(column));
	UnregisterSnapshot(snapshot);
}

void
engine_take_over(Oid relid)
{
	Definition *def;
	Engine *engine;
	OwnerContext context;

	LockRelationOid(relid, AccessShareLock);
	if ((def = definition_find(relid)) == NULL)
		return;
	engine = engine_load(def);
	if (!engine_merges(engine))
		return;

	/* A writer that came meanwhile would get a number that is too low. */
	if (engine->arrival != InvalidAttrNumber)
	{
		LockRelationOid(relid, ShareLock);
		(void) find_all_inheritors(relid, ShareLock, NULL);
	}
	definition_enter(&context, def);
	engine_advance_arrival(def, engine);

	/* The subscription may have brought rows without their inbox. */
	engine_queue_unmerged(def, engine);
	owner_leave(&context);
}
