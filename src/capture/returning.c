/*
 * returning.c
 *    Partitions that come back to views which have kept their rows.
 *
 * A detached table gets a trigger whose arguments are the ids of those views, so
 * that a dump carries it.  When it first fires it turns itself off, and thus says
 * that the table has changed.
 *
 * On the table's return a live view recomputes the groups of its rows.  That is
 * right for each group that the source then has in full.  The others stay as they
 * are, which is right only if the table is unchanged.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "base/sql.h"
#include "capture/capture.h"
#include "capture/feed.h"
#include "capture/returning.h"
#include "catalog/cause.h"
#include "catalog/history.h"
#include "catalog/tree.h"
#include "catalog/triggers.h"
#include "merge/gap.h"
#include "merge/live.h"
#include "merge/rollup.h"
#include "plan/bounds.h"

#define MARK_TRIGGER "matview_ch_counted"

/* Unlike a view's name it never changes, and unlike its oid it outlives a dump. */
#define OPTION_ID "id"

/* Those of the table that is being attached, as Strings. */
static List *counted_ids = NIL;

/* Before its first refresh, APPEND INCREMENTAL has read nothing. */
static bool
keeps_lost_rows(const Definition *def)
{
	OwnerContext context;
	bool has_read;

	if (def->kind != KIND_REFRESHABLE)
		return def->kind == KIND_LIVE && history_is_held(def) &&
			   history_policy(def) != ON_CHANGE_IGNORE;
	owner_enter(&context, def->owner, NIL);
	has_read = sql_run_at(GetLatestSnapshot(), "SELECT FROM %s WHERE NOT copied LIMIT 1",
						  definition_part_sql(def, PART_INBOX)) == 0;
	owner_leave(&context);
	return has_read;
}

/* Upstream views come first. */
static List *
views_with_ids(Oid source)
{
	List *defs = NIL;
	ListCell *cell;

	check_stack_depth();
	foreach (cell, definition_list_by_source(source))
	{
		Definition *def = lfirst(cell);

		if (definition_option(def, OPTION_ID) != NULL)
			defs = lappend(defs, def);
		if (def->kind == KIND_LIVE)
			defs = list_concat(defs, views_with_ids(def->relid));
	}
	return defs;
}

/* A mark may outlive its view, and must not be taken for that of a new one with the same name. */
static bool
is_in_a_mark(const char *id)
{
	return sql_run_at(
			   GetLatestSnapshot(),
			   "SELECT FROM pg_catalog.pg_trigger WHERE tgname OPERATOR(pg_catalog.=) '" MARK_TRIGGER
			   "' AND position(pg_catalog.convert_to(%s, pg_catalog.getdatabaseencoding()) IN tgargs) OPERATOR(pg_catalog.>) 0",
			   quote_literal_cstr(id)) > 0;
}

void
returning_give_id(Definition *def)
{
	char *id = unconstify(char *, definition_option(def, OPTION_ID));
	List *taken = NIL;
	int number = 1;
	ListCell *cell;

	foreach (cell, views_with_ids(definition_root_source(def)))
		if (((Definition *) lfirst(cell))->relid != def->relid)
			taken = lappend(taken, makeString(pstrdup(definition_option(lfirst(cell), OPTION_ID))));
	if (id != NULL && !list_member(taken, makeString(id)))
		return;
	do
		id = psprintf("%s %d", def->name, number++);
	while (list_member(taken, makeString(id)) || is_in_a_mark(id));
	definition_set_option(def, OPTION_ID, id);
}

