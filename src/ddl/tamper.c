/*
 * tamper.c
 *    Refusing commands that would damage a view's parts.
 *
 * Tools that compare a schema with their models send such commands unasked.  A dump
 * sends some too, to take a view apart or to put it together, and is let through.
 */
#include "postgres.h"

#include "access/htup.h"
#include "access/htup_details.h"
#include "access/relation.h"
#include "catalog/index.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "catalog/pg_index.h"
#include "catalog/pg_proc.h"
#include "nodes/parsenodes.h"
#include "nodes/pg_list.h"
#include "parser/parse_func.h"
#include "utils/lsyscache.h"
#include "utils/syscache.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "capture/guard.h"
#include "ddl/tamper.h"
#include "definition/definition.h"
#include "definition/part.h"
#include "definition/restore.h"

/* The view whose internal table this is, unless we are at work on it ourselves. */
static Definition *
whole_of(Oid relid)
{
	Definition *whole = definition_of_part(relid);

	if (whole == NULL || definition_is_entered(whole) ||
		(whole->kind != KIND_LIVE && relid == definition_part(whole, PART_ROWS)))
		return NULL;
	return whole;
}

static void
refuse(const Definition *whole, const char *action, const char *name)
{
	ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			errmsg("cannot %s \"%s\", which is part of \"%s\"", action, name, whole->name),
			errdetail("Totals could be lost."),
			errhint("Leave out the objects whose names start with _mv_."));
}

static void
check_parent(RangeVar *name)
{
	Definition *whole = whole_of(RangeVarGetRelid(name, NoLock, true));

	if (whole != NULL)
		refuse(whole, "inherit from", name->relname);
}

/* Without it, a reader's own function could be shown the rows before the filter is. */
void
tamper_refuse_options(Oid relid)
{
	Definition *def = get_rel_relkind(relid) == RELKIND_VIEW ? definition_find(relid) : NULL;
	Relation view;

	if (def == NULL || !OidIsValid(definition_part(def, PART_ROW_FILTER)) ||
		definition_is_entered(def))
		return;
	view = relation_open(relid, NoLock);
	if (!RelationIsSecurityView(view))
		ereport(
			ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			errmsg("view \"%s\" must stay a security barrier while it has a row_filter", def->name),
			errhint("Remove the filter with matview_ch.alter_view()."));
	relation_close(view, NoLock);
}

/* A rewrite would miss the rows that are being written, and a crash empties an unlogged table. */
static void
check_alter(AlterTableStmt *statement)
{
	Definition *whole = whole_of(RangeVarGetRelid(statement->relation, NoLock, true));

	foreach_node (AlterTableCmd, cmd, statement->cmds)
		if (cmd->subtype == AT_AddInherit)
			check_parent((RangeVar *) cmd->def);
	foreach_node (AlterTableCmd, cmd, whole ? statement->cmds : NIL)
		switch (cmd->subtype)
		{
			case AT_AddColumn:
			case AT_AddConstraint:
			case AT_AddInherit:
			case AT_AlterColumnType:
			case AT_DropColumn:
			case AT_ForceRowSecurity:
			case AT_SetAccessMethod:
			case AT_SetNotNull:
			case AT_SetUnLogged:
				refuse(whole, "change the columns or storage of", statement->relation->relname);
				break;
			default:
				break;
		}
}

static void
check_new_index(IndexStmt *statement)
{
	Oid table = RangeVarGetRelid(statement->relation, NoLock, true);
	Definition *whole = whole_of(table);

	if (whole != NULL && (table != definition_part(whole, PART_ROWS) || statement->unique))
		refuse(whole, "create such an index on", statement->relation->relname);
}

static bool
is_unique(Oid index)
{
	HeapTuple tuple = SearchSysCacheCopy1(INDEXRELID, ObjectIdGetDatum(index));

	return tuple != NULL && ((Form_pg_index) GETSTRUCT(tuple))->indisunique;
}

static void
check_function(ObjectType type, Node *name, const char *action)
{
	ObjectAddress function = {ProcedureRelationId};
	Definition *whole;

	if ((type != OBJECT_FUNCTION && type != OBJECT_ROUTINE) ||
		!part_is_name(strVal(llast(castNode(ObjectWithArgs, name)->objname))))
		return;
	function.objectId = LookupFuncWithArgs(type, castNode(ObjectWithArgs, name), true);
	if ((whole = definition_peek_object(&function)) != NULL && !definition_is_entered(whole))
		refuse(whole, action, get_func_name(function.objectId));
}

/* Afterwards, a definition that had been replaced would no longer say whose it was. */
static void
check_new_function(CreateFunctionStmt *statement)
{
	ObjectWithArgs *name = makeNode(ObjectWithArgs);

	name->objname = statement->funcname;
	if (statement->replace && statement->parameters == NIL)
		check_function(OBJECT_ROUTINE, (Node *) name, "replace");
}

