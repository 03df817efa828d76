/*
 * source.c
 *    Following DDL on a source's tables.
 */
#include "postgres.h"

#include "catalog/namespace.h"
#include "catalog/pg_class.h"
#include "miscadmin.h"
#include "utils/lsyscache.h"

#include "base/compat.h"
#include "capture/capture.h"
#include "catalog/job_lock.h"
#include "catalog/tree.h"
#include "view/source.h"
#include "view/view.h"

struct SourceLink
{
	Oid child;
	Oid source;
	bool leaving;
};

static Oid
root_of(Oid relid)
{
	return llast_oid(tree_path(relid));
}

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
	link->source = root_of(OidIsValid(parent) ? parent : linitial_oid(parents));
	if (!link->leaving && definition_list_by_source(root_of(child)) != NIL)
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_IN_USE),
			errmsg("cannot give table \"%s\" another parent while matview_ch follows its changes",
				   get_rel_name(child)),
			errdetail("Changes made through the new parent would be missed."),
			errhint(
				"Detach its views with alter_view(query => ''), and then point them at the parent."));
	return definition_list_by_source(link->source) != NIL ? link : NULL;
}

/*
 * A job whose snapshot is older than an ATTACH, but whose plan is newer, would
 * count the new partition's rows, and so would the inbox.
 */
static void
lock_out_jobs(Oid source)
{
	ListCell *cell;

	check_stack_depth();
	foreach (cell, definition_list_by_source(source))
	{
		Definition *def = lfirst(cell);

		job_lock(def->relid);
		if (def->kind == KIND_LIVE)
			lock_out_jobs(def->relid);
	}
}

void
source_follow_link(const SourceLink *link)
{
	bool exists = get_rel_name(link->child) != NULL;

	if (link->leaving && exists)
		capture_release(link->child);
	else if (exists)
	{
		capture_adopt(link->child);
		if (!tree_is_empty(link->child))
		{
			lock_out_jobs(link->source);
			capture_attached_rows(link->child);
		}
	}
}

/* Job locks come before the locks on the source, which the command is about to take. */
void
source_before_alter(AlterTableStmt *statement)
{
	ListCell *cell;

	foreach (cell, statement->cmds)
	{
		AlterTableCmd *command = lfirst(cell);
		Oid parent;

		if (command->subtype == AT_AttachPartition)
			parent = RangeVarGetRelid(statement->relation, NoLock, true);
		else if (command->subtype == AT_AddInherit)
			parent = RangeVarGetRelid((RangeVar *) command->def, NoLock, true);
		else
			continue;
		if (OidIsValid(parent) && object_ownercheck(RelationRelationId, parent, GetUserId()))
			lock_out_jobs(root_of(parent));
	}
}

void
source_after_alter(AlterTableStmt *statement)
{
	Oid relid = RangeVarGetRelid(statement->relation, NoLock, true);
	ViewRequest unchanged = {0};
	ListCell *cell;

	foreach (cell, OidIsValid(relid) ? statement->cmds : NIL)
	{
		AlterTableType type = lfirst_node(AlterTableCmd, cell)->subtype;
		ListCell *view;

		if (type != AT_EnableRowSecurity && type != AT_ForceRowSecurity)
			continue;
		foreach (view, definition_list_by_source(relid))
			if (((Definition *) lfirst(view))->kind != KIND_STATE_TABLE)
				view_check_relation_security(lfirst(view), relid, &unchanged);
	}
}
