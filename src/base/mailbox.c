/*
 * mailbox.c
 *    Where wake-ups for a database wait in shared memory.
 *
 * A sender sets a relation's bit, then the flag, then the latch, and stops at
 * the first that is set already.  The scheduler clears them in the opposite
 * order before it looks, so no wake-up is lost, and however many transactions
 * write, only one per merge makes a system call.
 */
#include "postgres.h"

#include "storage/shmem.h"

#include "base/mailbox.h"

#define MEMORY_NAME "matview_ch mailboxes"

PostOffice *post_office = NULL;

void
mailbox_request_memory(void)
{
	RequestAddinShmemSpace(sizeof(PostOffice));
	RequestNamedLWLockTranche(MEMORY_NAME, 1);
}

void
mailbox_attach_memory(void)
{
	bool found;

	post_office = ShmemInitStruct(MEMORY_NAME, sizeof(PostOffice), &found);
	if (found)
		return;

	memset(post_office, 0, sizeof(PostOffice));
	post_office->lock = &GetNamedLWLockTranche(MEMORY_NAME)->lock;
	for (int i = 0; i < MAX_MAILBOXES; i++)
	{
		Mailbox *box = &post_office->boxes[i];

		pg_atomic_init_u32(&box->flags, 0);
		for (int set = 0; set < NUM_MAIL_SETS; set++)
			for (int word = 0; word < RELSET_WORDS; word++)
				pg_atomic_init_u32(&box->sets[set][word], 0);
	}
}

Mailbox *
mailbox_next(Mailbox *box)
{
	for (box = box ? box + 1 : post_office->boxes; box < post_office->boxes + post_office->used;
		 box++)
		if (OidIsValid(box->dbid))
			return box;
	return NULL;
}

Mailbox *
mailbox_find(Oid dbid)
{
	if (post_office == NULL)
		return NULL;
	for (int i = 0; i < post_office->used; i++)
	{
		if (post_office->boxes[i].dbid == dbid)
			return &post_office->boxes[i];
	}
	return NULL;
}

static Mailbox *
take_free_mailbox(Oid dbid)
{
	Mailbox *box = mailbox_find(InvalidOid);

	if (box == NULL)
	{
		if (post_office->used == MAX_MAILBOXES)
			return NULL;
		box = &post_office->boxes[post_office->used++];
	}

	/* A bit left behind would keep senders from raising the flag. */
	for (int set = 0; set < NUM_MAIL_SETS; set++)
		for (int word = 0; word < RELSET_WORDS; word++)
			pg_atomic_write_u32(&box->sets[set][word], 0);
	pg_atomic_write_u32(&box->flags, MAIL_FLAG(MAIL_DEFINITIONS));
	box->scheduler = NULL;
	box->roster = (Roster){
		.start_at = DT_NOEND,
		.written_at = DT_NOEND,
		.claims = {DT_NOEND, DT_NOEND},
		.starving = DT_NOEND,
	};
	pg_write_barrier();
	box->dbid = dbid;
	mailbox_wake_launcher();
	return box;
}

Mailbox *
mailbox_open(Oid dbid, Mail mail)
{
	Mailbox *box;

	LWLockAcquire(post_office->lock, LW_EXCLUSIVE);
	box = mailbox_find(dbid);
	if (box == NULL)
		box = take_free_mailbox(dbid);
	if (box != NULL)
		mailbox_post(box, mail);
	LWLockRelease(post_office->lock);
	return box;
}

bool
mailbox_close(Mailbox *box, bool force)
{
	bool closing;

	LWLockAcquire(post_office->lock, LW_EXCLUSIVE);
	closing = force || !(mailbox_has(box, MAIL_DEFINITIONS) || mailbox_has(box, MAIL_PREPARED));
	if (closing)
		box->dbid = InvalidOid;
	LWLockRelease(post_office->lock);
	return closing;
}

void
mailbox_wake_launcher(void)
{
	Latch *latch = post_office->launcher;

	if (latch != NULL)
		SetLatch(latch);
}

/* If the scheduler is on its way out, the launcher finds the mail when it has gone. */
void
mailbox_post(Mailbox *box, Mail mail)
{
	Latch *latch;

	if (pg_atomic_fetch_or_u32(&box->flags, MAIL_FLAG(mail)) & MAIL_FLAG(mail))
		return;

	latch = box->scheduler;
	if (latch != NULL)
		SetLatch(latch);
	else
		mailbox_wake_launcher();
}

void
mailbox_post_everywhere(Mail mail)
{
	LWLockAcquire(post_office->lock, LW_EXCLUSIVE);
	FOR_EACH_MAILBOX (box)
		mailbox_post(box, mail);
	LWLockRelease(post_office->lock);
}

void
mailbox_post_relations(Mailbox *box, Mail mail, int word, uint32 bits)
{
	pg_atomic_uint32 *shared = &box->sets[mail][word];

	/* Busy writers only read the cache line, and so do not contend for it. */
	if ((pg_atomic_read_u32(shared) & bits) == bits)
		return;
	pg_atomic_fetch_or_u32(shared, bits);
	mailbox_post(box, mail);
}

void
mailbox_post_all_written(Mailbox *box)
{
	for (int word = 0; word < RELSET_WORDS; word++)
		mailbox_post_relations(box, MAIL_WRITTEN, word, PG_UINT32_MAX);
}

bool
mailbox_has(Mailbox *box, Mail mail)
{
	return (pg_atomic_read_u32(&box->flags) & MAIL_FLAG(mail)) != 0;
}

bool
mailbox_collect(Mailbox *box, Mail mail, RelationSet *set)
{
	if (!(pg_atomic_fetch_and_u32(&box->flags, ~MAIL_FLAG(mail)) & MAIL_FLAG(mail)))
		return false;
	if (mail < NUM_MAIL_SETS)
	{
		for (int word = 0; word < RELSET_WORDS; word++)
			set->words[word] = pg_atomic_exchange_u32(&box->sets[mail][word], 0);
	}
	return true;
}
