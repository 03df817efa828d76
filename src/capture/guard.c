/*
 * guard.c
 *    Noticing when a view's own tables are written from outside.
 *
 * A view that can be refilled is.  For the others, two kinds of writer leave all
 * as it should be, if they get to the end: a test suite that empties every table,
 * and a restore that loads every table with triggers disabled.  Each takes the
 * tables in any order, so the view has a gap from the first until the last.
 */
#include "postgres.h"

#include "access/xact.h"
#include "catalog/pg_inherits.h"
#include "executor/executor.h"
#include "miscadmin.h"
#include "utils/acl.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/mailbox.h"
#include "base/sql.h"
#include "capture/feed.h"
#include "capture/guard.h"
#include "definition/history.h"
#include "definition/identity.h"
#include "definition/restore.h"
#include "definition/run_lock.h"
#include "definition/subscribed.h"
#include "definition/tree.h"
#include "definition/triggers.h"
#include "inbox/gap.h"

static const Part guarded_parts[] = {PART_ROWS, PART_SLICES, PART_INBOX, PART_GAPS, PART_PRESENT};

static ExecutorCheckPerms_hook_type next_check_hook;

/* A target is written by whoever may. */
static Oid
guarded_table(const Definition *def, Part part)
{
	if (part == PART_ROWS && def->kind != KIND_LIVE)
		return InvalidOid;
	return definition_part(def, part);
}

void
guard_create_gaps(const Definition *def)
{
	Assert(definition_is_entered(def));
	if (OidIsValid(definition_part(def, PART_GAPS)))
		return;
	sql_run("CREATE TABLE %s (gap pg_catalog.int2) USING heap WITH (" NO_TRUNCATION ")",
			definition_part_sql(def, PART_GAPS));
	identity_provide(definition_part(def, PART_GAPS));

	/* So that a dump writes to it, and shows itself, even if it is made of INSERTs. */
	sql_run("INSERT INTO %s VALUES (%d)", definition_part_sql(def, PART_GAPS), GAP_NONE);
}

void
guard_storage(const Definition *def)
{
	Assert(definition_is_entered(def));
	for (size_t i = 0; i < lengthof(guarded_parts); i++)
	{
		Oid table = guarded_table(def, guarded_parts[i]);

		if (!OidIsValid(table))
			continue;
		if (!OidIsValid(get_trigger_oid(table, GUARD_TRIGGER, true)))
			sql_run("CREATE TRIGGER " GUARD_TRIGGER " AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE "
					"ON %s EXECUTE FUNCTION matview_ch.guard_storage()",
					sql_relation_name(table));
		triggers_set_firing(get_trigger_oid(table, GUARD_TRIGGER, false), TRIGGER_FIRES_ALWAYS);
	}
}

static void
refuse(const Definition *def, Oid table)
{
	ereport(ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
			errmsg("cannot change rows of \"%s\", which is part of \"%s\"", get_rel_name(table),
				   def->name),
			errdetail("They may be the only copy of that view's history."),
			errhint("Use rebuild_view() with discard_history, or a ttl."));
}

/* With nothing in the source and no totals, whatever else it has stored is left over. */
static void
start_over_if_emptied(const Definition *def)
{
	Oid totals = guarded_table(def, PART_ROWS);
	Snapshot snapshot;
	OwnerContext context;

	CommandCounterIncrement();
	snapshot = RegisterSnapshot(GetLatestSnapshot());
	if (gap_find(def, GAP_EMPTIED, snapshot) != GAP_NONE && !tree_has_rows(totals, snapshot) &&
		!tree_has_rows(definition_root_source(def), snapshot))
	{
		owner_enter(&context, def->owner, NIL);
		for (size_t i = 0; i < lengthof(guarded_parts); i++)
			if (OidIsValid(guarded_table(def, guarded_parts[i])))
				sql_run_at(snapshot, "DELETE FROM %s", definition_part_sql(def, guarded_parts[i]));
		owner_leave(&context);
		CacheInvalidateRelcacheByRelid(def->relid);
	}
	UnregisterSnapshot(snapshot);
}

