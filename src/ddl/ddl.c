/*
 * ddl.c
 *    Noticing what a DDL command does to views, their parts and their sources.
 *
 * By the end of a command, what it dropped or detached can no longer be looked
 * up.  Its parse tree does not say what it cascaded to, and the commands inside
 * a CREATE SCHEMA fire no event trigger.  So the object access hook takes notes
 * while the command runs, and the event trigger at its end acts on them.  The
 * event trigger at its start has loaded this library, so the hook is in place
 * with or without preloading.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/objectaccess.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_rewrite.h"
#include "catalog/pg_trigger.h"
#include "commands/extension.h"
#include "miscadmin.h"
#include "nodes/makefuncs.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/citus.h"
#include "base/compat.h"
#include "base/foreach.h"
#include "base/patience.h"
#include "base/progress.h"
#include "base/sql.h"
#include "capture/capture.h"
#include "capture/guard.h"
#include "capture/log.h"
#include "command/command.h"
#include "command/migrate.h"
#include "command/readers.h"
#include "command/set_engine.h"
#include "ddl/cascade.h"
#include "ddl/ddl.h"
#include "ddl/hints.h"
#include "ddl/meaning.h"
#include "ddl/retype.h"
#include "ddl/source.h"
#include "ddl/tamper.h"
#include "definition/dependents.h"
#include "definition/history.h"
#include "definition/restore.h"
#include "definition/run_lock.h"
#include "definition/run_state.h"
#include "definition/subscribed.h"
#include "definition/triggers.h"
#include "refreshable/timetable.h"
#include "view/drop.h"
#include "view/privacy.h"
#include "view/reshape.h"
#include "view/view.h"

/* In the order in which they are acted on, so that nothing is done for a doomed view. */
typedef enum NoteKind
{
	NOTE_DROPPED,	 /* `object`, which is def->relid or a part, may be gone */
	NOTE_MOVED,		 /* def->relid gets a new name, schema or owner */
	NOTE_LINK,		 /* a table joins or leaves a source's tree */
	NOTE_QUERY,		 /* `object` is a new rule or function, which may name a source */
	NOTE_SEAL,		 /* the relation `object` has a new seal */
	NOTE_CAPTURE,	 /* a user has made or dropped one of our triggers on the table `object` */
	NOTE_RETYPED,	 /* `retyping` is under way */
	NOTE_MEANING,	 /* `meanings` may change */
	NOTE_SUBSCRIBED, /* def->relid is a state table whose subscription may end */
} NoteKind;

typedef struct Note
{
	NoteKind kind;
	SubTransactionId subxact;

	/*
	 * Set if the note was taken before the command ran.  Other event triggers
	 * may run commands in between, whose ends must leave it alone.
	 */
	Node *statement;

	Definition *def;
	ObjectAddress object;
	List *tables;
	bool is_spared; /* by a cascade */
	SourceLink *link;
	List *meanings;
	Retyping *retyping;
} Note;

/* In TopTransactionContext. */
static List *notes = NIL;

/* Has this transaction dropped the extension? */
static bool drops_everything = false;

static object_access_hook_type next_object_access_hook;

/* Call in TopTransactionContext, where what the note points to must be as well. */
static Note *
take_note(NoteKind kind, Node *statement)
{
	Note *note = palloc0(sizeof(Note));

	note->kind = kind;
	note->subxact = GetCurrentSubTransactionId();
	note->statement = statement;
	notes = lappend(notes, note);
	return note;
}

static void
forget_with_transaction(XactEvent event, void *arg)
{
	notes = NIL;
	drops_everything = false;
}

static void
forget_with_subtransaction(SubXactEvent event, SubTransactionId subxact, SubTransactionId parent,
						   void *arg)
{
	ListCell *cell;

	if (event != SUBXACT_EVENT_ABORT_SUB)
		return;
	foreach (cell, notes)
		if (((Note *) lfirst(cell))->subxact >= subxact)
			notes = foreach_delete_current(notes, cell);
}

static void
note_dropped(Definition *def, ObjectAddress object, Node *statement)
{
	Note *note = take_note(NOTE_DROPPED, statement);

	note->def = def;
	note->object = object;
	if (!definition_format_is_known(def))
		return;
	note->tables = definition_tables(def);
	note->is_spared = statement == NULL && !drops_everything && history_is_only_copy(def);
}

static void
note_link(Oid child, Oid parent)
{
	SourceLink *link = source_link(child, parent);

	if (link != NULL)
		take_note(NOTE_LINK, NULL)->link = link;
}

