/*
 * shuffle.c
 *    Rows that a transaction takes out of a default partition, to put them in a new one.
 *
 * PostgreSQL makes no partition for rows that the default one holds, so tools such
 * as pg_partman delete them, make it, and insert them again.  A view that follows
 * only inserts must not count them twice.  They are known by a hash of their
 * values, which is logged so that a subtransaction's abort can be undone.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "utils/datum.h"
#include "utils/hsearch.h"
#include "utils/memutils.h"

#include "base/foreach.h"
#include "capture/shuffle.h"

typedef struct Step
{
	uint64 row;
	int delta; /* 1 if it was deleted, -1 if it came back */
	SubTransactionId subxact;
} Step;

typedef struct Absentee
{
	uint64 row;
	int count;
} Absentee;

/* In TopTransactionContext. */
typedef struct Journal
{
	Oid source;
	bool has_new_partition;
	HTAB *absentees;
	Step *steps;
	Size nsteps;
	Size capacity;
} Journal;

struct Shuffle
{
	BlockReader *reader;
	Tuplestorestate *moved;
	Tuplestorestate *others;
};

static List *journals = NIL;

static void
end_with_transaction(XactEvent event, void *arg)
{
	if (event != XACT_EVENT_PRE_COMMIT && event != XACT_EVENT_PRE_PREPARE)
		journals = NIL;
}

static void
end_with_subtransaction(SubXactEvent event, SubTransactionId subxact, SubTransactionId parent,
						void *arg)
{
	foreach_ptr (Journal, journal, event == SUBXACT_EVENT_ABORT_SUB ? journals : NIL)
	{
		while (journal->nsteps > 0 && journal->steps[journal->nsteps - 1].subxact >= subxact)
		{
			Step *step = &journal->steps[--journal->nsteps];

			((Absentee *) hash_search(journal->absentees, &step->row, HASH_FIND, NULL))->count -=
				step->delta;
		}
	}
}

static Journal *
journal_of(Oid source)
{
	foreach_ptr (Journal, journal, journals)
		if (journal->source == source)
			return journal;
	return NULL;
}

static Journal *
start_journal(Oid source)
{
	static bool registered = false;
	HASHCTL control = {
		.keysize = sizeof(uint64), .entrysize = sizeof(Absentee), .hcxt = TopTransactionContext};
	MemoryContext old = MemoryContextSwitchTo(TopTransactionContext);
	Journal *journal = palloc(sizeof(Journal));

	if (!registered)
	{
		RegisterXactCallback(end_with_transaction, NULL);
		RegisterSubXactCallback(end_with_subtransaction, NULL);
		registered = true;
	}
	*journal = (Journal){.source = source,
						 .absentees = hash_create("matview_ch moving rows", 256, &control,
												  HASH_ELEM | HASH_BLOBS | HASH_CONTEXT),
						 .steps = palloc(sizeof(Step) * 256),
						 .capacity = 256};
	journals = lappend(journals, journal);
	MemoryContextSwitchTo(old);
	return journal;
}

static uint64
hash_row(TupleTableSlot *row)
{
	uint64 hash = 0;

	CHECK_FOR_INTERRUPTS();
	slot_getallattrs(row);
	for (int i = 0; i < row->tts_nvalid; i++)
	{
		Form_pg_attribute attribute = TupleDescAttr(row->tts_tupleDescriptor, i);
		bool absent = row->tts_isnull[i] || attribute->attisdropped;

		hash =
			hash * UINT64CONST(0x9e3779b97f4a7c15) +
			(absent ? 1
					: datum_image_hash(row->tts_values[i], attribute->attbyval, attribute->attlen));
	}
	return hash;
}

/* False, with nothing done, if that would bring back a row which is not absent. */
static bool
take_step(Journal *journal, TupleTableSlot *row, int delta)
{
	uint64 hash = hash_row(row);
	bool found;
	Absentee *absentee =
		hash_search(journal->absentees, &hash, delta > 0 ? HASH_ENTER : HASH_FIND, &found);

	if (!found && absentee != NULL)
		absentee->count = 0;
	if (absentee == NULL || absentee->count + delta < 0)
		return false;
	if (journal->nsteps == journal->capacity)
	{
		journal->steps = repalloc_huge(journal->steps, sizeof(Step) * journal->capacity * 2);
		journal->capacity *= 2;
	}
	journal->steps[journal->nsteps++] = (Step){hash, delta, GetCurrentSubTransactionId()};
	absentee->count += delta;
	return true;
}

void
shuffle_note_deleted(Oid source, RowBlock *rows)
{
	Journal *journal = journal_of(source) ? journal_of(source) : start_journal(source);
	TupleTableSlot *row;

	for (rows->rewind(rows); (row = rows->next(rows)) != NULL;)
		(void) take_step(journal, row, 1);
}

void
shuffle_note_new_partition(Oid source)
{
	if (journal_of(source) != NULL)
		journal_of(source)->has_new_partition = true;
}

bool
shuffle_is_under_way(Oid source)
{
	Journal *journal = journal_of(source);

	return journal != NULL && journal->has_new_partition;
}

Shuffle *
shuffle_split(Oid source, RowBlock *rows)
{
	Journal *journal = journal_of(source);
	Shuffle *shuffle = palloc(sizeof(Shuffle));
	TupleTableSlot *row;

	*shuffle = (Shuffle){block_reader_create(rows->desc, rows->desc),
						 tuplestore_begin_heap(false, false, work_mem),
						 tuplestore_begin_heap(false, false, work_mem)};
	for (rows->rewind(rows); (row = rows->next(rows)) != NULL;)
		tuplestore_puttupleslot(take_step(journal, row, -1) ? shuffle->moved : shuffle->others,
								row);
	return shuffle;
}

static void
push(Shuffle *shuffle, Tuplestorestate *rows, Oid consumer, Change change, Cause cause)
{
	Feed *feed = tuplestore_tuple_count(rows) > 0 ? feed_open(consumer, change, cause) : NULL;

	if (feed != NULL)
		feed_push(feed, block_of_store(shuffle->reader, rows), SIGN_ADDED, change, cause);
}

void
shuffle_push(Shuffle *shuffle, Oid consumer, Change change, Cause cause)
{
	push(shuffle, shuffle->moved, consumer, CHANGE_UPDATE, cause);
	push(shuffle, shuffle->others, consumer, change, cause);
}

void
shuffle_end(Shuffle *shuffle)
{
	tuplestore_end(shuffle->moved);
	tuplestore_end(shuffle->others);
}
