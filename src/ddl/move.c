/*
 * move.c
 *    Taking a relation's parts along when it gets a new name, schema or owner.
 */
#include "postgres.h"

#include "access/relation.h"
#include "catalog/pg_class.h"
#include "commands/alter.h"
#include "miscadmin.h"
#include "tcop/tcopprot.h"
#include "utils/acl.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/regproc.h"
#include "utils/rel.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "capture/capture.h"
#include "ddl/ddl.h"
#include "refreshable/timetable.h"
#include "view/row_security.h"
#include "view/view.h"

/*
 * As a command, so that privileges are checked and a table's own parts follow in turn.  A
 * function's fires no event trigger, which would take it for a change to what queries mean.
 */
static void
alter_part(const PartObject *object, const char *action, const char *name)
{
	Oid objectid = object->address.objectId;
	Node *command;

	if (object->address.classId == RelationRelationId)
	{
		sql_run("ALTER TABLE %s %s %s", sql_relation_name(objectid), action,
				quote_identifier(name));
		return;
	}
	command = linitial_node(RawStmt, pg_parse_query(psprintf("ALTER ROUTINE %s %s %s",
															 format_procedure_qualified(objectid),
															 action, quote_identifier(name))))
				  ->stmt;
	if (IsA(command, RenameStmt))
		(void) ExecRenameStmt((RenameStmt *) command);
	else if (IsA(command, AlterObjectSchemaStmt))
		(void) ExecAlterObjectSchemaStmt((AlterObjectSchemaStmt *) command, NULL);
	else
		(void) ExecAlterOwnerStmt(castNode(AlterOwnerStmt, command));
	CommandCounterIncrement();
}

/* A live view reads the internal tables of the one that it rolls up, so they share an owner. */
static void
give_chain_away(const Definition *def, Oid new_owner)
{
	Definition *upstream = definition_upstream(def);
	List *neighbours = definition_list_by_source(def->relid);

	foreach_ptr (Definition, other, upstream ? lappend(neighbours, upstream) : neighbours)
	{
		if (other->kind != def->kind || definition_is_sliced(other) || other->owner != def->owner)
			continue;
		ereport(NOTICE, errmsg("live view \"%s\" gets the new owner too", other->name));
		sql_run("ALTER VIEW %s OWNER TO %s", definition_name_sql(other),
				quote_identifier(GetUserNameFromId(new_owner, false)));
	}
}

/* Otherwise the next write to the source would fail. */
static void
check_new_owner(const Definition *def, Oid table)
{
	ViewRequest unchanged = {0};

	if (pg_attribute_aclcheck_all(table, def->owner, ACL_SELECT, ACLMASK_ANY) != ACLCHECK_OK &&
		pg_class_aclcheck(table, def->owner, ACL_SELECT) != ACLCHECK_OK)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("cannot give view \"%s\" to role \"%s\", which may not read table \"%s\"",
					   def->name, GetUserNameFromId(def->owner, false), get_rel_name(table)),
				errhint("Grant it SELECT on the table first."));
	row_security_check_relation(def, table, &unchanged);
}

void
move_parts(Definition *def)
{
	Relation rel = relation_open(def->relid, NoLock);
	Definition moved = *def;

	moved.name = pstrdup(RelationGetRelationName(rel));
	moved.namespace = RelationGetNamespace(rel);
	moved.owner = rel->rd_rel->relowner;
	relation_close(rel, NoLock);

	/* Writers look parts up by name, and must not catch them half-moved. */
	capture_block_tables(def);

	foreach_ptr (PartObject, object, part_list(def->namespace, def->name, def->owner))
	{
		if (strcmp(moved.name, def->name) != 0)
			alter_part(object, "RENAME TO",
					   part_numbered_name(moved.name, object->part, object->number));
		if (moved.namespace != def->namespace)
			alter_part(object, "SET SCHEMA", get_namespace_name(moved.namespace));
		if (moved.owner != def->owner)
			alter_part(object, "OWNER TO", GetUserNameFromId(moved.owner, false));
	}

	if (strcmp(moved.name, def->name) != 0)
	{
		OwnerContext context;

		definition_enter(&context, &moved);
		definition_update(&moved);
		owner_leave(&context);
	}
	timetable_follow_move(def, &moved);
	if (moved.owner == def->owner)
		return;
	if (def->kind != KIND_STATE_TABLE && definition_upstream(def) == NULL)
	{
		foreach_oid (table, definition_tables(def))
			check_new_owner(&moved, table);
	}
	if (definition_is_live(def))
		give_chain_away(def, moved.owner);
}