/* A partitioned table can get thousands of triggers at once. */
static void
note_capture(Oid relid)
{
	if (!capture_is_mending() && (notes == NIL || ((Note *) llast(notes))->kind != NOTE_CAPTURE ||
								  ((Note *) llast(notes))->object.objectId != relid))
		take_note(NOTE_CAPTURE, NULL)->object = (ObjectAddress){RelationRelationId, relid};
}

/* A partition's copy of a row trigger comes and goes with the partition, or with the original. */
static void
note_trigger(Oid trigger, bool is_new)
{
	Form_pg_trigger row = dependents_trigger_row(trigger);

	if (row != NULL && is_new && namestrcmp(&row->tgname, SEAL_TRIGGER) == 0)
		take_note(NOTE_SEAL, NULL)->object = (ObjectAddress){RelationRelationId, row->tgrelid};
	else if (row != NULL && !OidIsValid(row->tgparentid) &&
			 triggers_have_name(NameStr(row->tgname)))
		note_capture(row->tgrelid);
}

/* A relation's seal goes before it, and a definition cannot be read without that. */
static void
note_drop(Oid classid, Oid objectid)
{
	ObjectAddress object = {classid, objectid};
	Definition *def;
	Definition *whole;

	if (classid == RewriteRelationId || classid == TriggerRelationId)
		object = (ObjectAddress){RelationRelationId, dependents_relation_of(classid, objectid)};
	def = definition_peek_object(&object);
	whole = def && definition_format_is_known(def) ? definition_of_part(def->relid) : NULL;

	/* A view's own table may have an engine, and so be both a part and a state table. */
	if (whole != NULL && def->relid == object.objectId)
		note_dropped(whole, object, NULL);
	if (def != NULL)
		note_dropped(def, object, NULL);
	if (classid == RelationRelationId)
		note_link(objectid, InvalidOid);
	else if (classid == TriggerRelationId)
		note_trigger(objectid, false);
}

static bool
is_of_interest(ObjectAccessType access, Oid classid, int subid, void *arg)
{
	bool is_code = classid == RewriteRelationId || classid == TriggerRelationId ||
				   classid == ProcedureRelationId;

	if (access == OAT_DROP)
		return (is_code || classid == RelationRelationId) && subid == 0 &&
			   !(((ObjectAccessDrop *) arg)->dropflags & PERFORM_DELETION_INTERNAL);
	if (access == OAT_POST_CREATE)
		return is_code && !definition_is_being_stored() && !reshape_is_storing();
	return access == OAT_POST_ALTER && classid == InheritsRelationId;
}

static void
watch_objects(ObjectAccessType access, Oid classid, Oid objectid, int subid, void *arg)
{
	MemoryContext old;

	if (next_object_access_hook)
		next_object_access_hook(access, classid, objectid, subid, arg);
	if (!is_of_interest(access, classid, subid, arg) || citus_is_running_ours() ||
		!OidIsValid(sql_own_function("seal", 0, NULL)))
		return;

	old = MemoryContextSwitchTo(TopTransactionContext);
	if (access == OAT_DROP)
		note_drop(classid, objectid);
	else if (classid == RewriteRelationId || classid == ProcedureRelationId)
		take_note(NOTE_QUERY, NULL)->object = (ObjectAddress){classid, objectid};
	else if (classid == TriggerRelationId)
		note_trigger(objectid, true);
	else
		note_link(objectid, ((ObjectAccessPostAlter *) arg)->auxiliary_id);
	MemoryContextSwitchTo(old);
}

void
ddl_init(void)
{
	next_object_access_hook = object_access_hook;
	object_access_hook = watch_objects;
	RegisterXactCallback(forget_with_transaction, NULL);
	RegisterSubXactCallback(forget_with_subtransaction, NULL);
}

static bool
is_relation_type(ObjectType type)
{
	return type == OBJECT_TABLE || type == OBJECT_VIEW || type == OBJECT_MATVIEW ||
		   type == OBJECT_FOREIGN_TABLE;
}

/*
 * The definition of the relation that a command is about to drop or move,
 * locked.  NULL if there is none, or if core is going to refuse the user.
 */
