/*
 * follow.c
 *    Following DDL on sharded tables and on their views.
 *
 * A read checks that each partition has its totals, so a command that is missed
 * here causes an error, and no wrong answer.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/objectaccess.h"
#include "catalog/partition.h"
#include "catalog/pg_extension.h"
#include "catalog/pg_foreign_data_wrapper.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "commands/extension.h"
#include "foreign/foreign.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"

#include "base/citus.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "definition/dependents.h"
#include "definition/restore.h"
#include "definition/tree.h"
#include "shard/engine.h"
#include "shard/hold.h"
#include "shard/link.h"
#include "shard/request.h"

static object_access_hook_type next_object_access_hook;

/* What the last CREATE VIEW made, until a command alters a relation. */
static Oid newest_view = InvalidOid;

typedef struct Code
{
	Oid view;
	char *before;
} Code;

/* For the command that is changing a function or an enum, in TopTransactionContext. */
static List *codes = NIL;

static void
collect_view(const ObjectAddress *dependent, void *views)
{
	Definition *def =
		dependent->classId == RelationRelationId ? definition_peek(dependent->objectId) : NULL;

	if (def != NULL && definition_format_is_known(def) && def->kind == KIND_SHARDED)
		*(List **) views = lappend(*(List **) views, def);
}

static List *
all_views(void)
{
	ObjectAddress server = {ForeignServerRelationId, get_foreign_server_oid(SHARDS_SERVER, true)};
	List *views = NIL;

	if (OidIsValid(server.objectId))
		dependents_visit(&server, collect_view, &views);
	return views;
}

static Definition *
sharded_view(Oid relid)
{
	Definition *def = get_rel_relkind(relid) == RELKIND_VIEW ? definition_peek(relid) : NULL;

	return def != NULL && def->relid == relid && definition_format_is_known(def) &&
				   def->kind == KIND_SHARDED
			   ? def
			   : NULL;
}

static Oid
root_of(Oid relid)
{
	List *ancestors = get_rel_relispartition(relid) ? get_partition_ancestors(relid) : NIL;

	return ancestors ? llast_oid(ancestors) : relid;
}

/* The first view of each chain on that table's tree, or on any table if it is invalid. */
static List *
views_on(Oid relid)
{
	List *views = all_views();
	ListCell *cell;

	foreach (cell, views)
	{
		Definition *def = lfirst(cell);
		Oid source = sharded_source(def);

		if (OidIsValid(def->source) || !OidIsValid(source) ||
			(OidIsValid(relid) && source != root_of(relid)) || citus_table(source) != NULL)
			views = foreach_delete_current(views, cell);
	}
	return views;
}

static void
place(List *views, const Placing *placing)
{
	foreach_ptr (Definition, view, views)
	{
		OwnerContext context;

		definition_enter(&context, view);
		sharded_place(view, placing);
		owner_leave(&context);
	}
}

static void
follow_table(Oid relid, bool is_subject, bool adds)
{
	List *views = OidIsValid(relid) ? views_on(relid) : NIL;

	if (views != NIL)
		place(views,
			  &(Placing){.subjects = is_subject ? find_all_inheritors(relid, NoLock, NULL) : NIL,
						 .adds = adds});
}

/* Beforehand, since the view of a partition that is here depends on it. */
static void
release(Oid partition)
{
	foreach_ptr (Definition, def, get_rel_relispartition(partition) ? views_on(partition) : NIL)
	{
		OwnerContext context;

		LockRelationOid(root_of(partition), ShareUpdateExclusiveLock);
		definition_enter(&context, def);
		partitions_release(def, root_of(partition),
						   find_all_inheritors(partition, AccessShareLock, NULL));
		owner_leave(&context);
	}
}

static void
refuse_internal(const char *action, const char *name)
{
	ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			errmsg("cannot %s \"%s\", which is part of a sharded view", action, name),
			errdetail("Totals could be lost."));
}

/* It drops the old table with CASCADE, and makes again only what it takes for plain views. */
static void
refuse_conversion(Oid relid)
{
	List *views = list_concat(definition_list_readers(relid), definition_list_by_target(relid));

	if (views != NIL || definition_find(relid) != NULL)
		ereport(
			ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			errmsg("Citus cannot replace table \"%s\" while a view or engine of matview_ch uses it",
				   get_rel_name(relid)),
			errhint(
				"Detach its views with alter_view(query => ''), and give them their queries again afterwards."));
}

