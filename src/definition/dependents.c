/*
 * dependents.c
 *    Finding objects through what they depend on.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/objectaddress.h"
#include "catalog/pg_class.h"
#include "catalog/pg_depend.h"
#include "catalog/pg_proc.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_trigger.h"
#include "utils/fmgroids.h"
#include "utils/snapmgr.h"

#include "definition/dependents.h"

Oid
dependents_relation_of(Oid classid, Oid objectid)
{
	Relation catalog = table_open(classid, AccessShareLock);
	HeapTuple tuple = get_catalog_object_by_oid(catalog, get_object_attnum_oid(classid), objectid);
	Oid relid = InvalidOid;

	if (HeapTupleIsValid(tuple))
		relid = classid == RewriteRelationId ? ((Form_pg_rewrite) GETSTRUCT(tuple))->ev_class
											 : ((Form_pg_trigger) GETSTRUCT(tuple))->tgrelid;
	table_close(catalog, AccessShareLock);
	return relid;
}

/* The catalog snapshot shows a new row only from the next command. */
Form_pg_trigger
dependents_trigger_row(Oid trigger)
{
	Relation catalog = table_open(TriggerRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_trigger_oid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(trigger));
	scan = systable_beginscan(catalog, TriggerOidIndexId, true, SnapshotSelf, 1, &key);
	tuple = heap_copytuple(systable_getnext(scan));
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return tuple ? (Form_pg_trigger) GETSTRUCT(tuple) : NULL;
}

void
dependents_visit(const ObjectAddress *object, DependentVisitor visit, void *arg)
{
	Relation depend = table_open(DependRelationId, AccessShareLock);
	ScanKeyData keys[2];
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&keys[0], Anum_pg_depend_refclassid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(object->classId));
	ScanKeyInit(&keys[1], Anum_pg_depend_refobjid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(object->objectId));
	scan = systable_beginscan(depend, DependReferenceIndexId, true, NULL, 2, keys);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_depend row = (Form_pg_depend) GETSTRUCT(tuple);

		if (object->objectSubId == 0 || row->refobjsubid == object->objectSubId)
			visit(&(ObjectAddress){row->classid, row->objid, row->objsubid}, arg);
	}
	systable_endscan(scan);
	table_close(depend, AccessShareLock);
}

static void
count_dependent(const ObjectAddress *dependent, void *count)
{
	(*(int *) count)++;
}

int
dependents_count_of_type(Oid type)
{
	int count = 0;

	dependents_visit(&(ObjectAddress){TypeRelationId, type}, count_dependent, &count);
	return count;
}

typedef struct Search
{
	Oid classid;
	List *relids;
} Search;

static void
note_relation(const ObjectAddress *dependent, void *arg)
{
	Search *search = arg;

	if (dependent->classId == search->classid)
		search->relids = lappend_oid(
			search->relids, dependents_relation_of(dependent->classId, dependent->objectId));
}

static List *
relations_depending_on(Oid refclassid, Oid refobjid, Oid classid)
{
	Search search = {classid, NIL};

	dependents_visit(&(ObjectAddress){refclassid, refobjid}, note_relation, &search);
	return search.relids;
}

List *
dependents_by_rule(Oid relid)
{
	return relations_depending_on(RelationRelationId, relid, RewriteRelationId);
}

List *
dependents_by_trigger(Oid funcid)
{
	return relations_depending_on(ProcedureRelationId, funcid, TriggerRelationId);
}

/* One entry for the rules, and one for the functions. */
static void
note_query(const ObjectAddress *dependent, void *arg)
{
	List **oids = arg;

	if (dependent->classId == RewriteRelationId)
		oids[0] =
			lappend_oid(oids[0], dependents_relation_of(RewriteRelationId, dependent->objectId));
	else if (dependent->classId == ProcedureRelationId)
		oids[1] = lappend_oid(oids[1], dependent->objectId);
}

List *
dependents_by_query(Oid relid, AttrNumber column)
{
	static const Oid classes[] = {RelationRelationId, ProcedureRelationId};
	List *oids[lengthof(classes)] = {NIL};
	List *objects = NIL;
	ListCell *cell;

	dependents_visit(&(ObjectAddress){RelationRelationId, relid, column}, note_query, oids);
	for (size_t i = 0; i < lengthof(classes); i++)
	{
		list_sort(oids[i], list_oid_cmp);
		list_deduplicate_oid(oids[i]);
		foreach (cell, oids[i])
		{
			ObjectAddress *object = palloc(sizeof(ObjectAddress));

			ObjectAddressSet(*object, classes[i], lfirst_oid(cell));
			objects = lappend(objects, object);
		}
	}
	return objects;
}
