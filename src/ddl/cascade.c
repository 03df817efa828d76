/*
 * cascade.c
 *    What a DROP ... CASCADE does to the views that it reaches.
 *
 * Tools send CASCADE unasked.  Core would drop a view's parts, and tell the user of
 * those, so we work out beforehand what the command is going to reach.  Should that
 * miss something, ddl.c refuses at the end to let history go.
 */
#include "postgres.h"

#include "access/genam.h"
#include "access/htup_details.h"
#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_constraint.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_namespace.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_shdepend.h"
#include "commands/extension.h"
#include "commands/user.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/fmgroids.h"
#include "utils/hsearch.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/guise.h"
#include "base/progress.h"
#include "base/sql.h"
#include "command/command.h"
#include "command/readers.h"
#include "ddl/cascade.h"
#include "definition/dependents.h"
#include "definition/history.h"
#include "live/live.h"
#include "refreshable/refresh.h"
#include "shard/shard.h"
#include "view/drop.h"
#include "view/view.h"

typedef struct Reach
{
	HTAB *seen;
	List *objects;
} Reach;

void
cascade_refuse(const Definition *def)
{
	ereport(
		ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
		errmsg("cannot drop what %s view \"%s\" needs", definition_kind_name(def->kind), def->name),
		errdetail("The view would go too, and may be the only copy of its history."),
		errhint("Drop the view first, or give it a query that does without."));
}

/* False if core is going to refuse the user, or find nothing. */
static bool
find_droppable(ObjectType type, Node *name, ObjectAddress *object)
{
	Relation relation = NULL;
	Oid namespace;

	if (type == OBJECT_TABLE || type == OBJECT_VIEW || type == OBJECT_MATVIEW ||
		type == OBJECT_FOREIGN_TABLE || type == OBJECT_SEQUENCE)
	{
		Oid relid = RangeVarGetRelid(makeRangeVarFromNameList((List *) name), NoLock, true);

		ObjectAddressSet(*object, RelationRelationId, relid);
		return OidIsValid(relid) &&
			   (object_ownercheck(RelationRelationId, relid, GetUserId()) ||
				object_ownercheck(NamespaceRelationId, get_rel_namespace(relid), GetUserId()));
	}
	if (type == OBJECT_INDEX || type == OBJECT_TRIGGER || type == OBJECT_RULE ||
		type == OBJECT_POLICY)
		return false;

	/* As RemoveObjects() does. */
	*object = get_object_address(type, name, &relation, AccessExclusiveLock, true);
	if (!OidIsValid(object->objectId))
		return false;
	namespace = get_object_namespace(object);
	if (!OidIsValid(namespace) || !object_ownercheck(NamespaceRelationId, namespace, GetUserId()))
		check_object_ownership(GetUserId(), type, *object, name, relation);
	return true;
}

static List *
add_address(List *objects, const ObjectAddress *object)
{
	return lappend(objects, memcpy(palloc(sizeof(ObjectAddress)), object, sizeof(ObjectAddress)));
}

static List *
add_owned(List *objects, Oid role)
{
	Relation catalog = table_open(SharedDependRelationId, AccessShareLock);
	ScanKeyData key;
	SysScanDesc scan;
	HeapTuple tuple;

	ScanKeyInit(&key, Anum_pg_shdepend_refobjid, BTEqualStrategyNumber, F_OIDEQ,
				ObjectIdGetDatum(role));
	scan = systable_beginscan(catalog, InvalidOid, false, NULL, 1, &key);
	while (HeapTupleIsValid(tuple = systable_getnext(scan)))
	{
		Form_pg_shdepend row = (Form_pg_shdepend) GETSTRUCT(tuple);

		if (row->dbid == MyDatabaseId && row->deptype == SHARED_DEPENDENCY_OWNER)
			objects = add_address(objects, &(ObjectAddress){row->classid, row->objid});
	}
	systable_endscan(scan);
	table_close(catalog, AccessShareLock);
	return objects;
}

