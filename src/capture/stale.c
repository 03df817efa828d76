/*
 * stale.c
 *    Marking a live view's groups for recomputation.
 *
 * A mark is a row of the inbox, so it needs no lock that a job holds, and
 * readers heed it from the moment that it commits.
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "miscadmin.h"
#include "utils/snapmgr.h"

#include "base/foreach.h"
#include "base/sql.h"
#include "base/wakeup.h"
#include "capture/log.h"
#include "capture/program.h"
#include "capture/stale.h"
#include "inbox/gap.h"
#include "inbox/inbox.h"
#include "totals/rollup.h"

typedef struct Marking
{
	const Rollup *rollup;
	Relation inbox; /* NULL if only the views downstream are marked */
	TupleTableSlot *mark;
	TupleDesc partial; /* a mark less its sign */
	Tuplestorestate *marks;
} Marking;

void
stale_mark_view(const Definition *def)
{
	gap_mark_stale(def);
	wakeup_job_at_commit(def->relid);
}

static void
mark_everything(Feed *feed, bool itself)
{
	check_stack_depth();
	if (itself)
		stale_mark_view(feed->def);
	foreach_oid (next, feed->downstream)
	{
		Feed *downstream = feed_open(next, CHANGE_LOSS, CAUSE_USER);

		if (downstream != NULL)
			mark_everything(downstream, true);
	}
}

/* A mark has a group's keys, a row count of 0, and no measures. */
static void
mark_group(TupleTableSlot *keys, void *arg)
{
	Marking *marking = arg;
	TupleTableSlot *mark = ExecStoreAllNullTuple(marking->mark);
	int nkeys = marking->rollup->nkeys;
	int ncolumns = marking->rollup->ncolumns;

	slot_getallattrs(keys);
	memcpy(mark->tts_values, keys->tts_values, sizeof(Datum) * nkeys);
	memcpy(mark->tts_isnull, keys->tts_isnull, sizeof(bool) * nkeys);
	mark->tts_values[nkeys] = Int64GetDatum(0);
	mark->tts_values[ncolumns] = Int16GetDatum(SIGN_STALE);
	mark->tts_isnull[nkeys] = mark->tts_isnull[ncolumns] = false;

	tuplestore_putvalues(marking->marks, marking->partial, mark->tts_values, mark->tts_isnull);
	if (marking->inbox != NULL)
		simple_table_tuple_insert(marking->inbox, mark);
}

static void
mark_groups(Feed *feed, Node *condition, bool itself)
{
	Rollup *rollup = rollup_open(feed->def->relid);
	char *keys = stored_column_list(rollup->columns, rollup->nkeys, NULL);
	char *where = sql_expression_text(condition, rollup->rows, NULL);
	Marking marking = {rollup, itself ? table_open(rollup->inbox, RowExclusiveLock) : NULL,
					   MakeSingleTupleTableSlot(rollup->desc, &TTSOpsVirtual),
					   program_result_desc(feed->program),
					   tuplestore_begin_heap(false, false, work_mem)};

	/* The query may run in parallel, where no transaction ID can be assigned. */
	(void) GetCurrentTransactionId();
	CommandCounterIncrement();
	PushActiveSnapshot(GetLatestSnapshot());
	sql_run_query(
		sql_parse_select(psprintf("SELECT %s FROM %s WHERE %s UNION SELECT %s FROM %s WHERE %s",
								  keys, sql_relation_name(rollup->rows), where, keys,
								  sql_relation_name(rollup->inbox), where)),
		sql_row_receiver(mark_group, &marking));
	PopActiveSnapshot();

	feed_push_downstream(feed, marking.marks, SIGN_STALE, CHANGE_LOSS, CAUSE_USER);
	tuplestore_end(marking.marks);
	ExecDropSingleTupleTableSlot(marking.mark);
	if (itself)
	{
		table_close(marking.inbox, NoLock);
		wakeup_job_at_commit(feed->def->relid);
	}
}

/* Its storage may then lack groups that the views downstream have. */
static bool
waits_for_fill(const Definition *def)
{
	bool waits;

	CommandCounterIncrement();
	PushActiveSnapshot(GetLatestSnapshot());
	waits = inbox_has_whole_fill(def);
	PopActiveSnapshot();
	return waits;
}

void
stale_mark(Feed *feed, Node *condition, bool itself)
{
	bool may_query = !feed->stopped && object_aclcheck(NamespaceRelationId, feed->def->namespace,
													   feed->def->owner, ACL_USAGE) == ACLCHECK_OK;

	Assert(definition_is_entered(feed->def));
	log_everything(feed->def->relid);
	if (condition == NULL || !may_query || rollup_open(feed->def->relid)->nkeys == 0 ||
		(feed->downstream != NIL && waits_for_fill(feed->def)))
		mark_everything(feed, itself);
	else if (itself || feed->downstream != NIL)
		mark_groups(feed, condition, itself);
}
