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
#include "utils/array.h"
#include "utils/builtins.h"
#include "utils/snapmgr.h"

#include "base/sql.h"
#include "base/subtransaction.h"
#include "engine/step.h"

/* A step looks at no more failed keys than this in vain. */
#define MAX_REVIEWS 10

typedef struct Batch
{
	const Definition *def;
	const Engine *engine;
	Relation inbox;
	MergeStep *step;
	int64 budget; /* rows of the table that may still go */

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
		engine_collapse(batch->def, batch->engine, call->keys, call->count, call->budget);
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

/*
 * One row for each key: its inbox rows, how many are new, an earlier error, the
 * one to keep, and the key.  Finding the failed ones takes a scan of the
 * whole inbox, so only the batch that reaches its end does that.
 */
static char *
batch_statement(const Batch *batch, int64 skip)
{
	char *inbox = definition_part_sql(batch->def, PART_INBOX);
	char *keys = key_columns(batch->engine);
	long long limit = batch->step->limit;

	return psprintf(
		"WITH fresh AS (SELECT ctid, * FROM %s WHERE error IS NULL OFFSET %lld LIMIT %lld) "
		"SELECT pg_catalog.array_agg(ctid), "
		"pg_catalog.count(*) FILTER (WHERE error IS NULL), pg_catalog.min(error), "
		"COALESCE(pg_catalog.min(ctid) FILTER (WHERE error IS NULL), pg_catalog.min(ctid))%s%s "
		"FROM (TABLE fresh UNION ALL SELECT ctid, * FROM %s WHERE error IS NOT NULL "
		"AND (SELECT pg_catalog.count(*) FROM fresh) OPERATOR(pg_catalog.<) %lld) AS i %s",
		inbox, (long long) skip, limit, keys[0] ? ", " : "", keys, inbox, limit,
		keys[0] ? psprintf("GROUP BY %s ORDER BY %s", keys, keys)
				: "HAVING pg_catalog.count(*) OPERATOR(pg_catalog.>) 0");
}

#define FIRST_KEY_COLUMN 5

/* One inbox row is enough to stand for a key. */
static void
take_key(Batch *batch, uint64 row)
{
	ArrayType *array = DatumGetArrayTypeP(engine_step_value(row, 1));
	int64 fresh = DatumGetInt64(engine_step_value(row, 2));
	ItemPointer kept = (ItemPointer) DatumGetPointer(engine_step_value(row, 4));
	InboxKey *key = &batch->keys[batch->nkeys];
	Datum *entries;
	int count;

	deconstruct_array(array, TIDOID, sizeof(ItemPointerData), false, TYPALIGN_SHORT, &entries, NULL,
					  &count);
	for (int i = 0; i < count; i++)
		if (!ItemPointerEquals((ItemPointer) DatumGetPointer(entries[i]), kept))
			remove_entry(batch, (ItemPointer) DatumGetPointer(entries[i]));

	*key = (InboxKey){.entry = *kept};
	for (int i = 0; i < list_length(batch->engine->keys); i++)
		if (heap_attisnull(SPI_tuptable->vals[row], FIRST_KEY_COLUMN + i, SPI_tuptable->tupdesc))
			key->nulls |= 1U << i;

	if (fresh > 0)
	{
		batch->nkeys++;
		batch->entries += fresh;
	}
	else
		review_failed(batch, key, TextDatumGetCString(engine_step_value(row, 3)));
}

static void
take_keys(Batch *batch, int64 skip)
{
	uint64 count;

	engine_step_execute(engine_step_prepare(batch_statement(batch, skip), 0), NULL);
	count = SPI_processed;
	batch->keys = palloc(count * sizeof(InboxKey));
	batch->nkeys = 0;
	batch->entries = 0;
	for (uint64 row = 0; row < count; row++)
	{
		CHECK_FOR_INTERRUPTS();
		take_key(batch, row);
	}
	SPI_freetuptable(SPI_tuptable);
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
	batch.inbox = table_open(definition_part(def, PART_INBOX), NoLock);

	/* A whole batch of blocked keys must not hold up those behind it. */
	do
	{
		take_keys(&batch, skip);
		skip += batch.entries;
		merge_batch(&batch);
		more = batch.entries == step->limit;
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

void
engine_retry_failed(const Definition *def)
{
	Assert(definition_is_entered(def));
	if (OidIsValid(definition_part(def, PART_INBOX)))
		sql_run("UPDATE %s SET error = NULL WHERE error IS NOT NULL",
				definition_part_sql(def, PART_INBOX));
}