static void
before_drop_relation(RangeVar *name)
{
	Oid relid = RangeVarGetRelid(name, NoLock, true);
	Definition *whole;

	if (!OidIsValid(relid) ||
		!(object_ownercheck(RelationRelationId, relid, GetUserId()) ||
		  object_ownercheck(NamespaceRelationId, get_rel_namespace(relid), GetUserId())))
		return;
	if (sharded_view(relid) != NULL)
		sharded_lock(sharded_view(relid), AccessExclusiveLock);
	if (citus_is_converting(relid))
		refuse_conversion(relid);
	whole = definition_of_part(tree_root(relid));
	if (whole != NULL && whole->kind == KIND_SHARDED && tree_root(relid) != relid)
		refuse_internal("drop", name->relname);
	placements_clear_template(relid);
	if (citus_table(relid) != NULL)
	{
		MemoryContext old = MemoryContextSwitchTo(TopTransactionContext);

		placements_doomed = lappend_oid(placements_doomed, relid);
		MemoryContextSwitchTo(old);
	}

	/* As core is about to, and a reader is not to find the partition without its totals. */
	if (get_rel_relispartition(relid) && views_on(relid) != NIL)
		LockRelationOid(get_partition_parent(relid, true), AccessExclusiveLock);
	release(relid);
}

/* The cascade takes a server's links, and so would take the history that they lead to. */
static void
before_drop_server(Oid server)
{
	ListCell *view;

	foreach_ptr (Definition, view, views_on(InvalidOid))
		foreach_oid (member, find_all_inheritors(sharded_source(view), AccessShareLock, NULL))
			if (get_rel_relkind(member) == RELKIND_FOREIGN_TABLE &&
				GetForeignServerIdByRelId(member) == server)
				release(member);
	foreach (view, all_views())
		if (partitions_have_left(lfirst(view), server))
			ereport(
				ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg("cannot drop server \"%s\", which has history of view \"%s\"",
					   GetForeignServer(server)->servername, ((Definition *) lfirst(view))->name),
				errhint(
					"Drop the view, or detach the partitions and call rebuild_view() with scope => 'true'."));
}

/*
 * By the end of such a command, a view's links are gone, and its shards could not be told.
 * If both are invalid, all go.
 */
static void
before_drop_views(Oid namespace, Oid owner)
{
	foreach_ptr (Definition, def, all_views())
		if ((!OidIsValid(namespace) && !OidIsValid(owner)) || def->namespace == namespace ||
			def->owner == owner)
			sharded_kind.drop(def);
}

/* The servers of a wrapper, of an extension's, or of an owner go with it. */
static void
before_drop_servers(Oid wrapper, Oid extension, Oid owner)
{
	List *servers = NIL;
	ListCell *cell;

	foreach_ptr (Definition, view, all_views())
		foreach_ptr (Link, link, link_list(view))
			servers = list_append_unique_oid(servers, link->server);
	foreach (cell, servers)
	{
		ForeignServer *server = GetForeignServer(lfirst_oid(cell));

		if (server->fdwid == wrapper || server->owner == owner ||
			(OidIsValid(extension) &&
			 getExtensionOfObject(ForeignDataWrapperRelationId, server->fdwid) == extension))
			before_drop_server(server->serverid);
	}
}

