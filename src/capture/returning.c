/*
 * returning.c
 *    Partitions that come back to views which have kept their rows.
 *
 * A detached table gets a trigger whose arguments are its bounds and the ids of those
 * views, so that a dump carries them.  When it first fires it turns itself off, and
 * thus says that the table has changed.
 *
 * On the table's return a live view recomputes the groups of its rows.  That is
 * right for each group that the source then has in full.  The others stay as they
 * are, which is right only if the table is unchanged, and the view has not counted anew.
 *
 * A copy of the table has no such trigger.  It is suspected by the place that it takes:
 * see vacancy.c.
 */
#include "postgres.h"

#include "access/table.h"
#include "catalog/dependency.h"
#include "catalog/pg_inherits.h"
#include "catalog/pg_trigger.h"
#include "miscadmin.h"
#include "storage/lmgr.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "capture/capture.h"
#include "capture/feed.h"
#include "capture/returning.h"
#include "capture/shuffle.h"
#include "capture/vacancy.h"
#include "definition/cause.h"
#include "definition/dependents.h"
#include "definition/history.h"
#include "definition/restore.h"
#include "definition/tree.h"
#include "definition/triggers.h"
#include "inbox/gap.h"
#include "split/bounds.h"
#include "totals/jobs.h"
#include "totals/rollup.h"

#define MARK_TRIGGER "matview_ch_counted"

/* Unlike a view's name it never changes, and unlike its oid it outlives a dump. */
#define OPTION_ID "id"

/* How often it has counted anew while tables were away.  Marks have it after the id and a slash. */
#define OPTION_RECOUNTS "recounts"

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

	check_stack_depth();
	foreach_ptr (Definition, def, definition_list_by_source(source))
	{
		if (definition_option(def, OPTION_ID) != NULL)
			defs = lappend(defs, def);
		if (def->kind == KIND_LIVE)
			defs = list_concat(defs, views_with_ids(def->relid));
	}
	return defs;
}

static String *
id_of(const Definition *def)
{
	return makeString(pstrdup(definition_option(def, OPTION_ID)));
}

static String *
stamp_of(const Definition *def)
{
	const char *recounts = definition_option(def, OPTION_RECOUNTS);

	return recounts ? makeString(psprintf("%s/%s", strVal(id_of(def)), recounts)) : id_of(def);
}

/* Those of a mark's ids that are this view's, from whatever time. */
static List *
stamps_in(List *ids, const Definition *def)
{
	const char *id = definition_option(def, OPTION_ID);
	List *stamps = NIL;

	foreach_node (String, stamp, id ? ids : NIL)
		if (strncmp(strVal(stamp), id, strlen(id)) == 0 &&
			strcspn(strVal(stamp) + strlen(id), "/") == 0)
			stamps = lappend(stamps, stamp);
	return stamps;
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

	foreach_ptr (Definition, view, views_with_ids(definition_root_source(def)))
		if (view->relid != def->relid)
			taken = lappend(taken, id_of(view));
	if (id != NULL && !list_member(taken, makeString(id)))
		return;
	do
		id = psprintf("%s %d", definition_name_sql(def), number++);
	while (list_member(taken, makeString(id)) || is_in_a_mark(id));
	definition_set_option(def, OPTION_ID, id);
}

bool
returning_note_recount(Definition *def)
{
	const char *id = definition_option(def, OPTION_ID);
	const char *recounts = definition_option(def, OPTION_RECOUNTS);

	if (id == NULL || (definition_option(def, OPTION_VACATED) == NULL && !is_in_a_mark(id)))
		return false;
	definition_set_option(def, OPTION_RECOUNTS,
						  psprintf("%d", (recounts ? pg_strtoint32(recounts) : 0) + 1));
	return true;
}

typedef struct Mark
{
	char *bounds;
	List *ids; /* Strings; NIL if the table has no mark */
	bool unchanged;
} Mark;

static Mark
read_mark(Oid relid)
{
	Relation table = table_open(relid, NoLock);
	Mark mark = {""};

	for (int i = 0; table->trigdesc != NULL && i < table->trigdesc->numtriggers; i++)
	{
		const Trigger *trigger = &table->trigdesc->triggers[i];

		if (strcmp(trigger->tgname, MARK_TRIGGER) != 0 || trigger->tgnargs == 0)
			continue;
		mark.bounds = pstrdup(trigger->tgargs[0]);
		for (int j = 1; j < trigger->tgnargs; j++)
			mark.ids = lappend(mark.ids, makeString(pstrdup(trigger->tgargs[j])));
		mark.unchanged = trigger->tgenabled == TRIGGER_FIRES_ALWAYS;
	}
	table_close(table, NoLock);
	return mark;
}

