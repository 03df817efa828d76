/*
 * attach.c
 *    Putting our triggers on a source's tables, and taking them off.
 *
 * They are ordinary triggers, so that pg_dump carries them, and one set serves
 * every view.  Only the table that a statement names fires its statement
 * triggers, so each member of the tree has them.
 */
#include "postgres.h"

#include "access/relation.h"
#include "access/xact.h"
#include "catalog/catalog.h"
#include "catalog/dependency.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "storage/lmgr.h"
#include "utils/acl.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"

#include "base/citus.h"
#include "base/foreach.h"
#include "base/patience.h"
#include "base/sql.h"
#include "capture/capture.h"
#include "capture/trigger.h"
#include "definition/tree.h"
#include "inbox/gap.h"

static bool is_mending = false;

static void
refuse(Relation rel, const char *detail, const char *hint)
{
	ereport(ERROR, errcode(ERRCODE_WRONG_OBJECT_TYPE),
			errmsg("cannot follow changes to \"%s\"", RelationGetRelationName(rel)),
			errdetail("%s", detail), errhint("%s", hint));
}

static void
check_member(Relation rel, bool is_root)
{
	char relkind = rel->rd_rel->relkind;
	List *parents = tree_parents(RelationGetRelid(rel));
	Definition *whole = definition_of_part(RelationGetRelid(rel));

	if ((relkind != RELKIND_RELATION && relkind != RELKIND_PARTITIONED_TABLE) ||
		IsSystemRelation(rel) || rel->rd_rel->relpersistence == RELPERSISTENCE_TEMP)
		refuse(rel, "Only ordinary and partitioned tables fire triggers on every change.",
			   "A refreshable view can read any relation.");
	if (whole != NULL &&
		(whole->kind == KIND_LIVE || RelationGetRelid(rel) == definition_part(whole, PART_INBOX)))
		refuse(rel, "It is an internal table, which is written without firing triggers.",
			   "Read the view or table that it serves.");
	if (!is_root && tree_stands_alone(RelationGetRelid(rel)))
		refuse(rel, "It is a shard of a live view.",
			   "Use a live view of its table, or a refreshable view.");
	citus_refuse(RelationGetRelid(rel), "followed by this kind of view");
	if (is_root && parents != NIL)
		refuse(rel,
			   "It is a partition or inheritance child, so rows can reach it through its parent.",
			   "Put the view on the parent, with a WHERE clause.");
	if (list_length(parents) > 1)
		refuse(rel, "It has more than one parent, so it can be changed through either.",
			   "Use a refreshable view.");
}

static TriggerTransition *
transition(char *name, bool is_new)
{
	TriggerTransition *table = makeNode(TriggerTransition);

	table->name = name;
	table->isNew = is_new;
	table->isTable = true;
	return table;
}

static void
create_trigger(Relation rel, const CaptureTrigger *trigger)
{
	CreateTrigStmt *statement = makeNode(CreateTrigStmt);
	bool has_rows = !TRIGGER_FOR_ROW(trigger->type) && TRIGGER_FOR_AFTER(trigger->type);

	statement->trigname = pstrdup(trigger->name);
	statement->funcname = list_make2(makeString(EXTENSION_SCHEMA), makeString("capture"));
	statement->row = TRIGGER_FOR_ROW(trigger->type);
	statement->timing = trigger->type & TRIGGER_TYPE_TIMING_MASK;
	statement->events = trigger->type & TRIGGER_TYPE_EVENT_MASK;
	if (has_rows && (TRIGGER_FOR_DELETE(trigger->type) || TRIGGER_FOR_UPDATE(trigger->type)))
		statement->transitionRels = list_make1(transition("old_rows", false));
	if (has_rows && (TRIGGER_FOR_INSERT(trigger->type) || TRIGGER_FOR_UPDATE(trigger->type)))
		statement->transitionRels =
			lappend(statement->transitionRels, transition("new_rows", true));

	CreateTriggerFiringOn(statement, NULL, RelationGetRelid(rel), InvalidOid, InvalidOid,
						  InvalidOid, InvalidOid, InvalidOid, NULL, false, false, trigger->fires);
	CommandCounterIncrement();
}