static void
before_drop(DropStmt *drop)
{
	ListCell *cell;

	foreach (cell, drop->objects)
	{
		Oid object;

		switch (drop->removeType)
		{
			case OBJECT_FOREIGN_TABLE:
			case OBJECT_TABLE:
			case OBJECT_VIEW:
				before_drop_relation(makeRangeVarFromNameList(lfirst(cell)));
				break;
			case OBJECT_TRIGGER:
				if (strcmp(strVal(llast((List *) lfirst(cell))), ALONE_TRIGGER) == 0)
					refuse_internal("drop trigger", ALONE_TRIGGER);
				break;
			case OBJECT_SCHEMA:
				object = get_namespace_oid(strVal(lfirst(cell)), true);
				if (drop->behavior == DROP_CASCADE && OidIsValid(object) &&
					object_ownercheck(NamespaceRelationId, object, GetUserId()))
					before_drop_views(
						strcmp(strVal(lfirst(cell)), EXTENSION_SCHEMA) == 0 ? InvalidOid : object,
						InvalidOid);
				break;
			case OBJECT_EXTENSION:
				object = get_extension_oid(strVal(lfirst(cell)), true);
				if (drop->behavior != DROP_CASCADE || !OidIsValid(object) ||
					!object_ownercheck(ExtensionRelationId, object, GetUserId()))
					break;
				if (strcmp(strVal(lfirst(cell)), EXTENSION_NAME) == 0)
					before_drop_views(InvalidOid, InvalidOid);
				else
					before_drop_servers(InvalidOid, object, InvalidOid);
				break;
			case OBJECT_FDW:
				if (drop->behavior == DROP_CASCADE && superuser())
					before_drop_servers(get_foreign_data_wrapper_oid(strVal(lfirst(cell)), true),
										InvalidOid, InvalidOid);
				break;
			case OBJECT_FOREIGN_SERVER:
				object = get_foreign_server_oid(strVal(lfirst(cell)), true);
				if (drop->behavior == DROP_CASCADE && OidIsValid(object) &&
					has_privs_of_role(GetUserId(), GetForeignServer(object)->owner))
					before_drop_server(object);
				break;
			default:
				return;
		}
	}
}

/*
 * A template's views are made anew afterwards.  But a superuser who has only just made one, for a
 * new node, is not to drop the views that it claims.  `heir` is invalid if the schema changes.
 */
static void
before_move(Oid relid, Oid heir)
{
	Definition *def = sharded_view(relid);

	if (relid != newest_view)
		placements_clear_template(relid);
	newest_view = InvalidOid;
	if (def != NULL && OidIsValid(heir) && heir != def->owner &&
		is_member_of_role(GetUserId(), heir))
	{
		sharded_lock(def, ShareRowExclusiveLock);
		partitions_give(def, heir);
	}
}

/* The views of a chain get their new owner one by one, and their shards wait for the last. */
static void
after_move(Definition *def)
{
	Definition *upstream;
	Oid totals = definition_part(def, PART_TOTALS);

	foreach_oid (member, list_delete_first(find_all_inheritors(totals, AccessExclusiveLock, NULL)))
		sql_run("ALTER TABLE %s OWNER TO %s", sql_relation_name(member),
				quote_identifier(GetUserNameFromId(def->owner, false)));
	foreach_oid (member, list_delete_first(find_all_inheritors(totals, NoLock, NULL)))
		if (get_rel_namespace(member) != def->namespace)
			sql_run("ALTER TABLE %s SET SCHEMA %s", sql_relation_name(member),
					quote_identifier(get_namespace_name(def->namespace)));
	while ((upstream = definition_upstream(def)) != NULL && upstream->owner == def->owner)
		def = upstream;
	if (upstream == NULL)
		place(list_make1(def), &(Placing){0});
}

static bool
changes_code(Node *statement)
{
	if (InSecurityRestrictedOperation() || creating_extension)
		return false;
	if (IsA(statement, RenameStmt))
		return ((RenameStmt *) statement)->renameType == OBJECT_FUNCTION ||
			   ((RenameStmt *) statement)->renameType == OBJECT_ROUTINE;
	return IsA(statement, CreateFunctionStmt) || IsA(statement, AlterFunctionStmt) ||
		   IsA(statement, AlterEnumStmt) || IsA(statement, DefineStmt);
}

/* Is it a view that a coordinator reads through postgres_fdw? */
static bool
is_read_remotely(const Definition *def)
{
	return link_is_name(def->name) && !tree_stands_alone(definition_root_source(def));
}