static void
write_mark(Oid relid, Mark mark)
{
	ObjectAddress old = {TriggerRelationId, get_trigger_oid(relid, MARK_TRIGGER, true)};
	List *arguments = list_make1(quote_literal_cstr(mark.bounds));
	OwnerContext context;
	Relation table;
	ListCell *cell;

	if (OidIsValid(old.objectId))
		performDeletion(&old, DROP_RESTRICT, PERFORM_DELETION_INTERNAL);
	CommandCounterIncrement();
	if (mark.ids == NIL)
		return;

	foreach (cell, mark.ids)
		arguments = lappend(arguments, quote_literal_cstr(strVal(lfirst(cell))));
	table = table_open(relid, NoLock);
	owner_enter(&context, table->rd_rel->relowner, NIL);
	table_close(table, NoLock);
	sql_run("CREATE TRIGGER " MARK_TRIGGER " AFTER INSERT OR UPDATE OR DELETE OR TRUNCATE ON %s "
			"EXECUTE FUNCTION matview_ch.counted(%s)",
			sql_relation_name(relid), sql_join(arguments, ", "));
	owner_leave(&context);
	triggers_set_firing(get_trigger_oid(relid, MARK_TRIGGER, false),
						mark.unchanged ? TRIGGER_FIRES_ALWAYS : TRIGGER_DISABLED);
}

/* Another time zone gives other text, which only makes us more careful. */
static char *
bounds_text(Node *bounds, Oid source)
{
	return bounds ? sql_expression_text(bounds, source, NULL) : "";
}

/* Unless it is dropped, it may have another source's mark, for whose views it has changed. */
void
returning_leave(Oid child, Oid source, Node *bounds)
{
	List *ids = NIL;

	foreach_ptr (Definition, def, views_with_ids(source))
		if (keeps_lost_rows(def))
		{
			ids = lappend(ids, stamp_of(def));
			if (bounds != NULL)
				vacancy_record(def, bounds, source);
		}
	if (ids == NIL || get_rel_name(child) == NULL)
		return;

	foreach_oid (member, find_all_inheritors(child, ShareRowExclusiveLock, NULL))
	{
		Mark old = read_mark(member);

		write_mark(member,
				   (Mark){bounds_text(bounds, source), list_union(old.ids, ids), old.ids == NIL});
	}
}

void
returning_note_change(Oid relid)
{
	foreach_oid (member, OidIsValid(relid) ? find_all_inheritors(relid, NoLock, NULL) : NIL)
		if (OidIsValid(get_trigger_oid(member, MARK_TRIGGER, true)))
			triggers_set_firing(get_trigger_oid(member, MARK_TRIGGER, false), TRIGGER_DISABLED);
}

/*
 * A mark that is left does no harm, so it is not worth waiting for a table.  Nor do we
 * take the word of a definition for an id that is not made of its own name.
 */
void
returning_forget(const Definition *def)
{
	const char *id = definition_option(def, OPTION_ID);
	char *start = psprintf("%s ", definition_name_sql(def));

	if (id == NULL || strncmp(id, start, strlen(start)) != 0)
		return;
	foreach_oid (relid, dependents_by_trigger(sql_own_function("counted", 0, NULL)))
	{
		Mark mark;

		if (!ConditionalLockRelationOid(relid, AccessShareLock) || get_rel_name(relid) == NULL)
			continue;
		mark = read_mark(relid);
		if (stamps_in(mark.ids, def) == NIL ||
			!ConditionalLockRelationOid(relid, AccessExclusiveLock))
			continue;
		mark = read_mark(relid);
		mark.ids = list_difference(mark.ids, stamps_in(mark.ids, def));
		write_mark(relid, mark);
	}
}

void
returning_fire(TriggerData *data)
{
	/* Of two first writers, one waits here, and then finds nothing to do. */
	LockDatabaseObject(TriggerRelationId, data->tg_trigger->tgoid, 0, ExclusiveLock);
	triggers_set_firing(data->tg_trigger->tgoid, TRIGGER_DISABLED);
}

bool
returning_is_counted(const Definition *def)
{
	return stamps_in(counted_ids, def) != NIL && !history_can_be_refilled(def);
}