/* What the command names to be dropped in that way. */
static List *
named_objects(Node *statement, DropBehavior behavior)
{
	DropStmt *drop = (DropStmt *) statement;
	List *objects = NIL;
	ObjectAddress object;
	ListCell *cell;

	if (IsA(statement, DropStmt) && drop->behavior == behavior)
	{
		foreach (cell, drop->objects)
			if (find_droppable(drop->removeType, lfirst(cell), &object))
				objects = add_address(objects, &object);
	}
	else if (IsA(statement, DropOwnedStmt) && ((DropOwnedStmt *) statement)->behavior == behavior)
	{
		foreach_oid (role, roleSpecsToIds(((DropOwnedStmt *) statement)->roles))
			if (has_privs_of_role(GetUserId(), role))
				objects = add_owned(objects, role);
	}
	else if (IsA(statement, AlterTableStmt))
		foreach_ptr (AlterTableCmd, command, ((AlterTableStmt *) statement)->cmds)
		{
			Oid relid;

			if ((command->subtype != AT_DropColumn && command->subtype != AT_DropConstraint) ||
				command->behavior != behavior)
				continue;
			relid = definition_owned_relation(((AlterTableStmt *) statement)->relation);
			if (command->subtype == AT_DropColumn)
				object =
					(ObjectAddress){RelationRelationId, relid, get_attnum(relid, command->name)};
			else if (OidIsValid(relid))
				object = (ObjectAddress){ConstraintRelationId,
										 get_relation_constraint_oid(relid, command->name, true)};
			if (OidIsValid(relid) &&
				(command->subtype == AT_DropColumn ? object.objectSubId > 0
												   : OidIsValid(object.objectId)))
				objects = add_address(objects, &object);
		}
	return objects;
}

static void
reach_object(const ObjectAddress *object, void *arg)
{
	Reach *reach = arg;
	bool found;
	ObjectAddress *entry = hash_search(reach->seen, object, HASH_ENTER, &found);
	Oid view;

	if (found)
		return;
	reach->objects = lappend(reach->objects, entry);

	/* A view goes with its rule. */
	if (object->classId == RewriteRelationId &&
		get_rel_relkind(view = dependents_relation_of(RewriteRelationId, object->objectId)) !=
			RELKIND_RELATION)
		reach_object(&(ObjectAddress){RelationRelationId, view}, reach);
}

/* The relations that would go or lose a function that is a part, and those that would lose a
 * column. */
static List *
reached_relations(List *named, List **losing_columns)
{
	HASHCTL control = {.keysize = sizeof(ObjectAddress),
					   .entrysize = sizeof(ObjectAddress),
					   .hcxt = CurrentMemoryContext};
	Reach reach = {
		hash_create("matview_ch cascade", 64, &control, HASH_ELEM | HASH_BLOBS | HASH_CONTEXT)};
	List *relids = NIL;

	foreach_ptr (ObjectAddress, object, named)
		reach_object(object, &reach);
	*losing_columns = NIL;
	for (int i = 0; i < list_length(reach.objects); i++)
	{
		ObjectAddress *object = list_nth(reach.objects, i);
		List **list = object->objectSubId == 0 ? &relids : losing_columns;
		Definition *def;

		CHECK_FOR_INTERRUPTS();
		if (object->classId == RelationRelationId)
			*list = lappend_oid(*list, object->objectId);
		else if ((def = definition_peek_object(object)) != NULL)
			relids = lappend_oid(relids, def->relid);
		dependents_visit(object, reach_object, &reach);
	}
	return relids;
}

static bool
is_named(List *named, const Definition *def)
{
	foreach_ptr (ObjectAddress, object, named)
		if ((object->classId == RelationRelationId && object->objectId == def->relid) ||
			(object->classId == NamespaceRelationId && object->objectId == def->namespace) ||
			(object->classId == ExtensionRelationId &&
			 object->objectId == get_extension_oid(EXTENSION_NAME, false)) ||
			(object->classId == NamespaceRelationId &&
			 object->objectId == get_namespace_oid(EXTENSION_SCHEMA, false)))
			return true;
	return false;
}

/* Of our views that those relations are, or are parts of, the ones that are not to go anyway. */
static List *
views_among(List *relids, List *named)
{
	List *views = NIL;

	foreach_oid (relid, relids)
	{
		Definition *def = definition_peek(relid);

		if (def != NULL && definition_format_is_known(def) &&
			get_rel_relkind(def->relid) == RELKIND_VIEW && !is_named(named, def))
			views = list_append_unique_oid(views, def->relid);
	}
	return views;
}