/* A shard may have labels that its coordinator lacks, so a new one is no concern of its views. */
static void
before_code_change(Node *statement)
{
	bool adds_label =
		IsA(statement, AlterEnumStmt) && ((AlterEnumStmt *) statement)->oldVal == NULL;

	codes = NIL;
	foreach_ptr (Definition, def, definition_list())
		if (def->kind == KIND_SHARDED ? citus_table(sharded_source(def)) == NULL
									  : !adds_label && is_read_remotely(def))
		{
			char *before = request_code(def);
			MemoryContext old = MemoryContextSwitchTo(TopTransactionContext);
			Code *code = palloc(sizeof(Code));

			*code = (Code){def->relid, pstrdup(before)};
			codes = lappend(codes, code);
			MemoryContextSwitchTo(old);
		}
}

Oid
shard_table_to_be(Node *statement)
{
	CreateForeignTableStmt *create = (CreateForeignTableStmt *) statement;
	AlterTableStmt *alter = (AlterTableStmt *) statement;
	Oid parent = InvalidOid;

	if (IsA(statement, CreateForeignTableStmt) && create->base.partbound != NULL &&
		partitions_can_be_on(get_foreign_server_oid(create->servername, false)))
		parent = definition_owned_relation(linitial(create->base.inhRelations));
	else if (IsA(statement, AlterTableStmt) && alter->cmds != NIL &&
			 linitial_node(AlterTableCmd, alter->cmds)->subtype == AT_AttachPartition)
	{
		Oid partition = definition_owned_relation(
			((PartitionCmd *) linitial_node(AlterTableCmd, alter->cmds)->def)->name);

		if (OidIsValid(partition) && partitions_are_shards(partition))
			parent = definition_owned_relation(alter->relation);
	}
	return OidIsValid(parent) ? root_of(parent) : InvalidOid;
}

void
shard_command_start(Node *statement)
{
	if (restore_in_session())
		return;
	if (IsA(statement, DropStmt))
		before_drop((DropStmt *) statement);
	else if (changes_code(statement))
		before_code_change(statement);
	else if (IsA(statement, CreateTrigStmt) &&
			 strcmp(((CreateTrigStmt *) statement)->trigname, ALONE_TRIGGER) == 0)
		refuse_internal("create trigger", ALONE_TRIGGER);
	else if (IsA(statement, RenameStmt) && ((RenameStmt *) statement)->renameType == OBJECT_TABLE)
	{
		Oid relid = definition_owned_relation(((RenameStmt *) statement)->relation);

		if (citus_is_taking_over(relid, ((RenameStmt *) statement)->newname))
			refuse_conversion(relid);
	}
	else if (IsA(statement, AlterObjectSchemaStmt) &&
			 ((AlterObjectSchemaStmt *) statement)->relation != NULL)
		before_move(definition_owned_relation(((AlterObjectSchemaStmt *) statement)->relation),
					InvalidOid);

	foreach_ptr (RoleSpec, role,
				 IsA(statement, DropOwnedStmt) ? ((DropOwnedStmt *) statement)->roles : NIL)
		if (has_privs_of_role(GetUserId(), get_rolespec_oid(role, false)))
		{
			before_drop_views(InvalidOid, get_rolespec_oid(role, false));
			if (((DropOwnedStmt *) statement)->behavior == DROP_CASCADE)
				before_drop_servers(InvalidOid, InvalidOid, get_rolespec_oid(role, false));
		}

	foreach_ptr (AlterTableCmd, command,
				 IsA(statement, AlterTableStmt) ? ((AlterTableStmt *) statement)->cmds : NIL)
	{
		Oid relid = definition_owned_relation(((AlterTableStmt *) statement)->relation);
		Oid partition;

		if (command->subtype == AT_ChangeOwner)
			before_move(relid, get_rolespec_oid(command->newowner, false));
		if (command->subtype != AT_DetachPartition || !OidIsValid(relid) || views_on(relid) == NIL)
			continue;
		LockRelationOid(relid, ((PartitionCmd *) command->def)->concurrent
								   ? ShareUpdateExclusiveLock
								   : AccessExclusiveLock);
		partition = RangeVarGetRelid(((PartitionCmd *) command->def)->name, NoLock, true);
		if (get_rel_relispartition(partition) && get_partition_parent(partition, true) == relid)
			release(partition);
	}
}

/*
 * A partition that is here is cut off together with its coordinator's view, which goes on
 * reading.
 */
