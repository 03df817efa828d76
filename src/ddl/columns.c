/*
 * columns.c
 *    Following changes to the columns and partitions of state tables and targets.
 *
 * PART_FINAL and the views that write to a state table spell out its columns.
 * They step aside before a command that changes those, and are written anew
 * after it.   What the user named (a key, a ttl, a view's column) stays protected
 * by core's dependencies, but may change type: see retype.c.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "storage/lmgr.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "base/wakeup.h"
#include "command/set_engine.h"
#include "ddl/ddl.h"
#include "definition/constraints.h"
#include "definition/expression.h"
#include "definition/identity.h"
#include "definition/tree.h"
#include "incremental/incremental.h"
#include "view/reshape.h"
#include "view/row_security.h"

/* Holds the text of merge_with from the start of a command to its end. */
#define RULES_ASIDE "rules_aside"

typedef struct Alteration
{
	bool changes_columns;
	bool drops_columns;
	bool adds_check;
	List *retyped; /* names */
	bool keeps_values;
	RangeVar *attached;
} Alteration;

static Alteration
describe(AlterTableStmt *statement)
{
	Alteration alteration = {0};

	foreach_node (AlterTableCmd, command, statement->cmds)
	{
		switch (command->subtype)
		{
			case AT_AlterColumnType:
				alteration.retyped = lappend(alteration.retyped, makeString(command->name));
				alteration.changes_columns = true;
				break;
			case AT_DropColumn:
				alteration.drops_columns = true;
				alteration.changes_columns = true;
				break;
			case AT_AddColumn:
			case AT_ColumnDefault: /* which says whether it is serial */
			case AT_AddIdentity:
			case AT_DropIdentity:
			case AT_DropExpression:
				alteration.changes_columns = true;
				break;
			case AT_AddConstraint:
				alteration.adds_check |= IsA(command->def, Constraint) &&
										 ((Constraint *) command->def)->contype == CONSTR_CHECK;
				break;
			case AT_AttachPartition:
				alteration.attached = castNode(PartitionCmd, command->def)->name;
				break;
			default:
				alteration.changes_columns |= compat_sets_expression(command);
				break;
		}
	}
	return alteration;
}

/* NULL also while set_engine is at work on the table. */
static Definition *
state_table(Oid relid)
{
	Definition *def = OidIsValid(relid) ? definition_find(relid) : NULL;

	return def != NULL && def->kind == KIND_STATE_TABLE &&
				   OidIsValid(definition_part(def, PART_ENGINE))
			   ? def
			   : NULL;
}

static void
set_rules_aside(Definition *def)
{
	Engine *engine = engine_load(def);

	if (engine->rules == NIL)
		return;
	definition_set_option(def, RULES_ASIDE, engine_request(def, engine)->merge_with);
	engine->rules = NIL;
	engine_store(def, engine);
	definition_store(def);
}

static Engine *
restore_rules(Definition *def)
{
	Engine *engine = engine_load(def);
	EngineRequest *request;

	if (definition_option(def, RULES_ASIDE) == NULL)
		return engine;
	request = engine_request(def, engine);
	request->merge_with = definition_option(def, RULES_ASIDE);
	engine = engine_parse(def->relid, request);
	definition_set_option(def, RULES_ASIDE, NULL);
	engine_store(def, engine);
	definition_store(def);
	return engine;
}

static void
before_alter(AlterTableStmt *statement)
{
	Alteration alteration = describe(statement);
	Oid relid =
		alteration.changes_columns ? definition_owned_relation(statement->relation) : InvalidOid;
	OwnerContext context;
	Definition *def;

	if (state_table(relid) == NULL)
		return;
	incremental_lock_views(relid);
	LockRelationOid(relid, AccessExclusiveLock);
	if ((def = state_table(relid)) == NULL)
		return;

	incremental_release_target(relid, alteration.retyped);
	definition_enter(&context, def);
	definition_drop_part(def, PART_FINAL);
	if (alteration.retyped != NIL)
		set_rules_aside(def);
	owner_leave(&context);
}

static bool
reads_retyped(const Definition *def, Part part, const Alteration *alteration)
{
	ListCell *cell;

	foreach (cell, alteration->retyped)
		if (definition_part_reads(def, part, def->relid,
								  get_attnum(def->relid, strVal(lfirst(cell)))))
			return true;
	return false;
}

