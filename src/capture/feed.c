/*
 * feed.c
 *    Preparing a consumer of a table's changes, and passing blocks through it.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "nodes/nodeFuncs.h"
#include "utils/lsyscache.h"
#include "utils/rel.h"
#include "utils/rls.h"

#include "base/compat.h"
#include "base/foreach.h"
#include "base/sql.h"
#include "base/toll.h"
#include "base/wakeup.h"
#include "capture/feed.h"
#include "capture/forward.h"
#include "capture/guard.h"
#include "capture/privileges.h"
#include "capture/program.h"
#include "capture/returning.h"
#include "definition/restore.h"
#include "definition/subscribed.h"
#include "inbox/gap.h"
#include "split/stability.h"
#include "split/timeless.h"
#include "totals/secrecy.h"

typedef struct InboxWriter
{
	DestReceiver base;
	Feed *feed;
	Sign sign;
	Relation inbox; /* opened for the first row */
	Tuplestorestate *written;
} InboxWriter;

void
feed_watch(Feed *feed, Oid relid)
{
	cache_watch(feed->entry, relid);
}

/* Comparing and switching settings is much of what a one-row block costs. */
static List *
settings_that_matter(const Feed *feed)
{
	Stability stability = stability_of((Node *) feed->query, NULL);

	if (stability > STABILITY_ZONE)
		return feed->def->settings;
	foreach_node (DefElem, option, stability == STABILITY_ZONE ? feed->def->settings : NIL)
		if (strcmp(option->defname, "TimeZone") == 0)
			return list_make1(option);
	return NIL;
}

static bool
inbox_fits(Relation inbox, const Feed *feed)
{
	TupleDesc desc = RelationGetDescr(inbox);
	TupleDesc result = program_result_desc(feed->program);

	if (inbox->rd_rel->relkind != RELKIND_RELATION || RelationGetIndexList(inbox) != NIL ||
		desc->natts < result->natts)
		return false;
	for (int i = 0; i < result->natts; i++)
		if (TupleDescAttr(desc, i)->atttypid != TupleDescAttr(result, i)->atttypid)
			return false;
	return feed->def->kind != KIND_LIVE ||
		   (desc->natts > result->natts && TupleDescAttr(desc, result->natts)->atttypid == INT2OID);
}

/* We write the inbox's heap directly, so it must be what we made it. */
static void
prepare_inbox(Feed *feed)
{
	Relation inbox;

	feed_watch(feed, feed->inbox);
	inbox = table_open(feed->inbox, RowExclusiveLock);
	if (feed->program == NULL || !inbox_fits(inbox, feed))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("table \"%s\" has been altered", RelationGetRelationName(inbox)),
				errhint("Drop any index on it, or create \"%s\" again.", feed->def->name));
	feed->inbox_row =
		MakeTupleTableSlot(CreateTupleDescCopy(RelationGetDescr(inbox)), &TTSOpsVirtual);
	table_close(inbox, RowExclusiveLock);
}

static void
prepare_live(Feed *feed)
{
	feed->policy = history_policy(feed->def);
	feed->holds_history = history_is_held(feed->def);
	foreach_ptr (Definition, downstream, definition_list_by_source(feed->def->relid))
	{
		/* It would get our partial rows, past any row_filter. */
		if (downstream->kind != KIND_LIVE || definition_is_sliced(downstream) ||
			downstream->owner != feed->def->owner)
			continue;
		feed->downstream = lappend_oid(feed->downstream, downstream->relid);
	}
}

static void
list_relations(Feed *feed)
{
	Definition *def = feed->def;

	feed->relations = def->kind == KIND_LIVE ? list_make1_oid(definition_root_source(def))
											 : sql_query_relations(feed->query);
	feed->joins = list_length(feed->relations) > 1;
	if (def->kind == KIND_INCREMENTAL)
		feed->relations = lappend_oid(feed->relations, def->target);
	foreach_oid (relation, feed->relations)
		feed_watch(feed, relation);
	feed->calls_owners_code = stability_calls_users_code((Node *) feed->query);
}

static void
name_the_view(void *arg)
{
	const Definition *def = arg;

	if (def->kind == KIND_STATE_TABLE)
		errcontext("noting the keys written to state table \"%s\"", def->name);
	else
		errcontext("updating %s view \"%s\"", definition_kind_name(def->kind), def->name);
}