void
returning_mark(Oid child, Oid source)
{
	List *ids = NIL;
	ListCell *cell;

	foreach (cell, views_with_ids(source))
		if (keeps_lost_rows(lfirst(cell)))
			ids = lappend(ids, quote_literal_cstr(definition_option(lfirst(cell), OPTION_ID)));

	foreach (cell, ids ? find_all_inheritors(child, ShareRowExclusiveLock, NULL) : NIL)
	{
		Relation table = table_open(lfirst_oid(cell), NoLock);
		OwnerContext context;

		owner_enter(&context, table->rd_rel->relowner, NIL);
		table_close(table, NoLock);
		sql_run("CREATE OR REPLACE TRIGGER " MARK_TRIGGER " AFTER INSERT OR UPDATE OR DELETE OR "
				"TRUNCATE ON %s EXECUTE FUNCTION matview_ch.counted(%s)",
				sql_relation_name(lfirst_oid(cell)), sql_join(ids, ", "));
		owner_leave(&context);
		triggers_set_firing(get_trigger_oid(lfirst_oid(cell), MARK_TRIGGER, false),
							TRIGGER_FIRES_ALWAYS);
	}
}

void
returning_fire(TriggerData *data)
{
	/* Of two first writers, one waits here, and then finds nothing to do. */
	LockDatabaseObject(TriggerRelationId, data->tg_trigger->tgoid, 0, ExclusiveLock);
	triggers_set_firing(data->tg_trigger->tgoid, TRIGGER_DISABLED);
}

/* Adds the ids in a table's mark to the list, and drops it.  False if it may have changed. */
static bool
take_mark(Oid relid, List **ids)
{
	Relation table = table_open(relid, NoLock);
	ObjectAddress mark = InvalidObjectAddress;
	bool unchanged = false;

	for (int i = 0; table->trigdesc != NULL && i < table->trigdesc->numtriggers; i++)
	{
		const Trigger *trigger = &table->trigdesc->triggers[i];

		if (strcmp(trigger->tgname, MARK_TRIGGER) != 0)
			continue;
		for (int j = 0; j < trigger->tgnargs; j++)
			*ids = list_append_unique(*ids, makeString(pstrdup(trigger->tgargs[j])));
		unchanged = trigger->tgenabled == TRIGGER_FIRES_ALWAYS;
		ObjectAddressSet(mark, TriggerRelationId, trigger->tgoid);
	}
	table_close(table, NoLock);
	if (OidIsValid(mark.objectId))
		performDeletion(&mark, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
	CommandCounterIncrement();
	return unchanged;
}

bool
returning_is_counted(const Definition *def)
{
	const char *id = counted_ids ? definition_option(def, OPTION_ID) : NULL;

	return id != NULL && !history_can_be_refilled(def) &&
		   list_member(counted_ids, makeString(unconstify(char *, id)));
}

static bool
cannot_tell_the_change(const Definition *def, Oid child, Oid source)
{
	OwnerContext context;
	Rollup *rollup;
	Node *range = NULL;

	if (def->kind != KIND_LIVE || feed_open(def->relid, CHANGE_ATTACH, CAUSE_USER) == NULL)
		return def->kind != KIND_LIVE;
	rollup = live_lock(def, true);
	definition_enter(&context, def);
	if (def->source == source)
		range = bounds_on_keys(rollup->columns, capture_bounds(child, source));
	owner_leave(&context);
	return live_has_groups(rollup, range, COVERS_NONE | COVERS_SOME);
}

void
returning_follow(Oid child, Oid source, void (*push)(Oid child))
{
	bool unchanged = true;
	List *ids = NIL;
	ListCell *cell;

	foreach (cell, find_all_inheritors(child, NoLock, NULL))
		unchanged &= take_mark(lfirst_oid(cell), &ids);

	counted_ids = ids;
	PG_TRY();
	{
		if (!tree_is_empty(child))
			push(child);
		foreach (cell,
				 ids == NIL || unchanged || tree_is_empty(child) ? NIL : views_with_ids(source))
			if (returning_is_counted(lfirst(cell)) &&
				gap_find(lfirst(cell), GAP_NONE, NULL) == GAP_NONE &&
				cannot_tell_the_change(lfirst(cell), child, source))
				gap_record(lfirst(cell), GAP_RETURNED);
	}
	PG_FINALLY();
	{
		counted_ids = NIL;
	}
	PG_END_TRY();
}
