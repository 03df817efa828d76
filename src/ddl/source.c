/*
 * source.c
 *    Following DDL on a source's tables.
 */
#include "postgres.h"

#include "catalog/dependency.h"
#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "commands/trigger.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/inval.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/wakeup.h"
#include "capture/capture.h"
#include "capture/guard.h"
#include "capture/log.h"
#include "capture/returning.h"
#include "capture/route.h"
#include "capture/shuffle.h"
#include "command/readers.h"
#include "ddl/hints.h"
#include "ddl/source.h"
#include "ddl/tamper.h"
#include "definition/dependents.h"
#include "definition/history.h"
#include "definition/job_lock.h"
#include "definition/restore.h"
#include "definition/tree.h"
#include "definition/triggers.h"
#include "live/live.h"
#include "totals/snapshot.h"
#include "view/privacy.h"
#include "view/row_security.h"
#include "view/view.h"

struct SourceLink
{
	Oid child;
	Oid source;
	bool leaving;
	bool had_rows;
	Node *bounds;
};

SourceLink *
source_link(Oid child, Oid parent)
{
	char relkind = get_rel_relkind(child);
	List *parents;
	SourceLink *link;

	if (relkind == RELKIND_INDEX || relkind == RELKIND_PARTITIONED_INDEX)
		return NULL;
	parents = tree_parents(child);
	if (!OidIsValid(parent) && parents == NIL)
		return NULL;

	link = palloc0(sizeof(SourceLink));
	link->child = child;
	link->leaving = !OidIsValid(parent) || list_member_oid(parents, parent);
	link->source = tree_root(OidIsValid(parent) ? parent : linitial_oid(parents));
	if (!link->leaving && definition_list_by_source(tree_root(child)) != NIL)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_IN_USE),
			errmsg("cannot give table \"%s\" another parent while matview_ch follows its changes",
				   get_rel_name(child)),
			errdetail("Changes made through the new parent would be missed."),
			errhint(
				"Detach its views with alter_view(query => ''), and then point them at the parent."));
	if (definition_list_by_source(link->source) == NIL)
		return NULL;
	link->had_rows = link->leaving && !tree_is_empty(child);
	if (link->had_rows)
		link->bounds = capture_bounds(child, link->source);
	return link;
}

/*
 * A job whose snapshot is older than an ATTACH, but whose plan is newer, would
 * count the new partition's rows, and so would the inbox.
 */
static void
lock_out_jobs(Oid source)
{
	check_stack_depth();
	foreach_ptr (Definition, def, definition_list_by_source(source))
	{
		job_lock(def->relid);
		if (def->kind == KIND_LIVE)
			lock_out_jobs(def->relid);
	}
}

void
source_follow_link(const SourceLink *link)
{
	bool exists = get_rel_name(link->child) != NULL;

	if (link->had_rows)
		capture_lost_rows(link->source, link->bounds);
	if (link->leaving && exists)
	{
		/* Those that name it have been logging its root's changes. */
		readers_renew(readers_built_on(link->child), (ViewRequest){0});
		capture_release(link->child);
	}
	if (link->had_rows)
		returning_leave(link->child, link->source, link->bounds);
	if (!link->leaving && exists)
	{
		capture_adopt(link->child);
		live_check_durability(link->source, link->child);
		shuffle_note_new_partition(link->source);
		if (!tree_is_empty(link->child))
			lock_out_jobs(link->source);
		returning_follow(link->child, link->source, capture_attached_rows);
	}

	/* Core tells only the table's own parent. */
	if (get_rel_name(link->source) != NULL)
		CacheInvalidateRelcacheByRelid(link->source);
}

/*
 * Its first transaction takes the partition out of sight, and fires no hook.  Writers
 * that began earlier still route rows there, so from its commit on, views distrust
 * their inboxes; no merge must come between our marks and that.
 */
