/*
 * merge.c
 *    One step of merging a state table: taking keys from its inbox.
 *
 * A key leaves the inbox only when all of its rows that the snapshot shows have
 * been merged.  Rows that commit later bring an inbox row of their own.
 *
 * If a batch of keys fails, we halve it until the keys at fault stand alone.
 * Those stay in the inbox with their error, and are left alone until they are
 * written again or someone calls optimize().
 */
#include "postgres.h"

#include "access/table.h"
#include "access/tableam.h"
#include "access/xact.h"
#include "catalog/pg_type.h"
#include "miscadmin.h"
#include "utils/builtins.h"
#include "utils/memutils.h"
#include "utils/snapmgr.h"

#include "base/sql.h"
#include "base/subtransaction.h"
#include "base/wakeup.h"
#include "engine/step.h"
#include "overlay/key_walk.h"
#include "overlay/unmerged.h"

/* A step looks at no more failed keys than this in vain. */
#define MAX_REVIEWS 10

typedef struct FoundKey
{
	ItemPointerData entry;
	char *error; /* NULL if the key has been written since it last failed */
} FoundKey;

typedef struct Batch
{
	const Definition *def;
	const Engine *engine;
	Combiner *combiner;
	bool writes_directly;
	Relation inbox;
	MergeStep *step;
	int64 budget; /* rows of the table that may still go */

	KeySet *set;
	List *found; /* FoundKeys, by their numbers in it */
	List *failed_rows;
	int64 skip; /* new inbox rows that are still to be passed over */
	bool has_mark;
	InboxKey *keys;
	int nkeys;
	int64 entries; /* new inbox rows that it took */
	int nfailed;   /* keys, in this batch or earlier */
	char *error;   /* of one of them */
} Batch;

/* Under an old snapshot the row may be gone already. */
static void
remove_entry(Batch *batch, ItemPointer entry)
{
	TM_FailureData failure;

	if (table_tuple_delete(batch->inbox, entry, GetCurrentCommandId(true), GetActiveSnapshot(),
						   InvalidSnapshot, true, &failure, false) == TM_Ok)
		batch->step->rows++;
}

/* Errors that would strike any key, or that the next try may not meet. */
static bool
is_no_fault_of_the_key(int code)
{
	switch (ERRCODE_TO_CATEGORY(code))
	{
		case ERRCODE_FEATURE_NOT_SUPPORTED:
		case ERRCODE_INSUFFICIENT_RESOURCES:
		case ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE:
		case ERRCODE_OPERATOR_INTERVENTION:
		case ERRCODE_SYSTEM_ERROR:
		case ERRCODE_TRANSACTION_ROLLBACK:
			return true;
		default:
			return code == ERRCODE_INSUFFICIENT_PRIVILEGE;
	}
}

typedef struct Collapse
{
	Batch *batch;
	InboxKey *keys;
	int count;
	int64 budget;
} Collapse;

/* A connection of its own frees its plans and rows, however it ends. */
static void
collapse(void *arg)
{
	Collapse *call = arg;
	Batch *batch = call->batch;

	SPI_connect();
	batch->budget -=
		batch->writes_directly
			? engine_collapse_directly(batch->combiner, batch->set, call->keys, call->count,
									   call->budget)
			: engine_collapse(batch->def, batch->engine, call->keys, call->count, call->budget);
	SPI_finish();
}

/* Returns NULL, or the message of the error that undid the attempt. */
static char *
try_collapse(Batch *batch, InboxKey *keys, int count, int64 budget)
{
	ErrorData *error = subtransaction_try(collapse, &(Collapse){batch, keys, count, budget});

	if (error == NULL)
		return NULL;
	if (is_no_fault_of_the_key(error->sqlerrcode))
		ReThrowError(error);
	for (int i = 0; i < count; i++)
		keys[i].merged = keys[i].blocked = false;
	return error->message;
}

/* Its rows may have been deleted since.  With no budget, an attempt only looks. */
static void
review_failed(Batch *batch, InboxKey *key, char *error)
{
	if (batch->nfailed < MAX_REVIEWS && try_collapse(batch, key, 1, 0) == NULL && key->merged)
		remove_entry(batch, &key->entry);
	else
	{
		batch->error = error;
		batch->nfailed++;
	}
}