static void
compile(Feed *feed)
{
	Definition *def = feed->def;
	Assurance privileges = PRIVILEGES_CERTAIN;

	if ((feed->query = definition_part_query(def, PART_BLOCK)) == NULL &&
		(feed->query = definition_part_query(def, PART_QUERY)) == NULL)
		return;
	if (def->kind == KIND_LIVE)
		prepare_live(feed);
	feed->emptied = !history_can_be_refilled(def) && gap_find(def, GAP_EMPTIED, NULL) != GAP_NONE;
	if (def->kind != KIND_STATE_TABLE)
		privileges = privileges_suffice(def, feed->query, feed->entry)
						 ? privileges_for_calls(def, feed->query, feed->entry)
						 : PRIVILEGES_LACKING;
	feed->stopped = privileges == PRIVILEGES_LACKING;
	feed->in_doubt = privileges == PRIVILEGES_IN_DOUBT;
	if (feed->stopped)
		return;

	list_relations(feed);
	feed->settings = settings_that_matter(feed);
	feed->program =
		program_compile(def->kind == KIND_LIVE ? timeless_guard(feed->query) : feed->query);
	feed->entry->watches_types =
		def->kind == KIND_INCREMENTAL || (feed->program && program_uses_domains(feed->program));

	if (def->kind != KIND_INCREMENTAL)
		prepare_inbox(feed);
	if (def->kind == KIND_LIVE)
	{
		program_limit_sums(feed->program);
		feed->reader = block_reader_create(program_result_desc(feed->program),
										   program_result_desc(feed->program));
	}
}

static void *
build_feed(CacheEntry *entry, Oid relid)
{
	Definition *def = definition_find(relid);
	ErrorContextCallback errors = {error_context_stack, name_the_view, def};
	OwnerContext context;
	Feed *feed;

	if (def == NULL || definition_is_sliced(def))
		return NULL;
	feed = palloc(sizeof(Feed));
	*feed = (Feed){.context = entry->context, .def = def, .entry = entry};
	feed->inbox = definition_part(def, PART_INBOX);
	feed_watch(feed, def->source);
	if ((def->kind != KIND_INCREMENTAL && !OidIsValid(feed->inbox)) ||
		definition_is_subscribed(def))
		return NULL;

	error_context_stack = &errors;
	definition_enter(&context, def);
	compile(feed);
	owner_leave(&context);
	error_context_stack = errors.previous;
	return feed->query ? feed : NULL;
}

static bool
live_view_follows(const Feed *feed, Change change, Cause cause)
{
	if (feed->policy == ON_CHANGE_IGNORE)
		return change == CHANGE_INSERT && cause != CAUSE_MERGE;
	return !(change == CHANGE_LOSS || cause == CAUSE_EXPIRY) || !feed->holds_history;
}

static bool
follows(const Feed *feed, Change change, Cause cause)
{
	switch (feed->def->kind)
	{
		case KIND_LIVE:
			return live_view_follows(feed, change, cause);
		case KIND_INCREMENTAL:
			return change == CHANGE_INSERT && cause == CAUSE_USER;
		case KIND_REFRESHABLE:
			return (change == CHANGE_INSERT || change == CHANGE_ATTACH) && cause == CAUSE_USER;
		case KIND_SHARDED:
			return false;
		case KIND_STATE_TABLE:
			return change != CHANGE_DELETE && change != CHANGE_LOSS &&
				   (cause != CAUSE_MERGE || change == CHANGE_INSERT);
	}
	pg_unreachable();
}

Feed *
feed_open_any(Oid relid)
{
	return cache_lookup(build_feed, relid)->value;
}

Feed *
feed_open(Oid relid, Change change, Cause cause)
{
	Feed *feed = feed_open_any(relid);

	if (feed == NULL || !follows(feed, change, cause))
		return NULL;
	if (feed->stopped)
	{
		gap_record(feed->def, GAP_PRIVILEGE);
		return NULL;
	}
	return change == CHANGE_INSERT && restore_in_session() && !guard_admits_restored_rows(feed->def)
			   ? NULL
			   : feed;
}

/* Without GROUP BY, a block whose rows were all filtered out still gives a row. */
static bool
counts_no_rows(const InboxWriter *writer, TupleTableSlot *row)
{
	return writer->feed->def->kind == KIND_LIVE && writer->feed->query->groupClause == NIL &&
		   (row->tts_isnull[0] || (writer->sign != SIGN_STALE && row->tts_values[0] == 0));
}

static bool
write_to_inbox(TupleTableSlot *row, DestReceiver *self)
{
	InboxWriter *writer = (InboxWriter *) self;
	TupleTableSlot *slot = writer->feed->inbox_row;
	int ncolumns = row->tts_tupleDescriptor->natts;

	if (counts_no_rows(writer, row))
		return true;
	if (writer->inbox == NULL)
		writer->inbox = table_open(writer->feed->inbox, RowExclusiveLock);

	ExecClearTuple(slot);
	memset(slot->tts_isnull, true, slot->tts_tupleDescriptor->natts);
	memcpy(slot->tts_values, row->tts_values, sizeof(Datum) * ncolumns);
	memcpy(slot->tts_isnull, row->tts_isnull, sizeof(bool) * ncolumns);
	if (writer->feed->def->kind == KIND_LIVE)
	{
		slot->tts_values[ncolumns] = Int16GetDatum(writer->sign);
		slot->tts_isnull[ncolumns] = false;
	}
	simple_table_tuple_insert(writer->inbox, ExecStoreVirtualTuple(slot));

	if (writer->written != NULL)
		tuplestore_puttupleslot(writer->written, row);
	return true;
}