static Definition *
lock_subject(RangeVar *name, bool drops)
{
	Oid relid = RangeVarGetRelid(name, NoLock, true);
	Definition *def = definition_peek(relid);
	Definition *whole;

	/* All that can be done with a view of an unknown format is to drop it. */
	if (def != NULL && def->relid == relid && !definition_format_is_known(def) && drops)
		return object_ownercheck(RelationRelationId, relid, GetUserId()) ? def : NULL;
	whole = definition_of_part(relid);
	def = definition_find(relid);
	if (whole != NULL)
		ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg("cannot %s \"%s\", which is part of \"%s\"",
					   drops ? "drop" : "rename, move or give away", name->relname, whole->name),
				errhint("Do it to %s, and its parts will follow.", definition_name_sql(whole)));
	if (def == NULL || !(object_ownercheck(RelationRelationId, relid, GetUserId()) ||
						 object_ownercheck(NamespaceRelationId, def->namespace, GetUserId())))
		return NULL;

	/* Readers would queue behind us for as long as we waited for a worker's job. */
	progress_interrupt(relid, INTERRUPTED_TO_YIELD);
	if (drops)
		patience_lock(patience_want(NIL, relid, AccessExclusiveLock));
	else
		view_lock(def);
	return definition_find(RangeVarGetRelid(name, AccessExclusiveLock, true));
}

/* The relation that a statement renames, moves or gives away, if any. */
static RangeVar *
moved_relation(Node *statement)
{
	/* Core lets ALTER INDEX rename a relation of any kind. */
	if (IsA(statement, RenameStmt) && (is_relation_type(((RenameStmt *) statement)->renameType) ||
									   ((RenameStmt *) statement)->renameType == OBJECT_INDEX))
		return ((RenameStmt *) statement)->relation;
	if (IsA(statement, AlterObjectSchemaStmt) &&
		is_relation_type(((AlterObjectSchemaStmt *) statement)->objectType))
		return ((AlterObjectSchemaStmt *) statement)->relation;
	if (IsA(statement, AlterTableStmt))
		foreach_node (AlterTableCmd, cmd, ((AlterTableStmt *) statement)->cmds)
			if (cmd->subtype == AT_ChangeOwner)
				return ((AlterTableStmt *) statement)->relation;
	return NULL;
}

static bool
drops_extension(DropStmt *drop)
{
	return (drop->removeType == OBJECT_EXTENSION || drop->removeType == OBJECT_SCHEMA) &&
		   drop->behavior == DROP_CASCADE &&
		   list_member(drop->objects, makeString(EXTENSION_NAME)) &&
		   object_ownercheck(ExtensionRelationId, get_extension_oid(EXTENSION_NAME, false),
							 GetUserId());
}

/*
 * A dump that cleans up first drops the parts that it knows.  The view may have got others
 * since.
 */