static void
check_drop(ObjectType type, List *name)
{
	Definition *whole;
	Oid relid;

	check_function(type, (Node *) name, "drop");
	if (type == OBJECT_INDEX)
	{
		relid = RangeVarGetRelid(makeRangeVarFromNameList(name), NoLock, true);
		if (get_rel_relkind(relid) == RELKIND_INDEX &&
			(whole = whole_of(IndexGetRelation(relid, true))) != NULL && is_unique(relid))
			refuse(whole, "drop index", get_rel_name(relid));
	}
	else if (type == OBJECT_TRIGGER && (strcmp(strVal(llast(name)), SEAL_TRIGGER) == 0 ||
										strcmp(strVal(llast(name)), GUARD_TRIGGER) == 0))
	{
		relid = RangeVarGetRelid(
			makeRangeVarFromNameList(list_truncate(list_copy(name), list_length(name) - 1)), NoLock,
			true);
		if ((whole = whole_of(relid)) != NULL || (strcmp(strVal(llast(name)), SEAL_TRIGGER) == 0 &&
												  (whole = definition_find(relid)) != NULL))
			refuse(whole, "drop trigger", strVal(llast(name)));
	}
}

static void
check_rename(RenameStmt *statement)
{
	Definition *whole;

	check_function(statement->renameType, statement->object, "rename");
	if (statement->renameType == OBJECT_TRIGGER &&
		strncmp(statement->subname, EXTENSION_NAME "_", strlen(EXTENSION_NAME "_")) == 0)
		ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg("cannot rename trigger \"%s\"", statement->subname),
				errdetail("matview_ch knows its triggers by their names."));
	if (statement->renameType == OBJECT_COLUMN &&
		(whole = whole_of(RangeVarGetRelid(statement->relation, NoLock, true))) != NULL)
		refuse(whole, "rename a column of", statement->relation->relname);
}

static void
check_new_trigger(CreateTrigStmt *statement)
{
	Oid relid = RangeVarGetRelid(statement->relation, NoLock, true);
	Definition *def = get_rel_relkind(relid) == RELKIND_VIEW ? definition_find(relid) : NULL;

	if (def == NULL && (def = whole_of(relid)) != NULL &&
		(def->kind != KIND_LIVE ||
		 strncmp(statement->trigname, EXTENSION_NAME "_", strlen(EXTENSION_NAME "_")) == 0))
		return;
	if (def != NULL && !definition_is_entered(def))
		ereport(
			ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("a trigger on %s view \"%s\" would never fire", definition_kind_name(def->kind),
				   def->name),
			definition_is_live(def)
				? errhint("To hear of its changes, give it the option notify.")
				: errhint("Put the trigger on its target, %s.", sql_relation_name(def->target)));
}

void
tamper_refuse(Node *statement)
{
	if (IsA(statement, AlterTableStmt))
		check_alter((AlterTableStmt *) statement);
	else if (IsA(statement, CreateStmt) || IsA(statement, CreateForeignTableStmt))
		foreach_ptr (RangeVar, parent, ((CreateStmt *) statement)->inhRelations)
			check_parent(parent);
	else if (IsA(statement, RenameStmt))
		check_rename((RenameStmt *) statement);
	else if (IsA(statement, AlterObjectSchemaStmt))
		check_function(((AlterObjectSchemaStmt *) statement)->objectType,
					   ((AlterObjectSchemaStmt *) statement)->object, "move");
	else if (restore_in_session())
		return;
	else if (IsA(statement, AlterOwnerStmt))
		check_function(((AlterOwnerStmt *) statement)->objectType,
					   ((AlterOwnerStmt *) statement)->object, "give away");
	else if (IsA(statement, CreateFunctionStmt))
		check_new_function((CreateFunctionStmt *) statement);
	else if (IsA(statement, CreateTrigStmt))
		check_new_trigger((CreateTrigStmt *) statement);
	else if (IsA(statement, IndexStmt))
		check_new_index((IndexStmt *) statement);
	else if (IsA(statement, DropStmt))
		foreach_ptr (List, object, ((DropStmt *) statement)->objects)
			check_drop(((DropStmt *) statement)->removeType, object);
}

void
tamper_refuse_query(const ObjectAddress *holder)
{
	Definition *def = definition_peek_object(holder);
	PartLabel label;

	if (def == NULL || definition_is_entered(def) || restore_in_session() ||
		!part_read_label(holder, &label))
		return;
	if (holder->objectId == def->relid && get_rel_relkind(def->relid) == RELKIND_VIEW)
		ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
				errmsg("cannot replace %s view \"%s\" with a plain view, or give it a rule",
					   definition_kind_name(def->kind), def->name),
				errhint("Change its query with matview_ch.alter_view()."));
	if (holder->classId == ProcedureRelationId)
		refuse(def, "replace", NameStr(label.name));
	if ((def = whole_of(holder->objectId)) != NULL)
		refuse(def, "replace or add a rule of", NameStr(label.name));
}
