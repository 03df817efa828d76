/*
 * gap.c
 *    Remembering that a view may have missed changes.
 */
#include "postgres.h"

#include "access/relscan.h"
#include "access/table.h"
#include "access/tableam.h"
#include "commands/trigger.h"
#include "utils/builtins.h"
#include "utils/lsyscache.h"
#include "utils/snapmgr.h"

#include "base/foreach.h"
#include "base/wakeup.h"
#include "definition/cache.h"
#include "definition/history.h"
#include "definition/subscribed.h"
#include "definition/tree.h"
#include "definition/triggers.h"
#include "definition/writes.h"
#include "inbox/gap.h"
#include "inbox/sign.h"

static const char *const causes[] = {
	[GAP_TRIGGERS] = "A trigger on its source was disabled or missing.",
	[GAP_PRIVILEGE] = "Its source was written while its owner lacked a privilege that it needs.",
	[GAP_WRITTEN] =
		"Rows were put into its internal tables from outside, as by a data-only restore.",
	[GAP_EMPTIED] = "One of its internal tables was emptied, and its source was not.",
	[GAP_RESTORED] = "Rows were restored into its source with triggers disabled.",
	[GAP_DETACHED] = "Its source was changed or replaced while it was detached.",
	[GAP_RETURNED] = "A partition whose rows it has counted was changed, and attached again.",
	[GAP_IGNORED] = "It has ignored changes to rows whose corrections it is now to follow.",
	[GAP_COPIED] =
		"A table was attached in the place of one whose rows it has kept, and may be a copy.",
};

static Oid
table_of(const Definition *def)
{
	return definition_part(
		def, def->kind == KIND_LIVE || def->kind == KIND_STATE_TABLE ? PART_INBOX : PART_GAPS);
}

/* The owner can alter the table, and we read and write its heap directly. */
static Relation
open_table(const Definition *def, LOCKMODE mode)
{
	Relation table;
	TupleDesc desc;

	if (!OidIsValid(table_of(def)))
		definition_require_update();
	table = OidIsValid(table_of(def)) ? table_open(table_of(def), mode) : NULL;
	desc = table ? RelationGetDescr(table) : NULL;
	if (table == NULL || table->rd_rel->relkind != RELKIND_RELATION || desc->natts == 0 ||
		TupleDescAttr(desc, desc->natts - 1)->atttypid !=
			(def->kind == KIND_STATE_TABLE ? TEXTOID : INT2OID))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("the internal tables of view \"%s\" are not as they should be", def->name),
				errhint("Call rebuild_view(), or create the view again."));
	return table;
}

static void
insert_mark(const Definition *def, int16 mark)
{
	Relation table = open_table(def, RowExclusiveLock);
	TupleTableSlot *row =
		ExecStoreAllNullTuple(MakeSingleTupleTableSlot(RelationGetDescr(table), &TTSOpsVirtual));
	int last = RelationGetNumberOfAttributes(table) - 1;

	/* A state table has all of its rows, and only its inbox may lack keys: see engine/engine.h. */
	row->tts_values[last] =
		def->kind == KIND_STATE_TABLE ? CStringGetTextDatum("") : Int16GetDatum(mark);
	row->tts_isnull[last] = false;
	simple_table_tuple_insert(table, row);
	ExecDropSingleTupleTableSlot(row);
	table_close(table, NoLock);
	CommandCounterIncrement();
}

void
gap_mark_stale(const Definition *def)
{
	insert_mark(def, SIGN_ALL_STALE);
}

void
gap_record_alone(const Definition *def, Gap gap)
{
	if (definition_is_subscribed(def) ||
		(def->kind == KIND_STATE_TABLE && !OidIsValid(table_of(def))))
		return;
	insert_mark(def, history_can_be_refilled(def) ? SIGN_ALL_STALE : (int16) gap);
	if (def->kind == KIND_LIVE || def->kind == KIND_STATE_TABLE)
		wakeup_merge_at_commit(def->relid);
}

void
gap_record(const Definition *def, Gap gap)
{
	check_stack_depth();
	gap_record_alone(def, gap);
	if (def->kind == KIND_LIVE)
		gap_record_for_source(def->relid, gap);
}

void
gap_record_for_source(Oid source, Gap gap)
{
	foreach_ptr (Definition, def, definition_list_by_source(source))
		gap_record(def, gap);
}

