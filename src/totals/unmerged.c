/*
 * unmerged.c
 *    What one statement sees in a live view's inbox.
 *
 * A read needs the inbox twice: its keys, to leave out the merged rows that it
 * has overtaken, and its rows, for the pending totals.  A join may ask for those
 * again for each outer row.  So whichever comes first groups the rows, and
 * keeps that until the statement ends.
 */
#include "postgres.h"

#include "access/xlog.h"
#include "common/pg_prng.h"
#include "lib/ilist.h"
#include "utils/memutils.h"

#include "base/compat.h"
#include "definition/writes.h"
#include "totals/unmerged.h"

typedef struct Reading
{
	dlist_node node;
	MemoryContextCallback forget;
	const EState *estate;
	Oid inbox;
	RowGroups *rows;
	KeySet *keys;  /* once they have been asked for */
	uint64 ticket; /* random, so that a value kept from another statement finds nothing */
} Reading;

/* A value of type key_set is either this, which is cheap to copy, or a longer flat set. */
typedef struct KeyTicket
{
	int32 vl_len_;
	uint64 ticket;
} KeyTicket;

/* Or else it is a pass, which is shorter than both.  The type has no input, so none can be forged.
 */
typedef struct Pass
{
	int32 vl_len_;
	Oid owner;
} Pass;

/* Each is in its statement's memory, and leaves the list along with that. */
static dlist_head readings = DLIST_STATIC_INIT(readings);

static void
forget_reading(void *reading)
{
	dlist_delete(&((Reading *) reading)->node);
}

static bool
hold_row(HeapTuple row, void *arg)
{
	RowGroups **groups = arg;

	if (rollup_marks_everything((*groups)->rollup, row))
	{
		(*groups)->keys->everything = true;
		return false;
	}
	if (!row_groups_add(*groups, row))
		*groups = NULL;
	return *groups != NULL;
}

static RowGroups *
hold_rows(EState *estate, const Rollup *rollup, bool misses_rows)
{
	MemoryContext context =
		AllocSetContextCreate(estate->es_query_cxt, "matview_ch unmerged", ALLOCSET_DEFAULT_SIZES);
	MemoryContext old = MemoryContextSwitchTo(context);
	RowGroups *groups = row_groups_create(rollup);

	groups->keys->everything = misses_rows;
	if (!misses_rows)
		rollup_scan_inbox(rollup, estate->es_snapshot, hold_row, &groups);
	MemoryContextSwitchTo(old);
	if (groups == NULL)
		MemoryContextDelete(context);
	return groups;
}

static Reading *
reading_of(EState *estate, const Rollup *rollup)
{
	Reading *reading;
	bool misses_rows;
	dlist_iter iter;

	dlist_foreach (iter, &readings)
	{
		reading = dlist_container(Reading, node, iter.cur);
		if (reading->estate == estate && reading->inbox == rollup->inbox)
			return reading;
	}

	/* The source may have rows of which the inbox knows nothing. */
	misses_rows = rollup->blind ||
				  writes_are_open(rollup->root, rollup->followed_writes, estate->es_snapshot);

	/* Held rows are fetched later, and a standby must not keep the inbox locked until then. */
	reading = MemoryContextAlloc(estate->es_query_cxt, sizeof(Reading));
	*reading = (Reading){.forget = {forget_reading, reading},
						 .estate = estate,
						 .inbox = rollup->inbox,
						 .rows = RecoveryInProgress() && !misses_rows
									 ? NULL
									 : hold_rows(estate, rollup, misses_rows),
						 .ticket = pg_prng_uint64(&pg_global_prng_state)};
	dlist_push_head(&readings, &reading->node);
	MemoryContextRegisterResetCallback(estate->es_query_cxt, &reading->forget);
	return reading;
}

const RowGroups *
unmerged_rows(EState *estate, const Rollup *rollup)
{
	return reading_of(estate, rollup)->rows;
}

typedef struct KeySearch
{
	const Rollup *rollup;
	KeySet *keys;
} KeySearch;

static bool
note_key(HeapTuple row, void *arg)
{
	KeySearch *search = arg;
	Datum values[INDEX_MAX_KEYS];
	bool nulls[INDEX_MAX_KEYS];

	rollup_keys_of(search->rollup, row, values, nulls);
	(void) key_set_add(search->keys, values, nulls);
	search->keys->everything = rollup_marks_everything(search->rollup, row);
	return !search->keys->everything;
}

static KeySet *
find_keys(EState *estate, const Rollup *rollup)
{
	MemoryContext old = MemoryContextSwitchTo(estate->es_query_cxt);
	KeySearch search = {rollup, key_set_create(rollup->keys, rollup->nkeys)};

	rollup_scan_inbox(rollup, estate->es_snapshot, note_key, &search);
	MemoryContextSwitchTo(old);
	return search.keys;
}

struct varlena *
unmerged_keys(EState *estate, const Rollup *rollup)
{
	Reading *reading = reading_of(estate, rollup);
	KeyTicket *value;

	if (reading->keys == NULL)
		reading->keys = reading->rows ? reading->rows->keys : find_keys(estate, rollup);
	if (reading->keys->count == 0 && !reading->keys->everything)
		return NULL;
	if (estate->es_plannedstmt->parallelModeNeeded)
		return key_set_flatten(reading->keys);

	value = palloc0(sizeof(KeyTicket));
	SET_VARSIZE(value, sizeof(KeyTicket));
	value->ticket = reading->ticket;
	return (struct varlena *) value;
}

const KeySet *
unmerged_keys_open(const struct varlena *value, KeySet *alike)
{
	dlist_iter iter;

	if (VARSIZE(value) > sizeof(KeyTicket))
	{
		key_set_attach(alike, value);
		return alike;
	}
	dlist_foreach (iter, &readings)
	{
		const Reading *reading = dlist_container(Reading, node, iter.cur);

		if (VARSIZE(value) == sizeof(KeyTicket) &&
			reading->ticket == ((const KeyTicket *) value)->ticket)
		{
			key_set_require_alike(alike, reading->keys);
			return reading->keys;
		}
	}
	ereport(ERROR, errcode(ERRCODE_OBJECT_NOT_IN_PREREQUISITE_STATE),
			errmsg("cannot use a set of keys outside the statement that read it"));
}

struct varlena *
unmerged_pass(Oid owner)
{
	Pass *pass = palloc(sizeof(Pass));

	SET_VARSIZE(pass, sizeof(Pass));
	pass->owner = owner;
	return (struct varlena *) pass;
}

bool
unmerged_is_pass_of(const struct varlena *value, Oid owner)
{
	return VARSIZE(value) == sizeof(Pass) && ((const Pass *) value)->owner == owner;
}