/* A view that rolls it up cannot go on without it, but keeps its rows as well. */
static void
detach(const Definition *def)
{
	check_stack_depth();
	foreach_ptr (Definition, view, definition_list_by_source(def->relid))
		detach(view);
	if (!OidIsValid(definition_part(def, PART_QUERY)))
		return;

	progress_interrupt(def->relid, INTERRUPTED_TO_YIELD);
	shard_step_aside(def);
	readers_alter(def, &(ViewRequest){.query = "", .is_cascade = true});
	ereport(NOTICE,
			errmsg("%s view \"%s\" is detached, and keeps its rows",
				   definition_kind_name(def->kind), def->name),
			errhint("Give it a query with matview_ch.alter_view(), or drop it."));
}

/* Those that read it go first, or core would name their parts. */
static void
drop_by_name(Oid relid, List *doomed)
{
	Definition *def = definition_find(relid);

	check_stack_depth();
	foreach_ptr (Definition, view, def ? definition_list_readers(relid) : NIL)
		if (list_member_oid(doomed, view->relid))
			drop_by_name(view->relid, doomed);
	if (def == NULL)
		return;
	drop_announce(def);
	drop_definition(def, definition_tables(def), DROP_CASCADE);
}

void
cascade_prepare(Node *statement)
{
	List *named = named_objects(statement, DROP_CASCADE);
	List *losing_columns;
	List *relids = named ? reached_relations(named, &losing_columns) : NIL;
	List *views = views_among(relids, named);
	List *doomed = NIL;
	Definition *def;

	if (named == NIL)
		return;
	foreach_oid (relid, losing_columns)
		if ((def = definition_of_part(relid)) != NULL && !is_named(named, def) &&
			!list_member_oid(relids, relid) && history_is_only_copy(def) &&
			relid == definition_part(def, PART_ROWS) &&
			((ObjectAddress *) linitial(named))->objectId != relid)
			cascade_refuse(def);
	if (views == NIL)
		return;

	/* As core is about to.  To hold a view meanwhile would deadlock a user of the table. */
	foreach_ptr (ObjectAddress, object, named)
		if (object->classId == RelationRelationId &&
			get_rel_relkind(object->objectId) != RELKIND_VIEW)
			LockRelationOid(object->objectId, AccessExclusiveLock);

	foreach_oid (view, views)
		if ((def = definition_find(view)) != NULL && history_is_only_copy(def))
			detach(def);

	/*
	 * What is still reached now is the final step of a detached view, as by a table that it
	 * joins.
	 */
	foreach_oid (view, views_among(reached_relations(named, &losing_columns), named))
		if ((def = definition_find(view)) != NULL && def->kind == KIND_LIVE &&
			history_is_only_copy(def))
			live_give_up_reading(def);

	foreach_oid (view, views_among(reached_relations(named, &losing_columns), named))
		if ((def = definition_find(view)) != NULL && history_is_only_copy(def))
			cascade_refuse(def);
		else
			doomed = lappend_oid(doomed, view);
	foreach_oid (relid, doomed)
		drop_by_name(relid, doomed);
}

static void
refuse_column_of_engine(const ObjectAddress *column)
{
	Definition *def = column->objectSubId > 0 ? definition_find(column->objectId) : NULL;

	if (def != NULL && (definition_part_reads(def, PART_ENGINE, def->relid, column->objectSubId) ||
						definition_part_reads(def, PART_TTL, def->relid, column->objectSubId)))
		ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg("cannot drop %s because the table's engine uses it",
					   getObjectDescription(column, false)),
				errhint("First give the table settings without it, by matview_ch.set_engine()."));
}

void
cascade_refuse_restricted(Node *statement)
{
	List *named = named_objects(statement, DROP_RESTRICT);
	List *losing_columns;
	List *lines = NIL;
	List *views = named ? views_among(reached_relations(named, &losing_columns), named) : NIL;
	char *what =
		views && list_length(named) == 1 ? getObjectDescription(linitial(named), true) : NULL;

	foreach_oid (view, views)
		lines = lappend(
			lines,
			psprintf("%s view %s depends on %s", definition_kind_name(definition_peek(view)->kind),
					 DatumGetCString(DirectFunctionCall1(regclassout, ObjectIdGetDatum(view))),
					 what ? what : "them"));
	if (lines != NIL)
		ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				what ? errmsg("cannot drop %s because other objects depend on it", what)
					 : errmsg("cannot drop desired object(s) because other objects depend on them"),
				errdetail_internal("%s", sql_join(lines, "\n")),
				errhint("Use DROP ... CASCADE to drop the dependent objects too."));
	foreach_ptr (ObjectAddress, object, named)
		refuse_column_of_engine(object);
}