static void
drop_leftover_parts(Oid relid)
{
	foreach_ptr (ObjectAddress, object, dependents_by_query(relid, 0))
	{
		PartLabel label;

		if (object->objectId != relid && part_read_label(object, &label) &&
			part_is_name(NameStr(label.name)) && has_privs_of_role(GetUserId(), label.owner) &&
			definition_peek_object(object) == NULL)
			performDeletion(object, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
	}
}

static void
before_drop(DropStmt *drop)
{
	MemoryContext old;
	List *defs = NIL;

	/* Afterwards there will be no event trigger, and plain tables do not depend on us. */
	if (drops_extension(drop))
	{
		drops_everything = true;
		foreach_ptr (Definition, def, definition_list())
		{
			drop_definition(def, definition_tables(def), DROP_CASCADE);
			engine_outlive_extension(def);
		}
	}

	if (!is_relation_type(drop->removeType))
		return;
	if (restore_in_session())
		drop_leftover_parts(
			definition_owned_relation(makeRangeVarFromNameList(linitial(drop->objects))));
	old = MemoryContextSwitchTo(TopTransactionContext);
	foreach_ptr (List, object, drop->objects)
	{
		Definition *def = lock_subject(makeRangeVarFromNameList(object), true);

		if (def != NULL)
		{
			defs = lappend(defs, def);
			note_dropped(def, (ObjectAddress){RelationRelationId, def->relid}, (Node *) drop);
		}
	}
	MemoryContextSwitchTo(old);
	foreach_ptr (Definition, def, defs)
		drop_prepare(def, drop->behavior);
}

static void
before_move(Node *statement, RangeVar *moved)
{
	MemoryContext old = MemoryContextSwitchTo(TopTransactionContext);
	Definition *def = lock_subject(moved, false);

	if (def != NULL)
		take_note(NOTE_MOVED, statement)->def = def;
	MemoryContextSwitchTo(old);
}

static void
before_subscription_change(Node *statement)
{
	MemoryContext old = MemoryContextSwitchTo(TopTransactionContext);

	foreach_ptr (Definition, def, definition_list())
		if (def->kind == KIND_STATE_TABLE && definition_is_subscribed(def))
			take_note(NOTE_SUBSCRIBED, statement)->def = def;
	MemoryContextSwitchTo(old);
}

static void
before_meaning_change(Node *statement)
{
	MemoryContext old = MemoryContextSwitchTo(TopTransactionContext);
	List *meanings = meaning_before(statement);

	if (meanings != NIL)
		take_note(NOTE_MEANING, statement)->meanings = meanings;
	MemoryContextSwitchTo(old);
}

/* Views that are to keep the totals of a partition must have read it before it goes. */
static void
before_loss(Node *statement)
{
	if (IsA(statement, DropStmt) && ((DropStmt *) statement)->removeType == OBJECT_TABLE)
	{
		foreach_ptr (List, object, ((DropStmt *) statement)->objects)
			view_finish_fills(definition_owned_relation(makeRangeVarFromNameList(object)));
	}
	else if (IsA(statement, AlterTableStmt) && ((AlterTableStmt *) statement)->cmds != NIL &&
			 linitial_node(AlterTableCmd, ((AlterTableStmt *) statement)->cmds)->subtype ==
				 AT_DetachPartition)
		view_finish_fills(definition_owned_relation(((AlterTableStmt *) statement)->relation));
}

static void
before_columns_change(Node *statement)
{
	MemoryContext old = MemoryContextSwitchTo(TopTransactionContext);
	Retyping *retyping =
		IsA(statement, AlterTableStmt) ? retype_begin((AlterTableStmt *) statement) : NULL;

	if (retyping != NULL)
		take_note(NOTE_RETYPED, statement)->retyping = retyping;
	MemoryContextSwitchTo(old);
	engine_before_ddl(statement);
	if (retyping != NULL)
		retype_hide(retyping);
}

void
ddl_command_start(Node *statement)
{
	RangeVar *moved = moved_relation(statement);

	if (IsA(statement, AlterTableStmt))
		migrate_before_alter((AlterTableStmt *) statement);
	tamper_refuse(statement);
	before_loss(statement);
	cascade_prepare(statement);
	if (IsA(statement, DropStmt))
		before_drop((DropStmt *) statement);
	else if (IsA(statement, AlterTableStmt))
		source_before_alter((AlterTableStmt *) statement);
	else if (IsA(statement, CreateTrigStmt))
		source_before_new_trigger((CreateTrigStmt *) statement);
	else if (IsA(statement, AlterSubscriptionStmt) || IsA(statement, DropSubscriptionStmt))
		before_subscription_change(statement);
	else if (IsA(statement, GrantStmt))
		migrate_before_grant((GrantStmt *) statement);
	before_columns_change(statement);
	cascade_refuse_restricted(statement);
	advice_refuse_doomed(statement);
	before_meaning_change(statement);
	if (moved != NULL)
		before_move(statement, moved);
}

static DropBehavior
behavior_of(Node *statement)
{
	if (IsA(statement, DropStmt))
		return ((DropStmt *) statement)->behavior;
	if (IsA(statement, DropOwnedStmt))
		return ((DropOwnedStmt *) statement)->behavior;
	if (IsA(statement, AlterTableStmt))
		foreach_node (AlterTableCmd, cmd, ((AlterTableStmt *) statement)->cmds)
			if (cmd->behavior == DROP_CASCADE)
				return DROP_CASCADE;
	return DROP_RESTRICT;
}

/* Takes the next note that is due at the end of this command. */
static Note *
next_note(Node *statement)
{
	Note *next = NULL;

	foreach_ptr (Note, note, notes)
		if ((note->statement == NULL || note->statement == statement) &&
			(next == NULL || note->kind < next->kind))
			next = note;
	notes = list_delete_ptr(notes, next);
	return next;
}

/* DETACH CONCURRENTLY ends without a snapshot. */
static void
follow_link(const SourceLink *link)
{
	PushActiveSnapshot(GetTransactionSnapshot());
	source_follow_link(link);
	PopActiveSnapshot();
}

/* A restore completes a definition by creating its seal. */
static void
follow_seal(Oid relid)
{
	Definition *def = definition_peek(relid);

	if (def == NULL)
		return;
	def = definition_require(def->relid, NoLock);
	definition_check_handwritten(definition_part_object(def, PART_DEFINITION));
	run_lock_note_restore(def->owner);
	definition_announce(def);
	if (restore_in_session() && def->kind != KIND_STATE_TABLE)
		restore_note(def, RESTORE_SEALED);
	privacy_follow_relation(def->relid);
	migrate_restored(def);
	if (restore_in_session() && !IsBinaryUpgrade && history_is_replaced(def) &&
		OidIsValid(def->target))
		run_command_add(def, COMMAND_DOUBT);
	if (restore_in_session())
		guard_follow_seal(def);
}

/* Views read a plain view through their own queries, so its new one is theirs too. */
static void
follow_query(ObjectAddress holder)
{
	if (holder.classId == RewriteRelationId)
		holder = (ObjectAddress){RelationRelationId,
								 dependents_relation_of(RewriteRelationId, holder.objectId)};
	definition_check_handwritten(&holder);
	tamper_refuse_query(&holder);
	if (holder.classId == RelationRelationId && get_rel_relkind(holder.objectId) == RELKIND_VIEW &&
		definition_peek(holder.objectId) == NULL)
	{
		if (!restore_in_session())
			readers_renew_sliced(holder.objectId);
		source_follow_access(holder.objectId);
	}
}

static bool
drops_owner(Node *statement, Oid owner)
{
	foreach_ptr (RoleSpec, role,
				 IsA(statement, DropOwnedStmt) ? ((DropOwnedStmt *) statement)->roles : NIL)
		if (get_rolespec_oid(role, false) == owner)
			return true;
	return false;
}

/* Several of a view's objects may have gone.  `dropped` lists the views that are dealt with. */
static void
follow_drop(const Note *note, Node *statement, List **dropped)
{
	const Definition *def = note->def;
	PartLabel label;

	if (part_read_label(&note->object, &label) || list_member_oid(*dropped, def->relid))
		return;
	if (note->is_spared && get_namespace_name(def->namespace) != NULL &&
		!drops_owner(statement, def->owner))
		cascade_refuse(def);
	*dropped = lappend_oid(*dropped, def->relid);
	drop_announce(def);
	drop_definition(def, note->tables, behavior_of(statement));
}

void
ddl_command_end(Node *statement)
{
	List *dropped = NIL;
	Retyping *retyping = NULL;
	Note *note;

	while ((note = next_note(statement)) != NULL)
		switch (note->kind)
		{
			case NOTE_DROPPED:
				follow_drop(note, statement, &dropped);
				break;
			case NOTE_MOVED:
				move_parts(note->def);
				break;
			case NOTE_LINK:
				follow_link(note->link);
				break;
			case NOTE_QUERY:
				follow_query(note->object);
				break;
			case NOTE_SEAL:
				follow_seal(note->object.objectId);
				break;
			case NOTE_CAPTURE:
				source_follow_trigger(note->object.objectId);
				break;
			case NOTE_RETYPED:
				retype_parse_anew(retyping = note->retyping);
				break;
			case NOTE_MEANING:
				meaning_after(note->meanings);
				break;
			case NOTE_SUBSCRIBED:
				if (!definition_is_subscribed(note->def))
					engine_take_over(note->def->relid);
				break;
		}

	engine_after_ddl(statement, retype_keeps_values(retyping));
	if (retyping != NULL)
		retype_end(retyping);
	if (IsA(statement, AlterTableStmt))
		source_after_alter((AlterTableStmt *) statement);
	else if (IsA(statement, RefreshMatViewStmt))
		log_everything(
			RangeVarGetRelid(((RefreshMatViewStmt *) statement)->relation, NoLock, true));
	else if (IsA(statement, GrantStmt) && ((GrantStmt *) statement)->objtype == OBJECT_SCHEMA &&
			 restore_in_session())
		migrate_all(DEBUG1);
	else if (IsA(statement, GrantStmt))
		privacy_follow_grant((GrantStmt *) statement);
	else if (IsA(statement, RenameStmt) && ((RenameStmt *) statement)->renameType == OBJECT_COLUMN)
		source_follow_columns(RangeVarGetRelid(((RenameStmt *) statement)->relation, NoLock, true));
	else if (IsA(statement, RenameStmt) && ((RenameStmt *) statement)->renameType == OBJECT_SCHEMA)
		timetable_follow_schema(((RenameStmt *) statement)->subname,
								((RenameStmt *) statement)->newname);
}