/*
 * Counts cannot tell new rows from lost ones, so they are trusted only within the table's
 * bounds.
 */
static bool
cannot_tell_the_change(const Definition *def, Node *bounds, Oid source)
{
	OwnerContext context;
	Rollup *rollup;
	Node *range = NULL;

	if (def->kind != KIND_LIVE || feed_open(def->relid, CHANGE_ATTACH, CAUSE_USER) == NULL)
		return def->kind != KIND_LIVE;
	rollup = live_lock(def, true);
	definition_enter(&context, def);
	if (def->source == source && bounds != NULL)
		range = bounds_on_keys(rollup->columns, bounds);
	owner_leave(&context);
	return range == NULL || live_has_groups(rollup, range, COVERS_NONE | COVERS_SOME);
}

/* A dump of one partition attaches it first, and loads it afterwards. */
static bool
brings_rows(Oid table)
{
	return restore_in_session() || !tree_is_empty(table);
}

static bool
fills_vacancy(const Definition *def, Oid child, Oid source)
{
	foreach_oid (member, find_all_inheritors(child, NoLock, NULL))
		if (get_rel_relkind(member) == RELKIND_RELATION && brings_rows(member) &&
			vacancy_overlaps(def, capture_bounds(member, source), source))
			return true;
	return false;
}

/* Could the view have counted the table's rows before?  They are in by now. */
static bool
may_be_copy(const Definition *def, Oid child, Node *bounds, Oid source)
{
	bool is_vacant = fills_vacancy(def, child, source);
	OwnerContext context;
	Node *range = NULL;
	Rollup *rollup;

	if (def->kind != KIND_LIVE || (!is_vacant && tree_is_empty(child)))
		return is_vacant;
	rollup = live_lock(def, true);
	definition_enter(&context, def);
	if (def->source == source)
		range = (is_vacant ? bounds_on_keys : bounds_within)(rollup->columns, bounds);
	owner_leave(&context);

	/* History also comes by TRUNCATE or add_history(), and then only the keys can place it. */
	return is_vacant ? live_has_groups(rollup, range, COVERS_NONE | COVERS_SOME)
					 : range != NULL && live_has_groups(rollup, range, COVERS_SOME);
}

static void
suspect_copy(List *views, Oid child, Node *bounds, Oid source)
{
	foreach_ptr (Definition, def, views)
		if (!returning_is_counted(def) && keeps_lost_rows(def) &&
			feed_open(def->relid, CHANGE_ATTACH, CAUSE_USER) != NULL &&
			gap_find(def, GAP_COPIED, NULL) == GAP_NONE && may_be_copy(def, child, bounds, source))
			gap_record(def, GAP_COPIED);
}

void
returning_review(Definition *def, List *tables)
{
	Oid source = definition_root_source(def);

	foreach_oid (table, tables)
		if (get_rel_relispartition(table) && !tree_is_empty(table))
			suspect_copy(list_make1(def), table, capture_bounds(table, source), source);
}

void
returning_follow(Oid child, Oid source, void (*push)(Oid child))
{
	Node *bounds = capture_bounds(child, source);
	List *views = views_with_ids(source);
	bool unchanged = true;
	List *ids = NIL;

	foreach_oid (member, find_all_inheritors(child, NoLock, NULL))
	{
		Mark mark = read_mark(member);

		unchanged &= mark.unchanged;
		if (mark.ids == NIL)
			continue;
		if (strcmp(mark.bounds, bounds_text(bounds, source)) != 0)
			bounds = NULL;
		ids = list_union(ids, mark.ids);
		foreach_ptr (Definition, view, views)
			mark.ids = list_difference(mark.ids, stamps_in(mark.ids, view));
		write_mark(member, (Mark){"", mark.ids});
	}

	counted_ids = ids;
	PG_TRY();
	{
		if (!tree_is_empty(child))
			push(child);
		if (brings_rows(child) && bounds != NULL && !shuffle_is_under_way(source))
			suspect_copy(views, child, bounds, source);
		foreach_ptr (Definition, def, bounds != NULL && tree_is_empty(child) ? NIL : views)
			if (returning_is_counted(def) && !(unchanged && list_member(ids, stamp_of(def))) &&
				gap_find(def, GAP_NONE, NULL) == GAP_NONE &&
				cannot_tell_the_change(def, bounds, source))
				gap_record(def, GAP_RETURNED);
	}
	PG_FINALLY();
	{
		counted_ids = NIL;
	}
	PG_END_TRY();
}