void
guard_follow_deletion(List *consumers)
{
	check_stack_depth();
	foreach_oid (consumer, consumers)
	{
		Feed *feed = feed_open_any(consumer);

		if (feed != NULL && feed->emptied)
			start_over_if_emptied(feed->def);
		if (feed != NULL)
			guard_follow_deletion(feed->downstream);
	}
}

/* Those that hold history have not lost any by this. */
static void
mark_readers_stale(const Definition *def)
{
	check_stack_depth();
	foreach_ptr (Definition, view, definition_list_by_source(def->relid))
		if (history_can_be_refilled(view))
		{
			gap_record_alone(view, GAP_WRITTEN);
			mark_readers_stale(view);
		}
}

/* The active snapshot is still that of the statement, and so has the rows that it deleted. */
static void
follow_emptying(const Definition *def, Oid table, bool truncated)
{
	if (truncated || tree_has_rows(table, GetActiveSnapshot()))
	{
		CommandCounterIncrement();
		PushCopiedSnapshot(GetActiveSnapshot());
		UpdateActiveSnapshotCommandId();
		if (tree_has_rows(table, GetActiveSnapshot()))
			refuse(def, table);
		PopActiveSnapshot();

		gap_record_alone(def, GAP_EMPTIED);
		mark_readers_stale(def);
		CacheInvalidateRelcacheByRelid(def->relid);
	}
	start_over_if_emptied(def);
}

static bool
had_totals(const Definition *def)
{
	return tree_has_rows(definition_part(def, PART_ROWS), GetActiveSnapshot()) ||
		   (tree_has_rows(definition_part(def, PART_INBOX), GetActiveSnapshot()) &&
			gap_find(def, GAP_RESTORED, GetActiveSnapshot()) == GAP_NONE);
}

/* Each session notes its own step before it asks about the other's, so one of them will know. */
static void
follow_restore(const Definition *def, bool by_insert)
{
	bool is_first = !restore_has(def, RESTORE_LOADED) && !restore_has(def, RESTORE_SEALED);

	restore_note(def, RESTORE_LOADED);
	if (restore_has(def, RESTORE_FED) ||
		(is_first && by_insert && def->kind == KIND_LIVE && had_totals(def)))
		gap_record_alone(def, GAP_WRITTEN);
	else
		gap_clear(def, GAP_RESTORED, GetActiveSnapshot());
}

/*
 * Grants on all tables give away the right to write ours, also to roles that may not write
 * the source.
 */
static void
check_writer(const Definition *def, Oid table, AclMode privileges)
{
	List *tables = definition_tables(def);
	ListCell *cell;

	foreach (cell, tables ? tables : list_make1_oid(def->relid))
		if (!has_privs_of_role(GetUserId(), def->owner) &&
			pg_class_aclcheck(lfirst_oid(cell), GetUserId(), privileges) != ACLCHECK_OK)
			aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_TABLE, get_rel_name(table));
}

void
guard_fire(TriggerData *data)
{
	Oid table = RelationGetRelid(data->tg_relation);
	Definition *def = definition_of_part(table);
	bool inserts = TRIGGER_FIRED_BY_INSERT(data->tg_event);

	if (def == NULL || definition_is_entered(def) || definition_is_subscribed(def))
		return;

	/* A state table's inbox only says which keys to merge, and may well say more. */
	if (def->kind == KIND_STATE_TABLE)
	{
		if (!inserts)
			gap_record_alone(def, GAP_EMPTIED);
		return;
	}
	check_writer(def, table, inserts ? ACL_INSERT : ACL_DELETE | ACL_TRUNCATE);

	/* A merge would put rows where the dump's are about to go. */
	if (inserts && restore_in_session())
		run_lock_note_restore(def->owner);

	if (history_can_be_refilled(def) || (inserts && !restore_in_session()))
		gap_record_alone(def, GAP_WRITTEN);
	else if (inserts)
	{
		follow_restore(def, true);
		mark_readers_stale(def);
	}
	else if (TRIGGER_FIRED_BY_UPDATE(data->tg_event))
		refuse(def, table);
	else if (table != definition_part(def, PART_GAPS))
		follow_emptying(def, table, TRIGGER_FIRED_BY_TRUNCATE(data->tg_event));
}

