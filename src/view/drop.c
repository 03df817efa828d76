/*
 * drop.c
 *    Removing what is left of a view or engine once any of it has been dropped.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/pg_class.h"
#include "catalog/pg_trigger.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/citus.h"
#include "base/foreach.h"
#include "base/patience.h"
#include "base/progress.h"
#include "base/wakeup.h"
#include "capture/capture.h"
#include "capture/returning.h"
#include "definition/job_lock.h"
#include "definition/run_state.h"
#include "view/drop.h"
#include "view/view.h"

/* A table, or one of core's materialized views, is the user's and outlives its definition. */
static bool
is_our_view(const Definition *def)
{
	return get_rel_relkind(def->relid) == RELKIND_VIEW;
}

/* An owned target may be a state table, with parts of its own. */
static List *
with_nested_definitions(const Definition *def)
{
	List *defs = list_make1(unconstify(Definition *, def));
	Definition *nested = definition_find(definition_part(def, PART_ROWS));

	return nested ? list_concat(defs, with_nested_definitions(nested)) : defs;
}

static void
add_parts(ObjectAddresses *objects, const Definition *def, bool first_only)
{
	foreach_ptr (PartObject, object, part_list(def->namespace, def->name, def->owner))
		if ((!first_only || part_goes_first(object->part)) &&
			!citus_drop_with_copies(&object->address))
			add_exact_object_address(&object->address, objects);
}

static void
add_seal(ObjectAddresses *objects, const Definition *def)
{
	ObjectAddress seal = {TriggerRelationId, get_trigger_oid(def->relid, SEAL_TRIGGER, true)};

	if (OidIsValid(seal.objectId))
		add_exact_object_address(&seal, objects);
}

/*
 * Before a DROP that names def->relid: removes the parts for which
 * core would otherwise demand CASCADE.
 */
void
drop_prepare(Definition *def, DropBehavior behavior)
{
	ObjectAddresses *objects;

	if (!is_our_view(def))
	{
		drop_definition(def, definition_tables(def), behavior);
		return;
	}
	objects = new_object_addresses();
	add_parts(objects, def, true);
	performMultipleDeletions(objects, behavior, PERFORM_DELETION_INTERNAL);
	CommandCounterIncrement();
}

static void
drop(const Definition *def, List *tables, DropBehavior behavior, bool keeps_view)
{
	ObjectAddresses *objects = new_object_addresses();
	ObjectAddress view;
	List *defs;

	progress_interrupt(def->relid, INTERRUPTED_TO_YIELD);
	if (is_our_view(def) && !keeps_view)
	{
		LockRelationOid(def->relid, AccessExclusiveLock);
		ObjectAddressSet(view, RelationRelationId, def->relid);
		add_exact_object_address(&view, objects);
	}
	job_lock(def->relid);

	/* Writers lock the source and then the storage, so we must too. */
	patience_lock_and_await(NIL, view_want_storage(NIL, def));
	capture_lock_for_release(tables, def);

	if (def->kind == KIND_SHARDED)
		view_kind(def)->drop(def);
	if (keeps_view || !is_our_view(def))
		add_seal(objects, def);
	defs = with_nested_definitions(def);
	foreach_ptr (Definition, other, defs)
		add_parts(objects, other, false);

	/* Not an internal drop: views that it cascades to must be noticed in their turn. */
	performMultipleDeletions(objects, behavior, keeps_view ? PERFORM_DELETION_INTERNAL : 0);
	CommandCounterIncrement();
	foreach_ptr (Definition, other, defs)
		run_state_forget_view(other);
	returning_forget(def);
	wakeup_definitions_at_commit();
	foreach_oid (table, tables)
		capture_release(table);
}

void
drop_definition(const Definition *def, List *tables, DropBehavior behavior)
{
	drop(def, tables, behavior, false);
}

void
drop_all_but_view(const Definition *def)
{
	drop(def, definition_tables(def), DROP_RESTRICT, true);
}

/* For a view that goes by a cascade, of which core knows only the parts. */
void
drop_announce(const Definition *def)
{
	if (is_our_view(def))
		ereport(NOTICE, errmsg("drop cascades to %s view %s", definition_kind_name(def->kind),
							   DatumGetCString(DirectFunctionCall1(regclassout,
																   ObjectIdGetDatum(def->relid)))));
}