static Gap
scan_gaps(const Definition *def, Gap only, Snapshot snapshot, bool clears)
{
	Gap found = GAP_NONE;
	TupleTableSlot *row;
	TableScanDesc scan;
	Relation table;

	if (def->kind == KIND_STATE_TABLE || !OidIsValid(table_of(def)))
		return GAP_NONE;
	table = open_table(def, clears ? RowExclusiveLock : AccessShareLock);
	snapshot = RegisterSnapshot(snapshot ? snapshot : GetLatestSnapshot());
	row = table_slot_create(table, NULL);
	scan = table_beginscan(table, snapshot, 0, NULL);
	while ((clears || found == GAP_NONE) && table_scan_getnextslot(scan, ForwardScanDirection, row))
	{
		bool isnull;
		Gap gap = DatumGetInt16(slot_getattr(row, RelationGetNumberOfAttributes(table), &isnull));

		if (isnull || (int) gap <= SIGN_ALL_STALE || (only != GAP_NONE && gap != only))
			continue;
		found = gap;
		if (clears)
			simple_table_tuple_delete(table, &row->tts_tid, snapshot);
	}
	table_endscan(scan);
	ExecDropSingleTupleTableSlot(row);
	UnregisterSnapshot(snapshot);
	table_close(table, clears ? NoLock : AccessShareLock);
	return found;
}

Gap
gap_find(const Definition *def, Gap only, Snapshot snapshot)
{
	return scan_gaps(def, only, snapshot, false);
}

void
gap_clear(const Definition *def, Gap only, Snapshot snapshot)
{
	(void) scan_gaps(def, only, snapshot, true);
	CommandCounterIncrement();
}

const char *
gap_cause(Gap gap)
{
	return gap < lengthof(causes) && causes[gap] ? causes[gap] : causes[GAP_WRITTEN];
}

void
gap_refuse(const Definition *def, Gap gap)
{
	if (gap != GAP_NONE)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("view \"%s\" may have missed changes", def->name),
				errdetail("%s", gap_cause(gap)),
				def->kind == KIND_REFRESHABLE
					? errhint("Append the rows that it lacks, and call matview_ch.accept_view().")
					: errhint("Its owner can recompute the part that may be wrong with "
							  "matview_ch.rebuild_view() and a scope, or keep the history as it is "
							  "with matview_ch.accept_view()."));
}

void
gap_refuse_open_writes(const Definition *def, Oid root, int events, Snapshot snapshot)
{
	if (writes_are_open(root, events, snapshot))
		ereport(
			ERROR, errcode(ERRCODE_OBJECT_IN_USE),
			errmsg("cannot read %s view \"%s\" while a statement is writing table \"%s\"",
				   definition_kind_name(def->kind), def->name, get_rel_name(root)),
			errdetail("The view holds history, and gets the statement's rows only at its end."),
			tree_stands_alone(root)
				? errhint("Read it in a statement of its own.")
				: errhint(
					  "Read it in a STABLE function, which sees the start of the statement, or in "
					  "a constraint trigger that is INITIALLY DEFERRED."));
}

typedef struct Watch
{
	Definition *def;
	bool blind;
} Watch;

static void *
build_watch(CacheEntry *entry, Oid gaps)
{
	Watch *watch = palloc0(sizeof(Watch));

	watch->def = definition_of_part(gaps);
	if (watch->def == NULL || table_of(watch->def) != gaps)
	{
		/* Nothing would tell us when a restore has sealed the definition. */
		entry->valid = false;
		return NULL;
	}
	cache_watch(entry, watch->def->relid);
	cache_watch(entry, watch->def->source);
	watch->blind =
		OidIsValid(watch->def->source) && triggers_inspect(watch->def->source, NULL).missing;
	return watch;
}

void
gap_check_target(Oid gaps, Snapshot snapshot)
{
	Watch *watch = cache_lookup(build_watch, gaps)->value;

	if (watch != NULL && watch->def->kind == KIND_LIVE)
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot read view \"%s\", since something that it uses has been dropped",
					   watch->def->name),
				errdetail("It is detached, and has kept its totals."),
				errhint("Give it its query again with matview_ch.alter_view()."));
	if (watch == NULL)
		return;
	gap_refuse(watch->def, watch->blind ? GAP_TRIGGERS : gap_find(watch->def, GAP_NONE, snapshot));
	gap_refuse_open_writes(watch->def, watch->def->source, WRITE_BIT(TRIGGER_EVENT_INSERT),
						   snapshot);
}