void
shard_step_aside(const Definition *def)
{
	OwnerContext context;

	if (!is_read_remotely(def))
		return;
	definition_enter(&context, def);
	sql_run("ALTER VIEW %s RENAME TO %s_x", definition_name_sql(def), def->name);
	owner_leave(&context);
}

/*
 * On a shard.  A coordinator names a table and its columns, and another may now get the name, or a
 * column another type.  So the views that follow this one step aside, until serve_shard() finds
 * them by their source.
 */
static void
set_aside(Oid source, AttrNumber column)
{
	check_stack_depth();
	foreach_ptr (Definition, def, definition_list_by_source(source))
	{
		if (!link_is_name(def->name) || (column != InvalidAttrNumber &&
										 !definition_part_reads(def, PART_QUERY, source, column)))
			continue;
		shard_step_aside(def);
		set_aside(def->relid, InvalidAttrNumber);
	}
}

/* Shards change first, and are not read until their coordinator has found that it agrees again. */
static void
after_code_change(void)
{
	List *before = codes;

	codes = NIL;
	foreach_ptr (Code, code, before)
	{
		Definition *def = definition_find(code->view);

		if (def == NULL || strcmp(code->before, request_code(def)) == 0)
			continue;
		if (def->kind != KIND_SHARDED)
		{
			shard_step_aside(def);
			set_aside(def->relid, InvalidAttrNumber);
			continue;
		}
		while (definition_upstream(def) != NULL)
			def = definition_upstream(def);
		place(list_make1(def), &(Placing){.is_whole = true});
	}
}

static void
follow_name(Oid relid, AttrNumber column)
{
	if (!OidIsValid(relid) || get_rel_relkind(relid) == RELKIND_VIEW)
		return;
	if (views_on(relid) != NIL)
		follow_table(relid, false, false);
	else
		set_aside(relid, column);
}

static void
after_alter(AlterTableStmt *statement)
{
	Oid relid = RangeVarGetRelid(statement->relation, NoLock, true);

	foreach_ptr (AlterTableCmd, command, OidIsValid(relid) ? statement->cmds : NIL)
	{
		if (command->subtype == AT_AttachPartition)
			follow_table(RangeVarGetRelid(((PartitionCmd *) command->def)->name, NoLock, true),
						 true, true);
		else if (command->subtype == AT_GenericOptions ||
				 command->subtype == AT_AlterColumnGenericOptions)
			follow_table(relid, true, false);
		else if (command->subtype == AT_AlterColumnType)
			set_aside(relid, get_attnum(relid, command->name));
		else if (command->subtype == AT_ChangeOwner && sharded_view(relid) != NULL)
			after_move(sharded_view(relid));
		else if (command->subtype == AT_ChangeOwner && get_rel_relkind(relid) == RELKIND_VIEW)
			placements_fill_template(relid, true);
		else if (command->subtype == AT_SetRelOptions)
		{
			newest_view = InvalidOid;
			placements_fill_template(relid, false);
		}
		else if (command->subtype == AT_ChangeOwner)
			placements_follow_table(relid);
	}
}

static void
after_rename(RenameStmt *statement)
{
	RangeVar *name = copyObject(statement->relation);
	Oid relid;

	if (statement->renameType == OBJECT_SCHEMA || statement->renameType == OBJECT_FOREIGN_SERVER)
		place(views_on(InvalidOid), &(Placing){0});
	if (name == NULL || (statement->subname != NULL && statement->renameType != OBJECT_COLUMN))
		return;
	if (statement->subname == NULL)
		name->relname = statement->newname;
	relid = RangeVarGetRelid(name, NoLock, true);
	follow_name(relid,
				statement->subname ? get_attnum(relid, statement->newname) : InvalidAttrNumber);
}

static void
after_new_schema(AlterObjectSchemaStmt *statement)
{
	Oid relid = get_relname_relid(statement->relation->relname,
								  get_namespace_oid(statement->newschema, true));

	if (sharded_view(relid) != NULL)
		after_move(sharded_view(relid));
	follow_name(relid, InvalidAttrNumber);
	placements_fill_template(relid, true);
}

static void
after_new_server(Oid server)
{
	ListCell *cell;

	foreach (cell, views_on(InvalidOid))
		place(list_make1(lfirst(cell)), &(Placing){.doubted = server});
}