static char *
key_columns(const Engine *engine)
{
	List *columns = NIL;

	for (int i = 1; i <= list_length(engine->keys); i++)
		columns = lappend(columns, psprintf("key%d", i));
	return sql_join(columns, ", ");
}

/* One inbox row is enough to stand for a key.  New ones come first. */
static void
take_entry(Batch *batch, HeapTuple row)
{
	MemoryContext old = MemoryContextSwitchTo(GetMemoryChunkContext(batch->set));
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];
	char *error = combiner_read_entry(batch->combiner, row, values, nulls);

	if (key_set_add(batch->set, values, nulls) < list_length(batch->found))
		remove_entry(batch, &row->t_self);
	else
	{
		FoundKey *key = palloc(sizeof(FoundKey));

		*key = (FoundKey){row->t_self, error};
		batch->found = lappend(batch->found, key);
	}
	MemoryContextSwitchTo(old);
}

static bool
consider_entry(HeapTuple row, void *arg)
{
	Batch *batch = arg;
	MemoryContext old;

	if (heap_attisnull(row, batch->combiner->nkeys + 1, batch->combiner->inbox_desc))
	{
		if (batch->skip-- > 0)
			return true;
		take_entry(batch, row);
		return ++batch->entries < batch->step->limit;
	}
	old = MemoryContextSwitchTo(GetMemoryChunkContext(batch->set));
	batch->failed_rows = lappend(batch->failed_rows, heap_copytuple(row));
	MemoryContextSwitchTo(old);
	return true;
}

/* While triggers are off, the keys that it finds would be out of date at once. */
static void
replace_mark(Batch *batch, HeapTuple mark)
{
	if (batch->combiner->is_blind)
		return;
	remove_entry(batch, &mark->t_self);
	if (!batch->has_mark)
		engine_queue_unmerged(batch->def, batch->engine);
	batch->has_mark = true;
}

/* Only the batch that reaches the inbox's end has all the failed keys, and looks at those. */
static void
take_keys(Batch *batch, int64 skip)
{
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];
	KeyWalk *walk;
	int number;
	ListCell *cell;

	batch->set = key_set_create(batch->combiner->key_columns, batch->combiner->nkeys);
	batch->found = batch->failed_rows = NIL;
	batch->skip = skip;
	batch->entries = batch->nkeys = 0;
	unmerged_scan(batch->combiner->inbox, GetActiveSnapshot(), consider_entry, batch);
	foreach (cell, batch->entries < batch->step->limit ? batch->failed_rows : NIL)
		if (combiner_read_entry(batch->combiner, lfirst(cell), values, nulls)[0] == '\0')
			replace_mark(batch, lfirst(cell));
		else
			take_entry(batch, lfirst(cell));

	batch->keys = palloc(batch->set->count * sizeof(InboxKey));
	walk = key_walk_begin(batch->set, NULL, 0);
	while ((number = key_walk_next(walk, NULL, NULL)) >= 0)
	{
		FoundKey *found = list_nth(batch->found, number);
		InboxKey *key = &batch->keys[batch->nkeys];

		*key = (InboxKey){found->entry, number, key_set_entry(batch->set, number)->nulls};
		if (found->error == NULL)
			batch->nkeys++;
		else
			review_failed(batch, key, found->error);
	}
}

static void
mark_failed(Batch *batch, InboxKey *key, const char *message)
{
	char *sql = psprintf("UPDATE %s SET error = pg_catalog.format('key %%s: %%s', ROW(%s), %s) "
						 "WHERE ctid OPERATOR(pg_catalog.=) '(%u,%u)' RETURNING error",
						 definition_part_sql(batch->def, PART_INBOX), key_columns(batch->engine),
						 quote_literal_cstr(message), ItemPointerGetBlockNumber(&key->entry),
						 ItemPointerGetOffsetNumber(&key->entry));
	SPIPlanPtr plan = engine_step_prepare(sql, 0);

	engine_step_execute(plan, NULL);
	if (SPI_processed > 0)
		batch->error = TextDatumGetCString(engine_step_value(0, 1));
	batch->nfailed++;
	key->failed = true;
	SPI_freetuptable(SPI_tuptable);
	SPI_freeplan(plan);
}