static bool
belongs_on(const CaptureTrigger *trigger, Relation rel)
{
	TupleConstr *constraints = RelationGetDescr(rel)->constr;

	if (trigger->role == TRIGGER_ALONE)
		return tree_stands_alone(RelationGetRelid(rel));
	if (trigger->role == TRIGGER_GENERATES)
		return rel->rd_rel->relispartition && rel->rd_rel->relkind == RELKIND_RELATION &&
			   constraints != NULL && constraints->has_generated_stored;
	return trigger->role != TRIGGER_RETIRED;
}

static void
drop_trigger(Oid trigger)
{
	ObjectAddress address;

	ObjectAddressSet(address, TriggerRelationId, trigger);
	if (OidIsValid(trigger))
		performDeletion(&address, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
}

static const Trigger *
trigger_named(Relation rel, const char *name)
{
	for (int i = 0; rel->trigdesc != NULL && i < rel->trigdesc->numtriggers; i++)
		if (strcmp(rel->trigdesc->triggers[i].tgname, name) == 0)
			return &rel->trigdesc->triggers[i];
	return NULL;
}

static void
mend_trigger(Relation rel, const CaptureTrigger *ours, Mending mending)
{
	const Trigger *trigger = trigger_named(rel, ours->name);
	bool is_wanted = ours->role != TRIGGER_CARRIES || mending == MEND_MISSING;

	if (trigger != NULL &&
		(!belongs_on(ours, rel) ||
		 (is_wanted &&
		  (trigger->tgtype != ours->type || trigger->tgqual != NULL || trigger->tgnattr > 0 ||
		   trigger->tgfoid != sql_own_function("capture", 0, NULL)))))
	{
		drop_trigger(trigger->tgoid);
		CommandCounterIncrement();
		trigger = NULL;
	}

	/* ENABLE TRIGGER leaves one firing on the origin alone. */
	if (trigger == NULL && is_wanted && belongs_on(ours, rel))
		create_trigger(rel, ours);
	else if (trigger != NULL && (is_wanted || mending == MEND_DISABLED ||
								 trigger->tgenabled == TRIGGER_FIRES_ON_ORIGIN))
		triggers_set_firing(trigger->tgoid, ours->fires);
}

/* Privileges on a parent cover its children, so each table's triggers are made as its owner. */
void
capture_mend_table(Oid relid, Mending mending)
{
	Relation rel = relation_open(relid, ShareRowExclusiveLock);
	OwnerContext context;

	owner_enter(&context, rel->rd_rel->relowner, NIL);
	is_mending = true;
	PG_TRY();
	{
		for (int i = 0; i < NUM_CAPTURE_TRIGGERS; i++)
			mend_trigger(rel, &capture_triggers[i], mending);
	}
	PG_FINALLY();
	{
		is_mending = false;
	}
	PG_END_TRY();
	owner_leave(&context);
	relation_close(rel, NoLock);
}

bool
capture_is_mending(void)
{
	return is_mending;
}

void
capture_mend(Oid top, Mending mending)
{
	LockRelationOid(top, ShareRowExclusiveLock);
	foreach_oid (member, find_all_inheritors(top, ShareRowExclusiveLock, NULL))
		capture_mend_table(member, mending);
	CacheInvalidateRelcacheByRelid(tree_root(top));
	CommandCounterIncrement();
}

static void
check_tree(Oid top, LOCKMODE mode, bool is_root)
{
	foreach_oid (member, find_all_inheritors(top, mode, NULL))
	{
		Relation rel = relation_open(member, AccessShareLock);

		check_member(rel, is_root && member == top);
		relation_close(rel, NoLock);
	}
}

static void
add_triggers(Oid top, bool is_root)
{
	check_tree(top, ShareRowExclusiveLock, is_root);

	/* The views that it has already may have missed what those triggers would have passed on. */
	if (is_root && triggers_inspect(top, NULL).missing && !tree_is_empty(top))
		gap_record_for_source(top, GAP_TRIGGERS);
	capture_mend(top, MEND_MISSING);
}

void
capture_check_privilege(Oid source)
{
	if (pg_class_aclcheck(source, GetUserId(), ACL_TRIGGER) != ACLCHECK_OK)
		ereport(ERROR, errcode(ERRCODE_INSUFFICIENT_PRIVILEGE),
				errmsg("permission denied for table %s", get_rel_name(source)),
				errdetail("Following a table's changes takes the TRIGGER privilege on it."),
				errhint("Have it granted, or use a refreshable view."));
}

void
capture_check(Oid source)
{
	check_tree(source, AccessShareLock, true);
	capture_check_privilege(source);
}

void
capture_attach(Oid source)
{
	capture_check(source);
	capture_block_writers(source);
	tree_refuse_pending_triggers(source);
	add_triggers(source, true);
}

void
capture_set_apart(Oid partition)
{
	Relation rel = relation_open(partition, ShareRowExclusiveLock);

	if (!tree_stands_alone(partition))
	{
		if (definition_list_by_source(tree_root(partition)) != NIL)
			refuse(rel, "Views that are not sharded follow the table that it is a partition of.",
				   "Drop those first.");
		create_trigger(rel,
					   triggers_find(ALONE_TRIGGER, TRIGGER_TYPE_ROW | TRIGGER_TYPE_INSERT |
														TRIGGER_TYPE_UPDATE | TRIGGER_TYPE_DELETE));
	}
	relation_close(rel, NoLock);
}

void
capture_adopt(Oid child)
{
	add_triggers(child, false);
}

static List *
lock_tree(Oid top, LOCKMODE mode)
{
	patience_lock(patience_want(NIL, top, mode));
	return get_rel_name(top) != NULL ? find_all_inheritors(top, mode, NULL) : NIL;
}

void
capture_block_writers(Oid source)
{
	(void) lock_tree(source, ShareRowExclusiveLock);
}

/* All at once: to hold one while waiting for another would deadlock with a writer of both. */
void
capture_block_tables(const Definition *def)
{
	List *wanted = NIL;

	foreach_oid (table, definition_tables(def))
		wanted = patience_want(wanted, table, ShareRowExclusiveLock);
	patience_lock(wanted);
}

/* Upgrading later would deadlock with a transaction that has read and is about to write. */
void
capture_lock_for_release(List *tables, const Definition *leaving)
{
	List *wanted = NIL;

	foreach_oid (table, tables)
	{
		bool last = true;

		foreach_ptr (Definition, def, definition_list_by_source(table))
			last &= def->relid == leaving->relid;
		wanted = patience_want(wanted, table, last ? AccessExclusiveLock : ShareRowExclusiveLock);
	}
	patience_lock(wanted);
}

void
capture_release(Oid top)
{
	/* The lock keeps out a view that is being created. */
	capture_block_writers(top);
	if (definition_list_by_source(tree_root(top)) != NIL)
		return;

	/* Parents come first, and take their partitions' row triggers along. */
	foreach_oid (member, lock_tree(top, AccessExclusiveLock))
		for (int i = 0; i < NUM_CAPTURE_TRIGGERS; i++)
			drop_trigger(get_trigger_oid(member, capture_triggers[i].name, true));
	CommandCounterIncrement();
}

void
capture_repair(Oid source)
{
	if (OidIsValid(source) && triggers_inspect(source, NULL).missing)
		capture_attach(source);
}

void
capture_repair_tables(const Definition *def)
{
	foreach_oid (table, definition_tables(def))
		capture_repair(table);
}
