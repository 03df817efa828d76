/*
 * write.c
 *    Writing a target's rows, with all that a user's statements would set off.
 *
 * Statements name the target and never a partition, since privileges and
 * statement triggers are those of the table named.
 */
#include "postgres.h"

#include "catalog/pg_type.h"
#include "executor/spi.h"
#include "miscadmin.h"
#include "utils/array.h"
#include "utils/partcache.h"
#include "utils/rel.h"
#include "utils/snapmgr.h"

#include "base/sql.h"
#include "definition/constraints.h"
#include "definition/identity.h"
#include "refreshable/load.h"
#include "refreshable/reconcile.h"
#include "refreshable/write.h"
#include "target/assign.h"
#include "target/layout.h"

/* The most rows that one DELETE names. */
#define DELETE_BATCH 100000

/* What a statement may read besides tables. */
typedef struct Inputs
{
	Tuplestorestate *rows;		/* as new_rows */
	Tuplestorestate *addresses; /* as old_rows (rel, tid) */
	ArrayType *tids;			/* as $1 */
} Inputs;

static TupleDesc
address_desc(void)
{
	TupleDesc desc = CreateTemplateTupleDesc(2);

	TupleDescInitEntry(desc, 1, "rel", OIDOID, -1, 0);
	TupleDescInitEntry(desc, 2, "tid", TIDOID, -1, 0);
	return desc;
}

static void
offer(char *name, Tuplestorestate *store, Oid row_type_of, TupleDesc desc)
{
	EphemeralNamedRelation named = palloc(sizeof(EphemeralNamedRelationData));

	named->md = (EphemeralNamedRelationMetadataData){name, row_type_of, desc, ENR_NAMED_TUPLESTORE,
													 (double) tuplestore_tuple_count(store)};
	named->reldata = store;
	SPI_register_relation(named);
}

void
write_offer(Relation target, Tuplestorestate *rows, Tuplestorestate *addresses)
{
	if (rows != NULL)
		offer("new_rows", rows, RelationGetRelid(target), NULL);
	if (addresses != NULL)
		offer("old_rows", addresses, InvalidOid, address_desc());
}

static void
run(const char *text, Relation target, Inputs inputs)
{
	Oid type = TIDARRAYOID;
	Datum value = PointerGetDatum(inputs.tids);
	int result;

	SPI_connect();
	write_offer(target, inputs.rows, inputs.addresses);
	result = SPI_execute_snapshot(SPI_prepare(text, inputs.tids != NULL, &type), &value, NULL,
								  GetActiveSnapshot(), InvalidSnapshot, false, true, 0);
	if (result < 0)
		elog(ERROR, "could not run \"%s\": %s", text, SPI_result_code_string(result));
	SPI_finish();
}

void
write_insert(Relation target, Tuplestorestate *rows)
{
	Oid relid = RelationGetRelid(target);
	char *columns;

	if (tuplestore_tuple_count(rows) == 0)
		return;
	if (load_suits(target))
	{
		load_rows(target, target, rows, 0);
		return;
	}

	columns = target_column_list(relid, layout_written_columns(target));
	run(psprintf("INSERT INTO %s (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM new_rows",
				 sql_relation_name(relid), columns, columns),
		target, (Inputs){.rows = rows});
}

/* What lets the planner leave out the other partitions. */
static char *
partition_bounds(Oid table)
{
	Expr *bounds = get_partition_qual_relid(table);

	return bounds ? sql_expression_text((Node *) bounds, table, NULL) : "true";
}

static void
delete_batch(Relation target, Oid table, ItemPointerData *tids, int count)
{
	Datum *elements = palloc(count * sizeof(Datum));
	ArrayType *array;

	for (int i = 0; i < count; i++)
		elements[i] = PointerGetDatum(&tids[i]);
	array =
		construct_array(elements, count, TIDOID, sizeof(ItemPointerData), false, TYPALIGN_SHORT);

	identity_provide_if_published(table);
	run(psprintf("DELETE FROM %s WHERE ctid " EQUALS " ANY ($1) AND tableoid " EQUALS
				 " '%u' AND %s",
				 sql_relation_name(RelationGetRelid(target)), table, partition_bounds(table)),
		target, (Inputs){.tids = array});
	pfree(array);
	pfree(elements);
}

static void
delete_in_batches(Relation target, NextAddress next, void *arg)
{
	ItemPointerData *tids = palloc(DELETE_BATCH * sizeof(ItemPointerData));
	Oid batch_table = InvalidOid;
	int count = 0;
	ItemPointerData tid;
	Oid table;

	while (next(&table, &tid, arg))
	{
		if (count == DELETE_BATCH || (count > 0 && table != batch_table))
		{
			delete_batch(target, batch_table, tids, count);
			count = 0;
		}
		batch_table = table;
		tids[count++] = tid;
	}
	if (count > 0)
		delete_batch(target, batch_table, tids, count);
	pfree(tids);
}

Tuplestorestate *
write_collect_addresses(NextAddress next, void *arg)
{
	Tuplestorestate *addresses = tuplestore_begin_heap(false, false, work_mem);
	TupleDesc desc = address_desc();
	Oid previous = InvalidOid;
	ItemPointerData tid;
	Oid table;

	while (next(&table, &tid, arg))
	{
		Datum values[] = {ObjectIdGetDatum(table), PointerGetDatum(&tid)};
		bool nulls[] = {false, false};

		if (table != previous)
			identity_provide_if_published(table);
		previous = table;
		tuplestore_putvalues(addresses, desc, values, nulls);
	}
	return addresses;
}

void
write_replace(Relation target, List *tables, NextAddress next, void *arg, Tuplestorestate *rows)
{
	Oid key = constraints_referenced_index(lcons_oid(RelationGetRelid(target), list_copy(tables)));

	if (OidIsValid(key) || constraints_are_deferrable(target))
	{
		Inputs inputs = {.rows = rows, .addresses = write_collect_addresses(next, arg)};

		run(reconcile_statement(target, key), target, inputs);
		tuplestore_end(inputs.addresses);
	}
	else
	{
		delete_in_batches(target, next, arg);
		write_insert(target, rows);
	}
}