static void
merge_keys(Batch *batch, InboxKey *keys, int count)
{
	char *message;
	int done = 0;

	check_stack_depth();
	if (batch->budget <= 0 || count == 0)
		return;
	message = try_collapse(batch, keys, count, batch->budget);
	if (message == NULL)
	{
		/* Blocked keys may have taken up the budget without spending it. */
		while (done < count && (keys[done].merged || keys[done].blocked))
			done++;
		if (done > 0)
			merge_keys(batch, keys + done, count - done);
	}
	else if (count == 1)
		mark_failed(batch, keys, message);
	else
	{
		merge_keys(batch, keys, count / 2);
		merge_keys(batch, keys + count / 2, count - count / 2);
	}
}

/* Keys with the same parts NULL go together, and stay in the index's order. */
static void
merge_batch(Batch *batch)
{
	InboxKey *rest = palloc(batch->nkeys * sizeof(InboxKey));

	for (int start = 0, end; start < batch->nkeys; start = end)
	{
		uint32 nulls = batch->keys[start].nulls;
		int nrest = 0;

		end = start;
		for (int i = start; i < batch->nkeys; i++)
			if (batch->keys[i].nulls == nulls)
				batch->keys[end++] = batch->keys[i];
			else
				rest[nrest++] = batch->keys[i];
		memcpy(batch->keys + end, rest, nrest * sizeof(InboxKey));
		merge_keys(batch, batch->keys + start, end - start);
	}
}

/* Removes the merged keys from the inbox, and returns how many others are blocked. */
static int
settle_batch(Batch *batch, bool *unfinished)
{
	int blocked = 0;

	for (int i = 0; i < batch->nkeys; i++)
		if (batch->keys[i].merged)
			remove_entry(batch, &batch->keys[i].entry);
		else if (batch->keys[i].blocked)
			blocked++;
		else if (!batch->keys[i].failed)
			*unfinished = true;
	return blocked;
}

static MergeOutcome
merge_inbox(const Definition *def, const Engine *engine, MergeStep *step)
{
	Batch batch = {.def = def, .engine = engine, .step = step, .budget = step->limit};
	int64 skip = 0;
	int blocked = 0;
	bool more;
	bool progress;

	if (engine->keys != NIL && !engine_has_index(def->relid, engine->keys))
		ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
				errmsg("cannot merge table \"%s\" without an index on its key", def->name),
				errhint("SELECT matview_ch.set_engine(%s) makes one.",
						quote_literal_cstr(definition_name_sql(def))));
	batch.combiner = combiner_open(def->relid);
	batch.writes_directly = engine_can_write_directly(batch.combiner);
	batch.inbox = table_open(batch.combiner->inbox, NoLock);

	/* A whole batch of blocked keys must not hold up those behind it. */
	do
	{
		take_keys(&batch, skip);
		skip += batch.entries;
		merge_batch(&batch);
		more = batch.entries == step->limit || batch.has_mark;
		blocked += settle_batch(&batch, &more);
		progress = step->rows > 0 || batch.budget < step->limit || batch.nfailed > 0;
	} while (batch.entries == step->limit && !progress);
	table_close(batch.inbox, NoLock);

	if (batch.nfailed == 1)
		step->exception = psprintf("could not merge %s", batch.error);
	else if (batch.nfailed > 1)
		step->exception =
			psprintf("could not merge %d keys, among them %s", batch.nfailed, batch.error);
	if (more && progress)
		return MERGE_MORE;
	return blocked > 0 ? MERGE_BUSY : MERGE_DONE;
}

MergeOutcome
engine_merge_step(const Definition *def, MergeStep *step)
{
	if (!OidIsValid(definition_part(def, PART_INBOX)))
		return MERGE_DONE;
	return engine_step_run(def, step, merge_inbox);
}

/* The table is locked, but may have rows that the transaction's snapshot does not show. */
void
engine_queue_unmerged(const Definition *def, const Engine *engine)
{
	Assert(definition_is_entered(def));
	sql_run_at(GetLatestSnapshot(), "INSERT INTO %s %s", definition_part_sql(def, PART_INBOX),
			   engine_unmerged_sql(engine));
	wakeup_merge_at_commit(def->relid);
}

void
engine_retry_failed(const Definition *def)
{
	Assert(definition_is_entered(def));
	if (OidIsValid(definition_part(def, PART_INBOX)))
		sql_run("UPDATE %s SET error = NULL WHERE error OPERATOR(pg_catalog.<>) ''",
				definition_part_sql(def, PART_INBOX));
}
