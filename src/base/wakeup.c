/*
 * wakeup.c
 *    Keeps a transaction's wake-ups until its work is visible.
 */
#include "postgres.h"

#include "access/xact.h"
#include "miscadmin.h"
#include "port/pg_bitutils.h"
#include "utils/memutils.h"
#include "utils/resowner.h"

#include "base/foreach.h"
#include "base/mailbox.h"
#include "base/wakeup.h"

typedef struct PendingSet
{
	uint32 words_in_use; /* a bit for each word, so that a commit visits only those */
	uint32 words[RELSET_WORDS];
} PendingSet;

static PendingSet pending_sets[NUM_MAIL_SETS];
static bool pending_definitions;
static List *pending_databases; /* in TopTransactionContext */
static bool anything_pending;
static bool committed;

static void at_transaction_end(XactEvent event, void *arg);
static void after_commit(ResourceReleasePhase phase, bool is_commit, bool is_top_level, void *arg);

/* A session that never writes a view's source is spared the callbacks. */
static inline void
note_pending(void)
{
	static bool is_registered = false;

	if (unlikely(!is_registered) && post_office != NULL)
	{
		RegisterXactCallback(at_transaction_end, NULL);
		RegisterResourceReleaseCallback(after_commit, NULL);
		is_registered = true;
	}
	anything_pending = true;
}

static inline void
add_pending(Mail mail, Oid relid)
{
	PendingSet *set = &pending_sets[mail];

	set->words[RELSET_WORD(relid)] |= RELSET_BIT(relid);
	set->words_in_use |= (uint32) 1 << RELSET_WORD(relid);
	note_pending();
}

void
wakeup_merge_at_commit(Oid relid)
{
	add_pending(MAIL_WRITTEN, relid);
}

void
wakeup_job_at_commit(Oid relid)
{
	add_pending(MAIL_URGENT, relid);
}

void
wakeup_definitions_at_commit(void)
{
	pending_definitions = true;
	note_pending();
}

void
wakeup_everything_at_commit(void)
{
	memset(&pending_sets[MAIL_WRITTEN], 0xff, sizeof(PendingSet));
	wakeup_definitions_at_commit();
}

void
wakeup_database_at_commit(Oid dbid)
{
	MemoryContext old = MemoryContextSwitchTo(TopTransactionContext);

	pending_databases = list_append_unique_oid(pending_databases, dbid);
	note_pending();
	MemoryContextSwitchTo(old);
}

static Mailbox *
own_mailbox(void)
{
	static Mailbox *box = NULL;

	if (box == NULL || box->dbid != MyDatabaseId)
		box = mailbox_find(MyDatabaseId);
	if (box == NULL)
		box = mailbox_open(MyDatabaseId, MAIL_DEFINITIONS);
	return box;
}

static void
post_now(Mail mail, Oid relid)
{
	Mailbox *box = post_office ? own_mailbox() : NULL;

	if (box != NULL)
		mailbox_post_relations(box, mail, RELSET_WORD(relid), RELSET_BIT(relid));
}

void
wakeup_job(Oid relid)
{
	post_now(MAIL_URGENT, relid);
}

void
wakeup_merge_soon(Oid relid)
{
	post_now(MAIL_AWAITED, relid);
}

/* Empties the set, into `box` unless that is NULL. */
static void
flush_set(Mail mail, Mailbox *box)
{
	PendingSet *set = &pending_sets[mail];

	for (; set->words_in_use != 0; set->words_in_use &= set->words_in_use - 1)
	{
		int word = pg_rightmost_one_pos32(set->words_in_use);

		if (box != NULL)
			mailbox_post_relations(box, mail, word, set->words[word]);
		set->words[word] = 0;
	}
}

/* Sends them if `committed`, and forgets them either way. */
static void
flush(void)
{
	Mailbox *box = NULL;

	if (committed)
	{
		/* Either we see that the scheduler took our bit, or its next snapshot sees us. */
		pg_memory_barrier();
		if (pending_definitions)
			box = mailbox_open(MyDatabaseId, MAIL_DEFINITIONS);
		else if (pending_sets[MAIL_WRITTEN].words_in_use | pending_sets[MAIL_URGENT].words_in_use)
			box = own_mailbox();
		foreach_oid (database, pending_databases)
			if (OidIsValid(database))
				mailbox_open(database, MAIL_SETTINGS);
			else
				mailbox_post_everywhere(MAIL_SETTINGS);
	}

	flush_set(MAIL_WRITTEN, box);
	flush_set(MAIL_URGENT, box);
	pending_databases = NIL;
	pending_definitions = anything_pending = committed = false;
}

static void
at_transaction_end(XactEvent event, void *arg)
{
	if (!anything_pending)
		return;
	if (event == XACT_EVENT_COMMIT)
		committed = true;
	else if (event == XACT_EVENT_ABORT || event == XACT_EVENT_PREPARE)
		flush();
}

/*
 * The commit callback comes before cache invalidations are sent and locks are
 * released.  A scheduler woken then could find nothing new, and sleep for good.
 */
static void
after_commit(ResourceReleasePhase phase, bool is_commit, bool is_top_level, void *arg)
{
	if (committed && phase == RESOURCE_RELEASE_AFTER_LOCKS)
		flush();
}