static void
begin_concurrent_detach(Oid parent, RangeVar *name)
{
	Oid child = RangeVarGetRelid(name, NoLock, true);
	SourceLink *link;

	if (!list_member_oid(tree_parents(child), parent) ||
		(link = source_link(child, parent)) == NULL)
		return;
	lock_out_jobs(link->source);
	capture_lost_rows(link->source, capture_bounds(child, link->source));
	CacheInvalidateRelcacheByRelid(link->source);
}

/* SET EXPRESSION changes a column in every row, and neither fires a trigger nor minds a view. */
static void
refuse_new_expression(Oid table, const char *column)
{
	Oid source = OidIsValid(table) ? tree_root(table) : InvalidOid;
	AttrNumber attnum = get_attnum(source, column);

	foreach_ptr (ObjectAddress, object, attnum > 0 ? dependents_by_query(source, attnum) : NIL)
	{
		Definition *def = definition_peek_object(object);

		if (def != NULL && def->kind == KIND_LIVE &&
			(def->source == source || list_member_oid(def->inputs, source)) &&
			history_policy(def) != ON_CHANGE_IGNORE)
			ereport(
				ERROR, errcode(ERRCODE_DEPENDENT_OBJECTS_STILL_EXIST),
				errmsg("cannot change the expression of column \"%s\"", column),
				errdetail("The live view %s would miss its new values.", definition_name_sql(def)),
				errhint(ADVICE_DETACH));
	}
}

/* Job locks come before the locks on the source, which the command is about to take. */
void
source_before_alter(AlterTableStmt *statement)
{
	foreach_ptr (AlterTableCmd, command, statement->cmds)
	{
		bool detaches =
			command->subtype == AT_DetachPartition && ((PartitionCmd *) command->def)->concurrent;
		Oid parent;

		/* Now, to spare the rewrite, and again once the table is locked. */
		if (compat_sets_expression(command))
			refuse_new_expression(definition_owned_relation(statement->relation), command->name);

		if (command->subtype == AT_AttachPartition || detaches)
			parent = definition_owned_relation(statement->relation);
		else if (command->subtype == AT_AddInherit)
			parent = definition_owned_relation((RangeVar *) command->def);
		else
			continue;
		if (!OidIsValid(parent))
			continue;
		if (detaches)
			begin_concurrent_detach(parent, ((PartitionCmd *) command->def)->name);
		else
			lock_out_jobs(tree_root(parent));
	}
}

static bool
is_watched(Oid relid)
{
	return get_rel_name(relid) != NULL && route_consumers(tree_root(relid)) != NIL;
}