/* A roll-up of a roll-up takes the partial rows as its block, with the same sign. */
void
feed_push_downstream(Feed *feed, Tuplestorestate *written, Sign sign, Change change, Cause cause)
{
	check_stack_depth();
	foreach_oid (consumer, tuplestore_tuple_count(written) > 0 ? feed->downstream : NIL)
	{
		Feed *downstream = feed_open(consumer, change, cause);

		if (downstream != NULL)
			feed_push(downstream, block_of_store(feed->reader, written), sign, change, cause);
	}
}

static void
feed_inbox(Feed *feed, RowBlock *block, Sign sign, Change change, Cause cause)
{
	InboxWriter writer = {{write_to_inbox}, feed, sign};

	Assert(definition_is_entered(feed->def));
	if (feed->downstream != NIL)
		writer.written = tuplestore_begin_heap(false, false, work_mem);
	timeless_is_enforced = sign != SIGN_REMOVED;
	program_run(feed->program, block, &writer.base);
	if (writer.inbox != NULL)
	{
		/*
		 * Busy writers who kept the lock would never let a swollen inbox shrink.
		 * Whatever empties or replaces it waits for the source's writers anyway.
		 */
		table_close(writer.inbox, RowExclusiveLock);
		if (feed->def->kind != KIND_REFRESHABLE)
			wakeup_merge_at_commit(feed->def->relid);
	}
	if (writer.written != NULL)
	{
		feed_push_downstream(feed, writer.written, sign, change, cause);
		tuplestore_end(writer.written);
	}
}

static bool
reads_all(Feed *feed, Oid writer)
{
	if (writer != feed->last_writer)
	{
		feed->last_writer_reads_all =
			has_privs_of_role(writer, feed->def->owner) ||
			(!feed->calls_owners_code && privileges_read_all(feed->relations, writer));
		feed->last_writer = writer;
	}
	return feed->last_writer_reads_all;
}

/*
 * An error reaches the current user, and then the session's.  Of an insert into the
 * only table that is read, it can quote just the writer's own values, but its
 * detail may add the target's.
 */
static Withheld
withheld_from_writer(Feed *feed, Change change)
{
	Oid owner = feed->def->owner;

	if ((GetUserId() == owner || reads_all(feed, GetUserId())) &&
		(GetOuterUserId() == owner || reads_all(feed, GetOuterUserId())))
		return WITHHOLD_NOTHING;
	return change == CHANGE_INSERT && !feed->joins && !feed->calls_owners_code ? WITHHOLD_DETAIL
																			   : WITHHOLD_MESSAGE;
}

typedef struct Push
{
	Feed *feed;
	RowBlock *block;
	Sign sign;
	Change change;
	Cause cause;
} Push;

static void
push_block(void *arg)
{
	Push *push = arg;

	if (push->feed->def->kind == KIND_INCREMENTAL)
		forward_block(push->feed, push->block);
	else
		feed_inbox(push->feed, push->block, push->sign, push->change, push->cause);
}

static void
push_as_owner(Feed *feed, RowBlock *block, Sign sign, Change change, Cause cause)
{
	Push push = {feed, block, sign, change, cause};
	bool denied = false;
	ErrorContextCallback errors = {error_context_stack, name_the_view, feed->def};
	OwnerContext context;
	instr_time start;

	INSTR_TIME_SET_CURRENT(start);
	feed->entry->busy = true;
	error_context_stack = &errors;
	owner_enter(&context, feed->def->owner, feed->settings);
	if (feed->in_doubt)
		denied = !privileges_try(push_block, &push);
	else
		push_block(&push);
	owner_leave(&context);
	error_context_stack = errors.previous;

	/* A feed that an error has cut short stays busy, and so is not used again. */
	feed->entry->busy = denied;
	if (denied)
		gap_record(feed->def, GAP_PRIVILEGE);
	toll_add(feed->def->relid, start);
}

void
feed_push(Feed *feed, RowBlock *block, Sign sign, Change change, Cause cause)
{
	Withheld withheld = withheld_from_writer(feed, change);
	MemoryContext context = CurrentMemoryContext;
	bool has_them = change == CHANGE_ATTACH && returning_is_counted(feed->def);

	if (has_them && feed->def->kind != KIND_LIVE)
		return;
	if (withheld == WITHHOLD_NOTHING)
	{
		push_as_owner(feed, block, has_them ? SIGN_STALE : sign, change, cause);
		return;
	}
	PG_TRY();
	{
		push_as_owner(feed, block, has_them ? SIGN_STALE : sign, change, cause);
	}
	PG_CATCH();
	{
		secrecy_withhold_from_writer(feed->def->name, withheld, context);
	}
	PG_END_TRY();
}