static void
expect_own_rows(Oid source)
{
	check_stack_depth();
	foreach_ptr (Definition, def, definition_list_by_source(source))
	{
		run_lock_note_restore(def->owner);
		if (history_can_be_refilled(def) || !restore_has(def, RESTORE_LOADED))
			gap_record_alone(def, GAP_RESTORED);
		if (def->kind == KIND_LIVE)
			expect_own_rows(def->relid);
	}
}

static void
follow_target_load(Oid relid)
{
	foreach_ptr (Definition, def, definition_list_writers(relid))
		if (OidIsValid(def->source))
			follow_restore(def, false);
}

/* A dump may lack PART_GAPS, so the target stands for a view's own tables too. */
void
guard_follow_load(Oid relid)
{
	follow_target_load(relid);
	expect_own_rows(tree_root(relid));
}

/* A target has no trigger of ours.  Both INSERT and COPY come here, as do our own writes. */
static bool
notice_loads(COMPAT_CHECK_PERMS_PARAMETERS)
{
	foreach_ptr (RangeTblEntry, entry,
				 restore_in_session() && !InSecurityRestrictedOperation() ? rtable : NIL)
		if (entry->rtekind == RTE_RELATION && entry->rellockmode == RowExclusiveLock &&
			!XactReadOnly &&
			pg_class_aclcheck(entry->relid, GetUserId(), ACL_INSERT) == ACLCHECK_OK)
			follow_target_load(entry->relid);
	return next_check_hook == NULL || next_check_hook(COMPAT_CHECK_PERMS_ARGUMENTS);
}

void
guard_init(void)
{
	next_check_hook = ExecutorCheckPerms_hook;
	ExecutorCheckPerms_hook = notice_loads;
}

static bool
has_empty_table(Oid source, Snapshot snapshot)
{
	foreach_oid (member, find_all_inheritors(source, AccessShareLock, NULL))
		if (!tree_has_rows(member, snapshot))
			return true;
	return false;
}

/*
 * Any table that is empty may have been left out, as with pg_dump's --exclude-table-data.  A view
 * with history may rightly differ from its source, and whether it has any is known only once
 * all views upstream are sealed.
 */
void
guard_follow_seal(const Definition *def)
{
	List *tables = definition_tables(def);
	bool differs = false;
	Snapshot snapshot;
	bool has_totals;

	check_stack_depth();
	if (def->kind == KIND_STATE_TABLE && tables != NIL && !IsBinaryUpgrade &&
		tree_is_empty(definition_part(def, PART_INBOX)) && !tree_is_empty(def->relid))
		gap_record_alone(def, GAP_RESTORED);
	if (tables == NIL || IsBinaryUpgrade || !history_can_be_refilled(def) ||
		OidIsValid(definition_part(def, PART_TTL)))
		return;
	snapshot = RegisterSnapshot(GetLatestSnapshot());
	has_totals = tree_has_rows(definition_part(def, PART_ROWS), snapshot) ||
				 tree_has_rows(definition_part(def, PART_INBOX), snapshot);
	foreach_oid (table, tables)
		differs |= has_totals ? has_empty_table(table, snapshot) : tree_has_rows(table, snapshot);

	/* What a sliced view stores cannot tell whether a dump had all of it. */
	if (differs || definition_is_sliced(def))
		gap_record_alone(def, GAP_RESTORED);
	UnregisterSnapshot(snapshot);
	foreach_ptr (Definition, view, definition_list_by_source(def->relid))
		guard_follow_seal(view);
}

/* The dump has their totals too.  But this session may go on to insert rows of its own. */
bool
guard_admits_restored_rows(const Definition *def)
{
	/* A merge of these rows would take the keys of the totals that are yet to come. */
	run_lock_note_restore(def->owner);
	if (def->kind == KIND_STATE_TABLE || history_can_be_refilled(def))
		return true;

	/* Without preloading, the target may have been loaded before this library was. */
	if (post_office == NULL && OidIsValid(def->target) && !restore_has(def, RESTORE_FED) &&
		tree_has_rows(def->target, GetActiveSnapshot()))
		restore_note(def, RESTORE_LOADED);
	restore_note(def, RESTORE_FED);
	if (!restore_has(def, RESTORE_LOADED))
		return true;
	gap_record(def, GAP_WRITTEN);
	return false;
}