/* We may have made it already, for a dump of format 1 that would not. */
void
source_before_new_trigger(CreateTrigStmt *statement)
{
	Oid relid;
	ObjectAddress trigger;

	if (!restore_in_session() || !triggers_have_name(statement->trigname) ||
		!OidIsValid(relid = definition_owned_relation(statement->relation)))
		return;
	LockRelationOid(relid, ShareRowExclusiveLock);
	ObjectAddressSet(trigger, TriggerRelationId, get_trigger_oid(relid, statement->trigname, true));
	if (OidIsValid(trigger.objectId) && !statement->replace &&
		(strcmp(statement->trigname, "matview_ch_begin") == 0 ||
		 strcmp(statement->trigname, "matview_ch_generated") == 0))
	{
		performDeletion(&trigger, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
		CommandCounterIncrement();
	}
}

/* A restore that has sealed a view brings its source's triggers too, before anything is written. */
void
source_follow_trigger(Oid relid)
{
	if (get_rel_name(relid) == NULL)
		return;
	CacheInvalidateRelcacheByRelid(tree_root(relid));
	if (restore_in_session() ? OidIsValid(get_trigger_oid(relid, "matview_ch_update", true))
							 : is_watched(relid))
		capture_mend_table(relid, MEND_ENABLED);
	foreach_ptr (Definition, def, definition_list_by_source(tree_root(relid)))
		if (!restore_in_session() || !restore_has(def, RESTORE_SEALED))
			gap_record(def, GAP_TRIGGERS);
}

/*
 * Fixtures and bulk loaders disable all triggers to be rid of foreign keys, and ours
 * stay on.  Only a restore brings the views' rows along.  Whoever names one of
 * ours means it.
 */
static void
follow_firing(Oid relid, const AlterTableCmd *command)
{
	bool disables_all =
		command->subtype == AT_DisableTrigAll || command->subtype == AT_DisableTrigUser;

	if (OidIsValid(get_trigger_oid(relid, GUARD_TRIGGER, true)))
		triggers_set_firing(get_trigger_oid(relid, GUARD_TRIGGER, false), TRIGGER_FIRES_ALWAYS);
	if (disables_all && restore_in_session())
	{
		guard_follow_load(relid);
		CacheInvalidateRelcacheByRelid(tree_root(relid));
		return;
	}
	if (!is_watched(relid) || (command->name != NULL && !triggers_have_name(command->name)))
		return;

	capture_mend(relid, disables_all ? MEND_DISABLED : MEND_ENABLED);
	if ((command->subtype == AT_DisableTrig || !restore_in_session()) &&
		triggers_inspect(relid, NULL).missing)
		gap_record_for_source(tree_root(relid), GAP_TRIGGERS);

	/* A view that was waiting for them can be refilled now. */
	wakeup_everything_at_commit();
}

/* A restore must get its row-level security, even if a view in it has always got around that. */
void
source_follow_access(Oid relid)
{
	if (!restore_in_session())
		row_security_follow_relation(relid);
	privacy_follow_relation(relid);
}

/* A whole row depends on no column, so core lets them all change. */
void
source_follow_columns(Oid relid)
{
	foreach_ptr (Definition, def, OidIsValid(relid) ? definition_list_readers(relid) : NIL)
	{
		if (definition_option(def, OPTION_WHOLE_ROWS) == NULL)
			continue;
		job_lock(def->relid);
		gap_record_alone(def, GAP_WRITTEN);
		snapshot_shut_out(def);
	}
}

void
source_after_alter(AlterTableStmt *statement)
{
	Oid relid = RangeVarGetRelid(statement->relation, NoLock, true);

	foreach_ptr (AlterTableCmd, command, OidIsValid(relid) ? statement->cmds : NIL)
	{
		if (compat_sets_expression(command))
		{
			refuse_new_expression(relid, command->name);
			log_everything(tree_root(relid));
		}
		if (command->subtype == AT_AddColumn || command->subtype == AT_DropColumn ||
			command->subtype == AT_AlterColumnType)
			source_follow_columns(relid);
		switch (command->subtype)
		{
			case AT_SetAccessMethod:
			case AT_SetUnLogged:
				live_check_durability(tree_root(relid), relid);
				break;
			case AT_AddColumn:
				if (is_watched(relid))
					capture_mend(relid, MEND_ENABLED);
				break;
			case AT_DisableTrig:
			case AT_DisableTrigAll:
			case AT_DisableTrigUser:
			case AT_EnableAlwaysTrig:
			case AT_EnableReplicaTrig:
			case AT_EnableTrig:
			case AT_EnableTrigAll:
			case AT_EnableTrigUser:
				follow_firing(relid, command);
				break;
			case AT_EnableRowSecurity:
			case AT_ForceRowSecurity:
				if (definition_of_part(relid) == NULL || !InSecurityRestrictedOperation())
					source_follow_access(relid);
				break;
			case AT_AttachPartition:
				returning_note_change(
					RangeVarGetRelid(((PartitionCmd *) command->def)->name, NoLock, true));
				break;
			case AT_AddInherit:
			case AT_AlterColumnType:
				returning_note_change(relid);
				break;
			case AT_ResetRelOptions:
			case AT_SetRelOptions:
				tamper_refuse_options(relid);
				if (get_rel_relkind(relid) == RELKIND_VIEW)
					source_follow_access(relid);
				break;
			case AT_ChangeOwner:
			case AT_DisableRowSecurity:
				if (get_rel_relkind(relid) == RELKIND_VIEW && definition_peek(relid) == NULL)
					source_follow_access(relid);
				else if (definition_of_part(relid) == NULL || !InSecurityRestrictedOperation())
					privacy_follow_relation(relid);
				break;
			default:
				break;
		}
	}
}