/* PART_ENGINE has been parsed anew.  If keys have new values, any of them may need a merge. */
static Engine *
follow_types(Definition *def, Engine *engine, const Alteration *alteration)
{
	Oid inbox = definition_part(def, PART_INBOX);

	if (reads_retyped(def, PART_ENGINE, alteration))
		(void) engine_parse(def->relid, engine_request(def, engine));
	if (reads_retyped(def, PART_TTL, alteration))
		engine_store_ttl(def, engine, expression_load(def, PART_TTL));
	if (!reads_retyped(def, PART_BLOCK, alteration))
		return engine_load(def);

	definition_store_query(def, PART_BLOCK, engine_block_sql(engine));
	if (!alteration->keeps_values)
		sql_run_at(GetLatestSnapshot(), "DELETE FROM %s", sql_relation_name(inbox));
	reshape_table(inbox, definition_stored_query(def, PART_BLOCK)->targetList,
				  alteration->keeps_values ? NULL : "NULL");
	if (!alteration->keeps_values)
		engine_queue_unmerged(def, engine);
	definition_announce(def);
	return engine_load(def);
}

static void
rewrite_readers(Definition *def, const Alteration *alteration)
{
	OwnerContext context;
	Engine *engine;

	definition_enter(&context, def);
	engine = follow_types(def, restore_rules(def), alteration);
	engine_create_final(def, engine);
	if (alteration->retyped != NIL)
	{
		engine_retry_failed(def);
		wakeup_merge_at_commit(def->relid);
	}

	/* A row may be left with nothing but zeros. */
	if (engine->drops_zero_rows && (alteration->drops_columns || alteration->retyped != NIL))
		engine_queue_unmerged(def, engine);
	owner_leave(&context);
	incremental_follow_target(def->relid);
}

static void
after_new_partition(RangeVar *name)
{
	Oid relid = RangeVarGetRelid(name, NoLock, true);
	Definition *def = OidIsValid(relid) ? state_table(tree_root(relid)) : NULL;

	if (def == NULL)
		return;
	if (OidIsValid(def->source) || OidIsValid(definition_part(def, PART_TTL)))
		identity_provide(relid);

	/* Its partition key may read a column that was summed until now; or a CHECK of its own may. */
	if (get_rel_relkind(relid) == RELKIND_PARTITIONED_TABLE ||
		list_difference(constraints_checked_columns(relid),
						constraints_checked_columns(def->relid)) != NIL)
		rewrite_readers(def, &(Alteration){0});
}

static void
after_alter(AlterTableStmt *statement, bool keeps_values)
{
	Alteration alteration = describe(statement);
	Oid relid = RangeVarGetRelid(statement->relation, NoLock, true);
	Definition *def = state_table(relid);

	alteration.keeps_values = keeps_values;
	if (alteration.attached != NULL)
		after_new_partition(alteration.attached);
	if (def == NULL && alteration.adds_check && OidIsValid(relid))
	{
		def = state_table(tree_root(relid));
		alteration = (Alteration){.adds_check = true};
	}
	if (def != NULL && (alteration.changes_columns || alteration.adds_check))
		rewrite_readers(def, &alteration);
}

static RenameStmt *
column_rename(Node *statement)
{
	return IsA(statement, RenameStmt) && ((RenameStmt *) statement)->renameType == OBJECT_COLUMN
			   ? (RenameStmt *) statement
			   : NULL;
}

void
engine_before_ddl(Node *statement)
{
	RenameStmt *rename = column_rename(statement);

	if (IsA(statement, AlterTableStmt))
		before_alter((AlterTableStmt *) statement);
	else if (rename != NULL && OidIsValid(definition_owned_relation(rename->relation)))
		incremental_rename_column(definition_owned_relation(rename->relation), rename->subname,
								  rename->newname);
}

void
engine_after_ddl(Node *statement, bool keeps_values)
{
	if (IsA(statement, AlterTableStmt))
		after_alter((AlterTableStmt *) statement, keeps_values);
	else if (IsA(statement, CreateStmt) && ((CreateStmt *) statement)->partbound != NULL)
		after_new_partition(((CreateStmt *) statement)->relation);
}