void
shard_command_end(Node *statement)
{
	GrantStmt *grant = (GrantStmt *) statement;
	Oid relid;

	if (restore_in_session() || !OidIsValid(get_foreign_server_oid(SHARDS_SERVER, true)))
		return;
	if (changes_code(statement))
		after_code_change();
	switch (nodeTag(statement))
	{
		case T_CreateStmt:
		case T_CreateForeignTableStmt:
			relid = RangeVarGetRelid(((CreateStmt *) statement)->relation, NoLock, true);
			follow_table(((CreateStmt *) statement)->partbound ? relid : InvalidOid, true, true);
			placements_follow_table(relid);
			break;
		case T_ViewStmt:
			newest_view = RangeVarGetRelid(((ViewStmt *) statement)->view, NoLock, true);
			break;
		case T_AlterTableStmt:
			after_alter((AlterTableStmt *) statement);
			break;
		case T_RenameStmt:
			after_rename((RenameStmt *) statement);
			break;
		case T_AlterObjectSchemaStmt:
			if (((AlterObjectSchemaStmt *) statement)->relation != NULL)
				after_new_schema((AlterObjectSchemaStmt *) statement);
			break;
		case T_AlterForeignServerStmt:
			after_new_server(
				get_foreign_server_oid(((AlterForeignServerStmt *) statement)->servername, false));
			break;
		case T_GrantStmt:
			foreach_ptr (RangeVar, name,
						 grant->objtype == OBJECT_TABLE && grant->targtype == ACL_TARGET_OBJECT
							 ? grant->objects
							 : NIL)
			{
				relid = RangeVarGetRelid(name, NoLock, true);
				follow_table(get_rel_relispartition(relid) ? relid : InvalidOid, false, false);
				placements_follow_table(relid);
			}
			break;
		case T_DropOwnedStmt:
		case T_DropStmt:
			if (IsA(statement, DropOwnedStmt) ||
				((DropStmt *) statement)->removeType == OBJECT_SCHEMA)
				place(views_on(InvalidOid), &(Placing){0});
			break;
		default:
			break;
	}
}

/* Citus takes a table over by a function, which fires no event trigger, but gives it a trigger. */
static void
watch_objects(ObjectAccessType access, Oid classid, Oid objectid, int subid, void *arg)
{
	Form_pg_trigger trigger;
	List *views;

	if (next_object_access_hook)
		next_object_access_hook(access, classid, objectid, subid, arg);
	if (access == OAT_TRUNCATE)
		hold_follow_truncate(objectid);
	if (access != OAT_POST_CREATE || classid != TriggerRelationId ||
		(trigger = dependents_trigger_row(objectid)) == NULL ||
		strcmp(get_func_name(trigger->tgfoid), "citus_truncate_trigger") != 0 ||
		!OidIsValid(sql_own_function("seal", 0, NULL)))
		return;
	views = list_concat(definition_list_by_source(tree_root(trigger->tgrelid)),
						definition_list_writers(trigger->tgrelid));
	foreach_ptr (Definition, def, definition_list_readers(trigger->tgrelid))
		if (def->kind == KIND_INCREMENTAL)
			views = lappend(views, def);
	if (views != NIL)
		ereport(
			ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			errmsg(
				"Citus cannot manage table \"%s\" while \"%s\" of matview_ch follows or writes it",
				get_rel_name(trigger->tgrelid), ((Definition *) linitial(views))->name),
			errdetail("Rows would be lost."),
			errhint("Drop that first.  A live view can be created again afterwards."));
}

static void
forget_with_transaction(XactEvent event, void *arg)
{
	placements_doomed = codes = NIL;
}

static void
forget_with_subtransaction(SubXactEvent event, SubTransactionId subxact, SubTransactionId parent,
						   void *arg)
{
	if (event == SUBXACT_EVENT_ABORT_SUB)
		placements_doomed = NIL;
}

void
shard_init(void)
{
	next_object_access_hook = object_access_hook;
	object_access_hook = watch_objects;
	hold_init();
	RegisterXactCallback(forget_with_transaction, NULL);
	RegisterSubXactCallback(forget_with_subtransaction, NULL);
}
